// Choosing among targets as the program runs.
#include <weft/weft.hpp>

#include "harness/catch.hpp"

using namespace weft;

TEST_CASE("dispatch takes the first target that the processor supports") {
  constexpr Target future{.vector_bytes = 128};
  CHECK(cpu::supports(cpu::host()));
  CHECK(cpu::supports(cpu::native()));
  CHECK(!cpu::supports(future));
  CHECK(!cpu::supports(gpu::cuda()));

  const auto bytes = []<Target target>() { return target.vector_bytes; };
  CHECK(cpu::dispatch<future, cpu::native(), cpu::generic()>(bytes) == cpu::native().vector_bytes);
  CHECK(cpu::dispatch<cpu::generic(), cpu::native()>(bytes) == 0);
  CHECK_THROWS_WITH(cpu::dispatch<future>(bytes), says("supports none"));
}
