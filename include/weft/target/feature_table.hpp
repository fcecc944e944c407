// The table of the extensions of instruction sets. Detection, compiler options, saved files and the
// C interface all read it, so none of them knows a feature by name.
//
// A row has these columns.
// 1. Its field of `Target`, which is also its key in saved files.
// 2. Its name in messages.
// 3. The macro that a compiler defines if it may use the feature.
// 4. The option of g++ and clang; on Arm, the extension of -march.
// 5. The word in which the processor reports it, and 6. the bit.
// 7. The `vector_bytes` of the targets that `cpu::host()` and `cpu::native()` give it to. A wider
//    target implies it or has something better, and a narrower one cannot use it.
// 8. Whether tuned schedules depend on it. It must be false in a new row, or a machine that has the
//    feature could no longer use its own tuning logs.
#pragma once

#include <cstdint>

// A row's position is its bit in the C interface, so a new row goes last.
// clang-format off
#define WEFT_TARGET_FEATURES(X)                                                                         \
  X(has_fma,       "FMA",      __FMA__,                   "-mfma",        cpuid_1_ecx,   12, by_family, true) \
  X(has_dot_quads, "VNNI",     __AVX512VNNI__,            "-mavx512vnni", cpuid_7_ecx,   11, 64, true)  \
  X(has_sse4,      "SSE4",     __SSE4_1__,                "-msse4.1",     cpuid_1_ecx,   19, 16, false) \
  X(has_vbmi,      "VBMI",     __AVX512VBMI__,            "-mavx512vbmi", cpuid_7_ecx,    1, 64, false) \
  X(has_avx_vnni,  "AVX-VNNI", __AVXVNNI__,               "-mavxvnni",    cpuid_7_1_eax,  4, 32, false) \
  X(has_dotprod,   "DotProd",  __ARM_FEATURE_DOTPROD,     "+dotprod",     hwcap,         20, 16, false) \
  X(has_i8mm,      "I8MM",     __ARM_FEATURE_MATMUL_INT8, "+i8mm",        hwcap2,        13, 16, false)
// clang-format on

// 1 if the compiler defines `macro` as 1, and otherwise 0. Only a 1 brings the comma that moves the
// arguments along.
#define WEFT_DIGIT(macro) WEFT_DIGIT_OF_VALUE(macro)
#define WEFT_DIGIT_OF_VALUE(value) WEFT_DIGIT_AFTER(WEFT_COMMA_IF_##value)
#define WEFT_COMMA_IF_1 ,
// NOLINTNEXTLINE(bugprone-macro-parentheses): they would hide the comma.
#define WEFT_DIGIT_AFTER(comma) WEFT_SECOND(comma 1, 0, )
#define WEFT_SECOND(first, second, ...) second

// An identifier: `stem`, and a digit for each feature that says whether this file may use it.
#define WEFT_WITH_FEATURES(stem) \
  WEFT_JOIN_LIST(stem WEFT_TARGET_FEATURES(WEFT_NEXT_DIGIT), , , , , , , , , , , , , , , , )
#define WEFT_NEXT_DIGIT(field, name, macro, ...) , WEFT_DIGIT(macro)
#define WEFT_JOIN_LIST(...) WEFT_JOIN(__VA_ARGS__)
#define WEFT_JOIN(stem, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...) \
  stem##a##b##c##d##e##f##g##h##i##j##k##l##m##n##o##p

namespace weft::detail {

/// As many digits as WEFT_JOIN takes.
inline constexpr int max_target_features = 16;

/// For a feature that comes with `cpu::avx2()` or another family, and never alone.
inline constexpr int by_family = -1;

/// On x86, a register of `cpuid`, by its leaf and subleaf. On Arm, Linux's hardware capabilities.
enum class FeatureWord : std::uint8_t {
  cpuid_1_ecx,
  cpuid_7_ecx,
  cpuid_7_1_eax,
  hwcap,
  hwcap2,
};

constexpr bool is_of_arm(FeatureWord word) {
  return word == FeatureWord::hwcap || word == FeatureWord::hwcap2;
}

/// What `getauxval` takes. Requires: `is_of_arm(word)`.
constexpr int auxiliary_key(FeatureWord word) {
  constexpr int at_hwcap = 16;
  constexpr int at_hwcap2 = 26;
  return word == FeatureWord::hwcap ? at_hwcap : at_hwcap2;
}

}  // namespace weft::detail
