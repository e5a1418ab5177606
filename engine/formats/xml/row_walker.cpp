#include "engine/formats/xml/row_walker.h"

#include <vector>

#include "engine/columns/entry_limit.h"
#include "engine/columns/rescue_text.h"
#include "engine/schema/evidence.h"
#include "engine/schema/names.h"

namespace freshet::xml {
namespace {

/// Every value is a string, and namesakes are an array.
void append_json(std::string& out, const Node& node, bool with_namesakes) {
  if (with_namesakes && node.namesake != nullptr) {
    for (const Node* each = &node; each != nullptr; each = each->namesake)
      append_json(out += each == &node ? '[' : ',', *each, false);
    out += ']';
  } else if (node.child != nullptr) {
    for (const Node* child = node.child; child != nullptr; child = child->next_name) {
      append_json_string(out += child == node.child ? '{' : ',', child->name);
      append_json(out += ':', *child, true);
    }
    out += '}';
  } else {
    node.is_null ? void(out += "null") : append_json_string(out, node.text);
  }
}

/// A key is predicted from the row before.
Key* find_key(Slot& slot, Key*& expected, std::string_view name) {
  if (expected != nullptr && expected->name == name) return expected;
  if (expected != nullptr && expected->next != nullptr && expected->next->name == name) return expected->next;
  Key* key = slot.find(name);
  return key != nullptr ? expected = key : nullptr;
}

}  // namespace

void RowWalker::load(const Node& node, std::string_view record, uint64_t offset, uint64_t line, Rows& rows) {
  rows_ = &rows;
  rescued_.clear();
  dropped_ = 0;
  if (members(node.child, rows.root(), rows.size())) {
    if (dropped_ != 0) rows.count_dropped(dropped_);
    const std::string_view members = rescued_;
    return rows.end_row(line, record, members.empty() ? members : members.substr(1, members.size() - 2));
  }
  rows.abandon_row();
  offset_ = offset;
  ordinal_ = 0;
  Evidence& seen = rows.learn();
  if (node.child != nullptr) observe(node, seen, 0);
}

bool RowWalker::members(const Node* first, Slot& slot, size_t row) {
  RescueLevel level(rescued_);
  Key** expected = &slot.first;
  for (const Node* node = first; node != nullptr; node = node->next_name) {
    Key* key = find_key(slot, *expected, node->name);
    if (key == nullptr && slot.wants(node->name)) return false;
    if (key != nullptr) expected = &key->next;
    if (key == nullptr || key->slot == nullptr) {
      homeless(*node);
    } else if (key->slot->column->length > row || !group(*node, *key->slot, row)) {
      return false;
    }
    level.end_member(node->name);
  }
  level.close('{', '}');
  return true;
}

bool RowWalker::entries(const Node* first, Slot& slot) {
  if (first != nullptr && slot.expects_no_keys) return false;
  RescueLevel level(rescued_);
  Slot& keys = slot.children[0];
  for (const Node* node = first; node != nullptr; node = node->next_name) {
    const size_t index = keys.column->length;
    check_entry(slot, index);
    if (keys.put(index, Buffer(node->name).view(), Origin::json_string) != Fit::stored) {
      append_json(rescued_, *node, true);
    } else if (!group(*node, slot.children[1], index)) {
      return false;
    }
    level.end_member(node->name);
  }
  slot.column->end_entries(keys.column->length);
  level.close('{', '}');
  return true;
}

bool RowWalker::group(const Node& first, Slot& slot, size_t row) {
  if (!slot.expects_markup || (first.namesake != nullptr && !slot.expects_repeats)) return false;
  slot.column->pad_to(row);
  if (first.namesake == nullptr) return single(first, slot, row);
  if (slot.type.kind != Kind::array) return whole(first, true, slot);

  RescueLevel level(rescued_);
  size_t index = slot.column->offset(row);
  for (const Node* node = &first; node != nullptr; node = node->namesake) {
    check_entry(slot, index);
    if (!single(*node, slot.children[0], index++)) return false;
    level.end_element();
  }
  slot.column->end_entries(index);
  level.close('[', ']');
  return true;
}

bool RowWalker::single(const Node& node, Slot& slot, size_t row) {
  Column& column = *slot.column;
  column.pad_to(row);
  if (node.is_null) {
    column.append_nulls(1);
    return true;
  }
  if (slot.type.kind == Kind::array) {
    RescueLevel level(rescued_);
    if (!single(node, slot.children[0], column.offset(row))) return false;
    column.end_entries(column.offset(row) + 1);
    level.close('[', ']');
    return true;
  }
  if (node.child != nullptr && !slot.expects_object) return false;
  if (is_nested(slot.type.kind)) {
    const Node text{value_tag_, node.text};
    const Node* first = node.child != nullptr || is_blank(node.text) ? node.child : &text;
    if (slot.type.kind == Kind::map) return entries(first, slot);
    column.append_structure();
    return members(first, slot, row);
  }
  if (node.child != nullptr) return whole(node, false, slot);

  const Fit fit = slot.put(row, node.text, Origin::field);
  if (fit == Fit::misfit) {
    rows_->note_misfit(rows_->size(), slot, node.text, Origin::field);
    column.append_nulls(1);
    append_json_string(rescued_, node.text);
  }
  return fit != Fit::surprise;
}

/// Children or namesakes in a column that does not take them apart.
bool RowWalker::whole(const Node& node, bool with_namesakes, Slot& slot) {
  std::string json;
  append_json(json, node, with_namesakes);
  if (slot.type.kind == Kind::string) {
    slot.column->append_text(json);
    return true;
  }
  rows_->note_misfit(rows_->size(), slot, json, Origin::json_literal);
  slot.column->append_nulls(1);
  rescued_ += json;
  return true;
}

/// A value with no column. A null needs none.
void RowWalker::homeless(const Node& first) {
  if (first.is_null && first.namesake == nullptr) return;
  rows_->drops_unknown() ? void(++dropped_) : append_json(rescued_, first, true);
}

void RowWalker::observe(const Node& node, Evidence& seen, size_t depth) {
  if (node.child == nullptr) {
    if (!node.is_null) seen.add_value(rows_->values().classify(node.text, Origin::field), rows_->file_index());
    return;
  }
  seen.object = true;
  if (depth >= kMaxDepth) return;
  std::vector<std::string_view> names;
  for (const Node* first = node.child; first != nullptr; first = first->next_name) {
    const Position position{rows_->file_index(), offset_, ++ordinal_};
    names.push_back(first->name);
    Evidence& member = seen.add_member(first->name, 0, position);
    member.text_key = value_tag_;
    member.repeats |= first->namesake != nullptr;
    // A column that is no array rescues namesakes whole and unseen, so what they hold must not shape it.
    Evidence& values = (first->namesake != nullptr ? member.add_element() : member).add_markup();
    for (const Node* each = first; each != nullptr; each = each->namesake) observe(*each, values, depth + 1);
  }
  seen.note_rivals(names);
}

}  // namespace freshet::xml
