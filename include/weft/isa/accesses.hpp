// The table of instructions that touch memory: masked, gathering and non-temporal accesses. What
// each computes is a load or a store of the IR, and a processor with no row for one gets plain
// C++. A masked access then moves one piece for each bit of its length.
//
// A row has these columns.
// 1. The kind of access, which decides the names of its operands.
// 2. Its instruction set, which decides the width of its vector and the form of its mask.
// 3. The bytes that one bit or lane of the mask stands for.
// 4. Its text, as inline assembly.
//
// Of the rows that suit, the first wins.
#pragma once

#include <cstdint>

#include <weft/isa/instructions.hpp>

// The operands of each kind. `memory` is an lvalue of unknown size at `address`, and a gather may
// read on either side of that. It also clears its mask.
// NOLINTBEGIN(bugprone-macro-parentheses): assembly takes bare string literals.
// clang-format off
#define WEFT_OPERANDS_masked_load(registers, masks) \
  : [value] "=" registers(value) : [memory] "m"(*memory), [mask] masks(mask)
#define WEFT_OPERANDS_masked_store(registers, masks) \
  : [memory] "+m"(*memory) : [value] registers(value), [mask] masks(mask)
#define WEFT_OPERANDS_stream(registers, masks) : [memory] "+m"(*memory) : [value] registers(value)
#define WEFT_OPERANDS_gather(registers, masks) \
  : [value] "+&" registers(value), [mask] "+&" masks(mask) \
  : [address] "r"(memory), [offsets] registers(offsets), [scale] "n"(scale) : "memory"

#define WEFT_X86_UNDER_MASK(operand) operand "%{%[mask]%}"

#define WEFT_AVX512_MOVES(X, set, unit, mnemonic)                                                  \
  X(masked_load,  set, unit, WEFT_X86_2(mnemonic, WEFT_X86_UNDER_MASK("%[value]") "%{z%}", "%[memory]")) \
  X(masked_store, set, unit, WEFT_X86_2(mnemonic, WEFT_X86_UNDER_MASK("%[memory]"), "%[value]"))

// AVX's masked store has no row. It is microcode on AMD's processors, and slower than its pieces.
#define WEFT_AVX_MOVES(X, set) \
  X(masked_load, set, 4, WEFT_X86_3("vmaskmovps", "%[value]", "%[mask]", "%[memory]"))

#define WEFT_AVX512_GATHER(mnemonic)                                                            \
  mnemonic " {(%[address],%[offsets],%c[scale]), " WEFT_X86_UNDER_MASK("%[value]")              \
           "|" WEFT_X86_UNDER_MASK("%[value]") ", [%[address]+%[offsets]*%c[scale]]}"

// Narrower gathers have no rows. On Ice Lake a gather takes 28 cycles whatever its width, which only
// 16 lanes repay.
#define WEFT_X86_ACCESSES(X)                                              \
  WEFT_AVX512_MOVES(X, avx512,     4, "vmovdqu32")                        \
  WEFT_AVX512_MOVES(X, avx512_256, 4, "vmovdqu32")                        \
  WEFT_AVX512_MOVES(X, avx512_128, 4, "vmovdqu32")                        \
  WEFT_AVX512_MOVES(X, avx512,     1, "vmovdqu8")                         \
  WEFT_AVX512_MOVES(X, avx512_256, 1, "vmovdqu8")                         \
  WEFT_AVX512_MOVES(X, avx512_128, 1, "vmovdqu8")                         \
  WEFT_AVX_MOVES(X, avx)                                                  \
  WEFT_AVX_MOVES(X, avx_128)                                              \
  X(gather, avx512,  4, WEFT_AVX512_GATHER("vpgatherdd"))                 \
  X(stream, avx512,  1, WEFT_X86_2("vmovntps", "%[memory]", "%[value]"))  \
  X(stream, avx,     1, WEFT_X86_2("vmovntps", "%[memory]", "%[value]"))  \
  X(stream, avx_128, 1, WEFT_X86_2("vmovntps", "%[memory]", "%[value]"))  \
  X(stream, sse2,    1, WEFT_X86_2("movntps", "%[memory]", "%[value]"))
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

// The constraint that names the masks which go with each constraint of registers. AVX-512 has a bit
// for each lane, and AVX a vector of 0 and -1.
#define WEFT_MASKS_avx512 "Yk"
#define WEFT_MASKS_avx512_256 "Yk"
#define WEFT_MASKS_avx512_128 "Yk"
#define WEFT_MASKS_avx "x"
#define WEFT_MASKS_avx_128 "x"
#define WEFT_MASKS_sse2 "x"

namespace weft::detail {

enum class AccessKind : std::uint8_t { masked_load, masked_store, gather, stream };

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are the columns of a table.
struct AccessInstruction {
  AccessKind kind;
  InstructionSet set;
  int unit;
  bool has_bit_mask;
  const char* text;
  const char* operands;

  /// Whether it moves vectors of `bytes`, whose elements, or a gather's runs, have `element_bytes`.
  constexpr bool suits(AccessKind wanted, int element_bytes, int bytes) const {
    return kind == wanted && description_of(set).bytes == bytes &&
           (kind == AccessKind::gather ? element_bytes == unit : element_bytes % unit == 0);
  }
};

#define WEFT_QUOTED(...) #__VA_ARGS__
#define WEFT_EXPANDED_AND_QUOTED(...) WEFT_QUOTED(__VA_ARGS__)
#define WEFT_ROW(kind, set, unit, text) \
  {AccessKind::kind,                    \
   InstructionSet::set,                 \
   unit,                                \
   WEFT_MASKS_##set[0] == 'Y',          \
   text,                                \
   WEFT_EXPANDED_AND_QUOTED(WEFT_OPERANDS_##kind(WEFT_REGISTERS_##set, WEFT_MASKS_##set))},
inline constexpr AccessInstruction access_instructions[] = {WEFT_X86_ACCESSES(WEFT_ROW)};
#undef WEFT_ROW
#undef WEFT_EXPANDED_AND_QUOTED
#undef WEFT_QUOTED

/// A masked access with no row is some twenty instructions, so a statement with more of them than
/// this is better left to single elements.
inline constexpr int most_pieced_accesses = 4;

/// A row that is shorter than a vector of so many lanes, and cannot be masked, gets vectors of a
/// quarter of those. With fewer lanes, its single elements would not repay that copy of the code.
inline constexpr int fewest_lanes_to_quarter = 16;

/// The position of the first row of `sets` that makes such an access, or -1.
constexpr int find_access(AccessKind kind, int element_bytes, int lanes, InstructionSets sets) {
  for (int position = 0; const AccessInstruction& row : access_instructions) {
    if (sets.contains(row.set) && row.suits(kind, element_bytes, element_bytes * lanes)) {
      return position;
    }
    ++position;
  }
  return -1;
}

}  // namespace weft::detail
