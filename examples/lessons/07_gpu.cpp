// Lesson 7: scheduling for a GPU.
//
// The definitions do not change. A GPU schedule binds loops to the blocks of a grid and to the
// threads of a block, and Weft generates the CUDA. This lesson does not need a GPU. It interprets
// each plan, and also runs the plan on a GPU if there is one.
#include <algorithm>
#include <array>
#include <cstdio>
#include <iterator>
#include <string>

#include <weft/cuda.hpp>

#include "lessons/lesson.hpp"

using namespace weft;
using lesson::Matrix;

namespace {

constexpr auto H = dim("H");
constexpr auto W = dim("W");
constexpr auto image = placeholder<float>("image", H, W);

// 1. One thread for each element. `fuse` merges two loops into one, and `split` divides that loop
// into blocks of 256 threads. Neighbouring threads access neighbouring elements, so their memory
// accesses coalesce.
constexpr auto brighter =
    compute("brighter", shape(H, W), [](auto y, auto x) { return image(y, x) * 2 + 1; });

void brighter_plan(Schedule& s) {
  s.args(image, brighter);
  const auto [y, x] = s[brighter].axes();
  const auto [block, thread] = s[brighter].split(s[brighter].fuse(y, x), 256);
  s[brighter].bind(block, gpu::block_x).bind(thread, gpu::thread_x);
}

void brighter_loops(const Matrix& in, Matrix& out) {
  const int count = in.rows() * in.columns();
  for (int block = 0; block * 256 < count; ++block) {  // blockIdx.x
    for (int thread = 0; thread < 256; ++thread) {     // threadIdx.x
      const int at = block * 256 + thread;
      if (at < count) {
        const int y = at / in.columns();
        const int x = at % in.columns();
        out(y, x) = in(y, x) * 2 + 1;
      }
    }
  }
}

// 2. Shared memory. In a transpose, neighbouring threads would read down a column, which does not
// coalesce. So the threads of each block first fetch its tile cooperatively, row by row, and then
// read columns from the copy. This is the `cache_read` of lesson 5. A copy whose loops are bound to
// threads lives in shared memory, and Weft inserts the barrier.
constexpr auto transposed =
    compute("transposed", shape(W, H), [](auto y, auto x) { return image(x, y); });

void transposed_plan(Schedule& s) {
  s.args(image, transposed);
  const auto [y, x] = s[transposed].axes();
  const auto [block_y, block_x, row, column] = s[transposed].tile(y, x, 16, 16);
  s[transposed].bind(block_y, gpu::block_y).bind(block_x, gpu::block_x);
  s[transposed].bind(row, gpu::thread_y).bind(column, gpu::thread_x);

  const auto tile = s[transposed].cache_read(image);
  tile.compute_at(s[transposed], block_x);
  tile.bind(tile.axis(0), gpu::thread_y).bind(tile.axis(1), gpu::thread_x);
  tile.storage_align(tile.axis(0), 2, 1);  // A row stride of 17 avoids bank conflicts.
}

void transposed_loops(const Matrix& in, Matrix& out) {
  for (int top = 0; top < out.rows(); top += 16) {          // blockIdx.y
    for (int left = 0; left < out.columns(); left += 16) {  // blockIdx.x
      const int height = std::min(16, out.rows() - top);
      const int width = std::min(16, out.columns() - left);
      Matrix tile(16, 17);                  // __shared__
      for (int y = 0; y < width; ++y) {     // threadIdx.y
        for (int x = 0; x < height; ++x) {  // threadIdx.x
          tile(y, x) = in(left + y, top + x);
        }
      }
      // __syncthreads()
      for (int y = 0; y < height; ++y) {   // threadIdx.y
        for (int x = 0; x < width; ++x) {  // threadIdx.x
          out(top + y, left + x) = tile(x, y);
        }
      }
    }
  }
}

// 3. A cross-thread reduction. When you bind a reduction loop to threads, each thread computes a
// partial sum. Weft then combines the partial sums, here with warp shuffles.
constexpr auto k = reduce_axis("k", W);
constexpr auto row_sums =
    compute("row_sums", shape(H, 1), [](auto y, auto) { return sum(image(y, k), k); });

void row_sums_plan(Schedule& s) {
  s.args(image, row_sums);
  const auto [group, thread] = s[row_sums].split(k, 32);
  s[row_sums].bind(s[row_sums].axis(0), gpu::block_x).bind(thread, gpu::thread_x);
}

void row_sums_loops(const Matrix& in, Matrix& out) {
  for (int y = 0; y < in.rows(); ++y) {  // blockIdx.x
    std::array<float, 32> sums{};
    for (int thread = 0; thread < 32; ++thread) {  // threadIdx.x
      for (int x = thread; x < in.columns(); x += 32) {
        sums[thread] += in(y, x);
      }
    }
    for (int distance = 16; distance > 0; distance /= 2) {  // One shuffle per iteration
      for (int thread = 0; thread < distance; ++thread) {
        sums[thread] += sums[thread + distance];
      }
    }
    out(y, 0) = sums[0];
  }
}

// 4. `auto_schedule` applies all of these patterns by itself when the target is a GPU.
void automatic_plan(Schedule& s) {
  s.args(image, row_sums);
  auto_schedule(s);
}

void compare(const std::string& name, const auto& plan, const auto& loops, const Matrix& in,
             Matrix result) {
  Matrix expected = result;
  loops(in, expected);

  // The interpreter simulates the launches in host memory, and throws if it finds a data race.
  interpret(plan, gpu::cuda())(in.view(), result.view());
  lesson::check((name + ", interpreted").c_str(), result.elements() == expected.elements());

  // A compiled kernel takes views of device memory. The call returns as soon as the launch is
  // queued, and `to_vector` waits for the launch to finish.
  if (gpu::is_available()) {
    const gpu::Array device_in(in.elements());
    gpu::Array<float> device_out(std::ssize(result.elements()));
    const gpu::Kernel kernel = jit(plan, gpu::cuda());
    kernel(gpu::view(device_in, in.rows(), in.columns()),
           gpu::view(device_out, result.rows(), result.columns()));
    lesson::check((name + ", on the GPU").c_str(), device_out.to_vector() == expected.elements());
  }
}

}  // namespace

int main() {
  const Matrix in = lesson::small_numbers(37, 75);
  compare("a thread for each element", brighter_plan, brighter_loops, in, Matrix(37, 75));
  compare("shared memory", transposed_plan, transposed_loops, in, Matrix(75, 37));
  compare("a reduction across threads", row_sums_plan, row_sums_loops, in, Matrix(37, 1));
  compare("auto_schedule", automatic_plan, row_sums_loops, in, Matrix(37, 1));
  if (!gpu::is_available()) {
    std::puts("No GPU was found, so the plans were only interpreted.");
  }

  // examples/cuda_gemm.cpp applies these ideas to a GEMM. To try: print
  // `emit_cuda(transposed_plan, "transpose")`, and find the barrier.
  return 0;
}
