// Trains a small network to classify points from three spirals, and tests it on unseen points.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include <weft/graph.hpp>

#include "random_weights.hpp"

using namespace weft;

namespace {

constexpr int classes = 3;

const std::string layers = R"(
  def @scores(%x: Tensor[(n, 2), float32], %w1, %b1, %w2, %b2, %w3) {
    nn.dense(tanh(nn.dense(tanh(nn.dense(%x, %w1) + %b1), %w2) + %b2), %w3)
  })";
const std::string parameters = R"(
  %x: Tensor[(n, 2), float32], %labels: Tensor[(n, 3), float32],
  %w1: Tensor[(32, 2), float32], %b1: Tensor[(32), float32],
  %w2: Tensor[(32, 32), float32], %b2: Tensor[(32), float32], %w3: Tensor[(3, 32), float32])";

graph::Module with_main(const std::string& body) {
  return graph::parse(layers + "def @main(" + parameters +
                      ") { %scores = @scores(%x, %w1, %b1, %w2, %b2, %w3);" + body + '}');
}

/// Samples new points and their one-hot labels into the first two elements of `arguments`.
void draw_points(std::minstd_rand& engine, int count, std::vector<graph::Value>& arguments) {
  std::uniform_real_distribution<float> radii(0.15F, 1);
  std::uniform_real_distribution<float> noise(-0.5F, 0.5F);
  std::vector<float> points;
  std::vector<float> labels;
  for (int i = 0; i < count; ++i) {
    const float radius = radii(engine);
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(i % classes) / classes +
                        4 * radius + noise(engine);
    points.insert(points.end(), {2 * radius * std::cos(angle), 2 * radius * std::sin(angle)});
    for (int label = 0; label < classes; ++label) {
      labels.push_back(label == i % classes ? 1 : 0);
    }
  }
  arguments[0] = view(points, count, 2);
  arguments[1] = view(labels, count, classes);
}

graph::Tensor descended(const graph::Tensor& weights, const graph::Tensor& gradient) {
  std::vector<float> elements = weights.to_vector<float>();
  for (std::size_t i = 0; const float slope : gradient.elements<float>()) {
    elements[i++] -= 0.3F * slope;
  }
  return {elements, weights.extents()};
}

}  // namespace

int main() {
  const graph::Executable step =
      graph::build(with_main("-mean(sum(%labels * nn.log_softmax(%scores), axis=1))"),
                   {.gradient = graph::Gradient({"w1", "b1", "w2", "b2", "w3"})});
  networks::RandomWeights random;
  std::vector<graph::Value> arguments{{},
                                      {},
                                      random.for_sums({32, 2}, 2),
                                      random({32}, 0.5F),
                                      random.for_sums({32, 32}, 32),
                                      random({32}, 0.5F),
                                      random.for_sums({classes, 32}, 32)};
  std::minstd_rand engine(2);
  for (int round = 0; round <= 1500; ++round) {
    draw_points(engine, 96, arguments);
    const graph::Value result = step.call(arguments);
    for (std::size_t i = 2; i < arguments.size(); ++i) {
      arguments[i] = descended(arguments[i].tensor(), result[1][i - 2].tensor());
    }
    if (round % 300 == 0) {
      std::printf("step %4d: loss %.4f\n", round, result[0].scalar<float>());
    }
  }

  draw_points(engine, 900, arguments);
  const graph::Module test = with_main(
      R"(mean(cast(argmax(%scores, axis=1) == argmax(%labels, axis=1), dtype="float32")))");
  const auto accuracy = graph::evaluate(test, arguments).scalar<float>();
  std::printf("%.1f%% of new points are classified rightly.\n", 100 * accuracy);
  return accuracy > 0.97F ? 0 : 1;
}
