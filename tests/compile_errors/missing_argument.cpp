// says: args(...): the placeholder A is read but is missing from the arguments
// says: add it to args
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8, 8);
constexpr auto B = compute("B", shape(8, 8), [](auto i, auto j) { return A(i, j) + 1; });

constexpr auto kernel = compile([](Schedule& s) { s.args(B); });
