// Lowering from end to end, and the one table of passes.
#pragma once

#include <weft/ir/function.hpp>
#include <weft/lower/checks/check_bounds.hpp>
#include <weft/lower/checks/check_overflow.hpp>
#include <weft/lower/checks/signature.hpp>
#include <weft/lower/math/expand.hpp>
#include <weft/lower/math/promote_halves.hpp>
#include <weft/lower/nest/assemble.hpp>
#include <weft/lower/nest/infer_bounds.hpp>
#include <weft/lower/optimize/bind_extents.hpp>
#include <weft/lower/optimize/bind_shared.hpp>
#include <weft/lower/optimize/block_periodic_loops.hpp>
#include <weft/lower/optimize/common_subexpressions.hpp>
#include <weft/lower/optimize/contract_multiply_adds.hpp>
#include <weft/lower/optimize/equivalent_terms.hpp>
#include <weft/lower/optimize/hoist_branches.hpp>
#include <weft/lower/optimize/hoist_divisions.hpp>
#include <weft/lower/optimize/partition.hpp>
#include <weft/lower/optimize/pin_coordinates.hpp>
#include <weft/lower/optimize/profile_loops.hpp>
#include <weft/lower/optimize/settle_loops.hpp>
#include <weft/lower/storage/flatten.hpp>
#include <weft/lower/storage/plan_storage.hpp>
#include <weft/lower/storage/reuse_storage.hpp>
#include <weft/lower/vector/accesses/transpose_blocks.hpp>
#include <weft/lower/vector/extremum_trees.hpp>
#include <weft/lower/vector/integers/prepare_integers.hpp>
#include <weft/lower/vector/select_instructions.hpp>
#include <weft/lower/vector/vectorize.hpp>

namespace weft::detail {

/// The schedule as plain loops over tensors, before any pass.
constexpr Function make_function(ScheduleState& state, const DeviceLowering* device) {
  Function function;
  function.form = Form::tensors;
  function.assumes_no_aliasing = state.options.assume_no_aliasing;
  if (state.program.failed()) {
    return function;
  }
  if (state.target.is_gpu() && state.options.profile_loops) {
    state.program.fail({"profile_loops times the host's loops; on a GPU, use NVIDIA's profilers"});
  }
  make_signature(state, function);
  if (!state.program.failed()) {
    function.body = assemble_variants(state, device);
  }
  return function;
}

struct PassInput {
  Program& program;
  Function& function;
  const Target& target;
  const DeviceLowering* device;  ///< Used only if the target is a GPU
  InstructionSets compiler_sets = instruction_sets_of(target);  ///< That the back end can spell

  constexpr Repertoire repertoire() const { return {instruction_sets_of(target), compiler_sets}; }
};

template <StmtId (*pass)(Program&, StmtId)>
constexpr void on_body(const PassInput& in) {
  in.function.body = pass(in.program, in.function.body);
}

template <StmtId (DeviceLowering::*pass)(Program&, StmtId) const>
constexpr void on_device(const PassInput& in) {
  in.function.body = (in.device->*pass)(in.program, in.function.body);
}

/// The level of a pass that correctness needs.
inline constexpr int essential = -1;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are the columns of a table.
struct LoweringPass {
  const char* name;
  int level;  ///< The lowest level of optimisation at which it runs
  void (*run)(const PassInput&);
  bool LoweringOptions::* option = nullptr;  ///< If there is one, it runs only with that on.
  bool changes_buffers = false;              ///< Other passes only add nodes.
  int next_phase = -1;                       ///< Of the users' passes that follow it
  bool is_for_gpu = false;                   ///< It is skipped for any other target.

  constexpr bool is_wanted(const LoweringOptions& options) const {
    return option == nullptr || options.*option;
  }
};

constexpr LoweringPass for_gpu(LoweringPass pass) {
  pass.is_for_gpu = true;
  return pass;
}

inline constexpr LoweringPass lowering_passes[] = {
    {"remove_unit_loops", 1, on_body<remove_unit_loops>, &LoweringOptions::remove_unit_loops},
    {"serialize_inner_loops", essential,
     [](const PassInput& in) {
       in.function.body = serialize_inner_loops(in.program, in.function.body);
     }},
    for_gpu({"keep_fragments", essential, on_device<&DeviceLowering::keep_fragments>}),
    {.name = "reuse_storage",
     .level = 1,
     .run = on_body<reuse_storage>,
     .option = &LoweringOptions::reuse_storage,
     .changes_buffers = true},
    {.name = "plan_storage",
     .level = essential,
     .run =
         [](const PassInput& in) {
           if (in.target.is_gpu()) {
             in.device->plan_storage(in.program, in.function.body);
           }
           plan_storage(in.program, in.function);
         },
     .changes_buffers = true},
    for_gpu(
        {"check_limits", essential,
         [](const PassInput& in) { in.device->check_limits(in.program, in.target, in.function); }}),
    for_gpu({"place_barriers", essential, on_device<&DeviceLowering::place_barriers>}),
    {"check_overflow", essential,
     [](const PassInput& in) { check_overflow(in.program, in.function); }},
    {"check_bounds", 0,
     [](const PassInput& in) { in.function.body = check_bounds(in.program, in.function); },
     &LoweringOptions::check_bounds},
    {"profile_loops", 0, on_body<profile_loops>, &LoweringOptions::profile_loops},
    {"flatten", essential, on_body<flatten>},
    {"bind_extents", essential,
     [](const PassInput& in) {
       if (in.program.has_casts()) {
         on_body<bind_extents>(in);
       }
     }},
    {"pin_coordinates", essential,
     [](const PassInput& in) {
       if (in.target.has_fma && in.program.has_casts()) {
         on_body<pin_coordinates>(in);
       }
     }},
    for_gpu(
        {"inject_virtual_threads", essential, on_device<&DeviceLowering::inject_virtual_threads>}),
    for_gpu(
        {"pair_stores", 2, on_device<&DeviceLowering::pair_stores>, &LoweringOptions::vectorize}),
    {.name = "expand_markers",
     .level = essential,
     .run =
         [](const PassInput& in) {
           if (in.program.has_label_starting(marker_prefix)) {
             in.function.body = expand_markers(in.program, in.function.body);
           }
           in.function.form = Form::scalars;
         },
     .next_phase = 0},
    {"partition_loops", 2, on_body<partition_loops>, &LoweringOptions::partition_loops},
    {"merge_equivalent_terms", 0, on_body<merge_equivalent_terms>,
     &LoweringOptions::merge_equivalent_terms},
    {"prepare_integers", 2,
     [](const PassInput& in) {
       if (!in.target.is_gpu() && in.target.vector_bytes > 0 &&
           in.program.has_any_type(integer_data)) {
         in.function.body = prepare_integers(in.program, in.function.body);
       }
     },
     &LoweringOptions::vectorize},
    {"hoist_invariants", 2, on_body<hoist_invariants>, &LoweringOptions::hoist_invariants},
    {.name = "eliminate_common_subexpressions",
     .level = 2,
     .run = on_body<eliminate_common_subexpressions>,
     .option = &LoweringOptions::eliminate_common_subexpressions,
     .next_phase = 1},
    {"widen_halves", essential, on_body<promote_halves>},
    {"vectorize", 1,
     [](const PassInput& in) {
       in.function.body =
           Vectorizer(in.program, in.function, in.target, in.device).visit(in.function.body);
       in.function.form = Form::vectors;
     },
     &LoweringOptions::vectorize},
    {"serialize_vector_loops", essential,
     [](const PassInput& in) {
       if (in.function.form != Form::vectors) {
         in.function.body = serialize_vector_loops(in.program, in.function.body);
         in.function.form = Form::vectors;
       }
     }},
    {"hoist_branches", 2, on_body<hoist_branches>},
    for_gpu({"select_tile_instructions", 1,
             [](const PassInput& in) {
               in.function.body = in.device->select_tile_instructions(in.program, in.function.body);
             }}),
    {"transpose_blocks", 2,
     [](const PassInput& in) {
       if (!in.target.is_gpu()) {
         in.function.body = transpose_blocks(in.program, in.target, in.function.body);
       }
     }},
    {.name = "hoist_divisions",
     .level = 2,
     .run = on_body<hoist_divisions>,
     .option = &LoweringOptions::hoist_invariants,
     .next_phase = 2},
    {"contract_multiply_adds", 1,
     [](const PassInput& in) {
       if (in.target.has_fma) {
         in.function.body = contract_multiply_adds(in.program, in.function.body);
       }
     }},
    {.name = "select_instructions",
     .level = essential,
     .run =
         [](const PassInput& in) {
           const Repertoire repertoire = in.repertoire();
           in.function.body = regroup_extrema(in.program, repertoire, in.function.body);
           select_instructions(in.program, repertoire, in.function);
         },
     .changes_buffers = true},
    {.name = "expand",
     .level = essential,
     .run =
         [](const PassInput& in) {
           in.function.body = expand(in.program, in.target, in.function.body);
           expand_invariants(in.program, in.target, in.function);
           // Casts of halves have become integer casts, or instructions that the compiler may lack.
           if (has_halves(in.program)) {
             select_instructions(in.program, in.repertoire(), in.function);
           }
         },
     .changes_buffers = true},
    {"block_periodic_loops", 2,
     [](const PassInput& in) {
       if (!in.target.is_gpu() && in.program.has_carries()) {
         on_body<block_periodic_loops>(in);
       }
     }},
    {.name = "bind_shared",
     .level = essential,
     .run =
         [](const PassInput& in) {
           in.function.body = bind_shared(in.program, in.function.body);
           in.function.form = Form::finished;
           if (in.target.is_gpu()) {
             in.device->check_kernel_arguments(in.program, in.target, in.function.body);
           }
         },
     .next_phase = 3},
};

/// Runs the table with no manager, as constant evaluation must.
/// Requires: the target is a CPU, and the state has not been lowered before.
constexpr Function lower_schedule(ScheduleState& state, InstructionSets compiler_sets) {
  Function function = make_function(state, nullptr);
  for (const LoweringPass& pass : lowering_passes) {
    if (!pass.is_for_gpu && !state.program.failed() && pass.is_wanted(state.options)) {
      pass.run({state.program, function, state.target, nullptr, compiler_sets});
    }
  }
  return function;
}

}  // namespace weft::detail
