// What each operation gives at the edges, in vectors and in their scalar tails alike, on every back
// end.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/everywhere.hpp"

using namespace harness;
using namespace weft;

namespace {

constexpr float nan_value = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

template <class T>
bool same(T a, T b) {
  if constexpr (std::floating_point<T>) {
    return std::isnan(a) ? std::isnan(b) : a == b;
  } else {
    return a == b;
  }
}

/// Checks `Function` against `expected` on every pair of `values`.
template <class T, class Function>
void check_pairs(const std::vector<T>& values, Function /*function*/, const auto& expected) {
  const auto kernel = everywhere([](Schedule& s) {
    const auto n = dim("n");
    const auto A = placeholder<T>("A", n);
    const auto B = placeholder<T>("B", n);
    const auto C = compute("C", shape(n), [=](auto i) { return Function{}(A(i), B(i)); });
    s.args(A, B, C);
    s[C].vectorize(s[C].axis(0));
  });
  using Result = decltype(expected(T{}, T{}));
  constexpr int size = 17;  // Whole vectors of any width, and a tail
  for (const T x : values) {
    for (const T y : values) {
      std::array<Result, size> c{};
      kernel(view(std::vector<T>(size, x)), view(std::vector<T>(size, y)), view(c));
      INFO(x << ", " << y << " gave " << c.front() << " and " << c.back());
      REQUIRE(std::ranges::all_of(c, [&](Result got) { return same(got, expected(x, y)); }));
    }
  }
}

std::vector<float> floats() {
  return {-infinity, -3e9F, -2.5F, -0.0F, 0.5F, 1, 3e9F, infinity, nan_value};
}

template <class T>
std::vector<T> integers() {
  return {std::numeric_limits<T>::min(), -7, -1, 0, 2, 3, std::numeric_limits<T>::max()};
}

template <class T>
void check_integer_arithmetic() {
  using U = std::make_unsigned_t<T>;
  check_pairs(
      integers<T>(), [](auto a, auto b) { return -(a * b + a) - b; },
      [](T a, T b) { return static_cast<T>(-(U(a) * U(b) + U(a)) - U(b)); });
  check_pairs(
      integers<T>(), [](auto a, auto b) { return select(a <= b && a != 2, min(a, 1), max(b, -1)); },
      [](T a, T b) { return a <= b && a != 2 ? std::min<T>(a, 1) : std::max<T>(b, -1); });
}

}  // namespace

TEST_CASE("integers wrap") {
  check_integer_arithmetic<std::int32_t>();
  check_integer_arithmetic<std::int64_t>();
  check_pairs(
      integers<std::int64_t>(), [](auto a, auto) { return cast<std::int32_t>(a); },
      [](std::int64_t a, std::int64_t) { return static_cast<std::int32_t>(a); });
}

TEST_CASE("integer division truncates or rounds down, and by zero gives 0") {
  const auto values = integers<std::int32_t>();
  const auto rounded = [](double a, double b) {
    return static_cast<std::int64_t>(std::floor(a / b));
  };
  check_pairs(
      values, [](auto a, auto b) { return a / b; },
      [](std::int64_t a, std::int64_t b) { return static_cast<std::int32_t>(b == 0 ? 0 : a / b); });
  check_pairs(
      values, [](auto a, auto b) { return a % b; },
      [](std::int64_t a, std::int64_t b) { return static_cast<std::int32_t>(b == 0 ? 0 : a % b); });
  check_pairs(
      values, [](auto a, auto b) { return floordiv(a, b); },
      [=](int a, int b) { return static_cast<std::int32_t>(b == 0 ? 0 : rounded(a, b)); });
  check_pairs(
      values, [](auto a, auto b) { return floormod(a, b); },
      [=](int a, int b) { return static_cast<std::int32_t>(b == 0 ? 0 : a - b * rounded(a, b)); });
}

TEST_CASE("indices round down when asked, and truncate otherwise") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto A = placeholder<std::int32_t>("A", 4);
    const auto rolled = compute("rolled", shape(4), [=](auto i) { return A(floormod(i - 1, 4)); });
    const auto down = compute("down", shape(4), [](auto i) { return floordiv(i - 3, 4); });
    const auto cut =
        compute("cut", shape(2, 2), [](auto x, auto y) { return (3 * x + (y - 1)) / 3; });
    s.args(A, rolled, down, cut);
  });
  auto rolled = poison<std::int32_t>(4);
  auto down = poison<std::int64_t>(4);
  auto cut = poison<std::int64_t>(4);
  kernel(view(std::array{10, 20, 30, 40}), view(rolled), view(down), view(cut, 2, 2));
  CHECK(rolled == std::vector{40, 10, 20, 30});
  CHECK(down == std::vector<std::int64_t>{-1, -1, -1, 0});
  CHECK(cut == std::vector<std::int64_t>{0, 0, 0, 1});
}

TEST_CASE("floats follow IEEE") {
  check_pairs(
      floats(), [](auto a, auto b) { return a * 0 + (b - b); },
      [](float a, float b) { return std::isfinite(a) && std::isfinite(b) ? 0 : nan_value; });
  check_pairs(
      floats(), [](auto a, auto b) { return b / -a; }, [](float a, float b) { return b / -a; });
  check_pairs(
      floats(),
      [](auto a, auto) { return select(a < 0, 1e300, select(a > 0, nan_value, a + 1e-40)); },
      [](float a, float) {
        const float otherwise = a == 0 ? 1e-40F : nan_value;
        return a < 0 ? infinity : otherwise;
      });
}

TEST_CASE("min and max propagate NaN") {
  check_pairs(
      floats(), [](auto a, auto b) { return max(a, b); },
      [](float a, float b) { return std::isunordered(a, b) ? nan_value : std::max(a, b); });
  check_pairs(
      floats(), [](auto a, auto b) { return min(a, b); },
      [](float a, float b) { return std::isunordered(a, b) ? nan_value : std::min(a, b); });
}

TEST_CASE("only != holds for NaN, and conditions combine across types") {
  check_pairs(
      floats(),
      [](auto a, auto b) {
        return cast<int>(a < b) + 2 * cast<int>(a >= b) + 4 * cast<int>(a == b) +
               8 * cast<int>(a != b) + 16 * cast<int>(!(a > b) || cast<int>(a) == 1);
      },
      [](float a, float b) {
        return int{a < b} + 2 * int{a >= b} + 4 * int{a == b} + 8 * int{a != b} +
               16 * int{!(a > b) || a == 1};
      });
}

TEST_CASE("casts saturate, and NaN gives 0") {
  check_pairs(
      floats(), [](auto a, auto) { return cast<std::int32_t>(a); },
      [](double a, double) {
        return std::isnan(a) ? 0 : static_cast<int>(std::clamp<double>(a, INT32_MIN, INT32_MAX));
      });
  check_pairs(
      floats(), [](auto a, auto) { return cast<bool>(a); }, [](float a, float) { return a != 0; });
  check_pairs(
      integers<std::int32_t>(), [](auto a, auto) { return cast<float>(a); },
      [](int a, int) { return static_cast<float>(a); });
}

TEST_CASE("an empty maximum is the identity, and one with a NaN is NaN") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto n = dim("n");
    const auto A = placeholder<float>("A", n);
    const auto k = reduce_axis("k", 1, n);
    s.args(A, compute("top", shape(), [=] { return reduce_max(A(k), k); }));
  });
  float top = 0;
  kernel(view(std::vector<float>{}), view(&top));
  CHECK(top == -infinity);
  kernel(view(std::vector<float>{9, -3, -2}), view(&top));
  CHECK(top == -2);
  kernel(view(std::vector<float>{9, nan_value, 4}), view(&top));
  CHECK(std::isnan(top));
}
