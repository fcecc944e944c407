// Declares the printers for IR and for traces.
#pragma once

#include <string>

#include <weft/module/module.hpp>
#include <weft/module/trace.hpp>

namespace weft {
namespace ir {

// Different variables get different names, and a name that is not a plain word is quoted.
std::string to_string(const Expr& expr);
std::string to_string(const Stmt& stmt);
std::string to_string(const Function& function);

}  // namespace ir

std::string to_string(const Module& module);

/// The statements that make these calls on a `Schedule` named `s`, to paste into a plan after its
/// `args`.
std::string to_cpp(const Trace& trace);

}  // namespace weft
