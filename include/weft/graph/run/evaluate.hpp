// Declares `evaluate`, the graph interpreter, which needs no compiler.
#pragma once

#include <concepts>
#include <vector>

#include <weft/graph/module.hpp>
#include <weft/graph/value.hpp>

namespace weft::graph {

/// Checks the types of the module, and runs `@main`. Each operator is computed as `reference` does
/// it. A parameter with no annotation takes the type of its argument, if that is a tensor.
Value evaluate(const Module& module, const std::vector<Value>& arguments);

template <std::convertible_to<Value>... Arguments>
Value evaluate(const Module& module, const Arguments&... arguments) {
  return evaluate(module, std::vector<Value>{Value(arguments)...});
}

}  // namespace weft::graph
