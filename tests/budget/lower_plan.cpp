// Lowers the plan that PLAN names, and does nothing else.
#include "../../examples/blur_plan.hpp"
#include "../../examples/gemm_plan.hpp"
#include "../harness/diamonds.hpp"

#ifndef PLAN
#define PLAN blur::plan
#endif

static_assert(weft::detail::lower_and_freeze(PLAN, weft::cpu::avx2()).error.count == 0);
