// Schedules that tensor compilers are known to get wrong, on every back end.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/everywhere.hpp"

using namespace harness;
using namespace weft;

namespace {

constexpr auto n = dim("n");

template <int factor>
void check_fused_chunks() {
  const auto kernel = everywhere([](Schedule& s) {
    const auto A = placeholder<float>("A", 12, 6);
    const auto P = compute("P", shape(12, 6), [=](auto i, auto j) { return A(i, j); });
    const auto Q = compute("Q", shape(12, 6), [=](auto i, auto j) { return P(i, j) + 3; });
    s.args(A, Q);
    const Axis fused = s[Q].fuse(s[Q].axis(0), s[Q].axis(1));
    s[P].compute_at(s[Q], s[Q].split(fused, factor)[0]);
  });
  const auto a = numbers<float>(72);
  auto q = poison<float>(72);
  kernel(view(a, 12, 6), view(q, 12, 6));
  CHECK(q == tabulate<float>(72, [&](std::int64_t i) { return a[i] + 3; }));
}

template <class T>
void check_transposition() {
  static constexpr std::int64_t side = std::min<std::int64_t>(cpu::native().lanes<T>(), 16);
  const auto kernel = everywhere([](Schedule& s) {
    const auto A = placeholder<T>("A", n, 16);
    const auto B = compute("B", shape(16, n), [=](auto j, auto i) { return A(i, j); });
    s.args(A, B);
    const auto [jo, io, ji, ii] = s[B].tile(s[B].axis(0), s[B].axis(1), side, side);
    s[B].unroll(ji).vectorize(ii);
  });
  const auto a = numbers<T>(19 * 16);
  auto b = poison<T>(19 * 16);
  kernel(view(a, 19, 16), view(b, 16, 19));
  CHECK(b == tabulate<T>(19 * 16, [&](std::int64_t at) { return a[at % 19 * 16 + at / 19]; }));
}

}  // namespace

TEST_CASE("a square that is read across its rows is transposed in registers") {
  check_transposition<float>();
  check_transposition<std::int64_t>();
}

TEST_CASE("a reduction at a ragged inner loop is initialised under the tail guard") {
  static constexpr auto A = placeholder<float>("A", 101, 101);
  static constexpr auto k = reduce_axis("k", 101);
  static constexpr auto B = compute("B", shape(101), [](auto i) { return sum(A(i, k), k); });
  static constexpr auto C = compute("C", shape(101), [](auto i) { return B(i); });
  const auto kernel = everywhere([](Schedule& s) {
    s.args(A, C);
    s[B].compute_at(s[C], s[C].split(s[C].axis(0), 100)[1]);
  });
  const std::vector<float> ones(std::size_t{101} * 101, 1);
  auto c = poison<float>(101);
  kernel(view(ones, 101, 101), view(c));
  CHECK(c == std::vector<float>(101, 101));
}

TEST_CASE("a chunk of a fused loop may span three rows") {
  check_fused_chunks<3>();
  check_fused_chunks<9>();
  check_fused_chunks<10>();
  check_fused_chunks<12>();
}

TEST_CASE("one reduce axis serves two reductions") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto A = placeholder<float>("A", 3, n);
    const auto k = reduce_axis("k", n);
    const auto top = compute("top", shape(3), [=](auto i) { return reduce_max(A(i, k), k); });
    const auto gaps = compute("gaps", shape(3), [=](auto i) { return sum(top(i) - A(i, k), k); });
    s.args(A, gaps);
    s[top].compute_at(s[gaps], s[gaps].axis(0)).split(k, 2);
  });
  const std::vector<float> a{1, 5, 2, -3, -1, -2, 4, 4, 4};
  auto gaps = poison<float>(3);
  kernel(view(a, 3, 3), view(gaps));
  CHECK(gaps == std::vector<float>{7, 3, 0});
}

TEST_CASE("the range of a modulo does not prove a tail guard away") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto A = placeholder<float>("A", 320 * n);
    const auto B = compute("B", shape(320 * n), [=](auto i) { return A(i) + 1; });
    s.args(A, B);
    s[B].vectorize(s[B].split(s[B].axis(0), 256)[1]);
  });
  for (const std::int64_t size : {320, 640, 960, 1280}) {
    const auto a = numbers<float>(size);
    auto b = poison<float>(size);
    kernel(view(a), view(b));
    CHECK(b == tabulate<float>(size, [&](std::int64_t i) { return a[i] + 1; }));
  }
  auto odd = poison<float>(321);
  CHECK_THROWS_WITH(kernel(view(numbers<float>(321)), view(odd)),
                    says("argument A: extent 0 must equal n * 320: got 321, need 320"));
}

TEST_CASE("tensors of rank 0") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto x = placeholder<double>("x");
    const auto A = placeholder<double>("A", n);
    const auto k = reduce_axis("k", n);
    const auto total = compute("total", shape(), [=] { return sum(A(k), k); });
    const auto y = compute("y", shape(), [=] { return total() * x(); });
    s.args(x, A, y);
    s[total].cache_write();
  });
  const double x = 2;
  std::vector<double> y{-1};
  kernel(view(&x), view(std::vector<double>{1, 2, 3}), view(y));
  CHECK(y[0] == 12);
  kernel(view(&x), view(std::vector<double>{}), view(y.data()));
  CHECK(y[0] == 0);
}

TEST_CASE("axes of extent 1 can be fused, vectorized and run in parallel") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto A = placeholder<float>("A", 1, 1, n, 1);
    const auto B = compute("B", shape(1, 1, n, 1),
                           [=](auto i, auto j, auto k, auto l) { return A(i, j, k, l) * 2; });
    s.args(A, B);
    const auto [i, j, k, l] = s[B].axes();
    s[B].parallel(s[B].fuse(i, j)).parallel(k).vectorize(l);
  });
  const std::vector<float> a{1, 2, 3};
  auto b = poison<float>(3);
  kernel(view(a, 1, 1, 3, 1), view(b, 1, 1, 3, 1));
  CHECK(b == std::vector<float>{2, 4, 6});
}

TEST_CASE("no load rises above nested guards") {
  static constexpr auto A = placeholder<float>("A", 128);
  static constexpr auto B = compute("B", shape(130), [](auto i) {
    return select(i >= 1, select(i < 129, A(i - 1) * A(i - 1), 0), 0);
  });
  const auto a = numbers<float>(128);
  const auto expected = tabulate<float>(
      130, [&](std::int64_t i) { return i >= 1 && i < 129 ? a[i - 1] * a[i - 1] : 0; });
  auto b = poison<float>(130);
  everywhere([](Schedule& s) { s.args(A, B); })(view(a), view(b));
  CHECK(b == expected);
  b = poison<float>(130);
  everywhere([](Schedule& s) {
    s.args(A, B);
    s[B].vectorize(s[B].axis(0));
  })(view(a), view(b));
  CHECK(b == expected);
}

TEST_CASE("a vector reads nothing in the lanes that its guard excludes") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto A = placeholder<float>("A", 6);
    const auto P =
        compute("P", shape(8), [=](auto i) { return select(1 <= i && i < 7, A(i - 1), 0); });
    s.args(A, P);
    s[P].vectorize(s[P].split(s[P].axis(0), 4)[1]);
  });
  auto p = poison<float>(8);
  kernel(view(std::vector<float>{1, 2, 3, 4, 5, 6}), view(p));
  CHECK(p == std::vector<float>{0, 1, 2, 3, 4, 5, 6, 0});
}

TEST_CASE("a fused loop of run-time extents is vectorized, in parts") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto m = dim("m");
    const auto A = placeholder<std::int32_t>("A", m, n);
    const auto B = compute("B", shape(m, n), [=](auto i, auto j) { return A(i, j) - A(i, 0); });
    s.args(A, B);
    const auto [part, rest] = s[B].split(s[B].fuse(s[B].axis(0), s[B].axis(1)), nparts(3));
    s[B].parallel(part).vectorize(rest);
  });
  for (const std::int64_t rows : {0, 1, 2, 3, 4}) {
    for (const std::int64_t columns : {1, 7, 8, 9, 37}) {
      const auto a = numbers<std::int32_t>(rows * columns);
      auto b = poison<std::int32_t>(rows * columns);
      kernel(view(a, rows, columns), view(b, rows, columns));
      REQUIRE(b == tabulate<std::int32_t>(
                       rows * columns, [&](std::int64_t i) { return a[i] - a[i - i % columns]; }));
    }
  }
}

TEST_CASE("a tile whose size varies within one cache line gets a constant size on the stack") {
  const auto kernel = everywhere([](Schedule& s) {
    const auto m = dim("m");
    const auto F = placeholder<float>("F", m + 2, n + 2);
    const auto P =
        compute("P", shape(n + 2, n + 2), [=](auto i, auto) { return max(F(0, i), F(m, 0)); });
    const auto Q = compute("Q", shape(m + 2, n), [=](auto, auto j) { return P(j, 0); });
    const auto last = compute("last", shape(), [=] { return Q(0, n - 1); });
    s.args(F, compute("out", shape(m, n), [=](auto, auto) { return last(); }));
    const auto first = s[P].cache_read(F, layout(blocks_of(1, 1), 0, in_block(1)));
    const auto second = first.cache_read(F, layout(blocks_of(1, 2), 0, in_block(1)));
    const auto [outer, inner] = second.split(second.axis(1), 3);
    const Axis fused = second.reorder(inner, outer).fuse(second.axis(0), inner);
    const auto third = second.cache_read(F, layout(blocks_of(0, 1), in_block(0), 1));
    third.compute_at(second, second.split(fused, nparts(3))[1]).cache_write(third.axis(1));
  });
  auto out = poison<float>(3);
  kernel(view(tabulate<float>(15, [](std::int64_t i) { return -i; }), 3, 5), view(out, 1, 3));
  CHECK(out == std::vector<float>(3, -2));
}
