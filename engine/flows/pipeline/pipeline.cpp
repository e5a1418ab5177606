#include "engine/flows/pipeline/pipeline.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>

#include "engine/base/environment.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/base/toml_table.h"
#include "engine/flows/catalog/kept_table.h"
#include "engine/flows/metrics.h"
#include "engine/flows/open_run.h"
#include "engine/flows/sql/script.h"
#include "engine/ingest/table_source.h"
#include "engine/io/file_input.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr size_t kMostFlows = 1000;
constexpr size_t kLeastConcurrency = 4;
/// What each flow that runs at once adds to the default memory.
constexpr uint64_t kUsualShare = 64'000'000;
/// The code of the program and its libraries.
constexpr uint64_t kProcessBytes = 64'000'000;

constexpr std::array<std::string_view, 6> kKindNames = {"load", "sync", "aggregate", "join", "watch", "sql"};
/// The keys of a flow that are no options.
constexpr std::array<std::string_view, 8> kOwnKeys = {"name",  "kind",     "source",    "right",
                                                      "table", "schedule", "time_zone", "sql"};

/// One option in the file.
struct Entry {
  TomlTable table;
  std::string key;
  /// With the keys of the tables above it, as in `cloudFiles.format`.
  std::string name;
  /// Whether it is one NAME=VALUE of the option `name`, and `key` is that NAME.
  bool is_pair = false;
};

void gather_entries(const TomlTable& table, const std::string& prefix, std::vector<Entry>& entries) {
  for (const std::string& key : table.keys()) {
    if (prefix.empty() && std::ranges::contains(kOwnKeys, key)) continue;
    if (table.has_table(key) && (key == "set" || key == "right-option" || key == "right_option")) {
      const TomlTable pairs = *table.table(key);
      for (const std::string& name : pairs.keys()) entries.push_back({pairs, name, key, true});
    } else if (table.has_table(key)) {
      gather_entries(*table.table(key), formatted("{}{}.", prefix, key), entries);
    } else {
      entries.push_back({table, key, prefix + key});
    }
  }
}

/// Replaces each `${NAME}` by that variable of the environment.
std::string with_variables(std::string text) {
  for (size_t at = 0; (at = text.find("${", at)) != std::string::npos;) {
    const size_t end = text.find('}', at);
    if (end == std::string::npos) fail("a '${{' has no '}}'");
    const std::string name = text.substr(at + 2, end - at - 2);
    const std::string value = environment_value({name.c_str()});
    if (value.empty()) fail("the environment variable {} is not set", excerpt(name));
    text.replace(at, end + 1 - at, value);
    at += value.size();
  }
  return text;
}

void add_option(const Entry& entry, FlowKind kind, GivenOptions& given) {
  std::vector<std::string> values =
      entry.table.has_list(entry.key) ? *entry.table.texts(entry.key) : std::vector{entry.table.spelling(entry.key)};
  if (entry.is_pair) {
    for (std::string& value : values) value.insert(0, entry.key + '=');
  }
  entry.table.blaming(entry.key, [&] {
    const Option& option = option_named(entry.name, kind);
    if (option.flag == "metrics") fail("one server has all flows' metrics: give it at the top of the file");
    if (is_catalog_option(entry.name)) std::ranges::transform(values, values.begin(), with_variables);
    const size_t first = given.size();
    for (const std::string& value : values) {
      option.repeats || given.size() == first ? void(given.emplace_back(entry.name, value))
                                              : void(given.back().second += ", " + value);
    }
    for (const auto& [name, value] : std::span(given).subspan(first)) checked_option(name, value, kind);
  });
}

/// What a busy flow takes, however little it is given.
uint64_t least_memory(const FlowSettings& settings) {
  const bool is_plain = settings.kind == FlowKind::load && settings.stream.dedupe.empty();
  return is_plain ? 16'000'000 : 48'000'000;
}

/// Each place that a flow reads, with its `table_key`. Throws for one that is malformed.
std::vector<std::pair<std::string, std::string>> keys_read(const FlowSettings& settings) {
  std::vector<std::pair<std::string, std::string>> keys;
  for (const std::string& read : places_read(settings)) {
    keys.emplace_back(read,
                      is_files_source(settings, read) ? canonical_location(read) : table_key(read, settings.catalog));
  }
  return keys;
}

class PipelineReader {
 public:
  PipelineReader(const std::string& path, PipelineUse use)
      : use_(use), top_(TomlTable::parse(read_whole_file(path), path)), pipeline_{.path = path} {}

  Pipeline read() {
    top_.allow_only({"version", "memory", "concurrency", "state", "metrics", "first_retry", "longest_retry",
                     "time_zone", "defaults", "flow"});
    if (top_.integer("version", 1, INT64_MAX).value_or(1) > 1) top_.refuse("version", "needs a newer Freshet");
    read_top();
    defaults_ = top_.table("defaults");
    if (defaults_) gather_entries(*defaults_, "", default_entries_);

    if (top_.has_table("flow")) top_.refuse("flow", "must be written [[flow]], once for each flow, with a `name`");
    const std::vector<TomlTable> tables = top_.tables("flow");
    if (tables.empty()) top_.refuse("flow", "is missing: add a [[flow]] with a name, a kind, a source and a table");
    if (tables.size() > kMostFlows) top_.refuse("flow", formatted("is there more than {} times", kMostFlows));
    for (const TomlTable& table : tables) pipeline_.flows.push_back(read_flow(table));

    for (const Entry& entry : default_entries_) {
      if (taken_defaults_.contains(entry.name)) continue;
      entry.table.blaming(entry.key, [&] { option_named(entry.name, pipeline_.flows.front().settings.kind); });
    }
    if (use_ != PipelineUse::inspect) {
      check_locations();
      find_supplies();
    }
    divide_memory();
    return std::move(pipeline_);
  }

 private:
  void read_top() {
    pipeline_.state = place(top_, "state");
    if (top_.has("metrics")) {
      pipeline_.metrics_address = top_.blaming("metrics", [&] { return metrics_address(top_.spelling("metrics")); });
    }
    for (const auto& [key, pause] :
         {std::pair("first_retry", &pipeline_.first_retry), std::pair("longest_retry", &pipeline_.longest_retry)}) {
      if (const auto text = top_.text(key)) *pause = top_.blaming(key, [&] { return parse_duration(*text); });
      if (*pause == Duration::zero()) top_.refuse(key, "must be longer than 0");
    }
  }

  static std::string place(const TomlTable& table, std::string_view key) {
    const std::string text = table.text(key).value_or("");
    return table.blaming(key, [&] { return with_variables(text); });
  }

  /// The flow's own table, unless only the defaults have the key.
  TomlTable holder(const TomlTable& flow, std::string_view key) const {
    return !flow.has(key) && defaults_ && defaults_->has(key) ? *defaults_ : flow;
  }

  std::string needed_place(const TomlTable& flow, std::string_view key) const {
    if (use_ == PipelineUse::inspect && key != "table") return "";
    std::string text = place(holder(flow, key), key);
    if (text.empty()) flow.refuse(key, "is missing");
    return text;
  }

  PipelineFlow read_flow(const TomlTable& table) {
    PipelineFlow flow{.name = table.text("name").value_or("")};
    if (flow.name.empty()) table.refuse("name", "is missing");
    if (printable(flow.name) != flow.name) table.refuse("name", "must hold no control character");
    if (std::ranges::contains(pipeline_.flows, flow.name, &PipelineFlow::name)) table.refuse("name", "is taken");
    const auto index = holder(table, "kind").choice<size_t>("kind", kKindNames);
    if (!index) table.refuse("kind", "is missing: give load, sync, aggregate, join or sql");
    flow.kind = kKindNames[*index];
    const bool is_sql = flow.kind == "sql";
    const FlowKind kind = is_sql || flow.kind == "watch" ? FlowKind::load : static_cast<FlowKind>(*index);
    for (const auto& [key, belongs] :
         {std::pair("sql", is_sql), std::pair("source", !is_sql), std::pair("right", kind == FlowKind::join)}) {
      if (!belongs && table.has(key)) table.refuse(key, formatted("is not for a flow of the kind {}", flow.kind));
    }

    read_schedule(table, flow);
    GivenOptions given = options_of(table, kind);
    has_own_memory_.push_back(std::ranges::any_of(
        given, [&](const auto& option) { return option_named(option.first, kind).flag == "memory"; }));
    flow.settings = blaming_flow(table, flow, [&] { return flow_settings_from(kind, given); });
    flow.settings.follows = flow.schedule.is_continuous() && use_ != PipelineUse::run_in_turn;
    if (flow.settings.state.empty()) flow.settings.state = pipeline_.state;
    is_sql ? read_statements(table, std::move(given), flow) : read_places(table, flow);
    return flow;
  }

  static auto blaming_flow(const TomlTable& table, const PipelineFlow& flow, const auto& work) -> decltype(work()) {
    try {
      return work();
    } catch (const Error& error) {
      table.refuse("name", formatted("= \"{}\" is a flow that cannot run: {}", flow.name, error.what()));
    }
  }

  void read_schedule(const TomlTable& table, PipelineFlow& flow) const {
    const TomlTable zoned = holder(table, "time_zone").has("time_zone") ? holder(table, "time_zone") : top_;
    const std::string zone_name = zoned.text("time_zone").value_or("UTC");
    TextCursor cursor(zone_name);
    const std::optional<Zone> zone = Zone::take_any(cursor);
    if (!zone || !cursor.done()) zoned.refuse("time_zone", "is no zone, such as Europe/Berlin or +01:00");

    const TomlTable scheduled = flow.kind == "watch" ? table : holder(table, "schedule");
    flow.schedule_text = scheduled.text("schedule").value_or("continuous");
    flow.schedule = scheduled.blaming("schedule", [&] { return Schedule::parse(flow.schedule_text, *zone); });
    if (flow.kind == "watch" && !flow.schedule.is_continuous()) table.refuse("schedule", "needs the kind load");
  }

  /// The flow's own options, and the defaults that its kind takes and that it does not set.
  GivenOptions options_of(const TomlTable& table, FlowKind kind) {
    std::vector<Entry> own;
    gather_entries(table, "", own);
    GivenOptions given;
    for (const Entry& entry : own) add_option(entry, kind, given);
    // A load has no use for event time unless it de-duplicates.
    const auto dedupes = [](const Entry& entry) { return entry.name == "dedupe"; };
    const bool is_timeless =
        kind == FlowKind::load && std::ranges::none_of(own, dedupes) && std::ranges::none_of(default_entries_, dedupes);
    for (const Entry& entry : default_entries_) {
      const Option* option = find_option(entry.name, kind);
      if (option == nullptr) continue;
      taken_defaults_.insert(entry.name);
      if (is_timeless && (option->flag == "time" || option->flag == "watermark")) continue;
      const auto overrides = [&](const Entry& other) { return find_option(other.name, kind) == option; };
      if (std::ranges::none_of(own, overrides)) add_option(entry, kind, given);
    }
    return given;
  }

  void read_places(const TomlTable& table, PipelineFlow& flow) {
    FlowSettings& settings = flow.settings;
    settings.source = needed_place(table, "source");
    settings.table = needed_place(table, "table");
    if (settings.kind == FlowKind::join) settings.stream.right = needed_place(table, "right");
    if (settings.sync.full_refresh && flow.schedule.is_continuous()) {
      table.refuse("schedule", "is needed with full-refresh, which reads everything each time that the flow starts");
    }
    if (use_ == PipelineUse::inspect) return;
    const std::string route = blaming_flow(table, flow, [&] {
      settings.stream.lookup.table = with_variables(settings.stream.lookup.table);
      check_settings(settings);
      if (settings.kind != FlowKind::sync) keys_read(settings);
      const std::string source = settings.source_id.empty() ? shown_source(settings) : settings.source_id;
      return formatted("{}\n{}\n{}", table_key(settings.table, settings.catalog), source, settings.sync.from);
    });
    // Flows that never overlap may take turns, such as a frequent one and a nightly one with other options.
    const auto [other, is_new] = routes_.emplace(route, pipeline_.flows.size());
    if (!is_new && (flow.schedule.is_continuous() || pipeline_.flows[other->second].schedule.is_continuous())) {
      table.refuse("table",
                   formatted("is fed from the same source by the flow {}", pipeline_.flows[other->second].name));
    }
  }

  void read_statements(const TomlTable& table, GivenOptions given, PipelineFlow& flow) const {
    if (flow.schedule.is_continuous()) table.refuse("schedule", "must be an interval or a crontab's line for SQL");
    flow.sql = table.text("sql").value_or("");
    if (flow.sql.empty()) table.refuse("sql", "is missing");
    flow.settings.table = place(table, "table");
    std::erase_if(given, [](const auto& option) {
      const std::string_view flag = option_named(option.first).flag;
      return flag == "memory" || flag == "state";
    });
    flow.sql_options = std::move(given);
    Progress unused;
    table.blaming("sql", [&] { sql::check_script(flow.sql, {.options = flow.sql_options, .progress = unused}); });
  }

  /// Flows that start together would all find the place free.
  void check_locations() const {
    std::map<std::string, const PipelineFlow*> placed;
    const auto key = [](const PipelineFlow& flow) { return table_key(flow.settings.table, flow.settings.catalog); };
    for (const PipelineFlow& flow : pipeline_.flows) {
      if (flow.settings.catalog.location.empty() || flow.settings.table.empty()) continue;
      const PipelineFlow& first =
          *placed.emplace(canonical_location(flow.settings.catalog.location), &flow).first->second;
      if (key(first) == key(flow)) continue;
      fail(Exit::usage, "the flows {} and {} give two tables one `location`: give each its own", first.name, flow.name);
    }
  }

  void find_supplies() {
    std::map<std::string, std::string> writers;
    for (const PipelineFlow& flow : pipeline_.flows) {
      if (!flow.settings.table.empty())
        writers.emplace(table_key(flow.settings.table, flow.settings.catalog), flow.name);
    }
    for (PipelineFlow& flow : pipeline_.flows) {
      if (flow.settings.kind == FlowKind::sync || !flow.sql.empty()) continue;
      for (const auto& [read, key] : keys_read(flow.settings)) {
        const auto writer = writers.find(key);
        if (writer != writers.end() && writer->second != flow.name) flow.supplies.push_back({read, writer->second});
      }
    }
  }

  /// A flow that names its memory has that set aside. The rest is shared evenly by the others that may run at once.
  void divide_memory() {
    pipeline_.concurrency =
        top_.integer("concurrency", 1, kMostFlows).value_or(std::max<size_t>(kLeastConcurrency, available_threads()));
    uint64_t set_aside = 0;
    uint64_t own_needs = 0;
    std::vector<uint64_t> needs;
    std::vector<uint64_t> scheduled;
    for (size_t index = 0; index < pipeline_.flows.size(); ++index) {
      const PipelineFlow& flow = pipeline_.flows[index];
      if (has_own_memory_[index]) {
        set_aside += flow.settings.resources.memory_bytes;
        own_needs += least_memory(flow.settings);
      } else {
        (flow.schedule.is_continuous() ? needs : scheduled).push_back(least_memory(flow.settings));
      }
    }
    std::ranges::sort(scheduled, std::greater());
    needs.append_range(scheduled | std::views::take(pipeline_.concurrency));
    const size_t sharers = needs.size();
    // Memory that is set aside has room for the process too, if there is enough of it.
    const uint64_t least = std::ranges::fold_left(needs, std::max(set_aside, kProcessBytes + own_needs), std::plus());
    const uint64_t budget =
        top_.bytes("memory").value_or(std::max({Resources().memory_bytes, set_aside + sharers * kUsualShare, least}));
    if (budget < least) {
      top_.refuse("memory", formatted("is too little: these flows need {} or more", format_bytes(least)));
    }
    for (size_t index = 0; index < pipeline_.flows.size(); ++index) {
      if (has_own_memory_[index]) continue;
      pipeline_.flows[index].settings.resources.memory_bytes =
          use_ == PipelineUse::run_in_turn ? budget : (budget - set_aside) / sharers;
    }
  }

  PipelineUse use_;
  TomlTable top_;
  std::optional<TomlTable> defaults_;
  std::vector<Entry> default_entries_;
  std::set<std::string> taken_defaults_;
  /// For each flow.
  std::vector<bool> has_own_memory_;
  /// The first flow for each source and table.
  std::map<std::string, size_t> routes_;
  Pipeline pipeline_;
};

}  // namespace

const Supply* PipelineFlow::missing_supply(Progress& progress) const {
  const auto found = std::ranges::find_if_not(supplies, [&](const Supply& supply) {
    return find_table(supply.table, settings.catalog, progress).transform(is_delta_table).value_or(false);
  });
  return found == supplies.end() ? nullptr : &*found;
}

Pipeline read_pipeline(const std::string& path, PipelineUse use) { return PipelineReader(path, use).read(); }

Pipeline enter_pipeline(const std::string& file, PipelineUse use) {
  const std::string path = canonical_path(file);
  // That of the name, and not of what it links to, as a mounted configuration's does.
  const std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  if (::chdir(folder.c_str()) != 0) fail_system("read", file);
  Pipeline pipeline = read_pipeline(path, use);
  pipeline.path = join_path(canonical_path("."), name_part(file));
  return pipeline;
}

}  // namespace freshet
