// says: the function of out captures something or is a pointer
// says: use a lambda that takes its data as inputs
#include <weft/weft.hpp>

using namespace weft;

constexpr auto kernel = compile([](Schedule& s) {
  s.args(extern_stage("out", output<int>(), [value = 7](View<int, 0> out) { out() = value; }));
});
