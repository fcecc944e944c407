// Declares a custom fused operator, and uses a pattern rewrite to substitute it into a network that
// has a symbolic batch size.
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include <weft/graph.hpp>

using namespace weft;

namespace {

/// Computes silu(gate) * value. The left half of the input is `gate`, and the right half `value`.
graph::CustomOperator swiglu() {
  const graph::Extent rows = graph::Extent::symbol("rows");
  const graph::Extent width = graph::Extent::symbol("width");
  const auto compute = [](const te::Builder& builder, const std::vector<te::Tensor>& inputs,
                          const graph::Attributes& /*attributes*/) {
    const te::Tensor& both = inputs[0];
    const te::Value half = floordiv(both.shape()[1], 2);
    return std::vector{
        builder.compute("swiglu", {both.shape()[0], half}, [&](const List<te::Value>& at) {
          const te::Value gate = both(at[0], at[1]);
          return gate / (1 + exp(-gate)) * both(at[0], at[1] + half);
        })};
  };
  return {.name = "swiglu",
          .signature = {{.inputs = {{"T", {rows, 2 * width}}}, .outputs = {{"T", {rows, width}}}}},
          .compute = compute};
}

void register_fusion() {
  using namespace graph::pattern;
  const Pattern both = any();
  const Pattern halves =
      call("split", {both.with_shape({graph::Extent::any(), graph::Extent::any()})},
           {{"indices_or_sections", 2}, {"axis", 1}});
  graph::register_pass("fuse_swiglu", call("multiply", {call("nn.silu", {halves[0]}), halves[1]}),
                       call("swiglu", {both}));
}

}  // namespace

int main() {
  graph::register_operator(swiglu());
  register_fusion();
  const graph::Module network = graph::parse(R"(
    def @main(%x: Tensor[(batch, 6), float32]) {
      %halves = split(%x * 0.5f, indices_or_sections=2, axis=1);
      nn.silu(%halves.0) * %halves.1
    })");
  const std::string text = to_string(graph::optimize(network));
  std::printf("%s", text.c_str());

  const graph::Executable built = graph::build(network);
  bool is_right = text.find("swiglu") != std::string::npos;
  for (const int batch : {1, 5}) {
    std::vector<float> x(6UL * batch);
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = std::sin(static_cast<float>(i));
    }
    const std::vector<float> result = built(view(x, batch, 6)).tensor().to_vector<float>();
    for (std::size_t i = 0; i < x.size() / 2; ++i) {
      const float gate = x[i / 3 * 6 + i % 3] / 2;
      is_right = is_right && std::abs(result.at(i) - gate / (1 + std::exp(-gate)) *
                                                         x[i / 3 * 6 + i % 3 + 3] / 2) < 1e-6F;
    }
  }
  std::puts(is_right ? "The results are right." : "The results are WRONG.");
  return is_right ? 0 : 1;
}
