// Declares the passes on graphs. Each is also registered under the name of its class.
#pragma once

#include <cstdint>
#include <string_view>

#include <weft/graph/module.hpp>
#include <weft/graph/text/text.hpp>
#include <weft/pass/pass.hpp>
#include <weft/target/target.hpp>

namespace weft::graph {

/// Gives each node its checked type, and each variable and function its annotation.
struct InferType : Pass {
  InferType();
};

/// Gives each node its place in the module's printed text.
struct AnnotateSpans : Pass {
  AnnotateSpans();
};

/// Binds each node that is no variable, global, constructor or constant to a `let`.
struct ToANormalForm : Pass {
  ToANormalForm();
};

/// Puts the value of each `let` in the place of its variable, unless that would move it into a
/// function or a branch.
struct ToGraphNormalForm : Pass {
  ToGraphNormalForm();
};

/// Computes what depends only on constants.
struct FoldConstant : Pass {
  FoldConstant();
};

/// Removes each `let` whose variable is not needed, unless it may fail.
struct DeadCodeElimination : Pass {
  DeadCodeElimination();
};

/// Removes the functions that `@main` does not need.
struct RemoveUnusedFunctions : Pass {
  RemoveUnusedFunctions();
};

/// Replaces a node by an equal one that has been computed already.
struct EliminateCommonSubexpr : Pass {
  EliminateCommonSubexpr();
};

// For these two, `limit` counts a kernel's inputs and its output. 0 or less is no limit. The
// default is the option `graph.argument_limit`.

/// Gathers operator calls into functions that are marked `Primitive=1`, of which each is a kernel.
struct FuseOps : Pass {
  FuseOps();
  explicit FuseOps(std::int64_t limit);
};

/// Cuts each concatenation that has too many inputs into chunks, each behind `stop_fusion`.
struct SplitArgs : Pass {
  SplitArgs();
  explicit SplitArgs(std::int64_t limit);
};

/// Leaves a module in which no function is polymorphic, and none is a value.
struct Defunctionalization : Pass {
  Defunctionalization();
};

/// The most arguments that `build` gives a kernel for `target`.
constexpr std::int64_t argument_limit(const Target& target) {
  // On a GPU, that leaves each tensor room for its pointer and a few extents and strides. On a CPU
  // the work of checking a call grows with the square of the number.
  return target.is_gpu() ? target.device.argument_bytes / 64 : 64;
}

/// Runs a registered pass, and first those that it requires.
Module run_pass(std::string_view name, const Module& module);

namespace detail {

Module infer_types(const Module& module);

bool register_passes();
/// Contexts and `get_pass` need the names before any function of this layer has been called.
inline const bool passes_are_registered = register_passes();

}  // namespace detail
}  // namespace weft::graph
