// Gradient: reverse-mode automatic differentiation of a first-order graph.
//
//   def @main(%x) { exp(%x) }     →     def @main(%x) {
//                                         %0 = exp(%x);
//                                         (%0, (gradient(%x, ones_like(%0), gradient_of="exp"),))
//                                       }
//
// Calls are inlined first. The nodes are then visited from the result backwards, so that each
// adjoint is complete before it is passed to the node's operands. A call of `gradient` is derived
// from the operator's own definition, so the two cannot disagree. The gradient of an `if` is a
// second `if`, so the branch that was not taken is never computed.
#pragma once

#include <string>
#include <vector>

#include <weft/pass/pass.hpp>

namespace weft::graph {

/// Makes `@main` give `(result, (gradients...))`: those of the sum of all floats in its result,
/// with respect to the named parameters; with no names, to all that are tensors of floats.
struct Gradient : Pass {
  explicit Gradient(std::vector<std::string> parameters = {});
};

}  // namespace weft::graph
