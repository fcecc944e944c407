// Selects Hopper's `wgmma`, in which four warps multiply 64 rows by up to 256 columns at once, and
// read their operands straight from swizzled shared memory:
//
//   a = load_rows(A[16 * warp ..])
//   for j < 16: b[j] = load_columns(B[16 * j ..])    →    wgmma(A[64 * (warp / 4) ..], B[..], sums)
//   for j < 16: mma(a, b[j], sums[j])
//
// Each lane ends with the same accumulators either way. The four warps must read the same B. If A
// is not laid out to suit, they keep its fragments, which `wgmma` can take too.
#pragma once

#include <algorithm>
#include <cstdint>

#include <weft/arith/interval.hpp>
#include <weft/lower/gpu/swizzle.hpp>
#include <weft/lower/optimize/hoist_invariants.hpp>

namespace weft::detail {

/// The variable that counts the warps of a block, if each four in a row agree on the later ones.
constexpr VarId warp_counter(const Launch& launch) {
  const LoopKind kind =
      launch.threads(LoopKind::thread_y) > 1 ? LoopKind::thread_y : LoopKind::thread_z;
  const bool has_warpgroups =
      launch.threads(LoopKind::thread_x) == warp_size && launch.threads(kind) % warps_in_group == 0;
  return has_warpgroups ? launch.var(kind) : VarId::none;
}

class WarpgroupSelector {
 public:
  /// Requires: the launch has a `warp_counter`.
  constexpr WarpgroupSelector(Program& program, const Launch& launch, const Swizzles& swizzles)
      : program_(program), swizzles_(swizzles), warp_(warp_counter(launch)), divergent_(program) {
    divergent_.relax(launch.var(LoopKind::thread_x));
    divergent_.relax(warp_);
  }

  /// All threads of a warpgroup reach `id` together.
  constexpr StmtId visit(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::let && divergent_.varies(node.value())) {
      divergent_.relax(node.var);
    } else if (node.kind != StmtKind::let && node.operand != ExprId::none &&
               divergent_.varies(node.operand)) {
      return id;
    }
    if (node.kind == StmtKind::allocate && node.buffers.count == 2) {
      if (const StmtId product = select(node); product != StmtId::none) {
        return product;
      }
    }
    const StmtId result = map_children(program_, id, [&](StmtId child) { return visit(child); });
    return result != id && node.loop_kind == LoopKind::unrolled ? with_fragments_first(result)
                                                                : result;
  }

 private:
  /// `allocation` may be that of the fragments of A and B. Its body then loads those, and
  /// multiplies.
  constexpr StmtId select(const StmtNode& allocation) {
    const StmtNode& body = program_[allocation.body()];
    const int count = body.children.count;
    if (body.kind != StmtKind::block || count < 3) {
      return StmtId::none;
    }
    const StmtNode& loads = program_[body.children[count - 2]];
    const StmtNode& products = program_[body.children[count - 1]];
    if (!is_loop_of(loads, WarpOp::load_columns) || !is_loop_of(products, WarpOp::mma) ||
        products.var != loads.var || products.extent() != loads.extent()) {
      return StmtId::none;
    }
    const StmtNode& load = program_[loads.body()];
    const StmtNode& product = program_[products.body()];
    const std::int64_t tiles = program_[loads.extent()].bits();
    const StmtId b = columns_of(TileView(program_, load.children[0]), loads.var, tiles);
    const StmtId sums = sums_of(product, loads.var, tiles);
    if (b == StmtId::none || sums == StmtId::none || target_of(product, 1) != target_of(load, 1) ||
        depends_on(program_, target_of(product, 0), loads.var)) {
      return StmtId::none;
    }
    const WarpInstruction& wgmma =
        find_instruction(WarpOp::wgmma, instruction_of(program_, product).factor);
    if (const StmtId a = count == 3 ? rows_of(program_[body.children[0]], product) : StmtId::none;
        a != StmtId::none) {
      return warp_call(program_, wgmma, {a, b, sums});
    }
    Vector<StmtId> statements;
    statements.append(body.children.first, count - 2);
    statements.push_back(warp_call(program_, wgmma, {product.children[0], b, sums}));
    return program_.allocate({program_[target_of(product, 0)].buffer()},
                             program_.block(statements));
  }

  /// for k: { a = ..; wgmma(a) }  →  for k: a[k] = ..; for k: wgmma(a[k])
  /// The products can then follow one another with no fence.
  constexpr StmtId with_fragments_first(StmtId id) {
    const StmtNode& loop = program_[id];
    const StmtNode& allocation = program_[loop.body()];
    if (allocation.kind != StmtKind::allocate || allocation.buffers.count != 1 ||
        program_[allocation.body()].kind != StmtKind::block) {
      return id;
    }
    Vector<StmtId> loads;
    loads.append(program_[allocation.body()].children.first,
                 program_[allocation.body()].children.count);
    const StmtId product = loads.back();
    loads.truncate(loads.size() - 1);
    const BufferId fragment = allocation.buffers[0];
    const Vector<BufferId> changed = changed_buffers(program_, program_.block(loads));
    if (instruction_of(program_, program_[product]).op != WarpOp::wgmma ||
        program_[target_of(program_[product], 0)].buffer() != fragment ||
        std::ranges::count(changed, fragment) != changed.size()) {
      return id;
    }
    const ExprId words = program_[fragment].size;
    const ExprId size = mul(program_, words, loop.extent());
    const BufferId all = program_.add_buffer({.name = program_[fragment].name,
                                              .type = Type::uint32,
                                              .storage = Storage::stack,
                                              .shape = {size},
                                              .extents = {size},
                                              .strides = {program_.index(1)},
                                              .size = size});
    LoadRewriter spread(program_, [&](ExprId access) {
      const ExprNode& node = program_[access];
      const ExprId offset =
          add(program_, node.index(0), mul(program_, program_.use(loop.var), words));
      return node.buffer() == fragment ? program_.load(all, {offset}) : access;
    });
    const auto over_loop = [&](StmtId body) {
      return remake(program_, loop, {map_expressions(program_, body, spread)});
    };
    return program_.allocate(
        {all}, program_.block({over_loop(program_.block(loads)), over_loop(product)}));
  }

  constexpr bool is_loop_of(const StmtNode& loop, WarpOp op) const {
    return loop.loop_kind == LoopKind::unrolled &&
           instruction_of(program_, program_[loop.body()]).op == op;
  }

  constexpr ExprId target_of(const StmtNode& call, int position) const {
    return program_[call.children[position]].target;
  }

  /// The offset of `access` at iteration 0 of `var`, if each iteration adds `step`; otherwise none.
  constexpr ExprId start_of(ExprId access, VarId var, std::int64_t step) {
    const ExprId start = add_scaled(program_, program_[access].index(0), program_.use(var), -step);
    return depends_on(program_, start, var) ? ExprId::none : start;
  }

  static constexpr std::int64_t tile_step(const TileView& tile) {
    return tile_side * (tile.is_transposed ? 1 : tile.row);
  }

  constexpr StmtId sums_of(const StmtNode& product, VarId var, std::int64_t tiles) {
    const ExprId first = target_of(product, 2);
    const ExprId start = start_of(first, var, fragment_elements);
    if (start == ExprId::none) {
      return StmtId::none;
    }
    return flat_view(program_, program_.load(program_[first].buffer(), {start}),
                     {tiles * fragment_elements, 1}, StmtFlag::updates);
  }

  constexpr StmtId columns_of(const TileView& tile, VarId var, std::int64_t tiles) {
    const ExprId start = start_of(tile.first, var, tile_step(tile));
    if (start == ExprId::none || divergent_.varies(start) ||
        tiles * tile_side > most_wgmma_columns) {
      return StmtId::none;
    }
    return operand(tile, start, tiles * tile_side);
  }

  constexpr StmtId rows_of(const StmtNode& load, const StmtNode& product) {
    if (loaded_factor(program_, load) != 0 || target_of(load, 1) != target_of(product, 0)) {
      return StmtId::none;
    }
    const TileView tile(program_, load.children[0]);
    const ExprId start = start_of(tile.first, warp_, tile_step(tile));
    if (start == ExprId::none || divergent_.varies(start)) {
      return StmtId::none;
    }
    const ExprId group = divide_down(program_, program_.use(warp_), warps_in_group);
    return operand(tile, add_scaled(program_, start, group, warps_in_group * tile_step(tile)),
                   wgmma_rows);
  }

  /// The view of `extent` by 16 elements from `start` on, if the hardware can describe it. It
  /// starts in the first of eight rows. Along a row it takes whole lines, or else stays inside one.
  constexpr StmtId operand(const TileView& tile, ExprId start, std::int64_t extent) {
    const BufferId buffer = program_[tile.first].buffer();
    // A warp's own memory is ordered only by that warp's barriers.
    if (program_[buffer].storage != Storage::shared || tile.row == 0 ||
        swizzles_.row_of(buffer) != tile.row || tile.row > longest_wgmma_row ||
        !is_multiple_of(program_, program_[buffer].offset, swizzle_bytes)) {
      return StmtId::none;
    }
    const ExprId column = split_offset(program_, start, quarter_side * tile.row).rest;
    const std::int64_t unit = tile.is_transposed ? line_elements : tile_side;
    const std::int64_t width = tile.is_transposed ? extent : tile_side;
    if (width % unit != 0 || !is_multiple_of(program_, column, unit) ||
        !proves_nonnegative(program_, column) ||
        !proves_at_most(program_, column, program_.index(tile.row - width))) {
      return StmtId::none;
    }
    const ExprId line = binary(program_, Op::floor_div, column, program_.index(line_elements));
    const ExprId place = add_scaled(program_, start, line, (quarter_side - 1) * line_elements);
    return flat_view(
        program_, program_.load(buffer, {place}),
        {extent, tile_side, tile.is_transposed ? 1 : tile.row, tile.is_transposed ? tile.row : 1});
  }

  Program& program_;
  const Swizzles& swizzles_;
  VarId warp_;
  IntervalAnalysis divergent_;  ///< Over what differs among the threads of a warpgroup
};

}  // namespace weft::detail
