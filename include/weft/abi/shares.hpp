// How the iterations of one parallel loop are divided among its tasks.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <weft/abi/executor.hpp>
#include <weft/ir/range.hpp>
#include <weft/support/integer.hpp>

namespace weft::detail {

/// A share is a run of consecutive iterations. Task `i` starts with share `i` and then claims more,
/// so a core that is slow or busy does not hold up the rest.
class Shares {
 public:
  /// Requires: both are positive.
  Shares(std::int64_t iterations, std::int64_t most_tasks)
      : iterations_(iterations),
        tasks_(lesser(iterations, most_tasks)),
        count_(tasks_ == 1 ? 1 : lesser(iterations, saturating_mul(tasks_, shares_per_task))),
        next_(tasks_) {}

  std::int64_t tasks() const { return tasks_; }
  std::int64_t count() const { return count_; }

  /// A share's first iteration; for `count()`, the end of the loop.
  std::int64_t start(std::int64_t share) const {
    return (share * (iterations_ / count_)) + lesser(share, iterations_ % count_);
  }

  /// A share that no task has yet; `count()` or more when there is none.
  std::int64_t claim() const {
    return count_ == tasks_ ? count_ : next_.fetch_add(1, std::memory_order_relaxed);
  }

 private:
  static constexpr std::int64_t shares_per_task = 16;

  std::int64_t iterations_;
  std::int64_t tasks_;
  std::int64_t count_;
  mutable std::atomic<std::int64_t> next_;
};

/// How a call runs its parallel loops. The executor's type is erased, so that each kernel is
/// compiled once however many executors it is used with.
struct Scheduler {
  void (*execute)(const void* executor, std::int64_t count, const Task& task);
  const void* executor;
  std::int64_t tasks;
  std::byte* task_workspaces;
  std::int64_t task_bytes;

  /// Calls `run(begin, end, scratch)` for each share that falls to `task`.
  template <std::invocable<std::int64_t, std::int64_t, std::byte*> Run>
  WEFT_INLINE void work(const Shares& shares, std::int64_t task, const Run& run) const {
    for (std::int64_t share = task; share < shares.count(); share = shares.claim()) {
      run(shares.start(share), shares.start(share + 1), task_workspaces + (task * task_bytes));
    }
  }
};

}  // namespace weft::detail
