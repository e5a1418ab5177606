#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/ingest/work.h"

namespace freshet {

/// The files of a batch from `begin` up to `end`, which one task reads.
struct FileSlice {
  uint32_t begin = 0;
  uint32_t end = 0;
  /// About the bytes that take as long to read.
  uint64_t weight = 0;
};

/// Cuts a batch into slices of about equal weight, the heaviest first. Files stay in order, so that a partition's rows
/// go to few data files, and none is cut. With `tasks` at 0 there are as many as fill the slots evenly.
std::vector<FileSlice> slice_files(std::span<const WorkFile> files, bool are_remote, unsigned slots, unsigned tasks);

}  // namespace freshet
