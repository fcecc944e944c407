// Tests the operands of a tree of float minima or maxima for NaN all together. x86's `min` drops a
// NaN in one of its operands, so each one alone needs a comparison and a blend beside it.
//
//   min(min(a, b), c)   →   pick_less(c, pick_less(b, a)) | unordered(unordered(a, b), c)
//
// A comparison gives all ones where it finds a NaN. That is itself a NaN, so it passes through the
// next comparison, and the result needs no blend. On Zen 3, a window of 7 takes 0.8 of the time.
#pragma once

#include <weft/ir/visit.hpp>
#include <weft/lower/vector/select_instructions.hpp>

namespace weft::detail {

class ExtremumTrees {
 public:
  constexpr ExtremumTrees(Program& program, const Repertoire& repertoire)
      : program_(program), repertoire_(repertoire) {}

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.depth == 0 || node.type == Type::index) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      const ExprId result = is_tree(node) ? rewrite(id) : map_verbatim(program_, id, *this);
      results_.set(id, result);
    }
    return results_.get(id);
  }

 private:
  struct Instructions {
    MachineOp pick;
    MachineOp unordered;
  };

  /// Requires: arithmetic on halves has been promoted to float32.
  static constexpr Instructions instructions_for(const ExprNode& node) {
    const bool is_min = node.op == Op::min;
    if (node.type == Type::float32) {
      return {is_min ? MachineOp::pick_less_f32 : MachineOp::pick_greater_f32,
              MachineOp::unordered_f32};
    }
    return {is_min ? MachineOp::pick_less_f64 : MachineOp::pick_greater_f64,
            MachineOp::unordered_f64};
  }

  /// The test of a constant is free as it is, so a clamp gains nothing. And a reduction across
  /// lanes needs each of its levels whole, to shuffle it.
  constexpr bool is_inner(const ExprNode& node, Op op) const {
    if (node.op != op) {
      return false;
    }
    const ExprNode& second = program_[program_.without_broadcast(node.rhs())];
    return second.op != Op::constant && (second.op != Op::shuffle || second.lhs() != node.lhs());
  }

  constexpr bool is_tree(const ExprNode& node) const {
    return class_of(node.op) == OpClass::extremum && is_float(node.type) &&
           is_inner(node, node.op) &&
           (is_inner(program_[node.lhs()], node.op) || is_inner(program_[node.rhs()], node.op)) &&
           repertoire_.has(instructions_for(node).unordered, node.lanes);
  }

  constexpr ExprId rewrite(ExprId id) {
    const ExprNode& root = program_[id];
    Vector<ExprId> leaves;
    IdMap<ExprId, ExprId> picked;
    const Quantity number(program_, pick(id, root.op, leaves, picked));
    if (leaves.size() == 1) {
      return leaves[0];
    }
    ExprId has_nan = leaves[0];
    for (int i = 1; i < leaves.size(); ++i) {
      has_nan = call_machine_op(program_, instructions_for(root).unordered, {has_nan, leaves[i]});
    }
    return (number.bits() | Quantity(program_, has_nan).bits()).as(root.type).id();
  }

  /// The value of `id` if none of its `leaves` is NaN.
  constexpr ExprId pick(ExprId id, Op op, Vector<ExprId>& leaves, IdMap<ExprId, ExprId>& picked) {
    if (picked.get(id) != ExprId::none) {
      return picked.get(id);
    }
    ExprId result = ExprId::none;
    if (const ExprNode& node = program_[id]; is_inner(node, op)) {
      const ExprId first = pick(node.lhs(), op, leaves, picked);
      const ExprId second = pick(node.rhs(), op, leaves, picked);
      result = call_machine_op(program_, instructions_for(node).pick, {second, first});
    } else {
      result = (*this)(id);
      leaves.push_back(result);
    }
    picked.set(id, result);
    return result;
  }

  Program& program_;
  const Repertoire& repertoire_;
  IdMap<ExprId, ExprId> results_;
};

constexpr StmtId regroup_extrema(Program& program, const Repertoire& repertoire, StmtId body) {
  if (!program.has_any_on_data({Op::min, Op::max})) {
    return body;
  }
  ExtremumTrees regroup(program, repertoire);
  return map_expressions(program, body, regroup);
}

}  // namespace weft::detail
