// What `auto_schedule` decides, on pipelines that are written without the operator library.
#include <cstdint>
#include <string>
#include <tuple>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;

namespace {

constexpr auto p = dim("p");
constexpr auto B = placeholder<float>("B", n, p);
constexpr auto product =
    compute("product", shape(m, p), [](auto i, auto j) { return sum(A(i, k) * B(k, j), k); });

AnyPlan automatic(const AnyPlan& plan) {
  return [=](Schedule& s) {
    plan(s);
    auto_schedule(s);
  };
}

std::string decisions(const AnyPlan& plan, const Target& target = cpu::avx2()) {
  return to_cpp(trace_of(automatic(plan), target));
}

/// Its caches are so small that small shapes need blocks.
constexpr Target tiny{
    .vector_bytes = 32, .has_fma = true, .l1_bytes = 512, .l2_bytes = 2048, .l3_bytes = 256};

}  // namespace

TEST_CASE("a contraction gets a tile of registers that suits the target, and packed panels") {
  const AnyPlan plan = [](Schedule& s) { s.args(A, B, product); };
  CHECK_THAT(Lowered(automatic(plan)).text(),
             says("product.tile: float[6, 16]") && says("B.cache") && says("parallel for"));
  CHECK_THAT(Lowered(automatic(plan), cpu::avx512()).text(), says("product.tile: float[8, 32]"));
  const Lowered blocked(automatic(plan), tiny);
  for (const std::int64_t rows : {0, 1, 3, 4, 13}) {
    for (const std::int64_t columns : {1, 3, 37}) {
      CHECK(blocked.is_right({{"m", rows}, {"n", 19}, {"p", columns}}));
    }
  }
}

TEST_CASE("it goes by the reads, so distances are tiled as products are") {
  const auto distances = compute("distances", shape(m, p), [](auto i, auto j) {
    return reduce_min(abs(A(i, k) - B(k, j)), k);
  });
  const Lowered lowered(automatic([&](Schedule& s) { s.args(A, B, distances); }));
  CHECK_THAT(lowered.text(), says("distances.tile: float[6, 16]"));
  CHECK(lowered.is_right({{"m", 7}, {"n", 5}, {"p", 19}}));
}

TEST_CASE("a stencil gets a tile of rows only if those share most of their loads") {
  const auto grid = placeholder<float>("grid", m + 2, n + 2);
  const auto star = compute("star", shape(m, n), [=](auto y, auto x) {
    return grid(y, x + 1) + grid(y + 1, x) + grid(y + 1, x + 2) + grid(y + 2, x + 1);
  });
  const auto column = compute("column", shape(m, n), [=](auto y, auto x) {
    return grid(y, x) + grid(y + 1, x) + grid(y + 2, x);
  });
  CHECK_THAT(decisions([&](Schedule& s) { s.args(grid, star); }), !says("cache_write"));
  CHECK_THAT(decisions([&](Schedule& s) { s.args(grid, column); }), says("cache_write"));
}

TEST_CASE("a large output is streamed only if its rows are long, or whole lines") {
  const auto with_rows_of = [](std::int64_t length) {
    const auto x = placeholder<float>("x", 1 << 16, length);
    return decisions([=](Schedule& s) { s.args(x, x + 1); });
  };
  CHECK_THAT(with_rows_of(128), says("non_temporal"));
  CHECK_THAT(with_rows_of(1030), says("non_temporal"));
  CHECK_THAT(with_rows_of(130), !says("non_temporal"));
}

TEST_CASE("an output of unknown size is streamed by a test, not by a copy of the pipeline") {
  const auto image = placeholder<float>("image", m, n.about(1000));
  CHECK_THAT(decisions([&](Schedule& s) { s.args(image, image + 1); }),
             says("non_temporal_if") && !says("specialize"));
}

TEST_CASE("an output of exactly 16 MiB streams, whether or not its size is known") {
  const auto known = placeholder<float>("known", 4096, 1024);
  const Target target{.vector_bytes = 32, .l3_bytes = 32 << 20};
  CHECK_THAT(decisions([&](Schedule& s) { s.args(known, known + 1); }, target),
             says("non_temporal"));
  const auto unknown = placeholder<float>("unknown", n);
  CHECK_THAT(Lowered(automatic([&](Schedule& s) { s.args(unknown, unknown + 1); }), target).text(),
             says("floordiv(4194303, max(1, n)) <= 0"));
}

TEST_CASE("an expensive stage is computed once for the sum of its row and for the row itself") {
  const auto X = placeholder<float>("X", m, 1024);
  const auto along = reduce_axis("along", 1024);
  const auto powers = compute("powers", X.shape(), [=](auto i, auto j) { return exp(X(i, j)); });
  const auto total =
      compute("total", shape(m), [=](auto i) { return sum(powers(i, along), along); });
  const auto shares =
      compute("shares", X.shape(), [=](auto i, auto j) { return powers(i, j) / total(i); });
  for (const Target& target : {cpu::avx2(), cpu::avx512()}) {
    CHECK_THAT(Lowered(automatic([&](Schedule& s) { s.args(X, shares); }), target).text(),
               says("allocate powers: float[1, 1024]"));
  }
}

TEST_CASE("a second reduction of a row prefetches the next, and what both share is kept") {
  const auto first = compute("first", shape(m), [](auto i) { return select(n > 0, A(i, 0), 0); });
  const auto total = compute("total", shape(m), [=](auto i) { return sum(A(i, k) - first(i), k); });
  const auto spread = compute("spread", shape(m),
                              [=](auto i) { return sum(abs(A(i, k) - first(i) - total(i)), k); });
  const Lowered lowered(automatic([&](Schedule& s) { s.args(A, spread); }));
  CHECK_THAT(lowered.text(), says("prefetch A[") && says("allocate first"));
  for (const int width : {0, 5, 43}) {
    CHECK(lowered.is_right({{"m", 3}, {"n", width}}));
  }
  CHECK_THAT(Lowered(automatic([&](Schedule& s) { s.args(A, S); })).text(), !says("prefetch"));
}

TEST_CASE("a reduction that reads a row in two places prefetches nothing") {
  const auto rows = placeholder<float>("rows", m, 2048);
  const auto half = reduce_axis("half", 1024);
  const auto total = compute("total", shape(m), [=](auto i) { return sum(rows(i, half), half); });
  const auto with_lag = [=](int lag) {
    const auto products = compute("products", shape(m), [=](auto i) {
      return sum((rows(i, half) - total(i)) * rows(i, half + lag), half);
    });
    return decisions([=](Schedule& s) { s.args(rows, products); });
  };
  CHECK_THAT(with_lag(1), says("prefetch_along"));
  CHECK_THAT(with_lag(1024), !says("prefetch_along"));
}

TEST_CASE("the mean of a long row does not make a strip taller than one row") {
  const auto X = placeholder<float>("X", m, 1024);
  const auto along = reduce_axis("along", 1024);
  const auto total = compute("total", shape(m), [=](auto i) { return sum(X(i, along), along); });
  const auto mean = compute("mean", shape(m), [=](auto i) { return total(i) / 1024; });
  const auto spread =
      compute("spread", shape(m), [=](auto i) { return sum(abs(X(i, along) - mean(i)), along); });
  const auto out =
      compute("out", X.shape(), [=](auto i, auto j) { return (X(i, j) - mean(i)) / spread(i); });
  CHECK_THAT(Lowered(automatic([&](Schedule& s) { s.args(X, out); })).text(),
             says("allocate mean: float[1]"));
}

TEST_CASE("a ragged reduction along memory ends in a masked vector") {
  const Lowered lowered(automatic([](Schedule& s) { s.args(A, S); }));
  CHECK_THAT(lowered.text(), says(" of 8]") && !says(".lane"));
  for (const int width : {0, 5, 32, 43}) {
    CHECK(lowered.is_right({{"m", 2}, {"n", width}}));
  }
}

TEST_CASE("a tensor over all pairs is computed again rather than kept") {
  const auto x = placeholder<float>("x", 3, n);
  const auto pull = compute("pull", shape(n, n), [=](auto i, auto j) {
    return abs(x(0, i) - x(0, j)) + abs(x(1, i) - x(1, j)) + abs(x(2, i) - x(2, j));
  });
  const auto force =
      compute("force", shape(3, n), [=](auto c, auto i) { return sum(x(c, k) * pull(i, k), k); });
  const Lowered lowered(automatic([&](Schedule& s) { s.args(x, force); }));
  CHECK_THAT(lowered.text(), !says("pull"));
  CHECK(lowered.is_right({{"n", 37}}));
}

TEST_CASE("a pointwise reader takes each tile of a contraction as it is finished") {
  const Lowered lowered(
      automatic([](Schedule& s) { s.args(A, B, compute("out", max(product, 0))); }));
  CHECK_THAT(lowered.text(), says("allocate product_2: float[6, 16]"));
  CHECK(lowered.is_right({{"m", 13}, {"n", 5}, {"p", 35}}));
}

TEST_CASE("a fold is tiled, but keeps its order") {
  const auto digits = compute("digits", shape(m, p), [](auto i, auto j) {
    return fold([](auto total, auto term) { return term - total; }, 0, A(i, k) * B(k, j), k);
  });
  CHECK(Lowered(automatic([&](Schedule& s) { s.args(A, B, digits); }), tiny)
            .is_right({{"m", 7}, {"n", 21}, {"p", 17}}));
}

TEST_CASE("a chain that reads each element once becomes one loop nest") {
  for (const auto schedule :
       {+[](Schedule& s) { auto_schedule(s); }, +[](Schedule& s) { schedule_injective(s); }}) {
    const Lowered lowered([&](Schedule& s) {
      s.args(A, R);
      schedule(s);
    });
    CHECK_THAT(lowered.text(), !says("allocate") && says("parallel for") && says(" : 8]"));
    CHECK(lowered.is_right({{"m", 3}, {"n", 19}}));
    CHECK(lowered.is_right({{"m", 0}, {"n", 4}}));
  }
}

TEST_CASE("a stencil's producer slides if it is too costly to inline") {
  const auto across = compute("across", shape(m, n - 2), [](auto y, auto x) {
    return floor(sqrt(abs(A(y, x) * 2 + A(y, x + 1) * 3 + A(y, x + 2))));
  });
  const auto down = compute("down", shape(m - 2, n - 2), [&](auto y, auto x) {
    return across(y, x) + across(y + 1, x) + across(y + 2, x);
  });
  const Lowered lowered(automatic([&](Schedule& s) { s.args(A, down); }));
  // A strip of five rows reads seven, and a window is a power of two. The first copy of the loops
  // is for short rows.
  CHECK_THAT(lowered.text(), says("allocate across_1: float[8, "));
  CHECK(lowered.is_right({{"m", 70}, {"n", 13}}));
}

TEST_CASE("the stages of a row are computed a row at a time, with their sums in vectors") {
  const auto centred =
      compute("centred", shape(m, n), [](auto i, auto j) { return A(i, j) - S(i); });
  const Lowered lowered(automatic([&](Schedule& s) { s.args(A, centred); }));
  // Short rows have a variant of their own, which has taken the stage's plain name.
  CHECK_THAT(lowered.text(), says("allocate S_1: float[1]") && says("S.partial: float[1, 32]"));
  CHECK(lowered.is_right({{"m", 3}, {"n", 75}}));
}

TEST_CASE("one long sum is shared among threads") {
  const auto values = placeholder<std::int32_t>("values", n);
  const auto total = compute("total", shape(), [&] { return sum(values(k), k); });
  const Lowered lowered(automatic([&](Schedule& s) { s.args(values, total); }));
  CHECK_THAT(lowered.text(), says("parallel for"));
  CHECK(lowered.is_right({{"n", 0}}));
  CHECK(lowered.is_right({{"n", 16'384 + 77}}));
}

TEST_CASE("the sums of long columns are shared among threads by rows") {
  const auto r = reduce_axis("r", m);
  const auto columns = compute("columns", shape(n), [&](auto j) { return sum(A(r, j), r); });
  const Lowered lowered(automatic([&](Schedule& s) { s.args(A, columns); }));
  CHECK_THAT(lowered.text(), says("columns.partial") && says("parallel for"));
  for (const std::int64_t rows : {0, 1, 7, 600}) {
    CHECK(lowered.is_right({{"m", rows}, {"n", 11}}));
  }
}

TEST_CASE("a transposition goes through squares of registers") {
  const auto turned = compute("turned", shape(n, m), [](auto j, auto i) { return A(i, j) + 1; });
  for (const Target& target : {cpu::sse2(), cpu::avx2(), cpu::avx512(), tiny}) {
    const Lowered lowered(automatic([&](Schedule& s) { s.args(A, turned); }), target);
    CHECK_THAT(lowered.text(), says("merge_even") && says("merge_odd"));
    CHECK(lowered.is_right({{"m", 37}, {"n", 18}}));
    CHECK(lowered.is_right({{"m", 3}, {"n", 0}}));
  }
}

TEST_CASE("a copy that the plan has made stays") {
  const Lowered lowered(automatic([](Schedule& s) {
    s.args(A, R);
    s[P].cache_read(s[A]);
  }));
  CHECK_THAT(lowered.text(), says("allocate A.cache"));
  CHECK(lowered.is_right({{"m", 3}, {"n", 9}}));
}

TEST_CASE("only large work gets threads, and only large outputs go past the caches") {
  const auto doubled = [](std::int64_t side) {
    return decisions([=](Schedule& s) {
      const auto x = placeholder<float>("x", side, side);
      s.args(x, x * 2);
    });
  };
  CHECK_THAT(doubled(16), !says("parallel") && !says("non_temporal"));
  CHECK_THAT(doubled(512), says("parallel") && !says("non_temporal"));
  CHECK_THAT(doubled(4096), says("parallel") && says("non_temporal"));
}

TEST_CASE("the stages that the plan has scheduled are left alone") {
  const AnyPlan plan = [](Schedule& s) {
    s.args(A, R);
    s[Q].compute_at(s[R], s[R].axis(0));
  };
  const std::string before = to_cpp(trace_of(plan));
  const std::string after = decisions(plan);
  REQUIRE(after.starts_with(before));
  CHECK_THAT(after.substr(before.size()), says("\"P\"") && !says("Q") && !says("R_stage"));
  CHECK(Lowered(automatic(plan)).is_right({{"m", 3}, {"n", 9}}));
}

TEST_CASE("its trace gives the same loops again") {
  const AnyPlan plan = [](Schedule& s) { s.args(A, B, product); };
  const Trace trace = trace_from_json(to_json(trace_of(automatic(plan))));
  CHECK(structural_equal(lower(automatic(plan)), lower([&](Schedule& s) {
                           plan(s);
                           trace.replay(s);
                         })));
}

TEST_CASE("it needs the arguments") {
  CHECK_THAT(harness::refusal([](Schedule& s) { auto_schedule(s); }),
             says("auto_schedule(s): the plan has no outputs yet"));
}

TEST_CASE("a tensor that the user gives to an intrinsic stays in memory") {
  const auto four = placeholder<float>("four", 4);
  const auto add_three =
      tensor_intrinsic("add_three", four + 3, std::tuple(four), [](auto x, auto y) {
        for (const int i : {0, 1, 2, 3}) {
          y(i) = x(i) + 3;
        }
      });
  const Lowered lowered(automatic([&](Schedule& s) {
    s.args(A, Q);
    s[Q].tensorize(s[Q].split(s[Q].axis(1), 4)[1], add_three);
  }));
  CHECK_THAT(lowered.text(), says("call add_three(P["));
  CHECK(lowered.is_right({{"m", 3}, {"n", 9}}));
}

TEST_CASE("a tensor that the user prefetches stays in memory") {
  const Lowered lowered(automatic([](Schedule& s) {
    s.args(A, Q);
    s[Q].prefetch(P, s[Q].axis(0), 1);
  }));
  CHECK_THAT(lowered.text(), says("prefetch P["));
  CHECK(lowered.is_right({{"m", 3}, {"n", 5}}));
}
