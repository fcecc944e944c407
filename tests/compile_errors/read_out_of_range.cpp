// says: compute(B): the read of A at axis0 + 1 in dimension 0 may be out of range
// says: clamp the index, or guard the read with select (read_out_of_range.cpp:9)
#include <weft/weft.hpp>

using namespace weft;

constexpr auto n = dim("n");
constexpr auto A = placeholder<float>("A", n);
constexpr auto B = compute("B", shape(n), [](auto i) { return A(i + 1); });

constexpr auto kernel = compile([](Schedule& s) { s.args(A, B); });
