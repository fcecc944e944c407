// Interval arithmetic on constant integer bounds. A bound that overflows saturates to infinity.
#pragma once

#include <cstdint>

#include <weft/ir/type.hpp>
#include <weft/support/integer.hpp>

namespace weft::detail {

inline constexpr std::int64_t plus_infinity = INT64_MAX;
inline constexpr std::int64_t minus_infinity = INT64_MIN;

/// Both ends are included.
struct Range {
  std::int64_t min;
  std::int64_t max;
};

inline constexpr Range unbounded{minus_infinity, plus_infinity};

constexpr Range range_of(Type type) {
  if (type == Type::boolean) {
    return {0, 1};
  }
  const TypeDescription& row = type_descriptions[static_cast<int>(type)];
  if (row.kind == TypeClass::real || row.size == 8) {
    return unbounded;  // Of a uint64, as the IR keeps it.
  }
  const std::int64_t count = std::int64_t{1} << (8 * row.size);
  return row.kind == TypeClass::uint ? Range{0, count - 1} : Range{-count / 2, count / 2 - 1};
}

constexpr std::int64_t saturating_mul(std::int64_t a, std::int64_t b) {
  if (a == 0 || b == 0) {
    return 0;
  }
  std::int64_t product = 0;
  if (a == plus_infinity || a == minus_infinity || b == plus_infinity || b == minus_infinity ||
      WEFT_OVERFLOWS(mul, a, b, product)) {
    return (a < 0) == (b < 0) ? plus_infinity : minus_infinity;
  }
  return product;
}

/// `sum + scale * term`, or `infinity` if any step leaves the finite values.
constexpr std::int64_t accumulate_end(std::int64_t sum, std::int64_t scale, std::int64_t term,
                                      std::int64_t infinity) {
  const bool finite = sum != infinity && term != plus_infinity && term != minus_infinity &&
                      !WEFT_OVERFLOWS(mul, scale, term, term) &&
                      !WEFT_OVERFLOWS(add, sum, term, sum);
  return finite ? sum : infinity;
}

/// `sum += scale * term`.
constexpr void accumulate(Range& sum, std::int64_t scale, const Range& term) {
  sum.min = accumulate_end(sum.min, scale, scale > 0 ? term.min : term.max, minus_infinity);
  sum.max = accumulate_end(sum.max, scale, scale > 0 ? term.max : term.min, plus_infinity);
}

/// The largest absolute value.
constexpr std::int64_t magnitude(const Range& range) {
  return range.min == minus_infinity ? plus_infinity : greater(-range.min, range.max);
}

constexpr Range symmetric(std::int64_t magnitude) {
  return magnitude == plus_infinity ? unbounded : Range{-magnitude, magnitude};
}

constexpr Range hull(const Range& a, const Range& b) {
  return {lesser(a.min, b.min), greater(a.max, b.max)};
}

constexpr Range product_range(const Range& a, const Range& b) {
  const std::int64_t corners[] = {saturating_mul(a.min, b.min), saturating_mul(a.min, b.max),
                                  saturating_mul(a.max, b.min), saturating_mul(a.max, b.max)};
  return {lesser(lesser(corners[0], corners[1]), lesser(corners[2], corners[3])),
          greater(greater(corners[0], corners[1]), greater(corners[2], corners[3]))};
}

constexpr Range quotient_range(const Range& a, const Range& b, bool rounds_down) {
  if (b.min != b.max || b.min <= 0) {
    return a.min >= 0 && b.min >= 0 ? Range{0, a.max} : symmetric(magnitude(a));
  }
  Range quotient = a;
  if (a.min != minus_infinity) {
    quotient.min = rounds_down ? floor_div(a.min, b.min) : a.min / b.min;
  }
  if (a.max != plus_infinity) {
    quotient.max = rounds_down ? floor_div(a.max, b.min) : a.max / b.min;
  }
  return quotient;
}

constexpr Range remainder_range(const Range& a, const Range& b, bool rounds_down) {
  const std::int64_t divisor = magnitude(b);
  const Range any = symmetric(divisor == plus_infinity ? divisor : greater(divisor - 1, 0));
  if (a.min >= 0 && (b.min >= 0 || !rounds_down)) {
    return {0, lesser(any.max, a.max)};
  }
  return rounds_down && b.min >= 0 ? Range{0, any.max} : any;
}

}  // namespace weft::detail
