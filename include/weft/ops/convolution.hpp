// Convolutions in one to three dimensions. As in neural networks, the weights are not flipped.
#pragma once

#include <cstdint>

#include <weft/ops/matmul.hpp>
#include <weft/ops/window.hpp>

namespace weft {
namespace ops {

struct ConvOptions {
  PerDimension stride = 1;
  PerDimension padding = 0;
  PerDimension padding_after{};  ///< By default, as `padding`
  PerDimension dilation = 1;
  std::int64_t groups = 1;
  ImageLayout layout = ImageLayout::channels_last;
};

}  // namespace ops

namespace detail::operators {

constexpr WindowOptions window_of(const ops::ConvOptions& options) {
  return {options.stride, options.padding, options.padding_after, options.dilation, options.layout};
}

template <>
constexpr Name spell(const ops::ConvOptions& given) {
  Text text;
  spell_setting(text, "stride", given.stride, 1);
  spell_setting(text, "groups", given.groups, 1);
  spell_window(text, window_of(given));
  return text.view();
}

/// Arranges the window's taps and the input and output channels as an index of the weights.
constexpr Values weights_at(const SlidingWindow& window, const Values& inputs,
                            const Value& output) {
  if (window.is_channels_last()) {
    return joined(joined(Values(window.taps), inputs), {output});
  }
  return joined(joined({output}, inputs), Values(window.taps));
}

/// A depthwise convolution, which sums over the window alone. `inputs` is the index of the weights'
/// input channel, or is empty if they have no such dimension.
constexpr Tensor convolve_depthwise(const Expansion& op, const Tensor& x, const Tensor& weights,
                                    const SlidingWindow& window, const Values& inputs) {
  const Type type = product_type(x.type());
  const Tensor padded = window.padded(op.zero(type));
  const Values whole = x.shape();
  return op.stage(
      "", window.arranged(whole[0], window.extents, {window.channel(whole)}),
      [&](const Values& at) {
        const Value channel = window.channel(at);
        const Value element =
            padded(window.arranged(at[0], window.positions(window.spatial(at)), {channel}));
        return narrowed(
            sum(element * cast(type, weights(weights_at(window, inputs, channel))), window.taps),
            x.type());
      });
}

class Convolution {
 public:
  constexpr Convolution(const Expansion& op, const Tensor& x, const Tensor& weights,
                        const ops::ConvOptions& options)
      : op_(op),
        x_(x),
        weights_(weights),
        groups_(options.groups),
        is_channels_last_(options.layout == ops::ImageLayout::channels_last),
        shape_(weights.shape()),
        rank_(shape_.size() - 2),
        first_spatial_(is_channels_last_ ? 0 : 2),
        window_(op, x, part_of(shape_, first_spatial_, first_spatial_ + rank_), window_of(options)),
        inputs_(shape_[is_channels_last_ ? rank_ : 1]),
        outputs_(shape_[is_channels_last_ ? rank_ + 1 : 0]) {}

  constexpr Tensor run() const {
    const Values whole = x_.shape();
    if (!op_.check(groups_ >= 1 && groups_ <= INT32_MAX,
                   {"groups is ", groups_, "; give a number from 1 to 2^31 - 1"}) ||
        !op_.require_equal(window_.channel(whole), inputs_ * groups_,
                           {"the channels of ", x_.name().view(),
                            " and those that the weights take in all groups"}) ||
        !op_.require(floormod(outputs_, groups_) == 0,
                     {"the output channels must be a multiple of groups"})) {
      return x_;
    }
    if (op_.constant_of(inputs_) == 1 && op_.constant_of(outputs_) == groups_ && groups_ > 1) {
      return convolve_depthwise(op_, x_, weights_, window_, {0});
    }
    if (groups_ == 1) {
      return convolve("", {outputs_});
    }
    // With a dimension for the groups, each is a plain contraction.
    const Value width = floordiv(outputs_, groups_);
    const Tensor grouped = convolve(".groups", {groups_, width});
    return op_.inlined(
        "", window_.arranged(whole[0], window_.extents, {outputs_}), [&](const Values& at) {
          const Value group = clamp(floordiv(window_.channel(at), width), 0, groups_ - 1);
          const Value place = clamp(floormod(window_.channel(at), width), 0, width - 1);
          return grouped(window_.arranged(at[0], window_.spatial(at), {group, place}));
        });
  }

 private:
  constexpr Tensor convolve(const char* suffix, const Values& channels) const {
    const Type type = factor_type(op_.target(), x_.type());
    const Tensor padded = window_.padded(op_.zero(type));
    const Tensor weights = op_.converted(".weights", weights_, type);
    const te::ReduceAxis c = op_.reduce_axis("c", inputs_);
    List<te::ReduceAxis> over;
    for (int i = 0; i <= rank_; ++i) {
      const int tap = is_channels_last_ ? i : i - 1;
      const bool is_channel = tap < 0 || tap == rank_;
      over.push_back(is_channel ? c : window_.taps[tap]);
    }
    return op_.stage(
        suffix, window_.arranged(x_.shape()[0], window_.extents, channels), [&](const Values& at) {
          const int first = is_channels_last_ ? rank_ + 1 : 1;
          const Value group = groups_ == 1 ? op_.index(0) : at[first];
          const Value output = (group * channels.back()) + at[first + channels.size() - 1];
          const Value element = padded(window_.arranged(
              at[0], window_.positions(window_.spatial(at)), {(group * inputs_) + c}));
          const Value weight = weights(weights_at(window_, {c}, output));
          return narrowed(sum(widened(element) * widened(weight), over), x_.type());
        });
  }

  const Expansion& op_;
  Tensor x_;
  Tensor weights_;
  std::int64_t groups_;
  bool is_channels_last_;
  Values shape_;
  int rank_;
  int first_spatial_;  ///< The first of the weights' spatial dimensions
  SlidingWindow window_;
  Value inputs_;  ///< The channels that one group takes
  Value outputs_;
};

constexpr Tensor define_conv(const Expansion& op, const Tensor& x, const Tensor& weights,
                             const ops::ConvOptions& options) {
  if (!op.check_rank(x, 3, 5) || !op.check_rank(weights, rank_of(x), rank_of(x)) ||
      !check_factors(op, x, weights)) {
    return x;
  }
  return Convolution(op, x, weights, options).run();
}

constexpr Tensor define_depthwise(const Expansion& op, const Tensor& x, const Tensor& weights,
                                  const ops::ConvOptions& options) {
  const int rank = rank_of(x) - 2;
  if (!op.check_rank(x, 3, 5) || !op.check_rank(weights, rank + 1, rank + 1) ||
      !check_factors(op, x, weights) ||
      !op.check(options.groups == 1, {"each channel is a group already; leave groups out"})) {
    return x;
  }
  const int first = options.layout == ops::ImageLayout::channels_last ? 0 : 1;
  const Values shape = weights.shape();
  const SlidingWindow window(op, x, part_of(shape, first, first + rank), window_of(options));
  if (op.failed() ||
      !op.require_equal(window.channel(x.shape()), shape[first == 0 ? rank : 0],
                        {"the channels of ", x.name().view(), " and ", weights.name().view()})) {
    return x;
  }
  return convolve_depthwise(op, x, weights, window, {});
}

}  // namespace detail::operators

namespace ops {

/// With channels last, the weights are `[window..., inputs / groups, outputs]`; with channels
/// first, `[outputs, inputs / groups, window...]`.
template <Input X, Input Weights>
constexpr auto conv(const X& x, const Weights& weights, const ConvOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ProductOf<X>, rank_v<X>>("conv", define_conv, x, weights, options);
}

/// Each channel has a window of its own: the weights are `[window..., channels]`, or with channels
/// first `[channels, window...]`.
template <Input X, Input Weights>
constexpr auto depthwise_conv(const X& x, const Weights& weights, const ConvOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ProductOf<X>, rank_v<X>>("depthwise_conv", define_depthwise, x, weights,
                                                options);
}

}  // namespace ops
}  // namespace weft
