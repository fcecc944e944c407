// Writes the names and the expressions in a trace as C++.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/module/trace.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

/// An argument that converts to a `Name`.
inline std::string name_literal(const std::string& name) {
  const std::string literal = string_literal(name);
  const bool has_null = name.find('\0') != std::string::npos;
  return has_null ? join({"std::string_view(", literal, ", ", name.size(), ")"}) : literal;
}

inline std::string layout_part_source(const LayoutPart& part) {
  if (part.kind == LayoutPart::Kind::blocks) {
    return join({"weft::blocks_of(", part.dimension, ", ", part.block_size, ")"});
  }
  return part.kind == LayoutPart::Kind::in_block ? join({"weft::in_block(", part.dimension, ")"})
                                                 : join({part.dimension});
}

inline std::string type_source(Type type) {
  return join({"weft::DataType::", description_of(type).enumerator});
}

inline std::string leaf_source(const TraceTerm& term) {
  if (term.op == Op::variable) {
    if (term.number >= 0) {
      return join({"axes[", term.number, "]"});
    }
    return term.type == Type::index ? join({"s.builder().dim(", name_literal(term.name), ")"})
                                    : join({"s.builder().scalar(", name_literal(term.name), ", ",
                                            type_source(term.type), ")"});
  }
  const Type bits = is_float(term.type) || term.type == Type::uint64
                        ? integer_type(size_of(term.type), false)
                        : term.type;
  std::string number = term.number == INT64_MIN ? "INT64_MIN" : join({term.number});
  if (term.type == Type::boolean) {
    number = term.number != 0 ? "true" : "false";
  }
  const std::string constant =
      join({"s.builder().constant(", type_source(bits), ", ", number, ")"});
  return bits == term.type ? constant
                           : join({"reinterpret(", type_source(term.type), ", ", constant, ")"});
}

/// Writes postfix `terms` as infix C++ for the untyped builder. An index constant that is a right
/// operand becomes a plain number, which takes its type from the left one.
inline std::string expression_source(const std::vector<TraceTerm>& terms) {
  std::vector<std::string> values;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const TraceTerm& term = terms[i];
    const std::vector<std::string> operands(values.end() - arity_of(term.op), values.end());
    values.resize(values.size() - operands.size());
    const bool is_second = i + 1 < terms.size() && arity_of(terms[i + 1].op) == 2;
    if (term.op == Op::constant && term.type == Type::index && is_second &&
        term.number != INT64_MIN) {
      values.push_back(join({term.number}));
    } else if (operands.empty()) {
      values.push_back(leaf_source(term));
    } else if (is_bitwise(term.op) || syntax_of(term.op).precedence != 0) {
      const char* spelling = description_of(term.op).symbol;
      const bool is_inner = i + 1 < terms.size();
      values.push_back(join({is_inner ? "(" : "", operands[0], " ", spelling, " ", operands[1],
                             is_inner ? ")" : ""}));
    } else {
      const std::string type = term.op == Op::cast ? type_source(term.type) + ", " : "";
      values.push_back(
          join({syntax_of(term.op).spelling, "(", type, comma_separated(operands), ")"}));
    }
  }
  return values.back();
}

}  // namespace weft::detail
