// The suite of pixels: kernels on images, on interleaved complex numbers, and maths functions.
#include "pixels/pixels.hpp"
#include "runner.hpp"

int main(int argc, char** argv) {
  using namespace contest::pixels;
  for (const auto add :
       {enter_weft, enter_gcc_loops, enter_clang_loops, enter_halide, enter_opencv, enter_libm}) {
    add();
  }
  // Every entry here is serial.
  return contest::run_contests(argc, argv, [](int /*threads*/) {});
}
