// Prints expressions in infix form, for error messages and printed programs.
#pragma once

#include <cstdint>

#include <weft/ir/kinds.hpp>
#include <weft/ir/literal.hpp>
#include <weft/ir/program.hpp>
#include <weft/support/decimal.hpp>
#include <weft/support/text.hpp>

namespace weft::detail {

/// The number of type `written` with these bits, as a message shows it.
constexpr Text show_number(Type written, std::int64_t bits) {
  if (written == Type::uint64) {
    return decimal(static_cast<std::uint64_t>(bits));
  }
  if (!is_float(written)) {
    return {bits};
  }
  if (is_nan(written, bits)) {
    return {"NaN"};
  }
  if (is_infinite(written, bits)) {
    return {bits == infinity_bits(written) ? "infinity" : "-infinity"};
  }
  return decimal(real_of(written, bits), written == Type::float64 ? 0x1p-53 : 0x1p-24);
}

/// How an error message writes names and floats that are not whole. The IR printer has its own
/// policy, which makes names unique and writes every digit.
struct PlainSpelling {
  static constexpr const Text& name(const Program& program, Handle auto id) {
    return program[id].name;
  }

  static constexpr Text fraction(const ExprNode& constant) {
    return show_number(constant.type, constant.bits());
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
    if (text_.size() > limit_) {
      put("...");
      return;
    }
    const int precedence = syntax_of(node.op).precedence;
    const bool parenthesised = precedence != 0 && precedence < context;
    put(parenthesised ? "(" : "");
    // Only this function recurses. Its helpers are not inlined, so that deep expressions need
    // little stack.
    for (int i = 0; i < node.operands.count; ++i) {
      write_before(node, i);
      const int inner = node.op == Op::affine ? syntax_of(Op::mul).precedence : precedence + i;
      write(node.operands[i].expr, precedence == 0 ? 0 : inner);
    }
    write_before(node, node.operands.count);
    put(parenthesised ? ")" : "");
  }

 private:
  WEFT_NOINLINE constexpr void put(const char* text) { text_.append({text}); }

  /// What comes before the operand at `position`, or after the last.
  WEFT_NOINLINE constexpr void write_before(const ExprNode& node, int position) {
    const OpSyntax syntax = syntax_of(node.op);
    const bool is_end = position == node.operands.count;
    if (node.op == Op::constant) {
      write_constant(node);
    } else if (node.op == Op::variable) {
      text_.append({spelling_.name(program_, node.var())});
    } else if (node.op == Op::affine) {
      write_between_terms(node, position);
    } else if (syntax.precedence == 0) {
      write_between_arguments(node, position);
    } else if (position > 0 && !is_end) {
      text_.append({" ", syntax.spelling, " "});
    }
  }

  constexpr void write_head(const ExprNode& node) {
    const Payload payload = description_of(node.op).payload;
    const OpSyntax syntax = syntax_of(node.op);
    if (payload == Payload::buffer) {
      text_.append({spelling_.name(program_, node.buffer()), "["});
    } else if (payload == Payload::function) {
      text_.append({name_of(node.function()), "("});
    } else if (node.op == Op::machine_op) {
      text_.append({program_[node.label()], "("});
    } else if (payload == Payload::binder) {
      text_.append({syntax.spelling, "(", spelling_.name(program_, node.var()), ", "});
    } else if (node.op == Op::reinterpret) {
      text_.append({syntax.spelling, "<", name_of(node.type), ">("});
    } else {
      text_.append({node.op == Op::cast ? name_of(node.type) : syntax.spelling, "("});
    }
  }

  constexpr void write_between_arguments(const ExprNode& node, int position) {
    const bool is_load = node.op == Op::load;
    if (position == 0) {
      write_head(node);
    }
    if (is_load && node.is_masked() && position == 1) {
      put(" : ");
    } else if (is_load && node.is_gather() && position >= 2) {
      put(position == 2 ? " at " : "]");
    } else if (position < node.operands.count) {
      put(position == 0 ? "" : ", ");
    } else if (is_load && node.lanes > 1) {
      text_.append({node.is_masked() ? " of " : " : ", node.lanes, "]"});
    } else if (node.op == Op::shuffle || node.op == Op::lane_constants) {
      text_.append({position == 0 ? "[" : ", [", program_[node.label()], "])"});
    } else {
      put(is_load ? "]" : ")");
    }
  }

  constexpr void write_between_terms(const ExprNode& node, int position) {
    if (position > 0) {
      const std::int64_t scale = node.operands[position - 1].scale;
      if (scale != 1 && scale != -1) {
        text_.append({" * ", scale < 0 ? -scale : scale});
      }
    }
    if (position < node.operands.count) {
      write_sign(node.operands[position].scale, position == 0);
    } else if (node.offset() != 0) {
      const std::int64_t offset = write_sign(node.offset(), false);
      text_.append({offset});
    }
  }

  /// Writes the sign of `number`, and returns the value to write after that.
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
    } else if (is_float(node.type)) {
      write_float(real_of(node.type, node.bits()), node);
    } else if (node.type == Type::uint64 && node.bits() < 0) {
      const auto value = from_bits<std::uint64_t>(node.bits());
      text_.append({value / 10, value % 10});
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
