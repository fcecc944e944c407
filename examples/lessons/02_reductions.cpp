// Lesson 2: reductions, and the order of loops.
//
// A reduction combines many values into one element. It adds a loop of its own, and the position of
// that loop in the nest determines the order in which memory is read.
#include <array>
#include <vector>

#include <weft/weft.hpp>

#include "lessons/lesson.hpp"

using namespace weft;
using lesson::Matrix;

namespace {

constexpr auto M = dim("M");
constexpr auto N = dim("N");
constexpr auto A = placeholder<float>("A", M, N);

// A reduction axis is the index variable of a Σ. `prod`, `reduce_max` and `argmax` work like `sum`,
// and any of them can be part of a larger expression.
constexpr auto r = reduce_axis("r", M);
constexpr auto column_sums =
    compute("column_sums", shape(N), [](auto j) { return sum(A(r, j), r); });

// With no schedule, the spatial loops (those over the result) are outermost, and the reduction
// loops are inside them.
constexpr auto down_columns = compile([](Schedule& s) { s.args(A, column_sums); });

std::vector<float> down_columns_loops(const Matrix& a) {
  std::vector<float> sums(a.columns());
  for (int j = 0; j < a.columns(); ++j) {
    sums[j] = 0;
    for (int i = 0; i < a.rows(); ++i) {
      sums[j] += a(i, j);
    }
  }
  return sums;
}

// That inner loop strides by a whole row in each iteration. Interchanging the loops makes the reads
// contiguous. `s[t]` is the stage that computes the tensor `t`, and its methods are the schedule
// primitives. `reorder` takes loops outermost first. `vectorize` runs several iterations of a loop
// in each SIMD instruction.
constexpr auto row_by_row = compile([](Schedule& s) {
  s.args(A, column_sums);
  const auto j = s[column_sums].axis(0);
  s[column_sums].reorder(r, j).vectorize(j);
});

std::vector<float> row_by_row_loops(const Matrix& a) {
  std::vector<float> sums(a.columns());
  for (int j = 0; j < a.columns(); ++j) {
    sums[j] = 0;
  }
  for (int i = 0; i < a.rows(); ++i) {
    for (int j = 0; j < a.columns(); ++j) {  // Vectorized
      sums[j] += a(i, j);
    }
  }
  return sums;
}

// Row sums already read memory contiguously, but each addition depends on the previous one. Weft
// rejects `vectorize(k)`, because all the lanes would add into the same element.
constexpr auto k = reduce_axis("k", N);
constexpr auto row_sums = compute("row_sums", shape(M), [](auto i) { return sum(A(i, k), k); });

// The fix is to keep eight partial sums, and add them up at the end. `split` divides the loop into
// groups of eight iterations. `rfactor` creates a new stage, `partial(i, lane)`, which sums only
// over the groups. Each lane is a separate element of that stage, so the lanes can be vectorized.
constexpr auto in_lanes = compile([](Schedule& s) {
  s.args(A, row_sums);
  const auto [group, lane] = s[row_sums].split(k, 8);
  const auto partial = s[row_sums].rfactor(lane, 1);  // `lane` becomes dimension 1 of `partial`.
  partial.reorder(partial.reduce_axis(0), partial.axis(1)).vectorize(partial.axis(1));
  partial.compute_at(s[row_sums], s[row_sums].axis(0));  // One row at a time: see lesson 4.
});

std::vector<float> in_lanes_loops(const Matrix& a) {
  std::vector<float> sums(a.rows());
  for (int i = 0; i < a.rows(); ++i) {
    std::array<float, 8> partial{};
    for (int group = 0; group < a.columns(); group += 8) {
      for (int lane = 0; lane < 8 && group + lane < a.columns(); ++lane) {  // Vectorized
        partial[lane] += a(i, group + lane);
      }
    }
    sums[i] = 0;
    for (int lane = 0; lane < 8; ++lane) {
      sums[i] += partial[lane];
    }
  }
  return sums;
}

// That schedule adds the values in a different order, so floats may round differently. Rounding is
// the only part of a result that a schedule can change.

void compare(const char* name, const auto& kernel, const auto& loops, const Matrix& a) {
  const std::vector<float> expected = loops(a);
  std::vector<float> result(expected.size(), -1);
  kernel(a.view(), view(result));  // `a.view()` is `view(data, rows, columns)`.
  lesson::check(name, result == expected);
}

}  // namespace

int main() {
  const Matrix a = lesson::small_numbers(50, 75);
  compare("column sums, down each column", down_columns, down_columns_loops, a);
  compare("column sums, row by row", row_by_row, row_by_row_loops, a);
  compare("row sums, in eight lanes", in_lanes, in_lanes_loops, a);

  // To try: add `.parallel(r)` to `row_by_row`, and read why it does not compile.
  return 0;
}
