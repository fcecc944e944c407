// OpenBLAS.
#include <algorithm>
#include <cstdint>
#include <string>

#include <cblas.h>

#include "contest.hpp"
#include "peers/threads.hpp"

namespace contest {
namespace {

blasint extent(const Problem& p, std::size_t position) {
  return static_cast<blasint>(p.size[position]);
}

void multiply(Problem& p, float alpha, float beta) {
  const blasint n = extent(p, 1);
  const blasint k = extent(p, 2);
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, extent(p, 0), n, k, alpha, p.in(0), k,
              p.in(1), n, beta, p.out(), n);
}

}  // namespace

void enter_openblas() {
  note_version("openblas",
               std::string(openblas_get_config()) + "; kernel " + openblas_get_corename());
  for (const char* workload : {"gemm", "gemm_small"}) {
    enter_plain(workload, "openblas", [](Problem& p) { multiply(p, 1, 0); });
  }
  enter_plain("gemm_inplace", "openblas", [](Problem& p) { multiply(p, 1.5F, 0.5F); });
  enter_plain("gemm_bias_relu", "openblas", [](Problem& p) {
    multiply(p, 1, 0);
    const std::int64_t n = p.size[1];
    for (float* row = p.out(); row < p.out() + p.size[0] * n; row += n) {
      std::transform(row, row + n, p.in(2), row,
                     [](float x, float bias) { return std::max(x + bias, 0.0F); });
    }
  });
  enter_plain("gemv", "openblas", [](Problem& p) {
    cblas_sgemv(CblasRowMajor, CblasTrans, extent(p, 2), extent(p, 1), 1, p.in(1), extent(p, 1),
                p.in(0), 1, 0, p.out(), 1);
  });
  enter("transpose", "openblas", [](Problem& p, int threads) -> Run {
    return [&p, threads] {
      const blasint n = extent(p, 0);
      in_parts(n, threads, [&](std::int64_t begin, std::int64_t end) {
        cblas_somatcopy(CblasRowMajor, CblasTrans, static_cast<blasint>(end - begin), n, 1,
                        p.in(0) + begin * n, n, p.out() + begin, n);
      });
    };
  });
}

}  // namespace contest
