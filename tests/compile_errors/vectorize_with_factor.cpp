// says: vectorize takes no factor
// says: split(loop, factor)
#include <weft/plan.hpp>

using namespace weft;

void plan(Schedule& s) {
  const auto A = placeholder<float>("A", 64);
  const auto B = compute("B", shape(64), [=](auto i) { return A(i) * 2; });
  s[B].vectorize(s[B].axis(0), 8);
}
