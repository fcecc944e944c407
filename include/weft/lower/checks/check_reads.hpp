// Shows that a definition reads within its tensors at every point of its domain: by proof, or by a
// requirement on the extents that the call checks. For `i < n`:
//
//   A[i + 1], where A has n + 1 elements    proved
//   A[i + 1], where A has m elements        the call requires n < m, unless n is 0
//   A[i + 1], where A has n elements        an error
//
// The conditions of the guards around a read are assumed. Schedules compute only points of the
// domain, so one check covers them all.
#pragma once

#include <weft/arith/interval.hpp>
#include <weft/ir/describe.hpp>
#include <weft/ir/function.hpp>
#include <weft/lower/checks/check_presence.hpp>

namespace weft::detail {

class ReadChecker {
 public:
  constexpr ReadChecker(ScheduleState& state, Function& function, OperationId id)
      : program_(state.program),
        function_(function),
        operation_(state[id]),
        domain_(program_),
        presence_(state, id, domain_) {
    domain_.relax_all();
    if (operation_.scan != OperationId::none) {
      const ExprId first_step = state[operation_.scan].first_step;
      runs_ = !proves_at_most(program_, operation_.shape[0], first_step);
      domain_.assume(at_most(program_, first_step, program_.use(operation_.axes[0])));
    }
  }

  constexpr void run() {
    if (!runs_) {
      return;
    }
    visit_statement(operation_.statement);
    for (const VarId axis : operation_.axes) {
      assume_not_empty(axis);
    }
    const Formula& formula = operation_.formula;
    for (const ExprId result : formula.results) {
      visit(result);
    }
    for (const VarId axis : formula.reduce_axes) {
      assume_not_empty(axis);
    }
    visit(formula.predicate);
    const Scope scope = enter(formula.predicate, true);
    for (const ExprId value : formula.values) {
      visit(value);
    }
    leave(scope);
  }

 private:
  /// How many facts there were outside.
  enum class Scope : int {};

  constexpr void assume_not_empty(VarId axis) {
    const Var& var = program_[axis];
    domain_.assume(program_.make(Op::less_equal, Type::boolean, 1, {var.min, var.max}));
  }

  constexpr Scope enter(ExprId condition, bool truth) {
    const int known = domain_.facts().size();
    if (condition != ExprId::none) {
      domain_.assume(condition, truth);
    }
    presence_.enter(condition, truth);
    open_scopes_.push_back(++scope_count_);
    return static_cast<Scope>(known);
  }

  constexpr void leave(Scope scope) {
    open_scopes_.truncate(open_scopes_.size() - 1);
    presence_.leave();
    domain_.forget(static_cast<int>(scope));
  }

  /// Of imperative code. A test of memory that the code writes may be false by the next statement.
  constexpr void visit_statement(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::call) {
      presence_.check_whole_inputs();
      for (const StmtId argument : node.children) {
        visit(program_[argument].value());
      }
      return;
    }
    visit(node.operand);
    visit(node.target);
    const bool is_test =
        node.kind == StmtKind::branch && !presence_.reads_own_memory(node.condition());
    for (int i = 0; i < node.children.count; ++i) {
      const Scope scope = enter(is_test ? node.condition() : ExprId::none, i == 0);
      if (node.kind == StmtKind::loop) {
        assume_not_empty(node.var);
      }
      visit_statement(node.children[i]);
      leave(scope);
    }
  }

  /// Returns whether the reads in `id` are in range under any guards or none.
  constexpr bool visit(ExprId id) {
    const ExprNode& node = program_[id];
    const int scope = node.reads ? visited_in_.get(id) : everywhere;
    if (scope == everywhere || open_scopes_.contains(scope)) {
      return scope == everywhere;
    }
    if (scope != 0 && ++revisits_ > max_revisits) {
      program_.fail({"compute(", operation_.name, "): its reads are shared by too many different ",
                     "guards to check; give the shared part a compute of its own"},
                    operation_.where);
      return false;
    }
    const bool safe = node.guards() ? visit_guarded(node) : visit_plain(node);
    visited_in_.set(id, safe ? everywhere : open_scopes_.back());
    return safe;
  }

  constexpr bool visit_guarded(const ExprNode& node) {
    const bool first = visit(node.condition());
    const bool second = visit_where(node.condition(), node.op != Op::logical_or, node.if_true());
    return (node.op != Op::select || visit_where(node.condition(), false, node.if_false())) &&
           first && second;
  }

  constexpr bool visit_plain(const ExprNode& node) {
    bool safe = true;
    for (const Operand& operand : node.operands) {
      safe = visit(operand.expr) && safe;
    }
    for (int i = 0; node.op == Op::load && i < node.operands.size(); ++i) {
      const Buffer& buffer = program_[node.buffer()];
      if (!proves_nonnegative(program_, node.index(i)) ||
          !proves_less(program_, node.index(i), buffer.shape[i])) {
        check(buffer, i, node.index(i));
        safe = false;
      }
    }
    return (node.op != Op::load || presence_.check(node)) && safe;
  }

  constexpr bool visit_where(ExprId condition, bool truth, ExprId id) {
    const Scope scope = enter(condition, truth);
    const bool safe = visit(id);
    leave(scope);
    return safe;
  }

  constexpr void check(const Buffer& buffer, int dimension, ExprId index) {
    const ExprId extent = buffer.shape[dimension];
    if (!domain_.proves_at_most(program_.index(0), index)) {
      const ExprId least = domain_.bound(index, Side::lower);
      const ExprId inside = least == ExprId::none ? program_.boolean(false)
                                                  : at_most(program_, program_.index(0), least);
      require(inside, buffer, dimension, index, ExprId::none);
    }
    if (!domain_.proves_at_most(index, extent, 1)) {
      const ExprId most = domain_.bound(index, Side::upper);
      if (most != ExprId::none && domain_.proves_at_most(most, extent, 1)) {
        return;
      }
      // The largest int32 bounds any int32, but no one means that as a limit on an extent.
      if (most == ExprId::none ||
          (program_[index].reads && program_[most].range.min >= INT32_MAX)) {
        require(program_.boolean(false), buffer, dimension, index, extent);
      } else {
        require(less(program_, most, extent), buffer, dimension, index, plus(program_, most, 1));
      }
    }
  }

  /// `need` is the extent that the read calls for, or none if the danger is at the start.
  constexpr void require(ExprId inside, const Buffer& buffer, int dimension, ExprId index,
                         ExprId need) {
    const ExprId safe = program_.is_true(inside) ? inside : either(program_, never_runs(), inside);
    if (program_.is_true(safe) || (function_.has_requirement(safe) && !program_.is_false(inside))) {
      return;
    }
    Text cause;
    if (operation_.kind == OperationKind::opaque) {
      cause.append({"imperative(", operation_.name, "): the access of ", buffer.name});
    } else {
      cause.append({"compute(", operation_.name, "): the read of ", buffer.name});
    }
    cause.append({" at ", describe(program_, index), " in dimension ", dimension});
    cause.append({" may be out of range"});
    const ExprId extent = buffer.shape[dimension];
    if (!program_.is_false(inside) && need == ExprId::none) {
      function_.requirements.push_back({safe, {cause, ", below 0"}});
    } else if (!program_.is_false(inside)) {
      function_.requirements.push_back({safe, {cause, "; that extent is too small"}, extent, need});
    } else if (buffer.shape.contains(program_.index(0)) && !program_.is_false(safe)) {
      // No index could be right, so this can only be meant for calls in which it never runs.
      function_.requirements.push_back({safe, {cause, ", since that tensor has no elements"}});
    } else if (program_[index].reads) {
      program_.fail(
          {cause, " for some data; clamp the index itself, as the last step, or guard the ",
           "read with select"},
          operation_.where);
    } else {
      program_.fail({cause, " of [0, ", describe(program_, extent), "); fix the shapes, clamp the ",
                     "index, or guard the read with select"},
                    operation_.where);
    }
  }

  /// A condition on the parameters under which the current read never happens.
  constexpr ExprId never_runs() {
    ExprId never = program_.boolean(false);
    const Vector<ExprId> facts = domain_.facts();
    for (const ExprId fact : facts) {
      if (const ExprId most = domain_.bound(fact, Side::upper); most != ExprId::none) {
        never = either(program_, never, less(program_, most, program_.index(0)));
      }
    }
    return never;
  }

  static constexpr int everywhere = -1;
  static constexpr int max_revisits = 1 << 16;

  Program& program_;
  Function& function_;
  const Operation& operation_;
  IntervalAnalysis domain_;
  PresenceCheck presence_;
  bool runs_ = true;

  // A node checked under some guards need not be checked again under more of them.
  IdMap<ExprId, int> visited_in_;
  Vector<int> open_scopes_{1};
  int scope_count_ = 1;
  int revisits_ = 0;
};

constexpr void check_reads(ScheduleState& state, Function& function, OperationId id) {
  ReadChecker(state, function, id).run();
}

}  // namespace weft::detail
