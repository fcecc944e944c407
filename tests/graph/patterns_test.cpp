#include <string>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;
using graph::parse;
using graph::PatternPass;
namespace p = graph::pattern;

namespace {

graph::Module module_of(const std::string& body) {
  return parse("def @main(%x: Tensor[(2, 3), float32], %y: Tensor[(3), float32]) {" + body + '}');
}

void check_rewrites(const Pass& pass, const std::string& before, const std::string& after) {
  const graph::Module changed = pass(module_of(before));
  INFO(to_string(changed));
  CHECK(structural_equal(changed, graph::InferType()(module_of(after))));
}

/// Registers a pass for as long as it lives, and then puts the settings back.
struct Registered {
  explicit Registered(const PatternPass& given) : pass(graph::register_pass(given)) {}
  Registered(const Registered&) = delete;
  Registered& operator=(const Registered&) = delete;
  ~Registered() {
    graph::unregister_pass(pass);
    graph::set_renorm(true);
    graph::set_reopt(true);
  }

  PatternPass pass;
};

PatternPass swap(const std::string& from, const std::string& to,
                 graph::PatternOptions options = {}) {
  const p::Pattern x = p::any();
  return {from + " to " + to, p::call(from, {x}), p::call(to, {x}), options};
}

}  // namespace

TEST_CASE("a registered pass is in every build, until it is unregistered") {
  const graph::Module module =
      parse("def @main(%x: Tensor[(3), float32]) { let %y = %x * 2f; nn.softmax(%y) }");
  const graph::Value before = build_checked(module)(counting({3}, -1));
  for (const bool by_name : {true, false}) {
    const PatternPass handle = graph::register_pass(swap("nn.softmax", "nn.relu"));
    PassTimer timer;
    const PassContext context({.instruments = {timer}});
    CHECK(to_string(build_checked(module)(counting({3}, -1))) == "[0f, 0f, 2f]");
    CHECK_THAT(timer.render(), says("nn.softmax to nn.relu"));
    CHECK_THROWS_WITH(graph::register_pass(handle), says("registered already"));
    CHECK_FALSE(graph::unregister_pass(swap("nn.softmax", "nn.relu")));
    CHECK((by_name ? graph::unregister_pass("nn.softmax to nn.relu")
                   : graph::unregister_pass(handle)));
    CHECK(build_checked(module)(counting({3}, -1)) == before);
  }
  CHECK_FALSE(graph::unregister_pass("InferType"));
}

TEST_CASE("each kind of pattern matches what it should") {
  const p::Pattern a = p::any();
  const p::Pattern b = p::any();
  check_rewrites(PatternPass("twice", p::call("add", {a, a}),
                             p::call("multiply", {a, p::new_tensor(graph::Tensor(2.0F))})),
                 "(%x + %x, %x + %y, -%x + -%x, 1f + 1f)",
                 "(%x * 2f, %x + %y, -%x + -%x, 1f * 2f)");
  const p::Pattern one = p::constant(graph::Tensor(1.0F));
  check_rewrites(
      PatternPass("one", p::one_of({p::call("multiply", {a, one}), p::call("multiply", {one, a})}),
                  a),
      "(%x * 1f, 1f * -%y, %x * 2f)", "(%x, -%y, %x * 2f)");
  check_rewrites(PatternPass("not", p::call("abs", {p::none_of({p::op("exp"), p::constant()})}),
                             p::new_tensor(counting({}))),
                 "(abs(exp(1f)), abs(1f), abs(-sum(%y)))", "(abs(exp(1f)), abs(1f), 0f)");
  const p::Pattern extreme = p::one_of({p::op("max"), p::op("min")});
  const p::Pattern relu = p::op("nn.relu");
  check_rewrites(PatternPass("commute", extreme(relu(a)), relu(extreme(a))),
                 "(max(nn.relu(%x), axis=0), min(nn.relu(%x)), sum(nn.relu(%x)))",
                 "(nn.relu(max(%x, axis=0)), nn.relu(min(%x)), sum(nn.relu(%x)))");
  check_rewrites(PatternPass("same", extreme(extreme(a)), p::call("max", {a})),
                 "(max(max(%x, axis=0)), max(min(%x, axis=0)))", "(max(%x), max(min(%x, axis=0)))");
  // The first choice binds b, and must be undone.
  check_rewrites(PatternPass("back",
                             p::call("add", {p::one_of({p::call("subtract", {b, p::any()}),
                                                        p::call("subtract", {p::any(), b})}),
                                             b}),
                             b),
                 "(%y - -%y) + %y + ((-%y - %y) + %y)", "%y + %y");
}

TEST_CASE("conditions narrow a pattern") {
  const p::Pattern a = p::any();
  const p::Pattern b = p::any();
  const auto erase = [&](const p::Pattern& pattern) { return PatternPass("erase", pattern, a); };
  check_rewrites(erase(p::call("nn.softmax", {a}, {{"axis", -1}})),
                 "(nn.softmax(%x), nn.softmax(%x, axis=0))", "(%x, nn.softmax(%x, axis=0))");
  check_rewrites(erase(p::op("nn.leaky_relu").with_attribute("alpha", 1)(a)),
                 "(nn.leaky_relu(%x, alpha=1f), nn.leaky_relu(%x, alpha=0.01))",
                 "(%x, nn.leaky_relu(%x, alpha=0.01))");
  check_rewrites(erase(p::call("negative", {a.with_element_type(DataType::int32)})),
                 "(-(1), -(1f))", "(1, -(1f))");
  check_rewrites(erase(p::call("negative", {a}).with_type(graph::tensor_type<float>({3}))),
                 "(-%x, -%y)", "(-%x, %y)");
  check_rewrites(erase(p::call("negative", {a.where([](const graph::Expr& each) {
                                 return each.kind() == graph::ExprKind::variable;
                               })})),
                 "-exp(-%x)", "-exp(%x)");
  const graph::Extent n = graph::Extent::symbol("n");
  check_rewrites(
      erase(p::call("add", {a.with_shape({n - 1, graph::Extent::any()}), b.with_shape({n})})),
      "(%x + %y, concatenate((%x, %x)) + %y)", "(%x, concatenate((%x, %x)) + %y)");
}

TEST_CASE("a pattern has several outputs") {
  const p::Pattern a = p::any();
  const p::Pattern both =
      p::call("split",
              {p::call("exp", {p::call("concatenate", {p::tuple({a, p::call("negative", {a})})})})},
              {{"indices_or_sections", 2}});
  const PatternPass pass("pair", p::outputs({p::call("sinh", {a}), p::call("cosh", {a})}),
                         p::outputs({both[0], both[1]}));
  check_rewrites(
      pass, "cosh(%y) * sinh(%y) + sinh(%x)",
      "%0 = split(exp(concatenate((%y, -%y))), indices_or_sections=2); %0.1 * %0.0 + sinh(%x)");
  check_rewrites(pass, "(cosh(%y), if (True) { sinh(%y) } else { %y })",
                 "(cosh(%y), if (True) { sinh(%y) } else { %y })");

  // Here the second input is made from the first output.
  const p::Pattern b = p::any();
  const PatternPass cyclic("cyclic", p::outputs({p::call("sinh", {a}), p::call("cosh", {b})}),
                           p::outputs({b, a}));
  check_rewrites(cyclic, "cosh(-sinh(%y))", "cosh(-sinh(%y))");
}

TEST_CASE("a function makes the replacement") {
  const p::Pattern a = p::any();
  const p::Pattern divisor = p::constant();
  const PatternPass pass("reciprocal", p::call("divide", {a, divisor}), [&](const p::Match& match) {
    const auto value = match[divisor].tensor().scalar<float>();
    return value == 0 ? graph::Expr() : graph::if_else(true, match[a] * (1 / value), match[a]);
  });
  check_rewrites(pass, "(%x / 4f, %x / 0f)",
                 "({ let %r = if (True) { %x * 0.25f } else { %x }; %r }, %x / 0f)");
}

TEST_CASE("a pass runs until nothing changes, or once") {
  const p::Pattern a = p::any();
  const p::Pattern pattern = p::call("exp", {p::call("negative", {a})});
  const p::Pattern replacement = p::call("negative", {p::call("exp", {a})});
  check_rewrites(PatternPass("sink", pattern, replacement), "exp(-(-(-%x)))", "-(-(-exp(%x)))");
  check_rewrites(PatternPass("sink", pattern, replacement, {.run_only_once = true}),
                 "exp(-(-(-%x)))", "-exp(-(-%x))");
  CHECK_THROWS_WITH(swap("exp", "exp")(module_of("exp(%x)")),
                    says("the pattern pass exp to exp: it has not settled"));
  const p::Pattern doubled = p::call("add", {p::call("exp", {a}), p::call("exp", {a})});
  CHECK_THROWS_WITH(PatternPass("grow", p::call("exp", {a}), doubled)(module_of("exp(%x)")),
                    says("grow: it has not settled"));
}

TEST_CASE("requires_grad says whether the gradient follows a rewrite") {
  const graph::Module module = parse("def @main(%x: float32) { exp(%x) }");
  for (const bool requires_grad : {true, false}) {
    const Registered registered(swap("exp", "negative", {.requires_grad = requires_grad}));
    const graph::Module built = graph::optimize(module, {.gradient = graph::Gradient()});
    CHECK(to_string(graph::evaluate(built, 0.0F)) ==
          (requires_grad ? "(-0f, (-1f,))" : "(-0f, (1f,))"));
  }
}

TEST_CASE("a new parameter is made for each match, or shared") {
  const p::Pattern a = p::any();
  const p::Pattern scale = p::new_parameter("scale", graph::Tensor(10.0F));
  const Registered first(
      PatternPass("first", p::call("abs", {a}), p::call("multiply", {a, scale})));
  const graph::Module module = parse("def @main(%x: float32) { abs(%x) + abs(%x + 1f) + exp(%x) }");
  const auto count = [&] { return graph::optimize(module).function().parameters().size() - 1; };
  CHECK(count() == 2);
  check_round_trip(graph::optimize(module));
  CHECK(build_checked(module)(0.0F).scalar<float>() == 11);
  CHECK(build_checked(module)(0.0F, 2.0F, 3.0F).scalar<float>() == 4);

  graph::gen_new_parameter(scale);
  CHECK(count() == 1);
  const Registered second(PatternPass("second", p::call("exp", {a}), p::call("add", {a, scale})));
  CHECK(count() == 1);
  CHECK(build_checked(module)(0.0F, 2.0F).scalar<float>() == 4);
  graph::cancel_new_parameter(scale);
  CHECK(count() == 3);
  CHECK_THROWS_WITH(first.pass(parse("def @f() { abs(1f) } def @main() { @f() }")),
                    says("a function that is not @main"));
}

TEST_CASE("set_renorm and set_reopt say what follows a rewrite") {
  const p::Pattern a = p::any();
  const Registered registered(
      PatternPass("fix", p::call("copy", {a}), p::new_tensor(counting({3}))));
  const graph::Module module = parse("def @main(%x: Tensor[(?), float32]) { -copy(%x) }");
  CHECK(to_string(registered.pass(module).function().body().checked_type()) ==
        "Tensor[(3), float32]");
  graph::set_renorm(false);
  CHECK(to_string(registered.pass(module).function().body().checked_type()) ==
        "Tensor[(?), float32]");

  CHECK(build_checked(module).report().kernels == 0);
  graph::set_reopt(false);
  CHECK(build_checked(module).report().kernels == 1);
}

TEST_CASE("a replacement that is unbound, or of the wrong type, is refused") {
  const p::Pattern a = p::any();
  const p::Pattern b = p::any();
  CHECK_THROWS_WITH(
      PatternPass("bad", p::call("exp", {a}), b),
      says("the pattern pass bad: the replacement has a pattern that a match may leave unbound"));
  CHECK_THROWS_WITH(PatternPass("bad", p::one_of({p::call("exp", {a}), p::call("log", {b})}), a),
                    says("unbound"));
  CHECK_THROWS_WITH(PatternPass("bad", p::new_tensor(counting({1})), a), says("match nothing"));
  CHECK_THROWS_WITH(PatternPass("bad", p::outputs({a, b}), a), says("the same number of outputs"));
  CHECK_THROWS_WITH(swap("exp", "sum")(module_of("exp(%y)")),
                    says("1:67: the pattern pass exp to sum: the replacement has the type float32, "
                         "and what it replaces Tensor[(3), float32]"));
  const PatternPass hidden("hidden", p::call("exp", {a}), [&](const p::Match& match) {
    return graph::if_else(true, graph::op("sum", {match[a]}), 0.0F);
  });
  CHECK_THROWS_WITH(hidden(module_of("exp(%y) + %y")),
                    says("the pattern pass hidden") && says("has the type float32"));
  CHECK_THROWS_WITH(p::op("nn.rleu"), says("the nearest is nn.relu"));
  CHECK_THROWS_WITH(p::call("sum", {a}, {{"axes", 0}}), says("sum has no attribute axes"));
  CHECK_THROWS_WITH(swap("exp", "nothing")(module_of("exp(%y)")),
                    says("no custom operator named nothing"));
}
