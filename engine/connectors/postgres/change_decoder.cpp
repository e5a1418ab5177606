#include "engine/connectors/postgres/change_decoder.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/connectors/postgres/slot.h"

namespace freshet::postgres {
namespace {

void read_cells(Message& in, size_t count, std::vector<Cell>& cells) {
  if (in.take<uint16_t>() != count) fail_malformed();
  cells.resize(count);
  for (Cell& cell : cells) {
    cell.kind = static_cast<Cell::Kind>(in.take<char>());
    cell.bytes = cell.has_value() ? in.bytes(in.take<uint32_t>()) : std::string_view();
  }
}

}  // namespace

ChangeDecoder::ChangeDecoder(const ConnectorJob& job, Connection& connection, ChangeSink& sink, Position& position,
                             Transaction& transaction)
    : job_(job), connection_(connection), sink_(sink), position_(position), transaction_(transaction) {}

void ChangeDecoder::know(const Source& source) {
  flush();
  source_ = source;
  generated_.reset();
  ++shape_number_;
}

void ChangeDecoder::describe_present() { describe(source_.table.shape()); }

bool ChangeDecoder::reads_binary() const {
  return connection_.session().version >= 14'00'00 &&
         std::ranges::all_of(source_.table.columns, [](const TableColumn& column) {
           return column.value.form != Form::other && column.expression.empty();
         });
}

void ChangeDecoder::relate(Message& in) {
  const auto oid = in.take<Oid>();
  Relation relation = Relation::read(in);
  Known& known = relations_[oid];
  if (known.relation != relation || known.is_ours != true) known = {std::move(relation)};
  // Such a publication describes the table and then the partition, and gives the partition's changes as the table's.
  const bool is_partition = std::exchange(follows_root_, oid == source_.table.oid) && !follows_root_;
  if (is_partition && source_.table.kind == 'p' && source_.publication->is_via_root && !is_member(oid)) {
    position_.doubt = "a partition was dropped or detached";
  }
}

bool ChangeDecoder::is_member(Oid oid) {
  if (std::ranges::contains(position_.marks.members, oid, &Marks::OfMember::oid)) return true;
  if (source_.table.kind != 'p') return false;
  await_visible(connection_, job_, {transaction_.id});
  const char* sql = "SELECT FROM pg_partition_ancestors($1::oid) WHERE relid = $2::oid";
  return !connection_.ask(sql, {std::to_string(oid), std::to_string(source_.table.oid)}).empty();
}

ChangeDecoder::Known* ChangeDecoder::own(Oid oid) {
  const auto found = relations_.find(oid);
  if (found == relations_.end()) fail_malformed();
  Known& known = found->second;
  if (!known.is_ours) {
    known.is_ours = is_member(oid);
    // If this partition goes before the catalog is next read, the marks must show that it went.
    auto& members = position_.marks.members;
    const auto place = std::ranges::lower_bound(members, oid, {}, &Marks::OfMember::oid);
    if (*known.is_ours && (place == members.end() || place->oid != oid)) members.insert(place, {.oid = oid});
  }
  if (!*known.is_ours) return nullptr;
  if (known.shape_number != shape_number_) bind(known);
  return &known;
}

void ChangeDecoder::bind(Known& known) {
  const Relation& relation = known.relation;
  if (!relation.agrees_with(source_.table)) {
    await_visible(connection_, job_, {transaction_.id});
    Table table = source_.table;
    connection_.begin();
    read_columns(connection_, table);
    connection_.commit();
    if (!table.columns.empty()) source_.table = std::move(table);
  }
  known.layout = layout_of(relation, source_.table, batch_ ? shape_.columns : sink_.known_columns(), connection_);
  describe(known.layout.shape);
  known.shape_number = shape_number_;
  known.needs_text = known.layout.needs_text();

  known.key.clear();
  for (const std::string& name : key_) {
    if (const std::optional<size_t> place = relation.find(name)) known.key.push_back(*place);
  }
  known.identifies_rows = known.key.size() == key_.size() && std::ranges::all_of(known.key, [&](size_t place) {
                            return relation.columns[place].is_identity;
                          });
  if (known.layout.generated.empty()) return;
  if (!generated_) generated_.emplace(relation, known.layout, source_.table);
  known.inputs = generated_->places_in(relation);
}

void ChangeDecoder::describe(const SourceShape& shape) {
  if (batch_ && shape.columns == shape_.columns && shape.key == shape_.key) return;
  flush();
  transaction_.before_new_shape();
  sink_.describe(shape);
  shape_ = shape;
  ++shape_number_;
  key_ = job_.settings.keeping == Keeping::append ? std::vector<std::string>() : sink_.key();
  batch_.emplace(shape.columns, connection_.session().text_is_unchecked);
  generated_.reset();
}

bool ChangeDecoder::change(char tag, Message& in, bool is_binary) {
  follows_root_ = false;
  if (tag == 'T') return truncate(in), true;
  const size_t bytes = in.rest().size();
  const Known* known = own(in.take<Oid>());
  if (known == nullptr) return true;
  if (is_binary && known->needs_text) return false;

  if (tag != 'I' && !known->identifies_rows) {
    fail_needs_refresh(job_, formatted("the log does not say which row of {} was changed, since its replica identity "
                                       "lacked the key at that time",
                                       source_.table.shown()));
  }
  if (tag == 'U') {
    update(*known, in);
  } else {
    in.take<char>();
    read_cells(in, known->relation.columns.size(), tag == 'I' ? new_ : old_);
    tag == 'I' ? void(upsert(*known, ChangeKind::insert, bytes)) : add_old_row(*known, ChangeKind::remove, bytes);
  }
  if (batch_->is_full()) flush();
  return true;
}

void ChangeDecoder::update(const Known& known, Message& in) {
  const size_t bytes = in.rest().size();
  const size_t count = known.relation.columns.size();
  // The old row comes if the identity changed, is large, or is all columns.
  const bool has_old = in.take<char>() != 'N';
  if (has_old) {
    read_cells(in, count, old_);
    in.take<char>();
  }
  read_cells(in, count, new_);
  for (size_t place = 0; has_old && place < count; ++place) {
    if (new_[place].kind == Cell::unchanged && old_[place].has_value()) new_[place] = old_[place];
  }
  const bool has_moved =
      has_old && std::ranges::any_of(known.key, [&](size_t place) { return old_[place] != new_[place]; });
  // Without a key, only the old row says which one was updated.
  if (has_moved || (has_old && key_.empty())) {
    add_old_row(known, ChangeKind::remove, bytes / 2);
  } else if (has_old && sink_.wants_old_rows()) {
    add_old_row(known, ChangeKind::old_row, bytes / 2);
  }
  const uint32_t row = upsert(known, ChangeKind::update, bytes);
  if (has_moved) batch_->changes().moved.push_back(row);
}

void ChangeDecoder::add_old_row(const Known& known, ChangeKind kind, size_t bytes) {
  // Until its transaction ends, two rows may share a deferrable key, and this may be the other one.
  if (has_upserted_ && source_.table.key_is_deferrable && !key_.empty())
    position_.doubt = "rows may have traded a deferrable key";
  const uint32_t row = add_row(kind, bytes);
  for (size_t place = 0; const Layout::Target& target : known.layout.targets) {
    if (const Cell& cell = old_[place++]; cell.has_value()) put(row, target, cell);
  }
  if (known.relation.has_full_identity && !known.layout.generated.empty()) {
    generated_->add(row, old_, known.inputs, transaction_.id);
  }
}

uint32_t ChangeDecoder::upsert(const Known& known, ChangeKind kind, size_t bytes) {
  has_upserted_ = true;
  const uint32_t row = add_row(kind, bytes);
  for (size_t place = 0; const Layout::Target& target : known.layout.targets) put(row, target, new_[place++]);
  if (!known.layout.generated.empty()) generated_->add(row, new_, known.inputs, transaction_.id);
  return row;
}

uint32_t ChangeDecoder::add_row(ChangeKind kind, size_t bytes) {
  Changes& changes = batch_->changes();
  changes.kinds.push_back(kind);
  changes.time_us.push_back(transaction_.time_us());
  return batch_->add_row(bytes);
}

[[gnu::always_inline]] inline void ChangeDecoder::put(uint32_t row, const Layout::Target& target, const Cell& cell) {
  if (cell.has_value()) {
    batch_->put(row, target.index, target.type, cell.kind == Cell::binary ? Format::binary : Format::text, cell.bytes);
  } else if (cell.kind == Cell::unchanged) {
    batch_->changes().unchanged.push_back({row, target.index});
  }
}

void ChangeDecoder::truncate(Message& in) {
  const auto count = in.take<uint32_t>();
  in.take<uint8_t>();
  std::vector<Oid> emptied;
  for (uint32_t index = 0; index < count; ++index) {
    if (const auto oid = in.take<Oid>(); own(oid) != nullptr) emptied.push_back(oid);
  }
  if (emptied.empty()) return;
  const auto is_empty = [&](const Member& member) {
    return !member.holds_rows() || std::ranges::contains(emptied, member.oid);
  };
  if (std::ranges::contains(emptied, source_.table.oid) || std::ranges::all_of(source_.members, is_empty)) {
    flush();
    sink_.truncate(transaction_.time_us());
  } else {
    position_.doubt = "a partition was truncated";
  }
}

void ChangeDecoder::flush() {
  if (!batch_) return;
  if (generated_) generated_->compute(*batch_, connection_, job_);
  batch_->flush([&](Changes& changes) { sink_.add(changes); });
}

}  // namespace freshet::postgres
