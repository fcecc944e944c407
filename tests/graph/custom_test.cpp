#include <cstring>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;
using graph::Attributes;
using graph::Expr;
using graph::Extent;
using graph::Symbolic;
using graph::Type;

namespace {

const Extent n = Extent::symbol("n");
const Extent m = Extent::symbol("m");

struct Declared {
  explicit Declared(const graph::CustomOperator& declaration) : name(declaration.name) {
    graph::register_operator(declaration);
  }
  Declared(const Declared&) = delete;
  Declared& operator=(const Declared&) = delete;
  ~Declared() { graph::unregister_operator(name); }

  std::string name;
};

std::vector<Type> same_types(const std::vector<Type>& inputs, const Attributes& /*attributes*/) {
  return inputs;
}

graph::CustomOperator identity() {
  return {.name = "identity",
          .inputs = graph::variadic,
          .outputs = [](int inputs, const Attributes&) { return inputs; },
          .infer_meta = same_types};
}

graph::Module first_of_identity() {
  return graph::Module(
      graph::custom("identity", {graph::var("a", graph::tensor_type<float>({1024})),
                                 graph::var("b", graph::tensor_type<float>({256}))})[0]);
}

/// Each element of a vector, times `factor`, plus the sum of another of its length.
graph::CustomOperator scale() {
  const auto compute = [](const te::Builder& builder, const std::vector<te::Tensor>& in,
                          const Attributes& attributes) {
    const te::Tensor total = ops::sum(in[1]);
    return std::vector{builder.compute("scaled", in[0].shape(), [&](const List<te::Value>& at) {
      return in[0](at) * attributes.at("factor").real() + total();
    })};
  };
  return {.name = "scale",
          .inputs = 2,
          .attributes = {{"factor", graph::AttributeKind::real, 2}},
          .signature = {{{{"T", {n}}, {"T", {n}}}, {{"T", {n}}}}},
          .compute = compute};
}

}  // namespace

TEST_CASE("a variadic identity is a facade, is flattened, is matched by its name, and runs") {
  const Declared declared(identity());
  const graph::Module module = first_of_identity();
  CHECK_THAT(to_string(module), says(R"(
  %0 = builtin.combine(%a, %b);
  %1 = custom.facade(%0, custom_name="identity", custom_outputs=2);
  %2 = builtin.split(%1);
  %2.0
)"));
  CHECK(to_string(graph::InferType()(module).function().annotation()) == "Tensor[(1024), float32]");
  const graph::Module flat = graph::InferType()(graph::run_pass("FlattenCustomOps", module));
  CHECK_THAT(to_string(flat), says(R"(
  %0 = custom.call(%a, %b, custom_name="identity", custom_outputs=2) /* ty=(Tensor[(1024), float32], Tensor[(256), float32]) */;
  %0.0
)"));
  check_round_trip(module);
  check_round_trip(flat);
  CHECK_THROWS_WITH(build_checked(module), says("identity has no implementation"));

  using namespace graph::pattern;
  const Pattern a = any();
  const Pattern b = any();
  const graph::PatternPass pass =
      graph::register_pass("implement", call("identity", {a, b}), tuple({call("copy", {a}), b}));
  CHECK(build_checked(module)(counting({1024}), counting({256})) == counting({1024}));
  graph::unregister_pass(pass);
}

TEST_CASE("a custom operator is defined by tensor expressions, and is fused") {
  const Declared declared(scale());
  const Expr x = graph::var("x", graph::tensor_type<double>({m}));
  const Expr y = graph::var("y", graph::tensor_type<double>({Extent::any()}));
  const graph::Module module(
      -graph::custom("scale", {graph::custom("scale", {x, y}, {{"factor", 3}})[0], y})[0]);
  CHECK(to_string(graph::InferType()(module).function().annotation()) == "Tensor[(m), float64]");
  const graph::Executable built = build_checked(module);
  CHECK(built.report().kernels == 1);
  CHECK(to_string(built(counting<double>({2}, 1), counting<double>({2}))) == "[-9f64, -15f64]");
  CHECK(to_string(graph::evaluate(graph::Gradient()(module), counting<double>({2}, 1),
                                  counting<double>({2}))[1]) == "([-6f64, -6f64], [-6f64, -6f64])");
  CHECK_THROWS_WITH(
      built(counting<double>({2}), counting<double>({3})),
      says("scale(Tensor[(2), float64], Tensor[(3), float64]): input 1 is a Tensor[(3), float64], "
           "but must be a Tensor[(n), float64]"));
}

TEST_CASE("a custom operator is an extern function, whose shape may come from data") {
  const auto shape = [](const std::vector<Symbolic>& in, const Attributes&,
                        graph::Constraints* known) {
    const Extent count =
        in[0].contents ? in[0].contents->at(0) : graph::Constraints::fresh_symbol();
    known->add_greater_than_one(count);
    return std::vector{Symbolic::tensor({count})};
  };
  const Declared declared({.name = "count",
                           .infer_meta =
                               [](const std::vector<Type>&, const Attributes&) {
                                 return std::vector{graph::tensor_type<float>({Extent::any()})};
                               },
                           .infer_symbolic = shape,
                           .extern_function =
                               [](const std::vector<DynamicView>& views, const Attributes&) {
                                 const graph::Tensor numbers = counting({views[1].extents[0]});
                                 std::memcpy(const_cast<void*>(views[1].data), numbers.view().data,
                                             4 * views[1].extents[0]);
                               }});
  const graph::Module module(
      graph::custom("count", {graph::var("k", graph::tensor_type<int>()) + 1})[0] + 1.0F);
  CHECK(graph::evaluate(module, 2) == counting({3}, 1));
  CHECK(build_checked(module)(4) == counting({5}, 1));
  CHECK_THROWS_WITH(build_checked(module)(0), says("must be greater than 1"));
  CHECK(to_string(graph::InferType()(
                      graph::FlattenCustomOps()(graph::Module(graph::custom("count", {7})[0])))
                      .function()
                      .annotation()) == "Tensor[(7), float32]");
}

TEST_CASE("a graph whose inference functions have names loads with no declaration") {
  register_function("same_types", same_types);
  register_function("same_shapes", [](const std::vector<Symbolic>& in, const Attributes&,
                                      graph::Constraints*) { return in; });
  std::string text;
  {
    const Declared declared({.name = "named",
                             .attributes = {{"mode", graph::AttributeKind::text}},
                             .infer_meta = "same_types",
                             .infer_symbolic = "same_shapes"});
    text = to_string(graph::Module(graph::custom(
        "named", {graph::var("x", graph::tensor_type<float>({n + 1}))}, {{"mode", "a b"}})[0]));
  }
  CHECK(type_of(text) == "Tensor[(n + 1), float32]");
  CHECK(to_string(graph::parse(text)) == text);
  unregister_function("same_types");
  unregister_function("same_shapes");
  CHECK_THROWS_WITH(typed(text), says("same_types"));
}

TEST_CASE("a declared gradient is used, and a missing one is refused by name") {
  graph::CustomOperator declaration = scale();
  declaration.gradient = [](const graph::Backward& given) {
    return std::vector{
        given.head[0] * static_cast<float>(10 * given.attributes.at("factor").real()), Expr()};
  };
  const Declared first(declaration);
  const Declared second(identity());
  const Expr x = graph::var("x", graph::tensor_type<float>({2}));
  CHECK(
      to_string(graph::evaluate(graph::Gradient()(graph::Module(graph::custom("scale", {x, x})[0])),
                                counting({2}))[1]) == "([20f, 20f],)");
  CHECK_THROWS_WITH(graph::Gradient()(first_of_identity()), says("identity has no gradient"));
}

TEST_CASE("a call that does not fit its declaration is refused") {
  const Declared declared(scale());
  const auto infer = [](const std::vector<Expr>& inputs) {
    return graph::InferType()(graph::Module(graph::custom("scale", inputs)[0]));
  };
  const Expr x = counting({2});
  CHECK_THROWS_WITH(graph::custom("scale", {x}), says("scale takes 2 inputs, and is given 1"));
  CHECK_THROWS_WITH(graph::custom("scales", {x}), says("the nearest is scale"));
  CHECK_THROWS_WITH(graph::custom("scale", {x, x}, {{"facter", 1}}),
                    says("scale has no attribute facter"));
  CHECK_THROWS_WITH(graph::custom("scale", {x, x}, {{"factor", "two"}}),
                    says("\"two\" is not a number"));
  CHECK_THROWS_WITH(infer({x, counting<double>({2})}), says("but must be a Tensor[(n), float32]"));
  CHECK_THROWS_WITH(infer({x, counting({3})}), says("with one value for each symbol"));
  CHECK_THROWS_WITH(graph::register_operator({.name = "add", .infer_meta = same_types}),
                    says("one of Weft's own"));
  CHECK_THROWS_WITH(graph::register_operator({.name = "bare"}),
                    says("give it a signature, or infer_meta"));

  const Expr older = graph::custom("scale", {x, x})[0];
  graph::register_operator(scale(), IfTaken::replace);
  CHECK_THROWS_WITH(infer({older, x}), says("calls of two declarations of scale"));

  graph::CustomOperator wrong = scale();
  wrong.signature = {{{{"T", {n}}}, {{"T", {n + 1}}}}};
  graph::register_operator(wrong, IfTaken::replace);
  CHECK_THROWS_WITH(infer({x, x}), says("but scale is declared to give (Tensor[(3), float32],)"));
}

TEST_CASE("constraints are added and asked") {
  graph::Constraints known;
  const Extent fresh = graph::Constraints::fresh_symbol();
  CHECK(fresh != graph::Constraints::fresh_symbol());
  known.add_equal(fresh, 2 * n);
  known.add_broadcastable(n, m);
  CHECK(known.is_equal(fresh + 1, n + n + 1));
  CHECK(known.is_broadcastable(m, n));
  CHECK_FALSE(known.is_equal(n, m));
  known.add_greater_than_one(n);
  CHECK(known.is_greater_than_one(n + 1));
  CHECK_FALSE(known.is_greater_than_one(m));

  CHECK_THROWS_WITH(known.add_equal(fresh, 7), says("cannot equal 7"));
  CHECK_THROWS_WITH(known.add_equal(n, 1), says("must be greater than 1"));
  CHECK_THROWS_WITH(known.add_equal(m + 5, 3), says("cannot be below 0"));
  known.add_equal(m, 4);
  CHECK(known.simplified(fresh) == 8);
  CHECK_THROWS_WITH(known.add_broadcastable(n, 3), says("cannot equal 3"));
}

TEST_CASE("extents are hashed and matched, and values are described") {
  CHECK(std::unordered_set<Extent>{n + m, m + n, max(n, m), max(m, n), n}.size() == 3);
  std::map<std::string, Extent> values;
  CHECK_FALSE(graph::match_extent(2 * n + 1, 8, values));
  CHECK(graph::match_extent(2 * n + 1, 4 * n + 3, values));
  CHECK(values.at("n") == 2 * n + 1);
  CHECK(graph::match_extent(n + m, 2 * n + 5, values));
  CHECK_FALSE(graph::match_extent(m, 5, values));

  const Expr body =
      typed("fn (%x: Tensor[(n, 3), bool]) { (%x, shape_of(%x), 4, Cons(%x, Nil), None) }")
          .function()
          .body();
  CHECK(to_string(graph::symbolic_of(body)) ==
        "[shape (n, 3), shape (2) holding (n, 3), shape () holding (4), array of shape (n, 3), "
        "nothing]");
}
