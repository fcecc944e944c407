// Declares `emit_cuda`, which turns a module for a GPU into a .cu file that needs nothing of
// Weft's.
#pragma once

#include <string>

#include <weft/module/module.hpp>
#include <weft/pass/lower.hpp>
#include <weft/target/gpu.hpp>

namespace weft {

/// One .cu file that nvcc builds alone: the kernels, and then the functions of `emit_c_header`,
/// which check a call and launch them. Throws unless all of the module is for GPUs.
std::string emit_cuda(const Module& module);
std::string emit_cuda(const AnyPlan& plan, const std::string& name = "kernel",
                      const Target& target = gpu::cuda());

namespace detail {

/// The first part of that file, which has no host code.
std::string emit_device_code(const Module& module);

/// The target with the highest compute capability among the functions. Throws if one is not for a
/// GPU.
Target gpu_target_of(const Module& module);

}  // namespace detail
}  // namespace weft
