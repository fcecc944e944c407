// Each operation of the IR on vectors. Lowering has made every vector fit in one register.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#if __has_include(<xsimd/xsimd.hpp>)
#include <xsimd/xsimd.hpp>
#else
#error "Weft needs xsimd 8.1 or later: install libxsimd-dev, or add its include path"
#endif

#include <weft/native/vector_types.hpp>

WEFT_IEEE_BEGIN

namespace weft::detail::inline WEFT_ISA {

template <class T, int Count>
struct Simd;

/// In the compiler's own operators.
template <class T, int Count>
struct PlainSimd {
  using V = Pack<T, Count>;
  using Stored = T;

  WEFT_INLINE static V broadcast(T value) {
    return __builtin_bit_cast(V, Bits{} + __builtin_bit_cast(Word, value));
  }

  WEFT_INLINE static V from_memory(V stored) { return stored; }
  WEFT_INLINE static V to_memory(V value) { return value; }

  // The elements may be another spelling of `T`. Vector accesses may alias anything.
#if !defined(__clang__) && !defined(__NVCC__)
  // g++ takes a memcpy for a move of 64-bit lanes. It then copies each accumulator of a tile to
  // another register and back in every iteration, or keeps the tile in memory.
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = V;

  WEFT_INLINE static V load(const void* address) { return *static_cast<const Unaligned*>(address); }
  WEFT_INLINE static void store(void* address, V value) {
    *static_cast<Unaligned*>(address) = value;
  }
#else
  WEFT_INLINE static V load(const void* address) {
    V value;
    __builtin_memcpy(&value, address, sizeof(V));
    return value;
  }

  WEFT_INLINE static void store(void* address, V value) {
    __builtin_memcpy(address, &value, sizeof(V));
  }
#endif

  WEFT_INLINE static T lane(V value, std::int64_t position) {
    T lanes[Count];
    store(&lanes[0], value);
    return lanes[position];
  }

  template <class AnyMask>
  WEFT_INLINE static V select(AnyMask mask, V a, V b) {
#if defined(__AVX512BW__) && !defined(__clang__) && __GNUC__ < 13
    if constexpr (sizeof(T) < 4) {  // g++ can crash where it folds these into a masked maximum.
      a = in_register(a);
      b = in_register(b);
    }
#endif
    return resize_mask<sizeof(T), Count>(mask) ? a : b;
  }

  WEFT_INLINE static V negate(V value) {
    if constexpr (std::floating_point<T>) {
      return -value;
    } else {
      return __builtin_bit_cast(V, -bits(value));
    }
  }

  WEFT_INLINE static V multiply_add(V a, V b, V c) {
    return low_half(Twice::multiply_add(doubled(a), doubled(b), doubled(c)));
  }

  WEFT_INLINE static V square_root(V value) { return low_half(Twice::square_root(doubled(value))); }

  template <Op op>
  WEFT_INLINE static V arithmetic(V a, V b) {
    if constexpr (op == Op::min || op == Op::max) {
      return b != b ? b : first_if_beyond<op>(b, a);  // In this order, as in `scalar_arithmetic`
    } else if constexpr (op == Op::shift_left || op == Op::shift_right) {
      return shift<op>(a, bits(b));
    } else if constexpr (std::floating_point<T> || op == Op::div) {
      return plain_arithmetic<op>(a, b);
    } else {
      return __builtin_bit_cast(V, plain_arithmetic<op>(bits(a), bits(b)));
    }
  }

 private:
  using Word = Native<integer_type(sizeof(T), true)>;
  using Bits = Pack<Word, Count>;
  using Twice = Simd<T, 2 * Count>;

  WEFT_INLINE static Bits bits(V value) { return __builtin_bit_cast(Bits, value); }

  // Two floats are the one vector of floats that is less than a register.
  WEFT_INLINE static auto doubled(V two) { return Pack<T, 4>{two[0], two[1], two[0], two[1]}; }
  WEFT_INLINE static V low_half(Pack<T, 4> four) { return V{four[0], four[1]}; }

  // NOLINTBEGIN(portability-simd-intrinsics): xsimd does not say which operand a NaN gives.
  /// `b` if either is NaN. g++ does not find the instruction beside a test for that.
  template <Op op>
  WEFT_INLINE static V first_if_beyond(V a, V b) {
#ifdef __AVX__
    if constexpr (std::same_as<T, float> && Count == 8) {
      return op == Op::min ? _mm256_min_ps(a, b) : _mm256_max_ps(a, b);
    } else if constexpr (std::same_as<T, double> && Count == 4) {
      return op == Op::min ? _mm256_min_pd(a, b) : _mm256_max_pd(a, b);
    }
#endif
#ifdef __AVX512F__
    if constexpr (std::same_as<T, float> && Count == 16) {
      return op == Op::min ? _mm512_maskz_min_ps(0xffff, a, b) : _mm512_maskz_max_ps(0xffff, a, b);
    } else if constexpr (std::same_as<T, double> && Count == 8) {
      return op == Op::min ? _mm512_maskz_min_pd(0xff, a, b) : _mm512_maskz_max_pd(0xff, a, b);
    }
#endif
    // g++ finds a minimum or a maximum only if the comparison is written in the selection.
    if constexpr (op == Op::min) {
      return a < b ? a : b;
    } else {
      return b < a ? a : b;
    }
  }
  // NOLINTEND(portability-simd-intrinsics)

  template <Op op>
  WEFT_INLINE static V shift(V value, Bits count) {
    const Bits last = Bits{} + Word{8 * sizeof(T) - 1};
    if constexpr (op == Op::shift_right && std::is_signed_v<T>) {
      return value >> __builtin_bit_cast(V, count > last ? last : count);
    } else {
      const Bits shifted =
          op == Op::shift_left ? bits(value) << (count & last) : bits(value) >> (count & last);
      return __builtin_bit_cast(V, count > last ? Bits{} : shifted);
    }
  }
};

template <class T, int Count>
struct Simd : PlainSimd<T, Count> {};

// Where xsimd has no vectors, the target has none, and lowering asks for none.
#ifndef XSIMD_NO_SUPPORTED_ARCHITECTURE

/// Floats that fill a register are xsimd's, but for the operators: under -ffast-math, clang would
/// regroup those that are written in another library. The conversions are written out in each
/// function, since every layer of calls adds to the time that a kernel takes to compile.
template <std::floating_point T, int Count>
  requires(sizeof(T) * Count >= 16)
struct Simd<T, Count> : PlainSimd<T, Count> {
  using V = Pack<T, Count>;
  using Batch = xsimd::make_sized_batch_t<T, Count>;
  using Register = typename Batch::register_type;

#ifdef WEFT_HAS_OWN_FLAGS
  WEFT_INLINE static V broadcast(T value) { return value - V{}; }
#else
  WEFT_INLINE static V broadcast(T value) { return V(Batch(value).data); }

  WEFT_INLINE static V load(const void* address) {
    return V(Batch::load_unaligned(static_cast<const T*>(address)).data);
  }

  WEFT_INLINE static void store(void* address, V value) {
    Batch(Register(value)).store_unaligned(static_cast<T*>(address));
  }
#endif

  /// In g++ 12, an AVX-512 intrinsic with no mask is warned of as reading an unset value.
  WEFT_INLINE static V square_root(V value) {
#if __has_builtin(__builtin_elementwise_sqrt)
    return __builtin_elementwise_sqrt(value);  // An intrinsic's would be open to -ffast-math.
#elif defined(__AVX512F__)
    if constexpr (std::same_as<T, float> && Count == 16) {
      return _mm512_maskz_sqrt_ps(0xffff, value);
    } else if constexpr (std::same_as<T, double> && Count == 8) {
      return _mm512_maskz_sqrt_pd(0xff, value);
    }
#elif defined(__aarch64__)
    if constexpr (std::same_as<T, float>) {
      return vsqrtq_f32(value);  // xsimd's is an estimate.
    }
#endif
#if defined(WEFT_HAS_OWN_FLAGS) && defined(__AVX__)
    if constexpr (std::same_as<T, float> && Count == 8) {
      return _mm256_sqrt_ps(value);
    } else if constexpr (std::same_as<T, double> && Count == 4) {
      return _mm256_sqrt_pd(value);
    }
#endif
    return V(xsimd::sqrt(Batch(Register(value))).data);
  }

  /// xsimd would round twice without FMA, and version 8 does so in 16 and 64 bytes even with it.
  WEFT_INLINE static V multiply_add(V a, V b, V c) {
    if constexpr (!cpu::native().has_fma) {
      for (int i = 0; i < Count; ++i) {
        c[i] = fused_multiply_add(a[i], b[i], c[i]);
      }
      return c;
#ifdef __FMA__
    } else if constexpr (sizeof(V) == 16 && std::same_as<T, float>) {
      return _mm_fmadd_ps(a, b, c);
    } else if constexpr (sizeof(V) == 16) {
      return _mm_fmadd_pd(a, b, c);
#endif
#if defined(WEFT_HAS_OWN_FLAGS) && defined(__FMA__)
    } else if constexpr (sizeof(V) == 32 && std::same_as<T, float>) {
      return _mm256_fmadd_ps(a, b, c);
    } else if constexpr (sizeof(V) == 32) {
      return _mm256_fmadd_pd(a, b, c);
#endif
#ifdef __AVX512F__
    } else if constexpr (sizeof(V) == 64 && std::same_as<T, float>) {
      return _mm512_fmadd_ps(a, b, c);
    } else if constexpr (sizeof(V) == 64) {
      return _mm512_fmadd_pd(a, b, c);
#endif
    } else {
      return V(xsimd::fma(Batch(Register(a)), Batch(Register(b)), Batch(Register(c))).data);
    }
  }
};

#endif

/// Conditions are masks of any width, and in memory bytes of 0 and 1.
template <int Count>
struct Simd<bool, Count> {
  using V = Mask<1, Count>;
  using Stored = std::int8_t;

  WEFT_INLINE static V broadcast(bool value) { return V{} - static_cast<Stored>(value); }
  WEFT_INLINE static V from_memory(V bytes) { return -bytes; }
  WEFT_INLINE static V load(const void* address) { return -Simd<Stored, Count>::load(address); }

  template <class AnyMask>
  WEFT_INLINE static V to_memory(AnyMask mask) {
    return -resize_mask<1, Count>(mask);
  }

  template <class AnyMask>
  WEFT_INLINE static void store(void* address, AnyMask mask) {
    Simd<Stored, Count>::store(address, to_memory(mask));
  }

  template <class AnyMask>
  WEFT_INLINE static bool lane(AnyMask mask, std::int64_t position) {
    return mask[position] != 0;
  }

  template <class Condition, class A, class B>
  WEFT_INLINE static auto select(Condition mask, A a, B b) {
    return (like<A>(mask) & like<A>(a)) | (~like<A>(mask) & like<A>(b));
  }

  /// `&&` or `||`.
  template <Op op, class A, class B>
  WEFT_INLINE static auto arithmetic(A a, B b) {
    return op == Op::logical_and ? like<A>(a) & like<A>(b) : like<A>(a) | like<A>(b);
  }

 private:
  template <class Wanted, class AnyMask>
  WEFT_INLINE static auto like(AnyMask mask) {
    return resize_mask<sizeof(Wanted) / Count, Count>(mask);
  }
};

}  // namespace weft::detail::inline WEFT_ISA

WEFT_IEEE_END
