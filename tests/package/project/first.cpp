// The two files must share one registry, and the header-only JIT must run.
#include "every_header.hpp"

using namespace weft;

int main() {
  register_successor();
  NdArray<std::int64_t, 1> squares(4);
  jit([](Schedule& s) { s.args(compute("squares", shape(4), [](auto i) { return i * i; })); })(
      from_dlpack(*to_dlpack(view(squares))));
  return find_function("successor") && to_string(squares) == "[0, 1, 4, 9]" ? 0 : 1;
}
