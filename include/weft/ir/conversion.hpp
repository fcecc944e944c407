// Splits the conversion of a vector into steps for which the processor has instructions.
//
//   int8 → float       becomes   int8 → int16 → int32 → float
//   int64 → int8       becomes   int64 → int32 → int16 → int8
#pragma once

#include <weft/ir/type.hpp>

namespace weft::detail {

/// The next type on the way from `from` to `to`, which may be `to` itself. The steps change no
/// value, but g++ scalarizes a conversion that skips one.
constexpr Type next_vector_type(Type from, Type to) {
  if (is_float(from) != is_float(to)) {
    const Type integer = is_float(from) ? to : from;
    if (size_of(integer) >= 4) {
      return to;
    }
    return is_float(from) ? Type::int32 : next_vector_type(from, Type::int32);
  }
  if (size_of(to) > 2 * size_of(from)) {
    return integer_type(2 * size_of(from), is_unsigned(from));
  }
  return size_of(from) > 2 * size_of(to) ? integer_type(size_of(from) / 2, is_unsigned(to)) : to;
}

}  // namespace weft::detail
