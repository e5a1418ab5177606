#include "engine/connectors/rest/record_batch.h"

#include <algorithm>
#include <numeric>

#include "engine/base/text.h"
#include "engine/formats/json/json.h"
#include "engine/formats/parse_text.h"
#include "engine/ledger/wire.h"
#include "engine/schema/names.h"
#include "engine/schema/type_text.h"

namespace freshet::rest {
namespace {

constexpr size_t kLearnEveryBytes = kMiB;

/// With the names that a plan would have given its fields.
Type as_planned(Type type, TakenNames taken = {}) {
  for (Field& field : type.fields) {
    field.type = as_planned(std::move(field.type));
    if (type.kind != Kind::structure) continue;
    Field named = named_field(source_name(field), taken, {});
    named.type = std::move(field.type);
    named.metadata.merge(field.metadata);
    field = std::move(named);
  }
  return type;
}

Type with_source_names(Type type) {
  for (Field& field : type.fields) {
    field.name = source_name(field);
    field.metadata.clear();
  }
  return type;
}

RowRules rules_for(const RecordBatch::Columns& columns) {
  const std::string rescued(kRescuedColumn);
  RowRules rules{.schema = {.base = as_planned(columns.known, {{rescued, 1}}),
                            .own_columns = {rescued},
                            .hints = columns.hints,
                            .grows = columns.grows},
                 .rescued_column = rescued,
                 .is_sifted = true,
                 .keeps_records = true};
  rules.schema.base.kind = Kind::structure;
  rules.schema.base.fields.push_back({rescued, Type::of(Kind::string)});
  return rules;
}

/// The field that the source calls so, in that letter case if there is a choice.
const Field* field_for(const Type& type, const std::string& name) {
  const Field* found = nullptr;
  for (const Field& field : type.fields) {
    const std::string own = source_name(field);
    if (own == name) return &field;
    if (found == nullptr && equals_ignoring_case(own, name)) found = &field;
  }
  return found;
}

}  // namespace

RecordBatch::RecordBatch(Columns columns, uint64_t most_held_bytes)
    : columns_(std::move(columns)),
      rules_(rules_for(columns_)),
      rows_(rules_, values_),
      format_(make_json_format({})),
      dialect_(format_->sniff("", true, "", "")),
      lines_(most_held_bytes),
      strays_(most_held_bytes) {}

void RecordBatch::begin_page(std::string place) { pages_.emplace_back(records() + 1, std::move(place)); }

void RecordBatch::add(const RecordLayout& layout, const Record& record, bool removes) {
  if (!record.is_well_formed || !record.has_key) {
    WireWriter stray;
    stray.text(pages_.back().second);
    stray.text(record.json.json());
    stray.text(record.is_well_formed ? "it has no value for the key " + comma_list(layout.key)
                                     : "it is no well-formed JSON object");
    return strays_.append(stray.view());
  }
  layout.append_line(unread_, record);
  removals_.push_back(removes);
  if (record.cursor && (!lowest_cursor_ || record.cursor->number < lowest_cursor_->first)) {
    lowest_cursor_.emplace(record.cursor->number, record.cursor_json.text());
  }
  if (unread_.size() >= kLearnEveryBytes) end_page();
}

void RecordBatch::end_page() {
  for (Text text{unread_.view(), lines_.size(), read_lines_ + 1, true}; !text.bytes.empty(); rows_.clear()) {
    parse_stride(*format_, *dialect_, facts_, text, rows_);
  }
  lines_.append(unread_.view());
  unread_.clear();
  read_lines_ = records();
}

/// Without the rescued column, which a plan keeps last.
Type RecordBatch::stored_type() const {
  Type type = rows_.plan()->type;
  type.fields.pop_back();
  return type;
}

std::optional<SourceShape> RecordBatch::shape() const {
  const Type stored = stored_type();
  if (stored.fields.empty()) return std::nullopt;
  SourceShape shape{.columns = with_source_names(stored), .is_complete = false};
  for (const std::string& name : columns_.key) {
    const Field* field = field_for(stored, name);
    if (field == nullptr) return std::nullopt;
    shape.key.push_back(source_name(*field));
  }
  if (columns_.cursor.empty()) return shape;
  const Field* cursor = field_for(stored, columns_.cursor);
  if (cursor == nullptr || is_stand_in(cursor->type)) return std::nullopt;
  // Numbers and times that stayed text do not sort as they should.
  if (cursor->type.kind > Kind::boolean && cursor->type.kind < Kind::string) {
    shape.sequence = source_name(*cursor);
  }
  return shape;
}

std::optional<Column> RecordBatch::lowest_cursor() const {
  const std::optional<SourceShape> described = shape();
  if (!lowest_cursor_ || !described || described->sequence.empty()) return std::nullopt;
  const Type& type = field_for(described->columns, described->sequence)->type;
  Scalar value{};
  if (!values_.convert(lowest_cursor_->second, Origin::json_string, type.scalar(), {}, value)) return std::nullopt;
  Column column(type);
  column.append_scalar(value);
  column.seal();
  return column;
}

Tally RecordBatch::drain(const Taker& taker) {
  for (WireReader strays(strays_.view()); !strays.done();) {
    const std::string_view place = strays.text();
    const std::string_view record = strays.text();
    taker.bad_record(place, record, strays.text());
  }

  Tally tally;
  const Type stored = stored_type();
  const uint64_t contradictions = rows_.contradictions();
  for (Text text{lines_.view(), 0, 1, true}; !text.bytes.empty();) {
    const uint64_t generation = rows_.generation();
    parse_stride(*format_, *dialect_, facts_, text, rows_);
    if (rows_.generation() != generation && (rows_.contradictions() != contradictions || stored_type() != stored)) {
      fail("no types could be settled for the records; declare them with `types` in the description");
    }
    if (!rows_.is_ready() && !text.bytes.empty()) continue;
    take_bad_records(taker);
    if (rows_.size() > 0) take_rows(taker, stored);
    tally.merge(rows_.tally());
    rows_.clear();
  }
  return tally;
}

void RecordBatch::take_bad_records(const Taker& taker) {
  const Type& planned = rows_.plan()->type;
  std::vector<RowBuilder::Refusal> refusals;
  for (const std::string& name : columns_.key) {
    const Field* field = field_for(planned, name);
    if (field == nullptr) continue;
    const Column& column = rows_.chunk().children[field - planned.fields.data()];
    for (size_t row = 0; column.null_count > 0 && row < column.length; ++row) {
      if (column.is_valid(row)) continue;
      refusals.push_back({row, formatted("its key {} does not fit the type {}", name, type_text(field->type))});
    }
    if (!refusals.empty()) rows_.take_out(std::exchange(refusals, {}));
  }
  for (const RejectedRecord& record : rows_.rejected()) {
    const auto after = std::ranges::upper_bound(pages_, record.place.line, {}, &decltype(pages_)::value_type::first);
    taker.bad_record(std::prev(after)->second, record.text, record.reason);
  }
}

void RecordBatch::take_rows(const Taker& taker, const Type& stored) {
  const Type& planned = rows_.plan()->type;
  const Column& chunk = rows_.chunk();
  std::vector<uint32_t> all(rows_.size());
  std::iota(all.begin(), all.end(), 0);
  Column copy(planned);
  copy.append_rows(chunk, all);
  copy.seal();

  const Column rescued = std::move(copy.children.back());
  copy.children.pop_back();
  Changes changes(stored);
  changes.rows = std::move(copy);
  for (const uint32_t row : all) {
    const bool removes = removals_[rows_.places()[row].line - 1];
    changes.kinds.push_back(removes ? ChangeKind::remove : ChangeKind::update);
    if (removes || !rescued.is_valid(row)) continue;
    const std::string_view object = rescued.text(row);
    changes.rescued.push_back({row, std::string(object.substr(1, object.size() - 2))});
  }
  if (!std::ranges::contains(changes.kinds, ChangeKind::remove)) changes.kinds.clear();
  taker.rows(changes);
}

}  // namespace freshet::rest
