// The base of the back ends that evaluate IR instead of running compiled code: the interpreter, the
// reference, and the host side of a GPU kernel.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <weft/module/nodes.hpp>
#include <weft/runtime/interpret/evaluator.hpp>
#include <weft/runtime/kernel.hpp>

namespace weft::detail {

/// It has its own memory, and so needs no workspace.
class EvaluatingBackend : public Backend {
 public:
  /// Requires: nothing adds to `program` from now on.
  EvaluatingBackend(std::shared_ptr<const Program> program, Function function)
      : program_(std::move(program)), function_(std::move(function)) {
    for (const Parameter& each : function_.parameters) {
      parameters_.push_back({each.name.view(), each.kind, each.type, each.extents.size(),
                             has_free_last_stride(each), each.alignment, each.offset});
    }
  }

  std::span<const ParameterInfo> parameters() const override { return parameters_; }

  ScratchNeeds measure(const c::Tensor* arguments) const override {
    Evaluator(*program_).begin_call(function_, arguments);
    return {0, 0};
  }

 protected:
  const Program& program() const { return *program_; }
  const Function& function() const { return function_; }

 private:
  std::shared_ptr<const Program> program_;
  Function function_;
  std::vector<ParameterInfo> parameters_;
};

/// The address of the element that is number `position` in row-major order.
inline std::byte* element_address(const c::Tensor& tensor, Type type, std::int64_t position) {
  std::int64_t offset = 0;
  for (int i = tensor.rank - 1; i >= 0; --i) {
    offset += position % tensor.extents[i] * tensor.strides[i];
    position /= tensor.extents[i];
  }
  return static_cast<std::byte*>(tensor.data) + (offset * size_of(type));
}

}  // namespace weft::detail
