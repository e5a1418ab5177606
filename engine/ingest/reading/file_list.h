#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/base/progress.h"
#include "engine/ingest/holds.h"
#include "engine/ingest/settings.h"
#include "engine/ingest/work.h"

namespace freshet {

/// What a first load of a source would read.
struct FileList {
  std::string root;
  /// In path order.
  std::vector<WorkFile> files;
  /// Of each file's text. A compressed file's is a guess.
  std::vector<uint64_t> text_bytes;
  /// The files that will not be opened.
  std::vector<Hold> holds;
};

/// Throws if the source cannot be listed, or Stopped.
FileList list_files_to_read(const LoadSettings& settings, Progress& progress);

}  // namespace freshet
