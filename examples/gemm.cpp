// Multiplies two matrices with the plan in gemm_plan.hpp, checks the result and prints its speed.
// Usage: gemm [M N K]. With WEFT_HAVE_OPENBLAS defined, it times OpenBLAS too.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <vector>

#ifdef WEFT_HAVE_OPENBLAS
#include <cblas.h>
#endif

#include "gemm_plan.hpp"

namespace {

constexpr auto gemm = weft::compile(gemm_plan<float>);

struct Matrix {
  Matrix(long rows, long columns) : rows(rows), columns(columns), values(rows * columns) {
    unsigned state = 1;
    for (float& value : values) {
      state = state * 1664525 + 1013904223;
      value = static_cast<float>(state >> 8U) / (1U << 24U) - 0.5F;
    }
  }

  double at(long row, long column) const { return values[row * columns + column]; }
  auto view() { return weft::view(values, rows, columns); }

  long rows;
  long columns;
  std::vector<float> values;
};

/// Checks a sample of each row of C against sums in double. The sampled columns differ by row.
bool is_product(const Matrix& a, const Matrix& b, const Matrix& c) {
  constexpr long step = 13;
  for (long i = 0; i < c.rows; ++i) {
    for (long j = i % step; j < c.columns; j += step) {
      double exact = 0;
      double magnitude = 0;
      for (long k = 0; k < a.columns; ++k) {
        exact += a.at(i, k) * b.at(k, j);
        magnitude += std::fabs(a.at(i, k) * b.at(k, j));
      }
      if (!(std::fabs(c.at(i, j) - exact) <= 1e-5 * magnitude)) {
        return false;
      }
    }
  }
  return true;
}

double seconds_now() {
  timespec now{};
  static_cast<void>(std::timespec_get(&now, TIME_UTC));
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

void keep_best_time(double& best, const auto& run) {
  const double start = seconds_now();
  run();
  best = std::fmin(best, seconds_now() - start);
}

#ifdef WEFT_HAVE_OPENBLAS
/// The width of the vectors in one of OpenBLAS's kernels for x86, or 0 for one that is not listed.
int vector_bits_of(const char* kernel) {
  constexpr struct {
    const char* kernel;
    int bits;
  } widths[] = {{"Prescott", 128},    {"Core2", 128},      {"Nehalem", 128},
                {"Sandybridge", 256}, {"Haswell", 256},    {"Zen", 256},
                {"SkylakeX", 512},    {"Cooperlake", 512}, {"SapphireRapids", 512}};
  for (const auto& width : widths) {
    if (std::strcmp(width.kernel, kernel) == 0) {
      return width.bits;
    }
  }
  return 0;
}

/// The ratio flatters Weft if OpenBLAS does not use the whole processor.
void describe_openblas() {
  const char* kernel = openblas_get_corename();
  std::printf("The peer is %s, with its %s kernel\n", openblas_get_config(), kernel);
  const int blas_bits = vector_bits_of(kernel);
  const int weft_bits = 8 * weft::cpu::native().vector_bytes;
  if (blas_bits == 0 || blas_bits >= weft_bits) {
    return;
  }
  std::printf("OpenBLAS is held to %d-bit vectors and Weft has %d, so the ratio flatters Weft\n",
              blas_bits, weft_bits);
  if (std::getenv("OPENBLAS_CORETYPE") != nullptr) {
    std::puts("For a fair ratio, unset OPENBLAS_CORETYPE");
  }
}
#endif

}  // namespace

int main(int argc, char** argv) {
  long sizes[] = {1024, 1024, 1024};
  for (int i = 1; i < argc; ++i) {
    char* end = nullptr;
    const long size = std::strtol(argv[i], &end, 10);
    if (argc != 4 || *end != '\0' || size < 1 || size > 32768) {
      std::puts("usage: gemm [M N K], each from 1 to 32768");
      return 2;
    }
    sizes[i - 1] = size;
  }
  const long m = sizes[0];
  const long n = sizes[1];
  const long k = sizes[2];
  Matrix a(m, k);
  Matrix b(k, n);
  Matrix c(m, n);

  const auto run_weft = [&] { gemm(a.view(), b.view(), c.view()); };
  run_weft();
  if (!is_product(a, b, c)) {
    std::puts("wrong result");
    return 1;
  }
  std::printf("%ld x %ld x %ld: the result is right\n", m, n, k);

  double weft_time = HUGE_VAL;
  [[maybe_unused]] double blas_time = HUGE_VAL;
  for (int round = 0; round < 20; ++round) {
    keep_best_time(weft_time, run_weft);
#ifdef WEFT_HAVE_OPENBLAS
    keep_best_time(blas_time, [&] {
      const auto size = [](long value) { return static_cast<blasint>(value); };
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size(m), size(n), size(k), 1,
                  a.values.data(), size(k), b.values.data(), size(n), 0, c.values.data(), size(n));
    });
#endif
  }
  const double gigaflops = 2e-9 * static_cast<double>(m * n * k);
  std::printf("Weft      %7.1f GFLOP/s\n", gigaflops / weft_time);
#ifdef WEFT_HAVE_OPENBLAS
  std::printf("OpenBLAS  %7.1f GFLOP/s\n", gigaflops / blas_time);
  std::printf("Weft runs at %.2f times the speed of OpenBLAS\n", blas_time / weft_time);
  describe_openblas();
#endif
  return 0;
}
