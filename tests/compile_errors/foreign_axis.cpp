// says: split(axis0, 4) on C: axis0 is an axis of B, not of C
// says: take it from s[C].axes()
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8, 8);
constexpr auto B = compute("B", shape(8, 8), [](auto i, auto j) { return A(i, j) + 1; });
constexpr auto C = compute("C", shape(8), [](auto i) { return B(i, i); });

constexpr auto kernel = compile([](Schedule& s) {
  s.args(A, C);
  s[C].split(s[B].axis(0), 4);
});
