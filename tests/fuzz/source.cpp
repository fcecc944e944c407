// A program as C++ for the typed front end: the report of a failure, and the way to `compile`.
#include <algorithm>
#include <cmath>
#include <sstream>

#include <weft/text/quote.hpp>

#include "fuzz/program.hpp"

namespace fuzz {
namespace {

using Kind = Node::Kind;
using weft::detail::comma_separated;
using weft::detail::join;
using Words = std::vector<std::string>;

const char* type_name(DataType type) {
  constexpr const char* names[] = {"bool",      "int8_t",   "int16_t",  "int",      "long",
                                   "IndexType", "uint8_t",  "uint16_t", "uint32_t", "uint64_t",
                                   "float16",   "bfloat16", "float",    "double"};
  return names[static_cast<int>(type)];
}

std::string variable(const Tensor& tensor) { return weft::detail::identifier_like(tensor.name); }

/// A constant is a plain number only `beside_expression`.
std::string expression(const Program& program, const Node& node, bool beside_expression = false) {
  Words operands;
  const bool has_partner = node.kind == Kind::read ||
                           (node.operands.size() == 2 && node.operands[0].kind != Kind::constant);
  for (const Node& operand : node.operands) {
    operands.push_back(expression(program, operand, has_partner));
  }
  switch (node.kind) {
    case Kind::constant: {
      const bool real = weft::detail::is_float(node.type);
      const std::string number =
          join({node.number, real ? ".0" : "", node.type == DataType::float32 ? "f" : ""});
      const bool plain = beside_expression && node.type != DataType::boolean;
      return plain ? number : join({"cast<", type_name(node.type), ">(", number, ")"});
    }
    case Kind::dim:
      return dim_names[node.number];
    case Kind::scalar:
      return "alpha";
    case Kind::axis:
      return join({"i", node.number});
    case Kind::reduce_axis:
      return reduce_axis_names[node.number];
    case Kind::read:
      return variable(program.tensors[node.number]) + '(' + comma_separated(operands) + ')';
    default:
      break;
  }
  const auto [spelling, precedence] = weft::detail::syntax_of(node.op);
  if (precedence != 0) {
    return join({"(", operands[0], " ", spelling, " ", operands[1], ")"});
  }
  const std::string function =
      node.op == Op::cast ? join({"cast<", type_name(node.type), ">"}) : spelling;
  return function + '(' + comma_separated(operands) + ')';
}

std::string definition(const Program& program, const Tensor& tensor) {
  Words shape;
  Words axes;
  for (const Node& extent : tensor.shape) {
    axes.push_back(join({"auto i", shape.size()}));
    shape.push_back(expression(program, extent, true));
  }
  const std::string head = join({"  const auto ", variable(tensor), " = "});
  const std::string arguments =
      weft::detail::string_literal(tensor.name) + ", shape(" + comma_separated(shape) + ')';
  if (!tensor.value) {
    return join({head, "placeholder<", type_name(tensor.type), ">(", arguments, ");\n"});
  }
  std::string text = join({head, "compute(", arguments, ", [&](", comma_separated(axes), ") {\n"});
  Words reduced{expression(program, *tensor.value)};
  for (const ReduceRange& range : tensor.ranges) {
    const char* name = reduce_axis_names[reduced.size() - 1];
    text += join({"    const auto ", name, " = reduce_axis(\"", name, "\", ",
                  expression(program, range.begin, true), ", ",
                  expression(program, range.end, true), ");\n"});
    reduced.emplace_back(name);
  }
  const char* reduction = tensor.reduction == Reduction::sum ? "sum" : "reduce_max";
  const std::string value =
      tensor.ranges.empty() ? reduced[0] : join({reduction, "(", comma_separated(reduced), ")"});
  return join({text, "    return ", value, ";\n  });\n"});
}

std::string plan(const Program& program) {
  std::string text = "constexpr auto plan = [](Schedule& s) {\n";
  for (std::size_t i = 0; const char* name : dim_names) {
    const Dim& dim = program.dims.at(i++);
    text +=
        join({"  const auto ", name, " = ",
              dim.is_static ? join({"cast<IndexType>(", dim.value}) : join({"dim(\"", name, "\""}),
              ");\n"});
  }
  text += program.uses_scalar() ? "  const auto alpha = scalar<float>(\"alpha\");\n" : "";
  for (const int number : program.live_tensors()) {
    text += definition(program, program.tensors[number]);
  }
  Words arguments;
  for (const int number : program.arguments()) {
    arguments.push_back(variable(program.tensors[number]));
  }
  text += join(
      {"  s.args(", comma_separated(arguments), program.uses_scalar() ? ", alpha" : "", ");\n"});
  weft::Schedule schedule(program.target);
  define(program, schedule);
  attempt_schedule(program, schedule);
  std::istringstream calls(to_cpp(weft::Trace(schedule)));
  for (std::string line; std::getline(calls, line);) {
    text += "  " + line + '\n';
  }
  return text + "};\n";
}

std::string element(DataType type, std::int64_t bits) {
  if (!weft::detail::is_float(type)) {
    return bits == INT64_MIN ? "INT64_MIN" : join({bits});
  }
  const auto value =
      weft::detail::from_bits<double>(weft::detail::exact::convert(DataType::float64, type, bits));
  if (std::isfinite(value)) {
    return weft::detail::shortest_decimal(value);
  }
  return std::isnan(value) ? "NAN" : join({value < 0 ? "-" : "", "INFINITY"});
}

std::string initialised(const std::string& name, const harness::Array& array) {
  Words elements;
  for (std::int64_t i = 0; i < array.size(); ++i) {
    elements.push_back(element(array.type(), array.bits(i)));
  }
  return join({"  std::array<", type_name(array.type()), ", ", array.size(), "> ", name, "{",
               comma_separated(elements), "};\n"});
}

}  // namespace

std::string to_source(const Program& program, const std::string& back_end) {
  const Data data = expected_data(program);
  std::string arrays;
  std::string verdict;
  Words views;
  for (const int number : program.arguments()) {
    const harness::Array& array = data.after[views.size()];
    const std::string name = variable(program.tensors[number]);
    const bool is_output = program.tensors[number].is_output;
    arrays += initialised(is_output ? "want_" + name : name, array);
    if (is_output) {
      arrays += join({"  decltype(want_", name, ") ", name, ";\n  ", name, ".fill(77);\n"});
      verdict += join(
          {verdict.empty() ? "" : " && ", "std::ranges::equal(", name, ", want_", name, ", same)"});
    }
    Words extents;
    for (const std::int64_t extent : array.extents()) {
      extents.push_back(join({extent}));
    }
    views.push_back(join({"view(", name, ", shape(", comma_separated(extents), "))"}));
  }
  const bool compiled = back_end == "compile";
  return join({"#include <algorithm>\n#include <cmath>\n#include <weft/",
               compiled ? "weft" : "jit",
               ".hpp>\nusing namespace weft;\n\nconstexpr Target target{.vector_bytes = ",
               program.target.vector_bytes,
               ", .has_fma = ",
               program.target.has_fma ? "true" : "false",
               "};\n",
               plan(program),
               "\nint main() {\n",
               arrays,
               "  ",
               back_end,
               compiled ? "<target>(plan)(" : "(plan, target)(",
               comma_separated(views),
               program.uses_scalar() ? join({", ", scalar_value}) : "",
               ");\n",
               "  const auto same = [](auto a, auto b) { return a == b || (a != a && b != b); };\n",
               "  return ",
               verdict,
               " ? 0 : 1;\n}\n"});
}

}  // namespace fuzz
