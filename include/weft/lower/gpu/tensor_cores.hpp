// Maps the innermost three loops of a GEMM, a 16 × 16 × 16 tile, to tensor cores:
//
//   for i < 16, j < 16, k < 16:                   a = load_fragment(A); b = load_fragment(B)
//     acc[i, j] += float(A[i, k] * B[k, j])   →   mma(a, b, acc)
//
// By then the loops over `i` and `j` run over the 8 accumulators that the hardware keeps in each
// thread (thread_loops.hpp), so the initialization and the write-back are ordinary code. A ragged
// tile is padded with zeros: by the copies that it reads if it has those, or else as it is loaded.
#pragma once

#include <weft/lower/gpu/thread_loops.hpp>
#include <weft/lower/nest/bind_formula.hpp>
#include <weft/lower/nest/nest.hpp>
#include <weft/lower/nest/tails.hpp>
#include <weft/te/opaque.hpp>

namespace weft::detail {

/// The unrolled loops over tiles that are directly around the tensor cores share their operands, so
/// those are loaded outside them.
constexpr int fragment_depth(const ScheduleState& state, const LoopNest& nest) {
  int depth = nest.tensor_core_depth;
  for (; depth > nest.accumulator_depth; --depth) {
    const NestLoop& loop = nest.loops[depth - 1];
    if (loop.reduces || loop.kind != LoopKind::unrolled ||
        state.axes[loop.axis].attached_stages > 0) {
      break;
    }
  }
  return depth;
}

constexpr bool is_float_sum(const Program& program, const Reducer& reducer) {
  return reducer.merged.size() == 1 && reducer.sums_floats(program, 0);
}

/// Two reads of one type of 16-bit floats, or none.
struct HalfFactors {
  ExprId first = ExprId::none;
  ExprId second = ExprId::none;
};

/// Of `float(a * b)` or `float(a) * float(b)`. The hardware rounds no product, as an FMA does not.
constexpr HalfFactors half_factors_of(const Program& program, ExprId term) {
  const auto without_cast = [&](ExprId id) {
    const ExprNode& node = program[id];
    return node.op == Op::cast && node.type == Type::float32 ? node.value() : id;
  };
  const ExprNode& product = program[without_cast(term)];
  if (product.op != Op::mul) {
    return {};
  }
  const ExprId a = without_cast(product.lhs());
  const ExprId b = without_cast(product.rhs());
  const bool are_alike = program[a].op == Op::load && program[b].op == Op::load &&
                         suits_tensor_cores(program[a].type) && program[a].type == program[b].type;
  return are_alike ? HalfFactors{a, b} : HalfFactors{};
}

/// Whether the stage is computed for each slice of the reduction of `host`. A copy of all of K
/// could be too large to pad.
constexpr bool is_slice_for(const ScheduleState& state, OperationId id, OperationId host) {
  const Site site = site_of(state, id);
  bool is = false;
  for (int i = 0; site.stage == host && i < site.depth; ++i) {
    is = is || state.axes[state.stage(host).loops[i]].reduces;
  }
  return is;
}

constexpr bool can_pad_operands(ScheduleState& state, OperationId id) {
  Program& program = state.program;
  const auto [first, second] = half_factors_of(program, state.stage(id).formula.values[0]);
  bool can = first != ExprId::none && !has_store_predicate(state, id);
  for (const ExprId load : {first, second}) {
    can = can && can_pad_itself(state, state.producer(program[load].buffer())) &&
          is_slice_for(state, state.producer(program[load].buffer()), id);
    for (const Operand& index : program[load].operands) {
      can = can && (!program[index.expr].has_locals || is_plain_sum(program, index.expr));
      for (const Operand& term : program[index.expr].operands) {
        can = can && term.scale > 0;
      }
    }
  }
  return can;
}

/// Requires: `can_pad_operands`.
constexpr bool ends_both_operands(ScheduleState& state, OperationId id, int position) {
  Program& program = state.program;
  const Formula& formula = state.stage(id).formula;
  const VarId axis = formula.reduce_axes[position];
  const auto ends = [&](const ExprNode& load) {
    int dimensions = 0;
    bool does = true;
    for (int i = 0; i < load.operands.count; ++i) {
      if (mentions(program, load.index(i), axis)) {
        ++dimensions;
        does = does && load.index(i) == program.use(axis) &&
               program[load.buffer()].shape[i] == plus(program, program[axis].max, 1);
      }
    }
    return does && dimensions > 0;
  };
  const auto [first, second] = half_factors_of(program, formula.values[0]);
  return ends(program[first]) && ends(program[second]);
}

/// The bits of a 16-bit float, as a `uint32`.
constexpr ExprId bits_of(Program& program, ExprId half) {
  return convert(program, Type::uint32, program.make(Op::reinterpret, Type::uint16, 1, {half}));
}

/// One word of a fragment, from the bits of its two elements.
constexpr ExprId word_of(Program& program, ExprId low, ExprId high) {
  const ExprId shifted = binary(program, Op::shift_left, high, program.constant(Type::uint32, 16));
  return binary(program, Op::bit_or, low, shifted);
}

class TensorCores {
 public:
  /// `accumulator` is the element that the update writes. `fragments` has a buffer for each factor.
  constexpr TensorCores(ScheduleState& state, const Nests& nests, OperationId id,
                        ExprId accumulator, Vector<BufferId>& fragments)
      : state_(state),
        program_(state.program),
        nests_(nests),
        id_(id),
        nest_(nests[id]),
        depth_(fragment_depth(state, nest_)),
        accumulator_(accumulator),
        fragments_(fragments) {
    find_tile();
    if (check_stage() && match_product(nest_.formula.values[0])) {
      for (int i = fragments.size(); i < 2; ++i) {
        fragments.push_back(make_fragments(factors_[i]));
      }
    }
  }

  constexpr StmtId multiply() {
    if (program_.failed()) {
      return StmtId::none;
    }
    const ExprId sums =
        program_.load(program_[accumulator_].buffer(), indices_at_start(accumulator_));
    return warp_call(program_, find_instruction(WarpOp::mma, program_[factors_[0].first].type),
                     {run_of(fragment(0), fragment_words, StmtFlag::plain),
                      run_of(fragment(1), fragment_words, StmtFlag::plain),
                      run_of(sums, fragment_elements, StmtFlag::updates)});
  }

  /// `body`, after the loads of all its operands.
  constexpr StmtId with_fragments(StmtId body) {
    if (program_.failed()) {
      return body;
    }
    Vector<StmtId> statements;
    for (int which = 0; which < 2; ++which) {
      const Factor& factor = factors_[which];
      const ExprId side = program_.index(tile_side);
      StmtId load = warp_call(
          program_, find_instruction(fragment_load(which)),
          {view_argument(program_, factor.first, factor.dimensions, {side, side}, StmtFlag::plain),
           run_of(fragment(which), fragment_words, StmtFlag::writes)});
      const Vector<ExprId> guards = guards_of(which);
      ExprId is_full_tile = program_.boolean(true);
      for (const ExprId guard : guards) {
        is_full_tile = both(program_, is_full_tile, holds_throughout(program_, inner_, guard));
      }
      if (!program_.is_true(is_full_tile)) {
        load = program_.branch(is_full_tile, load, load_ragged(which, guards));
      }
      for (int i = factor.loops.size() - 1; i >= 0; --i) {
        const NestLoop& loop = nest_.loops[factor.loops[i]];
        load = program_.loop(loop.kind, loop.var, loop.extent, load);
      }
      statements.push_back(load);
    }
    statements.push_back(body);
    return program_.allocate(fragments_, program_.block(statements));
  }

 private:
  static constexpr int k_axis = 2;  ///< Of the tile, after its rows and its columns

  struct Factor {
    ExprId read = ExprId::none;
    ExprId first = ExprId::none;  ///< The corner of its tile
    Vector<int> dimensions{};     ///< Its spatial one, and the one to sum over
    Vector<int> loops{};          ///< The positions of the outer loops that move the tile
  };

  constexpr bool fail(TextPieces reason) {
    return refuse(state_, state_.trace[state_.setting(id_, Primitive::tensorize)], reason);
  }

  /// Finds the tile's three loops, and the row, the column and the K index that they stand for.
  constexpr void find_tile() {
    const Grid::Index& lanes = nests_[nest_.launch].grid[LoopKind::thread_x];
    const ExprId lane = Grid::value(program_, lanes);
    lane_ = lanes.var;
    inner_.relax(lanes.var);
    start_.bind(lanes.var, program_.index(0));
    int sides = 0;
    for (int i = nest_.tensor_core_depth; i < nest_.loops.size(); ++i) {
      const NestLoop& loop = nest_.loops[i];
      inner_.relax(loop.var);
      start_.bind(loop.var, program_.index(0));
      if (program_.is_constant(loop.extent, 1)) {
        continue;
      }
      const ExprId iteration = program_.use(loop.var);
      if (loop.reduces) {
        tile_loops_[k_axis] = loop.var;
        tile_indices_[k_axis] = iteration;
      } else if (sides < 2) {
        tile_loops_[sides] = loop.var;
        tile_indices_[sides] =
            fragment_iterations(program_, lane, sides == 0).iteration(program_, iteration);
        ++sides;
      }
    }
  }

  constexpr bool check_stage() {
    for (const NestLoop& loop : nest_.loops) {
      if (loop.kind == LoopKind::vectorized) {
        return fail(
            {"the loop ", state_.axes[loop.axis].name, " is vectorized; unroll it instead"});
      }
    }
    return (is_float_sum(program_, state_[id_].reducer) &&
            nest_.formula.predicate == ExprId::none) ||
           fail({"the stage must be one sum in float, with no where"});
  }

  constexpr bool match_product(ExprId term) {
    const auto [a, b] = half_factors_of(program_, term);
    if (a != ExprId::none && ((match(a, 0) && match(b, 1)) || (match(b, 0) && match(a, 1)))) {
      return check_source(a) && check_source(b);
    }
    return fail(
        {"the term ", describe(program_, term),
         " must be a product of two reads of float16 or of bfloat16, ",
         "one by row and term and one by column and term; stage anything else with cache_read"});
  }

  constexpr bool check_source(ExprId load) {
    const OperationId source = state_.producer(program_[load].buffer());
    return nests_[source].scope != MemoryScope::local ||
           fail({state_[source].name,
                 " is local, and a warp reads its tiles together; use set_scope(shared)"});
  }

  constexpr Vector<ExprId> indices_at_start(ExprId load) {
    Vector<ExprId> indices;
    for (const Operand& index : program_[load].operands) {
      indices.push_back(start_(index.expr));
    }
    return indices;
  }

  /// One index must follow the row or the column, one must follow K, and the others are fixed.
  constexpr bool match(ExprId load, int which) {
    Factor factor{.read = load, .dimensions = {-1, -1}};
    Vector<ExprId> first = indices_at_start(load);
    for (int i = 0; i < first.size(); ++i) {
      const ExprId step = sub(program_, program_[load].index(i), first[i]);
      const int role = step == tile_indices_[k_axis] ? 1 : 0;
      if (program_.is_constant(step, 0)) {
        continue;
      }
      if ((role == 0 && step != tile_indices_[which]) || factor.dimensions[role] >= 0) {
        return false;
      }
      factor.dimensions[role] = i;
    }
    factor.first = program_.load(program_[load].buffer(), first);
    for (int i = depth_; i < nest_.tensor_core_depth; ++i) {
      for (const ExprId index : first) {
        if (!factor.loops.contains(i) && mentions(program_, index, nest_.loops[i].var)) {
          factor.loops.push_back(i);
        }
      }
    }
    factors_[which] = factor;
    return !factor.dimensions.contains(-1);
  }

  /// Those that say where a factor ends. The others only keep sums from being written back.
  constexpr Vector<ExprId> guards_of(int which) {
    Vector<ExprId> guards;
    for (const NestGuard& guard : nest_.guards) {
      const bool is_other = mentions(program_, guard.condition, tile_loops_[1 - which]);
      if (is_other && !guard.pads && mentions(program_, guard.condition, tile_loops_[which])) {
        fail({"its rows and columns are guarded together; drop the store predicate"});
      }
      bool applies = guard.depth > depth_ && !guard.pads && !is_other;
      for (int i = depth_; i < nest_.tensor_core_depth; ++i) {
        applies = applies && (factors_[which].loops.contains(i) ||
                              !mentions(program_, guard.condition, nest_.loops[i].var));
      }
      if (applies) {
        guards.push_back(guard.condition);
      }
    }
    return guards;
  }

  /// Each thread reads its own elements of a tile that passes an end, and takes zeros past that.
  /// Both factors end at the same K, so in a sum that is kept, a zero meets only another zero.
  constexpr StmtId load_ragged(int which, const Vector<ExprId>& guards) {
    const ExprId lane = program_.use(lane_);
    const ExprId quad = divide_down(program_, lane, quad_lanes);
    const ExprId pair =
        affine(program_, binary(program_, Op::floor_mod, lane, program_.index(quad_lanes)), 2, 0);
    const auto element = [&](const TilePosition& quarter, int in_pair) {
      // The lane and the iteration whose accumulator is in that row or column.
      Substitution there(program_);
      if (which == 0) {
        there.bind(lane_, lane);
        there.bind(tile_loops_[0], program_.index(quarter.across));
      } else {
        there.bind(lane_, divide_down(program_, quad, 2));
        const ExprId parity = binary(program_, Op::floor_mod, quad, program_.index(2));
        there.bind(tile_loops_[1], plus(program_, parity, std::int64_t{2} * quarter.across));
      }
      there.bind(tile_loops_[k_axis],
                 plus(program_, pair, (quarter_side * quarter.along) + in_pair));
      ExprId is_real = program_.boolean(true);
      for (const ExprId guard : guards) {
        is_real = both(program_, is_real, there(guard));
      }
      return choose(program_, is_real, bits_of(program_, there(factors_[which].read)),
                    program_.constant(Type::uint32, 0));
    };
    Vector<StmtId> stores;
    for (int word = 0; word < fragment_words; ++word) {
      const TilePosition quarter = quarter_of(which, word);
      const ExprId low = element(quarter, 0);
      stores.push_back(
          program_.store(fragment(which, word), word_of(program_, low, element(quarter, 1))));
    }
    return program_.block(stores);
  }

  constexpr BufferId make_fragments(const Factor& factor) {
    Vector<ExprId> extents;
    for (const int position : factor.loops) {
      extents.push_back(nest_.loops[position].extent);
    }
    extents.push_back(program_.index(fragment_words));
    return program_.add_buffer(
        {.name = {program_[program_[factor.first].buffer()].name, ".fragments"},
         .type = Type::uint32,
         .storage = Storage::stack,
         .shape = extents,
         .extents = extents});
  }

  constexpr ExprId fragment(int which, int word = 0) {
    Vector<ExprId> indices;
    for (const int position : factors_[which].loops) {
      indices.push_back(program_.use(nest_.loops[position].var));
    }
    indices.push_back(program_.index(word));
    return program_.load(fragments_[which], indices);
  }

  /// A view of `count` elements in a row.
  constexpr StmtId run_of(ExprId first, int count, StmtFlag flag) {
    return view_argument(program_, first, {program_[first].operands.count - 1},
                         {program_.index(count)}, flag);
  }

  ScheduleState& state_;
  Program& program_;
  const Nests& nests_;
  OperationId id_;
  const LoopNest& nest_;
  int depth_;
  ExprId accumulator_;
  Vector<BufferId>& fragments_;
  IntervalAnalysis inner_{program_};  ///< Over the tile
  Substitution start_{program_};      ///< To its corner
  VarId lane_ = VarId::none;
  VarId tile_loops_[3]{};     ///< The loop over each axis of the tile
  ExprId tile_indices_[3]{};  ///< The position along each axis, from its loop and the lane
  Factor factors_[2];
};

}  // namespace weft::detail
