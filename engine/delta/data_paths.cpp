#include "engine/delta/data_paths.h"

#include <climits>

#include "engine/base/error.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/url_text.h"
#include "engine/delta/readable_days.h"
#include "engine/schema/type_text.h"
#include "engine/values/print.h"
#include "engine/values/value_reader.h"

namespace freshet {
namespace {

constexpr std::string_view kNameStart = "freshet-";
constexpr std::string_view kNameEnd = ".snappy.parquet";
constexpr size_t kUuidBytes = 36;
constexpr std::string_view kNullFolder = "__HIVE_DEFAULT_PARTITION__";

std::string hive_escape(std::string_view text) {
  return percent_encode(text, [](unsigned char c) {
    return c < 0x20 || c == 0x7F || std::string_view(R"("#%'*/:=?\{[]^)").contains(static_cast<char>(c));
  });
}

void check_vacant_below(const Storage& storage, const std::string& folder) {
  for (const StoredFile& entry : storage.list(folder)) {
    const std::string path = folder.empty() ? entry.name : folder + '/' + entry.name;
    if (is_hidden_in_table(entry.name) || is_our_data_file(path)) continue;
    if (entry.is_folder && entry.name.contains('=')) {
      check_vacant_below(storage, path);
    } else {
      fail("cannot create a table in {}: it is no Delta table and already holds {}; name a new or empty folder",
           printable(storage.location()), printable(path));
    }
  }
}

void check_years(Kind kind, int64_t value) {
  if (!is_time(kind)) return;
  const int64_t day = kind == Kind::date ? 1 : kMicrosPerDay;
  if (value >= kFirstDay * day && value < (kLastDay + 1) * day) return;
  fail(
      "cannot partition by a time outside the years 1 to 9999, which no reader would accept; leave its row out with "
      "-o rowFilter=CONDITION, or its file with --glob");
}

}  // namespace

std::string new_data_file_name() { return formatted("{}{}{}", kNameStart, random_uuid(), kNameEnd); }

bool is_our_data_file(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with(kNameStart) && name.ends_with(kNameEnd) &&
         name.size() == kNameStart.size() + kUuidBytes + kNameEnd.size();
}

bool is_hidden_in_table(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && !name.contains('=')) || name == "lost+found";
}

bool lies_outside(const DataFile& file) {
  return file.path.starts_with('/') || file.path.contains("://") || ('/' + file.path).contains("/../");
}

std::string path_to_uri(std::string_view path) { return percent_encode_all_but(path, "-._~/="); }

std::string partition_folder(std::string_view name, const std::optional<std::string>& value) {
  std::string text = value ? hive_escape(*value) : std::string(kNullFolder);
  if (value == kNullFolder) text.replace(0, 1, "%5F");
  std::string folder = hive_escape(name) + '=' + text;
  // A shortened name would do for Delta, but Polars takes the value from the folder.
  if (folder.size() > NAME_MAX) {
    fail(
        "cannot partition by {}: the value '{}' needs a folder name of {} bytes, and the limit is {}; partition by a "
        "column with shorter values",
        printable(name), excerpt(value.value_or("")), folder.size(), NAME_MAX);
  }
  return folder;
}

void check_partition_type(const Field& field) {
  if (is_nested(field.type.kind) || field.type.kind == Kind::binary) {
    fail("cannot partition by {}, which is {}; choose a column of text, numbers, booleans, dates or times",
         printable(field.name), printable(type_text(field.type)));
  }
}

std::optional<std::string> partition_text(const Type& type, const Column& column, size_t row) {
  if (type.kind == Kind::null || !column.is_valid(row)) return std::nullopt;
  std::string text;
  if (type.kind == Kind::string) {
    text = column.text(row);
  } else {
    check_years(type.kind, column.scalar(row).integer);
    append_scalar(text, type.scalar(), column.scalar(row));
  }
  if (type.kind == Kind::timestamp_ntz) text[text.find('T')] = ' ';
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

void append_partition_value(const Field& field, const std::optional<std::string>& text, size_t rows, Column& column) {
  check_partition_type(field);
  if (!text) return column.append_nulls(rows);
  if (field.type.kind == Kind::string) {
    for (size_t row = 0; row < rows; ++row) column.append_text(*text);
    return;
  }
  static const ValueReader reader(ValueSettings{.allow_leading_zeros = true});
  Scalar value{};
  if (!reader.convert(*text, Origin::field, field.type.scalar(), {.mark = Spelling::Mark::point}, value)) {
    fail("the partition value '{}' of {} is no {}", excerpt(*text), printable(field.name), type_text(field.type));
  }
  for (size_t row = 0; row < rows; ++row) column.append_scalar(value);
}

void check_vacant(const Storage& storage) { check_vacant_below(storage, ""); }

}  // namespace freshet
