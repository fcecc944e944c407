// Tells the back ends which loops g++ must not vectorize by itself.
//
//   for i: y[4*i] = y[4*i + 1] = x[stride*i]
//          y[4*i + 2] = y[4*i + 3] = x[stride*i + 1]
//
// An iteration loads a group of two neighbours, and stores a vector of four. g++ fills the vector
// of loads with the next iteration's group too, so the last iteration reads past the end of `x`.
// Loops whose strides are constants, or that load single elements, are left to it.
#pragma once

#include <cstdint>

#include <weft/ir/program.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail {

class StridedGroupFinder {
 public:
  constexpr StridedGroupFinder(const Program& program, VarId counter)
      : program_(program), varying_{counter}, oldest_(counter) {}

  constexpr bool finds_in(StmtId body) {
    visit(body);
    return has_variable_stride_ && may_load_group_;
  }

 private:
  enum class Variance : std::uint8_t { unknown, invariant, varying };

  constexpr void visit(StmtId id) {
    const StmtNode& node = program_[id];
    varies(node.target);
    if (varies(node.operand) && node.kind == StmtKind::let) {
      add_varying(node.var);
    }
    // Unrolled, an inner loop makes a group of one load.
    may_load_group_ = may_load_group_ || node.kind == StmtKind::loop;
    for (int i = 0; i < node.children.count && !(has_variable_stride_ && may_load_group_); ++i) {
      visit(node.children.first[i]);
    }
  }

  constexpr void add_varying(VarId var) {
    varying_.push_back(var);
    oldest_ = var < oldest_ ? var : oldest_;
  }

  constexpr bool varies(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.last_var < oldest_) {
      return false;
    }
    if (node.op == Op::variable) {
      return varying_.contains(node.var());
    }
    if (const Variance known = known_.get(id); known != Variance::unknown) {
      return known == Variance::varying;
    }
    bool found = false;
    for (const Operand& operand : node.operands) {
      found = varies(operand.expr) || found;
      if (found && node.op == Op::let) {
        add_varying(node.var());
      }
    }
    if (found && node.op == Op::mul && node.type == Type::index) {
      has_variable_stride_ = true;
    } else if (found && node.op == Op::load) {
      may_load_group_ = may_load_group_ || accessed_.contains(node.buffer());
      accessed_.push_back(node.buffer());
    }
    known_.set(id, found ? Variance::varying : Variance::invariant);
    return found;
  }

  const Program& program_;
  Vector<VarId> varying_;  ///< The counter, and the lets that depend on it
  VarId oldest_;           ///< Of those
  Vector<BufferId> accessed_;
  IdMap<ExprId, Variance> known_;
  bool has_variable_stride_ = false;
  bool may_load_group_ = false;
};

constexpr bool stores_vectors(const Program& program, StmtId id) {
  const StmtNode& node = program[id];
  for (int i = node.children.count - 1; i >= 0; --i) {
    if (stores_vectors(program, node.children.first[i])) {
      return true;
    }
  }
  return node.kind == StmtKind::store && program[node.target].lanes > 1;
}

/// A loop that has vectors already is safe, since g++ leaves it alone.
constexpr bool loads_strided_groups(const Program& program, const StmtNode& loop) {
  return loop.loop_kind != LoopKind::unrolled && !stores_vectors(program, loop.body()) &&
         StridedGroupFinder(program, loop.var).finds_in(loop.body());
}

}  // namespace weft::detail
