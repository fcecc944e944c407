// Replaces the gathers of a square block's columns by loads of its rows, transposed in registers.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/arith/rewrite.hpp>

namespace weft::detail {

/// unrolled for i < n: out[..i..] = f(per_lane(j, in[base + stride * j + i]))
///   →  n loads of rows, log₂ n rounds of merges, and the n stores.
class BlockTransposer {
 public:
  /// The variables of larger blocks would not fit in the registers.
  static constexpr int most_lanes = 16;

  /// Requires: the body of `loop` is a store of as many lanes as the loop has iterations.
  constexpr BlockTransposer(Program& program, const StmtNode& loop)
      : program_(program),
        loop_(loop),
        store_(program[loop.body()]),
        lanes_(program[store_.target].lanes) {}

  /// None if the store reads no column.
  constexpr StmtId run() {
    find_columns(store_.value());
    if (gathers_.empty()) {
      return StmtId::none;
    }
    Vector<Vector<ExprId>> columns;
    for (const ExprId gather : gathers_) {
      columns.push_back(transposed(load_rows(program_[gather])));
    }
    Vector<StmtId> stores;
    for (int i = 0; i < lanes_; ++i) {
      Substitution substitute(program_);
      for (int block = 0; block < gathers_.size(); ++block) {
        substitute.replace(gathers_[block], columns[block][i]);
      }
      substitute.bind(loop_.var, program_.index(i));
      stores.push_back(map_expressions(program_, loop_.body(), substitute));
    }
    StmtId result = program_.block(stores);
    for (int i = vars_.size() - 1; i >= 0; --i) {
      result = program_.let(vars_[i], values_[i], result);
    }
    return result;
  }

 private:
  /// Looks only at what every iteration evaluates, so that all of a block is known to be there.
  constexpr void find_columns(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.reads || node.lanes == 1 || node.op == Op::let || seen_.get(id) ||
        (is_lazy(node.op) && program_[node.condition()].lanes == 1)) {
      return;
    }
    seen_.set(id, true);
    if (node.op == Op::per_lane && is_column(program_[node.value()])) {
      gathers_.push_back(id);
    }
    for (const Operand& operand : node.operands) {
      find_columns(operand.expr);
    }
  }

  constexpr bool is_column(const ExprNode& element) const {
    if (element.op != Op::load || element.gathers || element.type == Type::boolean ||
        element.buffer() == program_[store_.target].buffer()) {
      return false;
    }
    IntervalAnalysis iteration(program_);
    iteration.relax(loop_.var);
    return !iteration.varies(sub(program_, element.index(0), program_.use(loop_.var)));
  }

  constexpr Vector<ExprId> load_rows(const ExprNode& gather) {
    const ExprNode& element = program_[gather.value()];
    Vector<ExprId> rows;
    for (int lane = 0; lane < lanes_; ++lane) {
      Substitution substitute(program_);
      substitute.bind(loop_.var, program_.index(0));
      substitute.bind(gather.var(), program_.index(lane));
      rows.push_back(program_.load(element.buffer(), {substitute(element.index(0))}, lanes_));
    }
    return rows;
  }

  /// Each round swaps the two corners off the diagonal in every square of twice the run.
  constexpr Vector<ExprId> transposed(Vector<ExprId> rows) {
    const Type type = program_[rows[0]].type;
    for (int run = lanes_ / 2; run > 0; run /= 2) {
      for (int i = 0; i < lanes_; ++i) {
        if ((i & run) == 0) {
          const ExprId upper = named(rows[i]);
          const ExprId lower = named(rows[i + run]);
          const ExprId length = program_.index(run);
          rows[i] = program_.make(Op::merge_even, type, lanes_, {upper, lower, length});
          rows[i + run] = program_.make(Op::merge_odd, type, lanes_, {upper, lower, length});
        }
      }
    }
    return rows;
  }

  constexpr ExprId named(ExprId value) {
    vars_.push_back(
        program_.add_var({.name = {"row"}, .type = program_[value].type, .lanes = lanes_}));
    values_.push_back(value);
    return program_.use(vars_.back());
  }

  Program& program_;
  const StmtNode& loop_;
  const StmtNode& store_;
  int lanes_;
  IdMap<ExprId, bool> seen_;
  Vector<ExprId> gathers_;
  Vector<VarId> vars_;
  Vector<ExprId> values_;
};

constexpr StmtId transpose_blocks(Program& program, StmtId id) {
  const StmtNode& node = program[id];
  if (node.loop_kind != LoopKind::unrolled || program[node.body()].kind != StmtKind::store) {
    return map_children(program, id,
                        [&](StmtId child) { return transpose_blocks(program, child); });
  }
  const int lanes = program[program[node.body()].target].lanes;
  if (lanes == 1 || lanes > BlockTransposer::most_lanes ||
      !program.is_constant(node.extent(), lanes)) {
    return id;
  }
  const StmtId transposed = BlockTransposer(program, node).run();
  return transposed == StmtId::none ? id : transposed;
}

}  // namespace weft::detail
