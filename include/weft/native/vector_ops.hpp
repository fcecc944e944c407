// Each operation of the IR on xsimd's vectors. Lowering has made every vector one register.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <xsimd/xsimd.hpp>

#include <weft/native/scalar_ops.hpp>

namespace weft::detail::inline WEFT_ISA {

template <class T, int Lanes>
struct Simd;

// Where xsimd has no vectors, the target has none, and lowering asks for none.
#ifndef XSIMD_NO_SUPPORTED_ARCHITECTURE

template <class T, int Lanes>
struct Simd {
  using Batch = xsimd::make_sized_batch_t<T, Lanes>;
  using Arch = typename Batch::arch_type;
  using Mask = xsimd::batch_bool<T, Arch>;

  WEFT_INLINE static Batch broadcast(T value) { return Batch(value); }

  // `Stored` is `T`, or another spelling of it. Vector accesses may alias anything.
  template <Element Stored>
  WEFT_INLINE static Batch load(const Stored* address) {
    return Batch::load_unaligned(reinterpret_cast<const T*>(address));
  }

  template <Element Stored>
  WEFT_INLINE static void store(Stored* address, const Batch& value) {
    value.store_unaligned(reinterpret_cast<T*>(address));
  }

  WEFT_INLINE static T lane(const Batch& value, std::int64_t position) {
    T lanes[Lanes];
    store(&lanes[0], value);
    return lanes[position];
  }

  WEFT_INLINE static Batch from_integers(const xsimd::batch<std::int32_t, Arch>& value) {
    return xsimd::to_float(value);
  }

  /// A mask has the type of what was compared, which may be the other type of this width.
  template <class Compared>
  WEFT_INLINE static Mask as_mask(const xsimd::batch_bool<Compared, Arch>& mask) {
    if constexpr (std::same_as<Compared, T>) {
      return mask;
    } else {
      using Other = xsimd::batch<Compared, Arch>;
      const Other pattern(__builtin_bit_cast(Compared, T{1}));
      return __builtin_bit_cast(Batch, xsimd::select(mask, pattern, Other(Compared{0}))) ==
             Batch(T{1});
    }
  }

  template <class AnyMask>
  WEFT_INLINE static Batch select(const AnyMask& mask, const Batch& a, const Batch& b) {
    return xsimd::select(as_mask(mask), a, b);
  }

  WEFT_INLINE static Batch negate(const Batch& value) {
    if constexpr (std::floating_point<T>) {
      return value ^ Batch(-T{0});
    } else {
      return arithmetic<Op::sub>(Batch(T{0}), value);
    }
  }

  WEFT_INLINE static Batch multiply_add(const Batch& a, const Batch& b, const Batch& c) {
    return xsimd::fma(a, b, c);
  }

  template <Op op>
  WEFT_INLINE static Batch arithmetic(const Batch& a, const Batch& b) {
    if constexpr (op == Op::min || op == Op::max) {
      const Batch chosen = xsimd::select(op == Op::min ? a < b : b < a, a, b);
      return std::floating_point<T> ? xsimd::select(a == a, chosen, a) : chosen;
    } else if constexpr (std::floating_point<T>) {
      return plain_arithmetic<op>(a, b);
    } else {
      // xsimd emulates some operations lane by lane, where signed overflow would be undefined.
      using Unsigned = xsimd::batch<std::make_unsigned_t<T>, Arch>;
      return __builtin_bit_cast(Batch, plain_arithmetic<op>(__builtin_bit_cast(Unsigned, a),
                                                            __builtin_bit_cast(Unsigned, b)));
    }
  }
};

/// `&&` or `||` on masks.
template <Op op, class Mask, class OtherMask>
WEFT_INLINE Mask combine_masks(const Mask& a, const OtherMask& b) {
  using T = typename Mask::batch_type::value_type;
  const Mask second = Simd<T, static_cast<int>(Mask::size)>::as_mask(b);
  return op == Op::logical_and ? a & second : a | second;
}

#endif

}  // namespace weft::detail::inline WEFT_ISA
