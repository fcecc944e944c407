// Running sums and products along an axis.
#pragma once

#include <weft/ops/apply.hpp>

namespace weft {
namespace detail::operators {

/// A sum of so few floats is off by at most 4 · 10⁻⁶ of Σ|terms|. Converting them to double would
/// take twice as long as adding them.
inline constexpr std::int64_t most_steps_in_float = 64;

/// A scan along the axis. Floats accumulate in double, which keeps the rounding error of a long
/// axis small.
template <Op operation>
constexpr Tensor define_cumulative(const Expansion& op, const Tensor& x, int axis) {
  if (!op.normalize_axis(axis, x) || !op.check_numbers(x)) {
    return x;
  }
  const Values whole = x.shape();
  const int rank = whole.size();
  const auto time_first = [&](const Values& list) {
    return joined(joined({list[axis]}, part_of(list, 0, axis)), part_of(list, axis + 1, rank));
  };
  const std::int64_t steps = op.constant_of(whole[axis]);
  const bool is_short_sum = operation == Op::add && steps >= 0 && steps <= most_steps_in_float;
  const bool needs_double = is_float(x.type()) && !is_short_sum;
  const Type accumulator_type = needs_double ? Type::float64 : accumulator_for(x.type());
  const auto element = [&](const Values& at) {
    return cast(accumulator_type,
                x(joined(joined(part_of(at, 1, axis + 1), {at[0]}), part_of(at, axis + 1, rank))));
  };
  // The scan starts one step early, so that only its update reads `x`, which can then be computed
  // in the same loop.
  const Values shape = time_first(replaced(whole, axis, whole[axis] + 1));
  const Tensor state = op.placeholder(op.name_for(".state"), accumulator_type, shape);
  const Tensor first = op.inlined(".first", replaced(shape, 0, 1), [&](const Values& /*at*/) {
    return op.constant(accumulator_type, operation == Op::add ? -0.0 : 1.0);
  });
  const Tensor step = op.stage(".step", shape, [&](const Values& at) {
    const Values before = replaced(at, 0, at[0] - 1);
    return Untyped::combine(operation, {state(before), element(before)});
  });
  const Tensor prefixes = op.scan(op.name_for(".scan"), first, step, state);
  // In any order, a sum in double is off by far less of Σ|terms| than one rounding to float.
  if (operation == Op::add && needs_double && x.type() != Type::float64) {
    op.permit_regrouping(prefixes);
  }
  return op.inlined("", whole, [&](const Values& at) {
    const Value prefix = prefixes(time_first(replaced(at, axis, at[axis] + 1)));
    return cast(is_float(x.type()) ? x.type() : accumulator_type, prefix);
  });
}

}  // namespace detail::operators

namespace ops {

/// Each element is the sum of those up to it along `axis`, itself included.
template <Input X>
constexpr auto cumsum(const X& x, int axis = -1) {
  using namespace detail::operators;
  return make_operator<AccumulatorOf<X>, rank_v<X>>("cumsum", define_cumulative<detail::Op::add>, x,
                                                    Defaulted{axis, -1});
}

template <Input X>
constexpr auto cumprod(const X& x, int axis = -1) {
  using namespace detail::operators;
  return make_operator<AccumulatorOf<X>, rank_v<X>>("cumprod", define_cumulative<detail::Op::mul>,
                                                    x, Defaulted{axis, -1});
}

}  // namespace ops
}  // namespace weft
