// says: mixes two element types
// says: convert one side with cast<T>(x)
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8);
constexpr auto B = placeholder<double>("B", 8);
constexpr auto C = compute("C", shape(8), [](auto i) { return A(i) + B(i); });
