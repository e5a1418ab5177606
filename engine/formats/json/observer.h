#pragma once

#include "engine/columns/rows.h"
#include "engine/formats/json/record_parser.h"

namespace freshet {

/// Adds all that a valid record shows to the evidence of `rows`. `offset` is the record's in its file.
void observe(RecordParser& parser, std::string_view record, uint64_t offset, const Repeats& repeats, Rows& rows);

}  // namespace freshet
