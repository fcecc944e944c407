// The exception that Weft throws.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include <weft/support/text.hpp>

namespace weft {

/// A wrong plan or a wrong argument, found at run time. `what()` gives the cause and the fix.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Throws `Error`. Where exceptions are switched off, prints the message and aborts.
[[noreturn, gnu::cold, gnu::noinline]] inline void throw_error(TextPieces message) {
  const std::string text(Text(message).view());
#ifdef __cpp_exceptions
  throw Error(text);
#else
  static_cast<void>(std::fprintf(stderr, "weft: %s\n", text.c_str()));
  std::abort();
#endif
}

}  // namespace detail
}  // namespace weft
