// Common subexpression elimination across neighbouring statements, such as the stores of a stage
// with several outputs:
//
//   B[i] = exp(A[i]) + 1          let common = exp(A[i])
//   C[i] = exp(A[i]) * 2     →    B[i] = common + 1
//                                 C[i] = common * 2
//
// A value is shared only if two statements are sure to evaluate it, and it reads no buffer that any
// of them writes. What one statement uses twice is bound later, by `bind_shared`.
#pragma once

#include <weft/lower/optimize/hoist_invariants.hpp>

namespace weft::detail {

/// Finds and replaces what is common to the values of statements that run one after another, with
/// no branch between them.
class CseRewriter {
 public:
  /// Only what is older than `first_var`, and reads none of `changed`, is the same throughout.
  constexpr CseRewriter(Program& program, const Vector<ExprId>& values, VarId first_var,
                        const Vector<BufferId>& changed)
      : program_(program), first_var_(first_var), changed_(changed) {
    for (int i = 0; i < values.size(); ++i) {
      count(values[i], i + 1);
    }
  }

  constexpr ExprId operator()(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.depth == 0 || uses_.get(id).statements == 0) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      ExprId result = map_verbatim(program_, id, *this);
      if (is_shared(id) && vars_.size() < most_lets) {
        vars_.push_back(
            program_.add_var({.name = {"common"}, .type = node.type, .lanes = node.lanes}));
        values_.push_back(result);
        result = program_.use(vars_.back());
      }
      results_.set(id, result);
    }
    return results_.get(id);
  }

  constexpr bool empty() const { return vars_.empty(); }

  /// `body`, inside a let for each value that has been replaced.
  constexpr StmtId bind_around(StmtId body) const {
    for (int i = vars_.size() - 1; i >= 0; --i) {
      body = program_.let(vars_[i], values_[i], body);
    }
    return body;
  }

 private:
  /// Each let nests the statements one deeper. This many are already far more than the registers.
  static constexpr int most_lets = max_statement_depth / 4;

  struct Uses {
    int statements;  ///< That are sure to evaluate it
    int last;
    bool is_shuffled;
  };

  /// A statement stops at what an earlier one has, so just the largest shared nodes count twice.
  constexpr void count(ExprId id, int statement, bool is_shuffled = false) {
    const ExprNode& node = program_[id];
    const Uses uses = uses_.get(id);
    if (node.depth == 0 || uses.last == statement) {
      return;
    }
    uses_.set(id, {uses.statements + 1, statement, is_shuffled});
    const int operands = is_shared(id) || is_binder(node.op) ? 0 : node.operands.count;
    for (int i = 0; i < operands && is_unconditional(node, i); ++i) {
      count(node.operands[i].expr, statement, node.op == Op::shuffle);
    }
  }

  /// A plain load is an operand in memory, which needs no register. But the channels of a pixel
  /// would each load all of its windows, and wait for the same cache lines.
  constexpr bool is_vector_work(ExprId id) const {
    const ExprNode& node = program_[id];
    return node.type != Type::boolean && node.op != Op::broadcast &&
           (node.op != Op::load || node.is_gather() || uses_.get(id).is_shuffled);
  }

  constexpr bool is_shared(ExprId id) const {
    return uses_.get(id).statements > 1 && program_[id].last_var < first_var_ &&
           (program_[id].lanes > 1 ? is_vector_work(id)
                                   : is_worth_naming(program_, program_[id])) &&
           (changed_.empty() || !reads_any(program_, id, changed_));
  }

  Program& program_;
  VarId first_var_;
  const Vector<BufferId>& changed_;
  IdMap<ExprId, Uses> uses_;
  IdMap<ExprId, ExprId> results_;
  Vector<VarId> vars_;
  Vector<ExprId> values_;
};

/// Vectors that are computed one after another, each into a variable, with what is common to them.
class VectorLets {
 public:
  constexpr explicit VectorLets(Program& program) : program_(program) {}

  /// Returns the variable's use.
  constexpr ExprId add(const char* name, ExprId vector) {
    const ExprNode& node = program_[vector];
    if (node.op == Op::variable) {
      return vector;
    }
    vars_.push_back(program_.add_var({.name = {name}, .type = node.type, .lanes = node.lanes}));
    values_.push_back(vector);
    return program_.use(vars_.back());
  }

  constexpr StmtId bind_around(StmtId body) const {
    const Vector<BufferId> none;
    CseRewriter common(program_, values_, vars_.empty() ? VarId::none : vars_[0], none);
    for (int i = vars_.size() - 1; i >= 0; --i) {
      body = program_.let(vars_[i], common(values_[i]), body);
    }
    return common.bind_around(body);
  }

 private:
  Program& program_;
  Vector<VarId> vars_;
  Vector<ExprId> values_;
};

constexpr StmtId eliminate_common_subexpressions(Program& program, StmtId id);

/// A let, and those directly inside it.
constexpr StmtId eliminate_among_lets(Program& program, StmtId id) {
  Vector<VarId> vars;
  Vector<ExprId> values;
  auto oldest = static_cast<VarId>(program.count<VarId>());
  for (; program[id].kind == StmtKind::let; id = program[id].body()) {
    vars.push_back(program[id].var);
    values.push_back(program[id].value());
    if (program[values.back()].op != Op::constant && vars.back() < oldest) {
      oldest = vars.back();
    }
  }
  const Vector<BufferId> none;
  CseRewriter common(program, values, oldest, none);
  for (ExprId& value : values) {
    value = common(value);
  }
  // What is shared may use the constants, so those go outside it.
  const auto goes_outside = [&](int i) {
    return !common.empty() && program[values[i]].op == Op::constant;
  };
  StmtId body = eliminate_common_subexpressions(program, id);
  for (int i = vars.size() - 1; i >= 0; --i) {
    if (!goes_outside(i)) {
      body = program.let(vars[i], values[i], body);
    }
  }
  body = common.bind_around(body);
  for (int i = vars.size() - 1; i >= 0; --i) {
    if (goes_outside(i)) {
      body = program.let(vars[i], values[i], body);
    }
  }
  return body;
}

constexpr StmtId eliminate_among_stores(Program& program, const Vector<StmtId>& stores) {
  if (stores.size() < 2) {
    return stores.empty() ? StmtId::none : stores[0];
  }
  Vector<ExprId> values;
  Vector<BufferId> changed;
  for (const StmtId store : stores) {
    values.push_back(program[store].value());
    changed.push_back(program[program[store].target].buffer());
  }
  CseRewriter common(program, values, static_cast<VarId>(program.count<VarId>()), changed);
  Vector<StmtId> rewritten;
  for (const StmtId store : stores) {
    rewritten.push_back(program.store(program[store].target, common(program[store].value()),
                                      program[store].flag()));
  }
  return common.bind_around(program.block(rewritten));
}

constexpr StmtId eliminate_common_subexpressions(Program& program, StmtId id) {
  const StmtNode& node = program[id];
  if (node.kind == StmtKind::let) {
    return eliminate_among_lets(program, id);
  }
  bool has_stores = false;
  for (int i = 0; node.kind == StmtKind::block && i < node.children.count; ++i) {
    has_stores = has_stores || program[node.children.first[i]].kind == StmtKind::store;
  }
  if (!has_stores) {
    return map_children(
        program, id, [&](StmtId child) { return eliminate_common_subexpressions(program, child); });
  }
  Vector<StmtId> statements;
  Vector<StmtId> stores;
  for (const StmtId child : node.children) {
    if (program[child].kind == StmtKind::store) {
      stores.push_back(child);
      continue;
    }
    statements.push_back(eliminate_among_stores(program, stores));
    statements.push_back(eliminate_common_subexpressions(program, child));
    stores = {};
  }
  statements.push_back(eliminate_among_stores(program, stores));
  return program.block(statements);
}

}  // namespace weft::detail
