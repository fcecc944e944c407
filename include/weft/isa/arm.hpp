// The instructions of 64-bit Arm. instructions.hpp explains the columns.
#pragma once

// The temporary of the rows that are marked `borrows`.
#define WEFT_BORROWED_REGISTER "v31"

// clang-format off
#define WEFT_NEON_UNARY(X, name, mnemonic, to, from) \
  X(name, neon, fresh, mnemonic " %0." to ", %1." from)

#define WEFT_NEON_PACK(X, name, mnemonic, half, whole, from) \
  X(name, neon, stepwise, mnemonic " %0." half ", %1." from "\n" mnemonic "2 %0." whole ", %2." from)

#define WEFT_NEON_BINARY(X, name, mnemonic, lanes) \
  X(name, neon, fresh, mnemonic " %0." lanes ", %1." lanes ", %2." lanes)

#define WEFT_NEON_HALVES(X, name, mnemonic) \
  X(name, neon, borrows, "xtn %0.2s, %1.2d\nxtn v31.2s, %2.2d\n" mnemonic " %0.2d, %0.2s, v31.2s")

#define WEFT_NEON_DOT(X, name, set, mnemonic) \
  X(name, set, accumulates, mnemonic " %0.4s, %1.16b, %2.16b")

#define WEFT_NEON_DOT_PAIRS       \
  "smull %0.4s, %1.4h, %2.4h\n"   \
  "smull2 v31.4s, %1.8h, %2.8h\n" \
  "addp %0.4s, %0.4s, v31.4s\n"   \
  "add %0.4s, %0.4s, %3.4s"

// With its top bit flipped, an unsigned byte a is the signed a - 128. So a·b is (a - 128)·b less
// (-128)·b, which sdot can do.
#define WEFT_NEON_DOT_QUADS_BY_SDOT \
  "movi v31.16b, #128\n"            \
  "movi %0.4s, #0\n"                \
  "sdot %0.4s, v31.16b, %2.16b\n"   \
  "eor v31.16b, v31.16b, %1.16b\n"  \
  "sub %0.4s, %3.4s, %0.4s\n"       \
  "sdot %0.4s, v31.16b, %2.16b"

// A line break parts two instructions, since a semicolon starts a comment for Apple's assembler.
#define WEFT_ARM_INSTRUCTIONS(X)                                                \
  WEFT_NEON_UNARY(X, widen_u8_u16,  "uxtl", "8h", "8b")                         \
  WEFT_NEON_UNARY(X, widen_i8_i16,  "sxtl", "8h", "8b")                         \
  WEFT_NEON_UNARY(X, widen_u16_u32, "uxtl", "4s", "4h")                         \
  WEFT_NEON_UNARY(X, widen_i16_i32, "sxtl", "4s", "4h")                         \
  WEFT_NEON_UNARY(X, widen_u32_u64, "uxtl", "2d", "2s")                         \
  WEFT_NEON_UNARY(X, widen_i32_i64, "sxtl", "2d", "2s")                         \
  X(widen_u8_u32, neon, stepwise, "uxtl %0.8h, %1.8b\nuxtl %0.4s, %0.4h")       \
  X(widen_i8_i32, neon, stepwise, "sxtl %0.8h, %1.8b\nsxtl %0.4s, %0.4h")       \
  WEFT_NEON_UNARY(X, widen_f16_f32, "fcvtl", "4s", "4h")                        \
  WEFT_NEON_UNARY(X, round_f32_f16, "fcvtn", "4h", "4s")                        \
  WEFT_NEON_UNARY(X, saturate_i16_u8,  "sqxtun", "8b", "8h")                    \
  WEFT_NEON_UNARY(X, saturate_i16_i8,  "sqxtn",  "8b", "8h")                    \
  WEFT_NEON_UNARY(X, saturate_i32_i16, "sqxtn",  "4h", "4s")                    \
  X(saturate_i32_u8, neon, stepwise, "sqxtn %0.4h, %1.4s\nsqxtun %0.8b, %0.8h") \
  WEFT_NEON_HALVES(X, multiply_halves_u64, "umull")                             \
  WEFT_NEON_HALVES(X, multiply_halves_i64, "smull")                             \
  WEFT_NEON_DOT(X, dot_quads_i8, neon_dotprod, "sdot")                          \
  WEFT_NEON_DOT(X, dot_quads_u8, neon_dotprod, "udot")                          \
  WEFT_NEON_DOT(X, dot_quads,    neon_i8mm,    "usdot")                         \
  X(dot_quads, neon_dotprod, borrows, WEFT_NEON_DOT_QUADS_BY_SDOT)              \
  X(dot_pairs, neon,         borrows, WEFT_NEON_DOT_PAIRS)                      \
  WEFT_NEON_UNARY(X, abs_i8,  "abs", "16b", "16b")                              \
  WEFT_NEON_UNARY(X, abs_i16, "abs", "8h", "8h")                                \
  WEFT_NEON_UNARY(X, abs_i32, "abs", "4s", "4s")                                \
  WEFT_NEON_PACK(X, pack_i32_i16, "sqxtn",  "4h", "8h", "4s")                   \
  WEFT_NEON_PACK(X, pack_i32_u16, "sqxtun", "4h", "8h", "4s")                   \
  WEFT_NEON_PACK(X, pack_i16_i8,  "sqxtn",  "8b", "16b", "8h")                  \
  WEFT_NEON_PACK(X, pack_i16_u8,  "sqxtun", "8b", "16b", "8h")                  \
  X(lookup_or_beyond_u8, neon, fresh, "tbl %0.16b, {%1.16b}, %2.16b")           \
  X(sum_absdiff_u8, neon, stepwise, "uabd %0.16b, %1.16b, %2.16b\n"             \
    "uaddlp %0.8h, %0.16b\nuaddlp %0.4s, %0.8h\nuaddlp %0.2d, %0.4s")           \
  WEFT_NEON_BINARY(X, saturating_add_u8,  "uqadd", "16b")                       \
  WEFT_NEON_BINARY(X, saturating_add_i8,  "sqadd", "16b")                       \
  WEFT_NEON_BINARY(X, saturating_add_u16, "uqadd", "8h")                        \
  WEFT_NEON_BINARY(X, saturating_add_i16, "sqadd", "8h")                        \
  WEFT_NEON_BINARY(X, saturating_sub_u8,  "uqsub", "16b")                       \
  WEFT_NEON_BINARY(X, saturating_sub_i8,  "sqsub", "16b")                       \
  WEFT_NEON_BINARY(X, saturating_sub_u16, "uqsub", "8h")                        \
  WEFT_NEON_BINARY(X, saturating_sub_i16, "sqsub", "8h")                        \
  WEFT_NEON_BINARY(X, average_u8,  "urhadd", "16b")                             \
  WEFT_NEON_BINARY(X, average_u16, "urhadd", "8h")
// clang-format on
