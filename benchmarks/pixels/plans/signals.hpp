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
  const auto times = [&](int a, int b) { return first_factor(i, a) * second_factor(i, b); };
  return select(part == 0, times(0, 0) - times(1, 1), times(0, 1) + times(1, 0));
});

inline constexpr auto complex_multiply_plan = [](Schedule& s) {
  s.args(first_factor, second_factor, product);
  s[product].vectorize(s[product].axis(0)).unroll(s[product].axis(1));
};

inline constexpr int tap_count = 16;
inline constexpr auto samples = placeholder<float>("samples", length + (tap_count - 1), 2);
inline constexpr auto taps = placeholder<float>("taps", tap_count, 2);
inline constexpr auto tap_axis = reduce_axis("tap", tap_count);
inline constexpr auto part_axis = reduce_axis("part", 2);

/// Each tap as a real 2×2 matrix, which makes every step of the filter one multiply-add.
inline constexpr auto tap_matrices =
    compute("tap_matrices", shape(tap_count, 2, 2), [](auto tap, auto from, auto to) {
      return select(from == to, taps(tap, 0), select(to == 1, taps(tap, 1), -taps(tap, 1)));
    });

inline constexpr auto deinterleaved = compute("deinterleaved", shape(2, length + (tap_count - 1)),
                                              [](auto part, auto i) { return samples(i, part); });

inline constexpr auto filtered_parts =
    compute("filtered_parts", shape(2, length), [](auto part, auto i) {
      return sum(deinterleaved(part_axis, i + tap_axis) * tap_matrices(tap_axis, part_axis, part),
                 tap_axis, part_axis);
    });

inline constexpr auto filtered = compute("filtered", shape(length, 2),
                                         [](auto i, auto part) { return filtered_parts(part, i); });

/// Deinterleaves a block that fits L1, filters it with eight vectors of accumulators, and
/// interleaves the result.
inline constexpr auto complex_fir_plan = [](Schedule& s) {
  s.args(samples, taps, filtered);
  const auto [block, in_block] = s[filtered].split(s[filtered].axis(0), 512);
  s[filtered].vectorize(in_block).unroll(s[filtered].axis(1));

  const auto [part, i] = s[filtered_parts].axes();
  const std::int64_t lanes = s.target().lanes<float>();
  const auto [tile, lane] = s[filtered_parts].split(i, 4 * lanes);
  s[filtered_parts].reorder(tile, part_axis, tap_axis, part, lane).compute_at(s[filtered], block);
  s[filtered_parts].unroll(part).vectorize(lane).cache_write(tile);

  const auto [plane, sample] = s[deinterleaved].axes();
  s[deinterleaved].reorder(sample, plane).vectorize(sample).unroll(plane);
  s[deinterleaved].compute_at(s[filtered], block).storage_align(plane, lanes, 0);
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

inline constexpr auto pow_plan = [](Schedule& s) {
  s.args(first_operand, second_operand, powers);
  s[powers].vectorize(s[powers].axis(0));
};

inline constexpr auto atan2_plan = [](Schedule& s) {
  s.args(first_operand, second_operand, angles);
  s[angles].vectorize(s[angles].axis(0));
};

}  // namespace contest::plans
