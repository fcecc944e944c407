// Sums in built graphs are right at any length, and so are spreads that are far below their means.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;

namespace {

/// It has these extents, and its elements go round `values`.
graph::Tensor cycling(const std::vector<std::int64_t>& extents, const std::vector<float>& values) {
  const std::int64_t size =
      std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
  std::vector<float> elements(static_cast<std::size_t>(size));
  for (std::size_t i = 0; i < elements.size(); ++i) {
    elements[i] = values[i % values.size()];
  }
  return {elements, extents};
}

graph::Module module_for(const std::string& body, const graph::Tensor& x) {
  return graph::parse("def @main(%x: " + to_string(x.type()) + ") {" + body + '}');
}

/// The elements of `result` go round `expected`.
void check_near(const graph::Value& result, const std::vector<double>& expected) {
  const std::vector<float> found = result.tensor().to_vector<float>();
  REQUIRE(found.size() >= expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double wanted = expected[i % expected.size()];
    if (!(std::abs(found[i] - wanted) <= 1e-4 * std::abs(wanted))) {
      FAIL_CHECK("element " << i << " is " << found[i] << ", not " << wanted);
      return;
    }
  }
}

void check_built(const std::string& body, const graph::Tensor& x,
                 const std::vector<double>& expected) {
  INFO(body << " of " << to_string(x.type()));
  check_near(build_checked(module_for(body, x))(x), expected);
}

}  // namespace

// One float that takes 20,000 terms of 1.1 is off by more than these tests allow.

TEST_CASE("a built mean is right when the last extent is under a vector") {
  check_built("mean(%x)", cycling({8, 32, 32, 3}, {1.1F}), {1.1});
  check_built("mean(%x)", cycling({24'000, 1}, {1.1F}), {1.1});
  check_built("nn.global_avg_pool2d(%x, layout=\"NHWC\")", cycling({1, 120, 200, 3}, {1.1F}),
              {1.1});
}

TEST_CASE("every operator that sums floats is right when it is long") {
  const graph::Tensor column = cycling({24'000, 1}, {1.1F});
  const auto [body, value] = GENERATE(table<std::string, double>({
      {"sum(%x)", 26'400},
      {"take(cumsum(%x), 23999)", 26'400},
      {"nn.matmul(%x, ones_like(%x), transpose_a=True) + 1f", 26'401},
      {"nn.conv1d(reshape(%x, newshape=[1, 1, -1]), ones(shape=[1, 1, 24000]))", 26'400},
      {"nn.avg_pool1d(reshape(%x, newshape=[1, -1, 1]), pool_size=24000, layout=\"NWC\")", 1.1},
      {"variance(%x, 0f)", 1.21},
      {"gradient(%x, 1f, %x, gradient_of=\"add\", gradient_input=1)", 26'400},
  }));
  check_built(body, column, {value});
}

TEST_CASE("a built softmax is right along a long axis") {
  // The first term of the sum is 1, and a float that holds that rounds each of the others away.
  std::vector<float> scores(24'000, -17);
  scores[0] = 0;
  check_built("take(nn.softmax(%x, axis=0), 0)", cycling({24'000, 1}, scores),
              {1 / (1 + (23'999 * std::exp(-17.0)))});
}

TEST_CASE("a variance is right when the mean is far larger than the spread") {
  const std::string body = "variance(%x, mean(%x, axis=0, keepdims=True), axis=0)";
  check_built(body, cycling({8000, 3}, {9999.7F, 10'001.7F}), {1});
  // These means are not floats.
  for (const auto& [values, variance] :
       {std::pair{std::vector{1e7F, 1e7F + 1}, 0.25}, {{1e7F, 1e7F, 1e7F, 1e7F + 1}, 0.1875}}) {
    const graph::Tensor x = cycling({8, 1}, values);
    check_built(body, x, {variance});
    check_near(graph::evaluate(module_for(body, x), x), {variance});
  }
  // What is not the mean is taken as it is.
  check_built("variance(%x, 10000000f)", cycling({8}, {1e7F + 1}), {1});
  check_built("variance(%x, %x - 2f)", cycling({8}, {1, 5}), {4});
}

TEST_CASE("a built layer_norm is right when the mean is far larger than the spread") {
  const std::string body =
      "%0 = take(%x, 0, axis=0); nn.layer_norm(%x, ones_like(%0), zeros_like(%0))";
  check_built(body, cycling({1, 768}, {1234.567F}), {0});
  check_built(body, cycling({1, 24'000}, {9999.7F, 10'001.7F}), {-1, 1});
}
