// The text that opens each emitted C++ file: pragmas that keep IEEE arithmetic under any flags,
// integer typedefs in place of headers, and the declarations of the C interface.
#pragma once

#include <string>

#include <weft/emit/c_declarations.hpp>
#include <weft/emit/emit.hpp>

namespace weft::detail {

inline std::string cpp_preamble() {
  return join({source_banner, R"( It needs g++ or clang, C++17, and no headers or libraries of C++.
// Build it with -ffp-contract=off to get the very bits that Weft's other back ends give.

// The arithmetic below must be done as it is written, whatever the flags.
#if defined(__clang__)
#pragma float_control(precise, on)
#pragma clang fp contract(off)
#elif __GCC_IEC_559 == 0
#pragma GCC optimize("no-unsafe-math-optimizations,no-associative-math,no-reciprocal-math")
#pragma GCC optimize("no-finite-math-only,signed-zeros,fp-contract=off,no-allow-store-data-races")
#endif
// The first would write old values back between a loop's stores, where another thread may be
// writing. The second would drop the stores after an address that g++ itself has based on 0. The
// third would call memcpy for a row of one or two vectors.
#if !defined(__clang__)
#pragma GCC optimize("no-predictive-commoning,no-delete-null-pointer-checks")
#pragma GCC optimize("no-tree-loop-distribute-patterns")
#endif
// These versions can turn guarded loads into a blend that reads a whole vector.
#if defined(__AVX512F__) && !defined(__clang__) && __GNUC__ < 14
#pragma GCC optimize("no-tree-loop-if-convert")
#endif
// Marks a loop whose loads g++ would vectorize into some past the end of an array.
#if defined(__clang__)
#define WEFT_KEEP_SCALAR()
#else
#define WEFT_KEEP_SCALAR() __asm__ volatile("" ::)
#endif

#pragma GCC diagnostic ignored "-Wpsabi"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"

#define WEFT_HELPER inline __attribute__((always_inline))
#define WEFT_SELDOM(condition) __builtin_expect_with_probability(condition, 0, 0.999)
#define WEFT_EXPORT extern "C" __attribute__((visibility("default")))

typedef __INT8_TYPE__ int8_t;
typedef __INT16_TYPE__ int16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT8_TYPE__ uint8_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef __SIZE_TYPE__ size_t;

extern "C" int weft_print(int file, const char* format, ...) __asm__("dprintf");

// Linking a program with -Ofast makes its threads flush subnormal floats. A kernel suspends that.
#if defined(__SSE2__)
#define WEFT_FLUSH_BITS 0x8040u
WEFT_HELPER uint32_t weft_control() { return __builtin_ia32_stmxcsr(); }
WEFT_HELPER void weft_set_control(uint32_t bits) { __builtin_ia32_ldmxcsr(bits); }
#elif defined(__aarch64__)
#define WEFT_FLUSH_BITS 0x1000000u
WEFT_HELPER uint32_t weft_control() {
  uint64_t bits;
  __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
  return uint32_t(bits);
}
WEFT_HELPER void weft_set_control(uint64_t bits) { __asm__ volatile("msr fpcr, %0" : : "r"(bits)); }
#else
#define WEFT_FLUSH_BITS 0u
WEFT_HELPER uint32_t weft_control() { return 0; }
WEFT_HELPER void weft_set_control(uint32_t) {}
#endif

WEFT_HELPER uint32_t weft_keep_subnormals() {
  const uint32_t flushed = weft_control() & WEFT_FLUSH_BITS;
  if (flushed != 0) weft_set_control(weft_control() & ~flushed);
  return flushed;
}

WEFT_HELPER void weft_flush_again(uint32_t flushed) {
  if (flushed != 0) weft_set_control(weft_control() | flushed);
}

)",
               c::public_declarations, "\n", c::parameter_declaration, c::loader_declarations,
               "\n"});
}

}  // namespace weft::detail
