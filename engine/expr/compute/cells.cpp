#include "engine/expr/compute/cells.h"

namespace freshet::compute {

void Cell::append_to(Column& column) const {
  if (is_null()) return column.append_nulls(1);
  switch (kind()) {
    case Kind::boolean:
      return column.append_boolean(boolean());
    case Kind::string:
    case Kind::binary:
      return column.append_text(text());
    case Kind::structure:
      for (size_t child = 0; child < column.children.size(); ++child) {
        column.children[child].pad_to(column.length);
        field(child).append_to(column.children[child]);
      }
      return column.append_structure();
    case Kind::array:
    case Kind::map:
      for (size_t child = 0; child < column.children.size(); ++child) {
        for (size_t at = 0; at < size(); ++at) entry(child, at).append_to(column.children[child]);
      }
      return column.end_entries(column.children.front().length);
    default:
      column.values.append({cells_.values + index_ * value_width(kind()), value_width(kind())});
      ++column.length;
  }
}

}  // namespace freshet::compute
