// The array that owns its elements, and how arrays print.
#include <cstdint>
#include <limits>
#include <numeric>
#include <sstream>
#include <utility>
#include <vector>

#include <weft/array.hpp>

#include "harness/catch.hpp"

using namespace weft;

TEST_CASE("an array is aligned, starts at zero, and is copied whole") {
  NdArray<double, 3> array({2, 3, 4});
  CHECK(reinterpret_cast<std::uintptr_t>(array.data()) % 64 == 0);
  CHECK(std::vector(array.begin(), array.end()) == std::vector<double>(24));
  array(1, 0, 2) = 5;
  CHECK(array.data()[14] == 5);

  NdArray<double, 3> copy = array;
  CHECK(copy == array);
  copy(0, 0, 0) = 1;
  CHECK(copy != array);
  const double* elements = copy.data();
  array = std::move(copy);
  CHECK(array.data() == elements);

  CHECK(NdArray<float, 0>().size() == 1);
  CHECK(NdArray<float, 2>(2, 0) != NdArray<float, 2>(0, 2));
  CHECK_THROWS_WITH((NdArray<float, 1>(-1)), says("an extent is -1"));
  CHECK_THROWS_WITH((NdArray<float, 2>(1LL << 40, 1LL << 40)), says("more than 2^48"));
}

TEST_CASE("arrays print in columns, and large ones only their corners") {
  const float reals[2][2] = {{0.1F, -20}, {std::numeric_limits<float>::infinity(), 1e-9F}};
  CHECK(to_string(view(reals)) == "[[  0.1,   -20],\n [  inf, 1e-09]]");
  const std::int8_t bytes[2][1][2] = {{{65, 66}}, {{-1, 0}}};
  CHECK(to_string(view(bytes)) == "[[[65, 66]],\n\n [[-1,  0]]]");
  const float16 half(1.5);
  CHECK(to_string(view(&half)) == "1.5");
  CHECK(to_string(NdArray<bool, 1>(2)) == "[false, false]");

  NdArray<int, 1> many(2000);
  std::iota(many.begin(), many.end(), 0);
  std::ostringstream stream;
  stream << many;
  CHECK(stream.str() == "[   0,    1,    2, ..., 1997, 1998, 1999]");
}
