// A schedule's trace: replayed, printed and shown step by step.
#include <string>

#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

namespace {

void tiled(Schedule& s) {
  s.args(A, R);
  const auto [io, ii] = s[R].split(s[R].axis(0), nparts(2));
  s[P].compute_at(s[R], io);
  s[Q].compute_at(s[R], ii);
  const auto copy = s[P].cache_read(A, layout(1, 0));
  copy.rename(copy.fuse(copy.axis(0), copy.axis(1)), "a \"b\"");
}

/// What `to_cpp` makes of `tiled`.
void pasted(Schedule& s) {
  s.args(A, R);
  const auto R_stage = s.stage("R");
  const auto [i0_o, i0_i] = R_stage.split(R_stage.axis(0), weft::nparts(2));
  const auto P_stage = s.stage("P");
  P_stage.compute_at(R_stage, i0_o);
  const auto Q_stage = s.stage("Q");
  Q_stage.compute_at(R_stage, i0_i);
  const auto A_stage = s.stage("A");
  const auto A_cache = P_stage.cache_read(A_stage, weft::layout(1, 0));
  const auto i0_i1 = A_cache.fuse(A_cache.axis(0), A_cache.axis(1));
  A_cache.rename(i0_i1, "a \"b\"");
}

}  // namespace

TEST_CASE("a trace prints as the C++ that makes it") {
  CHECK(to_cpp(trace_of(tiled)) == R"(const auto R_stage = s.stage("R");
const auto [i0_o, i0_i] = R_stage.split(R_stage.axis(0), weft::nparts(2));
const auto P_stage = s.stage("P");
P_stage.compute_at(R_stage, i0_o);
const auto Q_stage = s.stage("Q");
Q_stage.compute_at(R_stage, i0_i);
const auto A_stage = s.stage("A");
const auto A_cache = P_stage.cache_read(A_stage, weft::layout(1, 0));
const auto i0_i1 = A_cache.fuse(A_cache.axis(0), A_cache.axis(1));
A_cache.rename(i0_i1, "a \"b\"");
)");
  CHECK(trace_of(pasted) == trace_of(tiled));
}

TEST_CASE("a trace replays on the same pipeline, and is checked on another") {
  const Trace trace = trace_of(tiled);
  const auto replayed_on = [&](const auto& output) {
    return [&](Schedule& s) {
      s.args(A, output);
      trace.replay(s);
    };
  };
  CHECK(structural_equal(lower(replayed_on(R)), lower(tiled)));
  CHECK_THAT(harness::refusal(replayed_on(Q)),
             says("step 0 of the trace: the plan has no tensor named R"));
  CHECK_THAT(harness::refusal(replayed_on(compute("R", shape(), [] { return Q(0, 0); }))),
             says("R has no axis(0)"));
  CHECK_THAT(harness::refusal(replayed_on(compute("R", shape(m), [](auto i) { return P(i, 0); }))),
             says("step 2 of the trace"));
}

TEST_CASE("a trace finds a tensor whose name is too long to show") {
  const auto L = compute(std::string(300, 'x'), shape(n), [](auto i) { return i; });
  const auto plan = [&](Schedule& s) {
    s.args(L);
    s[L].split(s[L].axis(0), 4);
  };
  const Trace trace = trace_from_json(to_json(trace_of(plan)));
  CHECK(structural_equal(lower(plan), lower([&](Schedule& s) {
                           s.args(L);
                           trace.replay(s);
                         })));
}

TEST_CASE("the loops are shown after each step, legal yet or not") {
  const std::vector<ScheduleStep> steps = loops_after_each_step(tiled);
  REQUIRE(steps.size() == 7);
  CHECK(steps[0].call.empty());
  CHECK_THAT(steps[0].loops, says("for j_2 < n:\n    R[i_2, j_2] = Q[i_2, j_2] * 2.0"));
  CHECK_THAT(steps[1].call, says("R_stage.split("));
  CHECK_THAT(steps[1].loops, says("for i.o < 2:"));
  CHECK_THAT(steps[2].loops,
             says("not legal at this point: compute_at(R, axis0.outer) on P: Q also reads P"));
  CHECK_THAT(steps[3].loops, says("for i.o < 2:\n  allocate P: "));
  CHECK_THAT(steps[6].loops, says("allocate A.cache: ") && says(R"(for "a \"b\"" < )"));
}

TEST_CASE("expressions, tails and variants survive saving, and print as calls") {
  const AnyPlan plan = [](Schedule& s) {
    s.args(A, S);
    s[P].set_store_predicate([](auto i, auto j) { return j < n + i; });
    s.specialize(n % 4 == 0, [&] { s[S].rfactor(k, 1).set_scope(MemoryScope::global); });
    s[S].split(s[S].axis(0), n + 1, Tail::masked);
  };
  const Trace trace = trace_from_json(to_json(trace_of(plan)));
  CHECK(trace == trace_of(plan));
  CHECK(structural_equal(lower(plan), lower([&](Schedule& s) {
                           s.args(A, S);
                           trace.replay(s);
                         })));
  CHECK_THAT(to_cpp(trace), says(R"(s.specialize(floormod(s.builder().dim("n"), 4) == 0, [&] {
const auto S_stage = s.stage("S");
const auto S_partial = S_stage.rfactor(S_stage.reduce_axis(0), 1);
S_partial.set_scope(weft::MemoryScope::global);
});
)") && says(R"(.axis(0), s.builder().dim("n") + 1, weft::Tail::masked);)"));
}
