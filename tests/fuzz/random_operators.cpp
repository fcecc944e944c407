// Draws calls of the library's operators, in every element type, on small and awkward shapes.
#include "harness/random.hpp"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <weft/ops/all.hpp>
#include <weft/plan.hpp>

#include "fuzz/library.hpp"

namespace fuzz {
namespace {

namespace ops = weft::ops;
namespace te = weft::te;
using Sizes = std::vector<std::int64_t>;

/// The element types that a family of operators takes.
enum class Takes : std::uint8_t { halves, floats, numbers, anything };

std::vector<DataType> types_for(Takes takes) {
  using enum DataType;
  if (takes == Takes::halves) {
    return {float16, bfloat16};
  }
  if (takes == Takes::floats) {
    return {float16, bfloat16, float32, float64};
  }
  std::vector types{float16, bfloat16, float32, float64, int8,  uint8,
                    int16,   uint16,   int32,   uint32,  int64, uint64};
  if (takes == Takes::anything) {
    types.push_back(boolean);
  }
  return types;
}

class OperatorDrawer {
 public:
  OperatorDrawer(std::uint64_t seed, weft::Schedule& schedule)
      : random_(seed), schedule_(schedule), builder_(schedule.builder()) {}

  struct Family {
    const char* name;
    Takes takes;
    te::Tensor (OperatorDrawer::*draw)();
  };

  static std::vector<Family> families() {
    return {{"convolution", Takes::numbers, &OperatorDrawer::convolution},
            {"padded rows", Takes::halves, &OperatorDrawer::padded_rows},
            {"pooling", Takes::numbers, &OperatorDrawer::pooling},
            {"product", Takes::numbers, &OperatorDrawer::product},
            {"reduction", Takes::numbers, &OperatorDrawer::reduction},
            {"elementwise", Takes::numbers, &OperatorDrawer::elementwise},
            {"resampled rows", Takes::anything, &OperatorDrawer::resampled_rows},
            {"norm", Takes::floats, &OperatorDrawer::norm},
            {"rearrangement", Takes::anything, &OperatorDrawer::rearrangement}};
  }

  /// These are large enough for a GPU's tensor cores, and too slow to draw for a CPU.
  static std::vector<Family> tiled_families() {
    return {{"tiled product", Takes::halves, &OperatorDrawer::tiled_product},
            {"tiled attention", Takes::halves, &OperatorDrawer::tiled_attention}};
  }

  /// A kernel has several calls, since building it costs much the same as building one.
  LibraryDraw run() {
    weft::List<te::Tensor> results;
    const bool has_tiles = schedule_.target().is_gpu() && random_.one_in(3);
    for (int count = has_tiles ? 1 : random_.between(1, 3); count > 0; --count) {
      const Family family = random_.pick(has_tiles ? tiled_families() : families());
      // The vectors of the narrow floats take the most steps to load and to store.
      type_ =
          random_.pick(types_for(random_.one_in(has_tiles ? 8 : 3) ? Takes::floats : family.takes));
      uses_dims_ = random_.one_in(2);
      draw_.features.insert({std::string("library: ") + family.name, feature_of(type_)});
      const te::Tensor result = (this->*family.draw)();
      draw_.description += std::string(result.name().view()) + ". ";
      results.push_back(result);
    }
    schedule_.args(inputs_, results);
    return draw_;
  }

  static std::string feature_of(DataType type) {
    return "library: " + std::string(to_string(type));
  }

 private:
  bool has_floats() const { return weft::detail::is_float(type_); }

  std::int64_t few() { return random_.between(1, 4); }
  std::int64_t any_extent() { return random_.pick({1, 2, 3, 4, 5, 6, 7, 8, 12, 15, 16, 17, 33}); }

  Sizes any_shape() {
    Sizes shape(random_.between(1, 3));
    for (std::int64_t& extent : shape) {
      extent = any_extent();
    }
    shape.back() = shape.size() < 3 && random_.one_in(4) ? random_.between(60, 140) : shape.back();
    return shape;
  }

  int axis_of(const Sizes& shape) { return random_.below(static_cast<int>(shape.size())); }

  te::Tensor input(const Sizes& shape) { return input(shape, type_, uses_dims_); }
  te::Tensor weights(const Sizes& shape) { return input(shape, type_, false); }

  /// The last `fixed` extents are constants in any case.
  te::Tensor input(const Sizes& shape, DataType type, bool may_use_dims, int fixed = 0) {
    const std::string name(1, static_cast<char>('a' + inputs_.size()));
    draw_.description += name + ": " + std::string(to_string(type));
    weft::List<te::Value> extents;
    for (const std::int64_t extent : shape) {
      const bool is_dim = may_use_dims && extents.size() + fixed < std::ssize(shape) &&
                          extent != 1 && random_.one_in(2);
      const std::string text = (is_dim ? "n" : "") + std::to_string(extent);
      extents.push_back(is_dim ? builder_.dim(text) : te::Value(extent));
      draw_.description += ' ' + text;
    }
    draw_.description += ", ";
    inputs_.push_back(builder_.placeholder(name, type, extents));
    return inputs_.back();
  }

  static Sizes around(std::int64_t before, Sizes middle, std::int64_t last, bool is_second) {
    middle.insert(is_second ? middle.begin() : middle.end(), last);
    middle.insert(middle.begin(), before);
    return middle;
  }

  /// Fills in what convolution and pooling share, and returns the image's own extents.
  template <class Options>
  Sizes window(Options& options) {
    options.stride = random_.pick({1, 1, 1, 2, 3});
    options.padding = random_.pick({0, 0, 1, 2});
    if (random_.one_in(2)) {
      options.padding_after = random_.between(0, 3);
    }
    options.dilation = random_.pick({1, 1, 1, 2});
    options.layout =
        random_.pick({ops::ImageLayout::channels_last, ops::ImageLayout::channels_first});
    if (random_.one_in(3)) {
      return {any_extent()};
    }
    return {random_.between(1, 6), any_extent()};
  }

  te::Tensor convolution() {
    ops::ConvOptions options;
    const Sizes extents = window(options);
    const bool is_first = options.layout == ops::ImageLayout::channels_first;
    Sizes taps(extents.size(), random_.between(1, 3));
    const std::int64_t batch = random_.between(1, 2);
    if (random_.one_in(4)) {
      const std::int64_t channels = any_extent();
      const te::Tensor image = input(around(batch, extents, channels, is_first));
      taps.insert(is_first ? taps.begin() : taps.end(), channels);
      return ops::depthwise_conv(image, weights(taps), options);
    }
    options.groups = random_.pick({1, 1, 1, 2});
    const std::int64_t reads = few();
    const std::int64_t writes = options.groups * random_.pick({1, 2, 3, 8, 17});
    const te::Tensor image = input(around(batch, extents, reads * options.groups, is_first));
    const Sizes channels = is_first ? Sizes{writes, reads} : Sizes{reads, writes};
    taps.insert(is_first ? taps.begin() : taps.end(), channels.begin(), channels.end());
    return ops::conv(image, weights(taps), options);
  }

  /// Short static rows that end inside a vector. A compiler is tempted to load those whole.
  te::Tensor padded_rows() {
    const std::int64_t reads = few();
    const te::Tensor image = input({random_.between(1, 2), reads, few(), random_.between(3, 15)});
    const std::int64_t taps = random_.pick({1, 1, 2, 3});
    ops::ConvOptions options;
    options.padding_after = random_.between(1, 3) + taps - 1;
    options.layout = ops::ImageLayout::channels_first;
    return ops::conv(image, weights({few(), reads, taps, taps}), options);
  }

  /// Rotations by a constant, by the row or by data, and pixel shuffles.
  te::Tensor resampled_rows() {
    const te::Tensor rows = input({4, random_.pick({1, 5, 17, 48, 65, 130})});
    const te::Value width = rows.shape()[1];
    const weft::Name name = rows.name() + ".resampled";
    if (random_.one_in(3)) {
      const int factor = random_.between(2, 4);
      return builder_.compute(name, {2, width * factor}, [&](const weft::List<te::Value>& at) {
        return rows((at[1] % factor + at[0]) % 4, at[1] / factor);
      });
    }
    const int kind = random_.below(3);
    const int distance = random_.between(-140, 140);
    const te::Tensor shifts = kind == 0 ? input({4}, DataType::int16, false) : rows;
    return builder_.compute(name, rows.shape(), [&](const weft::List<te::Value>& at) {
      const te::Value times =
          kind == 0 ? cast(DataType::index, shifts(at[0])) : at[0] * (kind - 1) + 1;
      return rows(at[0], floormod(at[1] + times * distance, width));
    });
  }

  te::Tensor pooling() {
    ops::PoolOptions options{.size = random_.between(1, 3), .counts_padding = random_.one_in(2)};
    const Sizes extents = window(options);
    const bool is_first = options.layout == ops::ImageLayout::channels_first;
    const std::int64_t batch = random_.between(1, 2);
    const te::Tensor image = input(around(batch, extents, any_extent(), is_first));
    if (has_floats() && random_.one_in(2)) {
      return ops::average_pool(image, options);
    }
    options.counts_padding = false;
    return ops::max_pool(image, options);
  }

  te::Tensor product() { return product_of({any_extent(), any_extent(), any_extent()}); }

  te::Tensor tiled_product() {
    if (random_.one_in(8)) {
      return product_of({16, random_.pick({1024, 1040, 1536}), random_.pick({16, 24})});
    }
    const auto side = [&] { return random_.pick({16, 40, 64, 64, 67, 72}); };
    return product_of({side(), random_.pick({16, 50, 64, 64, 72, 136}), side()});
  }

  te::Tensor tiled_attention() {
    const std::int64_t queries = random_.pick({1, 17, 50, 66});
    const std::int64_t count = random_.pick({1, 16, 33, 33, 130});
    const std::int64_t depth = random_.pick({16, 16, 48, 64});
    const auto with_rows = [&](std::int64_t rows, std::int64_t width) {
      return input({rows, width}, type_, uses_dims_, 1);
    };
    const te::Tensor q = with_rows(queries, depth);
    const te::Tensor k = with_rows(count, depth);
    const te::Tensor v = with_rows(count, random_.pick({16, 16, 32, 64}));
    const ops::AttentionOptions options{.causal = random_.one_in(3),
                                        .scale = random_.pick({0.0, 0.0, 0.25, 2.0})};
    switch (random_.below(4)) {
      case 0:
        return ops::attention(q, k, v, input({queries, count}, DataType::boolean, false), options);
      case 1:
        return ops::attention(q, k, v, input({count}, type_, false), options);
      default:
        return ops::attention(q, k, v, options);
    }
  }

  /// The sizes are the rows, K and the columns.
  te::Tensor product_of(const Sizes& sizes) {
    const bool flips_a = random_.one_in(3);
    const bool flips_b = random_.one_in(3);
    Sizes left = flips_a ? Sizes{sizes[1], sizes[0]} : Sizes{sizes[0], sizes[1]};
    if (random_.one_in(4)) {
      left.insert(left.begin(), 2);
    }
    const te::Tensor a = input(left);
    const te::Tensor b = input(flips_b ? Sizes{sizes[2], sizes[1]} : Sizes{sizes[1], sizes[2]});
    const te::Tensor result = ops::matmul(a, b, {.transpose_a = flips_a, .transpose_b = flips_b});
    return random_.one_in(3) ? ops::relu(result) : result;
  }

  te::Tensor reduction() {
    const Sizes shape = any_shape();
    const te::Tensor x = input(shape);
    const int axis = axis_of(shape);
    switch (random_.below(has_floats() ? 7 : 5)) {
      case 0:
        return ops::sum(x);
      case 1:
        return ops::sum(x, axis);
      case 2:
        return ops::reduce_max(x, axis);
      case 3:
        return ops::argmin(x, axis);
      case 4:
        return ops::cumsum(x, axis);
      case 5:
        return ops::mean(x, axis, ops::keep_dims);
      default:
        return ops::variance(x, axis);
    }
  }

  te::Tensor elementwise() {
    Sizes shape = any_shape();
    const te::Tensor x = input(shape);
    shape[axis_of(shape)] = 1;
    switch (random_.below(has_floats() ? 6 : 3)) {
      case 0:
        return ops::relu6(ops::add(x, input(shape)));
      case 1:
        return ops::multiply(x, input(shape));
      case 2:
        return ops::maximum(input(shape), x);
      case 3:
        return ops::gelu(x);
      case 4:
        return ops::softplus(x);
      default:
        return ops::silu(x);
    }
  }

  te::Tensor norm() {
    const Sizes shape = any_shape();
    const te::Tensor x = input(shape);
    switch (random_.below(shape.size() == 2 ? 5 : 4)) {
      case 0:
        return ops::softmax(x, axis_of(shape));
      case 1:
        return ops::log_softmax(x, axis_of(shape));
      case 2:
        return ops::layer_norm(x);
      case 3:
        return ops::rms_norm(x, input({shape.back()}));
      default: {
        const std::int64_t count = any_extent();
        const te::Tensor keys = input({count, shape.back()});
        const te::Tensor values = input({count, any_extent()});
        return ops::attention(x, keys, values, {.causal = random_.one_in(2)});
      }
    }
  }

  te::Tensor rearrangement() {
    Sizes shape = any_shape();
    const te::Tensor x = input(shape);
    const int axis = axis_of(shape);
    switch (random_.below(shape.size() > 1 ? 7 : 5)) {
      case 0:
      case 1:
        return padded(x, shape.size());
      case 2:
        shape[axis] = any_extent();
        return ops::concatenate(axis, x, input(shape));
      case 3: {
        const int begin = random_.below(static_cast<int>(shape[axis]));
        return ops::slice(x, axis, begin, shape[axis], random_.between(1, 3));
      }
      case 4:
        return ops::gather(x, input({any_extent()}, DataType::int32, uses_dims_), axis);
      case 5:
        return reshaped(x);
      default:
        return ops::transpose(x);
    }
  }

  /// With its last two extents swapped, or made one.
  te::Tensor reshaped(const te::Tensor& x) {
    const weft::List<te::Value> old = x.shape();
    const int last = old.size() - 1;
    weft::List<te::Value> extents;
    for (int i = 0; i + 1 < last; ++i) {
      extents.push_back(old[i]);
    }
    if (random_.one_in(2)) {
      extents.push_back(old[last - 1] * old[last]);
    } else {
      extents.push_back(old[last]);
      extents.push_back(old[last - 1]);
    }
    return ops::reshape(x, extents);
  }

  te::Tensor padded(const te::Tensor& x, std::size_t rank) {
    weft::List<int> before;
    weft::List<int> after;
    for (std::size_t i = 0; i < rank; ++i) {
      before.push_back(random_.pick({0, 0, 1, 2}));
      after.push_back(random_.between(0, 3));
    }
    const int border = random_.one_in(2) ? 0 : random_.below(4);
    return ops::pad(x, before, after, static_cast<Border>(border));
  }

  harness::Random random_;
  weft::Schedule& schedule_;
  te::Builder builder_;
  weft::List<te::Tensor> inputs_;
  DataType type_ = DataType::float32;
  bool uses_dims_ = false;
  LibraryDraw draw_;
};

}  // namespace

LibraryDraw define_library(std::uint64_t seed, weft::Schedule& schedule) {
  return OperatorDrawer(seed, schedule).run();
}

Features library_features() {
  Features features;
  for (const auto& families : {OperatorDrawer::families(), OperatorDrawer::tiled_families()}) {
    for (const OperatorDrawer::Family& family : families) {
      features.insert(std::string("library: ") + family.name);
    }
  }
  for (const DataType type : types_for(Takes::numbers)) {
    features.insert(OperatorDrawer::feature_of(type));
  }
  return features;
}

std::string describe_library(std::uint64_t seed) {
  weft::Schedule schedule(is_gpu_seed(seed) ? weft::gpu::cuda() : weft::cpu::host());
  return define_library(seed, schedule).description;
}

}  // namespace fuzz
