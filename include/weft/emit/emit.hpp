// Kernels as source code, for programs that have no Weft in them.
#pragma once

#include <string>

#include <weft/module/module.hpp>
#include <weft/pass/lower.hpp>

namespace weft {

/// One self-contained C++ file that defines the functions of `emit_c_header`. Throws if a function
/// is not valid, or if its name is not an identifier that C leaves free.
std::string emit_cpp(const Module& module);
std::string emit_cpp(const AnyPlan& plan, const std::string& name = "kernel",
                     const Target& target = cpu::host());

/// A header for C99 and C++.
std::string emit_c_header(const Module& module);

namespace detail {

inline constexpr const char* jit_symbol = "kernel";

/// Just the descriptor, since the caller is Weft and makes the checks itself.
std::string emit_for_jit(const ir::Function& function);

}  // namespace detail
}  // namespace weft
