// Replaces the gathers of a square block's columns by loads of its rows, transposed in registers.
// A ragged block at an edge is done the same way: its short rows are masked, and its missing rows
// are zeros that no store takes.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/arith/rewrite.hpp>
#include <weft/isa/accesses.hpp>
#include <weft/lower/vector/lanes.hpp>

namespace weft::detail {

/// unrolled for i < n: out[..i..] = f(per_lane(j, in[base + stride * j + i]))
///   →  n loads of rows, log₂ n rounds of merges, and the n stores.
class BlockTransposer {
 public:
  /// The variables of larger blocks would not fit in the registers.
  static constexpr int most_lanes = 16;

  /// Requires: `store` has as many lanes as `loop` has iterations. It is that loop's body, or else
  /// only its first `count` iterations make it.
  constexpr BlockTransposer(Program& program, const StmtNode& loop, const StmtNode& store,
                            ExprId count)
      : program_(program),
        loop_(loop),
        store_(store),
        count_(count),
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
    return is_ragged() ? program_.branch(less(program_, program_.index(0), count_), result)
                       : result;
  }

 private:
  constexpr bool is_ragged() const { return count_ != ExprId::none; }

  /// The load of a gather's lane, which in a masked vector is `select(is_active, load, 0)`.
  constexpr const ExprNode& element_of(const ExprNode& gather) const {
    const ExprNode& value = program_[gather.value()];
    const bool is_masked = value.op == Op::select && program_.is_constant(value.if_false(), 0) &&
                           !program_[value.condition()].reads &&
                           !depends_on(program_, value.condition(), loop_.var);
    return is_masked ? program_[value.if_true()] : value;
  }

  /// Looks only at what every iteration evaluates, so that all of a block is known to be there.
  constexpr void find_columns(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.reads || node.lanes == 1 || node.op == Op::let || seen_.get(id) ||
        (is_lazy(node.op) && program_[node.condition()].lanes == 1)) {
      return;
    }
    seen_.set(id, true);
    if (node.op == Op::per_lane && is_column(element_of(node))) {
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
    const ExprNode& value = program_[gather.value()];
    const ExprNode& element = element_of(gather);
    Vector<ExprId> rows;
    for (int lane = 0; lane < lanes_; ++lane) {
      Substitution substitute(program_);
      substitute.bind(loop_.var, program_.index(0));
      substitute.bind(gather.var(), program_.index(lane));
      Vector<ExprId> operands{substitute(element.index(0))};
      if (is_ragged()) {
        operands.push_back(count_);
      }
      ExprId row = program_.load(element.buffer(), operands, lanes_);
      if (value.op == Op::select) {
        const ExprId zeros = program_.make(Op::broadcast, element.type, lanes_, {value.if_false()});
        row = choose(program_, substitute(value.condition()), row, zeros);
      }
      rows.push_back(row);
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
  ExprId count_;  ///< None if all iterations store
  int lanes_;
  IdMap<ExprId, bool> seen_;
  Vector<ExprId> gathers_;
  Vector<VarId> vars_;
  Vector<ExprId> values_;
};

/// Whether the rows of a ragged block can be loaded with one instruction each.
constexpr bool can_transpose_edges(const Target& target, Type type, int lanes) {
  return find_access(AccessKind::masked_load, size_of(type), lanes, instruction_sets_of(target)) >=
         0;
}

/// None unless `loop` is one store of a square block, perhaps under the tests for its edges.
constexpr StmtId transpose_block(Program& program, const Target& target, const StmtNode& loop) {
  const StmtNode* store = &program[loop.body()];
  while (store->kind == StmtKind::branch && store->otherwise() == StmtId::none) {
    store = &program[store->body()];
  }
  const int lanes = program[store->target].lanes;
  if (store->kind != StmtKind::store || lanes == 1 || lanes > BlockTransposer::most_lanes ||
      !program.is_constant(loop.extent(), lanes)) {
    return StmtId::none;
  }
  ExprId has_columns = program.boolean(true);
  ExprId count = ExprId::none;
  for (const StmtNode* test = &program[loop.body()]; test != store; test = &program[test->body()]) {
    const ExprId guard = test->condition();
    if (!program[guard].reads && !depends_on(program, guard, loop.var)) {
      has_columns = both(program, has_columns, guard);
      continue;
    }
    const ExprId rows = Lanes(program, loop.var, lanes).leading(guard, true);
    if (rows == ExprId::none || !can_transpose_edges(target, program[store->target].type, lanes)) {
      return StmtId::none;
    }
    count = count == ExprId::none ? rows : minimum(program, count, rows);
  }
  const StmtId block = BlockTransposer(program, loop, *store, count).run();
  return block == StmtId::none ? block : program.branch(has_columns, block);
}

constexpr StmtId transpose_blocks(Program& program, const Target& target, StmtId id) {
  const StmtNode& node = program[id];
  if (node.children.count == 0) {
    return id;
  }
  if (node.loop_kind == LoopKind::unrolled) {
    if (const StmtId block = transpose_block(program, target, node); block != StmtId::none) {
      return block;
    }
  }
  return map_children(program, id,
                      [&](StmtId child) { return transpose_blocks(program, target, child); });
}

}  // namespace weft::detail
