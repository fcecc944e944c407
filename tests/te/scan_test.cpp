// Scans: their values, what they keep, and what is refused.
#include <string>
#include <tuple>
#include <vector>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::refusal;

namespace {

constexpr auto state = placeholder<float>("state", m, n);
constexpr auto first = compute("first", shape(1, n), [](auto, auto j) { return A(0, j); });
constexpr auto twice =
    compute("twice", shape(m, n), [](auto t, auto j) { return state(t - 1, j) * 2; });
constexpr auto step =
    compute("step", shape(m, n), [](auto t, auto j) { return twice(t, j) + A(t, j); });
constexpr auto running = scan("running", first, step, state);
constexpr auto last = compute("last", shape(n), [](auto j) { return running(m - 1, j); });

std::string refusal_of(const auto& update) {
  const auto result = scan("result", first, compute("update", shape(m, n), update), state);
  return refusal([&](Schedule& s) { s.args(A, result); });
}

}  // namespace

TEST_CASE("a scan is a loop over time around the stages of its step") {
  const AnyPlan plan = [](Schedule& s) {
    s.args(A, running);
    s[first].compute_inline();
    s[twice].compute_inline();
  };
  CHECK(harness::plain_loops(plan) == R"(for i < min(1, m):
  for j < n:
    running[0, j] = A[0, j]
for t < m - 1:
  for i_1 < 1:
    for j_1 < n:
      running[t + 1, j_1] = running[t, j_1] * 2.0 + A[t + 1, j_1]
)");
  std::vector<float> result(6);
  reference(plan)(view(std::vector<float>{1, 2, 3, 4, 5, 6}, 3, 2), view(result, 3, 2));
  CHECK(result == std::vector<float>{1, 2, 5, 8, 15, 22});
  CHECK(harness::Lowered(plan).is_right({{"m", 1}, {"n", 3}}));
}

TEST_CASE("the other axes of a step can be scheduled") {
  const harness::Lowered lowered([](Schedule& s) {
    s.args(A, running);
    const auto [jo, ji] = s[step].split(s[step].axis(1), 8);
    s[step].parallel(jo).vectorize(ji).cache_write(jo);
    s[twice].compute_at(s[step], jo);
  });
  CHECK(lowered.allocation("twice") == "1, 8");
  CHECK(lowered.is_right({{"m", 5}, {"n", 19}}));
}

TEST_CASE("a scan keeps only the steps and the columns that are needed") {
  const harness::Lowered lowered([](Schedule& s) {
    s.args(A, last);
    s[running].compute_at(s[last], s[last].split(s[last].axis(0), 4)[0]);
  });
  CHECK(lowered.allocation("running") == "2, 4");
  CHECK(lowered.is_right({{"m", 7}, {"n", 10}}));
}

TEST_CASE("an update that alone reads its own element of the step before overwrites it") {
  const harness::Lowered lowered([](Schedule& s) {
    s.args(A, last);
    s[twice].compute_inline();
  });
  CHECK(lowered.allocation("running") == "1, n");
  CHECK(lowered.is_right({{"m", 7}, {"n", 10}}));
}

TEST_CASE("a step that reads its neighbours is computed whole") {
  const auto spread = compute("spread", shape(m, n), [](auto t, auto j) {
    return with_border(state, Border::wrap)(t - 1, j + 1) + state(t - 1, j);
  });
  const auto result = scan("result", first, spread, state);
  const auto corner = compute("corner", shape(), [&] { return result(m - 1, 0); });
  const harness::Lowered lowered([&](Schedule& s) { s.args(A, corner); });
  CHECK(lowered.allocation("result") == "2, n");
  CHECK(lowered.is_right({{"m", 5}, {"n", 4}}));
}

TEST_CASE("states of different ranks advance together, from several initial steps") {
  const auto pair = placeholder<float>("pair", m);
  const auto ones = compute("ones", shape(2), [](auto) { return 1.0F; });
  const auto rows = compute("rows", shape(2, n), [](auto t, auto j) { return A(t, j); });
  const auto next_pair = compute("next_pair", shape(m), [&](auto t) {
    return pair(t - 1) + pair(t - 2) + sum(state(t - 2, k), k);
  });
  const auto next_row =
      compute("next_row", shape(m, n), [&](auto t, auto j) { return A(t, j) - next_pair(t); });
  const auto both = scan("both", std::tuple(ones, rows), std::tuple(next_pair, next_row),
                         std::tuple(pair, state));
  const harness::Lowered lowered([&](Schedule& s) {
    s.args(A, std::get<0>(both));
    s[next_pair].rfactor(s[next_pair].split(k, 2)[1], 1);
  });
  CHECK(lowered.allocation("both.1") == "4, n");
  CHECK(lowered.is_right({{"m", 9}, {"n", 3}}));
}

TEST_CASE("a step can reduce over all earlier steps") {
  const auto update = compute("update", shape(m, n), [](auto t, auto j) {
    const auto earlier = reduce_axis("earlier", t);
    return sum(state(earlier, j), earlier);
  });
  const auto result = scan("result", first, update, state);
  CHECK(harness::Lowered([&](Schedule& s) { s.args(A, result); }).is_right({{"m", 6}, {"n", 2}}));
}

TEST_CASE("a scan that reads the present or the future is refused") {
  const auto only_earlier = says("a state holds only earlier steps");
  CHECK_THAT(refusal_of([](auto t, auto j) { return state(t, j); }), only_earlier);
  CHECK_THAT(refusal_of([](auto t, auto j) { return state(min(t + 1, m - 1), j); }), only_earlier);
  CHECK_THAT(refusal_of([](auto t, auto j) { return twice(t - 1, j); }),
             says("at the present step"));
  CHECK_THAT(refusal_of([](auto t, auto j) { return state(t - 2, j); }),
             says("may be out of range"));
}

TEST_CASE("a schedule cannot disturb time, or take a step out of its scan") {
  const auto reason = [](const AnyPlan& schedule) {
    return refusal([&](Schedule& s) {
      s.args(A, last);
      schedule(s);
    });
  };
  const auto keeps_order = says("the time axis of a scan keeps its order");
  CHECK_THAT(reason([](Schedule& s) { s[running].parallel(s[running].axis(0)); }), keeps_order);
  CHECK_THAT(reason([](Schedule& s) { s[step].vectorize(s[step].axis(0)); }), keeps_order);
  CHECK_THAT(reason([](Schedule& s) { s[step].reorder(s[step].axis(1), s[step].axis(0)); }),
             keeps_order);
  CHECK_THAT(reason([](Schedule& s) { s[step].compute_inline(); }), says("move the scan instead"));
  CHECK_THAT(reason([](Schedule& s) { s[twice].compute_at(s[last], s[last].axis(0)); }),
             says("move the scan instead"));
  CHECK_THAT(refusal([](Schedule& s) { s.args(A, running, twice); }),
             says("twice is inside the scan running"));
  const auto spy = compute("spy", shape(n), [](auto j) { return last(j) + twice(1, j); });
  CHECK_THAT(refusal([&](Schedule& s) { s.args(A, spy); }),
             says("spy reads twice, which is inside the scan"));
  CHECK_THAT(refusal([](Schedule& s) { s.args(A, scan("wrong", first, step, twice)); }),
             says("must be a placeholder"));
}

TEST_CASE("a scan of a few steps can be inlined, at steps that are constants or not") {
  const auto rows = placeholder<float>("rows", n, 6);
  const auto earlier = placeholder<float>("earlier", 6, n);
  const auto start = compute("start", shape(2, n), [&](auto t, auto i) { return rows(i, t); });
  const auto older =
      compute("older", shape(6, n), [&](auto t, auto i) { return earlier(t - 2, n - 1 - i) * 2; });
  const auto next = compute("next", shape(6, n), [&](auto t, auto i) {
    return earlier(t - 1, i) + older(t, i) + rows(i, t);
  });
  const auto sums = scan("sums", start, next, earlier);
  const auto out = compute("out", rows.shape(), [&](auto i, auto t) { return sums(t, i); });
  for (const bool unrolls : {false, true}) {
    const harness::Lowered lowered([&](Schedule& s) {
      s.args(rows, out);
      s[sums].compute_inline();
      s[start].compute_inline();
      if (unrolls) {
        s[out].vectorize(s[out].axis(0)).unroll(s[out].axis(1));
      }
    });
    CHECK_THAT(lowered.text(), !says("allocate"));
    CHECK(lowered.is_right({{"n", 19}}, harness::dense));
  }
  CHECK_THAT(refusal([&](Schedule& s) {
               s.args(rows, out);
               s[sums].compute_inline();
               s[next].vectorize(s[next].axis(1));
             }),
             says("next is part of the inlined scan sums"));
}

TEST_CASE("a scan is not inlined if its steps are many, or need loops") {
  CHECK_THAT(refusal([](Schedule& s) {
               s.args(A, last);
               s[running].compute_inline();
             }),
             says("only if its number of steps is a constant"));
  const auto reason = [](const auto& update) {
    const auto earlier = placeholder<float>("earlier", 4, n);
    const auto next =
        compute("next", shape(4, n), [&](auto t, auto j) { return update(earlier, t, j); });
    const auto few =
        scan("few", compute("ones", shape(1, n), [](auto, auto) { return 1.0F; }), next, earlier);
    const auto end = compute("end", shape(n), [&](auto j) { return few(3, j); });
    return refusal([&](Schedule& s) {
      s.args(end);
      s[few].compute_inline();
    });
  };
  const auto k = reduce_axis("k", n);
  CHECK_THAT(reason([&](auto earlier, auto t, auto) { return sum(earlier(t - 1, k), k); }),
             says("reduces, or has a stage in its loops"));
  CHECK_THAT(reason([](auto earlier, auto t, auto j) { return earlier((t - 1) / 2, j); }),
             says("not a constant distance back"));
}
