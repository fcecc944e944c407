// The source text of the host runtime in an emitted .cu file. It checks a call, finds it a
// workspace, and launches kernels on the caller's stream.
#pragma once

#include <string_view>

namespace weft::detail::c {

inline constexpr std::string_view cuda_descriptor_declaration = R"(struct weft_kernel {
  int32_t traits;  // 2 if it assumes no aliasing
  int32_t parameter_count;
  const weft_parameter* parameters;
  int (*measure)(const weft_tensor* arguments, int64_t* bytes, char* message);
  cudaError_t (*run)(const weft_tensor* arguments, char* workspace, cudaStream_t stream);
};

)";

inline constexpr std::string_view cuda_call = R"(namespace weft_call {
namespace {

struct Grid {
  int64_t x, y, z;
};

int attribute(cudaDeviceAttr which) {
  int device = 0, value = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&value, which, device);
  return value;
}

// Each argument has the type of its parameter, or is a pointer that lacks only its const.
template <class Kernel, class... Arguments>
cudaError_t launch(Kernel* kernel, Grid blocks, dim3 threads, int64_t shared_bytes,
                   cudaStream_t stream, Arguments... arguments) {
  if (blocks.x <= 0 || blocks.y <= 0 || blocks.z <= 0) return cudaSuccess;
  if (shared_bytes > 48 << 10) {  // More than this must be asked for. If that fails, so does the launch.
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
  }
  void* pointers[] = {&arguments..., nullptr};
  const dim3 grid(unsigned(blocks.x), unsigned(blocks.y), unsigned(blocks.z));
  return cudaLaunchKernel(kernel, grid, threads, pointers, size_t(shared_bytes), stream);
}

int report(cudaError_t error, char* message) {
  if (error == cudaSuccess) return WEFT_OK;
  __builtin_snprintf(message, 1024, "CUDA: %s", cudaGetErrorString(error));
  return error == cudaErrorMemoryAllocation ? int(WEFT_ERROR_OUT_OF_MEMORY) : WEFT_ERROR_DEVICE;
}

int check_is_on_device(const char* name, const void* data, char* message) {
  cudaPointerAttributes attributes;
  if (const int status = report(cudaPointerGetAttributes(&attributes, data), message)) return status;
  if (attributes.devicePointer == data) return WEFT_OK;
  if (attributes.type == cudaMemoryTypeUnregistered && attribute(cudaDevAttrPageableMemoryAccess)) return WEFT_OK;
  return reject(WEFT_ERROR_LAYOUT, message, name, "the GPU cannot reach it; pass device memory");
}

// Checks and queues; or with `size`, only reports the workspace that the call would need.
template <int count>
int call(const weft_kernel& kernel, const weft_tensor* const (&given)[count], size_t* size,
         weft_cuda_context* context) {
  weft_cuda_context own = WEFT_CUDA_CONTEXT_INIT;
  context = context ? context : &own;
  if (context->version != WEFT_CUDA_INTERFACE_VERSION) return WEFT_ERROR_VERSION;
  char* message = context->message;
  View views[count];
  weft_tensor arguments[count];
  int64_t parts[2];
  if (const int status = measure(kernel, given, views, arguments, parts, message)) return status;
  const int64_t bytes = parts[0] == 0 ? 0 : lesser(parts[0], max_bytes) + 63;
  if (size) {
    *size = size_t(bytes);
    return WEFT_OK;
  }
  void* workspace = context->workspace;
  int status = check_workspace(workspace, context->workspace_bytes, bytes, message);
  if (!status) status = check_memory(kernel, views, workspace, bytes, message);
  for (int i = 0; i < count && !status; ++i) {
    if (views[i].empty) continue;
    status = check_is_on_device(kernel.parameters[i].name, arguments[i].data, message);
  }
  if (!status && workspace && bytes > 0) status = check_is_on_device("workspace", workspace, message);
  const cudaStream_t stream = static_cast<cudaStream_t>(context->stream);
  const bool allocates = !workspace && bytes > 0;
  if (!status && allocates) status = report(cudaMallocAsync(&workspace, size_t(bytes), stream), message);
  if (status) return status;
  char* start = static_cast<char*>(workspace) + -uintptr_t(workspace) % 64;
  status = report(kernel.run(arguments, start, stream), message);
  if (allocates) cudaFreeAsync(workspace, stream);
  return status;
}

}  // namespace
}  // namespace weft_call

)";

}  // namespace weft::detail::c
