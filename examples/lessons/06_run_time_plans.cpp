// Lesson 6: plans at run time.
//
// `compile` must know the whole plan while your program is being compiled. If part of the plan
// comes from a file or from the user, pass the plan to `jit` instead. Definitions and schedules are
// written in the same way, and the plan may capture run-time values.
#include <cstddef>
#include <iostream>
#include <vector>

#include <weft/jit.hpp>

#include "lessons/lesson.hpp"

using namespace weft;

namespace {

// Returns the plan of a filter whose weights are compiled into the kernel as constants. Weights of
// 0 cost nothing.
auto filter_plan(const std::vector<float>& weights) {
  return [weights](Schedule& s) {
    // In earlier lessons, each expression had its own C++ type. With the untyped builder, every
    // expression is a `te::Value`, so an ordinary loop can build up a formula. Ranks and element
    // types are run-time values too.
    const te::Builder b = s.builder();
    const int taps = static_cast<int>(weights.size());
    const te::Value n = b.dim("n");
    const te::Tensor signal = b.placeholder("signal", DataType::float32, {n + taps - 1});
    const te::Tensor filtered = b.compute("filtered", {n}, [&](const List<te::Value>& at) {
      te::Value total = signal(at[0]) * weights[0];
      for (int tap = 1; tap < taps; ++tap) {
        if (weights[tap] != 0) {
          total += signal(at[0] + tap) * weights[tap];
        }
      }
      return total;
    });
    s.args(signal, filtered);
    s[filtered].vectorize(s[filtered].axis(0));
  };
}

// These are the equivalent plain loops for the weights in `main`.
std::vector<float> filter_loops(const std::vector<float>& signal) {
  std::vector<float> filtered(signal.size() - 4);
  for (std::size_t i = 0; i < filtered.size(); ++i) {  // Vectorized
    filtered[i] = signal[i] * 2 + signal[i + 2] * -5 + signal[i + 4] * 3;
  }
  return filtered;
}

void compare(const char* name, const RuntimeKernel& kernel) {
  const std::vector<float> signal = lesson::small_numbers(1003);
  const std::vector<float> expected = filter_loops(signal);
  std::vector<float> result(expected.size());
  kernel(view(signal), view(result));
  lesson::check(name, result == expected);
}

}  // namespace

int main() {
  const auto plan = filter_plan({2, 0, -5, 0, 3});

  // To see what a schedule does, print its lowered loops. This works for any plan, including those
  // of the earlier lessons. In the output, `signal[i : 8]` is a vector of 8 elements.
  std::cout << to_string(lower(plan)) << '\n';

  // `jit` emits those loops as C++, compiles them for this processor with the system compiler, and
  // loads the result. It caches the result on disk, so the next run skips the compiler.
  compare("jit", jit(plan));

  // Two slow back ends need no compiler, and are meant for tests. `interpret` runs the lowered
  // loops and checks every access. `reference` ignores the schedule and evaluates the definition
  // directly, so you need not write plain loops to test your own kernels.
  compare("interpret", interpret(plan));
  compare("reference", reference(plan));

  // A mistake that is a compile error under `compile` is an exception here, with the same message.
  try {
    jit([&](Schedule& s) {
      plan(s);
      s.stage("filtered").compute_inline();
    });
    return 1;
  } catch (const Error& error) {
    std::cout << "A wrong plan is refused: " << error.what() << '\n';
  }

  // To try: print `emit_cpp(plan, "filter")`, which is C++ source that does not depend on Weft.
  return 0;
}
