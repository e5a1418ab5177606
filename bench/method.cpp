#include "bench/method.h"

#include <utility>

#include "bench/bucket_cases.h"
#include "bench/discovery_cases.h"
#include "bench/kernel_cases.h"
#include "bench/listing_cases.h"
#include "bench/load_cases.h"
#include "bench/rescan_cases.h"
#include "bench/staged_cases.h"
#include "bench/watch_cases.h"

namespace freshet {

Method method_of(Measure measure) {
  switch (measure) {
    case Measure::load:
      return load_method();
    case Measure::rescan:
      return rescan_method();
    case Measure::latency:
    case Measure::burst:
    case Measure::idle:
    case Measure::aging:
    case Measure::ledger:
      return watch_method(measure);
    case Measure::kernel:
      return kernel_method();
    case Measure::listing:
      return listing_method();
    case Measure::discovery:
      return discovery_method();
    case Measure::max_rate:
      return max_rate_method();
    case Measure::bucket_load:
      return bucket_load_method();
    case Measure::bucket_discovery:
      return bucket_discovery_method();
    case Measure::sync:
    case Measure::stream:
    case Measure::python:
    case Measure::spark:
      return staged_method(measure);
  }
  std::unreachable();
}

}  // namespace freshet
