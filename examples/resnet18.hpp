// ResNet-18 for one channels-last image, written both as a graph and as plain loops.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include <weft/graph.hpp>

#include "random_weights.hpp"

namespace networks {

struct ResNet18 {
  static constexpr std::int64_t side = 224;
  static constexpr std::int64_t classes = 1000;

  /// A convolution, and the batch normalisation after it.
  struct Layer {
    Layer(RandomWeights& random, std::int64_t window, std::int64_t stride, std::int64_t inputs,
          std::int64_t outputs)
        : window(window),
          stride(stride),
          inputs(inputs),
          outputs(outputs),
          weights(random.for_sums({window, window, inputs, outputs}, window * window * inputs)),
          scale(random({outputs}, 0.2F, 1)),
          shift(random({outputs}, 0.2F)),
          mean(random({outputs}, 0.2F)),
          variance(random({outputs}, 0.2F, 1)) {}

    std::int64_t window, stride, inputs, outputs;
    weft::graph::Tensor weights, scale, shift, mean, variance;

    /// Batch normalisation computes `x * factor + offset` for each channel.
    double factor(std::size_t channel) const {
      return scale.elements<float>()[channel] /
             std::sqrt(variance.elements<float>()[channel] + 1e-5);
    }
    double offset(std::size_t channel) const {
      return shift.elements<float>()[channel] - mean.elements<float>()[channel] * factor(channel);
    }
  };
  struct Block {
    Layer first;
    Layer second;
    std::optional<Layer> shortcut{};
  };

  RandomWeights random;
  Layer stem{random, 7, 2, 3, 64};
  std::vector<Block> blocks;
  weft::graph::Tensor class_weights = random.for_sums({classes, 512}, 512);
  weft::graph::Tensor class_bias = random({classes}, 0.1F);
  weft::graph::Tensor input = random({1, side, side, 3}, 2);

  ResNet18() {
    for (std::int64_t inputs = 64;
         const std::int64_t outputs : {64, 64, 128, 128, 256, 256, 512, 512}) {
      blocks.push_back(
          {{random, 3, outputs / inputs, inputs, outputs}, {random, 3, 1, outputs, outputs}});
      if (outputs != inputs) {
        blocks.back().shortcut.emplace(random, 1, 2, inputs, outputs);
      }
      inputs = outputs;
    }
  }

  weft::graph::Module graph() const {
    using namespace weft::graph;
    const auto relu = [](const Expr& x) { return op("nn.relu", {x}); };
    const auto apply = [](const Layer& layer, const Expr& x) {
      const Expr sums = op("nn.conv2d", {x, layer.weights},
                           {{"strides", layer.stride},
                            {"padding", layer.window / 2},
                            {"data_layout", "NHWC"},
                            {"kernel_layout", "HWIO"}});
      return op("nn.batch_norm", {sums, layer.scale, layer.shift, layer.mean, layer.variance},
                {{"axis", 3}})[0];
    };

    Expr x = relu(apply(stem, var("image", input.type())));
    x = op("nn.max_pool2d", {x},
           {{"pool_size", 3}, {"strides", 2}, {"padding", 1}, {"layout", "NHWC"}});
    for (const Block& block : blocks) {
      const Expr shortcut = block.shortcut ? apply(*block.shortcut, x) : x;
      x = relu(shortcut + apply(block.second, relu(apply(block.first, x))));
    }
    x = op("nn.batch_flatten", {op("nn.global_avg_pool2d", {x}, {{"layout", "NHWC"}})});
    return Module(op("nn.dense", {x, class_weights}) + class_bias);
  }

  std::vector<double> expected() const {
    const auto given = input.elements<float>();
    Image x = pooled(rectified(applied(stem, {side, 3, {given.begin(), given.end()}})));
    for (const Block& block : blocks) {
      Image y = applied(block.second, rectified(applied(block.first, x)));
      std::ranges::transform(y.elements,
                             (block.shortcut ? applied(*block.shortcut, x) : x).elements,
                             y.elements.begin(), std::plus{});
      x = rectified(y);
    }
    std::vector<double> scores;
    for (const double bias : class_bias.elements<float>()) {
      const float* weights = &class_weights.elements<float>()[scores.size() * 512];
      double total = 0;
      for (std::size_t i = 0; i < x.elements.size(); ++i) {
        total += x.elements[i] * weights[i % 512];
      }
      scores.push_back(total / static_cast<double>(x.side * x.side) + bias);
    }
    return scores;
  }

 private:
  struct Image {
    std::int64_t side;
    std::int64_t channels;
    std::vector<double> elements;
  };

  /// Calls `visit(tap, pixel, result)` for every filter tap that falls inside the image.
  template <std::invocable<std::int64_t, const double*, double*> Visit>
  static Image slid(const Image& x, std::int64_t window, std::int64_t stride, std::int64_t channels,
                    const Visit& visit) {
    const std::int64_t count = x.side / stride;
    Image result{count, channels, std::vector<double>(count * count * channels)};
    for (std::int64_t at = 0; at < count * count; ++at) {
      for (std::int64_t tap = 0; tap < window * window; ++tap) {
        const std::int64_t row = at / count * stride + tap / window - window / 2;
        const std::int64_t column = at % count * stride + tap % window - window / 2;
        if (std::min(row, column) >= 0 && std::max(row, column) < x.side) {
          visit(tap, &x.elements[(row * x.side + column) * x.channels],
                &result.elements[at * channels]);
        }
      }
    }
    return result;
  }

  static Image applied(const Layer& layer, const Image& x) {
    const float* weights = layer.weights.elements<float>().data();
    Image y = slid(x, layer.window, layer.stride, layer.outputs,
                   [&](std::int64_t tap, const double* pixel, double* sums) {
                     for (std::int64_t i = 0; i < layer.inputs; ++i) {
                       for (std::int64_t o = 0; o < layer.outputs; ++o) {
                         sums[o] +=
                             pixel[i] * weights[(tap * layer.inputs + i) * layer.outputs + o];
                       }
                     }
                   });
    for (std::int64_t channel = 0; channel < y.channels; ++channel) {
      const double factor = layer.factor(channel);
      const double offset = layer.offset(channel);
      for (std::int64_t i = channel; i < std::ssize(y.elements); i += y.channels) {
        y.elements[i] = y.elements[i] * factor + offset;
      }
    }
    return y;
  }

  static Image rectified(Image x) {
    std::ranges::replace_if(x.elements, [](double each) { return each < 0; }, 0);
    return x;
  }

  /// Requires: no element is negative.
  static Image pooled(const Image& x) {
    return slid(x, 3, 2, x.channels,
                [&](std::int64_t /*tap*/, const double* pixel, double* greatest) {
                  std::transform(pixel, pixel + x.channels, greatest, greatest, std::ranges::max);
                });
  }
};

}  // namespace networks
