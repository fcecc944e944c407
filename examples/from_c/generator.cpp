// Runs at build time, and exports the kernels that main.c calls.
#include <weft/jit.hpp>

#include "blur_plan.hpp"

int main(int argc, char** argv) {
  return weft::generator_main(weft::lower(blur::plan, "blur"), argc, argv);
}
