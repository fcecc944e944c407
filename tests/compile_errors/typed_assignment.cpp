// errors: 19
// says: an expression or a tensor cannot be updated or added up with +=
// says: or write a reduction, as in sum(A(i, k), k)
// says: = cannot store to an element or change an expression
// says: = cannot redefine a tensor
#include <weft/weft.hpp>

using namespace weft;

constexpr auto A = placeholder<float>("A", 8);

constexpr auto B = compute("B", shape(8), [](auto i) {
  auto total = A(i);
  total += A(i);
  return total;
});

constexpr auto kernel = compile([](Schedule& s) { s.args(A, B); });

void update(Dim n, float number) {
  n -= 1;
  n *= 2;
  n /= 2;
  n %= 2;
  n &= 1;
  n |= 1;
  n ^= 1;
  n <<= 1;
  n >>= 1;
  ++n;
  n++;
  --n;
  n--;
  number += A(0);
  A(0) = A(1);
  n = n + 1;
  auto t = A;
  t += A;
  t = t * 2;
}
