// rfactor, tails, run-time factors, specialization and groups: their loops, values and refusals.
#include <cstdint>
#include <string>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::refusal;

namespace {

void check_extents(const harness::Lowered& lowered) {
  for (const int rows : {0, 1, 5, 8}) {
    for (const int columns : {0, 3, 8, 21}) {
      INFO(rows << " x " << columns);
      CHECK(lowered.is_right({{"m", rows}, {"n", columns}, {"f", rows}}));
    }
  }
}

}  // namespace

TEST_CASE("rfactor of the inner loop gives 64 partial sums of 16 terms") {
  const auto X = placeholder<float>("X", 1024);
  const auto r = reduce_axis("r", 1024);
  const auto total = compute("total", shape(), [&] { return sum(X(r), r); });
  CHECK(harness::plain_loops([&](Schedule& s) {
          s.args(X, total);
          s[total].rfactor(s[total].split(r, 64)[1]);
        }) == R"(allocate total.partial: float[64]
for i < 64:
  total.partial[i] = 0.0
  for r.outer < 16:
    total.partial[i] = total.partial[i] + X[i + r.outer * 64]
total[] = 0.0
for r.i < 64:
  total[] = total[] + total.partial[r.i]
)");
}

TEST_CASE("rfactor puts its axis where it is told, and that can be a vector") {
  for (const int position : {0, 1}) {
    const harness::Lowered lowered([&](Schedule& s) {
      s.args(A, S);
      const Stage<2> partial = s[S].rfactor(s[S].split(k, 8)[1], position);
      partial.reorder(partial.reduce_axis(0), partial.axis(position))
          .vectorize(partial.axis(position));
    });
    CHECK(lowered.allocation("S.partial") == (position == 0 ? "8, m" : "m, 8"));
    check_extents(lowered);
  }
  CHECK_THAT(refusal([](Schedule& s) { s[S].rfactor(k, 2); }), says("give a position from 0 to 1"));
  CHECK_THAT(refusal([](Schedule& s) { s[S].rfactor(s[S].axis(0)); }),
             says("the loop does not reduce"));
}

TEST_CASE("a factor can be known only at the call") {
  const auto f = dim("f");
  check_extents(harness::Lowered([&](Schedule& s) {
    s.args(A, Q, f);
    const auto [outer, inner] = s[Q].split(s[Q].axis(1), f);
    s[Q].vectorize(inner).parallel(outer);
    s[P].compute_at(s[Q], outer);
  }));
  CHECK_THAT(refusal([](Schedule& s) { s[Q].split(s[Q].axis(0), cast<IndexType>(A(0, 0))); }),
             says("it cannot read tensors"));
}

TEST_CASE("each tail gives the right answer, in its own way") {
  const auto with = [](Tail tail) {
    return harness::Lowered([=](Schedule& s) {
      s.options().partition_loops = false;
      s.args(A, R);
      s[P].compute_inline();
      s[Q].vectorize(s[Q].split(s[Q].axis(1), 8, tail)[1]);
    });
  };
  for (const Tail tail : {Tail::guard, Tail::shift_inwards, Tail::round_up, Tail::masked}) {
    check_extents(with(tail));
  }
  CHECK_THAT(with(Tail::shift_inwards).text(), says("max(0, n - 8)"));
  CHECK(with(Tail::round_up).allocation("Q") == "m, floordiv(n + 7, 8) * 8");
  CHECK_THAT(with(Tail::masked).text(), says(" of 8]"));
}

TEST_CASE("a tail that would repeat a term, race or overrun is refused") {
  const auto reason = [](const AnyPlan& schedule) {
    return refusal([&](Schedule& s) {
      s.args(A, S);
      schedule(s);
    });
  };
  CHECK_THAT(reason([](Schedule& s) { s[S].split(k, 4, Tail::shift_inwards); }),
             says("would take some terms twice"));
  CHECK_THAT(reason([](Schedule& s) { s[S].split(s[S].axis(0), 4, Tail::round_up); }),
             says("past the end of memory"));
  CHECK_THAT(reason([](Schedule& s) {
               s[S].parallel(s[S].split(s[S].axis(0), 4, Tail::shift_inwards)[0]);
             }),
             says("its last two blocks overlap, and the parallel loop"));
  CHECK_THAT(reason([](Schedule& s) {
               s[S].reorder(k, s[S].split(s[S].axis(0), 4, Tail::shift_inwards)[0]);
             }),
             says("and the reduction loop k"));
}

TEST_CASE("a specialized stage is simplified for its condition") {
  const harness::Lowered lowered([](Schedule& s) {
    s.options().partition_loops = false;
    s.args(A, P);
    s[P].vectorize(s[P].split(s[P].axis(1), 8)[1]).specialize(n % 8 == 0);
  });
  const std::string text = lowered.text();
  const std::string special = text.substr(text.find('\n'), text.find("\nelse:") - text.find('\n'));
  CHECK_THAT(special, says(" : 8]") && !says("if "));
  check_extents(lowered);
}

TEST_CASE("a variant has a schedule of its own, and the first that holds runs") {
  const AnyPlan plan = [](Schedule& s) {
    s.args(A, R);
    const auto [outer, inner] = s[R].split(s[R].axis(1), 4);
    const Axis rows = s[R].axis(0);
    s.specialize(m == 1, [&] { s[Q].compute_inline(); });
    s.specialize(n < 8, [&] { s[R].cache_read(Q).compute_at(s[R], rows); });
    s[R].unroll(inner).parallel(outer);
    s[Q].compute_at(s[R], outer);
  };
  const std::string loops = harness::plain_loops(plan);
  CHECK(loops.find("if m == 1:") < loops.find("if n < 8:"));
  CHECK(loops.find("Q.cache") < loops.find("parallel"));
  check_extents(harness::Lowered(plan));
  CHECK_THAT(refusal([](Schedule& s) {
               s.args(A, R);
               s.specialize(m == 1, [&] { s.specialize(n == 1, [] {}); });
             }),
             says("outside any other"));
}

TEST_CASE("a group moves as one, or not at all") {
  const AnyPlan plan = [](Schedule& s) {
    s.args(A, R);
    const Group group = s.create_group({s[Q]}, {s[A]});
    CHECK(group.stages().size() == 2);
    group.compute_at(s[R], s[R].axis(0));
  };
  const harness::Lowered lowered(plan);
  CHECK(lowered.allocation("P") == "1, n");
  CHECK(lowered.allocation("Q") == "1, n");
  check_extents(lowered);

  Schedule s(cpu::avx2());
  s.args(A, Q, R);
  CHECK_THROWS_WITH(s.create_group({s[Q]}).compute_at(s[R], s[R].axis(0)), says("Q is an output"));
  CHECK(Trace(s).size() == 0);
}

TEST_CASE("a pragma stays in the IR, and one unrolls small loops") {
  const harness::Lowered lowered([](Schedule& s) {
    s.args(A, P);
    const auto [io, jo, ii, ji] = s[P].tile(s[P].axis(0), s[P].axis(1), 2, 3);
    s[P].pragma(io, "mine", 7).pragma(jo, "auto_unroll_max_step", 4).pragma(io, "partition", 0);
  });
  CHECK_THAT(lowered.text(),
             says("pragma mine = 7:") && says("unrolled for j.i < 3") && !says("unrolled for i.i"));
  check_extents(lowered);
}
