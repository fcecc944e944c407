// Lesson 4: placing producers.
//
// When a consumer stage reads a producer stage, the schedule also says where the producer is
// computed. Computing it early needs a large buffer, which is evicted from the cache before it is
// read. Computing it late improves locality, but recomputes some elements. This lesson shows four
// choices for one blur, each in a line or two of schedule.
#include <algorithm>
#include <cstdio>

#include <weft/weft.hpp>

#include "lessons/lesson.hpp"

using namespace weft;
using lesson::Matrix;

namespace {

// This 3×3 box filter has two passes: the producer `across` and its consumer `blurred`. Extents can
// be expressions, and Weft uses them to prove that every read is in bounds.
constexpr auto H = dim("H");
constexpr auto W = dim("W");
constexpr auto image = placeholder<float>("image", H + 2, W + 2);
constexpr auto across = compute("across", shape(H + 2, W), [](auto y, auto x) {
  return image(y, x) + image(y, x + 1) + image(y, x + 2);
});
constexpr auto blurred = compute("blurred", shape(H, W), [](auto y, auto x) {
  return across(y, x) + across(y + 1, x) + across(y + 2, x);
});

/// Computes one element of the producer, for the plain loops.
float across_at(const Matrix& in, int y, int x) { return in(y, x) + in(y, x + 1) + in(y, x + 2); }

// 1. At the root, which is the default. The whole producer is computed before the consumer starts,
// so nothing is recomputed. `across` is not an argument, so the kernel allocates scratch memory for
// it.
constexpr auto at_root = compile([](Schedule& s) { s.args(image, blurred); });

void at_root_loops(const Matrix& in, Matrix& out) {
  Matrix whole(out.rows() + 2, out.columns());
  for (int y = 0; y < whole.rows(); ++y) {
    for (int x = 0; x < whole.columns(); ++x) {
      whole(y, x) = across_at(in, y, x);
    }
  }
  for (int y = 0; y < out.rows(); ++y) {
    for (int x = 0; x < out.columns(); ++x) {
      out(y, x) = whole(y, x) + whole(y + 1, x) + whole(y + 2, x);
    }
  }
}

// 2. Inlined. The producer's expression replaces each read of it. There is no buffer, but each
// element is computed three times. This suits a producer that is cheap, or is read only once.
constexpr auto inlined = compile([](Schedule& s) {
  s.args(image, blurred);
  s[across].compute_inline();
});

void inlined_loops(const Matrix& in, Matrix& out) {
  for (int y = 0; y < out.rows(); ++y) {
    for (int x = 0; x < out.columns(); ++x) {
      out(y, x) = across_at(in, y, x) + across_at(in, y + 1, x) + across_at(in, y + 2, x);
    }
  }
}

// 3. Inside a loop of the consumer. Each iteration first computes the region that it will read. You
// name the loop, and bound inference finds the region: 8 rows of output need 10 rows of `across`.
// Two of those rows are recomputed, but the row blocks are independent, so they can run in
// parallel.
constexpr auto in_row_blocks = compile([](Schedule& s) {
  s.args(image, blurred);
  const auto [block, row] = s[blurred].split(s[blurred].axis(0), 8);
  s[blurred].parallel(block);
  s[across].compute_at(s[blurred], block);
});

void in_row_blocks_loops(const Matrix& in, Matrix& out) {
  for (int top = 0; top < out.rows(); top += 8) {  // Parallel
    const int rows = std::min(8, out.rows() - top);
    Matrix block(8 + 2, out.columns());
    for (int y = 0; y < rows + 2; ++y) {
      for (int x = 0; x < out.columns(); ++x) {
        block(y, x) = across_at(in, top + y, x);
      }
    }
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < out.columns(); ++x) {
        out(top + y, x) = block(y, x) + block(y + 1, x) + block(y + 2, x);
      }
    }
  }
}

// 4. A sliding window. The producer is computed for each row, but stored outside that loop, so each
// iteration computes only the one new row. Storage folding shrinks the buffer to a ring of four
// rows. Nothing is recomputed and the buffer is tiny, but the rows must run in order.
constexpr auto sliding = compile([](Schedule& s) {
  s.args(image, blurred);
  s[across].compute_at(s[blurred], s[blurred].axis(0)).store_root();
});

void sliding_loops(const Matrix& in, Matrix& out) {
  Matrix ring(4, out.columns());
  for (int y = 0; y < out.rows(); ++y) {
    for (int row = y == 0 ? 0 : y + 2; row <= y + 2; ++row) {
      for (int x = 0; x < out.columns(); ++x) {
        ring(row % 4, x) = across_at(in, row, x);
      }
    }
    for (int x = 0; x < out.columns(); ++x) {
      out(y, x) = ring(y % 4, x) + ring((y + 1) % 4, x) + ring((y + 2) % 4, x);
    }
  }
}

void compare(const char* name, const auto& kernel, const auto& loops, const Matrix& in) {
  Matrix result(in.rows() - 2, in.columns() - 2);
  Matrix expected = result;
  kernel(in.view(), result.view());
  loops(in, expected);
  lesson::check(name, result.elements() == expected.elements());
  std::printf("  %zu bytes of scratch\n", kernel.workspace_bytes(in.view(), result.view()));
}

}  // namespace

int main() {
  const Matrix in = lesson::small_numbers(1003, 502);
  compare("at the root", at_root, at_root_loops, in);
  compare("inlined", inlined, inlined_loops, in);
  compare("in row blocks, with a buffer for each thread", in_row_blocks, in_row_blocks_loops, in);
  compare("sliding", sliding, sliding_loops, in);

  // To try: combine 3 and 4, with `compute_at(s[blurred], row).store_at(s[blurred], block)`. Then
  // vectorize `axis(1)` of both stages to get a fast blur.
  return 0;
}
