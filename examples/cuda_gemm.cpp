// A GEMM with a manual GPU schedule. Without a GPU, the program prints the generated CUDA.
#include <cstdint>
#include <iostream>
#include <vector>

#include <weft/cuda.hpp>

using namespace weft;

namespace {

constexpr auto M = dim("M");
constexpr auto N = dim("N");
constexpr auto K = dim("K");
constexpr auto A = placeholder<float>("A", M, K);
constexpr auto B = placeholder<float>("B", K, N);
constexpr auto k = reduce_axis("k", K);
constexpr auto C =
    compute("C", shape(M, N), [](auto i, auto j) { return sum(A(i, k) * B(k, j), k); });

/// Cooperative fetching with double buffering: each of a block's 256 threads copies one vector of
/// the next slice of K while the block computes on the current slice.
void copy_together(const Stage<2>& copy, Axis slice, const Stage<2>& product) {
  copy.compute_at(product, slice).double_buffer().storage_align(copy.axis(0), 8, 4);
  const auto [vector, lane] = copy.split(copy.axis(1), 4);
  const auto [y, x] = copy.split(copy.fuse(copy.axis(0), vector), 16);
  copy.bind(y, gpu::thread_y).bind(x, gpu::thread_x).vectorize(lane);
}

void plan(Schedule& s) {
  s.args(A, B, C);
  // Each block computes a 64 by 64 tile, and each thread keeps 4 by 4 accumulators in registers.
  const auto [i, j] = s[C].axes();
  const auto [block_i, block_j, rows, columns] = s[C].tile(i, j, 64, 64);
  const auto [y, x, row, column] = s[C].tile(rows, columns, 4, 4);
  const auto [slice, term] = s[C].split(s[C].reduce_axis(0), 16);
  s[C].reorder(slice, term, row, column).unroll(term).unroll(row).vectorize(column).cache_write(x);
  s[C].bind(block_i, gpu::block_y).bind(block_j, gpu::block_x);
  s[C].bind(y, gpu::thread_y).bind(x, gpu::thread_x);
  copy_together(s[C].cache_read(A), slice, s[C]);
  copy_together(s[C].cache_read(B), slice, s[C]);
}

std::vector<float> small_numbers(std::int64_t count) {
  std::vector<float> numbers;
  numbers.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) {
    numbers.push_back(static_cast<float>(i * i % 7 - 3));
  }
  return numbers;
}

}  // namespace

int main() {
  if (!gpu::is_available()) {
    std::cout << emit_cuda(plan, "gemm") << "// No GPU was found, so this has not been run.\n";
    return 0;
  }
  constexpr std::int64_t rows = 150;
  constexpr std::int64_t columns = 140;
  constexpr std::int64_t depth = 100;
  const std::vector<float> a = small_numbers(rows * depth);
  const std::vector<float> b = small_numbers(depth * columns);

  const gpu::Array device_a(a);
  const gpu::Array device_b(b);
  gpu::Array<float> device_c(rows * columns);
  const gpu::Kernel gemm = jit(plan, gpu::cuda());
  gemm(gpu::view(device_a, rows, depth), gpu::view(device_b, depth, columns),
       gpu::view(device_c, rows, columns));

  std::vector<float> expected(rows * columns);
  reference(plan)(view(a, rows, depth), view(b, depth, columns), view(expected, rows, columns));
  const bool is_right = device_c.to_vector() == expected;
  std::cout << "The GPU's product is " << (is_right ? "right" : "WRONG") << ".\n";
  return is_right ? 0 : 1;
}
