// Computes an index that comes from data in integers that vectors have. Indices have 64 bits, which
// would halve the lanes, and most of their arithmetic has no vector instruction.
//
//   row + min(n - 1, max(0, index(f)))  →  row + index(min(int32(n - 1), max(0, int32(f))))
//
// A clamp may work on a value that has been saturated. Other arithmetic needs ranges which show
// that nothing wraps, and to get them it assumes that extents and loop variables are far below 2³¹.
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/lower/vector/vector_shape.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail {

/// As many bytes as half of the registers of AVX-512 hold: a curve for pixels of 10 bits.
inline constexpr std::int64_t most_table_entries = 1024;

/// Finds the parts of indices that come from data which varies by lane.
class DataIndices {
 public:
  constexpr DataIndices(const Program& program, VarId lane) : program_(program), lane_(lane) {}

  constexpr bool has_data(ExprId index) { return !range_within(index).is_none(); }

  /// The narrowest type, of at most 32 bits, that holds each step from the data to `index`.
  /// Requires: `has_data(index)`.
  constexpr Type type_for(ExprId index) {
    const Range range = range_within(index).range;
    for (const Type type : {Type::uint8, Type::int8, Type::uint16, Type::int16}) {
      if (range.min >= range_of(type).min && range.max <= range_of(type).max) {
        return type;
      }
    }
    return Type::int32;
  }

  /// The bytes in a lane of what varies of `offset`, or 0 if that is no data. A gather needs 4,
  /// so only an offset into a table that registers may hold is narrower.
  constexpr int bytes_for_offset(ExprId offset) {
    const ExprNode& sum = program_[offset];
    if (!has_data(offset) || sum.op != Op::affine) {
      return has_data(offset) ? bytes_for(type_for(offset), sum.range) : 0;
    }
    Range range{0, 0};
    bool is_of_bytes = true;
    for (const Operand& term : sum.operands) {
      if (program_[term.expr].last_var >= lane_) {
        is_of_bytes = is_of_bytes && has_data(term.expr) && size_of(type_for(term.expr)) == 1;
        accumulate(range, term.scale, program_[term.expr].range);
      }
    }
    return is_of_bytes && magnitude(range) <= UINT8_MAX ? 1 : 4;
  }

 private:
  static constexpr int bytes_for(Type type, const Range& range) {
    return size_of(type) == 1 || magnitude(range) < most_table_entries ? size_of(type) : 4;
  }

  struct Within {
    bool is_known;
    Range range;

    constexpr bool is_none() const { return range.min > range.max; }
  };

  /// The hull of the ranges of the steps and of their operands; empty if there is no data.
  constexpr Within range_within(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.op == Op::cast && node.last_var >= lane_) {
      return {true, node.range};
    }
    if (node.last_var < lane_ || node.type != Type::index || node.depth < 2) {
      return {true, {1, 0}};
    }
    if (!known_.get(id).is_known) {
      Range range = node.range;
      bool found = false;
      for (const Operand& operand : node.operands) {
        const Within inner = range_within(operand.expr);
        found = found || !inner.is_none();
        range = hull(range, inner.is_none() ? program_[operand.expr].range : inner.range);
      }
      known_.set(id, {true, found ? range : Range{1, 0}});
    }
    return known_.get(id);
  }

  const Program& program_;
  VarId lane_;
  IdMap<ExprId, Within> known_;
};

/// Narrows one index, once. Each function gives none if it cannot, and otherwise adds what it has
/// assumed to the context.
class IndexNarrower {
 public:
  constexpr IndexNarrower(Program& program, VectorContext& context, VarId lane, Type widest)
      : program_(program), context_(context), widest_(widest), data_(program, lane) {}

  /// `index` as integer data, in the narrowest type that serves.
  constexpr ExprId narrow(ExprId index) {
    if (!data_.has_data(index)) {
      return ExprId::none;
    }
    type_ = data_.type_for(index);
    return committed(exact(index));
  }

  /// An offset into `buffer` as an int32, however large the steps on the way to it are.
  constexpr ExprId narrow_offset(BufferId buffer, ExprId offset) {
    return committed(data_.has_data(offset) && assume_short_offsets(buffer) ? low_bits(offset)
                                                                            : ExprId::none);
  }

 private:
  /// Leaves room to add a few such numbers.
  static constexpr std::int64_t assumed_limit = std::int64_t{1} << 28;
  static constexpr std::int64_t past_int32 = std::int64_t{1} << 31;

  /// An index, saturated to the narrow type.
  struct Saturated {
    ExprId value = ExprId::none;
    Range range = unbounded;  ///< Of the index itself
    bool is_known = false;
  };

  constexpr ExprId committed(ExprId result) {
    if (result == ExprId::none || size_of(type_) > size_of(widest_)) {
      return ExprId::none;
    }
    for (const ExprId fact : assumed_) {
      context_.assumptions.add(program_, fact);
    }
    return result;
  }

  constexpr bool fits(const Range& range) const {
    return range.min >= range_of(type_).min && range.max <= range_of(type_).max;
  }

  constexpr ExprId exact(ExprId id) {
    const Saturated x = saturated(id);
    return fits(x.range) ? x.value : ExprId::none;
  }

  constexpr ExprId number(std::int64_t value) const {
    return program_.constant(type_, wrap(type_, value));
  }

  constexpr ExprId combined(Op op, ExprId a, ExprId b) const {
    return a == ExprId::none || b == ExprId::none ? ExprId::none : binary(program_, op, a, b);
  }

  /// `sum`, with each term as `narrow` gives it.
  template <Mapping<ExprId> Narrow>
  constexpr ExprId wrapping_sum(const ExprNode& sum, const Narrow& narrow) {
    ExprId result = ExprId::none;
    for (int i = 0; i < sum.operands.count; ++i) {
      const auto [index, scale] = sum.operands[i];
      const ExprId term =
          scale == 1 ? narrow(index) : combined(Op::mul, narrow(index), number(scale));
      result = i == 0 ? term : combined(Op::add, result, term);
    }
    return sum.offset() == 0 ? result : combined(Op::add, result, number(sum.offset()));
  }

  /// Sums and products may wrap, since an offset into a small buffer is its own low bits.
  constexpr ExprId low_bits(ExprId id, int level = 0) {
    const ExprNode& node = program_[id];
    if (!data_.has_data(id)) {
      return convert(program_, type_, id);
    }
    if (node.op == Op::affine && level < shallow) {
      return wrapping_sum(node, [&](ExprId term) { return low_bits(term, level + 1); });
    }
    if (node.op == Op::mul && level < shallow) {
      const ExprId first = low_bits(node.lhs(), level + 1);
      return combined(Op::mul, first, low_bits(node.rhs(), level + 1));
    }
    return exact(id);
  }

  constexpr Saturated saturated(ExprId id) {
    if (!results_.get(id).is_known) {
      Saturated result = data_.has_data(id) ? from_data(program_[id]) : without_data(id);
      result.is_known = true;
      results_.set(id, result);
    }
    return results_.get(id);
  }

  constexpr Saturated without_data(ExprId id) {
    Range range = program_[id].range;
    if (!fits(range) && assume_small(id)) {
      range = {greater(range.min, -assumed_limit), lesser(range.max, assumed_limit)};
    }
    return {fits(range) ? convert(program_, type_, id) : ExprId::none, range};
  }

  constexpr Saturated from_data(const ExprNode& node) {
    if (node.op == Op::cast) {
      return {saturated_cast(node), node.range};
    }
    if (node.op == Op::affine) {
      return saturated_sum(node);
    }
    const bool is_extremum = class_of(node.op) == OpClass::extremum;
    const bool divides = is_division(node.op) && rules::positive_divisor(program_, node.rhs()) > 0;
    if (!is_extremum && !divides && node.op != Op::mul) {
      return {};
    }
    const Saturated a = saturated(node.lhs());
    const Saturated b = saturated(node.rhs());
    const Range range = binary_range(node.op, a.range, b.range);
    const bool is_right = is_extremum || (fits(a.range) && fits(b.range) && fits(range));
    return {is_right ? combined(node.op, a.value, b.value) : ExprId::none, range};
  }

  /// A cast of a float saturates by itself.
  constexpr ExprId saturated_cast(const ExprNode& cast) const {
    ExprId x = cast.value();
    const Type source = program_[x].type;
    if (source == Type::uint64 || size_of(source) > size_of(widest_)) {
      return ExprId::none;
    }
    if (!is_float(source) && cast.range.max > range_of(type_).max) {
      x = minimum(program_, x, program_.constant(source, range_of(type_).max));
    }
    if (!is_float(source) && cast.range.min < range_of(type_).min) {
      x = maximum(program_, x, program_.constant(source, range_of(type_).min));
    }
    return convert(program_, type_, x);
  }

  constexpr Saturated saturated_sum(const ExprNode& sum) {
    Range range{sum.offset(), sum.offset()};
    for (const Operand& term : sum.operands) {
      accumulate(range, term.scale, saturated(term.expr).range);
    }
    if (fits(range)) {
      return {wrapping_sum(sum, [&](ExprId term) { return exact(term); }), range};
    }
    const std::int64_t step = sum.offset();
    if (sum.operands.count != 1 || sum.operands[0].scale != 1 || !fits({step, step})) {
      return {};
    }
    const std::int64_t end = step > 0 ? range_of(type_).max : range_of(type_).min;
    const ExprId safe =
        combined(step > 0 ? Op::min : Op::max, exact(sum.value()), number(end - step));
    return {combined(Op::add, safe, number(step)), range};
  }

  constexpr bool assume(ExprId fact) {
    if (program_.is_false(fact) || (!context_.may_assume && !program_.is_true(fact))) {
      return false;
    }
    assumed_.push_back(fact);
    return true;
  }

  constexpr bool assume_small(ExprId index) {
    IntervalAnalysis whole_call(program_);
    whole_call.relax_all();
    const ExprId least = whole_call.bound(index, Side::lower);
    const ExprId greatest = whole_call.bound(index, Side::upper);
    return type_ == Type::int32 && least != ExprId::none && greatest != ExprId::none &&
           assume(both(program_, at_most(program_, program_.index(-assumed_limit), least),
                       at_most(program_, greatest, program_.index(assumed_limit))));
  }

  /// That each offset into the buffer fits in 32 bits. The factors are capped because those of an
  /// empty view may be anything.
  constexpr bool assume_short_offsets(BufferId id) {
    const Buffer& buffer = program_[id];
    const ExprId cap = program_.index(past_int32);
    if (buffer.storage != Storage::argument) {
      return assume(less(program_, buffer.size, cap));
    }
    ExprId is_small = program_.boolean(true);
    for (int i = 0; i < buffer.shape.size(); ++i) {
      const ExprId stride =
          maximum(program_, minimum(program_, buffer.strides[i], cap), negate(program_, cap));
      const ExprId span = mul(program_, maximum(program_, stride, negate(program_, stride)),
                              minimum(program_, buffer.shape[i], cap));
      is_small = both(program_, is_small,
                      less(program_, span, program_.index(past_int32 / buffer.shape.size())));
    }
    return assume(is_small);
  }

  Program& program_;
  VectorContext& context_;
  Type widest_;
  Type type_ = Type::int32;
  DataIndices data_;
  Vector<ExprId> assumed_;
  IdMap<ExprId, Saturated> results_;
};

}  // namespace weft::detail
