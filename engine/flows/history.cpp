#include "engine/flows/history.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/discovery/path_filter.h"
#include "engine/flows/named_table.h"
#include "engine/flows/summary.h"
#include "engine/ledger/bad_records.h"
#include "engine/ledger/ledger.h"

namespace freshet {
namespace {

constexpr size_t kShownRecordBytes = 100;

struct SourceHistory {
  std::string id;
  std::vector<BatchNote> notes;
};

std::vector<SourceHistory> histories_of(const DeltaTable& table, const std::string& source_id, size_t limit) {
  std::vector<SourceHistory> histories;
  const std::vector<KnownSource> known = sources_of(table);
  for (const KnownSource& source : known) {
    if (!source_id.empty() && source.id != source_id) continue;
    histories.push_back({source.id, Ledger(table, source.id, {}, Access::read_only).history(limit)});
  }
  if (histories.empty() && !source_id.empty()) {
    fail("the table has no source '{}': it has {}", source_id,
         known.empty() ? "none" : comma_list(known, &KnownSource::id));
  }
  return histories;
}

std::string note_json(std::string_view source, const BatchNote& note) {
  std::vector<std::string> changes;
  changes.reserve(note.schema_changes.size());
  for (const SchemaChange& change : note.schema_changes) changes.push_back(change_json(change));
  JsonLine json;
  json.text("source", source)
      .number("batch", note.batch)
      .text("time", instant_text(note.time_ms * 1000))
      .text("kind", name_of(note.kind))
      .number("files", note.files)
      .number("rows", note.rows)
      .number("rows_rescued", note.rows_rescued)
      .number("bad_records", note.bad_records)
      .number("values_dropped", note.values_dropped)
      .number("bytes", note.bytes)
      .array("schema_changes", changes);
  add_fates(json, note.fates);
  return json.line();
}

std::string change_text(const SchemaChange& change) {
  const std::string cause = change.path.empty() ? "" : formatted(" ({})", change.path);
  if (change.old_type.empty()) return formatted("added {} {}{}", change.column, change.new_type, cause);
  if (change.new_type.empty()) return formatted("dropped {}{}", change.column, cause);
  return formatted("changed {} from {} to {}{}", change.column, change.old_type, change.new_type, cause);
}

/// A batch's first change stands beside it, and the others below that.
void add_batch(TextTable& out, const std::string& source, const BatchNote& note) {
  std::vector<std::string> cells = {source,
                                    std::to_string(note.batch),
                                    instant_text(note.time_ms / 1000 * 1'000'000),
                                    std::string(name_of(note.kind)),
                                    format_count(note.files),
                                    format_count(note.rows),
                                    format_count(note.rows_rescued),
                                    format_count(note.bad_records),
                                    format_bytes(note.bytes),
                                    ""};
  if (const std::string fates = fates_text(note.fates); !fates.empty() || note.schema_changes.empty()) {
    cells.back() = fates.substr(std::min<size_t>(2, fates.size()));
    out.add(std::exchange(cells, std::vector<std::string>(cells.size())));
  }
  for (const SchemaChange& change : note.schema_changes) {
    cells.back() = change_text(change);
    out.add(std::exchange(cells, std::vector<std::string>(cells.size())));
  }
}

}  // namespace

std::string change_json(const SchemaChange& change) {
  return JsonLine()
      .text("column", change.column)
      .text_or_null("old_type", change.old_type)
      .text_or_null("new_type", change.new_type)
      .text_or_null("path", escape_bytes(change.path))
      .str();
}

void print_history(const HistoryQuery& query, const Printer& printer) {
  const NamedTable named(query.table);
  const size_t limit = query.limit == 0 ? SIZE_MAX : query.limit;
  const std::vector<SourceHistory> histories = histories_of(named.table, query.source_id, limit);

  std::vector<std::pair<const std::string*, const BatchNote*>> batches;
  for (const SourceHistory& history : histories) {
    for (const BatchNote& note : history.notes) batches.emplace_back(&history.id, &note);
  }
  std::ranges::stable_sort(batches, {}, [](const auto& batch) { return batch.second->seen_version; });

  TextTable out({{"source"},
                 {"batch", true},
                 {"time"},
                 {"kind"},
                 {"files", true},
                 {"rows", true},
                 {"rescued", true},
                 {"bad", true},
                 {"read", true},
                 {"changes"}},
                printer);
  for (const auto& [source, note] : std::span(batches).last(std::min(limit, batches.size()))) {
    if (query.as_json) {
      printer(note_json(*source, *note));
    } else {
      add_batch(out, *source, *note);
    }
  }
  out.finish();
}

uint64_t print_bad_records(const HistoryQuery& query, const std::vector<std::string>& globs, const Printer& printer) {
  PathFilter filter(globs);
  const NamedTable named(query.table);
  TextTable out({{"path"}, {"line", true}, {"reason"}, {"record"}}, printer);
  uint64_t printed = 0;
  for (const SourceHistory& history : histories_of(named.table, query.source_id, SIZE_MAX)) {
    const auto take = [&](const BatchNote& note, const BadRecordView& bad) {
      if (!filter.takes(bad.path)) return true;
      if (query.as_json) {
        printer(JsonLine()
                    .path("path", bad.path)
                    .number("line", bad.line)
                    .text("reason", bad.reason)
                    .text("record", bad.record)
                    .text("source", history.id)
                    .number("batch", note.batch)
                    .line());
      } else {
        out.add({std::string(bad.path), std::to_string(bad.line), std::string(bad.reason),
                 excerpt(bad.record, kShownRecordBytes)});
      }
      return ++printed != query.limit;
    };
    if (!read_bad_records(*named.storage, history.notes, take)) break;
  }
  out.finish();
  return printed;
}

}  // namespace freshet
