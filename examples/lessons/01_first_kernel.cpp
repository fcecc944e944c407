// Lesson 1: a first kernel.
//
// A kernel has two parts. Its definition says what each element of the result is. Its schedule says
// how the loops that compute those elements are arranged. You can change the schedule as often as
// you like: it decides the speed, and leaves the answer alone.
#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <vector>

#include <weft/weft.hpp>

#include "lessons/lesson.hpp"

using namespace weft;

namespace {

// The definition. None of these objects holds any data: they are symbols.
constexpr auto n = dim("n");                    // An extent that is known only at the call
constexpr auto gain = scalar<float>("gain");    // A number that the caller passes
constexpr auto x = placeholder<float>("x", n);  // Two arrays that the caller passes
constexpr auto y = placeholder<float>("y", n);

// `compute` makes a tensor from its name, its shape, and a formula for the element at `i`. That `i`
// is a symbol too, so take it as `auto`, and write `select(condition, a, b)` in place of an `if`.
constexpr auto mixed =
    compute("mixed", shape(n), [](auto i) { return max(gain * x(i) + y(i), 0); });

// A plan is a function of a Schedule. At the least, it lists the parameters of the kernel.
// `compile` turns it into loops while your C++ compiler is compiling this file.
constexpr auto mix = compile([](Schedule& s) { s.args(gain, x, y, mixed); });

// That plan says nothing of how, so the kernel is the loop that you would write yourself.
std::vector<float> mix_loops(float factor, const std::vector<float>& a,
                             const std::vector<float>& b) {
  std::vector<float> result(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    result[i] = std::max(factor * a[i] + b[i], 0.0F);
  }
  return result;
}

// The quickest way to a fast kernel is to let Weft choose the schedule. Here it keeps that loop,
// runs it in SIMD vectors, and shares it among threads. Lessons 2 to 5 make such choices by hand.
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
  // is a pointer with extents. The kernel works out `n` from those.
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

  // To try: put a formula of your own in `mixed`, and the same one in `mix_loops`. Then read
  // `x(i + 1)` in it, and see Weft refuse to compile a read past the end.
  return 0;
}
