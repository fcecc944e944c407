// Emits the C entry points of an exported function, and their declarations for its header. A
// function `f` of two tensors gets:
//
//   int f(const weft_tensor*, const weft_tensor*, weft_context*);
//   int f_workspace_bytes(const weft_tensor*, const weft_tensor*, size_t*, weft_context*);
//
// Both go through `weft_call::call`, which checks the arguments before anything is written.
#pragma once

#include <string>
#include <vector>

#include <weft/emit/c_declarations.hpp>
#include <weft/emit/c_names.hpp>
#include <weft/emit/emit.hpp>
#include <weft/emit/fragment.hpp>
#include <weft/emit/lines.hpp>
#include <weft/ir/describe.hpp>

namespace weft::detail {

/// The two C functions of one lowered function.
class CFunctions {
 public:
  explicit CFunctions(const ir::Function& function) : function_(function) {}

  /// Parameter names appear only in comments, where the caller's macros cannot replace them.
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
    lines.add({"int ", function_.name(), "(", list, ", ", context(), "*);"});
    lines.add({"int ", function_.name(), sizing_suffix, "(", list, ", size_t* /* result */, ",
               context(), "*);"});
    for (const std::string& external : host_externals(function_)) {
      lines.add({"/* For the caller to define. After its last argument comes one of type 0. */"});
      lines.add({"void ", external, "(const weft_tensor* /* arguments */);"});
    }
    return lines.text();
  }

  std::string definitions() const { return definition(false) + '\n' + definition(true); }

 private:
  const char* context() const {
    return function_.target().is_gpu() ? "weft_cuda_context" : "weft_context";
  }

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
        const TermRef& ref = HandleAccess::of(extent);
        extents.push_back(join({describe(*ref.program.lock(), ref.id)}));
      }
      text += " [" + comma_separated(extents) + ']';
    }
    if (parameter.alignment != 1) {
      text += join({", aligned to ", parameter.alignment, " bytes"});
    }
    if (parameter.offset != 0) {
      text += join({", from element ", parameter.offset});
    }
    return text;
  }

  /// Nothing in the result can open, end or continue a comment.
  static std::string comment_safe(std::string text) {
    // Two of these in a row could be a comment's delimiter, or the start of a trigraph.
    const auto is_special = [](char c) { return c == '*' || c == '/' || c == '?'; };
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool makes_pair = i > 0 && is_special(text[i - 1]) && is_special(text[i]);
      const bool is_printable = text[i] >= ' ' && text[i] <= '~';
      if (!is_printable || text[i] == '\\' || makes_pair) {
        text[i] = '_';
      }
    }
    return text;
  }

  std::string definition(bool is_size_query) const {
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
    const bool is_for_cpu = !function_.target().is_gpu();
    const char* attribute = is_for_cpu ? "WEFT_ANY_PROCESSOR " : "";
    const char* suffix = is_size_query ? sizing_suffix : "";
    const char* size_parameter = is_size_query ? ", size_t* result" : "";
    Lines lines;
    lines.open({"WEFT_EXPORT ", attribute, "int ", name, suffix, "(", comma_separated(parameters),
                size_parameter, ", ", context(), "* context)"});
    if (is_for_cpu) {
      lines.add({"if (const int status = weft_call::check_processor(context)) return status;"});
    }
    lines.append(values);
    if (is_size_query) {
      lines.add({"size_t ignored;"});
    }
    const std::string descriptor = is_for_cpu ? name + c::descriptor_suffix : "weft_descriptor";
    const char* size_argument = is_size_query ? "result ? result : &ignored" : "nullptr";
    lines.add({"return weft_call::call(weft_function_", name, "::", descriptor, ", {",
               comma_separated(tensors), "}, ", size_argument, ", context);"});
    lines.close();
    return lines.text();
  }

  const ir::Function& function_;
};

}  // namespace weft::detail
