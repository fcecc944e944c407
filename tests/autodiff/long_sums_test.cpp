// That a gradient which is a long sum errs by under 1e-4 of Σ|terms|.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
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
constexpr auto X = placeholder<float>("X", m, n);
constexpr auto head = placeholder<float>("head", m, n);
constexpr auto bias = placeholder<float>("bias", n);

template <class... Tensors>
RuntimeKernel built(bool is_automatic, const Tensors&... tensors) {
  const auto plan = [=](Schedule& s) {
    s.args(tensors...);
    if (is_automatic) {
      auto_schedule(s);
    }
  };
  return jit(plan, harness::typical_host(), harness::jit_options());
}

/// One float accumulator is off by 1e-3 after 100,000 of these, and by a tenth after 10 million.
std::vector<float> tenths(std::size_t count) {
  std::vector<float> values(count, 0.1F);
  return values;
}

template <class T>
bool are_near(const std::vector<T>& values, double expected, double sum_of_sizes) {
  return std::ranges::all_of(values, [=](T value) {
    return std::abs(static_cast<double>(value) - expected) < 1e-4 * sum_of_sizes;
  });
}

/// For terms of one sign.
template <class T>
bool are_near(const std::vector<T>& values, double expected) {
  return are_near(values, expected, std::abs(expected));
}

}  // namespace

TEST_CASE("the gradient of a bias is right over 20 million elements") {
  const bool is_automatic = GENERATE(false, true);
  const RuntimeKernel kernel =
      built(is_automatic, head, bias, ops::gradient(ops::add(head, bias), bias, head));
  constexpr int size = 20'000'000;
  const std::vector<float> heads = tenths(size);
  for (const int width : {1, 40}) {
    CAPTURE(is_automatic, width);
    const int rows = size / width;
    const std::vector<float> zeros(width);
    std::vector<float> gradient(width);
    kernel(view(heads, rows, width), view(zeros, width), view(gradient, width));
    CHECK(are_near(gradient, 0.1 * rows));
  }
}

TEST_CASE("the gradient of a float16 bias is summed in float") {
  constexpr int rows = 1 << 18;
  const auto x = placeholder<float16>("x", m, 1);
  const auto b = placeholder<float16>("b", 1);
  const std::vector<float16> heads(rows, float16(0.1F));
  const std::vector<float16> zero{float16(0.0F)};
  std::vector<float16> gradient = zero;
  built(true, x, b, ops::gradient(ops::add(x, b), b, x))(view(heads, rows, 1), view(zero, 1),
                                                         view(gradient, 1));
  CHECK(are_near(gradient, static_cast<double>(heads[0]) * rows));
}

TEST_CASE("the gradient of a gather is right where indices repeat very often") {
  const bool is_automatic = GENERATE(false, true);
  const auto table = placeholder<float>("table", 2, n);
  const auto indices = placeholder<std::int32_t>("indices", m);
  const RuntimeKernel kernel = built(is_automatic, table, indices, head,
                                     ops::gradient(ops::gather(table, indices), table, head));
  constexpr int rows = 400'000;
  const auto picks = harness::tabulate<std::int32_t>(rows, [](std::int64_t i) { return i % 2; });
  for (const std::size_t width : {1, 17}) {
    CAPTURE(is_automatic, width);
    const std::vector<float> zeros(2 * width);
    const std::vector<float> heads = tenths(rows * width);
    std::vector<float> gradient(2 * width);
    kernel(view(zeros, 2, width), view(picks, rows), view(heads, rows, width),
           view(gradient, 2, width));
    CHECK(are_near(gradient, 0.05 * rows));
  }
}

TEST_CASE("the gradient of a convolution's weights is right on large images") {
  const bool is_automatic = GENERATE(false, true);
  constexpr int side = 300;
  const auto image = placeholder<float>("image", 2, side + 1, side + 1, 2);
  const auto weights = placeholder<float>("weights", 2, 2, 2, 8);
  const auto heads = placeholder<float>("heads", 2, side, side, 8);
  const std::vector<float> ones(std::size_t{2} * (side + 1) * (side + 1) * 2, 1);
  const std::vector<float> given = tenths(std::size_t{2} * side * side * 8);
  const std::vector<float> zeros(64);
  std::vector<float> gradient(64);
  built(is_automatic, image, weights, heads,
        ops::gradient(ops::conv(image, weights), weights, heads))(
      view(ones, 2, side + 1, side + 1, 2), view(zeros, 2, 2, 2, 8), view(given, 2, side, side, 8),
      view(gradient, 2, 2, 2, 8));
  CHECK(are_near(gradient, 0.2 * side * side));
}

TEST_CASE("the gradients of softmax and log_softmax are right in each element of a long row") {
  const bool is_automatic = GENERATE(false, true);
  constexpr int size = 1'000'003;
  const auto x = harness::tabulate<float>(size, [](std::int64_t i) { return i % 2; });
  const std::vector<float> heads = tenths(size);
  std::vector<float> of_softmax(size);
  std::vector<float> of_log(size);
  built(is_automatic, X, head, ops::gradient(ops::softmax(X), X, head),
        ops::gradient(ops::log_softmax(X), X, head))(
      view(x, 1, size), view(heads, 1, size), view(of_softmax, 1, size), view(of_log, 1, size));
  CAPTURE(is_automatic);
  // With the shares p and the head g, they are p·g - p·Σ p·g and g - p·Σ g.
  const double total = (0.5 * (size + 1)) + (0.5 * (size - 1) * std::numbers::e);
  CHECK(are_near(of_softmax, 0, 0.2 / total));
  for (std::size_t i = 0; i < of_log.size(); ++i) {
    of_log[i] -= static_cast<float>(0.1 - (std::exp(x[i]) / total * 0.1 * size));
  }
  CHECK(are_near(of_log, 0, 0.1));
}

TEST_CASE("the gradient of attention is right for each of very many keys") {
  const bool is_automatic = GENERATE(false, true);
  constexpr int size = 300'007;
  const auto query = placeholder<float>("query", 1, 1);
  const auto keys = placeholder<float>("keys", size, 1);
  const auto values = placeholder<float>("values", size, 1);
  const auto scores = harness::tabulate<float>(size, [](std::int64_t i) { return i % 2; });
  const std::vector<float> one{1};
  const std::vector<float> same = tenths(size);
  std::vector<float> gradient(size);
  built(is_automatic, query, keys, values,
        ops::gradient(ops::attention(query, keys, values), keys))(
      view(one, 1, 1), view(scores, size, 1), view(same, size, 1), view(gradient, size, 1));
  // As the values are all the same, each key has two terms of about 0.1 / size, which cancel.
  CHECK(are_near(gradient, 0, 0.1 / size));
}

TEST_CASE("the gradients of layer_norm are right on long rows, and over many rows") {
  const bool is_automatic = GENERATE(false, true);
  const auto scale = placeholder<float>("scale", n);
  const auto y = ops::layer_norm(X, scale, bias, 0);
  const RuntimeKernel kernel = built(is_automatic, X, scale, bias, head, ops::gradient(y, X, head),
                                     ops::gradient(y, scale, head), ops::gradient(y, bias, head));
  constexpr int size = 1'000'000;
  // Each row is normalised to -1, 1, -1, 1...
  const auto x =
      harness::tabulate<float>(size, [](std::int64_t i) { return 10'000 + (i % 2 * 2); });
  const std::vector<float> heads = tenths(size);
  for (const int width : {2, size}) {
    CAPTURE(is_automatic, width);
    const int rows = size / width;
    const std::vector<float> ones(width, 1);
    std::vector<float> of_x(size);
    std::vector<float> of_scale(width);
    std::vector<float> of_bias(width);
    kernel(view(x, rows, width), view(ones, width), view(ones, width), view(heads, rows, width),
           view(of_x, rows, width), view(of_scale, width), view(of_bias, width));
    CHECK(are_near(of_x, 0, 0.2));
    CHECK(are_near(of_bias, 0.1 * rows));
    for (std::size_t i = 0; i < of_scale.size(); i += 2) {
      of_scale[i] = -of_scale[i];
    }
    CHECK(are_near(of_scale, 0.1 * rows));
  }
}
