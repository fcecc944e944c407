// The overlap tests are exact, against brute force.
#include <array>
#include <cstdint>
#include <set>
#include <vector>

#include <weft/abi/overlap.hpp>
#include <weft/abi/shares.hpp>

#include "harness/catch.hpp"
#include "harness/random.hpp"

using namespace weft::detail;

namespace {

struct RandomView {
  RandomView(harness::Random& random, const std::vector<char>& memory)
      : type(random.pick({Type::boolean, Type::float32, Type::float64})),
        data(&memory[memory.size() / 2 + std::size_t{8} * random.below(20)]) {
    for (std::size_t i = 0; i < extents.size(); ++i) {
      extents[i] = random.between(1, 3);
      strides[i] = i == 2 ? 1 : random.between(-12, 12);
    }
  }

  Argument argument() const {
    return {.type = type,
            .rank = 3,
            .data = data,
            .extents = extents.data(),
            .strides = strides.data()};
  }

  std::multiset<const char*> bytes() const {
    std::multiset<const char*> all;
    for (std::int64_t point = 0; point < extents[0] * extents[1] * extents[2]; ++point) {
      const std::int64_t offset = point % extents[0] * strides[0] +
                                  point / extents[0] % extents[1] * strides[1] +
                                  point / extents[0] / extents[1];
      for (int byte = 0; byte < size_of(type); ++byte) {
        all.insert(data + offset * size_of(type) + byte);
      }
    }
    return all;
  }

  Type type;
  const char* data;
  std::array<std::int64_t, 3> extents{};
  std::array<std::int64_t, 3> strides{};
};

}  // namespace

TEST_CASE("views overlap exactly when they share a byte") {
  const std::vector<char> memory(2048);
  harness::Random random(0);
  int overlapping = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const RandomView a(random, memory);
    const RandomView b(random, memory);
    const std::multiset<const char*> in_a = a.bytes();
    bool shared = false;
    for (const char* byte : b.bytes()) {
      shared = shared || in_a.contains(byte);
    }
    overlapping += shared ? 1 : 0;
    REQUIRE(overlap(a.argument(), footprint_of(a.argument()), b.argument(),
                    footprint_of(b.argument())) == shared);
    REQUIRE(overlaps_itself(a.argument()) ==
            (std::set(in_a.begin(), in_a.end()).size() < in_a.size()));
  }
  CHECK((overlapping > 500 && overlapping < 3500));
}

TEST_CASE("shares cover each iteration once") {
  for (const std::int64_t iterations : {1, 2, 3, 31, 32, 33, 1000}) {
    for (const std::int64_t most_tasks : {1, 2, 7}) {
      const Shares shares(iterations, most_tasks);
      std::vector<int> visits(iterations);
      for (std::int64_t task = 0; task < shares.tasks(); ++task) {
        for (std::int64_t share = task; share < shares.count(); share = shares.claim()) {
          for (std::int64_t i = shares.start(share); i < shares.start(share + 1); ++i) {
            ++visits.at(i);
          }
        }
      }
      CHECK(shares.tasks() <= most_tasks);
      CHECK(visits == std::vector<int>(iterations, 1));
    }
  }
}
