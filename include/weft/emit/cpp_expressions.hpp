// Emits an IR expression as a C++ expression, with the statements that must come before it.
//
//   let(t, a * b, t + t)     →     const float t = a * b;
//                                  ... t + t ...
//
// Lets become declarations, and so does any part that grows too long for a line. A declaration runs
// unconditionally, so a `select`, `&&` or `||` that guards a load becomes an `if` when one of its
// sides needs such a line. That keeps the load behind its guard.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include <weft/emit/cpp_operators.hpp>
#include <weft/emit/lines.hpp>

namespace weft::detail {

class CppExpressions {
 public:
  CppExpressions(CppOperators& operators, Lines& lines)
      : program_(operators.program()),
        prelude_(operators.prelude()),
        names_(operators.names()),
        lines_(lines),
        operators_(operators) {}

  /// Counts the uses of each node of an expression in the parameters, ahead of emitting it. Such
  /// expressions have no lets, so a node that is used twice gets a temporary. All other expressions
  /// are emitted as trees.
  void count_uses(ExprId id) {
    if (id != ExprId::none && ++uses_[id] == 1) {
      for (const Operand& operand : program_[id].operands) {
        count_uses(operand.expr);
      }
    }
  }

  /// Drops those counts and temporaries.
  void clear_uses() {
    uses_.clear();
    named_.clear();
  }

  std::string operator()(ExprId id) { return fragment(id).text; }

  /// Adds the line of a let.
  void declare(VarId var, ExprId value) { bind(var, value, fragment(value)); }

  /// `&buffer[offset]`: the address of a load, without the load.
  std::string address(ExprId access) {
    const ExprNode& node = program_[access];
    return join({"&", names_.use(node.buffer()), "[", fragment(node.index(0)).text, "]"});
  }

  /// The statement, less its semicolon.
  std::string store(const StmtNode& node) {
    const ExprNode& target = program_[node.target];
    const Fragment value = fragment(node.value());
    std::vector<Fragment> operands;
    for (const Operand& each : target.operands) {
      operands.push_back(fragment(each.expr));
    }
    return operators_.store(target, operands, value, node.flag());
  }

 private:
  static constexpr std::size_t longest = 90;

  Fragment fragment(ExprId id) {
    if (const auto known = named_.find(id); known != named_.end()) {
      return {known->second};
    }
    const ExprNode& node = program_[id];
    if (node.op == Op::let) {
      declare(node.var(), node.value());
      return fragment(node.body());
    }
    if (node.op == Op::per_lane) {
      return per_lane(node);
    }
    if (node.guards() && uses_.empty() && is_scalar(node.condition())) {
      return lazy(node);
    }
    std::vector<Fragment> operands;
    operands.reserve(static_cast<std::size_t>(node.operands.count));
    for (int i = 0; i < node.operands.count; ++i) {
      operands.push_back(operand(node, i));
    }
    return finish(id, operands);
  }

  /// Masks that one condition chooses between must have one type.
  bool chooses_whole_masks(const ExprNode& node) const {
    return node.op == Op::select && node.type == Type::boolean && node.lanes > 1 &&
           is_scalar(node.condition());
  }

  Fragment operand(const ExprNode& node, int position) {
    const Fragment value = fragment(node.operands[position].expr);
    return position > 0 && chooses_whole_masks(node) ? operators_.as_bytes(node, value) : value;
  }

  WEFT_NOINLINE Fragment finish(ExprId id, const std::vector<Fragment>& operands) {
    const ExprNode& node = program_[id];
    Fragment result = operators_(node, operands);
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

  /// For a variable that gets its value later, where a mask cannot be `auto`.
  std::string declared_type(const ExprNode& node) {
    return prelude_.type(node.lanes == 1 ? node.type : CppOperators::lane_type(node), node.lanes);
  }

  Fragment temporary(const ExprNode& node, const Fragment& value) {
    const std::string name = names_.fresh("e");
    lines_.add({"const ", type_of(node), " ", name, " = ", value.text, ";"});
    return {name};
  }

  WEFT_NOINLINE void bind(VarId var, ExprId id, const Fragment& value) {
    const Var& info = program_[var];
    lines_.add({"const ", prelude_.type(info.type, info.lanes), " ", names_.rebind(var), " = ",
                operators_.held(id, value).text, ";"});
  }

  WEFT_NOINLINE Fragment per_lane(const ExprNode& node) {
    const std::string result = names_.fresh("lanes");
    const std::string lane = names_.rebind(node.var());
    const bool is_joined = operators_.joins_lanes(node);
    if (is_joined) {
      lines_.add({c_type(node.type), " ", result, "[", node.lanes, "];"});
    } else {
      lines_.add({declared_type(node), " ", result, " = {};"});
    }
    operators_.begin_lanes(lines_, node);
    lines_.open({"for (int64_t ", lane, " = 0; ", lane, " < ", node.lanes, "; ++", lane, ")"});
    lines_.add(
        {result, "[", lane, "] = ", CppOperators::as_lane(node, fragment(node.value())).text, ";"});
    lines_.close();
    if (!is_joined) {
      return {result};
    }
    std::vector<std::string> scalars;
    scalars.reserve(static_cast<std::size_t>(node.lanes));
    for (int i = 0; i < node.lanes; ++i) {
      scalars.push_back(join({result, "[", i, "]"}));
    }
    return {join({declared_type(node), "{", comma_separated(scalars), "}"})};
  }

  /// A lazy node is first emitted as an `if`. If neither side adds a line, the `if` is removed
  /// again and an operator is used.
  struct Choice {
    std::vector<Fragment> operands;
    std::size_t start = 0;                 ///< The line that declares the result
    std::vector<std::size_t> assignments;  ///< The lines that give it each side's value
  };

  Fragment lazy(const ExprNode& node) {
    Choice choice;
    for (int i = 0; i < node.operands.count; ++i) {
      continue_choice(node, choice, operand(node, i));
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
    if (std::ssize(choice.operands) < node.operands.size()) {
      lines_.otherwise();
    } else {
      lines_.close();
    }
  }

  WEFT_NOINLINE Fragment end_choice(const ExprNode& node, const Choice& choice) {
    if (lines_.size() == choice.start + 2 * choice.operands.size()) {
      lines_.truncate(choice.start);
      const Fragment plain = operators_(node, choice.operands);
      return plain.text.size() > longest ? temporary(node, plain) : plain;
    }
    const std::string result = names_.fresh("chosen");
    // `&&` and `||` start with the value that they have if they short-circuit.
    const char* ending = ";";
    if (node.op != Op::select) {
      ending = node.op == Op::logical_or ? " = true;" : " = false;";
    }
    lines_.replace(choice.start, {declared_type(node), " ", result, ending});
    for (std::size_t i = 0; i < choice.assignments.size(); ++i) {
      lines_.replace(choice.assignments[i], {result, " = ", choice.operands[i + 1].text, ";"});
    }
    return {result};
  }

  const Program& program_;
  CppPrelude& prelude_;
  Identifiers& names_;
  Lines& lines_;
  CppOperators& operators_;
  std::unordered_map<ExprId, int> uses_;
  std::unordered_map<ExprId, std::string> named_;
};

}  // namespace weft::detail
