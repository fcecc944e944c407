// The named functions, the borders and the reducers, from their meanings and not from the
// library's recipes.
#include "fuzz/oracle.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <weft/runtime/arithmetic.hpp>

namespace fuzz {
namespace {

namespace exact = weft::detail::exact;
using exact::Wide;
using weft::detail::is_float;
using weft::detail::real_of;

int width_of(DataType type) { return 8 * weft::element_size(type); }

std::int64_t from_real(DataType type, double value) {
  return exact::convert(type, DataType::float64, weft::detail::to_bits(value));
}

Wide nearest(DataType type, Wide value) {
  const Wide count = Wide{1} << width_of(type);
  const Wide least = weft::detail::is_unsigned(type) ? 0 : -count / 2;
  return std::clamp(value, least, least + count - 1);
}

/// `value / 2^count`, with halves rounded up.
Wide rounded_shift(Wide value, Wide count) {
  const int places = static_cast<int>(count) & 63;
  return (2 * value + (Wide{1} << places)) >> (places + 1);
}

Wide integer_function(Builtin builtin, DataType type, Wide a, Wide b, Wide c) {
  const int width = width_of(type);
  const auto pattern = static_cast<std::uint64_t>(a & ((Wide{1} << width) - 1));
  switch (builtin) {
    case Builtin::abs:
      return a < 0 ? -a : a;
    case Builtin::popcount:
      return std::popcount(pattern);
    case Builtin::countl_zero:
      return std::countl_zero(pattern) - (64 - width);
    case Builtin::countr_zero:
      return std::min(std::countr_zero(pattern), width);
    case Builtin::absdiff:
      return a < b ? b - a : a - b;
    case Builtin::saturating_add:
      return nearest(type, a + b);
    case Builtin::saturating_sub:
      return nearest(type, a - b);
    case Builtin::halving_add:
      return (a + b) >> 1;
    case Builtin::rounding_halving_add:
      return rounded_shift(a + b, 1);
    case Builtin::rounding_shift_right:
      return rounded_shift(a, b);
    case Builtin::dot_pairs:
      return Wide{static_cast<std::int16_t>(a)} * static_cast<std::int16_t>(b) +
             (a >> 16) * (b >> 16);
    case Builtin::dot_quads: {
      const auto product = [&](int shift) {
        return Wide{static_cast<std::uint8_t>(a >> shift)} * static_cast<std::int8_t>(b >> shift);
      };
      return product(0) + product(8) + product(16) + product(24);
    }
    case Builtin::widening_add:
      return a + b;
    case Builtin::widening_sub:
      return a - b;
    case Builtin::widening_mul:
      return a * b;
    default:
      return nearest(type, rounded_shift(a * b, c));
  }
}

std::int64_t float_function(Builtin builtin, DataType type, const Numbers& operands) {
  const double x = real_of(type, operands[0]);
  switch (builtin) {
    case Builtin::isnan:
      return std::isnan(x) ? 1 : 0;
    case Builtin::isinf:
      return std::isinf(x) ? 1 : 0;
    case Builtin::isfinite:
      return std::isfinite(x) ? 1 : 0;
    case Builtin::signbit:
      return std::signbit(x) ? 1 : 0;
    case Builtin::abs:
      return from_real(type, std::fabs(x));
    case Builtin::fma:
      return exact::fused(type, operands[0], operands[1], operands[2]);
    default:
      return exact::math(static_cast<weft::detail::Math>(builtin), type, operands[0],
                         operands.back());
  }
}

std::int64_t saturated(DataType to, DataType from, std::int64_t bits) {
  if (!is_float(to) && !is_float(from)) {
    return exact::narrow(to, nearest(to, exact::widen(from, bits)));
  }
  const std::int64_t result = exact::convert(to, from, bits);
  // The finite value that is next to an infinity has the pattern before it.
  return is_float(to) && std::isinf(real_of(to, result)) ? result - 1 : result;
}

std::int64_t position_of_best(const Node& node, const std::vector<Term>& terms) {
  const DataType type = node.term().type;
  const auto beats = [&](const Term& a, const Term& b) {
    const bool a_is_nan = exact::binary(Op::not_equal, type, a.bits, a.bits) != 0;
    const bool b_is_nan = exact::binary(Op::not_equal, type, b.bits, b.bits) != 0;
    if (a_is_nan != b_is_nan) {
      return a_is_nan;
    }
    if (a_is_nan || exact::binary(Op::equal, type, a.bits, b.bits) != 0) {
      return a.position < b.position;
    }
    return (exact::binary(Op::less, type, a.bits, b.bits) != 0) ==
           (node.reducer == Reducer::argmin);
  };
  return terms.empty() ? -1 : std::ranges::min(terms, beats).position;
}

/// The 16-bit floats are combined as `float`.
std::int64_t combined(const Node& node, Op op, double identity, const std::vector<Term>& terms) {
  const DataType type = weft::detail::is_half(node.type) ? DataType::float32 : node.type;
  std::int64_t total = from_real(type, identity);
  for (const Term& term : terms) {
    total = exact::binary(op, type, total, exact::convert(type, node.term().type, term.bits));
  }
  return exact::convert(node.type, type, total);
}

}  // namespace

std::int64_t function_value(const Node& node, const Numbers& operands) {
  const DataType type = node.operands[0].type;
  if (node.kind == Node::Kind::saturate) {
    return saturated(node.type, type, operands[0]);
  }
  if (is_float(type)) {
    return float_function(node.builtin, type, operands);
  }
  return exact::narrow(node.type,
                       integer_function(node.builtin, type, exact::widen(type, operands[0]),
                                        exact::widen(type, operands[operands.size() / 2]),
                                        exact::widen(type, operands.back())));
}

std::int64_t index_inside(Border border, std::int64_t index, std::int64_t extent) {
  if (border == Border::clamp || extent == 1) {
    return std::clamp<std::int64_t>(index, 0, extent - 1);
  }
  const int repeats_edge = border == Border::reflect ? 1 : 0;
  while (index < 0 || index >= extent) {
    if (border == Border::wrap) {
      index += index < 0 ? extent : -extent;
    } else {
      index = index < 0 ? -index - repeats_edge : 2 * (extent - 1) - index + repeats_edge;
    }
  }
  return index;
}

std::int64_t reduction_value(const Node& node, const std::vector<Term>& terms) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (node.reducer) {
    case Reducer::sum:
    case Reducer::named_sum:
      return combined(node, Op::add, 0, terms);
    case Reducer::prod:
    case Reducer::named_prod:
      return combined(node, Op::mul, 1, terms);
    case Reducer::max:
      return combined(node, Op::max, -infinity, terms);
    case Reducer::min:
      return combined(node, Op::min, infinity, terms);
    case Reducer::any:
      return std::ranges::count(terms, 1, &Term::bits) > 0 ? 1 : 0;
    case Reducer::all:
      return std::ranges::count(terms, 0, &Term::bits) > 0 ? 0 : 1;
    case Reducer::peak: {
      const std::int64_t greatest = combined(node, Op::max, -infinity, terms);
      return node.output == 0 ? greatest : std::ranges::count(terms, greatest, &Term::bits);
    }
    case Reducer::fold: {
      std::int64_t total = 1;
      for (const Term& term : terms) {
        total = exact::narrow(node.type, Wide{total} * 3 - term.bits);
      }
      return total;
    }
    default:
      return position_of_best(node, terms);
  }
}

}  // namespace fuzz
