// Weft's entries for the layers of neural networks.
#include <cstdint>
#include <memory>

#include "entries.hpp"
#include "rows.hpp"

namespace contest {
namespace {

using namespace weft;

constexpr std::int64_t width = ops::panel_width<float>();

constexpr auto softmax = [](Schedule& s) { s.args(X, ops::softmax(X)); };

constexpr auto layernorm = [](Schedule& s) {
  const auto scale = placeholder<float>("scale", n);
  const auto shift = placeholder<float>("shift", n);
  s.args(X, scale, shift, ops::layer_norm(X, scale, shift));
};

constexpr auto attention = [](Schedule& s) {
  const auto q = placeholder<float>("q", m, n, 64);
  const auto k = placeholder<float>("k", m, n, 64);
  const auto v = placeholder<float>("v", m, n, 64);
  s.args(q, k, v, ops::attention(q, k, v));
};

// oneDNN makes its convolutions for one shape of dense tensors, and so do we.

constexpr void declare_dense(Schedule& s, const auto& image, int side, int channels) {
  s.declare(image).strides(any_stride, side * channels, channels, 1);
}

template <int Side, int Channels>
constexpr auto conv = [](Schedule& s) {
  const auto image = placeholder<float>("image", 1, Side, Side, Channels);
  const auto panels = placeholder<float>("panels", Channels / width, 3, 3, Channels, width);
  const auto result = ops::conv(image, ops::unpack(panels, Channels), {.padding = 1});
  s.args(image, panels, result);
  declare_dense(s, image, Side, Channels);
  declare_dense(s, result, Side, Channels);
  s.declare(panels).stride(3, width);
};

constexpr auto pack = [](Schedule& s) {
  const auto weights = placeholder<float>("weights", 3, 3, m, n);
  s.args(weights, ops::pack(weights, width));
};

constexpr auto depthwise = [](Schedule& s) {
  const auto image = placeholder<float>("image", 1, 112, 112, 32);
  const auto weights = placeholder<float>("weights", 3, 3, 32);
  const auto result = ops::depthwise_conv(image, weights, {.padding = 1});
  s.args(image, weights, result);
  declare_dense(s, image, 112, 32);
  declare_dense(s, result, 112, 32);
  s.declare(weights).strides(3 * 32, 32, 1);
};

auto heads_of(float* data, const Problem& p) { return view(data, p.size[0], p.size[1], p.size[2]); }
auto image_of(float* data, const Problem& p) {
  return view(data, 1, p.size[0], p.size[1], p.size[2]);
}

template <int Side, int Channels>
Run prepare_conv(const std::string& row, Problem& problem) {
  const auto packed = std::make_shared<Block>(problem.inputs[1].bytes());
  const auto panels = view(packed->data(), Channels / width, 3, 3, Channels, width);
  compile(pack)(view(problem.in(1), 3, 3, Channels, Channels), panels);
  return prepare_automatic<decltype(conv<Side, Channels>)>(
      row, problem, [&](const auto& kernel, Problem& p) -> Run {
        return [kernel, packed, panels, &p] {
          kernel(image_of(p.in(0), p), panels, image_of(p.out(), p));
        };
      });
}

}  // namespace

void enter_weft_networks() {
  enter_automatic("softmax", softmax, [](const auto& kernel, Problem& p) {
    kernel(rows_of(p.in(0), p), rows_of(p.out(), p));
  });
  enter_automatic("layernorm", layernorm, [](const auto& kernel, Problem& p) {
    kernel(rows_of(p.in(0), p), view(p.in(1), p.size[1]), view(p.in(1) + p.size[1], p.size[1]),
           rows_of(p.out(), p));
  });
  enter_automatic("attention", attention, [](const auto& kernel, Problem& p) {
    kernel(heads_of(p.in(0), p), heads_of(p.in(1), p), heads_of(p.in(2), p), heads_of(p.out(), p));
  });
  enter_automatic("depthwise", depthwise, [](const auto& kernel, Problem& p) {
    kernel(image_of(p.in(0), p), view(p.in(1), 3, 3, p.size[2]), image_of(p.out(), p));
  });
  enter_rows("conv", [](const std::string& row, Problem& p) {
    return p.size[0] == 7 ? prepare_conv<7, 512>(row, p) : prepare_conv<56, 64>(row, p);
  });
}

}  // namespace contest
