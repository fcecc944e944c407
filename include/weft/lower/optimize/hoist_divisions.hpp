// Hoists each division of indices by a run-time value to where its operands are first known. A
// fused loop leaves a quotient and a remainder in every offset and guard inside it:
//
//   for f:                            for f:
//     for k:                    →       let quotient = f / n, remainder = f % n
//       .. A[f / n, f % n, k]           for k: .. A[quotient, remainder, k]
//
// A C++ compiler will not move a division out from under a branch, since it may trap. The IR's
// divisions never trap, so they can be evaluated speculatively.
#pragma once

#include <weft/arith/simplify.hpp>
#include <weft/ir/visit.hpp>

namespace weft::detail {

class DivisionHoister {
 public:
  constexpr explicit DivisionHoister(Program& program) : program_(program) {}

  /// Visits `body`, in which `var` has a value, and starts it with the divisions that need `var`.
  constexpr StmtId scope(VarId var, bool repeats, StmtId body, bool is_in_launch = false) {
    scopes_.push_back({var, repeats, is_in_launch && is_launched(program_[body].loop_kind)});
    body = visit(body);
    for (int i = scopes_.back().vars.size() - 1; i >= 0; --i) {
      body = program_.let(scopes_.back().vars[i], scopes_.back().divisions[i], body);
    }
    scopes_.truncate(scopes_.size() - 1);
    return body;
  }

 private:
  struct Scope {
    VarId var = VarId::none;
    bool repeats = false;
    bool is_closed = false;  ///< Nothing may stand between the loops of a launch.
    Vector<ExprId> divisions{};
    Vector<VarId> vars{};  ///< One for each of those
  };

  struct Rewriter {
    DivisionHoister& hoister;
    IdMap<ExprId, ExprId> results{};

    constexpr ExprId operator()(ExprId id) {
      Program& program = hoister.program_;
      const ExprNode& node = program[id];
      if (!node.costly) {
        return id;
      }
      if (results.get(id) == ExprId::none) {
        const ExprId mapped = map_verbatim(program, id, *this);
        const bool divides = is_division(node.op) && node.type == Type::index && !node.reads &&
                             program[node.rhs()].op != Op::constant;
        results.set(id, divides ? hoister.hoist(mapped) : mapped);
      }
      return results.get(id);
    }
  };

  constexpr StmtId visit(StmtId id) {
    const StmtNode& old = program_[id];
    if (old.kind == StmtKind::loop || old.kind == StmtKind::let) {
      const StmtId body =
          scope(old.var, old.kind == StmtKind::loop, old.body(), is_launched(old.loop_kind));
      id = map_children(program_, id, [&](StmtId /*child*/) { return body; });
    } else {
      id = map_children(program_, id, [&](StmtId child) { return visit(child); });
    }
    if (!program_[old.operand].costly && !program_[old.target].costly) {
      return id;
    }
    Rewriter rewrite{*this};
    StmtNode node = program_[id];
    node.operand = rewrite(node.operand);
    node.target = rewrite(node.target);
    Vector<StmtId> children;
    children.append(node.children.first, node.children.count);
    return program_.add_stmt(node, children);
  }

  /// The outermost scope in which `id` has a value and is safe to compute, or one past them all.
  constexpr int level_of(ExprId id, int depth = 0) const {
    const ExprNode& node = program_[id];
    if (!node.has_locals && !node.costly) {
      return 0;
    }
    if (node.op == Op::checked || depth > shallow) {
      return scopes_.size();
    }
    int level = 0;
    if (node.op == Op::variable && node.has_locals) {
      while (level < scopes_.size() && scopes_[level].var != node.var() &&
             !scopes_[level].vars.contains(node.var())) {
        ++level;
      }
    }
    for (int i = 0; i < node.operands.count && level < scopes_.size(); ++i) {
      level = static_cast<int>(greater(level, level_of(node.operands[i].expr, depth + 1)));
    }
    return level;
  }

  constexpr ExprId hoist(ExprId division) {
    int level = level_of(division);
    while (level < scopes_.size() && scopes_[level].is_closed) {
      ++level;
    }
    bool leaves_a_loop = false;
    for (int i = level + 1; i < scopes_.size(); ++i) {
      leaves_a_loop = leaves_a_loop || scopes_[i].repeats;
    }
    if (!leaves_a_loop) {
      return division;
    }
    Scope& home = scopes_[level];
    if (!home.divisions.contains(division)) {
      const bool is_quotient =
          program_[division].op == Op::div || program_[division].op == Op::floor_div;
      home.divisions.push_back(division);
      home.vars.push_back(program_.add_var({.name = {is_quotient ? "quotient" : "remainder"}}));
    }
    return program_.use(home.vars[home.divisions.find(division)]);
  }

  Program& program_;
  Vector<Scope> scopes_;  ///< The first is the function's.
};

constexpr bool may_divide(const Program& program, StmtId id) {
  const StmtNode& node = program[id];
  bool may = program[node.operand].costly || program[node.target].costly;
  for (int i = 0; !may && i < node.children.count; ++i) {
    may = may_divide(program, node.children.first[i]);
  }
  return may;
}

constexpr StmtId hoist_divisions(Program& program, StmtId body) {
  return may_divide(program, body) ? DivisionHoister(program).scope(VarId::none, false, body)
                                   : body;
}

}  // namespace weft::detail
