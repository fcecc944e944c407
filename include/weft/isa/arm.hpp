// The instructions of 64-bit Arm. instructions.hpp explains the columns.
#pragma once

// clang-format off
#define WEFT_NEON_UNARY(X, name, mnemonic, to, from) \
  X(name, neon, fresh, mnemonic " %0." to ", %1." from)

#define WEFT_NEON_BINARY(X, name, mnemonic, lanes) \
  X(name, neon, fresh, mnemonic " %0." lanes ", %1." lanes ", %2." lanes)

// A line break parts two instructions, since a semicolon starts a comment for Apple's assembler.
#define WEFT_ARM_INSTRUCTIONS(X)                                           \
  WEFT_NEON_UNARY(X, widen_u8_u16,  "uxtl", "8h", "8b")                    \
  WEFT_NEON_UNARY(X, widen_i8_i16,  "sxtl", "8h", "8b")                    \
  WEFT_NEON_UNARY(X, widen_u16_u32, "uxtl", "4s", "4h")                    \
  WEFT_NEON_UNARY(X, widen_i16_i32, "sxtl", "4s", "4h")                    \
  WEFT_NEON_UNARY(X, widen_u32_u64, "uxtl", "2d", "2s")                    \
  WEFT_NEON_UNARY(X, widen_i32_i64, "sxtl", "2d", "2s")                    \
  X(widen_u8_u32, neon, fresh, "uxtl %0.8h, %1.8b\nuxtl %0.4s, %0.4h")     \
  X(widen_i8_i32, neon, fresh, "sxtl %0.8h, %1.8b\nsxtl %0.4s, %0.4h")     \
  WEFT_NEON_UNARY(X, saturate_i16_u8,  "sqxtun", "8b", "8h")               \
  WEFT_NEON_UNARY(X, saturate_i16_i8,  "sqxtn",  "8b", "8h")               \
  WEFT_NEON_UNARY(X, saturate_i32_i16, "sqxtn",  "4h", "4s")               \
  X(saturate_i32_u8, neon, fresh, "sqxtn %0.4h, %1.4s\nsqxtun %0.8b, %0.8h") \
  WEFT_NEON_UNARY(X, abs_i8,  "abs", "16b", "16b")                         \
  WEFT_NEON_UNARY(X, abs_i16, "abs", "8h", "8h")                           \
  WEFT_NEON_UNARY(X, abs_i32, "abs", "4s", "4s")                           \
  X(lookup_or_beyond_u8, neon, fresh, "tbl %0.16b, {%1.16b}, %2.16b")      \
  X(sum_absdiff_u8, neon, fresh, "uabd %0.16b, %1.16b, %2.16b\n"           \
    "uaddlp %0.8h, %0.16b\nuaddlp %0.4s, %0.8h\nuaddlp %0.2d, %0.4s")      \
  WEFT_NEON_BINARY(X, saturating_add_u8,  "uqadd", "16b")                  \
  WEFT_NEON_BINARY(X, saturating_add_i8,  "sqadd", "16b")                  \
  WEFT_NEON_BINARY(X, saturating_add_u16, "uqadd", "8h")                   \
  WEFT_NEON_BINARY(X, saturating_add_i16, "sqadd", "8h")                   \
  WEFT_NEON_BINARY(X, saturating_sub_u8,  "uqsub", "16b")                  \
  WEFT_NEON_BINARY(X, saturating_sub_i8,  "sqsub", "16b")                  \
  WEFT_NEON_BINARY(X, saturating_sub_u16, "uqsub", "8h")                   \
  WEFT_NEON_BINARY(X, saturating_sub_i16, "sqsub", "8h")                   \
  WEFT_NEON_BINARY(X, average_u8,  "urhadd", "16b")                        \
  WEFT_NEON_BINARY(X, average_u16, "urhadd", "8h")
// clang-format on
