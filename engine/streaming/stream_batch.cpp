#include "engine/streaming/stream_batch.h"

#include <algorithm>
#include <ranges>

#include "engine/base/retry.h"
#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/delta/commit.h"
#include "engine/ingest/bad_copy.h"
#include "engine/ingest/batch_checks.h"
#include "engine/ingest/batch_messages.h"
#include "engine/streaming/aggregates.h"
#include "engine/streaming/operator.h"

namespace freshet {
namespace {

constexpr int kMostTries = 20;

/// One try at a batch, against one version of the table.
class Attempt {
 public:
  Attempt(std::span<const std::unique_ptr<Inlet>> inlets, StreamState& state, Progress& progress)
      : inlets_(inlets),
        first_(*inlets.front()),
        state_(state),
        request_(state.request()),
        progress_(progress),
        mark_(state.begin(first_.table(), first_.ledger())),
        scratch_(state.new_scratch()),
        operator_((request_.kind == StreamKind::join ? make_join : make_aggregation)(state, scratch_, progress)) {}

  /// Nothing if it must be tried again.
  std::optional<std::vector<BatchResult>> run(bool is_last) {
    // Read and screen.
    for (size_t side = 0; side < inlets_.size(); ++side) {
      if (!read(side, is_last)) return std::nullopt;
    }
    const auto any = [&](auto has) {
      return std::ranges::any_of(intakes_, [&](const auto& intake) { return has(*intake); });
    };
    if (!any(std::mem_fn(&Intake::advances)) && !(is_last && mark_.has_closing_due(request_)))
      return std::move(results_);

    // Work the rows into the state, and write what that gives and what the watermark closes.
    result_.emplace(request_.settings, first_.table(), first_.ledger(), operator_->result_rules(), mark_);
    const uint64_t repeats = operator_->absorb();
    operator_->close(mark_.advance(request_, any([](const Intake& intake) { return intake.files > 0; }), is_last),
                     *result_);
    notes_.front().fates.duplicate = repeats;

    if (!commit()) return std::nullopt;
    state_.committed();
    for (size_t side = 0; side < inlets_.size(); ++side) report(side);
    return std::move(results_);
  }

 private:
  ColumnUses key_uses(const ScreenRules& rules) const {
    ColumnUses uses;
    for (const Clause& key : rules.keys) uses.add(key.expression);
    for (const SelectItem& key : request_.stream.windows.by) uses.add(*key.value);
    for (const KeyPair& pair : request_.stream.lookup.on) uses.add(pair.own);
    return uses;
  }

  bool read(size_t side, bool is_last) {
    Inlet& inlet = *inlets_[side];
    const ScreenRules rules = operator_->rules(side);
    std::unique_ptr<Intake> intake = inlet.read(rules, key_uses(rules), operator_->target(side), mark_.inputs[side]);
    if (!intake) return false;
    const Execution& execution = intake->execution;
    if (intake->known) check_names(rules, *intake->known);
    if (intake->bad) check_batch(inlet.settings(), intake->job, execution, 0);
    state_.note_read(side, intake->counts, operator_->bind(side, Screen(rules, execution.plan.type, true)), is_last);

    BatchNote& note = notes_.emplace_back(note_of(BatchKind::stream, execution));
    note.files = intake->files;
    note.rows = 0;
    note.fates = {.read = intake->counts.read, .late = intake->counts.late};
    if (intake->bad) note.bad_files = intake->bad->files().bad;
    results_.push_back({.holds = execution.holds});
    intakes_.push_back(std::move(intake));
    return true;
  }

  bool commit() {
    const Transaction transaction = result_->transaction(notes_.front(), progress_);
    Bookmark bookmark = state_.save();
    std::optional<Ledger::Batch> partner;
    if (inlets_.size() > 1) {
      partner.emplace(inlets_[1]->as_partner(
          *intakes_[1], notes_[1], {.bytes = std::string(kPartnerBookmark), .gauges = {bookmark.gauges.watermark_ms}}));
      KnownSource source = partner->ledger.source();
      source.ordinal = 1;
      if (partner->ledger.batches() == 0) partner->ledger.set_source(std::move(source));
    }

    // If the commit throws it may have happened, so the files stay; vacuum finds them if they are orphans.
    std::vector<std::pair<TableDestination*, TableDestination::Files>> files = {{&result_->destination(), {}}};
    for (const auto& intake : intakes_) {
      if (intake->bad) files.push_back({&*intake->bad, {}});
    }
    const auto exchange = [&] {
      for (auto& [destination, own] : files) std::swap(destination->files(), own);
    };
    exchange();
    const int64_t base = first_.table().version();
    try {
      if (first_.commit(transaction, *intakes_[0], notes_[0], std::move(bookmark), partner ? &*partner : nullptr)) {
        for (const NewFile& file : transaction.added) results_[0].summary.bytes_written += file.summary.bytes;
        return true;
      }
    } catch (const Error& error) {
      if (commit_was_refused(first_.table(), base, error)) exchange();
      throw;
    }
    exchange();
    return false;
  }

  void report(size_t side) {
    const BatchNote& note = notes_[side];
    LoadSummary& summary = results_[side].summary;
    summary.add({.files_loaded = note.files,
                 .rows_written = note.rows,
                 .rows_rescued = note.rows_rescued,
                 .bad_records = note.bad_records,
                 .values_dropped = note.values_dropped,
                 .fields_missing = intakes_[side]->execution.tally.fields_missing,
                 .bytes_read = note.bytes,
                 .batches = 1,
                 .fates = note.fates});
    for (const SchemaChange& change : note.schema_changes) {
      progress_.say(formatted("{} column {} {}{}", change.old_type.empty() ? "new" : "the", printable(change.column),
                              change.old_type.empty() ? "" : "is now ", excerpt(change.new_type, 200)));
    }
    say_bad_input(*intakes_[side]);
    const Tally& written = result_->tally();
    if (side == 0 && written.bad_records > 0) say_bad(written, "of the result", true);
    copy_bad_records(inlets_[side]->settings(), first_.table().storage(), note.bad_files, results_[side].holds,
                     progress_);
  }

  void say_bad_input(const Intake& intake) const {
    constexpr size_t kMostSaid = 20;
    // An event time may not fit its column and yet be read.
    if (request_.kind == StreamKind::aggregate && intake.execution.tally.bad_records == 0) return;
    for (const auto& [path, misfits] : intake.counts.misfits | std::views::take(kMostSaid)) {
      progress_.say(formatted(
          "{} did not fit the column {}, first '{}' at {}; --hints {} gives it another type from the next batch on",
          counted(misfits.count, "value"), printable(path_text(path)), misfits.example,
          place_text(intake.job, misfits.first), shell_word(path_text(path) + " TYPE")));
    }
    const Tally& tally = intake.execution.tally;
    if (tally.bad_records > 0)
      say_bad(tally, "at " + place_text(intake.job, tally.first_bad.place),
              request_.settings.read.mode != ParseMode::drop_malformed);
  }

  void say_bad(const Tally& tally, std::string_view place, bool are_kept) const {
    progress_.say(formatted("{}, first {}: {}; {}", counted(tally.bad_records, "bad record"), place,
                            tally.first_bad.reason,
                            are_kept ? formatted("`freshet bad {}` lists them", shell_word(request_.settings.table))
                                     : "the mode is DROPMALFORMED, so none is kept"));
  }

  std::span<const std::unique_ptr<Inlet>> inlets_;
  Inlet& first_;
  StreamState& state_;
  const StreamRequest& request_;
  Progress& progress_;
  StreamMark& mark_;
  Scratch scratch_;
  std::optional<Result> result_;
  std::unique_ptr<Operator> operator_;
  /// For each inlet.
  std::vector<std::unique_ptr<Intake>> intakes_;
  std::vector<BatchNote> notes_;
  std::vector<BatchResult> results_;
};

}  // namespace

std::vector<BatchResult> store_stream_batch(std::span<const std::unique_ptr<Inlet>> inlets, StreamState& state,
                                            bool is_last, Progress& progress) {
  const InStage stage(Stage::commit);
  for (int tries = 0; tries < kMostTries; ++tries) {
    for (const auto& inlet : inlets) inlet->refresh();
    if (auto results = Attempt(inlets, state, progress).run(is_last)) return std::move(*results);
  }
  fail_busy("other writers changed {} under this batch {} times running; try again when they have finished",
            printable(state.request().settings.table), kMostTries);
}

}  // namespace freshet
