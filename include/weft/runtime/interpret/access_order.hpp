// Which of an interpreted program's accesses could run at the same time, and so must not meet.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/ir/range.hpp>
#include <weft/target/gpu.hpp>

namespace weft::detail {

/// A turn is a stretch of one thread's work with no barrier in it.
class AccessOrder {
 public:
  using Tick = std::int64_t;

  /// What has been done to one element. 0 stands for never.
  struct Uses {
    Tick written = 0;
    Tick read = 0;
    Tick also_read = 0;  ///< By a rival of that reader
  };

  Tick now() const { return now_; }
  int thread() const { return thread_; }

  void begin_parallel() { first_parallel_ = now_ + 1; }

  /// An iteration of a parallel loop is a block of one thread.
  void begin_block() {
    first_in_block_ = now_ + 1;
    in_block_.clear();
    begin_turn(0);
  }

  void begin_turn(int thread) {
    ++now_;
    thread_ = thread;
    in_block_.push_back(thread);
  }

  void barrier(bool is_in_warps) {
    first_in_warp_epoch_ = now_ + 1;
    first_in_epoch_ = is_in_warps ? first_in_epoch_ : now_ + 1;
    begin_turn(thread_);
  }

  void end_parallel() {
    ++now_;
    thread_ = 0;
    first_parallel_ = plus_infinity;
  }

  // Each returns whether the access is in order.

  bool read(Uses& uses) const {
    uses.also_read = is_rival(uses.read) ? uses.read : uses.also_read;
    uses.read = now_;
    return !is_rival(uses.written);
  }

  bool write(Uses& uses) const {
    const bool is_alone =
        !is_rival(uses.written) && !is_rival(uses.read) && !is_rival(uses.also_read);
    uses.written = now_;
    return is_alone;
  }

 private:
  bool is_rival(Tick tick) const {
    if (tick < first_parallel_ || tick < first_in_block_) {
      return tick >= first_parallel_;
    }
    const int other = in_block_[static_cast<std::size_t>(tick - first_in_block_)];
    const bool is_in_warp = other / warp_size == thread_ / warp_size;
    return other != thread_ && tick >= (is_in_warp ? first_in_warp_epoch_ : first_in_epoch_);
  }

  Tick now_ = 1;
  int thread_ = 0;
  Tick first_parallel_ = plus_infinity;
  Tick first_in_block_ = 0;
  Tick first_in_epoch_ = 0;       ///< Since the last barrier of the block
  Tick first_in_warp_epoch_ = 0;  ///< Since the last of either kind
  std::vector<int> in_block_;     ///< The thread of each of the block's order
};

}  // namespace weft::detail
