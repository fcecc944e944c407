// `online_softmax` rewrites attention (softmax_product.hpp) so that it takes the keys in one pass,
// a block at a time. Each block t gets a softmax of its own, relative to its own maximum:
//
//   m[t, i] = max j: s(i, j)      p[t, i, j] = exp(s(i, j) - m[t, i])
//   l[t, i] = Σ j: p[t, i, j]     o[t, i, c] = Σ j: half(p[t, i, j]) * V(j, c)
//
// A reduction over t then merges the triples, rescaling both sums to the greater maximum. Only one
// block of scores need exist at a time, and both products suit tensor cores.
//
// The weights are rounded to the type of V, as they are in every fused attention on tensor
// cores. The new stages have whole tiles of queries and of keys, so their loops need no guards.
#pragma once

#include <cstdint>
#include <limits>
#include <numbers>

#include <weft/arith/builtins.hpp>
#include <weft/schedule/attention/softmax_product.hpp>
#include <weft/schedule/reshape_loops.hpp>
#include <weft/te/definition.hpp>

namespace weft::detail::primitives {

class OnlineSoftmax {
 public:
  constexpr OnlineSoftmax(ScheduleState& state, const Call& call, const SoftmaxProduct& match)
      : state_(state),
        program_(state.program),
        call_(call),
        match_(match),
        axes_(state[call.stage].axes),
        shape_(state[call.stage].shape),
        batch_rank_(axes_.size() - 2),
        key_(state.stage(call.stage).formula.reduce_axes[0]),
        rows_(in_whole_tiles(shape_[batch_rank_], call.factors[0])),
        block_(program_.index(call.factors[1])),
        blocks_(divide_up(program_, extent_of(key_), call.factors[1])) {
    // A positive factor keeps the order of the scores, so it can wait for the exponential's own.
    const ExprNode& score = program_[match.score];
    const bool is_scaled =
        score.op == Op::mul && (score.lhs() == match.dot || score.rhs() == match.dot);
    if (is_scaled && is_fraction(other_operand(score, match.dot))) {
      scale_ = other_operand(score, match.dot);
      match_.score = match.dot;
    }
  }

  /// Returns the stage that merges the blocks.
  constexpr OperationId run() {
    const OperationId queries = define_queries();
    const OperationId keys = define_keyed(".keys", match_.key, match_.depth);
    const OperationId values = define_keyed(".values", match_.value, axes_.back());
    const OperationId scores = define_scores(queries, keys);
    const OperationId maxima = reduce_block(".max", scores, Reduction::max);
    const OperationId powers = define_powers(scores, maxima);
    const OperationId sums = reduce_block(".sum", powers, Reduction::sum);
    const OperationId products = define_products(define_weights(powers), values);
    const OperationId merged = define_merged(maxima, sums, products);
    copy_from(merged);
    return merged;
  }

 private:
  /// A stage that is being defined. Its first axes are those of the batch.
  struct Part : Definition {
    constexpr Part(OnlineSoftmax& owner, const char* suffix, const Vector<ExprId>& extents)
        : Definition(owner.state_, owner.name_for(suffix), owner.after_batch(extents),
                     owner.call_.where),
          batch_rank(owner.batch_rank_),
          from_original(owner.program_) {
      for (int i = 0; i < batch_rank; ++i) {
        from_original.bind(owner.axes_[i], axis(i));
      }
    }

    constexpr ExprId own_axis(int position) { return axis(batch_rank + position); }

    constexpr ExprId read_part(OperationId part, const Vector<ExprId>& own_indices) {
      Vector<ExprId> indices;
      for (int i = 0; i < batch_rank; ++i) {
        indices.push_back(axis(i));
      }
      indices.append(own_indices);
      return read(part, indices);
    }

    int batch_rank;
    Substitution from_original;  ///< Restates the expressions of the match.
  };

  static constexpr ExprId other_operand(const ExprNode& node, ExprId one) {
    return node.lhs() == one ? node.rhs() : node.lhs();
  }

  constexpr ExprId in_whole_tiles(ExprId extent, std::int64_t tile) const {
    return affine(program_, divide_up(program_, extent, tile), tile, 0);
  }

  /// Whether it is in (0, 1], and the same in all calls.
  constexpr bool is_fraction(ExprId id) const {
    const ExprNode& node = program_[id];
    if (node.op == Op::math && node.function() == Math::rsqrt) {
      const ExprNode& count = program_[node.value()];
      return count.op == Op::cast && program_[count.value()].op == Op::constant &&
             program_[count.value()].type == Type::index && program_[count.value()].bits() >= 1;
    }
    return node.op == Op::constant && real_of(node.type, node.bits()) > 0 &&
           real_of(node.type, node.bits()) <= 1;
  }

  constexpr Name name_for(const char* suffix) const {
    return state_.unused_name(Name(state_[call_.stage].name.view()) + ".online" + suffix);
  }

  constexpr Vector<ExprId> after_batch(const Vector<ExprId>& extents) const {
    Vector<ExprId> shape = shape_;
    shape.truncate(batch_rank_);
    shape.append(extents);
    return shape;
  }

  constexpr ExprId extent_of(VarId var) const {
    return at_least_zero(program_, plus(program_, program_[var].max, 1));
  }

  constexpr ExprId number(double value) const {
    return program_.constant(Type::float32, Literal(value).as(Type::float32).bits);
  }

  constexpr ExprId minus_infinity() const {
    return program_.constant(Type::float32, extreme_of(Type::float32, false));
  }

  /// It serves as the maximum of a block whose keys are all masked, whose weights are then 0.
  constexpr ExprId lowest_finite() const { return number(std::numeric_limits<float>::lowest()); }

  constexpr ExprId as_float(ExprId id) const { return convert(program_, Type::float32, id); }

  /// exp(scale * (score - greatest)), flushed to 0 where it is subnormal. A GPU has that
  /// instruction.
  constexpr ExprId power_of(ExprId score, ExprId greatest) const {
    const ExprId exponent = mul(program_, sub(program_, score, greatest),
                                mul(program_, scale_, number(std::numbers::log2e)));
    const ExprId is_tiny =
        less(program_, exponent, number(std::numeric_limits<float>::min_exponent - 1));
    return choose(program_, is_tiny, number(0), call_math(program_, Math::exp2, exponent),
                  Guarding::no);
  }

  constexpr OperationId finish(Part& part, const Vector<ExprId>& values) const {
    part.note_reads(values);
    const OperationId id = part.finish(values);
    state_.adopt_before(call_.stage);
    return id;
  }

  constexpr ExprId or_zero(Part& part, ExprId is_real, ExprId original) const {
    return choose(program_, is_real, part.from_original(original),
                  program_.constant(program_[original].type, 0));
  }

  /// Returns whether `original` can be evaluated for that row.
  constexpr ExprId bind_row(Part& part, ExprId row, ExprId original) const {
    part.from_original.bind(axes_[batch_rank_], row);
    return depends_on(program_, original, axes_[batch_rank_])
               ? less(program_, row, shape_[batch_rank_])
               : program_.boolean(true);
  }

  /// Returns whether there is such a key.
  constexpr ExprId bind_key(Part& part, ExprId block, ExprId in_block) const {
    const ExprId key = add_scaled(program_, in_block, block, call_.factors[1]);
    part.from_original.bind(key_, key);
    return less(program_, key, extent_of(key_));
  }

  constexpr OperationId define_queries() {
    Part part(*this, ".queries", {rows_, extent_of(match_.depth)});
    part.from_original.bind(axes_[batch_rank_], part.own_axis(0));
    part.from_original.bind(match_.depth, part.own_axis(1));
    return finish(
        part, {or_zero(part, less(program_, part.own_axis(0), shape_[batch_rank_]), match_.query)});
  }

  /// The keys or the values, in blocks. `across` is the variable that goes along one of them.
  constexpr OperationId define_keyed(const char* suffix, ExprId original, VarId across) {
    Part part(*this, suffix, {blocks_, block_, extent_of(across)});
    const ExprId is_real = bind_key(part, part.own_axis(0), part.own_axis(1));
    part.from_original.bind(across, part.own_axis(2));
    return finish(part, {or_zero(part, is_real, original)});
  }

  constexpr OperationId define_scores(OperationId queries, OperationId keys) {
    Part part(*this, ".scores", {blocks_, rows_, block_});
    const ExprId block = part.own_axis(0);
    const ExprId depth = part.reduce_axis("depth", program_.index(0), extent_of(match_.depth));
    const ExprId query = as_float(part.read_part(queries, {part.own_axis(1), depth}));
    const ExprId key = as_float(part.read_part(keys, {block, part.own_axis(2), depth}));
    part.reduce_with(make_reducer(program_, Reduction::sum, Type::float32));
    const ExprId has_row = bind_row(part, part.own_axis(1), match_.score);
    const ExprId is_real = both(program_, has_row, bind_key(part, block, part.own_axis(2)));
    const ExprId score = with_load(program_, part.from_original(match_.score), match_.dot,
                                   part.name_accumulators()[0]);
    part.formula().results = {choose(program_, is_real, score, minus_infinity())};
    return finish(part, {mul(program_, query, key)});
  }

  constexpr OperationId reduce_block(const char* suffix, OperationId source, Reduction reduction) {
    Part part(*this, suffix, {blocks_, rows_});
    const ExprId key = part.reduce_axis("key", program_.index(0), block_);
    part.reduce_with(make_reducer(program_, reduction, Type::float32));
    if (reduction == Reduction::max) {
      part.formula().results = {maximum(program_, part.name_accumulators()[0], lowest_finite())};
    }
    return finish(part, {part.read_part(source, {part.own_axis(0), part.own_axis(1), key})});
  }

  constexpr OperationId define_powers(OperationId scores, OperationId maxima) {
    Part part(*this, ".exp", {blocks_, rows_, block_});
    const ExprId score =
        part.read_part(scores, {part.own_axis(0), part.own_axis(1), part.own_axis(2)});
    return finish(part,
                  {power_of(score, part.read_part(maxima, {part.own_axis(0), part.own_axis(1)}))});
  }

  constexpr OperationId define_weights(OperationId powers) {
    Part part(*this, ".weights", {blocks_, rows_, block_});
    const ExprId power =
        part.read_part(powers, {part.own_axis(0), part.own_axis(1), part.own_axis(2)});
    return finish(part, {convert(program_, program_[match_.value].type, power)});
  }

  constexpr OperationId define_products(OperationId weights, OperationId values) {
    Part part(*this, ".products", {blocks_, rows_, shape_.back()});
    const ExprId key = part.reduce_axis("key", program_.index(0), block_);
    const ExprId weight =
        as_float(part.read_part(weights, {part.own_axis(0), part.own_axis(1), key}));
    const ExprId value =
        as_float(part.read_part(values, {part.own_axis(0), key, part.own_axis(2)}));
    part.reduce_with(make_reducer(program_, Reduction::sum, Type::float32));
    return finish(part, {mul(program_, weight, value)});
  }

  /// Over a maximum, and two sums that are relative to it.
  constexpr Reducer rescaling_reducer() const {
    Reducer reducer;
    reducer.name = "online_softmax";
    const ExprId old_maximum = reducer.add_accumulator(program_, lowest_finite());
    const ExprId new_maximum = reducer.add_term(program_, Type::float32);
    const ExprId greatest = maximum(program_, old_maximum, new_maximum);
    reducer.merged.push_back(greatest);
    for (int i = 0; i < 2; ++i) {
      const ExprId kept = mul(program_, reducer.add_accumulator(program_, number(0)),
                              power_of(old_maximum, greatest));
      const ExprId added =
          mul(program_, reducer.add_term(program_, Type::float32), power_of(new_maximum, greatest));
      reducer.merged.push_back(add(program_, kept, added));
    }
    return reducer;
  }

  constexpr OperationId define_merged(OperationId maxima, OperationId sums, OperationId products) {
    Part part(*this, "", {rows_, shape_.back()});
    const ExprId row = part.own_axis(0);
    const ExprId block = part.reduce_axis("block", program_.index(0), blocks_);
    part.reduce_with(rescaling_reducer());
    const ExprId result = result_from(part.name_accumulators());
    const ExprId is_real = bind_row(part, row, result);
    part.from_original.bind(axes_.back(), part.own_axis(1));
    part.formula().results = {or_zero(part, is_real, result)};
    return finish(part, {part.read_part(maxima, {block, row}), part.read_part(sums, {block, row}),
                         part.read_part(products, {block, row, part.own_axis(1)})});
  }

  /// The original epilogue. Its sums are relative to what `M` makes of the maximum, which is
  /// usually the maximum itself.
  constexpr ExprId result_from(const Vector<ExprId>& merged) const {
    const ExprId is_masked = equal(program_, merged[1], number(0));
    const ExprId greatest = choose(program_, is_masked, minus_infinity(),
                                   mul(program_, merged[0], scale_), Guarding::no);
    const ExprId subtracted = result_at(state_, match_.maximum, greatest);
    const ExprId factor =
        choose(program_, less(program_, program_.index(0), blocks_),
               call_math(program_, Math::exp, sub(program_, greatest, subtracted)), number(0));
    const ExprId accumulator = program_.load(state_[call_.stage].accumulators[0], {});
    ExprId result =
        with_load(program_, match_.result, accumulator, mul(program_, merged[2], factor));
    for (const ExprId total : match_.totals) {
      result = with_load(program_, result, total,
                         result_at(state_, total, mul(program_, merged[1], factor)));
    }
    return with_load(program_, result, match_.maximum, subtracted);
  }

  /// The stage stays a sum, as its operation is, but of one term. It keeps its old inputs, although
  /// it reads them no more, so that the reads of their definitions are still checked.
  constexpr void copy_from(OperationId merged) {
    Vector<ExprId> indices;
    for (const VarId axis : axes_) {
      indices.push_back(program_.use(axis));
    }
    const ExprId element = program_.load(state_.output(merged, 0), indices);
    const ExprId accumulator = program_.load(state_[call_.stage].accumulators[0], {});
    Vector<OperationId> inputs{merged};
    inputs.append(state_.stage(call_.stage).formula.inputs);
    state_.stage(call_.stage).formula = {
        .values = {as_float(element)},
        .reduce_axes = {add_counter(program_, program_[key_].name, program_.index(1))},
        .results = {convert(program_, program_[element].type, accumulator)},
        .inputs = inputs};
  }

  ScheduleState& state_;
  Program& program_;
  const Call& call_;
  SoftmaxProduct match_;
  Vector<VarId> axes_;  ///< These two are of the original stage.
  Vector<ExprId> shape_;
  int batch_rank_;
  VarId key_;
  ExprId rows_;  ///< Rounded up to whole tiles
  ExprId block_;
  ExprId blocks_;
  ExprId scale_ = number(1);  ///< That has been taken out of the scores
};

/// Requires: the stage is attention on 16-bit floats, and its loops and those of its parts are as
/// they were defined.
constexpr Outcome online_softmax(ScheduleState& state, const Call& call) {
  for (const std::int64_t size : call.factors) {
    if (size < 1 || size > max_factor) {
      refuse(state, call, {"a tile's size is out of range; give one from 1 to ", max_factor});
      return {};
    }
  }
  const SoftmaxProduct match = SoftmaxMatcher(state, call.stage).run();
  if (!match.exists()) {
    refuse(state, call,
           {"the stage must be softmax(Q Kᵀ) V on 16-bit floats, with the queries and the columns "
            "as its last two axes; call this before you change its loops or those of its parts"});
    return {};
  }
  return {.stage = OnlineSoftmax(state, call, match).run()};
}

}  // namespace weft::detail::primitives
