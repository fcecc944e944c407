// Lesson 9: graphs.
//
// So far each plan has been one kernel. A graph is a whole program, made of named operators. Weft
// fuses the operators into kernels, schedules and compiles each kernel, and plans the memory for
// the intermediate tensors.
#include <algorithm>
#include <iostream>

#include <weft/graph.hpp>

#include "lessons/lesson.hpp"

using namespace weft;
using lesson::Matrix;

namespace {

constexpr int batch = 8;
constexpr int inputs = 24;
constexpr int hidden = 16;
constexpr int outputs = 4;

// The network has two dense layers. Each layer has one row of weights for each of its outputs.
struct Weights {
  Matrix first = lesson::small_numbers(hidden, inputs);
  Matrix bias = lesson::small_numbers(1, hidden);
  Matrix second = lesson::small_numbers(outputs, hidden);
};

graph::Tensor constant(const Matrix& matrix) {
  return {matrix.elements(), {matrix.rows(), matrix.columns()}};
}

// A `var` is a parameter of the program, and a `Tensor` is a constant. You give their types, and
// Weft infers all the others. For a dynamic batch size, write `graph::Extent::symbol("n")`.
graph::Module network(const Weights& weights) {
  const graph::Expr x = graph::var("x", graph::tensor_type<float>({batch, inputs}));
  const graph::Expr sums = graph::op("nn.dense", {x, constant(weights.first)});
  const graph::Expr active = graph::op("nn.relu", {sums + constant(weights.bias)});
  return graph::Module(graph::op("nn.dense", {active, constant(weights.second)}));
}

// The four operators become two kernels. The bias and the ReLU are fused into the first GEMM as its
// epilogue, so only one intermediate tensor is stored.
Matrix network_loops(const Weights& weights, const Matrix& x) {
  Matrix active(batch, hidden);
  for (int i = 0; i < batch; ++i) {  // The first kernel, before it is scheduled
    for (int j = 0; j < hidden; ++j) {
      float total = 0;
      for (int k = 0; k < inputs; ++k) {
        total += x(i, k) * weights.first(j, k);
      }
      active(i, j) = std::max(total + weights.bias(0, j), 0.0F);
    }
  }
  Matrix scores(batch, outputs);
  for (int i = 0; i < batch; ++i) {  // The second kernel
    for (int j = 0; j < outputs; ++j) {
      scores(i, j) = 0;
      for (int k = 0; k < hidden; ++k) {
        scores(i, j) += active(i, k) * weights.second(j, k);
      }
    }
  }
  return scores;
}

}  // namespace

int main() {
  const Weights weights;
  const Matrix x = lesson::small_numbers(batch, inputs);
  const Matrix expected = network_loops(weights, x);
  const graph::Module module = network(weights);

  // `evaluate` interprets the graph as written, with no compiler. A kernel writes into memory that
  // you pass, but a graph returns its result.
  const graph::Value evaluated = graph::evaluate(module, x.view());
  lesson::check("evaluate", evaluated.tensor().to_vector<float>() == expected.elements());

  // `optimize` shows what `build` will compile. Each function marked `Primitive` is one kernel. The
  // data of the constants follows the program text, and is not printed here.
  const std::string text = to_string(graph::optimize(module));
  std::cout << text.substr(0, text.find("#[metadata]"));

  // `build` passes each kernel to `auto_schedule` and `jit`, and prepacks the constant weights.
  // Build once, and call the result as often as you like.
  const graph::Executable run = graph::build(module);
  const graph::Value result = run(x.view());
  lesson::check("build", result.tensor().to_vector<float>() == expected.elements());
  lesson::check("two kernels", run.report().kernels == 2);

  // examples/train_mlp.cpp trains a network, and examples/resnet18.hpp defines a large one. To try:
  // replace `sums` with `graph::op("stop_fusion", {sums})`, and see which kernel gets the bias and
  // the ReLU.
  return 0;
}
