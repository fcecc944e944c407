// Assembles a .cu file: the preamble and the kernels, and then the host code that checks a call and
// launches them.
#pragma once

#include <string>

#include <weft/emit/c_checks.hpp>
#include <weft/emit/c_functions.hpp>
#include <weft/emit/cuda/emit_cuda.hpp>
#include <weft/emit/cuda/function.hpp>
#include <weft/emit/cuda/launcher.hpp>

namespace weft::detail {

WEFT_API Target gpu_target_of(const Module& module) {
  Target latest;
  for (const ir::Function& function : module) {
    const Target& target = function.target();
    if (!target.is_gpu()) {
      throw_error({"function ", function.name(), " is for a CPU; lower its plan for gpu::cuda()"});
    }
    if (target.device.compute_capability > latest.device.compute_capability) {
      latest = target;
    }
  }
  return latest;
}

/// Refuses the names that CUDA's headers declare in the global namespace.
inline void check_cuda_names(const Module& module) {
  constexpr std::string_view taken =
      " cospi cyl_bessel_i0 cyl_bessel_i1 dim3 erfcinv erfcx erfinv fdivide llmax llmin max min "
      "norm norm3d norm4d"
      " normcdf normcdfinv rcbrt rhypot rnorm rnorm3d rnorm4d rsqrt sincospi sinpi ullmax ullmin "
      "umax umin"
      " char uchar short ushort int uint long ulong longlong ulonglong float double ";
  for (const ir::Function& function : module) {
    const std::string& name = function.name();
    // A maths function has a float version that ends in f, and a type has vectors such as int4.
    const bool has_suffix = std::string_view("f1234").find(name.back()) != std::string_view::npos;
    const auto is_taken = [&](const std::string& word) {
      return taken.find(' ' + word + ' ') != std::string_view::npos;
    };
    const bool is_variant = has_suffix && is_taken(name.substr(0, name.size() - 1));
    const bool is_runtime_name =
        name.starts_with("cuda") && name.size() > 4 && name[4] >= 'A' && name[4] <= 'Z';
    if (is_taken(name) || is_variant || is_runtime_name) {
      throw_error({"CUDA has a claim on the name ", name, "; give the function another"});
    }
  }
}

WEFT_API std::string emit_device_code(const Module& module) {
  check_exportable(module);
  std::string text = cuda_preamble(gpu_target_of(module));
  for (const ir::Function& function : module) {
    text += CudaFunction(*HandleAccess::of(function), function.name()).device_text();
  }
  return text;
}

}  // namespace weft::detail

namespace weft {

WEFT_API std::string emit_cuda(const Module& module) {
  using namespace detail;
  check_exportable(module);
  check_cuda_names(module);
  std::string device = cuda_preamble(gpu_target_of(module));
  std::string host;
  for (const ir::Function& function : module) {
    const CudaFunction emitted(*HandleAccess::of(function), function.name());
    device += emitted.device_text();
    host += emitted.host_text() + CFunctions(function).definitions() + '\n';
  }
  return join(
      {device,
       "// The rest runs on the host. It checks a call from C, and launches the kernels.\n\n",
       "#define WEFT_EXPORT extern \"C\" __attribute__((visibility(\"default\")))\n\n",
       c::public_declarations, c::cuda_declarations, "\n", c::parameter_declaration,
       c::cuda_descriptor_declaration, c::type_queries(), c::argument_checks, c::cuda_call, host});
}

WEFT_API std::string emit_cuda(const AnyPlan& plan, const std::string& name, const Target& target) {
  return emit_cuda(lower(plan, name, target));
}

}  // namespace weft
