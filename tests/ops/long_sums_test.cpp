// That the error of a sum stays under 1e-4 of Σ|terms| at any length, and that variances and norms
// survive a large mean.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <tuple>
#include <vector>

#include <weft/ops/all.hpp>
#include <weft/plan.hpp>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/lowered.hpp"
#include "harness/targets.hpp"

using namespace weft;

namespace {

constexpr auto m = dim("m");
constexpr auto n = dim("n");
constexpr auto p = dim("p");
constexpr auto X = placeholder<float>("X", m, n);

AnyPlan scheduled(const AnyPlan& plan, bool is_automatic) {
  return [=](Schedule& s) {
    plan(s);
    if (is_automatic) {
      auto_schedule(s);
    }
  };
}

RuntimeKernel built(const AnyPlan& plan, bool is_automatic) {
  return jit(scheduled(plan, is_automatic), harness::typical_host(), harness::jit_options());
}

template <class T>
double worst_error(const std::vector<T>& values, double expected) {
  double worst = 0;
  for (const T value : values) {
    const double error = std::abs(static_cast<double>(value) - expected);
    worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(worst, error);
  }
  return worst;
}

/// The worst case: a row of 2²⁴ and then rows of ones, each of which a float total would round
/// away.
std::vector<float> giant_then_ones(std::int64_t rows, std::int64_t columns) {
  std::vector<float> values(static_cast<std::size_t>(rows * columns), 1);
  std::fill_n(values.begin(), columns, 0x1p24F);
  return values;
}

bool is_giant_sum(const std::vector<float>& totals, std::int64_t terms) {
  const double exact = 0x1p24 + static_cast<double>(terms - 1);
  return worst_error(totals, exact) < 1e-4 * exact;
}

/// Near 10,000, with a deviation of 1.
std::vector<float> far_from_zero(std::int64_t size) {
  std::mt19937 engine(static_cast<unsigned>(size));
  std::uniform_real_distribution<double> draw(-std::numbers::sqrt3, std::numbers::sqrt3);
  return harness::tabulate<float>(size, [&](std::int64_t /*i*/) { return 1e4 + draw(engine); });
}

}  // namespace

TEST_CASE("long sums are right along any axes") {
  const bool is_automatic = GENERATE(false, true);
  const RuntimeKernel columns = built([](Schedule& s) { s.args(X, ops::sum(X, 0)); }, is_automatic);
  for (const auto& [terms, width] : {std::pair{2'000'000, 1}, {1'000'000, 3}, {200'000, 40}}) {
    std::vector<float> totals(width);
    columns(view(giant_then_ones(terms, width), terms, width), view(totals, width));
    CHECK(is_giant_sum(totals, terms));
  }
  const RuntimeKernel all = built([](Schedule& s) { s.args(X, ops::sum(X)); }, is_automatic);
  const std::vector<float> tenths(6'000'000, 0.1F);
  for (const int width : {1, 3, 1000, 6'000'000}) {
    std::vector<float> total(1);
    all(view(tenths, 6'000'000 / width, width), view(total.data()));
    CHECK(worst_error(total, 6e5) < 60);
  }
}

TEST_CASE("the mean of a batch of images of ones is 1") {
  const auto images = placeholder<float>("images", 128, 224, 224, 3);
  const std::vector<float> ones(std::size_t{128} * 224 * 224 * 3, 1);
  std::vector<float> mean(1);
  std::vector<float> total(1);
  built([=](Schedule& s) { s.args(images, ops::mean(images), ops::sum(images)); }, true)(
      view(ones, 128, 224, 224, 3), view(mean.data()), view(total.data()));
  CHECK(mean[0] == 1);
  CHECK(total[0] == static_cast<float>(ones.size()));
}

TEST_CASE("products of matrices are right at any depth") {
  const auto W = placeholder<float>("W", n, p);
  const auto product = ops::matmul(X, W);
  // With an epilogue a tile takes all the terms, and without one the result takes blocks of them.
  const AnyPlan plan =
      GENERATE_COPY(AnyPlan([=](Schedule& s) { s.args(X, W, product); }),
                    AnyPlan([=](Schedule& s) { s.args(X, W, ops::relu(product)); }));
  const RuntimeKernel kernel = built(plan, true);
  for (const auto& [depth, width] : {std::pair{5000, 70}, {3'000'000, 2}}) {
    const std::vector<float> ones(std::size_t{3} * depth, 1);
    std::vector<float> totals(std::size_t{3} * width);
    kernel(view(ones, 3, depth), view(giant_then_ones(depth, width), depth, width),
           view(totals, 3, width));
    CHECK(is_giant_sum(totals, depth));
  }
}

TEST_CASE("each level of a scheduled sum carries") {
  constexpr int terms = 9000;
  const auto k = reduce_axis("k", m);
  const auto S = compute("S", shape(n), [=](auto j) { return sum(X(k, j), k); });
  const int block = GENERATE(0, 2, 4000);
  std::vector<float> totals(2);
  interpret([=](Schedule& s) {
    s.args(X, S);
    const Axis j = s[S].axis(0);
    if (block == 0) {
      s[S].reorder(s[S].reduce_axis(0), j).vectorize(j);
    } else {
      const auto [outer, inner] = s[S].split(s[S].reduce_axis(0), block);
      s[S].reorder(outer, j, inner).cache_write(j);
    }
  })(view(giant_then_ones(terms, 2), terms, 2), view(totals, 2));
  CHECK(is_giant_sum(totals, terms));
}

TEST_CASE("a ragged split skips no carry") {
  const auto i = reduce_axis("i", m);
  const auto k = reduce_axis("k", n);
  const auto S = compute("S", shape(), [=] { return sum(X(i, k), i, k); });
  const int factor = GENERATE(4, 2047, 2048);
  const int arrangement = GENERATE(range(0, 5));
  const RuntimeKernel kernel = interpret([=](Schedule& s) {
    s.args(X, S);
    const auto [outer, inner] = s[S].split(k, factor);
    if (arrangement == 1) {
      s[S].reorder(inner, outer);
    } else if (arrangement == 2) {
      s[S].fuse(i, s[S].fuse(outer, inner));
    } else if (arrangement == 3 && factor == 4) {
      s[S].unroll(inner);
    } else if (arrangement == 4) {
      s[S].cache_write(inner);
    }
  });
  const bool idles = factor > 4 && (arrangement == 1 || arrangement == 2);
  const int width = idles ? 1023 : 3;
  const int rows = 4100 / width;
  std::vector<float> total(1);
  kernel(view(giant_then_ones(std::int64_t{rows} * width, 1), rows, width), view(total.data()));
  CAPTURE(factor, arrangement);
  CHECK(is_giant_sum(total, std::int64_t{rows} * width));
}

TEST_CASE("a fold, and a sum that is told not to carry, keep the order of their loops") {
  const auto k = reduce_axis("k", m);
  const auto F = compute("F", shape(n), [=](auto j) {
    return fold([](auto total, auto term) { return total + term; }, 0.0F, X(k, j), k);
  });
  const auto S = compute("S", shape(n), [=](auto j) { return sum(X(k, j), k); });
  std::vector<float> folded(1);
  std::vector<float> summed(1);
  interpret([=](Schedule& s) {
    s.args(X, F, S);
    s[S].pragma(s[S].reduce_axis(0), "carry_every", 0);
  })(view(giant_then_ones(5000, 1), 5000, 1), view(folded, 1), view(summed, 1));
  CHECK(folded[0] == 0x1p24F);
  CHECK(summed[0] == 0x1p24F);
}

TEST_CASE("a sum in a tuple of totals carries") {
  const auto k = reduce_axis("k", m);
  const auto sum_and_greatest = comm_reducer(
      [](auto a, auto b) {
        const auto greater =
            select(std::get<1>(a) > std::get<1>(b), std::get<1>(a), std::get<1>(b));
        return std::tuple{std::get<0>(a) + std::get<0>(b), greater};
      },
      std::tuple{0.0F, 0.0F});
  const auto [S, G] = compute(
      "S", shape(n), [=](auto j) { return sum_and_greatest(std::tuple{X(k, j), X(k, j)}, k); });
  const AnyPlan plan = [S, G](Schedule& s) { s.args(X, S, G); };
  for (const RuntimeKernel& kernel : {interpret(plan), reference(plan)}) {
    std::vector<float> total(1);
    std::vector<float> greatest(1);
    kernel(view(giant_then_ones(9000, 1), 9000, 1), view(total, 1), view(greatest, 1));
    CHECK(is_giant_sum(total, 9000));
    CHECK(greatest[0] == 0x1p24F);
  }
}

TEST_CASE("a long sum keeps an infinity or a NaN that it has met") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> x(std::size_t{3} * 3000, 1);
  x[5] = infinity;
  std::fill_n(x.begin() + 3000, 3000, -2e35F);
  x[6005] = std::numeric_limits<float>::quiet_NaN();
  std::vector<float> totals(3);
  interpret([](Schedule& s) { s.args(X, ops::sum(X, 1)); })(view(x, 3, 3000), view(totals, 3));
  CHECK(totals[0] == infinity);
  CHECK(totals[1] == -infinity);
  CHECK(std::isnan(totals[2]));
}

TEST_CASE("running sums and softmax are right on long rows") {
  constexpr int size = 3'000'000;
  const std::vector<float> tenths(size, 0.1F);
  std::vector<float> running(size);
  std::vector<float> shares(size);
  built([](Schedule& s) { s.args(X, ops::cumsum(X), ops::softmax(X)); }, true)(
      view(tenths, 1, size), view(running, 1, size), view(shares, 1, size));
  CHECK(running.back() == 3e5F);
  CHECK(worst_error(shares, 1.0 / size) < 1e-4 / size);
}

TEST_CASE("variances and norms are right where the mean is far larger than the spread") {
  const bool is_automatic = GENERATE(false, true);
  const RuntimeKernel kernel =
      built([](Schedule& s) { s.args(X, ops::layer_norm(X), ops::variance(X, 0)); }, is_automatic);

  constexpr int size = 3'000'000;
  const std::vector<float> x = far_from_zero(size);
  std::vector<float> normal(size);
  std::vector<float> variances(size);
  kernel(view(x, 1, size), view(normal, 1, size), view(variances, size));
  double total = 0;
  double squares = 0;
  for (const double value : normal) {
    total += value;
    squares += value * value;
  }
  CHECK(std::abs(total / size) < 1e-6);
  CHECK(std::abs((squares / size) - 1) < 1e-4);

  variances.resize(3);
  kernel(view(x, size / 3, 3), view(normal, size / 3, 3), view(variances, 3));
  CHECK(worst_error(variances, 1) < 5e-3);  // That of the sample

  // The mean of two neighbouring floats is neither.
  const std::vector<float> neighbours{0x1p24F, 0x1p24F + 2};
  normal.resize(2);
  variances.resize(1);
  kernel(view(neighbours, 2, 1), view(normal, 2, 1), view(variances, 1));
  CHECK(variances[0] == 1);
}

TEST_CASE("an outlier costs the other elements of its row no accuracy") {
  constexpr int size = 400'000;
  const RuntimeKernel kernel = built([](Schedule& s) { s.args(X, ops::layer_norm(X)); }, true);
  for (const int position : {0, size / 4, size / 2, size - 1}) {
    std::vector<float> x(size, 0.1F);
    x[position] = 1e7F;
    std::vector<float> normal(size);
    kernel(view(x, 1, size), view(normal, 1, size));
    CHECK(std::abs((normal[1] * std::sqrt(size - 1.0)) + 1) < 1e-5);
  }
}

TEST_CASE("the inner stages of a norm can be placed by their names") {
  const auto Y = ops::layer_norm(X);
  const std::vector<float> x{1e7F, 1e7F + 1};
  std::vector<float> normal(2);
  interpret([=](Schedule& s) {
    s.args(X, Y);
    s.stage("layer_norm(X).scale").compute_at(s[Y], s[Y].axis(0));
    s.stage("layer_norm(X).mean").compute_at(s[Y], s[Y].axis(0));
  })(view(x, 1, 2), view(normal, 1, 2));
  CHECK(std::abs(normal[0] + 1) < 1e-4);
  CHECK(std::abs(normal[1] - 1) < 1e-4);
}

TEMPLATE_TEST_CASE("the layer norm of a constant row is 0", "", float16, float, double) {
  const auto A = placeholder<TestType>("A", m, n);
  const double value = std::same_as<TestType, double> ? 1e15 + 0.3 : 1234.567;
  for (const bool is_automatic : {false, true}) {
    const auto row = harness::tabulate<TestType>(768, [=](std::int64_t /*i*/) { return value; });
    std::vector<TestType> normal = row;
    interpret(scheduled([=](Schedule& s) { s.args(A, ops::layer_norm(A)); }, is_automatic))(
        view(row, 1, 768), view(normal, 1, 768));
    CHECK(worst_error(normal, 0) == 0);
  }
}
