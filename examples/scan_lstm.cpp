// An LSTM layer as a scan with two states, checked against plain loops.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <tuple>
#include <vector>

#include <weft/weft.hpp>

namespace {

using namespace weft;

constexpr int gate_count = 4;  // Input, forget, candidate and output

constexpr auto T = dim("T");
constexpr auto B = dim("B");
constexpr auto D = dim("D");
constexpr auto H = dim("H");
constexpr auto x = placeholder<float>("x", T, B, D);
constexpr auto input_weights = placeholder<float>("input_weights", D, gate_count, H);
constexpr auto hidden_weights = placeholder<float>("hidden_weights", H, gate_count, H);

constexpr auto sigmoid(const auto& value) { return 1 / (1 + exp(-value)); }

constexpr auto lstm_plan = [](Schedule& s) {
  // The input projection does not depend on earlier steps, so it stays outside the scan.
  const auto d = reduce_axis("d", D);
  const auto projected = s.tensor(compute(
      "projected", shape(T, B, gate_count, H),
      [&](auto t, auto b, auto g, auto h) { return sum(x(t, b, d) * input_weights(d, g, h), d); }));

  // Step 0 holds the initial zeros, and step t consumes input t - 1.
  const auto zeros = compute("zeros", shape(1, B, H), [](auto, auto, auto) { return 0.0F; });
  const auto hidden = placeholder<float>("hidden", T + 1, B, H);
  const auto cell = placeholder<float>("cell", T + 1, B, H);
  const auto k = reduce_axis("k", H);
  const auto gates = s.tensor(
      compute("gates", shape(T + 1, B, gate_count, H), [&](auto t, auto b, auto g, auto h) {
        return projected(t - 1, b, g, h) + sum(hidden(t - 1, b, k) * hidden_weights(k, g, h), k);
      }));
  const auto next_cell = s.tensor(compute("next_cell", cell.shape(), [&](auto t, auto b, auto h) {
    return sigmoid(gates(t, b, 1, h)) * cell(t - 1, b, h) +
           sigmoid(gates(t, b, 0, h)) * tanh(gates(t, b, 2, h));
  }));
  const auto next_hidden =
      s.tensor(compute("next_hidden", hidden.shape(), [&](auto t, auto b, auto h) {
        return sigmoid(gates(t, b, 3, h)) * tanh(next_cell(t, b, h));
      }));
  const auto states = scan("states", std::tuple(zeros, zeros), std::tuple(next_hidden, next_cell),
                           std::tuple(hidden, cell));

  // The cell state is not a kernel argument, so its storage is folded to the last two steps.
  s.args(x, input_weights, hidden_weights, std::get<0>(states));

  for (const Stage<4>& product : {s[projected], s[gates]}) {
    const auto [outer, lanes] =
        product.split(product.axis(3), std::int64_t{2} * s.target().lanes<float>());
    product.reorder(outer, product.reduce_axis(0), lanes)
        .vectorize(lanes)
        .parallel(product.axis(1));
  }
  s[next_cell].vectorize(s[next_cell].axis(2));
  s[next_hidden].vectorize(s[next_hidden].axis(2));
};

constexpr std::size_t duration = 9;
constexpr std::size_t batch = 3;
constexpr std::size_t inputs = 10;
constexpr std::size_t width = 21;

std::vector<float> filled(std::size_t size) {
  std::vector<float> values(size);
  for (std::size_t i = 0; i < size; ++i) {
    values[i] = static_cast<float>((i * i + size) % 23) / 23 - 0.5F;
  }
  return values;
}

/// Returns the dot product of `row` and one column of `weights`.
double dot(const float* row, const std::vector<float>& weights, std::size_t column) {
  double total = 0;
  for (std::size_t i = column; i < weights.size(); i += gate_count * width) {
    total += *row++ * weights[i];
  }
  return total;
}

std::vector<float> plain_lstm(const std::vector<float>& data, const std::vector<float>& from_input,
                              const std::vector<float>& from_hidden) {
  std::vector<float> hidden((duration + 1) * batch * width);
  std::vector<double> cell(batch * width);
  for (std::size_t row = 0; row < duration * batch; ++row) {
    for (std::size_t h = 0; h < width; ++h) {
      const auto gate = [&](std::size_t g) {
        return dot(&data[row * inputs], from_input, g * width + h) +
               dot(&hidden[row * width], from_hidden, g * width + h);
      };
      const auto opening = [&](std::size_t g) { return 1 / (1 + std::exp(-gate(g))); };
      double& memory = cell[row % batch * width + h];
      memory = opening(1) * memory + opening(0) * std::tanh(gate(2));
      hidden[(row + batch) * width + h] = static_cast<float>(opening(3) * std::tanh(memory));
    }
  }
  return hidden;
}

}  // namespace

int main() {
  const std::vector<float> data = filled(duration * batch * inputs);
  const std::vector<float> from_input = filled(inputs * gate_count * width);
  const std::vector<float> from_hidden = filled(width * gate_count * width);
  std::vector<float> result((duration + 1) * batch * width, NAN);

  constexpr auto lstm = compile(lstm_plan);
  lstm(view(data, duration, batch, inputs), view(from_input, inputs, gate_count, width),
       view(from_hidden, width, gate_count, width), view(result, duration + 1, batch, width));

  const bool right = std::ranges::equal(result, plain_lstm(data, from_input, from_hidden),
                                        [](float a, float b) { return std::abs(a - b) < 1e-5F; });
  std::puts(right ? "the scan matches the plain loops" : "wrong result");
  return right ? 0 : 1;
}
