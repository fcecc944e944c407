// Wraps the reference evaluator as a `RuntimeKernel`.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <weft/lower/checks/signature.hpp>
#include <weft/pass/applied_plan.hpp>
#include <weft/runtime/interpret/definitions.hpp>
#include <weft/runtime/interpret/interpret.hpp>
#include <weft/support/subnormals.hpp>

namespace weft::detail {

class ReferenceBackend : public EvaluatingBackend {
 public:
  /// `state` lives as long as `program` does.
  ReferenceBackend(std::shared_ptr<const Program> program, Function signature,
                   const ScheduleState& state, Vector<OperationId> operations)
      : EvaluatingBackend(std::move(program), std::move(signature)),
        state_(state),
        operations_(std::move(operations)) {}

  void run(const c::Tensor* arguments, std::byte* /*workspace*/,
           const Scheduler& /*scheduler*/) const override {
    const SubnormalsKept kept;
    Reference reference(program(), function(), arguments);
    for (const KernelArgument& argument : state_.arguments) {
      reference.share_view(argument.replaces, argument.tensor);
    }
    for (const OperationId id : operations_) {
      if (state_[id].kind != OperationKind::derived) {
        reference.compute(state_[id], steps_of(id));
      }
    }
    for (const Parameter& parameter : function().parameters) {
      if (is_written(parameter.kind)) {
        reference.write_out(parameter);
      }
    }
  }

 private:
  std::vector<const Operation*> steps_of(OperationId scan) const {
    std::vector<const Operation*> steps;
    for (int i = 0; state_[scan].kind == OperationKind::scan && i < operations_.size(); ++i) {
      if (const Operation& step = state_[operations_[i]];
          step.scan == scan && step.kind == OperationKind::compute) {
        steps.push_back(&step);
      }
    }
    return steps;
  }

  const ScheduleState& state_;
  Vector<OperationId> operations_;
};

}  // namespace weft::detail

namespace weft {

WEFT_API RuntimeKernel reference(const AnyPlan& plan, const Target& target) {
  using namespace detail;
  const AppliedPlan applied(plan, target);
  Function signature;
  Vector<OperationId> operations = make_signature(applied.state(), signature);
  return RuntimeKernel(std::make_shared<ReferenceBackend>(applied.program(), std::move(signature),
                                                          applied.state(), std::move(operations)));
}

}  // namespace weft
