#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/delta/data_file.h"
#include "engine/delta/table_writer.h"
#include "engine/io/storage.h"

namespace freshet {

/// How often a commit is tried again after another writer's.
inline constexpr int kMostConflicts = 20;

struct TableSnapshot;

/// A CHECK constraint, or a column's invariant: a condition in SQL that every row must make true.
struct Check {
  /// The constraint's name, or the column's.
  std::string name;
  std::string condition;
  bool is_invariant = false;

  bool operator==(const Check&) const = default;
};

/// "the constraint positive (id > 0)".
std::string check_title(const Check& check);

/// Each constraint is the property of its name after this.
inline constexpr std::string_view kConstraintPrefix = "delta.constraints.";
/// Marks a table of Freshet's whose columns a statement has spelled out, so that Freshet adds none of its own unasked.
inline constexpr std::string_view kDeclaredProperty = "freshet.declaredColumns";

/// One change to a table, made against the version that the DeltaTable holds.
struct Transaction {
  /// For commitInfo.
  std::string operation = "WRITE";
  /// The new schema, if it changes. Needed to create the table.
  std::optional<Type> schema;
  /// Used only to create the table.
  std::vector<std::string> partition_columns;
  /// With a schema: properties to set or, without a value, to remove; and a new comment.
  std::map<std::string, std::optional<std::string>> properties;
  std::optional<std::string> comment;
  /// Whether it holds only for the rows that the table has now, as a new constraint or a merge does.
  bool judged_all_rows = false;

  std::vector<NewFile> added;
  /// The checks that the added rows were found to meet.
  std::vector<Check> checks_met;
  std::vector<DataFile> removed;
  /// False when the rows are only rearranged.
  bool changes_data = true;

  /// Each becomes a `txn` action.
  std::map<std::string, int64_t> app_versions;
};

/// What the log says of one commit.
struct CommitSummary {
  int64_t version = 0;
  int64_t time_ms = 0;
  std::string operation;
  /// For a RESTORE, the version that it went back to, if the log names one.
  std::optional<int64_t> restored_version;
};

/// A Delta table at one version, or the place for one. One thread uses it at a time.
class DeltaTable {
 public:
  /// Reads the newest version. `storage` outlives the table.
  explicit DeltaTable(Storage& storage);
  ~DeltaTable();

  Storage& storage() const;
  bool exists() const { return version() >= 0; }
  /// -1 before the first commit.
  int64_t version() const;
  /// The id in the metadata; before the first commit, the one that it will get.
  const std::string& id() const;
  /// Whether Freshet created the table.
  bool is_ours() const;
  /// Whether Freshet adds its own columns unasked: to a table that it will create, or did without being given columns.
  bool takes_own_columns() const;
  const Type& schema() const;
  std::vector<Check> checks() const;
  const std::vector<std::string>& partition_columns() const;
  const std::map<std::string, std::string>& configuration() const;
  /// The `txn` version of each application.
  const std::map<std::string, int64_t>& app_versions() const;
  /// The live data files. Read from the checkpoint on first use, since an append needs none.
  std::vector<DataFile> files() const;
  /// The commits after `version` that the log still holds, oldest first.
  std::vector<CommitSummary> commits_after(int64_t version) const;

  /// Catches up with other writers.
  void refresh();
  /// Throws, naming the feature, if we could not append and honour all that the table demands.
  void check_appendable() const;
  /// The same for rewriting data files, with or without a change to their rows.
  void check_rewritable(bool changes_data) const;
  /// How data files of this table are laid out, for TableWriter.
  TableLayout layout() const;

  /// Makes the added files' names durable, then the commit, retrying past other writers' commits that do not conflict,
  /// and writes a checkpoint when one is due. Returns false, with the table refreshed and nothing committed, after a
  /// conflict: a changed schema or protocol, the same application, a RESTORE, a removed file that is gone, or files
  /// added while the transaction retypes or drops a column or has judged all rows; or if the table has other checks
  /// than the added rows met. If it throws, the commit may or may not have happened, so the caller leaves the added
  /// files alone.
  [[nodiscard]] bool commit(const Transaction& transaction);

  /// With false, `commit` leaves checkpoints to another DeltaTable, such as a background thread's.
  void set_inline_checkpoints(bool enabled);
  /// Whether enough commits have passed since the last checkpoint. The interval grows with the checkpoint's size.
  bool checkpoint_due() const;
  /// Writes a checkpoint of this version. False if it has one, or if the table wants a kind that we do not write.
  bool checkpoint();

  /// For the rest of this folder.
  const TableSnapshot& snapshot() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet
