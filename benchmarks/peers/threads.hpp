// Gives threads to the peers that have none of their own.
#pragma once

#include <concepts>
#include <cstdint>

namespace contest {

/// Calls `body(begin, end)` for an equal part of `count` on each thread.
template <std::invocable<std::int64_t, std::int64_t> Body>
void in_parts(std::int64_t count, int threads, const Body& body) {
  if (threads == 1) {
    body(0, count);
    return;
  }
#ifdef _OPENMP
#pragma omp parallel for
#endif
  for (int part = 0; part < threads; ++part) {
    body(count * part / threads, count * (part + 1) / threads);
  }
}

}  // namespace contest
