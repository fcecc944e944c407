// The table of features, and what is detected of this processor.
#include <algorithm>
#include <string>

#include <weft/abi/c_interface.hpp>
#include <weft/emit/c_processor.hpp>
#include <weft/runtime/export/instruction_set_flags.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "vector_add_plan.hpp"

using namespace weft;
using namespace weft::detail;

TEST_CASE("the features keep their bits in the C interface") {
  CHECK(c::features_of(cpu::avx2()) == 1);
  CHECK(c::features_of(cpu::sse4()) == 4);
  CHECK(c::features_of(cpu::avx512_vbmi()) == 1 + 2 + 8);
  CHECK(c::features_of(cpu::avx_vnni()) == 1 + 16);
  CHECK(c::features_of(cpu::neon_i8mm()) == 1 + 32 + 64);
  CHECK(c::target_with(32, 1 + 16) == cpu::avx_vnni());
}

TEST_CASE("each feature is saved with a module, and tested by an export") {
  for (const TargetFeature& feature : target_features) {
    Target target = cpu::avx2();
    target.*feature.flag = true;
    const Module saved = lower(vector_add::plan, target);
    CHECK(module_from_json(to_json(saved)).only().target() == target);
    CHECK_THAT(c::processor_check(), says(join({"#if defined(", feature.macro, ")"})));
  }
}

TEST_CASE("an export is built with the options of its features") {
  CHECK(x86_flags(cpu::avx_vnni()) == Flags{"-mavx2", "-mfma", "-mavxvnni"});
  CHECK(x86_flags(cpu::sse4()) == Flags{"-msse4.1"});
  CHECK(x86_flags(cpu::neon_i8mm()).empty());
  CHECK(arm_flags(cpu::neon_i8mm()) == Flags{"-march=armv8.2-a+dotprod+i8mm"});
  CHECK(arm_flags(cpu::neon()).empty());
  CHECK(arm_flags(cpu::avx_vnni()).empty());
}

TEST_CASE("the host has the features of its own width, and supports those of narrower targets") {
  const Target host = cpu::host();
  for (const TargetFeature& feature : target_features) {
    Target alone{.vector_bytes = std::max(feature.vector_bytes, 0)};
    alone.*feature.flag = true;
    const bool is_listed =
        feature.vector_bytes == by_family || feature.vector_bytes == host.vector_bytes;
    CHECK(host.*feature.flag == (is_listed && cpu::supports(alone)));
  }
  CHECK(!(cpu::supports(cpu::sse4()) && cpu::supports(cpu::neon_dotprod())));
#ifdef __x86_64__
  CHECK(cpu::supports(cpu::sse4()) == (__builtin_cpu_supports("sse4.1") != 0));
  CHECK(cpu::supports(cpu::avx512_vnni()) == (__builtin_cpu_supports("avx512vnni") != 0));
#endif
}

TEST_CASE("the host has the caches that the system gives, and typical ones for the rest") {
  const Target known = with_caches(cpu::avx512(), {.l1 = 48 << 10, .l2 = -1, .l3 = 0});
  CHECK(known.l1_bytes == 48 << 10);
  CHECK(known.l2_bytes == cpu::avx512().l2_bytes);
  CHECK(known.l3_bytes == cpu::avx512().l3_bytes);
  CHECK(with_caches(cpu::host(), platform::cache_sizes()) == cpu::host());
  CHECK(has_storage(cpu::host()));
}

TEST_CASE("schedules are shared whatever the caches, and whatever only lowering reads") {
  CHECK(shares_schedules(cpu::avx2(), with_caches(cpu::avx_vnni(), {1, 2, 3})));
  CHECK(shares_schedules(cpu::neon(), cpu::neon_i8mm()));
  CHECK(!shares_schedules(cpu::avx2(), cpu::avx512()));
  CHECK(!shares_schedules(cpu::avx512(), cpu::avx512_vnni()));
}
