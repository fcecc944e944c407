// Softmax and log-softmax. Each row's maximum is subtracted first, so that `exp` cannot overflow.
// 16-bit floats are computed in float.
#pragma once

#include <weft/ops/reductions.hpp>

namespace weft {
namespace detail::operators {

template <bool takes_log>
constexpr Tensor define_softmax(const Expansion& op, const Tensor& x, int axis) {
  if (!op.check_floats(x) || !op.normalize_axis(axis, x)) {
    return x;
  }
  const Reduced row(op, x, {axis}, false);
  const Tensor greatest = op.cancelling(op.stage(".max", row.shape, [&](const Values& at) {
    return reduce_max(widened(x(row.input_index(at))), row.over);
  }));
  const auto shifted = [&](const Values& at) {
    const Value element = widened(x(at));
    return element - greatest(row.output_index(at));
  };
  const Tensor powers =
      op.stage(".exp", x.shape(), [&](const Values& at) { return exp(shifted(at)); });
  const Tensor scale = op.stage(".scale", row.shape, [&](const Values& at) {
    const Value total = sum(powers(row.input_index(at)), row.over);
    return takes_log ? log(total) : 1 / total;
  });
  return op.stage("", x.shape(), [&](const Values& at) {
    const Value by = scale(row.output_index(at));
    return narrowed(takes_log ? shifted(at) - by : powers(at) * by, x.type());
  });
}

}  // namespace detail::operators

namespace ops {

template <Input X>
constexpr auto softmax(const X& x, int axis = -1) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("softmax", define_softmax<false>, x,
                                                Defaulted{axis, -1});
}

template <Input X>
constexpr auto log_softmax(const X& x, int axis = -1) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("log_softmax", define_softmax<true>, x,
                                                Defaulted{axis, -1});
}

}  // namespace ops
}  // namespace weft
