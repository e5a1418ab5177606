#pragma once

#include <span>

#include "engine/ingest/execute.h"

namespace freshet {

/// Tells the user what a reading for no table rescued, dropped, found bad and held back.
void say_what_was_read(const Job& job, const Execution& total, std::span<const Hold> holds, const Progress& progress);

}  // namespace freshet
