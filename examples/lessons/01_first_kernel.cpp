// Lesson 1: a first kernel.
//
// A kernel has two parts. Its definition says what each element of the result is. Its schedule says
// how to arrange the loops that compute those elements. You can change the schedule freely, because
// it affects the speed and not the result.
#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <vector>

#include <weft/weft.hpp>

#include "lessons/lesson.hpp"

using namespace weft;

namespace {

// This is the definition. These objects are symbolic, and hold no data.
constexpr auto n = dim("n");                    // An extent that is known only at the call
constexpr auto gain = scalar<float>("gain");    // A number that the caller passes
constexpr auto x = placeholder<float>("x", n);  // Two arrays that the caller passes
constexpr auto y = placeholder<float>("y", n);

// `compute` defines a tensor from a name, a shape, and a formula for the element at `i`. The index
// `i` is symbolic too, so declare it `auto`, and write `select(condition, a, b)` instead of `if`.
constexpr auto mixed =
    compute("mixed", shape(n), [](auto i) { return max(gain * x(i) + y(i), 0); });

// A plan is a function that takes a Schedule. It must at least list the kernel's parameters.
// `compile` lowers the plan to loops while your C++ compiler is compiling this file.
constexpr auto mix = compile([](Schedule& s) { s.args(gain, x, y, mixed); });

// That plan has no schedule, so the kernel is equivalent to this plain loop.
std::vector<float> mix_loops(float factor, const std::vector<float>& a,
                             const std::vector<float>& b) {
  std::vector<float> result(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    result[i] = std::max(factor * a[i] + b[i], 0.0F);
  }
  return result;
}

// The quickest way to a fast kernel is to let Weft choose the schedule. Here `auto_schedule`
// vectorizes the loop and runs it on several threads. Lessons 2 to 5 make such choices by hand.
constexpr auto fast_mix = compile([](Schedule& s) {
  s.args(gain, x, y, mixed);
  auto_schedule(s);
});

}  // namespace

int main() {
  const std::vector<float> a = lesson::small_numbers(1003);
  const std::vector<float> b = lesson::small_numbers(1003);
  const std::vector<float> expected = mix_loops(3, a, b);

  // A kernel takes its arguments in the order of `s.args`, and you own all of their memory. A view
  // is a pointer with extents. The kernel infers `n` from those extents.
  std::vector<float> result(a.size());
  mix(3, view(a), view(b), view(result));
  lesson::check("no schedule", result == expected);

  std::vector<float> fast_result(a.size());
  fast_mix(3, view(a), view(b), view(fast_result));
  lesson::check("auto_schedule", fast_result == expected);

  // Each call checks its views before it writes anything.
  try {
    mix(3, view(a), view(b.data(), 1000), view(result));
    return 1;
  } catch (const Error& error) {
    std::printf("A view that is too short is refused: %s\n", error.what());
  }

  // To try: put your own formula in `mixed`, and the same formula in `mix_loops`. Then make it read
  // `x(i + 1)`, and see Weft reject the out-of-bounds read at compile time.
  return 0;
}
