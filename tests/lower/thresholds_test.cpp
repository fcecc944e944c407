// Integer arithmetic that its range makes cheaper: thresholds, and quotients by constants.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

/// out[i] = formula(int32(in[i])) in vectors, which is checked on every value of `T`.
template <class T>
std::string over_all_values(const auto& formula) {
  constexpr std::int64_t count = std::int64_t{1} << (8 * sizeof(T));
  const auto in = placeholder<T>("in", count);
  const auto out =
      compute("out", shape(count), [&](auto i) { return formula(cast<std::int32_t>(in(i))); });
  const AnyPlan plan = [&](Schedule& s) {
    s.args(in, out);
    s[out].vectorize(s[out].axis(0));
  };
  std::vector<T> values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = static_cast<T>(i);
  }
  using Result = decltype(formula(std::int32_t{}));
  const auto results = std::make_unique<Result[]>(count);
  interpret(plan, cpu::avx2())(view(values), view(results.get(), count));
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    wrong += results[i] == formula(std::int32_t{values[i]}) ? 0 : 1;
  }
  CHECK(wrong == 0);
  return harness::Lowered(plan).text();
}

}  // namespace

TEST_CASE("a threshold moves through monotonic arithmetic, to the narrow input") {
  CHECK_THAT(over_all_values<std::uint8_t>([](auto x) {
               using std::min;
               return min((x * 300 + 128) >> 8, 127) < 64;
             }),
             says("< broadcast(55)") && !says("int32") && !says("int16"));
}

TEST_CASE("a threshold that has moved holds for either sign, and either way round") {
  const std::int32_t limit = GENERATE(-44, -1, 0, 1, 7, 42, 43, 1000);
  over_all_values<std::int8_t>([=](auto x) { return (x * 5 - 9) / 3 < limit; });
  over_all_values<std::int8_t>([=](auto x) { return (x * 7 + 2) >> 2 <= limit; });
  over_all_values<std::int8_t>([=](auto x) { return x * 6 + 1 > limit; });
  over_all_values<std::int8_t>([=](auto x) { return x * -3 >= limit; });
}

TEST_CASE("a mask of wide values is narrowed by packs") {
  CHECK_THAT(over_all_values<std::uint8_t>([](auto x) { return x * x * x % 1000 < 400; }),
             says("pack_i32_i16") && says(": 32]"));
}

TEST_CASE("a small number is divided by a constant in its own width") {
  CHECK_THAT(over_all_values<std::uint8_t>([](auto x) { return x * 2295 / 2304; }), !says(" / "));
  const std::int32_t divisor = GENERATE(2, 3, 7, 9, 255, 1000, 65'537, INT32_MAX);
  over_all_values<std::uint8_t>([=](auto x) { return (x * 257 + 1) / divisor; });
  over_all_values<std::uint8_t>([=](auto x) { return (x * x * 32'000 + x) / divisor; });
  over_all_values<std::int8_t>([=](auto x) { return x * 257 / divisor; });
}
