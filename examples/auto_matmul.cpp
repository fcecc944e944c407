// A GEMM from the operator library, scheduled by `auto_schedule`.
#include <cstddef>
#include <cstdio>
#include <vector>

#include <weft/ops.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", dim("M"), dim("K"));
constexpr auto B = placeholder<float>("B", dim("K"), dim("N"));

constexpr auto multiply = compile([](Schedule& s) {
  s.args(A, B, ops::matmul(A, B));
  auto_schedule(s);
});

namespace {

/// The inputs are small integers, whose sums are exact in any order, so `==` can compare them.
bool is_right(std::size_t m, std::size_t n, std::size_t k) {
  std::vector<float> a(m * k);
  std::vector<float> b(k * n);
  for (std::vector<float>* matrix : {&a, &b}) {
    for (std::size_t i = 0; i < matrix->size(); ++i) {
      (*matrix)[i] = static_cast<float>(i * i % 7) - 3;
    }
  }
  std::vector<float> c(m * n);
  multiply(view(a, m, k), view(b, k, n), view(c, m, n));

  std::vector<float> expected(m * n);
  for (std::size_t at = 0; at < expected.size(); ++at) {
    for (std::size_t i = 0; i < k; ++i) {
      expected[at] += a[at / n * k + i] * b[i * n + at % n];
    }
  }
  return c == expected;
}

}  // namespace

int main() {
  // `auto_schedule` specializes the kernel for few rows and for few columns, so test those too.
  const bool right = is_right(101, 203, 607) && is_right(1, 203, 607) && is_right(101, 1, 607);
  std::puts(right ? "right" : "wrong");
  return right ? 0 : 1;
}
