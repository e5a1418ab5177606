// A changed column goes through the same builders as a new file does: each row's old value is written as JSON, with
// what was rescued from it put back in place, and parsed under the new type. So the rules of survival and rescue are
// not written twice. The other columns are moved as they are.

#include "engine/ingest/retype.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/base/parallel.h"
#include "engine/columns/json_text.h"
#include "engine/columns/slot_binder.h"
#include "engine/formats/json/parts.h"
#include "engine/formats/parse_text.h"
#include "engine/ingest/execute.h"
#include "engine/schema/names.h"

namespace freshet {
namespace {

void append_member(std::string& members, std::string_view name, std::string_view json) {
  append_json_string(members += members.empty() ? "" : ",", name);
  (members += ':') += json;
}

/// The field that a rescued value's key belongs to.
const Field* field_for(const Type& type, std::string_view key) {
  if (type.kind != Kind::structure) return nullptr;
  auto found = std::ranges::find(type.fields, key, source_name);
  if (found == type.fields.end()) {
    found = std::ranges::find(type.fields, column_key(key),
                              [](const Field& field) { return column_key(source_name(field)); });
  }
  return found == type.fields.end() ? nullptr : &*found;
}

/// A stored value with the parts that were rescued from it put back; or nothing if `rescued` is another value
/// altogether, as that of a repeated key is.
std::optional<std::string> overlaid(const Type& type, const std::string& stored, const std::string& rescued);

/// The members of a stored object, with its rescued members put back. One that has no place comes first, as a repeat of
/// its key, so that the parser rescues it again.
std::string overlaid_members(const Type& type, std::vector<JsonPart> stored, const std::vector<JsonPart>& rescued) {
  std::string members;
  for (const JsonPart& part : rescued) {
    const Field* field = field_for(type, part.name);
    const std::string& name = field != nullptr ? field->name : part.name;
    const auto own = std::ranges::find(stored, name, &JsonPart::name);
    const Type& inner = field != nullptr ? field->type : type.kind == Kind::map ? type.fields.back().type : type;
    if (auto whole = own != stored.end() ? overlaid(inner, own->json, part.json) : std::nullopt) {
      own->json = std::move(*whole);
    } else {
      append_member(members, name, part.json);
    }
  }
  for (const JsonPart& part : stored) append_member(members, part.name, part.json);
  return members;
}

std::optional<std::string> overlaid(const Type& type, const std::string& stored, const std::string& rescued) {
  if (stored == "null") return rescued;
  if (stored.front() != rescued.front()) return std::nullopt;
  if (stored.front() == '{') return "{" + overlaid_members(type, json_parts(stored), json_parts(rescued)) + "}";
  if (type.kind != Kind::array) return std::nullopt;
  const std::vector<JsonPart> own = json_parts(stored);
  const std::vector<JsonPart> others = json_parts(rescued);
  if (others.empty() || others.size() > own.size()) return std::nullopt;
  std::string elements;
  for (size_t index = 0; index < own.size(); ++index) {
    const bool is_clean = index >= others.size() || others[index].json == "null";
    const auto element =
        is_clean ? own[index].json : overlaid(type.fields[0].type, own[index].json, others[index].json);
    if (!element) return std::nullopt;
    (elements += index == 0 ? "" : ",") += *element;
  }
  return "[" + elements + "]";
}

/// Whether a change can move values of the rows that are already there: one to an existing column, or a new one that
/// the user named, whose values were rescued until now.
bool moves_values(const RowChanges& changes, const ColumnChange& change) {
  return change.before || std::ranges::any_of(changes.asked, [&](const Hint& hint) {
           return column_key(hint.path.front()) == column_key(change.path.front());
         });
}

/// A type whose keys are its own fields' names, and whose stand-ins stay what they are.
Type as_fixed(Type type) {
  type.untyped = false;
  for (Field& field : type.fields) field = {field.name, as_fixed(std::move(field.type))};
  return type;
}

/// The type under which stored values are written as JSON, so that they enter `to` as they would from a file of this
/// format. A typed file's float is a double already, where a text's stands for its digits. Only JSON's bytes are
/// base64.
Type as_written(Type stored, const Type& to, FormatName origin) {
  if ((stored.kind == Kind::float32 && to.kind == Kind::float64 && is_typed(origin)) ||
      (is_text(stored.kind) && is_text(to.kind) && origin != FormatName::json))
    return Type::of(to.kind);
  if (stored.kind != to.kind) return stored;
  for (Field& field : stored.fields) {
    if (const Field* now = to.find(field.name)) field.type = as_written(std::move(field.type), now->type, origin);
  }
  return stored;
}

/// Turns chunks of the table's type into chunks of the new one. One thread uses it.
class Converter {
 public:
  Converter(const DeltaTable& table, const RowChanges& changes, const ReadSettings& read)
      : old_(table.schema()), changes_(changes), read_(read), values_(read.values), format_(make_json_format({})) {
    for (const ColumnChange& change : changes.columns) {
      const bool is_added = change.path.size() == 1 && !change.before && moves_values(changes, change);
      if (is_added) old_.fields.push_back(*changes.schema.find(change.path.front()));
    }
    for (size_t index = 0; index < old_.fields.size(); ++index) {
      const std::string& name = old_.fields[index].name;
      const auto alters = [&](const ColumnChange& change) {
        return change.path.front() == name && moves_values(changes, change);
      };
      if (name == changes.rules.rescued_column) old_rescued_ = index;
      if (name == kSourceColumn && old_.fields[index].type.kind == Kind::string) old_source_ = index;
      if (std::ranges::none_of(changes.columns, alters)) continue;
      changed_.push_back(index);
      if (const Field* field = changes.schema.find(name))
        rules_.schema.base.fields.push_back({name, as_fixed(field->type)});
    }
    rules_.schema.grows = false;
    rules_.rescued_column = rules_.schema.own_columns.emplace_back(" rescued");
    rules_.schema.base.fields.push_back({rules_.rescued_column, Type::of(Kind::string)});
    rows_.emplace(rules_, values_);
  }

  Column convert(Column& chunk, const Type& wanted) {
    parse(records_of(chunk));
    Column& parsed = rows_->chunk();
    Column rescued = merged_rescue(parsed.children.back());
    Column result(wanted);
    result.length = chunk.length;
    for (size_t index = 0; index < wanted.fields.size(); ++index) {
      const Field& field = wanted.fields[index];
      const auto take = [&](const Type& type, const Column& from) {
        const Field* own = type.find(field.name);
        if (own == nullptr) return false;
        Column copy(own->type);
        copy.append_rows(from.children[own - type.fields.data()], all_rows_);
        result.children[index] = reshaped(std::move(copy), own->type, field.type);
        return true;
      };
      if (field.name == changes_.rules.rescued_column) {
        std::swap(result.children[index], rescued);
      } else if (!take(rules_.schema.base, parsed)) {
        take(old_, chunk);
      }
    }
    result.seal();
    rows_->clear();
    return result;
  }

 private:
  /// The format of a row's file, as far as its name tells. A row that names none is another tool's, and is cast.
  FormatName origin_of(const Column& chunk, size_t row) const {
    if (!old_source_ || !chunk.children[*old_source_].is_valid(row)) return FormatName::parquet;
    const std::string_view label = chunk.children[*old_source_].text(row);
    const FormatName named = format_of(label.substr(0, label.find("//")));
    return named != FormatName::unknown ? named : read_.format != FormatName::unknown ? read_.format : FormatName::json;
  }

  /// As the fields of `changed_`.
  const std::vector<Type>& written_types(FormatName origin) {
    std::vector<Type>& types = written_types_[std::to_underlying(origin)];
    for (const size_t index : changed_ | std::views::drop(types.size())) {
      const Field& field = old_.fields[index];
      const Field* now = changes_.schema.find(field.name);
      types.push_back(now != nullptr ? as_written(field.type, now->type, origin) : field.type);
    }
    return types;
  }

  /// A JSON line for each row. The rescued members of other columns go to `kept_`.
  Buffer records_of(const Column& chunk) {
    Buffer lines;
    kept_.assign(chunk.length, {});
    all_rows_ = std::views::iota(uint32_t{0}, static_cast<uint32_t>(chunk.length)) | std::ranges::to<std::vector>();
    for (size_t row = 0; row < chunk.length; ++row) {
      std::vector<JsonPart> stored;
      for (const auto& [index, written] : std::views::zip(changed_, written_types(origin_of(chunk, row)))) {
        if (index >= chunk.children.size()) break;
        const Field& field = old_.fields[index];
        const Field* now = changes_.schema.find(field.name);
        const Column& column = chunk.children[index];
        // A stand-in string has held only blanks, which are nulls under any other type.
        const bool is_blank = field.type.untyped && field.type.kind == Kind::string && column.is_valid(row) &&
                              trim(column.text(row)).empty() && now != nullptr && now->type.kind != Kind::string;
        if (!is_blank) append_json(stored.emplace_back(field.name).json, written, column, row, JsonStyle::compact);
      }
      lines.append("{" + overlaid_members(old_, std::move(stored), take_rescued(chunk, row)) + "}\n");
    }
    return lines;
  }

  std::vector<JsonPart> take_rescued(const Column& chunk, size_t row) {
    if (!old_rescued_ || !chunk.children[*old_rescued_].is_valid(row)) return {};
    const std::string_view text = chunk.children[*old_rescued_].text(row);
    std::vector<JsonPart> parts = json_parts(text);
    if (parts.empty()) append_json_string(parts.emplace_back(changes_.rules.rescued_column).json, text);
    std::erase_if(parts, [&](const JsonPart& part) {
      const Field* field = field_for(old_, part.name);
      if (field != nullptr && std::ranges::contains(changed_, static_cast<size_t>(field - old_.fields.data())))
        return false;
      append_member(kept_[row], part.name, part.json);
      return true;
    });
    return parts;
  }

  /// Parses again whenever a later value changes how earlier ones are read.
  void parse(const Buffer& lines) {
    const auto dialect = format_->sniff(lines.view(), true, "", "");
    const FileFacts facts;
    for (uint64_t contradictions = UINT64_MAX; contradictions != rows_->contradictions();) {
      contradictions = rows_->contradictions();
      rows_->clear();
      for (Text text{lines.view(), offset_, 1, true}; !text.bytes.empty();)
        parse_stride(*format_, *dialect, facts, text, *rows_);
    }
    offset_ += lines.size();
    if (!rows_->rejected().empty()) fail("cannot retype the table's rows: {}", rows_->rejected().front().reason);
  }

  Column merged_rescue(const Column& fresh) {
    Column merged(Type::of(Kind::string));
    for (size_t row = 0; row < fresh.length; ++row) {
      const std::string_view text = fresh.is_valid(row) ? fresh.text(row) : "{}";
      if (text != "{}" && changes_.rules.rescued_column.empty()) {
        fail(
            "the new schema has no place for {}, and the table has no rescue column; -o "
            "rescuedDataColumn=_rescued_data "
            "adds one",
            excerpt(text, 200));
      }
      const bool only_path =
          kept_[row].starts_with(R"("_file_path":)") && json_parts("{" + kept_[row] + "}").size() == 1;
      if (text == "{}" && (kept_[row].empty() || only_path)) {
        merged.append_nulls(1);
      } else {
        const std::string_view comma = text == "{}" || kept_[row].empty() ? "" : ",";
        merged.append_text(formatted("{}{}{}}}", text.substr(0, text.size() - 1), comma, kept_[row]));
      }
    }
    return merged;
  }

  /// The table's columns, and after them any new ones that rescued values may fill.
  Type old_;
  const RowChanges& changes_;
  const ReadSettings& read_;
  const ValueReader values_;
  std::unique_ptr<Format> format_;
  RowRules rules_;
  std::optional<RowBuilder> rows_;
  /// Indexes in the old schema.
  std::vector<size_t> changed_;
  std::optional<size_t> old_rescued_;
  std::optional<size_t> old_source_;
  std::array<std::vector<Type>, kFormatNames.size()> written_types_;
  std::vector<std::string> kept_;
  std::vector<uint32_t> all_rows_;
  uint64_t offset_ = 0;
};

}  // namespace

Rewrite rewrite_rows(const DeltaTable& table, const RowChanges& changes, const LoadSettings& settings,
                     Progress& progress) {
  const auto alters = [&](const ColumnChange& change) { return moves_values(changes, change); };
  const bool retypes = std::ranges::any_of(changes.columns, alters);
  if (!retypes && changes.replaced.empty()) return {};
  if (!changes.replaced.empty() && table.schema().find(kSourceColumn) == nullptr) {
    fail("the table has no {} column, so the rows of one file cannot be found and replaced", kSourceColumn);
  }

  RewriteSettings rewrite{.threads = settings.resources.threads != 0 ? settings.resources.threads : available_threads(),
                          .memory_bytes = settings.resources.memory_bytes / 4};
  for (const ColumnChange& change : changes.columns) {
    rewrite.copies_all |= alters(change) && !change.before;
    if (!alters(change) || !std::ranges::contains(table.partition_columns(), change.path.front())) continue;
    if (!change.after)
      fail(Exit::usage, "cannot drop {}: the table is partitioned by it", printable(change.path.front()));
    rewrite.copies_all = true;
  }
  if (retypes) {
    rewrite.scan = [&](const DeltaTable&, const DataFile& file, const Type& wanted, const auto& take) {
      Converter converter(table, changes, settings.read);
      scan_file(table, file, table.schema(), [&](Column& chunk) {
        if (progress.stop) throw Stopped();
        Column converted = converter.convert(chunk, wanted);
        return take(converted);
      });
    };
  }
  return remove_rows(table, kSourceColumn, {changes.replaced.begin(), changes.replaced.end()}, rewrite, changes.schema);
}

}  // namespace freshet
