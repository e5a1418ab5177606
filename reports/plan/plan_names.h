#pragma once

// The words that a plan's text and its JSON share.

#include <string>
#include <string_view>

#include "reports/plan/plan.h"

namespace freshet {

inline std::string basis_name(Estimate estimate) {
  return std::string(kBasisNames[static_cast<size_t>(estimate.basis)]);
}
inline std::string_view cache_name(Cache cache) { return cache == Cache::warm ? "warm" : "cold"; }
inline std::string_view discovery_name(const CapacityPlan& plan) {
  return plan.by_listing ? "listing" : "notification";
}
inline std::string_view storage_name(const Workload& work) {
  return kSourceStorageNames[static_cast<size_t>(work.storage)];
}
inline std::string_view format_name(const Workload& work) {
  return kDatasetFormatNames[static_cast<size_t>(work.format)];
}

}  // namespace freshet
