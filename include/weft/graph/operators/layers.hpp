// Matrix products, convolutions and pooling.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <weft/graph/operators/elementwise.hpp>
#include <weft/graph/operators/pooling.hpp>
#include <weft/ops/convolution.hpp>
#include <weft/ops/normalization.hpp>
#include <weft/ops/rearrange.hpp>

namespace weft::graph::detail {

/// Its first two inputs, in the type in which they are multiplied.
inline std::pair<te::Tensor, te::Tensor> factors_of(const Use& use) {
  const DataType given = use.input().type();
  const DataType wanted = use.element_type("out_dtype", given);
  if (wanted == given || (library::is_narrow_integer(given) && wanted == DataType::int32)) {
    return {use.input(), use.input(1)};
  }
  return {use.converted(".left", use.input(), wanted),
          use.converted(".right", use.input(1), wanted)};
}

inline te::Tensor as_output(const Use& use, const te::Tensor& product) {
  return use.as(use.element_type("out_dtype", use.input().type()), product);
}

inline te::Tensor define_product(const Use& use, int rank, const ops::MatmulOptions& options) {
  const bool is_batched = rank > 2;
  if (is_batched) {
    use.check_rank(use.input(), rank, rank);
  } else {
    use.check_rank(use.input(), 1);
  }
  use.check_rank(use.input(1), rank, rank);
  if (!is_batched && use.has("units")) {
    use.require_equal(use.input(1).shape()[options.transpose_b ? 0 : 1], use.integer("units"),
                      {"the outputs of the weights and units"});
  }
  const auto [a, b] = factors_of(use);
  return as_output(use, library::define_matmul(use, a, b, options));
}

inline ops::MatmulOptions transposes_of(const Use& use) {
  return {use["transpose_a"].boolean(), use["transpose_b"].boolean()};
}

inline te::Tensor define_bias_add(const Use& use) {
  const te::Tensor& x = use.input();
  library::check_per_feature(use, x, use.input(1), use.axis(), 1);
  return use.inlined("", x.shape(), [&](const Values& at) {
    const te::Value element = x(at);
    return element + use.input(1)(at[use.axis()]);
  });
}

inline te::Tensor define_convolution(const Use& use, int rank) {
  const Window window(use, rank, "data_layout");
  const auto [image, given] = factors_of(use);
  use.check_rank(given, rank + 2, rank + 2);
  const te::Tensor weights = window.arranged(given);
  const bool is_last = window.first_spatial_axis() == 1;
  for (int i = 0; use.has("kernel_size") && i < rank; ++i) {
    use.require_equal(weights.shape()[i + (is_last ? 0 : 2)],
                      window.each("kernel_size")[static_cast<std::size_t>(i)],
                      {"the window of the weights and kernel_size"});
  }
  if (use.has("channels")) {
    use.require_equal(weights.shape()[is_last ? rank + 1 : 0], use.integer("channels"),
                      {"the outputs of the weights and channels"});
  }
  const te::Tensor result =
      library::define_conv(use, image, weights,
                           {.stride = Window::packed(window.each("strides")),
                            .padding = Window::packed(window.padding(false)),
                            .padding_after = Window::packed(window.padding(true)),
                            .dilation = Window::packed(window.each("dilation")),
                            .groups = use["groups"].integer(),
                            .layout = window.layout()});
  return as_output(use, result);
}

inline void add_windows(std::vector<Operator>& all, int rank) {
  using enum AttributeKind;
  const std::string axes = Window::axes_for(rank);
  const auto repeated = [](int count, int number) {
    return std::vector<int>(static_cast<std::size_t>(count), number);
  };
  const auto with_window = [&](std::vector<Setting> own) {
    own.insert(own.end(), {{"strides", list, repeated(rank, 1)},
                           {"padding", list, repeated(rank, 0)},
                           {"dilation", list, repeated(rank, 1)},
                           {"out_layout", text, ""}});
    return own;
  };
  all.push_back(one_result(
      join({"nn.conv", rank, "d"}), 2, Fusion::contraction,
      [=](const Use& use) { return define_convolution(use, rank); },
      with_window({{"groups", integer, 1},
                   {"channels", integer},
                   {"kernel_size", list},
                   {"data_layout", text, "NC" + axes},
                   {"kernel_layout", text, "OI" + axes},
                   {"out_dtype", text, ""}})));
  std::vector<Setting> pooling = with_window({{"pool_size", list},
                                              {"layout", text, "NC" + axes},
                                              {"ceil_mode", boolean, false},
                                              {"convention", text, "relay"}});
  all.push_back(one_result(
      join({"nn.max_pool", rank, "d"}), 1, Fusion::reduction,
      [=](const Use& use) { return Pooling(use, rank).greatest(); }, pooling));
  pooling.push_back({"count_include_pad", boolean, false});
  all.push_back(one_result(
      join({"nn.avg_pool", rank, "d"}), 1, Fusion::reduction,
      [=](const Use& use) { return Pooling(use, rank).mean(); }, pooling));
}

/// Dropout in inference mode: it drops nothing, and its mask is all ones.
inline Tensors define_dropout(const Use& use) {
  return {use.input(), define_fill(use, use.input().shape(), use.input().type(), use.index(1))};
}

inline std::vector<Operator> layer_operators() {
  using enum AttributeKind;
  using library::Statistic;
  const Setting out_dtype{"out_dtype", text, ""};
  const std::vector<Setting> layouts{{"layout", text, "NCHW"}, {"out_layout", text, ""}};
  std::vector<Operator> all{
      one_result("nn.dense", 2, Fusion::contraction,
                 [](const Use& use) { return define_product(use, 2, {.transpose_b = true}); },
                 {{"units", integer}, out_dtype}),
      one_result("nn.matmul", 2, Fusion::contraction,
                 [](const Use& use) { return define_product(use, 2, transposes_of(use)); },
                 {{"units", integer},
                  out_dtype,
                  {"transpose_a", boolean, false},
                  {"transpose_b", boolean, false}}),
      one_result(
          "nn.batch_matmul", 2, Fusion::contraction,
          [](const Use& use) { return define_product(use, 3, transposes_of(use)); },
          {out_dtype, {"transpose_a", boolean, false}, {"transpose_b", boolean, true, false}}),
      one_result("nn.bias_add", 2, Fusion::pointwise, define_bias_add, {{"axis", integer, 1}}),
      one_result("nn.global_avg_pool2d", 1, Fusion::reduction,
                 define_global_pooling<Statistic::mean>, layouts),
      one_result("nn.global_max_pool2d", 1, Fusion::reduction,
                 define_global_pooling<Statistic::max>, layouts),
      one_result("nn.adaptive_avg_pool2d", 1, Fusion::reduction, define_adaptive_pooling,
                 {layouts[0], layouts[1], {"output_size", list}}),
      {.name = "nn.dropout",
       .arity = 1,
       .fusion = Fusion::pointwise,
       .define = define_dropout,
       .settings = {{"rate", real, 0.5}},
       .gives_tuple = true}};
  for (const int rank : {1, 2, 3}) {
    add_windows(all, rank);
  }
  return all;
}

}  // namespace weft::graph::detail
