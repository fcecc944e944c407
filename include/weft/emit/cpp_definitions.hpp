// Collects the vector typedefs and helper functions of one emitted kernel. Each is defined on first
// use, so the C++ compiler parses only what the kernel needs.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <weft/emit/fragment.hpp>

namespace weft::detail {

/// All of it lives in the namespace `op`, so that no variable's name can hide it.
class CppDefinitions {
 public:
  CppDefinitions() = default;
  CppDefinitions(const CppDefinitions&) = delete;
  CppDefinitions& operator=(const CppDefinitions&) = delete;
  virtual ~CppDefinitions() = default;

  /// All of it, in its namespace.
  std::string section() const {
    return text_.empty() ? "" : "namespace op {\n" + text_ + "}  // namespace op\n\n";
  }

  /// A vector of conditions is declared `auto`, since its lanes are as wide as those that were
  /// compared.
  std::string type(Type element, int lanes) {
    if (lanes == 1) {
      return c_type(element);
    }
    return element == Type::boolean ? "auto" : "op::" + inner_type(element, lanes);
  }

  /// As `type`, for use inside a definition.
  std::string inner_type(Type element, int lanes) {
    if (lanes == 1) {
      return c_type(element);
    }
    const std::string name = tag(element, lanes);
    define_vector(name, element, lanes);
    return name;
  }

  /// Defines a helper from `pattern`, once, and returns its qualified name. In the pattern, $N is
  /// the function's name, $T its type, $E the element type, and $U an unsigned type in which
  /// arithmetic on $T wraps.
  std::string define(std::string_view stem, Type element, int lanes, std::string_view pattern,
                     const char* head = "") {
    const std::string name = join({stem, "_", tag(element, lanes)});
    if (!defined_.contains(name)) {
      std::string text = join({head, "WEFT_HELPER ", pattern});
      const bool wraps = text.find("$U") != std::string::npos;
      const int bytes = lanes == 1 && size_of(element) < 4 ? 4 : size_of(element);
      const std::pair<const char*, std::string> substitutions[] = {
          {"$N", name},
          {"$T", inner_type(element, lanes)},
          {"$E", c_type(element)},
          {"$U", wraps ? inner_type(integer_type(bytes, true), lanes) : ""}};
      for (const auto& [placeholder, replacement] : substitutions) {
        for (std::size_t at = text.find(placeholder); at != std::string::npos;
             at = text.find(placeholder)) {
          text.replace(at, 2, replacement);
        }
      }
      add(name, text + '\n');
    }
    return "op::" + name;
  }

  /// Returns how to refer to `name`.
  std::string add(const std::string& name, const std::string& definition) {
    if (defined_.insert(name).second) {
      text_ += definition;
    }
    return "op::" + name;
  }

 protected:
  virtual void define_vector(const std::string& name, Type element, int lanes) {
    const std::string size = join({"vector_size(", size_of(element) * lanes, ")"});
    add(name, join({"typedef ", c_type(element), " ", name, " __attribute__((", size, "));\n",
                    "typedef ", c_type(element), " ", name, "_unaligned __attribute__((", size,
                    ", aligned(", size_of(element), ")));\n"}));
  }

 private:
  static std::string tag(Type element, int lanes) {
    const char* integer = is_unsigned(element) || is_half(element) ? "u" : "i";
    const std::string scalar =
        join({is_float(element) && !is_half(element) ? "f" : integer, 8 * size_of(element)});
    return lanes == 1 ? scalar : join({scalar, "x", lanes});
  }

  std::set<std::string> defined_;
  std::string text_;
};

}  // namespace weft::detail
