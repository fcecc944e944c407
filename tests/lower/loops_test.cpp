// The loops that a schedule becomes, as printed programs.
#include <string>

#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

TEST_CASE("a reduction is initialised just outside its first reduction loop") {
  CHECK(harness::plain_loops([](Schedule& s) {
          s.args(A, S);
          s[P].compute_inline();
          const auto [io, ii] = s[S].split(s[S].axis(0), 4);
          s[S].rename(io, "io").rename(ii, "ii").reorder(k, ii).unroll(ii).pragma(k, "carry_every",
                                                                                  0);
        }) == R"(for io < floordiv(m + 3, 4):
  unrolled for ii < 4:
    if io * 4 + ii < m:
      S[io * 4 + ii] = 0.0
  pragma carry_every = 0:
    for k < n:
      unrolled for ii < 4:
        if io * 4 + ii < m:
          S[io * 4 + ii] = S[io * 4 + ii] + A[io * 4 + ii, k]
)");
}

TEST_CASE("a ragged plain loop ends early, and an even one is left alone") {
  const auto loops = [](int extent) {
    return harness::plain_loops([=](Schedule& s) {
      const auto B = compute("B", shape(extent), [](auto) { return 1; });
      s.args(B);
      const auto [io, ii] = s[B].split(s[B].axis(0), 4);
      s[B].rename(io, "io").rename(ii, "ii");
    });
  };
  CHECK(loops(12) == "for io < 3:\n  for ii < 4:\n    B[io * 4 + ii] = 1\n");
  CHECK(loops(13) == "for io < 4:\n  for ii < min(4, -io * 4 + 13):\n    B[io * 4 + ii] = 1\n");
}

TEST_CASE("a loop of extent 1 is taken away") {
  const auto B = compute("B", shape(1, 2), [](auto i, auto j) { return i + j; });
  CHECK(harness::Lowered([&](Schedule& s) {
          s.args(B);
          s[B].parallel(s[B].axis(0));
        }).text() == "for j < 2:\n  B[j] = int64(j)\n");
}

TEST_CASE("any number of lanes is covered by the target's vectors") {
  const auto X = placeholder<float>("X", 31);
  const auto Y = compute("Y", shape(31), [&](auto i) { return X(i) * X(i) + 1; });
  const auto plan = [&](Schedule& s) {
    s.args(X, Y);
    s[Y].rename(s[Y].axis(0), "i").vectorize(s[Y].axis(0));
  };
  CHECK(harness::Lowered(plan).text() == R"(unrolled for i.part < 3:
  let t0 = X[i.part * 8 : 8]
  Y[i.part * 8 : 8] = fma(t0, t0, broadcast(1.0))
let t0_1 = X[23 : 8]
Y[23 : 8] = fma(t0_1, t0_1, broadcast(1.0))
)");
}

TEST_CASE("the GEMM's hot loop has no guard, and reads whole panels") {
  const std::string text = harness::Lowered(gemm_plan<float>).text();
  const std::size_t start = text.find("for k.i <");
  const std::string hot = text.substr(start, text.find('\n', text.find("fma(")) - start);
  CHECK_THAT(hot, says("fma(broadcast(A["));
  for (const char* slow : {"if ", "select", "per_lane"}) {
    CHECK_THAT(hot, !says(slow));
  }
}

TEST_CASE("a whole panel is packed with no test inside its loops") {
  const std::string text = harness::Lowered(gemm_plan<float>).text();
  const std::size_t start = text.find("for i1.i < ");
  const std::string packing = text.substr(start, text.find("else:", start) - start);
  CHECK_THAT(packing, says("= B[") && !says("if ") && !says("select"));
}

TEST_CASE("a chain of inlined diamonds stays linear") {
  const auto length = [](int count) {
    const harness::Lowered lowered([=](Schedule& s) {
      const auto X = placeholder<std::int32_t>("X", n);
      auto last = s.tensor(X);
      for (int level = 0; level < count; ++level) {
        last = s.tensor(compute("t" + std::to_string(level), shape(n), [=](auto i) {
          return select(i % 7 < level % 5 + 1, last(i) * last(i), last(i) + 1);
        }));
        if (level + 1 < count) {
          s[last].compute_inline();
        }
      }
      s.args(X, last);
    });
    CHECK(lowered.is_right({{"n", 9}}));
    return lowered.text().size();
  };
  CHECK(length(60) < 3 * length(30));
}

TEST_CASE("a specialized copy knows the bounds that its condition puts on a dim") {
  const auto X = placeholder<std::int32_t>("X", n);
  const auto Y = compute("Y", shape(n), [=](auto i) { return X(i) + X(min(i + 8, n - 1)); });
  const auto specialized_copy = [&](const auto& condition) {
    const harness::Lowered lowered([&](Schedule& s) {
      s.args(X, Y);
      s[Y].split(s[Y].axis(0), 8, Tail::shift_inwards);
      s[Y].specialize(condition);
    });
    for (const std::int64_t extent : {1, 7, 8, 9, 20}) {
      CHECK(lowered.is_right({{"n", extent}}));
    }
    const std::string text = lowered.text();
    return text.substr(0, text.find("\nelse:"));
  };
  CHECK_THAT(specialized_copy(n >= 8), says("< 8:") && !says("max(0, n - 8)"));
  CHECK_THAT(specialized_copy(n >= 7), says("max(0, n - 8)"));
  CHECK_THAT(specialized_copy(n > 0 && !(n > 8)), says("i.o < 1:") && says("X[n - 1]"));
}

TEST_CASE("narrow tiles have a steady state, though each allocates a stage") {
  const auto smooth = compute("smooth", shape(m, 2 * n), [](auto i, auto j) {
    return P(i, j / 2) + P(i, clamp(j / 2 - 1 + 2 * (j % 2), 0, n - 1));
  });
  const harness::Lowered lowered([=](Schedule& s) {
    s.args(A, smooth);
    const auto [tile, column] = s[smooth].split(s[smooth].axis(1), 64);
    const auto [pair, parity] = s[smooth].split(column, 2);
    s[smooth].vectorize(pair).unroll(parity);
    s[P].compute_at(s[smooth], tile);
  });
  CHECK_THAT(lowered.text(), says("shuffle("));
  for (const int columns : {1, 32, 33, 97, 128}) {
    CHECK(lowered.is_right({{"m", 2}, {"n", columns}}));
  }
}

TEST_CASE("an inlined reduction is its terms, written out") {
  const auto r = reduce_axis("r", 3);
  const auto wide = placeholder<float>("wide", n, 3);
  const auto best = compute("best", shape(n), [=](auto i) { return argmax(wide(i, r), r); });
  const auto total = compute("total", shape(n), [=](auto i) { return sum(wide(i, r), r) * 2; });
  const auto out =
      compute("out", shape(n), [=](auto i) { return total(n - 1 - i) + cast<float>(best(i)); });
  const harness::Lowered lowered([=](Schedule& s) {
    s.args(wide, out);
    s[best].compute_inline();
    s[total].compute_inline();
  });
  CHECK_THAT(lowered.text(), !says("allocate"));
  CHECK(lowered.is_right({{"n", 11}}));
}
