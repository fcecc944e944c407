// Values and gradients at zeros, ties, huge and tiny numbers, infinities and NaN.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "graph/programs.hpp"
#include "harness/calculus.hpp"

using namespace weft;
using namespace programs;
using calculus::Column;
using calculus::infinity;

namespace {

template <class T>
graph::Tensor tensor_from(const Column& column) {
  std::vector<T> elements;
  for (const double each : column) {
    if constexpr (sizeof(T) == 2) {
      elements.emplace_back(static_cast<float>(each));
    } else {
      elements.push_back(static_cast<T>(each));
    }
  }
  return {elements, {std::ssize(column)}};
}

graph::Tensor tensor_from(DataType type, const Column& column) {
  switch (type) {
    case DataType::float16:
      return tensor_from<float16>(column);
    case DataType::bfloat16:
      return tensor_from<bfloat16>(column);
    case DataType::float32:
      return tensor_from<float>(column);
    default:
      return tensor_from<double>(column);
  }
}

Column column_from(const graph::Value& value) {
  const graph::Tensor& tensor = value.tensor();
  Column column;
  for (std::int64_t i = 0; std::cmp_less(i, tensor.size()); ++i) {
    column.push_back(detail::real_of(tensor.element_type(), graph::detail::bits_at(tensor, i)));
  }
  return column;
}

/// A function of `%a`, `%b` and `%head`, which are vectors of `type`.
graph::Module vector_function(const std::string& type, const std::string& body) {
  const std::string vector = ": Tensor[(n), " + type + "]";
  return graph::parse("fn (%a" + vector + ", %b" + vector + ", %head" + vector + ") { " + body +
                      " }");
}

/// The values of `body`, and the gradients for `%a` and `%b` of `body` times `%head`.
std::vector<Column> values_and_gradients(DataType type, const std::string& body, const Column& a,
                                         const Column& b, const Column& head) {
  const std::string name = graph::detail::element_type_text(type);
  const std::vector<graph::Value> arguments{tensor_from(type, a), tensor_from(type, b),
                                            tensor_from(type, head)};
  const graph::Value gradients = graph::evaluate(
      graph::Gradient({"a", "b"})(vector_function(name, "cast_like({" + body + "}, %a) * %head")),
      arguments)[1];
  return {column_from(
              graph::evaluate(vector_function(name, "cast_like({" + body + "}, %a)"), arguments)),
          column_from(gradients[0]), column_from(gradients[1])};
}

void check_on_grid(const std::string& function, const std::string& body) {
  for (const DataType type : calculus::float_types) {
    const calculus::Grid grid(type, function);
    INFO(body << " of " << to_string(type));
    CHECK_THAT(grid.mistakes(values_and_gradients(type, body, grid.a, grid.b, grid.head)),
               Catch::Equals(""));
  }
}

/// As NumPy has them, but for `divide` and `mod`, which truncate as in C.
template <class T>
void check_integers(const std::string& type) {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> values{
      0, 1, 2, 7, static_cast<T>(-1), static_cast<T>(-7), Limits::min(), Limits::max()};
  std::vector<T> a;
  std::vector<T> b;
  for (const T first : values) {
    a.insert(a.end(), values.size(), first);
    b.insert(b.end(), values.begin(), values.end());
  }
  const graph::Tensor first(a, {std::ssize(a)});
  const graph::Value results = graph::evaluate(
      vector_function(type,
                      R"((%a + %b, %a - %b, %a * %b, %a / %b, mod(%a, %b), floor_divide(%a, %b),
        floor_mod(%a, %b), maximum(%a, %b), minimum(%a, %b), -%a, abs(%a), sign(%a), nn.relu(%a),
        bitwise_not(%a), clip(%a, a_min=-1000, a_max=5), bitwise_and(%a, %b), bitwise_or(%a, %b),
        bitwise_xor(%a, %b), left_shift(%a, %b), right_shift(%a, %b)))"),
      first, graph::Tensor(b, {std::ssize(b)}), first);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::int64_t x = a[i];  // NOLINT(bugprone-signed-char-misuse): these are numbers.
    const std::int64_t y = b[i];  // NOLINT(bugprone-signed-char-misuse)
    const std::int64_t quotient = y == 0 ? 0 : x / y;
    const std::int64_t rest = y == 0 ? 0 : x % y;
    const std::int64_t excess = rest * y < 0 ? 1 : 0;
    const std::int64_t shift = y < 0 || y > 32 ? 32 : y;
    const std::vector<std::int64_t> expected{x + y,
                                             x - y,
                                             x * y,
                                             quotient,
                                             rest,
                                             quotient - excess,
                                             rest + (excess * y),
                                             std::max(x, y),
                                             std::min(x, y),
                                             -x,
                                             std::abs(x),
                                             std::clamp<std::int64_t>(x, -1, 1),
                                             std::max<std::int64_t>(x, 0),
                                             ~x,
                                             std::clamp<std::int64_t>(x, -1000, 5),
                                             x & y,
                                             x | y,
                                             x ^ y,
                                             x << shift,
                                             x >> shift};
    for (std::size_t part = 0; part < expected.size(); ++part) {
      CAPTURE(type, x, y, part);
      CHECK(results[part].tensor().to_vector<T>()[i] == static_cast<T>(expected[part]));
    }
  }
}

}  // namespace

TEST_CASE("each elementwise operator of graphs agrees with calculus on awkward values") {
  for (const std::string name :
       {"negative", "abs",  "sign",  "copy", "floor",   "ceil",  "trunc", "round",   "exp",
        "log",      "log2", "log10", "sqrt", "rsqrt",   "erf",   "sin",   "cos",     "tan",
        "atan",     "sinh", "cosh",  "tanh", "sigmoid", "isnan", "isinf", "isfinite"}) {
    check_on_grid(name, name + "(%a)");
  }
  for (const std::string name :
       {"add", "subtract", "multiply", "divide", "floor_divide", "floor_mod", "maximum", "minimum",
        "less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}) {
    check_on_grid(name, name + "(%a, %b)");
  }
  for (const std::string name : {"relu", "gelu", "silu"}) {
    check_on_grid(name, "nn." + name + "(%a)");
  }
  check_on_grid("leaky_relu", "nn.leaky_relu(%a, alpha=0.25)");
  check_on_grid("clip", "clip(%a, a_min=-1, a_max=2)");
  check_on_grid("where", "where(%a, %a, %b)");
  check_on_grid("copy", "cast(%a, dtype=\"float64\")");
  check_on_grid("fmod", "mod(%a, %b)");
  check_on_grid("pow", "power(%a, %b)");
}

TEST_CASE("integer operators wrap, and give 0 for a divisor of 0") {
  check_integers<std::int8_t>("int8");
  check_integers<std::uint8_t>("uint8");
  check_integers<std::int32_t>("int32");
}

TEST_CASE("floor_mod and floor_divide of floats are exact, down to the sign of a zero") {
  const auto values = [](const std::string& name, const Column& a, const Column& b) {
    return values_and_gradients(DataType::float32, name + "(%a, %b)", a, b, a)[0];
  };
  const auto signs = [](Column column) {
    std::ranges::transform(column, column.begin(), [](double x) { return std::copysign(1, x); });
    return column;
  };
  CHECK(values("floor_mod", {1e9, 3e9, 2.5, 2}, {7, 36, infinity, 0.1}) ==
        Column{6, 12, 2.5, std::fmod(2.0F, 0.1F)});
  CHECK(values("floor_divide", {2, 3, -1}, {0.1, 0.2, infinity}) == Column{19, 14, -1});
  CHECK(signs(values("floor_mod", {4, -4, 4, -4}, {2, 2, -2, -2})) == Column{1, 1, -1, -1});
  CHECK(signs(values("floor_divide", {1, -1, 0, -0.0}, {2, -2, -2, 2})) == Column{1, 1, -1, -1});
}

TEST_CASE("a graph's gradient of float16 overflows only if its result does") {
  const auto gradient = [](const std::string& body, double a, double b) {
    return values_and_gradients(DataType::float16, body, {a}, {b}, {1})[1][0];
  };
  CHECK(gradient("rsqrt(%a) * %b", 1e-4, 0.001) == Approx(-500).epsilon(1e-3));
  CHECK(gradient("log(%a * %b)", 0x1p-7, 0x1p-10) == 128);
  CHECK(gradient("log(reshape(%a * %b, newshape=[-1]))", 0x1p-7, 0x1p-10) == 128);
  CHECK(gradient("%0 = %a * %b; if (all(%a > %b)) { log(%0) } else { %0 }", 0x1p-7, 0x1p-10) ==
        128);
  CHECK(gradient("%a / %b * %b * %b", 1, 0x1p-14) == 0x1p-14);

  const graph::Module backward = graph::Gradient({"a"})(vector_function("float16", "log(%a * %b)"));
  check_round_trip(backward);
  const graph::Tensor a = tensor_from<float16>({0x1p-7});
  const graph::Value built = build_checked(backward)(a, tensor_from<float16>({0x1p-10}), a)[1][0];
  CHECK(built.tensor().element_type() == DataType::float16);
  CHECK(column_from(built) == Column{128});
}

TEST_CASE("the untaken side of a where gives no NaN, whatever it is made of") {
  const auto [side, expected] = GENERATE(table<std::string, std::vector<float>>({
      {"sum(%w * log2(%x), axis=1)", {1, 2}},
      {"prod(%w * log2(%x), axis=1)", {2, 2}},
      {"squeeze(nn.dense(log2(%x), expand_dims(%w, axis=0)))", {1, 2}},
      {"max(%w / %x, axis=1)", {0.5, 0}},
  }));
  const graph::Module backward = graph::Gradient({"w"})(
      graph::parse("fn (%x: Tensor[(2, 2), float32], %w: Tensor[(2), float32]) {"
                   "where(min(%x, axis=1) > 0f, " +
                   side + ", 0f) }"));
  const std::vector<graph::Value> arguments{graph::Tensor(std::vector<float>{0, 0, 2, 4}, {2, 2}),
                                            tensor_from<float>({1, 1})};
  INFO(side);
  CHECK(graph::evaluate(backward, arguments)[1][0].tensor().to_vector<float>() == expected);
  CHECK(build_checked(backward).call(arguments)[1][0].tensor().to_vector<float>() == expected);
}
