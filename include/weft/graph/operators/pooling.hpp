// Pooling, by Relay's convention for the edges of an image or by that of ONNX and PyTorch.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/graph/operators/window.hpp>
#include <weft/ops/pooling.hpp>
#include <weft/ops/reductions.hpp>

namespace weft::graph::detail {

inline te::Value lowest_finite(const Use& use, DataType type) {
  if (!weft::detail::is_float(type)) {
    return use.lowest(type);
  }
  // Floats of one sign are ordered by their bits, so the one next to -inf has its bits less 1.
  return use.from_bits(type, weft::detail::extreme_of(type, false) - 1);
}

class Pooling {
 public:
  Pooling(const Use& use, int rank)
      : use_(use), window_(use, rank, "layout"), is_relays_(use["convention"].text() == "relay") {
    use.check(is_relays_ || use["convention"].text() == "onnx",
              {"the convention is relay or onnx, not ", use["convention"].text()});
  }

  te::Tensor greatest() const {
    const te::Tensor& x = use_.input();
    use_.check_numbers(x);
    const library::Pool pool(use_, x, options());
    // The gradient must go to an element of the image, even where the padding is the maximum.
    if (use_.is_differentiated) {
      return pool.greatest_of_image();
    }
    const bool is_finite = is_relays_ && library::has_padding(x, options());
    return pool.greatest(is_finite ? lowest_finite(use_, x.type()) : use_.lowest(x.type()));
  }

  te::Tensor mean() const {
    const te::Tensor& x = use_.input();
    use_.check_floats(x);
    ops::PoolOptions given = options();
    given.counts_padding = use_["count_include_pad"].boolean();
    const bool is_cut_off = given.counts_padding && use_["ceil_mode"].boolean();
    const bool may_be_zero = is_relays_ && !given.counts_padding && library::has_padding(x, given);
    if (!is_cut_off && !may_be_zero) {
      return library::define_average_pool(use_, x, given);
    }
    const library::Pool pool(use_, x, given);
    const te::Tensor padded = pool.padded_with_zeros();
    const te::Tensor counts = pool.count([&](const Values& at) {
      return is_cut_off ? is_before_overhang(at) : pool.window.is_inside(at);
    });
    return pool.mean(padded, [&](const Values& at) { return max(counts(at), 1); });
  }

 private:
  /// `ceil_mode` adds an overhang: extra padding that makes room for a last, partial window.
  std::vector<int> padding_after() const {
    std::vector<int> after = window_.padding(true);
    for (std::size_t i = 0; use_["ceil_mode"].boolean() && i < after.size(); ++i) {
      use_.check(after[i] >= 0, {"the padding is ", after[i], "; give 0 or more"});
      std::int64_t rounded = std::int64_t{after[i]} + window_.each("strides")[i] - 1;
      if (!is_relays_) {
        // No window that this adds may begin past the image.
        const std::int64_t reach =
            (std::int64_t{window_.each("pool_size")[i]} - 1) * window_.each("dilation")[i];
        rounded = std::min(rounded, reach);
      }
      after[i] = std::max(after[i], use_.small(rounded));
    }
    return after;
  }

  /// Whether a position is in the image or in the padding that was asked for.
  te::Value is_before_overhang(const Values& at) const {
    te::Value is_before = use_.constant(DataType::boolean, true);
    for (int i = 0; i < at.size(); ++i) {
      const auto axis = static_cast<std::size_t>(i);
      const te::Value extent = use_.input().shape()[window_.first_spatial_axis() + i];
      is_before =
          is_before && at[i] < extent + window_.padding(false)[axis] + window_.padding(true)[axis];
    }
    return is_before;
  }

  ops::PoolOptions options() const {
    return {.size = Window::packed(window_.each("pool_size")),
            .stride = Window::packed(window_.each("strides")),
            .padding = Window::packed(window_.padding(false)),
            .padding_after = Window::packed(padding_after()),
            .dilation = Window::packed(window_.each("dilation")),
            .layout = window_.layout()};
  }

  const Use& use_;
  Window window_;
  bool is_relays_;
};

template <library::Statistic statistic>
te::Tensor define_global_pooling(const Use& use) {
  const int first = Window(use, 2, "layout").first_spatial_axis();
  return library::DefineStatistic<statistic>{}(use, use.input(), {first, first + 1},
                                               ops::keep_dims);
}

/// With no `output_size`, the result has the size of the image.
inline te::Tensor define_adaptive_pooling(const Use& use) {
  const Window window(use, 2, "layout");
  if (!use.has("output_size") || use.integers("output_size").empty()) {
    return use.input();
  }
  use.check(window.each("output_size") == std::vector{1, 1},
            {"only an output_size of 1, or none, is supported"});
  return define_global_pooling<library::Statistic::mean>(use);
}

}  // namespace weft::graph::detail
