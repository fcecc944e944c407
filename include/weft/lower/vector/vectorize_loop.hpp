// Covers one vectorized loop, whatever its extent, with vectors that the target has.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/nest/device.hpp>
#include <weft/lower/optimize/hoist_invariants.hpp>
#include <weft/lower/vector/lane_reductions.hpp>
#include <weft/lower/vector/loop_traits.hpp>
#include <weft/lower/vector/vector_cost.hpp>
#include <weft/lower/vector/vectorize_statements.hpp>
#include <weft/lower/vector/widest_type.hpp>
#include <weft/target/target.hpp>

namespace weft::detail {

/// Lanes are independent of each other, so their loop can go anywhere and be cut anywhere.
class LoopVectorizer {
 public:
  constexpr LoopVectorizer(Program& program, VectorContext& context, const DeviceLowering* device,
                           const StmtNode& loop)
      : program_(program),
        context_(context),
        target_(context.target),
        device_(device),
        loop_(loop),
        lane_(program) {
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
    if (node.kind == StmtKind::let && lane_.varies(node.value())) {
      if (const StmtId inlined = without_lets(id); !stores_of(inlined).empty()) {
        return cover(inlined);
      }
    }
    if (lane_.varies(node.operand) || !stores_of(id).empty()) {
      return cover(id);
    }
    return map_children(program_, id, [&](StmtId child) { return sink_into(child); });
  }

  /// Whether any statement so far is better for its vectors.
  constexpr bool has_vectors() const { return has_vectors_; }

  constexpr const LoopTraits& traits() const { return traits_; }

 private:
  /// Whether the vectors of the present statement pay. Its first and widest vector decides.
  enum class Verdict : std::uint8_t { open, vectors, scalars };

  static constexpr std::int64_t most_unrolled = 8;

  /// With fewer lanes, the single elements of a tail take no longer than another vector.
  static constexpr int fewest_to_overlap = 4;

  /// The stores of `id`, if it is nothing but stores that one vector should do together.
  constexpr Vector<StmtId> stores_of(StmtId id) const {
    if (target_.is_gpu()) {
      return {};
    }
    if (program_[id].kind == StmtKind::store) {
      return {id};
    }
    // Under unrolled loops, a short one may be a block to transpose.
    if (program_[loop_.extent()].range.max <= most_channels) {
      return find_store_group(program_, id, loop_.var);
    }
    return find_related_stores(program_, id, loop_.var);
  }

  /// Stores that are done together share their values anyway, and a let would hide those from the
  /// choice of types and of loads. None if a value may change before it is used.
  constexpr StmtId without_lets(StmtId id) const {
    const Vector<BufferId> written = changed_buffers(program_, id);
    Substitution substitute(program_);
    for (; program_[id].kind == StmtKind::let; id = program_[id].body()) {
      const StmtNode& let = program_[id];
      if (reads_any(program_, let.value(), written) || program_[let.value()].type == Type::index) {
        return StmtId::none;
      }
      substitute.bind(let.var, substitute(let.value()));
    }
    const bool is_several =
        first_store(program_, id) != StmtId::none && first_store(program_, id) != id;
    return is_several ? map_expressions(program_, id, substitute) : StmtId::none;
  }

  /// Tests once, for the whole loop, that no load meets a clamp. A test in each vector costs little
  /// itself, but leaves the processor less room to overlap the loads' cache misses.
  constexpr StmtId cover_store(StmtId id) {
    if (program_[loop_.var].may_regroup && !target_.is_gpu()) {
      if (const StmtId sums = NeighbourSums(program_, context_, loop_, id).run();
          sums != StmtId::none) {
        has_vectors_ = true;
        return sums;
      }
    }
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

  /// Vectors, unless they would be slower than the scalar loop.
  constexpr StmtId cover(StmtId body) {
    const VectorShape shape = shape_for(body);
    const int facts = context_.assumptions.facts.size();
    verdict_ = Verdict::open;
    const StmtId vectors = can_overlap(body, shape)
                               ? cover_with_overlap(body, shape, shape.lanes_in_register())
                               : cover_in_pieces(body, shape);
    if (verdict_ != Verdict::scalars) {
      return vectors;
    }
    context_.assumptions.facts.truncate(facts);
    return piece(body, shape, program_.index(0), loop_.extent(), 1);
  }

  constexpr VectorShape shape_for(StmtId body) const {
    const Partial partial = is_masked() ? Partial::masked : Partial::by_lanes;
    if (target_.is_gpu()) {
      return {&context_, device_->widest_access(program_, body), partial};
    }
    const VectorShape shape{&context_, WidestType(program_, loop_.var).of(body), partial};
    if (!program_.has_casts() || is_masked() || target_.vector_bytes == 0 ||
        program_[loop_.extent()].range.max / 2 < shape.lanes_in_register()) {
      return shape;
    }
    return with_whole_registers(program_, stores_of(body), loop_.var, shape);
  }

  /// Whether the last vector may go over some elements again: the body reads nothing that it
  /// writes.
  constexpr bool can_overlap(StmtId body, const VectorShape& shape) const {
    const ExprNode& extent = program_[loop_.extent()];
    const int lanes = shape.lanes_in_register();
    if (extent.op == Op::constant || is_masked() || target_.is_gpu() || lanes < fewest_to_overlap ||
        extent.range.max <= lanes ||
        program_.is_constant(binary(program_, Op::floor_mod, loop_.extent(), program_.index(lanes)),
                             0)) {
      return false;
    }
    return traits_.is_idempotent(body);
  }

  /// Whole vectors, and then one that ends with the loop. If the whole ones have to start later to
  /// be aligned, one more starts with the loop. All share their code, as the rounds of a loop.
  constexpr StmtId cover_with_overlap(StmtId body, const VectorShape& shape, int lanes) {
    const bool is_long = lanes == shape.lanes_in_register();
    const std::int64_t skip = is_long ? iterations_until_aligned(body, lanes) : 0;
    const ExprId zero = program_.index(0);
    const ExprId one = program_.index(1);
    const ExprId last = plus(program_, loop_.extent(), -lanes);
    const ExprId rest = plus(program_, loop_.extent(), -skip);
    const ExprId rounds = program_.index(skip == 0 ? 2 : 3);
    const VarId round = counter(".round", rounds);
    const auto by_round = [&](ExprId head, ExprId whole, ExprId tail) {
      const ExprId is_whole = equal(program_, program_.use(round), skip == 0 ? zero : one);
      const ExprId later = choose(program_, is_whole, whole, tail, Guarding::no);
      const ExprId is_first = equal(program_, program_.use(round), zero);
      return skip == 0 ? later : choose(program_, is_first, head, later, Guarding::no);
    };
    const std::int64_t unit = common_factor(linear(program_, last), common_divisor(skip, lanes));
    const VarId start = counter(".start", loop_.extent());
    const ExprId left = binary(program_, Op::floor_mod, rest, program_.index(lanes));
    const ExprId count =
        by_round(one, divide_down(program_, rest, lanes), minimum(program_, left, one));
    const ExprId units =
        by_round(zero, program_.index(skip / unit), divide_down(program_, last, unit));
    const ExprId first = affine(program_, program_.use(start), unit, 0);
    const StmtId vectors = program_.let(start, units, piece(body, shape, first, count, lanes));
    if (!is_long && context_.has_scalarized) {
      return piece(body, shape, zero, loop_.extent(), 1);
    }
    return program_.branch(at_most(program_, zero, last),
                           program_.loop(LoopKind::serial, round, rounds, vectors),
                           cover_short_loop(body, shape, lanes));
  }

  /// With fewer than `most` iterations: masked vectors where they pay, or else narrower vectors if
  /// single elements would be many.
  constexpr StmtId cover_short_loop(StmtId body, const VectorShape& shape, int most) {
    const VectorShape wide{&context_, shape.in_parts};
    const int lanes = wide.lanes_in_register();
    if (verdict_ == Verdict::scalars || !traits_.can_mask(body, lanes)) {
      if (verdict_ != Verdict::scalars && most >= fewest_lanes_to_quarter) {
        return cover_with_overlap(body, wide, static_cast<int>(lesser(most / 4, lanes)));
      }
      return piece(body, shape, program_.index(0), loop_.extent(), 1);
    }
    if (lanes == shape.lanes_in_register()) {
      return remainder(body, wide, program_.index(0), loop_.extent(), lanes);
    }
    const ExprId count = divide_up(program_, loop_.extent(), lanes);
    const VarId part = counter(".part", count);
    const ExprId start = affine(program_, program_.use(part), lanes, 0);
    return program_.loop(LoopKind::serial, part, count,
                         remainder(body, wide, start, sub(program_, loop_.extent(), start), lanes));
  }

  /// A store that straddles two cache lines costs as much as two. Rows usually start aligned, but
  /// the steady part of a stencil starts a few elements in.
  constexpr std::int64_t iterations_until_aligned(StmtId body, int lanes) const {
    std::int64_t skip = 0;
    for_each_stmt(program_, body, [&](const StmtNode& node) {
      if (node.kind == StmtKind::store && !context_.may_have_phases && skip == 0) {
        const ExprId offset = program_[node.target].index(0);
        const std::int64_t stride = stride_along(program_, offset, loop_.var);
        const std::int64_t done = stride > 0 ? linear(program_, offset).offset / stride : 0;
        skip = done > 0 && done < lanes ? lanes - done : 0;
      }
    });
    return skip;
  }

  /// The greatest number that divides both. A start that is a multiple of it has fewer phases.
  static constexpr std::int64_t common_factor(const Linear& sum, std::int64_t number) {
    number = common_divisor(sum.offset, number);
    for (const Operand& term : sum.terms) {
      number = common_divisor(term.scale, number);
    }
    return number;
  }

  /// The vectors for what is left of an unknown extent after those of `lanes`, or 0 for none. Only
  /// narrow types leave so many single elements that another copy of the body pays.
  constexpr int bytes_for_rest(int lanes) const {
    constexpr int most_single_elements = 16;
    return lanes > most_single_elements && !is_masked() && !target_.is_gpu() ? narrowest_register
                                                                             : 0;
  }

  /// In bytes. A whole row of narrow elements that is less than a register may fill half of one.
  constexpr int narrowest_vector(const VectorShape& shape, bool is_constant) const {
    const int size = size_of(shape.widest);
    if (target_.is_gpu()) {
      return 2 * size;
    }
    const bool is_short_row = is_constant && size <= 2 && !is_masked() &&
                              program_[loop_.extent()].bits() < narrowest_register / size;
    return is_short_row ? narrowest_register / 2 : narrowest_register;
  }

  /// The widest vectors first, then narrower ones, then one masked vector or else single elements.
  constexpr StmtId cover_in_pieces(StmtId body, const VectorShape& shape) {
    const ExprId extent = at_least_zero(program_, loop_.extent());
    const bool constant = program_[extent].op == Op::constant;
    if (const int widest = shape.lanes_in_register();
        constant && widest > 1 && program_[extent].bits() % widest == 0) {
      return piece(body, shape, program_.index(0), program_.index(program_[extent].bits() / widest),
                   widest);
    }
    Vector<StmtId> pieces;
    ExprId start = program_.index(0);
    int lanes = 1;
    int bytes = target_.vector_bytes;
    const int narrowest_bytes = narrowest_vector(shape, constant);
    for (; bytes >= narrowest_bytes; bytes = constant ? bytes / 2 : bytes_for_rest(lanes)) {
      lanes = bytes / size_of(shape.widest);
      const ExprId count = divide_down(program_, sub(program_, extent, start), lanes);
      pieces.push_back(piece(body, shape, start, count, lanes));
      start = add_scaled(program_, start, count, lanes);
      if (constant &&
          ends_with_overlap(body, program_[start].bits(), lanes, bytes == narrowest_bytes)) {
        pieces.push_back(
            piece(body, shape, plus(program_, extent, -lanes), program_.index(1), lanes));
        return program_.block(pieces);
      }
    }
    const ExprId left = sub(program_, extent, start);
    const bool masks = is_masked() && lanes > 1 && program_[left].range.max > 1;
    pieces.push_back(masks ? remainder(body, shape, start, left, lanes)
                           : piece(body, shape, start, left, 1));
    return program_.block(pieces);
  }

  /// Whether one more vector of `lanes`, which ends with the loop, is better than the several
  /// narrower ones or single elements that would be left after `done`.
  constexpr bool ends_with_overlap(StmtId body, std::int64_t done, int lanes,
                                   bool is_narrowest) const {
    const std::int64_t left = program_[loop_.extent()].bits() - done;
    return left + done > lanes && left > (is_narrowest ? 1 : lanes / 2) && !is_masked() &&
           !target_.is_gpu() && !traits_.touches_accumulator(body) &&
           !traits_.touches_short_scratch(body) && traits_.is_idempotent(body);
  }

  constexpr bool is_masked() const { return loop_.flag() == StmtFlag::masked && !target_.is_gpu(); }

  /// `count` vectors of `lanes` each, from iteration `start` on.
  constexpr StmtId piece(StmtId body, const VectorShape& shape, ExprId start, ExprId count,
                         int lanes) {
    if (program_.is_constant(count, 0) || (lanes > 1 && verdict_ == Verdict::scalars)) {
      return StmtId::none;
    }
    if (lanes > 1 && program_.is_constant(loop_.extent(), lanes) &&
        traits_.is_innermost(program_[body])) {
      return vectorize_body(body, shape, loop_.var, lanes);
    }
    const bool few = program_[count].op == Op::constant && program_[count].bits() <= most_unrolled;
    if (few && lanes > 1 && program_[count].bits() > 1 && traits_.has_known_edges(body, lanes)) {
      Vector<StmtId> vectors;
      for (std::int64_t i = 0; i < program_[count].bits(); ++i) {
        vectors.push_back(
            piece(body, shape, plus(program_, start, i * lanes), program_.index(1), lanes));
      }
      return program_.block(vectors);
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
    return program_.loop(few ? LoopKind::unrolled : LoopKind::serial, part, count, body);
  }

  constexpr StmtId vectorize_body(StmtId body, const VectorShape& shape, VarId lane, int lanes) {
    if (lanes == 1) {
      return body;
    }
    Lanes analysis(program_, lane, lanes);
    if (target_.is_gpu()) {
      return device_->vectorize_accesses(program_, analysis, body);
    }
    context_.has_scalarized = false;
    const StmtId vectors = StatementVectorizer(program_, analysis, shape).statement(body);
    const bool is_scalar_already =
        program_[vectors].kind == StmtKind::loop && program_[vectors].var == loop_.var;
    if (verdict_ == Verdict::open) {
      const bool is_worse =
          context_.has_scalarized && !is_scalar_already && may_stay_scalar(body) &&
          CostEstimate(program_).of(vectors) >= lanes * CostEstimate(program_).of(body);
      verdict_ = is_worse ? Verdict::scalars : Verdict::vectors;
      has_vectors_ = has_vectors_ || !(is_worse || is_scalar_already);
    }
    return vectors;
  }

  /// Accumulators stay in registers only if all their accesses are vectors, and `transpose_blocks`
  /// makes shuffles of the gathers under an unrolled loop.
  constexpr bool may_stay_scalar(StmtId body) const {
    return !traits_.touches_accumulator(body) && !context_.may_transpose;
  }

  /// The last `left` iterations, from `start` on, as one vector.
  constexpr StmtId remainder(StmtId body, VectorShape shape, ExprId start, ExprId left, int lanes) {
    const VarId lane = counter(".lane", program_.index(lanes));
    body = at_iteration(body, add(program_, start, program_.use(lane)));
    Lanes analysis(program_, lane, lanes);
    shape.partial = Partial::remainder;
    has_vectors_ = has_vectors_ || verdict_ == Verdict::open;
    return StatementVectorizer(program_, analysis, shape).in_leading_lanes(body, left);
  }

  constexpr StmtId at_iteration(StmtId body, ExprId iteration) {
    Substitution substitute(program_);
    substitute.bind(loop_.var, iteration);
    return map_expressions(program_, body, substitute);
  }

  constexpr VarId counter(const char* suffix, ExprId extent) {
    return add_counter(program_, {program_[loop_.var].name, suffix}, extent);
  }

  Program& program_;
  VectorContext& context_;
  const Target& target_;
  const DeviceLowering* device_;
  const StmtNode& loop_;
  LoopTraits traits_{program_, target_, loop_};
  IntervalAnalysis lane_;
  Verdict verdict_ = Verdict::open;
  bool has_vectors_ = false;
};

}  // namespace weft::detail
