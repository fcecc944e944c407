// says: a file that calls compile must include <weft/weft.hpp>
#define WEFT_SEPARATE_COMPILATION
#include <weft/jit.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 4);
constexpr auto B = compute("B", shape(4), [](auto i) { return A(i); });

constexpr auto kernel = compile([](Schedule& s) { s.args(A, B); });
