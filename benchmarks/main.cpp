// The suite of tensors: GEMMs, the layers of networks, reductions and float stencils.
#include <cblas.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "contest.hpp"
#include "runner.hpp"

int main(int argc, char** argv) {
  using namespace contest;
  for (const auto add :
       {enter_weft_products, enter_weft_networks, enter_weft_streams, enter_openblas, enter_onednn,
        enter_eigen, enter_libxsmm, enter_halide, enter_loops, add_lowering}) {
    add();
  }
  return run_contests(argc, argv, [](int threads) {
    openblas_set_num_threads(threads);
#ifdef _OPENMP
    omp_set_num_threads(threads);
#endif
  });
}
