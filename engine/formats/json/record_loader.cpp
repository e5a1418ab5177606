// Records are indexed a window at a time, and walked one after another with no other look at their bytes. One that the
// walk stops at is framed and checked in full by On-Demand, and then walked again with its repeated keys known, or
// observed for a new plan.

#include "engine/formats/json/record_loader.h"

#include <algorithm>
#include <bit>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/formats/json/observer.h"
#include "engine/formats/json/record_walker.h"

namespace freshet {
namespace {

/// With its index, a window stays in the first-level cache or near it.
constexpr size_t kWindowBytes = 16 * kKiB;
/// Windows grow to hold two records, up to this size.
constexpr size_t kLargestWindowBytes = 4 * kMiB;

/// Where the separators after a record that closes before `at` end; or npos unless a line or a record starts there.
[[gnu::always_inline]] inline size_t piece_end(std::string_view text, size_t at) {
  for (; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n') return at + 1;
    if (c == '{') return at;
    if (c != ',' && c != '\r' && c != ' ' && c != '\t') return std::string_view::npos;
  }
  return at;
}

/// The start of `text`, up to the last bracket within `limit` that looks like a record's end. Empty if none does.
std::string_view window_of(std::string_view text, size_t limit) {
  constexpr int kMostTries = 64;
  std::string_view head = text.substr(0, limit);
  const auto cut_at_last = [&](char wanted) {
    const auto* found = static_cast<const char*>(memrchr(head.data(), wanted, head.size()));
    if (found != nullptr) head = {head.begin(), found};
    return found != nullptr;
  };
  if (head.size() < text.size()) cut_at_last('\n');
  for (int tries = 0; tries < kMostTries && cut_at_last('}'); ++tries) {
    if (piece_end(text, head.size() + 1) != std::string_view::npos) return text.substr(0, head.size() + 1);
  }
  return {};
}

}  // namespace

class RecordLoader::State {
 public:
  explicit State(bool non_numeric_numbers)
      : plain_(non_numeric_numbers), careful_(non_numeric_numbers), parser_(non_numeric_numbers) {}

  void begin_stride() {
    window_ = {};
    faulty_end_ = nullptr;
  }

  Extent load_plain(const Text& text, char line_end, size_t most_bytes, size_t& most_records, Rows& rows) {
    Extent done;
    while (most_records > 0 && (done.bytes < most_bytes || text.bytes.data() + done.bytes < window_.end())) {
      const std::string_view rest = text.bytes.substr(done.bytes);
      size_t begin = 0;
      uint64_t lines = 0;
      for (; begin < rest.size() && rest[begin] != '{'; ++begin) {
        const char c = rest[begin];
        if (c != ' ' && c != '\n' && c != '\t' && c != '\r') return done;
        lines += c == line_end ? 1 : 0;
      }
      if (begin == rest.size() || !reach(rest.substr(begin), line_end)) return done;

      const RecordWalker::Token after = plain_.walk(next_, rows);
      const size_t close = after != nullptr ? window_.data() + after[-1] + 1 - rest.data() : 0;
      const size_t end = after != nullptr ? piece_end(rest, close) : std::string_view::npos;
      if (end == std::string_view::npos) [[unlikely]] {
        rows.abandon_row();
        return done;
      }
      plain_.end_row(text.line + done.lines + lines, rest.substr(begin, close - begin));
      lines += line_ends_.before(after[-1]) - line_ends_.before(*next_);
      for (size_t at = close; at < end; ++at) lines += rest[at] == line_end ? 1 : 0;
      next_ = after;
      done = {done.bytes + end, done.lines + lines};
      --most_records;
    }
    return done;
  }

  bool load(const Record& record, Rows& rows) {
    window_bytes_ = std::clamp(2 * record.json.size(), kWindowBytes, kLargestWindowBytes);
    if (walk(record, rows, nullptr)) return true;

    Repeats repeats;
    std::string copy;
    if (!parser_.parse(record.json, [&](auto& object) { return parser_.copy(object, copy, 0, &repeats); }))
      return false;
    std::string().swap(copy);
    const bool stopped_at_repeat = !repeats.empty() || careful_.met_namesakes();
    if (!(stopped_at_repeat && walk(record, rows, &repeats)))
      observe(parser_, record.json, record.offset, repeats, rows);
    return true;
  }

  std::string fault() const {
    switch (parser_.error) {
      case simdjson::NUMBER_ERROR:
        return formatted("'{}' is not a JSON value", excerpt(parser_.bad_token, 40));
      case simdjson::STRING_ERROR:
        return "a JSON string has a broken escape";
      case simdjson::UNESCAPED_CHARS:
        return "a JSON string has a control character; -o allowUnquotedControlChars=true accepts it";
      case simdjson::UTF8_ERROR:
        return "the JSON record is not UTF-8";
      default:
        return "the JSON record is malformed: a comma, colon, quote or value is missing or out of place";
    }
  }

 private:
  /// Makes `next_` the bracket that `text` starts with, in a new window if need be.
  [[gnu::always_inline]] bool reach(std::string_view text, char line_end) {
    if (text.data() < window_.end()) {
      while (window_.data() + *next_ < text.data()) ++next_;
      if (window_.data() + *next_ == text.data()) return true;
    }
    return open_window(text, line_end);
  }

  /// One torn string fails a whole window, so the rest of that is taken a line at a time.
  bool open_window(std::string_view text, char line_end) {
    window_ = {};
    const bool near_fault = text.data() < faulty_end_;
    const std::string_view head = text.substr(0, window_bytes_);
    if (near_fault && !head.contains('\n')) return false;
    const std::string_view window = window_of(text, near_fault ? head.find('\n') : head.size());
    if (window.empty() || !plain_.index(window)) {
      if (near_fault) return false;
      faulty_end_ = head.end();
      return open_window(text, line_end);
    }
    window_ = window;
    next_ = plain_.tokens().begin();
    line_ends_.find(window, line_end);
    return true;
  }

  bool walk(const Record& record, Rows& rows, const Repeats* repeats) {
    if (!record.json.ends_with('}') || !careful_.index(record.json)) return false;
    if (careful_.walk(careful_.tokens().begin(), rows, repeats) != careful_.tokens().end()) {
      rows.abandon_row();
      return false;
    }
    careful_.end_row(record.line, record.text);
    return true;
  }

  /// Walks the window; the other one walks single records, and leaves the window as it is.
  RecordWalker plain_;
  RecordWalker careful_;
  RecordParser parser_;

  size_t window_bytes_ = kWindowBytes;
  std::string_view window_;
  RecordWalker::Token next_ = nullptr;
  BytePlaces line_ends_;
  const char* faulty_end_ = nullptr;
};

RecordLoader::RecordLoader(bool non_numeric_numbers) : state_(std::make_unique<State>(non_numeric_numbers)) {}
RecordLoader::~RecordLoader() = default;

void RecordLoader::begin_stride() { state_->begin_stride(); }

Extent RecordLoader::load_plain(const Text& text, char line_end, size_t most_bytes, size_t& most_records, Rows& rows) {
  return state_->load_plain(text, line_end, most_bytes, most_records, rows);
}

bool RecordLoader::load(const Record& record, Rows& rows) { return state_->load(record, rows); }

std::string RecordLoader::fault() const { return state_->fault(); }

}  // namespace freshet
