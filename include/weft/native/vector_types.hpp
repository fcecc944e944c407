// Vectors travel as the compiler's own vector types, which unlike xsimd's can be narrower than a
// register.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <xsimd/xsimd.hpp>

#include <weft/ir/conversion.hpp>
#include <weft/native/scalar_ops.hpp>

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

/// Lane by lane, as a cast would. Requires: a float that becomes an integer is in its range.
template <Type from, Type to, int Count, class V>
WEFT_INLINE Pack<Native<to>, Count> convert_vector(V value) {
  constexpr Type next = next_vector_type(from, to);
  using Next = Pack<Native<next>, Count>;
  if constexpr (next == to) {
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

/// A vector of floats that fills a register, for xsimd to work on.
template <class T, int Count>
struct Register {
  static constexpr bool exists = false;
};

// Where xsimd has no vectors, the target has none, and lowering asks for none.
#ifndef XSIMD_NO_SUPPORTED_ARCHITECTURE

template <std::floating_point T, int Count>
  requires(sizeof(T) * Count >= 16)
struct Register<T, Count> {
  static constexpr bool exists = true;
  using V = Pack<T, Count>;
  using Batch = xsimd::make_sized_batch_t<T, Count>;

  WEFT_INLINE static V broadcast(T value) { return pack(Batch(value)); }
  WEFT_INLINE static V load(const T* address) { return pack(Batch::load_unaligned(address)); }
  WEFT_INLINE static void store(T* address, V value) { batch(value).store_unaligned(address); }
  WEFT_INLINE static V square_root(V value) { return pack(xsimd::sqrt(batch(value))); }

  WEFT_INLINE static V multiply_add(V a, V b, V c) {
#ifdef __FMA__
    // xsimd 8 rounds twice in registers of this size.
    if constexpr (sizeof(V) == 16 && std::same_as<T, float>) {
      return _mm_fmadd_ps(a, b, c);
    } else if constexpr (sizeof(V) == 16) {
      return _mm_fmadd_pd(a, b, c);
    }
#endif
    return pack(xsimd::fma(batch(a), batch(b), batch(c)));
  }

  template <Op op>
  WEFT_INLINE static V arithmetic(V a, V b) {
    return pack(plain_arithmetic<op>(batch(a), batch(b)));
  }

 private:
  using Hardware = typename Batch::register_type;

  WEFT_INLINE static Batch batch(V value) { return Batch(__builtin_bit_cast(Hardware, value)); }
  WEFT_INLINE static V pack(const Batch& value) { return __builtin_bit_cast(V, value.data); }
};

#endif

}  // namespace weft::detail::inline WEFT_ISA
