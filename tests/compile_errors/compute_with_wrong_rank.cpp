// says: cannot call its function with one axis for each dimension
// says: one auto parameter for each dimension
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8, 8);
constexpr auto B = compute("B", shape(8, 8), [](auto i) { return A(i, i); });
