// g++ flag: -fconstexpr-ops-limit=100000
// clang flag: -fconstexpr-steps=10000
// says: exceeds the compiler limit on constant evaluation
// g++ says: compile with -fconstexpr-ops-limit=1073741824 -fconstexpr-depth=4096
// clang says: compile with -fconstexpr-steps=134217728 -fconstexpr-depth=1024
#include <weft/weft.hpp>

using namespace weft;

constexpr auto n = dim("n");
constexpr auto A = placeholder<float>("A", n);
constexpr auto B = compute("B", shape(n), [](auto i) { return A(i) + 1; });

constexpr auto kernel = compile([](Schedule& s) { s.args(A, B); });

void call(const float* a, float* b) { kernel(view(a, 8), view(b, 8)); }
