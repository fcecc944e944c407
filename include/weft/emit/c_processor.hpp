// Emits the CPU feature test that an exported function makes first, so that on an older processor
// it returns an error instead of executing an illegal instruction.
#pragma once

#include <string>

#include <weft/support/text.hpp>
#include <weft/target/target.hpp>

namespace weft::detail::c {

struct ProcessorFeature {
  const char* macro;  ///< Defined if the compiler may use it
  const char* name;   ///< For `__builtin_cpu_supports`
  bool needs_recent_compiler = false;
};

/// What a compiler for x86 may use in numeric code, which is more than a `Target` describes. The
/// first that is missing is reported, so the best known come first.
inline constexpr ProcessorFeature processor_features[] = {
    {"__AVX512F__", "avx512f"},
    {"__AVX2__", "avx2"},
    {"__AVX__", "avx"},
    {"__FMA__", "fma"},
    {"__AVX512BW__", "avx512bw"},
    {"__AVX512DQ__", "avx512dq"},
    {"__AVX512VL__", "avx512vl"},
    {"__AVX512CD__", "avx512cd"},
    {"__AVX512VNNI__", "avx512vnni"},
    {"__AVX512IFMA__", "avx512ifma"},
    {"__AVX512VBMI__", "avx512vbmi"},
    {"__AVX512VBMI2__", "avx512vbmi2"},
    {"__AVX512BITALG__", "avx512bitalg"},
    {"__AVX512VPOPCNTDQ__", "avx512vpopcntdq"},
    {"__AVX512BF16__", "avx512bf16"},
    {"__GFNI__", "gfni"},
    {"__SSE4_2__", "sse4.2"},
    {"__SSE4_1__", "sse4.1"},
    {"__SSSE3__", "ssse3"},
    {"__SSE3__", "sse3"},
    {"__SSE4A__", "sse4a"},
    {"__FMA4__", "fma4"},
    {"__XOP__", "xop"},
    {"__POPCNT__", "popcnt"},
    {"__BMI__", "bmi"},
    {"__BMI2__", "bmi2"},
    {"__AVX512FP16__", "avx512fp16", true},
    {"__AVXVNNI__", "avxvnni", true},
    {"__F16C__", "f16c", true},
    {"__LZCNT__", "lzcnt", true},
    {"__MOVBE__", "movbe", true},
};

inline std::string x86_feature_tests() {
  std::string tests;
  for (const ProcessorFeature& each : processor_features) {
    tests +=
        join({"#if defined(", each.macro, ")",
              each.needs_recent_compiler ? " && (__GNUC__ >= 12 || __clang_major__ >= 19)" : "",
              "\n  if (!__builtin_cpu_supports(\"", each.name, "\")) return \"", each.name,
              "\";\n#endif\n"});
  }
  return tests;
}

/// Only Linux can be asked.
inline std::string arm_feature_tests() {
  std::string tests;
  for (const TargetFeature& each : target_features) {
    if (is_of_arm(each.word)) {
      tests += join({"#if defined(", each.macro, ") && defined(__aarch64__) && defined(__linux__)",
                     "\n  if (!(weft_getauxval(", auxiliary_key(each.word), ") >> ", each.bit,
                     " & 1)) return \"", each.name, "\";\n#endif\n"});
    }
  }
  return tests;
}

/// Defines `weft_call::check_processor`, and `WEFT_ANY_PROCESSOR` for what runs before it. It goes
/// by the compiler's flags and not by the target, since users add flags of their own.
inline std::string processor_check() {
  return join({R"text(#if defined(__x86_64__) || defined(__i386__)
// Without SSE3, all later vector instructions are off as well.
#define WEFT_ANY_PROCESSOR __attribute__((target("no-sse3,no-bmi,no-bmi2")))
#else
#define WEFT_ANY_PROCESSOR
// Under another name, so that it cannot conflict with the system's declaration.
extern "C" unsigned long weft_getauxval(unsigned long) __asm__("getauxval");
#endif

namespace weft_call {
namespace {

WEFT_ANY_PROCESSOR const char* missing_feature() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_cpu_init();
#endif
)text",
               x86_feature_tests(), arm_feature_tests(), R"text(  return nullptr;
}

WEFT_ANY_PROCESSOR int check_processor(weft_context* context) {
  const char* missing = missing_feature();
  if (!missing) return WEFT_OK;
  if (context && context->version != WEFT_INTERFACE_VERSION) return WEFT_ERROR_VERSION;
  if (context) {
    __builtin_snprintf(context->message, sizeof(context->message),
                       "this processor lacks %s, with which the function was built; export it for "
                       "an older target, such as cpu::sse2()", missing);
  }
  return WEFT_ERROR_PROCESSOR;
}

}  // namespace
}  // namespace weft_call

)text"});
}

}  // namespace weft::detail::c
