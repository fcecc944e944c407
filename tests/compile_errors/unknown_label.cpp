// says: vectorize(lane): B has no loop of that name
// says: its loops are [axis0, axis1]
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8, 8);
constexpr auto B = compute("B", shape(8, 8), [](auto i, auto j) { return A(i, j) + 1; });
constexpr auto plan = steps::args(A, B) | steps::on(B, steps::vectorize(steps::label("lane")));

constexpr auto kernel = compile<plan>();
