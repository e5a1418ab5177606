#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/ledger/file_record.h"

namespace freshet {

/// One file to read. A batch has hundreds of thousands, nearly all of them new, so a new one is kept small.
struct WorkFile {
  std::string path;
  /// Null for the first file of its name. Otherwise its generation and label and, if `bytes` is not 0, the part that is
  /// already in the table: the file must still start with those bytes, and only the rest is loaded.
  std::shared_ptr<const FileRecord> known;
  /// For a file that is new under its name: the inode that was listed, and the file clock's time before that.
  uint64_t listed_inode = 0;
  int64_t listed_ns = 0;
  /// Whether the rows that the table holds under its label go once it has loaded.
  bool replaces = false;
  /// The stored bytes that are to be read, or 0 if the listing did not ask.
  uint64_t listed_bytes = 0;

  /// A loaded file, to be read again from its start.
  static WorkFile replacing(const FileRecord& old) {
    const FileRecord kept{.path = old.path, .generation = old.generation, .label = old.label};
    return {.path = old.path, .known = std::make_shared<FileRecord>(kept), .replaces = true};
  }

  /// The record that reading it starts from.
  FileRecord record() const { return known ? *known : FileRecord{.path = path}; }
};

/// One batch, as planned.
struct Work {
  /// In path order, which decides the order of new columns.
  std::vector<WorkFile> files;
  /// Changes to the ledger that need no reading: touched, renamed and freed files. They are committed whatever becomes
  /// of `files`, whose records override them.
  std::vector<FileRecord> settled;
};

}  // namespace freshet
