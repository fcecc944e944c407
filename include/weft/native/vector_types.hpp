// Vectors travel as the compiler's own vector types, which unlike xsimd's can be narrower than a
// register.
#pragma once

#include <utility>

#include <weft/ir/conversion.hpp>
#include <weft/native/scalar_ops.hpp>

WEFT_IEEE_BEGIN

namespace weft::detail::inline WEFT_ISA {

template <class T, int Count>
struct PackOf {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias of a parameter.
  typedef T type __attribute__((vector_size(sizeof(T) * Count)));
};

template <class T, int Count>
using Pack = typename PackOf<T, Count>::type;

/// Each lane is 0 or -1. A comparison gives a mask as wide as its operands.
template <int Bytes, int Count>
using Mask = Pack<Native<integer_type(Bytes, false)>, Count>;

/// Left to itself, g++ loads a vector again for each multiply-add or shuffle that takes it. It
/// does so where an instruction can take an unaligned operand from memory, which FMA implies.
template <class V>
WEFT_INLINE V in_register(V value) {
#if defined(__FMA__) && !defined(__clang__)
  if constexpr (sizeof(V) >= 16 && sizeof(V) <= __BIGGEST_ALIGNMENT__) {
    __asm__("" : "+v"(value));
  }
#endif
  return value;
}

/// One instruction. g++ makes four of `__builtin_convertvector`, by converting each half alone.
template <class V, int... lanes>
WEFT_INLINE auto to_doubles(V floats, std::integer_sequence<int, lanes...> /*all*/) {
  return Pack<double, sizeof...(lanes)>{floats[lanes]...};
}

/// Lane by lane, as a cast would. Requires: a float that becomes an integer is in its range.
template <Type from, Type to, int Count, class V>
WEFT_INLINE Pack<Native<to>, Count> convert_vector(V value) {
  constexpr Type next = next_vector_type(from, to);
  using Next = Pack<Native<next>, Count>;
  if constexpr (from == Type::float32 && to == Type::float64) {
    return to_doubles(value, std::make_integer_sequence<int, Count>{});
  } else if constexpr (next == to) {
    return __builtin_convertvector(value, Next);
  } else {
    return convert_vector<next, to, Count>(__builtin_convertvector(value, Next));
  }
}

template <int Bytes, int Count, class AnyMask>
WEFT_INLINE Mask<Bytes, Count> resize_mask(AnyMask mask) {
  constexpr Type from = integer_type(sizeof(AnyMask) / Count, false);
  return convert_vector<from, integer_type(Bytes, false), Count>(mask);
}

}  // namespace weft::detail::inline WEFT_ISA

WEFT_IEEE_END
