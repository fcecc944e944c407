// Instruction selection: replaces each vector expression that is the recipe of one of the target's
// instructions by that machine operation, and each machine operation that the target lacks by its
// recipe.
//
//   a + min(b, 255 - a), of uint8   →  saturating_add_u8(a, b)
//   dot_pairs(a, b, c), of scalars  →  c + low(a) * low(b) + (a >> 16) * (b >> 16)
//
// A recipe says all that its instruction does, so either rewrite keeps every value.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/ir/function.hpp>
#include <weft/ir/visit.hpp>
#include <weft/isa/instructions.hpp>

namespace weft::detail {

/// What lowering may select. Code that is built in the same file must be in both sets.
struct Repertoire {
  InstructionSets of_target;
  InstructionSets of_compiler;

  constexpr bool has(MachineOp operation, int lanes) const {
    return has_instruction(operation, lanes, of_target) &&
           has_instruction(operation, lanes, of_compiler);
  }
};

/// Matches an expression with a recipe on scalars, up to the order of commutative operands.
class RecipeMatcher {
 public:
  constexpr RecipeMatcher(const Program& program, const RecipeInstance& recipe)
      : program_(program), recipe_(recipe) {
    operands.assign(recipe.operands.size(), ExprId::none);
  }

  Vector<ExprId> operands;  ///< What those of the recipe stand for

  constexpr bool matches(ExprId pattern, ExprId id) {
    const ExprNode& wanted = program_[pattern];
    const ExprNode& node = program_[id];
    if (wanted.type != node.type) {
      return false;
    }
    if (wanted.op == Op::variable) {
      ExprId& bound = operands[recipe_.operands.find(pattern)];
      bound = bound == ExprId::none ? id : bound;
      return bound == id;
    }
    if (wanted.op == Op::constant) {
      return node.op == Op::broadcast && node.value() == pattern;
    }
    if (wanted.op != node.op || wanted.payload != node.payload) {
      return false;
    }
    const Vector<ExprId> before = operands;
    if (matches_operands(wanted, node, 0)) {
      return true;
    }
    operands = before;
    return is_commutative(node.op) && matches_operands(wanted, node, 1);
  }

 private:
  constexpr bool matches_operands(const ExprNode& wanted, const ExprNode& node, int rotation) {
    for (int i = 0; i < node.operands.count; ++i) {
      if (!matches(wanted.operands[i].expr,
                   node.operands[(i + rotation) % node.operands.count].expr)) {
        return false;
      }
    }
    return true;
  }

  const Program& program_;
  const RecipeInstance& recipe_;
};

class InstructionSelector {
 public:
  constexpr InstructionSelector(Program& program, const Repertoire& repertoire)
      : program_(program), repertoire_(repertoire) {}

  /// Works from the root down, so that the largest recipe wins.
  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.depth == 0 || (node.type == Type::index && !node.reads && node.depth < 2)) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      const ExprId selected = select(id, node);
      results_.set(id, selected);
    }
    return results_.get(id);
  }

 private:
  WEFT_NOINLINE constexpr ExprId select(ExprId id, const ExprNode& node) {
    if (is_machine_op(node.op)) {
      Vector<ExprId> operands;
      for (const Operand& operand : node.operands) {
        operands.push_back(operand.expr);
      }
      const MachineOp operation = machine_op_of(program_, node);
      if (!repertoire_.has(operation, node.lanes)) {
        return (*this)(apply_recipe(program_, operation, operands));
      }
    } else if (node.lanes > 1) {
      if (const ExprId form = canonical(id, node); form != id) {
        return (*this)(form);
      }
      if (const ExprId call = is_integer(node.type) ? match(id, node) : id; call != id) {
        return map_verbatim(program_, call, *this);
      }
    }
    return map_verbatim(program_, id, *this);
  }

  /// The form that recipes have: a conversion keeps the signedness of what it widens, and a product
  /// with a power of two is a shift.
  constexpr ExprId canonical(ExprId id, const ExprNode& node) {
    if (node.op == Op::cast && is_integer(program_[node.value()].type)) {
      const Quantity x(program_, node.value());
      const Type next = is_float(node.type) && size_of(x.type()) < 4 ? Type::int32 : node.type;
      const Type wide = integer_type(size_of(next), is_unsigned(x.type()));
      if (is_integer(next) && size_of(next) > size_of(x.type()) && wide != node.type) {
        return convert(program_, node.type, convert(program_, next, x.to(wide).id()));
      }
    }
    for (int i = 0; node.op == Op::mul && is_integer(node.type) && i < 2; ++i) {
      const ExprNode& factor = program_[program_.without_broadcast(node.operands[i].expr)];
      const auto bits = static_cast<std::uint64_t>(factor.payload);
      if (factor.op == Op::constant && std::has_single_bit(bits)) {
        return (Quantity(program_, node.operands[1 - i].expr) << std::countr_zero(bits)).id();
      }
    }
    return id;
  }

  /// The first machine operation whose recipe `id` is; otherwise `id`.
  constexpr ExprId match(ExprId id, const ExprNode& node) {
    if (is_shift(node.op) && program_[node.rhs()].op == Op::broadcast) {
      return id;  // The C++ compiler has shorter instructions for those.
    }
    for (const MachineOpDescription& row : machine_ops) {
      if (row.root != node.op || row.result != node.type || row.crosses_lanes()) {
        continue;
      }
      const auto position = static_cast<int>(row.value);
      if (recipes_[position].value == ExprId::none) {
        recipes_[position] = RecipeInstance(program_, row.value, 1);
      }
      RecipeMatcher matcher(program_, recipes_[position]);
      if (matcher.matches(recipes_[position].value, id) && repertoire_.has(row.value, node.lanes)) {
        return call_machine_op(program_, row.value, matcher.operands);
      }
    }
    return id;
  }

  Program& program_;
  const Repertoire& repertoire_;
  RecipeInstance recipes_[sizeof(machine_ops) / sizeof(machine_ops[0])];  ///< Made on first use
  IdMap<ExprId, ExprId> results_;
};

/// What the call checks before the body runs can have a dot product too.
constexpr void select_instructions(Program& program, const Repertoire& repertoire,
                                   Function& function) {
  if (program.has_any_type(integer_data)) {
    InstructionSelector select(program, repertoire);
    function.body = map_expressions(program, function.body, select);
    map_invariants(program, function, select);
  }
}

}  // namespace weft::detail
