// Tiles of accumulators: buffers with one element for each point of a stage's inner spatial loops,
// and the copies of those loops that initialize them and write them back.
//
//   for k, ii < 4, ji < 8: ..    →    tile[4][8], indexed by [ii, ji]
//
// A tile is indexed by the loop variables themselves, so it needs no bound inference.
#pragma once

#include <cstdint>

#include <weft/lower/nest/nest.hpp>

namespace weft::detail {

/// An element of each of some buffers, at the present point of the loops.
struct TileElements {
  Vector<ExprId> elements;
  Vector<BufferId> buffers;  ///< If they are the stage's to allocate
  StmtFlag flag = StmtFlag::plain;
  ExprId streams = ExprId::none;  ///< If not none, stores are non-temporal where it holds.
};

/// How a copy of the spatial loops goes over a tile.
struct Sweep {
  bool covers_padding = false;  ///< Or else only the points of the region
  bool keeps_vectors = true;
  bool keeps_other_kinds = true;  ///< Of loops: unrolled and parallel
};

inline constexpr Sweep whole_tile{.covers_padding = true};
inline constexpr Sweep real_points{};
/// For what runs too seldom to be worth more code.
inline constexpr Sweep real_points_serially{.keeps_vectors = false, .keeps_other_kinds = false};

class Tiles {
 public:
  /// `streams` is that of the stage's outputs.
  constexpr Tiles(Program& program, const Operation& operation, const LoopNest& nest,
                  ExprId streams)
      : program_(program), operation_(operation), nest_(nest), streams_(streams) {}

  /// One tile for each accumulator, with a dimension for each spatial loop inside `depth`. The
  /// vectorized one is last, so that its lanes are contiguous.
  constexpr TileElements make(int depth, const char* suffix, Scope scope) const {
    Vector<ExprId> indices;
    Vector<ExprId> extents;
    for (const bool vectorized : {false, true}) {
      for (int i = depth; i < nest_.loops.size(); ++i) {
        const NestLoop& loop = nest_.loops[i];
        if (!loop.reduces && (loop.kind == LoopKind::vectorized) == vectorized) {
          indices.push_back(program_.use(loop.var));
          extents.push_back(capacity_for(program_, loop.extent));
        }
      }
    }
    if (extents.contains(ExprId::none)) {
      program_.fail_internally("a loop has no bound");
      extents.assign(extents.size(), program_.index(0));
    }
    TileElements tiles;
    const bool has_epilogue = !operation_.accumulators.empty();
    for (const BufferId model : has_epilogue ? operation_.accumulators : operation_.outputs) {
      const Text& name = has_epilogue ? operation_.name : program_[model].name;
      tiles.buffers.push_back(program_.add_buffer({.name = {name, suffix},
                                                   .type = program_[model].type,
                                                   .scope = scope,
                                                   .shape = extents,
                                                   .extents = extents,
                                                   .stands_for = operation_.outputs[0]}));
      tiles.elements.push_back(program_.load(tiles.buffers.back(), indices));
    }
    return tiles;
  }

  /// `body` inside a copy of the spatial loops from `depth` inwards.
  constexpr StmtId sweep(int depth, Sweep how, StmtId body) const {
    return sweep(depth, nest_.loops.size(), how, body);
  }

  /// Likewise, up to but not including the loop at `end`.
  constexpr StmtId sweep(int depth, int end, Sweep how, StmtId body) const {
    for (int position = end - 1; position >= depth; --position) {
      for (const NestGuard& guard : nest_.guards) {
        const bool is_lifted = guard.pads || (guard.diverges && nest_.accumulator_depth >= 0);
        if (guard.depth == position + 1 && !guard.reduces && !(is_lifted && how.covers_padding)) {
          body = program_.branch(guard.condition, body);
        }
      }
      if (const NestLoop& loop = nest_.loops[position]; !loop.reduces) {
        const bool keeps_kind =
            loop.kind == LoopKind::vectorized ? how.keeps_vectors : how.keeps_other_kinds;
        body = in_loop(position, keeps_kind ? loop.kind : LoopKind::serial, body);
      }
    }
    return body;
  }

  constexpr StmtId in_loop(int position, LoopKind kind, StmtId body) const {
    const bool masks = nest_.masks && kind == LoopKind::vectorized;
    if (kind == LoopKind::parallel) {
      body = fenced(body);
    }
    return program_.loop(kind, nest_.loops[position].var, nest_.loops[position].extent, body,
                         masks ? StmtFlag::masked : StmtFlag::plain);
  }

  /// Each thread must order its own non-temporal stores before another reads them.
  constexpr StmtId fenced(StmtId body) const {
    if (streams_ == ExprId::none || body == StmtId::none) {
      return body;
    }
    const StmtId fence = program_.statement(StmtKind::fence, ExprId::none, ExprId::none);
    return program_.block({body, program_.branch(streams_, fence)});
  }

 private:
  Program& program_;
  const Operation& operation_;
  const LoopNest& nest_;
  ExprId streams_;
};

}  // namespace weft::detail
