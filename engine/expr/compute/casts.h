#pragma once

#include "engine/expr/compute/terms.h"

namespace freshet::compute {

/// `stored` is as Binding::stored_as says.
enum class Cast : bool { asked, stored };

/// Throws if no value of the term's type has one of the other.
Term cast(const Term& term, const Type& type, Cast how = Cast::asked);
Term cast(const Term& term, Kind kind);

/// Appends a value to an integer column, or gives the row a fault if it does not fit.
void put_integer(const Row& row, Int128 value);

/// The type that two meet in, as in a comparison. Throws if there is none.
Type common_type(const Type& left, const Type& right);
/// Casts them all to their common type.
Terms unified(Terms terms);

/// The decimal type that holds a decimal or an integer; for a constant, with no more digits than it has.
ScalarType decimal_type_of(const Term& term);

}  // namespace freshet::compute
