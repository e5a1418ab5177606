#include "bench/workspace.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <ranges>
#include <thread>
#include <vector>

#include "engine/base/error.h"

namespace freshet {
namespace {

constexpr size_t kRemovers = 8;
constexpr size_t kFilesOfARemover = 2048;

/// A disk that discards freed blocks makes each unlink wait for it, so threads share the files of a large tree. The
/// last few are left.
void unlink_most_files(const std::string& folder) try {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) files.push_back(entry.path());
    if (files.size() < kRemovers * kFilesOfARemover) continue;
    std::vector<std::jthread> removers;
    removers.reserve(kRemovers);
    for (const auto share : std::views::chunk(files, kFilesOfARemover)) {
      removers.emplace_back([share] {
        for (const std::string& file : share) ::unlink(file.c_str());
      });
    }
    removers.clear();
    files.clear();
  }
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the caller removes what is left.
}

}  // namespace

Workspace::Workspace(const std::string& parent) {
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(parent, error);
  if (!error) std::filesystem::create_directories(absolute, error);
  if (error) fail_system("use the folder", parent, error.value());
  path_ = absolute / "freshet-bench-XXXXXX";
  if (::mkdtemp(path_.data()) == nullptr) fail_system("make a folder in", parent);
}

Workspace::~Workspace() {
  unlink_most_files(path_);
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace freshet
