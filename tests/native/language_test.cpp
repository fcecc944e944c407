// Types, reductions and work in place, on every back end.
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/everywhere.hpp"

using namespace harness;
using namespace weft;

namespace {

using Floats = std::vector<float>;

constexpr auto m = dim("m");
constexpr auto n = dim("n");
constexpr auto k = reduce_axis("k", n);
constexpr auto X = placeholder<float>("X", n);
constexpr auto A = placeholder<float>("A", m, n);
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

template <bool inlined>
constexpr auto narrow_plan = [](Schedule& s) {
  const auto u = placeholder<std::uint8_t>("u", 2, n);
  const auto i8 = placeholder<std::int8_t>("i8", n);
  const auto wrapped = compute("wrapped", shape(n), [=](auto i) {
    return std::tuple(u(0, i) << 4, i8(i) << 4, u(1, i) + 100);
  });
  const auto out = compute("out", shape(n), [=](auto i) {
    return std::tuple(std::get<0>(wrapped)(i) >> 4, std::get<1>(wrapped)(i) >> 4,
                      std::get<2>(wrapped)(i) / 2);
  });
  s.args(u, i8, out);
  s[std::get<0>(out)].vectorize(s[std::get<0>(out)].axis(0));
  if constexpr (inlined) {
    s[std::get<0>(wrapped)].compute_inline();
  }
};

/// 0 for the inner loop, 1 for the outer, and 2 for one after the other.
template <int way>
constexpr auto rfactor_plan = [](Schedule& s) {
  const auto values = placeholder<std::int32_t>("values", 15);
  const auto r = reduce_axis("r", 15);
  const auto total = compute("total", shape(), [=] { return sum(values(r), r); });
  s.args(values, total);
  const Stage<1> partial = s[total].rfactor(s[total].split(r, 8)[way == 0 ? 1 : 0]);
  if constexpr (way == 2) {
    partial.rfactor(partial.split(partial.reduce_axis(0), 3)[1]);
  }
};

/// 0 for serial, 1 after rfactor, and 2 in vectors.
template <int way>
constexpr auto argmax_plan = [](Schedule& s) {
  const auto best = compute("best", shape(), [] { return argmax(X(k), k); });
  s.args(X, best);
  if constexpr (way > 0) {
    const Stage<1> partial = s[best].rfactor(s[best].split(k, way == 1 ? 2 : 4)[1]);
    if constexpr (way == 2) {
      partial.reorder(partial.reduce_axis(0), partial.axis(0)).vectorize(partial.axis(0));
    }
  }
};

constexpr auto shifted_by(const auto& tensor, float amount) {
  const auto offset = compute(tensor.name() + ".offset", shape(), [=] { return amount; });
  const auto axis = reduce_axis("once", 1);
  return compute(tensor.name() + ".shifted", tensor.shape(),
                 [=](auto i) { return sum(tensor(i) + offset(), axis); });
}

}  // namespace

TEST_CASE("narrow integers wrap in their own width, inlined or not") {
  const auto check = [](const auto& kernel) {
    constexpr int size = 37;
    const auto u =
        tabulate<std::uint8_t>(2L * size, [](std::int64_t i) { return i < size ? 48 : 200; });
    std::vector<std::uint8_t> first(size, 1);
    std::vector<std::int8_t> second(size);
    std::vector<std::uint8_t> third(size);
    kernel(view(u, 2, size), view(std::vector<std::int8_t>(size, 8)), view(first), view(second),
           view(third));
    CHECK(first == std::vector<std::uint8_t>(size, 0));
    CHECK(second == std::vector<std::int8_t>(size, -8));
    CHECK(third == std::vector<std::uint8_t>(size, 22));
  };
  check(everywhere(narrow_plan<false>));
  check(everywhere(narrow_plan<true>));
}

TEST_CASE("a cast to bool tests for zero, and ! on vectors is logical") {
  std::array<bool, 20> truths{};
  std::array<bool, 20> opposites{};
  everywhere([](Schedule& s) {
    const auto truth = compute("truth", cast<bool>(X));
    const auto opposite = compute("opposite", !truth);
    s.args(X, truth, opposite);
    s[truth].vectorize(s[truth].axis(0));
    s[opposite].vectorize(s[opposite].axis(0));
  })(view(tabulate<float>(20,
                          [](std::int64_t i) { return std::array{2.0, 256.0, 0.5, 0.0}[i % 4]; })),
     view(truths), view(opposites));
  for (std::size_t i = 0; i < truths.size(); ++i) {
    CHECK(truths[i] == (i % 4 != 3));
    CHECK(opposites[i] == (i % 4 == 3));
  }
}

TEST_CASE("a sum of 16-bit floats accumulates in float") {
  float16 total{};
  everywhere([](Schedule& s) {
    const auto halves = placeholder<float16>("halves", n);
    const auto scale = scalar<bfloat16>("scale");
    s.args(halves, scale,
           compute("total", shape(), [=] { return sum(halves(k) * cast<float16>(scale), k); }));
  })(view(std::vector<float16>(4096, float16(0.5))), bfloat16(2), view(&total));
  CHECK(float{total} == 4096);  // In float16 the count would stick at 2,048.
}

TEST_CASE("max with a NaN agrees as constants, as loads and in vectors") {
  Floats result = poison<float>(4L * 9);
  everywhere([](Schedule& s) {
    const auto out = compute("out", shape(4, n), [](auto way, auto i) {
      const auto one = cast<float>(1);
      return select(way < 2, select(way == 0, max(one, not_a_number), max(not_a_number, one)),
                    select(way == 2, max(1, X(i)), max(X(i), 1)));
    });
    s.args(X, out);
    s[out].unroll(s[out].axis(0)).vectorize(s[out].axis(1));
  })(view(Floats(9, not_a_number)), view(result, 4, 9));
  CHECK(std::ranges::all_of(result, [](float value) { return std::isnan(value); }));
}

TEST_CASE("rfactor of a ragged split neither reads nor requires a sixteenth term") {
  const auto check = [](const auto& kernel) {
    std::int32_t total = 0;
    kernel(view(tabulate<std::int32_t>(15, [](std::int64_t i) { return i; })), view(&total));
    CHECK(total == 105);
  };
  check(everywhere(rfactor_plan<0>));
  check(everywhere(rfactor_plan<1>));
  check(everywhere(rfactor_plan<2>));
}

TEST_CASE("a fold of 64 ones by subtraction is -64") {
  Floats result = poison<float>(3);
  everywhere([](Schedule& s) {
    const auto out = compute("out", shape(m), [](auto i) {
      return fold([](auto acc, auto x) { return acc - x; }, 0, A(i, k), k);
    });
    s.args(A, out);
    const auto [ko, ki] = s[out].split(k, 10);
    s[out].reorder(ko, s[out].axis(0), ki).cache_write(ko);
  })(view(Floats(3L * 64, 1), 3, 64), view(result));
  CHECK(result == Floats(3, -64));
}

TEST_CASE("argmax gives the first of equals, the first NaN, and -1 of nothing") {
  const auto check = [](const auto& kernel) {
    const auto position = [&](const Floats& values) {
      std::int64_t found = -9;
      kernel(view(values), view(&found));
      return found;
    };
    CHECK(position({1, 5, 5, 3}) == 1);
    CHECK(position({1, 9, 3, not_a_number, not_a_number, 9}) == 3);
    CHECK(position(Floats(7, -INFINITY)) == 0);
    CHECK(position({}) == -1);
  };
  check(everywhere(argmax_plan<0>));
  check(everywhere(argmax_plan<1>));
  check(everywhere(argmax_plan<2>));
}

TEST_CASE("a user's argmax updates both its values when its producers are inlined") {
  std::vector<std::int32_t> where_found(2);
  Floats greatest(2);
  everywhere([](Schedule& s) {
    const auto shifted = compute("shifted", A + 1);
    const auto raised = compute("raised", exp(shifted));
    const auto best_of = comm_reducer(
        [](auto a, auto b) {
          const auto keeps = std::get<1>(a) >= std::get<1>(b);
          return std::tuple(select(keeps, std::get<0>(a), std::get<0>(b)),
                            select(keeps, std::get<1>(a), std::get<1>(b)));
        },
        std::tuple(-1, std::numeric_limits<float>::lowest()));
    s.args(A, compute("best", shape(m), [=](auto i) {
             return best_of(std::tuple(cast<std::int32_t>(k), raised(i, k)), k);
           }));
    s[shifted].compute_inline();
    s[raised].compute_inline();
  })(view(Floats{-3, -1, -2, -1, -9, -5}, 2, 3), view(where_found), view(greatest));
  CHECK(where_found == std::vector{1, 0});
  CHECK(greatest == Floats{1, 1});
}

TEST_CASE("a product over nothing is zeros, and one of no rows succeeds") {
  const auto product = everywhere([](Schedule& s) {
    const auto B = placeholder<float>("B", n, 4);
    const auto C =
        compute("C", shape(m, 4), [=](auto i, auto j) { return sum(A(i, k) * B(k, j), k); });
    s.args(A, B, C);
    s[C].parallel(s[C].axis(0)).rfactor(s[C].split(k, 4)[1]);
  });
  Floats result = poison<float>(16);
  product(view(Floats{}, 4, 0), view(Floats{}, 0, 4), view(result, 4, 4));
  CHECK(result == Floats(16, 0));
  result = poison<float>(16);
  product(view(Floats{}, 0, 4), view(Floats(16), 4, 4), view(result, 0, 4));
  CHECK(result == poison<float>(16));
}

TEST_CASE("vectors are loaded from odd offsets, rows of 5 and a pointer off by one") {
  const Floats input = numbers<float>(1 + 4 * 5);
  Floats result = poison<float>(1 + 4 * 4);
  everywhere([](Schedule& s) {
    const auto out = compute("out", shape(m, n - 1), [](auto i, auto j) { return A(i, j + 1); });
    s.args(A, out);
    s[out].vectorize(s[out].split(s[out].axis(1), 4)[1]).non_temporal();
  })(view(&input[1], 4, 5), view(&result[1], 4, 4));
  CHECK(result == tabulate<float>(17, [&](std::int64_t i) {
          return i == 0 ? result[0] : input[(i - 1) / 4 * 5 + (i - 1) % 4 + 2];
        }));
}

TEST_CASE("in place, an overlapping last vector adds once") {
  Floats values = numbers<float>(13);
  everywhere([](Schedule& s) {
    const auto B = compute("B", X + 1);
    s.args(inout(X, B));
    s[B].vectorize(s[B].split(s[B].axis(0), 8, Tail::shift_inwards)[1]);
  })(view(values));
  CHECK(values == tabulate<float>(13, [](std::int64_t i) { return numbers<float>(13)[i] + 1; }));
}

TEST_CASE("a matrix is transposed in place") {
  Floats values{1, 2, 3, 4};
  everywhere([](Schedule& s) {
    const auto square = placeholder<float>("square", n, n);
    s.args(inout(square,
                 compute("turned", shape(n, n), [=](auto i, auto j) { return square(j, i); })));
  })(view(values, 2, 2));
  CHECK(values == Floats{1, 3, 2, 4});
}

TEST_CASE("alpha A B + beta C works in place with k in blocks") {
  constexpr std::int64_t size = 11;
  const Floats a = numbers<float>(size * size);
  Floats c = tabulate<float>(size * size, [](std::int64_t i) { return i % 5; });
  const Floats expected = tabulate<float>(size * size, [&](std::int64_t i) {
    float total = 0;
    for (std::int64_t term = 0; term < size; ++term) {
      total += a[i / size * size + term] * a[term * size + i % size];
    }
    return 2 * total - 3 * c[i];
  });
  everywhere([](Schedule& s) {
    const auto B = placeholder<float>("B", n, m);
    const auto C0 = placeholder<float>("C0", m, m);
    const auto alpha = scalar<float>("alpha");
    const auto beta = scalar<float>("beta");
    const auto C = compute("C", shape(m, m), [=](auto i, auto j) {
      return alpha * sum(A(i, k) * B(k, j), k) + beta * C0(i, j);
    });
    s.args(alpha, A, B, beta, inout(C0, C));
    const auto [io, jo, ii, ji] = s[C].tile(s[C].axis(0), s[C].axis(1), 2, 8);
    const auto [ko, ki] = s[C].split(k, 4);
    s[C].reorder(jo, ko, io, ki, ii, ji).parallel(jo).unroll(ii).vectorize(ji).cache_write(io);
  })(2, view(a, size, size), view(a, size, size), -3, view(c, size, size));
  CHECK(c == expected);
}

TEST_CASE("a helper's tensor outlives the locals that it was built from") {
  static constexpr auto out = shifted_by(shifted_by(X, 1), 2);
  Floats result(2);
  everywhere([](Schedule& s) { s.args(X, out); })(view(Floats{1, 2}), view(result));
  CHECK(result == Floats{4, 5});
}

TEST_CASE("the axes of a helper that is nested in itself are never mixed up, even by a macro") {
  static constexpr auto square = placeholder<float>("square", 2, 2);
  static constexpr auto total = [](const auto& term) {
    const auto each = reduce_axis("each", 2);
    return sum(term(each), each);
  };
  const auto value_of = [](const auto& function) {
    Floats result(1);
    interpret([&](Schedule& s) { s.args(square, compute("out", shape(), function)); })(
        view(Floats{1, 2, 3, 40}, 2, 2), view(result));
    return result[0];
  };
  const float apart = value_of(
      [] { return total([](auto a) { return total([=](auto b) { return square(a, b); }); }); });
  CHECK(apart == 46);
#define WEFT_TEST_NESTED \
  [] { return total([](auto a) { return total([=](auto b) { return square(a, b); }); }); }
  const auto in_one_place = WEFT_TEST_NESTED;
#undef WEFT_TEST_NESTED
#ifdef __clang__
  CHECK_THROWS_WITH(value_of(in_one_place), says("give the inner one an axis of another name"));
#else
  CHECK(value_of(in_one_place) == 46);
#endif
}
