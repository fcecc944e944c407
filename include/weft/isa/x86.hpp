// The instructions of x86. instructions.hpp explains the columns.
#pragma once

// An instruction in both of the syntaxes that -masm chooses from. The destination comes first.
#define WEFT_X86_2(mnemonic, to, a) mnemonic " {" a ", " to "|" to ", " a "}; "
#define WEFT_X86_3(mnemonic, to, a, b) mnemonic " {" b ", " a ", " to "|" to ", " a ", " b "}; "
#define WEFT_X86_UPPER_HALF "vextracti128 {$1, %1, %x0|%x0, %1, 1}; "

// clang-format off
// Most instructions have the same name in every width, with a "v" before it from AVX on.
#define WEFT_X86_UNARY(X, name, form, mnemonic)                 \
  X(name, sse4,     form, WEFT_X86_2(mnemonic, "%0", "%1"))     \
  X(name, avx2_128, form, WEFT_X86_2("v" mnemonic, "%0", "%1")) \
  X(name, avx2,     form, WEFT_X86_2("v" mnemonic, "%0", "%1")) \
  X(name, avx512,   form, WEFT_X86_2("v" mnemonic, "%0", "%1"))

// From AVX2 on.
#define WEFT_X86_VEX_BINARY(X, name, mnemonic)                        \
  X(name, avx2_128, fresh, WEFT_X86_3(mnemonic, "%0", "%1", "%2"))    \
  X(name, avx2,     fresh, WEFT_X86_3(mnemonic, "%0", "%1", "%2"))    \
  X(name, avx512,   fresh, WEFT_X86_3(mnemonic, "%0", "%1", "%2"))

#define WEFT_X86_BINARY_FROM(X, name, oldest, mnemonic)                                        \
  X(name, oldest, stepwise, WEFT_X86_2("movdqa", "%0", "%1") WEFT_X86_2(mnemonic, "%0", "%2")) \
  WEFT_X86_VEX_BINARY(X, name, "v" mnemonic)

#define WEFT_X86_BINARY(X, name, mnemonic) WEFT_X86_BINARY_FROM(X, name, sse2, mnemonic)

// A pack narrows two vectors of 16 bytes into one. `then` narrows that again.
// NOLINTBEGIN(bugprone-macro-parentheses): string literals are joined.
#define WEFT_X86_PACK(X, name, mnemonic, then, vex_then)                                              \
  X(name, sse2,     stepwise, WEFT_X86_2("movdqa", "%0", "%1") WEFT_X86_2(mnemonic, "%0", "%0") then) \
  X(name, avx2_128, stepwise, WEFT_X86_3("v" mnemonic, "%0", "%1", "%1") vex_then)                    \
  X(name, avx2,     stepwise, WEFT_X86_UPPER_HALF WEFT_X86_3("v" mnemonic, "%x0", "%x1", "%x0") vex_then)
// NOLINTEND(bugprone-macro-parentheses)

// On floats and on doubles, up to AVX. AVX-512 compares into a mask, which needs no blend.
#define WEFT_X86_FLOAT(X, name, mnemonic)                                                    \
  X(name, sse2, stepwise, WEFT_X86_2("movaps", "%0", "%1") WEFT_X86_2(mnemonic, "%0", "%2")) \
  X(name, avx_128, fresh, WEFT_X86_3("v" mnemonic, "%0", "%1", "%2"))                        \
  X(name, avx,     fresh, WEFT_X86_3("v" mnemonic, "%0", "%1", "%2"))
#define WEFT_X86_FLOATS(X, name, mnemonic) \
  WEFT_X86_FLOAT(X, name##_f32, mnemonic "ps") WEFT_X86_FLOAT(X, name##_f64, mnemonic "pd")

// These are F16C's, which every processor with AVX2 has. The 0 rounds to the nearest.
#define WEFT_X86_HALF_CASTS(X, set)                                 \
  X(widen_f16_f32, set, fresh, WEFT_X86_2("vcvtph2ps", "%0", "%1")) \
  X(round_f32_f16, set, fresh, "vcvtps2ph {$0, %1, %0|%0, %1, 0}; ")

// Without the prefix, an assembler chooses the encoding of AVX-512.
#define WEFT_X86_AVX_VNNI(X, name, mnemonic)                                             \
  X(name, avx_vnni,     accumulates, WEFT_X86_3("%{vex%} " mnemonic, "%0", "%1", "%2")) \
  X(name, avx_vnni_128, accumulates, WEFT_X86_3("%{vex%} " mnemonic, "%0", "%1", "%2"))

#define WEFT_X86_INSTRUCTIONS(X)                                                          \
  WEFT_X86_UNARY(X, widen_u8_u16,  converts, "pmovzxbw")                                  \
  WEFT_X86_UNARY(X, widen_i8_i16,  converts, "pmovsxbw")                                  \
  WEFT_X86_UNARY(X, widen_u8_u32,  converts, "pmovzxbd")                                  \
  WEFT_X86_UNARY(X, widen_i8_i32,  converts, "pmovsxbd")                                  \
  WEFT_X86_UNARY(X, widen_u16_u32, converts, "pmovzxwd")                                  \
  WEFT_X86_UNARY(X, widen_i16_i32, converts, "pmovsxwd")                                  \
  WEFT_X86_UNARY(X, widen_u32_u64, converts, "pmovzxdq")                                  \
  WEFT_X86_UNARY(X, widen_i32_i64, converts, "pmovsxdq")                                  \
  WEFT_X86_HALF_CASTS(X, avx2_128)                                                        \
  WEFT_X86_HALF_CASTS(X, avx2)                                                            \
  WEFT_X86_HALF_CASTS(X, avx512)                                                          \
  WEFT_X86_FLOATS(X, pick_less,    "min")                                                 \
  WEFT_X86_FLOATS(X, pick_greater, "max")                                                 \
  WEFT_X86_FLOATS(X, unordered,    "cmpunord")                                            \
  WEFT_X86_UNARY(X, abs_i8,  fresh, "pabsb")                                              \
  WEFT_X86_UNARY(X, abs_i16, fresh, "pabsw")                                              \
  WEFT_X86_UNARY(X, abs_i32, fresh, "pabsd")                                              \
  WEFT_X86_BINARY(X, saturating_add_u8,  "paddusb")                                       \
  WEFT_X86_BINARY(X, saturating_add_i8,  "paddsb")                                        \
  WEFT_X86_BINARY(X, saturating_add_u16, "paddusw")                                       \
  WEFT_X86_BINARY(X, saturating_add_i16, "paddsw")                                        \
  WEFT_X86_BINARY(X, saturating_sub_u8,  "psubusb")                                       \
  WEFT_X86_BINARY(X, saturating_sub_i8,  "psubsb")                                        \
  WEFT_X86_BINARY(X, saturating_sub_u16, "psubusw")                                       \
  WEFT_X86_BINARY(X, saturating_sub_i16, "psubsw")                                        \
  WEFT_X86_BINARY(X, average_u8,  "pavgb")                                                \
  WEFT_X86_BINARY(X, average_u16, "pavgw")                                                \
  WEFT_X86_BINARY(X, multiply_u16, "pmullw")                                              \
  WEFT_X86_BINARY(X, multiply_i16, "pmullw")                                              \
  WEFT_X86_BINARY(X, multiply_high_u16, "pmulhuw")                                        \
  WEFT_X86_BINARY(X, multiply_high_i16, "pmulhw")                                         \
  WEFT_X86_BINARY_FROM(X, multiply_q15_i16, sse4, "pmulhrsw")                             \
  WEFT_X86_BINARY(X, sum_absdiff_u8, "psadbw")                                            \
  WEFT_X86_BINARY(X, multiply_halves_u64, "pmuludq")                                      \
  WEFT_X86_BINARY_FROM(X, multiply_halves_i64, sse4, "pmuldq")                            \
  WEFT_X86_BINARY(X, multiply_pairs, "pmaddwd")                                           \
  WEFT_X86_VEX_BINARY(X, shift_left_u32,  "vpsllvd")                                      \
  WEFT_X86_VEX_BINARY(X, shift_left_i32,  "vpsllvd")                                      \
  WEFT_X86_VEX_BINARY(X, shift_left_u64,  "vpsllvq")                                      \
  WEFT_X86_VEX_BINARY(X, shift_right_u32, "vpsrlvd")                                      \
  WEFT_X86_VEX_BINARY(X, shift_right_i32, "vpsravd")                                      \
  WEFT_X86_VEX_BINARY(X, shift_right_u64, "vpsrlvq")                                      \
  WEFT_X86_BINARY(X, pack_i32_i16, "packssdw")                                            \
  WEFT_X86_BINARY(X, pack_i16_i8,  "packsswb")                                            \
  WEFT_X86_BINARY(X, pack_i16_u8,  "packuswb")                                            \
  WEFT_X86_BINARY_FROM(X, pack_i32_u16, sse4, "packusdw")                                 \
  WEFT_X86_BINARY_FROM(X, lookup_or_negative_u8, sse4, "pshufb")                          \
  X(lookup_u8,  avx512_vbmi, fresh, WEFT_X86_3("vpermb", "%0", "%2", "%1"))               \
  X(lookup_u16, avx512, fresh, WEFT_X86_3("vpermw", "%0", "%2", "%1"))                    \
  X(lookup_u32, avx512, fresh, WEFT_X86_3("vpermd", "%0", "%2", "%1"))                    \
  X(lookup_u32, avx2,   fresh, WEFT_X86_3("vpermd", "%0", "%2", "%1"))                    \
  X(lookup_u64, avx512, fresh, WEFT_X86_3("vpermq", "%0", "%2", "%1"))                    \
  WEFT_X86_PACK(X, saturate_i16_u8,  "packuswb", "", "")                                  \
  WEFT_X86_PACK(X, saturate_i16_i8,  "packsswb", "", "")                                  \
  WEFT_X86_PACK(X, saturate_i32_i16, "packssdw", "", "")                                  \
  WEFT_X86_PACK(X, saturate_i32_u8,  "packssdw", WEFT_X86_2("packuswb", "%0", "%0"),      \
                WEFT_X86_3("vpackuswb", "%x0", "%x0", "%x0"))                             \
  X(saturate_i16_i8,  avx512, fresh, WEFT_X86_2("vpmovswb", "%0", "%1"))                  \
  X(saturate_i32_i16, avx512, fresh, WEFT_X86_2("vpmovsdw", "%0", "%1"))                  \
  X(dot_pairs, avx512_vnni, accumulates, WEFT_X86_3("vpdpwssd", "%0", "%1", "%2"))        \
  X(dot_quads, avx512_vnni, accumulates, WEFT_X86_3("vpdpbusd", "%0", "%1", "%2"))        \
  WEFT_X86_AVX_VNNI(X, dot_pairs, "vpdpwssd")                                             \
  WEFT_X86_AVX_VNNI(X, dot_quads, "vpdpbusd")
// clang-format on
