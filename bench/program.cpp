#include "bench/program.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <ranges>
#include <vector>

#include "engine/io/paths.h"

namespace freshet {
namespace {

/// Empty if this code is in the running program itself.
std::string own_library() {
  static constexpr char kHere = 0;
  Dl_info symbol = {};
  void* object = nullptr;
  const bool is_found = ::dladdr1(&kHere, &symbol, &object, RTLD_DL_LINKMAP) != 0;
  return is_found ? static_cast<const link_map*>(object)->l_name : "";
}

}  // namespace

std::string freshet_program() {
  const std::string library = own_library();
  if (library.empty()) return "/proc/self/exe";
  std::vector<std::string> folders;
  // Up to the prefix of lib/python3.12/site-packages/freshet.
  for (const char* below : {".", "bin", "..", "../bin", "../..", "../../../../bin"}) {
    folders.push_back(join_path(parent_of(canonical_path(library)), below));
  }
  const char* const path = std::getenv("PATH");
  for (const auto folder : std::views::split(std::string_view(path == nullptr ? "" : path), ':')) {
    if (!folder.empty()) folders.emplace_back(folder.begin(), folder.end());
  }
  for (const std::string& folder : folders) {
    const std::string program = join_path(folder, "freshet");
    std::error_code absent;
    if (std::filesystem::is_regular_file(program, absent) && ::access(program.c_str(), X_OK) == 0) {
      return canonical_path(program);
    }
  }
  return "freshet";
}

}  // namespace freshet
