// The vector types and small functions that one emitted kernel uses, and no others.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/emit/lines.hpp>
#include <weft/ir/expr.hpp>

namespace weft::detail {

inline const char* c_type(Type type) {
  constexpr const char* names[] = {"bool",     "int8_t",   "int16_t",  "int32_t",  "int64_t",
                                   "int64_t",  "uint8_t",  "uint16_t", "uint32_t", "uint64_t",
                                   "uint16_t", "uint16_t", "float",    "double"};
  return names[static_cast<int>(type)];
}

/// All of it lives in the namespace `op`, so that no variable's name can hide it.
class CppPrelude {
 public:
  const std::string& text() const { return text_; }

  /// A vector of conditions has no one type: it is as wide as what was compared.
  std::string type(Type element, int lanes) {
    if (lanes == 1) {
      return c_type(element);
    }
    return element == Type::boolean ? "auto" : "op::" + vector_type(element, lanes);
  }

  /// The function for `op` on such operands.
  std::string function(Op op, Type element, int lanes) {
    const bool is_int = is_integer(element);
    switch (op) {
      case Op::load:
        return define("load", element, lanes,
                      "$T $N(const $E* p) { return *(const $T_unaligned*)p; }");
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
        return define("min", element, lanes, choice("a < b ? a : b", is_int));
      case Op::max:
        return define("max", element, lanes, choice("a > b ? a : b", is_int));
      case Op::select:
        return define("select", element, lanes,
                      "$T $N(M mask, $T a, $T b) {\n"
                      "  return __builtin_convertvector(mask, decltype(a < b)) ? a : b;\n}",
                      "template <class M>\n");
      case Op::fma:
        return define("fma", element, lanes, fused(element, lanes));
      default:
        return division(op, element);
    }
  }

  std::string store(Type element, int lanes) {
    return define("store", element, lanes,
                  "void $N($E* p, $T value) { *($T_unaligned*)p = value; }");
  }

  /// From either float type.
  std::string saturating_cast(Type to) {
    const std::string limit = to == Type::int32 ? "0x1p31" : "0x1p63";
    const std::string most = to == Type::int32 ? "__INT32_MAX__" : "__INT64_MAX__";
    return define("truncate", to, 1,
                  join({"$T $N(M x) {\n  if (x >= -M(", limit, ")) return x < M(", limit,
                        ") ? $T(x) : ", most, ";\n  return x < 0 ? -", most, " - 1 : 0;\n}"}),
                  "template <class M>\n");
  }

  /// `&&` or `||` on masks.
  std::string mask_logic(Op op) {
    const std::string name = op == Op::logical_and ? "both" : "either";
    add(name, join({"template <class M, class N>\nWEFT_HELPER M ", name, "(M a, N b) { return a ",
                    op == Op::logical_and ? "&" : "|", " __builtin_convertvector(b, M); }\n"}));
    return "op::" + name;
  }

  std::string parallel_for() {
    add("parallel_for",
        "template <class Body>\n"
        "WEFT_HELPER void parallel_for(const weft_threads* threads, int64_t extent, Body body) {\n"
        "  weft_loop* loop = [](const void* closure, int64_t begin, int64_t end, char* scratch) {\n"
        "    (*static_cast<const Body*>(closure))(begin, end, scratch);\n"
        "  };\n"
        "  if (extent > 0) threads->run(threads, extent, loop, &body);\n"
        "}\n");
    return "op::parallel_for";
  }

 private:
  static std::string tag(Type element, int lanes, char integer = 'i') {
    const std::string scalar = (is_float(element) ? 'f' : integer) + join({8 * size_of(element)});
    return lanes == 1 ? scalar : join({scalar, "x", lanes});
  }

  static std::string each_lane(int lanes, const std::string& item) {
    return comma_separated(std::vector<std::string>(static_cast<std::size_t>(lanes), item));
  }

  /// NaN in either operand gives NaN.
  static std::string choice(const char* chosen, bool is_int) {
    return join({"$T $N($T a, $T b) { return ", is_int ? "" : "a != a ? a : ", chosen, "; }"});
  }

  static std::string fused(Type element, int lanes) {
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

  /// By zero, all give 0, and `MIN / -1` wraps.
  std::string division(Op op, Type element) {
    if (op == Op::div) {
      return define("div", element, 1,
                    "$T $N($T a, $T b) { return b == 0 ? 0 : b == -1 ? $T(-$U(a)) : a / b; }");
    }
    if (op == Op::mod) {
      return define("mod", element, 1,
                    "$T $N($T a, $T b) { return b == 0 || b == -1 ? 0 : a % b; }");
    }
    const std::string remainder = division(Op::mod, element) + "(a, b)";
    if (op == Op::floor_mod) {
      return define("floormod", element, 1,
                    join({"$T $N($T a, $T b) {\n  const $T rest = ", remainder, ";\n",
                          "  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;\n}"}));
    }
    return define(
        "floordiv", element, 1,
        join({"$T $N($T a, $T b) {\n  if (b > 0) return a >= 0 ? a / b : ~(~a / b);\n", "  return ",
              division(Op::div, element), "(a, b) - (", remainder, " > 0);\n}"}));
  }

  std::string vector_type(Type element, int lanes) {
    const std::string name = tag(element, lanes);
    const std::string size = join({"vector_size(", size_of(element) * lanes, ")"});
    std::string text =
        join({"typedef ", c_type(element), " ", name, " __attribute__((", size, "));\n", "typedef ",
              c_type(element), " ", name, "_unaligned __attribute__((", size, ", aligned(",
              size_of(element), ")));\n"});
    if (is_integer(element)) {
      text += join({"typedef u", c_type(element), " ", tag(element, lanes, 'u'), " __attribute__((",
                    size, "));\n"});
    }
    add(name, text);
    return name;
  }

  /// In `pattern`, $N is the function's name, $T its type, $E that of an element, and $U is $T
  /// unsigned.
  std::string define(const char* stem, Type element, int lanes, std::string_view pattern,
                     const char* head = "") {
    const std::string name = join({stem, "_", tag(element, lanes)});
    if (!defined_.contains(name)) {
      const std::string own = lanes == 1 ? c_type(element) : vector_type(element, lanes);
      const std::string as_unsigned = lanes == 1 ? "u" + own : tag(element, lanes, 'u');
      std::string text = join({head, "WEFT_HELPER ", pattern});
      const std::pair<const char*, std::string> fillings[] = {
          {"$N", name}, {"$T", own}, {"$E", c_type(element)}, {"$U", as_unsigned}};
      for (const auto& [blank, filling] : fillings) {
        for (std::size_t at = text.find(blank); at != std::string::npos; at = text.find(blank)) {
          text.replace(at, 2, filling);
        }
      }
      add(name, text + '\n');
    }
    return "op::" + name;
  }

  void add(const std::string& name, const std::string& definition) {
    if (defined_.insert(name).second) {
      text_ += definition;
    }
  }

  std::set<std::string> defined_;
  std::string text_;
};

}  // namespace weft::detail
