// Fuses a vectorized loop over pixels with the loop over their channels, if every channel does the
// same work. That spares the shuffles which would take the channels apart and interleave them
// again:
//
//   vectorized for x < n:                             vectorized for f < 3 * n:
//     for c < 3:                                 →      out[f] = in[f] + in[f + 3]
//       out[3x + c] = in[3x + c] + in[3x + c + 3]
//
// It is safe because the new store is the old one again when `f` is `3x + c`, and because no
// iteration reads what another writes.
#pragma once

#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/optimize/hoist_invariants.hpp>
#include <weft/lower/vector/accesses/store_groups.hpp>

namespace weft::detail {

/// The fused loop, or none. `body` stands for that of `pixels`.
constexpr StmtId merge_channels(Program& program, const StmtNode& pixels, StmtId body) {
  const StmtNode& channels = program[body];
  if (!is_short_loop(program, channels) || program[channels.body()].kind != StmtKind::store) {
    return StmtId::none;
  }
  const StmtNode& store = program[channels.body()];
  const ExprNode& target = program[store.target];
  const std::int64_t count = program[channels.extent()].bits();
  if (stride_along(program, target.index(0), pixels.var) != count ||
      stride_along(program, target.index(0), channels.var) != 1 ||
      reads_any(program, store.value(), {target.buffer()})) {
    return StmtId::none;
  }

  const ExprId extent = affine(program, pixels.extent(), count, 0);
  const VarId element = add_counter(program, {program[pixels.var].name, ".element"}, extent);
  Substitution merge(program);
  merge.bind(pixels.var, program.index(0));
  merge.bind(channels.var, program.use(element));
  const ExprId new_target = merge(store.target);
  const ExprId new_value = merge(store.value());

  Substitution undo(program);
  undo.bind(element,
            add_scaled(program, program.use(channels.var), program.use(pixels.var), count));
  if (undo(new_target) != store.target || undo(new_value) != store.value()) {
    return StmtId::none;
  }
  return program.loop(LoopKind::vectorized, element, extent,
                      program.store(new_target, new_value, store.flag()), pixels.flag());
}

}  // namespace weft::detail
