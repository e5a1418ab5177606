#pragma once

// Freshet's types and rows in Arrow's C data interface. The receiver releases each result, from any thread.

#include "engine/ingest/reading/packed_rows.h"
#include "freshet/arrow_abi.h"

namespace freshet {

ArrowSchema arrow_schema(const Type& type);

/// It shares the rows' memory.
ArrowArray arrow_array(const PackedRows& rows);

}  // namespace freshet
