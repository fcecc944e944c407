// Calls the C function of an emitted .cu, once that has been built as a shared library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <weft/cuda.hpp>
#include <weft/runtime/optional_library.hpp>

namespace gpu_plans {

/// Of a function named `kernel` that takes three tensors.
class Launcher {
 public:
  struct Tensor {
    const void* data;
    std::vector<std::int64_t> extents;
  };

  explicit Launcher(const std::filesystem::path& path) : library_("the export", {path}, "") {}

  /// Returns the message of its error, or nothing.
  std::string operator()(const Tensor& a, const Tensor& b, const Tensor& c) const {
    const CTensor tensors[] = {described(a), described(b), described(c)};
    Context context;
    return function_(&tensors[0], &tensors[1], &tensors[2], &context) == 0
               ? ""
               : "error: " + std::string(context.message);
  }

 private:
  using CTensor = weft::detail::c::Tensor;

  /// `weft_cuda_context`
  struct Context {
    std::int32_t version = 1;
    void* stream = nullptr;
    void* workspace = nullptr;
    std::size_t workspace_bytes = 0;
    char message[1024]{};
  };

  static CTensor described(const Tensor& tensor) {
    return {const_cast<void*>(tensor.data), weft::detail::c::code_of(weft::DataType::float32),
            static_cast<std::int32_t>(tensor.extents.size()), tensor.extents.data(), nullptr};
  }

  weft::detail::OptionalLibrary library_;
  int (*function_)(const CTensor*, const CTensor*, const CTensor*, Context*) = library_["kernel"];
};

}  // namespace gpu_plans
