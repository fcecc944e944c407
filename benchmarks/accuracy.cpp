// Measures the greatest error of each vectorized maths function that rounds, and its speed against
// a loop that calls the C library. docs/math.md has the method and the results.
//   weft_accuracy [STRIDE]   tries every STRIDE-th float; all of them by default
#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>
#include <vector>

#include <weft/jit.hpp>

#include "harness/maths.hpp"

using namespace weft;
using detail::Math;

namespace {

constexpr std::int64_t batch = 1 << 14;
constexpr std::int64_t double_samples = 1 << 26;

/// Fills the next batch, and says whether there was one.
class FloatInputs {
 public:
  explicit FloatInputs(std::uint64_t stride) : stride_(stride) {}

  bool fill(std::vector<float>& inputs) {
    const bool any = next_ <= UINT32_MAX;
    for (float& x : inputs) {
      x = std::bit_cast<float>(static_cast<std::uint32_t>(next_));
      next_ += stride_;
    }
    return any;
  }

 private:
  std::uint64_t stride_;
  std::uint64_t next_ = 0;
};

class DoubleInputs {
 public:
  explicit DoubleInputs(std::uint64_t stride)
      : left_(double_samples / static_cast<std::int64_t>(stride)) {}

  bool fill(std::vector<double>& inputs) {
    inputs = harness::sample<double>(batch, random_);
    left_ -= batch;
    return left_ > -batch;
  }

 private:
  std::int64_t left_;
  std::mt19937_64 random_;
};

double least_seconds(const auto& run) {
  std::chrono::duration<double> least{1e9};
  for (int i = 0; i < 500; ++i) {
    const auto start = std::chrono::steady_clock::now();
    run();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

/// The kernel's inputs, of which a function of one argument ignores the second.
template <class T>
struct Batch {
  Math function;
  std::vector<T> x = std::vector<T>(batch);
  std::vector<T> y = std::vector<T>(batch);
  std::vector<T> results = std::vector<T>(batch);

  void run(const RuntimeKernel& kernel) {
    if (arity_of(function) == 1) {
      kernel(view(x, batch), view(results, batch));
    } else {
      kernel(view(x, batch), view(y, batch), view(results, batch));
    }
  }
};

/// How many times faster `kernel` is than a loop over `plain`, on ordinary inputs.
template <class T>
double speedup(Math function, const RuntimeKernel& kernel, const auto& plain) {
  const bool is_signed = !std::isnan(plain(T{-1.5}, T{1.5}));
  std::mt19937_64 random;
  std::uniform_real_distribution<T> uniform(is_signed ? -4 : 0, 4);
  Batch<T> data{function};
  std::ranges::generate(data.x, [&] { return uniform(random); });
  std::ranges::generate(data.y, [&] { return uniform(random); });
  const double theirs =
      least_seconds([&] { std::ranges::transform(data.x, data.y, data.results.begin(), plain); });
  return theirs / least_seconds([&] { data.run(kernel); });
}

/// `plain` takes any float type, and in `Wide` stands for the exact function.
template <class T, class Wide>
void measure(Math function, auto source, const auto& plain) {
  const AnyPlan plan = harness::math_plan(function, data_type<T>);
  Target unfused = cpu::host();
  unfused.has_fma = false;
  const RuntimeKernel kernels[] = {jit(plan), jit(plan, unfused, {.flags = {"-ffp-contract=off"}})};
  double worst[] = {0, 0};
  std::mt19937_64 random;
  Batch<T> data{function};
  std::vector<Wide> exact(batch);
  while (source.fill(data.x)) {
    if (arity_of(function) == 2) {
      data.y = harness::partners(function, data.x, random);
    }
    std::ranges::transform(data.x, data.y, exact.begin(),
                           [&](T x, T y) { return plain(Wide{x}, Wide{y}); });
    for (int k = 0; k < 2; ++k) {
      data.run(kernels[k]);
      for (std::size_t i = 0; i < exact.size(); ++i) {
        worst[k] = std::max(worst[k], harness::ulp_error(data.results[i], exact[i]));
      }
    }
  }
  std::printf("| `%s` | %s | %.2f | %.2f | %.1f |\n", name_of(function),
              detail::name_of(data_type<T>), worst[0], worst[1],
              speedup<T>(function, kernels[0], plain));
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  const std::uint64_t stride = argc > 1 ? std::max(std::strtoul(argv[1], nullptr, 10), 1UL) : 1;
  const auto both = [&](Math function, const auto& plain) {
    measure<float, double>(function, FloatInputs(stride), plain);
    measure<double, long double>(function, DoubleInputs(stride), plain);
  };
  std::printf("| function | type | ULP%s | ULP without FMA | speed against the C library |\n",
              cpu::host().has_fma ? " with FMA" : "");
  std::printf("|---|---|---|---|---|\n");
  both(Math::exp, [](auto x, auto /*y*/) { return std::exp(x); });
  both(Math::exp2, [](auto x, auto /*y*/) { return std::exp2(x); });
  both(Math::expm1, [](auto x, auto /*y*/) { return std::expm1(x); });
  both(Math::log, [](auto x, auto /*y*/) { return std::log(x); });
  both(Math::log2, [](auto x, auto /*y*/) { return std::log2(x); });
  both(Math::log1p, [](auto x, auto /*y*/) { return std::log1p(x); });
  both(Math::tanh, [](auto x, auto /*y*/) { return std::tanh(x); });
  both(Math::erf, [](auto x, auto /*y*/) { return std::erf(x); });
  both(Math::erfc, [](auto x, auto /*y*/) { return std::erfc(x); });
  both(Math::sin, [](auto x, auto /*y*/) { return std::sin(x); });
  both(Math::cos, [](auto x, auto /*y*/) { return std::cos(x); });
  both(Math::tan, [](auto x, auto /*y*/) { return std::tan(x); });
  both(Math::atan, [](auto x, auto /*y*/) { return std::atan(x); });
  both(Math::sqrt, [](auto x, auto /*y*/) { return std::sqrt(x); });
  both(Math::rsqrt, [](auto x, auto /*y*/) { return 1 / std::sqrt(x); });
  both(Math::pow, [](auto x, auto y) { return std::pow(x, y); });
  both(Math::atan2, [](auto x, auto y) { return std::atan2(x, y); });
  both(Math::hypot, [](auto x, auto y) { return std::hypot(x, y); });
  return 0;
}
