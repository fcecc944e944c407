// says: compile(plan): the function of out captures something
// says: pass that as an input, or use jit
#include <weft/weft.hpp>

using namespace weft;

constexpr auto kernel = compile([](Schedule& s) {
  s.args(extern_stage("out", output<int>(), [value = 7](View<int, 0> out) { out() = value; }));
});
