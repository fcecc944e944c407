// The choices that primitives take, and the switches of lowering.
#pragma once

#include <cstdint>

#include <weft/ir/stmt.hpp>
#include <weft/target/gpu.hpp>

namespace weft {

/// What a split does where its factor does not divide the extent.
enum class Tail : std::uint8_t {
  guard,          ///< Skips the iterations past the end.
  shift_inwards,  ///< Moves the last block back to end at the end, and computes its overlap again.
  round_up,       ///< Computes the last block whole, into storage that is made longer for it.
  masked,         ///< As `guard`, but a vectorized inner loop ends in one masked vector.
};

/// Where the memory of a stage comes from. On a CPU, `shared` and `warp` say nothing.
enum class MemoryScope : std::uint8_t {
  global,  ///< The workspace
  shared,  ///< One copy for each block of a GPU
  warp,    ///< One for each row of a block's threads along x
  local,   ///< One for each thread: the stack, from which the compiler may take it into registers
};

/// From `s.options()`, `compile<options>` or a `PassContext`. `lowering_switches` says what each
/// does.
struct LoweringOptions {
  bool vectorize = true;
  bool partition_loops = true;
  bool hoist_invariants = true;
  bool eliminate_common_subexpressions = true;
  bool merge_equivalent_terms = false;
  bool reuse_storage = true;
  bool remove_unit_loops = true;
  bool check_bounds = false;
  bool profile_loops = false;
  bool assume_no_aliasing = false;
  bool auto_schedule = false;
};

namespace detail {

struct LoweringSwitch {
  const char* name;
  bool LoweringOptions::* field;
  const char* meaning;
};

inline constexpr LoweringSwitch lowering_switches[] = {
    {"vectorize", &LoweringOptions::vectorize, "Covers vectorized loops with vectors."},
    {"partition_loops", &LoweringOptions::partition_loops,
     "Partitions loops into edges and a steady state."},
    {"hoist_invariants", &LoweringOptions::hoist_invariants,
     "Moves arithmetic out of the loops that do not affect it."},
    {"eliminate_common_subexpressions", &LoweringOptions::eliminate_common_subexpressions,
     "Computes once what neighbouring statements share."},
    {"merge_equivalent_terms", &LoweringOptions::merge_equivalent_terms,
     "Treats terms that algebra shows to be equal as common."},
    {"reuse_storage", &LoweringOptions::reuse_storage,
     "Lets tensors that are never in use together share a buffer."},
    {"remove_unit_loops", &LoweringOptions::remove_unit_loops, "Removes loops of extent 1."},
    {"check_bounds", &LoweringOptions::check_bounds, "Checks each index as the kernel runs."},
    {"profile_loops", &LoweringOptions::profile_loops, "Times each loop nest as the kernel runs."},
    {"assume_no_aliasing", &LoweringOptions::assume_no_aliasing,
     "Takes it on trust that no output overlaps another argument."},
    {"auto_schedule", &LoweringOptions::auto_schedule,
     "Schedules whatever the plan has left unscheduled."},
};

static_assert(sizeof(lowering_switches) / sizeof(LoweringSwitch) == sizeof(LoweringOptions));

inline constexpr const char* tail_names[] = {"guard", "shift_inwards", "round_up", "masked"};
inline constexpr const char* scope_names[] = {"global", "shared", "warp", "local"};

/// By the number of the `gpu::Index`, which is what a trace holds.
inline constexpr LoopKind bound_kinds[] = {
    LoopKind::block_x,  LoopKind::block_y,  LoopKind::block_z,       LoopKind::thread_x,
    LoopKind::thread_y, LoopKind::thread_z, LoopKind::virtual_thread};

constexpr bool is_gpu_index(std::int64_t number) { return has_row(bound_kinds, number); }
constexpr LoopKind bound_kind(std::int64_t index) { return bound_kinds[index]; }

/// Begins the labels that lowering makes for itself.
inline constexpr const char* marker_prefix = "weft.";

// The pragmas that lowering acts on.
inline constexpr const char* unroll_pragma = "auto_unroll_max_step";
inline constexpr const char* partition_pragma = "partition";
/// On any loop of a sum: how many additions go between two carries, or 0 for no carries.
inline constexpr const char* carry_pragma = "carry_every";
/// On the loop of some double buffers: how many buffers each has instead of two.
inline constexpr const char* pipeline_pragma = "pipeline_stages";
/// How many blocks of a launch its registers must leave room for, on one multiprocessor.
inline constexpr const char* resident_blocks_pragma = "resident_blocks";

}  // namespace detail
}  // namespace weft
