// C = A · B for matrices of any size, scheduled the way a tuned BLAS does it.
#pragma once

#include <weft/weft.hpp>

template <class T>
constexpr void plan_gemm(weft::Schedule& s) {
  using namespace weft;

  // The definition.
  const auto M = dim("M");
  const auto N = dim("N");
  const auto K = dim("K");
  const auto A = placeholder<T>("A", M, K);
  const auto B = placeholder<T>("B", K, N);
  const auto k = reduce_axis("k", K);
  const auto C =
      compute("C", shape(M, N), [&](auto i, auto j) { return sum(A(i, k) * B(k, j), k); });
  s.args(A, B, C);

  // The schedule. A register tile of C is six rows high, and uses three quarters of the vector
  // registers. A cache block of B fills half of L2.
  const Target& target = s.target();
  const int rows = 6;
  const int columns = target.vector_registers / 8 * target.lanes<T>();
  const int block_depth = 512;
  const auto block_width = target.l2_bytes / 2 / block_depth / int{sizeof(T)};

  const auto [i, j] = s[C].axes();
  const auto [j_block, j_rest] = s[C].split(j, block_width);
  const auto [k_block, k_rest] = s[C].split(k, block_depth);
  const auto [i_tile, j_tile, row, column] = s[C].tile(i, j_rest, rows, columns);
  s[C].reorder(j_block, k_block, i_tile, j_tile, k_rest, row, column)
      .parallel(j_block)
      .unroll(row)
      .vectorize(column)
      .cache_write(j_tile);

  // Each block of B is packed into panels as wide as a tile, so that the tiles read contiguously.
  const auto panels = s[C].cache_read(B, layout(blocks_of(1, columns), 0, in_block(1)));
  const auto [panel, panel_row, panel_column] = panels.axes();
  const auto [row_group, row_in_group] = panels.split(panel_row, 8);
  panels.compute_at(s[C], k_block).reorder(row_group, panel, row_in_group).vectorize(panel_column);
}

/// Wraps `plan_gemm` in a lambda with no captures, which is the form that `compile` takes.
template <class T>
inline constexpr auto gemm_plan = [](weft::Schedule& s) { plan_gemm<T>(s); };
