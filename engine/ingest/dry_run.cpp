#include <algorithm>
#include <chrono>

#include "engine/columns/json_text.h"
#include "engine/ingest/batch.h"
#include "engine/ingest/batch_checks.h"
#include "engine/ingest/batch_messages.h"
#include "engine/ingest/batch_stage.h"
#include "engine/ingest/copy.h"
#include "engine/ingest/stream_guard.h"
#include "engine/ingest/table_source.h"

namespace freshet {
namespace {

/// Keeps the earliest rows as JSON, and the places of the earliest `placed`.
class Sampler final : public RowDestination {
 public:
  Sampler(size_t wanted, JsonStyle style, size_t placed = 0) : wanted_(wanted), style_(style), placed_(placed) {}

  std::unique_ptr<RowWriter> open_rows(const Type& schema, size_t /*memory_bytes*/) override {
    return std::make_unique<Writer>(*this, schema);
  }

  std::vector<std::string> rows() {
    keep_earliest(rows_);
    std::vector<std::string> texts;
    texts.reserve(rows_.size());
    for (Row& row : rows_) texts.push_back(std::move(row.json));
    return texts;
  }

  /// Whether as many rows as it places lie before `place`.
  bool is_full_before(RecordPlace place) const {
    return static_cast<size_t>(std::ranges::count_if(places_, [&](RecordPlace own) { return own < place; })) >= placed_;
  }

 private:
  struct Row {
    RecordPlace place;
    std::string json;
  };

  class Writer final : public RowWriter {
   public:
    Writer(Sampler& owner, Type schema) : owner_(owner), schema_(std::move(schema)) {}

    void put_rows(Column& chunk, std::span<const RecordPlace> places) override {
      places_.append_range(places);
      if (places_.size() / 2 > owner_.placed_) {
        std::ranges::nth_element(places_, places_.begin() + owner_.placed_);
        places_.resize(owner_.placed_);
      }
      for (size_t row = 0; row < places.size(); ++row) {
        if (rows_.size() == owner_.wanted_ && (rows_.empty() || places[row] >= rows_.back().place)) continue;
        append_json(rows_.emplace_back(places[row]).json, schema_, chunk, row, owner_.style_);
        owner_.keep_earliest(rows_);
      }
    }
    void put_bad(std::span<const RejectedRecord> /*records*/) override {}
    void close() override {}
    void keep() override {
      owner_.rows_.append_range(rows_);
      owner_.places_.append_range(places_);
    }

   private:
    Sampler& owner_;
    Type schema_;
    std::vector<Row> rows_;
    std::vector<RecordPlace> places_;
  };

  void keep_earliest(std::vector<Row>& rows) const {
    std::ranges::stable_sort(rows, {}, &Row::place);
    rows.resize(std::min(rows.size(), wanted_));
  }

  size_t wanted_;
  JsonStyle style_;
  size_t placed_;
  std::vector<Row> rows_;
  std::vector<RecordPlace> places_;
};

/// Adds what a batch would do to a preview.
void add_batch(const Flow& flow, const Job& job, const Execution& execution, Sampler& sampler, Preview& preview,
               BatchResult& total) {
  say_what_happened(
      flow, job, execution,
      preview.schema.fields.empty() ? std::vector<ColumnChange>() : changes_between(preview.schema, execution.plan));
  preview.schema = table_schema(execution.plan.type, &preview.schema, flow.settings().schema.drop_all_null);
  preview.rows.append_range(sampler.rows());
  total.summary.add(summary_of(execution));
  total.holds.append_range(execution.holds);
}

/// To validate some rows only, it reads more and more of the first files until they have enough.
void validate_copy(Flow& flow, Planner& planner, PreviewRows rows, Preview& preview, BatchResult& total) {
  constexpr size_t kGrowth = 4;
  const CopyPlan plan = plan_copy(flow, planner);
  total.holds = plan.holds;
  const std::span files(plan.work.files);
  if (files.empty()) return;
  check_source_is_no_table(flow.root(), plan.work);
  const std::optional<uint64_t> wanted = flow.settings().statement.copy->validated_rows;
  Job job = job_for(flow, plan.work, preview.schema);
  for (size_t count = wanted ? 1 : files.size();; count *= kGrowth) {
    job.files = files.first(std::min(count, files.size()));
    Sampler sampler(std::min<uint64_t>(rows.count, wanted.value_or(rows.count)), rows.style, wanted.value_or(0));
    Execution execution = execute(job, sampler, flow.progress());
    if (count < files.size() && execution.tally.rows + execution.tally.bad_records < *wanted) continue;
    Breaches::Kind& breaches = execution.breaches.of_contract;
    if (wanted && sampler.is_full_before(breaches.first.place)) breaches = {};
    check_batch(flow.settings(), job, execution, 0);
    return add_batch(flow, job, execution, sampler, preview, total);
  }
}

}  // namespace

Preview dry_run(const LoadSettings& settings, PreviewRows rows, Progress& progress) {
  Flow flow(settings, Purpose::preview, progress);
  check_is_no_stream(flow);
  return dry_run(flow, rows, nullptr);
}

Preview dry_run(Flow& flow, PreviewRows rows, BatchStage* stage) {
  const auto start = std::chrono::steady_clock::now();
  const LoadSettings& settings = flow.settings();
  Planner planner(flow);
  planner.survey();
  check_enough_files(planner.backlog(), settings.min_files);

  Preview preview{.schema = flow.table().exists() ? flow.table().schema() : Type::structure({})};
  BatchResult total{.holds = planner.holds()};
  if (settings.statement.copy) validate_copy(flow, planner, rows, preview, total);
  while (const std::optional<Work> work = planner.next()) {
    check_source_is_no_table(flow.root(), *work);
    const Job job = job_for(flow, *work, preview.schema);
    Sampler sampler(rows.count - preview.rows.size(), rows.style);
    Execution execution = stage != nullptr ? stage->execute(flow, job, sampler, planner.backlog() == 0)
                                           : execute(job, sampler, flow.progress());
    check_batch(settings, job, execution, 0);
    if (stage != nullptr) {
      total.summary.fates += stage->settle(flow, execution).fates;
      stage->committed();
    }
    add_batch(flow, job, execution, sampler, preview, total);
  }
  preview.summary = conclude(flow, std::move(total));
  preview.summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return preview;
}

}  // namespace freshet
