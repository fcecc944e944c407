// Expressions as text, for error messages and printed programs.
#pragma once

#include <cstdint>

#include <weft/ir/program.hpp>
#include <weft/support/text.hpp>

namespace weft::detail {

struct OpSyntax {
  const char* spelling;
  int precedence;  ///< Of an infix operator, higher binding tighter; 0 for a function
};

constexpr OpSyntax syntax_of(Op op) {
  constexpr OpSyntax table[] = {
      {"constant", 0}, {"variable", 0},  {"+", 4},        {"load", 0}, {"cast", 0},   {"-", 0},
      {"!", 0},        {"+", 4},         {"-", 4},        {"*", 5},    {"/", 5},      {"%", 5},
      {"floordiv", 0}, {"floormod", 0},  {"min", 0},      {"max", 0},  {"<", 3},      {"<=", 3},
      {"==", 3},       {"!=", 3},        {"&&", 2},       {"||", 1},   {"select", 0}, {"fma", 0},
      {"let", 0},      {"broadcast", 0}, {"per_lane", 0}, {"lane", 0}};
  static_assert(sizeof(table) / sizeof(table[0]) == static_cast<int>(Op::lane) + 1);
  return table[static_cast<int>(op)];
}

/// How an error message spells names and fractions. A printer has its own.
struct PlainSpelling {
  static constexpr const Text& name(const Program& program, Handle auto id) {
    return program[id].name;
  }

  static constexpr Text fraction(const ExprNode& constant) {
    return {name_of(constant.type), "_from_bits(", constant.bits(), ")"};
  }
};

template <class Spelling>
class ExprWriter {
 public:
  /// Stops descending after `limit` characters: a shared expression can be huge as a tree.
  constexpr ExprWriter(const Program& program, Spelling& spelling, Text& text, int limit)
      : program_(program), spelling_(spelling), text_(text), limit_(limit) {}

  constexpr void write(ExprId id, int context = 0) {
    const ExprNode& node = program_[id];
    const int precedence = syntax_of(node.op).precedence;
    const bool parenthesised = precedence != 0 && precedence < context;
    text_.append({parenthesised ? "(" : ""});
    if (text_.size() > limit_) {
      text_.append({"..."});
    } else {
      write_node(node);
    }
    text_.append({parenthesised ? ")" : ""});
  }

 private:
  constexpr void write_node(const ExprNode& node) {
    const OpSyntax syntax = syntax_of(node.op);
    if (node.op == Op::constant) {
      write_constant(node);
    } else if (node.op == Op::variable) {
      text_.append({spelling_.name(program_, node.var())});
    } else if (node.op == Op::affine) {
      write_sum(node);
    } else if (node.op == Op::load) {
      text_.append({spelling_.name(program_, node.buffer()), "["});
      write_operands(node);
      if (node.lanes > 1) {
        text_.append({" : ", node.lanes});
      }
      text_.append({"]"});
    } else if (syntax.precedence != 0) {
      write(node.lhs(), syntax.precedence);
      text_.append({" ", syntax.spelling, " "});
      write(node.rhs(), syntax.precedence + 1);
    } else {
      text_.append({node.op == Op::cast ? name_of(node.type) : syntax.spelling, "("});
      if (node.op == Op::let || node.op == Op::per_lane) {
        text_.append({spelling_.name(program_, node.var()), ", "});
      }
      write_operands(node);
      text_.append({")"});
    }
  }

  constexpr void write_operands(const ExprNode& node) {
    const char* separator = "";
    for (const Operand& operand : node.operands) {
      text_.append({separator});
      write(operand.expr);
      separator = ", ";
    }
  }

  constexpr void write_sum(const ExprNode& node) {
    bool first = true;
    for (const Operand& term : node.operands) {
      const std::int64_t scale = write_sign(term.scale, first);
      write(term.expr, syntax_of(Op::mul).precedence);
      if (scale != 1) {
        text_.append({" * ", scale});
      }
      first = false;
    }
    if (node.offset() != 0) {
      const std::int64_t offset = write_sign(node.offset(), false);
      text_.append({offset});
    }
  }

  /// Returns what is left of `number` to write.
  constexpr std::int64_t write_sign(std::int64_t number, bool first) {
    if (number < 0 && number != INT64_MIN) {
      text_.append({first ? "-" : " - "});
      return -number;
    }
    text_.append({first ? "" : " + "});
    return number;
  }

  constexpr void write_constant(const ExprNode& node) {
    if (node.type == Type::boolean) {
      text_.append({node.bits() != 0 ? "true" : "false"});
    } else if (node.type == Type::float32) {
      write_float(from_bits<float>(node.bits()), node);
    } else if (node.type == Type::float64) {
      write_float(from_bits<double>(node.bits()), node);
    } else {
      text_.append({node.bits()});
    }
  }

  constexpr void write_float(double value, const ExprNode& node) {
    const bool small = value == value && value > -1e15 && value < 1e15;
    const auto whole = static_cast<std::int64_t>(small ? value : 0);
    if (small && static_cast<double>(whole) == value && (whole != 0 || node.bits() == 0)) {
      text_.append({whole, ".0"});
    } else {
      text_.append({spelling_.fraction(node)});
    }
  }

  const Program& program_;
  Spelling& spelling_;
  Text& text_;
  int limit_;
};

constexpr Text describe(const Program& program, ExprId id, int limit = 160) {
  Text text;
  PlainSpelling spelling;
  ExprWriter(program, spelling, text, limit).write(id);
  return text;
}

}  // namespace weft::detail
