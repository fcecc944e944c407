// Describes the machine that a schedule is made for: its vectors, registers, caches and GPU limits.
#pragma once

#include <cstdint>

#include <weft/target/feature_table.hpp>

namespace weft {

namespace detail {

/// The usual sizes of a cache line and of a page. Only speed depends on them.
inline constexpr std::int64_t line_bytes = 64;
inline constexpr std::int64_t page_bytes = 4096;

}  // namespace detail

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

/// A value that can be a template argument: `compile<cpu::sse2()>(plan)`. The cache sizes of a
/// named target are typical of its family, and those of `cpu::host()` are the machine's.
struct Target {
  int vector_bytes = 0;  ///< The width of a vector register; 0 where there are none.
  int vector_registers = 16;
  bool has_fma = false;
  bool has_dot_quads = false;  ///< The dot products of AVX-512 VNNI
  std::int64_t l1_bytes = std::int64_t{32} << 10;
  std::int64_t l2_bytes = std::int64_t{512} << 10;
  std::int64_t l3_bytes = std::int64_t{8} << 20;  ///< The whole of it, however many cores share it
  DeviceLimits device{};
  bool has_sse4 = false;      ///< With 16-byte vectors on x86. Wider ones imply it.
  bool has_vbmi = false;      ///< The byte permutations of AVX-512
  bool has_avx_vnni = false;  ///< The dot products of VNNI, on 32 and 16 bytes
  bool has_dotprod = false;  ///< NEON's dot products of bytes that are both signed or both unsigned
  bool has_i8mm = false;     ///< NEON's dot product of unsigned with signed bytes

  constexpr bool is_gpu() const { return device.compute_capability != 0; }

  /// How many elements of type `T` one register holds.
  template <class T>
  constexpr int lanes() const {
    return vector_bytes == 0 ? 1 : vector_bytes / static_cast<int>(sizeof(T));
  }

  friend constexpr bool operator==(const Target&, const Target&) = default;
};

namespace detail {

/// A row of feature_table.hpp.
struct TargetFeature {
  bool Target::* flag;
  const char* key;
  const char* name;
  const char* macro;
  const char* option;
  FeatureWord word;
  int bit;
  int vector_bytes;
  bool changes_schedules;
};

#define WEFT_ROW(field, name, macro, option, word, ...) \
  {&Target::field, #field, name, #macro, option, FeatureWord::word, __VA_ARGS__},
inline constexpr TargetFeature target_features[] = {WEFT_TARGET_FEATURES(WEFT_ROW)};
#undef WEFT_ROW

static_assert(sizeof(target_features) / sizeof(TargetFeature) <= max_target_features);

/// Whether a schedule that was tuned for one suits the other. Cache sizes do not count: a log may
/// hold the typical ones or the real ones for the same machine, and a trace replays with either.
constexpr bool shares_schedules(Target a, const Target& b) {
  for (const TargetFeature& feature : target_features) {
    a.*feature.flag = feature.changes_schedules ? a.*feature.flag : b.*feature.flag;
  }
  a.l1_bytes = b.l1_bytes;
  a.l2_bytes = b.l2_bytes;
  a.l3_bytes = b.l3_bytes;
  return a == b;
}

constexpr bool has_supported_vectors(const Target& target) {
  const int bytes = target.vector_bytes;
  return bytes == 0 || bytes == 16 || bytes == 32 || bytes == 64;
}

/// Whether each lane can be shifted by its own count. That leaves out only SSE, which is also the
/// one family of vectors without FMA.
constexpr bool has_shifts_by_lane(const Target& target) { return target.has_fma; }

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

/// As on Alder Lake and later.
constexpr Target avx_vnni() {
  Target target = avx2();
  target.has_avx_vnni = true;
  return target;
}

/// As on Apple M1 and Graviton 2.
constexpr Target neon_dotprod() {
  Target target = neon();
  target.has_dotprod = true;
  return target;
}

/// As on Apple M2, Graviton 3 and later.
constexpr Target neon_i8mm() {
  Target target = neon_dotprod();
  target.has_i8mm = true;
  return target;
}

// WEFT_ISA names an inline namespace, so that files built for different instruction sets do not
// share their kernels.
#if defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && defined(__FMA__)
#define WEFT_ISA WEFT_WITH_FEATURES(isa_avx512_)
#define WEFT_NATIVE_FAMILY avx512()
#elif defined(__AVX2__) && defined(__FMA__)
#define WEFT_ISA WEFT_WITH_FEATURES(isa_avx2_)
#define WEFT_NATIVE_FAMILY avx2()
#elif defined(__AVX2__)
#define WEFT_ISA WEFT_WITH_FEATURES(isa_avx2_)
#define WEFT_NATIVE_FAMILY {.vector_bytes = 32}
#elif defined(__AVX__)
#define WEFT_ISA WEFT_WITH_FEATURES(isa_avx_)
#define WEFT_NATIVE_FAMILY {.vector_bytes = 32}
#elif defined(__SSE2__)
#define WEFT_ISA WEFT_WITH_FEATURES(isa_sse_)
#define WEFT_NATIVE_FAMILY sse2()
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define WEFT_ISA WEFT_WITH_FEATURES(isa_neon_)
#define WEFT_NATIVE_FAMILY neon()
#else
#define WEFT_ISA isa_generic
#define WEFT_NATIVE_FAMILY generic()
#endif

inline namespace WEFT_ISA {

/// The target that this file is being compiled for.
constexpr Target native() {
  using detail::by_family;
  Target target = WEFT_NATIVE_FAMILY;
#define WEFT_ADD(field, name, macro, option, word, bit, bytes, ...) \
  target.field |= WEFT_DIGIT(macro) == 1 && target.vector_bytes == (bytes);
  WEFT_TARGET_FEATURES(WEFT_ADD)
#undef WEFT_ADD
  return target;
}

}  // namespace WEFT_ISA

#undef WEFT_NATIVE_FAMILY

}  // namespace cpu
}  // namespace weft
