#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/flows/option_value.h"
#include "engine/ingest/settings.h"

namespace freshet {

struct FlowSettings;

/// `load` is `watch` too.
enum class FlowKind { load, sync, aggregate, join };

/// What an option is about, which decides the commands that take it. Options are applied in this order.
enum class OptionScope {
  reading,      // How files become rows. Stored with the source.
  selection,    // Which files count. Stored with the source.
  connecting,   // How a connector's source is reached and read. Stored with the source.
  running,      // What one run may use and reach.
  feeding,      // What any flow does to its table.
  loading,      // What one load does with the files.
  watching,     // How files are found while following.
  following,    // What any flow does while it follows its source.
  syncing,      // What one sync does.
  streaming,    // Event time and de-duplication, for any flow of files or of a table's rows.
  aggregating,  // Windows.
  joining,      // The second stream of a join.
};

/// The scopes of the options that a kind of flow takes, in the order in which help lists them.
std::vector<OptionScope> scopes_of(FlowKind kind);

/// Where Auto Loader's default differs from ours.
struct CompatDefault {
  enum class When { always, with_schema, for_json };

  std::string_view value;
  When when = When::always;
};

/// One option, declared once for the flags, `-o`, the stored options and the reference page. It is supported if it has
/// `apply` or `stands_for`, refused if it has only `refusal`, and otherwise accepted because it is already so.
struct Option {
  /// Without its dashes. `-o` takes it too.
  std::string_view flag;
  /// Auto Loader's names for it, as its manual spells them.
  std::vector<std::string_view> names;

  ValueKind kind = ValueKind::text;
  /// What help calls the value. For a choice, the values with `|` between them.
  std::string_view value;
  /// What the flag means when it is given no value. A boolean's flag means true.
  std::string_view bare;
  /// Whether its values add up, rather than having to agree.
  bool repeats = false;

  /// Our default, for the reader.
  std::string_view otherwise;
  CompatDefault compat;
  std::string_view help;

  void (*apply)(FlowSettings& settings, const OptionValue& value) = nullptr;
  /// The flag and value that this option is another spelling of.
  std::pair<std::string_view, std::string_view> (*stands_for)(const OptionValue& value) = nullptr;

  /// Why it is refused: for every value, or only for those in `refused`, with `|` between them.
  std::string_view refusal;
  std::string_view refused;

  /// The name that it is stored under.
  std::string_view key() const { return flag.empty() ? names.front() : flag; }
  bool always_refused() const { return !refusal.empty() && refused.empty(); }
};

struct Topic {
  std::string_view title;
  OptionScope scope;
  std::vector<Option> options;
};

/// Every option, in the order of the reference page.
std::span<const Topic> option_topics();

OptionScope scope_of(const Option& option);

/// The option of this kind of flow that has this flag or name, in any letter case and with `_` for `-`; or null.
const Option* find_option(std::string_view name, FlowKind kind);
/// The same, but throws a usage error that suggests the nearest.
const Option& option_named(std::string_view name, FlowKind kind = FlowKind::load);

/// That of its topic.
OptionScope scope_of(const Option& option);

/// The reference page, in Markdown.
std::string options_page();

}  // namespace freshet
