// Where reductions get their loops, what they give, and what is refused.
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <vector>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::refusal;

namespace {

std::vector<std::string> stage_names(const AnyPlan& plan) {
  Schedule s(cpu::avx2());
  plan(s);
  std::vector<std::string> names;
  for (const Stage<>& stage : s.stages()) {
    names.emplace_back(stage.name().view());
  }
  return names;
}

/// `function(i)` for each row of A = [[1, 2, 3], [4, 5, 6], [9, 8, 7]].
template <class T>
std::vector<T> for_rows(const auto& function) {
  const auto out = compute("out", shape(m), function);
  const AnyPlan plan = [&](Schedule& s) { s.args(A, out); };
  const std::vector<float> a{1, 2, 3, 4, 5, 6, 9, 8, 7};
  std::vector<T> got(3);
  std::vector<T> defined(3);
  interpret(plan)(view(a, 3, 3), view(got));
  reference(plan)(view(a, 3, 3), view(defined));
  CHECK(got == defined);
  return got;
}

using Floats = std::vector<float>;
using Longs = std::vector<std::int64_t>;

}  // namespace

TEST_CASE("each named reduction gives its value") {
  CHECK(for_rows<float>([](auto i) { return prod(A(i, k), k); }) == Floats{6, 120, 504});
  CHECK(for_rows<float>([](auto i) { return reduce_min(A(i, k), k); }) == Floats{1, 4, 7});
  CHECK(for_rows<std::int64_t>([](auto i) { return argmax(A(i, k), k); }) == Longs{2, 2, 0});
  CHECK(for_rows<std::int64_t>([](auto i) { return argmin(A(i, k), k); }) == Longs{0, 0, 2});
  CHECK(for_rows<float>([](auto i) {
          return cast<float>(reduce_any(A(i, k) > 5, k)) + cast<float>(reduce_all(A(i, k) > 5, k));
        }) == Floats{0, 1, 2});
  CHECK(for_rows<std::int64_t>([](auto i) { return sum<std::int64_t>(A(i, k) > 2, k); }) ==
        Longs{1, 3, 3});
}

TEST_CASE("a reduction takes several axes, a predicate and a triangular range") {
  const auto r = reduce_axis("r", m);
  CHECK(for_rows<float>([&](auto i) { return sum(A(r, k), r, k, where(r != i)); }) ==
        Floats{39, 30, 21});
  CHECK(for_rows<std::int64_t>([&](auto i) { return argmax(A(r, k), r, k, where(r <= i)); }) ==
        Longs{2, 5, 6});
  CHECK(for_rows<std::int64_t>([](auto i) { return argmin(A(i, k), k, where(A(i, k) > 6)); }) ==
        Longs{-1, -1, 2});
  CHECK(for_rows<float>([](auto i) {
          const auto up_to = reduce_axis("up_to", i + 1);
          return sum(A(up_to, 0), up_to);
        }) == Floats{1, 5, 14});
}

TEST_CASE("a reduction can be anywhere in an expression") {
  CHECK(for_rows<float>([](auto i) { return sum(A(i, k), k) / cast<float>(n); }) ==
        Floats{2, 5, 8});
  CHECK(for_rows<float>([](auto i) { return sum(A(i, k) - reduce_min(A(i, k), k), k); }) ==
        Floats{3, 3, 3});
  CHECK(for_rows<float>([](auto i) { return select(i > 0, sum(A(i - 1, k), k), -1); }) ==
        Floats{-1, 6, 15});
  CHECK(for_rows<float>([](auto i) {
          return A(i, clamp(cast<IndexType>(argmax(A(i, k), k)), 0, n - 1));
        }) == Floats{3, 6, 9});
}

TEST_CASE("a lone reduction is its stage's own, and the others get stages") {
  using Names = std::vector<std::string>;
  const auto plan_for = [](const auto& out) { return [=](Schedule& s) { s.args(A, out); }; };
  CHECK(stage_names(plan_for(compute(
            "mean", shape(m), [](auto i) { return sum(A(i, k), k) / 3; }))) == Names{"A", "mean"});
  CHECK(stage_names(plan_for(compute("share", shape(m, n), [](auto i, auto j) {
          const auto total = sum(A(i, k), k);
          return A(i, j) / total + total + sum(A(i, k) * 2, k);
        }))) == Names{"A", "share.sum", "share.sum2", "share"});
}

TEST_CASE("what follows a reduction is right wherever the accumulator is") {
  const auto out =
      compute("out", shape(m), [](auto i) { return max(sum(A(i, k), k) + A(i, 0), 0); });
  for (int level = 0; level < 4; ++level) {
    const harness::Lowered lowered([&](Schedule& s) {
      s.args(A, out);
      const auto [io, ii] = s[out].split(s[out].axis(0), 4);
      const auto [ko, ki] = s[out].split(k, 3);
      s[out].reorder(ko, io, ki, ii).vectorize(ii);
      if (level > 0) {
        s[out].cache_write(s[out].loops()[level - 1]);
      }
    });
    CHECK(lowered.is_right({{"m", 9}, {"n", 7}}));
  }
}

TEST_CASE("a fold keeps its order under every schedule that is accepted") {
  const auto r = reduce_axis("r", 2);
  const auto digits = compute("digits", shape(m), [&](auto i) {
    return fold([](auto total, auto term) { return total * 3 - term; }, 1,
                cast<std::int32_t>(A(i, k)) + cast<std::int32_t>(r), k, r);
  });
  const auto with = [&](const auto& schedule) -> AnyPlan {
    return [=](Schedule& s) {
      s.args(A, digits);
      schedule(s[digits]);
    };
  };
  CHECK(harness::Lowered(with([&](const Stage<1>& stage) {
          const auto [io, ii] = stage.split(stage.axis(0), 4);
          const auto [ko, ki] = stage.split(k, 3);
          stage.reorder(ko, io, ki, r, ii).vectorize(ii).cache_write(io);
        })).is_right({{"m", 7}, {"n", 8}}));
  const auto keeps_order = says("a fold keeps the order of its terms");
  CHECK_THAT(refusal(with([&](const Stage<1>& stage) { stage.rfactor(k); })), keeps_order);
  CHECK_THAT(refusal(with([&](const Stage<1>& stage) { stage.reorder(r, k); })), keeps_order);
  CHECK_THAT(refusal(with([&](const Stage<1>& stage) { stage.tile(k, r, 2, 2); })), keeps_order);
}

TEST_CASE("the untyped builder has reducers over lists") {
  const AnyPlan plan = [](Schedule& s) {
    using Values = List<te::Value>;
    const te::Builder b = s.builder();
    const te::Tensor input = b.tensor(A);
    const te::ReduceAxis r = b.reduce_axis("r", b.value(n));
    const auto extremes = te::comm_reducer(
        [](const Values& x, const Values& y) { return Values{min(x[0], y[0]), max(x[1], y[1])}; },
        {99, -99});
    const List<te::Tensor> out = b.compute("out", {b.value(m)}, [&](const Values& i) {
      const te::Value term = input(i[0], r);
      return extremes({term, term}, r, where(term != 2));
    });
    s.args(input, out[1]);
    s[out[0]].rfactor(s[out[0]].split(r, 2)[1]);
  };
  Floats most(2);
  interpret(plan)(view(Floats{1, 2, 0, 2, 2, 2}, 2, 3), view(most));
  CHECK(most == Floats{1, -99});
}

TEST_CASE("a reduction that could wrap, or a reducer that is not closed, is refused") {
  const auto bytes = placeholder<std::int8_t>("bytes", n);
  const auto reason = [&](const auto& term) {
    const auto out = compute("out", shape(), [&] { return term; });
    return refusal([&](Schedule& s) { s.args(bytes, out); });
  };
  CHECK_THAT(reason(sum(bytes(k), k)), says("name its accumulator, as in sum<int32_t>(e, k)"));
  CHECK_THAT(reason(sum<std::int32_t>(bytes(k) * bytes(k) + 1, k)), says("use widening_mul"));
  CHECK(reason(sum<std::int32_t>(widening_mul(bytes(k), bytes(k)), k)).empty());
  CHECK_THAT(reason(reduce_any(bytes(k), k)), says("reduce_any takes conditions"));
  CHECK_THAT(
      reason(fold([&](auto total, auto term) { return total + term * bytes(0); }, 0, bytes(k), k)),
      says("only constants and parameters"));
  CHECK_THAT(reason(fold([](auto total, auto) { return cast<float>(total); }, 0, bytes(k), k)),
             says("returns float for a total of type int8"));
}

TEST_CASE("argmax over several axes counts positions from the start of each range") {
  static constexpr auto image = placeholder<float>("image", 3, 3);
  static constexpr auto y = reduce_axis("y", -1, 2);
  static constexpr auto x = reduce_axis("x", -1, 2);
  const RuntimeKernel kernel = interpret([](Schedule& s) {
    s.args(image, compute("at", shape(), [] { return argmax(image(y + 1, x + 1), y, x); }));
  });
  for (std::size_t peak = 0; peak < 9; ++peak) {
    std::vector<float> pixels(9);
    pixels[peak] = 1;
    std::vector<std::int64_t> found(1);
    kernel(view(pixels, 3, 3), view(found));
    CHECK(found[0] == static_cast<std::int64_t>(peak));
  }
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s.args(image, compute("at", shape(), [] {
                        const auto up_to = reduce_axis("up_to", y + 2);
                        return argmax(image(y + 1, up_to), y, up_to);
                      }));
             }),
             says("depend on one another"));
}

TEST_CASE("a reducer can select between tuples") {
  static constexpr auto values = placeholder<float>("values", 4);
  static constexpr auto each = reduce_axis("each", 4);
  static constexpr auto best =
      comm_reducer([](auto a, auto b) { return select(std::get<0>(a) >= std::get<0>(b), a, b); },
                   std::tuple(-1e9, -1));
  std::vector<float> highest(1);
  std::vector<std::int64_t> at(1);
  interpret([](Schedule& s) {
    s.args(values, compute("best", shape(), [] {
             return best(std::tuple(clamp(0.5, values(each), 9), each), each);
           }));
  })(view(std::vector<float>{-1, 7, 0, 3}, 4), view(highest), view(at));
  CHECK(highest[0] == 7);
  CHECK(at[0] == 1);
}
