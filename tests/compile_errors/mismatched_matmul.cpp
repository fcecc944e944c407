// says: matmul(A, A): the inner extents of A and A must be equal, but are 3 and 2
#include <weft/ops.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 2, 3);
constexpr auto kernel = compile([](Schedule& s) {
  s.args(A, ops::softmax(ops::matmul(A, A)) * 2);
  auto_schedule(s);
});
