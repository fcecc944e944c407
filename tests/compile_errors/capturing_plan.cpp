// says: compile(plan) needs a plan that captures nothing
// says: define its tensors inside it
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8, 8);
constexpr auto B = compute("B", shape(8, 8), [](auto i, auto j) { return A(i, j) + 1; });

void call(int factor, const float* a, float* b) {
  const auto kernel = compile([factor](Schedule& s) {
    s.args(A, B);
    s[B].split(s[B].axis(0), factor);
  });
  kernel(view(a, 8, 8), view(b, 8, 8));
}
