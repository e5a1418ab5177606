#include <algorithm>

#include "engine/base/text.h"
#include "engine/delta/delta_table.h"
#include "engine/flows/catalog/kept_table.h"
#include "engine/flows/flow_settings.h"
#include "engine/flows/open_run.h"
#include "engine/flows/runs.h"
#include "engine/flows/sql/clauses.h"
#include "engine/flows/summary.h"
#include "engine/ingest/execute.h"
#include "engine/ingest/table_rules.h"
#include "engine/schema/names.h"

namespace freshet::sql {
namespace {

constexpr size_t kMostFiles = 1000;
constexpr size_t kPreviewRows = 50;

std::string as_glob(std::string_view path) {
  std::string glob = "/";
  for (const char c : path) glob.append(std::string_view("*?[]{},\\").contains(c) ? "\\" : "") += c;
  return glob;
}

class CopyInto {
 public:
  CopyInto(const Syntax& statement, const Catalog& catalog, const Session& session)
      : statement_(statement),
        session_(session),
        table_(given_table(*statement.find("table"), catalog)),
        unity_(catalog.unity),
        select_(statement.find("select")),
        positions_(statement.find("positions")),
        options_(statement, session) {
    refuse_repeats(statement, {"VALIDATE", "FILES", "PATTERN", "FORMAT_OPTIONS", "COPY_OPTIONS"});
    read_format_options();
    read_copy_options();
    read_files();
    const Syntax* validate = statement.find("VALIDATE");
    if (validate != nullptr && !validate->children.empty())
      copy_.validated_rows = count_of(validate->children.front(), 1);
    check(settings({}));
  }

  Exit operator()() const {
    const LoadSettings asked = settings(positions_ != nullptr ? positional_columns() : std::vector<std::string>());
    const bool validates = statement_.find("VALIDATE") != nullptr;
    Preview result;
    session_.showing_progress([&] {
      result = validates ? preview_load({asked}, {kPreviewRows, session_.row_style}, session_.progress)
                         : Preview{run_flow({asked}, session_.progress, session_.hooks)};
    });
    if (session_.progress.stop && result.summary.batches == 0) throw Stopped();
    print(result, validates);
    if (assumes_no_header_ && positions_ == nullptr && selects_all(select_) && result.summary.rows_written > 0) {
      session_.progress.say(
          "each file's first line was read as a row; FORMAT_OPTIONS ('header' = 'true') reads it as names");
    }
    session_.progress.say(summary_line(result.summary, validates ? "Validated" : "Copied"));
    return result.summary.files_held > 0 ? Exit::files_held : Exit::done;
  }

 private:
  bool is_csv() const { return equals_ignoring_case(statement_.find("FILEFORMAT")->children.front().text, "csv"); }

  void read_format_options() {
    if (is_csv()) options_.otherwise("header", "false");
    assumes_no_header_ =
        is_csv() && !std::ranges::contains(session_.options, "header", [](const auto& given) { return given.first; });
    for (const Setting& setting : settings_in(statement_.find("FORMAT_OPTIONS"))) {
      const OptionValue value = options_.add(setting);
      if (equals_ignoring_case(setting.key, "ignoreCorruptFiles")) copy_.skips_corrupt_files = value.on();
      if (fold_case(setting.key).contains("header")) assumes_no_header_ = false;
    }
  }

  void read_copy_options() {
    bool merges_schema = false;
    for (const auto& [key, value, offset] : settings_in(statement_.find("COPY_OPTIONS"))) {
      const bool is_force = equals_ignoring_case(key, "force");
      if (!is_force && !equals_ignoring_case(key, "mergeSchema")) {
        fail_at(offset, "COPY_OPTIONS takes force and mergeSchema; how files are read goes in FORMAT_OPTIONS");
      }
      const bool is_on = equals_ignoring_case(value, "true");
      if (!is_on && !equals_ignoring_case(value, "false")) fail_at(offset, "{} takes true or false", key);
      (is_force ? copy_.force : merges_schema) = is_on;
    }
    options_.otherwise("evolution", merges_schema ? "addNewColumns" : "failOnNewColumns");
  }

  /// Both clauses are about paths from the top of the source, and a folder that PATTERN matches gives all its files.
  void read_files() {
    const Syntax* files = statement_.find("FILES");
    if (const Syntax* pattern = statement_.find("PATTERN")) {
      if (files != nullptr) fail_at(std::max(files->offset, pattern->offset), "give FILES or PATTERN, not both");
      std::string_view glob = pattern->children.front().text;
      while (glob.starts_with('/')) glob.remove_prefix(1);
      while (glob.ends_with('/')) glob.remove_suffix(1);
      if (glob.empty()) fail_at(pattern->children.front().offset, "PATTERN is empty; leave it out to copy every file");
      globs_ = {formatted("/{}", glob), formatted("/{}/", glob)};
    }
    if (files == nullptr) return;
    if (files->children.size() > kMostFiles) {
      fail_at(files->children[kMostFiles].offset, "FILES takes at most {} names; use PATTERN", kMostFiles);
    }
    for (const Syntax& file : files->children) {
      std::string_view path = file.text;
      while (path.starts_with("./") || path.starts_with('/')) path.remove_prefix(path.find('/') + 1);
      if (path.empty() || formatted("/{}/", path).contains("/../"))
        fail_at(file.offset, "FILES takes paths below the source");
      copy_.files.emplace_back(path);
      globs_.push_back(as_glob(path));
    }
  }

  void check(const LoadSettings& asked) const {
    if (asked.plan.max_files != PlanSettings().max_files || asked.plan.max_bytes || !asked.plan.include_existing ||
        asked.plan.on_change != OnChange::hold || asked.schema.stop_on_new_columns ||
        asked.read.open_file_wait != ReadSettings().open_file_wait) {
      fail_at(statement_.offset,
              "COPY INTO is one commit of all the files that are new, so it takes none of max-files, max-bytes, "
              "includeExistingFiles, on-change, allowOverwrites, openFileWait, stop-on-new-columns and compat; a "
              "streaming table does");
    }
    if (positions_ == nullptr) return;
    if (selects_all(select_) && (!is_csv() || asked.read.csv.header)) {
      fail_at(positions_->offset, "only CSV files without a header, or a select list, can be matched by position");
    }
    if (const Syntax* star = selects_all(select_) ? nullptr : select_->find("star")) {
      fail_at(star->offset, "a star among other columns cannot be matched by position; name its columns");
    }
  }

  std::vector<std::string> positional_columns() const {
    const std::unique_ptr<Storage> storage =
        open_storage(locate_table(table_, unity_, TableUse::make, session_.progress));
    const DeltaTable table(*storage);
    const RowRules rules = row_rules({}, table, table.schema());
    std::vector<std::string> names;
    for (const Syntax& name : positions_->children) {
      const Field* field = field_named(table.schema(), name.text);
      if (field == nullptr && !is_first_schema(rules))
        fail_at(name.offset, "the table has no column {}", excerpt(name.text));
      if (std::ranges::contains(names, column_key(name.text), column_key))
        fail_at(name.offset, "this column is named twice");
      names.push_back(name.text);
    }
    for (const Field& field :
         positions_->children.empty() ? std::span(table.schema().fields) : std::span<const Field>()) {
      if (!std::ranges::contains(rules.schema.own_columns, field.name)) names.push_back(field.name);
    }
    if (names.empty())
      fail_at(positions_->offset, "BY POSITION needs a table that has columns; create it, or list them here");
    if (!selects_all(select_) && select_->children.size() != names.size()) {
      fail_at(select_->offset, "the select list has {}, to be matched by position with {}",
              counted(select_->children.size(), "column"), names.size());
    }
    return names;
  }

  /// `names` are the table's columns that are matched by position.
  LoadSettings settings(const std::vector<std::string>& names) const {
    LoadOptions options = options_;
    const bool names_fields = !names.empty() && selects_all(select_);
    if (names_fields) {
      options.imply("columnNames", comma_list(names, [](const std::string& name) { return path_text({name}); }));
    }
    LoadSettings result = options.settings(select_, names);
    result.table = table_;
    CopySettings& copy = result.statement.copy.emplace(copy_);
    copy.by_position = names_fields;
    if (!globs_.empty()) copy.globs = std::exchange(result.selection.globs, globs_);
    return result;
  }

  void print(const Preview& result, bool validates) const {
    const LoadSummary& summary = result.summary;
    const uint64_t rows = validates ? 0 : summary.rows_written;
    if (session_.as_json) {
      JsonLine json = summary_json(summary);
      json.number("num_affected_rows", rows)
          .number("num_inserted_rows", rows)
          .number("num_skipped_corrupt_files", summary.files_held);
      return validates ? print_preview(result, &json, session_.printer) : session_.printer(json.line());
    }
    if (validates) return print_preview(result, nullptr, session_.printer);
    TextTable out({{"num_affected_rows", true}, {"num_inserted_rows", true}, {"num_skipped_corrupt_files", true}},
                  session_.printer);
    out.add({std::to_string(rows), std::to_string(rows), std::to_string(summary.files_held)});
    out.finish();
  }

  const Syntax& statement_;
  const Session& session_;
  std::string table_;
  CatalogSettings unity_;
  const Syntax* select_;
  const Syntax* positions_;
  LoadOptions options_;
  CopySettings copy_;
  std::vector<std::string> globs_;
  bool assumes_no_header_ = false;
};

}  // namespace

Step copy_into(const Syntax& statement, const Catalog& catalog, const Session& session) {
  return CopyInto(statement, catalog, session);
}

}  // namespace freshet::sql
