// float32 matrix products, against OpenBLAS. Both sides pack inside the timed call.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <cblas.h>

#include <weft/jit.hpp>

#include "contest.hpp"
#include "gemm_plan.hpp"

namespace contest {
namespace {

struct Problem {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  std::vector<float> a = random_values(m * k);
  std::vector<float> b = random_values(k * n);
  std::vector<float> c = std::vector<float>(m * n, NAN);

  /// Whether C·x = A·(B·x) for a random x, which involves every element of C.
  bool is_right() const {
    const std::vector<float> x = random_values(n);
    const std::vector<double> wide(x.begin(), x.end());
    const std::vector<double> got = times(c, m, wide);
    const std::vector<double> expected = times(a, m, times(b, k, wide));
    const double tolerance = 1e-6 * std::sqrt(static_cast<double>(n * k));
    return std::ranges::equal(got, expected,
                              [&](double p, double q) { return std::abs(p - q) <= tolerance; });
  }

  static std::vector<double> times(const std::vector<float>& matrix, std::size_t rows,
                                   const std::vector<double>& vector) {
    std::vector<double> product(rows);
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < vector.size(); ++j) {
        product[i] += matrix[i * vector.size() + j] * vector[j];
      }
    }
    return product;
  }
};

void with_weft(Problem& p) {
  using weft::view;
  weft::compile(gemm_plan<float>)(view(p.a, p.m, p.k), view(p.b, p.k, p.n), view(p.c, p.m, p.n));
}

void with_jit(Problem& p) {
  using weft::view;
  static const weft::RuntimeKernel kernel = weft::jit(gemm_plan<float>, jit_options());
  kernel(view(p.a, p.m, p.k), view(p.b, p.k, p.n), view(p.c, p.m, p.n));
}

void with_openblas(Problem& p) {
  const auto m = static_cast<blasint>(p.m);
  const auto n = static_cast<blasint>(p.n);
  const auto k = static_cast<blasint>(p.k);
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, p.a.data(), k, p.b.data(), n,
              0, p.c.data(), n);
}

void add_shape(std::size_t m, std::size_t n, std::size_t k) {
  const std::string shape = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k);
  const auto entry = [=](void (*multiply)(Problem&)) {
    return [=] {
      const auto problem = std::make_shared<Problem>(Problem{m, n, k});
      return Entry{[=] { multiply(*problem); }, [=] { return problem->is_right(); },
                   2 * static_cast<double>(m * n * k)};
    };
  };
  for (const int threads : {1, 2}) {
    add("gemm", shape, "weft", threads, entry(with_weft));
    add("gemm", shape, "weft_jit", threads, entry(with_jit));
    add("gemm", shape, "openblas", threads, entry(with_openblas));
  }
}

}  // namespace

void add_gemm() {
  add_shape(1024, 1024, 1024);
  add_shape(512, 512, 512);
  add_shape(1000, 1003, 997);
  add_shape(128, 3072, 768);
}

}  // namespace contest
