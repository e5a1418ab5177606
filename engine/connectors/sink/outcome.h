#pragma once

#include <string>

#include "engine/connectors/sink/key_walk.h"
#include "engine/connectors/sink/merge_rules.h"
#include "engine/delta/merge/row_edits.h"

namespace freshet {

/// What became of a commit's changes.
struct MergeCounts {
  RowFates fates;
  /// Those that are new to the table, or replace others.
  uint64_t rows = 0;
  /// As in ChangeSink.
  bool needs_whole_scan = false;
};

/// Takes one thread's verdicts on rows, which come in the order of their identities.
class Outcome {
 public:
  /// The arguments outlive it.
  Outcome(const MergeRules& rules, RowEdits& edits, NewFiles& files, const FileWeights& weights);

  void insert(std::string_view row);
  void remove(RowPosition position) { edits_.remove(position); }
  /// Puts `row` in the place of `stored`, or after those already put there, and returns true; or returns false if it
  /// belongs to another partition. `may_equal` is as for RowEdits.
  bool put_at(const StoredRow& stored, std::string_view row, bool may_equal);
  /// The same, but a row for another partition is moved there. Returns whether it stayed.
  bool replace(const StoredRow& stored, std::string_view row, bool may_equal);

  void finish();

  MergeCounts counts;

 private:
  void write_inserts();
  void end_file();

  const MergeRules& rules_;
  RowEdits::Feed edits_;
  /// Rows past this cell go to files of their own, whose ranges of keys overlap no large file's.
  std::string tail_start_;
  bool is_in_tail_ = false;
  Column inserts_;
  size_t insert_bytes_ = 0;
  SizedWriter writer_;
};

}  // namespace freshet
