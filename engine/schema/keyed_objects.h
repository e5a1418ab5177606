#pragma once

// Objects whose keys are data, such as user ids, become maps, since as structures they would grow without end.

#include "engine/schema/evidence.h"
#include "engine/schema/type.h"

namespace freshet {

/// Whether a new column of these objects is keyed by identifiers.
bool is_keyed(const Evidence& object);

/// Whether a structure would be, were it given a field for each of the object's keys that it lacks.
bool would_become_keyed(const Type& structure, const Evidence& object);

}  // namespace freshet
