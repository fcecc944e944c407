// Puts source files and headers together, with the C functions that check a call and make it.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <dlfcn.h>

#include <weft/emit/c_runtime.hpp>
#include <weft/emit/cpp_kernel.hpp>
#include <weft/emit/emit.hpp>
#include <weft/module/structure.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

inline constexpr const char* sizing_suffix = "_workspace_bytes";

/// A function called `tanh` would take the place of the C library's in the caller's whole program.
/// The other names are those of the headers that ours includes, and of the runtimes.
inline bool is_taken_in_c(const std::string& name) {
  static void* const library = dlopen("libm.so.6", RTLD_LAZY);  // It brings libc with it.
  const auto ends_with = [&](const char* suffix) { return name.ends_with(suffix); };
  return (library != nullptr && dlsym(library, name.c_str()) != nullptr) ||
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

inline void check_exportable(const Module& module) {
  verify_finished(module);
  if (module.size() == 0) {
    throw_error({"the module has no function to emit"});
  }
  for (const ir::Function& function : module) {
    const std::string& name = function.name();
    check_c_name(name);
    for (const std::string& external : function.externals()) {
      check_external_name(module, external);
    }
    if (module.contains(name + sizing_suffix)) {
      throw_error({"the function ", name, " comes with a function ", name, sizing_suffix,
                   ", and the module has one of that name too; rename it"});
    }
  }
}

/// The two C functions of one lowered function.
class CFunctions {
 public:
  explicit CFunctions(const ir::Function& function) : function_(function) {}

  /// Names stand in comments only, where no macro of the caller's can reach them.
  std::string declarations() const {
    Lines lines;
    std::vector<std::string> parameters;
    lines.add({"/* ", function_.name(),
               " returns an enum weft_status, and writes nothing unless that is WEFT_OK."});
    for (const ir::Parameter& each : function_.parameters()) {
      lines.add({" *   ", comment_safe(description(each))});
      parameters.push_back(type_of(each) + " /* " + identifier_like(each.name) + " */");
    }
    lines.add({" * The context may be null. */"});
    const std::string list = comma_separated(parameters);
    lines.add({"int ", function_.name(), "(", list, ", weft_context*);"});
    lines.add({"int ", function_.name(), sizing_suffix, "(", list,
               ", size_t* /* result */, weft_context*);"});
    for (const std::string& external : function_.externals()) {
      lines.add({"/* For the caller to define. After its last argument comes one of type 0. */"});
      lines.add({"void ", external, "(const weft_tensor* /* arguments */);"});
    }
    return lines.text();
  }

  std::string definitions() const { return definition(false) + '\n' + definition(true); }

 private:
  static std::string type_of(const ir::Parameter& parameter) {
    return is_tensor(parameter.kind) ? "const weft_tensor*" : c_type(parameter.type);
  }

  static std::string description(const ir::Parameter& parameter) {
    const char* const kinds[] = {"input", "output", "scalar", "dim", "inout"};
    std::string text = join({kinds[c::code_of(parameter.kind)], " ", parameter.name, ": ",
                             c::type_constant(parameter.type)});
    if (parameter.buffer) {
      std::vector<std::string> extents;
      for (const ir::Expr& extent : parameter.buffer->extents()) {
        extents.push_back(join({describe(*Inside::of(extent).program, Inside::of(extent).id)}));
      }
      text += " [" + comma_separated(extents) + ']';
    }
    text += parameter.alignment == 1 ? "" : join({", aligned to ", parameter.alignment, " bytes"});
    return text + (parameter.offset == 0 ? "" : join({", from element ", parameter.offset}));
  }

  /// Nothing in the result can open, end or continue a comment.
  static std::string comment_safe(std::string text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool joins = i > 0 &&
                         (text[i - 1] == '*' || text[i - 1] == '/' || text[i - 1] == '?') &&
                         (text[i] == '*' || text[i] == '/' || text[i] == '?');
      if (text[i] < ' ' || text[i] > '~' || text[i] == '\\' || joins) {
        text[i] = '_';
      }
    }
    return text;
  }

  std::string definition(bool sizes) const {
    std::vector<std::string> parameters;
    std::vector<std::string> tensors;
    Lines values;
    for (const ir::Parameter& each : function_.parameters()) {
      const std::string name = join({"argument", parameters.size()});
      parameters.push_back(type_of(each) + ' ' + name);
      tensors.push_back(is_tensor(each.kind) ? name : '&' + name + "_tensor");
      if (!is_tensor(each.kind)) {
        values.add({"const weft_tensor ", name, "_tensor = {&", name, ", ",
                    c::type_constant(each.type), ", 0, nullptr, nullptr};"});
      }
    }
    const std::string& name = function_.name();
    Lines lines;
    lines.open({"WEFT_EXPORT int ", name, sizes ? sizing_suffix : "", "(",
                comma_separated(parameters), sizes ? ", size_t* result" : "",
                ", weft_context* context)"});
    lines.append(values);
    if (sizes) {
      lines.add({"size_t ignored;"});
    }
    lines.add({"return weft_call::call(weft_function_", name, "::", name, c::descriptor_suffix,
               ", {", comma_separated(tensors), "}, ",
               sizes ? "result ? result : &ignored" : "nullptr", ", context);"});
    lines.close();
    return lines.text();
  }

  const ir::Function& function_;
};

WEFT_API std::string emit_for_jit(const ir::Function& function) {
  verify_finished(function);
  return cpp_preamble() + CppKernel(*Inside::of(function), jit_symbol, Linking::table).text();
}

}  // namespace weft::detail

namespace weft {

WEFT_API std::string emit_cpp(const Module& module) {
  detail::check_exportable(module);
  std::string text = detail::cpp_preamble();
  for (const ir::Function& function : module) {
    text += detail::CppKernel(*detail::Inside::of(function), function.name(),
                              detail::Linking::c_symbols)
                .text() +
            '\n';
  }
  text += "// The rest checks a call from C, and gives it memory and threads.\n\n";
  text += detail::c::checked_call;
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
  const std::string guard = "WEFT_GENERATED_" + module.begin()->name();
  std::string text = detail::join(
      {detail::header_banner, "#ifndef ", guard, "\n#define ", guard, "\n\n",
       "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n",
       "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n", detail::c::public_declarations});
  for (const ir::Function& function : module) {
    text += '\n' + detail::CFunctions(function).declarations();
  }
  return text + "\n#ifdef __cplusplus\n}\n#endif\n#endif\n";
}

}  // namespace weft
