// The input of the workloads that read one matrix, and its view.
#pragma once

#include <weft/weft.hpp>

#include "contest.hpp"

namespace contest {

inline constexpr auto m = weft::dim("m");
inline constexpr auto n = weft::dim("n");
inline constexpr auto X = weft::placeholder<float>("X", m, n);

inline auto rows_of(float* data, const Problem& p, int margin = 0) {
  return weft::view(data, p.size[0] + margin, p.size[1] + margin);
}

}  // namespace contest
