// Lesson 6: plans at run time.
//
// `compile` needs to know the whole plan while your program is being compiled. When part of it
// comes from a file or from the user, hand the plan to `jit`. The language and the schedules are
// the same, and the plan may now capture whatever it likes.
#include <cstddef>
#include <iostream>
#include <vector>

#include <weft/jit.hpp>

#include "lessons/lesson.hpp"

using namespace weft;

namespace {

// A filter whose weights become constants of the kernel. Those that are 0 cost nothing.
auto filter_plan(const std::vector<float>& weights) {
  return [weights](Schedule& s) {
    // In earlier lessons each expression had a C++ type of its own. With the builder, all are
    // `te::Value`s, so an ordinary loop can put a formula together. Ranks and element types are
    // values here too.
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

// What that amounts to for the weights in `main`.
std::vector<float> filter_loops(const std::vector<float>& signal) {
  std::vector<float> filtered(signal.size() - 4);
  for (std::size_t i = 0; i < filtered.size(); ++i) {  // In vectors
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

  // You need never guess what a schedule does. This prints the loops of any plan, those of the
  // earlier lessons too. `signal[i : 8]` is a vector of 8 elements.
  std::cout << to_string(lower(plan)) << '\n';

  // `jit` writes those loops as C++, has the system's compiler build them for this processor, and
  // loads the result. It keeps that on disk, so the next run of the program skips the compiler.
  compare("jit", jit(plan));

  // Two slow kernels need no compiler, and are for tests. `interpret` runs the same loops and
  // checks every access. `reference` ignores the schedule, and computes from the definition alone:
  // it spares you writing plain loops for your own kernels.
  compare("interpret", interpret(plan));
  compare("reference", reference(plan));

  // A mistake that `compile` reports as a compile error is now an exception, in the same words.
  try {
    jit([&](Schedule& s) {
      plan(s);
      s.stage("filtered").compute_inline();
    });
    return 1;
  } catch (const Error& error) {
    std::cout << "A wrong plan is refused: " << error.what() << '\n';
  }

  // To try: print `emit_cpp(plan, "filter")`, which is source for a program with no Weft in it.
  return 0;
}
