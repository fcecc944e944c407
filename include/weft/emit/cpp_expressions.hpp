// Translates expressions to C++. Lets, and parts that grow long, become lines of their own.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <weft/emit/cpp_prelude.hpp>
#include <weft/emit/identifiers.hpp>
#include <weft/emit/lines.hpp>
#include <weft/ir/describe.hpp>

namespace weft::detail {

/// Source text, and how tightly it binds.
struct Fragment {
  /// The levels between are those of `syntax_of`.
  static constexpr int loosest = 0;
  static constexpr int tightest = 9;

  std::string text;
  int precedence = tightest;

  std::string within(int context) const { return precedence < context ? '(' + text + ')' : text; }
};

inline Fragment cpp_constant(Type type, std::int64_t bits) {
  if (type == Type::boolean) {
    return {bits != 0 ? "true" : "false"};
  }
  const int precedence = bits < 0 ? Fragment::tightest - 1 : Fragment::tightest;
  if (is_integer(type)) {
    return {bits == INT64_MIN ? "(-__INT64_MAX__ - 1)" : join({bits}), precedence};
  }
  const bool single = type == Type::float32;
  const double value = single ? from_bits<float>(bits) : from_bits<double>(bits);
  if (std::isnan(value)) {
    return {join(
        {"__builtin_bit_cast(", c_type(type), ", ", single ? "int32_t{" : "int64_t{", bits, "})"})};
  }
  if (std::isinf(value)) {
    return {join({value < 0 ? "-" : "", single ? "__builtin_inff()" : "__builtin_inf()"}),
            precedence};
  }
  return {single ? shortest_decimal(from_bits<float>(bits)) + 'f' : shortest_decimal(value),
          precedence};
}

class CppExpressions {
 public:
  CppExpressions(const Program& program, CppPrelude& prelude, Identifiers& names, Lines& lines)
      : program_(program), prelude_(prelude), names_(names), lines_(lines) {}

  /// Announces an expression in the parameters that will be translated. Those have no lets, so
  /// what they share is given a name here. All else is translated as a tree.
  void expect(ExprId id) {
    if (id != ExprId::none && ++uses_[id] == 1) {
      for (const Operand& operand : program_[id].operands) {
        expect(operand.expr);
      }
    }
  }

  /// Ends the sharing that `expect` began.
  void forget() {
    uses_.clear();
    named_.clear();
  }

  std::string operator()(ExprId id) { return fragment(id).text; }

 private:
  static constexpr std::size_t longest = 90;

  Fragment fragment(ExprId id) {
    if (const auto known = named_.find(id); known != named_.end()) {
      return {known->second};
    }
    const ExprNode& node = program_[id];
    if (node.op == Op::let) {
      bind(node.var(), fragment(node.value()));
      return fragment(node.body());
    }
    if (node.op == Op::per_lane ||
        (node.guards() && uses_.empty() && is_scalar(node.condition()))) {
      return node.op == Op::per_lane ? per_lane(node) : lazy(node);
    }
    std::vector<Fragment> operands;
    for (const Operand& operand : node.operands) {
      operands.push_back(fragment(operand.expr));
    }
    return finish(id, operands);
  }

  WEFT_NOINLINE Fragment finish(ExprId id, const std::vector<Fragment>& operands) {
    const ExprNode& node = program_[id];
    Fragment result = combine(node, operands);
    const bool shared = node.depth > 0 && uses_.contains(id) && uses_.at(id) > 1;
    if (shared || result.text.size() > longest) {
      result = temporary(node, result);
    }
    if (shared) {
      named_[id] = result.text;
    }
    return result;
  }

  bool is_scalar(ExprId id) const { return program_[id].lanes == 1; }
  std::string type_of(const ExprNode& node) { return prelude_.type(node.type, node.lanes); }

  Fragment temporary(const ExprNode& node, const Fragment& value) {
    const std::string name = names_.fresh("e");
    lines_.add({"const ", type_of(node), " ", name, " = ", value.text, ";"});
    return {name};
  }

  WEFT_NOINLINE void bind(VarId var, const Fragment& value) {
    const Var& info = program_[var];
    lines_.add({"const ", prelude_.type(info.type, info.lanes), " ", names_.rebind(var), " = ",
                value.text, ";"});
  }

  WEFT_NOINLINE Fragment per_lane(const ExprNode& node) {
    const std::string result = names_.fresh("lanes");
    const std::string lane = names_.rebind(node.var());
    lines_.add({type_of(node), " ", result, " = {};"});
    lines_.open({"for (int64_t ", lane, " = 0; ", lane, " < ", node.lanes, "; ++", lane, ")"});
    lines_.add({result, "[", lane, "] = ", fragment(node.value()).text, ";"});
    lines_.close();
    return {result};
  }

  /// A lazy node is written as an `if`, which is taken back if neither side needs a line.
  struct Choice {
    std::vector<Fragment> operands;
    std::size_t start = 0;                 ///< The line that declares the result
    std::vector<std::size_t> assignments;  ///< The lines that give it each side's value
  };

  Fragment lazy(const ExprNode& node) {
    Choice choice;
    for (const Operand& operand : node.operands) {
      continue_choice(node, choice, fragment(operand.expr));
    }
    return end_choice(node, choice);
  }

  WEFT_NOINLINE void continue_choice(const ExprNode& node, Choice& choice,
                                     const Fragment& operand) {
    choice.operands.push_back(operand);
    if (choice.operands.size() == 1) {
      choice.start = lines_.size();
      lines_.add({});
      const bool negated = node.op == Op::logical_or;
      lines_.open({"if (", negated ? "!" + operand.within(Fragment::tightest) : operand.text, ")"});
      return;
    }
    choice.assignments.push_back(lines_.size());
    lines_.add({});
    std::ssize(choice.operands) < node.operands.size() ? lines_.otherwise() : lines_.close();
  }

  WEFT_NOINLINE Fragment end_choice(const ExprNode& node, const Choice& choice) {
    if (lines_.size() == choice.start + 2 * choice.operands.size()) {
      lines_.truncate(choice.start);
      const Fragment plain = combine(node, choice.operands);
      return plain.text.size() > longest ? temporary(node, plain) : plain;
    }
    const std::string result = names_.fresh("chosen");
    const char* otherwise = node.op == Op::logical_or ? " = true;" : " = false;";
    lines_.replace(choice.start,
                   {type_of(node), " ", result, node.op == Op::select ? ";" : otherwise});
    for (std::size_t i = 0; i < choice.assignments.size(); ++i) {
      lines_.replace(choice.assignments[i], {result, " = ", choice.operands[i + 1].text, ";"});
    }
    return {result};
  }

  static Fragment call(const std::string& function, const std::vector<Fragment>& operands) {
    std::string text = function + '(';
    for (const Fragment& operand : operands) {
      text += (text.back() == '(' ? "" : ", ") + operand.text;
    }
    return {text + ')'};
  }

  static Fragment infix(Op op, const Fragment& a, const Fragment& b) {
    const auto [spelling, precedence] = syntax_of(op);
    // Compilers ask for parentheses around `&&` within `||`, and around a compared comparison.
    const int inner = precedence <= syntax_of(Op::less).precedence ? precedence + 1 : precedence;
    const int left = op == Op::logical_or ? inner + 1 : inner;
    return {join({a.within(left), " ", spelling, " ", b.within(std::max(left, precedence + 1))}),
            precedence};
  }

  /// An integer literal is an `int`, and arithmetic on that alone would have 32 bits.
  Fragment wide(ExprId id, const Fragment& operand) const {
    const ExprNode& node = program_[id];
    const bool may_be_int = node.op == Op::constant || node.op == Op::select || node.op == Op::let;
    const bool is_wide = node.type == Type::index || node.type == Type::int64;
    return may_be_int && is_wide ? call("int64_t", {operand}) : operand;
  }

  Fragment combine(const ExprNode& node, const std::vector<Fragment>& operands) {
    switch (node.op) {
      case Op::constant:
        return cpp_constant(node.type, node.bits());
      case Op::variable:
        return {names_.use(node.var())};
      case Op::affine:
        return sum(node, operands);
      case Op::load: {
        const std::string element = names_.use(node.buffer()) + '[' + operands[0].text + ']';
        return node.lanes == 1 ? Fragment{element} : helper(node, {{'&' + element}});
      }
      case Op::cast:
        return conversion(node, operands[0]);
      case Op::logical_not:
        return {(node.lanes == 1 ? '!' : '~') + operands[0].within(Fragment::tightest),
                Fragment::tightest - 1};
      case Op::logical_and:
      case Op::logical_or:
        return node.lanes == 1 ? infix(node.op, operands[0], operands[1])
                               : call(prelude_.mask_logic(node.op), operands);
      case Op::select:
        return is_scalar(node.condition()) ? ternary(operands) : helper(node, operands);
      case Op::lane:
        return {operands[0].within(Fragment::tightest) + '[' + operands[1].text + ']'};
      default:
        return arithmetic(node, operands);
    }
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
      return {'-' + wide(node.value(), operands[0]).within(Fragment::tightest),
              Fragment::tightest - 1};
    }
    if (is_comparison(node.op) || (plain && node.op >= Op::add && node.op <= Op::mul) ||
        (is_float(node.type) && node.op == Op::div)) {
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
      const auto [id, scale] = node.operands[i++];
      const char* const signs[2][2] = {{"", "-"}, {" + ", " - "}};
      text += signs[i > 1 ? 1 : 0][scale < 0 ? 1 : 0];
      text += wide(id, term).within(i == 1 && scale < 0 ? Fragment::tightest : product);
      text += scale == 1 || scale == -1 ? "" : join({" * ", scale < 0 ? -scale : scale});
    }
    if (const std::int64_t offset = node.offset(); offset < 0 && offset != INT64_MIN) {
      text += join({" - ", -offset});
    } else if (offset != 0) {
      text += " + " + cpp_constant(Type::index, offset).text;
    }
    return {text, syntax_of(Op::add).precedence};
  }

  Fragment conversion(const ExprNode& node, const Fragment& value) {
    if (node.lanes > 1) {
      return call("__builtin_convertvector", {value, {type_of(node)}});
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
  Lines& lines_;
  std::unordered_map<ExprId, int> uses_;
  std::unordered_map<ExprId, std::string> named_;
};

}  // namespace weft::detail
