// Covers each vectorized loop, whatever its extent, with vectors that the target has.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/nest/device.hpp>
#include <weft/lower/vector/vectorize_statements.hpp>
#include <weft/lower/vector/widest_type.hpp>
#include <weft/target/target.hpp>

namespace weft::detail {

/// Lanes are independent of each other, so their loop can go anywhere and be cut anywhere.
class LoopVectorizer {
 public:
  constexpr LoopVectorizer(Program& program, const Target& target, const DeviceLowering* device,
                           const StmtNode& loop)
      : program_(program), target_(target), device_(device), loop_(loop), lane_(program) {
    lane_.relax(loop.var);
  }

  /// Moves the loop as far in as it goes, so that its vectors give the processor independent work.
  constexpr StmtId sink_into(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::store) {
      return cover_store(id);
    }
    if (node.kind == StmtKind::prefetch) {
      return StmtId::none;
    }
    if (lane_.varies(node.operand)) {
      return cover(id);
    }
    return map_children(program_, id, [&](StmtId child) { return sink_into(child); });
  }

 private:
  static constexpr std::int64_t most_unrolled = 8;

  /// Tests once, for the whole loop, that no load meets a clamp. A test in each vector costs little
  /// itself, but leaves the processor less room to overlap the loads' cache misses.
  constexpr StmtId cover_store(StmtId id) {
    const ExprNode& extent = program_[loop_.extent()];
    const StmtNode& store = program_[id];
    if (extent.op != Op::constant || extent.bits() > max_rigid_lanes ||
        program_[store.value()].last_var != loop_.var) {
      return cover(id);
    }
    Lanes whole_loop(program_, loop_.var, static_cast<int>(extent.bits()));
    ExprId unclamped = program_.boolean(true);
    LoadRewriter straighten(program_, [&](ExprId load) {
      const Straightened access = whole_loop.straighten(program_[load].index(0));
      unclamped = both(program_, unclamped, access.condition);
      return program_.load(program_[load].buffer(), {access.offset});
    });
    const ExprId value = straighten(store.value());
    if (program_[unclamped].op == Op::constant) {
      return cover(id);
    }
    const StmtId straight = cover(program_.store(store.target, value, store.flag()));
    return program_.branch(unclamped, straight, cover(id));
  }

  /// The widest vectors first, then narrower ones if the extent is a constant, then one masked
  /// vector or else single elements.
  constexpr StmtId cover(StmtId body) {
    const VectorShape shape{WidestType(program_, loop_.var).of(body), target_.has_fma,
                            is_masked() ? Partial::masked : Partial::by_lanes};
    const ExprId extent = at_least_zero(program_, loop_.extent());
    const bool constant = program_[extent].op == Op::constant;
    Vector<StmtId> pieces;
    ExprId start = program_.index(0);
    int lanes = 1;
    int bytes = target_.vector_bytes;
    const int narrowest_bytes = target_.is_gpu() ? 2 * size_of(shape.widest) : 16;
    for (; bytes >= narrowest_bytes; bytes = constant ? bytes / 2 : 0) {
      lanes = bytes / size_of(shape.widest);
      const ExprId count = divide_down(program_, sub(program_, extent, start), lanes);
      pieces.push_back(piece(body, shape, start, count, lanes));
      start = add_scaled(program_, start, count, lanes);
    }
    const ExprId left = sub(program_, extent, start);
    const bool masks = is_masked() && lanes > 1 && program_[left].range.max > 1;
    pieces.push_back(masks ? remainder(body, shape, start, left, lanes)
                           : piece(body, shape, start, left, 1));
    return program_.block(pieces);
  }

  constexpr bool is_masked() const { return loop_.flag() == StmtFlag::masked && !target_.is_gpu(); }

  /// `count` vectors of `lanes` each, from iteration `start` on.
  constexpr StmtId piece(StmtId body, const VectorShape& shape, ExprId start, ExprId count,
                         int lanes) {
    if (program_.is_constant(count, 0)) {
      return StmtId::none;
    }
    if (lanes > 1 && program_.is_constant(loop_.extent(), lanes) && is_innermost(program_[body])) {
      return vectorize_body(body, shape, loop_.var, lanes);
    }
    const VarId part = counter(".part", count);
    const VarId lane = counter(".lane", program_.index(lanes));
    Linear iteration = linear(program_, start);
    iteration.add(program_, program_.use(part), lanes);
    iteration.add(program_, program_.use(lane));
    body = vectorize_body(at_iteration(body, iteration.to_expr(program_)), shape, lane, lanes);
    if (program_.is_constant(count, 1)) {
      return body;
    }
    const bool few = program_[count].op == Op::constant && program_[count].bits() <= most_unrolled;
    return program_.loop(few ? LoopKind::unrolled : LoopKind::serial, part, count, body);
  }

  constexpr StmtId vectorize_body(StmtId body, const VectorShape& shape, VarId lane, int lanes) {
    if (lanes == 1) {
      return body;
    }
    Lanes analysis(program_, lane, lanes);
    return target_.is_gpu() ? device_->vectorize_accesses(program_, analysis, body)
                            : StatementVectorizer(program_, analysis, shape).statement(body);
  }

  /// Whether `node` is a store, perhaps under tests, in which no variable is newer than the loop's.
  constexpr bool is_innermost(const StmtNode& node) const {
    return program_[node.operand].last_var <= loop_.var &&
           program_[node.target].last_var <= loop_.var &&
           (node.kind == StmtKind::store ||
            (node.kind == StmtKind::branch && node.otherwise() == StmtId::none &&
             is_innermost(program_[node.body()])));
  }

  /// The last `left` iterations, from `start` on, as one vector.
  constexpr StmtId remainder(StmtId body, VectorShape shape, ExprId start, ExprId left, int lanes) {
    const VarId lane = counter(".lane", program_.index(lanes));
    body = at_iteration(body, add(program_, start, program_.use(lane)));
    Lanes analysis(program_, lane, lanes);
    shape.partial = Partial::remainder;
    return StatementVectorizer(program_, analysis, shape).in_leading_lanes(body, left);
  }

  constexpr StmtId at_iteration(StmtId body, ExprId iteration) {
    Substitution substitute(program_);
    substitute.bind(loop_.var, iteration);
    return map_expressions(program_, body, substitute);
  }

  constexpr VarId counter(const char* suffix, ExprId extent) {
    return program_.add_var({.name = {program_[loop_.var].name, suffix},
                             .min = program_.index(0),
                             .max = plus(program_, extent, -1)});
  }

  Program& program_;
  const Target& target_;
  const DeviceLowering* device_;
  const StmtNode& loop_;
  IntervalAnalysis lane_;
};

constexpr StmtId vectorize(Program& program, const Target& target, const DeviceLowering* device,
                           StmtId id) {
  const StmtNode& node = program[id];
  if (node.kind == StmtKind::loop && node.loop_kind == LoopKind::vectorized) {
    return LoopVectorizer(program, target, device, node).sink_into(node.body());
  }
  return map_children(program, id,
                      [&](StmtId child) { return vectorize(program, target, device, child); });
}

}  // namespace weft::detail
