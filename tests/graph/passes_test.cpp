#include <cstdint>
#include <string>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;
using graph::Expr;
using graph::parse;

namespace {

std::string function_of(const std::string& body) {
  return "def @main(%x: Tensor[(4, 4), float32], %c: bool) {" + body + '}';
}

void check_gives(const char* pass, const std::string& before, const std::string& after) {
  const graph::Module changed =
      graph::InferType()(graph::run_pass(pass, parse(function_of(before))));
  INFO(to_string(changed));
  CHECK(structural_equal(changed.function(), typed(function_of(after)).function()));
}

/// The operators of each kernel.
std::string groups_of(const std::string& body, std::int64_t limit = 0) {
  std::string text;
  graph::visit(graph::FuseOps(limit)(parse(function_of(body))).function(), [&](const Expr& expr) {
    if (expr.kind() == graph::ExprKind::function && expr.attributes().contains("Primitive")) {
      graph::visit(expr, [&](const Expr& inner) {
        text += inner.kind() == graph::ExprKind::operator_call ? inner.name() + ' ' : "";
      });
      text += "| ";
    }
  });
  return text;
}

struct Recorder {
  std::vector<std::string> vetoed{};
  std::vector<std::string> events{};

  void enter_pass_ctx() { events.emplace_back("enter"); }
  void exit_pass_ctx() { events.emplace_back("exit"); }
  bool should_run(const AnyModule& /*module*/, const PassInfo& info) const {
    return std::ranges::count(vetoed, info.name) == 0;
  }
  void run_before_pass(const AnyModule& /*module*/, const PassInfo& info) {
    events.push_back("before " + info.name);
  }
  void run_after_pass(const AnyModule& /*module*/, const PassInfo& info) {
    events.push_back("after " + info.name);
  }
};

}  // namespace

TEST_CASE("instruments see the passes on graphs") {
  const graph::Module module = parse(function_of("%x * %x + %x"));
  const Sequential three{graph::AnnotateSpans(), graph::ToANormalForm(), graph::InferType()};
  {
    PassTimer timer;
    const PassContext context({.instruments = {timer, verify_each_pass()}});
    three(module);
    CHECK_THAT(timer.render(), says("AnnotateSpans") && says("ToANormalForm") && says("InferType"));
  }
  for (const bool is_alone : {false, true}) {
    Recorder recorder{{"AnnotateSpans", "ToANormalForm"}};
    {
      const PassContext context({.instruments = {recorder}});
      is_alone ? get_pass("InferType")(module) : three(module);
    }
    CHECK(recorder.events ==
          std::vector<std::string>{"enter", "before InferType", "after InferType", "exit"});
  }
  CHECK_THROWS_WITH(graph::run_pass("InferTypes", module), says("the nearest is InferType"));
}

TEST_CASE("a user's pass works on each function of a graph") {
  const Pass negate = function_pass<graph::Module>({"negate"}, [](const graph::Definition& each) {
    return each.with_function(each.function().with_children({-each.function().body()}));
  });
  CHECK(to_string(graph::evaluate(negate(parse("def @f() { 1 } def @main() { @f() - 2 }")))) ==
        "3");
}

TEST_CASE("AnnotateSpans gives each node its place in the printed text") {
  const Expr x = graph::var("x");
  const graph::Module module = graph::AnnotateSpans()(graph::Module(-(x * counting({2}))));
  const graph::Span span = module.function().body().arguments()[0].span();
  CHECK(span.show("here") ==
        "<printed>:4:8: here\n  %0 = multiply(%x, meta[relay.Constant][0]);\n       ^");
}

TEST_CASE("the normal forms keep each node where it is computed") {
  const std::string shared = "%0 = -%x; %1 = exp(%x); if (%c) { %0 + %1 * %1 } else { %0 }";
  const std::string bound =
      "let %a = -%x; let %r = if (%c) { let %b = exp(%x); let %d = %b * %b; let %e = %a + %d; %e } "
      "else { %a }; %r";
  check_gives("ToANormalForm", shared, bound);
  check_gives("ToANormalForm", bound, bound);
  check_gives("ToANormalForm", "-(let %y = -%x; %y)", "let %y = -%x; let %z = -%y; %z");
  check_gives("ToGraphNormalForm", bound,
              "let %a = -%x; if (%c) { %1 = exp(%x); %a + %1 * %1 } else { %a }");
}

TEST_CASE("constants are folded") {
  check_gives("FoldConstant",
              "let %k = (1f + 2f, 4); if (%k.1 > 3) { %x * sum(stack((%k.0, %k.0))) } else { %x }",
              "%x * 6f");
  check_gives("FoldConstant", "(%x * 0f, 0f * inff < 1f, 1 / 0)", "(%x * 0f, False, 0)");
  check_gives("FoldConstant", "zeros(shape=[1000, 1000])", "zeros(shape=[1000, 1000])");
}

TEST_CASE("dead code goes") {
  check_gives(
      "DeadCodeElimination",
      "let %a = -%x; let %b = exp(%a); let %f = fn () -> bool { %f() }; let %d = %x + %x; %d",
      "let %d = %x + %x; %d");
  CHECK_FALSE(
      graph::RemoveUnusedFunctions()(parse("def @f() { 1 } def @main() { 2 }")).has_function("f"));
}

TEST_CASE("common subexpressions are computed once, and no earlier") {
  check_gives("EliminateCommonSubexpr", "exp(%x + 1f) * if (%c) { exp(%x + 1f) } else { %x + 2f }",
              "%0 = exp(%x + 1f); %0 * if (%c) { %0 } else { %x + 2f }");
  check_gives("EliminateCommonSubexpr", "let %a = -%x; let %b = -%x; exp(%a) + exp(%b)",
              "%0 = -%x; let %a = %0; let %b = %0; %1 = exp(%a); %1 + %1");
  for (const char* kept : {"if (%c) { -%x } else { -%x }", "(Cons(1, Nil), Cons(%c, Nil))",
                           "(%x * 0f, %x * -0f)", "(sum(%x, axis=0), sum(%x, axis=1))"}) {
    check_gives("EliminateCommonSubexpr", kept, kept);
  }
}

TEST_CASE("operators are fused") {
  check_gives("FuseOps", "%0 = exp(%x); %0 * (%0 + 1f)",
              "fn (%p: Tensor[(4, 4), float32], Primitive=1) { %0 = exp(%p); %0 * (%0 + 1f) }(%x)");
  CHECK(groups_of("-stop_fusion(exp(%x))") == "negative | exp | ");
  CHECK(groups_of("%0 = exp(%x); (-%0, abs(%0))") == "negative | exp | abs | ");
  CHECK(groups_of("nn.dense(nn.relu(nn.dense(transpose(%x), %x) + %x), %x)") ==
        "nn.dense | transpose nn.dense add nn.relu | ");
  CHECK(groups_of("%0 = %x - mean(%x); %0 / sqrt(mean(%0 * %0))") ==
        "mean subtract multiply mean sqrt divide | ");
  CHECK(groups_of("nn.softmax(nn.dense(%x, %x) * 2f)") == "nn.softmax | nn.dense multiply | ");
  CHECK(groups_of("%0 = split(%x, indices_or_sections=2); concatenate((-%0.1, %0.0))") ==
        "strided_slice negative strided_slice concatenate | ");
  CHECK(groups_of("%0 = -%x; if (%c) { exp(%0) } else { %0 }") == "exp | negative | ");
  CHECK(groups_of("-reshape(%x, newshape=[16])") == "negative | ");
  const std::string wide = "stop_fusion(%x) + stop_fusion(%x) + stop_fusion(%x)";
  CHECK(groups_of(wide, 4) == "add add | ");
  CHECK(groups_of(wide, 3) == "add | add | ");
}

TEST_CASE("SplitArgs cuts a wide concatenation into chunks") {
  std::vector<Expr> inputs;
  std::vector<graph::Value> arguments;
  for (int i = 0; i < 100; ++i) {
    inputs.push_back(graph::var("x", graph::tensor_type<float>({1, 1, 1, 3})));
    arguments.emplace_back(counting({1, 1, 1, 3}, 3 * i));
  }
  const graph::Module whole(graph::concatenate(inputs, 1));
  std::vector<Expr> chunks;
  for (auto next = inputs.begin(); const int size : {30, 30, 30, 10}) {
    chunks.push_back(graph::stop_fusion(graph::concatenate({next, next + size}, 1)));
    next += size;
  }
  const graph::Module split = graph::SplitArgs(31)(whole);
  CHECK(structural_equal(split, graph::Module(graph::concatenate(chunks, 1))));
  CHECK(structural_equal(graph::SplitArgs(-1)(whole), whole));
  CHECK(structural_equal(graph::run_pass("SplitArgs", whole), whole));
  CHECK_THROWS_WITH(graph::SplitArgs(2), says("give 3 or more"));

  const graph::Value expected = counting({1, 100, 1, 3});
  CHECK(graph::evaluate(whole, arguments) == expected);
  CHECK(graph::evaluate(split, arguments) == expected);

  const PassContext context({.config = {{"graph.argument_limit", std::int64_t{5}}}});
  CHECK(count_of(to_string(graph::run_pass("SplitArgs", whole)), "stop_fusion") == 25 + 7 + 2);
  const auto interpret_few = [](const Module& kernel) {
    if (kernel.only().parameters().size() > 5) {
      throw Error("too many arguments");
    }
    return interpret(kernel);
  };
  CHECK(graph::build(whole, {.builder = interpret_few}).call(arguments) == expected);
  CHECK(count_of(
            to_string(graph::run_pass(
                "SplitArgs",
                parse("let %t = split(ones(shape=[6]), indices_or_sections=6); concatenate(%t)"))),
            "stop_fusion") == 2);
}
