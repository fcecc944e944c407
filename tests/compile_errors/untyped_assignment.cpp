// errors: 17
// says: = cannot store to an element
// says: loops.store(out(i), x)
// says: an element or a C++ number cannot be updated with +=
// says: keep a total in a te::Value
#include <weft/weft.hpp>

using namespace weft;

void update(const te::Buffer& out, const te::Value& i, float number) {
  out(i) = i;
  out(i) = 0;
  out(i) += i;
  out(i) -= i;
  out(i) *= 2;
  out(i) /= 2;
  out(i) %= 2;
  out(i) &= 1;
  out(i) |= 1;
  out(i) ^= 1;
  out(i) <<= 1;
  out(i) >>= 1;
  ++out(i);
  out(i)++;
  --out(i);
  out(i)--;
  number += out(i);
}
