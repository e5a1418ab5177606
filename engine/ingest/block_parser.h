#pragma once

#include <functional>

#include "engine/formats/typed/batch_loader.h"
#include "engine/ingest/file_facts.h"
#include "engine/ingest/pass.h"
#include "engine/ingest/text_cutter.h"

namespace freshet {

/// Parses the blocks that one thread of a pass has read, and encodes their rows into parts.
class BlockParser {
 public:
  /// What it refers to outlives the parser.
  struct Context {
    const Job& job;
    const Pass& pass;
    const ValueReader& values;
    FileOutcomes& outcomes;
    Formats& formats;
    Block& block;
    /// Throws if the pass is to end.
    std::function<void()> check_stop;
  };
  BlockParser(const Context& context, const Evidence& evidence, Destination& destination, size_t writer_bytes);

  /// Takes what the pass wants of the context's block, which is of this file.
  void parse(uint32_t index, const FileVersion& version, bool small);
  /// Encodes the rows so far.
  void flush() { parts_.flush(); }
  /// After the last block of a small file.
  void end_small_file() {
    if (rows_.is_ready()) parts_.flush();
  }
  PassResult finish();

 private:
  bool take_stride(uint32_t index, const FileVersion& version, bool small, auto&& build);
  void set_aside(const FileFacts& facts, const std::vector<Span>* wanted);
  void parse_text(const FileFacts& facts, const FileVersion& version, Text text, bool small);
  void decode(FileFacts& facts, const FileVersion& version, const Text& text, bool small);
  void load_rows(FileFacts& facts, const FileVersion& version, uint64_t first_row, bool small);
  void note_end(uint32_t index, uint64_t lines, Ending ending);

  const Job& job_;
  const Pass& pass_;
  FileOutcomes& outcomes_;
  Formats& formats_;
  Block& block_;
  std::function<void()> check_stop_;
  FactFinder facts_;
  RowBuilder rows_;
  PartMaker parts_;
  BatchLoader loader_;
};

}  // namespace freshet
