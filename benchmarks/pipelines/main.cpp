// The suite of whole pipelines: `auto_schedule` against Halide's autoschedulers, on one thread.
#include "pipelines/language.hpp"
#include "runner.hpp"

int main(int argc, char** argv) {
  contest::pipelines::enter_weft();
  contest::pipelines::enter_halide();
  return contest::run_contests(argc, argv, [](int /*threads*/) {});
}
