// Lesson 3: splits, vectors, threads and tiles.
//
// Most schedules are made in two moves. First cut loops into smaller ones, and put those in order.
// Then say how each is to run: in vectors, unrolled, or on threads.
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

// `split` turns one loop into two, and returns the outer and the inner. By itself it changes
// nothing, not even the order of the work. The factor need not divide the extent.
constexpr auto in_groups = compile([](Schedule& s) {
  s.args(image, brighter);
  const auto [y, x] = s[brighter].axes();
  const auto [group, member] = s[brighter].split(x, 4);

  // But the inner loop now has a constant length, so it can be unrolled.
  s[brighter].unroll(member);
});

// Weft gives the ragged end of the row its own code, so the main loop tests nothing.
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

// The usual recipe for simple work: threads for the outermost loop, and vectors for the one that
// runs along memory. A strip of rows gives a thread enough to do. `vectorize` takes a loop of any
// length, and uses the widest vectors that your compiler's flags allow, so build with
// -march=native. Threads come from OpenMP; without -fopenmp, a parallel loop is an ordinary one.
constexpr auto in_strips = compile([](Schedule& s) {
  s.args(image, brighter);
  const auto [y, x] = s[brighter].axes();
  const auto [strip, row] = s[brighter].split(y, 16);
  s[brighter].parallel(strip).vectorize(x);
});

void in_strips_loops(const Matrix& in, Matrix& out) {
  for (int strip = 0; strip < in.rows(); strip += 16) {  // On threads
    for (int y = strip; y < std::min(strip + 16, in.rows()); ++y) {
      for (int x = 0; x < in.columns(); ++x) {  // In vectors
        out(y, x) = in(y, x) * 2 + 1;
      }
    }
  }
}

// A transposition has no good order of two loops: either its reads or its writes jump from row to
// row, and use one number of each cache line that they fetch.
constexpr auto transposed =
    compute("transposed", shape(W, H), [](auto y, auto x) { return image(x, y); });

// `tile` splits two loops, and puts both outer halves first. The cache lines of one small square
// stay in the cache until it has used all of them.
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
  // No factor above divides either extent.
  const Matrix in = lesson::small_numbers(53, 75);
  compare("split and unrolled", in_groups, in_groups_loops, in, Matrix(53, 75));
  compare("threads and vectors", in_strips, in_strips_loops, in, Matrix(53, 75));
  compare("tiles", in_tiles, in_tiles_loops, in, Matrix(75, 53));

  // To try: write `tile` yourself, as two calls of `split` and one of `reorder`.
  return 0;
}
