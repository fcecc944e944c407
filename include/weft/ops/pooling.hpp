// The greatest element or the mean of each window of an image.
#pragma once

#include <weft/ops/window.hpp>

namespace weft {
namespace ops {

struct PoolOptions {
  PerDimension size = 2;
  PerDimension stride{};  ///< By default, as `size`
  PerDimension padding = 0;
  PerDimension padding_after{};  ///< By default, as `padding`
  PerDimension dilation = 1;
  /// Whether a mean is of the whole window, with zeros for the padding.
  bool counts_padding = false;
  ImageLayout layout = ImageLayout::channels_last;
};

}  // namespace ops

namespace detail::operators {

template <>
constexpr Name spell(const ops::PoolOptions& given) {
  Text text;
  spell_setting(text, "size", given.size, 2);
  spell_setting(text, "stride", given.stride, {});
  spell_setting(text, "counts_padding", given.counts_padding ? 1 : 0, 0);
  spell_window(text,
               {given.stride, given.padding, given.padding_after, given.dilation, given.layout});
  return text.view();
}

template <bool averages>
constexpr Tensor define_pool(const Expansion& op, const Tensor& x,
                             const ops::PoolOptions& options) {
  const int rank = rank_of(x) - 2;
  if (!op.check_rank(x, 3, 5) || !(averages ? op.check_floats(x) : op.check_numbers(x)) ||
      !op.check(options.size.size() == 1 || options.size.size() == rank,
                {"size has ", options.size.size(), " numbers; give one, or one for each of the ",
                 rank, " spatial dimensions"})) {
    return x;
  }
  Values size;
  double area = 1;
  for (int i = 0; i < rank; ++i) {
    size.push_back(options.size[i]);
    area *= static_cast<double>(options.size[i]);
  }
  const SlidingWindow window(
      op, x, size,
      {options.stride.size() == 0 ? options.size : options.stride, options.padding,
       options.padding_after, options.dilation, options.layout});
  if (op.failed()) {
    return x;
  }
  const Type type = averages ? accumulator_for(x.type()) : x.type();
  const Tensor padded = window.padded(averages ? op.zero(type) : op.lowest(type));
  const bool has_padding = options.padding != 0 || options.padding_after.size() > 0;
  Tensor counts;
  if (averages && has_padding && !options.counts_padding) {
    counts = op.stage(".count", window.extents, [&](const Values& at) {
      return sum(cast(type, window.is_inside(window.positions(at))), window.taps);
    });
  }
  const Values whole = x.shape();
  return op.stage(
      "", window.arranged(whole[0], window.extents, {window.channel(whole)}),
      [&](const Values& at) {
        const Value element = padded(
            window.arranged(at[0], window.positions(window.spatial(at)), {window.channel(at)}));
        if (!averages) {
          return reduce_max(element, window.taps);
        }
        const Value total = sum(element, window.taps);
        return narrowed(total / (has_padding && !options.counts_padding ? counts(window.spatial(at))
                                                                        : Value(area)),
                        x.type());
      });
}

}  // namespace detail::operators

namespace ops {

template <Input X>
constexpr auto max_pool(const X& x, const PoolOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("max_pool", define_pool<false>, x, options);
}

template <Input X>
constexpr auto average_pool(const X& x, const PoolOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("average_pool", define_pool<true>, x, options);
}

}  // namespace ops
}  // namespace weft
