// says: parallel(k) on C: its iterations all reduce into one element
// says: rfactor k first (parallel_reduction.cpp:13)
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8, 8);
constexpr auto k = reduce_axis("k", 8);
constexpr auto C = compute("C", shape(8), [](auto i) { return sum(A(i, k), k); });

constexpr auto kernel = compile([](Schedule& s) {
  s.args(A, C);
  s[C].parallel(s[C].reduce_axis(0));
});

void call(const float* a, float* c) { kernel(view(a, 8, 8), view(c, 8)); }
