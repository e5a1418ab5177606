#include "engine/connectors/postgres/prerequisites.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/connectors/fault_list.h"
#include "engine/connectors/query/cursor.h"

namespace freshet::postgres {
namespace {

/// Amazon RDS grants replication by a role.
constexpr const char* kServerSql = R"(
SELECT pg_is_in_recovery(), current_setting('wal_level'), current_setting('max_wal_senders'),
  current_setting('max_replication_slots'), (SELECT count(*) FROM pg_replication_slots WHERE NOT temporary),
  quote_ident(rolname),
  rolsuper OR rolreplication
    OR EXISTS (SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'MEMBER'))
FROM pg_roles WHERE rolname = session_user)";

constexpr const char* kRightsSql = R"(
SELECT has_database_privilege(current_database(), 'CREATE'), pg_has_role(relowner, 'USAGE')
FROM pg_class WHERE oid = $1)";

/// One for the log, and one for a snapshot while the log is read up to it.
constexpr int kSenders = 2;

void add_member_faults(const Member& member, const Table& table, const std::vector<std::string>& key, int version,
                       Faults& faults) {
  const std::string name = printable(member.name);
  if (member.kind == 'f' || !member.is_logged) {
    return faults.push_back(
        formatted("{} is a foreign or unlogged table, whose changes are not in the log; use --mode query", name));
  }
  if (member.has_full_identity) {
    if (version >= 18'00'00 && std::ranges::any_of(table.columns, &TableColumn::is_virtual)) {
      faults.push_back(
          formatted("{} has a virtual column and REPLICA IDENTITY FULL, so the server would refuse its updates "
                    "once it is published; give it a key as its identity",
                    name));
    }
    return;
  }
  const auto missing =
      std::ranges::find_if(key, [&](const auto& part) { return !std::ranges::contains(member.identity, part); });
  if (missing != key.end()) {
    faults.push_back(
        formatted("the replica identity of {0} lacks the key's column {1}, so the log would not say which row is "
                  "updated or deleted: ALTER TABLE {0} REPLICA IDENTITY FULL, or USING INDEX on the key",
                  name, printable(*missing)));
  }
}

}  // namespace

Faults server_faults(Connection& connection, int slots) {
  const Result result = connection.ask(kServerSql);
  Row row = result[0];
  Faults faults;
  if (row.flag()) faults.emplace_back("the server is a standby; give the primary's address, or use --mode query");
  if (const std::string_view level = row.view(); level != "logical") {
    faults.push_back(formatted("wal_level is {}: ALTER SYSTEM SET wal_level = logical, and restart the server", level));
  }
  if (const int64_t senders = row.number(); senders < kSenders) {
    faults.push_back(
        formatted("max_wal_senders is {}; raise it to {} or more, and restart the server", senders, kSenders));
  }
  const int64_t most_slots = row.number();
  if (const int64_t used = row.number(); used + slots > most_slots) {
    faults.push_back(
        formatted("max_replication_slots is {} with {} in use, and this needs {} more, one of them only for the "
                  "snapshot; raise it and restart the server, or drop a slot that is not used",
                  most_slots, used, slots));
  }
  const std::string user = printable(row.view());
  if (!row.flag())
    faults.push_back(formatted("the user lacks the REPLICATION privilege: ALTER ROLE {} REPLICATION", user));
  return faults;
}

Faults table_faults(const Source& source, const ConnectorJob& job, int version) {
  const Table& table = source.table;
  const std::string name = table.shown();
  if (table.kind != 'r' && table.kind != 'p') {
    return {formatted("{} is a view or a foreign table, whose changes are not in the log; use --mode query", name)};
  }
  if (table.kind == 'r' && source.members.size() > 1) {
    return {formatted("other tables inherit from {}; sync each of those by itself, or use --mode query", name)};
  }
  if (table.columns.empty()) return {formatted("{} has no columns", name)};

  Faults faults;
  if (table.kind == 'p' && version < 13'00'00) {
    faults.push_back(formatted("{} is partitioned, and can be published only from PostgreSQL 13", name));
  }
  if (!table.may_read) faults.push_back(lacks_select(table));
  if (table.hides_rows) {
    faults.push_back(
        formatted("row-level security would hide rows of {} from the snapshot, though not from the log; give the "
                  "user BYPASSRLS with ALTER ROLE",
                  name));
  }
  const std::vector<std::string> key = key_of(table, job);
  for (const std::string& part : key) {
    const TableColumn& column = *table.find(part);
    if (column.is_virtual || (!column.expression.empty() && version < 18'00'00)) {
      faults.push_back(
          formatted("the key's column {} is generated, and the log leaves it out; name others with --key, or use "
                    "--mode query",
                    printable(part)));
    }
  }
  constexpr size_t kMostNamed = 5;
  for (const Member& member : source.members) {
    if (member.holds_rows() && faults.size() < kMostNamed) add_member_faults(member, table, key, version, faults);
  }
  return faults;
}

Faults publishing_faults(Connection& connection, const Source& source, bool has_key, const std::string& sql) {
  if (has_key && source.table.may_get_bare_partitions()) {
    return {formatted(
        "{} has no primary key for new partitions to take as their replica identity, and the server refuses "
        "updates to a published one that has none. Add such a key; or, if each will be given an identity, run: {}",
        source.table.shown(), printable(sql))};
  }
  const Result result = connection.ask(kRightsSql, {std::to_string(source.table.oid)});
  Row row = result[0];
  const bool may_create = row.flag() || source.publication;
  const bool owns = row.flag();
  if (may_create && owns) return {};
  return {formatted("to publish {}, the user needs {}{}{}; or have its owner run: {}", source.table.shown(),
                    may_create ? "" : "the CREATE privilege on the database", may_create || owns ? "" : " and ",
                    owns ? "" : "to own the table", printable(sql))};
}

void require_key(const Table& table, const ConnectorJob& job) {
  for (const std::string& name : job.settings.key) find_column(table.shape().columns, name, "--key", job.settings);
}

std::vector<std::string> key_of(const Table& table, const ConnectorJob& job) {
  if (job.settings.keeping == Keeping::append) return {};
  if (job.settings.key.empty()) return table.key;
  const Type columns = table.shape().columns;
  std::vector<std::string> key;
  key.reserve(job.settings.key.size());
  for (const std::string& name : job.settings.key) {
    if (const Field* field = columns.find(name)) key.push_back(field->name);
  }
  return key;
}

void refuse(const Faults& faults, const ConnectorJob& job) {
  if (faults.empty()) return;
  fail("cannot capture the changes of {}:{}", printable(job.settings.from), fault_list(faults));
}

}  // namespace freshet::postgres
