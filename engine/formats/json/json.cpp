#include "engine/formats/json/json.h"

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "engine/formats/json/brackets.h"
#include "engine/formats/json/framer.h"
#include "engine/formats/json/record_loader.h"

namespace freshet {
namespace {

constexpr size_t kStrideBytes = 64 * kKiB;
constexpr size_t kSniffBytes = 4 * kKiB;

struct JsonDialect : Dialect {
  JsonDialect(char end_of_line, bool opens_array, bool is_long_array)
      : line_end(end_of_line), in_array(opens_array), one_array(is_long_array) {}

  char line_end;
  bool in_array;
  /// Whether that array goes on past the start of the file, and so must close at its end.
  bool one_array;
};

bool is_blank(std::string_view text) { return text.find_first_not_of(kJsonSpace) == std::string_view::npos; }

bool ends_with_bracket(std::string_view text) {
  const size_t last = text.find_last_not_of(kJsonSpace);
  return last != std::string_view::npos && text[last] == ']';
}

class JsonFormat final : public Format {
 public:
  explicit JsonFormat(const JsonSettings& settings) : framer_(settings), loader_(settings.non_numeric_numbers) {}

  std::shared_ptr<const Dialect> sniff(std::string_view head, bool whole, std::string_view /*file_name*/,
                                       std::string_view /*stored*/) override {
    if (head.size() < kSniffBytes && !whole) return nullptr;
    head = head.substr(0, kSniffBytes);
    head.remove_prefix(std::min(head.find_first_not_of(kJsonSpace), head.size()));
    const size_t newline = head.find('\n');
    const char line_end = newline == std::string_view::npos && head.contains('\r') ? '\r' : '\n';
    const bool in_array = head.starts_with('[');
    if (line_end == '\n' && !in_array) return ordinary_;
    const bool one_array = in_array && find_closure(Buffer(head).view()).how != Closure::How::closed;
    return std::make_shared<JsonDialect>(line_end, in_array, one_array);
  }

  bool rejects_cut_lines() const override { return true; }

  Extent cut(const Dialect& dialect, std::string_view bytes) override {
    const auto& layout = static_cast<const JsonDialect&>(dialect);
    size_t end = framer_.last_sure_start(bytes);
    // A sure start is near the end, unless the records there are in an array or on one line.
    if (bytes.size() - end > kStrideBytes || end == 0) {
      while (const auto piece = framer_.next(bytes.substr(end), false, layout.in_array)) {
        // The last text must show whether the array was closed.
        if (layout.one_array && is_blank(bytes.substr(end + piece->bytes))) break;
        end += piece->bytes;
      }
    }
    return {end, count_byte(bytes.substr(0, end), layout.line_end)};
  }

  std::optional<size_t> after_oversized(const Dialect& dialect, std::string_view bytes) override {
    const auto& layout = static_cast<const JsonDialect&>(dialect);
    if (layout.one_array || layout.line_end != '\n') {
      fail(
          "one of its records is past the limit on a record's size, which --memory and -o maxRecordBytes set, or never "
          "ends, and there is no telling where the next one starts");
    }
    return first_sure_start(bytes);
  }

  Stride parse(const Dialect& dialect, const Text& text, Rows& rows) override {
    const auto& layout = static_cast<const JsonDialect&>(dialect);
    Stride stride;
    Extent& done = stride.extent;
    const size_t most_bytes = std::min(text.bytes.size(), kStrideBytes);
    const auto rest = [&] {
      return Text{text.bytes.substr(done.bytes), text.offset + done.bytes, text.line + done.lines, text.last};
    };
    const auto take = [&](Extent taken) { done = {done.bytes + taken.bytes, done.lines + taken.lines}; };
    loader_.begin_stride();
    for (size_t records = rows.stride_records(); done.bytes < most_bytes && records > 0; --records) {
      take(loader_.load_plain(rest(), layout.line_end, most_bytes - done.bytes, records, rows));
      if (done.bytes >= most_bytes || records == 0) break;
      take(load_piece(layout, rest(), rows, stride.ending));
    }
    if (text.last && layout.one_array && is_blank(text.bytes.substr(done.bytes))) {
      done = {text.bytes.size(), done.lines + count_byte(text.bytes.substr(done.bytes), layout.line_end)};
      if (stride.ending == Ending::clean && !ends_with_bracket(text.bytes)) {
        rows.reject(text.line + done.lines, "", "the file ends before its JSON array does, so records may be missing");
      }
    }
    return stride;
  }

 private:
  Extent load_piece(const JsonDialect& layout, const Text& text, Rows& rows, Ending& ending) {
    const Piece piece = *framer_.next(text.bytes, true, layout.in_array);
    const size_t begin = piece.record.data() - text.bytes.data();
    const uint64_t lines_before = count_byte(text.bytes.substr(0, begin), layout.line_end);
    const uint64_t lines_within = count_byte(text.bytes.substr(begin, piece.bytes - begin), layout.line_end);
    const uint64_t line = text.line + lines_before;
    const bool ends_line = text.bytes[piece.bytes - 1] == layout.line_end;

    const bool loaded = piece.fault.empty() && !piece.record.empty() &&
                        loader_.load({piece.strict, piece.record, text.offset + begin, line}, rows);
    if (!loaded && !piece.record.empty()) {
      rows.reject(line, piece.record, piece.fault.empty() ? loader_.fault() : piece.fault);
      if (text.last && piece.bytes == text.bytes.size() && !ends_line) ending = Ending::unterminated;
      if (text.last && piece.unfinished) ending = Ending::unfinished;
    }
    return {piece.bytes, lines_before + lines_within};
  }

  Framer framer_;
  RecordLoader loader_;
  std::shared_ptr<const JsonDialect> ordinary_ = std::make_shared<JsonDialect>('\n', false, false);
};

}  // namespace

std::unique_ptr<Format> make_json_format(const JsonSettings& settings) {
  return std::make_unique<JsonFormat>(settings);
}

}  // namespace freshet
