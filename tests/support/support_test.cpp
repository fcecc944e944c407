#include <cstdint>
#include <string>

#include <weft/support/arena.hpp>
#include <weft/support/decimal.hpp>
#include <weft/support/id_map.hpp>
#include <weft/support/integer.hpp>
#include <weft/support/name.hpp>
#include <weft/support/text.hpp>

#include "harness/catch.hpp"

using namespace weft;
using namespace weft::detail;

namespace {

enum class Id : std::uint16_t { none };

template <class T>
concept Appends = requires(T tail) { Name() + tail; };

}  // namespace

TEST_CASE("names concatenate, at compile time too") {
  static_assert(Name("blur") + ".box" == Name("blur.box"));
  static_assert((Name("blur") + ".box").view() == "blur.box");
  CHECK(Name(std::string("a\"\n*/é")).view() == "a\"\n*/é");
  CHECK(Name("ab") != Name("ba"));
}

TEST_CASE("a name takes an integer in decimal") {
  static_assert(Name("stage") + 0 == "stage0" && Name("stage") + 10U + "." + -7 == "stage10.-7");
  static_assert(!Appends<char> && !Appends<bool> && !Appends<double>);
  CHECK(Name("s") + std::uint8_t{200} == "s200");
  CHECK(Name("s") + INT64_MIN == "s" + std::to_string(INT64_MIN));
  CHECK(Name("s") + UINT64_MAX == "s" + std::to_string(UINT64_MAX));
}

TEST_CASE("a float is shown in the fewest digits") {
  const auto shown = [](double number) { return std::string(decimal(number, 0x1p-53).view()); };
  CHECK(shown(0) == "0");
  CHECK(shown(-0.5) == "-0.5");
  CHECK(shown(300) == "300");
  CHECK(shown(255) == "255");
  CHECK(shown(12.25) == "12.25");
  CHECK(shown(0.00025) == "0.00025");
  CHECK(shown(1.0 / 3) == "0.3333333333333333");
  CHECK(shown(3.0000000001) == "3.0000000001");
  CHECK(shown(1e30) == "1e30");
  CHECK(shown(-2.5e-300) == "-2.5e-300");
  static_assert(decimal(0.1F, 0x1p-24).view() == "0.1");
  static_assert(decimal(0x1.fffffffffffffp1023, 0x1p-53).view().ends_with("e308"));
}

TEST_CASE("a long name keeps its identity") {
  const std::string stem(300, 'x');
  CHECK(Name(stem + "a") != Name(stem + "b"));
  CHECK(Name(stem + "a").view() != Name(stem + "b").view());
  CHECK(Name(stem) + "a" == Name(stem + "a"));
  CHECK((Name(stem) + "a").view() == Name(stem + "a").view());
}

TEST_CASE("text holds strings and any integer") {
  CHECK(Text{"a", 0, " ", -12, " ", INT64_MIN, Text{"!"}}.view() == "a0 -12 -9223372036854775808!");
}

TEST_CASE("an arena's elements stay where they are") {
  Arena<Id, int> arena;
  const int* first = &arena[arena.add(7)];
  IdMap<Id, int> map;
  for (int i = 0; i < 1000; ++i) {
    map.set(arena.add(i - 500), i - 500);
  }
  CHECK(first == &arena[Id{1}]);
  CHECK(map.get(Id{1}) == 0);
  for (std::uint16_t id = 2; id < 1002; ++id) {
    REQUIRE(map.get(Id{id}) == arena[Id{id}]);
  }
}

TEST_CASE("division is total, and floor division rounds down") {
  for (int a = -9; a <= 9; ++a) {
    CHECK((floor_div(a, 0) == 0 && floor_mod(a, 0) == 0 && truncating_div(a, 0) == 0));
    for (const int b : {-4, -3, -1, 1, 2, 5}) {
      const int remainder = floor_mod(a, b);
      CHECK(floor_div(a, b) * b + remainder == a);
      CHECK((b > 0 ? remainder >= 0 && remainder < b : remainder <= 0 && remainder > b));
    }
  }
  CHECK(floor_div(INT32_MIN, -1) == INT32_MIN);
  CHECK(truncating_mod(INT32_MIN, -1) == 0);
}

TEST_CASE("the overflow tests for nvcc agree with the builtins") {
  const std::int64_t values[] = {INT64_MIN, INT64_MIN + 1, -3'037'000'500, -2, -1, 0, 1,
                                 2,         3'037'000'500, INT64_MAX};
  for (const std::int64_t a : values) {
    for (const std::int64_t b : values) {
      std::int64_t ours = 0;
      std::int64_t theirs = 0;
      CHECK(weft::detail::add_overflows(a, b, ours) == __builtin_add_overflow(a, b, &theirs));
      CHECK(ours == theirs);
      CHECK(weft::detail::mul_overflows(a, b, ours) == __builtin_mul_overflow(a, b, &theirs));
      CHECK(ours == theirs);
    }
  }
}
