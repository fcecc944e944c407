// A kernel on every back end at once, so that one test of values serves them all.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <weft/jit.hpp>
#include <weft/weft.hpp>

namespace harness {

/// A plan's run-time kernels.
class RuntimeKernels {
 public:
  explicit RuntimeKernels(const weft::AnyPlan& plan);

  /// Runs each on `arguments`, from the same memory, and then `compiled`. Requires that all give
  /// the same numbers, or throw the same words.
  void compare_with(const std::function<void()>& compiled,
                    const std::vector<weft::AnyArgument>& arguments) const;

 private:
  std::vector<std::pair<std::string, weft::RuntimeKernel>> kernels_;
};

/// Is called as `compile(plan)` is.
template <weft::Plan P>
auto everywhere(const P& plan) {
  return [others = RuntimeKernels(plan)](const auto&... arguments) {
    others.compare_with([&] { weft::compile(P{})(arguments...); }, {arguments...});
  };
}

}  // namespace harness
