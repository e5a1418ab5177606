#pragma once

// The parameters that several commands share.

#include "cli/commands.h"

namespace freshet {

inline const Parameter kSourceParameter{.name = "SOURCE",
                                        .help =
                                            "A folder, one file, or a quoted glob such as 'landing/*/*.json'. It may "
                                            "be in a bucket: s3://, gs://, abfss:// or az://."};
inline const Parameter kTableParameter{
    .name = "TABLE", .help = "The Delta table's folder, which may be in a bucket; or catalog.schema.table."};
inline const Parameter kJsonParameter{.name = "--json", .help = "Print one JSON object a line."};
inline const Parameter kSourceIdParameter{.name = "--source-id", .value = "ID", .help = "Only this source."};
inline const Parameter kGlobParameter{
    .name = "--glob", .value = "GLOB", .help = "Only files that match. May be repeated.", .repeats = true};

}  // namespace freshet
