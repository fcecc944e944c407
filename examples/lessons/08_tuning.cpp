// Lesson 8: tuning.
//
// Lesson 5 chose its tile size by reasoning about registers. The autotuner chooses by measuring: it
// compiles candidate schedules, checks their results, and times them on this machine. The argument
// is the number of trials. The default is very small, so try 17, which covers every setting below.
#include <algorithm>
#include <iostream>

#include <weft/tune.hpp>

#include "lessons/lesson.hpp"

using namespace weft;
using lesson::Matrix;

namespace {

// The tuner starts from a plan that lists its arguments and has no schedule. If these extents were
// dims, the tuner would also need sample values for them.
constexpr int size = 96;
constexpr auto A = placeholder<float>("A", size, size);
constexpr auto B = placeholder<float>("B", size, size);
constexpr auto k = reduce_axis("k", size);
constexpr auto C =
    compute("C", shape(size, size), [](auto i, auto j) { return sum(A(i, k) * B(k, j), k); });

constexpr auto product = [](Schedule& s) { s.args(A, B, C); };

// A schedule template is a schedule with tunable parameters, which are called knobs. The tuner
// calls the template once for each setting of the knobs that it considers.
void tiles(Schedule& s, tune::Knobs& knobs) {
  const auto height = knobs.choice("height", {1, 2, 4, 6});
  const auto width = knobs.choice("width", {8, 16, 32, 48});
  const auto [i, j] = s[C].axes();
  const auto [i_tile, j_tile, row, column] = s[C].tile(i, j, height, width);
  s[C].reorder(i_tile, j_tile, k, row, column).unroll(row).vectorize(column).cache_write(j_tile);
}

// These are the equivalent plain loops for any setting. Every choice divides the matrix size.
void tiles_loops(const Matrix& a, const Matrix& b, Matrix& c, int height, int width) {
  Matrix tile(height, width);  // In registers, if it fits
  for (int i = 0; i < size; i += height) {
    for (int j = 0; j < size; j += width) {
      std::ranges::fill(tile.elements(), 0.0F);
      for (int term = 0; term < size; ++term) {
        for (int row = 0; row < height; ++row) {            // Unrolled
          for (int column = 0; column < width; ++column) {  // Vectorized
            tile(row, column) += a(i + row, term) * b(term, j + column);
          }
        }
      }
      for (int row = 0; row < height; ++row) {
        std::copy_n(&tile(row, 0), width, &c(i + row, j));
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int trials = lesson::argument(argc, argv, "TRIALS", 3, 10'000);

  // The first trial is always the schedule from `auto_schedule`, as a baseline. Without
  // `.schedule`, the tuner generates the other candidates from its own sketch rules. With `.log`, a
  // later search resumes from this one.
  const tune::SearchTask task(product, {.threads = 1, .schedule = tiles});
  const tune::SearchResult result =
      tune::search(task, {.trials = trials, .min_repeat_seconds = 0.01, .verbosity = 2});
  lesson::check("the search", result.is_measured());

  // The best candidate records its knob settings, unless it is the baseline from `auto_schedule`.
  const tune::Config& best = result.best.config;
  const auto setting = [&](const char* knob) {
    return best.contains(knob) ? static_cast<int>(best.at(knob)[0]) : 1;
  };
  const Matrix a = lesson::small_numbers(size, size);
  const Matrix b = lesson::small_numbers(size, size);
  Matrix expected(size, size);
  tiles_loops(a, b, expected, setting("height"), setting("width"));

  // `task.plan` turns a candidate into an ordinary plan.
  Matrix c(size, size);
  jit(task.plan(result.best))(a.view(), b.view(), c.view());
  lesson::check("the winner", c.elements() == expected.elements());

  // Tune once, and ship the result. `freeze` writes the schedule as a header that you can commit.
  // `compile(tuned_product)` then needs neither the tuner nor the JIT.
  std::cout << '\n' << tune::freeze(task, result.best, {"tuned_product", "product"});

  // To try: add a knob that unrolls the sum, with `split(k, knobs.choice("terms", {1, 2, 4}))`.
  return 0;
}
