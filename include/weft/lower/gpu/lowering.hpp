// Gives lowering the GPU's parts of it.
#pragma once

#include <weft/lower/gpu/check_limits.hpp>
#include <weft/lower/gpu/copy.hpp>
#include <weft/lower/gpu/cross_thread.hpp>
#include <weft/lower/gpu/keep_fragments.hpp>
#include <weft/lower/gpu/pair_stores.hpp>
#include <weft/lower/gpu/place_barriers.hpp>
#include <weft/lower/gpu/placement.hpp>
#include <weft/lower/gpu/plan_device_storage.hpp>
#include <weft/lower/gpu/select_tile_instructions.hpp>
#include <weft/lower/gpu/tensor_cores.hpp>
#include <weft/lower/gpu/thread_loops.hpp>
#include <weft/lower/gpu/uniform_accumulators.hpp>
#include <weft/lower/gpu/vectorize_accesses.hpp>
#include <weft/lower/gpu/virtual_threads.hpp>
#include <weft/lower/nest/device.hpp>

namespace weft::detail {

class GpuLowering final : public DeviceLowering {
 public:
  void place_stage(ScheduleState& state, Nests& nests, OperationId stage) const override {
    DevicePlacement(state, nests, stage).run();
  }

  void choose_writers(ScheduleState& state, Nests& nests, OperationId stage) const override {
    DevicePlacement(state, nests, stage).choose_writers();
  }

  ThreadIterations bind_loop(ScheduleState& state, Nests& nests, OperationId stage, AxisId loop,
                             ExprId extent) const override {
    return LoopBinder(state, nests, stage).bound(loop, extent);
  }

  void check_tile(ScheduleState& state, const Call& tensorize,
                  const IdMap<AxisId, ExprId>& extents) const override {
    check_tile_loops(state, tensorize, extents);
  }

  ThreadIterations bind_tile_side(ScheduleState& state, Nests& nests, OperationId stage,
                                  bool is_rows) const override {
    return LoopBinder(state, nests, stage).of_tile(is_rows);
  }

  bool can_pad_operands(ScheduleState& state, OperationId stage) const override {
    return detail::can_pad_operands(state, stage);
  }

  bool ends_both_operands(ScheduleState& state, OperationId stage, int position) const override {
    return detail::ends_both_operands(state, stage, position);
  }

  int fragment_depth(const ScheduleState& state, const LoopNest& nest) const override {
    return detail::fragment_depth(state, nest);
  }

  StmtId load_fragments(const TensorCoreTile& tile, StmtId body) const override {
    return tensor_cores(tile).with_fragments(body);
  }

  StmtId multiply_fragments(const TensorCoreTile& tile) const override {
    return tensor_cores(tile).multiply();
  }

  StmtId reduce_across_threads(ScheduleState& state, const Nests& nests, OperationId stage,
                               const Vector<ExprId>& accumulators) const override {
    const LoopNest& nest = nests[stage];
    return CrossThreadReduction(state.program, state[stage], nests[nest.launch].grid, nest.crossed,
                                accumulators)
        .run();
  }

  UniformAccumulators find_uniform_accumulators(ScheduleState& state, const Nests& nests,
                                                OperationId stage,
                                                const Vector<ExprId>& accumulators) const override {
    return detail::find_uniform_accumulators(state, nests[stage], state[stage].reducer,
                                             accumulators);
  }

  StmtId copy(Program& program, BufferId from, BufferId to) const override {
    return copy_on_device(program, from, to);
  }

  StmtId keep_fragments(Program& program, StmtId body) const override {
    return detail::keep_fragments(program, body);
  }

  void plan_storage(Program& program, StmtId body) const override {
    plan_device_storage(program, body);
  }

  void check_limits(Program& program, const Target& target, Function& function) const override {
    detail::check_limits(program, target, function);
  }

  StmtId place_barriers(Program& program, StmtId body) const override {
    return detail::place_barriers(program, body);
  }

  StmtId inject_virtual_threads(Program& program, StmtId body) const override {
    return detail::inject_virtual_threads(program, body);
  }

  StmtId pair_stores(Program& program, StmtId body) const override {
    return detail::pair_stores(program, body);
  }

  Type widest_access(const Program& program, StmtId body) const override {
    return detail::widest_access(program, body);
  }

  StmtId vectorize_accesses(Program& program, Lanes& lanes, StmtId body) const override {
    return AccessVectorizer(program, lanes).statement(body);
  }

  StmtId select_tile_instructions(Program& program, StmtId body) const override {
    return detail::select_tile_instructions(program, body);
  }

  void check_kernel_arguments(Program& program, const Target& target, StmtId body) const override {
    detail::check_kernel_arguments(program, target, body);
  }

 private:
  static TensorCores tensor_cores(const TensorCoreTile& tile) {
    return {tile.state, tile.nests, tile.stage, tile.accumulator, tile.fragments};
  }
};

inline constexpr GpuLowering gpu_lowering{};

}  // namespace weft::detail
