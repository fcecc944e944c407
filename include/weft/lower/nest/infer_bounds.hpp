// Bound inference: works from the outputs back, and gives each stage the region that its consumers
// read in one iteration of the loop that it is attached to.
//
//   Q[x] = P[x] + P[x + 2], with x = 8 * xo + xi and P.compute_at(Q, xo)
//     →  P has 10 elements, and each iteration computes [8 * xo, 8 * xo + 9]
//
// The region is the union of those reads, with the loops inside the attach point relaxed, and is
// intersected with the stage's domain. So it holds all that is read, and no point at which the
// stage's own reads have not been checked.
#pragma once

#include <cstdint>

#include <weft/lower/nest/bind_formula.hpp>
#include <weft/lower/nest/device.hpp>
#include <weft/lower/nest/make_loops.hpp>
#include <weft/lower/nest/prefetch.hpp>
#include <weft/lower/nest/reductions/write_out.hpp>
#include <weft/lower/nest/scans/carry_state.hpp>
#include <weft/lower/nest/scans/scan_regions.hpp>
#include <weft/lower/nest/scans/scan_window.hpp>
#include <weft/lower/nest/settle_stages.hpp>
#include <weft/lower/nest/undo_fusion.hpp>

namespace weft::detail {

class BoundInference {
 public:
  constexpr BoundInference(ScheduleState& state, Nests& nests)
      : state_(state),
        program_(state.program),
        nests_(nests),
        expand_(state),
        reads_(state, nests) {
    while (nests_.next_id() != state.next_id()) {
      nests_.add({});
    }
  }

  /// Goes through all of `operations`, which has producers first.
  constexpr void run(const Vector<OperationId>& operations) {
    place_default_stages(state_, operations);
    for (int i = operations.size() - 1; i >= 0 && !program_.failed(); --i) {
      infer(operations[i]);
    }
    for (int i = 0; i < operations.size() && !program_.failed(); ++i) {
      if (nests_[operations[i]].computed) {
        finish(operations[i]);
      }
    }
  }

  constexpr const ReadTable& reads() const { return reads_; }

  /// Whether the stage is an output, or has been found to be read.
  constexpr bool is_used(OperationId id) const {
    return !reads_.of(id).empty() || is_output(id) ||
           (!nests_[id].limit.empty() && lives_in_scan(program_, state_[id]));
  }

  /// What the stage must compute in one iteration of the loop that it is attached to; of a
  /// placeholder, what is read.
  /// Requires: the stage is used, and its consumers have been inferred.
  constexpr Region region_of(OperationId id) {
    const Operation& operation = state_[id];
    Region region = limit_of(id);
    const bool follows_reads =
        operation.has_formula() || operation.kind == OperationKind::placeholder;
    if (follows_reads && !is_output(id) && !lives_in_scan(program_, operation)) {
      region = reads_.region_read(id, BufferId::none, region);
    }
    return region;
  }

 private:
  /// The loops that other stages put around an attached stage.
  struct Surroundings {
    int loops;
    std::int64_t copies;  ///< That unrolling makes
  };

  constexpr bool is_output(OperationId id) const {
    return state_[id].kind != OperationKind::placeholder && state_.is_argument(id);
  }

  constexpr Region limit_of(OperationId id) const {
    if (!nests_[id].limit.empty()) {
      return nests_[id].limit;
    }
    return whole_region(program_, extents_of(state_[id].outputs[0]));
  }

  /// The shape of the tensor, but endless where it is read past its end.
  constexpr Vector<ExprId> extents_of(BufferId tensor) const {
    Vector<ExprId> extents = program_[tensor].shape;
    for (const Overrun& overrun : nests_[state_.producer(tensor)].overruns) {
      extents[overrun.dimension] = program_.index(endless_extent);
    }
    return extents;
  }

  constexpr void infer(OperationId id) {
    const Operation& operation = state_[id];
    if (operation.kind == OperationKind::placeholder || operation.kind == OperationKind::state ||
        !is_used(id)) {
      return;
    }
    nests_[id].computed = true;
    nests_[id].storage_loop = state_.stage(id).host_loop;
    if (state_.target.is_gpu()) {
      nests_.device->place_stage(state_, nests_, id);
    }
    if (operation.kind == OperationKind::scan) {
      infer_scan(id);
    } else if (operation.kind == OperationKind::opaque) {
      infer_opaque(id);
    } else {
      infer_formula(id);
    }
  }

  constexpr void infer_formula(OperationId id) {
    if (state_[id].reduces()) {
      write_out_if_unrolled(state_, id);
    }
    undo_harmful_fusion(state_, id, expand_);
    Region region = region_of(id);
    Region stored = region;
    if (!state_.stage(id).settings.empty() && !program_.failed()) {
      stored = Window(state_, nests_, reads_, id).apply(region, limit_of(id));
    }
    const Vector<ExprId> reduce_values = make_loops(id, region);
    if (!program_.failed()) {
      for (const BufferId output : state_[id].outputs) {
        size_buffer(output, stored, nests_[id].multiples);
      }
      bind_formula(state_, id, region, reduce_values, expand_, nests_);
      reads_.note_formula(id);
    }
  }

  constexpr void infer_opaque(OperationId id) {
    for (const BufferId output : state_[id].outputs) {
      size_buffer(output, whole_region(program_, program_[output].shape), {});
    }
    for (const OperationId input : state_[id].formula.inputs) {
      reads_.note_whole(id, input);
    }
  }

  constexpr void infer_scan(OperationId id) {
    const Operation& scan = state_[id];
    const ExprId last = plus(program_, scan.shape[0], -1);
    ScanRegions regions(state_, id);
    Vector<BufferId> outputs;
    Vector<Region> wanted;
    for (const BufferId output : scan.outputs) {
      const Region region = wanted_of(id, output);
      if (!region.empty()) {
        outputs.push_back(output);
        wanted.push_back(region);
      }
    }
    const ScanWindow window = find_scan_window(state_, nests_, reads_, id, outputs, wanted);
    for (int i = 0; i < outputs.size(); ++i) {
      regions.want(scan.outputs.find(outputs[i]), wanted[i]);
    }
    nests_[id].steps = window.steps;
    nests_[id].newest_step = window.newest;
    make_loops(id, {window.steps});
    if (program_.failed()) {
      return;
    }
    const ExprId now = nests_[id].coordinates[0];
    for (const OperationId member : regions.members) {
      nests_[member].limit = regions.limit(member, {now, now});
    }
    for (int i = scan.outputs.size() - 1; i >= 0; --i) {
      const ScanState& each = scan.states[i];
      const OperationId state = state_.producer(each.state);
      nests_[id].limit = regions.limit(state, {program_.index(0), last});
      size_buffer(scan.outputs[i], nests_[id].limit, {});
      const ExprId last_initial =
          choose(program_, window.is_first, plus(program_, program_[each.initial].shape[0], -1),
                 program_.index(-1));
      nests_[state_.producer(each.initial)].limit =
          regions.limit(state, {program_.index(0), last_initial});
    }
  }

  /// What is needed of one output of a scan; empty if nothing is.
  constexpr Region wanted_of(OperationId scan, BufferId output) {
    Region whole = whole_region(program_, program_[output].shape);
    if (program_[output].storage == Storage::argument) {
      return whole;
    }
    for (const Reads& reads : reads_.of(scan)) {
      if (reads.buffer == output) {
        return reads_.region_read(scan, output, whole);
      }
    }
    return {};
  }

  constexpr Vector<ExprId> make_loops(OperationId id, const Region& region) {
    const Surroundings around = surroundings(id);
    if (around.loops + state_.stage(id).loops.size() > max_loop_depth) {
      program_.fail({state_[id].name, " is inside more than ", max_loop_depth, " loops, counting ",
                     "those of its hosts; split less, or compute it further out"},
                    state_[id].where);
    }
    if (program_.failed()) {
      return {};
    }
    return LoopMaker(state_, nests_, id).run(region, around.copies);
  }

  /// What can be done only when all reads are known.
  constexpr void finish(OperationId id) {
    if (nests_[id].launch != OperationId::none) {
      nests_.device->choose_writers(state_, nests_, id);
    }
    for (int i = 0; state_[id].kind == OperationKind::scan && i < state_[id].outputs.size(); ++i) {
      const std::int64_t kept_steps = fold_time(id, i);
      if (kept_steps != 1) {  // A small buffer of one step is in registers as it is.
        carry_state(state_, nests_, id, i);
      }
    }
    for (const int position : state_.stage(id).settings) {
      if (const Call& call = state_.trace[position]; detail::prefetches(call.primitive)) {
        nests_[id].prefetches.push_back(
            {call.loops[0], make_prefetch(state_, nests_, reads_, call)});
      }
    }
  }

  /// Folds a scan's storage to the steps that it looks back on, and those that are read after it.
  /// Returns how many that makes, or 0 if it keeps all.
  constexpr std::int64_t fold_time(OperationId id, int position) {
    const Operation& scan = state_[id];
    const BufferId output = scan.outputs[position];
    std::int64_t steps = greatest_value(program_, scan.first_step);
    const Region after = wanted_of(id, output);
    if (!after.empty()) {
      const Interval kept{after[0].min, nests_[id].newest_step};
      steps = greater(steps, greatest_value(program_, extent_of(program_, kept)));
    }
    const Region whole = whole_region(program_, program_[output].shape);
    const bool is_in_place = advances_in_place(state_, nests_, reads_, id, position);
    for (const Reads& reads : reads_.of(state_.producer(scan.states[position].state))) {
      Region earlier;
      reads_.add_to(earlier, reads, {id, 1}, whole);
      const ExprId span =
          sub(program_, plus(program_, nests_[id].coordinates[0], 1), earlier[0].min);
      steps = is_in_place ? steps : greater(steps, greatest_value(program_, span));
    }
    const std::int64_t size = fold_size(program_, steps, scan.shape[0]);
    // Folding a few steps would save little, and cost each access a remainder.
    if (size == 0 || program_[output].storage == Storage::argument ||
        program_[scan.shape[0]].range.max <= size + 1) {
      return 0;
    }
    // A window that moves by whole buffers then never wraps, and its reads stay contiguous.
    const bool moves = !after.empty() && program_[after[0].min].has_locals;
    nests_[id].folds.push_back(
        {output, 0, size, moves ? linear(program_, after[0].min).offset : 0});
    return size;
  }

  constexpr void size_buffer(BufferId id, const Region& region, const Vector<ExprId>& multiples) {
    Buffer& buffer = program_[id];
    if (buffer.storage == Storage::argument) {
      return;
    }
    buffer.origin.truncate(0);
    buffer.extents.truncate(0);
    const Vector<ExprId> most = extents_of(id);
    for (int i = 0; i < region.size(); ++i) {
      ExprId extent = allocation_for(program_, region[i], most[i]);
      if (!multiples.empty()) {
        extent =
            mul(program_, AxisAlgebra::blocks_in(program_, extent, multiples[i]), multiples[i]);
      }
      buffer.extents.push_back(extent);
      buffer.origin.push_back(region[i].min);
    }
    if (state_.target.is_gpu() && multiples.empty()) {
      limit_outer_extents(buffer.extents, most);
    }
  }

  /// A tile keeps its constant extents even where the tensor is smaller, for the constant strides.
  /// Outside an extent that is not constant there are none to keep, and shared memory is scarce.
  constexpr void limit_outer_extents(Vector<ExprId>& extents, const Vector<ExprId>& most) {
    bool has_constant_stride = true;
    for (int i = extents.size() - 1; i >= 0; --i) {
      if (program_[extents[i]].op != Op::constant) {
        has_constant_stride = false;
      } else if (!has_constant_stride) {
        extents[i] = minimum(program_, extents[i], at_least_zero(program_, most[i]));
      }
    }
  }

  constexpr Surroundings surroundings(OperationId id) const {
    Surroundings around{0, 1};
    for (Site at = site_of(state_, id); at.stage != OperationId::none;
         at = site_of(state_, at.stage)) {
      around.loops += at.depth;
      for (int i = 0; i < at.depth; ++i) {
        const NestLoop& loop = nests_[at.stage].loops[i];
        around.copies *= loop.kind == LoopKind::unrolled ? program_[loop.extent].bits() : 1;
      }
    }
    return around;
  }

  ScheduleState& state_;
  Program& program_;
  Nests& nests_;
  Inliner expand_;
  ReadTable reads_;
};

}  // namespace weft::detail
