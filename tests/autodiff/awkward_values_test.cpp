// Values and gradients at zeros, ties, huge and tiny numbers, infinities and NaN.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "harness/calculus.hpp"
#include "ops/dense.hpp"

using namespace dense;
using calculus::Column;
using calculus::infinity;
using calculus::not_a_number;
using te::Value;

namespace {

constexpr DataType f16 = DataType::float16;
constexpr DataType f32 = DataType::float32;
constexpr DataType f64 = DataType::float64;

using Outputs = std::function<Tensors(const Tensors&)>;
using Elementwise = Value (*)(const Value& a, const Value& b);

te::Builder builder_for(const te::Tensor& tensor) {
  return te::Builder(detail::Untyped::graph_of_tensor(tensor));
}

Operator elementwise_operator(Elementwise formula, const char* name = "f") {
  return [=](const Tensors& in) {
    return builder_for(in[0]).elementwise(
        name, {in[0], in[in.size() > 1 ? 1 : 0]},
        [&](const List<Value>& x) { return cast(x[0].type(), formula(x[0], x[1])); });
  };
}

enum class Run : std::uint8_t { unscheduled, scheduled, built };

/// Each output has the type and the shape of `like`.
std::vector<Column> results_of(const std::vector<Dense>& inputs, const Outputs& define,
                               const Dense& like, Run run) {
  std::int64_t count = 0;
  const auto plan = [&](Schedule& s) {
    Tensors tensors;
    for (const Dense& input : inputs) {
      tensors.push_back(s.builder().placeholder("x" + std::to_string(tensors.size()), input.type,
                                                List<Value>(input.shape)));
    }
    const Tensors outputs = define(tensors);
    count = outputs.size();
    s.args(tensors, outputs);
    if (run != Run::unscheduled) {
      auto_schedule(s);
    }
  };
  const RuntimeKernel kernel = run == Run::built ? jit(plan) : interpret(plan, cpu::avx2());
  std::vector<harness::Array> arrays = arrays_for(inputs, like);
  arrays.resize(inputs.size() + count, arrays.back());
  kernel.call(views_of(arrays));
  std::vector<Column> results;
  for (std::size_t i = inputs.size(); i < arrays.size(); ++i) {
    results.push_back(values_in(arrays[i]));
  }
  return results;
}

std::vector<Dense> inputs_of(const calculus::Grid& grid) {
  const Index shape{std::ssize(grid.a)};
  return {{grid.type, shape, grid.a}, {grid.type, shape, grid.b}, {grid.type, shape, grid.head}};
}

void check_on_grid(const std::string& name, const Operator& op) {
  for (const DataType type : calculus::float_types) {
    const calculus::Grid grid(type, name);
    const auto define = [&](const Tensors& in) {
      Tensors outputs{op(in)};
      for (int i = 0; i < std::ssize(grid.function.slopes); ++i) {
        outputs.push_back(ops::gradient(outputs[0], in[i], in[2]));
      }
      return outputs;
    };
    const std::vector<Dense> inputs = inputs_of(grid);
    INFO(name << " of " << to_string(type));
    CHECK_THAT(grid.mistakes(results_of(inputs, define, inputs[0], Run::unscheduled)),
               Catch::Equals(""));
  }
}

/// That of the sum of `op` for the first input, to the precision of its type however small it is.
void check_gradient(const std::vector<Dense>& inputs, const Operator& op, const Column& expected) {
  const DataType type = inputs[0].type;
  const auto define = [&](const Tensors& in) { return Tensors{ops::gradient(op(in), in[0])}; };
  for (const Run run : {Run::unscheduled, Run::scheduled}) {
    const Column got = results_of(inputs, define, inputs[0], run)[0];
    REQUIRE(got.size() == expected.size());
    for (std::size_t i = 0; i < got.size(); ++i) {
      CAPTURE(to_string(type), run, i, got[i], expected[i]);
      const double error = std::abs((got[i] / expected[i]) - 1);
      CHECK((got[i] == expected[i] || error <= 2 * tolerance_of(type) ||
             (std::isnan(got[i]) && std::isnan(expected[i]))));
    }
  }
}

#define ACTIVATION(name, ...) {#name, [](const Tensors& x) { return ops::name(__VA_ARGS__); }}
std::vector<std::pair<std::string, Operator>> library_activations() {
  return {ACTIVATION(relu, x[0]),
          ACTIVATION(relu6, x[0]),
          ACTIVATION(leaky_relu, x[0], 0.25),
          ACTIVATION(elu, x[0]),
          ACTIVATION(sigmoid, x[0]),
          ACTIVATION(silu, x[0]),
          ACTIVATION(hard_sigmoid, x[0]),
          ACTIVATION(hard_swish, x[0]),
          ACTIVATION(softplus, x[0]),
          ACTIVATION(gelu, x[0]),
          ACTIVATION(gelu_tanh, x[0])};
}
#undef ACTIVATION

}  // namespace

#define FORMULA(...) \
  []([[maybe_unused]] const Value& a, [[maybe_unused]] const Value& b) { return __VA_ARGS__; }

TEST_CASE("each function of the language agrees with calculus on awkward values") {
#define UNARY(name) {#name, FORMULA(name(a))},
#define BINARY(name) {#name, FORMULA(name(a, b))},
  const std::vector<std::pair<std::string, Elementwise>> functions{
      // clang-format off
      WEFT_UNARY_MATH(UNARY) WEFT_BINARY_MATH(BINARY)
      UNARY(isnan) UNARY(isinf) UNARY(isfinite) UNARY(signbit)
      // clang-format on
      {"negative", FORMULA(-a)},
      {"less", FORMULA(a < b)},
      {"less_equal", FORMULA(a <= b)},
      {"equal", FORMULA(a == b)},
      {"not_equal", FORMULA(a != b)}};
#undef UNARY
#undef BINARY
  for (const auto& [name, formula] : functions) {
    if (name != "tgamma") {  // Which has no gradient
      check_on_grid(name == "fabs" ? "abs" : name, elementwise_operator(formula));
    }
  }
}

TEST_CASE("each elementwise operator agrees with calculus on awkward values") {
  for (const auto& [name, op] : library_activations()) {
    check_on_grid(name, op);
  }
  check_on_grid("add", [](const Tensors& x) { return ops::add(x[0], x[1]); });
  check_on_grid("subtract", [](const Tensors& x) { return ops::subtract(x[0], x[1]); });
  check_on_grid("multiply", [](const Tensors& x) { return ops::multiply(x[0], x[1]); });
  check_on_grid("divide", [](const Tensors& x) { return ops::divide(x[0], x[1]); });
  check_on_grid("maximum", [](const Tensors& x) { return ops::maximum(x[0], x[1]); });
  check_on_grid("minimum", [](const Tensors& x) { return ops::minimum(x[0], x[1]); });
}

TEST_CASE("built activations agree with calculus on awkward values") {
  const auto activations = library_activations();
  const auto define = [&](const Tensors& in) {
    Tensors outputs;
    for (const auto& [name, op] : activations) {
      outputs.push_back(op(in));
      outputs.push_back(ops::gradient(outputs.back(), in[0], in[2]));
    }
    return outputs;
  };
  const std::vector<Dense> inputs = inputs_of({f32, "relu"});
  const std::vector<Column> results = results_of(inputs, define, inputs[0], Run::built);
  for (std::size_t i = 0; i < activations.size(); ++i) {
    INFO(activations[i].first);
    const calculus::Grid grid(f32, activations[i].first);
    CHECK_THAT(grid.mistakes({results[2 * i], results[(2 * i) + 1]}), Catch::Equals(""));
  }
}

TEST_CASE("activations are smooth at 0, and straight far from it") {
  const Dense x{f32, {3}, {0, 1e30, -1e30}};
  const auto second = [](const Operator& op) {
    return [=](const Tensors& in) { return ops::gradient(op(in), in[0]); };
  };
  const Operator softplus = [](const Tensors& in) { return ops::softplus(in[0]); };
  check_gradient({x}, softplus, {0.5, 1, 0});
  check_gradient({x}, second(softplus), {0.25, 0, 0});
  check_gradient({x}, second([](const Tensors& in) { return ops::silu(in[0]); }), {0.5, 0, 0});
  check_gradient({x}, [](const Tensors& in) { return ops::gelu_tanh(in[0]); }, {0.5, 1, 0});
  check_gradient({x}, elementwise_operator(FORMULA(0.5 * a * (1 + tanh(a * (0.8 + 0.04 * a * a))))),
                 {0.5, 1, 0});
  check_gradient({x}, elementwise_operator(FORMULA(a / (1 + exp(-a)))), {0.5, 1, 0});
  check_gradient({{f32, {2}, {-60, 60}}}, elementwise_operator(FORMULA(3 / (exp(a) + 2))),
                 {-0.75 * std::exp(-60), -3 * std::exp(-60)});
}

TEST_CASE("a gradient of float16 overflows only if its result does") {
  const auto half = [](double x) { return calculus::rounded(f16, x); };
  const auto at = [](double x) { return std::vector{Dense{f16, {1}, {x}}}; };
  const auto chain = [](Elementwise inner, Elementwise outer) {
    return [=](const Tensors& in) {
      return elementwise_operator(outer, "outer")({elementwise_operator(inner)(in)});
    };
  };
  check_gradient(at(1e-4), elementwise_operator(FORMULA(rsqrt(a) * 0.001)), {-500});
  check_gradient(at(1e-4), chain(FORMULA(rsqrt(a)), FORMULA(a * 0.001)), {-500});
  check_gradient(at(0.01), chain(FORMULA(a * 0.001), FORMULA(log(a))), {1 / half(0.01)});
  check_gradient(at(1e-3), chain(FORMULA(a * a), FORMULA(sqrt(a))), {1});
  check_gradient(at(1e-5), chain(FORMULA(1 / a), FORMULA(atan(a))), {-1});
  check_gradient(at(1), chain(FORMULA(a * 30000), FORMULA(a * 0x1p-14 * 0x1p-14)),
                 {30000 * 0x1p-28});
  // The sum is 1, so the floor is of what the forward pass has made of it.
  check_gradient(at(1), elementwise_operator(FORMULA(a * floor(a - 1e-4))), {1});

  const Dense many{f16, {300}, Column(300, 0x1p-10)};
  check_gradient({{f16, {1}, {0x1p-10}}, many, {f16, {1}, {0x1p-10}}},
                 [](const Tensors& in) {
                   const te::Tensor spread = ops::multiply(ops::multiply(in[0], in[2]), in[1]);
                   return ops::divide(ops::divide(spread, in[1]), in[1]);
                 },
                 {300});
  check_gradient({{f16, {1, 1}, {0x1p-4}}, {f16, {1, 1}, {0x1p-14}}},
                 [](const Tensors& in) {
                   return elementwise_operator(FORMULA(log(a)))({ops::matmul(in[0], in[1])});
                 },
                 {16});
}

TEST_CASE("each factor of a product gets the product of the others") {
  const Operator product = [](const Tensors& in) { return ops::prod(in[0]); };
  const auto check_factors = [&](DataType type, const Column& factors, const Column& others) {
    check_gradient({{type, {std::ssize(factors)}, factors}}, product, others);
  };
  check_factors(f32, {1e-30, 1e-30, 3}, {3e-30, 3e-30, 0});
  check_factors(f32, {1e30, -1e30, 1e-30}, {-1, 1, -infinity});
  check_factors(f32, {1e30, 1e30, 0, 1e-30}, {0, 0, 1e30, 0});
  check_factors(f32, {1e30, 1e30, 0, 1e30}, {0, 0, infinity, 0});
  check_factors(f32, {0x1p-149, 0x1p100, -3}, {-0x3p100, -0x3p-149, 0x1p-49});
  check_factors(f32, {infinity, -2, 3}, {-6, infinity, -infinity});
  check_factors(f32, {infinity, 0, 3}, {0, infinity, not_a_number});
  check_factors(f32, {not_a_number, 2, 3}, {6, not_a_number, not_a_number});
  check_factors(f64, {1e-200, 1e-200, 3}, {3e-200, 3e-200, 0});
  check_factors(f64, {0x1p-1074, 0x1p1000, 0x1p1000}, {infinity, 0x1p-74, 0x1p-74});
  check_factors(f16, {0x1p-14, 0x1p-14, 3}, {0x3p-14, 0x3p-14, 0});
  check_factors(DataType::bfloat16, {0x1p-100, 0x1p-100, 3}, {0x3p-100, 0x3p-100, 0});

  // Its first half overflows by itself, as its mantissas do.
  const auto climbs = [](const Index& at) { return at[0] < 150 ? 0x1.fp20 : 1 / 0x1.fp20; };
  const Dense long_row = tabulate(f64, {300}, climbs);
  check_gradient({long_row}, product,
                 tabulate(f64, {300}, [&](const Index& at) { return 1 / climbs(at); }).values);
}

TEST_CASE("a reduction on the untaken side of a select gives no NaN") {
  using Reduce = Value (*)(const Value& w, const Value& x, const te::ReduceAxis& r);
  const auto check_rows = [](Reduce reduce, double untaken, const Column& expected) {
    const auto op = [=](const Tensors& in) {
      const te::Builder b = builder_for(in[0]);
      const te::ReduceAxis r = b.reduce_axis("r", 2);
      return b.compute("y", {2}, [&](const List<Value>& i) {
        return select(in[1](i[0], 0) > 0, reduce(in[0](r), in[1](i[0], r), r), 0);
      });
    };
    check_gradient({{f32, {2}, {1, 1}}, {f32, {2, 2}, {untaken, untaken, 2, 3}}}, op, expected);
  };
#define REDUCE(...) \
  [](const Value& w, const Value& x, const te::ReduceAxis& r) { return __VA_ARGS__; }
  const double log2 = std::numbers::ln2;
  const double log3 = std::log(3.0);
  for (const double untaken : {0.0, -1.0, -infinity, not_a_number}) {
    CAPTURE(untaken);
    check_rows(REDUCE(sum(w * log(x), r)), untaken, {log2, log3});
    check_rows(REDUCE(sum(w * x, r)), untaken, {2, 3});
    check_rows(REDUCE(sum(w / x, r, te::where(r > 0))), untaken, {0, 1 / 3.0});
    check_rows(REDUCE(prod(w * log(x), r)), untaken, {log2 * log3, log2 * log3});
    check_rows(REDUCE(reduce_max(w * log(x), r)), untaken, {0, log3});
    check_rows(REDUCE(sqrt(sum(w * x, r))), untaken, {1 / std::sqrt(5), 1.5 / std::sqrt(5)});
    check_rows(REDUCE(sum(w * x, r) / sum(w * x * x, r)), untaken, {6 / 169.0, -6 / 169.0});
  }
#undef REDUCE
}

TEST_CASE("what an operator gives to an untaken side does not reach its gradients") {
  // With NaN in one place of the data, the gradient is that of data with a number there.
  const auto check_masked = [](const Dense& weights, const Dense& data, const Operator& op) {
    const auto masked_gradient = [&](const Tensors& in) {
      const te::Tensor taken = op({in[0], in[2]});
      const te::Tensor y =
          elementwise_operator(FORMULA(select(isnan(b), 0, a * a)))({op(in), taken});
      return Tensors{ops::gradient(y, in[0])};
    };
    Dense spoiled = data;
    spoiled.values[1] = not_a_number;
    for (const Run run : {Run::unscheduled, Run::scheduled}) {
      CHECK(results_of({weights, spoiled, spoiled}, masked_gradient, weights, run) ==
            results_of({weights, data, spoiled}, masked_gradient, weights, run));
    }
  };
#define MASKED(weights, data, ...)                                             \
  {                                                                            \
    INFO(#__VA_ARGS__);                                                        \
    check_masked(weights, data, [](const Tensors& x) { return __VA_ARGS__; }); \
  }
  MASKED(sample({9, 8}), sample({2, 5, 9}), ops::matmul(x[1], x[0]));
  MASKED(sample({5, 9}, f16), sample({9, 8}, f16), ops::matmul(x[0], x[1]));
  MASKED(sample({3, 3, 2, 4}), sample({1, 5, 4, 2}), ops::conv(x[1], x[0], {.padding = 1}));
  MASKED(sample({2, 2, 4}), sample({1, 7, 4}), ops::conv(x[1], x[0], {.stride = 2, .groups = 2}));
  MASKED(sample({3, 2}), sample({1, 7, 2}), ops::depthwise_conv(x[1], x[0]));
  MASKED(sample({4}), sample({3, 4}), ops::softmax(ops::multiply(x[1], x[0])));
  MASKED(sample({4}), sample({3, 4}), ops::layer_norm(x[1], x[0], x[0]));
  MASKED(sample({4, 2}), sample({3, 2}), ops::attention(x[1], x[0], x[0]));
#undef MASKED
}

TEST_CASE("a NaN that is taken reaches the gradient") {
  const Dense x{f32, {2, 2}, {not_a_number, 1, 2, infinity}};
  check_gradient({sample({2, 2}), x}, [](const Tensors& in) { return ops::matmul(in[1], in[0]); },
                 {not_a_number, not_a_number, infinity, infinity});
}

#undef FORMULA
