#include "engine/connectors/postgres/marks.h"

#include <algorithm>
#include <span>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/connectors/postgres/array_value.h"
#include "engine/ledger/wire.h"

namespace freshet::postgres {
namespace {

/// Those of some new partitions that may have brought rows. One that was created as a partition still has a column that
/// was written by the same command as its system columns; attaching writes all of them again.
constexpr const char* kFilledSql = R"(
SELECT c.oid::regclass FROM pg_class c
WHERE c.oid = ANY ($1::oid[]) AND CASE
  WHEN c.relfilenode NOT IN (0, c.oid) THEN true
  WHEN EXISTS (SELECT FROM pg_attribute s JOIN pg_attribute a USING (attrelid)
               WHERE attrelid = c.oid AND s.attnum = -1 AND a.attnum > 0 AND a.attinhcount > 0
                 AND a.xmin = s.xmin AND a.cmin = s.cmin) THEN false
  ELSE c.relkind = 'p' OR pg_relation_size(c.oid) > 0 END
LIMIT 1)";

int64_t hash_of(std::span<const std::string> texts) {
  uint64_t hash = 0;
  for (const std::string& text : texts) hash = checksum(text, hash);
  return static_cast<uint32_t>(hash);
}

Marks::OfColumn mark_of(const TableColumn& column) {
  const std::string meaning[] = {std::to_string(column.type), column.expression, column.fields};
  return {
      column.number,         column.version, hash_of({&column.name, 1}), hash_of(meaning), std::ssize(column.labels),
      hash_of(column.labels)};
}

const Marks::OfMember* find_member(const Marks& marks, int64_t oid) {
  const auto found = std::ranges::lower_bound(marks.members, oid, {}, &Marks::OfMember::oid);
  return found != marks.members.end() && found->oid == oid ? &*found : nullptr;
}

/// Null if it changed no row.
const char* change_to(const TableColumn& column, const Marks& before, const Source& now, bool was_rewritten) {
  const Marks::OfColumn mark = mark_of(column);
  const auto old = std::ranges::find(before.columns, column.number, &Marks::OfColumn::number);
  if (old == before.columns.end()) {
    // The log knows columns only by their names, and one of this name may also have come and gone since the marks.
    const auto is_new = [&](const TableColumn& other) { return other.number > before.columns_ever; };
    if (std::ranges::contains(before.columns, mark.name, &Marks::OfColumn::name) ||
        before.columns_ever + std::ranges::count_if(now.table.columns, is_new) < now.table.columns_ever) {
      return "may have replaced another of its name";
    }
    const auto has_default = [&](const Member& member) { return std::ranges::contains(member.defaulted, column.name); };
    const bool has_values = was_rewritten || column.is_virtual || std::ranges::any_of(now.members, has_default);
    return has_values ? "was added with values" : nullptr;
  }
  if (old->name != mark.name || old->meaning != mark.meaning) return "was renamed or redefined";
  if (was_rewritten && old->version != column.version) return "may have been rewritten";
  const auto kept = std::span(column.labels).first(std::min<size_t>(old->label_count, column.labels.size()));
  return hash_of(kept) != old->labels_hash ? "has a renamed label" : nullptr;
}

}  // namespace

Marks marks_of(const Source& source) {
  const Publication& publication = source.publication.value();
  Marks marks{source.table.oid, source.table.columns_ever, publication.oid, publication.version, publication.listing};
  for (const TableColumn& column : source.table.columns) marks.columns.push_back(mark_of(column));
  for (const Member& member : source.members) marks.members.push_back({member.oid, member.file, member.link});
  std::ranges::sort(marks.members, {}, &Marks::OfMember::oid);
  marks.key = source.table.key;
  return marks;
}

Source source_of(const Marks& marks, const std::string& name) {
  Source source{.table = {.oid = static_cast<Oid>(marks.table), .name = name, .key = marks.key},
                .publication = Publication()};
  for (const Marks::OfMember& member : marks.members) {
    const bool is_table = member.oid == marks.table;
    // A partitioned table has no file, and that of a partition which only the log has shown is not known.
    const char kind = member.file == 0 && (is_table || member.link != 0) ? 'p' : 'r';
    source.members.push_back({.oid = static_cast<Oid>(member.oid), .kind = kind});
    if (is_table) source.table.kind = kind;
  }
  return source;
}

std::vector<std::string> columns_since(const Marks& before, const Source& now) {
  std::vector<std::string> names;
  for (const TableColumn& column : now.table.columns) {
    const auto old = std::ranges::find(before.columns, column.number, &Marks::OfColumn::number);
    if (old == before.columns.end() || old->name != mark_of(column).name) names.push_back(column.name);
  }
  return names;
}

std::optional<std::string> unlogged_change(const Marks& before, const Source& now, Connection& connection) {
  const Publication& publication = now.publication.value();
  if (publication.version != before.publication_version || publication.listing != before.listing) {
    return "its publication was altered, so the log may lack changes";
  }

  std::vector<Oid> added;
  size_t kept = 0;
  const Member* rewritten = nullptr;
  for (const Member& member : now.members) {
    const Marks::OfMember* old = find_member(before, member.oid);
    kept += old == nullptr ? 0 : 1;
    if (old == nullptr || (old->link == 0 && member.oid != now.table.oid)) {
      added.push_back(member.oid);
    } else if (old->link != member.link && member.oid != now.table.oid) {
      return formatted("the partition {} was attached again", printable(member.name));
    } else if (old->file != member.file) {
      rewritten = &member;
    }
  }
  if (kept < before.members.size()) return "a partition was dropped or detached";
  for (const TableColumn& column : now.table.columns) {
    if (const char* change = change_to(column, before, now, rewritten != nullptr)) {
      return formatted("the column {} {}", printable(column.name), change);
    }
  }
  // Only a table that a publication names cannot have been unlogged for a while.
  if (rewritten != nullptr && !(rewritten->oid == now.table.oid && publication.lists_by_name)) {
    return formatted("{} was truncated or rewritten", printable(rewritten->name));
  }
  if (added.empty()) return std::nullopt;
  const Result filled = connection.ask(kFilledSql, {number_array(added)});
  if (filled.empty()) return std::nullopt;
  return formatted("the partition {} was attached", printable(filled[0].view()));
}

}  // namespace freshet::postgres
