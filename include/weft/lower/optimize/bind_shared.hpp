// Common subexpression elimination within one expression. The IR is a DAG and back ends walk trees,
// so each node that is used twice, but for the smallest, is bound to a let:
//
//   (A[i] + 1) * (A[i] + 1)  →  let t = A[i] + 1 in t * t
//
// A let goes only where its value is sure to be evaluated, and stays inside its statement. So no
// read moves out from under its guard, or past a store.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/ir/visit.hpp>

namespace weft::detail {

/// Handles one expression of one statement.
class SharedBinder {
 public:
  /// `budget` counts down the nodes of a whole function. What two different guards share is bound
  /// under each, so a long chain of those has no small tree.
  constexpr SharedBinder(Program& program, std::int64_t& budget)
      : program_(program), budget_(budget) {}

  constexpr ExprId run(ExprId root) {
    count_uses(root);
    return any_shared_ ? in_new_scope(root) : root;
  }

 private:
  /// Nodes in the order of their depth, so that each comes after its parts.
  struct NodeSet {
    Vector<ExprId> shared;
    IdMap<ExprId, bool> seen;
  };

  /// Index arithmetic this shallow is left for the C++ compiler to fold into addresses.
  static constexpr int max_repeated_index_depth = 2;

  /// Repeating such a node costs less than naming it.
  static constexpr bool is_small(const ExprNode& node) {
    return node.depth <= (node.type == Type::index ? max_repeated_index_depth : 0) && !node.reads &&
           !node.costly;
  }

  /// Whether the node always evaluates that operand, and outside any variable that the node binds.
  static constexpr bool always_evaluates(const ExprNode& node, int operand) {
    return node.op != Op::per_lane && (operand == 0 || (!node.guards() && node.op != Op::let));
  }

  constexpr void count_uses(ExprId id) {
    const ExprNode& node = program_[id];
    if (is_small(node)) {
      return;
    }
    const int uses = uses_.get(id);
    uses_.set(id, uses + 1);
    any_shared_ = any_shared_ || uses > 0;
    for (int i = 0; uses == 0 && i < node.operands.count; ++i) {
      count_uses(node.operands.first[i].expr);
    }
  }

  constexpr void note_shared(ExprId id, NodeSet& set) const {
    int position = set.shared.size();
    while (position > 0 && program_[set.shared[position - 1]].depth > program_[id].depth) {
      --position;
    }
    set.shared.insert(position, id);
  }

  /// Adds the shared nodes that evaluating `id` is sure to evaluate.
  constexpr void collect_certain(ExprId id, NodeSet& set) {
    if (uses_.get(id) == 0 || set.seen.get(id) || bound_.get(id) != ExprId::none) {
      return;
    }
    set.seen.set(id, true);
    const ExprNode& node = program_[id];
    for (int i = 0; i < node.operands.count && always_evaluates(node, i); ++i) {
      collect_certain(node.operands.first[i].expr, set);
    }
    if (node.op == Op::select && node.guards()) {
      const Vector<ExprId> common = on_both_sides(id, node);
      for (const ExprId each : common) {
        collect_certain(each, set);
      }
    }
    if (uses_.get(id) > 1) {
      note_shared(id, set);
    }
  }

  /// The outermost of the shared nodes that either side is sure to evaluate.
  constexpr Vector<ExprId> on_both_sides(ExprId id, const ExprNode& select) {
    if (common_position_.get(id) == 0) {
      NodeSet if_true;
      NodeSet if_false;
      collect_certain(select.if_true(), if_true);
      collect_certain(select.if_false(), if_false);
      Vector<ExprId> common;
      NodeSet implied;
      for (int i = if_true.shared.size() - 1; i >= 0; --i) {
        if (const ExprId each = if_true.shared[i];
            if_false.seen.get(each) && !implied.seen.get(each)) {
          common.push_back(each);
          collect_certain(each, implied);
        }
      }
      common_.push_back(common);
      common_position_.set(id, common_.size());
    }
    return common_[common_position_.get(id) - 1];
  }

  constexpr ExprId in_new_scope(ExprId id) {
    NodeSet set;
    collect_certain(id, set);
    Vector<VarId> vars;
    Vector<ExprId> values;
    for (const ExprId shared : set.shared) {
      const ExprNode& node = program_[shared];
      values.push_back(rewrite(shared));
      vars.push_back(
          program_.add_var({.name = {"t", let_count_++}, .type = node.type, .lanes = node.lanes}));
      bound_.set(shared, program_.use(vars.back()));
    }
    ExprId result = rewrite(id);
    for (int i = vars.size() - 1; i >= 0; --i) {
      result = program_.let(vars[i], values[i], result);
      bound_.set(set.shared[i], ExprId::none);
    }
    return result;
  }

  constexpr ExprId rewrite(ExprId id) {
    const ExprNode& node = program_[id];
    if (is_small(node)) {
      --budget_;
      return id;
    }
    if (const ExprId var = bound_.get(id); var != ExprId::none) {
      return var;
    }
    if (--budget_ < 0) {
      program_.fail({function_too_large()});
      return id;
    }
    int position = 0;
    auto rewrite_operand = [&](ExprId operand) {
      return always_evaluates(node, position++) ? rewrite(operand) : in_new_scope(operand);
    };
    return map_verbatim(program_, id, rewrite_operand);
  }

  Program& program_;
  std::int64_t& budget_;
  IdMap<ExprId, int> uses_;
  bool any_shared_ = false;
  int let_count_ = 0;
  IdMap<ExprId, ExprId> bound_;
  IdMap<ExprId, int> common_position_;  ///< For a select, counting from 1
  Vector<Vector<ExprId>> common_;
};

/// Leaves alone the expressions for which `is_bound` holds.
template <std::predicate<ExprId> IsBound>
constexpr StmtId bind_shared(Program& program, StmtId body, const IsBound& is_bound) {
  std::int64_t budget = max_function_size;
  auto bind = [&](ExprId id) {
    return program[id].depth < 2 ? id : SharedBinder(program, budget).run(id);
  };
  // A store's target stays an access: only its offset may gain lets.
  auto bind_root = [&](ExprId id) {
    if (is_bound(id)) {
      return id;
    }
    return program[id].op == Op::load ? map_verbatim(program, id, bind) : bind(id);
  };
  return map_expressions(program, body, bind_root);
}

constexpr StmtId bind_shared(Program& program, StmtId body) {
  return bind_shared(program, body, [](ExprId /*id*/) { return false; });
}

}  // namespace weft::detail
