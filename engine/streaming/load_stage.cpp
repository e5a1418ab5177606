// The parsing threads only screen the rows and put them by. Once the batch's parts are settled, the keys are gone
// through in the files' order, and then all threads write the rows that are left.

#include "engine/streaming/load_stage.h"

#include <algorithm>
#include <ranges>

#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/columns/slot_binder.h"
#include "engine/formats/json/parts.h"
#include "engine/ingest/stream_guard.h"
#include "engine/schema/names.h"
#include "engine/streaming/operator.h"
#include "engine/streaming/spool.h"

namespace freshet {
namespace {

bool is_looked_up(const Field& field) { return field.metadata.contains(kLookupKey); }

LookupNames lookup_names_in(const Type& schema) {
  LookupNames names;
  for (const Field& field : schema.fields | std::views::filter(is_looked_up)) {
    // The name is stored as a key, which is what json_parts unescapes.
    const std::vector<JsonPart> parts = json_parts(field.metadata.at(kLookupKey));
    names.emplace_back(parts.empty() ? field.name : parts.front().name, field.name);
  }
  return names;
}

/// The job without the columns that the lookup fills.
Job job_for_files(Job job) {
  const Type& table = job.rules_of_table().schema.base;
  for (const RowCondition& rule : job.sieve ? job.sieve->conditions : std::vector<RowCondition>()) {
    for (const Field* field : fields_read(rule.condition, table)) {
      if (is_looked_up(*field))
        fail("{} reads {}, and is judged before --lookup fills that", rule.title, printable(field->name));
    }
  }
  std::erase_if(job.rules.schema.base.fields, is_looked_up);
  if (job.table_rules) std::erase_if(job.table_rules->schema.base.fields, is_looked_up);
  return job;
}

/// The plan of the table's rows: its columns as they stood, and new ones of `wide` before Freshet's own.
Plan with_lookup_columns(const Plan& files, const Type& wide, const LookupNames& names, const RowRules& table) {
  std::vector<Field> fields = table.schema.base.fields;
  std::erase_if(fields, [&](const Field& field) { return !is_looked_up(field) && wide.find(field.name) == nullptr; });
  for (Field field : wide.fields) {
    const auto found = std::ranges::find(names, field.name, &LookupNames::value_type::second);
    if (found != names.end()) {
      append_json_string(field.metadata[kLookupKey] = "{", found->first);
      field.metadata[kLookupKey] += ":true}";
    }
    auto at = std::ranges::find(fields, field.name, &Field::name);
    if (at != fields.end()) {
      *at = std::move(field);
      continue;
    }
    while (at != fields.begin() && std::ranges::contains(table.schema.own_columns, (at - 1)->name)) --at;
    fields.insert(at, std::move(field));
  }
  Plan plan = plain_plan(Type::structure(std::move(fields)));
  for (size_t index = 0; index < plan.type.fields.size(); ++index) {
    const Field& field = plan.type.fields[index];
    const Field* own = is_looked_up(field) ? nullptr : files.type.find(field.name);
    if (own != nullptr) plan.shape.children[index] = files.shape.children[own - files.type.fields.data()];
  }
  return plan;
}

class LoadStage final : public BatchStage {
 public:
  explicit LoadStage(StreamState& state) : state_(state), request_(state.request()) {}

  Execution execute(const Flow& flow, const Job& job, RowDestination& destination, bool is_last) override {
    StreamMark& mark = state_.begin(flow.table(), flow.ledger());
    ScreenRules rules = state_.rules_for(0);
    rules.lookup = state_.current_lookup();
    if (rules.lookup != nullptr) rules.lookup_names = lookup_names_in(job.rules_of_table().schema.base);

    Scratch scratch = state_.new_scratch();
    Spool spool(scratch, kDedupeTag);
    ScreenCounts counts;
    Execution execution = execute_screened(rules.lookup != nullptr ? job_for_files(job) : job, rules, spool,
                                           destination, counts, flow.progress());
    if (counts.read > 0 && !std::exchange(mark.inputs[0].is_seen, true)) check_names(rules, execution.plan.type);
    const Screen screen(rules, execution.plan.type, true);
    if (rules.lookup != nullptr && (counts.read > 0 || !rules.lookup_names.empty())) {
      execution.plan =
          with_lookup_columns(execution.plan, screen.types().values, screen.lookup_names(), job.rules_of_table());
    }

    fates_ = {.read = counts.read, .late = counts.late};
    if (request_.has_state()) {
      state_.note_read(0, counts, screen.types().keys, is_last);
      StateStore& store = state_.store();
      fates_.duplicate = spool.drop_repeats(store, dedupe_delay_us(request_.stream), flow.progress());
      say_misfit_keys(rules, counts, flow.progress());
      store.expire(mark.advance(request_, !execution.loaded.empty(), is_last), [](StateKey, StateValue) {});
    }
    write(spool, job, execution.plan.type, destination, flow.progress());
    return execution;
  }

  Outcome settle(const Flow& /*flow*/, Execution& execution) override {
    execution.tally.rows = 0;
    for (auto [record, index] : std::views::zip(execution.loaded, execution.loaded_indexes)) {
      const uint64_t written = rows_by_file_[index];
      record.rows = earlier_rows_[index] + written;
      execution.tally.rows += written;
    }
    execution.tally.rows_rescued = rows_rescued_;
    return {fates_, request_.has_state() ? std::optional(state_.save()) : std::nullopt};
  }

  void committed() override { state_.committed(); }

 private:
  /// No reload brings their rows back, as it would on a plain load.
  void say_misfit_keys(const ScreenRules& rules, const ScreenCounts& counts, const Progress& progress) const {
    const ColumnUses uses = rules.uses();
    for (const std::vector<std::string>& path : counts.misfits | std::views::keys) {
      if (!uses.reads(path)) continue;
      progress.say(formatted(
          "rows whose {} does not fit that column are bad records; retype it with `freshet reload {} --hints {}`, and "
          "then bring their files again under new names",
          printable(path_text(path)), shell_word(request_.settings.table), shell_word(path_text(path) + " TYPE")));
      return;
    }
  }

  void write(const Spool& spool, const Job& job, const Type& type, RowDestination& destination,
             const Progress& progress) {
    rows_by_file_.assign(job.files.size(), 0);
    earlier_rows_.clear();
    for (const WorkFile& file : job.files) earlier_rows_.push_back(file.known ? file.known->rows : 0);
    rows_rescued_ = 0;
    const Field* rescued = type.find(job.rules_of_table().rescued_column);
    std::atomic<size_t> next = 0;
    std::mutex mutex;
    run_workers(
        static_cast<unsigned>(std::clamp<size_t>(spool.chunks() / 2, 1, state_.budget().threads)), [&](unsigned) {
          const InStage stage(Stage::encode);
          const std::unique_ptr<RowWriter> writer = destination.open_rows(type, state_.budget().thread_bytes);
          std::vector<RecordPlace> places;
          for (size_t index = next++; index < spool.chunks(); index = next++) {
            if (progress.stop) throw Stopped();
            Spool::Chunk chunk = spool.read(index);
            if (chunk.events.empty()) continue;
            const Type& built = chunk.types.values;
            const bool is_whole = chunk.events.size() == chunk.values.length;
            Column rows =
                reshaped(is_whole ? std::move(chunk.values) : gathered(built, columns_of(chunk.values), chunk.events),
                         built, type);
            rows.seal();
            places.clear();
            for (const Event& event : chunk.events) places.push_back({event.file, event.address});
            writer->put_rows(rows, places);

            const std::scoped_lock lock(mutex);
            for (const RecordPlace place : places) ++rows_by_file_[place.file];
            if (rescued != nullptr)
              rows_rescued_ += rows.length - rows.children[rescued - type.fields.data()].null_count;
          }
          writer->close();
          const std::scoped_lock lock(mutex);
          writer->keep();
        });
  }

  StreamState& state_;
  const StreamRequest& request_;
  // Of the batch in hand.
  RowFates fates_;
  std::vector<uint64_t> rows_by_file_;
  std::vector<uint64_t> earlier_rows_;
  uint64_t rows_rescued_ = 0;
};

}  // namespace

std::unique_ptr<BatchStage> make_load_stage(StreamState& state) { return std::make_unique<LoadStage>(state); }

}  // namespace freshet
