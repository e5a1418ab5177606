#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/connectors/changes.h"
#include "engine/connectors/mysql/charsets.h"
#include "engine/connectors/mysql/packed_values.h"
#include "engine/connectors/mysql/source_table.h"

namespace freshet::mysql {

/// Builds Changes of a table's rows. Queries and the log both give it their values, so the two cannot differ. Each row
/// gives each column one value, of the column's form.
class RowWriter {
 public:
  RowWriter(const SourceTable& table, Charsets& charsets);

  const SourceColumn& source(size_t index) const { return columns_[index]; }
  size_t width() const { return columns_.size(); }
  Column& column(size_t index) { return changes_.rows.children[index]; }
  Changes& changes() { return changes_; }

  void null(size_t index) { column(index).append_nulls(1); }
  /// Also for bits. An unsigned value may have its highest bit set.
  [[gnu::always_inline]] void integer(size_t index, int64_t value) {
    Column& to = column(index);
    if (to.kind == Kind::int64) return to.append(value);
    if (to.kind == Kind::int32 && value == static_cast<int32_t>(value)) return to.append(static_cast<int32_t>(value));
    rare_integer(index, value);
  }
  /// Its four or eight bytes.
  void real(size_t index, std::string_view stored);
  /// As the server prints it.
  void decimal(size_t index, std::string_view digits);
  /// For any date or time, in UTC if it is a TIMESTAMP.
  void time(size_t index, const TimeParts& parts);
  /// A text in the column's character set, a binary, or a vector's floats.
  void bytes(size_t index, std::string_view stored);

  /// `bytes` is about the size of the row's values.
  void end_row(size_t bytes);
  bool is_full() const { return bytes_ >= kBatchBytes; }
  /// Gives the rows so far, if there are any, to `take`.
  void flush(const std::function<void(Changes&)>& take);

 private:
  static constexpr size_t kBatchBytes = 512 * kKiB;

  void rare_integer(size_t index, int64_t value);
  void rescue(size_t index, std::string_view text);

  std::vector<SourceColumn> columns_;
  /// Null where a column needs no decoding.
  std::vector<Charset*> charsets_;
  Changes changes_;
  std::string text_;
  size_t bytes_ = 0;
};

}  // namespace freshet::mysql
