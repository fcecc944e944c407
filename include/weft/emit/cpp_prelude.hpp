// Emits the helper functions for operations that C++ has no operator for, or defines differently
// from the IR. For example, signed overflow is undefined in C++, and wraps in the IR:
//
//   int32_t add_i32(int32_t a, int32_t b) { return int32_t(uint32_t(a) + uint32_t(b)); }
//
// Likewise division by zero gives 0, an oversized shift shifts everything out, and `min` passes on
// a NaN. Each x86 instruction that is named here has a portable fallback with the same result.
#pragma once

#include <string>
#include <vector>

#include <weft/emit/cpp_definitions.hpp>
#include <weft/ir/expr.hpp>
#include <weft/ir/lane_list.hpp>
#include <weft/ir/literal.hpp>

namespace weft::detail {

class CppPrelude : public CppDefinitions {
 public:
  /// The function for `op` on such operands.
  std::string function(Op op, Type element, int lanes) {
    switch (op) {
      case Op::broadcast:
        return define("all", element, lanes,
                      "$T $N($E x) { return $T{" + each_lane(lanes, "x") + "}; }");
      case Op::add:
        return define("add", element, lanes, "$T $N($T a, $T b) { return $T($U(a) + $U(b)); }");
      case Op::sub:
        return define("sub", element, lanes, "$T $N($T a, $T b) { return $T($U(a) - $U(b)); }");
      case Op::mul:
        return define("mul", element, lanes, "$T $N($T a, $T b) { return $T($U(a) * $U(b)); }");
      case Op::negate:
        return define("negate", element, lanes, "$T $N($T a) { return $T(-$U(a)); }");
      case Op::min:
        return define("min", element, lanes, min_or_max("min", "<", element, lanes));
      case Op::max:
        return define("max", element, lanes, min_or_max("max", ">", element, lanes));
      case Op::bit_and:
        return define("and", element, lanes, "$T $N($T a, $T b) { return $T(a & b); }");
      case Op::bit_or:
        return define("or", element, lanes, "$T $N($T a, $T b) { return $T(a | b); }");
      case Op::bit_xor:
        return define("xor", element, lanes, "$T $N($T a, $T b) { return $T(a ^ b); }");
      case Op::shift_left:
      case Op::shift_right:
        return shift(op, element, lanes);
      case Op::select:
        return element == Type::boolean ? select_masks() : selection(element, lanes);
      case Op::fma:
        return define("fma", element, lanes, fused_multiply_add(element, lanes));
      default:
        return division(op, element);
    }
  }

  /// Requires: on vectors, it is `sqrt`.
  std::string math(Math function, Type element, int lanes) {
    const char* name = name_of(function);
    const char* suffix = element == Type::float32 ? "f" : "";
    if (lanes > 1) {
      return define(name, element, lanes, square_root(element, lanes));
    }
    if (function == Math::sqrt || function == Math::rsqrt) {
      return define(name, element, 1,
                    join({"$T $N($T a) { return ", function == Math::rsqrt ? "1 / " : "",
                          "__builtin_sqrt", suffix, "(a); }"}));
    }
    // `volatile` hides the operands. The compiler would otherwise fold sin(1) or pow(x, 2), and
    // could round differently from the C library.
    if (arity_of(function) == 1) {
      return define(name, element, 1,
                    join({"$T $N($T a) {\n  const volatile $T x = a;\n  return __builtin_", name,
                          suffix, "(x);\n}"}));
    }
    return define(
        name, element, 1,
        join({"$T $N($T a, $T b) {\n  const volatile $T x = a, y = b;\n  return __builtin_", name,
              suffix, "(x, y);\n}"}));
  }

  /// Left to itself, g++ loads a vector again for each multiply-add or shuffle that takes it.
  std::string in_register(Type element, int lanes) {
    const char* feature = size_of(element) * lanes == 64 ? "__AVX512F__" : "__FMA__";
    return define("held", element, lanes,
                  join({"$T $N($T a) {\n#if defined(", feature, ") && !defined(__clang__)\n",
                        "  __asm__(\"\" : \"+v\"(a));\n#endif\n  return a;\n}"}));
  }

  /// An infinity or a NaN, made from its bits behind an empty `asm`. Under -ffast-math, clang
  /// deletes code that it can see using one, even as the identity of a maximum.
  std::string non_finite(Type type) {
    return define("non_finite", type, 1,
                  join({"$T $N(", c_type(integer_type(size_of(type), false)), " bits) {\n",
                        "#if defined(__clang__) && !defined(__CUDA__)\n",
                        "  __asm__(\"\" : \"+r\"(bits));\n#endif\n",
                        "  return __builtin_bit_cast($T, bits);\n}"}));
  }

  std::string checked() {
    return add("checked",
               "WEFT_HELPER int64_t checked(int64_t index, int64_t extent, const char* label) {\n"
               "  if (__builtin_expect(index >= 0 && index < extent, 1)) return index;\n"
               "  weft_print(2, \"weft: %s: index %lld is outside [0, %lld)\\n\", label, (long "
               "long)index,\n"
               "             (long long)extent);\n"
               "  __builtin_abort();\n}\n");
  }

  /// Converts a float or a double to the integer type `to`. It saturates, and gives 0 for NaN.
  std::string saturating_cast(Type to) {
    const std::string limit = join({"M(0x1p", (8 * size_of(to)) - (is_unsigned(to) ? 0 : 1), ")"});
    const auto extreme = [&](bool highest) {
      return "$T(" + cpp_constant(to, extreme_of(to, highest)).text + ')';
    };
    return define("truncate", to, 1,
                  join({"$T $N(M x) {\n  if (x >= ", is_unsigned(to) ? "0" : '-' + limit,
                        ") return x < ", limit, " ? $T(x) : ", extreme(true),
                        ";\n  return x < 0 ? ", extreme(false), " : $T(0);\n}"}),
                  "template <class M>\n");
  }

  /// Lane by lane, for the reason that the walker's `to_doubles` gives.
  std::string to_doubles(int lanes) {
    std::string elements;
    for (int i = 0; i < lanes; ++i) {
      elements += join({i == 0 ? "" : ", ", "x[", i, "]"});
    }
    return define("convert", Type::float64, lanes, "$T $N(M x) { return $T{" + elements + "}; }",
                  "template <class M>\n");
  }

  /// Gives any mask lanes of this many bytes. It narrows in steps, as `next_vector_type` does.
  std::string resize_mask(int bytes, int lanes) {
    std::string step;
    if (bytes <= 2 && 4 * bytes * lanes <= 64) {
      step = join(
          {"  if constexpr (sizeof(M) > 2 * sizeof($T)) {\n    return __builtin_convertvector(",
           resize_mask(2 * bytes, lanes), "(mask), $T);\n  }\n"});
    }
    return define("mask", integer_type(bytes, false), lanes,
                  "$T $N(M mask) {\n" + step + "  return __builtin_convertvector(mask, $T);\n}",
                  "template <class M>\n");
  }

  /// `&&` or `||` on masks. The result is as wide as the wider.
  std::string mask_logic(Op op) {
    const std::string name = op == Op::logical_and ? "both" : "either";
    const char* sign = op == Op::logical_and ? " & " : " | ";
    return add(
        name, join({"template <class M, class N>\nWEFT_HELPER auto ", name, "(M a, N b) {\n",
                    "  if constexpr (sizeof(M) < sizeof(N)) return __builtin_convertvector(a, N)",
                    sign, "b;\n", "  else return a", sign, "__builtin_convertvector(b, M);\n}\n"}));
  }

  std::string parallel_for() {
    return add(
        "parallel_for",
        "template <class Body>\n"
        "WEFT_HELPER void parallel_for(const weft_threads* threads, int64_t extent, Body body) {\n"
        "  weft_loop* loop = [](const void* closure, int64_t begin, int64_t end, char* scratch) {\n"
        "    const uint32_t flushed = weft_keep_subnormals();\n"
        "    (*static_cast<const Body*>(closure))(begin, end, scratch);\n"
        "    weft_flush_again(flushed);\n"
        "  };\n"
        "  if (extent > 0) threads->run(threads, extent, loop, &body);\n"
        "}\n");
  }

 private:
  static std::string each_lane(int lanes, const std::string& item) {
    return comma_separated(std::vector<std::string>(static_cast<std::size_t>(lanes), item));
  }

  /// `min` or `max`, which gives NaN if either operand is one. The x86 instruction is named, since
  /// g++ does not select it next to the test for NaN. That tests the second operand, so that it
  /// folds for a constant, and no accumulator waits for it.
  static std::string min_or_max(const char* name, const char* sign, Type element, int lanes) {
    const std::string plain =
        join({"return ", is_float(element) ? "b != b ? b : " : "", "b ", sign, " a ? b : a;"});
    const int bytes = size_of(element) * lanes;
    if (!is_float(element) || bytes < 16) {
      return "$T $N($T a, $T b) { " + plain + " }";
    }
    const char* const suffixes[] = {"(b, a)", "256(b, a)", "512_mask(b, a, b, -1, 4)"};
    return join({"$T $N($T a, $T b) {\n#if ", has_x86_builtins(bytes),
                 "\n  return b != b ? b : __builtin_ia32_", name,
                 element == Type::float32 ? "ps" : "pd", suffixes[bytes / 32], ";\n#else\n  ",
                 plain, "\n#endif\n}"});
  }

  /// The preprocessor test for x86's builtins on float vectors of this many bytes. Clang has other
  /// names for those of AVX-512, and does not need them.
  static const char* has_x86_builtins(int bytes) {
    const char* const conditions[] = {"defined(__SSE2__)", "defined(__AVX__)",
                                      "defined(__AVX512F__) && !defined(__clang__)"};
    return conditions[bytes / 32];
  }

  static std::string fused_multiply_add(Type element, int lanes) {
    const bool single = element == Type::float32;
    const char* scalar = single ? "__builtin_fmaf" : "__builtin_fma";
    if (lanes == 1) {
      return join({"$T $N($T a, $T b, $T c) { return ", scalar, "(a, b, c); }"});
    }
    const int bits = 8 * size_of(element) * lanes;
    const char* const suffixes[] = {"(a, b, c)", "256(a, b, c)", "512_mask(a, b, c, -1, 4)"};
    const char* feature = bits == 512 ? "__AVX512F__" : "__FMA__";
    const std::string x86 = join({"#elif defined(", feature, ")\n  return __builtin_ia32_vfmadd",
                                  single ? "ps" : "pd", suffixes[bits / 256], ";\n"});
    return join({"$T $N($T a, $T b, $T c) {\n#if __has_builtin(__builtin_elementwise_fma)\n",
                 "  return __builtin_elementwise_fma(a, b, c);\n", bits >= 128 ? x86 : "",
                 "#else\n  for (int i = 0; i < ", lanes, "; ++i) c[i] = ", scalar,
                 "(a[i], b[i], c[i]);\n  return c;\n#endif\n}"});
  }

  static std::string square_root(Type element, int lanes) {
    const bool single = element == Type::float32;
    const int bytes = size_of(element) * lanes;
    const char* const suffixes[] = {"(a)", "256(a)", "512_mask(a, a, -1, 4)"};
    const std::string x86 =
        join({"#elif ", has_x86_builtins(bytes), "\n  return __builtin_ia32_sqrt",
              single ? "ps" : "pd", suffixes[bytes / 32], ";\n"});
    const char* scalar = single ? "__builtin_sqrtf" : "__builtin_sqrt";
    return join({"$T $N($T a) {\n#if __has_builtin(__builtin_elementwise_sqrt)\n",
                 "  return __builtin_elementwise_sqrt(a);\n", bytes >= 16 ? x86 : "",
                 "#else\n  for (int i = 0; i < ", lanes, "; ++i) a[i] = ", scalar,
                 "(a[i]);\n  return a;\n#endif\n}"});
  }

  /// g++ 12 can crash where it folds a selection of narrow lanes into a masked maximum.
  std::string selection(Type element, int lanes) {
    const bool is_pinned = size_of(element) < 4 && size_of(element) * lanes >= narrowest_register;
    const char* pin =
        "\n#if defined(__AVX512BW__) && !defined(__clang__) && __GNUC__ < 13\n"
        "  __asm__(\"\" : \"+v\"(a), \"+v\"(b));\n#endif\n ";
    return define("select", element, lanes,
                  join({"$T $N(M mask, $T a, $T b) {", is_pinned ? pin : "", " return ",
                        resize_mask(size_of(element), lanes), "(mask) ? a : b; }"}),
                  "template <class M>\n");
  }

  std::string select_masks() {
    const std::string both = mask_logic(Op::logical_and);
    return add("select_mask", join({"template <class M, class A, class B>\n",
                                    "WEFT_HELPER auto select_mask(M mask, A a, B b) {\n  return ",
                                    mask_logic(Op::logical_or), "(", both, "(mask, a), ", both,
                                    "(~mask, b));\n}\n"}));
  }

  /// A count that is negative or not below the width shifts everything out.
  std::string shift(Op op, Type element, int lanes) {
    const bool left = op == Op::shift_left;
    const char* sign = left ? "<<" : ">>";
    const bool fills_with_zeros = left || is_unsigned(element);
    const std::string result = fills_with_zeros
                                   ? join({"$U(b) > last ? $U{} : $U(a) ", sign, " ($U(b) & last)"})
                                   : "a >> $T($U(b) > last ? last : $U(b))";
    return define(left ? "shift_left" : "shift_right", element, lanes,
                  join({"$T $N($T a, $T b) {\n  const $U last = $U{} + ",
                        (8 * size_of(element)) - 1, ";\n  return $T(", result, ");\n}"}));
  }

  /// Integer division and remainder, truncating or flooring. A divisor of zero gives 0, and `MIN /
  /// -1` wraps.
  std::string division(Op op, Type element) {
    if (is_unsigned(element)) {
      const bool divides = op == Op::div || op == Op::floor_div;
      const char* sign = divides ? "/" : "%";
      return define(divides ? "div" : "mod", element, 1,
                    join({"$T $N($T a, $T b) { return b == 0 ? 0 : a ", sign, " b; }"}));
    }
    if (op == Op::div) {
      return define("div", element, 1,
                    "$T $N($T a, $T b) { return b == 0 ? 0 : b == -1 ? $T(-$U(a)) : a / b; }");
    }
    if (op == Op::mod) {
      return define("mod", element, 1,
                    "$T $N($T a, $T b) { return b == 0 || b == -1 ? 0 : a % b; }");
    }
    const std::string remainder = division(Op::mod, element) + "(a, b)";
    // For a positive divisor these have no branch, which a compiler might copy into a hot loop.
    const auto sign_of = [&](const char* value) {
      return join({value, " >> ", 8 * size_of(element) - 1});
    };
    if (op == Op::floor_mod) {
      return define("floormod", element, 1,
                    join({"$T $N($T a, $T b) {\n  const $T rest = ", remainder, ";\n",
                          "  if (b > 0) return rest + (b & (", sign_of("rest"), "));\n",
                          "  return rest > 0 ? rest + b : rest;\n}"}));
    }
    return define("floordiv", element, 1,
                  join({"$T $N($T a, $T b) {\n  const $T sign = ", sign_of("a"), ";\n",
                        "  if (b > 0) return sign ^ ((sign ^ a) / b);\n", "  return ",
                        division(Op::div, element), "(a, b) - (", remainder, " > 0);\n}"}));
  }
};

}  // namespace weft::detail
