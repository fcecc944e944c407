// Random arguments for a kernel whose types are known only at run time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include <weft/jit.hpp>

#include "contest.hpp"

namespace contest {

/// The last parameter must be the only output.
class RandomArguments {
 public:
  RandomArguments(const weft::RuntimeKernel& kernel,
                  const std::vector<std::vector<std::int64_t>>& extents) {
    blocks_.reserve(extents.size());
    for (const auto& parameter : kernel.parameters()) {
      const std::vector<std::int64_t>& own = extents[blocks_.size()];
      const std::int64_t count =
          std::reduce(own.begin(), own.end(), std::int64_t{1}, std::multiplies());
      Block& block = blocks_.emplace_back(count * weft::element_size(parameter.type));
      fill(block, parameter.type, count);
      views_.emplace_back(weft::view(parameter.type, block.data<void>(), own));
      output_type_ = parameter.type;
    }
  }

  void pass_to(const weft::RuntimeKernel& kernel) const { kernel.call(views_); }

  /// Floats may differ by their rounding.
  bool give_same_result(const weft::RuntimeKernel& first, const weft::RuntimeKernel& second) {
    Block expected = result_of(first);
    Block got = result_of(second);
    if (output_type_ != weft::DataType::float32) {
      return std::memcmp(expected.data(), got.data(), got.bytes()) == 0;
    }
    const std::size_t count = got.bytes() / sizeof(float);
    return std::equal(got.data(), got.data() + count, expected.data(), [](float a, float b) {
      return std::abs(a - b) <= 1e-5F * (1 + std::abs(b));
    });
  }

 private:
  /// The 32-bit integers are indices, so they are small.
  void fill(Block& block, weft::DataType type, std::int64_t count) {
    if (type == weft::DataType::float32) {
      std::uniform_real_distribution<float> values(0.1F, 2);
      std::generate_n(block.data(), count, [&] { return values(random_); });
    } else if (type == weft::DataType::int32) {
      std::uniform_int_distribution<std::int32_t> values(0, 1999);
      std::generate_n(block.data<std::int32_t>(), count, [&] { return values(random_); });
    } else {
      std::generate_n(block.data<std::uint8_t>(), block.bytes(), std::ref(random_));
    }
  }

  Block result_of(const weft::RuntimeKernel& kernel) {
    std::memset(blocks_.back().data(), 0x7f, blocks_.back().bytes());
    pass_to(kernel);
    return blocks_.back();
  }

  std::minstd_rand random_;
  std::vector<Block> blocks_;
  std::vector<weft::AnyArgument> views_;
  weft::DataType output_type_{};
};

}  // namespace contest
