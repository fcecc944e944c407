// What the interpreter catches, and what the reference promises.
#include <functional>
#include <vector>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using ir::StmtKind;

namespace {

using Rewrite = std::function<ir::Stmt(const ir::Stmt&)>;

/// Runs A → P → Q on 3×4 elements, after `rewrite` of each statement.
void run_rewritten(const Rewrite& rewrite) {
  const ir::Function function = lower([](Schedule& s) { s.args(A, Q); }).only();
  std::vector<float> q(12);
  interpret(function.with_body(rewrite_stmts(function.body(), rewrite)))(
      view(std::vector<float>(12), 3, 4), view(q, 3, 4));
}

Rewrite on_store_to(const std::string& name, const Rewrite& rewrite) {
  return [=](const ir::Stmt& stmt) {
    return stmt.kind() == StmtKind::store && stmt.target().buffer().name() == name ? rewrite(stmt)
                                                                                   : stmt;
  };
}

ir::Expr shifted(const ir::Expr& load, int distance) {
  return load.buffer().load(load.operands()[0] + distance);
}

}  // namespace

TEST_CASE("the interpreter catches an access out of range") {
  CHECK_THROWS_WITH(run_rewritten(on_store_to(
                        "P", [](const ir::Stmt& s) { return store(shifted(s.target(), 1), 0); })),
                    says("is out of range, at offset 12"));
  CHECK_THROWS_AS(run_rewritten(on_store_to(
                      "Q", [](const ir::Stmt& s) { return store(shifted(s.target(), -1), 0); })),
                  Fault);
}

TEST_CASE("it catches a read past the end of a row, though the next row lies there") {
  CHECK_THROWS_WITH(
      run_rewritten(on_store_to(
          "P", [](const ir::Stmt& s) { return store(s.target(), s.value().buffer().load(4)); })),
      "A[4] is out of range");
}

TEST_CASE("it catches a read of scratch or of an output that has not been written") {
  CHECK_THROWS_WITH(run_rewritten(on_store_to("P", [](const ir::Stmt&) { return ir::Stmt(); })),
                    says("is read before it is written"));
  CHECK_THROWS_WITH(run_rewritten(on_store_to(
                        "Q", [](const ir::Stmt& s) { return store(s.target(), s.target()); })),
                    says("is read before it is written"));
}

TEST_CASE("it catches a race in a parallel loop") {
  const ir::Function function = lower([](Schedule& s) { s.args(A, S); }).only();
  const ir::Stmt racy = rewrite_stmts(function.body(), [](const ir::Stmt& s) {
    const bool reduces = s.kind() == StmtKind::loop && s.var().name() == "k.step";
    return reduces ? loop(ir::LoopKind::parallel, s.var(), s.extent(), s.body()) : s;
  });
  std::vector<float> sums(3);
  CHECK_THROWS_WITH(
      interpret(function.with_body(racy))(view(std::vector<float>(12), 3, 4), view(sums)),
      says("by one iteration of a parallel loop"));
}

TEST_CASE("the reference sums floats in double") {
  const std::vector<float> terms{1e8F, 1, 1, 1, -1e8F};
  const auto plan = [](Schedule& s) { s.args(A, S); };
  std::vector<float> total(1);
  reference(plan)(view(terms, 1, 5), view(total));
  CHECK(total[0] == 3);
  interpret(plan)(view(terms, 1, 5), view(total));
  CHECK(total[0] == 0);
}
