// What one evaluation of a formula costs, given what the lanes of its vectors run over.
//
// It foresees what lower/vector/ will make of each access. For `in(y, x + 1, c)` of RGB pixels:
//
//   lanes over c                a load, for only three elements
//   lanes over x                three loads and their shuffles
//   lanes over fuse(x, c)       a load
#pragma once

#include <bit>
#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/cost/loops.hpp>
#include <weft/cost/memory.hpp>
#include <weft/cost/strides.hpp>
#include <weft/isa/accesses.hpp>
#include <weft/isa/prices.hpp>
#include <weft/lower/vector/accesses/data_indices.hpp>
#include <weft/lower/vector/accesses/pattern_loads.hpp>
#include <weft/lower/vector/phases.hpp>

namespace weft::detail::cost {

/// The loops that one statement covers.
struct LaneLoops {
  int lanes = 1;
  VarId along = VarId::none;
  Vector<Loop> channels{};    ///< Short loops inside that one
  bool are_fused = false;     ///< With it; otherwise they are unrolled.
  bool is_block = false;      ///< All of them together are one or two whole vectors.
  VarId terms = VarId::none;  ///< The last axis of a reduction that is written out
};

class LaneCost {
 public:
  constexpr LaneCost(const Program& program, const Target& target, const LaneLoops& loops)
      : program_(program), target_(target), loops_(loops) {}

  bool is_dense = true;  ///< Each access so far is a plain vector or a broadcast.
  bool can_mask = true;  ///< And the rest of the formula is no worse in a partial vector
  bool has_border = false;
  bool is_merge = false;  ///< Its variables are a reducer's values, and no indices.
  int dense_accesses = 0;
  int pieced_accesses = 0;  ///< Those of them that have no masked instruction
  bool needs_alignment =
      false;  ///< A pattern repeats only in vectors that start at a multiple of their lanes.

  /// In slots. What an earlier call has paid for is free.
  constexpr double of(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.depth == 0 || !node.has_locals || seen_.get(id)) {
      return 0;
    }
    seen_.set(id, true);
    if (!is_sharing_ && is_shared_by_channels(id)) {
      is_sharing_ = true;
      const double once = of_node(id, node);
      is_sharing_ = false;
      return once / points_of(loops_.channels);
    }
    return of_node(id, node);
  }

  constexpr int lanes() const { return loops_.lanes; }
  constexpr void waive(ExprId id) { seen_.set(id, true); }

  /// A load or a store of `element`, which costs `plain` if it is contiguous.
  constexpr double access(ExprId element, int plain) {
    const ExprNode& node = program_[element];
    if (loops_.lanes == 1) {
      return plain;
    }
    const Slope stride = stride_of(program_, element, loops_.along);
    const bool moves = stride.moves() || (loops_.are_fused && moves_with_channels(element));
    if (!moves) {
      return plain;
    }
    has_border = has_border || stride.has_border;
    const std::int64_t run = loops_.are_fused ? stride_of_run(node) : 0;
    const bool is_contiguous =
        loops_.are_fused ? run == 1 : stride.is_unit() || is_in_panels(element);
    if (is_contiguous) {
      const AccessKind kind =
          plain == prices::load ? AccessKind::masked_load : AccessKind::masked_store;
      if (find_access(kind, size_of(node.type), loops_.lanes, instruction_sets_of(target_)) < 0) {
        ++pieced_accesses;
      }
      ++dense_accesses;
      return plain;
    }
    is_dense = false;
    can_mask = false;
    if (node.gathers) {
      return gather(element);
    }
    if (const std::int64_t rows = loops_.are_fused ? 0 : interleaved_rows(node);
        rows > 0 && plain == prices::load) {
      return static_cast<double>(rows * (plain + prices::shuffle));
    }
    if (!loops_.are_fused) {
      const bool is_shared =
          moves_with_channels(element) || (plain == prices::load && has_siblings(element, stride));
      return shuffled(node, stride, plain, is_shared);
    }
    if (run > 0) {
      return shuffled(node, {.step = static_cast<double>(run)}, plain, false);
    }
    return across_fused_channels(element, stride, plain);
  }

 private:
  enum class Use : std::uint8_t { unknown, none, some };

  /// Whether other terms, or loads that have been priced, read the other channels of its pixels.
  constexpr bool has_siblings(ExprId id, const Slope& stride) {
    const ExprNode& load = program_[id];
    const ExprId channel = load.index(load.operands.count - 1);
    if (loops_.terms != VarId::none && slope_of(program_, channel, loops_.terms).is_unit()) {
      return true;
    }
    for (const ExprId earlier : strided_loads_) {
      const ExprNode& other = program_[earlier];
      bool is_sibling = other.buffer() == load.buffer();
      for (int i = 0; is_sibling && i + 1 < load.operands.count; ++i) {
        is_sibling = other.index(i) == load.index(i);
      }
      if (is_sibling) {
        const Linear distance = difference(program_, channel, other.index(load.operands.count - 1));
        if (distance.terms.empty() && distance.offset > 0 &&
            static_cast<double>(distance.offset) < stride.step) {
          return true;
        }
      }
    }
    strided_loads_.push_back(id);
    return false;
  }

  /// An access that is no plain run of the fused loops. `stride` is along the outer one.
  constexpr double across_fused_channels(ExprId element, Slope stride, int plain) {
    const Slope channel = stride_of(program_, element, loops_.channels.back().var);
    stride.is_regular =
        stride.is_regular && channel.is_regular && channel.step <= 1 && channel.step >= -1;
    if (loops_.is_block && is_in_block(element)) {
      return plain + prices::shuffle;
    }
    if (has_whole_pixels() && stride.is_regular && stride.period == 1) {
      if (stride.step == 0) {
        return plain;  // Every vector has the same pattern, as of a weight for each channel.
      }
      if (stride.step == points_of(loops_.channels)) {
        return plain + (prices::shuffle / 2.0);  // No lane leaves its pixel, so any port will do.
      }
    }
    // Such windows are narrow, and each phase has its own.
    return 2 * shuffled(program_[element], over_fused_lanes(stride), plain, false);
  }

  constexpr double of_node(ExprId id, const ExprNode& node) {
    if (node.op == Op::load) {
      return access(id, prices::load) + (node.gathers ? of_operands(node) : 0);
    }
    if (node.type == Type::index && !node.reads) {
      return 0;
    }
    if (node.op == Op::cast && program_[node.value()].type == Type::index && !node.reads) {
      return index_as_data(node.value()) + divisions_in(node.value());
    }
    if (node.op == Op::select && !program_[node.condition()].reads && !is_merge) {
      return choice(node);
    }
    if (is_division(node.op) && size_of(node.type) == 8 && is_integer(node.type) &&
        loops_.lanes > 1) {
      return (loops_.lanes * (prices::division + prices::inserted_lane)) + of_operands(node);
    }
    if (loops_.lanes == 1 && node.op == Op::select && is_float(node.type)) {
      return prices::guessed_branch + of_operands(node);
    }
    if (loops_.lanes == 1 && !is_float(node.type)) {  // Twice as many ports do scalar integers.
      return (node.op == Op::cast ? 0 : price_of(program_, node) / 2.0) + of_operands(node);
    }
    const bool keeps_nan = class_of(node.op) == OpClass::extremum && is_float(node.type) &&
                           program_[node.rhs()].op != Op::constant;
    return price_of(program_, node) + (keeps_nan ? 1 : 0) + of_operands(node);
  }

  /// Whether unrolled channels compute `id` once for all of them.
  constexpr bool is_shared_by_channels(ExprId id) {
    return !loops_.are_fused && points_of(loops_.channels) > 1 && !is_merge && !uses_channel(id);
  }

  constexpr bool uses_channel(ExprId id) {
    const ExprNode& node = program_[id];
    if (node.type == Type::index && !node.reads) {
      return moves_with_channels(id);
    }
    if (node.has_locals && channel_uses_.get(id) == Use::unknown) {
      bool uses = false;
      for (const Operand& operand : node.operands) {
        uses = uses || uses_channel(operand.expr);
      }
      channel_uses_.set(id, uses ? Use::some : Use::none);
    }
    return channel_uses_.get(id) == Use::some;
  }

  constexpr double of_operands(const ExprNode& node) {
    double sum = 0;
    for (const Operand& operand : node.operands) {
      sum += of(operand.expr);
    }
    return sum;
  }

  /// `id` is an index, or has indices for its operands.
  constexpr bool moves_with_channels(ExprId id) const {
    for (const Loop& channel : loops_.channels) {
      if (slope_of(program_, id, channel.var).moves()) {
        return true;
      }
    }
    return false;
  }

  /// A border is gone from the steady state, and an unrolled channel takes only its own side.
  constexpr double choice(const ExprNode& select) {
    const double first = of(select.if_true());
    if (!moves_with_channels(select.condition())) {
      has_border = has_border || slope_of(program_, select.condition(), loops_.along).moves();
      return first + of(select.if_false());
    }
    if (!loops_.are_fused) {
      return first;
    }
    // Fused channels never agree, so a guard that must stay takes them one by one.
    const double blend = needs_guard(select) ? lane_by_lane() : pattern_of(over_fused_lanes({}));
    return first + of(select.if_false()) + blend;
  }

  /// Whether a side may read outside its tensor in a channel that does not take it.
  constexpr bool needs_guard(const ExprNode& select) const {
    LoadCollector sides(program_);
    sides.visit({select.if_true(), select.if_false()});
    bool needs = false;
    for (const ExprId load : sides.loads()) {
      const Vector<ExprId>& shape = program_[program_[load].buffer()].shape;
      for (int i = 0; i < shape.size(); ++i) {
        const ExprId index = program_[load].index(i);
        const Range range = program_[index].range;
        needs = needs || (moves_with_channels(index) && index != channel_of(shape[i]) &&
                          (range.min < 0 || range.max >= program_[shape[i]].range.min));
      }
    }
    return needs && select.guards();
  }

  /// The variable of the channels' loop that has `extent`, or none.
  constexpr ExprId channel_of(ExprId extent) const {
    for (const Loop& channel : loops_.channels) {
      if (channel.extent == extent) {
        return program_[channel.var].use;
      }
    }
    return ExprId::none;
  }

  constexpr double index_as_data(ExprId index) {
    if (loops_.lanes == 1) {
      return 2;
    }
    const Slope slope = slope_of(program_, index, loops_.along);
    if (!slope.moves()) {
      return 1;
    }
    can_mask = false;
    return pattern_of(loops_.are_fused ? over_fused_lanes(slope) : slope);
  }

  /// Index arithmetic is otherwise free, but a division by a dim has no cheaper form.
  constexpr double divisions_in(ExprId index, int level = 0) const {
    const ExprNode& node = program_[index];
    if (!node.has_locals || level == shallow) {
      return 0;
    }
    const bool divides = is_division(node.op) && program_[node.rhs()].op != Op::constant;
    double slots = divides ? 2 * prices::division : 0;
    for (const Operand& operand : node.operands) {
      slots += divisions_in(operand.expr, level + 1);
    }
    return slots;
  }

  constexpr double pattern_of(const Slope& slope) { return is_pattern(slope) ? 2 : lane_by_lane(); }

  constexpr bool is_pattern(const Slope& slope) {
    if (slope.is_regular && slope.period > longest_period && !loops_.are_fused &&
        loops_.lanes % slope.period == 0) {
      needs_alignment = true;
      return true;
    }
    return slope.is_regular && slope.period <= longest_period;
  }

  /// Each lane of a fused loop also has to divide its index.
  constexpr double lane_by_lane() const {
    const int divisions = are_static(loops_.channels) ? 2 : 4 * prices::division;
    return loops_.lanes * (prices::gathered_lane + (loops_.are_fused ? divisions : 0));
  }

  /// What a slope along the outer loop comes to for each lane.
  constexpr Slope over_fused_lanes(Slope slope) const {
    const double channels = points_of(loops_.channels);
    slope.is_regular = slope.is_regular && loops_.channels.size() == 1 &&
                       loops_.channels[0].is_static && channels > 0;
    slope.step = slope.is_regular ? slope.step / channels : 0;
    slope.period = saturating_mul(slope.period, loops_.channels[0].size);
    return slope;
  }

  /// If the fused loops are neighbouring dimensions of `load`, and the channels whole, the constant
  /// stride of the last of those; otherwise 0.
  constexpr std::int64_t stride_of_run(const ExprNode& load) const {
    const Vector<ExprId>& shape = program_[load.buffer()].shape;
    std::int64_t stride = 1;
    int channels_left = loops_.channels.size();
    bool is_whole = false;
    bool has_quotients = false;  // A reshape has taken the run apart.
    for (int i = load.operands.count - 1; i >= 0; --i) {
      const ExprId index = load.index(i);
      const Slope slope = slope_of(program_, index, loops_.along);
      const Loop& channel = loops_.channels[channels_left > 0 ? channels_left - 1 : 0];
      if (channels_left > 0 && index == program_[channel.var].use && shape[i] == channel.extent) {
        --channels_left;
      } else if (channels_left == 0 && !is_whole && slope.is_unit()) {
        is_whole = true;
        has_quotients = slope.wraps && program_[index].op == Op::floor_mod;
      } else if (has_quotients && !moves_with_channels(index)) {
        continue;
      } else if (slope.moves() || moves_with_channels(index)) {
        return 0;
      } else if (!is_whole) {
        const bool is_inside =
            channels_left == loops_.channels.size() && program_[shape[i]].op == Op::constant;
        stride = is_inside ? saturating_mul(stride, program_[shape[i]].bits()) : 0;
      }
    }
    return is_whole ? stride : 0;
  }

  /// Whether each 16 bytes of a fused vector start with the first channel of a pixel.
  constexpr bool has_whole_pixels() const {
    const std::int64_t block =
        std::int64_t{loops_.lanes} * narrowest_register / target_.vector_bytes;
    const Loop& channels = loops_.channels[0];
    return loops_.channels.size() == 1 && channels.is_static && channels.size > 0 &&
           block % channels.size == 0;
  }

  /// Whether each vector of a block takes the elements of `load` from a small matrix of its own.
  constexpr bool is_in_block(ExprId load) const {
    const auto is_near = [&](VarId var) {
      const Slope stride = stride_of(program_, load, var);
      return stride.is_regular && stride.period == 1 && !stride.has_border &&
             stride.step <= most_channels && stride.step >= -most_channels;
    };
    return loops_.channels.size() == 1 && is_near(loops_.along) && is_near(loops_.channels[0].var);
  }

  /// How many rows the lanes take turns on, as they do on two in `in(x % 2, x / 2)`; or 0.
  constexpr std::int64_t interleaved_rows(const ExprNode& load) const {
    const int last = load.operands.count - 1;
    const Slope column = slope_of(program_, load.index(last), loops_.along);
    bool are = column.is_regular && times(column.step, column.period) == 1 &&
               column.period <= longest_period && loops_.lanes % column.period == 0;
    bool takes_turns = false;
    for (int i = 0; i < last; ++i) {
      const Slope row = slope_of(program_, load.index(i), loops_.along);
      are = are && row.is_regular && row.step == 0 && column.period % row.period == 0;
      takes_turns = takes_turns || row.moves();
    }
    return are && takes_turns ? column.period : 0;
  }

  /// Whether the lanes go along rows whose ends they seldom meet, as in a packed operand or a
  /// reshape.
  constexpr bool is_in_panels(ExprId load) const {
    if (access_along(program_, load, loops_.along) != Access::contiguous) {
      return false;
    }
    const ExprNode& node = program_[load];
    const Slope column = slope_of(program_, node.index(node.operands.count - 1), loops_.along);
    return column.period >= loops_.lanes || column.wraps;
  }

  /// Whether its stride comes from the dimensions inside the lanes' own, and not from a step.
  constexpr bool takes_every_pixel(const ExprNode& load) const {
    bool does = true;
    for (const Operand& index : load.operands) {
      const Slope slope = slope_of(program_, index.expr, loops_.along);
      does = does && (!slope.moves() || slope.is_unit());
    }
    return does;
  }

  /// With `is_shared`, the unrolled channels use the other elements of its windows.
  constexpr double shuffled(const ExprNode& load, const Slope& stride, int plain, bool is_shared) {
    const double distance = stride.step < 0 ? -stride.step : stride.step;
    const bool is_stored_as_bytes = load.type == Type::boolean && plain == prices::store;
    const int block = block_lanes(target_, is_stored_as_bytes ? Type::uint8 : load.type);
    const bool is_scattered = plain == prices::store && !is_shared && distance > 1;
    if (!is_pattern(stride) || distance > max_window_stride || block == 1 || is_scattered) {
      return lane_by_lane();
    }
    const double windows = distance > 1 ? distance : 1;
    if (const std::int64_t channels = to_count(windows); is_shared && plain == prices::load &&
                                                         transposing_pays(channels, load.type) &&
                                                         takes_every_pixel(load)) {
      const auto levels = std::bit_width(static_cast<std::uint64_t>(lesser(channels, block) - 1));
      return (2 * plain) + (static_cast<double>(levels) * prices::shuffle);
    }
    const double shuffles = (windows > 2 ? windows - 1 : 1) * (block < loops_.lanes ? 1.5 : 1);
    // A window starts anywhere, so one as long as a cache line takes two.
    const int lines =
        std::int64_t{loops_.lanes} * size_of(load.type) >= line_bytes && windows > 1 ? 2 : 1;
    return (is_shared ? plain : windows * plain * lines) + (shuffles * prices::shuffle);
  }

  constexpr double gather(ExprId id) const {
    const ExprNode& load = program_[id];
    constexpr int gathered_bytes = 4;
    const bool has_long_pages = block_lanes(target_, load.type) == line_bytes / size_of(load.type);
    const std::int64_t most_table_registers = has_long_pages ? greater(loops_.lanes / 2, 8) : 8;
    const Vector<ExprId>& shape = program_[load.buffer()].shape;
    const std::int64_t bytes = saturating_mul(program_[shape.back()].range.max, size_of(load.type));
    const std::int64_t registers = bytes / target_.vector_bytes;
    const bool is_table = shape.size() == 1 && registers <= most_table_registers &&
                          bytes <= most_table_entries * size_of(load.type);
    if (is_table) {
      return static_cast<double>(greater(registers, 1)) * prices::shuffle;
    }
    // Unrolled channels that lie in one word share its gather.
    const bool is_shared = !loops_.are_fused && moves_with_channels(id);
    const std::int64_t sharers = is_shared ? greater(gathered_bytes / size_of(load.type), 1) : 1;
    return static_cast<double>(loops_.lanes * prices::gathered_lane) / static_cast<double>(sharers);
  }

  const Program& program_;
  const Target& target_;
  const LaneLoops& loops_;
  IdMap<ExprId, bool> seen_;
  IdMap<ExprId, Use> channel_uses_;
  Vector<ExprId> strided_loads_;  ///< The first of each pixel
  bool is_sharing_ = false;       ///< The present node is part of one that the channels share.
};

}  // namespace weft::detail::cost
