// The block and thread indices of one launch.
//
// Each is one variable for all of the launch's stages, and is older than all of their loops. So
// bound inference finds what one thread needs of a stage, and the stage's memory scope then relaxes
// the indices that share it:
//
//   a read of P[32 * block_x + thread_x]    local:   that one element
//                                           shared:  [32 * block_x, 32 * block_x + 31]
#pragma once

#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/ir/launch.hpp>
#include <weft/schedule/options.hpp>

namespace weft::detail {

/// Whether the iterations of a bound loop share one copy of what has `scope`.
constexpr bool spans(MemoryScope scope, LoopKind kind) {
  if (scope == MemoryScope::warp) {
    return kind == LoopKind::thread_x || kind == LoopKind::virtual_thread;
  }
  return scope == MemoryScope::global || (scope == MemoryScope::shared && !is_block(kind));
}

class Grid {
 public:
  struct Index {
    LoopKind kind = LoopKind::serial;
    VarId var = VarId::none;
    ExprId extent = ExprId::none;  ///< None until a stage binds it
  };

  /// Those of blocks and threads in the order of their kinds, and then the virtual threads.
  Vector<Index> indices;

  constexpr void open(Program& program) {
    for (int index = 0; is_launched(bound_kind(index)); ++index) {
      add(program, bound_kind(index));
    }
  }

  constexpr Index& add(Program& program, LoopKind kind) {
    indices.push_back({kind, program.add_var({.name = {name_of(kind)}, .min = program.index(0)})});
    return indices.back();
  }

  /// Requires: the index has no extent yet.
  static constexpr void set_extent(Program& program, Index& index, ExprId extent) {
    index.extent = extent;
    program[index.var].max = plus(program, extent, -1);
  }

  constexpr Index& operator[](LoopKind kind) { return indices[grid_position(kind)]; }
  constexpr const Index& operator[](LoopKind kind) const { return indices[grid_position(kind)]; }

  static constexpr ExprId value(Program& program, const Index& index) {
    return index.extent == ExprId::none ? program.index(0) : program.use(index.var);
  }

  constexpr bool has_virtual_threads() const {
    return indices.back().kind == LoopKind::virtual_thread;
  }

  constexpr std::int64_t threads(const Program& program, LoopKind kind) const {
    const ExprId extent = (*this)[kind].extent;
    return extent == ExprId::none ? 1 : program[extent].bits();
  }

  /// How many threads the axes from `first` on have between them.
  constexpr std::int64_t threads_from(const Program& program, LoopKind first) const {
    std::int64_t count = 1;
    for (const LoopKind kind : thread_kinds) {
      count *= grid_position(kind) >= grid_position(first) ? threads(program, kind) : 1;
    }
    return count;
  }

  /// A thread's number among those. From `thread_x`, each 32 in a row are a warp.
  constexpr ExprId number_from(Program& program, LoopKind first) const {
    Linear number;
    std::int64_t stride = 1;
    for (const LoopKind kind : thread_kinds) {
      if (grid_position(kind) >= grid_position(first)) {
        number.add(program, value(program, (*this)[kind]), stride);
        stride *= threads(program, kind);
      }
    }
    return number.to_expr(program);
  }

  constexpr void relax(IntervalAnalysis& intervals, MemoryScope scope) const {
    for (const Index& index : indices) {
      if (spans(scope, index.kind)) {
        intervals.relax(index.var);
      }
    }
  }

  /// Whether the threads of a block may disagree about `id`.
  constexpr bool diverges(Program& program, ExprId id) const {
    IntervalAnalysis block(program);
    relax(block, MemoryScope::shared);
    return block.varies(id);
  }

  /// The launch in which each thread runs `body`.
  constexpr StmtId around(Program& program, StmtId body) const {
    for (int i = indices.size() - 1; i >= 0; --i) {
      const Index& index = indices[i];
      if (index.extent != ExprId::none) {
        body = program.loop(index.kind, index.var, index.extent, body);
      } else if (i == 0 && !is_launched(program[body].loop_kind)) {
        body = program.loop(index.kind, index.var, program.index(1), body);
      }
    }
    return body;
  }
};

}  // namespace weft::detail
