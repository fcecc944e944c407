// Lowers the plan that PLAN names, and does nothing else.
#include "../../examples/blur_plan.hpp"
#include "../../examples/gemm_plan.hpp"
#include "../harness/diamonds.hpp"

inline constexpr auto gemm_without_carries = [](weft::Schedule& s) {
  plan_gemm<float>(s);
  const auto product = s.stage("C");
  product.pragma(product.loops()[0], "carry_every", 0);
};

#ifndef PLAN
#define PLAN blur::plan
#endif

static_assert(weft::detail::lower_and_freeze(PLAN, weft::cpu::avx2(),
                                             weft::detail::instruction_sets_of(weft::cpu::avx2()))
                  .error.count == 0);
