// Layer, RMS and batch normalization. 16-bit floats are computed in float.
#pragma once

#include <type_traits>

#include <weft/ops/reductions.hpp>

namespace weft {
namespace detail::operators {

/// Whether `factor` has the type of `x`, and the `rank` extents that `x` has from `first` on.
constexpr bool check_per_feature(const Expansion& op, const Tensor& x, const Tensor& factor,
                                 int first, int rank) {
  bool fits = op.check_same_type(x, factor) && op.check_rank(factor, rank, rank);
  for (int i = 0; fits && i < rank; ++i) {
    fits = op.require_equal(x.shape()[first + i], factor.shape()[i],
                            {"the extents of ", x.name().view(), " and ", factor.name().view()});
  }
  return fits;
}

/// The counterpart of `Centred` for RMS normalization, which subtracts no mean.
struct Uncentred {
  constexpr Uncentred(const Expansion& /*op*/, const Tensor& elements, const Reduced& /*reduced*/)
      : x(elements) {}

  constexpr Value distance(const Values& at, const Values& /*mean_at*/) const {
    return widened(x(at));
  }

  Tensor x;
};

/// `weights` are none, a scale, or a scale and a shift.
template <bool centres>
struct DefineNorm {
  template <class... Weights>
  constexpr Tensor operator()(const Expansion& op, const Tensor& x, double epsilon,
                              const Weights&... each) const {
    const List<Tensor> weights{each...};
    const int rank = weights.empty() ? 1 : rank_of(weights[0]);
    const int first = rank_of(x) - rank;
    if (!op.check_floats(x) || !op.check_rank(x, rank) ||
        !(check_per_feature(op, x, each, first, rank) && ...)) {
      return x;
    }
    const Reduced row(op, x, Reduced::from(first, x), false);
    const std::conditional_t<centres, Centred, Uncentred> elements(op, x, row);
    const Tensor scale = op.stage(".scale", row.shape, [&](const Values& at) {
      return rsqrt(epsilon + mean_square_at(elements, row, at));
    });
    return op.stage("", x.shape(), [&](const Values& at) {
      const Values feature = part_of(at, first, at.size());
      Value value = elements.distance(at, row.output_index(at));
      value = value * scale(row.output_index(at));
      value = weights.empty() ? value : value * widened(weights[0](feature));
      return narrowed(weights.size() < 2 ? value : value + widened(weights[1](feature)), x.type());
    });
  }
};

constexpr Tensor define_batch_norm(const Expansion& op, const Tensor& x, const Tensor& scale,
                                   const Tensor& shift, const Tensor& mean, const Tensor& variance,
                                   int axis, double epsilon) {
  bool fits = op.check_floats(x) && op.normalize_axis(axis, x);
  for (const Tensor& each : {scale, shift, mean, variance}) {
    fits = fits && check_per_feature(op, x, each, axis, 1);
  }
  if (!fits) {
    return x;
  }
  const Tensor factor = op.stage(".factor", scale.shape(), [&](const Values& at) {
    const Value wanted = widened(scale(at));
    return wanted * rsqrt(widened(variance(at)) + epsilon);
  });
  return op.inlined("", x.shape(), [&](const Values& at) {
    Value value = widened(x(at));
    value = value - widened(mean(at[axis]));
    value = value * factor(at[axis]);
    return narrowed(value + widened(shift(at[axis])), x.type());
  });
}

inline constexpr double default_epsilon = 1e-5;

}  // namespace detail::operators

namespace ops {

/// Over the last dimension.
template <Input X>
constexpr auto layer_norm(const X& x, double epsilon = detail::operators::default_epsilon) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("layer_norm", DefineNorm<true>{}, x,
                                                Defaulted{epsilon, default_epsilon});
}

/// Over as many of the last dimensions as `scale` and `shift` have.
template <Input X, Input Scale, Input Shift>
constexpr auto layer_norm(const X& x, const Scale& scale, const Shift& shift,
                          double epsilon = detail::operators::default_epsilon) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("layer_norm", DefineNorm<true>{}, x,
                                                Defaulted{epsilon, default_epsilon}, scale, shift);
}

template <Input X>
constexpr auto rms_norm(const X& x, double epsilon = detail::operators::default_epsilon) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("rms_norm", DefineNorm<false>{}, x,
                                                Defaulted{epsilon, default_epsilon});
}

template <Input X, Input Scale>
constexpr auto rms_norm(const X& x, const Scale& scale,
                        double epsilon = detail::operators::default_epsilon) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("rms_norm", DefineNorm<false>{}, x,
                                                Defaulted{epsilon, default_epsilon}, scale);
}

/// With given statistics, one for each index of `axis`. Those of a batch are its `mean` and
/// `variance`.
template <Input X, Input Scale, Input Shift, Input Mean, Input Variance>
constexpr auto batch_norm(const X& x, const Scale& scale, const Shift& shift, const Mean& mean,
                          const Variance& variance, int axis = -1,
                          double epsilon = detail::operators::default_epsilon) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("batch_norm", define_batch_norm, x, scale, shift,
                                                mean, variance, Defaulted{axis, -1},
                                                Defaulted{epsilon, default_epsilon});
}

}  // namespace ops
}  // namespace weft
