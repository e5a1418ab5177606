#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/connectors/sink/row_identity.h"
#include "engine/connectors/sink/row_mapper.h"
#include "engine/connectors/sink/sink_budget.h"
#include "engine/delta/merge/sorter.h"

namespace freshet {

/// What precedes the cells of a change.
struct ChangeHead {
  int64_t time_us = 0;
  /// Counted from 1, and the same for the removal and the update that are one change of a key. Otherwise 0.
  uint32_t move = 0;
  /// Which of the log's schemas the cells are of.
  uint16_t schema = 0;
  Act act = Act::put;
  /// Whether a cell is absent or unsent.
  bool has_gaps : 1 = false;
  bool is_insert : 1 = false;
  /// For Act::purge, which `act` has as a removal.
  bool was_hidden : 1 = false;
};

struct Change {
  ChangeHead head;
  /// Its place among the commit's changes.
  uint64_t ordinal = 0;
  std::string_view cells;

  static Change at(const Sorter::Cursor& cursor) {
    Change change{.ordinal = last_key_number(cursor.key()), .cells = cursor.value().substr(sizeof(ChangeHead))};
    std::memcpy(&change.head, cursor.value().begin(), sizeof change.head);
    return change;
  }
};

struct Truncation {
  /// That of the first change after it.
  uint64_t ordinal = 0;
  int64_t time_us = 0;
};

/// One commit's changes, sorted by row and then by their order in the source. One thread uses it at a time.
class ChangeLog {
 public:
  /// `budget` outlives it.
  ChangeLog(const SinkBudget& budget, bool is_scan);

  /// Comes before any change. Each schema has evolved from the last.
  void set_schema(std::shared_ptr<const SyncSchema> schema);
  /// `rows` and `acts` are what RowMapper made of `changes`.
  void add(const Column& rows, std::span<const Act> acts, const Changes& changes);
  void truncate(int64_t time_us);
  /// Brings all changes to the last schema. The members below are for afterwards.
  void finish();

  /// A key is the row's identity and the change's ordinal.
  const Sorter& changes() const { return *sorter_; }
  const RowIdentity& identity() const { return *identity_; }
  /// For Keeping::history. Otherwise a truncation is a row, or `is_cleared`.
  const std::vector<Truncation>& truncations() const { return truncations_; }
  /// Whether the table's rows all go before the changes apply.
  bool is_cleared() const { return is_cleared_; }
  /// The columns in which some change needs the row's earlier value.
  std::vector<size_t> carried_columns() const;
  /// The number of key changes, or 0 if none needs a value of the old key.
  uint32_t moves_to_follow() const { return moves_values_ ? moves_ : 0; }
  bool has_unsent() const { return has_unsent_; }
  /// Whether no change has an earlier time than one before it.
  bool is_in_time_order() const { return is_in_time_order_; }

 private:
  void start_sorter();
  void put(uint64_t ordinal);
  void convert_all();

  const SinkBudget& budget_;
  bool is_scan_;
  std::vector<std::shared_ptr<const SyncSchema>> schemas_;
  std::optional<RowIdentity> identity_;
  std::unique_ptr<Sorter> sorter_;
  std::optional<Sorter::Feed> feed_;
  Buffer key_;
  Buffer record_;
  std::vector<Cell> cells_;

  uint64_t ordinal_ = 0;
  uint32_t moves_ = 0;
  int64_t last_time_us_ = INT64_MIN;
  std::vector<Truncation> truncations_;
  /// By the columns' ids.
  std::vector<bool> is_carried_;
  bool is_cleared_ = false;
  bool moves_values_ = false;
  bool has_unsent_ = false;
  bool is_in_time_order_ = true;
};

}  // namespace freshet
