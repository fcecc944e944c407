// The interpreter's data race detector.
//
// The interpreter runs parallel iterations and GPU threads one at a time, and a logical clock ticks
// at each switch between them. Each element remembers the ticks of its last write and reads. Two
// accesses race if one is a write and nothing orders them: they are in different iterations or
// blocks, or in different threads of a block with no barrier between them.
//
//   parallel for i < n: A[i] = A[i + 1]     # iteration i reads what iteration i + 1 writes
//
// The verdict rests on the ticks, so a race is found whichever of the two accesses ran first.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/ir/range.hpp>
#include <weft/target/gpu.hpp>

namespace weft::detail {

/// One tick covers a stretch of one thread's work with no barrier in it.
class RaceDetector {
 public:
  using Tick = std::int64_t;

  /// The ticks of the latest accesses to one element. 0 stands for never.
  struct Uses {
    Tick written = 0;
    Tick read = 0;
    Tick also_read = 0;  ///< An earlier read that is concurrent with `read`
  };

  Tick now() const { return now_; }
  int thread() const { return thread_; }

  void begin_parallel() { first_parallel_ = now_ + 1; }

  /// An iteration of a parallel loop is a block of one thread.
  void begin_block() {
    first_in_block_ = now_ + 1;
    in_block_.clear();
    switch_to_thread(0);
  }

  void switch_to_thread(int thread) {
    ++now_;
    thread_ = thread;
    in_block_.push_back(thread);
  }

  void barrier(bool is_in_warps) {
    first_in_warp_epoch_ = now_ + 1;
    if (!is_in_warps) {
      first_in_epoch_ = now_ + 1;
    }
    switch_to_thread(thread_);
  }

  void end_parallel() {
    ++now_;
    thread_ = 0;
    first_parallel_ = plus_infinity;
  }

  // Each records an access, and returns whether it is free of races.

  bool read(Uses& uses) const {
    if (is_concurrent(uses.read)) {
      uses.also_read = uses.read;
    }
    uses.read = now_;
    return !is_concurrent(uses.written);
  }

  bool write(Uses& uses) const {
    const bool is_race_free =
        !is_concurrent(uses.written) && !is_concurrent(uses.read) && !is_concurrent(uses.also_read);
    uses.written = now_;
    return is_race_free;
  }

 private:
  bool is_concurrent(Tick tick) const {
    if (tick < first_parallel_ || tick < first_in_block_) {
      return tick >= first_parallel_;
    }
    const int other = in_block_[static_cast<std::size_t>(tick - first_in_block_)];
    const bool is_in_warp = other / warp_size == thread_ / warp_size;
    const Tick last_barrier = is_in_warp ? first_in_warp_epoch_ : first_in_epoch_;
    return other != thread_ && tick >= last_barrier;
  }

  Tick now_ = 1;
  int thread_ = 0;
  Tick first_parallel_ = plus_infinity;
  Tick first_in_block_ = 0;
  Tick first_in_epoch_ = 0;       ///< Since the last barrier of the block
  Tick first_in_warp_epoch_ = 0;  ///< Since the last of either kind
  std::vector<int> in_block_;     ///< The thread that ran at each tick of this block
};

}  // namespace weft::detail
