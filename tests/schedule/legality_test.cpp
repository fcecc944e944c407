// Each refusal of a schedule, with its reason.
#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

TEST_CASE("loops are refused unless they are current loops of the stage") {
  Schedule s(cpu::avx2());
  const auto [i, j] = s[Q].axes();
  CHECK_THROWS_WITH(s[R].split(i, 2),
                    says("split(axis0, 2) on R: axis0 is an axis of Q, not of R"));
  CHECK_THROWS_WITH(s[Q].unroll(Axis()), says("not from this schedule"));
  CHECK_THROWS_WITH(s[Q].reorder(j, j), says("axis1 is given twice"));
  CHECK_THROWS_WITH(s[Q].tile(i, i, 2, 2), says("axis0 is given twice"));
  CHECK_THROWS_WITH(s[Q].axis(2), says("axis(2) on Q: it has 2 such axes"));
  CHECK_THROWS_WITH(s[Q].reduce_axis(0), says("it has 0 such axes"));
  CHECK_THROWS_WITH(s[Q].axes<3>(), says("it has rank 2"));
  CHECK_THROWS_WITH(s[Q].unroll(k), says("Q has no loop of that name"));
  CHECK_THROWS_WITH(s[A].axes(), says("a placeholder has no loops"));
  CHECK_THROWS_WITH(s[A].compute_inline(), says("A is a placeholder"));
  CHECK_THROWS_WITH(s[Q].rename(i, "axis1"), says("another loop is named axis1"));
  s[Q].split(i, 2);
  CHECK_THROWS_WITH(s[Q].parallel(i), says("axis0 has been split or fused"));
  s[Q].compute_inline();
  CHECK_THROWS_WITH(s[Q].parallel(j), says("Q is inlined"));
}

TEST_CASE("a refusal names the line of the call") {
  Schedule s(cpu::avx2());
  const std::string place = "(legality_test.cpp:" + std::to_string(__LINE__ + 1) + ")";
  CHECK_THROWS_WITH(s[S].parallel(k), says(place));
}

TEST_CASE("splits and fusions check their loops") {
  Schedule s(cpu::avx2());
  const auto [i, j] = s[Q].axes();
  CHECK_THROWS_WITH(s[Q].split(i, 0), says("the factor is out of range"));
  CHECK_THROWS_WITH(s[Q].split(i, nparts(-1)), says("split(axis0, nparts(-1)) on Q"));
  CHECK_THROWS_WITH(s[Q].fuse(j, i), says("axis0 is not directly inside axis1; name the outer"));
  CHECK_THROWS_WITH(s[S].fuse(s[S].axis(0), k), says("one loop reduces and the other does not"));
  s[Q].vectorize(j);
  CHECK_THROWS_WITH(s[Q].split(j, 4), says("axis1 is already vectorized"));
  CHECK_THROWS_WITH(s[Q].unroll(j), says("axis1 is already vectorized"));
  s[P].compute_at(s[Q], i);
  CHECK_THROWS_WITH(s[Q].split(i, 4), says("is placed at axis0"));
  s[P].compute_root();
  CHECK_NOTHROW(s[Q].split(i, 4));
}

TEST_CASE("a reduction's loops do not run side by side") {
  Schedule s(cpu::avx2());
  const auto [ko, ki] = s[S].split(k, 4);
  CHECK_THROWS_WITH(s[S].parallel(ko), says("its iterations all reduce into one element"));
  CHECK_THROWS_WITH(s[S].vectorize(ki), says("its iterations all reduce into one element"));
  CHECK_NOTHROW(s[S].unroll(ki));
}

TEST_CASE("the inside of a vectorized loop stays plain") {
  Schedule s(cpu::avx2());
  const auto [i, j] = s[Q].axes();
  s[Q].vectorize(j);
  CHECK_THROWS_WITH(s[Q].vectorize(i), says("inside the vectorized loop axis0"));
  CHECK_THROWS_WITH(s[P].compute_at(s[Q], j), says("would need its own storage"));
  CHECK_THROWS_WITH(s[Q].cache_write(j), says("would need its own storage"));
  s[Q].parallel(i);
  CHECK_THROWS_WITH(s[Q].reorder(j, i), says("the parallel loop axis0 would be inside"));
}

TEST_CASE("a stage goes only inside what depends on it") {
  Schedule s(cpu::avx2());
  s.args(A, R);
  CHECK_THROWS_WITH(s[Q].compute_at(s[Q], s[Q].axis(0)), says("cannot be inside itself"));
  s[P].compute_at(s[Q], s[Q].axis(0));
  CHECK_THROWS_WITH(s[Q].compute_at(s[P], s[P].axis(0)), says("P does not depend on Q"));
  CHECK_THROWS_WITH(s[Q].compute_at(s[R], s[Q].axis(0)), says("is an axis of Q, not of R"));
  CHECK_THROWS_WITH(s[Q].compute_inline(), says("another stage is computed at its loop axis0"));
  CHECK_THROWS_WITH(s[R].compute_inline(), says("R is an output"));
  CHECK_THROWS_WITH(s[S].compute_inline(), says("a reduction needs loops of its own"));
}

TEST_CASE("caches check their source and their layout") {
  Schedule s(cpu::avx2());
  CHECK_THROWS_WITH(s[Q].cache_read(A), says("Q does not read A itself"));
  CHECK_THROWS_WITH(s[P].cache_read(A, layout(0, 2)), says("names dimension 2, but A has rank 2"));
  CHECK_THROWS_WITH(s[P].cache_read(A, layout(0)), says("must hold dimension 1 of A once"));
  CHECK_THROWS_WITH(s[P].cache_read(A, layout(0, blocks_of(1, 4))), says("must hold dimension 1"));
  CHECK_THROWS_WITH(s[P].cache_read(A, layout(0, blocks_of(1, 0), in_block(1))),
                    says("block size"));
  s[S].cache_write();
  CHECK_THROWS_WITH(s[S].cache_write(k), says("has an accumulator already"));
}

TEST_CASE("a refused call leaves the schedule and its trace as they were") {
  const auto plan = [](bool with_mistakes) {
    return [=](Schedule& s) {
      s.args(A, Q);
      const auto [i, j] = s[Q].axes();
      s[Q].parallel(i).vectorize(j);
      if (with_mistakes) {
        CHECK_THROWS_AS(s[Q].reorder(j, i), Error);
        CHECK_THROWS_AS(s[Q].tile(i, j, 2, 0), Error);
        CHECK_THROWS_AS(s[P].compute_at(s[Q], j), Error);
      }
      CHECK(detail::state_of(s).trace.size() == 2);
    };
  };
  CHECK(harness::plain_loops(plan(true)) == harness::plain_loops(plan(false)));
}

TEST_CASE("a reader outside the loop counts even where its region spares it the read") {
  const auto first = compute("first", shape(2), [](auto i) { return cast<float>(i); });
  const auto joined =
      compute("joined", shape(4), [&](auto i) { return select(i < 2, first(i), 1.0F); });
  const auto last = compute("last", shape(2), [&](auto i) { return joined(i + 2); });
  CHECK_THAT(harness::refusal([&](Schedule& s) {
               s.args(last);
               s[first].compute_at(s[last], s[last].axis(0));
             }),
             says("joined also reads first, from outside that loop"));
}

TEST_CASE("what depends on the whole schedule is refused at lowering") {
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s.args(A, D);
               s[P].compute_at(s[D], s[D].axis(0));
             }),
             says("compute_at(D, axis0) on P: Q also reads P, from outside that loop"));
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s.args(A, D);
               s[Q].compute_at(s[D], s[D].axis(0));
               s[P].compute_at(s[D], s[D].axis(1));
             }),
             says("Q also reads P, from outside that loop"));
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s.args(A, P);
               s[P].unroll(s[P].axis(1));
             }),
             says("unroll(axis1) on P: its extent n has no constant bound"));
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s.args(A, P);
               s[P].unroll(s[P].split(s[P].axis(1), 5000)[1]);
             }),
             says("it makes 5000 copies of the body"));
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s.args(A, Q);
               const Axis row = s[Q].split(s[Q].axis(0), 64)[1];
               s[Q].unroll(row);
               s[P].compute_at(Q, row).unroll(s[P].split(s[P].axis(1), 64)[1]);
             }),
             says("it makes 4096 copies of the body"));
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s[P].compute_inline();
               s.args(A, P, Q);
             }),
             says("P is an output, so it must be computed whole"));
}
