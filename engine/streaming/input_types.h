#pragma once

// The types under which an aggregate or a join reads its files. They are in no table, so they can change as a table's
// may not.

#include "engine/streaming/screening.h"

namespace freshet {

/// How files are built into rows that have had the type `stored`. Unless all columns go on, only those that are read
/// are built. The user's hints and schema, and then `roomier`, retype what is stored.
RowRules stream_row_rules(const LoadSettings& settings, const ScreenRules& screen, Type stored,
                          std::span<const Hint> roomier);

/// Types for the inferred columns that are read, and whose values did not fit only because earlier ones were whole
/// numbers of 64 bits, had no time of day, or named no zone. No column of `keys` becomes a double. And one for a
/// new column of event times that is text only because of junk, such as a row of totals.
std::vector<Hint> roomier_types(const LoadSettings& settings, const ScreenRules& screen, const ColumnUses& keys,
                                const ScreenCounts& counts);

}  // namespace freshet
