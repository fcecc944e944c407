// Every random plan that is accepted gives the reference answer. WEFT_TEST_SEEDS sets how many.
#include "harness/random_plan.hpp"

#include <cstdint>
#include <cstdlib>
#include <string>

#include "harness/catch.hpp"
#include "harness/machine.hpp"

using namespace weft;

namespace {

/// Returns how many calls were accepted.
int check_seed(std::uint64_t seed) {
  harness::Random random(~seed);
  const Target target =
      random.pick({cpu::avx2(), cpu::avx2(), cpu::sse2(), cpu::avx512(), cpu::generic()});
  int accepted = 0;
  try {
    const harness::Lowered lowered([=](Schedule& s) { harness::random_plan(s, seed); }, target);
    for (int call = 0; call < 2; ++call) {
      const int height = random.pick({0, 1, 2, 3, 5});
      const int width = random.pick({0, 1, 3, 7, 8, 9, 13, 17});
      INFO("H = " << height << ", W = " << width);
      const bool right = lowered.is_right({{"H", height}, {"W", width}});
      REQUIRE(right);
      ++accepted;
    }
  } catch (const Error& error) {
    // The schedule may be illegal, and a clamp has nothing to clamp to in an empty tensor.
    REQUIRE_THAT(error.what(), says("also reads") || says("unroll the inner loop") ||
                                   says("that extent is too small") || says("below 0"));
  }
  return accepted;
}

}  // namespace

TEST_CASE("random plans give the reference answer") {
  const char* wanted = std::getenv("WEFT_TEST_SEEDS");
  const int seeds = wanted == nullptr ? 1000 : std::stoi(wanted);
  int accepted = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    INFO("seed " << seed);
    accepted += check_seed(seed);
  }
  CHECK(accepted > seeds);
}
