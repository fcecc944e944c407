// The steps in which back ends convert a vector from one element type to another.
#pragma once

#include <weft/ir/type.hpp>

namespace weft::detail {

/// The type to convert to first, which may be `to` itself. The steps change no value, but g++ works
/// lane by lane on a conversion that skips one.
constexpr Type next_vector_type(Type from, Type to) {
  if (is_float(from) != is_float(to)) {
    return size_of(is_float(from) ? to : from) < 4 ? Type::int32 : to;
  }
  return size_of(from) > 2 * size_of(to) ? integer_type(size_of(from) / 2, is_unsigned(to)) : to;
}

}  // namespace weft::detail
