// Runs launches. A thread goes as far as it can before another has a turn, and so does a warp. The
// order changes from block to block, so a missing barrier gives a wrong answer.
#include "emulator/machine.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include "emulator/queues.hpp"

// NOLINTNEXTLINE(misc-use-internal-linkage): kernels are linked to it.
alignas(1024) char weft_shared[emulator::most_shared_bytes + 4096];

namespace emulator {

Position position;

namespace {

using boost::context::fiber;

constexpr int warp_size = 32;

struct Pending {
  std::vector<Effect> loose;  ///< In no group yet
  std::deque<std::vector<Effect>> groups;
};

struct Thread {
  enum class State : std::uint8_t { ready, waits_for_warp, waits_for_block, done };

  State state = State::ready;
  fiber suspended;
  fiber scheduler;
  Pending pending;
};

class Block;

struct Device {
  std::mutex mutex;
  std::map<void*, int> granted;
  boost::context::pooled_fixedsize_stack stacks{std::size_t{256} << 10};
  Block* block = nullptr;
  unsigned blocks_run = 0;
  std::string fault;
  std::vector<fiber> abandoned;  ///< Destroying one would throw an exception through a kernel.
};

Device& device() {
  static auto* const only = new Device;
  return *only;
}

class Block {
 public:
  Block(Size size, std::size_t shared_bytes)
      : shared_bytes(shared_bytes),
        size_(size),
        threads_(std::size_t{size.x} * size.y * size.z),
        offers_(threads_.size()) {}

  std::size_t shared_bytes;

  void run(Entry entry, void* kernel, void** arguments) {
    const std::span shared(weft_shared, shared_bytes + 4096);
    std::ranges::fill(shared, poison);
    for (Thread& thread : threads_) {
      thread.state = Thread::State::ready;
      thread.suspended = {std::allocator_arg, device().stacks, [=, &thread](fiber&& scheduler) {
                            thread.scheduler = std::move(scheduler);
                            entry(kernel, arguments);
                            thread.pending = {};
                            thread.state = Thread::State::done;
                            return std::move(thread.scheduler);
                          }};
    }
    ++device().blocks_run;
    do {
      for (const int warp : in_some_order((count() + warp_size - 1) / warp_size)) {
        run_warp(warp * warp_size);
      }
    } while (device().fault.empty() && release(threads_, Thread::State::waits_for_block));

    for (Thread& thread : threads_) {
      if (thread.state != Thread::State::done) {
        note("some threads wait for others that never come");
        device().abandoned.push_back(std::move(thread.suspended));
      }
    }
    if (std::ranges::count(shared.subspan(shared_bytes), poison) != 4096) {
      note("it writes past its shared memory");
    }
  }

  static void note(const char* cause) {
    device().fault = device().fault.empty() ? cause : device().fault;
  }

  Thread& current() { return threads_[current_]; }

  void wait(Thread::State state) {
    Thread& thread = current();
    thread.state = state;
    thread.scheduler = std::move(thread.scheduler).resume();
  }

  int lanes() const { return std::min(count() - (current_ / warp_size * warp_size), warp_size); }

  const void* const* offer(const void* mine) {
    offers_[current_] = mine;
    return &offers_[current_ - (current_ % warp_size)];
  }

 private:
  int count() const { return static_cast<int>(threads_.size()); }

  /// Forwards, backwards or shuffled.
  static std::vector<int> in_some_order(int count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    if (const unsigned turn = device().blocks_run; turn % 3 == 1) {
      std::ranges::reverse(order);
    } else if (turn % 3 == 2) {
      std::ranges::shuffle(order, std::minstd_rand(turn));
    }
    return order;
  }

  static bool release(std::span<Thread> threads, Thread::State from) {
    if (std::ranges::count(threads, from, &Thread::state) != std::ssize(threads)) {
      return false;
    }
    for (Thread& thread : threads) {
      thread.state = Thread::State::ready;
    }
    return true;
  }

  void run_warp(int first) {
    const std::span warp = std::span(threads_).subspan(first, std::min(count() - first, warp_size));
    const std::vector<int> order = in_some_order(static_cast<int>(warp.size()));
    do {
      for (const int lane : order) {
        if (warp[lane].state == Thread::State::ready && device().fault.empty()) {
          current_ = first + lane;
          const auto number = static_cast<unsigned>(current_);
          position.thread = {number % size_.x, number / size_.x % size_.y,
                             number / size_.x / size_.y};
          warp[lane].suspended = std::move(warp[lane].suspended).resume();
        }
      }
    } while (device().fault.empty() && release(warp, Thread::State::waits_for_warp));
  }

  Size size_;
  std::vector<Thread> threads_;
  std::vector<const void*> offers_;
  int current_ = 0;
};

Block& block() { return *device().block; }

bool is_within(Size size, Size most) {
  return size.x > 0 && size.y > 0 && size.z > 0 && size.x <= most.x && size.y <= most.y &&
         size.z <= most.z;
}

}  // namespace

Status launch(Entry entry, void* kernel, Size blocks, Size threads, std::size_t shared_bytes,
              void** arguments) {
  const std::scoped_lock lock(device().mutex);
  const auto allowed =
      static_cast<std::size_t>(std::max(device().granted[kernel], default_shared_bytes));
  if (!is_within(blocks, {INT32_MAX, 65'535, 65'535}) || !is_within(threads, {1024, 1024, 64}) ||
      threads.x * threads.y * threads.z > 1024 || shared_bytes > allowed) {
    return invalid_value;
  }
  Block running(threads, shared_bytes);
  device().block = &running;
  device().fault.clear();
  position.threads = threads;
  for (std::uint64_t left = std::uint64_t{blocks.x} * blocks.y * blocks.z;
       left > 0 && device().fault.empty(); --left) {
    position.block = {static_cast<unsigned>((left - 1) % blocks.x),
                      static_cast<unsigned>((left - 1) / blocks.x % blocks.y),
                      static_cast<unsigned>((left - 1) / blocks.x / blocks.y)};
    running.run(entry, kernel, arguments);
  }
  device().block = nullptr;
  return device().fault.empty() ? success : launch_failed;
}

Status grant_shared(void* kernel, int bytes) {
  const std::scoped_lock lock(device().mutex);
  device().granted[kernel] = bytes <= most_shared_bytes ? bytes : 0;
  return bytes <= most_shared_bytes ? success : invalid_value;
}

const char* describe(Status status) {
  switch (status) {
    case launch_failed:
      return device().fault.c_str();
    case out_of_memory:
      return "out of memory";
    case invalid_context:
      return "invalid device context";
    default:
      return "invalid argument";
  }
}

int attribute(int which) {
  switch (which) {
    case 75:
      return 9;
    case 76:
      return 0;
    case 88:
      return std::getenv("WEFT_EMULATE_HMM") == nullptr ? 0 : 1;
    case 97:
      return most_shared_bytes;
    default:
      return -1;
  }
}

void fault(const char* cause) {
  Block::note(cause);
  while (true) {
    block().wait(Thread::State::waits_for_block);
  }
}

void wait_for_block() { block().wait(Thread::State::waits_for_block); }

void wait_for_warp(std::uint32_t mask) {
  if (mask != UINT32_MAX >> (warp_size - block().lanes())) {
    fault("a mask names other lanes than the warp has");
  }
  block().wait(Thread::State::waits_for_warp);
}

const void* const* meet(std::uint32_t mask, const void* mine) {
  const void* const* all = block().offer(mine);
  wait_for_warp(mask);
  return all;
}

void shuffle(std::uint32_t mask, const void* value, void* result, std::size_t bytes, int lane) {
  if (lane < 0 || lane >= block().lanes()) {
    fault("a shuffle reads a lane that is not active");
  }
  std::memcpy(result, meet(mask, value)[lane], bytes);
  wait_for_warp(mask);
}

std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(static_cast<const char*>(pointer) - weft_shared);
}

std::byte* shared_bytes_at(std::uint32_t address, std::size_t bytes) {
  if (address % bytes != 0 || address + bytes > block().shared_bytes) {
    fault("an address is misaligned, or outside shared memory");
  }
  return reinterpret_cast<std::byte*>(&weft_shared[address]);
}

void start(Effect effect) { block().current().pending.loose.push_back(std::move(effect)); }

void commit() {
  Pending& pending = block().current().pending;
  pending.groups.push_back(std::exchange(pending.loose, {}));
}

void finish(int pending_groups) {
  auto& groups = block().current().pending.groups;
  for (; std::ssize(groups) > pending_groups; groups.pop_front()) {
    for (const Effect& effect : groups.front()) {
      effect();
    }
  }
}

}  // namespace emulator
