#pragma once

#include <optional>
#include <string>

#include "engine/connectors/sink/key_walk.h"
#include "engine/connectors/sink/merge_rules.h"

namespace freshet {

/// For a log whose key is the user's, which several of the source's rows may share. A row that arrives at a key which
/// has one is held back until either of them goes, and the changes of other rows that are marked as deleted are
/// dropped.
class KeyGuard {
 public:
  /// `rules` outlive it.
  explicit KeyGuard(const MergeRules& rules) : rules_(rules), schema_(rules.schema) {}

  /// As KeyWalk::next_change. `row` is the key's present one, or empty. Throws SharedKey if the key is left with two
  /// rows, or if it has two and a change may be of either.
  std::optional<Change> next_change(KeyWalk& walk, std::string_view row);

  /// Where SyncSchema::needs_old_rows: whether the change is of a row that is marked as deleted, and not of `row`.
  bool is_of_hidden_row(const Change& change, std::string_view row) const;

 private:
  enum class Likeness : uint8_t { same, other, unknown };

  Likeness by_primary_key(const Change& change, std::string_view row) const;
  bool differs(std::string_view left, std::string_view right) const;
  /// Each returns whether the change is to be applied, if that can be told.
  bool admits(const Change& change, std::string_view row);
  std::optional<bool> admits_beside_rival(const Change& change, std::string_view row);
  Change take_rival();

  const MergeRules& rules_;
  const SyncSchema& schema_;
  /// The second row's arrival, with its cells in `rival_cells_`. It is due once the first row has gone.
  std::optional<Change> rival_;
  std::string rival_cells_;
  bool is_rival_due_ = false;
};

}  // namespace freshet
