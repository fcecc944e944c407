// Long pipelines of several kinds, for tests and benchmarks of how lowering scales.
#pragma once

#include <cstdint>
#include <string>

#include <weft/jit.hpp>

namespace harness {

enum class Chain : std::uint8_t {
  pointwise,  ///< Each stage at the root
  inlined,
  tiled,     ///< Each stage at a tile of the last
  stencil,   ///< Each stage smaller than the one before, and vectorized
  diamonds,  ///< Each stage reads the two before it, with clamped indices.
};

/// From the input x to the output, both float matrices.
inline weft::AnyPlan chain_plan(Chain kind, int stages) {
  return [=](weft::Schedule& s) {
    using namespace weft;
    const te::Builder b = s.builder();
    const te::Value m = b.dim("m");
    const te::Value n = b.dim("n");
    const int growth = kind == Chain::stencil ? 1 : 0;
    const te::Tensor x =
        b.placeholder("x", DataType::float32, {m + growth * stages, n + growth * stages});
    te::Tensor before = x;
    te::Tensor last = x;
    for (int left = stages - 1; left >= 0; --left) {
      const auto element = [&](const List<te::Value>& i) {
        if (kind == Chain::stencil) {
          return max(last(i), last(i[0] + 1, i[1] + 1));
        }
        return kind == Chain::diamonds ? max(last(i[0], min(i[1] + 1, n - 1)), before(i))
                                       : last(i) + 1;
      };
      const te::Tensor next = b.compute(Name("t") + std::to_string(left),
                                        {m + growth * left, n + growth * left}, element);
      before = last;
      last = next;
    }
    s.args(x, last);
    const Axis tile = s[last].split(s[last].axis(1), 64)[0];
    for (int left = 1; left < stages; ++left) {
      const Stage<> stage = s.stage(Name("t") + std::to_string(left));
      if (kind == Chain::inlined) {
        stage.compute_inline();
      } else if (kind == Chain::tiled) {
        stage.compute_at(last, tile);
      } else if (kind == Chain::stencil) {
        stage.vectorize(stage.axis(1));
      }
    }
  };
}

}  // namespace harness
