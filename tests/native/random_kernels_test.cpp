// A sample of the random plans, through the C++ compiler and the walker.
#include <cstdint>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/machine.hpp"
#include "harness/random_plan.hpp"

// Other samples can be tried with -DWEFT_FIRST_SEED=N.
#ifndef WEFT_FIRST_SEED
#define WEFT_FIRST_SEED 0
#endif

using namespace weft;

namespace {

template <int seed>
struct RandomPlan {
  constexpr void operator()(Schedule& s) const { harness::random_plan(s, seed); }
};

template <class T>
std::vector<T> values_of(const harness::Array& array) {
  return harness::tabulate<T>(std::ssize(array.elements), [&](std::int64_t i) {
    return detail::from_bits<T>(array.elements[i].value_or(0));
  });
}

using Call = std::function<void(View<const float, 2>, View<const int, 2>, View<float, 2>)>;

void check_kernel(const harness::AnyPlan& plan, const Call& kernel) {
  const harness::Lowered lowered(plan, cpu::native());
  for (const int width : {1, 8, 19}) {
    const harness::Values values{{"H", 5}, {"W", width}};
    const harness::Arrays inputs = lowered.make_inputs(values);
    const auto f = values_of<float>(inputs.at("F"));
    const auto i = values_of<int>(inputs.at("I"));
    const std::int64_t h = inputs.at("I").extents[0];
    const std::int64_t w = inputs.at("I").extents[1];
    auto out = harness::poison<float>(h * w);
    kernel(view(f, h + 2, w + 2), view(i, h, w), view(out, h, w));
    CHECK(out == values_of<float>(lowered.reference(values, inputs).at("out")));
  }
}

/// Returns whether the plan was accepted.
template <int seed>
bool check_seed() {
  INFO("seed " << seed);
  using Code = detail::Lowered<RandomPlan<seed>, cpu::native()>;
  constexpr bool accepted = Code::function.error.count == 0;
  CHECK(accepted == harness::refusal(RandomPlan<seed>{}).empty());
  if constexpr (accepted) {
    const auto at_run_time = harness::freeze(RandomPlan<seed>{}, cpu::native());
    constexpr int expressions = Code::function.exprs.size;
    constexpr int statements = Code::function.stmts.size;
    CHECK(at_run_time->exprs.size == expressions);
    CHECK(at_run_time->stmts.size == statements);
    check_kernel(RandomPlan<seed>{}, compile(RandomPlan<seed>{}));
  }
  return accepted;
}

template <int... offsets>
int count_accepted(std::integer_sequence<int, offsets...> /*offsets*/) {
  return (int{check_seed<WEFT_FIRST_SEED + offsets>()} + ...);
}

}  // namespace

TEST_CASE("random kernels give the reference answer") {
  CHECK(count_accepted(std::make_integer_sequence<int, 10>{}) >= 4);
}
