// Lesson 3: splitting, vectorization, parallelism and tiling.
//
// Most schedules are written in two steps. First split the loops into smaller ones and reorder
// them. Then annotate each loop as vectorized, unrolled or parallel.
#include <algorithm>

#include <weft/weft.hpp>

#include "lessons/lesson.hpp"

using namespace weft;
using lesson::Matrix;

namespace {

constexpr auto H = dim("H");
constexpr auto W = dim("W");
constexpr auto image = placeholder<float>("image", H, W);
constexpr auto brighter =
    compute("brighter", shape(H, W), [](auto y, auto x) { return image(y, x) * 2 + 1; });

// `split` turns one loop into two, and returns the outer and the inner loop. On its own it does not
// even change the order of the iterations. The factor need not divide the extent.
constexpr auto in_groups = compile([](Schedule& s) {
  s.args(image, brighter);
  const auto [y, x] = s[brighter].axes();
  const auto [group, member] = s[brighter].split(x, 4);

  // The inner loop has a constant extent, so it can be unrolled.
  s[brighter].unroll(member);
});

// Weft generates separate code for the tail of each row, so the main loop needs no bounds test.
void in_groups_loops(const Matrix& in, Matrix& out) {
  for (int y = 0; y < in.rows(); ++y) {
    int x = 0;
    for (; x + 4 <= in.columns(); x += 4) {
      out(y, x) = in(y, x) * 2 + 1;
      out(y, x + 1) = in(y, x + 1) * 2 + 1;
      out(y, x + 2) = in(y, x + 2) * 2 + 1;
      out(y, x + 3) = in(y, x + 3) * 2 + 1;
    }
    for (; x < in.columns(); ++x) {
      out(y, x) = in(y, x) * 2 + 1;
    }
  }
}

// The usual schedule for elementwise work parallelizes the outermost loop, and vectorizes the loop
// that is contiguous in memory. A block of 16 rows gives each task enough work. `vectorize` accepts
// a loop of any extent, and uses the widest vectors that your compiler flags allow, so build with
// -march=native. Threads come from OpenMP, so a parallel loop runs serially without -fopenmp.
constexpr auto in_row_blocks = compile([](Schedule& s) {
  s.args(image, brighter);
  const auto [y, x] = s[brighter].axes();
  const auto [block, row] = s[brighter].split(y, 16);
  s[brighter].parallel(block).vectorize(x);
});

void in_row_blocks_loops(const Matrix& in, Matrix& out) {
  for (int block = 0; block < in.rows(); block += 16) {  // Parallel
    for (int y = block; y < std::min(block + 16, in.rows()); ++y) {
      for (int x = 0; x < in.columns(); ++x) {  // Vectorized
        out(y, x) = in(y, x) * 2 + 1;
      }
    }
  }
}

// Neither order of two loops suits a transpose. Either the reads or the writes stride from row to
// row, and use only one element of each cache line that they fetch.
constexpr auto transposed =
    compute("transposed", shape(W, H), [](auto y, auto x) { return image(x, y); });

// `tile` splits two loops, and moves both outer loops outside both inner ones. The cache lines of
// one small tile stay in the cache until all of their elements have been used.
constexpr auto in_tiles = compile([](Schedule& s) {
  s.args(image, transposed);
  const auto [y, x] = s[transposed].axes();
  s[transposed].tile(y, x, 16, 16);
});

void in_tiles_loops(const Matrix& in, Matrix& out) {
  for (int top = 0; top < out.rows(); top += 16) {
    for (int left = 0; left < out.columns(); left += 16) {
      for (int y = top; y < std::min(top + 16, out.rows()); ++y) {
        for (int x = left; x < std::min(left + 16, out.columns()); ++x) {
          out(y, x) = in(x, y);
        }
      }
    }
  }
}

void compare(const char* name, const auto& kernel, const auto& loops, const Matrix& in,
             Matrix result) {
  Matrix expected = result;
  kernel(in.view(), result.view());
  loops(in, expected);
  lesson::check(name, result.elements() == expected.elements());
}

}  // namespace

int main() {
  // None of the split factors above divides either extent, so every schedule has a tail.
  const Matrix in = lesson::small_numbers(53, 75);
  compare("split and unrolled", in_groups, in_groups_loops, in, Matrix(53, 75));
  compare("threads and vectors", in_row_blocks, in_row_blocks_loops, in, Matrix(53, 75));
  compare("tiles", in_tiles, in_tiles_loops, in, Matrix(75, 53));

  // To try: write `tile` yourself, as two calls of `split` and one of `reorder`.
  return 0;
}
