// The primitives that stage reads and writes through small buffers: `cache_read` and `cache_write`.
//
// `cache_read` adds a stage that copies a tensor, in a layout of the user's choice, and redirects
// one consumer to the copy. This is how a GEMM packs its panels:
//
//   C[i, j] = Σ k: A[i, k] * B[k, j]  →  B.cache[jo, k, ji] = B[k, min(16 * jo + ji, n - 1)]
//                                        C[i, j] = Σ k: A[i, k] * B.cache[j / 16, k, j % 16]
//
// A layout holds each dimension exactly once, so every element has one place in the copy.
//
// `cache_write` adds no stage. It marks a loop, and in each iteration of that, lowering computes
// into a private tile that can live in registers, and then writes the tile back.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/schedule/legality.hpp>
#include <weft/schedule/reshape_loops.hpp>
#include <weft/te/definition.hpp>

namespace weft::detail::primitives {

/// Each dimension of the source appears once: whole, or as its blocks and the place in a block.
constexpr bool check_layout(ScheduleState& state, const Call& call, OperationId tensor) {
  const Buffer& source = state.program[state.output(tensor, 0)];
  const int rank = source.shape.size();
  for (const LayoutPart& part : call.layout) {
    if (part.dimension < 0 || part.dimension >= rank) {
      return refuse(state, call,
                    {"the layout names dimension ", part.dimension, ", but ", source.name,
                     " has rank ", rank, "; count dimensions from 0"});
    }
    if (part.kind == LayoutPart::Kind::blocks &&
        (part.block_size < 1 || part.block_size > max_factor)) {
      return refuse(state, call, {"a block size is out of range; give one from 1 to ", max_factor});
    }
  }
  for (int dimension = 0; dimension < rank; ++dimension) {
    const auto count = [&](LayoutPart::Kind kind) {
      int total = 0;
      for (const LayoutPart& part : call.layout) {
        total += part.kind == kind && part.dimension == dimension ? 1 : 0;
      }
      return total;
    };
    const int blocks = count(LayoutPart::Kind::blocks);
    if (count(LayoutPart::Kind::whole) + blocks != 1 ||
        count(LayoutPart::Kind::in_block) != blocks) {
      return refuse(state, call,
                    {"the layout must hold dimension ", dimension, " of ", source.name,
                     " once; give its number, or both blocks_of and in_block"});
    }
  }
  return true;
}

/// `layout` with the block size filled in on both parts of each blocked dimension.
constexpr Vector<LayoutPart> with_block_sizes(Vector<LayoutPart> layout) {
  for (const LayoutPart& blocks : layout) {
    for (LayoutPart& part : layout) {
      if (blocks.kind == LayoutPart::Kind::blocks && part.dimension == blocks.dimension) {
        part.block_size = blocks.block_size;
      }
    }
  }
  return layout;
}

constexpr ExprId extent_in_layout(Program& program, const LayoutPart& part, ExprId extent) {
  if (part.kind == LayoutPart::Kind::in_block) {
    return program.index(part.block_size);
  }
  return part.kind == LayoutPart::Kind::whole ? extent
                                              : divide_up(program, extent, part.block_size);
}

constexpr bool check_source(ScheduleState& state, const Call& call) {
  const Operation& source = state[call.other];
  if (source.scan != OperationId::none) {
    return refuse(state, call,
                  {source.name, " is part of a scan's step; define the copy as a ",
                   "compute, with time as its first axis"});
  }
  for (const BufferId output : source.outputs) {
    if (state.program[output].shape != state.program[source.outputs[0]].shape) {
      return refuse(state, call,
                    {"the outputs of ", source.name,
                     " differ in shape; define the copy of one as a compute"});
    }
  }
  return check_layout(state, call, call.other);
}

/// The last block is padded with copies of the last element, so a whole block is always readable.
constexpr OperationId define_copy(ScheduleState& state, const Call& call,
                                  const Vector<LayoutPart>& layout) {
  Program& program = state.program;
  const Buffer& source = program[state.output(call.other, 0)];
  Vector<ExprId> shape;
  for (const LayoutPart& part : layout) {
    shape.push_back(
        extent_in_layout(program, part, source.shape[static_cast<int>(part.dimension)]));
  }
  Name name = Name(state[call.other].name.view()) + ".cache";
  while (state.has(name)) {
    name = name + "+";
  }
  Definition copy(state, name, shape, call.where);
  Vector<ExprId> indices;
  for (int dimension = 0; dimension < source.shape.size(); ++dimension) {
    Linear index;
    for (int i = 0; i < layout.size(); ++i) {
      if (layout[i].dimension == dimension) {
        const bool counts_blocks = layout[i].kind == LayoutPart::Kind::blocks;
        index.add(program, copy.axis(i), counts_blocks ? layout[i].block_size : 1);
      }
    }
    const ExprId last = plus(program, source.shape[dimension], -1);
    indices.push_back(minimum(program, index.to_expr(program), last));
  }
  Vector<ExprId> values;
  for (int output = 0; output < state[call.other].outputs.size(); ++output) {
    values.push_back(copy.read(call.other, indices, output));
  }
  return copy.finish(values);
}

/// Where `index` of the part's dimension goes.
constexpr ExprId index_in_layout(Program& program, const LayoutPart& part, ExprId index) {
  if (part.kind == LayoutPart::Kind::whole) {
    return index;
  }
  const Op op = part.kind == LayoutPart::Kind::blocks ? Op::floor_div : Op::floor_mod;
  return binary(program, op, index, program.index(part.block_size));
}

/// C reads B[k, j]  →  C reads B.cache[j / 16, k, j % 16], a new stage that copies B.
/// Requires: the stage reads the source itself; the layout holds each of its dimensions once.
constexpr Outcome cache_read(ScheduleState& state, const Call& call) {
  Program& program = state.program;
  Formula& formula = state.stage(call.stage).formula;
  const int input = formula.inputs.find(call.other);
  if (input < 0) {
    refuse(state, call,
           {state[call.stage].name, " does not read ", state[call.other].name,
            " itself; call cache_read on the stage that does"});
    return {};
  }
  if (!check_source(state, call)) {
    return {};
  }
  const Vector<LayoutPart> layout = with_block_sizes(call.layout);
  const OperationId copy = define_copy(state, call, layout);
  state.adopt_before(call.stage);

  LoadRewriter redirect(program, [&](ExprId id) {
    const ExprNode& load = program[id];
    const int output = state[call.other].outputs.find(load.buffer());
    if (output < 0) {
      return id;
    }
    Vector<ExprId> indices;
    for (const LayoutPart& part : layout) {
      indices.push_back(
          index_in_layout(program, part, load.index(static_cast<int>(part.dimension))));
    }
    return program.load(state[copy].outputs[output], indices);
  });
  map_formula(formula, redirect);
  formula.inputs[input] = copy;
  return {.stage = copy};
}

/// for io, ko, ii, ki: C[..] += ..  →  for io, ko: { for ii, ki: tile[ii] += ..; C[..] += tile }
/// The tile has one element for each iteration of the spatial loops inside the given one.
/// Requires: the loop is outside any vectorized one; the stage has no accumulator yet.
constexpr Outcome cache_write(ScheduleState& state, const Call& call) {
  StageState& stage = state.stage(call.stage);
  const AxisId loop = call.loops.empty() ? AxisId::none : call.loops[0];
  if (stage.accumulates) {
    refuse(state, call, {"the stage has an accumulator already; keep one of the two calls"});
  } else if (check_vector_nesting(state, call, stage.loops, {loop, state.axes[loop].kind, true})) {
    stage.accumulates = true;
    stage.accumulator_loop = loop;
  }
  return {};
}

}  // namespace weft::detail::primitives
