#include "reports/plan/workload.h"

#include "engine/base/error.h"

namespace freshet {
namespace {

constexpr double kMostFiles = 1e13;
constexpr unsigned kMostCores = 1'024;

}  // namespace

void Workload::check() const {
  if (file_bytes < 1) fail(Exit::usage, "--file-size must be at least 1 byte");
  if (!(days > 0 && days <= kMostPlannedDays))
    fail(Exit::usage, "--days must be above 0 and at most {:.0f}", kMostPlannedDays);
  if (latency_seconds <= 0) fail(Exit::usage, "--latency must be above 0");
  if (within_seconds < 1) fail(Exit::usage, "--within must be at least 1s");
  if (!(files_per_day >= 0)) fail(Exit::usage, "--files-per-day must be 0 or more");
  if (!(existing_files >= 0)) fail(Exit::usage, "--existing-files must be 0 or more");
  if (files_at_end() < 1) fail(Exit::usage, "there is no file to plan for; raise --files-per-day or --existing-files");
  if (files_at_end() > kMostFiles || files_at_end() * file_bytes > kMostPlannedBytes) {
    fail(Exit::usage, "a plan covers at most 10 trillion files and 1,000 PB; lower --files-per-day or --days");
  }
  if (peak_rate && !(*peak_rate >= average_rate() && *peak_rate <= kMostFiles)) {
    fail(Exit::usage, "--peak-rate is in files a second, from the day's average of {:.4g} to 10 trillion",
         average_rate());
  }
  if (cores && (*cores < 1 || *cores > kMostCores)) fail(Exit::usage, "--cores must be from 1 to {}", kMostCores);
  if (ram_bytes && *ram_bytes < 256e6) fail(Exit::usage, "--ram must be at least 256MB");
}

}  // namespace freshet
