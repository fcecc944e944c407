// Scatters and ranges from data, under auto_schedule and on every back end.
#include <cstdint>
#include <vector>

#include <weft/ops.hpp>

#include "harness/catch.hpp"
#include "harness/everywhere.hpp"

using namespace weft;

namespace {

constexpr auto n = dim("n");
constexpr auto pixels = placeholder<std::uint8_t>("pixels", n);
constexpr auto offsets = placeholder<std::int32_t>("offsets", 4);
constexpr auto x = placeholder<float>("x", n);

}  // namespace

TEST_CASE("a histogram of private copies, and sums of segments in vectors") {
  constexpr int count = 300001;
  std::vector<std::uint8_t> bytes(count);
  std::vector<std::int64_t> expected(200);
  for (int i = 0; i < count; ++i) {
    bytes[i] = static_cast<std::uint8_t>(i % 251);
    if (bytes[i] < 200) {
      ++expected[bytes[i]];
    }
  }
  const std::vector<float> ones(count, 1);
  const std::vector<std::int32_t> ends{-3, 37, 37, count + 9};
  std::vector<std::int64_t> counts(200);
  std::vector<float> sums(3);
  harness::everywhere([](Schedule& s) {
    s.args(pixels, x, offsets, ops::histogram(pixels, 200), ops::segment_sum(x, offsets));
    auto_schedule(s);
  })(view(bytes), view(ones), view(ends), view(counts), view(sums));
  CHECK(counts == expected);
  CHECK(sums == std::vector<float>{37, 0, count - 37});
}
