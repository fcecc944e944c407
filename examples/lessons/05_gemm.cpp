// Lesson 5: matrix multiplication (GEMM), step by step.
//
// One definition gets seven schedules, from the textbook loops to those of a tuned BLAS. The
// program prints the speed of each. Its argument is the size of the matrices. Steps 5 and 6 help
// only when the matrices are too large for the caches, so try 1024.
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

// Step 1: no schedule. The inner loop walks down a column of B, so each iteration touches a new
// cache line. Each addition also depends on the previous one.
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

// Step 2: loop reordering. With j innermost, B and C are accessed contiguously, and consecutive
// additions are independent.
constexpr auto reordered = compile([](Schedule& s) {
  s.args(A, B, C);
  const auto [i, j] = s[C].axes();
  s[C].reorder(i, k, j);
});

// Step 3: vectorization of the same loops. This gains nothing if your compiler has already
// auto-vectorized step 2. The compiler does not find the next step by itself.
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
      for (int j = 0; j < c.columns(); ++j) {  // Vectorized, in step 3
        c(i, j) += a(i, term) * b(term, j);
      }
    }
  }
}

// Step 4: register blocking. So far each multiply-add has cost two loads and a store. Instead, keep
// a tile of C in registers for the whole reduction. With 6 rows of 2 vectors, 8 loads feed 12
// multiply-adds, and nothing is stored until the end. The tile is sized to use three quarters of
// the vector registers of the processor that this file is compiled for.
constexpr Target target = cpu::native();
constexpr int tile_height = 6;
constexpr int tile_width = target.vector_registers / 8 * target.lanes<float>();

// `cache_write(loop)` gives each iteration of that loop its own tile of accumulators. The tile
// lives in registers if the loops over its elements are all unrolled or vectorized.
constexpr auto in_tiles = compile([](Schedule& s) {
  s.args(A, B, C);
  const auto [i, j] = s[C].axes();
  const auto [i_tile, j_tile, row, column] = s[C].tile(i, j, tile_height, tile_width);
  s[C].reorder(i_tile, j_tile, k, row, column).unroll(row).vectorize(column).cache_write(j_tile);
});

/// Accumulates the tile at (i, j) over k in [first, last). `b_at(term, column)` reads from B.
void tile_loops(const Matrix& a, const auto& b_at, Matrix& c, int i, int j, int first, int last) {
  const int height = std::min(tile_height, c.rows() - i);
  const int width = std::min(tile_width, c.columns() - j);
  std::array<std::array<float, tile_width>, tile_height> tile{};
  for (int term = first; term < last; ++term) {
    for (int row = 0; row < height; ++row) {            // Unrolled
      for (int column = 0; column < width; ++column) {  // Vectorized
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

// Step 5: cache blocking. Each row of tiles reads all of B, so a large B is fetched from memory
// again and again. Split B into blocks that fill half of L2, and finish with each block before
// starting the next.
constexpr int block_depth = 256;
constexpr int block_width = target.l2_bytes / 2 / block_depth / int{sizeof(float)};

// Part of a schedule can be an ordinary function. This one returns the loops that later steps need.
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

// Step 6: packing. A tile still reads a short piece from each of many rows of B, and those pieces
// conflict in the same few cache sets. `cache_read` makes C read a copy of B in a layout that you
// choose. Here the layout is [panel][k][column], with panels as wide as a tile, so that each tile
// reads contiguous memory. The copy is an ordinary producer, and is computed once for each block.
constexpr void pack(Schedule& s, Axis k_block) {
  const auto panels = s[C].cache_read(B, layout(blocks_of(1, tile_width), 0, in_block(1)));
  panels.compute_at(s[C], k_block).vectorize(panels.axis(2));
}

constexpr auto packed = compile([](Schedule& s) {
  s.args(A, B, C);
  const auto [j_block, k_block] = tile_in_blocks(s);
  pack(s, k_block);
});

// Step 7: parallelism. Column blocks write disjoint parts of C, so they can run on different
// threads, and each thread packs its own panels. A speedup needs OpenMP, idle cores, and at least
// one column block for each core.
constexpr auto on_threads = compile([](Schedule& s) {
  s.args(A, B, C);
  const auto [j_block, k_block] = tile_in_blocks(s);
  pack(s, k_block);
  s[C].parallel(j_block);
});

void packed_loops(const Matrix& a, const Matrix& b, Matrix& c) {
  for (int left = 0; left < b.columns(); left += block_width) {  // Parallel, in step 7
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

  // examples/gemm_plan.hpp has this schedule for any element type, and `./dev demo` times it
  // against OpenBLAS. To try: set `tile_height` to 2, which uses too few registers, and then to 12,
  // which needs too many.
  return 0;
}
