#include "copy.hpp"

#ifndef FACTOR
#define FACTOR 0  // The library's own definition has not arrived.
#endif

// NOLINTNEXTLINE(misc-use-internal-linkage): the copies are to share its name.
inline float scale(float x) { return x * FACTOR; }
inline constexpr float (*table[])(float) = {scale, scale};

#ifdef STRAY
float stray(float x) { return x; }
#endif

template <>
float scaled<weft::cpu::native()>(float x, unsigned shift) {
  return table[(1U << shift) & ~shift & 1U](x);
}
