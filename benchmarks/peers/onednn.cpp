// oneDNN. Its primitives are made, and the weights of its convolutions packed, before the timing.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include <dnnl.hpp>

#include "contest.hpp"
#include "peers/onednn_version.hpp"
#include "peers/threads.hpp"

namespace contest {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;
using Arguments = std::unordered_map<int, memory>;
constexpr auto inference = dnnl::prop_kind::forward_inference;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

memory::desc floats(const memory::dims& extents, Tag tag) {
  return {extents, memory::data_type::f32, tag};
}
memory over(float* data, const memory::dims& extents, Tag tag) {
  return {floats(extents, tag), engine(), data};
}

Run running(Problem& p, const dnnl::primitive_desc_base& description, const Arguments& arguments) {
  p.kernel = description.impl_info_str();
  return [=, primitive = dnnl::primitive(description.get()), stream = dnnl::stream(engine())] {
    primitive.execute(stream, arguments);
  };
}

Run matmul(Problem& p, bool has_bias_and_relu) {
  const memory a = over(p.in(0), {p.size[0], p.size[2]}, Tag::ab);
  const memory b = over(p.in(1), {p.size[2], p.size[1]}, Tag::ab);
  const memory c = over(p.out(), {p.size[0], p.size[1]}, Tag::ab);
  const memory bias = over(p.in(2), {1, p.size[1]}, Tag::ab);
  Arguments arguments{{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}};
  dnnl::primitive_attr attributes;
  if (has_bias_and_relu) {
    dnnl::post_ops after;
    after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    attributes.set_post_ops(after);
    arguments[DNNL_ARG_BIAS] = bias;
  }
  const dnnl::matmul::primitive_desc description(
      engine(), a.get_desc(), b.get_desc(), has_bias_and_relu ? bias.get_desc() : memory::desc(),
      c.get_desc(), attributes);
  return running(p, description, arguments);
}

void sgemm(Problem& p, float alpha, float beta) {
  dnnl::sgemm('N', 'N', p.size[0], p.size[1], p.size[2], alpha, p.in(0), p.size[2], p.in(1),
              p.size[1], beta, p.out(), p.size[1]);
}

bool has_vnni() {
  const auto isa = static_cast<unsigned>(dnnl::get_effective_cpu_isa());
  const auto includes = [&](dnnl::cpu_isa other) {
    return (isa & static_cast<unsigned>(other)) == static_cast<unsigned>(other);
  };
  return includes(dnnl::cpu_isa::avx512_core_vnni) || includes(dnnl::cpu_isa::avx2_vnni);
}

void multiply_bytes(Problem& p, const std::uint8_t* a, float beta) {
  const std::int32_t no_offset = 0;
  dnnl::gemm_u8s8s32('N', 'N', 'F', p.size[0], p.size[1], p.size[2], 1, a, p.size[2], 0,
                     p.inputs[1].data<std::int8_t>(), p.size[1], 0, beta,
                     p.result.data<std::int32_t>(), p.size[1], &no_offset);
}

/// The primitive has newer kernels than the function, and is exact only with VNNI.
Run int8_matmul(Problem& p, int /*threads*/) {
  using Type = memory::data_type;
  const memory a({{p.size[0], p.size[2]}, Type::u8, Tag::ab}, engine(), p.in(0));
  const memory b({{p.size[2], p.size[1]}, Type::s8, Tag::ab}, engine(), p.in(1));
  const memory c({{p.size[0], p.size[1]}, Type::s32, Tag::ab}, engine(), p.out());
  return running(p,
                 dnnl::matmul::primitive_desc(engine(), a.get_desc(), b.get_desc(), c.get_desc()),
                 {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}});
}

/// Without VNNI, its sums of two products saturate at 16 bits. They cannot if the top bit of A is
/// multiplied apart.
Run exact_int8(Problem& p, int /*threads*/) {
  const auto* a = p.inputs[0].data<std::uint8_t>();
  if (has_vnni()) {
    return [&p, a] { multiply_bytes(p, a, 0); };
  }
  return [&p, a, part = std::make_shared<Block>(p.inputs[0].bytes())] {
    auto* bits = part->data<std::uint8_t>();
    for (const unsigned mask : {0x7fU, 0x80U}) {
      std::transform(a, a + p.size[0] * p.size[2], bits, [=](std::uint8_t x) { return x & mask; });
      multiply_bytes(p, bits, mask == 0x80U ? 1 : 0);
    }
  };
}

Run convolution(Problem& p, memory weights) {
  const memory::dims image{1, p.size[2], p.size[0], p.size[1]};
  const dnnl::convolution_forward::primitive_desc description(
      engine(), inference, dnnl::algorithm::convolution_direct, floats(image, Tag::nhwc),
      floats(weights.get_desc().get_dims(), Tag::any), floats(image, Tag::nhwc), {1, 1}, {1, 1},
      {1, 1});
  memory packed(description.weights_desc(), engine());
  dnnl::reorder(weights, packed).execute(dnnl::stream(engine()), weights, packed);
  return running(p, description,
                 {{DNNL_ARG_SRC, over(p.in(0), image, Tag::nhwc)},
                  {DNNL_ARG_WEIGHTS, packed},
                  {DNNL_ARG_DST, over(p.out(), image, Tag::nhwc)}});
}

Run softmax(Problem& p, float* from, float* to, const memory::dims& extents) {
  const memory::desc rows = floats(extents, Tag::ab);
  const dnnl::softmax_forward::primitive_desc description(
      engine(), inference, dnnl::algorithm::softmax_accurate, rows, rows, 1);
  return running(
      p, description,
      {{DNNL_ARG_SRC, over(from, extents, Tag::ab)}, {DNNL_ARG_DST, over(to, extents, Tag::ab)}});
}

/// A head at a time, which keeps its scores in the cache.
Run attention(Problem& p, int threads) {
  const std::int64_t tokens = p.size[1];
  const std::int64_t width = p.size[2];
  const auto scores = std::make_shared<Block>(threads * tokens * tokens * sizeof(float));
  std::vector<Run> softmaxes;
  for (int i = 0; i < threads; ++i) {
    float* own = scores->data() + i * tokens * tokens;
    softmaxes.push_back(softmax(p, own, own, {tokens, tokens}));
  }
  p.kernel = "sgemm, and softmax by " + p.kernel;
  return [=, &p] {
    in_parts(p.size[0], threads, [&](std::int64_t begin, std::int64_t end) {
      const std::int64_t part = begin * threads / p.size[0];
      float* own = scores->data() + part * tokens * tokens;
      for (std::int64_t at = begin * tokens * width; at < end * tokens * width;
           at += tokens * width) {
        dnnl::sgemm('N', 'T', tokens, tokens, width, 1 / std::sqrt(static_cast<float>(width)),
                    p.in(0) + at, width, p.in(1) + at, width, 0, own, tokens);
        softmaxes[part]();
        dnnl::sgemm('N', 'N', tokens, width, tokens, 1, own, tokens, p.in(2) + at, width, 0,
                    p.out() + at, width);
      }
    });
  };
}

Run layernorm(Problem& p, int /*threads*/) {
  const memory from = over(p.in(0), p.size, Tag::ab);
  const auto flags = dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;
  const dnnl::layer_normalization_forward::primitive_desc description(
      engine(), inference, from.get_desc(), from.get_desc(), 1e-5F, flags);
  return running(p, description,
                 {{DNNL_ARG_SRC, from},
                  {DNNL_ARG_SCALE, over(p.in(1), {p.size[1]}, Tag::a)},
                  {DNNL_ARG_SHIFT, over(p.in(1) + p.size[1], {p.size[1]}, Tag::a)},
                  {DNNL_ARG_DST, over(p.out(), p.size, Tag::ab)}});
}

}  // namespace

void enter_onednn() {
  note_version("onednn", onednn_version());
  for (const char* workload : {"gemm", "gemm_small", "gemv"}) {
    enter_plain(workload, "onednn_sgemm", [](Problem& p) { sgemm(p, 1, 0); });
    enter(workload, "onednn", [](Problem& p, int) { return matmul(p, false); });
  }
  enter_plain("gemm_inplace", "onednn_sgemm", [](Problem& p) { sgemm(p, 1.5F, 0.5F); });
  enter("gemm_bias_relu", "onednn", [](Problem& p, int) { return matmul(p, true); });
  enter("gemm_int8", "onednn_gemm", exact_int8);
  if (has_vnni()) {
    enter("gemm_int8", "onednn", int8_matmul);
  }
  enter("conv", "onednn", [](Problem& p, int) {
    return convolution(p, over(p.in(1), {p.size[2], p.size[2], 3, 3}, Tag::hwio));
  });
  enter("depthwise", "onednn", [](Problem& p, int) {
    return convolution(p, over(p.in(1), {p.size[2], 1, 1, 3, 3}, Tag::hwigo));
  });
  enter("attention", "onednn", attention);
  enter("softmax", "onednn", [](Problem& p, int) { return softmax(p, p.in(0), p.out(), p.size); });
  enter("layernorm", "onednn", layernorm);
  enter("transpose", "onednn", [](Problem& p, int) {
    const memory from = over(p.in(0), p.size, Tag::ab);
    const memory to = over(p.out(), p.size, Tag::ba);
    return running(p, dnnl::reorder::primitive_desc(from, to),
                   {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  });
}

}  // namespace contest
