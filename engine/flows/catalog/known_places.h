#pragma once

#include <map>
#include <string>
#include <utility>

#include "engine/flows/catalog/lookup.h"

namespace freshet {

/// While it lives, `look_up` on its thread keeps the catalog's last answers here, and falls back on them in an outage.
class KnownPlaces {
 public:
  using Answers = std::map<std::pair<std::string, TableUse>, CatalogPlace>;

  KnownPlaces() : outer_(std::exchange(current(), &answers_)) {}
  KnownPlaces(const KnownPlaces&) = delete;
  ~KnownPlaces() { current() = outer_; }

  /// The calling thread's, or null.
  static Answers*& current() {
    static thread_local Answers* answers = nullptr;
    return answers;
  }

 private:
  Answers answers_;
  Answers* outer_;
};

}  // namespace freshet
