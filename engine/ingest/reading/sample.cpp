#include "engine/ingest/reading/sample.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/ingest/pass.h"

namespace freshet {
namespace {

constexpr uint64_t kLeastShareBytes = 512 * kKiB;
constexpr size_t kMostSampledFiles = 4096;
constexpr size_t kFilesATurn = 256;

/// Ends a pass that has read its share.
struct Enough {
  Evidence evidence;
};

/// Drops rows, and throws Enough once it has had its share of bytes, if it has a share.
class Taster final : public Destination {
 public:
  explicit Taster(std::optional<uint64_t> share) : share_(share) {}

  std::unique_ptr<PartWriter> open(const Type& /*schema*/, size_t /*memory_bytes*/) override {
    return std::make_unique<Writer>(share_);
  }

 private:
  struct Writer final : PartWriter {
    explicit Writer(std::optional<uint64_t>& share) : left(share) {}

    void locate(std::span<const Span> spans) override {
      text_bytes = 0;
      for (const Span& span : spans) text_bytes += span.end - span.begin;
    }
    // A typed file's spans count rows, so its chunks are measured instead.
    void write(RowBuilder& rows, Column& chunk) override {
      if (!left) return;
      const uint64_t bytes = std::max<uint64_t>(text_bytes, chunk.used_bytes() / 2);
      *left -= std::min(*left, bytes);
      if (*left <= bytes / 2) throw Enough{rows.evidence()};
    }
    void close() override {}
    void keep() override {}

    std::optional<uint64_t>& left;
    uint64_t text_bytes = 0;
  };

  std::optional<uint64_t> share_;
};

/// Files that fail are left out, since they must leave no trace in the schema. With a share, the job has one thread.
Evidence evidence_of(const Job& job, Pass pass, std::optional<uint64_t> share, FileOutcomes& outcomes,
                     Progress& progress) {
  for (;;) {
    Evidence evidence;
    Taster taster(share);
    try {
      for (const PassResult& result : run_pass(job, pass, {}, outcomes, taster, progress)) {
        evidence.merge(result.evidence);
      }
    } catch (Enough& enough) {
      evidence = std::move(enough.evidence);
    }
    if (std::erase_if(pass.files, [&](uint32_t file) { return outcomes.has_failed(file); }) == 0) return evidence;
    if (pass.files.empty()) return {};
  }
}

/// A file that is still being written shows its types too.
Job tasting(Job job) {
  job.read.settle = job.read.open_file_wait = {};
  return job;
}

}  // namespace

Evidence sample_evidence(const Job& job, std::span<const uint64_t> text_bytes, uint64_t sample_bytes,
                         Progress& progress) {
  const size_t all = text_bytes.size();
  uint64_t starts_bytes = 0;
  for (const uint64_t bytes : text_bytes) starts_bytes += std::min(bytes, kLeastShareBytes);
  const size_t affordable = sample_bytes / std::max<uint64_t>(starts_bytes / std::max<size_t>(all, 1), 1);
  const size_t count = std::min(all, std::clamp<size_t>(affordable, 2, kMostSampledFiles * (1 + sample_bytes / kGiB)));

  std::vector<WorkFile> files;
  std::vector<Pass> turns(1);
  size_t large = 0;
  uint64_t left_bytes = sample_bytes;
  for (uint32_t place = 0; place < count; ++place) {
    const size_t index = count == 1 ? 0 : place * (all - 1) / (count - 1);
    files.push_back(job.files[index]);
    if (text_bytes[index] > kLeastShareBytes) {
      turns.insert(turns.begin(), {.files = {place}});
      ++large;
      continue;
    }
    left_bytes -= std::min(left_bytes, text_bytes[index]);
    if (turns.back().files.size() == kFilesATurn) turns.emplace_back();
    turns.back().files.push_back(place);
  }

  Job sample = tasting(job);
  sample.files = files;
  sample.resources.threads = 1;
  const uint64_t share = std::max(kLeastShareBytes, left_bytes / std::max<size_t>(large, 1));
  FileOutcomes outcomes(files.size(), job.resources.threads);
  std::vector<Evidence> found(turns.size());
  for_each_index(turns.size(), job.resources.threads, [&](size_t turn) {
    if (turns[turn].files.empty()) return;
    found[turn] = evidence_of(sample, turns[turn], turn < large ? share : sample_bytes, outcomes, progress);
  });
  Evidence evidence;
  for (const Evidence& part : found) evidence.merge(part);
  return evidence;
}

Evidence whole_evidence(const Job& job, Progress& progress) {
  constexpr size_t kFilesAPass = 50'000;
  Evidence evidence;
  FileOutcomes outcomes(job.files.size(), job.resources.threads);
  for (size_t first = 0; first < job.files.size(); first += kFilesAPass) {
    Pass pass{.files = std::vector<uint32_t>(std::min(kFilesAPass, job.files.size() - first))};
    std::ranges::iota(pass.files, first);
    evidence.merge(evidence_of(tasting(job), std::move(pass), std::nullopt, outcomes, progress));
  }
  return evidence;
}

}  // namespace freshet
