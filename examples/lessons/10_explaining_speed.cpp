// Lesson 10: from a slow kernel to a fast one.
//
// `explain` estimates where a plan's time goes, and names the causes, without building anything.
// `profile` runs the kernel and measures. This lesson follows their advice, one step at a time.
// Given the name of a file, it also writes the last report there as a web page.
#include <cmath>
#include <iostream>

#include <weft/explain.hpp>

#include "lessons/lesson.hpp"

using namespace weft;

namespace {

// The strength of an image's edges, summed over five rows.
constexpr auto height = dim("height");
constexpr auto width = dim("width");
constexpr auto image = placeholder<float>("image", height + 5, width + 1);
constexpr auto edges = compute("edges", shape(height + 4, width), [](auto y, auto x) {
  const auto across = image(y, x + 1) - image(y, x);
  const auto down = image(y + 1, x) - image(y, x);
  return sqrt(across * across + down * down);
});
constexpr auto summed = compute("summed", shape(height, width), [](auto y, auto x) {
  return edges(y, x) + edges(y + 1, x) + edges(y + 2, x) + edges(y + 3, x) + edges(y + 4, x);
});

// With no schedule, the report says that both stages are computed one element at a time.
void unscheduled(Schedule& s) { s.args(image, summed); }

// With vectors, it says that `edges` fills megabytes of scratch, which leave the cache.
void vectorized(Schedule& s) {
  unscheduled(s);
  s[edges].vectorize(s[edges].axis(1));
  s[summed].vectorize(s[summed].axis(1));
}

// Computed for each row, `edges` needs little scratch. But now the column "times" shows that each
// of its elements is computed five times, and the report suggests `store_at`.
void by_rows(Schedule& s) {
  vectorized(s);
  s[edges].compute_at(s[summed], s[summed].axis(0));
}

// So each strip keeps a sliding window of rows. The strips are also tasks for threads.
void sliding(Schedule& s) {
  vectorized(s);
  const auto [strip, row] = s[summed].split(s[summed].axis(0), 128);
  s[summed].parallel(strip);
  s[edges].compute_at(s[summed], row).store_at(s[summed], strip);
}

float summed_by_loops(const lesson::Matrix& input, int y, int x) {
  float total = 0;
  for (int row = y; row < y + 5; ++row) {
    total += std::hypot(input(row, x + 1) - input(row, x), input(row + 1, x) - input(row, x));
  }
  return total;
}

}  // namespace

int main(int argc, char** argv) {
  const DimValues extents{{"height", 1024}, {"width", 1024}};
  for (const auto plan : {unscheduled, vectorized, by_rows, sliding}) {
    std::cout << explain(plan, extents) << "\n\n";
  }

  // `profile` takes the arguments of a call. Its last column is measured, although the two stages
  // take turns in every row. Below it are the kernel's speed and this machine's limits.
  const lesson::Matrix input = lesson::small_numbers(1024 + 5, 1024 + 1);
  lesson::Matrix output(1024, 1024);
  const KernelReport report = profile(sliding, input.view(), output.view());
  std::cout << report;
  if (argc > 1) {
    write_html(report, argv[1]);
  }

  bool is_right = true;
  for (int y = 0; y < output.rows(); y += 127) {
    for (int x = 0; x < output.columns(); ++x) {
      is_right = is_right && std::abs(output(y, x) - summed_by_loops(input, y, x)) < 1e-4F;
    }
  }
  lesson::check("profile", is_right);

  // To try: explain the plan that only calls `args` and `auto_schedule`, and compare its choices.
  return 0;
}
