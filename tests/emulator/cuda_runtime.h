// The shim: what emitted CUDA uses of the language and of the runtime, for a C++ compiler.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>

#include <utility>

#include "machine.hpp"

#define __global__ __attribute__((visibility("default")))
#define __device__
#define __host__
#define __shared__ __attribute__((visibility("default")))
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx emulator::position.thread
#define blockIdx emulator::position.block
#define blockDim emulator::position.threads

struct alignas(8) uint2 {
  uint32_t x, y;
};
struct alignas(16) uint4 {
  uint32_t x, y, z, w;
};

template <class T>
T __ldg(const T* address) {
  return *address;
}

template <class T>
T __shfl_sync(uint32_t mask, T value, int lane) {
  T result;
  emulator::shuffle(mask, &value, &result, sizeof value, lane);
  return result;
}

inline void __syncthreads() { emulator::wait_for_block(); }
inline void __syncwarp(uint32_t mask) { emulator::wait_for_warp(mask); }
inline void __trap() { emulator::fault("the kernel has trapped"); }
inline size_t __cvta_generic_to_shared(const void* p) { return emulator::shared_address(p); }

namespace emulator {

/// An `asm` statement is rewritten as a call of this.
template <class... Operands>
void ptx(const char* instruction, const Operands&... operands) {
  execute(instruction, {&operands...});
}

template <class... Parameters>
Entry entry_of(void (*)(Parameters...)) {
  return [](void* kernel, void** arguments) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      ((void (*)(Parameters...))kernel)(*(Parameters*)arguments[I]...);
    }(std::index_sequence_for<Parameters...>{});
  };
}

}  // namespace emulator

typedef emulator::Status cudaError_t;
typedef struct CUstream_st* cudaStream_t;
constexpr cudaError_t cudaSuccess = emulator::success;
constexpr cudaError_t cudaErrorMemoryAllocation = emulator::out_of_memory;
enum cudaDeviceAttr { cudaDevAttrPageableMemoryAccess = 88, cudaDevAttrMaxSharedMemoryPerBlockOptin = 97 };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };

struct dim3 : emulator::Size {
  dim3(unsigned x, unsigned y, unsigned z) : Size{x, y, z} {}
};

enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice = 2 };

struct cudaPointerAttributes {
  cudaMemoryType type;
  const void* devicePointer;
};

inline void cudaGetDevice(int* device) { *device = 0; }
inline void cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) { *value = emulator::attribute(which); }
inline const char* cudaGetErrorString(cudaError_t error) { return emulator::describe(error); }
inline cudaError_t cudaMallocAsync(void** p, size_t bytes, cudaStream_t) { return emulator::allocate(p, bytes); }
inline cudaError_t cudaFreeAsync(void* p, cudaStream_t) { return emulator::release(p); }

inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* p) {
  attributes->type = emulator::is_on_device(p) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  attributes->devicePointer = emulator::is_on_device(p) ? p : nullptr;
  return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute, int bytes) {
  return emulator::grant_shared((void*)kernel, bytes);
}

template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel* kernel, dim3 blocks, dim3 threads, void** arguments, size_t shared_bytes, cudaStream_t) {
  return emulator::launch(emulator::entry_of(kernel), (void*)kernel, blocks, threads, shared_bytes, arguments);
}
