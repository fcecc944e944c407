// says: wrong number of indices for its rank
// says: give one index for each dimension
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8, 8);
constexpr auto B = compute("B", shape(8), [](auto i) { return A(i); });
