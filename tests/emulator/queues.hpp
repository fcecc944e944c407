// A thread's asynchronous instructions. Each takes effect as late as it may: when the thread waits
// for its group.
#pragma once

#include <cstdint>
#include <functional>

namespace emulator {

/// What shared memory holds until it is written. It is a NaN in every type of float.
inline constexpr char poison = -1;

/// Of `cp.async`, and of `wgmma`.
enum class Queue : std::uint8_t { copies, products };

using Effect = std::function<void()>;

void start(Queue queue, Effect effect);

/// Makes a group of all that has started since the last call.
void commit(Queue queue);

/// Completes all but the latest groups.
void finish(Queue queue, int pending_groups);

}  // namespace emulator
