// Reads the data in a loop's extent once, before the loop. The loop's variable then has a range in
// terms of variables, and the prover can remove the tests that its end makes needless:
//
//   for k < min(n, count[i]):              let length = count[i]
//     if k < count[i]: S              →    for k < min(n, length): S
#pragma once

#include <utility>

#include <weft/arith/instantiate.hpp>
#include <weft/arith/interval.hpp>

namespace weft::detail {

class ExtentBinder {
 public:
  constexpr ExtentBinder(Program& program, const StmtNode& loop) : program_(program), loop_(loop) {}

  /// Requires: the function has been flattened, and the loop writes none of that data.
  constexpr StmtId run() {
    list_data(loop_.extent());
    IdMap<ExprId, bool> seen;
    for_each_stmt(program_, loop_.body(), [&](const StmtNode& node) {
      mark_uses(node.operand, seen);
      mark_uses(node.target, seen);
    });
    for (const ExprId part : data_) {
      if (is_used_.get(part)) {
        bind(part);
      }
    }
    if (program_[(*this)(loop_.extent())].reads) {
      bind(loop_.extent());
    }
    const ExprId extent = (*this)(loop_.extent());
    const StmtId body = map_expressions(program_, loop_.body(), *this);
    const VarId var = add_counter(program_, program_[loop_.var].name, extent);
    Substitution renew(program_);
    renew.bind(loop_.var, program_.use(var));
    StmtId result = program_.loop(loop_.loop_kind, var, extent, instantiate(program_, body, renew),
                                  loop_.flag());
    for (int i = lets_.size() - 1; i >= 0; --i) {
      result = program_.let(lets_[i].var, lets_[i].value, result);
    }
    return result;
  }

  /// `id` in terms of the lets so far.
  constexpr ExprId operator()(ExprId id) {
    if (!program_[id].reads) {
      return id;
    }
    if (results_.get(id) == ExprId::none) {
      results_.set(id, map_simplified(program_, id, *this));
    }
    return results_.get(id);
  }

 private:
  struct Let {
    VarId var = VarId::none;
    ExprId value = ExprId::none;
  };

  /// The indices in `id` that come from data and are no sums, each after those in it.
  constexpr void list_data(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.reads || node.type != Type::index || data_.contains(id)) {
      return;
    }
    for (int i = 0; !node.guards() && i < node.operands.count; ++i) {
      list_data(node.operands[i].expr);
    }
    if (node.op != Op::affine) {
      data_.push_back(id);
    }
  }

  constexpr void mark_uses(ExprId id, IdMap<ExprId, bool>& seen) {
    if (!program_[id].reads || seen.get(id)) {
      return;
    }
    seen.set(id, true);
    if (data_.contains(id)) {
      is_used_.set(id, true);
      return;
    }
    for (const Operand& operand : program_[id].operands) {
      mark_uses(operand.expr, seen);
    }
  }

  constexpr void bind(ExprId part) {
    const ExprId value = (*this)(part);
    Var var{.name = {program_[loop_.var].name, ".bound"}};
    if (const Interval limits = IntervalAnalysis(program_).interval(part);
        limits.min != ExprId::none && limits.max != ExprId::none) {
      var.min = limits.min;
      var.max = limits.max;
    }
    lets_.push_back({program_.add_var(std::move(var)), value});
    results_.set(part, program_.use(lets_.back().var));
  }

  Program& program_;
  const StmtNode& loop_;
  Vector<ExprId> data_;
  IdMap<ExprId, bool> is_used_;
  IdMap<ExprId, ExprId> results_;
  Vector<Let> lets_;
};

constexpr StmtId bind_extents(Program& program, StmtId id) {
  if (const StmtNode& node = program[id];
      node.kind == StmtKind::loop && program[node.extent()].reads) {
    id = ExtentBinder(program, node).run();
  }
  return map_children(program, id, [&](StmtId child) { return bind_extents(program, child); });
}

}  // namespace weft::detail
