// `gen` on tiny files, beside the bare system calls that make the same tree on the same threads: openat, write and
// close of bytes that are ready, with the names ready too.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "bench/kernels/kernel.h"
#include "bench/workspace.h"
#include "datasets/generate.h"
#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/io/descriptor.h"

namespace freshet {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kGeneratedFiles = 20'000;

/// Times `write`, but not the check and the removal of what it wrote.
template <typename Write>
void time_writing(benchmark::State& state, Write write) {
  while (state.KeepRunning()) {
    {
      const Workspace folder(kernel_folder());
      write(folder.path());
      state.PauseTiming();
      const auto is_data = [](const fs::directory_entry& entry) { return entry.path().extension() == ".json"; };
      expect(state, "the count of files",
             std::ranges::count_if(fs::recursive_directory_iterator(folder.path()), is_data), kGeneratedFiles);
    }
    if (!state.skipped()) state.ResumeTiming();
  }
  count_items(state, kGeneratedFiles);
}

void write_by_gen(benchmark::State& state, const char* dataset) {
  const DatasetSpec spec = read_spec(dataset, {.files = kGeneratedFiles});
  Progress progress;
  time_writing(state, [&](const std::string& root) { generate(spec, root, available_threads(), progress); });
}

void write_bare(benchmark::State& state, const char* dataset) {
  const DatasetSpec spec = read_spec(dataset, {.files = kGeneratedFiles});
  const std::string bytes(spec.bytes, 'x');
  const uint64_t run = spec.tree.files_per_folder;
  std::vector<std::string> names;
  names.reserve(kGeneratedFiles);
  for (uint64_t file = 0; file < kGeneratedFiles; ++file) names.push_back(fs::path(spec.tree.path(file)).filename());
  time_writing(state, [&](const std::string& root) {
    for_each_index(kGeneratedFiles / run, available_threads(), [&](size_t index) {
      const fs::path path = (fs::path(root) / spec.tree.path(index * run)).parent_path();
      fs::create_directories(path);
      const Descriptor folder(::open(path.c_str(), O_PATH | O_CLOEXEC));
      for (uint64_t file = index * run; file < (index + 1) * run; ++file) {
        const Descriptor out(::openat(folder.get(), names[file].c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
        if (!out || (!bytes.empty() && ::write(out.get(), bytes.data(), bytes.size()) < 0))
          fail_system("write", names[file]);
      }
    });
  });
}

[[maybe_unused]] const bool kGeneratorRegistered = [] {
  for (const char* dataset : {"tiny-json", "empty"}) {
    const std::string name = std::string("gen/") + dataset;
    benchmark::RegisterBenchmark(name + "/freshet", write_by_gen, dataset)->UseRealTime();
    benchmark::RegisterBenchmark(name + "/bare", write_bare, dataset)->UseRealTime();
  }
  return true;
}();

}  // namespace
}  // namespace freshet
