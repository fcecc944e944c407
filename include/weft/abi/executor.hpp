// Executors: who runs the tasks of a parallel loop.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <weft/platform/threads.hpp>
#include <weft/support/integer.hpp>

namespace weft {

/// The work of a parallel loop, one part for each index. It is two pointers, cheap to copy, and
/// valid until the executor returns.
class Task {
 public:
  using Function = void (*)(const void* context, std::int64_t index) noexcept;

  constexpr Task(Function function, const void* context) : function_(function), context_(context) {}

  void operator()(std::int64_t index) const noexcept { function_(context_, index); }

 private:
  Function function_;
  const void* context_;
};

/// `executor(count, task)` calls `task(i)` once for each `i` below `count`, in any order and on any
/// threads, and returns when all are done. If it has `concurrency()`, `count` does not exceed that.
template <class E>
concept Executor = std::invocable<E&, std::int64_t, const Task&>;

struct SerialExecutor {
  static constexpr std::int64_t concurrency() { return 1; }

  void operator()(std::int64_t count, const Task& task) const {
    for (std::int64_t i = 0; i < count; ++i) {
      task(i);
    }
  }
};

inline constexpr SerialExecutor serial{};

namespace detail {

#ifdef _OPENMP
struct OpenMpExecutor {
  void operator()(std::int64_t count, const Task& task) const {
    if (count == 1) {
      task(0);
      return;
    }
#pragma omp parallel for schedule(static)
    for (std::int64_t i = 0; i < count; ++i) {
      task(i);
    }
  }

  /// Unlike a `concurrency()`, this can change between sizing a workspace and using it.
  static std::int64_t threads_now() { return omp_get_max_threads(); }
};

using DefaultExecutor = OpenMpExecutor;
#else
/// Has no `concurrency()`, so that a workspace sized for it suits any executor given later.
struct SingleThreadExecutor {
  void operator()(std::int64_t count, const Task& task) const { serial(count, task); }
  static std::int64_t threads_now() { return 1; }
};

using DefaultExecutor = SingleThreadExecutor;
#endif

/// The same for the life of the process. An atomic, because a static's guard could take a lock.
inline std::int64_t hardware_threads() {
  static std::atomic<std::int64_t> known{0};
  std::int64_t count = known.load(std::memory_order_relaxed);
  if (count == 0) {
    count = greater(platform::processor_count(), 1);
    known.store(count, std::memory_order_relaxed);
  }
  return count;
}

/// How many tasks to split a parallel loop into.
template <Executor E>
std::int64_t wanted_tasks(E& executor) {
  if constexpr (requires { executor.concurrency(); }) {
    return greater(static_cast<std::int64_t>(executor.concurrency()), 1);
  } else if constexpr (requires { E::threads_now(); }) {
    return E::threads_now();
  } else {
    return hardware_threads();
  }
}

/// How many tasks a caller's workspace has room for. No executor needs more than the default one.
template <Executor E>
std::int64_t workspace_tasks(E& executor) {
  if constexpr (requires { executor.concurrency(); }) {
    return lesser(wanted_tasks(executor), hardware_threads());
  } else {
    return hardware_threads();
  }
}

}  // namespace detail
}  // namespace weft
