// Runs the rows of the table of instructions, as inline assembly.
#pragma once

#include <type_traits>

#include <weft/isa/instructions.hpp>
#include <weft/native/vector_types.hpp>

namespace weft::detail::inline WEFT_ISA {

#define WEFT_ADD(name, bytes, macro, contrary, ...) \
  | (WEFT_DIGIT(macro) > WEFT_DIGIT(contrary) ? InstructionSets{InstructionSet::name}.bits : 0)

/// Those that this file is compiled for.
constexpr InstructionSets native_instruction_sets() {
  InstructionSets sets{};
  sets.bits = 0 WEFT_INSTRUCTION_SETS(WEFT_ADD);
  return sets;
}

#undef WEFT_ADD

/// The type in which assembly takes or gives a vector.
template <class V>
using InRegister = std::conditional_t<sizeof(V) == sizeof(float), float,
                                      std::conditional_t<sizeof(V) == sizeof(double), double, V>>;

/// The operands that the machine operation lacks are ignored.
template <MachineOp wanted, InstructionSet wanted_set, class Result, class Operand>
WEFT_INLINE Result run_instruction(Operand a, [[maybe_unused]] Operand b,
                                   [[maybe_unused]] Operand c) {
  Result result;
// NOLINTBEGIN(bugprone-macro-parentheses): assembly takes bare string literals.
#define WEFT_fresh(registers, text) \
  __asm__(text : "=" registers(result) : registers(a), registers(b), registers(c))
#define WEFT_converts(registers, text)                                    \
  if constexpr (may_read_memory(OperandForm::converts, sizeof(Result))) { \
    __asm__(text : "=" registers(result) : registers "m"(a));             \
  } else {                                                                \
    WEFT_fresh(registers, text);                                          \
  }
#define WEFT_stepwise(registers, text) \
  __asm__(text : "=&" registers(result) : registers(a), registers(b), registers(c))
#define WEFT_accumulates(registers, text) \
  __asm__(text : "=" registers(result) : registers(a), registers(b), "0"(c))
#define WEFT_borrows(registers, text)                \
  __asm__(text                                       \
          : "=&" registers(result)                   \
          : registers(a), registers(b), registers(c) \
          : WEFT_BORROWED_REGISTER)
// NOLINTEND(bugprone-macro-parentheses)
#define WEFT_CASE(operation, set, form, text)                                          \
  if constexpr (wanted == MachineOp::operation && wanted_set == InstructionSet::set) { \
    WEFT_##form(WEFT_REGISTERS_##set, text);                                           \
  }
#if defined(__x86_64__) || defined(__i386__)
  WEFT_X86_INSTRUCTIONS(WEFT_CASE)
#elif defined(__aarch64__)
  WEFT_ARM_INSTRUCTIONS(WEFT_CASE)
#endif
#undef WEFT_CASE
#undef WEFT_borrows
#undef WEFT_accumulates
#undef WEFT_stepwise
#undef WEFT_converts
#undef WEFT_fresh
  return result;
}

/// Requires: this file's instruction sets have a row for it.
template <MachineOp operation, class V, class Operand>
WEFT_INLINE V run_machine_op(Operand a, Operand b, Operand c) {
  constexpr int lanes = sizeof(V) / size_of(description_of(operation).result);
  constexpr Instruction row =
      instructions[find_instruction(operation, lanes, native_instruction_sets())];
  if constexpr (row.form == OperandForm::converts && WEFT_DIGIT(__clang__) == 1) {
    return __builtin_convertvector(a, V);
  } else {
    using Held = InRegister<Operand>;
    return __builtin_bit_cast(V, run_instruction<operation, row.set, InRegister<V>>(
                                     __builtin_bit_cast(Held, a), __builtin_bit_cast(Held, b),
                                     __builtin_bit_cast(Held, c)));
  }
}

template <MachineOp operation, class V, class Operand>
WEFT_INLINE V run_machine_op(Operand a, Operand b) {
  return run_machine_op<operation, V>(a, b, b);
}

template <MachineOp operation, class V, class Operand>
WEFT_INLINE V run_machine_op(Operand a) {
  return run_machine_op<operation, V>(a, a, a);
}

}  // namespace weft::detail::inline WEFT_ISA
