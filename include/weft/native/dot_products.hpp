// `dot_pairs` and `dot_quads` on vectors, which xsimd does not have.
#pragma once

#include <cstdint>

#include <weft/native/vector_ops.hpp>

namespace weft::detail::inline WEFT_ISA {

// NOLINTBEGIN(portability-simd-intrinsics)
template <int Count, class V = Pack<std::int32_t, Count>>
WEFT_INLINE V products_of_pairs(V a, V b) {
#ifdef __SSE2__
  if constexpr (Count == 4) {
    return V(_mm_madd_epi16(__m128i(a), __m128i(b)));
  }
#endif
#ifdef __AVX2__
  if constexpr (Count == 8) {
    return V(_mm256_madd_epi16(__m256i(a), __m256i(b)));
  }
#endif
#ifdef __AVX512BW__
  if constexpr (Count == 16) {
    return V(_mm512_madd_epi16(__m512i(a), __m512i(b)));
  }
#endif
  using Bits = Pack<std::uint32_t, Count>;
  return V(Bits((V(Bits(a) << 16) >> 16) * (V(Bits(b) << 16) >> 16)) + Bits((a >> 16) * (b >> 16)));
}

template <Op op, int Count, class V = Pack<std::int32_t, Count>>
WEFT_INLINE V add_dots(V a, V b, V c) {
#ifdef __AVX512VNNI__
  if constexpr (Count == 16) {
    return V(op == Op::dot_pairs ? _mm512_dpwssd_epi32(__m512i(c), __m512i(a), __m512i(b))
                                 : _mm512_dpbusd_epi32(__m512i(c), __m512i(a), __m512i(b)));
  }
#endif
  using Bits = Pack<std::uint32_t, Count>;
  if constexpr (op == Op::dot_pairs) {
    return V(Bits(c) + Bits(products_of_pairs<Count>(a, b)));
  } else {
    using Halves = Pack<std::int16_t, 2 * Count>;
    const V even = products_of_pairs<Count>(a & 0x00ff00ff, V(Halves(Bits(b) << 8) >> 8));
    const V odd = products_of_pairs<Count>((a >> 8) & 0x00ff00ff, V(Halves(b) >> 8));
    return V(Bits(c) + Bits(even + odd));
  }
}
// NOLINTEND(portability-simd-intrinsics)

}  // namespace weft::detail::inline WEFT_ISA
