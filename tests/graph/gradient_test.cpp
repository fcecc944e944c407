#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;

namespace {

/// Its elements all differ, and are between 0 and 1.
graph::Tensor generic(const std::vector<std::int64_t>& extents, double phase) {
  std::vector<double> elements = counting<double>(extents).to_vector<double>();
  for (double& each : elements) {
    each = 0.55 + 0.4 * std::sin(phase += 0.7390851);
  }
  return {elements, extents};
}

/// The sine gives each element of the body a head of its own.
graph::Module module_for(const std::string& body, const std::string& rows = "2") {
  return graph::parse(
      "def @square(%x: Tensor[(k), float64]) { %x * %x } def @main(%m: Tensor[(" + rows +
      ", 3), float64], %v: Tensor[(3), float64], %i: Tensor[(1, 2, 3, 3), float64]) { sum(sin({" +
      body + "})) }");
}

void check_gradients(const std::string& body) {
  INFO(body);
  std::vector<graph::Value> arguments{generic({2, 3}, 0), generic({3}, 10),
                                      generic({1, 2, 3, 3}, 20)};
  const graph::Executable forward = build_checked(module_for(body));
  const graph::Module backward = graph::Gradient()(module_for(body));
  check_round_trip(backward);
  const std::vector results{
      graph::evaluate(backward, arguments),
      build_checked(graph::Gradient()(module_for(body, "n"))).call(arguments)};
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const graph::Tensor given = arguments[position].tensor();
    for (std::size_t i = 0; std::cmp_less(i, given.size()); ++i) {
      double slope = 0;
      for (const double step : {-1e-6, 1e-6}) {
        std::vector<double> moved = given.to_vector<double>();
        moved[i] += step;
        arguments[position] = graph::Tensor(moved, given.extents());
        slope += forward.call(arguments).scalar<double>() / (2 * step);
      }
      for (const graph::Value& result : results) {
        CAPTURE(position, i);
        const double got = result[1][position].tensor().elements<double>()[i];
        REQUIRE(std::abs(got - slope) <= 1e-6 * (1 + std::abs(slope)));
      }
    }
    arguments[position] = given;
  }
}

}  // namespace

TEST_CASE("the gradient of each operator agrees with finite differences") {
  for (const char* unary : {"negative",
                            "abs",
                            "copy",
                            "exp",
                            "log",
                            "log2",
                            "log10",
                            "sqrt",
                            "rsqrt",
                            "erf",
                            "sin",
                            "cos",
                            "tan",
                            "atan",
                            "sinh",
                            "cosh",
                            "tanh",
                            "sigmoid",
                            "nn.relu",
                            "nn.gelu",
                            "nn.silu",
                            "floor",
                            "sign",
                            "stop_fusion",
                            "transpose",
                            "sum",
                            "prod",
                            "max",
                            "min",
                            "mean",
                            "nn.softmax",
                            "nn.log_softmax",
                            "nn.batch_flatten",
                            "ones_like"}) {
    check_gradients(std::string(unary) + "(%m) * 2f64");
  }
  for (const char* binary : {"add", "subtract", "multiply", "divide", "mod", "floor_mod", "power",
                             "maximum", "minimum", "nn.bias_add"}) {
    check_gradients(std::string(binary) + "(%m, %v)");
  }
  for (const char* body :
       {"where(%m > %v, %m * %m, %v) + clip(%m, a_min=0.4, a_max=0.8) + cast(%m, "
        "dtype=\"float64\") + cast_like(argmax(%m), %m)",
        "nn.leaky_relu(%m - %v, alpha=0.1)",
        "full_like(%m, sum(%v)) * broadcast_to_like(%v, %m) * nn.dropout(%m).0",
        "reshape(%m, newshape=[3, -1]) * expand_dims(%v, axis=1) + squeeze(mean(%i, axis=[2, 3]))",
        "%0 = split(%m, indices_or_sections=[1], axis=1); concatenate((%0.1, %m, %0.0 * %0.0), "
        "axis=1)",
        "stack((%v, strided_slice(%v, begin=[2], end=[-9], strides=[-1]) * take(%v, stack((1, 1, "
        "0)))))",
        "nn.pad(%m, sum(%v), pad_width=[[1, 0], [0, 2]]) * nn.pad(%m, 0, pad_width=[[1, 0], [0, "
        "2]], pad_mode=\"reflect\")",
        "variance(%m, mean(%m, axis=1, keepdims=True), axis=1)",
        "nn.layer_norm(%m, %v, -%v) + nn.batch_norm(%m, %v, %v * %v, exp(%v), %v).0",
        "nn.matmul(nn.dense(%m, %m), %m)",
        "nn.batch_matmul(squeeze(%i, axis=0), expand_dims(%m, axis=0), transpose_b=True)",
        "nn.conv2d(%i, %i, padding=2, strides=[1, 2])",
        "nn.max_pool2d(%i, pool_size=2) * nn.avg_pool2d(%i, pool_size=3, strides=2, padding=1) + "
        "nn.global_avg_pool2d(%i) * nn.global_max_pool2d(%i)"}) {
    check_gradients(body);
  }
}

TEST_CASE("gradients go through lets, tuples, calls and branches") {
  check_gradients(
      "let %t = (%v * %v, (1, %m)); let %f = fn (%x) { %x * %t.0 }; %f(%t.1.1) + "
      "@square(@square(%v))");
  check_gradients(
      "%0 = exp(%v); if (sum(%v) > 0f64) { if (max(%m) > 2f64) { log(-%0) } else { %0 * %0 } } "
      "else { sqrt(-%v) } + %0");
  check_gradients(
      "%0 = sqrt(%v - 2f64); (if (max(%v) > 2f64) { %0 } else { %v * %v }) + if (min(%v) > 2f64) { "
      "%0 } else { %v }");
  check_gradients("where(%v > 0.5f64, sqrt(%v - 0.5f64), %v) * max(log(%m - min(%m)))");
  const graph::Module guarded = graph::parse(R"(fn (%x: Tensor[(n), float32]) {
    if (all(shape_of(%x) == 4)) { sum(sin(reshape(%x, newshape=[2, 2]))) } else { sum(%x) } })");
  CHECK(to_string(graph::evaluate(graph::Gradient()(guarded), counting({2}))) ==
        "(1f, ([1f, 1f],))");
  check_gradients("fn (%p: Tensor[(3), float64], Primitive=1) { %p * exp(%p) }(%v)");
  CHECK(to_string(graph::evaluate(graph::Gradient({"b"})(graph::parse(
                                      "fn (%a: float32, %b: float32) { (%a * %b, %b, 1) }")),
                                  3.0F, 5.0F)) == "((15f, 5f, 1), (4f,))");
}

TEST_CASE("a built gradient that is a long sum is right") {
  constexpr int rows = 2'000'000;
  const graph::Executable step =
      graph::build(graph::parse("fn (%x: Tensor[(n, 2), float32], %b: Tensor[(2), float32]) {"
                                "sum(nn.bias_add(%x, %b) * 0.1f) }"),
                   {.gradient = graph::Gradient({"b"})});
  const graph::Value result =
      step(graph::Tensor(std::vector<float>(std::size_t{2} * rows), {rows, 2}),
           graph::Tensor(std::vector<float>(2), {2}));
  for (const float each : result[1][0].tensor().to_vector<float>()) {
    CHECK(std::abs(each - (0.1 * rows)) < 1e-5 * rows);
  }
}

TEST_CASE("the gradient of a tensor with thousands of uses loses none of them") {
  // The last field's share comes first. A float that holds it would round each of the others away.
  constexpr int uses = 2000;
  std::string fields;
  for (int i = 0; i < uses; ++i) {
    fields += "stop_fusion(%w), ";
  }
  const graph::Module backward =
      graph::Gradient()(graph::parse("fn (%w: float32) { (" + fields + "%w * 16777216f) }"));
  const double exact = 0x1p24 + uses;
  CHECK(std::abs(graph::evaluate(backward, 1.0F)[1][0].scalar<float>() - exact) < 2e-5 * exact);
}

TEST_CASE("what has no gradient in a graph is refused by name") {
  const auto [body, message] = GENERATE(table<std::string, std::string>({
      {"cumsum(%v)", "the gradient of cumsum"},
      {"@hd(Cons(%v, Nil))", "Cons has none"},
      {"let %f = fn (%x) { if (True) { %x } else { %f(%x) } }; %f(%v)",
       "this function calls itself"},
      {"@id(@square)(%v)", "a function is used as a value"},
  }));
  CHECK_THROWS_WITH(graph::Gradient()(module_for(body)), says(message));
  CHECK_THROWS_WITH(graph::Gradient({"w"})(module_for("%v")), says("no parameter %w"));
}
