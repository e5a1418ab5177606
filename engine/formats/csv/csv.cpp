#include "engine/formats/csv/csv.h"

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/formats/csv/column_filler.h"
#include "engine/formats/csv/csv_dialect.h"
#include "engine/formats/csv/scanner.h"
#include "engine/formats/csv/sniffer.h"

namespace freshet {
namespace csv {
namespace {

/// Wide files get longer strides, so that each column's turn still covers a few dozen rows.
size_t stride_bytes(const CsvDialect& dialect) { return std::clamp(dialect.width * 384, 64 * kKiB, 2 * kMiB); }

/// What becomes of a record.
enum class Fate : uint8_t { row, null_row, skipped, broken_quote, repeated_header, too_many_fields, field_too_long };

/// Remembers, for the strides that follow, that a file's last text has a quote which never closes.
class OpenQuote {
 public:
  void begin_stride(const Text& text) {
    if (text.offset <= offset_ || end_ != text.bytes.end() || end_offset_ != text.offset + text.bytes.size()) {
      end_ = nullptr;
    }
  }
  void note(const Text& text, const Record& record) {
    offset_ = text.offset + record.begin;
    end_offset_ = text.offset + text.bytes.size();
    end_ = text.bytes.end();
  }
  bool noted() const { return end_ != nullptr; }

 private:
  uint64_t offset_ = 0;
  uint64_t end_offset_ = 0;
  const char* end_ = nullptr;
};

class CsvFormat final : public Format {
 public:
  explicit CsvFormat(CsvSettings settings) : settings_(std::move(settings)) {}

  std::shared_ptr<const Dialect> sniff(std::string_view head, bool whole, std::string_view file_name,
                                       std::string_view stored) override {
    return sniffer_.sniff(head, whole, file_name, stored);
  }

  Extent cut(const Dialect& base, std::string_view bytes) override {
    const auto& dialect = static_cast<const CsvDialect&>(base);
    const Position end = scanner_.cut(dialect.syntax, bytes);
    if (!dialect.has_one_column()) return {end.offset, end.lines};
    // Blank lines are nulls only if a row follows, so they wait for it.
    const size_t kept = dialect.syntax.without_blank_tail(bytes.substr(0, end.offset)).size();
    return {kept, end.lines - dialect.syntax.count_line_ends(bytes.substr(kept, end.offset - kept))};
  }

  Stride parse(const Dialect& base, const Text& text, Rows& rows) override {
    const auto& dialect = static_cast<const CsvDialect&>(base);
    std::string_view bytes = text.bytes;
    if (text.last && bytes.ends_with(kEndOfFileMark)) bytes.remove_suffix(1);
    open_quote_.begin_stride(text);

    Position end =
        scanner_.scan(dialect.syntax, bytes, {rows.stride_records(), stride_bytes(dialect), settings_.max_columns + 1});
    std::span<const Record> records = scanner_.records();
    if (text.last && dialect.has_one_column()) pass_blank_tail(dialect.syntax, bytes, records, end);

    sort_records(dialect, text, records);
    if (filler_.fill(dialect, scanner_.cells(), stride_, rows)) end_records(text, records, rows);

    if (end.offset < bytes.size()) return {.extent = {end.offset, end.lines}};
    return {.extent = {text.bytes.size(), end.lines}, .ending = text.last ? ending_of(dialect, bytes) : Ending::clean};
  }

 private:
  /// If the stride has reached the blank lines that end the file, takes them all and leaves them out of `records`.
  void pass_blank_tail(const Syntax& syntax, std::string_view bytes, std::span<const Record>& records,
                       Position& end) const {
    if (records.empty() || !trim(scanner_.text_of(records.back())).empty()) return;
    const size_t tail = syntax.without_blank_tail(bytes).size();
    if (records.back().begin < tail) return;
    while (!records.empty() && records.back().begin >= tail) records = records.first(records.size() - 1);
    end = {bytes.size(), end.lines + syntax.count_line_ends(bytes.substr(end.offset))};
  }

  void sort_records(const CsvDialect& dialect, const Text& text, std::span<const Record> records) {
    fates_.resize(records.size());
    stride_.resize(records.size());
    size_t rows = 0;
    for (size_t index = 0; index < records.size(); ++index) {
      const Record& record = records[index];
      const Fate fate = fates_[index] = fate_of(dialect, record);
      if (fate == Fate::row || fate == Fate::null_row) {
        stride_[rows++] = {record.first, fate == Fate::row ? record.fields : 0};
      } else if (record.form == Form::unclosed && text.last) {
        open_quote_.note(text, record);
      }
    }
    stride_.resize(rows);
  }

  Fate fate_of(const CsvDialect& dialect, const Record& record) const {
    if (record.form == Form::comment) return Fate::skipped;
    if (record.is_broken()) return Fate::broken_quote;
    const std::string_view line = scanner_.text_of(record);
    const bool may_be_vacant =
        line.empty() || line[0] == ' ' || line[0] == '\t' || line[0] == dialect.syntax.separator[0];
    if (may_be_vacant && dialect.syntax.is_vacant(line)) {
      return dialect.has_one_column() && trim(line).empty() ? Fate::null_row : Fate::skipped;
    }
    if (repeats_header(dialect.repeated_header, line)) return Fate::repeated_header;
    if (record.fields > settings_.max_columns) return Fate::too_many_fields;
    if (settings_.max_field_characters && has_long_field(record)) return Fate::field_too_long;
    return Fate::row;
  }

  static bool repeats_header(std::string_view header, std::string_view line) {
    if (header.empty() || (line[0] != header[0] && line[0] != kByteOrderMark[0])) return false;
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    return line == header;
  }

  bool has_long_field(const Record& record) const {
    const size_t limit = *settings_.max_field_characters;
    for (size_t position = 0; record.end - record.begin > limit && position < record.fields; ++position) {
      const std::string_view text = scanner_.cells()[record.first + position].text;
      if (text.size() > limit && std::cmp_greater(std::ranges::count_if(text, starts_character), limit)) return true;
    }
    return false;
  }

  void end_records(const Text& text, std::span<const Record> records, Rows& rows) const {
    size_t row = 0;
    for (size_t index = 0; index < records.size(); ++index) {
      const Record& record = records[index];
      const Fate fate = fates_[index];
      if (fate == Fate::row || fate == Fate::null_row) {
        rows.end_row(text.line + record.line, scanner_.text_of(record), filler_.rescued(row++));
      } else if (fate != Fate::skipped) {
        rows.reject(text.line + record.line, scanner_.text_of(record), reason_for(fate));
      }
    }
  }

  std::string reason_for(Fate fate) const {
    switch (fate) {
      case Fate::repeated_header:
        return "repeats the header";
      case Fate::too_many_fields:
        return formatted("has more than {} fields; -o maxColumns= raises the limit", settings_.max_columns);
      case Fate::field_too_long:
        return formatted("has a field of more than {} characters; -o maxCharsPerColumn= raises the limit",
                         *settings_.max_field_characters);
      default:
        return "opens a quote that is not properly closed; see -o escape=, or -o quote= if quotes are plain characters";
    }
  }

  Ending ending_of(const CsvDialect& dialect, std::string_view bytes) const {
    if (open_quote_.noted()) return Ending::unfinished;
    const bool unterminated = bytes.empty() ? dialect.header_unterminated : !dialect.syntax.ends_line(bytes);
    return unterminated ? Ending::unterminated : Ending::clean;
  }

  const CsvSettings settings_;
  Scanner scanner_;
  Sniffer sniffer_{settings_, scanner_};
  ColumnFiller filler_{settings_};
  OpenQuote open_quote_;
  std::vector<Fate> fates_;
  std::vector<ColumnFiller::Row> stride_;
};

void check(const CsvSettings& settings) {
  const std::string_view separator = settings.separator;
  const std::string_view line_end = settings.line_separator;
  const auto in_line_end = [&](char c) { return line_end.empty() ? c == '\r' || c == '\n' : line_end.contains(c); };
  if (line_end.empty() ? std::ranges::any_of(separator, in_line_end)
                       : !separator.empty() && (separator.contains(line_end) || line_end.contains(separator))) {
    fail(Exit::usage, "sep '{}' cannot be told from a line end; choose another sep or lineSep", printable(separator));
  }
  const char escape = settings.escape.value_or(0);
  for (const auto& [option, c] :
       {std::pair{"quote", settings.quote}, {"escape", escape}, {"comment", settings.comment}}) {
    if (c == 0) continue;
    if (c == ' ' || static_cast<uint8_t>(c) >= 0x80 || separator.contains(c) || in_line_end(c)) {
      fail(Exit::usage,
           "{} cannot be '{}': it must be an ASCII character other than a space, and no part of sep or of a line end",
           option, printable({&c, 1}));
    }
  }
  if (settings.comment != 0 && settings.comment == settings.quote) {
    fail(Exit::usage, "comment and quote are both '{}'; change one of them", printable({&settings.quote, 1}));
  }
  if (settings.max_columns == 0 || settings.max_columns < settings.column_names.size()) {
    fail(Exit::usage, "maxColumns={} leaves no room for the columns; raise it", settings.max_columns);
  }
}

}  // namespace
}  // namespace csv

std::unique_ptr<Format> make_csv_format(const CsvSettings& settings) {
  csv::check(settings);
  return std::make_unique<csv::CsvFormat>(settings);
}

}  // namespace freshet
