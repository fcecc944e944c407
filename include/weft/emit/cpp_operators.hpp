// Emits one expression node as C++, given the text of its operands.
//
// Where a C++ operator has the IR's meaning, it is used. Elsewhere the node calls a helper from
// cpp_prelude.hpp, so that the source has no undefined behaviour:
//
//   a + b, on floats or indices     →     a + b
//   a + b, on int32, which wraps    →     op::add_i32(a, b)
//   floordiv(i, 8)                  →     (i >> 3)
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/emit/cpp_accesses.hpp>
#include <weft/emit/cpp_instructions.hpp>
#include <weft/emit/cpp_prelude.hpp>
#include <weft/emit/identifiers.hpp>
#include <weft/emit/lines.hpp>
#include <weft/ir/conversion.hpp>
#include <weft/ir/describe.hpp>
#include <weft/ir/hints.hpp>
#include <weft/ir/lane_list.hpp>

namespace weft::detail {

class CppOperators {
 public:
  CppOperators(const Program& program, CppPrelude& prelude, Identifiers& names)
      : program_(program), prelude_(prelude), names_(names) {}

  CppOperators(const CppOperators&) = delete;
  CppOperators& operator=(const CppOperators&) = delete;
  virtual ~CppOperators() = default;

  CppPrelude& prelude() const { return prelude_; }
  Identifiers& names() const { return names_; }
  const Program& program() const { return program_; }

  /// What goes before a loop over the lanes of a vector.
  virtual void begin_lanes(Lines& lines, const ExprNode& per_lane) const {
    if (is_better_unrolled(program_, per_lane)) {
      lines.add({"#pragma GCC unroll ", per_lane.lanes});
    }
  }

  /// Whether the lanes are computed as scalars, and then joined. g++ assigns to the lanes of a
  /// vector in memory, from which the whole cannot be loaded until those stores have retired.
  virtual bool joins_lanes(const ExprNode& per_lane) const {
    return per_lane.type != Type::boolean && is_better_unrolled(program_, per_lane);
  }

  /// The `value` of `id`, where it may have several users. A loaded vector is pinned in a register,
  /// so that it is loaded once.
  virtual Fragment held(ExprId id, const Fragment& value) {
    const ExprNode& node = program_[id];
    const bool is_loaded =
        node.op == Op::load && node.type != Type::boolean && node.lanes * size_of(node.type) >= 16;
    return is_loaded ? call(prelude_.in_register(node.type, node.lanes), {value}) : value;
  }

  /// Requires: the node binds no variable.
  virtual Fragment operator()(const ExprNode& node, const std::vector<Fragment>& operands) {
    switch (node.op) {
      case Op::constant:
        return constant(node.type, node.bits());
      case Op::variable:
        return {names_.use(node.var())};
      case Op::affine:
        return sum(node, operands);
      case Op::load:
        return load(node, operands);
      case Op::cast:
        return conversion(node, operands[0]);
      case Op::reinterpret:
        return reinterpretation(node, operands[0]);
      case Op::math:
        return call(prelude_.math(node.function(), node.type, node.lanes), operands);
      case Op::checked:
        return call(prelude_.checked(),
                    {operands[0], operands[1], {string_literal(program_[node.label()].view())}});
      case Op::logical_not:
        return prefix(node.lanes == 1 ? "!" : "~", operands[0]);
      case Op::logical_and:
      case Op::logical_or:
        return node.lanes == 1 ? infix(node.op, operands[0], operands[1])
                               : call(prelude_.mask_logic(node.op), operands);
      case Op::select:
        return program_[node.condition()].lanes == 1 ? ternary(operands) : helper(node, operands);
      case Op::broadcast:
        return call(prelude_.function(node.op, lane_type(node), node.lanes),
                    {as_lane(node, operands[0])});
      case Op::lane:
        return lane(node, operands);
      case Op::fma:
        return helper(node,
                      {held(node.lhs(), operands[0]), held(node.rhs(), operands[1]), operands[2]});
      case Op::dot_pairs:
      case Op::dot_quads:
      case Op::machine_op:
        return call(define_machine_op(machine_op_of(program_, node), node.lanes), operands);
      case Op::merge_even:
      case Op::merge_odd:
      case Op::shuffle:
        return shuffled(node, operands[0], operands[1]);
      case Op::lane_constants:
        return constants(node);
      default:
        return arithmetic(node, operands);
    }
  }

  /// The call that writes `value` to `target`, or the assignment.
  virtual std::string store(const ExprNode& target, std::vector<Fragment> operands,
                            const Fragment& value, StmtFlag flag) {
    if (target.lanes == 1) {
      return element(target, operands[0]) + " = " + value.text;
    }
    CppAccesses accesses(prelude_, lane_type(target), target.lanes);
    operands[0] = address(target, operands[0], "(int8_t*)");
    operands.push_back(target.type == Type::boolean ? prefix("-", as_bytes(target, value)) : value);
    if (target.is_masked()) {
      return call(accesses.masked_store(), operands).text;
    }
    return call(flag == StmtFlag::non_temporal ? accesses.stream() : accesses.store(), operands)
        .text;
  }

  /// A mask that no comparison made has lanes of one byte, each 0 or -1.
  static Type lane_type(const ExprNode& vector) {
    return vector.type == Type::boolean ? Type::int8 : vector.type;
  }

  static Fragment as_lane(const ExprNode& vector, const Fragment& scalar) {
    return vector.type == Type::boolean ? call("int8_t", {prefix("-", call("int", {scalar}))})
                                        : scalar;
  }

  Fragment as_bytes(const ExprNode& node, const Fragment& mask) {
    return call(prelude_.resize_mask(1, node.lanes), {mask});
  }

 protected:
  static Fragment prefix(const char* sign, const Fragment& operand) {
    return {sign + operand.within(Fragment::tightest), Fragment::tightest - 1};
  }

  static Fragment call(const std::string& function, const std::vector<Fragment>& operands) {
    std::string text = function + '(';
    for (const Fragment& operand : operands) {
      text += (text.back() == '(' ? "" : ", ") + operand.text;
    }
    return {text + ')'};
  }

  std::string element(const ExprNode& access, const Fragment& offset) {
    return names_.use(access.buffer()) + '[' + offset.text + ']';
  }

 private:
  Fragment constant(Type type, std::int64_t bits) {
    if (is_float(type) && !is_half(type) && !is_finite(type, bits)) {
      return call(prelude_.non_finite(type), {{join({bits})}});
    }
    return cpp_constant(type, bits);
  }

  static Fragment infix(Op op, const Fragment& a, const Fragment& b) {
    const auto [spelling, precedence] = syntax_of(op);
    // Compilers ask for parentheses around `&&` within `||`, and around a compared comparison.
    const int inner = precedence <= syntax_of(Op::less).precedence ? precedence + 1 : precedence;
    const int left = op == Op::logical_or ? inner + 1 : inner;
    return {join({a.within(left), " ", spelling, " ", b.within(std::max(left, precedence + 1))}),
            precedence};
  }

  /// Casts a 64-bit operand whose C++ type may be `int`, as that of a literal is. Otherwise the
  /// arithmetic could be done in 32 bits.
  Fragment wide(ExprId id, const Fragment& operand) const {
    const ExprNode& node = program_[id];
    const bool may_be_int = node.op == Op::constant || node.op == Op::select || node.op == Op::let;
    const bool is_wide = node.type == Type::index || node.type == Type::int64;
    return may_be_int && is_wide ? call("int64_t", {operand}) : operand;
  }

  Fragment address(const ExprNode& access, const Fragment& offset, const char* to_bytes) {
    std::string buffer = names_.use(access.buffer());
    if (is_better_hidden(program_, access)) {
      buffer = call(CppAccesses::hidden(prelude_), {{buffer}}).text;
    }
    return {
        join({access.type == Type::boolean ? to_bytes : "", "&", buffer, "[", offset.text, "]"})};
  }

  Fragment load(const ExprNode& node, std::vector<Fragment> operands) {
    if (node.lanes == 1) {
      return {element(node, operands[0])};
    }
    CppAccesses accesses(prelude_, lane_type(node), node.lanes);
    operands[0] = address(node, operands[0], "(const int8_t*)");
    if (node.is_gather()) {
      return call(accesses.gather(program_[node.index(2)].lanes), operands);
    }
    const Fragment loaded =
        call(node.is_masked() ? accesses.masked_load() : accesses.load(), operands);
    return node.type == Type::boolean ? prefix("-", loaded) : loaded;
  }

  static Fragment lane(const ExprNode& node, const std::vector<Fragment>& operands) {
    const Fragment value{operands[0].within(Fragment::tightest) + '[' + operands[1].text + ']'};
    return node.type == Type::boolean ? infix(Op::not_equal, value, {"0"}) : value;
  }

  std::string define_machine_op(MachineOp operation, int lanes) const {
    Program program;
    const RecipeInstance recipe(program, operation, lanes);
    const Fragment plain = CppOperators(program, prelude_, names_).spell(recipe, recipe.value);
    return CppInstructions(prelude_, operation, lanes).define(plain.text);
  }

  Fragment spell(const RecipeInstance& recipe, ExprId id) {
    if (const int position = recipe.operands.find(id); position >= 0) {
      return {CppInstructions::operand_names[position]};
    }
    const ExprNode& node = program_[id];
    if (node.op == Op::variable) {
      return {"i"};
    }
    std::vector<Fragment> operands;
    for (const Operand& operand : node.operands) {
      operands.push_back(spell(recipe, operand.expr));
    }
    if (node.op == Op::per_lane) {
      return {join({"[&] { ", prelude_.type(node.type, node.lanes),
                    " lanes = {}; for (int64_t i = 0; i < ", node.lanes,
                    "; ++i) lanes[i] = ", operands[0].text, "; return lanes; }()"})};
    }
    return (*this)(node, operands);
  }

  Fragment shuffled(const ExprNode& node, const Fragment& a, const Fragment& b) {
    const int width = program_[node.lhs()].lanes;
    const bool casts = shuffles_as_integers(node.type, std::max(width, node.lanes));
    const auto as = [&](Type type, int lanes, const Fragment& vector) {
      return casts ? call("__builtin_bit_cast", {{prelude_.type(type, lanes)}, vector}) : vector;
    };
    std::vector<Fragment> arguments{as(Type::int64, width, a), as(Type::int64, width, b)};
    for (const std::int64_t number : lane_list_of(program_, node)) {
      arguments.push_back({std::to_string(number)});
    }
    return as(node.type, node.lanes, call("__builtin_shufflevector", arguments));
  }

  Fragment constants(const ExprNode& node) {
    std::vector<std::string> values;
    for (const std::int64_t number : lane_list_of(program_, node)) {
      values.push_back(cpp_constant(node.type, number).text);
    }
    return {join({prelude_.type(node.type, node.lanes), "{", comma_separated(values), "}"})};
  }

  static Fragment ternary(const std::vector<Fragment>& operands) {
    return {join({operands[0].within(1), " ? ", operands[1].within(1), " : ", operands[2].text}),
            Fragment::loosest};
  }

  Fragment helper(const ExprNode& node, const std::vector<Fragment>& operands) {
    const Type type = node.type == Type::index ? Type::int64 : node.type;
    return call(prelude_.function(node.op, type, node.lanes), operands);
  }

  /// Floats and indices have the operators of C++. Integer data wraps.
  Fragment arithmetic(const ExprNode& node, const std::vector<Fragment>& operands) {
    const bool plain = is_float(node.type) || node.type == Type::index;
    if (node.op == Op::negate && plain) {
      return prefix("-", wide(node.value(), operands[0]));
    }
    if (is_comparison(node.op) || (plain && is_ring_operation(node.op)) ||
        (node.op == Op::div && (is_float(node.type) || node.lanes > 1))) {
      const bool compares = is_comparison(node.op);
      return infix(node.op, compares ? operands[0] : wide(node.lhs(), operands[0]), operands[1]);
    }
    if (node.op == Op::floor_div || node.op == Op::floor_mod) {
      const ExprNode& divisor = program_[node.rhs()];
      const auto bits = static_cast<std::uint64_t>(divisor.bits());
      if (divisor.op == Op::constant && divisor.bits() > 0 && std::has_single_bit(bits)) {
        const std::string left = wide(node.lhs(), operands[0]).within(Fragment::tightest);
        return {node.op == Op::floor_div ? join({"(", left, " >> ", std::countr_zero(bits), ")"})
                                         : join({"(", left, " & ", bits - 1, ")"})};
      }
    }
    return helper(node, operands);
  }

  Fragment sum(const ExprNode& node, const std::vector<Fragment>& terms) const {
    const int product = syntax_of(Op::mul).precedence;
    std::string text;
    for (int i = 0; const Fragment& term : terms) {
      const bool is_first = i == 0;
      const auto [id, scale] = node.operands[i++];
      const bool is_negated = is_first && scale < 0;
      if (is_negated) {
        text += "-";
      } else if (!is_first) {
        text += scale < 0 ? " - " : " + ";
      }
      text += wide(id, term).within(is_negated ? Fragment::tightest : product);
      if (scale != 1 && scale != -1) {
        text += join({" * ", scale < 0 ? -scale : scale});
      }
    }
    if (const std::int64_t offset = node.offset(); offset < 0 && offset != INT64_MIN) {
      text += join({" - ", -offset});
    } else if (offset != 0) {
      text += " + " + cpp_constant(Type::index, offset).text;
    }
    return {text, syntax_of(Op::add).precedence};
  }

  /// A narrow scalar may have been promoted to `int`.
  Fragment reinterpretation(const ExprNode& node, const Fragment& value) {
    const Fragment exact =
        node.lanes == 1 ? call(c_type(program_[node.value()].type), {value}) : value;
    return call("__builtin_bit_cast", {{prelude_.type(node.type, node.lanes)}, exact});
  }

  Fragment conversion(const ExprNode& node, Fragment value) {
    if (node.lanes > 1 && program_[node.value()].type == Type::float32 &&
        node.type == Type::float64) {
      return call(prelude_.to_doubles(node.lanes), {value});
    }
    if (node.lanes > 1) {
      for (Type type = program_[node.value()].type; type != node.type;) {
        type = next_vector_type(type, node.type);
        value = call("__builtin_convertvector", {value, {prelude_.type(type, node.lanes)}});
      }
      return value;
    }
    if (is_float(program_[node.value()].type) && is_integer(node.type)) {
      return call(prelude_.saturating_cast(node.type), {value});
    }
    return node.type == Type::boolean ? infix(Op::not_equal, value, {"0"})
                                      : call(c_type(node.type), {value});
  }

  const Program& program_;
  CppPrelude& prelude_;
  Identifiers& names_;
};

}  // namespace weft::detail
