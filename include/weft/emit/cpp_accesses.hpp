// Emits the helper functions for vector loads and stores: unaligned, masked and non-temporal.
//
//   A[i : 8] = B[i : 8]     →     op::store_f32x8(&A[i], op::load_f32x8(&B[i]));
//
// Each use of an x86 builtin is inside an `#ifdef` with a portable fallback, so the source builds
// for any processor.
#pragma once

#include <string>
#include <vector>

#include <weft/emit/cpp_definitions.hpp>

namespace weft::detail {

/// The accesses of one vector type. The x86 builtins are called on floats, which carry the bits of
/// any element type.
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

  /// Lanes from `count` on touch no memory.
  std::string masked_load() {
    const std::string plain = join({"  $T value = {};\n  for (int i = 0; i < ", lanes_,
                                    "; ++i) if (i < count) value[i] = p[i];\n  return value;\n"});
    std::string hardware;
    if (can_mask() && bytes_ == 64) {
      hardware = join(
          {"return ($T)__builtin_ia32_loadups512_mask((const float*)p, ", floats(), "{}, mask);"});
    } else if (can_mask()) {
      hardware = join(
          {"return ($T)__builtin_ia32_maskloadps", width(), "((const ", floats(), "*)p, mask);"});
    }
    return define("load_some",
                  "$T $N(const $E* p, int64_t count) {\n" + masked(hardware, plain) + '}');
  }

  std::string masked_store() {
    const std::string plain =
        join({"  for (int i = 0; i < ", lanes_, "; ++i) if (i < count) p[i] = value[i];\n"});
    std::string hardware;
    if (can_mask() && bytes_ == 64) {
      hardware = join({"__builtin_ia32_storeups512_mask((float*)p, (", floats(), ")value, mask);"});
    } else if (can_mask()) {
      hardware = join({"__builtin_ia32_maskstoreps", width(), "((", floats(), "*)p, mask, (",
                       floats(), ")value);"});
    }
    return define("store_some",
                  "void $N($E* p, int64_t count, $T value) {\n" + masked(hardware, plain) + '}');
  }

  /// Only a whole register at an aligned address can bypass the caches.
  std::string stream() {
    std::string plain = store();
    if (bytes_ < 16) {
      return plain;
    }
    return define("stream",
                  join({"void $N($E* p, $T value) {\n#ifdef ", feature(), "\n",
                        "  if (uintptr_t(p) % ", bytes_, " == 0) {\n#ifdef __clang__\n",
                        "    return __builtin_nontemporal_store(value, ($T*)p);\n#else\n",
                        "    return __builtin_ia32_movntps", width(), "((float*)p, (", floats(),
                        ")value);\n", "#endif\n  }\n#endif\n  ", plain, "(p, value);\n}"}));
  }

  static std::string fence(CppDefinitions& definitions) {
    return definitions.add(
        "fence",
        "WEFT_HELPER void fence() {\n#ifdef __SSE2__\n  __builtin_ia32_sfence();\n#endif\n}\n");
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
  bool can_mask() const { return bytes_ >= 16 && size_of(element_) >= 4; }
  std::string floats() { return definitions_.inner_type(Type::float32, bytes_ / 4); }
  std::string width() const { return bytes_ == 16 ? "" : join({8 * bytes_}); }

  const char* feature() const {
    const char* const features[] = {"__SSE2__", "__AVX__", "__AVX512F__"};
    return features[bytes_ / 32];
  }

  /// `hardware` where the processor has it, with a `mask` of the floats to move; or else `plain`.
  std::string masked(const std::string& hardware, const std::string& plain) {
    if (hardware.empty()) {
      return plain;
    }
    std::string mask = "unsigned short mask = (unsigned short)((1 << words) - 1)";
    if (bytes_ < 64) {
      const std::string type = definitions_.inner_type(Type::int32, bytes_ / 4);
      mask = join({type, " mask = ", floats(),
                   bytes_ == 16 ? "{0, 1, 2, 3}" : "{0, 1, 2, 3, 4, 5, 6, 7}", " < float(words)"});
    }
    return join({"#ifdef ", bytes_ == 64 ? "__AVX512F__" : "__AVX__",
                 "\n  const int words = int(count < 0 ? 0 : count > ", lanes_, " ? ", lanes_,
                 " : count) * ", size_of(element_) / 4, ";\n  const ", mask, ";\n  ", hardware,
                 "\n#else\n", plain, "#endif\n"});
  }

  std::string define(const char* stem, const std::string& pattern) {
    return definitions_.define(stem, element_, lanes_, pattern);
  }

  CppDefinitions& definitions_;
  Type element_;
  int lanes_;
  int bytes_;
};

}  // namespace weft::detail
