// libxsmm, whose kernels are made before the timing. It is column-major, so it computes Bᵀ·Aᵀ.
#include <string>

#include <libxsmm.h>

#include "contest.hpp"

namespace contest {

void enter_libxsmm() {
  libxsmm_init();
  note_version("libxsmm", std::string(LIBXSMM_VERSION "; target ") + libxsmm_get_target_arch());
  enter("gemm_small", "libxsmm", [](Problem& p, int /*threads*/) -> Run {
    const auto side = static_cast<libxsmm_blasint>(p.size[0]);
    const float beta = 0;
    const libxsmm_smmfunction kernel = libxsmm_smmdispatch(
        side, side, side, nullptr, nullptr, nullptr, nullptr, &beta, nullptr, nullptr);
    return [kernel, a = p.in(0), b = p.in(1), c = p.out()] { kernel(b, a, c); };
  });
}

}  // namespace contest
