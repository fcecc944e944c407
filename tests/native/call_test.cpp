// The checked call: what it accepts, and that what it refuses is left unwritten.
#include <cstdint>
#include <span>
#include <vector>

#include <weft/weft.hpp>

#include "harness/catch.hpp"
#include "harness/data.hpp"

using namespace harness;
using namespace weft;

namespace {

constexpr auto m = dim("m");
constexpr auto n = dim("n");
constexpr auto factor = scalar<std::int32_t>("factor");
constexpr auto A = placeholder<float>("A", m, n + 1);
constexpr auto B =
    compute("B", shape(m, n), [](auto i, auto j) { return A(i, j + 1) * cast<float>(factor); });

constexpr auto scale = compile([](Schedule& s) {
  s.args(A, factor, B);
  s[B].vectorize(s[B].axis(1));
});

}  // namespace

TEST_CASE("a wrong argument is named, and nothing is written") {
  const auto a = numbers<float>(8);
  auto b = poison<float>(6);
  const auto in = view(a, 2, 4);
  const auto out = view(b, 2, 3);
  float* const null = nullptr;  // NOLINT(misc-const-correctness): outputs take it too.

  CHECK_THROWS_AS(scale(in, 2, view(b, 3, 2)), Error);
  CHECK_THROWS_WITH(scale(in, 2, view(b, 1, 3)),
                    "argument B: extent 0 must equal m, as in A: got 1, need 2");
  CHECK_THROWS_WITH(scale(in, 2, view(b, 2, 2)), says("argument A: extent 1 must equal n + 1"));
  CHECK_THROWS_WITH(scale(in, 2, view(b, 2, -3)), says("argument B: extent 1 is -3"));
  CHECK_THROWS_WITH(scale(view(a, 8), 2, out), says("argument A: it has rank 2"));
  CHECK_THROWS_WITH(scale(view(numbers<double>(8), 2, 4), 2, out),
                    says("A: its elements must be float"));
  CHECK_THROWS_WITH(scale(in, 2, view(a, 2, 3)), says("argument B: it is an output"));
  CHECK_THROWS_WITH(scale(in, 2.5, out), says("argument factor: the number is not exactly"));
  CHECK_THROWS_WITH(scale(in, INT64_MAX, out), says("argument factor: the number is not exactly"));
  CHECK_THROWS_WITH(scale(in, out, 2), says("argument factor: it is passed by value"));
  CHECK_THROWS_WITH(scale(1, 2, out), says("argument A: it is a tensor"));
  CHECK_THROWS_WITH(scale(view(null, 2, 4), 2, out), says("argument A: the pointer is null"));
  CHECK_THROWS_WITH(scale(view(a, shape(2, 4), strides(1, 2)), 2, out),
                    says("A: its last stride is 2"));
  CHECK_THROWS_WITH(scale(view(a, shape(2, 4), strides(5, 1)), 2, out),
                    says("A: the view spans 9"));
  CHECK_THROWS_WITH(scale(view(a, shape(2, 4), strides(-4, 1)), 2, out),
                    says("A: a negative stride"));
  CHECK_THROWS_WITH(scale(view(a.data(), shape(2, 4), strides(INT64_MAX, 1)), 2, out),
                    says("argument A: its extents and strides describe more memory"));
  CHECK_THROWS_WITH(scale(in, 2, view(b, shape(2, 3), strides(2, 1))), says("B: its strides make"));
  CHECK_THROWS_WITH(scale(view(b, shape(2, 4), strides(0, 1)), 2, out),
                    says("argument B: this output overlaps argument A"));
  CHECK(b == poison<float>(6));
}

TEST_CASE("views may be unaligned, strided, reversed or repeated") {
  const auto a = numbers<float>(1 + 3 * 12);
  for (const std::int64_t step : {12, 0, -12}) {
    const float* first = &a[step < 0 ? 25 : 1];
    auto b = poison<float>(1 + 3 * 11);
    scale(view(first, shape(3, 10), strides(step, 1)), 2,
          view(std::span(b).subspan(1), shape(3, 9), strides(11, 1)));
    CHECK(b == tabulate<float>(1 + 3 * 11, [&](std::int64_t i) {
            const bool inside = i > 0 && (i - 1) % 11 < 9;
            return inside ? 2 * first[(i - 1) / 11 * step + (i - 1) % 11 + 1] : poison<float>(1)[0];
          }));
  }
}

TEST_CASE("disjoint blocks of one array do not overlap") {
  std::vector<float> both{0, 1, 2, 0, 0, 0, 3, 4, 0, 0};
  const auto left = view(both.data(), shape(2, 3), strides(5, 1));
  scale(left, 2, view(&both[3], shape(2, 2), strides(5, 1)));
  CHECK(both == std::vector<float>{0, 1, 2, 2, 4, 0, 3, 4, 6, 8});
  CHECK_THROWS_WITH(scale(left, 2, view(&both[2], shape(2, 2), strides(5, 1))), says("overlaps"));
}

TEST_CASE("unchecked runs the same kernel") {
  const float a[] = {0, 1, 2};
  float b[2] = {};
  static_assert(noexcept(scale.unchecked(View<const float, 2>{}, 3, View<float, 2>{})));
  scale.unchecked(view(a, 1, 3), 3, view(b, 1, 2));
  CHECK((b[0] == 3 && b[1] == 6));
}

TEST_CASE("a dim is solved from a shape, or passed by value") {
  constexpr auto kernel = compile([](Schedule& s) {
    const auto X = placeholder<long long>("X", 2 * n + 1);
    const auto k = reduce_axis("k", m);
    s.args(X, m, compute("total", shape(), [=] { return sum(X(k) + cast<long long>(n), k); }));
  });
  const std::vector<long long> x{1, 2, 3, 4, 5};
  long long total = 0;
  kernel(view(x), 3, view(&total));
  CHECK(total == 6 + 3 * 2);
  CHECK_THROWS_WITH(kernel(view(x), 6, view(&total)),
                    says("the read of X at k") && says("got 5, need 6"));
  CHECK_THROWS_WITH(kernel(view(x), -1, view(&total)), says("argument m: a dim is a whole number"));
  CHECK_THROWS_WITH(kernel(view(x, 0), 0, view(&total)), says("puts n out of range at -1"));
}
