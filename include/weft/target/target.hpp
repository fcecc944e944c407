// Describes the machine that a schedule is made for: its vectors, registers, caches and GPU limits.
#pragma once

#include <cstdint>

namespace weft {

/// What a GPU allows one launch. For a CPU, all are 0.
struct DeviceLimits {
  int compute_capability = 0;  ///< 90 for 9.0
  int threads = 0;             ///< In a block
  int threads_z = 0;
  std::int64_t blocks_x = 0;
  std::int64_t blocks_yz = 0;     ///< Along each of the two
  std::int64_t shared_bytes = 0;  ///< In a block
  std::int64_t argument_bytes = 0;

  friend constexpr bool operator==(const DeviceLimits&, const DeviceLimits&) = default;
};

/// A value that can be a template argument: `compile<cpu::sse2()>(plan)`. Cache sizes are typical
/// figures for one core of the family; set the fields to describe a particular machine.
struct Target {
  int vector_bytes = 0;  ///< The width of a vector register; 0 where there are none.
  int vector_registers = 16;
  bool has_fma = false;
  bool has_dot_quads = false;  ///< Whether that function is one instruction, as in AVX-512 VNNI
  std::int64_t l1_bytes = std::int64_t{32} << 10;
  std::int64_t l2_bytes = std::int64_t{512} << 10;
  std::int64_t l3_bytes = std::int64_t{8} << 20;
  DeviceLimits device{};
  bool has_sse4 = false;  ///< With 16-byte vectors on x86. Wider ones imply it.
  bool has_vbmi = false;  ///< The byte permutations of AVX-512

  constexpr bool is_gpu() const { return device.compute_capability != 0; }

  /// How many elements of type `T` one register holds.
  template <class T>
  constexpr int lanes() const {
    return vector_bytes == 0 ? 1 : vector_bytes / static_cast<int>(sizeof(T));
  }

  friend constexpr bool operator==(const Target&, const Target&) = default;
};

namespace detail {

/// An extension of an instruction set.
struct TargetFeature {
  bool Target::* flag;
  const char* name;
  const char* x86_option;  ///< Of g++ and clang
  bool changes_schedules;  ///< Or else it only changes how lowering writes their loops.
};

/// A feature's position is its bit in the C interface, so new ones go last.
inline constexpr TargetFeature target_features[] = {
    {&Target::has_fma, "FMA", "-mfma", true},
    {&Target::has_dot_quads, "VNNI", "-mavx512vnni", true},
    {&Target::has_sse4, "SSE4", "-msse4.1", false},
    {&Target::has_vbmi, "VBMI", "-mavx512vbmi", false},
};

/// Whether a schedule that was tuned for one suits the other.
constexpr bool shares_schedules(Target a, const Target& b) {
  for (const TargetFeature& feature : target_features) {
    a.*feature.flag = feature.changes_schedules ? a.*feature.flag : b.*feature.flag;
  }
  return a == b;
}

constexpr bool has_supported_vectors(const Target& target) {
  const int bytes = target.vector_bytes;
  return bytes == 0 || bytes == 16 || bytes == 32 || bytes == 64;
}

constexpr bool has_storage(const Target& target) {
  return target.vector_registers > 0 && target.l1_bytes > 0 && target.l2_bytes > 0 &&
         target.l3_bytes > 0;
}

}  // namespace detail

namespace cpu {

constexpr Target generic() { return {}; }
constexpr Target sse2() { return {.vector_bytes = 16}; }
constexpr Target sse4() { return {.vector_bytes = 16, .has_sse4 = true}; }
constexpr Target avx2() { return {.vector_bytes = 32, .has_fma = true}; }
constexpr Target neon() { return {.vector_bytes = 16, .vector_registers = 32, .has_fma = true}; }

constexpr Target avx512() {
  return {.vector_bytes = 64,
          .vector_registers = 32,
          .has_fma = true,
          .l2_bytes = std::int64_t{1} << 20};
}

constexpr Target avx512_vnni() {
  Target target = avx512();
  target.has_dot_quads = true;
  return target;
}

/// As on Ice Lake, Zen 4 and later.
constexpr Target avx512_vbmi() {
  Target target = avx512_vnni();
  target.has_vbmi = true;
  return target;
}

// WEFT_ISA names an inline namespace, so that files built for different instruction sets do not
// share their kernels.
#if defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && defined(__FMA__)
#if defined(__AVX512VNNI__) && defined(__AVX512VBMI__)
#define WEFT_ISA isa_avx512_vbmi
#define WEFT_NATIVE_TARGET avx512_vbmi()
#elif defined(__AVX512VNNI__)
#define WEFT_ISA isa_avx512_vnni
#define WEFT_NATIVE_TARGET avx512_vnni()
#else
#define WEFT_ISA isa_avx512
#define WEFT_NATIVE_TARGET avx512()
#endif
#elif defined(__AVX2__) && defined(__FMA__)
#define WEFT_ISA isa_avx2
#define WEFT_NATIVE_TARGET avx2()
#elif defined(__AVX2__)
#define WEFT_ISA isa_avx2_without_fma
#define WEFT_NATIVE_TARGET {.vector_bytes = 32}
#elif defined(__AVX__)
#define WEFT_ISA isa_avx
#define WEFT_NATIVE_TARGET {.vector_bytes = 32}
#elif defined(__SSE4_1__)
#define WEFT_ISA isa_sse4
#define WEFT_NATIVE_TARGET sse4()
#elif defined(__SSE2__)
#define WEFT_ISA isa_sse2
#define WEFT_NATIVE_TARGET sse2()
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define WEFT_ISA isa_neon
#define WEFT_NATIVE_TARGET neon()
#else
#define WEFT_ISA isa_generic
#define WEFT_NATIVE_TARGET generic()
#endif

inline namespace WEFT_ISA {

/// The target that this file is being compiled for.
constexpr Target native() { return WEFT_NATIVE_TARGET; }

}  // namespace WEFT_ISA

#undef WEFT_NATIVE_TARGET

}  // namespace cpu
}  // namespace weft
