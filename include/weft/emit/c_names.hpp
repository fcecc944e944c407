// Checks that exported and external functions have names that a C program can link.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <weft/abi/c_interface.hpp>
#include <weft/emit/c_library.hpp>
#include <weft/module/module.hpp>
#include <weft/module/structure.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

inline constexpr const char* sizing_suffix = "_workspace_bytes";

/// A function called `tanh` would take the place of the C library's in the caller's whole program.
/// The other names are those of the headers that ours includes, and of the runtimes.
inline bool is_taken_in_c(const std::string& name) {
  const auto ends_with = [&](const char* suffix) { return name.ends_with(suffix); };
  return is_in_c_library(name) ||
         std::ranges::any_of(std::array{"_t", "_MIN", "_MAX", "_C", "_WIDTH"}, ends_with) ||
         name == "main" || name == "offsetof" || name == "std" || name.starts_with("omp_") ||
         name.starts_with("GOMP_");
}

inline void check_c_name(const std::string& name) {
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_word_character) ||
      is_reserved(name) || is_taken_in_c(name) || name.ends_with(c::descriptor_suffix)) {
    throw_error({string_literal(name), " cannot name a C function; start with a letter, use only ",
                 "letters, digits and _, and avoid keywords and the C library's names"});
  }
}

inline void check_external_name(const Module& module, const std::string& name) {
  if (name == packed_external || name == profile_external) {
    throw_error({"a kernel that ",
                 name == packed_external ? "has call_packed in its loops" : "profiles its loops",
                 " needs Weft in its process, and cannot be exported; run it with jit"});
  }
  check_c_name(name);
  for (const ir::Function& function : module) {
    if (name == function.name() || name == function.name() + sizing_suffix) {
      throw_error({"the external function ", name, " has the name of one that the module defines; ",
                   "rename one of them"});
    }
  }
}

/// Those that the caller must define.
inline std::vector<std::string> host_externals(const ir::Function& function) {
  return function.target().is_gpu() ? std::vector<std::string>{} : function.externals();
}

inline void check_exportable(const Module& module) {
  verify_finished(module);
  if (module.size() == 0) {
    throw_error({"the module has no function to emit"});
  }
  for (const ir::Function& function : module) {
    const std::string& name = function.name();
    check_c_name(name);
    for (const std::string& external : host_externals(function)) {
      check_external_name(module, external);
    }
    if (module.contains(name + sizing_suffix)) {
      throw_error({"the function ", name, " comes with a function ", name, sizing_suffix,
                   ", and the module has one of that name too; rename it"});
    }
  }
}

}  // namespace weft::detail
