// Partitioning, sharing, hoisting, storage reuse and work in place, as printed programs.
#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;

namespace {

/// Whether no branch is inside the loop, and no clamp, remainder or `select` depends on its
/// variable.
bool decides_nothing(const ir::Stmt& loop) {
  bool decides = false;
  for_each_stmt(loop.body(), [&](const ir::Stmt& inner) {
    decides = decides || inner.kind() == ir::StmtKind::branch;
  });
  for_each_expr(loop.body(), [&](const ir::Expr& node) {
    if (node.kind() == ir::ExprKind::min || node.kind() == ir::ExprKind::max ||
        node.kind() == ir::ExprKind::select || node.kind() == ir::ExprKind::floor_mod) {
      for_each_expr(node, [&](const ir::Expr& part) {
        decides = decides || (part.kind() == ir::ExprKind::variable && part.var() == loop.var());
      });
    }
  });
  return !decides;
}

int count(const std::string& text, const std::string& word) {
  int found = 0;
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    ++found;
  }
  return found;
}

}  // namespace

TEST_CASE("the main loop of a ragged split has no condition") {
  const auto X = placeholder<float>("X", n);
  const auto Y = compute("Y", shape(n), [&](auto i) { return X(i) + 1; });
  const auto loops = [&](bool vectorizes) {
    return Lowered([&](Schedule& s) {
             s.args(X, Y);
             const auto [outer, inner] = s[Y].split(s[Y].axis(0), 8);
             if (vectorizes) {
               s[Y].vectorize(inner);
             }
           })
        .text();
  };
  CHECK_THAT(loops(false), Catch::StartsWith("for i.o < floordiv(n, 8):\n  for i.i < 8:\n    Y[i.o "
                                             "* 8 + i.i] = X[i.o * 8 + i.i] + 1.0\n"));
  CHECK_THAT(
      loops(true),
      Catch::StartsWith(
          "for i.o < floordiv(n, 8):\n  Y[i.o * 8 : 8] = X[i.o * 8 : 8] + broadcast(1.0)\n"));
}

TEST_CASE("the interior of a padded stencil has no condition, with any border") {
  for (const Border border : {Border::constant, Border::clamp, Border::mirror, Border::wrap}) {
    const auto padded = with_border(A, border);
    const auto out = compute("out", shape(m, n), [&](auto i, auto j) {
      return padded(i - 1, j) + padded(i, j - 2) + padded(i + 1, j + 1);
    });
    const Lowered lowered([&](Schedule& s) { s.args(A, out); });
    INFO(lowered.text());
    int interiors = 0;
    for_each_stmt(lowered.function().body(), [&](const ir::Stmt& loop) {
      if (loop.kind() == ir::StmtKind::loop && to_string(loop.extent()) == "n - 3") {
        interiors += decides_nothing(loop) ? 1 : 0;
      }
    });
    CHECK(interiors > 0);
    for (const int size : {1, 2, 3, 7}) {
      CHECK(lowered.is_right({{"m", size}, {"n", 8 - size}}));
    }
  }
}

TEST_CASE("nor has the interior of a padded sum, which has an accumulator") {
  const auto padded = with_border(A, Border::constant);
  const auto tap = reduce_axis("tap", -1, 2);
  const auto out =
      compute("out", shape(m, n), [&](auto i, auto j) { return sum(padded(i, j + tap), tap) / 4; });
  const Lowered lowered([&](Schedule& s) { s.args(A, out); });
  const std::string text = lowered.text();
  const std::size_t start = text.find("< n - 2:");
  REQUIRE(start != std::string::npos);
  const std::string interior = text.substr(start, text.find("out[", start) - start);
  CHECK_THAT(interior, says("A[") && !says("select") && !says("if "));
  CHECK(lowered.is_right({{"m", 2}, {"n", 7}}));
}

TEST_CASE("invariant work leaves its loop, and reads only if the loop would") {
  const auto x = scalar<float>("x");
  const auto out =
      compute("out", shape(m, n), [&](auto i, auto j) { return A(i, j) * sinh(A(i, 0)) + x / 3; });
  const auto plan = [&](bool hoists) {
    return [=](Schedule& s) {
      s.options().hoist_invariants = hoists;
      s.args(A, x, out);
    };
  };
  const Lowered lowered(plan(true), cpu::sse2());
  CHECK(lowered.text() == R"(let fixed = x / 3.0
for i < m:
  let fixed_1 = select(0 < n, sinh(A[A.stride0 * i]), 0.0)
  for j < n:
    out[out.stride0 * i + j] = A[A.stride0 * i + j] * fixed_1 + fixed
)");
  CHECK(lowered.is_right({{"m", 3}, {"n", 0}, {"x", 6}}));
  CHECK_THAT(Lowered(plan(false)).text(), !says("fixed"));
}

TEST_CASE("what the outputs of a stage share is computed once") {
  const auto both = compute("both", shape(m, n), [](auto i, auto j) {
    return std::tuple(cosh(A(i, j)) + 1, cosh(A(i, j)) * 2);
  });
  for (const bool shares : {false, true}) {
    const Lowered lowered([&](Schedule& s) {
      s.options().eliminate_common_subexpressions = shares;
      s.args(A, both);
    });
    CHECK(count(lowered.text(), "cosh(") == (shares ? 1 : 2));
    CHECK(lowered.is_right({{"m", 2}, {"n", 3}}));
  }
}

TEST_CASE("a chain of stages takes two buffers, however long it is") {
  const auto plan = [](bool reuses) {
    return [=](Schedule& s) {
      s.options().reuse_storage = reuses;
      const te::Builder b = s.builder();
      te::Tensor last = b.tensor(A);
      for (int level = 0; level < 9; ++level) {
        const List<te::Value> shape{last.shape()[0], last.shape()[1] - 1};
        last = b.compute("t" + std::to_string(level), shape, [&](const List<te::Value>& i) {
          return last(i[0], i[1]) - last(i[0], i[1] + 1);
        });
      }
      s.args(A, last);
    };
  };
  CHECK(count(Lowered(plan(false)).text(), "allocate") == 8);
  const Lowered lowered(plan(true));
  CHECK(count(lowered.text(), "allocate") == 2);
  CHECK(lowered.is_right({{"m", 2}, {"n", 12}}));
}

TEST_CASE("a tensor keeps its buffer until its last reader has run") {
  const auto out = compute("out", shape(m, n), [](auto i, auto j) { return R(i, j) - P(i, j); });
  const Lowered lowered([&](Schedule& s) { s.args(A, out); });
  CHECK(count(lowered.text(), "allocate") == 3);
  CHECK(lowered.is_right({{"m", 2}, {"n", 5}}));
}

TEST_CASE("an inout is copied only if an old value is read too late") {
  const auto copies = [](const AnyPlan& plan) {
    const Lowered lowered(plan);
    CHECK(lowered.is_right({{"m", 9}, {"n", 9}}));
    return lowered.allocation("A") == "m, n";
  };
  CHECK_FALSE(copies([](Schedule& s) { s.args(inout(A, P)); }));
  CHECK_FALSE(copies([](Schedule& s) { s.args(inout(A, Q)); }));
  CHECK(copies([](Schedule& s) {
    s.args(inout(A, P));
    s[P].split(s[P].axis(1), 4, Tail::shift_inwards);
  }));
  CHECK(copies([](Schedule& s) {
    s.args(
        inout(A, compute("flipped", shape(m, n), [](auto i, auto j) { return A(m - 1 - i, j); })));
  }));
  CHECK_THAT(harness::refusal([](Schedule& s) { s.args(inout(A, S)); }),
             says("a computed tensor of its type and shape"));
}

TEST_CASE("bounds checks test every index, and change no result") {
  const Lowered lowered([](Schedule& s) {
    s.options().check_bounds = true;
    s.args(A, R);
    s[R].vectorize(s[R].axis(1));
    s[Q].compute_at(s[R], s[R].axis(0));
  });
  CHECK_THAT(lowered.text(), says("checked(") && says("A.extent1"));
  CHECK(lowered.is_right({{"m", 3}, {"n", 11}}));
}

TEST_CASE("a fused loop divides once in each of its iterations") {
  const auto cube = placeholder<float>("cube", m, n, 5);
  const auto twice = cube * 2;
  const Lowered lowered([&](Schedule& s) {
    s.args(cube, twice);
    s[twice].fuse(s[twice].axis(0), s[twice].axis(1));
  });
  const std::string text = lowered.text();
  CHECK(text.find("let quotient") < text.find(" < 5:"));
  CHECK(count(text, "floordiv(") == 1);
  CHECK(count(text, "floormod(") == 1);
  CHECK(lowered.is_right({{"m", 3}, {"n", 2}}));
  CHECK(lowered.is_right({{"m", 3}, {"n", 0}}));
}

TEST_CASE("two outputs may share more values than statements can be nested") {
  const AnyPlan plan = [](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Tensor squares = b.placeholder("squares", DataType::float32, {1024});
    s.args(squares, b.compute("both", {1}, [&](const List<te::Value>& /*at*/) {
      std::vector<te::Value> sums;
      sums.reserve(2047);
      for (int i = 0; i < 1024; ++i) {
        sums.push_back(sqrt(squares(i)));
      }
      std::vector<te::Value> maxima = sums;
      for (int i = 0; i + 1 < std::ssize(sums); i += 2) {
        sums.push_back(sums[i] + sums[i + 1]);
        maxima.push_back(max(maxima[i], maxima[i + 1]));
      }
      return List<te::Value>{sums.back(), maxima.back()};
    }));
  };
  const std::vector<float> nines(1024, 9);
  float total = 0;
  float largest = 0;
  interpret(plan)(view(nines), view(&total, 1), view(&largest, 1));
  CHECK(total == 3072);
  CHECK(largest == 3);
}
