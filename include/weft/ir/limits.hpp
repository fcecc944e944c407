// How large a plan may be. Passes recurse, so these limits are what bounds their stack.
#pragma once

#include <cstdint>

#include <weft/support/text.hpp>

namespace weft::detail {

inline constexpr int max_stages = 16'384;
inline constexpr int max_rank = 32;

/// Operations on the longest path through an expression, once stages are inlined.
inline constexpr int max_expression_depth = 4096;

/// Different reads of inlined stages, in a whole plan. A chain of stencils multiplies them.
inline constexpr int max_inlined_reads = 1 << 16;

/// Loops around one statement, including those of the stages that it is computed at.
inline constexpr int max_loop_depth = 64;

/// The most buffers that a software pipeline goes round.
inline constexpr int max_pipeline_stages = 8;

/// Splits and fusions of one stage.
inline constexpr int max_reshapes = 64;

/// Statements around one statement. Each loop can bring guards, an allocation and a block.
inline constexpr int max_statement_depth = 8 * max_loop_depth;

/// Copies of a stage's body that unrolling makes.
inline constexpr std::int64_t max_unrolled_copies = 1024;

/// A vectorized loop of greater extent is treated like one whose extent is not a constant.
inline constexpr std::int64_t max_rigid_lanes = 256;

/// A vectorized loop this short is only a few vectors, so it is guarded rather than shortened or
/// partitioned.
inline constexpr std::int64_t short_vector_loop = 64;

/// The most channels that are unrolled and stored together. Each takes a shuffle of every other.
inline constexpr int most_channels = 8;

/// All of a kernel's stack buffers together take no more than this, on any one thread.
inline constexpr std::int64_t max_stack_bytes = std::int64_t{32} << 10;

/// A function's statements and the nodes of their expressions, counted as back ends walk them: as
/// trees.
inline constexpr std::int64_t max_function_size = std::int64_t{1} << 21;

constexpr Text function_too_large() {
  return {"the lowered program has more than ", max_function_size, " nodes, counting unrolled ",
          "copies; inline or unroll less, or split the pipeline"};
}

}  // namespace weft::detail
