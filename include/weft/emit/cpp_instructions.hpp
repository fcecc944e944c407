// Emits the helper function for a machine operation: each row of the table of instructions that
// computes it, under the preprocessor's test for its instruction set, and last the recipe.
//
//   u8x16 average_u8_u8x16(u8x16 a, u8x16 b) {
//   #if defined(__AVX2__)
//     u8x16 result;
//     __asm__("vpavgb %2, %1, %0" : "=x"(result) : "x"(a), "x"(b));
//     return result;
//   #else
//     return (a | b) - ((a ^ b) >> 1);
//   #endif
//   }
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weft/emit/cpp_definitions.hpp>
#include <weft/isa/instructions.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

/// Code for each of some instruction sets, of which the preprocessor keeps the first that it may.
class InstructionCases {
 public:
  bool has(InstructionSet set) const { return sets_.contains(set); }

  /// `unless` is a macro that rules the code out, or empty.
  void add(InstructionSet set, const std::string& code, std::string_view unless = {}) {
    const InstructionSetDescription& row = description_of(set);
    text_ += join({text_.empty() ? "#if" : "#elif", " defined(", row.macro, ")"});
    for (const std::string_view macro : {std::string_view(row.contrary_macro), unless}) {
      if (!macro.empty() && macro != "WEFT_NEVER") {
        text_ += join({" && !defined(", macro, ")"});
      }
    }
    text_ += "\n" + code;
    sets_.insert(set);
  }

  std::string or_else(const std::string& plain) const {
    return text_.empty() ? plain : text_ + "#else\n" + plain + "#endif\n";
  }

 private:
  std::string text_;
  InstructionSets sets_{};
};

class CppInstructions {
 public:
  static constexpr const char* operand_names[] = {"a", "b", "c"};

  CppInstructions(CppDefinitions& definitions, MachineOp operation, int lanes)
      : definitions_(definitions), row_(description_of(operation)), lanes_(lanes) {}

  /// Returns the helper's name. `recipe` is an expression in `operand_names`.
  std::string define(const std::string& recipe) {
    std::vector<std::string> parameters;
    parameters.reserve(row_.arity);
    for (int i = 0; i < row_.arity; ++i) {
      parameters.push_back(
          join({definitions_.inner_type(row_.operand, lanes_), " ", operand_names[i]}));
    }
    InstructionCases cases;
    for (const Instruction& each : instructions) {
      if (each.operation == row_.value &&
          description_of(each.set).bytes == register_bytes(row_.value, lanes_)) {
        cases.add(each.set, assembly(each), each.form == OperandForm::converts ? "__clang__" : "");
      }
    }
    const std::string plain = join({"  return ", recipe, ";\n"});
    return definitions_.define(
        row_.key, row_.result, lanes_,
        join({"$T $N(", comma_separated(parameters), ") {\n", cases.or_else(plain), "}"}));
  }

 private:
  /// The type in which assembly takes or gives a vector of `element`.
  std::string in_register(Type element) const {
    const int bytes = size_of(element) * lanes_;
    if (bytes >= narrowest_register) {
      return definitions_.inner_type(element, lanes_);
    }
    return bytes == size_of(Type::float32) ? "float" : "double";
  }

  std::string assembly(const Instruction& instruction) const {
    const char* registers = description_of(instruction.set).registers;
    const bool accumulates = instruction.form == OperandForm::accumulates;
    const bool borrows = instruction.form == OperandForm::borrows;
    const bool is_early = borrows || instruction.form == OperandForm::stepwise;
    const char* or_memory =
        may_read_memory(instruction.form, size_of(row_.result) * lanes_) ? "m" : "";
    std::vector<std::string> inputs;
    inputs.reserve(row_.arity);
    for (int i = 0; i < row_.arity; ++i) {
      inputs.push_back(join({"\"", accumulates && i + 1 == row_.arity ? "0" : registers, or_memory,
                             "\"(__builtin_bit_cast(", in_register(row_.operand), ", ",
                             operand_names[i], "))"}));
    }
    return join({"  ", in_register(row_.result), " result;\n  __asm__(",
                 string_literal(instruction.text), "\n          : \"=", is_early ? "&" : "",
                 registers, "\"(result) : ", comma_separated(inputs),
                 borrows ? " : \"" WEFT_BORROWED_REGISTER "\"" : "",
                 ");\n  return __builtin_bit_cast($T, result);\n"});
  }

  CppDefinitions& definitions_;
  const MachineOpDescription& row_;
  int lanes_;
};

}  // namespace weft::detail
