// Static kernels, in a program that is built and linked with -Ofast.
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include <weft/weft.hpp>

#include "flags/awkward_plan.hpp"

using namespace weft;

TEMPLATE_TEST_CASE("a kernel gives the same bits under -Ofast", "", float, double) {
  awkward::check<TestType>(compile(awkward::plan<TestType>));
}

TEST_CASE("under -Ofast, the maths functions are right and subnormals are kept") {
  const awkward::Results<float> y = awkward::results_of<float>(compile(awkward::plan<float>));
  CHECK(std::abs(y[0][0] - 1.3498588) < 1e-5);
  CHECK(std::abs(y[0][1] - 14.879732) < 1e-5);
  CHECK(std::abs(y[2][1] - (2 + 12 + 0.42737988)) < 1e-5);
  CHECK(std::bit_cast<std::uint32_t>(y[0][4]) == 27);  // exp(-100), in units of 2⁻¹⁴⁹
  CHECK(std::abs(y[1][6] + 92.10341) < 1e-5);
}

TEST_CASE("a kernel leaves the thread's flushing of subnormals as it was") {
  const auto flushes = [] {
    const volatile float least = std::numeric_limits<float>::min();
    const volatile float half = least / 2;
    return std::bit_cast<std::uint32_t>(static_cast<float>(half)) == 0;
  };
  const bool before = flushes();
  awkward::results_of<float>(compile(awkward::plan<float>));
  CHECK(flushes() == before);
}

TEST_CASE("under -Ofast, a plan that is lowered at run time keeps its subnormal constants") {
  const volatile double tiny = -1e-40;
  const AnyPlan plan = [&](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Tensor x = b.placeholder("x", DataType::float32, {1});
    s.args(x, b.compute("y", {1}, [&](const List<te::Value>& i) { return x(i) * double{tiny}; }));
  };
  CHECK_THAT(to_string(lower(plan)), says("-1e-40"));
  CHECK_THAT(emit_cpp(plan, "f"), says("-1e-40f"));
  const std::array x{1e30F};
  std::array y{0.0F};
  interpret(plan)(view(x), view(y));
  CHECK(std::abs((y[0] * 1e10) + 1) < 1e-4);
}
