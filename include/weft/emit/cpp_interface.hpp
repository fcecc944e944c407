// Emits the code at a kernel's entry, which C++ and CUDA share. It unpacks the `weft_tensor`
// arguments into variables, and solves the dims from their extents. `weft_measure` does the same,
// and then checks the function's requirements and computes the size of its workspace, so that a bad
// call is refused before anything runs.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <weft/abi/argument.hpp>
#include <weft/abi/c_interface.hpp>
#include <weft/emit/c_declarations.hpp>
#include <weft/emit/cpp_expressions.hpp>
#include <weft/ir/function.hpp>

namespace weft::detail {

inline std::string pointer_type(const Program& program, const Function& function, BufferId buffer) {
  bool is_input = false;
  for (const Parameter& parameter : function.parameters) {
    is_input = is_input || (parameter.buffer == buffer && parameter.kind == ParameterKind::input);
  }
  return join({is_input ? "const " : "", c_type(program[buffer].type), "*"});
}

class CppInterface {
 public:
  CppInterface(const Function& code, CppOperators& operators)
      : code_(code), operators_(operators), names_(operators.names()) {}

  /// Declares the parameters and the dims, from `arguments`.
  void enter(Lines& lines) {
    CppExpressions expression(operators_, lines);
    unpack(lines, true);
    solve_dims(lines, expression, false);
  }

  /// Defines `weft_measure`.
  void measure(Lines& lines) {
    CppExpressions expression(operators_, lines);
    for (const Requirement& each : code_.requirements) {
      for (const ExprId id : {each.condition, each.got, each.need}) {
        expression.count_uses(id);
      }
    }
    expression.count_uses(code_.shared_bytes);
    expression.count_uses(code_.task_bytes);
    lines.open({"int weft_measure(const weft_tensor* arguments, int64_t* bytes, char* message)"});
    unpack(lines, false);
    solve_dims(lines, expression, true);
    for (const Requirement& each : code_.requirements) {
      std::vector<std::string> values;
      if (each.got != ExprId::none) {
        values = {expression(each.got), expression(each.need)};
      }
      lines.open({"if (!(", expression(each.condition), "))"});
      refuse(lines, values.empty() ? "%s" : "%s: got %lld, need %lld", each.message, values);
      lines.close();
    }
    lines.add({"bytes[0] = ", expression(code_.shared_bytes), ";"});
    lines.add({"bytes[1] = ", expression(code_.task_bytes), ";"});
    lines.add({"return WEFT_OK;"});
    lines.close();
  }

  /// Defines `weft_parameters`.
  void parameters(Lines& lines) const {
    lines.open({"const weft_parameter weft_parameters[] ="});
    for (const Parameter& each : code_.parameters) {
      lines.add({"{", string_literal(each.name.view()), ", ", c::code_of(each.kind), ", ",
                 c::type_constant(each.type), ", ", each.extents.size(), ", ",
                 has_free_last_stride(each), ", ", each.alignment, ", ", each.offset, "},"});
    }
    lines.close("};");
  }

 private:
  void unpack(Lines& lines, bool with_pointers) {
    for (int position = 0; const Parameter& each : code_.parameters) {
      const std::string argument = join({"arguments[", position++, "]"});
      const char* type = c_type(each.type);
      if (!is_tensor(each.kind)) {
        lines.add({"const ", type, " ", names_.bind(each.var), " = *(const ", type, "*)", argument,
                   ".data;"});
      } else if (with_pointers) {
        const std::string pointer = pointer_type(operators_.program(), code_, each.buffer);
        lines.add({pointer, " const ", names_.bind(each.buffer), " = (", pointer, ")", argument,
                   ".data;"});
      }
      for (const auto& [field, vars] :
           {std::pair{"extents", &each.extents}, {"strides", &each.strides}}) {
        for (int i = 0; i < vars->size(); ++i) {
          lines.add({"const int64_t ", names_.bind((*vars)[i]), " = ", argument, ".", field, "[", i,
                     "];"});
        }
      }
    }
  }

  void solve_dims(Lines& lines, CppExpressions& expression, bool checked) {
    for (const Binding& binding : code_.bindings) {
      expression.count_uses(binding.value);
    }
    for (const Binding& binding : code_.bindings) {
      const std::string value = expression(binding.value);
      const std::string dim = names_.bind(binding.var);
      lines.add({"const int64_t ", dim, " = ", value, ";"});
      if (checked && !binding.message.empty()) {
        lines.open({"if (", dim, " < 0 || ", dim, " > ", max_extent, ")"});
        refuse(lines, "%s at %lld", binding.message, {dim});
        lines.close();
      }
    }
  }

  static void refuse(Lines& lines, const char* format, const Text& cause,
                     const std::vector<std::string>& values) {
    constexpr std::size_t longest = c::message_size - 64;
    std::vector<std::string> arguments{string_literal(cause.view().substr(0, longest))};
    for (const std::string& value_text : values) {
      arguments.push_back("(long long)(" + value_text + ')');
    }
    lines.add({"__builtin_snprintf(message, ", c::message_size, ", \"", format, "\", ",
               comma_separated(arguments), ");"});
    lines.add({"return WEFT_ERROR_SHAPE;"});
  }

  const Function& code_;
  CppOperators& operators_;
  Identifiers& names_;
};

}  // namespace weft::detail
