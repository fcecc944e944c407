// The table of machine instructions. The walker and the emitter both take their spelling from it,
// so neither knows one by name.
//
// A row has these columns.
// 1. The machine operation that it computes (recipes.hpp).
// 2. Its instruction set, which decides the width of its widest operand.
// 3. Its form, which says where its operands and its result may be.
// 4. Its text, as inline assembly, where %0 is the result and the operands follow.
//
// Assembly needs no header, and is the same for g++ and clang. Of the rows that suit, the first
// wins.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/isa/arm.hpp>
#include <weft/isa/recipes.hpp>
#include <weft/isa/x86.hpp>
#include <weft/target/target.hpp>

#define WEFT_INSTRUCTIONS(X) WEFT_X86_INSTRUCTIONS(X) WEFT_ARM_INSTRUCTIONS(X)

// The columns are the name; the bytes in a register; the macros that a compiler defines if it may
// use the set, and if it should not, since SSE stalls next to AVX; and whether `target` has the
// set.
// clang-format off
#define WEFT_INSTRUCTION_SETS(X)                                                                  \
  X(sse2,        16, __SSE2__,       __AVX__,    target.vector_bytes == 16 && !target.has_fma)    \
  X(sse4,        16, __SSE4_1__,     __AVX__,    target.vector_bytes == 16 && target.has_sse4)    \
  X(avx_128,     16, __AVX__,        WEFT_NEVER, target.vector_bytes >= 32)                       \
  X(avx,         32, __AVX__,        WEFT_NEVER, target.vector_bytes >= 32)                       \
  X(avx2_128,    16, __AVX2__,       WEFT_NEVER, target.vector_bytes >= 32 && target.has_fma)     \
  X(avx2,        32, __AVX2__,       WEFT_NEVER, target.vector_bytes >= 32 && target.has_fma)     \
  X(avx512_128,  16, __AVX512BW__,   WEFT_NEVER, target.vector_bytes == 64)                       \
  X(avx512_256,  32, __AVX512BW__,   WEFT_NEVER, target.vector_bytes == 64)                       \
  X(avx512_vbmi, 64, __AVX512VBMI__, WEFT_NEVER, target.vector_bytes == 64 && target.has_vbmi)    \
  X(avx512,      64, __AVX512BW__,   WEFT_NEVER, target.vector_bytes == 64)                       \
  X(avx512_vnni, 64, __AVX512VNNI__, WEFT_NEVER, target.vector_bytes == 64 && target.has_dot_quads) \
  X(neon,        16, __aarch64__,    WEFT_NEVER, target.vector_bytes == 16 && target.has_fma)     \
  X(avx_vnni_128, 16, __AVXVNNI__,   WEFT_NEVER, target.vector_bytes >= 32 && target.has_avx_vnni) \
  X(avx_vnni,     32, __AVXVNNI__,   WEFT_NEVER, target.vector_bytes >= 32 && target.has_avx_vnni) \
  X(neon_dotprod, 16, __ARM_FEATURE_DOTPROD,     WEFT_NEVER, target.vector_bytes == 16 && target.has_dotprod) \
  X(neon_i8mm,    16, __ARM_FEATURE_MATMUL_INT8, WEFT_NEVER, target.vector_bytes == 16 && target.has_i8mm)
// clang-format on

// The constraint of inline assembly that names the registers of each set.
#define WEFT_REGISTERS_sse2 "x"
#define WEFT_REGISTERS_sse4 "x"
#define WEFT_REGISTERS_avx_128 "x"
#define WEFT_REGISTERS_avx "x"
#define WEFT_REGISTERS_avx2_128 "x"
#define WEFT_REGISTERS_avx2 "x"
#define WEFT_REGISTERS_avx512_128 "v"
#define WEFT_REGISTERS_avx512_256 "v"
#define WEFT_REGISTERS_avx512_vbmi "v"
#define WEFT_REGISTERS_avx512 "v"
#define WEFT_REGISTERS_avx512_vnni "v"
#define WEFT_REGISTERS_neon "w"
#define WEFT_REGISTERS_avx_vnni_128 "x"
#define WEFT_REGISTERS_avx_vnni "x"
#define WEFT_REGISTERS_neon_dotprod "w"
#define WEFT_REGISTERS_neon_i8mm "w"

namespace weft::detail {

#define WEFT_ENUMERATOR(name, ...) name,
enum class InstructionSet : std::uint8_t { WEFT_INSTRUCTION_SETS(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

using InstructionSets = EnumSet<InstructionSet>;

struct InstructionSetDescription {
  int bytes;
  const char* macro;
  const char* contrary_macro;
  const char* registers;
};

#define WEFT_ROW(name, bytes, macro, contrary, ...) \
  {bytes, #macro, #contrary, WEFT_REGISTERS_##name},
inline constexpr InstructionSetDescription instruction_sets[] = {WEFT_INSTRUCTION_SETS(WEFT_ROW)};
#undef WEFT_ROW

constexpr const InstructionSetDescription& description_of(InstructionSet set) {
  return instruction_sets[static_cast<int>(set)];
}

constexpr InstructionSets instruction_sets_of(const Target& target) {
  InstructionSets sets{};
#define WEFT_ADD(name, bytes, macro, contrary, condition) \
  sets.bits |= (condition) && !target.is_gpu() ? InstructionSets{InstructionSet::name}.bits : 0;
  WEFT_INSTRUCTION_SETS(WEFT_ADD)
#undef WEFT_ADD
  return sets;
}

enum class OperandForm : std::uint8_t {
  /// One instruction, which can write any register, even an operand's.
  fresh,
  /// A cast, whose operand may be in memory: to widen a register takes Zen 3 twice the work. Clang
  /// would spill a register to meet that constraint, so it gets the cast, and selects well.
  converts,
  /// Several instructions, so the result needs a register of its own.
  stepwise,
  /// As `stepwise`, and it also overwrites WEFT_BORROWED_REGISTER.
  borrows,
  /// It overwrites its last operand.
  accumulates,
};

struct Instruction {
  MachineOp operation;
  InstructionSet set;
  OperandForm form;
  const char* text;
};

#define WEFT_ROW(operation, set, form, text) \
  {MachineOp::operation, InstructionSet::set, OperandForm::form, text},
inline constexpr Instruction instructions[] = {WEFT_INSTRUCTIONS(WEFT_ROW)};
#undef WEFT_ROW

/// The size of the registers that compute `operation` on so many lanes; 0 if none can. Inline
/// assembly cannot name a vector of 4 or 8 bytes, so that travels as a float or a double.
constexpr int register_bytes(MachineOp operation, int lanes) {
  const MachineOpDescription& row = description_of(operation);
  const int sizes[] = {size_of(row.result) * lanes, size_of(row.operand) * lanes};
  if (lanes == 1 || lesser(sizes[0], sizes[1]) < size_of(Type::float32)) {
    return 0;
  }
  return static_cast<int>(greater(greater(sizes[0], sizes[1]), narrowest_register));
}

/// Whether a row of that form may take its operand from memory. Where the result is less than a
/// register, the instruction would read more than the operand.
constexpr bool may_read_memory(OperandForm form, int result_bytes) {
  return form == OperandForm::converts && result_bytes >= narrowest_register;
}

/// For each machine operation, the sets that have a row for it. To search the table each time would
/// cost constant evaluation more than the rest of instruction selection.
struct SetsByOperation {
  InstructionSets sets[sizeof(machine_ops) / sizeof(machine_ops[0])];

  constexpr SetsByOperation() {
    for (const Instruction& row : instructions) {
      sets[static_cast<int>(row.operation)].insert(row.set);
    }
  }
};

inline constexpr SetsByOperation sets_by_operation;

/// Whether one of `sets` computes `operation` on so many lanes.
constexpr bool has_instruction(MachineOp operation, int lanes, InstructionSets sets) {
  const int bytes = register_bytes(operation, lanes);
  std::uint64_t candidates = sets.bits & sets_by_operation.sets[static_cast<int>(operation)].bits;
  for (; candidates != 0; candidates &= candidates - 1) {
    if (instruction_sets[std::countr_zero(candidates)].bytes == bytes) {
      return true;
    }
  }
  return false;
}

/// The position of the first row of `sets` that computes `operation` on so many lanes, or -1.
constexpr int find_instruction(MachineOp operation, int lanes, InstructionSets sets) {
  const int bytes = register_bytes(operation, lanes);
  for (int position = 0; const Instruction& row : instructions) {
    if (row.operation == operation && sets.contains(row.set) &&
        description_of(row.set).bytes == bytes) {
      return position;
    }
    ++position;
  }
  return -1;
}

}  // namespace weft::detail
