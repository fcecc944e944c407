// A kernel made of all that -ffast-math would get wrong, and finite inputs that show it.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

#include <weft/jit.hpp>

#include "harness/catch.hpp"

namespace awkward {

using namespace weft;

inline constexpr auto n = dim("n");
inline constexpr std::array names{"power", "logarithm", "whole", "ratio", "logistic", "total"};

template <class T>
inline constexpr auto plan = [](Schedule& s) {
  constexpr auto X = placeholder<T>("X", n);
  constexpr auto k = reduce_axis("k", n);
  const auto each = [&](const char* name, auto formula) {
    return compute(name, shape(n), [=](auto i) { return formula(X(i)); });
  };
  const auto power = each(names[0], [](auto x) { return exp(min(x, 80)); });
  const auto logarithm = each(names[1], [](auto x) { return log(abs(x)); });
  const auto whole = each(names[2], [](auto x) { return floor(x) + (round(x) * 4) + sin(x); });
  const auto ratio = each(names[3], [](auto x) { return (x * 3 / x) + (x / 3) + sqrt(abs(x)); });
  // This passes through infinity on its way to a finite result.
  const auto logistic = each(names[4], [](auto x) { return 1 / (1 + exp(-x)); });
  const auto total = compute(names[5], shape(n), [=](auto i) {
    const auto rest = select(i == 1, reduce_max(-abs(X(k)), k), (X(i) + 1e16) - 1e16);
    return select(i == 0, sum(min(abs(X(k)), 1e8), k), rest);
  });
  s.args(X, power, logarithm, whole, ratio, logistic, total);
  for (const Stage<1>& stage : {s[power], s[whole], s[ratio], s[logistic]}) {
    stage.vectorize(stage.axis(0));
  }
  const auto [task, lane] = s[logarithm].split(s[logarithm].axis(0), 64);
  s[logarithm].parallel(task).vectorize(lane);
};

/// The odd length puts each value in vectors and in the scalar tail, and makes the sum carry.
template <class T>
std::vector<T> inputs() {
  constexpr T values[] = {T(0.3),  T(2.7),    T(-2.7),  T(2.5),     T(-100),
                          T(1e30), T(-1e-40), T(-1000), T(1234.567)};
  std::vector<T> x(3023);
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = values[i % std::size(values)];
  }
  return x;
}

template <class T>
using Results = std::array<std::vector<T>, names.size()>;

template <class T>
Results<T> results_of(const auto& kernel) {
  const std::vector<T> x = inputs<T>();
  Results<T> y;
  y.fill(x);
  kernel(view(x), view(y[0]), view(y[1]), view(y[2]), view(y[3]), view(y[4]), view(y[5]));
  return y;
}

/// Requires that `kernel` gives the very bits that the interpreter does.
template <class T>
void check(const auto& kernel) {
  const Results<T> got = results_of<T>(kernel);
  const Results<T> expected = results_of<T>(interpret(plan<T>));
  for (std::size_t i = 0; i < names.size(); ++i) {
    INFO(names[i]);
    CHECK(std::memcmp(got[i].data(), expected[i].data(), got[i].size() * sizeof(T)) == 0);
  }
}

}  // namespace awkward
