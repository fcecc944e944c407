// What the entries for the suite of pixels share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "contest.hpp"

namespace contest::pixels {

using Byte = std::uint8_t;
using Size = std::int64_t;

inline constexpr int fir_taps = 16;

inline Byte* bytes_in(Problem& p, std::size_t position) { return p.inputs[position].data<Byte>(); }
inline Byte* bytes_out(Problem& p) { return p.result.data<Byte>(); }

/// Where the centre of pixel `i` of `to` lies among `from` pixels, in units of 1 / `one`. A resize
/// has 8 bits for the fraction of a row, and 11 for that of a column.
constexpr int source_position(Size i, Size from, Size to, int one) {
  const Size position = ((2 * i + 1) * from * one + to) / (2 * to) - one / 2;
  return position < 0 ? 0 : static_cast<int>(position);
}

void enter_weft();
void enter_gcc_loops();
void enter_clang_loops();
void enter_halide();
void enter_opencv();
void enter_libm();

}  // namespace contest::pixels
