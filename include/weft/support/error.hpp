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

/// A program that was being interpreted did what none may, such as read outside a buffer. Unless
/// the IR was changed by hand, this is a bug in Weft.
class Fault : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// Throws `Error`. Where exceptions are switched off, prints the message and aborts.
[[noreturn, gnu::cold, gnu::noinline]] inline void throw_error(TextPieces message) {
  const std::string text = join(message);
#ifdef __cpp_exceptions
  throw Error(text);
#else
  static_cast<void>(std::fprintf(stderr, "weft: %s\n", text.c_str()));
  std::abort();
#endif
}

}  // namespace detail
}  // namespace weft
