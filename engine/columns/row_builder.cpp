#include "engine/columns/row_builder.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <ranges>

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "engine/columns/json_text.h"
#include "engine/columns/required.h"
#include "engine/columns/slot_binder.h"
#include "engine/schema/names.h"

namespace freshet {
namespace {

// A chunk is encoded while it is in cache, but a wide one needs enough rows to be worth a visit to each column.
constexpr size_t kReadyBytes = 512 * kKiB;
constexpr size_t kReadyBytesALeaf = 4 * kKiB;
constexpr size_t kFullBytes = 8 * kMiB;
// Nulls take space in Arrow's layout, so sparse records are bounded by their cells rather than by their text.
constexpr size_t kFullCells = 2'000'000;
constexpr size_t kStrideCells = 500'000;
constexpr size_t kStrideRecords = 2048;
constexpr size_t kMeasureEveryBytes = 16 * kKiB;
constexpr size_t kExampleBytes = 40;
// What a bad record's reason, or the file's path in a rescued row, adds to a record however short it is.
constexpr size_t kNoteBytes = 192;

std::atomic<uint64_t> next_generation = 1;

std::string_view unpadded(std::string_view text) {
  if (text.find_first_not_of("0123456789") != std::string_view::npos) return text;
  return text.substr(std::min(text.find_first_not_of('0'), text.size() - 1));
}

/// How many values and nulls the column has once it is sealed to `rows` rows.
size_t sealed_cells(const Column& column, size_t rows) {
  size_t cells = rows;
  const bool has_entries = is_collection(column.kind);
  for (const Column& child : column.children)
    cells += sealed_cells(child, has_entries ? column.offset(column.length) : rows);
  return cells;
}

}  // namespace

RowBuilder::RowBuilder(const RowRules& rules, const ValueReader& values, Evidence evidence)
    : rules_(rules),
      values_(values),
      evidence_(std::move(evidence)),
      plan_(std::make_shared<Plan>(make_plan(rules.schema, evidence_))),
      chunk_(plan_->type) {
  root_ = &root_slot_;
  drops_unknown_ = rules.drops_unknown;
  bind_slots();
}

void RowBuilder::bind_slots() {
  SlotBinder binder(values_, horizon_);
  binder.bind(root_slot_, *plan_, chunk_, rules_.schema.own_columns);
  latest_key_ = binder.latest();
  generation_ = next_generation++;
  rescued_ = own_column(rules_.rescued_column);
  source_ = own_column(rules_.source_column);
  metadata_ = own_column(rules_.metadata_column);
  has_required_columns_ = has_required(plan_->type);
  const size_t leaves = std::max<size_t>(plan_->type.leaves(), 1);
  stride_records_ = std::clamp<size_t>(kStrideCells / leaves, 1, kStrideRecords);
  ready_bytes_ = std::max(kReadyBytes, leaves * kReadyBytesALeaf);
}

Column* RowBuilder::own_column(const std::string& name) {
  const Field* field = name.empty() ? nullptr : plan_->type.find(name);
  return field == nullptr ? nullptr : &chunk_.children[field - plan_->type.fields.data()];
}

void RowBuilder::begin_stride(const FileFacts& file, uint64_t offset, uint64_t text_end) {
  file_ = &file;
  horizon_ = {file.index, text_end};
  if (latest_key_ > horizon_) bind_slots();
  surprised_ = false;
  stride_.first_row = size_;
  stride_.first_rejected = rejected_.size();
  stride_.offset = offset;
  stride_.values_dropped = stride_.fields_missing = 0;
  stride_.records.clear();
  stride_.rescued_rows.clear();
  stride_.misfits.clear();
  stride_.refusals.clear();
  bind_constants();
}

void RowBuilder::bind_constants() {
  constant_slots_.clear();
  for (const auto& [name, value] : file_->constants) {
    const Key* key = root_->find(name);
    constant_slots_.push_back(key != nullptr ? key->slot : nullptr);
    const Traits traits = value ? values_.classify(value->view(), Origin::field) : Traits{};
    if (key == nullptr ? root_->wants(name) : key->slot != nullptr && !key->slot->expected.covers(traits)) {
      const Position position{file_->index, Position::kOutside, static_cast<uint32_t>(constant_slots_.size())};
      learn().add_member(name, 0, position).add_value(traits, file_->index);
    }
  }
}

std::optional<std::vector<Key*>> RowBuilder::bind(std::span<const std::string> names) {
  std::unordered_map<std::string_view, uint32_t> occurrences;
  std::unordered_set<const Slot*> slots;
  std::vector<Key*> keys;
  for (const std::string& name : names) {
    Key* key = root_->find(name, occurrences[name]++);
    if (key == nullptr || (key->slot != nullptr && !slots.insert(key->slot).second)) break;
    keys.push_back(key);
  }
  if (keys.size() == names.size()) return keys;

  std::unordered_map<std::string_view, uint32_t> counts;
  for (const std::string& name : names) ++counts[name];
  // Refused before anything is learned, or the header would leave no room for those of later files.
  const size_t known = std::ranges::count_if(evidence_.members, [&](const Evidence& member) {
    const auto count = counts.find(member.key);
    return count != counts.end() && member.occurrence < count->second;
  });
  if (evidence_.members.size() + names.size() - known > Evidence::kMaxMembers) {
    fail("its header would bring the columns of this batch past {}", format_count(Evidence::kMaxMembers));
  }
  occurrences.clear();
  for (uint32_t ordinal = 0; const std::string& name : names) {
    const Position position{file_->index, stride_.offset, ordinal++};
    learn().add_member(name, occurrences[name]++, position);
  }
  learn().note_rivals(std::vector<std::string_view>(names.begin(), names.end()));
  return std::nullopt;
}

void RowBuilder::learn(const Key& key, std::string_view text, Origin origin) {
  learn().add_member(key.name, key.occurrence, {}).add_value(values_.classify(text, origin), file_->index);
}

Evidence& RowBuilder::learn() {
  surprised_ = true;
  return evidence_;
}

void RowBuilder::end_row(uint64_t line, std::string_view record, std::string_view rescued) {
  if (!constant_slots_.empty()) put_constants(rescued);
  if (!rescued.empty()) put_rescued(rescued);
  stride_.records.push_back(record);
  places_.push_back({file_->index, line});
  chunk_.append_structure();
  ++size_;
}

void RowBuilder::put_constants(std::string_view& rescued) {
  for (size_t index = 0; index < constant_slots_.size(); ++index) {
    Slot* slot = constant_slots_[index];
    const auto& [name, value] = file_->constants[index];
    if (!value) continue;
    if (slot != nullptr) {
      if (slot->column->length > size_ || slot->put(size_, value->view(), Origin::field) != Fit::misfit) continue;
      // In a folder such as month=01 the zero only pads, and the row's source keeps it.
      if (slot->put(size_, unpadded(value->view()), Origin::field) == Fit::stored) continue;
      note_misfit(size_, *slot, value->view(), Origin::field);
    } else if (drops_unknown_ || rescued_ == nullptr) {
      // The record itself is sound, so its folder does not make it a bad one.
      ++stride_.values_dropped;
      continue;
    }
    std::string key;
    append_json_string(key, name);
    if (rescued.contains(key + ':')) key.insert(key.size() - 1, "#folder");
    std::string members = formatted("{}{}{}:", rescued, rescued.empty() ? "" : ",", key);
    append_json_string(members, value->view());
    rescued = scratch_ = std::move(members);
  }
}

void RowBuilder::put_rescued(std::string_view members) {
  if (rescued_ == nullptr) {
    stride_.refusals.push_back({size_, formatted("the table has no place for {{{}}} and no rescue column; -o "
                                                 "rescuedDataColumn=_rescued_data adds one",
                                                 excerpt(members, 200))});
    return;
  }
  stride_.rescued_rows.push_back(size_);
  rescued_->pad_to(size_);
  rescued_->bytes.append("{");
  rescued_->bytes.append(members);
  std::string ending;
  if (file_->rescue_names) {
    ending = members.contains(R"("_file_path":)") ? R"(,"_file_path#2":)" : R"(,"_file_path":)";
    append_json_string(ending, std::string(file_->rescue_names->first) + escape_bytes(file_->rescue_names->second));
  }
  rescued_->append_text(ending += '}');
}

void RowBuilder::abandon_row() {
  chunk_.truncate(size_);
  while (!stride_.misfits.empty() && stride_.misfits.back().row >= size_) stride_.misfits.pop_back();
}

void RowBuilder::reject(uint64_t line, std::string_view record, std::string_view reason) {
  std::string full_reason = file_->member.empty() ? std::string() : formatted("in {}: ", printable(file_->member));
  rejected_.push_back({{file_->index, line}, std::move(full_reason += reason), std::string(record)});
  if (file_->spell_record) rejected_.back().text = file_->spell_record(line);
}

void RowBuilder::note_misfit(size_t row, const Slot& slot, std::string_view text, Origin origin) {
  const bool is_nested_value = origin == Origin::json_literal && (text.starts_with('{') || text.starts_with('['));
  const Traits traits = is_nested_value ? Traits{} : values_.classify(text, origin);
  stride_.misfits.push_back({row, &slot, traits, excerpt(text, kExampleBytes)});
}

void RowBuilder::abandon_stride() {
  size_ = stride_.first_row;
  chunk_.truncate(size_);
  places_.resize(size_);
  rejected_.resize(stride_.first_rejected);
}

void RowBuilder::replan() {
  abandon_stride();
  const auto earlier = std::exchange(plan_, std::make_shared<Plan>(make_plan(rules_.schema, evidence_)));
  if (agrees(*earlier, *plan_)) {
    chunk_ = reshaped(std::move(chunk_), earlier->type, plan_->type);
  } else {
    chunk_ = Column(plan_->type);
    clear();
    ++contradictions_;
  }
  bind_slots();
}

RowBuilder::Counts RowBuilder::end_stride(size_t bytes) {
  fill_file_columns();
  if (has_required_columns_) refuse_null_rows();
  if (!stride_.refusals.empty()) remove_refused_rows();
  if (rules_.keeps_records) {
    for (const std::string_view record : stride_.records) records_.append_text(record);
    records_.pad_to(size_);
  }
  tally_stride();

  const size_t notes = rejected_.size() - stride_.first_rejected + stride_.rescued_rows.size();
  text_bytes_ += bytes + (size_ - stride_.first_row) * file_->label.size() + notes * kNoteBytes;
  if (text_bytes_ - measured_at_bytes_ >= kMeasureEveryBytes || stride_records_ < kStrideRecords) {
    measured_at_bytes_ = text_bytes_;
    full_ = text_bytes_ >= kFullBytes || sealed_cells(chunk_, size_) >= kFullCells;
  }
  return {size_ - stride_.first_row, rejected_.size() - stride_.first_rejected};
}

void RowBuilder::fill_file_columns() {
  const size_t rows = size_ - stride_.first_row;
  if (source_ != nullptr) {
    for (size_t row = 0; row < rows; ++row) source_->append_text(file_->label);
  }
  if (metadata_ != nullptr && file_->metadata) {
    metadata_->pad_to(stride_.first_row);
    metadata_->append_rows(*file_->metadata, std::vector<uint32_t>(rows, 0));
  }
}

void RowBuilder::refuse_null_rows() {
  chunk_.seal();
  if (!may_miss_required(plan_->type, chunk_)) return;
  for (size_t row = stride_.first_row; row < size_; ++row) {
    if (const auto path = missing_required(plan_->type, chunk_, row)) {
      stride_.refusals.push_back({row, null_reason(*path), true});
    }
  }
}

void RowBuilder::remove_refused_rows() {
  std::vector<bool> refused(size_ - stride_.first_row);
  for (const auto& [row, reason, is_null] : stride_.refusals) {
    if (refused[row - stride_.first_row]) continue;
    if (rules_.is_sifted) refused_.push_back({{places_[row], reason}, is_null});
    refused[row - stride_.first_row] = true;
    reject(places_[row].line, stride_.records[row - stride_.first_row], reason);
  }
  const auto is_refused = [&](size_t row) { return refused[row - stride_.first_row]; };
  std::erase_if(stride_.rescued_rows, is_refused);
  std::erase_if(stride_.misfits, [&](const Misfit& misfit) { return is_refused(misfit.row); });

  std::vector<uint32_t> kept;
  for (size_t row = stride_.first_row; row < size_; ++row) {
    if (!is_refused(row)) kept.push_back(row);
  }
  // The rows that the notes point at are about to move.
  const auto moved = [&](size_t row) {
    return stride_.first_row + (std::ranges::lower_bound(kept, row) - kept.begin());
  };
  for (size_t& row : stride_.rescued_rows) row = moved(row);
  for (Misfit& misfit : stride_.misfits) misfit.row = moved(misfit.row);
  for (size_t index = 0; index < kept.size(); ++index) {
    stride_.records[index] = stride_.records[kept[index] - stride_.first_row];
  }
  stride_.records.resize(kept.size());
  keep_only(stride_.first_row, std::move(kept));
}

/// Of the rows from `first_row` on, keeps these.
void RowBuilder::keep_only(size_t first_row, std::vector<uint32_t> kept) {
  Column survivors(plan_->type);
  survivors.append_rows(chunk(), kept);
  survivors.seal();
  chunk_.truncate(first_row);
  for (uint32_t index = 0; index < kept.size(); ++index) {
    places_[first_row + index] = places_[std::exchange(kept[index], index)];
  }
  chunk_.append_rows(survivors, kept);
  size_ = chunk_.length;
  places_.resize(size_);
}

void RowBuilder::take_out(std::span<const Refusal> refusals) {
  chunk_.seal();
  records_.seal();
  std::vector<uint32_t> kept;
  auto next = refusals.begin();
  for (uint32_t row = 0; row < size_; ++row) {
    if (next == refusals.end() || next->row != row) {
      kept.push_back(row);
      continue;
    }
    const std::string& reason = next++->reason;
    if (reason.empty()) continue;
    std::string text(rules_.keeps_records ? records_.text(row) : "");
    if (text.empty()) append_json(text, plan_->type, chunk_, row, JsonStyle::compact);
    rejected_.push_back({places_[row], reason, std::move(text)});
    if (places_[row] < tally_.first_bad.place) tally_.first_bad = {places_[row], reason};
  }
  std::ranges::stable_sort(rejected_, {}, &RejectedRecord::place);

  tally_.misfits.clear();
  std::erase_if(noted_misfits_, [&](const NotedMisfit& noted) { return !std::ranges::binary_search(kept, noted.row); });
  for (NotedMisfit& noted : noted_misfits_) {
    noted.row = std::ranges::lower_bound(kept, noted.row) - kept.begin();
    tally_.misfits[noted.path].merge(noted.misfit);
  }
  if (rules_.keeps_records) records_.append_rows(std::exchange(records_, Column(Type::of(Kind::binary))), kept);
  keep_only(0, std::move(kept));
  chunk_.seal();

  tally_.rows = size_;
  tally_.bad_records = rejected_.size();
  tally_.rows_rescued = rescued_ != nullptr ? size_ - rescued_->null_count : 0;
  tally_.first_rescued = {};
  for (size_t row = 0; tally_.rows_rescued > 0 && row < size_; ++row) {
    if (rescued_->is_valid(row)) tally_.first_rescued = std::min(tally_.first_rescued, places_[row]);
  }
}

void RowBuilder::tally_stride() {
  tally_.rows = size_;
  tally_.bad_records = rejected_.size();
  tally_.rows_rescued += stride_.rescued_rows.size();
  tally_.values_dropped += stride_.values_dropped;
  tally_.fields_missing += stride_.fields_missing;
  if (!stride_.rescued_rows.empty()) {
    tally_.first_rescued = std::min(tally_.first_rescued, places_[stride_.rescued_rows.front()]);
  }
  for (Misfit& misfit : stride_.misfits) {
    const Misfits one{1, misfit.slot->type, misfit.traits, places_[misfit.row], std::move(misfit.example)};
    tally_.misfits[misfit.slot->path].merge(one);
    if (rules_.is_sifted) noted_misfits_.push_back({misfit.row, misfit.slot->path, one});
  }
  for (const RejectedRecord& record : rejected_ | std::views::drop(stride_.first_rejected)) {
    if (record.place < tally_.first_bad.place) tally_.first_bad = {record.place, record.reason};
  }
}

Column& RowBuilder::chunk() {
  chunk_.seal();
  return chunk_;
}

void RowBuilder::clear() {
  chunk_.truncate(0);
  size_ = text_bytes_ = measured_at_bytes_ = 0;
  full_ = false;
  places_.clear();
  rejected_.clear();
  tally_ = {};
  refused_.clear();
  noted_misfits_.clear();
  records_.truncate(0);
}

}  // namespace freshet
