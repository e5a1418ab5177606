#include "engine/ingest/batch_messages.h"

#include <algorithm>
#include <vector>

#include "engine/base/text.h"
#include "engine/schema/names.h"

namespace freshet {
namespace {

/// Says the first few of `items`, and counts the rest.
void say_some(const Flow& flow, const auto& items, std::string_view noun, std::string_view command, auto describe) {
  constexpr size_t kMostSaid = 20;
  size_t said = 0;
  for (const auto& item : items) {
    if (said++ == kMostSaid) {
      return flow.progress().say(formatted("… and {}{}", counted(std::size(items) - kMostSaid, noun), command));
    }
    flow.progress().say(describe(item));
  }
}

std::string command(const Flow& flow, std::string_view name, std::string_view rest = {}) {
  return formatted("`freshet {} {}{}`", name, shell_word(flow.settings().table), rest);
}

std::string_view settled_by(Doubt doubt) {
  switch (doubt) {
    case Doubt::date_order:
      return "its dates can be read in more than one way; -o dateFormat=dd/MM/yyyy (or timestampFormat) says which";
    case Doubt::decimal_mark:
      return "its numbers can be read in more than one way; -o locale=de-DE or -o locale=en-US says what a comma means";
    default:
      return "only some of its times name a zone; -o timeZone=UTC says what the others mean";
  }
}

/// A type that holds both the column's values and those that did not fit it.
ScalarType roomier_type(const Misfits& misfits) {
  const ScalarType column = misfits.column_type;
  const ScalarType values = infer_type(misfits.traits);
  if (is_number(column.kind) && is_number(values.kind)) {
    if (values.kind == Kind::float64 && column.kind != Kind::decimal) return values;
    const ScalarType widened = widen(column, misfits.traits);
    if (widened != column) return widened;
  }
  const bool are_times = is_timestamp(values.kind);
  const bool holds_times = column.kind == Kind::date || column.kind == Kind::timestamp_ntz;
  return are_times && holds_times ? values : ScalarType{Kind::string};
}

/// The table's name for what the files have at `path`.
std::vector<std::string> stored_path(const Query& query, std::vector<std::string> path) {
  const auto item = std::ranges::find_if(query.select, [&](const SelectItem& one) {
    return one.is_bare() && column_key(one.value->text) == column_key(path.front());
  });
  if (item != query.select.end()) path.front() = column_name(item->name);
  return path;
}

std::string change_text(const Job& job, const ColumnChange& change) {
  const std::string name = printable(path_text(change.path));
  if (!change.after) return formatted("dropped the column {}", name);
  const std::string type = excerpt(type_text(*change.after), 200);
  if (!change.before) return formatted("new column {} {}{}", name, type, from_file(job, change.cause));
  return formatted("the column {} is now {}{}", name, type, from_file(job, change.cause));
}

}  // namespace

std::string place_text(const Job& job, RecordPlace place) {
  return formatted("{} line {}", printable(job.files[place.file].path), place.line);
}

std::string from_file(const Job& job, std::optional<uint32_t> file) {
  return file ? formatted(" (from {})", printable(job.files[*file].path)) : "";
}

void say_what_happened(const Flow& flow, const Job& job, const Execution& execution,
                       std::span<const ColumnChange> changes) {
  const Tally& tally = execution.tally;
  say_some(flow, changes, "more change", "; " + command(flow, "history") + " lists them",
           [&](const ColumnChange& change) { return change_text(job, change); });
  say_some(flow, doubtful_columns(execution.plan), "more such column", "", [&](const DoubtfulColumn& column) {
    const std::string_view type = column.doubt == Doubt::date_order     ? " DATE"
                                  : column.doubt == Doubt::decimal_mark ? " DOUBLE"
                                                                        : " TIMESTAMP";
    return formatted("the column {}{} stays text: {}, and {} with that option retypes it",
                     printable(path_text(column.path)), from_file(job, column.cause), settled_by(column.doubt),
                     command(flow, "reload", " --hints " + shell_word(path_text(column.path) + std::string(type))));
  });
  say_some(flow, tally.misfits, "more such column", "", [&](const auto& entry) {
    const auto& [path, misfits] = entry;
    const std::string problem = formatted("{} did not fit the column {} and went to {}, first '{}' at {}",
                                          counted(misfits.count, "value"), printable(path_text(path)),
                                          job.rules.rescued_column, misfits.example, place_text(job, misfits.first));
    const Doubt doubt = doubt_of(misfits.traits, {Spelling::Order::mixed, Spelling::Mark::mixed});
    if (doubt != Doubt::none && !is_nested(misfits.column_type.kind)) {
      return formatted("{}: {}, and {} with that option brings them back", problem, settled_by(doubt),
                       command(flow, "reload"));
    }
    const std::string hint = path_text(stored_path(flow.settings().statement.query, path)) + " " +
                             type_text(Type::of(roomier_type(misfits)));
    return formatted("{}; {} retypes the column and brings them back", problem,
                     command(flow, "reload", " --hints " + shell_word(hint)));
  });
  if (tally.rows_rescued > 0 && tally.misfits.empty()) {
    flow.progress().say(formatted("{} had values with no column, which went to {}, first at {}; {} gives one a column",
                                  counted(tally.rows_rescued, "row"), job.rules.rescued_column,
                                  place_text(job, tally.first_rescued),
                                  command(flow, "reload", " --hints 'NAME TYPE'")));
  }
  for (const auto& [title, broken] : execution.breaches.counted) {
    flow.progress().say(formatted("{} did not meet {}, first at {}", counted(broken.rows, "row"), title,
                                  place_text(job, broken.first.place)));
  }
  if (tally.bad_records > 0) {
    const bool kept = job.read.mode != ParseMode::drop_malformed;
    flow.progress().say(
        formatted("{}, first at {}: {}; {}", counted(tally.bad_records, "bad record"),
                  place_text(job, tally.first_bad.place), tally.first_bad.reason,
                  kept ? command(flow, "bad") + " lists them" : "the mode is DROPMALFORMED, so none is kept"));
  }
}

void say_passed_over(const Flow& flow, std::span<const FileRecord> settled) {
  const auto files = std::ranges::count(settled, FileState::skipped, &FileRecord::state);
  if (files == 0) return;
  flow.progress().say(
      formatted("passed over {}, as --on-change ignore or includeExistingFiles=false asks; {} lists them",
                counted(files, "file"), command(flow, "files", " --only skipped")));
}

void say_holds(const Flow& flow, std::span<const Hold> holds) {
  say_some(flow, holds, "more file", "; " + command(flow, "files") + " lists them", [](const Hold& hold) {
    return formatted("{} {}: {}", hold.waiting ? "waiting for" : "held back", printable(hold.path), hold.reason);
  });
}

}  // namespace freshet
