// says: write 0 < i && i < 7 rather than 0 < i < 7
#include <weft/weft.hpp>

using namespace weft;

constexpr auto C = compute("C", shape(8), [](auto i) { return (0 < i) < 7; });
