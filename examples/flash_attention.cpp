// Computes softmax(Q Kᵀ / √d) V with an online softmax. Each tile of queries runs a scan over
// blocks of keys, so the full matrix of scores is never stored.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <limits>
#include <tuple>
#include <vector>

#include <weft/weft.hpp>

namespace {

using namespace weft;

constexpr int width = 32;  // Elements in one query, key or value
constexpr int block = 32;  // Keys in one step of the scan
constexpr int tile = 16;   // Queries that share a block of keys
constexpr float scale = 0.17677669F;
constexpr float lowest = -std::numeric_limits<float>::infinity();

constexpr auto N = dim("N");
constexpr auto Q = placeholder<float>("Q", N, width);
constexpr auto K = placeholder<float>("K", N, width);
constexpr auto V = placeholder<float>("V", N, width);

// Step 0 holds the initial state, and step t processes key block t - 1. Positions past the last key
// are masked.
constexpr auto duration = (N + (block - 1)) / block + 1;
constexpr auto key(const auto& t, const auto& j) { return (t - 1) * block + j; }

constexpr auto attention_plan = [](Schedule& s) {
  const auto keys =
      s.tensor(compute("keys", shape(duration, width, block), [](auto t, auto d, auto j) {
        return with_border(K, Border::clamp)(key(t, j), d);
      }));
  const auto d = reduce_axis("d", width);
  const auto scores =
      s.tensor(compute("scores", shape(duration, N, block), [&](auto t, auto i, auto j) {
        return sum(Q(i, d) * keys(t, d, j), d) * scale + select(key(t, j) < N, 0.0F, lowest);
      }));

  // The scan has three states for each query: the running maximum score, the sum of the weights,
  // and the weighted sum of the values. Both sums are scaled relative to the running maximum.
  const auto peak = placeholder<float>("peak", duration, N);
  const auto total = placeholder<float>("total", duration, N);
  const auto mixed = placeholder<float>("mixed", duration, N, width);
  const auto j = reduce_axis("j", block);
  const auto next_peak = s.tensor(compute("next_peak", peak.shape(), [&](auto t, auto i) {
    return max(peak(t - 1, i), reduce_max(scores(t, i, j), j));
  }));
  const auto decay = s.tensor(compute("decay", peak.shape(), [&](auto t, auto i) {
    return exp(peak(t - 1, i) - next_peak(t, i));
  }));
  const auto weights = s.tensor(compute("weights", scores.shape(), [&](auto t, auto i, auto k) {
    return exp(scores(t, i, k) - next_peak(t, i));
  }));
  const auto next_total = s.tensor(compute("next_total", total.shape(), [&](auto t, auto i) {
    return total(t - 1, i) * decay(t, i) + sum(weights(t, i, j), j);
  }));
  const auto next_mixed =
      s.tensor(compute("next_mixed", mixed.shape(), [&](auto t, auto i, auto c) {
        return mixed(t - 1, i, c) * decay(t, i) +
               sum(weights(t, i, j) * V(min(key(t, j), N - 1), c), j);
      }));
  const auto start =
      std::tuple(compute("no_peak", shape(1, N), [](auto, auto) { return lowest; }),
                 compute("no_total", shape(1, N), [](auto, auto) { return 0.0F; }),
                 compute("no_mixed", shape(1, N, width), [](auto, auto, auto) { return 0.0F; }));
  const auto online = scan("online", start, std::tuple(next_peak, next_total, next_mixed),
                           std::tuple(peak, total, mixed));
  const auto out = compute("out", shape(N, width), [&](auto i, auto c) {
    return std::get<2>(online)(duration - 1, i, c) / std::get<1>(online)(duration - 1, i);
  });
  s.args(Q, K, V, out);

  // Each tile of queries runs its own scan, whose storage is folded to two time steps.
  const Stage<> recurrence = s[std::get<0>(online)];
  const auto [tiles, row] = s[out].split(s[out].axis(0), tile);
  s[out].parallel(tiles).vectorize(s[out].axis(1));
  recurrence.compute_at(s[out], tiles);
  std::apply([&](const auto&... each) { (s[each].compute_inline(), ...); }, start);
  s[scores].compute_at(recurrence, recurrence.axis(0));
  for (const Stage<3>& product : {s[scores], s[next_mixed]}) {
    product.reorder(product.reduce_axis(0), product.axis(2)).vectorize(product.axis(2));
  }
  s[weights].vectorize(s[weights].axis(2));
};

std::vector<float> filled(std::size_t length, std::size_t seed) {
  std::vector<float> values(length * width);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>((i * i + seed * i) % 101) / 20 - 2.5F;
  }
  return values;
}

std::vector<float> plain_attention(const std::vector<float>& q, const std::vector<float>& k,
                                   const std::vector<float>& v) {
  std::vector<float> result(q.size());
  for (std::size_t i = 0; i < q.size(); i += width) {
    std::vector<double> mixed(width);
    double total = 0;
    for (std::size_t j = 0; j < k.size(); j += width) {
      double score = 0;
      for (std::size_t d = 0; d < width; ++d) {
        score += q[i + d] * k[j + d];
      }
      const double weight = std::exp(score * scale);
      total += weight;
      for (std::size_t d = 0; d < width; ++d) {
        mixed[d] += weight * v[j + d];
      }
    }
    for (std::size_t d = 0; d < width; ++d) {
      result[i + d] = static_cast<float>(mixed[d] / total);
    }
  }
  return result;
}

}  // namespace

int main() {
  constexpr auto attention = compile(attention_plan);
  constexpr std::size_t length = 203;
  const std::vector<float> q = filled(length, 1);
  const std::vector<float> k = filled(length, 2);
  const std::vector<float> v = filled(length, 3);
  std::vector<float> result(length * width, NAN);
  attention(view(q, length, width), view(k, length, width), view(v, length, width),
            view(result, length, width));
  const bool right = std::ranges::equal(result, plain_attention(q, k, v),
                                        [](float a, float b) { return std::abs(a - b) < 1e-4F; });

  // The workspace holds the transposed keys, so it grows linearly with the sequence length.
  const auto scratch = [&](int size) {
    const auto any = view(static_cast<float*>(nullptr), size, width);
    return attention.workspace_bytes(any, any, any, any);
  };
  const bool is_linear = scratch(16'384) <= 16 * scratch(1024);
  std::printf("%s; scratch is %zu bytes for 1,024 positions and %zu for 16,384\n",
              right ? "it matches the plain softmax" : "wrong result", scratch(1024),
              scratch(16'384));
  return right && is_linear ? 0 : 1;
}
