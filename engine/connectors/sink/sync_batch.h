#pragma once

#include <memory>
#include <optional>

#include "engine/connectors/sink/change_queue.h"
#include "engine/connectors/sink/merge.h"
#include "engine/connectors/sink/snapshot_writer.h"
#include "engine/ingest/bookmark_flow.h"
#include "engine/ingest/contract.h"

namespace freshet {

/// What one commit of a sync will do to the table's rows and schema. One thread uses it.
class SyncBatch {
 public:
  /// The arguments outlive it. `replaces` for a full refresh.
  SyncBatch(BookmarkFlow& flow, const LoadSettings& settings, const ConnectorJob& job, const SinkBudget& budget,
            bool replaces);

  /// The schema that rows of `shape` would get. Throws as `evolved` does.
  SyncSchema schema_for(const SourceShape& shape) const;
  /// The shape of the changes from now on.
  void set_shape(const SourceShape& shape);
  bool has_shape() const { return schema_ != nullptr; }

  /// As in ChangeSink. `add` and `truncate` need a shape.
  void begin_scan(const Scan& scan);
  void add(Changes& changes);
  void truncate(int64_t time_us);
  uint64_t bytes() const { return bytes_; }

  /// One try at the commit, against the table as it is now.
  struct Plan {
    Transaction transaction;
    BatchNote note;
    std::vector<std::string> tombstone_files;
    bool changes_anything = false;
    bool appends_only = false;
    /// As in ChangeSink.
    bool needs_whole_scan = false;
    /// As MergeResult has it, or 0.
    uint64_t table_weight = 0;
  };
  /// Removes the files of the last try. Throws a failure that passes if another writer has changed what the gathered
  /// rows were made for.
  Plan plan(std::vector<std::string> tombstone_files);
  /// Whether the files of the last plan stay when this is destroyed.
  void set_kept(bool is_kept);

 private:
  void start_files();
  void start_gathering();
  void need_marks();
  void read_ahead_of(const Changes& changes);
  void check_table() const;
  MergeRules merge_rules() const;
  void merge(Plan& plan, bool is_cleared);
  void describe_table(Transaction& transaction, bool replaces_files) const;

  BookmarkFlow& flow_;
  const DeltaTable& table_;
  const SinkBudget& budget_;
  const bool replaces_;
  const Type stored_;
  SchemaTerms terms_;
  SourceShape shape_;
  std::shared_ptr<const SyncSchema> schema_;

  bool is_scan_ = false;
  Scan scan_;
  uint64_t read_ = 0;
  uint64_t rescued_ = 0;
  uint64_t bytes_ = 0;
  bool is_finished_ = false;
  uint64_t snapshot_rows_ = 0;

  std::vector<Check> checks_;
  std::vector<RowCondition> conditions_;
  std::optional<Contract> contract_;
  std::optional<NewFiles> files_;
  std::optional<TombstoneStore> tombstones_;
  /// Changes go to one of these two.
  std::optional<SnapshotWriter> snapshot_;
  std::optional<ChangeLog> log_;
  std::optional<RowMapper> mapper_;
  std::optional<ReadAhead> ahead_;
  /// Last, since its thread uses the rest.
  std::optional<ChangeQueue> queue_;
};

}  // namespace freshet
