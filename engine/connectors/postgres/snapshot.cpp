#include "engine/connectors/postgres/snapshot.h"

#include "engine/base/random.h"
#include "engine/base/retry.h"
#include "engine/connectors/postgres/copy.h"
#include "engine/connectors/postgres/failure.h"
#include "engine/connectors/postgres/publication.h"
#include "engine/connectors/table_name.h"

namespace freshet::postgres {
namespace {

/// The lasting slots leave room, as `server_faults` has seen, so a lack of slots ends with other snapshots.
Result taking_a_slot(const auto& take) {
  constexpr std::string_view kLimitExceeded = "53400";
  try {
    return take();
  } catch (const ServerError& error) {
    if (error.state() != kLimitExceeded) throw;
    fail_busy(
        "other snapshots hold the server's spare replication slots; try again when they have ended, or raise "
        "max_replication_slots");
  }
}

}  // namespace

std::string identify_system(Connection& replication) { return replication.run("IDENTIFY_SYSTEM")[0].text(); }

Snapshot::Snapshot(const ConnectorJob& job, std::string publication)
    : job_(job),
      publication_(std::move(publication)),
      slot_(formatted("{}_{:08x}", own_name(job), static_cast<uint32_t>(random_bits()))),
      owner_(job, Connection::Use::replication),
      reader_(job),
      system_id_(identify_system(owner_)) {
  const Result made = taking_a_slot([&] {
    return owner_.run(formatted("CREATE_REPLICATION_SLOT {} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT", slot_), {},
                      "the snapshot waits for the server's open transactions to end");
  });
  Row row = made[0];
  row.view();
  lsn_ = parse_lsn(row.view());
  reader_.begin();
  // With row security off, a policy that would hide rows is an error.
  reader_.run(formatted("SET TRANSACTION SNAPSHOT {}; SET LOCAL row_security = off", quoted_name(row.view(), '\'')));
  time_us_ = reader_.ask("SELECT (extract(epoch FROM now()) * 1e6)::int8")[0].number();
}

std::optional<Source> Snapshot::read(Connection& connection) {
  std::optional<Table> table = find_table(connection, job_);
  if (!table) return std::nullopt;
  Source source = read_source(connection, *std::move(table), publication_);
  return source.publication ? std::optional(std::move(source)) : std::nullopt;
}

// The lock cannot come before the snapshot: an ALTER TABLE would wait for the lock, and the slot for that ALTER TABLE.
std::optional<Source> Snapshot::hold(Connection& others) {
  const std::optional<Table> named = find_table(reader_, job_);
  if (!named) return std::nullopt;
  lock_table(reader_, *named);
  std::optional<Source> then = read(reader_);
  others.begin();
  const std::optional<Source> now = read(others);
  others.commit();
  return then && now && marks_of(*then) == marks_of(*now) ? std::move(then) : std::nullopt;
}

void Snapshot::copy(const Source& source, const Scan& scan, ChangeSink& sink) {
  sink.describe(source.table.shape());
  sink.begin_scan(scan);
  copy_rows(reader_, job_, source.table, {}, "", [&](Changes& changes) { sink.add(changes); });
  reader_.commit();
}

void Snapshot::keep_slot_as(const std::string& name) {
  taking_a_slot([&] { return reader_.ask("SELECT pg_copy_logical_replication_slot($1, $2, false)", {slot_, name}); });
}

}  // namespace freshet::postgres
