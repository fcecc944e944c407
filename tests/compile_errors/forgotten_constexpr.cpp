// errors: 5
// says: the plan is not a constant expression
// says: declare constexpr each dim, tensor and helper function
// says: Name(text) + i, not std::to_string
#include <string>

#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8);

auto n = dim("n");
auto input = placeholder<float>("input", 8);
auto B = compute("B", shape(8), [](auto i) { return A(i) + 1; });
auto doubled(const auto& t) { return t * 2; }

constexpr auto with_dim = compile([](Schedule& s) { s.args(A, n, A * cast<float>(n)); });
constexpr auto with_placeholder = compile([](Schedule& s) { s.args(input, input + 1); });
constexpr auto with_compute = compile([](Schedule& s) { s.args(A, B); });
constexpr auto with_helper = compile([](Schedule& s) { s.args(A, doubled(A)); });
constexpr auto with_string = compile([](Schedule& s) { s.args(A, compute(std::to_string(1), A)); });

void call(const float* a, float* b) { with_compute(view(a, 8), view(b, 8)); }
