// Lowering under a context: its passes, its options, and users' passes at its phases.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <weft/lower/passes.hpp>

#include "blur_plan.hpp"
#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using harness::Lowered;

namespace {

using Words = std::vector<std::string>;

constexpr auto ragged = [](Schedule& s) {
  s.args(A, R);
  s[R].vectorize(s[R].split(s[R].axis(1), 8)[1]);
};

struct Names {
  Words before;
  Words after;
  std::map<std::string, Module> results;

  void run_before_pass(const Module& /*module*/, const PassInfo& info) {
    before.push_back(info.name);
  }

  void run_after_pass(const Module& module, const PassInfo& info) {
    after.push_back(info.name);
    results[info.name] = module;
  }
};

/// The whole function, which must give the right answer.
std::string lowered_with(PassSettings settings, const AnyPlan& plan = ragged) {
  const PassContext context(std::move(settings));
  const Lowered lowered(plan);
  CHECK(lowered.is_right({{"m", 3}, {"n", 11}}));
  return to_string(lowered.function());
}

/// Checks that just one value of an option puts `sign` in the function.
void check_switch(const std::string& name, bool value, const std::string& sign,
                  const AnyPlan& plan = ragged) {
  INFO(name);
  CHECK_THAT(lowered_with({.config = {{"lower." + name, value}}}, plan), says(sign));
  CHECK_THAT(lowered_with({.config = {{"lower." + name, !value}}}, plan), !says(sign));
}

template <std::invocable<const ir::Function&, const ir::Stmt&> Rewrite>
PassSettings rewriting_at(int phase, const Rewrite& rewrite) {
  const Pass pass = function_pass({"mine"}, [=](const ir::Function& function) {
    return function.with_body(rewrite_stmts(
        function.body(), [&](const ir::Stmt& stmt) { return rewrite(function, stmt); }));
  });
  return {.config = {{"lower.add_passes", PhasedPasses{{phase, pass}}}}};
}

}  // namespace

TEST_CASE("lowering runs the one table through the manager, and each pass leaves valid IR") {
  Names names;
  PassTimer timer;
  const PassContext context({.instruments = {names, timer, verify_each_pass()}});
  interpret(gemm_plan<float>);
  Words expected;
  for (const detail::LoweringPass& pass : detail::lowering_passes) {
    if (pass.is_wanted({})) {
      expected.emplace_back(pass.name);
      CHECK_THAT(timer.render(), says("\n  " + expected.back() + ' '));
    }
  }
  expected.emplace_back("lower");
  CHECK(names.after == expected);
  std::ranges::rotate(expected, expected.end() - 1);
  CHECK(names.before == expected);
}

TEST_CASE("what an instrument keeps stays as it was, and no back end takes it") {
  Names names;
  const PassContext context({.instruments = {names}});
  const Module finished = lower(ragged);
  const Module early = names.results["remove_unit_loops"];
  CHECK_THAT(to_string(early), says("P[i, j] = A[i, j]"));
  CHECK(early.only().buffers().back().storage() == ir::Storage::undecided);
  CHECK_THROWS_WITH(interpret(early), says("from the middle of lowering"));
  CHECK_THROWS_WITH(to_json(early), says("from the middle of lowering"));
  CHECK_THROWS_WITH(emit_cpp(names.results["expand"]), says("from the middle of lowering"));
  CHECK_THROWS_WITH(early.only().with_body({}), says("before phase 0"));

  CHECK_THROWS_WITH(get_pass("vectorize")(early), says("too early"));
  CHECK_THROWS_WITH(get_pass("check_bounds")(finished), says("too late"));
  CHECK(structural_equal(get_pass("flatten")(finished), finished));
  Module by_hand = early;
  for (const std::string& name : Words(names.after)) {
    by_hand = name == "lower" ? by_hand : get_pass(name)(by_hand);
  }
  CHECK(structural_equal(by_hand, finished));
  CHECK(structural_equal(get_pass("lower")(early.only()), finished));
}

TEST_CASE("a level or a name turns off a pass, unless correctness needs it") {
  CHECK_THAT(lowered_with({.opt_level = 0}), !says(" : 8]"));
  CHECK_THAT(lowered_with({.disabled_passes = {"vectorize"}}), !says(" : 8]"));
  CHECK_THAT(lowered_with({.opt_level = 0, .required_passes = {"vectorize"}}), says(" : 8]"));
  CHECK_THAT(lowered_with({.required_passes = {"check_bounds"}}), says("checked("));
  CHECK_THROWS_WITH(PassContext({.disabled_passes = {"flatten"}}), says("cannot be disabled"));
  CHECK_THROWS_WITH(PassContext({.disabled_passes = {"lower"}}), says("cannot be disabled"));
  CHECK_THROWS_WITH(PassContext({.required_passes = {"check_bound"}}),
                    says("nearest is check_bounds"));
  struct VetoesAll {
    static bool should_run(const AnyModule& /*any*/, const PassInfo& /*info*/) { return false; }
  };
  CHECK(lowered_with({.instruments = {VetoesAll{}}}) == lowered_with({.opt_level = 0}));
}

TEST_CASE("each option shows in the function") {
  check_switch("vectorize", true, " : 8]");
  check_switch("partition_loops", true, "for j.o < floordiv(n, 8):");
  check_switch("check_bounds", true, "checked(");
  check_switch("profile_loops", true, "call weft.profile(\"Q\", true)");
  check_switch("assume_no_aliasing", true, "assume no aliasing");
  check_switch("keep_schedule_steps", true, "attribute weft.step.0002.loops");
  check_switch("auto_schedule", false, "allocate P");
  check_switch("reuse_storage", false, "allocate R",
               [](Schedule& s) { s.args(A, compute("last", R + 1)); });
  check_switch("remove_unit_loops", false, "for i.i < 1:", [](Schedule& s) {
    s.args(A, P);
    s[P].split(s[P].axis(0), 1);
  });
  check_switch("hoist_invariants", true, "let fixed", [](Schedule& s) {
    s.args(A, compute("out", shape(m, n), [](auto i, auto j) { return A(i, j) + A(i, 0) * 3; }));
  });
  check_switch("eliminate_common_subexpressions", true, "let common", [](Schedule& s) {
    s.args(A, compute("two", shape(m, n), [](auto i, auto j) {
             return std::tuple(A(i, j) * A(i, 0) + 1, A(i, j) * A(i, 0) + 2);
           }));
  });
  CHECK(std::ranges::count_if(list_configs(), [](const ConfigInfo& info) {
          return info.name.starts_with("lower.") && !info.meaning.empty();
        }) == 13);
}

TEST_CASE("equivalent terms are common only if asked, and only if they are equal") {
  const auto X = placeholder<std::int8_t>("X", m, n);
  const auto merges = [&](const auto& pair) {
    const AnyPlan plan = [&](Schedule& s) {
      s.args(A, X, compute("two", shape(m), [&](auto i) {
               return pair(X(i, 0), X(i, 1), X(i, 2), A(i, 0), A(i, 1));
             }));
    };
    const std::string plain = lowered_with({}, plan);
    const std::string merged =
        lowered_with({.config = {{"lower.merge_equivalent_terms", true}}}, plan);
    CHECK_THAT(plain, !says("let common"));
    return merged.find("let common") != std::string::npos;
  };
  using std::tuple;
  CHECK(merges([](auto x, auto y, auto z, auto...) { return tuple(x * (y + z), z * x + x * y); }));
  CHECK(merges([](auto x, auto y, auto z, auto...) { return tuple(x + (y - z), (x - z) + y); }));
  CHECK(merges([](auto x, auto y, auto...) { return tuple((x + y) * 64 * 3, y * -64 - x * 64); }));
  CHECK(merges([](auto, auto, auto, auto a, auto b) { return tuple(a * b, b * a); }));
  CHECK(!merges([](auto x, auto y, auto...) { return tuple(x - y, y - x); }));
  CHECK(!merges([](auto, auto, auto, auto a, auto b) { return tuple(a + (b + 1), (a + b) + 1); }));
}

TEST_CASE("a plan starts from the options of the context, and can change them") {
  CHECK_THAT(lowered_with({.config = {{"lower.vectorize", false}, {"lower.check_bounds", true}}},
                          [](Schedule& s) {
                            CHECK(!s.options().vectorize);
                            s.options().check_bounds = false;
                            ragged(s);
                          }),
             !says(" : 8]") && !says("checked("));
}

TEST_CASE("the steps of a schedule stay with the function") {
  CHECK(schedule_steps(lower(blur::plan).only()).empty());
  const PassContext context({.config = {{"lower.keep_schedule_steps", true}}});
  const auto kept = schedule_steps(module_from_json(to_json(lower(blur::plan))).only());
  CHECK(std::ranges::equal(kept, loops_after_each_step(blur::plan), [](auto& a, auto& b) {
    return a.call == b.call && a.loops == b.loops;
  }));
  CHECK(kept.size() == trace_of(blur::plan).size() + 1);
}

TEST_CASE("each phase has the IR that the manual says") {
  std::vector<std::pair<int, std::string>> seen;
  PhasedPasses passes;
  for (const int phase : {99, 3, 2, 1, 0}) {
    passes.push_back({phase, module_pass({"look"}, [&seen, phase](const Module& module) {
                        seen.emplace_back(phase, to_string(module));
                        return module;
                      })});
  }
  const PassContext context({.config = {{"lower.add_passes", passes}}});
  lower(
      [](Schedule& s) {
        const auto out = compute("out", exp(A) * 3 + A);
        s.args(A, out);
        s[out].vectorize(s[out].split(s[out].axis(1), 8)[1]);
      },
      cpu::avx2());
  REQUIRE(seen.size() == 5);
  CHECK((seen[0].first == 0 && seen[2].first == 2 && seen[3].first == 99 && seen[4].first == 3));
  CHECK_THAT(seen[0].second, says("vectorized for") && says("A.stride0 *") && !says("(n, 8)"));
  CHECK_THAT(seen[1].second, says("vectorized for") && says("for j.o < floordiv(n, 8):"));
  CHECK_THAT(seen[2].second, says(" : 8]") && says("exp(") && !says("fma("));
  CHECK_THAT(seen[3].second, says("fma(") && !says("exp("));
  CHECK_THROWS_WITH(
      PassContext({.config = {{"lower.add_passes", PhasedPasses{{-1, passes[0].pass}}}}}),
      says("look at phase -1; phases count from 0"));
}

TEST_CASE("the later passes work on what a user's pass has made") {
  // The new loop is outside older variables, which hoisting must not take to be fixed in it.
  const auto repeated = [](const ir::Function& function, const ir::Stmt& stmt) {
    const bool is_row = ir::as<ir::Loop>(stmt) && stmt.var().name() == "i";
    return is_row ? loop(ir::LoopKind::serial, function.make_var("again"), 2, stmt) : stmt;
  };
  for (const int phase : {0, 1, 2, 3}) {
    CHECK_THAT(lowered_with(rewriting_at(phase, repeated)), says("for again < 2:"));
  }
  const auto vectorized = [](const ir::Function& /*function*/, const ir::Stmt& stmt) {
    const bool is_last = ir::as<ir::Loop>(stmt) && stmt.var().name() == "j";
    return is_last ? loop(ir::LoopKind::vectorized, stmt.var(), stmt.extent(), stmt.body()) : stmt;
  };
  CHECK_THAT(lowered_with(rewriting_at(0, vectorized)), says("Q[") && says("j.part"));
  CHECK_THROWS_WITH(lowered_with(rewriting_at(2, vectorized)),
                    says("the pass mine broke the IR at phase 2") && says("loop j is vectorized"));
  const auto through_halves = [](const ir::Function& /*function*/, const ir::Stmt& stmt) {
    if (!ir::as<ir::Store>(stmt)) {
      return stmt;
    }
    const ir::Expr half = cast(DataType::float16, stmt.value());
    return store(stmt.target(), cast(DataType::float32, cast(DataType::int32, half + half) / 2));
  };
  CHECK_THAT(lowered_with(rewriting_at(1, through_halves)), !says("float16("));
}

TEST_CASE("a user's pass that breaks a rule of its phase is named") {
  const auto with_vector = [](const ir::Function& function, const ir::Stmt& stmt) {
    const ir::Expr first = function.buffers()[1].load(0, 4);
    return ir::as<ir::Store>(stmt) ? store(first, first) : stmt;
  };
  CHECK_THROWS_WITH(lowered_with(rewriting_at(0, with_vector)), says("there are no vectors yet"));
  const auto without_loops = [](const ir::Function& /*function*/, const ir::Stmt& stmt) {
    return ir::as<ir::Loop>(stmt) ? stmt.body() : stmt;
  };
  CHECK_THROWS_WITH(lowered_with(rewriting_at(1, without_loops)),
                    says("mine broke the IR at phase 1") && says("outside its scope"));
  const Pass renames = function_pass(
      {"renames"}, [](const ir::Function& function) { return function.with_name("other"); });
  CHECK_THROWS_WITH(renames(lower(ragged)), says("only a module pass may"));
  const Pass skips = module_pass({"skips", 0, {"hoist_invariants"}}, std::identity());
  CHECK_THROWS_WITH(lowered_with({.config = {{"lower.add_passes", PhasedPasses{{0, skips}}}}}),
                    says("partition_loops is too late"));
}

TEST_CASE("a user's split of a vectorized loop reads no more of an accumulator than it has") {
  const auto in_sixes = [](const ir::Function& function, const ir::Stmt& stmt) {
    if (!ir::as<ir::Loop>(stmt) || stmt.loop_kind() != ir::LoopKind::vectorized) {
      return stmt;
    }
    const ir::Var outer = function.make_var("outer");
    const ir::Var inner = function.make_var("inner");
    const ir::Expr i = ir::Expr(outer) * 6 + inner;
    const ir::Stmt one = branch(i < stmt.extent(), substitute(stmt.body(), {{stmt.var(), i}}));
    return loop(ir::LoopKind::serial, outer, floordiv(stmt.extent() + 5, 6),
                loop(stmt.loop_kind(), inner, 6, one, stmt.manner()));
  };
  for (const Tail tail : {Tail::guard, Tail::masked}) {
    const std::string text = lowered_with(rewriting_at(0, in_sixes), [=](Schedule& s) {
      s.args(A, S);
      const auto [blocks, lanes] = s[S].split(s[S].axis(0), 8, tail);
      s[S].reorder(blocks, k, lanes).vectorize(lanes).cache_write(blocks);
    });
    CHECK((text.find(" of 4]") != std::string::npos) == (tail == Tail::masked));
  }
}

TEST_CASE("a condition on constants alone belongs to the function that they came from") {
  const auto tested = [](const ir::Function& /*function*/, const ir::Stmt& stmt) {
    return ir::as<ir::Store>(stmt) ? branch(stmt.value() > 1e9, {}, stmt) : stmt;
  };
  CHECK_THAT(lowered_with(rewriting_at(0, tested), [](Schedule& s) { s.args(A, S); }),
             says("< 0.0:"));
}
