// The C library's maths functions, called once for each element.
#include <algorithm>
#include <cmath>
#include <string>

#include <gnu/libc-version.h>

#include "pixels/pixels.hpp"

namespace contest::pixels {

void enter_libm() {
  note_version("libm", std::string("glibc ") + gnu_get_libc_version());
  enter_plain("sin", "libm", [](Problem& p) {
    std::transform(p.in(0), p.in(0) + p.size[0], p.out(), [](float x) { return std::sin(x); });
  });
  enter_plain("pow", "libm", [](Problem& p) {
    std::transform(p.in(0), p.in(0) + p.size[0], p.in(1), p.out(),
                   [](float x, float y) { return std::pow(x, y); });
  });
  enter_plain("atan2", "libm", [](Problem& p) {
    std::transform(p.in(0), p.in(0) + p.size[0], p.in(1), p.out(),
                   [](float y, float x) { return std::atan2(y, x); });
  });
}

}  // namespace contest::pixels
