#include "api/arrow_export.h"

#include <utility>

#include "engine/base/formatted.h"

namespace freshet {
namespace {

/// What one node points at. A receiver may move a child out and keep it, so each node owns its part.
template <typename Node>
struct NodeParts {
  std::vector<Node> children;
  std::vector<Node*> pointers;

  NodeParts() = default;
  NodeParts(const NodeParts&) = delete;
  ~NodeParts() {
    for (Node& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }
};

struct SchemaParts : NodeParts<ArrowSchema> {
  std::string format;
  std::string name;
};

struct ArrayParts : NodeParts<ArrowArray> {
  std::array<const void*, 3> buffers{};
  std::shared_ptr<const void> memory;
};

template <typename Node, typename Parts>
Node owning(Node node, std::unique_ptr<Parts> parts) {
  for (Node& child : parts->children) parts->pointers.push_back(&child);
  node.n_children = std::ssize(parts->pointers);
  node.children = parts->pointers.data();
  node.private_data = parts.release();
  node.release = [](Node* released) {
    delete static_cast<Parts*>(released->private_data);
    released->release = nullptr;
  };
  return node;
}

std::string arrow_format(const Type& type) {
  // In the order of Kind.
  constexpr auto kFormats = std::to_array<std::string_view>(
      {"n", "b", "c", "s", "i", "l", "f", "g", "d", "tdD", "tsu:UTC", "tsu:", "u", "z", "+s", "+l", "+m"});
  static_assert(kFormats.size() == std::to_underlying(Kind::map) + 1);
  if (type.kind == Kind::decimal) return formatted("d:{},{}", type.precision, type.scale);
  return std::string(kFormats[std::to_underlying(type.kind)]);
}

/// A field is null wherever its structure is, so only a map's entries and keys are promised not to be.
ArrowSchema schema_node(const std::string& name, const Type& type, bool nullable, bool is_entries = false) {
  auto parts = std::make_unique<SchemaParts>();
  parts->format = arrow_format(type);
  parts->name = name;
  if (type.kind == Kind::map) {
    parts->children.push_back(schema_node("entries", Type::structure(type.fields), false, true));
  } else {
    for (const Field& field : type.fields) {
      parts->children.push_back(schema_node(field.name, field.type, !is_entries || &field != type.fields.data()));
    }
  }
  const ArrowSchema node{
      .format = parts->format.c_str(), .name = parts->name.c_str(), .flags = nullable ? ARROW_FLAG_NULLABLE : 0};
  return owning(node, std::move(parts));
}

ArrowArray array_node(const PackedColumn& column, const std::shared_ptr<const void>& memory) {
  auto parts = std::make_unique<ArrayParts>();
  parts->buffers = column.buffers;
  parts->memory = memory;
  if (column.kind == Kind::map) {
    parts->children.push_back(array_node({Kind::structure, column.children[0].length, 0, {}, column.children}, memory));
  } else {
    parts->children.reserve(column.children.size());
    for (const PackedColumn& child : column.children) parts->children.push_back(array_node(child, memory));
  }
  const int buffers = column.kind == Kind::null ? 0 : column.kind == Kind::structure ? 1 : is_text(column.kind) ? 3 : 2;
  const ArrowArray node{.length = static_cast<int64_t>(column.length),
                        .null_count = static_cast<int64_t>(column.null_count),
                        .n_buffers = buffers,
                        .buffers = parts->buffers.data()};
  return owning(node, std::move(parts));
}

}  // namespace

ArrowSchema arrow_schema(const Type& type) { return schema_node("", type, false); }

ArrowArray arrow_array(const PackedRows& rows) { return array_node(rows.root, rows.memory); }

}  // namespace freshet
