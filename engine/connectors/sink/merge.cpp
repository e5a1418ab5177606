// Changes and the stored rows that they bear on are each sorted by key, and walked side by side. That gives new rows,
// which are written in the order of their keys, and edits, which are sorted by position and applied file by file. Each
// step spills what it cannot hold, so the time is that of three sorts.

#include "engine/connectors/sink/merge.h"

#include "engine/base/freed_memory.h"
#include "engine/connectors/sink/resolver.h"
#include "engine/connectors/sink/row_finder.h"
#include "engine/delta/snapshot.h"

namespace freshet {
namespace {

/// Each range of keys has files of its own for new rows, so fewer records are not worth another thread.
constexpr uint64_t kRangeRecords = 20'000;

/// The first identity of each range, and an empty one after the last.
std::vector<std::string> ranges_of(const Sorter& changes, const Sorter& stored, unsigned threads) {
  const Sorter& larger = stored.records() > changes.records() ? stored : changes;
  std::vector<std::string> starts(1);
  for (const std::string& key : larger.dividers(std::min<uint64_t>(threads, larger.records() / kRangeRecords))) {
    starts.emplace_back(KeyWalk::identity_in(key));
  }
  starts.emplace_back();
  return starts;
}

std::unique_ptr<Resolver> make_resolver(const Resolver::Context& context, Outcome& outcome) {
  const Keeping keeping = context.rules.schema.keeping;
  if (keeping == Keeping::append) return make_append_resolver(context, outcome);
  return keeping == Keeping::history ? make_history_resolver(context, outcome)
                                     : make_current_resolver(context, outcome);
}

}  // namespace

MergeResult merge_changes(const MergeRules& rules, const StoredRows& rows, ReadAhead* ahead, TombstoneStore* tombstones,
                          const SinkBudget& budget, NewFiles& output) {
  const SyncSchema& schema = rules.schema;
  const std::vector<size_t>& ordered = rules.log.identity().ordered();
  const std::vector<ColumnBounds> bounds =
      ordered.empty() ? std::vector<ColumnBounds>(rows.files().size()) : bounds_of(rows, ordered.front());
  const FileWeights weights(rows, ordered.empty() ? Kind::null : schema.kind_of(ordered.front()), bounds);
  RowEdits edits(rows, ahead, budget.spill_folder, budget.edit_bytes(), budget.threads);
  MergeResult result{.table_weight = weights.table_weight()};
  {
    Sorter stored(budget.spill_folder, budget.stored_bytes(), budget.threads);
    Resolver::Context context{rules, nullptr, tombstones, find_rows(rules, rows, bounds, tombstones, budget, stored)};
    return_freed_memory_above(budget.crowded_bytes);
    std::optional<MovedRows> moved;
    if (rules.log.moves_to_follow() > 0 && schema.keeping != Keeping::append) {
      context.moved = &moved.emplace(schema, rules.log, stored, budget.spill_folder);
    }
    const std::vector<std::string> ranges = ranges_of(rules.log.changes(), stored, budget.threads);
    std::mutex mutex;
    for_each_index(ranges.size() - 1, budget.threads, [&](size_t range) {
      Outcome outcome(rules, edits, output, weights);
      const std::unique_ptr<Resolver> resolver = make_resolver(context, outcome);
      for (KeyWalk walk(rules.log.changes(), stored, ranges[range], ranges[range + 1]); walk.next_key();) {
        resolver->resolve(walk);
      }
      outcome.finish();
      const std::scoped_lock lock(mutex);
      result.counts.fates += outcome.counts.fates;
      result.counts.rows += outcome.counts.rows;
      result.counts.needs_whole_scan |= outcome.counts.needs_whole_scan;
    });
  }
  return_freed_memory_above(budget.crowded_bytes);

  // A table that is only appended to stays so for those who stream from it: its files are folded in other commits.
  const bool changes_rows = edits.settle() || !output.files().empty();
  const bool folds =
      changes_rows && schema.keeping != Keeping::append && !rows.table().snapshot().enables("delta.appendOnly");
  result.removed = edits.rewrite(folds ? weights.folds() : std::vector<std::vector<size_t>>(), weights, output);

  RowFates& fates = result.counts.fates;
  const uint64_t unchanged = std::min(fates.updated, edits.equal_rows());
  fates.updated -= unchanged;
  fates.duplicate += unchanged;
  result.counts.rows -= edits.equal_rows();
  return result;
}

}  // namespace freshet
