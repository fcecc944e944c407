// says: the call has the wrong number of arguments
// says: one for each entry of args(...)
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8, 8);
constexpr auto B = compute("B", shape(8, 8), [](auto i, auto j) { return A(i, j) + 1; });

constexpr auto kernel = compile([](Schedule& s) { s.args(A, B); });

void call(float* b) { kernel(view(b, 8, 8)); }
