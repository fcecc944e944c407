// The rules that copy the operands of a contraction into the order in which its tiles read them.
#pragma once

#include <cstdint>

#include <weft/autoschedule/contraction.hpp>
#include <weft/autoschedule/transpose.hpp>

namespace weft::detail::automatic {

/// The width of the panels that `read` already lies in, or 0.
constexpr std::int64_t packed_width(const Job& job, const Read& read, const Loop& columns) {
  Program& program = job.pipeline.program;
  if (!read.is_plain || program[read.loads[0]].operands.count < 2) {
    return 0;
  }
  const ExprNode& load = program[read.loads[0]];
  const ExprNode& last = program[load.index(load.operands.count - 1)];
  if (last.op != Op::floor_mod || last.lhs() != program.use(columns.var) ||
      program[last.rhs()].op != Op::constant) {
    return 0;
  }
  const std::int64_t width = program[last.rhs()].bits();
  return width > 0 && width % job.lanes == 0 && width <= std::int64_t{4} * job.lanes ? width : 0;
}

/// The dimensions of `read` but for `skipped`: first those that no reduction loop moves, and then
/// the rest in the order of those loops. Gives the number of the first kind.
constexpr int list_in_reading_order(const Job& job, const Read& read, int skipped,
                                    Vector<int>& dimensions) {
  const Program& program = job.pipeline.program;
  const ExprNode& load = program[read.load];
  Vector<int> moved;
  for (const Loop& loop : job.reducing) {
    for (int i = 0; i < load.operands.count; ++i) {
      if (i != skipped && !moved.contains(i) && step_of(program, load.index(i), loop.var) != 0) {
        moved.push_back(i);
      }
    }
  }
  for (int i = 0; i < load.operands.count; ++i) {
    if (i != skipped && !moved.contains(i)) {
      dimensions.push_back(i);
    }
  }
  const int fixed = dimensions.size();
  dimensions.append(moved);
  return fixed;
}

/// A copy in the source's own layout, which takes padding and conversions out of the tiles.
constexpr Stage<> stage_plainly(const Job& job, const Read& read, const Place& place) {
  const Stage<> copy = job.stage.cache_read(job.pipeline.stage(read.source));
  place.receive(job.pipeline, copy);
  if (copy.dimensions() > 0) {
    copy.vectorize(copy.axis(copy.dimensions() - 1));
  }
  for (int i = static_cast<int>(greater(copy.dimensions() - 2, 0));
       job.has_guards && i < copy.dimensions(); ++i) {
    copy.pragma(copy.axis(i), "partition");
  }
  return copy;
}

/// B[k, j]  →  panels[j / width][k][j % width], read from B in runs that suit its layout.
constexpr Stage<> pack_panels(const Job& job, const Read& read, const Loop& columns,
                              std::int64_t width, const Place& place) {
  const int dimension = job.dimension_of(read, columns);
  Vector<int> others;
  const int fixed = list_in_reading_order(job, read, dimension, others);
  List<LayoutPart> parts;
  for (int i = 0; i <= others.size(); ++i) {
    parts.push_back(i == fixed ? blocks_of(dimension, width)
                               : LayoutPart(others[i - (i > fixed ? 1 : 0)]));
  }
  parts.push_back(in_block(dimension));
  const Stage<> panels = job.stage.cache_read(job.pipeline.stage(read.source), parts);
  const Axis panel = panels.axis(fixed);
  const Axis depth = panels.axis(others.size());
  Axis lanes = panels.axis(others.size() + 1);
  place.receive(job.pipeline, panels);
  if (fixed == others.size()) {
    panels.vectorize(lanes);
  } else if (job.access(read, columns) == Access::contiguous) {
    const auto [group, in_group] = panels.split(depth, streams);
    List<Axis> order;
    for (int i = fixed + 1; i < others.size(); ++i) {
      order.push_back(panels.axis(i));
    }
    for (const Axis loop : {group, panel, in_group}) {
      order.push_back(loop);
    }
    panels.reorder(order);
    if (vector_tail(job, columns) == Tail::masked) {
      lanes = panels.split(lanes, width, Tail::masked)[1];
    }
    panels.vectorize(lanes);
  } else {
    cut_into_blocks(panels, depth, lanes, lesser(width, block_side(job, read)), false);
  }
  return panels;
}

}  // namespace weft::detail::automatic
