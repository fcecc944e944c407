// The index arithmetic of a sliding window, which convolution and pooling share: strides, padding,
// dilation and layout, in one to three dimensions.
#pragma once

#include <cstdint>

#include <weft/ops/apply.hpp>

namespace weft {
namespace ops {

enum class ImageLayout : std::uint8_t {
  channels_last,   ///< NWC, NHWC or NDHWC
  channels_first,  ///< NCW, NCHW or NCDHW
};

/// One number for all spatial dimensions, or in braces one for each.
class PerDimension {
 public:
  /// Leaves the choice to the operator.
  constexpr PerDimension() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): 2 is a stride.
  constexpr PerDimension(std::int64_t all) : values_{all, all, all}, count_(1) {}
  constexpr PerDimension(std::int64_t height, std::int64_t width)
      : values_{height, width}, count_(2) {}
  constexpr PerDimension(std::int64_t depth, std::int64_t height, std::int64_t width)
      : values_{depth, height, width}, count_(3) {}

  /// How many numbers were given.
  constexpr int size() const { return count_; }
  constexpr std::int64_t operator[](int dimension) const { return values_[dimension]; }

  friend constexpr bool operator==(const PerDimension&, const PerDimension&) = default;

 private:
  std::int64_t values_[3]{};
  int count_ = 0;
};

}  // namespace ops

namespace detail::operators {

struct WindowOptions {
  ops::PerDimension stride;
  ops::PerDimension padding;
  ops::PerDimension padding_after;
  ops::PerDimension dilation;
  ops::ImageLayout layout;
};

/// Appends ` name=1x2`, unless the setting has its default value.
constexpr void spell_setting(Text& text, const char* name, const ops::PerDimension& given,
                             const ops::PerDimension& default_value) {
  if (given == default_value) {
    return;
  }
  text.append({text.empty() ? "" : " ", name, "=", given[0]});
  for (int i = 1; i < given.size(); ++i) {
    text.append({"x", given[i]});
  }
}

constexpr void spell_window(Text& text, const WindowOptions& options) {
  spell_setting(text, "padding", options.padding, 0);
  spell_setting(text, "padding_after", options.padding_after, {});
  spell_setting(text, "dilation", options.dilation, 1);
  if (options.layout != ops::ImageLayout::channels_last) {
    text.append({text.empty() ? "" : " ", "channels_first"});
  }
}

class SlidingWindow {
 public:
  /// Requires: `image` has a rank from 3 to 5, and `size` an extent for each spatial dimension.
  constexpr SlidingWindow(const Expansion& op, const Tensor& image, const Values& size,
                          const WindowOptions& options)
      : op_(op), image_(image), options_(options), rank_(size.size()) {
    if (options.padding_after.size() == 0) {
      options_.padding_after = options.padding;
    }
    if (!check("stride", options.stride, 1) || !check("padding", options.padding, 0) ||
        !check("padding_after", options_.padding_after, 0) ||
        !check("dilation", options.dilation, 1)) {
      return;
    }
    const Values input = spatial(image.shape());
    for (int i = 0; i < rank_; ++i) {
      const Value reach = ((op.index(size[i]) - 1) * options.dilation[i]) + 1;
      const Value padded = input[i] + (options.padding[i] + options_.padding_after[i]);
      op.require(op.index(size[i]) >= 1, {"the window is empty; give it extents of 1 or more"});
      padded_extents_.push_back(padded);
      extents.push_back(max(floordiv(padded - reach, options.stride[i]) + 1, 0));
      taps.push_back(op.reduce_axis(Text{"r", i}.view(), size[i]));
    }
  }

  Values extents;  ///< The spatial ones of the result
  List<te::ReduceAxis> taps;

  constexpr bool is_channels_last() const {
    return options_.layout == ops::ImageLayout::channels_last;
  }

  // These split a shape or an index into batch, spatial and channel parts, and join those again.
  constexpr Value channel(const Values& list) const {
    return is_channels_last() ? list.back() : list[1];
  }

  constexpr Values spatial(const Values& list) const {
    const int first = is_channels_last() ? 1 : list.size() - rank_;
    return part_of(list, first, first + rank_);
  }

  constexpr Values arranged(const Value& batch, const Values& spatial,
                            const Values& channels) const {
    if (is_channels_last()) {
      return joined(joined({batch}, spatial), channels);
    }
    return joined(joined({batch}, channels), spatial);
  }

  /// Where the taps of the window at `at` are, in the padded image.
  constexpr Values positions(const Values& at) const {
    Values all;
    for (int i = 0; i < rank_; ++i) {
      all.push_back((at[i] * options_.stride[i]) + (taps[i] * options_.dilation[i]));
    }
    return all;
  }

  /// Whether a position of the padded image is in the image itself.
  constexpr Value is_inside(const Values& positions) const {
    const Values input = spatial(image_.shape());
    Value inside = op_.constant(Type::boolean, true);
    for (int i = 0; i < rank_; ++i) {
      const Value position = positions[i] - options_.padding[i];
      inside = inside && position >= 0 && position < input[i];
    }
    return inside;
  }

  /// The image padded with `fill`, and cast to its type. The stage is inlined, so it costs a bounds
  /// test and no copy.
  constexpr Tensor padded(const Value& fill) const {
    const Values whole = image_.shape();
    return op_.inlined(
        ".padded", arranged(whole[0], padded_extents_, {channel(whole)}), [&](const Values& at) {
          Values inner = spatial(at);
          const Value inside = is_inside(inner);
          for (int i = 0; i < rank_; ++i) {
            inner[i] = inner[i] - options_.padding[i];
          }
          return select(inside, cast(fill.type(), image_(arranged(at[0], inner, {channel(at)}))),
                        fill);
        });
  }

 private:
  constexpr bool check(const char* name, const ops::PerDimension& given, std::int64_t least) const {
    bool fits =
        op_.check(given.size() == 1 || given.size() == rank_,
                  {name, " has ", given.size(), " numbers; give one, or one for each of the ",
                   rank_, " spatial dimensions"});
    for (int i = 0; fits && i < rank_; ++i) {
      fits = op_.check(given[i] >= least && given[i] <= INT32_MAX,
                       {name, " is ", given[i], "; give a number from ", least, " to 2^31 - 1"});
    }
    return fits;
  }

  const Expansion& op_;
  Tensor image_;
  WindowOptions options_;
  int rank_;
  Values padded_extents_;
};

}  // namespace detail::operators
}  // namespace weft
