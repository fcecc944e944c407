// A stage as C++ for the typed front end.
#include <map>
#include <set>
#include <utility>

#include <weft/text/quote.hpp>

#include "fuzz/source.hpp"

namespace fuzz {
namespace {

using weft::detail::comma_separated;
using weft::detail::join;

std::string called(const std::string& function, const Words& arguments) {
  return function + '(' + comma_separated(arguments) + ')';
}

std::string of_type(const char* function, DataType type) {
  return join({function, "<", type_name(type), ">"});
}

std::string tuple_if_several(const Words& all) {
  return all.size() == 1 ? all[0] : called("std::tuple", all);
}

class ExpressionWriter {
 public:
  /// Imperative code works on untyped values.
  ExpressionWriter(const Program& program, bool is_imperative)
      : program_(program), is_imperative_(is_imperative) {}

  std::string declarations;  ///< Of the reduce axes

  Words write(const std::vector<Node>& nodes, bool beside_expression = false) {
    Words all;
    all.reserve(nodes.size());
    for (const Node& node : nodes) {
      all.push_back(write(node, beside_expression));
    }
    return all;
  }

  /// A constant is a plain number only `beside_expression`.
  std::string write(const Node& node, bool beside_expression = false) {
    switch (node.kind) {
      case Node::Kind::constant:
        return number(node, beside_expression);
      case Node::Kind::dim:
        return dim_names[node.number];
      case Node::Kind::scalar:
        return "alpha";
      case Node::Kind::axis:
      case Node::Kind::operand:
        return join({"i", node.number});
      case Node::Kind::variable:
        return names_.contains(node.number) ? names_[node.number] : variable_name(node.number);
      case Node::Kind::read:
        return called(variable(program_, {node.number, node.output}), write(node.operands, true));
      case Node::Kind::bordered:
        return called(called("with_border", {variable(program_, {node.number, node.output}),
                                             join({"Border::", border_names[int(node.border)]}),
                                             write(constant(1, node.type))}),
                      write(node.operands, true));
      case Node::Kind::buffer:
        return called(join({"buffer", node.number}), write(node.operands, true));
      case Node::Kind::call:
        return called(weft::detail::name_of(node.builtin), write(node.operands));
      case Node::Kind::saturate:
        return called(of_type("saturating_cast", node.type), write(node.operands));
      case Node::Kind::reduce: {
        const std::string all = shared_totals(node);
        return node.reducer == Reducer::peak ? join({"std::get<", node.output, ">(", all, ")"})
                                             : all;
      }
      default:
        return operation(node);
    }
  }

 private:
  std::string number(const Node& node, bool beside_expression) const {
    const bool is_real = weft::detail::is_float(node.type);
    std::string digits = node.number == INT32_MIN ? "INT32_MIN" : join({node.number});
    const bool fits = node.type == DataType::index || (node.number >= 0 && node.number < 128) ||
                      node.type == DataType::int32 || node.type == DataType::int64 || is_real;
    if (beside_expression && fits && node.type != DataType::boolean) {
      return digits;
    }
    const std::string own = of_type("data_type", written_type(node.type));
    const std::string real = is_real ? join({type_name(node.type), "(", digits, ")"}) : digits;
    return called(of_type("cast", node.type),
                  {is_imperative_ ? called("loops.constant", {own, digits}) : real});
  }

  std::string operation(const Node& node) {
    constexpr const char* bit_operators[] = {"&", "|", "^", "<<", ">>"};
    const Words operands = write(
        node.operands, node.operands.size() == 2 && node.operands[0].kind != Node::Kind::constant);
    const auto [spelling, precedence] = weft::detail::syntax_of(node.op);
    if (precedence != 0 || weft::detail::is_bitwise(node.op)) {
      const int position = static_cast<int>(node.op) - static_cast<int>(Op::bit_and);
      return join({"(", operands[0], " ", precedence != 0 ? spelling : bit_operators[position], " ",
                   operands[1], ")"});
    }
    const bool converts = node.op == Op::cast || node.op == Op::reinterpret;
    return called(converts ? of_type(spelling, node.type) : spelling, operands);
  }

  /// The typed front end makes one reduction of those that are written alike.
  std::string shared_totals(const Node& node) {
    for (const auto& [known, text] : reductions_) {
      if (nesting_ == 0 && same_reduction(known, node)) {
        return text;
      }
    }
    ++nesting_;
    const std::string text = totals(node);
    if (--nesting_ == 0) {
      reductions_.emplace_back(node, text);
    }
    return text;
  }

  std::string totals(const Node& node) {
    Words arguments;
    for (int i = 0; i < node.axes(); ++i) {
      const std::string name = weft::detail::string_literal(variable_name(node.number + i));
      const std::string definition =
          called("reduce_axis", {name, write(node.begin(i), true), write(node.end(i), true)});
      arguments.push_back(names_[node.number + i] = variable_name(declared_++));
      declarations += join({"    const auto ", arguments.back(), " = ", definition, ";\n"});
    }
    if (node.scatters()) {
      const std::vector<Node>& sides = node.predicate().operands;
      arguments.push_back(called("scatter_to", {write(sides[0]), write(sides[1])}));
    } else if (node.has_where()) {
      arguments.push_back(called("where", {write(node.predicate())}));
    }
    arguments.insert(arguments.begin(), write(node.term()));
    switch (node.reducer) {
      case Reducer::named_sum:
        return called(of_type("sum", node.type), arguments);
      case Reducer::named_prod:
        return called(of_type("prod", node.type), arguments);
      case Reducer::peak:
        arguments[0] = called("std::tuple", {arguments[0], "1"});
        return called("peak", arguments);
      case Reducer::fold:
        arguments.insert(arguments.begin(),
                         "[](auto total, auto term) { return total * 3 - term; }, 1");
        return called("fold", arguments);
      default:
        return called(reducer_names[static_cast<int>(node.reducer)], arguments);
    }
  }

  const Program& program_;
  bool is_imperative_;
  std::map<int, std::string> names_;
  std::vector<std::pair<Node, std::string>> reductions_;
  int declared_ = 0;
  int nesting_ = 0;
};

class StageWriter {
 public:
  StageWriter(const Program& program, const Stage& stage)
      : program_(program),
        stage_(stage),
        writer_(program, stage.kind == Stage::Kind::imperative),
        name_(weft::detail::string_literal(stage.name)),
        shape_(called("shape", writer_.write(stage.shape, true))) {}

  std::string run() {
    switch (stage_.kind) {
      case Stage::Kind::compute:
        return called("compute", {name_, shape_, formulas(stage_.shape.size())});
      case Stage::Kind::elementwise:
        return called("elementwise",
                      {name_, formulas(stage_.inputs.size()), comma_separated(inputs(0, 1))});
      case Stage::Kind::scan:
        return called("scan", {name_, tuple_if_several(inputs(0, 3)),
                               tuple_if_several(inputs(1, 3)), tuple_if_several(inputs(2, 3))});
      case Stage::Kind::external:
        return called("extern_stage", {name_, outputs(), "reverse_elements", inputs(0, 1)[0], "W"});
      case Stage::Kind::imperative:
        return imperative();
      default:
        return called(of_type("placeholder", stage_.tensors[0].type), {name_, shape_});
    }
  }

 private:
  /// Every `stride`th, from `first` on.
  Words inputs(std::size_t first, std::size_t stride) const {
    Words all;
    for (std::size_t i = first; i < stage_.inputs.size(); i += stride) {
      all.push_back(variable(program_, stage_.inputs[i]));
    }
    return all;
  }

  std::string outputs() const {
    Words all;
    for (const Tensor& tensor : stage_.tensors) {
      all.push_back(called(of_type("output", tensor.type), {shape_}));
    }
    return tuple_if_several(all);
  }

  std::string formulas(std::size_t count) {
    Words parameters;
    while (parameters.size() < count) {
      parameters.push_back(join({"auto i", parameters.size()}));
    }
    Words values;
    for (const Tensor& tensor : stage_.tensors) {
      values.push_back(writer_.write(tensor.value.value_or(Node{})));
    }
    return join({called("[&]", parameters), " {\n", writer_.declarations, "    return ",
                 tuple_if_several(values), ";\n  }"});
  }

  std::string imperative() {
    std::set<std::string> given{"H", "W"};
    for_each_node(stage_, [&](const Node& node) {
      if (node.reads()) {
        given.insert(variable(program_, {node.number, node.output}));
      } else if (node.kind == Node::Kind::scalar || node.kind == Node::Kind::dim) {
        given.insert(writer_.write(node));
      }
    });
    Words parameters{"te::Loops& loops"};
    for (const std::string& input : given) {
      parameters.push_back("auto " + input);
    }
    for (std::size_t i = 0; i < stage_.tensors.size(); ++i) {
      parameters.push_back(join({"te::Buffer buffer", i}));
    }
    return called("imperative",
                  {name_, outputs(), called("[]", parameters) + block(stage_.code, "  "),
                   comma_separated({given.begin(), given.end()})});
  }

  std::string block(const std::vector<Statement>& code, const std::string& indent) {
    std::string text = " {\n";
    for (const Statement& each : code) {
      text += join({indent, "  ", statement(each, indent + "  "), ";\n"});
    }
    return text + indent + '}';
  }

  std::string statement(const Statement& each, const std::string& indent) {
    const Words nodes = writer_.write(each.nodes, each.kind == Statement::Kind::loop);
    const std::string name = variable_name(each.number);
    switch (each.kind) {
      case Statement::Kind::loop:
        return called(join({"loops.", name_of(each.loop_kind)}),
                      {'"' + name + '"', nodes[0], nodes[1],
                       "[&](te::Value " + name + ')' + block(each.body, indent)});
      case Statement::Kind::when:
        return called("loops.when", {nodes[0], "[&]" + block(each.body, indent),
                                     "[&]" + block(each.otherwise, indent)});
      case Statement::Kind::let:
        return join({"const auto ", name, " = ",
                     each.is_packed ? called(of_type("call_packed", each.nodes[0].type),
                                             {"loops", "\"same\"", nodes[0]})
                                    : called("loops.let", nodes)});
      case Statement::Kind::local:
        return join(
            {"const auto buffer", each.number, " = ",
             called("loops.local",
                    {"\"local\"", of_type("data_type", each.nodes[0].type),
                     '{' + comma_separated({nodes.begin() + 1, nodes.end()}) + '}', nodes[0]})});
      default:
        return called("loops.store", nodes);
    }
  }

  const Program& program_;
  const Stage& stage_;
  ExpressionWriter writer_;
  std::string name_;
  std::string shape_;
};

}  // namespace

const char* type_name(DataType type) {
  constexpr const char* names[] = {"bool",      "int8_t",   "int16_t",  "int",      "long",
                                   "IndexType", "uint8_t",  "uint16_t", "uint32_t", "uint64_t",
                                   "float16",   "bfloat16", "float",    "double"};
  return names[static_cast<int>(type)];
}

std::string variable(const Program& program, TensorChoice tensor) {
  const Stage& stage = program.stages[tensor.stage];
  const std::string name = weft::detail::identifier_like(stage.name);
  return stage.tensors.size() == 1 ? name : join({name, "_", tensor.output});
}

std::string extent_source(const Program& program, const Node& node) {
  return ExpressionWriter(program, false).write(node, true);
}

std::string stage_source(const Program& program, int number) {
  const Stage& stage = program.stages[number];
  const std::string name = weft::detail::identifier_like(stage.name);
  std::string text = join({"  const auto ", name, " = ", StageWriter(program, stage).run(), ";\n"});
  // Not all compilers let a lambda capture a structured binding.
  for (int i = 0; stage.tensors.size() > 1 && i < std::ssize(stage.tensors); ++i) {
    text += join(
        {"  const auto& ", variable(program, {number, i}), " = std::get<", i, ">(", name, ");\n"});
  }
  return text;
}

}  // namespace fuzz
