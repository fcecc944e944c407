// The examples' plans, on extents around every factor that they split by.
#include <cstdint>
#include <memory>

#include "blur_plan.hpp"
#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/diamonds.hpp"
#include "harness/lowered.hpp"
#include "reduce_plan.hpp"
#include "vector_add_plan.hpp"

using namespace harness;
using namespace weft;

namespace {

template <class T>
struct Gemm {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  std::vector<T> a = numbers<T>(m * k);
  std::vector<T> b = numbers<T>(k * n);
  std::vector<T> expected = tabulate<T>(m * n, [&](std::int64_t i) {
    const T* row = a.data() + i / n * k;
    const T* matrix = b.data();
    const std::int64_t column = i % n;
    T total = 0;
    for (std::int64_t p = 0; p < k; ++p) {
      total += row[p] * matrix[p * n + column];
    }
    return total;
  });

  bool is_right(const auto& kernel) const {
    auto c = poison<T>(m * n);
    kernel(view(a, m, k), view(b, k, n), view(c, m, n));
    return c == expected;
  }
};

/// Compares every node, name and message.
template <Plan P>
bool lowers_alike_at_both_times(const P& plan) {
  const ir::Function function = lower(plan, cpu::native()).only();
  const detail::LoweredFunction& inside = *detail::HandleAccess::of(function);
  const auto at_run_time = std::make_unique<detail::FrozenFunction>();
  detail::Freezer(*inside.program.lock(), *at_run_time).run(inside.code);
  return *at_run_time == detail::Lowered<P, cpu::native()>::roomy;
}

}  // namespace

TEST_CASE("each example's plan gives the same IR at compile time and at run time") {
  CHECK(lowers_alike_at_both_times(vector_add::plan));
  CHECK(lowers_alike_at_both_times(blur::plan));
  CHECK(lowers_alike_at_both_times(gemm_plan<float>));
  CHECK(lowers_alike_at_both_times([](Schedule& s) { reduce_plan(s, DataType::float32, 3, 1); }));
}

TEST_CASE("the GEMM is right on empty, tiny, prime and ragged extents") {
  const RuntimeKernel built = jit(gemm_plan<float>, jit_options());
  for (const int m : {0, 1, 5, 6, 7, 11, 12, 13}) {
    for (const int n : {0, 1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 127, 128, 129, 255, 256, 257}) {
      for (const int k : {0, 1, 7, 8, 9, 511, 512, 513, 1031}) {
        INFO(m << " x " << n << " x " << k);
        const Gemm<float> gemm{m, n, k};
        REQUIRE(gemm.is_right(compile(gemm_plan<float>)));
        REQUIRE(gemm.is_right(built));
      }
    }
  }
}

TEST_CASE("the GEMM plan serves other element types and targets") {
  CHECK(Gemm<double>{13, 67, 515}.is_right(compile(gemm_plan<double>)));
  CHECK(Gemm<std::int32_t>{7, 131, 515}.is_right(compile(gemm_plan<std::int32_t>)));
  CHECK(Gemm<float>{7, 131, 515}.is_right(compile<cpu::generic()>(gemm_plan<float>)));
  CHECK(Gemm<double>{13, 67, 515}.is_right(jit(gemm_plan<double>, cpu::avx512(), jit_options())));
  CHECK(Gemm<float>{7, 19, 515}.is_right(interpret(gemm_plan<float>)));
}

TEST_CASE("the GEMM's scratch does not grow with M") {
  const auto bytes = [](std::int64_t m) {
    float* const none = nullptr;  // NOLINT(misc-const-correctness): the output takes it too.
    return compile(gemm_plan<float>)
        .workspace_bytes(view(none, m, 700), view(none, 700, 900), view(none, m, 900));
  };
  CHECK(bytes(1) > 0);
  CHECK(bytes(1) == bytes(1'000'000));
}

TEST_CASE("the blur is right on empty, tiny, prime and ragged extents") {
  for (const std::int64_t h : {0, 1, 31, 32, 33, 67}) {
    for (const std::int64_t w : {0, 1, 7, 8, 9, 53}) {
      const auto image = numbers<float>((h + 2) * (w + 2));
      auto out = poison<float>(h * w);
      compile(blur::plan)(view(image, h + 2, w + 2), view(out, h, w));
      const auto expected = tabulate<float>(h * w, [&](std::int64_t i) {
        float total = 0;
        for (int tap = 0; tap < 9; ++tap) {
          total += image[(i / w + tap / 3) * (w + 2) + i % w + tap % 3];
        }
        return total;
      });
      REQUIRE(out == expected);
    }
  }
}

TEST_CASE("twenty chained diamonds") {
  const auto input = numbers<float>(11);
  auto out = poison<float>(11);
  compile(diamonds_plan<20>)(view(input), view(out));
  CHECK(out == tabulate<float>(11, [&](std::int64_t i) { return input[i] + 20; }));
}
