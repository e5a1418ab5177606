#pragma once

#include <memory>
#include <vector>

#include "engine/connectors/sink/sync_schema.h"
#include "engine/expr/evaluator.h"

namespace freshet {

/// What a change does.
enum class Act : uint8_t {
  put,
  remove,
  /// Removes a row that the source still has, and has marked as deleted.
  hide,
  /// Removes a row that was so marked, which is seldom the one that the table has for the key.
  purge,
  none,
};

/// Turns a source's changes into rows of the table's type.
class RowMapper {
 public:
  /// `schema` outlives it. With `keys_only`, changes have only the key's columns.
  RowMapper(const SyncSchema& schema, const SourceShape& shape, const SyncSettings& settings, bool keys_only);

  /// The type of the rows that `map` takes.
  const Type& columns() const { return columns_; }

  /// Takes the values out of `changes`. The rows are sealed, and last with `acts` until the next call.
  Column& map(Changes& changes);
  const std::vector<Act>& acts() const { return acts_; }

 private:
  struct Route {
    size_t place;
    const Type* from;
    bool is_same;
  };

  void choose_acts(Changes& changes);
  void fill_rescued(const Changes& changes);
  void fill_marks(const Changes& changes, SyncSchema::Marks marks);

  const SyncSchema& schema_;
  Type columns_;
  std::vector<Route> routes_;
  std::unique_ptr<Evaluator> is_deleted_;
  Column rows_;
  std::vector<Act> acts_;
};

/// When the change in this row was committed.
inline int64_t time_of(const Changes& changes, size_t row) {
  return changes.time_us.empty() ? 0 : changes.time_us[changes.time_us.size() == 1 ? 0 : row];
}

}  // namespace freshet
