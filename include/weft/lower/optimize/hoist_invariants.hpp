// Loop-invariant code motion: moves arithmetic out of the loops that do not affect it.
//
//   for j < m:                            let fixed = select(0 < m, exp(A[i]), 0)
//     C[i, j] = exp(A[i]) * B[j]     →    for j < m: C[i, j] = fixed * B[j]
//
// Arithmetic never traps, so it can run speculatively. A value that reads memory takes along the
// conditions under which it ran, since the read may be in range only then, and it never leaves a
// loop that could write what it reads.
#pragma once

#include <weft/arith/simplify.hpp>
#include <weft/ir/launch.hpp>
#include <weft/ir/visit.hpp>

namespace weft::detail {

/// Whether `node` is work that is worth a name. Cheap index arithmetic is left to the C++ compiler,
/// which does better with it in place.
constexpr bool is_worth_naming(const Program& program, const ExprNode& node) {
  if (node.type == Type::index) {
    return node.costly && is_division(node.op);
  }
  if (node.op == Op::cast || node.op == Op::reinterpret) {
    return is_worth_naming(program, program[node.value()]);
  }
  return node.op != Op::load && node.type != Type::boolean && !is_leaf(node.op);
}

/// Whether the node always evaluates that operand.
constexpr bool is_unconditional(const ExprNode& node, int operand) {
  return operand == 0 || !node.guards();
}

/// The buffers that `id` writes or allocates.
constexpr Vector<BufferId> changed_buffers(const Program& program, StmtId id) {
  Vector<BufferId> buffers;
  for_each_stmt(program, id, [&](const StmtNode& node) {
    buffers.append(node.buffers.first, node.buffers.count);
    if (writes_target(node)) {
      buffers.push_back(program[node.target].buffer());
    }
  });
  return buffers;
}

constexpr bool reads_any(const Program& program, ExprId id, const Vector<BufferId>& buffers) {
  LoadCollector collector(program);
  collector.visit(id);
  for (const ExprId load : collector.loads()) {
    if (buffers.contains(program[load].buffer())) {
      return true;
    }
  }
  return false;
}

/// A variable is newer than those of the loops around it, so a node is invariant in each loop whose
/// variable is newer than all of its own. One that reads moves with the tests that it was under.
class InvariantHoister {
 public:
  constexpr explicit InvariantHoister(Program& program) : program_(program) {}

  constexpr StmtId visit(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::store || node.kind == StmtKind::let) {
      return with_hoisted_value(id);
    }
    if (node.kind != StmtKind::loop && node.kind != StmtKind::branch) {
      return map_children(program_, id, [&](StmtId child) { return visit(child); });
    }
    const VarId outer_loop = innermost_;
    innermost_ = node.kind == StmtKind::loop ? node.var : innermost_;
    around_.push_back({id, true});
    StmtId result = map_children(program_, id, [&](StmtId child) {
      child = visit(child);
      around_.back().truth = false;
      return child;
    });
    around_.truncate(around_.size() - 1);
    innermost_ = outer_loop;
    for (int i = lets_.size() - 1; i >= 0; --i) {
      if (lets_[i].level == around_.size()) {
        result = program_.let(lets_[i].var, lets_[i].value, result);
        lets_.erase(i);
      }
    }
    return result;
  }

 private:
  /// A loop, or one side of a branch.
  struct Enclosure {
    StmtId statement;
    bool truth;
  };

  /// To go just outside the enclosure at `level`.
  struct Let {
    int level;
    VarId var;
    ExprId value;
  };

  struct Rewriter {
    InvariantHoister& hoister;
    IdMap<ExprId, ExprId> results{};

    constexpr ExprId operator()(ExprId id) {
      const ExprNode& node = hoister.program_[id];
      if (node.depth == 0 || (!node.costly && (node.op == Op::load || node.type == Type::index))) {
        return id;
      }
      if (results.get(id) == ExprId::none) {
        ExprId result = hoister.hoist(id);
        int position = 0;
        auto rewrite = [&](ExprId operand) {
          return is_unconditional(node, position++) ? (*this)(operand) : operand;
        };
        if (result == id) {
          result = map_verbatim(hoister.program_, id, rewrite);
        }
        results.set(id, result);
      }
      return results.get(id);
    }
  };

  constexpr StmtId with_hoisted_value(StmtId id) {
    StmtNode node = program_[id];
    Rewriter rewrite{*this};
    node.operand = rewrite(node.operand);
    Vector<StmtId> children;
    for (const StmtId child : node.children) {
      children.push_back(visit(child));
    }
    if (children.empty() && node.operand == program_[id].operand) {
      return id;
    }
    return program_.add_stmt(node, children);
  }

  /// What stands for `id`: itself, if it stays.
  constexpr ExprId hoist(ExprId id) {
    const ExprNode& node = program_[id];
    const bool is_for_later = node.type == Type::index && !node.reads;  // See `hoist_divisions`.
    if (node.last_var >= innermost_ || is_for_later || !is_worth_naming(program_, node)) {
      return id;
    }
    int level = -1;
    ExprId guard = program_.boolean(true);
    ExprId reached = guard;
    for (int i = around_.size() - 1; i >= 0; --i) {
      const StmtNode& outer = program_[around_[i].statement];
      if (node.reads) {
        reached = both(program_, is_entered(around_[i]), reached);
      }
      if (outer.kind != StmtKind::loop) {
        continue;
      }
      const bool is_invariant = node.last_var < outer.var &&
                                program_[reached].last_var < outer.var && !program_[reached].reads;
      if (!is_invariant || is_launched(outer.loop_kind) ||
          (node.reads && may_change(around_[i].statement, id))) {
        break;
      }
      level = i;
      guard = reached;
    }
    if (level < 0) {
      return id;
    }
    return name(level, choose(program_, guard, id, program_.constant(node.type, 0)));
  }

  /// At a barrier, the stores of other threads arrive.
  constexpr bool may_change(StmtId loop, ExprId id) const {
    return reads_any(program_, id, changed_buffers(program_, loop)) || has_barrier(program_, loop);
  }

  constexpr ExprId is_entered(const Enclosure& enclosure) {
    const StmtNode& node = program_[enclosure.statement];
    if (node.kind == StmtKind::loop) {
      return less(program_, program_.index(0), node.extent());
    }
    return enclosure.truth ? node.condition() : logical_not(program_, node.condition());
  }

  constexpr ExprId name(int level, ExprId value) {
    for (const Let& let : lets_) {
      if (let.level == level && let.value == value) {
        return program_.use(let.var);
      }
    }
    lets_.push_back(
        {level, program_.add_var({.name = {"fixed"}, .type = program_[value].type}), value});
    return program_.use(lets_.back().var);
  }

  Program& program_;
  Vector<Enclosure> around_;
  VarId innermost_ = VarId::none;
  Vector<Let> lets_;
};

constexpr StmtId hoist_invariants(Program& program, StmtId body) {
  return InvariantHoister(program).visit(body);
}

}  // namespace weft::detail
