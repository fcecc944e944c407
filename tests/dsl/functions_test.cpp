// The named functions against their meanings, borders, and operators on whole tensors.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

namespace {

/// Checks `function` against `meaning`, which works on ints, at every pair of bytes.
template <class T>
void check_all_pairs(te::Value (*function)(const te::Value&, const te::Value&),
                     int (*meaning)(int, int)) {
  const auto bytes = harness::tabulate<T>(256, [](std::int64_t i) { return i; });
  std::vector<std::int32_t> results(65'536);
  reference([&](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Tensor x = b.placeholder("x", data_type<T>, {256});
    s.args(x, b.compute("y", {256, 256}, [&](const List<te::Value>& i) {
      return cast<std::int32_t>(function(x(i[0]), x(i[1])));
    }));
  })(view(bytes), view(results, 256, 256));
  CHECK(results == harness::tabulate<std::int32_t>(65'536, [&](std::int64_t i) {
          return meaning(bytes[i / 256], bytes[i % 256]);
        }));
}

template <class T>
int saturated(int value) {
  return std::clamp<int>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
}

template <class T>
void check_bytes() {
  using V = const te::Value&;
  check_all_pairs<T>(te::saturating_add, [](int a, int b) { return saturated<T>(a + b); });
  check_all_pairs<T>(te::saturating_sub, [](int a, int b) { return saturated<T>(a - b); });
  check_all_pairs<T>(te::widening_sub, [](int a, int b) { return a - b; });
  check_all_pairs<T>(te::widening_mul, [](int a, int b) { return a * b; });
  check_all_pairs<T>(te::halving_add, [](int a, int b) { return (a + b) >> 1; });
  check_all_pairs<T>(te::rounding_halving_add, [](int a, int b) { return (a + b + 1) >> 1; });
  check_all_pairs<T>(te::absdiff, [](int a, int b) { return std::abs(a - b); });
  check_all_pairs<T>([](V a, V b) { return rounding_shift_right(a, b & 7); },
                     [](int a, int b) { return (2 * a + (1 << (b & 7))) >> ((b & 7) + 1); });
  check_all_pairs<T>([](V a, V b) { return rounding_mul_shift_right(a, b, 7); },
                     [](int a, int b) { return saturated<T>((a * b + 64) >> 7); });
  check_all_pairs<T>([](V a, V b) { return saturating_cast<std::uint8_t>(widening_add(a, b)); },
                     [](int a, int b) { return saturated<std::uint8_t>(a + b); });
  check_all_pairs<T>(
      [](V a, V b) { return popcount(a) + countl_zero(~b) * 9 + countr_zero(a ^ b); },
      [](int a, int b) {
        using Byte = std::uint8_t;
        return std::popcount(Byte(a)) + std::countl_one(Byte(b)) * 9 +
               std::countr_zero(Byte(a ^ b));
      });
}

std::vector<float> bordered(Border border, const std::vector<float>& row) {
  const auto X = placeholder<float>("X", n);
  const auto Y =
      compute("Y", shape(n + 10), [&](auto i) { return with_border(X, border, 9)(i - 5); });
  std::vector<float> result(row.size() + 10);
  interpret([&](Schedule& s) {
    s.args(X, Y);
    s[Y].vectorize(s[Y].axis(0));
  })(view(row), view(result));
  return result;
}

}  // namespace

TEST_CASE("quantized arithmetic is exact at every pair of bytes") {
  check_bytes<std::int8_t>();
  check_bytes<std::uint8_t>();
}

TEST_CASE("a function refuses a type that it has no meaning for") {
  const auto reason = [](const auto& value) {
    const auto out = compute("out", shape(), [&] { return value; });
    return harness::refusal([&](Schedule& s) { s.args(A, out); });
  };
  CHECK_THAT(reason(exp(cast<std::int32_t>(A(0, 0)))),
             says("exp takes floats, but is given int32"));
  CHECK_THAT(reason(saturating_add(A(0, 0), 1)), says("takes integer data"));
  CHECK_THAT(reason(widening_mul(cast<std::int64_t>(n), 2)), says("no type is wider"));
  CHECK_THAT(reason(reinterpret<std::int16_t>(A(0, 0))), says("of one size"));
  CHECK_THAT(reason(cast<std::uint8_t>(n) + 300), says("not exactly a value of the type uint8"));
}

TEST_CASE("the functions are found beside those of std") {
  using namespace std;  // NOLINT(google-build-using-namespace)
  const auto out = compute("out", shape(m, n), [](auto i, auto j) {
    return select(isnan(A(i, j)), fma(abs(A(i, j)), 2, 1),
                  pow(A(i, j), 2) + hypot(A(i, j), A(i, j)) + floor(A(i, j)));
  });
  CHECK(harness::Lowered([&](Schedule& s) {
          s.args(A, max(out, out) + min(A, 1));
        }).is_right({{"m", 2}, {"n", 3}}));
}

TEST_CASE("each border goes on as its picture shows, however far out") {
  using Floats = std::vector<float>;
  CHECK(bordered(Border::constant, {1, 2, 3}) == Floats{9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9, 9});
  CHECK(bordered(Border::clamp, {1, 2, 3}) == Floats{1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3});
  CHECK(bordered(Border::mirror, {1, 2, 3}) == Floats{2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2});
  CHECK(bordered(Border::reflect, {1, 2, 3}) == Floats{2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2});
  CHECK(bordered(Border::wrap, {1, 2, 3}) == Floats{2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2});
  CHECK(bordered(Border::mirror, {4}) == Floats(11, 4));
  CHECK(bordered(Border::constant, {}) == Floats(10, 9));
  CHECK_THROWS_WITH(bordered(Border::wrap, {}), says("may be out of range"));
}

TEST_CASE("operators on whole tensors fuse into one loop nest") {
  const auto B = placeholder<float>("B", n);
  const auto C = placeholder<float>("C", m, 1);
  const auto x = scalar<float>("x");
  const auto result = 3 + A - B * C / x;
  CHECK(result.name() == "((3 + A) - ((B * C) / x))");
  CHECK(harness::plain_loops([&](Schedule& s) { s.args(A, B, C, x, compute("D", result)); }) ==
        "for i < m:\n  for j < n:\n    D[i, j] = 3.0 + A[i, j] - B[j] * C[i, 0] / x\n");
  CHECK_THAT(harness::plain_loops([&](Schedule& s) {
               s.args(A, B, C, x, result);
               s[B * C].compute_root();
             }),
             says("allocate \"(B * C)\""));
}

TEST_CASE("different dims broadcast if the call allows it") {
  const auto X = placeholder<float>("X", m);
  const auto Y = placeholder<float>("Y", n);
  const RuntimeKernel kernel = interpret([&](Schedule& s) { s.args(X, Y, X - Y); });
  using Floats = std::vector<float>;
  Floats result(2);
  kernel(view(Floats{10}), view(Floats{1, 2}), view(result));
  CHECK(result == Floats{9, 8});
  kernel(view(Floats{10, 20}), view(Floats{1, 2}), view(result));
  CHECK(result == Floats{9, 18});
  CHECK_THROWS_WITH(kernel(view(Floats{10, 20}), view(Floats{1, 2, 3}), view(result)),
                    says("m and n do not broadcast"));
  const auto two = placeholder<float>("two", 2);
  const auto three = placeholder<float>("three", 3);
  CHECK_THAT(harness::refusal([&](Schedule& s) { s.args(two, three, two + three); }),
             says("2 and 3 do not broadcast"));
}
