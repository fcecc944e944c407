// A GEMM that uses `tensorize` to call a custom microkernel, checked against plain loops.
#include <cstddef>
#include <cstdio>
#include <tuple>
#include <vector>

#include <weft/weft.hpp>

namespace {

using namespace weft;

constexpr int rows = 4;
constexpr int columns = 16;
constexpr int depth = 8;

int resets = 0;
int updates = 0;

// A tensor intrinsic is declared by the computation that it implements, and that computation's
// placeholders.
constexpr auto a = placeholder<float>("a", rows, depth);
constexpr auto b = placeholder<float>("b", depth, columns);
constexpr auto r = reduce_axis("r", depth);
constexpr auto c =
    compute("c", shape(rows, columns), [](auto i, auto j) { return sum(a(i, r) * b(r, j), r); });

constexpr auto reset_tile = [](View<float, 2> tile) {
  ++resets;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      tile(i, j) = 0;
    }
  }
};

constexpr auto update_tile = [](View<const float, 2> left, View<const float, 2> right,
                                View<float, 2> tile) {
  ++updates;
  for (int i = 0; i < rows; ++i) {
    for (int k = 0; k < depth; ++k) {
      for (int j = 0; j < columns; ++j) {
        tile(i, j) += left(i, k) * right(k, j);
      }
    }
  }
};

constexpr auto tile_product =
    tensor_intrinsic("tile_product", c, std::tuple(a, b), reset_tile, update_tile);

constexpr auto plan = [](Schedule& s) {
  const auto M = dim("M");
  const auto N = dim("N");
  const auto K = dim("K");
  const auto A = placeholder<float>("A", M, K);
  const auto B = placeholder<float>("B", K, N);
  const auto k = reduce_axis("k", K);
  const auto C =
      compute("C", shape(M, N), [&](auto i, auto j) { return sum(A(i, k) * B(k, j), k); });
  s.args(A, B, C);

  // The loop nest is `for io, jo: { reset; for ko: update }`. Partial tiles at the edges run the
  // original loops.
  const auto [io, jo, ii, ji] = s[C].tile(s[C].axis(0), s[C].axis(1), rows, columns);
  const auto [ko, ki] = s[C].split(k, depth);
  s[C].reorder(io, jo, ko, ii, ji, ki).tensorize(ii, tile_product);
};

std::vector<float> filled(std::size_t size) {
  std::vector<float> values(size);
  for (std::size_t i = 0; i < size; ++i) {
    values[i] = static_cast<float>(i * i % 7) - 3;
  }
  return values;
}

}  // namespace

int main() {
  constexpr std::size_t m = 14;
  constexpr std::size_t n = 37;
  constexpr std::size_t k = 43;
  const std::vector<float> left = filled(m * k);
  const std::vector<float> right = filled(k * n);
  std::vector<float> expected(m * n);
  for (std::size_t i = 0; i < m * n; ++i) {
    for (std::size_t term = 0; term < k; ++term) {
      expected[i] += left[i / n * k + term] * right[term * n + i % n];
    }
  }

  std::vector<float> result(m * n, -1);
  compile(plan)(view(left, m, k), view(right, k, n), view(result, m, n));

  constexpr int tiles = (m / rows) * (n / columns);
  const bool matches = result == expected && resets == tiles && updates == tiles * (k / depth);
  std::printf("%d resets and %d updates: %s\n", resets, updates,
              matches ? "they match the plain loops" : "wrong result");
  return matches ? 0 : 1;
}
