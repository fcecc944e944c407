// Wraps the interpreter as a `RuntimeKernel`.
#pragma once

#include <memory>

#include <weft/module/structure.hpp>
#include <weft/runtime/interpret/gpu_interpreter.hpp>
#include <weft/runtime/interpret/interpret.hpp>
#include <weft/support/subnormals.hpp>

namespace weft::detail {

class InterpreterBackend : public EvaluatingBackend {
 public:
  explicit InterpreterBackend(const ir::Function& function)
      : EvaluatingBackend(HandleAccess::of(function)->program.copy(),
                          HandleAccess::of(function)->code),
        target_(function.target()) {
    if (!target_.is_gpu()) {
      check_externals_bound(*HandleAccess::of(function));
    }
  }

  void run(const c::Tensor* arguments, std::byte* /*workspace*/,
           const Scheduler& /*scheduler*/) const override {
    const SubnormalsKept kept;
    if (target_.is_gpu()) {
      GpuInterpreter(program(), function(), arguments, target_).execute(function().body);
    } else {
      Interpreter(program(), function(), arguments).execute(function().body);
    }
  }

 private:
  Target target_;
};

}  // namespace weft::detail

namespace weft {

WEFT_API RuntimeKernel interpret(const AnyPlan& plan, const Target& target) {
  return RuntimeKernel(std::make_shared<detail::InterpreterBackend>(lower(plan, target).only()));
}

WEFT_API RuntimeKernel interpret(const Module& module) {
  detail::verify_finished(module);
  return RuntimeKernel(std::make_shared<detail::InterpreterBackend>(module.only()));
}

}  // namespace weft
