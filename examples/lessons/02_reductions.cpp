// Lesson 2: reductions, and the order of loops.
//
// A reduction merges many terms into one element. It brings a loop of its own, and where that loop
// stands among the others decides how memory is read.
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

// A reduce axis is the index under a Σ. `prod`, `reduce_max` and `argmax` are used as `sum` is,
// and any of them can be part of a larger formula.
constexpr auto r = reduce_axis("r", M);
constexpr auto column_sums =
    compute("column_sums", shape(N), [](auto j) { return sum(A(r, j), r); });

// With no schedule, the loops over the result are outermost, and those that reduce are inside them.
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

// That jumps a whole row at each step. Swap the loops, and memory is read in order. `s[t]` is the
// stage that computes the tensor `t`, and its members rearrange its loops. `reorder` takes them
// outermost first, and `vectorize` runs several iterations of one in each instruction.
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
    for (int j = 0; j < a.columns(); ++j) {  // In vectors
      sums[j] += a(i, j);
    }
  }
  return sums;
}

// Sums of rows read memory in order as they are. But each addition waits for the one before, and
// Weft refuses `vectorize(k)`, since all lanes would add into one element.
constexpr auto k = reduce_axis("k", N);
constexpr auto row_sums = compute("row_sums", shape(M), [](auto i) { return sum(A(i, k), k); });

// The cure is to keep eight partial sums, and add those up at the end. `split` cuts the loop into
// groups of eight. `rfactor` makes a new stage, `partial(i, lane)`, which sums over the groups
// alone. Its lanes are separate elements, so they can be a vector.
constexpr auto in_lanes = compile([](Schedule& s) {
  s.args(A, row_sums);
  const auto [group, lane] = s[row_sums].split(k, 8);
  const auto partial = s[row_sums].rfactor(lane, 1);  // `lane` becomes its dimension 1.
  partial.reorder(partial.reduce_axis(0), partial.axis(1)).vectorize(partial.axis(1));
  partial.compute_at(s[row_sums], s[row_sums].axis(0));  // One row at a time: see lesson 4.
});

std::vector<float> in_lanes_loops(const Matrix& a) {
  std::vector<float> sums(a.rows());
  for (int i = 0; i < a.rows(); ++i) {
    std::array<float, 8> partial{};
    for (int group = 0; group < a.columns(); group += 8) {
      for (int lane = 0; lane < 8 && group + lane < a.columns(); ++lane) {  // In vectors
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

// That adds the terms in another order, so floats may round differently. Rounding is the only thing
// that a schedule can change.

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
