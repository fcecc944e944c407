// What moving bytes costs, in slots, by the cache that they come from.
#pragma once

#include <cstdint>

#include <weft/isa/prices.hpp>
#include <weft/target/target.hpp>

namespace weft::detail::cost {

/// What a dim with no estimate is taken to be, unless a variant has found it to be short.
inline constexpr std::int64_t typical_extent = 1024;

/// How much of a cache a working set can fill before it starts to miss.
inline constexpr double usable_cache_share = 0.75;

// The bytes in a cycle that one Ice Lake core reads from each level.
inline constexpr double l2_bandwidth = 32;
inline constexpr double l3_bandwidth = 7;
inline constexpr double memory_bandwidth = 4;

constexpr bool fits(double bytes, std::int64_t cache_bytes) {
  return bytes <= usable_cache_share * static_cast<double>(cache_bytes);
}

/// For each byte of a working set of `bytes` that is gone through again. In L1 that is only the
/// price of the instructions, which is counted apart.
constexpr double slots_per_byte(const Target& target, double bytes) {
  if (fits(bytes, target.l1_bytes)) {
    return 0;
  }
  if (fits(bytes, target.l2_bytes)) {
    return prices::slots_in_cycle / l2_bandwidth;
  }
  return prices::slots_in_cycle / (fits(bytes, target.l3_bytes) ? l3_bandwidth : memory_bandwidth);
}

/// For the bytes that miss L1, those of them that also miss L2, and those that also miss L3.
constexpr double slots_of_misses(double past_l1, double past_l2, double past_l3) {
  const double cycles = ((past_l1 - past_l2) / l2_bandwidth) +
                        ((past_l2 - past_l3) / l3_bandwidth) + (past_l3 / memory_bandwidth);
  return cycles * prices::slots_in_cycle;
}

/// The time of arithmetic and traffic together. The longer hides all but a quarter of the shorter.
constexpr double overlapped(double arithmetic, double traffic) {
  return arithmetic > traffic ? arithmetic + (traffic / 4) : traffic + (arithmetic / 4);
}

}  // namespace weft::detail::cost
