// Plans on arrays of floats, and of complex numbers stored as [length, 2].
#pragma once

#include <cstdint>

#include <weft/plan.hpp>

namespace contest::plans {

using namespace weft;

inline constexpr auto length = dim("length");
inline constexpr auto first_factor = placeholder<float>("first_factor", length, 2);
inline constexpr auto second_factor = placeholder<float>("second_factor", length, 2);

inline constexpr auto product = compute("product", shape(length, 2), [](auto i, auto part) {
  const auto cross = first_factor(i, 1) * second_factor(i, 1 - part);
  return first_factor(i, 0) * second_factor(i, part) + select(part == 0, -cross, cross);
});

/// The numbers stay interleaved, so no lane leaves its pair.
inline constexpr auto complex_multiply_plan = [](Schedule& s) {
  s.args(first_factor, second_factor, product);
  const Axis two_vectors = s[product].split(s[product].axis(0), s.target().lanes<float>())[1];
  s[product].vectorize(s[product].fuse(two_vectors, s[product].axis(1)));
};

inline constexpr int tap_count = 16;
inline constexpr auto samples = placeholder<float>("samples", length + (tap_count - 1), 2);
inline constexpr auto taps = placeholder<float>("taps", tap_count, 2);
inline constexpr auto tap_axis = reduce_axis("tap", tap_count);

/// The samples, filtered by the real parts of the taps and by their imaginary parts.
inline constexpr auto filtered_parts =
    compute("filtered_parts", shape(2, length, 2), [](auto tap_part, auto i, auto part) {
      return sum(samples(i + tap_axis, part) * taps(tap_axis, tap_part), tap_axis);
    });

inline constexpr auto filtered = compute("filtered", shape(length, 2), [](auto i, auto part) {
  const auto cross = filtered_parts(1, i, 1 - part);
  return filtered_parts(0, i, part) + select(part == 0, -cross, cross);
});

/// Eight vectors of accumulators. Taps that are a vector apart are unrolled, and share their loads.
inline constexpr auto complex_fir_plan = [](Schedule& s) {
  s.args(samples, taps, filtered);
  const std::int64_t numbers = s.target().lanes<float>() / 2;
  const auto [tile, in_tile] =
      s[filtered].split(s[filtered].axis(0), 4 * numbers, Tail::shift_inwards);
  s[filtered].vectorize(s[filtered].fuse(in_tile, s[filtered].axis(1)));

  const auto sums = s[filtered_parts];
  const auto [tap_part, i, part] = sums.axes();
  const auto lane = sums.fuse(i, part);
  const auto [far, near] = sums.split(tap_axis, numbers);
  sums.reorder(near, far, tap_part, lane).unroll(far).unroll(tap_part).vectorize(lane);
  sums.compute_at(s[filtered], tile).cache_write();

  // A tile is so short that its tests of the strides and of the length would show.
  s.declare(samples).strides(2, 1);
  s.declare(taps).strides(2, 1);
  s.declare(filtered).strides(2, 1);
  s[filtered].specialize(length >= 4 * numbers);
};

inline constexpr auto first_operand = placeholder<float>("first_operand", length);
inline constexpr auto second_operand = placeholder<float>("second_operand", length);
inline constexpr auto sines =
    compute("sines", shape(length), [](auto i) { return sin(first_operand(i)); });
inline constexpr auto powers = compute(
    "powers", shape(length), [](auto i) { return pow(first_operand(i), second_operand(i)); });
inline constexpr auto angles = compute(
    "angles", shape(length), [](auto i) { return atan2(first_operand(i), second_operand(i)); });

inline constexpr auto sin_plan = [](Schedule& s) {
  s.args(first_operand, sines);
  s[sines].vectorize(s[sines].axis(0));
};

/// Two vectors in each iteration, which is faster than one where the compiler has only `-O2`.
inline constexpr auto pow_plan = [](Schedule& s) {
  s.args(first_operand, second_operand, powers);
  s[powers].vectorize(s[powers].split(s[powers].axis(0), 2L * s.target().lanes<float>())[1]);
};

inline constexpr auto atan2_plan = [](Schedule& s) {
  s.args(first_operand, second_operand, angles);
  s[angles].vectorize(s[angles].axis(0));
};

}  // namespace contest::plans
