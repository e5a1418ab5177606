#include "engine/connectors/postgres/publication.h"

#include <algorithm>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/connectors/table_name.h"

namespace freshet::postgres {
namespace {

constexpr const char* kOwnershipSql = R"(
SELECT obj_description(p.oid, 'pg_publication') = $2, (SELECT count(*) FROM pg_publication_rel WHERE prpubid = p.oid),
  pg_has_role(p.pubowner, 'USAGE')
FROM pg_publication p WHERE pubname = $1)";

constexpr const char* kOwnComment = "Made by Freshet for one table";

bool has_identity(const Source& source) {
  const auto has_one = [](const Member& member) { return member.has_full_identity || !member.identity.empty(); };
  const auto is_fine = [&](const Member& member) { return !member.holds_rows() || has_one(member); };
  return std::ranges::all_of(source.members, is_fine) && !source.table.may_get_bare_partitions();
}

}  // namespace

std::string own_name(const ConnectorJob& job) { return formatted("freshet_{:016x}", job.flow_hash); }

std::vector<std::string> publication_faults(const Source& source, const std::string& name, bool needs_updates) {
  const Publication& publication = source.publication.value();
  const std::string table = source.table.shown();
  const std::string quoted = printable(quoted_name(name, '"'));
  std::vector<std::string> faults;
  if (publication.listing == 0) {
    faults.push_back(
        formatted("{0} is not in the publication {1}: ALTER PUBLICATION {1} ADD TABLE {0}", table, quoted));
  }
  if (!publication.has_inserts || !publication.has_truncations ||
      (needs_updates && !publication.has_updates_and_deletes)) {
    faults.push_back(
        formatted("the publication {0} leaves out some kinds of change: ALTER PUBLICATION {0} SET (publish = '{1}')",
                  quoted, needs_updates ? "insert, update, delete, truncate" : "insert, truncate"));
  }
  if (publication.filters) {
    faults.push_back(
        formatted("the publication {} has a row filter or a column list for {}; use one without", quoted, table));
  }
  if (publication.is_via_root && source.table.is_partition) {
    faults.push_back(formatted(
        "the publication {} has publish_via_partition_root, and {} is a partition; use one without", quoted, table));
  }
  return faults;
}

std::string publishing_sql(const Source& source, const std::string& name, bool needs_updates, int version) {
  const std::string quoted = quoted_name(name, '"');
  const bool has_updates = needs_updates || has_identity(source);
  // From version 18 an update fails if a full identity has a generated column that is not published.
  const std::string options = formatted("(publish = 'insert, {}truncate'{})", has_updates ? "update, delete, " : "",
                                        version >= 18'00'00 ? ", publish_generated_columns = stored" : "");
  if (source.publication) {
    return formatted("ALTER PUBLICATION {0} SET TABLE {1}; ALTER PUBLICATION {0} SET {2}", quoted, source.table.name,
                     options);
  }
  return formatted("CREATE PUBLICATION {0} FOR TABLE {1} WITH {2}; COMMENT ON PUBLICATION {0} IS '{3}'", quoted,
                   source.table.name, options, kOwnComment);
}

void drop_publication(Connection& connection, const ConnectorJob& job, const std::string& name) {
  const Result result = connection.ask(kOwnershipSql, {name, kOwnComment});
  if (result.empty()) return;
  Row row = result[0];
  const bool is_ours = row.flag() || name == own_name(job);
  const bool is_shared = row.number() > 1;
  const char* obstacle = !is_ours      ? "Freshet did not make it"
                         : is_shared   ? "it has other tables too"
                         : !row.flag() ? "another role owns it"
                                       : nullptr;
  if (obstacle != nullptr) return job.progress.say(formatted("left the publication {}: {}", printable(name), obstacle));
  connection.run("DROP PUBLICATION " + quoted_name(name, '"'));
  job.progress.say(formatted("dropped the publication {}", printable(name)));
}

}  // namespace freshet::postgres
