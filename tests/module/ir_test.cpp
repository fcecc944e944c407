// The IR in users' hands: reading it, rewriting it, comparing it and verifying it.
#include <set>
#include <string>
#include <vector>

#include "blur_plan.hpp"
#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;
using ir::ExprKind;
using ir::LoopKind;
using ir::StmtKind;

namespace {

/// B[i] = A[i] * factor, over `size` elements.
ir::Function scaled(const std::string& prefix, float factor = 2, int size = 8) {
  const auto plan = [&](Schedule& s) {
    const auto A = placeholder<float>(prefix + "A", size);
    const auto B = compute(prefix + "B", shape(size), [&](auto i) { return A(i) * factor; });
    s.args(A, B);
    s[B].rename(s[B].axis(0), prefix + "i");
  };
  return lower(plan, "scaled", cpu::avx2()).only();
}

std::vector<float> run(const ir::Function& function) {
  std::vector<float> b(8, -1);
  interpret(function)(view(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8}), view(b));
  return b;
}

}  // namespace

TEST_CASE("a module holds functions by name, and refuses a name twice") {
  Module module = lower(blur::plan, "blur");
  module.add(lower(gemm_plan<float>, "gemm"));
  CHECK_THROWS_WITH(module.add(Module(scaled("")).add(lower(blur::plan, "gemm"))),
                    says("already has a function named gemm"));
  CHECK(module.size() == 2);
  CHECK_THROWS_WITH(module["scaled"], says("it has [blur, gemm]"));
  CHECK_THROWS_WITH(interpret(module), says("has 2 functions"));

  module.replace(module["blur"].with_attribute("radius", 1));
  const ir::Function blur = module["blur"];
  CHECK(std::get<std::int64_t>(blur.attributes().at("radius")) == 1);
  CHECK(blur.parameters()[1].kind == ParameterKind::output);
  CHECK(blur.buffers().back().name() == "bx");
  CHECK(blur.buffers().back().storage() == ir::Storage::task_workspace);
  CHECK(to_string(blur.buffers()[0].extents()[0]) == "H + 2");
}

TEST_CASE("nodes are read through accessors that check their kind") {
  const ir::Stmt loop = scaled("").body();
  CHECK(loop.loop_kind() == LoopKind::serial);
  CHECK(loop.extent().integer() == 8);
  const ir::Expr product = loop.body().value();
  CHECK(product.operands()[0].buffer().name() == "A");
  CHECK(product.operands()[0].operands()[0].var() == loop.var());
  CHECK(product.operands()[1].real() == 2);
  const ir::Expr index = ir::Expr(loop.var()) * 3 + 1;
  CHECK((index.scales() == std::vector<std::int64_t>{3} && index.offset() == 1));
  CHECK_THROWS_WITH(loop.value(), says("value() does not apply"));
  CHECK_THROWS_WITH(product.integer(), says("integer() does not apply"));
  CHECK_THROWS_WITH(product + index, says("+ mixes float and index"));
  CHECK_THROWS_WITH(product + scaled("").body().body().value(), says("unrelated functions"));
}

TEST_CASE("visitors see statements outside in, and each expression once") {
  std::vector<StmtKind> statements;
  std::vector<std::string> expressions;
  const ir::Stmt body = scaled("").body();
  for_each_stmt(body, [&](const ir::Stmt& stmt) { statements.push_back(stmt.kind()); });
  for_each_expr(body, [&](const ir::Expr& expr) { expressions.push_back(to_string(expr)); });
  CHECK(statements == std::vector{StmtKind::loop, StmtKind::store});
  CHECK(expressions == std::vector<std::string>{"8", "i", "A[i]", "2.0", "A[i] * 2.0"});
}

TEST_CASE("a rewriter changes what a kernel computes, vectors included") {
  const ir::Function gemm = lower(gemm_plan<float>, cpu::avx2()).only();
  const auto unchanged = [](const auto& node) { return node; };
  CHECK(rewrite_exprs(gemm.body(), unchanged).same_as(gemm.body()));
  CHECK(rewrite_stmts(gemm.body(), unchanged).same_as(gemm.body()));

  const ir::Function capped = gemm.with_body(rewrite_stmts(gemm.body(), [](const ir::Stmt& stmt) {
    const bool writes_c = stmt.kind() == StmtKind::store && stmt.target().buffer().name() == "C";
    return writes_c ? store(stmt.target(), min(stmt.value(), 5)) : stmt;
  }));
  const std::vector<float> ones(std::size_t{9} * 19, 1);
  std::vector<float> c(19);
  interpret(capped)(view(ones, 1, 9), view(ones, 9, 19), view(c, 1, 19));
  CHECK(c == std::vector<float>(19, 5));
  CHECK_THROWS_WITH(
      rewrite_exprs(gemm.body(), [](const ir::Expr& e) { return cast(DataType::int32, e); }),
      says("a replacement must be"));
}

TEST_CASE("substitution is simultaneous, and simplifies") {
  const ir::Function function = lower(blur::plan).only();
  const ir::Var h = function.dims()[0];
  const ir::Var w = function.dims()[1];
  const ir::Expr index = ir::Expr(h) * 2 + w;
  CHECK(to_string(substitute(index, {{h, w}, {w, h}})) == "H + W * 2");
  CHECK(substitute(index, {{h, 3}, {w, 1}}).integer() == 7);
}

TEST_CASE("a loop with a new extent does not keep its variable's old range") {
  const ir::Function function = scaled("");
  const ir::Stmt half = loop(LoopKind::unrolled, function.body().var(), 4, function.body().body());
  CHECK_THROWS_WITH(loop(static_cast<LoopKind>(99), half.var(), 4, half.body()),
                    says("no value of LoopKind"));
  CHECK(run(function.with_body(half)) == std::vector<float>{2, 4, 6, 8, -1, -1, -1, -1});

  const ir::Stmt whole =
      rewrite_exprs(half, [&](const ir::Expr& e) { return e.same_as(half.extent()) ? 8 : e; });
  const ir::Stmt guarded =
      loop(LoopKind::serial, whole.var(), 8, branch(ir::Expr(whole.var()) < 6, whole.body()));
  CHECK(run(function.with_body(guarded)) == std::vector<float>{2, 4, 6, 8, 10, 12, -1, -1});
}

TEST_CASE("a guard that a user writes is not proved away by the loop's old extent") {
  const ir::Function function = scaled("");
  const ir::Stmt old = function.body();
  const ir::Stmt guarded = branch(ir::Expr(old.var()) < old.extent(), old.body());
  CHECK(run(function.with_body(loop(LoopKind::serial, old.var(), 11, guarded))) == run(function));

  const ir::Var outer = function.make_var("outer");
  const ir::Var inner = function.make_var("inner");
  const ir::Stmt tile = substitute(guarded, {{old.var(), ir::Expr(outer) * 3 + inner}});
  CHECK(run(function.with_body(loop(LoopKind::serial, outer, 3,
                                    loop(LoopKind::unrolled, inner, 3, tile)))) == run(function));
}

TEST_CASE("what a node dissolves into is not rewritten again") {
  const ir::Function function = scaled("");
  const ir::Expr i = function.body().var();
  const ir::Buffer A = function.buffers()[0];
  const auto step = [&](const ir::Expr& e) { return e.same_as(i) ? e + 1 : e; };
  CHECK(to_string(rewrite_exprs(A.load(max(0, i - 1)), step)) == "A[max(0, i)]");

  const ir::Expr small = i < 3;
  const auto shift = [&](const ir::Expr& e) {
    const ir::Expr other = e.kind() == ExprKind::load ? A.load(e.operands()[0] + 1) : e;
    return e.same_as(small) ? true : other;
  };
  CHECK(to_string(rewrite_exprs(select(small, A.load(i), 0), shift)) == "A[i + 1]");
}

TEST_CASE("a new body may share its nodes") {
  const ir::Function function = scaled("");
  const ir::Stmt old = function.body();
  ir::Expr value = old.body().value();
  for (int level = 0; level < 200; ++level) {
    value = (value + value) * 0.5;
  }
  CHECK(run(function.with_body(loop(LoopKind::serial, old.var(), 8,
                                    store(old.body().target(), value)))) == run(function));
}

TEST_CASE("equality and hashing ignore names, and nothing else") {
  const ir::Function function = scaled("");
  CHECK(structural_equal(function, scaled("other.")));
  CHECK(structural_hash(function) == structural_hash(scaled("other.").clone()));
  CHECK(structural_equal(function.body(), scaled("other.").body()));
  for (const ir::Function& different :
       {scaled("", 3), scaled("", 2, 9), function.with_attribute("a", true),
        function.with_body({})}) {
    CHECK_FALSE(structural_equal(function, different));
    CHECK(structural_hash(function) != structural_hash(different));
  }
  CHECK_FALSE(structural_equal(scaled("", 0.0F), scaled("", -0.0F)));
  CHECK_FALSE(structural_equal(Module(function), Module(function.with_name("renamed"))));

  const ir::Var x = function.make_var("x");
  const ir::Var y = function.make_var("y");
  CHECK_FALSE(structural_equal(ir::Expr(x) + 1, ir::Expr(y) + 1));
  CHECK_FALSE(structural_equal(function.buffers()[0].load(x), function.buffers()[1].load(x)));
  CHECK(structural_equal(ir::Expr(x) + 1, ir::Expr(scaled("").make_var("z")) + 1));
  CHECK(std::set{x, y, x}.size() == 2);
  const auto nest = [&](const ir::Var& outer, const ir::Var& inner, const ir::Expr& offset) {
    const ir::Stmt fill = store(function.buffers()[1].load(offset), 0);
    return loop(LoopKind::serial, outer, 2, loop(LoopKind::serial, inner, 2, fill));
  };
  CHECK(structural_equal(nest(x, y, ir::Expr(x) * 2 + y), nest(y, x, ir::Expr(y) * 2 + x)));
  CHECK_FALSE(structural_equal(nest(x, y, ir::Expr(x) * 2 + y), nest(y, x, ir::Expr(x) * 2 + y)));
}

TEST_CASE("the verifier says what is wrong, and back ends ask it") {
  const ir::Function function = scaled("");
  const ir::Stmt body = function.body();
  const ir::Var j = function.make_var("j");
  const auto check_refused = [&](const ir::Function& wrong, const char* reason) {
    CHECK_THROWS_WITH(verify(wrong), says(reason));
    CHECK_THROWS_WITH(interpret(wrong), says(reason));
    CHECK_THROWS_WITH(emit_cpp(wrong), says(reason));
    CHECK_THROWS_WITH(to_json(wrong), says(reason));
  };
  const auto around = [&](LoopKind kind, int extent, const ir::Stmt& inside) {
    return function.with_body(loop(kind, j, extent, inside));
  };
  check_refused(function.with_body(body.body()), "i is used outside its scope");
  check_refused(function.with_body(store(function.buffers()[0].load(0), 1)),
                "writes to the input A");
  check_refused(function.with_body(let(j, 0, let(j, 1, body))), "j is bound again");
  check_refused(around(LoopKind::unrolled, 2000, body), "must be a constant from 1 to 1024");
  check_refused(around(LoopKind::vectorized, 8, body), "loop j is vectorized");
  check_refused(around(LoopKind::parallel, 2, loop(LoopKind::parallel, body.var(), 8, body.body())),
                "inside another parallel loop");

  const ir::Function blur = lower(blur::plan).only();
  check_refused(blur.with_body(blur.body().body().body()), "is used outside");
  check_refused(blur.with_body(loop(LoopKind::serial, blur.body().var(), blur.body().extent(),
                                    blur.body().body())),
                "bx is allocated outside a parallel loop");
}
