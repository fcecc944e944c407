// Chooses how a vector is loaded. In order of preference, it is a dense load, shuffles of dense
// loads, a lookup in registers, a gather, or one load for each lane.
#pragma once

#include <concepts>

#include <weft/arith/quantity.hpp>
#include <weft/isa/accesses.hpp>
#include <weft/lower/optimize/hoist_invariants.hpp>
#include <weft/lower/vector/accesses/data_indices.hpp>
#include <weft/lower/vector/accesses/dense_views.hpp>
#include <weft/lower/vector/accesses/gathers.hpp>
#include <weft/lower/vector/accesses/row_loads.hpp>
#include <weft/lower/vector/accesses/table_lookups.hpp>

namespace weft::detail {

/// What vectorizes the rest of an expression, as `ValueVectorizer` does.
template <class V>
concept VectorizesValues = requires(V& values, ExprId id) {
  { values(id) } -> std::same_as<ExprId>;
  { values.from_scalars(id) } -> std::same_as<ExprId>;
};

class LoadVectorizer {
 public:
  constexpr LoadVectorizer(Program& program, Lanes& lanes, const VectorShape& shape)
      : program_(program), lanes_(lanes), shape_(shape), context_(*shape.context) {}

  /// Tells of values that every lane is sure to evaluate, so that their loads can share windows.
  /// Requires: nothing has been vectorized yet.
  constexpr void expect(ExprId value) { certain_.push_back(value); }

  /// Whether all the lanes from `base` on are in an accumulator, which is written in full, so that
  /// they can be read whichever take part.
  constexpr bool is_in_accumulator(BufferId id, ExprId base) const {
    const Buffer& buffer = program_[id];
    return buffer.scope == Scope::local && base != ExprId::none && program_[base].range.min >= 0 &&
           program_[base].range.max <= program_[buffer.size].range.min - lanes_.count;
  }

  /// Whether a masked access may touch all of its lanes. An instruction with a mask takes the
  /// buffer's address, after which the C++ compiler keeps it in memory even in the hot loop.
  constexpr bool needs_no_mask(BufferId id, ExprId base) const {
    return shape_.partial == Partial::masked && base != ExprId::none &&
           (context_.partial_results.contains(id) || is_in_accumulator(id, base));
  }

  /// The contiguous elements from `base` on.
  constexpr ExprId access(BufferId buffer, ExprId base) const {
    return shape_.is_masked() ? program_.load(buffer, {base, shape_.active}, lanes_.count)
                              : program_.load(buffer, {base}, lanes_.count);
  }

  template <VectorizesValues Values>
  constexpr ExprId load(ExprId id, Values& values) {
    const ExprNode& node = program_[id];
    const Straightened straight = lanes_.straighten(node.index(0));
    const ExprId base = lanes_.contiguous_base(straight.offset);
    if (program_.is_true(straight.condition) && needs_no_mask(node.buffer(), base)) {
      return program_.load(node.buffer(), {base}, lanes_.count);
    }
    const bool is_masked = shape_.partial == Partial::masked && base != ExprId::none;
    const ExprId vector =
        base == ExprId::none ? from_windows(node, straight.offset) : access(node.buffer(), base);
    if (vector == ExprId::none) {
      const ExprId rows = from_rows(node);
      return rows == ExprId::none ? at_data(id, values) : rows;
    }
    if (program_.is_true(straight.condition)) {
      return base == ExprId::none ? vector : between_taps(node, base, vector);
    }
    // Where it is known which lanes reach a border, they are a pattern too.
    ExprId at_border = from_windows(node, node.index(0));
    if (at_border == ExprId::none) {
      at_border = is_masked ? up_to_clamp(id, values) : values.from_scalars(id);
    }
    return choose(program_, straight.condition, vector, at_border);
  }

 private:
  /// None unless the lanes of `offset` are a pattern that is worth shuffling.
  WEFT_NOINLINE constexpr ExprId from_windows(const ExprNode& load, ExprId offset) {
    const int block = block_lanes(context_.target, load.type);
    const LanePattern pattern = lanes_.pattern_of(offset);
    if (pattern.empty() || block == 1 || shape_.is_masked()) {
      return ExprId::none;
    }
    const Vector<ExprId> neighbours = certain_loads(load.buffer());
    PatternLoad windows(program_, load.buffer(), pattern);
    for (const ExprId neighbour : neighbours) {
      const ExprId start = lanes_.contiguous_base(program_[neighbour].index(0));
      if (const ExprId within = windows.from_vector_at(start); within != ExprId::none) {
        return within;
      }
    }
    windows.share_with(distances_from(load, neighbours));
    if (!windows.is_compact() || (windows.has_gaps() && !may_read_gaps(load.buffer()))) {
      return ExprId::none;
    }
    return windows.build(block);
  }

  /// in[x + 1 : 16], among in[x : 16] to in[x + 4 : 16]  →  a shuffle of the first and the last.
  /// A load of 64 bytes that is not aligned always straddles two cache lines, and so takes twice as
  /// long as the shuffle. Otherwise the result is `plain`.
  constexpr ExprId between_taps(const ExprNode& load, ExprId base, ExprId plain) const {
    constexpr int fewest_taps = 4;
    if (lanes_.count < line_bytes / size_of(load.type) || size_of(load.type) < 4 ||
        shape_.is_masked()) {
      return plain;
    }
    const LaneList distances = distances_from(load, certain_loads(load.buffer()));
    Range span{0, 0};
    int taps = 0;
    for (const std::int64_t distance : distances) {
      if (distance > -lanes_.count && distance < lanes_.count) {
        span = hull(span, {distance, distance});
        ++taps;
      }
    }
    if (taps < fewest_taps || span.min == 0 || span.max == 0 ||
        span.max - span.min > lanes_.count) {
      return plain;
    }
    LaneList from;
    for (std::int64_t lane = -span.min; from.size() < lanes_.count; ++lane) {
      from.push_back(lane < lanes_.count ? lane : lane + lanes_.count - (span.max - span.min));
    }
    const ExprId first = access(load.buffer(), plus(program_, base, span.min));
    return shuffle(program_, first, access(load.buffer(), plus(program_, base, span.max)), from);
  }

  /// None unless the lanes are several contiguous rows.
  WEFT_NOINLINE constexpr ExprId from_rows(const ExprNode& load) const {
    if (shape_.is_masked() || load.type == Type::boolean ||
        DataIndices(program_, lanes_.var).has_data(load.index(0))) {
      return ExprId::none;
    }
    return RowLoads(program_, lanes_, load).build();
  }

  /// The memory between the wanted elements may belong to no argument, or be written by another
  /// thread.
  constexpr bool may_read_gaps(BufferId buffer) const {
    if (const int position = parameter_of(buffer);
        position >= 0 && may_be_padded(program_, context_.function.parameters[position])) {
      return false;
    }
    const StmtId loop = context_.parallel_loop;
    return !changed_buffers(program_, loop).contains(buffer) ||
           scratch_buffers(program_, loop).contains(buffer);
  }

  constexpr bool is_input(BufferId buffer) const {
    const int position = parameter_of(buffer);
    return position >= 0 && !is_written(context_.function.parameters[position].kind);
  }

  /// -1 for scratch.
  constexpr int parameter_of(BufferId buffer) const {
    int position = context_.function.parameters.size() - 1;
    while (position >= 0 && context_.function.parameters[position].buffer != buffer) {
      --position;
    }
    return position;
  }

  /// Of those `others` that are at a constant distance.
  constexpr LaneList distances_from(const ExprNode& load, const Vector<ExprId>& others) const {
    LaneList distances;
    for (const ExprId other : others) {
      const Linear distance = difference(program_, program_[other].index(0), load.index(0));
      if (distance.terms.empty()) {
        distances.push_back(distance.offset);
      }
    }
    return distances;
  }

  constexpr Vector<ExprId> certain_loads(BufferId buffer) const {
    Vector<ExprId> loads;
    IdMap<ExprId, bool> seen;
    for (const ExprId value : certain_) {
      find_certain_loads(value, buffer, loads, seen);
    }
    return loads;
  }

  /// Adds the loads of `buffer` that `id` is sure to make.
  constexpr void find_certain_loads(ExprId id, BufferId buffer, Vector<ExprId>& loads,
                                    IdMap<ExprId, bool>& seen) const {
    const ExprNode& node = program_[id];
    if (!node.reads || seen.get(id)) {
      return;
    }
    seen.set(id, true);
    if (node.op == Op::load && node.buffer() == buffer) {
      loads.push_back(id);
    }
    for (int i = 0; i < (node.guards() ? 1 : node.operands.count); ++i) {
      find_certain_loads(node.operands[i].expr, buffer, loads, seen);
    }
  }

  constexpr IndexNarrower narrower() const {
    return {program_, context_, lanes_.var, shape_.widest};
  }

  /// A lookup or a gather, if the offset comes from data.
  template <VectorizesValues Values>
  WEFT_NOINLINE constexpr ExprId at_data(ExprId id, Values& values) {
    const ExprNode& node = program_[id];
    const ExprId part = varying_part(program_, node.index(0), lanes_.var);
    if (!DataIndices(program_, lanes_.var).has_data(part) || node.type == Type::boolean) {
      return values.from_scalars(id);
    }
    const TableLookup table(program_, context_.target, node.buffer(), program_[part].range);
    // Scratch may have elements between the entries that nothing has written.
    if (table.pays_for(lanes_.count) && fills_its_range(program_, part, is_input(node.buffer())) &&
        may_read_gaps(node.buffer())) {
      if (const ExprId distance = narrower().narrow(part); distance != ExprId::none) {
        return table.build(sub(program_, node.index(0), part), values(distance));
      }
    }
    const bool fits = size_of(shape_.widest) >= GatherRun::word_bytes && lanes_.count >= 4;
    const ExprId vector = fits ? gather(node, part, values) : ExprId::none;
    context_.has_scalarized = true;  // The processor does that to a gather.
    return vector == ExprId::none ? values.from_scalars(id) : vector;
  }

  /// None unless the offsets fit in 32 bits. `part` is what varies of the offset.
  template <VectorizesValues Values>
  constexpr ExprId gather(const ExprNode& load, ExprId part, Values& values) {
    const GatherRun run = run_for(load);
    const ExprId start = plus(program_, load.index(0), run.first);
    ExprId base = sub(program_, start, part);
    // Unless the part can be 0, the base might be no address within the buffer.
    const bool keeps_base =
        !run.has_gaps && program_[part].range.min <= 0 && program_[part].range.max >= 0;
    ExprId offsets = keeps_base ? narrower().narrow(part) : ExprId::none;
    if (offsets == ExprId::none) {
      base = program_.index(0);
      offsets = narrower().narrow_offset(load.buffer(), start);
    }
    if (offsets == ExprId::none) {
      return offsets;
    }
    ExprId last = ExprId::none;
    if (run.has_gaps) {
      const ExprId size = assume_dense(load.buffer());
      context_.assumptions.add(program_, at_most(program_, program_.index(run.length), size));
      last = values(convert(program_, Type::int32, plus(program_, size, -run.length)));
    }
    const ExprId count = shape_.is_masked() ? shape_.active : program_.index(lanes_.count);
    const Quantity vector(program_, values(convert(program_, Type::int32, offsets)));
    return Gather(program_, context_.target, load.buffer(), count).build(run, base, vector, last);
  }

  /// A run with gaps needs shifts that differ by lane. It is worth them if it serves several loads,
  /// or if it lets one instruction do the gather.
  constexpr GatherRun run_for(const ExprNode& load) const {
    const GatherRun run(load.type, distances_from(load, certain_loads(load.buffer())));
    const bool has_instruction =
        find_access(AccessKind::gather, GatherRun::word_bytes, lanes_.count,
                    instruction_sets_of(context_.target)) >= 0;
    const bool may_have_gaps = (run.is_shared || has_instruction) &&
                               has_shifts_by_lane(context_.target) && context_.may_assume &&
                               may_read_gaps(load.buffer());
    return run.has_gaps && !may_have_gaps ? GatherRun() : run;
  }

  /// Returns the number of elements.
  constexpr ExprId assume_dense(BufferId id) const {
    const Buffer& buffer = program_[id];
    if (buffer.storage != Storage::argument) {
      return buffer.size;
    }
    for (int i = 0; i < buffer.strides.size(); ++i) {
      context_.assumptions.add(
          program_, equal(program_, buffer.strides[i], dense_stride(program_, buffer, i)));
    }
    return dense_stride(program_, buffer, -1);
  }

  /// in[min(i + lane, last)]  →  a masked load, with in[last] in the other lanes.
  /// Requires: some lane reaches the clamp.
  template <VectorizesValues Values>
  WEFT_NOINLINE constexpr ExprId up_to_clamp(ExprId id, Values& values) {
    const ExprNode& node = program_[id];
    const Clamped clamped = lanes_.clamped(node.index(0));
    if (clamped.first == ExprId::none || shape_.is_masked()) {
      return values.from_scalars(id);
    }
    const ExprId count = sub(program_, clamped.last, clamped.first);
    const ExprId start = minimum(program_, clamped.first, clamped.last);
    const Quantity leading(program_, program_.load(node.buffer(), {start, count}, lanes_.count));
    const Quantity rest(program_, values(program_.load(node.buffer(), {clamped.last})));
    const Quantity is_leading(program_, values(less(program_, program_.use(lanes_.var), count)));
    return is_leading.picks(leading, rest).id();
  }

  Program& program_;
  Lanes& lanes_;
  const VectorShape& shape_;
  VectorContext& context_;
  Vector<ExprId> certain_;
};

}  // namespace weft::detail
