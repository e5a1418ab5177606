// Options become settings in three steps. Each spelling is checked and filed under its option, where it must agree
// with the others. Stored options and then Auto Loader's defaults fill the gaps. Last, the options are applied in the
// table's order, so the order on the command line never matters.

#include "engine/flows/options.h"

#include <algorithm>
#include <map>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/flows/flow_settings.h"
#include "engine/flows/topics/topics.h"
#include "engine/io/file_input.h"

namespace freshet {
namespace {

/// One use of an option.
struct Use {
  std::string spelling;
  std::string text;
  OptionValue value;
};

using Uses = std::map<const Option*, std::vector<Use>>;

std::string_view bare_name(std::string_view name) {
  for (const std::string_view prefix : {"--", "cloudFiles."}) {
    if (equals_ignoring_case(name.substr(0, prefix.size()), prefix)) return name.substr(prefix.size());
  }
  return name;
}

/// The first of the kind's options that has a spelling which `matches`.
const Option* find_spelling(FlowKind kind, const std::function<bool(std::string_view)>& matches) {
  const std::vector<OptionScope> scopes = scopes_of(kind);
  for (const Topic& topic : option_topics()) {
    if (!std::ranges::contains(scopes, topic.scope)) continue;
    for (const Option& option : topic.options) {
      if (std::ranges::any_of(option.names, matches, bare_name) || (!option.flag.empty() && matches(option.flag))) {
        return &option;
      }
    }
  }
  return nullptr;
}

/// Runs `step`, and puts the option's name in front of any complaint.
template <typename Step>
auto naming(std::string_view spelling, Step step) {
  try {
    return step();
  } catch (const Error& error) {
    fail(Exit::usage, "{}: {}", spelling, error.what());
  }
}

/// The contents of `@FILE`, so that what is stored does not depend on the file.
std::string with_file_read(const Option& option, const std::string& text) {
  if (option.flag != "schema" || !text.starts_with('@')) return text;
  return read_whole_file(text.substr(1));
}

Use checked_use(const Option& option, const std::string& spelling, const std::string& text) {
  if (option.always_refused()) fail(Exit::usage, "{} is not supported. {}", spelling, option.refusal);
  for (const std::string& refused : split_list(option.refused, '|')) {
    if (!equals_ignoring_case(refused, trim(text))) continue;
    fail(Exit::usage, "{}={} is not supported. {}", spelling, refused, option.refusal);
  }
  return naming(spelling, [&] {
    const std::string whole = with_file_read(option, text);
    return Use{spelling, whole, parse_value(option.kind, whole, option.value)};
  });
}

void add_use(Uses& uses, const Option& option, Use use) {
  std::vector<Use>& earlier = uses[&option];
  if (std::ranges::contains(earlier, use.value, &Use::value)) return;
  if (!earlier.empty() && !(option.repeats && equals_ignoring_case(earlier.front().spelling, use.spelling))) {
    fail(Exit::usage, "{} and {} disagree ('{}' and '{}'): give one of them", earlier.front().spelling, use.spelling,
         excerpt(earlier.front().text), excerpt(use.text));
  }
  earlier.push_back(std::move(use));
}

Uses gather_uses(FlowKind kind, const GivenOptions& given) {
  Uses uses;
  for (const auto& [spelling, text] : given) {
    const Option* option = &option_named(spelling, kind);
    Use use = checked_use(*option, spelling, text);
    if (option->stands_for != nullptr) {
      const auto [flag, value] = option->stands_for(use.value);
      option = &option_named(flag);
      use = checked_use(*option, spelling, std::string(value));
    }
    add_use(uses, *option, std::move(use));
  }
  return uses;
}

/// Empty if the option was not given.
std::string_view given_value(const Uses& uses, std::string_view name) {
  const auto found = uses.find(&option_named(name));
  return found == uses.end() ? std::string_view() : found->second.front().value.text;
}

void add_compat_defaults(Uses& uses) {
  using enum CompatDefault::When;
  const bool has_schema = !given_value(uses, "schema").empty();
  const bool is_json = given_value(uses, "format") == "json";
  for (const Topic& topic : option_topics()) {
    for (const Option& option : topic.options) {
      const auto [value, when] = option.compat;
      if (value.empty() || (when == with_schema && !has_schema) || (when == for_json && !is_json)) continue;
      uses.try_emplace(&option, std::vector{checked_use(option, "--compat", std::string(value))});
    }
  }
}

void apply_topic(const Topic& topic, const Uses& uses, FlowSettings& settings) {
  for (const Option& option : topic.options) {
    const auto found = uses.find(&option);
    if (found == uses.end() || option.apply == nullptr) continue;
    for (const Use& use : found->second) {
      naming(use.spelling, [&] { option.apply(settings, use.value); });
      if (topic.scope <= OptionScope::connecting) settings.stored_options.emplace_back(option.key(), use.text);
      if (topic.scope == OptionScope::reading) settings.reading_options.emplace_back(option.key(), use.text);
    }
  }
}

/// The options as a command line would give them, but for one that asks to start over.
std::string flags_of(FlowKind kind, const GivenOptions& given) {
  std::string flags;
  for (const auto& [spelling, text] : given) {
    const Option& option = option_named(spelling, kind);
    if (option.flag == "full-refresh") continue;
    flags += option.flag.empty() || option.kind == ValueKind::boolean
                 ? " -o " + shell_word(formatted("{}={}", option.key(), text))
                 : formatted(" --{} {}", option.flag, shell_word(text));
  }
  return flags;
}

/// Finds what is wrong only in combination, before a run has made or locked anything.
void check_together(const LoadSettings& settings) {
  if (settings.clean.mode == CleanMode::move && settings.clean.destination.empty()) {
    fail(Exit::usage, "cleanSource=MOVE needs -o cleanSource.moveDestination=DIR");
  }
  const ValueReader values(settings.read.values);
  make_csv_format(settings.read.csv);
  if (settings.read.format == FormatName::xml && settings.read.records.xml.row_tag.empty()) {
    fail(Exit::usage, "--format xml needs -o rowTag=NAME, the element that is a row");
  }
}

}  // namespace

std::span<const Topic> option_topics() {
  static const std::vector<Topic> table = [] {
    using namespace freshet::topics;
    std::vector<Topic> all;
    for (const auto more : {source_topics, reader_topics, query_topics, sync_topics, stream_topics, catalog_topics}) {
      std::ranges::move(more(), std::back_inserter(all));
    }
    return all;
  }();
  return table;
}

std::vector<OptionScope> scopes_of(FlowKind kind) {
  using enum OptionScope;
  if (kind == FlowKind::sync) return {connecting, syncing, feeding, following, running};
  std::vector<OptionScope> scopes = {streaming, selection, reading, loading, feeding, watching, following, running};
  if (kind != FlowKind::load) scopes.insert(scopes.begin(), kind == FlowKind::join ? joining : aggregating);
  return scopes;
}

OptionScope scope_of(const Option& option) {
  const auto holds_it = [&](const Topic& topic) {
    return std::ranges::contains(topic.options, &option, [](const Option& each) { return &each; });
  };
  return std::ranges::find_if(option_topics(), holds_it)->scope;
}

const Option* find_option(std::string_view name, FlowKind kind) {
  const auto plain = [](char letter) { return letter == '_' ? '-' : ascii_lower(letter); };
  return find_spelling(kind, [&, wanted = bare_name(name)](std::string_view spelling) {
    return std::ranges::equal(spelling, wanted, {}, plain, plain);
  });
}

const Option& option_named(std::string_view name, FlowKind kind) {
  if (const Option* option = find_option(name, kind)) return *option;
  std::vector<std::string_view> known;
  find_spelling(kind, [&](std::string_view spelling) {
    known.push_back(spelling);
    return false;
  });
  const auto nearest = nearest_name(bare_name(name), known);
  fail(Exit::usage, "unknown option '{}': {}`freshet options` lists them all", excerpt(name),
       nearest ? formatted("did you mean {}? ", *nearest) : "");
}

OptionValue checked_option(const std::string& name, const std::string& text, FlowKind kind) {
  const Option& option = option_named(name, kind);
  const Use use = checked_use(option, name, text);
  FlowSettings scratch;
  if (option.apply != nullptr) naming(name, [&] { option.apply(scratch, use.value); });
  return use.value;
}

std::pair<std::string, std::string> split_option(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) fail(Exit::usage, "-o takes KEY=VALUE, and '{}' has no '='", excerpt(text));
  return {std::string(trim(text.substr(0, equals))), std::string(text.substr(equals + 1))};
}

LoadSettings settings_from(const GivenOptions& given, const GivenOptions& stored) {
  for (const auto& [spelling, text] : given) {
    if (scope_of(option_named(spelling)) != OptionScope::streaming) continue;
    fail(Exit::usage, "{} is only for load, watch, aggregate and join", spelling);
  }
  return flow_settings_from(FlowKind::load, given, stored);
}

CatalogSettings catalog_settings_from(GivenOptions given) {
  std::erase_if(given, [](const auto& option) { return !is_catalog_option(option.first); });
  return settings_from(given).catalog;
}

bool is_catalog_option(std::string_view name) {
  const Option* option = find_option(name, FlowKind::load);
  return option != nullptr && (option->flag.starts_with("catalog") || option->flag == "location");
}

FlowSettings flow_settings_from(FlowKind kind, const GivenOptions& given, const GivenOptions& stored) {
  Uses uses = gather_uses(kind, given);
  uses.merge(gather_uses(kind, stored));
  if (!given_value(uses, "compat").empty()) add_compat_defaults(uses);

  FlowSettings settings;
  settings.kind = kind;
  if (kind == FlowKind::sync) settings.flags = flags_of(kind, given);
  std::vector<OptionScope> scopes = scopes_of(kind);
  std::ranges::sort(scopes);
  for (const OptionScope scope : scopes) {
    for (const Topic& topic : option_topics()) {
      if (topic.scope == scope) apply_topic(topic, uses, settings);
    }
  }
  if (settings.schema.schema && !settings.read.csv.header && settings.read.csv.column_names.empty()) {
    for (const Field& field : settings.schema.schema->fields) settings.read.csv.column_names.push_back(field.name);
  }
  // A filter alone may read `_metadata` too, which takes a select list to leave out of the table.
  Query& query = settings.statement.query;
  if (query.where && query.select.empty()) query.select.emplace_back();
  check_together(settings);
  JoinSettings& join = settings.stream.join;
  if (!join.right_options.empty()) {
    join.right_reading = std::make_shared<LoadSettings>(settings_from(join.right_options, settings.stored_options));
  }
  return settings;
}

}  // namespace freshet
