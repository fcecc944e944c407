// The static path against plain loops, with no test framework, no exceptions and no JIT, so that
// any compiler can build it for any processor. Each kernel uses another part of the walker.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <vector>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <weft/ops.hpp>

#include "blur_plan.hpp"
#include "gemm_plan.hpp"

using namespace weft;

namespace {

constexpr std::size_t m = 37;
constexpr std::size_t n = 45;
constexpr std::size_t k = 20;

template <class T>
std::vector<T> numbers(std::size_t count) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = static_cast<T>(static_cast<int>(i * i % 23) - 11);
  }
  return values;
}

/// Whether an `m` by `n` result is as `expected(i, j)` says.
template <class T>
bool matches(const std::vector<T>& result, const auto& expected, double tolerance = 0) {
  bool does = true;
  for (std::size_t at = 0; at < m * n; ++at) {
    const auto wanted = static_cast<double>(expected(at / n, at % n));
    does = does && std::abs(static_cast<double>(result[at]) - wanted) <= tolerance;
  }
  return does;
}

template <class T, class Sum>
bool multiplies(const auto& kernel) {
  const std::vector<T> a = numbers<T>(m * k);
  const std::vector<T> b = numbers<T>(k * n);
  std::vector<Sum> c(m * n);
  kernel(view(a, m, k), view(b, k, n), view(c, m, n));
  return matches(c, [&](std::size_t i, std::size_t j) {
    Sum total = 0;
    for (std::size_t term = 0; term < k; ++term) {
      total += a[i * k + term] * b[term * n + j];
    }
    return total;
  });
}

constexpr auto narrow_product = [](Schedule& s) {
  const auto a = placeholder<std::int16_t>("a", m, k);
  const auto b = placeholder<std::int16_t>("b", k, n);
  s.args(a, b, ops::matmul(a, b));
  auto_schedule(s);
};

bool blurs() {
  const std::vector<float> image = numbers<float>((m + 2) * (n + 2));
  std::vector<float> blurred(m * n);
  compile(blur::plan)(view(image, m + 2, n + 2), view(blurred, m, n));
  return matches(blurred, [&](std::size_t y, std::size_t x) {
    float total = 0;
    for (std::size_t tap = 0; tap < 9; ++tap) {
      total += image[(y + tap / 3) * (n + 2) + x + tap % 3];
    }
    return total;
  });
}

bool transposes() {
  const std::vector<float> columns = numbers<float>(m * n);
  std::vector<float> rows(m * n);
  compile([](Schedule& s) {
    const auto x = placeholder<float>("x", n, m);
    s.args(x, ops::transpose(x));
    auto_schedule(s);
  })(view(columns, n, m), view(rows, m, n));
  return matches(rows, [&](std::size_t i, std::size_t j) { return columns[j * m + i]; });
}

bool takes_functions_of_halves() {
  const std::vector<float16> x = numbers<float16>(m * n);
  std::vector<double> y(m * n);
  compile([](Schedule& s) {
    const auto in = placeholder<float16>("in", dim("size"));
    const auto out = compute("out", in.shape(), [=](auto i) {
      const auto value = cast<float>(in(i));
      return cast<double>(select(value > 0, sqrt(value), max(exp(value), 0.25F)));
    });
    s.args(in, out);
    s[out].vectorize(s[out].axis(0));
  })(view(x), view(y));
  return matches(
      y,
      [&](std::size_t i, std::size_t j) {
        const float value = x[i * n + j];
        return value > 0 ? std::sqrt(value) : std::max(std::exp(value), 0.25F);
      },
      1e-6);
}

#ifndef _WIN32
/// Requires: a parallel kernel has run in this process.
bool blurs_in_child() {
  if (fork() == 0) {
    alarm(60);
    _exit(blurs() ? 0 : 1);
  }
  int status = -1;
  return wait(&status) > 0 && status == 0;
}
#endif

bool report(const char* name, bool is_right) {
  std::printf("%-16s %s\n", name, is_right ? "right" : "WRONG");
  return is_right;
}

}  // namespace

int main() {
  std::printf("vectors of %d bytes\n", cpu::native().vector_bytes);
  const bool verdicts[] = {
      report("gemm", multiplies<float, float>(compile(gemm_plan<float>))),
      report("narrow product", multiplies<std::int16_t, std::int32_t>(compile(narrow_product))),
      report("blur", blurs()),
#ifndef _WIN32
      report("forked blur", blurs_in_child()),
#endif
      report("transpose", transposes()),
      report("functions", takes_functions_of_halves())};
  return std::ranges::count(verdicts, false) == 0 ? 0 : 1;
}
