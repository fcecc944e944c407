// Shows that a definition reads within its tensors at every point of its domain: by proof, or by a
// requirement on the extents. Schedules compute only points of the domain, so this covers them all.
#pragma once

#include <weft/arith/interval.hpp>
#include <weft/ir/describe.hpp>
#include <weft/ir/function.hpp>
#include <weft/te/operation.hpp>

namespace weft::detail {

class ReadChecker {
 public:
  constexpr ReadChecker(Program& program, Function& function, const Operation& operation)
      : program_(program), function_(function), operation_(operation), domain_(program) {
    domain_.relax_all();
  }

  constexpr void run() {
    assume_not_empty(operation_.axes);
    assume_not_empty(operation_.reduce_axes);
    const Formula& formula = operation_.formula;
    visit(formula.predicate);
    for (const ExprId value : formula.values) {
      if (formula.predicate == ExprId::none) {
        visit(value);
      } else {
        visit_where(formula.predicate, true, value);
      }
    }
  }

 private:
  constexpr void assume_not_empty(const Vector<VarId>& axes) {
    for (const VarId axis : axes) {
      const Var& var = program_[axis];
      domain_.assume(program_.make(Op::less_equal, Type::boolean, 1, {var.min, var.max}));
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
    return safe;
  }

  constexpr bool visit_where(ExprId condition, bool truth, ExprId id) {
    const int known = domain_.facts().size();
    domain_.assume(condition, truth);
    open_scopes_.push_back(++scope_count_);
    const bool safe = visit(id);
    open_scopes_.truncate(open_scopes_.size() - 1);
    domain_.forget(known);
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
    Text cause{"compute(", operation_.name, "): the read of ", buffer.name};
    cause.append({" at ", describe(program_, index), " in dimension ", dimension});
    cause.append({" may be out of range"});
    const ExprId extent = buffer.shape[dimension];
    if (!program_.is_false(inside) && need == ExprId::none) {
      function_.requirements.push_back({safe, {cause, ", below 0"}});
    } else if (!program_.is_false(inside)) {
      function_.requirements.push_back({safe, {cause, "; that extent is too small"}, extent, need});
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
  Relaxation domain_;

  // A node checked under some guards need not be checked again under more of them.
  IdMap<ExprId, int> visited_in_;
  Vector<int> open_scopes_{1};
  int scope_count_ = 1;
  int revisits_ = 0;
};

constexpr void check_reads(Program& program, Function& function, const Operation& operation) {
  ReadChecker(program, function, operation).run();
}

}  // namespace weft::detail
