// Max pooling and average pooling, in one to three dimensions.
#pragma once

#include <concepts>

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

constexpr bool check_pool(const Expansion& op, const Tensor& x, const ops::PoolOptions& options) {
  const int rank = rank_of(x) - 2;
  return op.check_rank(x, 3, 5) &&
         op.check(options.size.size() == 1 || options.size.size() == rank,
                  {"size has ", options.size.size(), " numbers; give one, or one for each of the ",
                   rank, " spatial dimensions"});
}

constexpr bool has_padding(const Tensor& x, const ops::PoolOptions& options) {
  bool has_any = false;
  for (int i = 0; i < rank_of(x) - 2; ++i) {
    has_any = has_any || options.padding[i] != 0 || options.padding_after[i] != 0;
  }
  return has_any;
}

/// What both kinds of pooling are made of. Requires: `check_pool` has passed.
class Pool {
 public:
  constexpr Pool(const Expansion& op, const Tensor& x, const ops::PoolOptions& options)
      : window(op, x, size_of_window(x, options),
               {options.stride.size() == 0 ? options.size : options.stride, options.padding,
                options.padding_after, options.dilation, options.layout}),
        op_(op),
        x_(x),
        options_(options) {}

  SlidingWindow window;

  /// The greatest of each window, with the padding counted as `fill`.
  constexpr Tensor greatest(const Value& fill) const {
    return pooled(window.padded(fill), [&](const Value& element, const Values& /*at*/) {
      return reduce_max(element, window.taps);
    });
  }

  /// The greatest of each window, with the padding left out of the reduction. Otherwise it could
  /// win a tie at -inf, and take the gradient.
  constexpr Tensor greatest_of_image() const {
    if (!has_padding(x_, options_)) {
      return greatest(op_.lowest(x_.type()));
    }
    return pooled(window.padded(op_.lowest(x_.type())), [&](const Value& element,
                                                            const Values& at) {
      return reduce_max(element, window.taps, te::where(window.is_inside(window.positions(at))));
    });
  }

  /// For each window, the number of taps at whose positions `counts` is true.
  template <ElementFunction Counts>
  constexpr Tensor count(const Counts& counts) const {
    return op_.stage(".count", window.extents, [&](const Values& at) {
      return sum(cast(accumulator_for(x_.type()), counts(window.positions(at))), window.taps);
    });
  }

  constexpr Tensor padded_with_zeros() const {
    return window.padded(op_.zero(accumulator_for(x_.type())));
  }

  /// The sum of each window of `padded`, over the `divisor` of that window's position.
  template <ElementFunction Divisor>
  constexpr Tensor mean(const Tensor& padded, const Divisor& divisor) const {
    return pooled(padded, [&](const Value& element, const Values& at) {
      const Value total = sum(element, window.taps);
      return narrowed(total / divisor(at), x_.type());
    });
  }

 private:
  static constexpr Values size_of_window(const Tensor& x, const ops::PoolOptions& options) {
    Values size;
    for (int i = 0; i < rank_of(x) - 2; ++i) {
      size.push_back(options.size[i]);
    }
    return size;
  }

  template <std::invocable<const Value&, const Values&> Reduce>
  constexpr Tensor pooled(const Tensor& padded, const Reduce& reduce) const {
    const Values whole = x_.shape();
    const Values shape = window.arranged(whole[0], window.extents, {window.channel(whole)});
    return op_.stage("", shape, [&](const Values& at) {
      const Values place = window.spatial(at);
      return reduce(padded(window.arranged(at[0], window.positions(place), {window.channel(at)})),
                    place);
    });
  }

  const Expansion& op_;
  Tensor x_;
  ops::PoolOptions options_;
};

constexpr Tensor define_max_pool(const Expansion& op, const Tensor& x,
                                 const ops::PoolOptions& options) {
  if (!check_pool(op, x, options) || !op.check_numbers(x)) {
    return x;
  }
  const Pool pool(op, x, options);
  if (op.failed()) {
    return x;
  }
  return pool.greatest_of_image();
}

constexpr Tensor define_average_pool(const Expansion& op, const Tensor& x,
                                     const ops::PoolOptions& options) {
  if (!check_pool(op, x, options) || !op.check_floats(x)) {
    return x;
  }
  const Pool pool(op, x, options);
  if (op.failed()) {
    return x;
  }
  const Tensor padded = pool.padded_with_zeros();
  if (has_padding(x, options) && !options.counts_padding) {
    const Tensor counts = pool.count([&](const Values& at) { return pool.window.is_inside(at); });
    return pool.mean(padded, [&](const Values& at) { return counts(at); });
  }
  double area = 1;
  for (int i = 0; i < rank_of(x) - 2; ++i) {
    area *= static_cast<double>(options.size[i]);
  }
  return pool.mean(padded, [&](const Values& /*at*/) { return Value(area); });
}

}  // namespace detail::operators

namespace ops {

template <Input X>
constexpr auto max_pool(const X& x, const PoolOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("max_pool", define_max_pool, x, options);
}

template <Input X>
constexpr auto average_pool(const X& x, const PoolOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("average_pool", define_average_pool, x, options);
}

}  // namespace ops
}  // namespace weft
