// That emitted code is right whatever the C++ compiler is told, and whatever it makes of guards.
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include <weft/ops.hpp>

#include "flags/awkward_plan.hpp"
#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/fenced.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

RuntimeKernel built_with(const AnyPlan& plan, const std::vector<std::string>& flags) {
  JitOptions options = harness::jit_options();
  options.flags = flags;
  return jit(plan, options);
}

}  // namespace

TEST_CASE("emitted code gives the same bits under -ffast-math and its parts") {
  using Flags = std::vector<std::string>;
  const Flags flags = GENERATE(Flags{"-O3", "-ffast-math"}, Flags{"-funsafe-math-optimizations"},
                               Flags{"-ffinite-math-only"});
  CAPTURE(flags);
  awkward::check<float>(built_with(awkward::plan<float>, flags));
}

TEMPLATE_TEST_CASE("the padding of a convolution reads nothing past its input", "", float16,
                   bfloat16, float) {
  const auto image = placeholder<TestType>("image", dim("n"), 3, 4, 6);
  const auto weights = placeholder<TestType>("weights", 2, 3, 1, 1);
  const auto result =
      ops::conv(image, weights, {.padding_after = 2, .layout = ops::ImageLayout::channels_first});
  const AnyPlan plan = [=](Schedule& s) {
    s.args(image, weights, result);
    auto_schedule(s);
  };
  std::vector<TestType> pixels(72, TestType(2));
  const harness::FencedCopy<TestType> fenced(pixels, harness::Fence::after);
  const std::vector<TestType> ones(6, TestType(1));
  for (const char* level : {"-O2", "-O3"}) {
    std::vector<TestType> got(96);
    built_with(plan, {level})(view(fenced.data(), 1, 3, 4, 6), view(ones, 2, 3, 1, 1),
                              view(got, 1, 2, 6, 8));
    CHECK(got == harness::tabulate<TestType>(
                     96, [](std::int64_t i) { return i % 8 < 6 && i / 8 % 6 < 4 ? 6 : 0; }));
  }
}

TEST_CASE("a parallel loop that reads one tensor at two strides is not deleted") {
  const auto plan = [](Schedule& s) {
    const auto x = placeholder<std::int16_t>("x", 3, 12);
    const auto k = reduce_axis("k", 11);
    const auto pair = compute("pair", shape(3, 12), [=](auto i, auto j) {
      const auto term = cast<std::uint64_t>(x(i, 0)) + cast<std::uint64_t>(j > 0);
      return std::tuple(sum(term, k), cast<int>(x(0, i * 3)));
    });
    const auto second = std::get<1>(pair);
    const auto out = compute("out", x.shape(), [=](auto i, auto j) {
      return cast<std::int16_t>(second(i, j)) + x(0, 0);
    });
    s.args(inout(x, out));
    s.stage("pair").parallel(s.stage("pair").axis(0));
  };
  std::vector<std::int16_t> values =
      harness::tabulate<std::int16_t>(36, [](std::int64_t i) { return i + 1; });
  built_with(plan, {"-O3"})(view(values, 3, 12));
  CHECK(values ==
        harness::tabulate<std::int16_t>(36, [](std::int64_t i) { return (i / 12 * 3) + 2; }));
}

TEST_CASE("neighbours in rows of any stride are loaded with nothing past the last row") {
  const auto plan = [](Schedule& s) {
    const auto x = placeholder<std::int64_t>("x", dim("n"), 2);
    const auto w = placeholder<std::int64_t>("w", 2, 2);
    const auto y = compute("y", shape(dim("n"), 2, 2),
                           [=](auto i, auto j, auto k) { return x(i, j) + w(j, k); });
    s.args(x, w, y);
    s.declare(y).strides(4, 2, 1);
  };
  std::vector<std::int64_t> rows{10, 20, 30, 40, 50, 60};
  const harness::FencedCopy<std::int64_t> fenced(rows, harness::Fence::after);
  const std::vector<std::int64_t> offsets{1, 2, 3, 4};
  const auto check = [&](const auto& kernel) {
    std::vector<std::int64_t> got(12);
    kernel(view(fenced.data(), 3, 2), view(offsets, 2, 2), view(got, 3, 2, 2));
    CHECK(got == std::vector<std::int64_t>{11, 12, 23, 24, 31, 32, 43, 44, 51, 52, 63, 64});
  };
  check(built_with(plan, {"-O2"}));
  check(built_with(plan, {"-O3"}));
  check(compile(plan));
}

TEST_CASE("threads whose stores interleave leave each other's alone") {
  const auto X = placeholder<std::int32_t>("X", 8, 3);
  const auto r = reduce_axis("r", 2);
  const auto Y = compute("Y", shape(8, 3), [=](auto i, auto j) { return sum(X(i, j), r); });
  const AnyPlan plan = [=](Schedule& s) {
    s.args(X, Y);
    s.declare(Y).stride(0, 3);
    const auto [i, j] = s[Y].axes();
    s[Y].reorder(j, r, i).parallel(j).unroll(r).unroll(i);
  };
  CHECK_THAT(emit_cpp(plan, "f"), says("no-predictive-commoning"));
  const RuntimeKernel kernel = built_with(plan, {"-O3"});
  std::vector<std::int32_t> y(24);
  int wrong = 0;
  for (int round = 0; round < 200; ++round) {
    kernel(view(std::vector<std::int32_t>(24, round), 8, 3), view(y, 8, 3));
    wrong += y == std::vector<std::int32_t>(24, 2 * round) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a maximum of bytes under a mask builds, for this machine") {
  const auto bytes = placeholder<std::uint8_t>("bytes", 2, 1, 15);
  const AnyPlan plan = [=](Schedule& s) {
    s.args(bytes, ops::max_pool(bytes, {.size = 4, .stride = 1, .padding = 2}));
    auto_schedule(s);
  };
  CHECK(harness::Lowered(plan, cpu::host()).agrees(built_with(plan, {})));
}
