// The workloads: their shapes, their data, and in plain loops what each element must be.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "contest.hpp"

namespace contest {
namespace {

using Size = std::int64_t;

/// Adds inputs of so many floats each, from -0.5 to 0.5.
void add_inputs(Problem& p, std::initializer_list<Size> counts) {
  for (const Size count : counts) {
    std::minstd_rand random(count + std::ssize(p.inputs));
    std::generate_n(p.inputs.emplace_back(count * sizeof(float)).data(), count,
                    [&] { return static_cast<float>(random()) * 0x1p-31F - 0.5F; });
  }
}

/// No element may keep its poison, and the first, the last and 2,000 others are worked out.
template <class T = float>
void expect(Problem& p, Size count, double tolerance, const std::function<double(Size)>& element) {
  p.result = Block(count * sizeof(T));
  p.reset = [](Problem& own) { std::memset(own.out(), 0x7f, own.result.bytes()); };
  p.is_right = [=](Problem& own) {
    const T* got = own.result.data<T>();
    bool right =
        std::all_of(got, got + count, [](T x) { return std::abs(static_cast<double>(x)) < 1e9; });
    std::minstd_rand random(count);
    for (Size i = 0; right && i < std::min<Size>(count, 2002); ++i) {
      const Size at = i == 1 ? count - 1 : i * static_cast<Size>(random()) % count;
      right = std::abs(static_cast<double>(got[at]) - element(at)) <= tolerance;
    }
    return right;
  };
}

double sum_to(Size end, const std::function<double(Size)>& term) {
  double total = 0;
  for (Size i = 0; i < end; ++i) {
    total += term(i);
  }
  return total;
}

double product_at(Problem& p, Size at) {
  const Size n = p.size[1];
  const Size k = p.size[2];
  return sum_to(k,
                [&](Size i) { return double{p.in(0)[at / n * k + i]} * p.in(1)[i * n + at % n]; });
}

/// M × N × K. The third input is a bias, or the old result.
void product(Problem& p, const std::function<double(Problem&, Size)>& element) {
  add_inputs(p, {p.size[0] * p.size[2], p.size[2] * p.size[1], p.size[0] * p.size[1]});
  expect(p, p.size[0] * p.size[1], 1e-4, [&p, element](Size at) { return element(p, at); });
}

void gemm(Problem& p) { product(p, product_at); }

void gemm_bias_relu(Problem& p) {
  product(p, [](Problem& q, Size at) {
    return std::max(product_at(q, at) + q.in(2)[at % q.size[1]], 0.0);
  });
}

/// C = 1.5 AB + 0.5 C
void gemm_inplace(Problem& p) {
  product(p, [](Problem& q, Size at) { return 1.5 * product_at(q, at) + 0.5 * q.in(2)[at]; });
  p.reset = [](Problem& q) { std::memcpy(q.out(), q.in(2), q.result.bytes()); };
}

/// uint8 times int8, each over its whole range, into int32.
void gemm_int8(Problem& p) {
  const Size n = p.size[1];
  const Size k = p.size[2];
  for (const Size count : {p.size[0] * k, k * n}) {
    std::minstd_rand random(p.inputs.size() + 1);
    std::generate_n(p.inputs.emplace_back(count).data<std::uint8_t>(), count,
                    [&] { return random() >> 8U; });
  }
  expect<std::int32_t>(p, p.size[0] * n, 0, [&p, n, k](Size at) {
    return sum_to(k, [&](Size i) {
      return p.inputs[0].data<std::uint8_t>()[at / n * k + i] *
             p.inputs[1].data<std::int8_t>()[i * n + at % n];
    });
  });
}

/// The sum of `term(tap, pixel)` over a 3 × 3 window with a padding of 1.
double over_window(Size side, Size pixel, const std::function<double(Size, Size)>& term) {
  return sum_to(9, [&](Size tap) {
    const Size y = pixel / side + tap / 3 - 1;
    const Size x = pixel % side + tap % 3 - 1;
    return y < 0 || y >= side || x < 0 || x >= side ? 0 : term(tap, y * side + x);
  });
}

/// Height × width × channels in and out: NHWC, with HWIO weights that may be packed beforehand.
void conv(Problem& p) {
  const Size side = p.size[0];
  const Size c = p.size[2];
  add_inputs(p, {side * side * c, 9 * c * c});
  expect(p, side * side * c, 2e-4, [&p, side, c](Size at) {
    return over_window(side, at / c, [&](Size tap, Size pixel) {
      return sum_to(c, [&](Size i) {
        return double{p.in(0)[pixel * c + i]} * p.in(1)[(tap * c + i) * c + at % c];
      });
    });
  });
}

void depthwise(Problem& p) {
  const Size side = p.size[0];
  const Size c = p.size[2];
  add_inputs(p, {side * side * c, 9 * c});
  expect(p, side * side * c, 1e-5, [&p, side, c](Size at) {
    return over_window(side, at / c, [&](Size tap, Size pixel) {
      return p.in(0)[pixel * c + at % c] * p.in(1)[tap * c + at % c];
    });
  });
}

/// Heads × tokens × width.
void attention(Problem& p) {
  const Size tokens = p.size[1];
  const Size width = p.size[2];
  const Size count = p.size[0] * tokens * width;
  add_inputs(p, {count, count, count});
  expect(p, count, 1e-5, [&p, tokens, width](Size at) {
    const Size head = at / (tokens * width) * tokens * width;
    double total = 0;
    const double weighted = sum_to(tokens, [&](Size j) {
      double dot = 0;
      for (Size d = 0; d < width; ++d) {
        dot += p.in(0)[at / width * width + d] * p.in(1)[head + j * width + d];
      }
      const double weight = std::exp(dot / std::sqrt(width));
      total += weight;
      return weight * p.in(2)[head + j * width + at % width];
    });
    return weighted / total;
  });
}

void softmax(Problem& p) {
  const Size n = p.size[1];
  add_inputs(p, {p.size[0] * n});
  expect(p, p.size[0] * n, 1e-8, [&p, n](Size at) {
    return std::exp(double{p.in(0)[at]}) /
           sum_to(n, [&](Size j) { return std::exp(double{p.in(0)[at / n * n + j]}); });
  });
}

/// With a scale and a shift, which follow one another in the second input.
void layernorm(Problem& p) {
  const Size n = p.size[1];
  add_inputs(p, {p.size[0] * n, 2 * n});
  expect(p, p.size[0] * n, 1e-5, [&p, n](Size at) {
    const float* row = p.in(0) + at / n * n;
    const double mean = sum_to(n, [&](Size j) { return row[j]; }) / static_cast<double>(n);
    const double variance = sum_to(n, [&](Size j) { return (row[j] - mean) * (row[j] - mean); }) /
                            static_cast<double>(n);
    return (row[at % n] - mean) / std::sqrt(variance + 1e-5) * p.in(1)[at % n] +
           p.in(1)[n + at % n];
  });
}

void sum(Problem& p) {
  add_inputs(p, {p.size[0]});
  expect(p, 1, 0.25, [&p](Size) { return sum_to(p.size[0], [&](Size i) { return p.in(0)[i]; }); });
}

void argmax(Problem& p) {
  const Size n = p.size[1];
  add_inputs(p, {p.size[0] * n});
  expect<std::int64_t>(p, p.size[0], 0, [&p, n](Size at) {
    const float* row = p.in(0) + at * n;
    return static_cast<double>(std::max_element(row, row + n) - row);
  });
}

void transpose(Problem& p) {
  const Size n = p.size[0];
  add_inputs(p, {n * n});
  expect(p, n * n, 0, [&p, n](Size at) { return p.in(0)[at % n * n + at / n]; });
}

/// 1.5 + p - q * r / s
void elementwise(Problem& p) {
  const Size n = p.size[0];
  add_inputs(p, {n, n, n, n});
  std::for_each_n(p.in(3), n, [](float& x) { x += 1; });
  expect(p, n, 1e-6,
         [&p](Size at) { return 1.5 + p.in(0)[at] - p.in(1)[at] * p.in(2)[at] / p.in(3)[at]; });
}

/// The sums of 3 × 3 boxes, from an image that is 2 larger.
void blur(Problem& p) {
  const Size n = p.size[0];
  add_inputs(p, {(n + 2) * (n + 2)});
  expect(p, n * n, 1e-5, [&p, n](Size at) {
    return sum_to(
        9, [&](Size tap) { return p.in(0)[(at / n + tap / 3) * (n + 2) + at % n + tap % 3]; });
  });
}

/// det - 0.04 trace² of the 3 × 3 sums of the products of Sobel's gradients, each divided by 12,
/// from an image that is 4 larger.
void harris(Problem& p) {
  const Size n = p.size[0];
  add_inputs(p, {(n + 4) * (n + 4)});
  expect(p, n * n, 1e-7, [&p, n](Size at) {
    const auto gradient = [&](Size tap, Size along, Size across) {
      const float* centre = p.in(0) + (at / n + tap / 3 + 1) * (n + 4) + at % n + tap % 3 + 1;
      return sum_to(3,
                    [&](Size i) {
                      return (i == 1 ? 2.0 : 1.0) *
                             (centre[(i - 1) * across + along] - centre[(i - 1) * across - along]);
                    }) /
             12;
    };
    const double xx = sum_to(9, [&](Size tap) { return std::pow(gradient(tap, 1, n + 4), 2); });
    const double yy = sum_to(9, [&](Size tap) { return std::pow(gradient(tap, n + 4, 1), 2); });
    const double xy =
        sum_to(9, [&](Size tap) { return gradient(tap, 1, n + 4) * gradient(tap, n + 4, 1); });
    return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy);
  });
}

}  // namespace

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all = {
      {"gemm", {{1024, 1024, 1024}, {512, 512, 512}, {1000, 1003, 997}, {128, 3072, 768}}, gemm},
      {"gemm_small", {{8, 8, 8}, {16, 16, 16}, {32, 32, 32}, {64, 64, 64}}, gemm},
      {"gemm_bias_relu", {{512, 512, 512}}, gemm_bias_relu},
      {"gemm_inplace", {{1024, 1024, 1024}}, gemm_inplace},
      {"gemm_int8", {{1024, 1024, 1024}}, gemm_int8},
      {"gemv", {{1, 4096, 4096}}, gemm},
      {"conv", {{7, 7, 512}, {56, 56, 64}}, conv},
      {"depthwise", {{112, 112, 32}}, depthwise},
      {"attention", {{12, 512, 64}}, attention},
      {"softmax", {{4096, 1024}}, softmax},
      {"layernorm", {{4096, 1024}}, layernorm},
      {"sum", {{1 << 24}}, sum},
      {"argmax", {{4096, 1024}}, argmax},
      {"transpose", {{4096, 4096}}, transpose},
      {"elementwise", {{1 << 20}}, elementwise},
      {"blur", {{4096, 4096}}, blur},
      {"harris", {{2048, 2048}}, harris}};
  return all;
}

}  // namespace contest
