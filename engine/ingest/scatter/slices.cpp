#include "engine/ingest/scatter/slices.h"

#include <algorithm>
#include <functional>

#include "engine/base/units.h"

namespace freshet {
namespace {

// What opening a file, or asking for an object, costs.
constexpr uint64_t kLocalFileWeight = 8 * kKiB;
constexpr uint64_t kObjectWeight = 64 * kKiB;
/// Less is not worth a task and a data file of its own.
constexpr uint64_t kLeastSliceWeight = 16 * kMiB;
/// Some seconds of work, which fill a data file, and are no great loss if they must be done again.
constexpr uint64_t kMostSliceWeight = kGiB;

uint64_t slices_for(uint64_t weight, uint64_t slots) {
  const uint64_t waves = (weight - 1) / (slots * kMostSliceWeight) + 1;
  return std::clamp<uint64_t>(weight / kLeastSliceWeight, 1, waves * slots);
}

}  // namespace

std::vector<FileSlice> slice_files(std::span<const WorkFile> files, bool are_remote, unsigned slots, unsigned tasks) {
  const auto weight_of = [&](size_t file) {
    return files[file].listed_bytes + (are_remote ? kObjectWeight : kLocalFileWeight);
  };
  uint64_t weight_left = 0;
  for (size_t file = 0; file < files.size(); ++file) weight_left += weight_of(file);
  if (files.empty()) return {};

  std::vector<FileSlice> slices;
  uint64_t slices_left =
      std::min<uint64_t>(files.size(), tasks != 0 ? tasks : slices_for(weight_left, std::max(slots, 1U)));
  for (uint32_t file = 0; file < files.size(); --slices_left) {
    FileSlice& slice = slices.emplace_back(file);
    const uint64_t wanted = weight_left / slices_left;
    do {
      slice.weight += weight_of(file++);
    } while (file + slices_left <= files.size() && slice.weight + weight_of(file) / 2 <= wanted);
    slice.end = file;
    weight_left -= slice.weight;
  }
  std::ranges::stable_sort(slices, std::greater(), &FileSlice::weight);
  return slices;
}

}  // namespace freshet
