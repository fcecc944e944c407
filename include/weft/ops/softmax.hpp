// Softmax and its logarithm. Those of 16-bit floats are worked out in float.
#pragma once

#include <weft/ops/reductions.hpp>

namespace weft {
namespace detail::operators {

template <bool takes_log>
constexpr Tensor define_softmax(const Expansion& op, const Tensor& x, int axis) {
  if (!op.check_floats(x) || !op.settle_axis(axis, x)) {
    return x;
  }
  const Reduced row(op, x, {axis}, false);
  const Tensor greatest = op.cancelling(".max", row.shape, [&](const Values& at) {
    return reduce_max(widened(x(row.term(at))), row.over);
  });
  const auto shifted = [&](const Values& at) {
    const Value element = widened(x(at));
    return element - greatest(row.total(at));
  };
  const Tensor powers =
      op.stage(".exp", x.shape(), [&](const Values& at) { return exp(shifted(at)); });
  const Tensor scale = op.stage(".scale", row.shape, [&](const Values& at) {
    const Value total = sum(powers(row.term(at)), row.over);
    return takes_log ? log(total) : 1 / total;
  });
  return op.stage("", x.shape(), [&](const Values& at) {
    const Value by = scale(row.total(at));
    return narrowed(takes_log ? shifted(at) - by : powers(at) * by, x.type());
  });
}

}  // namespace detail::operators

namespace ops {

template <Input X>
constexpr auto softmax(const X& x, int axis = -1) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("softmax", define_softmax<false>, x,
                                                Usually{axis, -1});
}

template <Input X>
constexpr auto log_softmax(const X& x, int axis = -1) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("log_softmax", define_softmax<true>, x,
                                                Usually{axis, -1});
}

}  // namespace ops
}  // namespace weft
