#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/program.h"

namespace freshet {

/// A build of Freshet, and the name of its series.
struct BenchProgram {
  std::string name;
  std::string path;
};

/// What the user says about a benchmark, beside its scenario.
struct BenchSettings {
  /// The Freshet that is measured.
  std::string program = freshet_program();
  /// If there are any, each case runs these in turn in place of `program`, with no peer, twin, variant or ceiling. The
  /// first is the subject, and the others are variants.
  std::vector<BenchProgram> contenders;
  std::string python = "python";
  /// Output goes in a new folder below this, which is removed at the end.
  std::string folder = "/dev/shm";
  /// The same, for the cases that name their `storage`.
  std::string tmpfs_folder = "/dev/shm";
  std::string disk_folder = "/var/tmp";
  /// Where datasets are kept, each in a folder of its own, and reused. If empty they go with the output.
  std::string data_folder;
  /// The user's own files, in place of every dataset. They are only read.
  std::string source;
  /// Multiplies each dataset's bytes; for one that states the size of a file, its count of files.
  double scale = 1;
  std::optional<uint64_t> seed;

  /// At least 1.
  uint64_t scaled(uint64_t amount) const {
    return static_cast<uint64_t>(std::max(1.0, std::round(static_cast<double>(amount) * scale)));
  }
};

}  // namespace freshet
