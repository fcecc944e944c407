// Carries an exception from the tasks of a parallel loop to the thread that started it.
#pragma once

#include <atomic>
#include <concepts>
#include <exception>

namespace weft::detail {

class FirstException {
 public:
  /// Calls `run`, unless an earlier call has thrown.
  template <class... Arguments, std::invocable<Arguments...> Run>
  void guard(Run run, Arguments... arguments) const noexcept {
#ifdef __cpp_exceptions
    try {
      if (!is_taken_.load(std::memory_order_relaxed)) {
        run(arguments...);
      }
    } catch (...) {
      if (!is_taken_.exchange(true)) {
        exception_ = std::current_exception();
      }
    }
#else
    run(arguments...);
#endif
  }

  /// Requires: all tasks are done.
  void rethrow() const {
    if (exception_) {
      std::rethrow_exception(exception_);
    }
  }

 private:
  mutable std::atomic<bool> is_taken_{false};
  mutable std::exception_ptr exception_;
};

}  // namespace weft::detail
