#pragma once

// listing.h for a source in an object store.

#include "engine/discovery/listing.h"

namespace freshet {

Source resolve_bucket_source(std::string_view source, Selection selection);

/// A path is an object's unless it is empty or ends in '/'. Only those cost a listing request.
bool list_bucket(const Source& source, std::span<const std::string> paths, const ListSettings& settings,
                 const ListVisitor& visitor);
bool list_bucket_parts(const Source& source, std::span<const ListingPart> parts, const ListSettings& settings,
                       const ListVisitor& visitor);

}  // namespace freshet
