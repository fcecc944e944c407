// Copies of a module share their nodes, and threads use them as if they did not.
#include <concepts>
#include <future>
#include <string>
#include <vector>

#include "blur_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

constexpr int thread_count = 3;

/// Whether `work(thread)` holds on each of several threads at once.
template <std::predicate<int> Work>
bool holds_on_threads(const Work& work) {
  std::vector<std::future<bool>> results;
  results.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread) {
    results.push_back(std::async(std::launch::async, work, thread));
  }
  bool holds = true;
  for (std::future<bool>& result : results) {
    holds = result.get() && holds;
  }
  return holds;
}

/// Builds every kind of thing that an arena holds: expressions, statements, variables and labels.
ir::Function shifted(const ir::Function& function, int amount) {
  const ir::Stmt body = rewrite_stmts(function.body(), [&](const ir::Stmt& stmt) {
    if (stmt.kind() != ir::StmtKind::store) {
      return stmt;
    }
    const ir::Var var = function.make_var("amount", DataType::float32);
    return annotation(std::to_string(amount), amount,
                      let(var, amount, store(stmt.target(), stmt.value() + ir::Expr(var))));
  });
  return function.with_body(body);
}

}  // namespace

TEST_CASE("threads run passes on their own copies of one module") {
  const Module module = lower(blur::plan, cpu::generic());
  const Module apart = module.only().clone();
  const auto works = [&](int thread) {
    bool is_right = true;
    for (int round = 0; round < 20; ++round) {
      const Pass pass = function_pass({"shift"}, [&](const ir::Function& function) {
        return shifted(function, (100 * thread) + round);
      });
      is_right = is_right && structural_equal(pass(Module(module)), pass(apart.only().clone()));
    }
    return is_right;
  };
  CHECK(holds_on_threads(works));
}

TEST_CASE("threads print, save, emit and run a module while another builds nodes") {
  const harness::Lowered blur(blur::plan, cpu::generic());
  const Module module = blur.function();
  const std::string text = to_string(module);
  const std::string source = emit_cpp(module);
  const auto works = [&](int thread) {
    for (int round = 0; thread == 0 && round < 100; ++round) {
      verify(shifted(module.only(), round));
    }
    return to_string(module) == text && emit_cpp(module) == source &&
           structural_equal(module_from_json(to_json(module)), module) &&
           !ir::fields(module.only().body()).empty() &&
           blur.agrees(interpret(module), {{"H", 3}, {"W", 9}});
  };
  CHECK(holds_on_threads(works));
}

TEST_CASE("threads finish lowering their own copies of one function") {
  Module early;
  const Pass keep = module_pass({"keep"}, [&](const Module& module) { return early = module; });
  const Module finished = [&] {
    const PassContext context({.config = {{"lower.add_passes", PhasedPasses{{0, keep}}}}});
    return lower(blur::plan, cpu::avx2());
  }();
  CHECK(holds_on_threads(
      [&](int /*thread*/) { return structural_equal(get_pass("lower")(early), finished); }));
}

TEST_CASE("a visitor can wait for threads that use the same function") {
  const ir::Function function = lower(blur::plan, cpu::generic()).only();
  const auto elsewhere = [](const auto& node) {
    std::async(std::launch::async, [&] { return to_string(node); }).get();
    return node;
  };
  int visits = 0;
  for_each_expr(function.body(), [&](const ir::Expr& expr) {
    elsewhere(expr);
    ++visits;
  });
  CHECK(visits > 10);
  CHECK(rewrite_exprs(function.body(), elsewhere).same_as(function.body()));
  CHECK(rewrite_stmts(function.body(), elsewhere).same_as(function.body()));
}
