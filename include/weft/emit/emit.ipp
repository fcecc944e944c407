// Assembles C++ source files and C headers from the emitters in this folder.
#pragma once

#include <algorithm>
#include <string>

#include <weft/emit/c_checks.hpp>
#include <weft/emit/c_functions.hpp>
#include <weft/emit/c_processor.hpp>
#include <weft/emit/c_runtime.hpp>
#include <weft/emit/cpp_kernel.hpp>
#include <weft/emit/cpp_preamble.hpp>
#include <weft/emit/emit.hpp>

namespace weft::detail {

inline void check_is_for_cpu(const Module& module) {
  for (const ir::Function& function : module) {
    if (function.target().is_gpu()) {
      throw_error({"function ", function.name(),
                   " is for a GPU; use jit with a target of the type gpu::CudaTarget, emit_cuda, ",
                   "or gpu::jit and the exports in that namespace, all from <weft/cuda.hpp>"});
    }
  }
}

WEFT_API std::string emit_for_jit(const ir::Function& function) {
  verify_finished(function);
  check_is_for_cpu(function);
  return cpp_preamble() + CppKernel(*HandleAccess::of(function), jit_symbol, Linking::table).text();
}

}  // namespace weft::detail

namespace weft {

WEFT_API std::string emit_cpp(const Module& module) {
  detail::check_is_for_cpu(module);
  detail::check_exportable(module);
  std::string text = detail::cpp_preamble();
  for (const ir::Function& function : module) {
    text += detail::CppKernel(*detail::HandleAccess::of(function), function.name(),
                              detail::Linking::c_symbols)
                .text() +
            '\n';
  }
  text += "// The rest checks a call from C, and gives it memory and threads.\n\n";
  text += detail::join({detail::c::processor_check(), detail::c::type_queries(),
                        detail::c::argument_checks, detail::c::checked_call});
  for (const ir::Function& function : module) {
    text += '\n' + detail::CFunctions(function).definitions();
  }
  return text;
}

WEFT_API std::string emit_cpp(const AnyPlan& plan, const std::string& name, const Target& target) {
  return emit_cpp(lower(plan, name, target));
}

WEFT_API std::string emit_c_header(const Module& module) {
  detail::check_exportable(module);
  const auto is_for_gpu = [](const ir::Function& function) { return function.target().is_gpu(); };
  const std::string guard = "WEFT_GENERATED_" + module.begin()->name();
  std::string text = detail::join(
      {detail::header_banner, "#ifndef ", guard, "\n#define ", guard, "\n\n",
       "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n",
       "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n", detail::c::public_declarations,
       std::ranges::any_of(module, is_for_gpu) ? detail::c::cuda_declarations : ""});
  for (const ir::Function& function : module) {
    text += '\n' + detail::CFunctions(function).declarations();
  }
  return text + "\n#ifdef __cplusplus\n}\n#endif\n#endif\n";
}

}  // namespace weft
