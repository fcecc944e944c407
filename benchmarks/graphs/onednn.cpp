// oneDNN is given all that it can use: its own layouts, post-ops, normalisation folded into the
// weights, and strided views in the place of transposes.
#include "graphs/onednn.hpp"

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <dnnl.hpp>

#include "peers/onednn_version.hpp"

namespace contest {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

class Composition {
 public:
  static constexpr auto inference = dnnl::prop_kind::forward_inference;

  /// `layout` is a tag, or strides.
  static memory::desc floats(const memory::dims& extents, const auto& layout) {
    return {extents, memory::data_type::f32, layout};
  }

  memory over(const weft::graph::Tensor& tensor, const memory::desc& description) {
    return {description, engine_,
            const_cast<float*>(kept_.emplace_back(tensor).elements<float>().data())};
  }
  memory seen_as(const memory& data, const memory::desc& description) const {
    return {description, engine_, data.get_data_handle()};
  }
  memory fresh(const memory::desc& description) const { return {description, engine_}; }

  /// The input is in the layout that the first layer wants from the start.
  memory convolution(const networks::ResNet18::Layer& layer, memory x, bool rectifies,
                     const memory& addend = {}) {
    std::vector<float> weights = layer.weights.to_vector<float>();
    std::vector<float> offsets;
    for (std::size_t channel = 0; std::cmp_less(channel, layer.outputs); ++channel) {
      offsets.push_back(static_cast<float>(layer.offset(channel)));
      const auto factor = static_cast<float>(layer.factor(channel));
      for (std::size_t i = channel; i < weights.size(); i += layer.outputs) {
        weights[i] *= factor;
      }
    }
    const memory::dims filter{layer.outputs, layer.inputs, layer.window, layer.window};
    const std::int64_t side = x.get_desc().get_dims()[2] / layer.stride;
    const memory::dims padding(2, layer.window / 2);
    const memory bias = over({offsets, {layer.outputs}}, floats({layer.outputs}, Tag::a));
    const dnnl::convolution_forward::primitive_desc made(
        engine_, inference, dnnl::algorithm::convolution_direct,
        floats(x.get_desc().get_dims(), Tag::any), floats(filter, Tag::any), bias.get_desc(),
        floats({1, layer.outputs, side, side}, Tag::any), memory::dims(2, layer.stride), padding,
        padding,
        after(static_cast<bool>(addend),
              rectifies ? dnnl::algorithm::eltwise_relu : dnnl::algorithm::undef));
    x = steps_.empty() ? packed(x, made.src_desc()) : converted(x, made.src_desc());
    const memory y = addend ? converted(addend, made.dst_desc()) : fresh(made.dst_desc());
    add(made, {{DNNL_ARG_SRC, x},
               {DNNL_ARG_BIAS, bias},
               {DNNL_ARG_DST, y},
               {DNNL_ARG_WEIGHTS, packed({floats(filter, Tag::hwio), engine_, weights.data()},
                                         made.weights_desc())}});
    return y;
  }

  memory pooling(dnnl::algorithm kind, const memory& x, std::int64_t window, std::int64_t stride,
                 std::int64_t padding) {
    memory::dims extents = x.get_desc().get_dims();
    extents[2] = extents[3] = (extents[2] + 2 * padding - window) / stride + 1;
    const memory::dims no_dilation{0, 0};
    const dnnl::pooling_forward::primitive_desc made(
        engine_, inference, kind, x.get_desc(), floats(extents, Tag::any), {stride, stride},
        {window, window}, no_dilation, {padding, padding}, {padding, padding});
    const memory y = fresh(made.dst_desc());
    add(made, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}});
    return y;
  }

  memory linear(const weft::graph::Tensor& weights, const weft::graph::Tensor& bias,
                const memory& x, dnnl::algorithm activation = dnnl::algorithm::undef,
                const memory& addend = {}) {
    const memory::dims extents = weights.extents();
    const memory y =
        addend ? addend : fresh(floats({x.get_desc().get_dims()[0], extents[0]}, Tag::ab));
    const memory offsets = over(bias, floats({extents[0]}, Tag::a));
    const dnnl::inner_product_forward::primitive_desc made(
        engine_, inference, x.get_desc(), floats(extents, Tag::any), offsets.get_desc(),
        y.get_desc(), after(static_cast<bool>(addend), activation));
    add(made,
        {{DNNL_ARG_SRC, x},
         {DNNL_ARG_BIAS, offsets},
         {DNNL_ARG_DST, y},
         {DNNL_ARG_WEIGHTS, packed(over(weights, floats(extents, Tag::ab)), made.weights_desc())}});
    return y;
  }

  void product(const memory& a, const memory& b, const memory& c, float scale) {
    dnnl::primitive_attr attributes;
    Arguments arguments{{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}};
    if (scale != 1) {
      attributes.set_scales_mask(DNNL_ARG_SRC, 0);
      arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC] =
          over({std::vector{scale}, {1}}, floats({1}, Tag::a));
    }
    add(dnnl::matmul::primitive_desc(engine_, a.get_desc(), b.get_desc(), c.get_desc(), attributes),
        arguments);
  }

  void softmax(const memory& x) {
    add(dnnl::softmax_forward::primitive_desc(engine_, inference, dnnl::algorithm::softmax_accurate,
                                              x.get_desc(), x.get_desc(), 2),
        {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, x}});
  }

  void normalize(const networks::TransformerLayer::Norm& layer, const memory& x) {
    const memory::desc row = floats(layer.scale.extents(), Tag::a);
    const auto flags = dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;
    add(dnnl::layer_normalization_forward::primitive_desc(engine_, inference, x.get_desc(),
                                                          x.get_desc(), 1e-5F, flags),
        {{DNNL_ARG_SRC, x},
         {DNNL_ARG_DST, x},
         {DNNL_ARG_SCALE, over(layer.scale, row)},
         {DNNL_ARG_SHIFT, over(layer.shift, row)}});
  }

  void copy(const memory& from, const memory& to) {
    add(dnnl::reorder::primitive_desc(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  }

  memory converted(const memory& x, const memory::desc& wanted) {
    if (x.get_desc() == wanted) {
      return x;
    }
    const memory y = fresh(wanted);
    copy(x, y);
    return y;
  }

  Inference giving(const memory& result) const {
    const auto run = [*this, result] {
      for (const auto& [primitive, arguments] : steps_) {
        primitive.execute(stream_, arguments);
      }
      return std::span(static_cast<const float*>(result.get_data_handle()),
                       result.get_desc().get_size() / sizeof(float));
    };
    std::string description = onednn_version() + "; kernels:";
    for (const std::string& kernel : kernels_) {
      description += ' ' + kernel;
    }
    return {run, description};
  }

 private:
  using Arguments = std::unordered_map<int, memory>;

  void add(const dnnl::primitive_desc_base& description, const Arguments& arguments) {
    kernels_.insert(description.impl_info_str());
    steps_.emplace_back(dnnl::primitive(description.get()), arguments);
  }

  memory packed(memory from, const memory::desc& wanted) const {
    memory to = fresh(wanted);
    dnnl::reorder(from, to).execute(stream_, from, to);
    return to;
  }

  static dnnl::primitive_attr after(bool adds, dnnl::algorithm activation) {
    dnnl::post_ops steps;
    if (adds) {
      steps.append_sum();
    }
    if (activation != dnnl::algorithm::undef) {
      steps.append_eltwise(activation, 0, 0);
    }
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(steps);
    return attributes;
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::vector<std::pair<dnnl::primitive, Arguments>> steps_;
  std::vector<weft::graph::Tensor> kept_;
  std::set<std::string> kernels_;
};

}  // namespace

Inference compose_with_onednn(const networks::TransformerLayer& network) {
  using Network = networks::TransformerLayer;
  constexpr std::int64_t tokens = Network::tokens;
  constexpr std::int64_t width = Network::width;
  constexpr std::int64_t depth = Network::head_width;
  const auto rows = Composition::floats({tokens, width}, Tag::ab);
  const auto by_head =
      Composition::floats({Network::heads, tokens, depth}, memory::dims{depth, width, 1});
  const auto transposed =
      Composition::floats({Network::heads, depth, tokens}, memory::dims{depth, 1, width});
  constexpr auto none = dnnl::algorithm::undef;

  Composition c;
  const memory x = c.over(network.input, rows);
  const memory q = c.linear(network.query.weights, network.query.bias, x);
  const memory k = c.linear(network.key.weights, network.key.bias, x);
  const memory v = c.linear(network.value.weights, network.value.bias, x);
  const memory scores = c.fresh(Composition::floats({Network::heads, tokens, tokens}, Tag::abc));
  c.product(c.seen_as(q, by_head), c.seen_as(k, transposed), scores, 1 / std::sqrt(float{depth}));
  c.softmax(scores);
  c.product(scores, c.seen_as(v, by_head), c.seen_as(q, by_head), 1);
  const memory y = c.fresh(rows);
  c.copy(x, y);
  c.normalize(network.first_norm, c.linear(network.merge.weights, network.merge.bias, q, none, y));
  const memory hidden =
      c.linear(network.expand.weights, network.expand.bias, y, dnnl::algorithm::eltwise_gelu_erf);
  c.normalize(network.second_norm,
              c.linear(network.contract.weights, network.contract.bias, hidden, none, y));
  return c.giving(y);
}

Inference compose_with_onednn(const networks::ResNet18& network) {
  constexpr std::int64_t side = networks::ResNet18::side;
  Composition c;
  memory x = c.over(network.input, Composition::floats({1, 3, side, side}, Tag::nhwc));
  x = c.pooling(dnnl::algorithm::pooling_max, c.convolution(network.stem, x, true), 3, 2, 1);
  for (const networks::ResNet18::Block& block : network.blocks) {
    const memory y = c.convolution(block.first, x, true);
    x = c.convolution(block.second, y, true,
                      block.shortcut ? c.convolution(*block.shortcut, x, false) : x);
  }
  x = c.pooling(dnnl::algorithm::pooling_avg_exclude_padding, x, 7, 1, 0);
  return c.giving(c.linear(network.class_weights, network.class_bias,
                           c.seen_as(x, Composition::floats({1, 512}, Tag::ab))));
}

}  // namespace contest
