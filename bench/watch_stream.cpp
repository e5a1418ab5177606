// A watch prints a line for each batch once its commit is durable, with the time that the batch took. The moment at
// which that line is read is the only clock reading taken, so the watch runs just as it does for a user.

#include "bench/watch_stream.h"

#include <csignal>
#include <future>
#include <map>

#include "datasets/layout.h"
#include "engine/base/formatted.h"

namespace freshet {

Stream feed(WatchSite& site, const DatasetSpec& spec, double files_per_second, Progress& progress) {
  Stream stream = {spec};
  stream.arrivals.reserve(spec.tree.files);
  const std::string& folder = site.dataset_folder();
  const std::string prefix = folder.substr(site.source().size() + 1) + "/";
  const auto arrive = [&](const Arrival& arrival) { stream.arrivals.emplace_back(arrival).path.insert(0, prefix); };

  const BenchClock::time_point start = BenchClock::now();
  const double cpu_before = site.watch().cpu_seconds();
  auto reports = std::async(std::launch::async, [&] { return site.listen(spec.tree.files); });
  try {
    stream.manifest = replay(spec, folder, {files_per_second}, arrive, progress);
  } catch (...) {
    site.watch().signal(SIGKILL);  // Or `reports` would wait for files that never come.
    throw;
  }
  stream.batches = reports.get();
  stream.cpu_seconds = site.watch().cpu_seconds() - cpu_before;
  stream.seconds = FractionalSeconds(BenchClock::now() - start).count();
  return stream;
}

void Audit::report(BenchSample& sample) const {
  if (missed > 0) sample.faults.push_back(formatted("the table lacks {}", counted(missed, "file")));
  if (doubled > 0) sample.faults.push_back(formatted("the table took {} more than once", counted(doubled, "file")));
}

Audit audit(std::span<const Stream> streams, const CommittedFiles& committed) {
  Audit result;
  uint64_t expected_names = 0;
  for (const Stream& stream : streams) {
    const RowLayout layout(stream.spec);
    for (uint64_t file = 0; file < stream.arrivals.size(); ++file) {
      const auto found = committed.find(stream.arrivals[file].path);
      if (found == committed.end()) {
        ++result.missed;
        continue;
      }
      ++expected_names;
      const RowRange rows = layout.file(file);
      if (found->second.rows > rows.end - rows.first) ++result.doubled;
    }
  }
  result.doubled += committed.size() - expected_names;
  return result;
}

StreamWaits waits_of(const Stream& stream, const CommittedFiles& committed) {
  std::map<int64_t, const WatchedBatch*> by_version;
  for (const WatchedBatch& batch : stream.batches) by_version[batch.table_version] = &batch;
  StreamWaits waits;
  for (const Arrival& arrival : stream.arrivals) {
    const auto file = committed.find(arrival.path);
    const auto batch = file == committed.end() ? by_version.end() : by_version.find(file->second.version);
    if (batch == by_version.end()) continue;
    const Duration until_durable = batch->second->reported - arrival.scheduled;
    waits.discovery.add(until_durable - std::chrono::round<Duration>(FractionalSeconds(batch->second->seconds)));
    waits.commit.add(until_durable);
    waits.writer.add(arrival.appeared - arrival.scheduled);
  }
  return waits;
}

}  // namespace freshet
