// Runs operations from their definitions, with no schedule and no compiler.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <weft/graph/run/operation.hpp>
#include <weft/graph/run/scalar_formula.hpp>
#include <weft/runtime/interpret/interpret.hpp>

namespace weft::graph::detail {

/// For one thread.
class ReferenceKernels {
 public:
  /// What can be the operation's `run`.
  Operation::Run runner(const Operation& operation) {
    const auto [known, is_new] = runners_.try_emplace(operation.key());
    if (is_new) {
      known->second = new_runner(operation);
    }
    return known->second;
  }

  std::vector<Tensor> compute(const Operation& operation, std::vector<Tensor> arguments) {
    const std::vector<Tensor> outputs =
        mapped(operation.outputs_for(arguments), [](const Type& type) { return allocate(type); });
    arguments.insert(arguments.end(), outputs.begin(), outputs.end());
    runner(operation)(arguments, {});
    return outputs;
  }

 private:
  static Operation::Run new_runner(const Operation& operation) {
    if (const std::shared_ptr<ScalarFormula> formula = ScalarFormula::of(operation)) {
      return [formula](const std::vector<Tensor>& arguments, const Workspace& /*workspace*/) {
        formula->run(arguments);
      };
    }
    using Kernels = std::map<std::vector<std::int64_t>, RuntimeKernel>;
    return [kernels = std::make_shared<Kernels>(), function = operation.function,
            count = operation.inputs.size()](const std::vector<Tensor>& arguments,
                                             const Workspace& /*workspace*/) {
      const std::vector<std::int64_t> extents = all_extents(arguments);
      if (!kernels->contains(extents)) {
        const std::vector<Type> inputs = types_of(std::span(arguments).first(count));
        kernels->emplace(
            extents,
            reference([&](Schedule& s) { define_kernel(s, function, inputs); }, cpu::generic()));
      }
      kernels->at(extents).call(host_views(arguments));
    };
  }

  std::map<std::string, Operation::Run> runners_;
};

}  // namespace weft::graph::detail
