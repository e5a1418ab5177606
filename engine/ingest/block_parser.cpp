#include "engine/ingest/block_parser.h"

#include <algorithm>

#include "engine/base/stages.h"
#include "engine/formats/parse_text.h"

namespace freshet {

BlockParser::BlockParser(const Context& context, const Evidence& evidence, Destination& destination,
                         size_t writer_bytes)
    : job_(context.job),
      pass_(context.pass),
      outcomes_(context.outcomes),
      formats_(context.formats),
      block_(context.block),
      check_stop_(context.check_stop),
      facts_(job_),
      rows_(job_.rules, context.values, evidence),
      parts_(rows_, destination, writer_bytes),
      loader_(rows_) {}

/// Has `build` add a stride to the builder and return its span, and encodes the chunk when it is due.
bool BlockParser::take_stride(uint32_t index, const FileVersion& version, bool small, auto&& build) {
  const uint64_t generation = rows_.generation();
  Span span;
  const bool built = outcomes_.attempt(index, version, [&] { span = build(); });
  if (!built || rows_.generation() != generation) outcomes_.note_taught(index);
  if (!built) return false;
  parts_.add(span);
  if (small ? rows_.is_full() : rows_.is_ready()) parts_.flush();
  return true;
}

void BlockParser::parse(uint32_t index, const FileVersion& version, bool small) {
  FileFacts& facts = facts_.of(index, outcomes_.records[index], version);
  facts.member = block_.member;
  const auto* wanted = pass_.is_redo() ? &pass_.redo.at(index) : nullptr;
  if (block_.first_row) return load_rows(facts, version, *block_.first_row, small);
  if (!block_.asides.empty()) set_aside(facts, wanted);
  if (!block_.text) return;
  if (!outcomes_.attempt(index, version, [&] { check_encoding(block_, formats_[block_.format]); })) return;

  const Text& all = *block_.text;
  if (is_typed(block_.format)) return decode(facts, version, all, small);
  if (wanted == nullptr) return parse_text(facts, version, all, small);
  const uint64_t end = all.offset + all.bytes.size();
  for (auto span = std::ranges::upper_bound(*wanted, all.offset, {}, &Span::end);
       span != wanted->end() && span->begin < std::max(end, all.offset + 1); ++span) {
    const uint64_t from = std::max(span->begin, all.offset);
    const uint64_t to = std::min(span->end, end);
    const uint64_t line = from == all.offset ? all.line : span->line;
    parse_text(facts, version, {all.bytes.substr(from - all.offset, to - from), from, line, all.last && to == end},
               small);
  }
}

void BlockParser::set_aside(const FileFacts& facts, const std::vector<Span>* wanted) {
  for (const Block::Aside& aside : block_.asides) {
    const auto covers = [&](const Span& span) { return span.begin <= aside.offset && aside.offset < span.end; };
    if (wanted != nullptr && std::ranges::none_of(*wanted, covers)) continue;
    rows_.begin_stride(facts, aside.offset, aside.offset);
    rows_.reject(aside.line, aside.text, aside.reason);
    parts_.add({facts.index, aside.offset, aside.offset + 1, aside.line, rows_.end_stride(aside.text.size())});
  }
}

/// A small file reaches the encoder only once it is wholly parsed, unless memory forbids.
void BlockParser::parse_text(const FileFacts& facts, const FileVersion& version, Text text, bool small) {
  Format& format = formats_.parser(block_.format);
  KeptStride kept{};
  do {
    const Text before = text;
    const bool parsed = take_stride(facts.index, version, small, [&] {
      kept = parse_stride(format, *block_.dialect, facts, text, rows_);
      return Span{facts.index, before.offset, std::max(text.offset, before.offset + 1), before.line, kept.counts};
    });
    if (!parsed) return;
  } while (!text.bytes.empty());
  if (text.last) note_end(facts.index, text.line - 1, kept.stride.ending);
}

void BlockParser::decode(FileFacts& facts, const FileVersion& version, const Text& text, bool small) {
  TypedFormat& format = formats_.typed(block_.format);
  const Provenance provenance{facts_.root(), job_.files[facts.index].path, version.mtime_ns};
  std::unique_ptr<Batches> batches;
  bool has_rows = true;
  const auto next_batch = [&] {
    const InStage stage(Stage::parse);
    if (!batches) batches = format.decode(*block_.dialect, text, provenance);
    if (has_rows = batches->next(block_.batch); has_rows) block_.batch.finish(job_.read.records.truncate_nanos);
  };
  uint64_t row = text.line - 1;
  while (!outcomes_.has_failed(facts.index) && outcomes_.attempt(facts.index, version, next_batch) && has_rows) {
    load_rows(facts, version, row, small);
    row += block_.batch.rows().length;
    check_stop_();
  }
  if (text.last) note_end(facts.index, row, format.ending(text.bytes));
}

/// Loads what is wanted of the block's batch. One with no rows still brings its columns.
void BlockParser::load_rows(FileFacts& facts, const FileVersion& version, uint64_t first_row, bool small) {
  const size_t rows = block_.batch.rows().length;
  const Span all{facts.index, block_.row_base + first_row, block_.row_base + first_row + std::max<size_t>(rows, 1)};
  const std::span<const Span> wanted = pass_.is_redo() ? pass_.redo.at(facts.index) : std::span<const Span>(&all, 1);
  for (auto span = std::ranges::upper_bound(wanted, all.begin, {}, &Span::end);
       span != wanted.end() && span->begin < all.end; ++span) {
    const uint64_t to = std::min(span->end, all.end);
    for (uint64_t from = std::max(span->begin, all.begin); from < to;) {
      const size_t count = std::min<uint64_t>(to - from, rows_.stride_records());
      const bool loaded = take_stride(facts.index, version, small, [&] {
        const BatchRows stride{block_.batch, block_.row_base, first_row + 1, from - all.begin, std::min(count, rows)};
        return Span{facts.index, from, from + count, 0, loader_.load(stride, facts)};
      });
      if (!loaded) return;
      from += count;
    }
  }
}

void BlockParser::note_end(uint32_t index, uint64_t lines, Ending ending) {
  if (pass_.is_redo()) return;
  outcomes_.records[index].lines = lines;
  outcomes_.records[index].ending = ending;
}

PassResult BlockParser::finish() {
  PassResult result;
  parts_.finish(result.parts, result.redo);
  result.evidence = std::move(rows_.evidence());
  return result;
}

}  // namespace freshet
