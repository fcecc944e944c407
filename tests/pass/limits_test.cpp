// Large plans stay linear, and those past the limits are refused before the stack runs out.
#include <functional>
#include <string>
#include <vector>

#include "harness/catch.hpp"
#include "harness/chains.hpp"
#include "harness/lowered.hpp"

using namespace weft;
using harness::Chain;
using te::Value;
using Axes = List<Value>;

namespace {

using Step = std::function<Value(const Value& e, const Value& i, int level)>;

/// B[i] is `levels` of `step` around A[i], in vectors.
AnyPlan repeated(int levels, const Step& step) {
  return [=](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Tensor A = b.placeholder("A", DataType::int32, {b.dim("n")});
    const te::Tensor B = b.compute("B", A.shape(), [&](const Axes& i) {
      Value e = A(i);
      for (int level = 0; level < levels; ++level) {
        e = step(e, i[0], level);
      }
      return e;
    });
    s.args(A, B);
    s[B].vectorize(s[B].axis(0));
  };
}

/// B[i] is A at `levels` of `step` around i, clamped.
AnyPlan read_at(int levels, const Step& step) {
  return [=](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Tensor A = b.placeholder("A", DataType::int32, {9});
    const te::Tensor B = b.compute("B", {b.dim("n")}, [&](const Axes& i) {
      Value e = i[0];
      for (int level = 0; level < levels; ++level) {
        e = step(e, i[0], level);
      }
      return A(clamp(e, 0, 8));
    });
    s.args(A, B);
    s[B].vectorize(s[B].split(s[B].axis(0), 8)[1]);
  };
}

/// Counts that do not vary between runs: of nodes and operands, and of each kind of text.
std::vector<std::size_t> sizes_of(const AnyPlan& plan) {
  const ir::Function function = lower(plan, cpu::avx2()).only();
  const detail::LockedProgram locked = detail::HandleAccess::of(function)->program.lock();
  const detail::Program& program = *locked;
  std::size_t nodes = 0;
  for (int id = 0; id < program.count<detail::ExprId>(); ++id) {
    nodes += 1 + program[static_cast<detail::ExprId>(id)].operands.size();
  }
  CHECK(structural_hash(function) == structural_hash(function.clone()));
  return {nodes, to_string(function).size(), emit_cpp(function).size()};
}

void check_linear(const AnyPlan& small, const AnyPlan& ten_times) {
  const std::vector<std::size_t> before = sizes_of(small);
  const std::vector<std::size_t> after = sizes_of(ten_times);
  for (std::size_t i = 0; i < before.size(); ++i) {
    CHECK(after[i] < 13 * before[i]);
  }
}

/// A chain of stages, each reading the one before at two places.
std::vector<te::Tensor> scattered_chain(Schedule& s, int count) {
  const te::Builder b = s.builder();
  const Value n = b.dim("n");
  std::vector<te::Tensor> chain{b.placeholder("A", DataType::int32, {n})};
  for (int i = 0; i < count; ++i) {
    chain.push_back(b.compute("t" + std::to_string(i), {n}, [&](const Axes& x) {
      return chain.back()(floormod(x[0] * 3, n)) + chain.back()(min(x[0] + 1, n - 1));
    }));
  }
  s.args(chain.front(), chain.back());
  return chain;
}

}  // namespace

TEST_CASE("500 levels of squaring are linear in every form") {
  const Step square = [](const Value& e, const Value&, int) { return e * e; };
  check_linear(repeated(50, square), repeated(500, square));
  const harness::Lowered lowered(repeated(500, square));
  CHECK(lowered.is_right({{"n", 11}}));
  CHECK(structural_equal(module_from_json(to_json(lowered.function())).only(), lowered.function()));
  CHECK(lowered.agrees(jit(lowered.function(), harness::jit_options()), {{"n", 11}}));
}

TEST_CASE("shared indices and conditions are not walked as trees") {
  const Step indices[] = {
      [](const Value& e, const Value&, int) { return floormod(e * e + 1, 1009); },
      [](const Value& e, const Value&, int level) {
        return min(floordiv(e, 2) + floormod(e, 7) + level, 900);
      }};
  for (const Step& step : indices) {
    CHECK(harness::Lowered(read_at(200, step)).is_right({{"n", 11}}));
  }
  const Step conjunction = [](const Value& e, const Value& i, int) {
    Value holds = i < 9;
    for (int level = 0; level < 200; ++level) {
      holds = (holds && i != level + 7) && (holds && i * 2 != level + 9);
    }
    return select(holds, e, 0);
  };
  CHECK(harness::Lowered(repeated(1, conjunction)).is_right({{"n", 11}}));
  CHECK_THAT(
      harness::refusal(read_at(500, [](const Value& e, const Value&, int) { return e * e; })),
      says("could overflow 64 bits"));
}

TEST_CASE("the IR of a chain grows linearly from 100 stages to 1,000") {
  for (const Chain kind :
       {Chain::pointwise, Chain::inlined, Chain::tiled, Chain::stencil, Chain::diamonds}) {
    INFO(static_cast<int>(kind));
    check_linear(chain_plan(kind, 100), chain_plan(kind, 1000));
    CHECK(harness::Lowered(chain_plan(kind, 40)).is_right({{"m", 2}, {"n", 3}}));
  }
}

TEST_CASE("expressions just within the limit go through every walk") {
  const auto check = [](const AnyPlan& plan) {
    const harness::Lowered lowered(plan, cpu::generic());
    const ir::Function& function = lowered.function();
    CHECK(lowered.is_right({{"m", 1}, {"n", 2}}));
    CHECK(structural_equal(module_from_json(to_json(function)).only(), function));
    CHECK(rewrite_exprs(function.body(), [](const ir::Expr& e) {
            return e;
          }).same_as(function.body()));
    CHECK(emit_cpp(function).size() > lowered.text().size());
  };
  check(repeated(4000, [](const Value& e, const Value&, int) { return e + 1; }));
  check(repeated(4000, [](const Value& e, const Value& i, int level) {
    return select(i == level + 9, 1, e);
  }));
  check(repeated(4000, [](const Value& e, const Value&, int) { return e * e; }));
  check(read_at(2000, [](const Value& e, const Value& i, int) { return floormod(e + i, 1009); }));
  check(chain_plan(Chain::inlined, 2000));
  CHECK(harness::Lowered(repeated(4000, [](const Value& e, const Value&, int) {
          return -e;
        })).is_right({{"n", 9}}));
}

TEST_CASE("past a limit comes a refusal that states it") {
  using harness::refusal;
  CHECK_THAT(refusal(chain_plan(Chain::pointwise, 20'000)), says("more than 16384 tensors"));
  CHECK_THAT(refusal(chain_plan(Chain::inlined, 2500)), says("more than 4096 operations deep"));
  CHECK_THAT(refusal(repeated(100'000, [](const Value& e, const Value&, int) { return e + 1; })),
             says("more than 4096 operations deep"));
  CHECK_THAT(refusal(repeated(100,
                              [](const Value& e, const Value& i, int level) {
                                return select(i < level, e, 0) + select(i > level + 3, e, 1);
                              })),
             says("more than 2097152 nodes"));
  CHECK_THAT(refusal([](Schedule& s) {
               s.builder().placeholder("A", DataType::int32, std::vector<int>(33, 1));
             }),
             says("the limit is 32"));
  CHECK_THAT(refusal([](Schedule& s) {
               const std::vector<te::Tensor> chain = scattered_chain(s, 200);
               for (std::size_t i = 1; i + 1 < chain.size(); ++i) {
                 s[chain[i]].compute_at(chain[i + 1], s[chain[i + 1]].axis(0));
               }
             }),
             says("inside more than 64 loops"));
  CHECK_THAT(refusal([](Schedule& s) {
               const std::vector<te::Tensor> chain = scattered_chain(s, 40);
               for (std::size_t i = 1; i + 1 < chain.size(); ++i) {
                 s[chain[i]].compute_inline();
               }
             }),
             says("more than 65536 different reads"));
  CHECK_THAT(refusal([](Schedule& s) {
               const Stage<> stage = s[scattered_chain(s, 1).back()];
               while (true) {
                 const auto [outer, inner] = stage.split(stage.loops()[0], 2);
                 stage.fuse(outer, inner);
               }
             }),
             says("64 splits and fusions"));
}
