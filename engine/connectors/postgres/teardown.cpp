#include "engine/connectors/postgres/teardown.h"

#include "engine/connectors/postgres/publication.h"
#include "engine/connectors/postgres/slot.h"

namespace freshet::postgres {
namespace {

/// False if the database has no such slot.
bool remove_slot(Connection& connection, const ConnectorJob& job, const std::string& name) {
  const std::optional<Slot> slot = read_idle_slot(connection, job, name);
  if (!slot || !slot->suits) return false;
  drop_slot(connection, name);
  job.progress.say(formatted("dropped the replication slot {}", name));
  return true;
}

/// False if the slot may still exist. `replaced` is the job that `old` was of, with the present address.
bool try_release(const ConnectorJob& replaced, const Position& old, const Position& now, bool is_same_place) {
  Connection connection(replaced);
  // A slot of another name may serve the table that this one is a copy of.
  if (old.slot != own_name(replaced)) return is_same_place && !read_slot(connection, old.slot);
  if (!remove_slot(connection, replaced, old.slot)) return is_same_place;
  if (old.publication == old.slot && old.publication != now.publication) {
    drop_publication(connection, replaced, old.publication);
  }
  return true;
}

}  // namespace

void tear_down(Connection& connection, const ConnectorJob& job, const Position& position) {
  if (!remove_slot(connection, job, position.slot)) {
    job.progress.say(formatted("the database has no replication slot {}", position.slot));
  }
  drop_publication(connection, job, position.publication);
}

void release(const ConnectorJob& job, const Bookmark& bookmark, const ConnectorJob& successor, bool is_same_place) {
  if (!Position::is_in(bookmark)) return;
  const bool is_postgres = successor.address.system == SourceSystem::postgres;
  const Position now =
      is_postgres && successor.settings.mode == SyncMode::cdc ? Position::named_by(successor) : Position();
  std::string slot;
  try {
    const Position old = Position::of(bookmark, job);
    slot = old.slot;
    if (slot == now.slot) return;
    if (is_postgres && try_release(job, old, now, is_same_place)) return;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the refresh has succeeded, and the user is told the rest.
  }
  if (slot.empty()) return;
  job.progress.say(
      formatted("the table no longer follows the slot {0}, which keeps its server's log; unless another "
                "table does, run there: SELECT pg_drop_replication_slot('{0}')",
                slot));
}

}  // namespace freshet::postgres
