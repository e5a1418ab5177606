#include "engine/ingest/batch_checks.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/delta/data_paths.h"
#include "engine/ingest/batch_messages.h"
#include "engine/ingest/table_rules.h"
#include "engine/schema/changes.h"
#include "engine/schema/names.h"

namespace freshet {
namespace {

/// The columns that the records brought and neither the table nor the user's hints have, as a phrase; or nothing.
std::string unforeseen_columns(const Job& job, const Execution& execution) {
  constexpr size_t kMostNamed = 10;
  if (is_first_schema(job.rules_of_table())) return {};
  std::vector<ColumnChange> changes = changes_between(make_plan(job.rules_of_table().schema, {}).type, execution.plan);
  std::erase_if(changes, [](const ColumnChange& change) { return change.before.has_value() || !change.after; });
  std::string text;
  for (size_t index = 0; index < std::min(changes.size(), kMostNamed); ++index) {
    text += (index == 0 ? "" : ", ") + printable(path_text(changes[index].path)) + from_file(job, changes[index].cause);
  }
  if (changes.size() > kMostNamed) text += formatted(" and {} more", changes.size() - kMostNamed);
  return changes.empty() ? text : formatted("new column{} {}", changes.size() == 1 ? "" : "s", text);
}

bool is_past(const std::optional<Limit>& limit, uint64_t count, const Tally& tally) {
  return limit && limit->is_passed(count, tally.rows + tally.bad_records);
}

void check_partitions(const Job& job, const Execution& execution) {
  if (execution.loaded.empty() && !job.files.empty()) return;
  for (const std::string& name : job.rules_of_table().schema.partition_columns) {
    const Field* field = execution.plan.type.find(column_name(name));
    if (field == nullptr) {
      fail(Exit::usage, "--partition-by names the column {0}, which no file has; --hints {1} would add it",
           printable(name), shell_word(path_text({name}) + " STRING"));
    }
    check_partition_type(*field);
  }
}

void check_unbroken(const Job& job, const Breaches::Kind& breaches, std::string_view consequence) {
  if (breaches.rows == 0) return;
  const std::string others = breaches.rows > 1 ? formatted(" (the first of {})", counted(breaches.rows, "row")) : "";
  fail("{}{}: {}; {}", place_text(job, breaches.first.place), others, breaches.first.reason, consequence);
}

void check_copy(const LoadSettings& settings, const Job& job, const Execution& execution) {
  const CopySettings& copy = *settings.statement.copy;
  check_readable_files(copy, execution.holds);
  const std::string columns = unforeseen_columns(job, execution);
  const size_t named = settings.read.csv.column_names.size();
  if (copy.by_position) {
    const Plan& plan = execution.plan;
    const auto extra = std::ranges::find(plan.shape.routes, formatted("_c{}", named), &Route::key);
    const bool has_more = extra != plan.shape.routes.end();
    if (has_more || execution.tally.fields_missing > 0) {
      fail("{} {} fields than the {} to match by position; nothing was copied",
           has_more ? printable(job.files[extra->first.file].path) + " has" : "some records have",
           has_more ? "more" : "fewer", counted(named, "column"));
    }
  }
  if (!columns.empty() && evolution_of(settings.schema) == Evolution::fail_on_new_columns) {
    const bool lacks_names = !settings.read.csv.header && execution.plan.type.find("_c0") != nullptr;
    fail(Exit::schema_changed, "the table lacks the {}, so nothing was copied; {}", columns,
         lacks_names ? "give FORMAT_OPTIONS ('header' = 'true') if the files name their columns, or else BY POSITION"
                     : "COPY_OPTIONS ('mergeSchema' = 'true') adds columns");
  }
  check_unbroken(job, execution.breaches.of_contract, "COPY INTO fails as a whole, so nothing was copied");
}

}  // namespace

void check_readable_files(const CopySettings& copy, std::span<const Hold> holds) {
  const auto held = std::ranges::find(holds, false, &Hold::waiting);
  if (copy.skips_corrupt_files || held == holds.end()) return;
  fail("cannot copy {}: {}; nothing was copied. FORMAT_OPTIONS ('ignoreCorruptFiles' = 'true') skips such files",
       printable(held->path), held->reason);
}

void check_no_nulls(const Type& schema, std::span<const NewFile> files) {
  for (const NewFile& file : files) {
    for (const LeafStatistics& leaf : file.summary.leaves) {
      const Field* field = leaf.null_count > 0 && leaf.path.size() == 1 ? schema.find(leaf.path.front()) : nullptr;
      if (field == nullptr || field->nullable) continue;
      fail("cannot retype {}: it is NOT NULL, and some of its values do not fit the new type", printable(field->name));
    }
  }
}

void check_enough_files(uint64_t files, uint64_t min_files) {
  if (files >= min_files) return;
  fail(Exit::limit_passed, "there {} only {} to load, and --min-files is {}; nothing was stored",
       files == 1 ? "is" : "are", counted(files, "new file"), format_count(min_files));
}

void check_batch(const LoadSettings& settings, const Job& job, const Execution& execution, uint64_t min_files) {
  const Tally& tally = execution.tally;
  const std::string records = counted(tally.rows + tally.bad_records, "record");
  check_enough_files(execution.loaded.size(), min_files);
  check_partitions(job, execution);
  if (settings.statement.copy) check_copy(settings, job, execution);
  check_unbroken(job, execution.breaches.fatal,
                 "it says ON VIOLATION FAIL UPDATE, so nothing of this batch was stored");
  if (settings.read.mode == ParseMode::fail_fast && tally.bad_records > 0) {
    fail("{}: {}; the mode is FAILFAST, so nothing of this batch was stored", place_text(job, tally.first_bad.place),
         tally.first_bad.reason);
  }
  if (is_past(settings.max_bad, tally.bad_records, tally)) {
    fail(Exit::limit_passed,
         "{} of {} are bad, which is past --max-bad, so nothing of this batch was stored; the first is {}: {}",
         format_count(tally.bad_records), records, place_text(job, tally.first_bad.place), tally.first_bad.reason);
  }
  if (is_past(settings.max_rescued, tally.rows_rescued, tally)) {
    fail(Exit::limit_passed,
         "{} of {} have values to rescue, which is past --max-rescued, so nothing of this batch was stored; "
         "the first is {}",
         format_count(tally.rows_rescued), records, place_text(job, tally.first_rescued));
  }
  if (evolution_of(settings.schema) != Evolution::fail_on_new_columns) return;
  if (const std::string columns = unforeseen_columns(job, execution); !columns.empty()) {
    fail(Exit::schema_changed,
         "{}; the evolution mode is failOnNewColumns, so nothing of this batch was stored. Add columns with "
         "--hints, choose another --evolution, or take the file away",
         columns);
  }
}

std::optional<Error> new_columns_stop(const LoadSettings& settings, const Job& job, const Execution& execution) {
  const std::string columns = settings.schema.stop_on_new_columns ? unforeseen_columns(job, execution) : "";
  if (columns.empty()) return std::nullopt;
  return Error(Exit::schema_changed, formatted("{}; the schema is stored, and as --stop-on-new-columns asks, the rows "
                                               "are left for the next run",
                                               columns));
}

}  // namespace freshet
