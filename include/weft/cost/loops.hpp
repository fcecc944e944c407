// Loops as the cost model sees them, and arithmetic on their estimates that cannot overflow.
#pragma once

#include <cstdint>

#include <weft/ir/program.hpp>
#include <weft/schedule/axis.hpp>

namespace weft::detail::cost {

struct Loop {
  Axis axis;
  VarId var = VarId::none;
  ExprId extent = ExprId::none;  ///< None if it varies from one run of the loop to the next
  std::int64_t size = 0;         ///< The extent that is expected
  bool is_static = false;
};

/// Stays finite, as constant evaluation needs.
constexpr double times(double amount, std::int64_t factor) {
  return amount > 1e30 ? amount : amount * static_cast<double>(factor);
}

/// An estimate as an integer. It saturates where the product of two still fits.
constexpr std::int64_t to_count(double amount) {
  constexpr std::int64_t most = std::int64_t{1} << 31;
  return amount < most ? static_cast<std::int64_t>(amount) : most;
}

constexpr double points_of(const Vector<Loop>& loops, int first = 0) {
  double points = 1;
  for (int i = first; i < loops.size(); ++i) {
    points = times(points, loops[i].size);
  }
  return points;
}

constexpr bool are_static(const Vector<Loop>& loops) {
  bool are = true;
  for (const Loop& loop : loops) {
    are = are && loop.is_static;
  }
  return are;
}

constexpr std::int64_t blocks_in(std::int64_t extent, std::int64_t size) {
  return (extent / size) + (extent % size == 0 ? 0 : 1);
}

}  // namespace weft::detail::cost
