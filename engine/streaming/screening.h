#pragma once

#include "engine/ingest/execute.h"
#include "engine/streaming/screen.h"

namespace freshet {

/// What a screen made of some rows.
struct ScreenCounts {
  uint64_t read = 0;
  uint64_t late = 0;
  int64_t latest_us = INT64_MIN;
  /// As in a Verdict, with the reason of one.
  uint64_t misread = 0;
  std::string misread_reason;
  TimeTexts time_texts;
  /// With those of the rows that it refused.
  std::map<std::vector<std::string>, Misfits> misfits;

  void add(size_t rows, const Screen::Verdict& verdict);
  void merge(const ScreenCounts& other);
};

/// `execute`, with each chunk screened on its parsing thread. The rows that pass go to `target`, and all bad records to
/// `bad`. The execution counts the rows that were filtered as written.
Execution execute_screened(Job job, ScreenRules rules, EventTarget& target, RowDestination& bad, ScreenCounts& counts,
                           Progress& progress);

}  // namespace freshet
