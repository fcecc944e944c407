// The rule for stencils and short reductions: a tile of accumulators in registers, whose rows share
// their loads.
#pragma once

#include <cstdint>

#include <weft/autoschedule/pointwise.hpp>

namespace weft::detail::automatic {

/// Whether some index of a read moves with both loops.
constexpr bool moves_with(const Job& job, const Loop& first, const Loop& second) {
  const Program& program = job.pipeline.program;
  for (const Read& read : job.reads) {
    for (const Operand& index : program[read.load].operands) {
      if (step_of(program, index.expr, first.var) != 0 &&
          step_of(program, index.expr, second.var) != 0) {
        return true;
      }
    }
  }
  return false;
}

/// Whether `load`, with the stage's other reads, takes several rows of its source as a stencil
/// does.
constexpr bool spans_rows(const Job& job, ExprId id, const Loop& rows) {
  const Program& program = job.pipeline.program;
  const ExprNode& load = program[id];
  for (int i = 0; i + 1 < load.operands.count; ++i) {
    if (step_of(program, load.index(i), rows.var) != 1) {
      continue;
    }
    bool spans = false;
    for (const Loop& loop : job.reducing) {
      spans = spans || step_of(program, load.index(i), loop.var) != 0;
    }
    for (const Read& read : job.reads) {
      for (const ExprId other : read.loads) {
        spans = spans || (program[other].buffer() == load.buffer() &&
                          program[other].index(i) != load.index(i));
      }
    }
    if (spans) {
      return true;
    }
  }
  return false;
}

// A tile of a 3 × 3 stencil loads 7 rows for 5 of its results, or 5 for 3. Two vectors of 5 rows
// leave AVX2 six registers for the operands.
inline constexpr std::int64_t rows_of_tile = 5;
inline constexpr std::int64_t rows_of_heavy_tile = 3;

/// Whether a tile should have several rows, since they read some of the same vectors.
constexpr bool shares_between_rows(const Job& job) {
  constexpr int most_operations = 96;  // Beside more, the saved loads would not show.
  if (job.spatial.size() < 2 || job.spatial[job.spatial.size() - 2].size < rows_of_heavy_tile ||
      job.operations > most_operations || job.lanes == 1) {
    return false;
  }
  const Loop& rows = job.spatial[job.spatial.size() - 2];
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      if (access_along(job.pipeline.program, load, job.spatial.back().var) == Access::contiguous &&
          ((!job.reducing.empty() && !job.moves(read, rows)) || spans_rows(job, load, rows))) {
        return true;
      }
    }
  }
  return false;
}

/// Whether at least half of a stencil's loads repeat another in a different row. With fewer, as in
/// a star, a tile saves few loads, and has more rows to follow than there are registers.
constexpr bool is_dense_stencil(const Job& job) {
  const Program& program = job.pipeline.program;
  const VarId row = job.spatial[job.spatial.size() - 2].var;
  const auto in_one_column = [&](const ExprNode& a, const ExprNode& b) {
    bool are = a.buffer() == b.buffer();
    for (int i = 0; are && i < a.operands.count; ++i) {
      are = a.index(i) == b.index(i) ||
            (step_of(program, a.index(i), row) == 1 && step_of(program, b.index(i), row) == 1);
    }
    return are;
  };
  Vector<ExprId> loads;
  int repeats = 0;
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      if (!loads.contains(load)) {
        bool is_repeat = false;
        for (const ExprId earlier : loads) {
          is_repeat = is_repeat || in_one_column(program[load], program[earlier]);
        }
        repeats += is_repeat ? 1 : 0;
        loads.push_back(load);
      }
    }
  }
  return 2 * repeats >= loads.size();
}

/// A stage that does much with each element has few registers left for a tile.
constexpr bool is_heavy(const Job& job) {
  constexpr int most_operations = 12;  // Those of a 3 × 3 stencil and its epilogue
  return job.operations > most_operations;
}

constexpr std::int64_t tile_height(const Job& job) {
  const Loop& rows = job.spatial[job.spatial.size() - 2];
  if (is_heavy(job)) {
    return lesser(rows_of_heavy_tile, rows.size);
  }
  const bool is_ragged = rows.is_static && rows.size % rows_of_tile != 0;
  return lesser(is_ragged ? rows_of_tile - 1 : rows_of_tile, rows.size);
}

/// Lowering leaves loops around a large accumulator whole unless it is asked.
constexpr void partition_down_to(const Job& job, Axis innermost) {
  const List<Axis> loops = job.stage.loops();
  int last = 0;
  while (last + 1 < loops.size() && loops[last] != innermost) {
    ++last;
  }
  for (int i = static_cast<int>(greater(last - 2, 0)); i <= last; ++i) {
    job.stage.pragma(loops[i], "partition");
  }
}

constexpr bool has_border_columns(const Job& job) {
  return model_of(job).across(job.spatial, job.reducing, {job.spatial.size() - 1}).has_border;
}

/// A stencil, or a reduction of a few terms, in a tile of registers.
constexpr void reduce_in_registers(Job& job) {
  const bool has_rows = shares_between_rows(job);
  const std::int64_t height =
      has_rows ? job.choose_size("rows", tile_height(job), {1, 2, 3, 4, 5, 6, 7, 8}) : 1;
  share_out_alone(job, has_rows ? 2 : 1, height);
  List<Axis> order;
  Loop columns = job.spatial.back();
  Loop rows = job.spatial[job.spatial.size() - (has_rows ? 2 : 1)];
  if (has_rows) {
    order.push_back(cut(job, rows, height).axis);
  }
  const bool has_border = has_border_columns(job);  // Tiles that touch it go lane by lane.
  const bool is_wide = !has_border && columns.size > (has_rows ? 2 * job.lanes - 1 : job.lanes) &&
                       job.operation().outputs.size() == 1 && (!has_rows || !is_heavy(job));
  const std::int64_t vectors =
      job.choose_size("vectors", is_wide ? 2 : 1, {1, 2, 4}, columns.size / job.lanes);
  const std::int64_t lanes = columns.is_static ? job.lanes_for(columns.size) : job.lanes;
  // The lanes that are past the end of a masked tile would make all of it a border.
  const bool shifts = has_border && columns.size >= vectors * lanes;
  const Axis tiles =
      cut(job, columns, vectors * lanes, shifts ? Tail::shift_inwards : vector_tail(job, columns))
          .axis;
  order.push_back(tiles);
  append_axes(order, job.reducing);
  if (has_rows) {
    order.push_back(rows.axis);
  }
  order.push_back(columns.axis);
  job.stage.reorder(order).vectorize(columns.axis).cache_write(tiles);
  if (has_rows) {
    job.stage.unroll(rows.axis);
  }
  const std::int64_t most_copies =
      job.pipeline.choose(job.id, "unroll", KnobKind::unroll, most_unrolled_copies, {1, 32, 64});
  std::int64_t copies = height;
  for (int i = job.reducing.size() - 1; i >= 0 && job.reducing[i].is_static; --i) {
    copies = saturating_mul(copies, job.reducing[i].size);
    if (copies > most_copies || copies == 0) {
      break;
    }
    job.stage.unroll(job.reducing[i].axis);
  }
  if (has_rows && (job.has_guards || !rows.is_static)) {
    partition_down_to(job, tiles);
  } else if (!columns.is_static || job.has_guards) {
    job.stage.pragma(tiles, "partition");
  }
  // Streaming to several rows at once is fast only in whole lines.
  const std::int64_t vector_bytes = job.pipeline.target.vector_bytes;
  if (!has_rows || vectors * vector_bytes >= line_bytes) {
    stream_if_large(job);
  }
}

/// Whether a tile of several rows would share loads. Narrow integers gain more from being written
/// out.
constexpr bool can_tile_rows(const Job& job, const Proposal& proposal) {
  const Type type = job.pipeline.program[job.element].type;
  return proposal.vectors.loop >= 0 && proposal.vectors.loop + 1 == job.spatial.size() &&
         proposal.estimate.is_dense && job.spatial.back().size >= job.lanes && is_float(type) &&
         !is_half(type) && shares_between_rows(job);
}

/// Whether a small window has too many taps to unroll in a tile, and nothing else to share. Rows
/// share no load across the iterations of a loop.
constexpr bool outgrows_tile(const Job& job) {
  const Loop& rows = job.spatial[job.spatial.size() - 2];
  bool shares_operand = false;
  for (const Read& read : job.reads) {
    shares_operand =
        shares_operand || (job.moves(read, job.spatial.back()) && !job.moves(read, rows));
  }
  return job.reducing.size() > 1 && job.terms() <= most_unrolled_copies && !shares_operand &&
         times(job.terms(), tile_height(job)) > most_unrolled_copies;
}

/// Whether some read is a stencil over the rows, and no read meets a border above or below.
constexpr bool is_unpadded_stencil(const Job& job) {
  const Program& program = job.pipeline.program;
  const Loop& rows = job.spatial[job.spatial.size() - 2];
  bool is_stencil = false;
  for (const Read& read : job.reads) {
    for (const ExprId load : read.loads) {
      const cost::Slope stride = cost::stride_of(program, load, rows.var);
      if (stride.has_border || stride.wraps) {
        return false;
      }
      is_stencil = is_stencil || spans_rows(job, load, rows);
    }
  }
  return is_stencil && !job.has_guards;
}

/// At a border, a whole tile would go lane by lane, where a row has only a few single elements. A
/// dim also leaves masked tiles at the end of each row. Those are repaid only by shared loads, and
/// the tiles near a border above or below share none.
constexpr bool suits_tile_of_rows(const Job& job, const Proposal& proposal) {
  return can_tile_rows(job, proposal) && !proposal.estimate.has_border && !outgrows_tile(job) &&
         (job.spatial.back().is_static || is_unpadded_stencil(job)) &&
         (job.operation().reduces() || is_dense_stencil(job));
}

}  // namespace weft::detail::automatic
