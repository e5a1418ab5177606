#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace freshet {

/// Where figures were measured.
struct Machine {
  std::string cpu;
  /// Those that this process may use.
  unsigned threads = 0;
  /// The widest of "avx512", "avx2", "sve" and "neon" that the processor has, or empty.
  std::string simd;
  uint64_t memory_bytes = 0;
  std::string kernel;
  std::string data_filesystem;
  std::string output_filesystem;
};

/// The folders exist.
Machine describe_machine(const std::string& data_folder, const std::string& output_folder);

/// This build. The commit ends in "-dirty" if tracked files other than results differed from it, and is empty outside a
/// Git checkout.
std::string_view built_version();
std::string_view built_commit();

}  // namespace freshet
