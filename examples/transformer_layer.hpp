// One transformer encoder layer, written both as a graph and as plain loops.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <vector>

#include <weft/graph.hpp>

#include "random_weights.hpp"

namespace networks {

struct TransformerLayer {
  static constexpr std::int64_t tokens = 128;
  static constexpr std::int64_t width = 768;
  static constexpr std::int64_t heads = 12;
  static constexpr std::int64_t head_width = width / heads;

  struct Linear {
    Linear(RandomWeights& random, std::int64_t inputs, std::int64_t outputs)
        : weights(random.for_sums({outputs, inputs}, inputs)), bias(random({outputs}, 0.1F)) {}
    weft::graph::Tensor weights;
    weft::graph::Tensor bias;
  };
  struct Norm {
    explicit Norm(RandomWeights& random)
        : scale(random({width}, 0.2F, 1)), shift(random({width}, 0.2F)) {}
    weft::graph::Tensor scale;
    weft::graph::Tensor shift;
  };

  RandomWeights random;
  Linear query{random, width, width};
  Linear key{random, width, width};
  Linear value{random, width, width};
  Linear merge{random, width, width};
  Norm first_norm{random};
  Linear expand{random, width, 4 * width};
  Linear contract{random, 4 * width, width};
  Norm second_norm{random};
  weft::graph::Tensor input = random({tokens, width}, 2);

  weft::graph::Module graph() const {
    using namespace weft::graph;
    const auto linear = [](const Expr& x, const Linear& layer) {
      return op("nn.dense", {x, layer.weights}) + layer.bias;
    };
    const auto norm = [](const Expr& x, const Norm& layer) {
      return op("nn.layer_norm", {x, layer.scale, layer.shift});
    };
    const auto swap_rows = [](const Expr& x) {
      return op("transpose", {x}, {{"axes", {1, 0, 2}}});
    };
    const auto by_head = [&](const Expr& x) {
      return swap_rows(op("reshape", {x}, {{"newshape", {tokens, heads, head_width}}}));
    };

    const Expr x = var("x", tensor_type<float>({tokens, width}));
    const Expr scores = op("nn.batch_matmul", {by_head(linear(x, query)), by_head(linear(x, key))});
    const Expr shares = op("nn.softmax", {scores * (1 / std::sqrt(float{head_width}))});
    const Expr mixed =
        op("nn.batch_matmul", {shares, by_head(linear(x, value))}, {{"transpose_b", false}});
    const Expr joined = op("reshape", {swap_rows(mixed)}, {{"newshape", {tokens, width}}});
    const Expr y = norm(x + linear(joined, merge), first_norm);
    return Module(norm(y + linear(op("nn.gelu", {linear(y, expand)}), contract), second_norm));
  }

  std::vector<double> expected() const {
    const auto given = input.elements<float>();
    const Rows x(given.begin(), given.end());
    const Rows y = normalized(
        x, applied(merge, attended(applied(query, x), applied(key, x), applied(value, x))),
        first_norm);
    Rows hidden = applied(expand, y);
    for (double& each : hidden) {
      each *= (1 + std::erf(each / std::numbers::sqrt2)) / 2;
    }
    return normalized(y, applied(contract, hidden), second_norm);
  }

 private:
  using Rows = std::vector<double>;  ///< A row-major matrix with one row for each token

  static Rows applied(const Linear& layer, const Rows& x) {
    const std::int64_t inputs = std::ssize(x) / tokens;
    const float* weights = layer.weights.elements<float>().data();
    Rows result;
    for (const double* row = x.data(); row != x.data() + x.size(); row += inputs) {
      for (std::int64_t i = 0; const double bias : layer.bias.elements<float>()) {
        result.push_back(std::inner_product(row, row + inputs, weights + inputs * i++, bias));
      }
    }
    return result;
  }

  static Rows attended(const Rows& q, const Rows& k, const Rows& v) {
    Rows result(q.size());
    for (std::int64_t at = 0; at < tokens * width; at += head_width) {
      double total = 0;
      for (std::int64_t other = at % width; other < tokens * width; other += width) {
        const double share =
            std::exp(std::inner_product(&q[at], &q[at] + head_width, &k[other], 0.0) /
                     std::sqrt(head_width));
        total += share;
        for (std::int64_t i = 0; i < head_width; ++i) {
          result[at + i] += share * v[other + i];
        }
      }
      for (std::int64_t i = 0; i < head_width; ++i) {
        result[at + i] /= total;
      }
    }
    return result;
  }

  /// Returns the layer normalisation of `x + change`.
  static Rows normalized(Rows x, const Rows& change, const Norm& layer) {
    std::ranges::transform(x, change, x.begin(), std::plus{});
    for (double* row = x.data(); row != x.data() + x.size(); row += width) {
      const double mean = std::accumulate(row, row + width, 0.0) / width;
      const double variance = std::inner_product(row, row + width, row, 0.0) / width - mean * mean;
      for (std::size_t i = 0; i < width; ++i) {
        row[i] = (row[i] - mean) / std::sqrt(variance + 1e-5) * layer.scale.elements<float>()[i] +
                 layer.shift.elements<float>()[i];
      }
    }
    return x;
  }
};

}  // namespace networks
