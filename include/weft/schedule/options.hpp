// The choices that primitives take, and the switches of lowering.
#pragma once

#include <cstdint>

namespace weft {

/// What a split does where its factor does not divide the extent.
enum class Tail : std::uint8_t {
  guard,          ///< Skips the iterations past the end.
  shift_inwards,  ///< Moves the last block back to end at the end, and computes its overlap again.
  round_up,       ///< Computes the last block whole, into storage that is made longer for it.
  masked,         ///< As `guard`, but a vectorized inner loop ends in one masked vector.
};

/// Where the memory of a stage comes from. `shared` and `warp` exist on GPUs only.
enum class MemoryScope : std::uint8_t {
  global,  ///< The workspace
  shared,
  warp,
  local,  ///< The stack, from which the C++ compiler may take it into registers
};

/// From `s.options()`. None changes a result.
struct LoweringOptions {
  bool partition_loops = true;
  bool hoist_invariants = true;
  bool eliminate_common_subexpressions = true;  ///< Those that statements share
  bool reuse_storage = true;
  /// Each access checks its indices, and ends the program if one is out of range.
  bool check_bounds = false;
};

namespace detail {

inline constexpr const char* tail_names[] = {"guard", "shift_inwards", "round_up", "masked"};
inline constexpr const char* scope_names[] = {"global", "shared", "warp", "local"};

/// Begins the labels that lowering makes for itself.
inline constexpr const char* marker_prefix = "weft.";

// The pragmas that lowering acts on.
inline constexpr const char* unroll_pragma = "auto_unroll_max_step";
inline constexpr const char* partition_pragma = "partition";

}  // namespace detail
}  // namespace weft
