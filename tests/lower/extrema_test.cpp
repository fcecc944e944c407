// Minima, maxima and their positions, in vectors.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;

TEMPLATE_TEST_CASE("a tree of maxima passes on a NaN from any of its operands", "", float, double) {
  const auto in = placeholder<TestType>("in", n + 4);
  const auto out = compute("out", shape(n), [&](auto i) {
    return max(max(max(in(i), in(i + 1)), max(in(i + 2), in(i + 3))), in(i + 4));
  });
  const AnyPlan plan = [&](Schedule& s) {
    s.args(in, out);
    s[out].vectorize(s[out].axis(0));
  };
  CHECK_THAT(Lowered(plan).text(), says("unordered_f") && says("pick_greater_f"));
  std::vector<TestType> numbers(36, 1);
  numbers[7] = std::numeric_limits<TestType>::quiet_NaN();
  numbers[20] = std::numeric_limits<TestType>::infinity();
  numbers[21] = -numbers[20];
  for (const RuntimeKernel& kernel :
       {interpret(lower(plan, cpu::avx2())), jit(plan, cpu::avx2(), harness::jit_options())}) {
    std::vector<TestType> maxima(32);
    kernel(view(numbers), view(maxima));
    for (std::size_t i = 0; i < maxima.size(); ++i) {
      const TestType number = i >= 16 && i <= 20 ? numbers[20] : 1;
      CHECK((i >= 3 && i <= 7 ? std::isnan(maxima[i]) : maxima[i] == number));
    }
  }
}

TEST_CASE("lanes that take ascending positions find the first of equal maxima") {
  const auto in = placeholder<float>("in", n);
  const auto at = compute("at", shape(), [&] { return argmax(in(k), k); });
  const RuntimeKernel kernel = interpret(lower(
      [&](Schedule& s) {
        s.args(in, at);
        const auto lanes = s[at].rfactor(s[at].split(k, 8, Tail::masked)[1], 0);
        lanes.reorder(lanes.reduce_axis(0), lanes.axis(0)).vectorize(lanes.axis(0));
      },
      cpu::avx2()));
  const auto position_in = [&](const std::vector<float>& numbers) {
    std::int64_t position = -2;
    kernel(view(numbers), view(&position));
    return position;
  };
  std::vector<float> numbers(21, -std::numeric_limits<float>::infinity());
  CHECK(position_in(numbers) == 0);
  numbers[19] = numbers[11] = numbers[12] = 5;
  CHECK(position_in(numbers) == 11);
  numbers[20] = numbers[13] = std::numeric_limits<float>::quiet_NaN();
  CHECK(position_in(numbers) == 13);
  CHECK(position_in({}) == -1);
}
