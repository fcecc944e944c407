// The two rewrites that passes share: replacing variables, and replacing loads.
#pragma once

#include <weft/arith/simplify.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail {

/// Replaces variables by values, all at once. An expression was simplified for the ranges of its
/// variables, so the result means the same only while each value is within its variable's range.
class Substitution {
 public:
  constexpr explicit Substitution(Program& program) : program_(program) {}

  /// Requires: nothing that has `var` in it has been substituted yet.
  constexpr void bind(VarId var, ExprId value) { replace(program_.use(var), value); }

  /// As above, for any expression that has a variable in it.
  constexpr void replace(ExprId id, ExprId value) {
    if (const VarId var = program_[id].last_var; var != VarId::none) {
      results_.set(id, value);
      oldest_ = oldest_ == VarId::none || var < oldest_ ? var : oldest_;
    }
  }

  constexpr ExprId operator()(ExprId id) {
    if (oldest_ == VarId::none || program_[id].last_var < oldest_) {
      return id;
    }
    ExprId result = results_.get(id);
    if (result == ExprId::none) {
      result = map_simplified(program_, id, *this);
      results_.set(id, result);
    }
    return result;
  }

 private:
  Program& program_;
  IdMap<ExprId, ExprId> results_;
  VarId oldest_ = VarId::none;
};

/// Whether `var` is in the expression, be it an index or data.
constexpr bool depends_on(const Program& program, ExprId id, VarId var, IdMap<ExprId, bool>& seen) {
  const ExprNode& node = program[id];
  if (node.last_var <= var || seen.get(id)) {
    return node.last_var == var;
  }
  seen.set(id, true);
  for (const Operand& operand : node.operands) {
    if (depends_on(program, operand.expr, var, seen)) {
      return true;
    }
  }
  return false;
}

constexpr bool depends_on(const Program& program, ExprId id, VarId var) {
  IdMap<ExprId, bool> seen;
  return depends_on(program, id, var, seen);
}

/// Replaces each load by `replace(load)`, after doing the same inside its indices.
template <Mapping<ExprId> Replace>
class LoadRewriter {
 public:
  constexpr LoadRewriter(Program& program, Replace replace)
      : program_(program), replace_(replace) {}

  constexpr ExprId operator()(ExprId id) {
    if (!program_[id].reads) {
      return id;
    }
    ExprId result = results_.get(id);
    if (result == ExprId::none) {
      result = map_simplified(program_, id, *this);
      result = program_[id].op == Op::load ? replace_(result) : result;
      results_.set(id, result);
    }
    return result;
  }

 private:
  Program& program_;
  Replace replace_;
  IdMap<ExprId, ExprId> results_;
};

}  // namespace weft::detail
