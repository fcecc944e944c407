// The shrinker keeps what makes a program fail, and little else.
#include <string>

#include "fuzz/check.hpp"
#include "harness/catch.hpp"

TEST_CASE("a program shrinks to the call and the operation that are blamed") {
  const auto fails = [](const fuzz::Program& program) {
    const std::string source = to_source(program, "jit");
    return source.find(".tile(") != std::string::npos &&
           source.find("floormod(") != std::string::npos;
  };
  std::uint64_t seed = 0;
  while (!fails(fuzz::random_program(seed)) || fuzz::random_program(seed).attempts.size() < 20) {
    ++seed;
  }
  const fuzz::Program smallest = fuzz::shrink(fuzz::random_program(seed), fails);
  CHECK(fails(smallest));
  CHECK(smallest.attempts.size() <= 2);
  CHECK(to_source(smallest, "jit").size() < 1500);
}
