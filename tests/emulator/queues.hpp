// A thread's asynchronous copies. Each takes effect as late as it may: when the thread waits
// for its group.
#pragma once

#include <functional>

namespace emulator {

/// What shared memory holds until it is written. It is a NaN in every type of float.
inline constexpr char poison = -1;

using Effect = std::function<void()>;

void start(Effect effect);

/// Makes a group of all that has started since the last call.
void commit();

/// Completes all but the latest groups.
void finish(int pending_groups);

}  // namespace emulator
