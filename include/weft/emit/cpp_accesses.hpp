// Emits the helper functions for vector loads and stores: unaligned, masked, gathering and
// non-temporal.
//
//   A[i : 8] = B[i : 8]     →     op::store_f32x8(&A[i], op::load_f32x8(&B[i]));
//
// A helper has each row of isa/accesses.hpp that suits it, under the preprocessor's test for its
// instruction set, and last plain C++. So the source builds for any processor.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weft/emit/cpp_definitions.hpp>
#include <weft/emit/cpp_instructions.hpp>
#include <weft/isa/accesses.hpp>

namespace weft::detail {

/// The accesses of one vector type. Lanes from `count` on touch no memory.
class CppAccesses {
 public:
  CppAccesses(CppDefinitions& definitions, Type element, int lanes)
      : definitions_(definitions),
        element_(element),
        lanes_(lanes),
        bytes_(size_of(element) * lanes) {}

  std::string load() {
    return define("load", "$T $N(const $E* p) { return *(const $T_unaligned*)p; }");
  }

  std::string store() {
    return define("store", "void $N($E* p, $T value) { *($T_unaligned*)p = value; }");
  }

  std::string masked_load() {
    return define("load_some",
                  join({"$T $N(const $E* p, int64_t count) {\n  $T value = {};\n",
                        cases(AccessKind::masked_load, load_in_pieces()), "  return value;\n}"}));
  }

  /// Each offset is that of one of the `runs` of neighbouring elements.
  std::string gather(int runs) {
    const Type word = integer_type(bytes_ / runs, true);
    const std::string words = definitions_.inner_type(word, runs);
    // The offset is hidden, or clang would put the narrow gathers back that the table leaves out.
    const std::string word_at = definitions_.define(
        "word_at", word, 1,
        "$T $N(const E* p, int64_t offset) {\n  __asm__(\"\" : \"+r\"(offset));\n  $T word;\n"
        "  __builtin_memcpy(&word, p + offset, sizeof word);\n  return word;\n}",
        "template <class E>\n");
    std::vector<std::string> lanes;
    lanes.reserve(runs);
    for (int i = 0; i < runs; ++i) {
      lanes.push_back(join(
          {"\n      ", i, " < count ? ", word_at, "(p, each[", i, "]) : ", c_type(word), "(0)"}));
    }
    // To load each offset is cheaper than to extract it from a register.
    const std::string plain =
        join({"  __asm__(\"\" : \"+m\"(offsets));\n  const auto* each = (const ", any_int32(),
              "*)&offsets;\n  value = ", words, "{", comma_separated(lanes), "};\n"});
    return define(
        join({"gather", runs}),
        join({"$T $N(const $E* p, int64_t count, ", definitions_.inner_type(Type::int32, runs),
              " offsets) {\n  constexpr int scale = sizeof *p;\n  ", words, " value = {};\n",
              CppAccesses(definitions_, word, runs).cases(AccessKind::gather, plain),
              "  return ($T)value;\n}"}));
  }

  std::string masked_store() {
    return define("store_some", join({"void $N($E* p, int64_t count, $T value) {\n",
                                      cases(AccessKind::masked_store, store_in_pieces()), "}"}));
  }

  /// Only a whole register at an aligned address can bypass the caches.
  std::string stream() {
    const std::string plain = store() + "(p, value);\n";
    return define("stream",
                  join({"void $N($E* p, $T value) {\n  if (uintptr_t(p) % ", bytes_,
                        " != 0) return ", plain, cases(AccessKind::stream, "  " + plain), "}"}));
  }

  static std::string fence(CppDefinitions& definitions) {
    return definitions.add(
        "fence",
        "WEFT_HELPER void fence() {\n#ifdef __SSE2__\n  __builtin_ia32_sfence();\n#endif\n}\n");
  }

  /// The same pointer, of which the compiler knows nothing. ir/hints.hpp says why.
  static std::string hidden(CppDefinitions& definitions) {
    return definitions.add("hidden",
                           "template <class T>\n"
                           "WEFT_HELPER T* hidden(T* p) {\n"
                           "  __asm__(\"\" : \"+r\"(p));\n  return p;\n}\n");
  }

  /// The address of an element that may be outside its buffer, as for a prefetch. It is computed in
  /// integers, since such pointer arithmetic would be undefined.
  static std::string unchecked_address(CppDefinitions& definitions) {
    return definitions.add(
        "address",
        "template <class T>\n"
        "WEFT_HELPER const void* address(const T* p, int64_t offset) {\n"
        "  return (const void*)(uintptr_t(p) + uintptr_t(offset) * sizeof(T));\n}\n");
  }

 private:
  std::string any_int32() {
    return definitions_.add("any_int32", "typedef int32_t any_int32 __attribute__((may_alias));\n");
  }

  /// Declares `n`, the bytes that take part.
  std::string count_bytes() const {
    return join({"  const int64_t n = (count < 0 ? 0 : count > ", lanes_, " ? ", lanes_,
                 " : count) * ", size_of(element_), ";\n"});
  }

  /// The piece of `size` bytes is there if that bit of `n` is set, and follows the larger pieces.
  static std::string piece_in(std::string_view memory, int size) {
    return join({"(", memory, " + (n & ", -2 * size, "))"});
  }

  std::string store_in_pieces() const {
    std::string text = count_bytes();
    for (int size = bytes_; size >= size_of(element_); size /= 2) {
      text += join({"  if (n & ", size, ") __builtin_memcpy(", piece_in("(char*)p", size), ", ",
                    piece_in("(char*)&value", size), ", ", size, ");\n"});
    }
    return text;
  }

  /// From the last piece to the first, in registers. A vector that was put together in memory
  /// could not be loaded until the stores had retired.
  std::string load_in_pieces() {
    constexpr int word_bytes = 8;
    std::string text = count_bytes() + join({"  if (n == ", bytes_, ") return ", load(), "(p);\n",
                                             "  uint64_t words1 = 0;\n"});
    int words = 1;
    for (int size = size_of(element_); size < bytes_; size *= 2) {
      const std::string piece = piece_in("(const char*)p", size);
      if (size < word_bytes) {
        text +=
            join({"  if (n & ", size, ") { uint", 8 * size, "_t piece; __builtin_memcpy(&piece, ",
                  piece, ", ", size, "); words1 = words1 << ", 8 * size, " | piece; }\n"});
        continue;
      }
      const std::string half = definitions_.inner_type(Type::uint64, words);
      const std::string rest = join({"words", words});
      text += join({"  ", definitions_.inner_type(Type::uint64, 2 * words), " words", 2 * words,
                    " = ", concatenation(rest, half + "{}", words), ";\n  if (n & ", size, ") { ",
                    half, " piece; __builtin_memcpy(&piece, ", piece, ", ", size, "); words",
                    2 * words, " = ", concatenation("piece", rest, words), "; }\n"});
      words *= 2;
    }
    return text + join({"  __builtin_memcpy(&value, &words", words, ", sizeof value);\n"});
  }

  /// Of two vectors that have so many `words` each.
  std::string concatenation(const std::string& low, const std::string& high, int words) {
    if (words == 1) {
      return join({definitions_.inner_type(Type::uint64, 2), "{", low, ", ", high, "}"});
    }
    std::vector<std::string> operands{low, high};
    for (int i = 0; i < 2 * words; ++i) {
      operands.push_back(std::to_string(i));
    }
    return join({"__builtin_shufflevector(", comma_separated(operands), ")"});
  }

  std::string cases(AccessKind kind, const std::string& plain) {
    InstructionCases cases;
    for (const AccessInstruction& row : access_instructions) {
      if (row.suits(kind, size_of(element_), bytes_) && !cases.has(row.set)) {
        cases.add(row.set, join({"  ", unsized_memory(), "* memory = (", unsized_memory(), "*)p;\n",
                                 kind == AccessKind::stream ? "" : mask_for(row), "  __asm__(",
                                 string_literal(row.text), "\n          ", row.operands, ");\n"}));
      }
    }
    return cases.or_else(plain);
  }

  /// g++ takes an operand of assembly to touch all of its type, and clang all that it can reach.
  std::string unsized_memory() {
    return definitions_.add("unsized",
                            "#ifdef __clang__\ntypedef char unsized;\n#else\n"
                            "typedef char unsized[];\n#endif\n");
  }

  std::string mask_for(const AccessInstruction& row) {
    const std::string used = join({"  const int used = int(count < 0 ? 0 : count > ", lanes_, " ? ",
                                   lanes_, " : count) * ", size_of(element_) / row.unit, ";\n"});
    if (row.has_bit_mask) {
      return used + "  uint64_t mask = used == 64 ? ~uint64_t(0) : (uint64_t(1) << used) - 1;\n";
    }
    std::vector<std::string> positions;
    positions.reserve(bytes_ / row.unit);
    for (int i = 0; i < bytes_ / row.unit; ++i) {
      positions.push_back(std::to_string(i));
    }
    return join({used, "  auto mask = ",
                 definitions_.inner_type(integer_type(row.unit, false), bytes_ / row.unit), "{",
                 comma_separated(positions), "} < used;\n"});
  }

  std::string define(const std::string& stem, const std::string& pattern) {
    return definitions_.define(stem, element_, lanes_, pattern);
  }

  CppDefinitions& definitions_;
  Type element_;
  int lanes_;
  int bytes_;
};

}  // namespace weft::detail
