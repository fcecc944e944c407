// Implements `evaluate`: runs a module on the virtual machine with no optimization, and with each
// operator computed by the reference evaluator.
#pragma once

#include <utility>
#include <vector>

#include <weft/graph/extend/custom.hpp>
#include <weft/graph/passes/passes.hpp>
#include <weft/graph/run/arguments.hpp>
#include <weft/graph/run/assemble.hpp>
#include <weft/graph/run/evaluate.hpp>
#include <weft/graph/run/machine.hpp>
#include <weft/graph/run/reference.hpp>

namespace weft::graph {
namespace detail {

inline Module annotated_for(Module module, const std::vector<Value>& arguments) {
  const Expr& main = module.function();
  std::vector<std::pair<Expr, Expr>> annotated;
  for (std::size_t i = 0; i < std::min(arguments.size(), main.parameters().size()); ++i) {
    const Expr& parameter = main.parameters()[i];
    if (parameter.annotation().kind() == TypeKind::unknown &&
        arguments[i].kind() == ValueKind::tensor) {
      annotated.emplace_back(
          parameter,
          with_span(var(parameter.name(), arguments[i].tensor().type()), parameter.span()));
    }
  }
  module.replace({"main", annotated.empty() ? main : graph::substitute(main, annotated)});
  return module;
}

}  // namespace detail

WEFT_API Value evaluate(const Module& module, const std::vector<Value>& arguments) {
  using namespace detail;
  register_passes();
  const Module typed =
      reachable_part(infer_types(flatten_custom_ops(annotated_for(module, arguments))));
  const std::vector<Value> all = ArgumentChecker(typed).check(arguments);
  Program program = assemble(typed);
  ReferenceKernels kernels;
  for (Operation& operation : program.operations) {
    if (operation.needs_kernel()) {
      operation.run = kernels.runner(operation);
    }
  }
  return within_memory({"run the program"}, [&] { return Machine(program, nullptr).run(all); });
}

}  // namespace weft::graph
