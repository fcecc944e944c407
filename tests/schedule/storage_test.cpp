// The primitives that arrange memory, and those that say how it is accessed.
#include <algorithm>
#include <string>
#include <tuple>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;
using harness::refusal;

namespace {

constexpr auto rows = compute("rows", shape(m - 2, n),
                              [](auto i, auto j) { return P(i, j) + P(i + 1, j) + P(i + 2, j); });
constexpr auto edges =
    compute("edges", shape(m - 3, n), [](auto i, auto j) { return rows(i, j) - rows(i + 1, j); });

ir::Buffer buffer_of(const Lowered& lowered, const std::string& name) {
  for (const ir::Buffer& buffer : lowered.function().buffers()) {
    if (buffer.name() == name) {
      return buffer;
    }
  }
  throw Error("no buffer " + name);
}

/// Why `schedule` is refused for the chain A → P → Q.
std::string reason(const AnyPlan& schedule) {
  return refusal([&](Schedule& s) {
    s.args(A, Q);
    schedule(s);
  });
}

}  // namespace

TEST_CASE("a producer at a tile of 2 by 16 has that region") {
  const AnyPlan plan = [](Schedule& s) {
    s.args(A, Q);
    const auto [io, ii] = s[Q].split(s[Q].axis(0), 2);
    const auto [jo, ji] = s[Q].split(s[Q].axis(1), 16);
    s[Q].reorder(io, jo, ii, ji);
    s[P].compute_at(s[Q], jo);
  };
  const auto region = inferred_region(plan, "P");
  CHECK(region[0].capacity.integer() == 2);
  CHECK(region[1].capacity.integer() == 16);
}

TEST_CASE("storage_align pads the rows of 8 by 16 to 17") {
  const auto X = placeholder<float>("X", 8, 16);
  const auto A1 = compute("A1", shape(8, 16), [&](auto i, auto j) { return X(i, j); });
  const auto A2 = compute("A2", shape(8, 16), [&](auto i, auto j) { return A1(i, j) + 3; });
  const Lowered lowered([&](Schedule& s) {
    s.args(X, A2);
    s[A1].storage_align(s[A1].axis(0), 2, 1);
  });
  CHECK(buffer_of(lowered, "A1").strides()[0].integer() == 17);
  CHECK(buffer_of(lowered, "A1").size().integer() == 17L * 8);
  CHECK(lowered.is_right());
  CHECK_THAT(reason([](Schedule& s) { s[Q].storage_align(s[Q].axis(0), 2, 1); }),
             says("its memory is the caller's"));
}

TEST_CASE("transform_layout changes the memory and nothing else") {
  const Lowered lowered([](Schedule& s) {
    s.args(A, Q);
    s[P].transform_layout(layout(blocks_of(1, 8), 0, in_block(1))).vectorize(s[P].axis(1));
  });
  CHECK(lowered.allocation("P") == "floordiv(n + 7, 8), m, 8");
  CHECK(lowered.is_right({{"m", 3}, {"n", 21}}));
}

TEST_CASE("set_scope chooses between the stack and the workspace") {
  const auto storage = [](MemoryScope scope) {
    return buffer_of(Lowered([=](Schedule& s) {
                       s.args(A, Q);
                       s[P].compute_at(s[Q], s[Q].split(s[Q].axis(1), 8)[0]).set_scope(scope);
                     }),
                     "P")
        .storage();
  };
  CHECK(storage(MemoryScope::local) == ir::Storage::stack);
  CHECK(storage(MemoryScope::global) == ir::Storage::workspace);
  CHECK_THAT(reason([](Schedule& s) { s[P].set_scope(MemoryScope::local); }),
             says("the stack has room for a constant size"));
  // A plan for a GPU can be tried on a CPU.
  CHECK(reason([](Schedule& s) { s[P].set_scope(MemoryScope::shared); }).empty());
}

TEST_CASE("a chain of windows slides, and each keeps a few rows") {
  const AnyPlan plan = [](Schedule& s) {
    s.args(A, edges);
    const auto [strip, row] = s[edges].split(s[edges].axis(0), 16);
    s[edges].parallel(strip);
    s[rows].compute_at(s[edges], row).store_at(s[edges], strip);
    s[P].compute_at(s[edges], row).store_at(s[edges], strip);
  };
  const Lowered lowered(plan);
  CHECK(lowered.allocation("rows") == "2, n");
  CHECK(lowered.allocation("P") == "4, n");
  // After the first row of a strip, each stage adds just one.
  const std::string loops = harness::plain_loops(plan);
  CHECK_THAT(loops, says("select(i.i == 0, "));
  for (const int height : {3, 4, 19, 40}) {
    CHECK(lowered.is_right({{"m", height}, {"n", 5}}));
  }
}

TEST_CASE("a window computes each element once") {
  int calls = 0;
  const auto x = placeholder<float>("x", 4);
  const auto counted = tensor_intrinsic("counted", compute("copy", x), std::tuple(x),
                                        [&](View<const float, 1> from, View<float, 1> to) {
                                          ++calls;
                                          std::copy_n(from.data, 4, to.data);
                                        });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, rows);
    s[P].compute_at(s[rows], s[rows].axis(0)).store_root();
    s[P].tensorize(s[P].split(s[P].axis(1), 4)[1], counted);
  });
  CHECK(lowered.is_right({{"m", 10}, {"n", 4}}));
  CHECK(calls == 10);
}

TEST_CASE("memory that iterations could not share is refused") {
  CHECK_THAT(reason([](Schedule& s) {
               s[P].compute_at(s[Q], s[Q].parallel(s[Q].axis(0)).axis(0)).store_root();
             }),
             says("would share its memory"));
  CHECK_THAT(
      reason([](Schedule& s) { s[P].compute_at(s[Q], s[Q].axis(0)).store_at(s[Q], s[Q].axis(1)); }),
      says("is not computed inside that loop"));
  CHECK_THAT(reason([](Schedule& s) { s[P].double_buffer(); }), says("it needs a compute_at"));
  CHECK_THAT(refusal([](Schedule& s) {
               s.args(A, R);
               s[Q].compute_at(s[R], s[R].axis(0)).double_buffer();
               s[P].compute_at(s[R], s[R].axis(0));
             }),
             says("it needs P, which is computed in the same loop but not ahead"));
}

TEST_CASE("a double buffer is filled one iteration ahead") {
  const Lowered lowered([](Schedule& s) {
    s.options().partition_loops = false;
    s.args(A, S);
    s[P].compute_at(s[S], s[S].split(k, 4)[0]).double_buffer();
  });
  CHECK(lowered.allocation("P") == "1, 4, 2");
  CHECK_THAT(lowered.text(), says("if k.o == 0:") && says("floormod(k.o + 1, 2)"));
  for (const int width : {0, 3, 4, 18}) {
    CHECK(lowered.is_right({{"m", 2}, {"n", width}}));
  }
}

TEST_CASE("non_temporal_if copies only the loops that store") {
  const Lowered lowered([](Schedule& s) {
    s.args(A, Q);
    s[P].compute_root();
    s[Q].vectorize(s[Q].axis(1)).non_temporal_if(m > 2);
  });
  const std::string text = lowered.text();
  CHECK_THAT(text, says("if 2 < m") && says("non_temporal Q[") && says("fence"));
  CHECK(text.find("allocate P") == text.rfind("allocate P"));
  CHECK(lowered.is_right({{"m", 2}, {"n", 37}}));
  CHECK(lowered.is_right({{"m", 3}, {"n", 37}}));
}

TEST_CASE("a prefetch of a read that is simplified away is dropped") {
  const auto padded =
      compute("padded", shape(m, n + 2), [](auto i, auto j) { return select(j < n, A(i, j), 1); });
  const auto edge = compute("edge", shape(m), [=](auto i) { return padded(i, n); });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, edge);
    s[padded].compute_root().prefetch_along(A, s[padded].axis(0), 0);
  });
  CHECK_THAT(lowered.text(), !says("prefetch"));
  CHECK(lowered.is_right({{"m", 2}, {"n", 3}}));
}

TEST_CASE("prefetches and non-temporal stores reach the IR") {
  const Lowered lowered([](Schedule& s) {
    s.args(A, P);
    const auto [outer, lanes] = s[P].split(s[P].axis(1), 16);
    s[P].vectorize(lanes).parallel(s[P].axis(0)).prefetch(A, outer, 4).non_temporal();
  });
  CHECK_THAT(lowered.text(),
             says("prefetch A[") && says("+ 64]") && says("non_temporal") && says("fence"));
  CHECK(lowered.is_right({{"m", 2}, {"n", 37}}));
  CHECK_THAT(harness::plain_loops([](Schedule& s) {
               s.args(A, P);
               s[P].prefetch_along(A, s[P].axis(1), 0, 2);
             }),
             says("prefetch A[i + 2, j]"));
  CHECK_THAT(reason([](Schedule& s) { s[P].prefetch_along(A, s[P].axis(0), 2); }),
             says("A has no such dimension"));
  CHECK_THAT(reason([](Schedule& s) { s[P].prefetch(Q, s[P].axis(0)); }),
             says("P does not depend on Q"));
}

TEST_CASE("a store predicate leaves out only what nothing reads") {
  const auto lower_half =
      compute("lower_half", shape(m, n), [](auto i, auto j) { return select(j < i, P(i, j), 0); });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, lower_half);
    s[P].set_store_predicate([](auto i, auto j) { return j <= i; });
  });
  CHECK(lowered.is_right({{"m", 6}, {"n", 5}}));
  CHECK_THAT(
      reason([](Schedule& s) { s[P].set_store_predicate([](auto i, auto j) { return j <= i; }); }),
      says("Q may read an element that it leaves out"));
  CHECK_THAT(
      reason([](Schedule& s) { s[Q].set_store_predicate([](auto i, auto) { return i > 0; }); }),
      says("needs every element"));
}

TEST_CASE("a prefetch of a row of pixels makes one request for each cache line") {
  const auto rgba = placeholder<std::uint8_t>("rgba", m, 1600, 4);
  const auto raised = compute("raised", rgba + 1);
  const Lowered lowered([&](Schedule& s) {
    s.args(rgba, raised);
    s[raised].prefetch(rgba, s[raised].axis(0), 1);
  });
  CHECK_THAT(lowered.text(), says("for ahead1 < 100:"));
  CHECK(lowered.is_right({{"m", 2}}));
}
