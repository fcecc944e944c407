// Lesson 5: a matrix product, step by step.
//
// One definition gets seven schedules, from the textbook's loops to those of a tuned BLAS. The
// program prints the speed of each. Its argument is the size of the matrices: steps 5 and 6 pay
// only once those outgrow the caches, so try 1024.
#include <algorithm>
#include <array>
#include <cstdio>

#include <weft/weft.hpp>

#include "lessons/lesson.hpp"

using namespace weft;
using lesson::Matrix;

namespace {

constexpr auto M = dim("M");
constexpr auto N = dim("N");
constexpr auto K = dim("K");
constexpr auto A = placeholder<float>("A", M, K);
constexpr auto B = placeholder<float>("B", K, N);
constexpr auto k = reduce_axis("k", K);
constexpr auto C =
    compute("C", shape(M, N), [](auto i, auto j) { return sum(A(i, k) * B(k, j), k); });

// Step 1: no schedule. The inner loop walks down a column of B, to a new cache line at each step,
// and each addition waits for the one before.
constexpr auto naive = compile([](Schedule& s) { s.args(A, B, C); });

void naive_loops(const Matrix& a, const Matrix& b, Matrix& c) {
  for (int i = 0; i < c.rows(); ++i) {
    for (int j = 0; j < c.columns(); ++j) {
      c(i, j) = 0;
      for (int term = 0; term < a.columns(); ++term) {
        c(i, j) += a(i, term) * b(term, j);
      }
    }
  }
}

// Step 2: reorder. With j innermost, B and C are read along their rows, and no addition waits.
constexpr auto reordered = compile([](Schedule& s) {
  s.args(A, B, C);
  const auto [i, j] = s[C].axes();
  s[C].reorder(i, k, j);
});

// Step 3: vectors, in those same loops. Your compiler may have vectorized step 2 by itself, and
// then this gains nothing. The next step is one that it does not find.
constexpr auto in_vectors = compile([](Schedule& s) {
  s.args(A, B, C);
  const auto [i, j] = s[C].axes();
  s[C].reorder(i, k, j).vectorize(j);
});

void reordered_loops(const Matrix& a, const Matrix& b, Matrix& c) {
  for (int i = 0; i < c.rows(); ++i) {
    for (int j = 0; j < c.columns(); ++j) {
      c(i, j) = 0;
    }
    for (int term = 0; term < a.columns(); ++term) {
      for (int j = 0; j < c.columns(); ++j) {  // In vectors, in step 3
        c(i, j) += a(i, term) * b(term, j);
      }
    }
  }
}

// Step 4: a tile of registers. So far each multiply-add has cost two loads and a store. Keep a tile
// of C in registers instead, for the whole sum: with 6 rows of 2 vectors, 8 loads feed 12
// multiply-adds, and nothing is stored until the end. The tile takes three quarters of the
// registers, whatever the processor that this file is compiled for.
constexpr Target target = cpu::native();
constexpr int tile_height = 6;
constexpr int tile_width = target.vector_registers / 8 * target.lanes<float>();

// `cache_write(loop)` gives each iteration of that loop a private accumulator. It lives in
// registers if the loops over its elements are all unrolled or vectorized.
constexpr auto in_tiles = compile([](Schedule& s) {
  s.args(A, B, C);
  const auto [i, j] = s[C].axes();
  const auto [i_tile, j_tile, row, column] = s[C].tile(i, j, tile_height, tile_width);
  s[C].reorder(i_tile, j_tile, k, row, column).unroll(row).vectorize(column).cache_write(j_tile);
});

/// The terms from `first` to `last` of the tile at (i, j). `b_at(term, column)` reads B for it.
void tile_loops(const Matrix& a, const auto& b_at, Matrix& c, int i, int j, int first, int last) {
  const int height = std::min(tile_height, c.rows() - i);
  const int width = std::min(tile_width, c.columns() - j);
  std::array<std::array<float, tile_width>, tile_height> tile{};
  for (int term = first; term < last; ++term) {
    for (int row = 0; row < height; ++row) {            // Unrolled
      for (int column = 0; column < width; ++column) {  // In vectors
        tile[row][column] += a(i + row, term) * b_at(term, column);
      }
    }
  }
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      c(i + row, j + column) = tile[row][column] + (first == 0 ? 0 : c(i + row, j + column));
    }
  }
}

void in_tiles_loops(const Matrix& a, const Matrix& b, Matrix& c) {
  for (int i = 0; i < c.rows(); i += tile_height) {
    for (int j = 0; j < c.columns(); j += tile_width) {
      const auto b_at = [&](int term, int column) { return b(term, j + column); };
      tile_loops(a, b_at, c, i, j, 0, a.columns());
    }
  }
}

// Step 5: blocks for the cache. Each row of tiles reads all of B, so a large B comes from memory
// again and again. Cut it into blocks that fill half of the second-level cache, and finish with one
// block before starting on the next.
constexpr int block_depth = 256;
constexpr int block_width = target.l2_bytes / 2 / block_depth / int{sizeof(float)};

// A part of a schedule is an ordinary function. This one returns the loops that later steps need.
constexpr std::array<Axis, 2> tile_in_blocks(Schedule& s) {
  const auto [i, j] = s[C].axes();
  const auto [j_block, j_rest] = s[C].split(j, block_width);
  const auto [k_block, k_rest] = s[C].split(k, block_depth);
  const auto [i_tile, j_tile, row, column] = s[C].tile(i, j_rest, tile_height, tile_width);
  s[C].reorder(j_block, k_block, i_tile, j_tile, k_rest, row, column);
  s[C].unroll(row).vectorize(column).cache_write(j_tile);
  return {j_block, k_block};
}

constexpr auto in_blocks = compile([](Schedule& s) {
  s.args(A, B, C);
  tile_in_blocks(s);
});

void in_blocks_loops(const Matrix& a, const Matrix& b, Matrix& c) {
  for (int left = 0; left < b.columns(); left += block_width) {
    const int right = std::min(left + block_width, b.columns());
    for (int first = 0; first < b.rows(); first += block_depth) {
      const int last = std::min(first + block_depth, b.rows());
      for (int i = 0; i < c.rows(); i += tile_height) {
        for (int j = left; j < right; j += tile_width) {
          const auto b_at = [&](int term, int column) { return b(term, j + column); };
          tile_loops(a, b_at, c, i, j, first, last);
        }
      }
    }
  }
}

// Step 6: packing. A tile still takes a short piece from each of many rows of B, and those pieces
// compete for the same few places in the cache. `cache_read` makes C read a copy of B, in a layout
// that you choose: here [panel][term][column], in panels as wide as a tile, so that a tile reads
// straight through memory. The copy is a producer like any other, and goes inside the block.
constexpr void pack(Schedule& s, Axis k_block) {
  const auto panels = s[C].cache_read(B, layout(blocks_of(1, tile_width), 0, in_block(1)));
  panels.compute_at(s[C], k_block).vectorize(panels.axis(2));
}

constexpr auto packed = compile([](Schedule& s) {
  s.args(A, B, C);
  const auto [j_block, k_block] = tile_in_blocks(s);
  pack(s, k_block);
});

// Step 7: threads. Blocks of columns write different parts of C, so each can go to a thread, which
// then has panels of its own. To gain, it needs OpenMP, idle cores, and a block for each of them.
constexpr auto on_threads = compile([](Schedule& s) {
  s.args(A, B, C);
  const auto [j_block, k_block] = tile_in_blocks(s);
  pack(s, k_block);
  s[C].parallel(j_block);
});

void packed_loops(const Matrix& a, const Matrix& b, Matrix& c) {
  for (int left = 0; left < b.columns(); left += block_width) {  // On threads, in step 7
    const int right = std::min(left + block_width, b.columns());
    Matrix panels(block_width / tile_width * block_depth, tile_width);
    for (int first = 0; first < b.rows(); first += block_depth) {
      const int last = std::min(first + block_depth, b.rows());
      const auto packed_at = [&](int term, int j) -> float& {
        return panels((j - left) / tile_width * block_depth + term - first, j % tile_width);
      };
      for (int term = first; term < last; ++term) {
        for (int j = left; j < right; ++j) {
          packed_at(term, j) = b(term, j);
        }
      }
      for (int i = 0; i < c.rows(); i += tile_height) {
        for (int j = left; j < right; j += tile_width) {
          const auto b_at = [&](int term, int column) { return packed_at(term, j + column); };
          tile_loops(a, b_at, c, i, j, first, last);
        }
      }
    }
  }
}

void measure(const char* name, const auto& kernel, const auto& loops, const Matrix& a,
             const Matrix& b) {
  Matrix result(a.rows(), b.columns());
  Matrix expected = result;
  const double seconds = lesson::seconds_for([&] { kernel(a.view(), b.view(), result.view()); });
  loops(a, b, expected);
  std::printf("%7.1f GFLOP/s  ", 2e-9 * a.rows() * a.columns() * b.columns() / seconds);
  lesson::check(name, result.elements() == expected.elements());
}

}  // namespace

int main(int argc, char** argv) {
  const int size = lesson::argument(argc, argv, "SIZE", 320, 8192);
  const Matrix a = lesson::small_numbers(size, size);
  const Matrix b = lesson::small_numbers(size, size);
  std::printf("%d by %d, in tiles of %d by %d\n", size, size, tile_height, tile_width);
  measure("1. no schedule", naive, naive_loops, a, b);
  measure("2. reordered", reordered, reordered_loops, a, b);
  measure("3. vectors", in_vectors, reordered_loops, a, b);
  measure("4. a tile of registers", in_tiles, in_tiles_loops, a, b);
  measure("5. blocks for the cache", in_blocks, in_blocks_loops, a, b);
  measure("6. packing", packed, packed_loops, a, b);
  measure("7. threads", on_threads, packed_loops, a, b);

  // examples/gemm_plan.hpp is this schedule for any element type, and `./dev demo` times it beside
  // OpenBLAS. To try: set `tile_height` to 2 and then to 12, for too few registers and too many.
  return 0;
}
