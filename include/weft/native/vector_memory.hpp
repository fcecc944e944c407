// Masked accesses and streaming stores, which xsimd 8 does not have.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/native/vector_ops.hpp>

WEFT_IEEE_BEGIN

namespace weft::detail::inline WEFT_ISA {

/// The hardware's moves for a register of this size. A mask has a lane for each 4 bytes.
template <int Bytes>
struct Moves {
  static constexpr bool can_mask = false;
  static constexpr bool can_stream = false;
};

// NOLINTBEGIN(portability-simd-intrinsics)
#ifdef __SSE2__
template <>
struct Moves<16> {
  using Words = Pack<long long, 2>;
  static constexpr bool can_stream = true;

  WEFT_INLINE static void stream(void* address, Words value) {
    _mm_stream_si128(static_cast<__m128i*>(address), value);
  }

#ifdef __AVX__
  static constexpr bool can_mask = true;

  WEFT_INLINE static Words load(const void* address, int words) {
    return _mm_castps_si128(_mm_maskload_ps(static_cast<const float*>(address), first(words)));
  }

  WEFT_INLINE static void store(void* address, int words, Words value) {
    _mm_maskstore_ps(static_cast<float*>(address), first(words), _mm_castsi128_ps(value));
  }

  WEFT_INLINE static Words first(int words) {
    return __builtin_bit_cast(Words, Pack<int, 4>{0, 1, 2, 3} < words);
  }
#else
  static constexpr bool can_mask = false;
#endif
};
#endif

#ifdef __AVX__
template <>
struct Moves<32> {
  using Words = Pack<long long, 4>;
  static constexpr bool can_mask = true;
  static constexpr bool can_stream = true;

  WEFT_INLINE static void stream(void* address, Words value) {
    _mm256_stream_si256(static_cast<__m256i*>(address), value);
  }

  WEFT_INLINE static Words load(const void* address, int words) {
    return _mm256_castps_si256(
        _mm256_maskload_ps(static_cast<const float*>(address), first(words)));
  }

  WEFT_INLINE static void store(void* address, int words, Words value) {
    _mm256_maskstore_ps(static_cast<float*>(address), first(words), _mm256_castsi256_ps(value));
  }

  /// Without AVX2, only floats can be compared at this width.
  WEFT_INLINE static Words first(int words) {
    return __builtin_bit_cast(Words,
                              Pack<float, 8>{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<float>(words));
  }
};
#endif

#ifdef __AVX512F__
template <>
struct Moves<64> {
  using Words = Pack<long long, 8>;
  static constexpr bool can_mask = true;
  static constexpr bool can_stream = true;

  WEFT_INLINE static void stream(void* address, Words value) {
    _mm512_stream_si512(static_cast<__m512i*>(address), value);
  }

  WEFT_INLINE static Words load(const void* address, int words) {
    return _mm512_maskz_loadu_epi32(first(words), address);
  }

  WEFT_INLINE static void store(void* address, int words, Words value) {
    _mm512_mask_storeu_epi32(address, first(words), value);
  }

  WEFT_INLINE static __mmask16 first(int words) { return static_cast<__mmask16>((1 << words) - 1); }
};
#endif

WEFT_INLINE void fence_streams() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}
// NOLINTEND(portability-simd-intrinsics)

/// Works on a vector in the form that it has in memory.
template <class T, int Count>
struct VectorMemory {
  using V = Pack<T, Count>;

  /// Lanes from `count` on touch no memory, and read as 0.
  WEFT_INLINE static V load(const void* address, std::int64_t count) {
    if constexpr (has_masks) {
      return __builtin_bit_cast(V, Hardware::load(address, used(count) * words_per_lane));
    } else {
      T lanes[Count] = {};
      copy(&lanes[0], address, count);
      return Simd<T, Count>::load(&lanes[0]);
    }
  }

  WEFT_INLINE static void store(void* address, std::int64_t count, V value) {
    if constexpr (has_masks) {
      Hardware::store(address, used(count) * words_per_lane,
                      __builtin_bit_cast(typename Hardware::Words, value));
    } else {
      copy(address, &value, count);
    }
  }

  WEFT_INLINE static void stream(void* address, V value) {
    if constexpr (Hardware::can_stream) {
      if (reinterpret_cast<std::uintptr_t>(address) % sizeof(V) == 0) {
        Hardware::stream(address, __builtin_bit_cast(typename Hardware::Words, value));
        return;
      }
    }
    Simd<T, Count>::store(address, value);
  }

 private:
  using Hardware = Moves<sizeof(V)>;
  static constexpr int words_per_lane = sizeof(T) / 4;
  static constexpr bool has_masks = Hardware::can_mask && words_per_lane > 0;

  WEFT_INLINE static int used(std::int64_t count) {
    return static_cast<int>(lesser(greater(count, 0), Count));
  }

  /// The fixed bound keeps the compiler from making a call of `memcpy` out of it.
  WEFT_INLINE static void copy(void* to, const void* from, std::int64_t count) {
    for (std::size_t lane = 0; lane < Count; ++lane) {
      if (static_cast<std::int64_t>(lane) < count) {
        __builtin_memcpy(static_cast<char*>(to) + (lane * sizeof(T)),
                         static_cast<const char*>(from) + (lane * sizeof(T)), sizeof(T));
      }
    }
  }
};

}  // namespace weft::detail::inline WEFT_ISA

WEFT_IEEE_END
