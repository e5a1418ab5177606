#include "engine/ingest/text_cutter.h"

#include <simdutf.h>

#include <algorithm>
#include <cstring>

#include "engine/base/error.h"
#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/formats/json/brackets.h"

namespace freshet {
namespace {

/// How much of an oversized record its bad record keeps.
constexpr size_t kKeptOfOversized = kMiB;
/// How far a format may look back to tell that an oversized record has ended.
constexpr size_t kLookBack = 256;
constexpr size_t kLargeRecord = 4 * kMiB;
constexpr size_t kOrcHeadBytes = 32;

Extent extent_of(std::string_view text) { return {text.size(), count_byte(text, '\n')}; }

/// Each magic comes with a byte that text does not have, so that a header such as PAR1,PAR2 is safe.
void refuse_binary(std::string_view head) {
  if (head.starts_with("PAR1\x15")) fail("it is a Parquet file; name it .parquet, or give --format parquet");
  if (head.starts_with("Obj\x01")) fail("it is an Avro file; name it .avro, or give --format avro");
  if (head.starts_with("ORC") && head.substr(0, kOrcHeadBytes).contains('\0'))
    fail("it is an ORC file; name it .orc, or give --format orc");
}

}  // namespace

std::optional<Shortcut> Shortcut::find(std::string_view piece, Framing& format, const Dialect& dialect) {
  constexpr int kGuesses = 8;
  if (format.is_binary()) return std::nullopt;
  const InStage stage(Stage::split);
  // The longer probe is for long records.
  for (const size_t probe_bytes : {piece.size() / 64, piece.size() / 8}) {
    const std::string_view probe = piece.substr(0, probe_bytes);
    const bool has_lines = probe.contains('\n');
    size_t mark = probe.find(has_lines ? '\n' : '{');
    for (int guess = 0; guess < kGuesses && mark < probe.size() / 2; ++guess) {
      const size_t from = mark + (has_lines ? 1 : 0);
      const size_t start = from + format.cut(dialect, probe.substr(from)).bytes;
      if (start > probe.size() / 2) {
        return Shortcut{piece.size() - probe.size(), piece.size() - start, format.cut(dialect, piece.substr(start))};
      }
      mark = probe.find(probe[mark], mark + 1);
    }
  }
  return std::nullopt;
}

TextCutter::TextCutter(const ReadSettings& settings, std::string_view name, uint64_t offset, const Resume& resume)
    : settings_(settings),
      name_(name),
      format_(format_for(settings, name)),
      resume_(resume),
      offset_(offset),
      had_records_(resume.offset > 0) {
  if (format_ == FormatName::unknown) fail("the extension of {} names no format; --format settles it", printable(name));
}

void TextCutter::take(std::string_view piece, bool last, Formats& formats, Block& block,
                      const std::optional<Shortcut>& shortcut) {
  const InStage stage(Stage::split);
  shortcut_ = shortcut;
  block.asides.clear();
  block.text.reset();
  block.first_row.reset();
  block.format = format_;
  Framing& format = formats[format_];
  std::string_view text = decode(piece, last, format, block);
  if (last || pauses_ || text.size() >= look_again_at_) {
    const bool ready =
        find_dialect(text, last, format, block) && pass_loaded(text, last) && pass_oversized(text, last, format);
    if (ready) hand_out(text, last, format, block);
    // Looking only when the pending text has doubled keeps the time for a very large record linear.
    look_again_at_ = std::min<size_t>(2 * text.size(), settings_.max_record_bytes + 1);
  }
  if (block.dialect != dialect_) block.dialect = dialect_;
  keep(text, block);
}

/// The pending text followed by `piece` as UTF-8. It lies in `block`, or else in `pending_` and nowhere else.
std::string_view TextCutter::decode(std::string_view piece, bool last, const Framing& format, Block& block) {
  if (!std::exchange(started_, true) && !format.is_binary()) {
    refuse_binary(piece);
    const Encoding encoding =
        encoding_of(piece, settings_.encoding.empty() ? format.stated_encoding(piece) : settings_.encoding);
    if (!encoding.name.empty()) transcoder_ = std::make_unique<Transcoder>(encoding.name);
    piece.remove_prefix(encoding.mark_bytes);
    offset_ += encoding.mark_bytes;
  }
  // Growing by doubling would hold two copies of a record near the limit. Room that is never written costs nothing.
  if (pending_.size() > kLargeRecord)
    pending_.reserve(settings_.max_record_bytes + 4 * uint64_t{settings_.chunk_bytes});
  if (transcoder_) {
    pending_.reserve(1);
    transcoder_->convert(piece, last, pending_);
  } else if (pending_.empty()) {
    return piece;
  } else if (pending_.size() <= Block::kHeadroom) {
    char* start = block.storage.data() + Block::kHeadroom - pending_.size();
    std::memcpy(start, pending_.data(), pending_.size());
    const std::string_view joined(start, pending_.size() + piece.size());
    pending_.clear();
    return joined;
  } else {
    pending_.append(piece);
  }
  return pending_.view();
}

void TextCutter::keep(std::string_view rest, Block& block) {
  if (!pending_.empty()) {
    if (!block.text && rest.size() == pending_.size()) return;
    // The block takes the memory that its text lies in.
    block.storage.swap(pending_);
    pending_.clear();
  }
  pending_.append(rest);
}

void TextCutter::advance(std::string_view& text, Extent extent) {
  text.remove_prefix(extent.bytes);
  offset_ += extent.bytes;
  line_ += extent.lines;
  had_records_ |= extent.has_records;
}

bool TextCutter::find_dialect(std::string_view& text, bool last, Framing& format, Block& block) {
  if (dialect_) return true;
  dialect_ = format.sniff(text, last, name_, resume_.dialect);
  // A quiet log may never be long enough to be sure of, so its finished lines decide, as if it were closed.
  if (!dialect_ && pauses_ && (format_ == FormatName::json || format_ == FormatName::csv) && text.contains('\n')) {
    dialect_ = format.sniff(text.substr(0, text.rfind('\n') + 1), true, name_, resume_.dialect);
  }
  if (!dialect_) {
    if (text.size() > settings_.max_record_bytes) {
      fail("no header ends within its first {}", format_bytes(settings_.max_record_bytes));
    }
    return false;
  }
  if (dialect_->body_offset > 0 && !format.is_binary()) require_utf8(text.substr(0, dialect_->body_offset), 1);
  if (offset_ >= resume_.offset) {
    for (const Dialect::Title& title : dialect_->titles) {
      block.asides.push_back({offset_, title.line, title.text, "a title above the header"});
    }
  }
  advance(text, {dialect_->body_offset, dialect_->body_line - 1});
  return true;
}

bool TextCutter::pass_loaded(std::string_view& text, bool last) {
  if (resume_.offset == 0 || offset_ > resume_.offset) return true;
  const std::string_view loaded = text.substr(0, resume_.offset - offset_);
  if (!loaded.empty()) loaded_ends_in_return_ = loaded.ends_with('\r');
  advance(text, {loaded.size(), 0});
  line_ = resume_.line;
  if (text.empty() || (text == "\r" && !last)) return false;
  if (resume_.ending == Ending::unterminated) {
    // The line end that completes the last loaded record is no blank line.
    const size_t bytes = text.starts_with("\r\n") ? 2 : text.starts_with('\n') || text.starts_with('\r') ? 1 : 0;
    advance(text, {bytes, bytes > 0 ? 1U : 0U});
  } else if (format_ == FormatName::text && settings_.records.text.separator.empty() && loaded_ends_in_return_ &&
             text.starts_with('\n')) {
    advance(text, {1, 0});  // Nor is the second half of a CRLF.
  }
  resume_.offset = 0;
  return true;
}

bool TextCutter::pass_oversized(std::string_view& text, bool last, Framing& format) {
  if (!in_oversized_) return true;
  std::optional<size_t> next = format.after_oversized(*dialect_, text);
  // A format may wait for a surer sign than a line end, and would pass over sound records meanwhile.
  if (const size_t newline = text.find('\n'); oversized_is_line_ && newline != std::string_view::npos)
    next = newline + 1;
  in_oversized_ = !next;
  advance(text, extent_of(text.substr(
                    0, next.value_or(last ? text.size() : text.size() - std::min(text.size(), kLookBack)))));
  return next || last;
}

Extent TextCutter::whole_records(std::string_view text, Framing& format) const {
  if (shortcut_ && text.size() > shortcut_->start) {
    const Extent head = format.cut(*dialect_, text.substr(0, text.size() - shortcut_->probe_end));
    if (head.bytes == text.size() - shortcut_->start) {
      return {head.bytes + shortcut_->extent.bytes, head.lines + shortcut_->extent.lines,
              head.has_records || shortcut_->extent.has_records};
    }
  }
  return format.cut(*dialect_, text);
}

void TextCutter::hand_out(std::string_view& text, bool last, Framing& format, Block& block) {
  Extent whole = last && text.size() <= settings_.max_record_bytes ? Extent{text.size()} : whole_records(text, format);
  if (whole.bytes == 0 && text.size() > settings_.max_record_bytes) {
    const std::string_view start = text.substr(0, std::min<size_t>(kKeptOfOversized, settings_.max_record_bytes));
    block.asides.push_back({offset_, line_, std::string(start.substr(0, start.find('\n', 1))),
                            formatted("the record is past the limit of {}, which --memory sets, or never ends; only "
                                      "its start is kept here",
                                      format_bytes(settings_.max_record_bytes))});
    in_oversized_ = true;
    oversized_is_line_ = !text.substr(0, settings_.max_record_bytes).contains('\n');
    if (pass_oversized(text, last, format)) hand_out(text, last, format, block);
    return;
  }
  if (last) whole = {text.size(), 0};
  if (whole.bytes == 0 && !last) return;
  block.text = Text{text.substr(0, whole.bytes), offset_, line_, last};
  if (last) format.check_end(*dialect_, *block.text, had_records_);
  advance(text, whole);
}

void check_encoding(const Block& block, const Framing& format) {
  if (format.is_binary()) return;
  const InStage stage(Stage::split);
  const std::string_view all = block.text->bytes;
  for (std::string_view rest = all;;) {
    const auto [error, valid] = simdutf::validate_utf8_with_errors(rest.data(), rest.size());
    if (error == simdutf::SUCCESS) return;
    rest.remove_prefix(valid);
    const auto* after = std::find_if(rest.begin() + 1, rest.end(), starts_character);
    const bool ends_line = after == rest.end() || *after == '\n' || *after == '\r';
    if (error != simdutf::TOO_SHORT || !ends_line || !format.rejects_cut_lines()) {
      return require_utf8(rest, block.text->line + count_byte(all.substr(0, all.size() - rest.size()), '\n'));
    }
    rest = {after, rest.end()};
  }
}

}  // namespace freshet
