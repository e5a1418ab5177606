// The CSV scanner alone, which finds records and fields: on each SIMD target that this processor has, and without SIMD.

// As in engine/formats/csv/simd_pass.cpp, so that both name the same targets.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_RVV)
#include <hwy/targets.h>

#include "bench/kernels/kernel.h"
#include "engine/formats/csv/scanner.h"

namespace freshet {
namespace {

using csv::Scanner;

constexpr int64_t kNoSimd = 0;
constexpr size_t kStrideBytes = 65'536;

void scan(benchmark::State& state, const std::string& dataset, int64_t target) {
  const SampleFile file(read_spec(dataset));
  const csv::Syntax syntax = {.separator = ","};
  Scanner scanner(target == kNoSimd ? Scanner::Method::exact : Scanner::Method::fastest);
  hwy::SetSupportedTargetsForTest(target);
  uint64_t records = 0;
  while (state.KeepRunning()) {
    records = 0;
    for (std::string_view text = file.text.view(); !text.empty(); records += scanner.records().size()) {
      text.remove_prefix(scanner.scan(syntax, text, {SIZE_MAX, kStrideBytes, SIZE_MAX}).offset);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  expect(state, "the count of lines", records, file.tally.rows + 1);
  count_bytes(state, file.text.size());
}

[[maybe_unused]] const bool kScannerRegistered = [] {
  for (const std::string dataset : {"large-csv", "quoted-csv"}) {
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      benchmark::RegisterBenchmark("scan/" + dataset + '/' + hwy::TargetName(target), scan, dataset, target);
    }
    benchmark::RegisterBenchmark("scan/" + dataset + "/exact", scan, dataset, kNoSimd);
  }
  return true;
}();

}  // namespace
}  // namespace freshet
