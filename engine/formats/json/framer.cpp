// A record that closes is found by its brackets. One that does not is bounded by its layout instead, so that it spoils
// only itself: it ends with its line, unless that line stops in mid-air and the next ones are indented under it.

#include "engine/formats/json/framer.h"

#include <algorithm>
#include <cstring>

#include "engine/base/text.h"
#include "engine/formats/json/brackets.h"
#include "engine/formats/json/relaxed.h"
#include "engine/values/plain.h"

namespace freshet {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr std::string_view kBlanks = " \t";
constexpr char kRecordSeparator = '\x1E';
constexpr char kEndOfFileMark = '\x1A';

constexpr std::string_view kNotAnObject = "a record must be a JSON object";
constexpr std::string_view kNotClosed = "the JSON record is cut short, or its brackets or quotes do not pair";
constexpr std::string_view kTrailingText = "other text follows the JSON record on its line";
constexpr std::string_view kTooDeep = "the JSON record is nested more than 1,000 levels deep";

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

size_t line_end(std::string_view text, size_t from) {
  return std::find_if(text.begin() + from, text.end(), is_line_end) - text.begin();
}

char last_visible(std::string_view text) {
  const auto visible = std::find_if(text.rbegin(), text.rend(), [](char c) { return static_cast<uint8_t>(c) > ' '; });
  return visible == text.rend() ? '\0' : *visible;
}

size_t indentation(std::string_view text, size_t begin) {
  size_t start = begin;
  while (start > 0 && kBlanks.contains(text[start - 1])) --start;
  return begin - start;
}

/// In valid JSON an object that follows none of , [ : is a record of its own. If it also starts a line, as the text at
/// `line_start` does, no malformed record reaches over it.
bool is_sure_start(std::string_view text, size_t line_start) {
  return text[line_start] == '{' && !std::string_view(",[:").contains(last_visible(text.substr(0, line_start)));
}

struct End {
  size_t at;
  /// Whether no further text could move it.
  bool certain;
};

/// Where the malformed record that starts at `begin` ends, given that it goes at least as far as `reached`.
End malformed_end(std::string_view text, size_t begin, size_t reached) {
  const size_t indent = indentation(text, begin);
  size_t end = line_end(text, reached);
  char last = last_visible(text.substr(begin, end - begin));
  if (!std::string_view("{[,:").contains(last) && line_end(text, begin) == end) return {end, end < text.size()};

  // An inner array may have its elements a line each, not indented; the commas between them give it away.
  for (bool in_list = false;;) {
    const size_t next = text.find_first_not_of(kJsonSpace, end);
    if (next == npos) return {end, false};
    const size_t next_end = line_end(text, next);
    const char next_last = last_visible(text.substr(next, next_end - next));
    in_list = in_list ? last == ',' : last == '[' && next_last == ',' && next_end < text.size();
    const size_t next_indent = indentation(text, next);
    const bool closes = next_indent == indent && (text[next] == '}' || text[next] == ']');
    if (next_indent <= indent && !closes && !in_list) return {end, next_end < text.size()};
    end = next_end;
    last = next_last;
  }
}

/// Completes a piece whose record is text[begin, end).
std::optional<Piece> piece_of(std::string_view text, size_t begin, End end, bool whole, std::string_view fault = {}) {
  size_t stop = std::min(text.find_first_not_of(" \t\r,", end.at), text.size());
  if (!whole && (!end.certain || stop == text.size())) return std::nullopt;
  if (stop < text.size() && text[stop] == '\n') ++stop;
  const std::string_view record = text.substr(begin, end.at - begin);
  return Piece{.record = record, .strict = record, .fault = fault, .bytes = stop};
}

/// Text in a top-level array that starts with no bracket: one value, or a line that is not JSON at all.
std::optional<Piece> loose(std::string_view text, size_t begin, bool whole) {
  size_t end = begin + 1;
  if (text[begin] == '"') {
    while (end < text.size() && text[end] != '"' && !is_line_end(text[end])) {
      end += text[end] == '\\' && end + 1 < text.size() && !is_line_end(text[end + 1]) ? 2 : 1;
    }
    if (end < text.size() && text[end] == '"') ++end;
  } else {
    end = std::min(text.find_first_of(" \t\r\n,]", begin), text.size());
  }
  const std::string_view token = text.substr(begin, end - begin);
  const size_t after = text.find_first_not_of(kBlanks, end);
  const bool is_value = token.starts_with('"') || token == "null" || is_json_literal(token);
  if (is_value && after != npos && (text[after] == ',' || text[after] == ']')) {
    return piece_of(text, begin, {after, true}, whole, kNotAnObject);
  }
  return piece_of(text, begin, malformed_end(text, begin, begin), whole, kNotAnObject);
}

}  // namespace

Framer::Framer(const JsonSettings& settings) : settings_(settings), relaxed_(is_relaxed(settings)) {}

std::optional<size_t> Framer::skip_separators(std::string_view text, bool whole) const {
  constexpr size_t kLookAhead = 4096;
  size_t at = 0;
  size_t mark = 0;  // Kept from one bracket to the next, so that a run of them is searched once.
  while (at < text.size()) {
    const char c = text[at];
    if (c == '{') break;
    if (c == ' ' || c == '\t' || is_line_end(c) || c == ',' || c == ']' || c == kRecordSeparator ||
        c == kEndOfFileMark) {
      ++at;
    } else if (c == '[') {
      // An array is entered unless it closes on its line with values but no object: that is one bad record.
      const size_t limit = std::min(at + 1 + kLookAhead, text.size());
      mark = std::min(text.substr(0, limit).find_first_of("{]\r\n", std::max(mark, at + 1)), limit);
      if (mark == text.size() && !whole) return std::nullopt;
      if (mark < limit && text[mark] == ']' && text.find_first_not_of(kBlanks, at + 1) != mark) break;
      ++at;
    } else if (text.substr(at).starts_with(kByteOrderMark)) {
      at += kByteOrderMark.size();
    } else if (const size_t comment = settings_.comments ? comment_length(text.substr(at)) : 0; comment != npos) {
      if (comment == 0) break;
      at += comment;
    } else {
      if (!whole) return std::nullopt;
      if (text[at + 1] == '*') break;
      at = text.size();
    }
  }
  return at;
}

std::optional<Piece> Framer::next(std::string_view text, bool whole, bool in_array) {
  const std::optional<size_t> begin = skip_separators(text, whole);
  if (!begin || (*begin == text.size() && !whole)) return std::nullopt;
  if (*begin == text.size()) return Piece{.record = text.substr(*begin), .bytes = text.size()};
  if (text[*begin] == '{' || text[*begin] == '[') return bracketed(text, *begin, whole, in_array);
  if (in_array) return loose(text, *begin, whole);
  return piece_of(text, *begin, malformed_end(text, *begin, *begin), whole, kNotAnObject);
}

std::optional<Piece> Framer::bracketed(std::string_view text, size_t begin, bool whole, bool in_array) {
  using enum Closure::How;
  const Closure closure =
      relaxed_ ? make_strict(text.substr(begin), settings_, strict_) : find_closure(text.substr(begin));
  const size_t at = begin + closure.at;
  if (closure.how == closed) {
    const size_t after = text.find_first_not_of(in_array ? kBlanks : " \t,]", at);
    if (after == npos && !whole) return std::nullopt;
    const bool alone = after == npos || std::string_view("\r\n{[,]\x1E\x1A").contains(text[after]) ||
                       (settings_.comments && text[after] == '/');
    if (!alone) {
      return piece_of(text, begin, malformed_end(text, begin, at), whole,
                      text[begin] == '{' ? kTrailingText : kNotAnObject);
    }
    auto piece = piece_of(text, begin, {at, true}, whole, text[begin] == '{' ? "" : kNotAnObject);
    if (piece && relaxed_) piece->strict = strict_.view();
    return piece;
  }
  if (closure.how == ran_out && !whole) return std::nullopt;

  // In an array on one line, the next element shows where one that was never closed should have ended.
  if (in_array && closure.how == broken && closure.depth == 1 && text[at] == '{') {
    const size_t comma = text.find_last_not_of(kBlanks, at - 1);
    if (text[comma] == ',' && line_end(text.substr(0, at), begin) == at) {
      return piece_of(text, begin, {at, true}, whole, kNotClosed);
    }
  }
  auto piece =
      piece_of(text, begin, malformed_end(text, begin, begin), whole, closure.how == too_deep ? kTooDeep : kNotClosed);
  if (piece) piece->unfinished = closure.how == ran_out && text.find_first_not_of(kJsonSpace, piece->bytes) == npos;
  return piece;
}

std::optional<size_t> first_sure_start(std::string_view text) {
  for (size_t at = text.find("\n{"); at != npos; at = text.find("\n{", at + 1)) {
    if (is_sure_start(text, at + 1)) return at + 1;
  }
  return std::nullopt;
}

size_t Framer::last_sure_start(std::string_view text) const {
  constexpr int kMostLines = 2000;
  if (settings_.comments) return 0;
  size_t limit = text.empty() ? 0 : text.size() - 1;
  for (int lines = 0; lines < kMostLines && limit > 0; ++lines) {
    const auto* found = static_cast<const char*>(memrchr(text.data(), '\n', limit));
    if (found == nullptr) break;
    limit = found - text.data();
    if (is_sure_start(text, limit + 1)) return limit + 1;
  }
  return 0;
}

}  // namespace freshet
