// How the core reports a wrong plan, at compile time and at run time alike.
#pragma once

#include <string_view>
#include <type_traits>

#include <weft/support/error.hpp>
#include <weft/support/text.hpp>

namespace weft::detail {

/// For a `static_assert` that fails whenever its template is instantiated.
template <class T>
inline constexpr bool never = false;

/// Where the user wrote something. (`std::source_location` needs clang 16.)
struct SourceLocation {
  const char* file = nullptr;
  int line = 0;

  /// As a default argument, the place of the call.
  static constexpr SourceLocation here(const char* file = __builtin_FILE(),
                                       int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// At run time an error is thrown. Constant evaluation cannot throw, so there the first error is
/// recorded and the caller carries on with a harmless value.
class Diagnostics {
 public:
  /// Reports a user's mistake. Returns false, so that a check can end in `return fail(...)`.
  constexpr bool fail(TextPieces message, SourceLocation where = {}) {
    if (failed()) {
      return false;
    }
    Text text(message);
    if (where.line != 0) {
      text.append({" (", base_name(where.file), ":", where.line, ")"});
    }
    if (!std::is_constant_evaluated()) {
      throw_error({text});
    }
    error_ = text;
    return false;
  }

  /// Reports a broken invariant of Weft itself.
  constexpr bool fail_internally(const char* invariant) {
    return fail({"internal error, please report it with the plan: ", invariant});
  }

  constexpr bool failed() const { return !error_.empty(); }
  constexpr const Text& error() const { return error_; }

 private:
  static constexpr const char* base_name(const char* path) {
    const char* base = path;
    for (; *path != '\0'; ++path) {
      if (*path == '/' || *path == '\\') {
        base = path + 1;
      }
    }
    return base;
  }

  Text error_;
};

}  // namespace weft::detail
