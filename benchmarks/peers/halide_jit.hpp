// Compiles a Halide pipeline for this processor, and for one buffer.
#pragma once

#include <string>

#include <Halide.h>

#include "contest.hpp"

namespace contest {

inline Halide::Target halide_target() {
  using Halide::Target;
  Target target = Halide::get_host_target().with_feature(Target::NoAsserts);
  if (is_held_to_avx2) {
    target.set_features(
        {Target::AVX512, Target::AVX512_KNL, Target::AVX512_Skylake, Target::AVX512_Cannonlake,
         Target::AVX512_SapphireRapids, Target::AVX512_Zen4, Target::AVX512_Zen5, Target::AVX10_1},
        false);
  }
  return target;
}

inline std::string halide_version() {
  return std::to_string(HALIDE_VERSION_MAJOR) + '.' + std::to_string(HALIDE_VERSION_MINOR) + '.' +
         std::to_string(HALIDE_VERSION_PATCH) + "; target " + halide_target().to_string();
}

/// Halide is told the extents and strides of `out`. A `Callable` is its cheapest way to call.
inline Run compile_with_halide(Halide::Func result, const Halide::Buffer<>& out) {
  for (int i = 0; i < out.dimensions(); ++i) {
    result.bound(result.args()[i], 0, out.dim(i).extent());
    result.output_buffer()
        .dim(i)
        .set_bounds(0, out.dim(i).extent())
        .set_stride(out.dim(i).stride());
  }
  return [out, call = result.compile_to_callable({}, halide_target())] { call(out); };
}

}  // namespace contest
