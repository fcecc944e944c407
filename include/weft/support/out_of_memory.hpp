// Turns running out of memory into an `Error` that says what was being done.
#pragma once

#include <concepts>
#include <new>
#include <type_traits>

#include <weft/support/error.hpp>

namespace weft::detail {

/// `job` is as in "load a.npy".
[[noreturn]] inline void refuse_for_memory(TextPieces job, TextPieces cause) {
  throw_error({"cannot ", Text(job), ": it is too large for memory, since ", Text(cause),
               "; split it, or give the process more"});
}

/// Returns `action()`. If memory runs out meanwhile, the error names `job`.
template <std::invocable Action>
std::invoke_result_t<const Action&> within_memory([[maybe_unused]] TextPieces job,
                                                  const Action& action) {
#ifdef __cpp_exceptions
  try {
    return action();
  } catch (const std::bad_alloc&) {
    refuse_for_memory(job, {"too little is free"});
  }
#else
  return action();
#endif
}

}  // namespace weft::detail
