// Random settings for lowering, with passes of a user's that reshape loops and change no result.
#include <string>

#include "fuzz/plan.hpp"
#include "harness/random.hpp"

namespace fuzz {
namespace {

using namespace weft;

/// for i < n  →  for pair < (n + 1) / 2: for half < 2: let i = 2 * pair + half: if i < n
ir::Stmt in_pairs(const ir::Function& function, const ir::Loop& loop) {
  const ir::Var count = function.make_var("count");
  const ir::Var pair = function.make_var("pair");
  const ir::Var half = function.make_var("half");
  const ir::Expr iteration = ir::Expr(pair) * 2 + half;
  const ir::Stmt one = branch(iteration < ir::Expr(count), let(loop.var(), iteration, loop.body()));
  return let(count, loop.extent(),
             ir::loop(loop.loop_kind(), pair, floordiv(ir::Expr(count) + 1, 2),
                      ir::loop(ir::LoopKind::serial, half, 2, one)));
}

/// Cuts some of the serial and parallel loops.
Pass pair_loops(std::uint64_t seed) {
  return function_pass({"pair_loops"}, [=](const ir::Function& function) {
    harness::Random random(seed);
    return function.with_body(rewrite_stmts(function.body(), [&](const ir::Stmt& stmt) {
      const auto loop = ir::as<ir::Loop>(stmt);
      const bool can_cut = loop && (loop->loop_kind() == ir::LoopKind::serial ||
                                    loop->loop_kind() == ir::LoopKind::parallel);
      return can_cut && random.one_in(3) ? in_pairs(function, *loop) : stmt;
    }));
  });
}

}  // namespace

PassSettings random_settings(std::uint64_t seed) {
  harness::Random random(seed);
  PassSettings settings{.opt_level = random.pick({0, 1, 2, 2, 2, 3})};
  settings.instruments = {verify_each_pass()};
  for (const std::string& name : list_passes()) {
    if (!get_pass(name).info().is_essential && random.one_in(6)) {
      (random.one_in(3) ? settings.required_passes : settings.disabled_passes).push_back(name);
    }
  }
  PhasedPasses added;
  for (int phase = 0; phase < 4; ++phase) {
    if (random.one_in(3)) {
      added.push_back({phase, pair_loops(seed + static_cast<std::uint64_t>(phase))});
    }
  }
  settings.config = {{"lower.add_passes", added}, {"lower.keep_schedule_steps", random.one_in(16)}};
  return settings;
}

}  // namespace fuzz
