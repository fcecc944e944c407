// Weft's entries for the suite of pixels. Every call is checked, and allocates its own scratch.
#include <cstdint>

#include "entries.hpp"
#include "pixels/pixels.hpp"
#include "pixels/plans.hpp"

namespace contest::pixels {
namespace {

using weft::view;

static_assert(plans::tap_count == fir_taps);

/// A view with the height and the width of the problem's input.
auto frame(auto* data, const Problem& p, auto... channels) {
  return view(data, p.size[0], p.size[1], channels...);
}

void enter_colour() {
  enter_plan("grey", plans::grey_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(bytes_in(p, 0), p, 3), frame(bytes_out(p), p));
  });
  enter_plan("planar", plans::planar_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(bytes_in(p, 0), p, 3), view(p.out(), 3, p.size[0], p.size[1]));
  });
  enter_plan("nv12", plans::nv12_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(bytes_in(p, 0), p), view(bytes_in(p, 1), p.size[0] / 2, p.size[1] / 2, 2),
           frame(bytes_out(p), p, 3));
  });
  enter_plan("blend", plans::blend_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(bytes_in(p, 0), p, 4), frame(bytes_in(p, 1), p, 4), frame(bytes_out(p), p, 4));
  });
  enter_plan("lookup", plans::lookup_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(bytes_in(p, 0), p), view(bytes_in(p, 1), 256), frame(bytes_out(p), p));
  });
}

void enter_stencils() {
  enter_plan("gaussian", plans::gaussian_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(bytes_in(p, 0), p, 3), frame(bytes_out(p), p, 3));
  });
  enter_plan("sobel", plans::sobel_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(bytes_in(p, 0), p), frame(p.result.data<std::int16_t>(), p));
  });
  enter_plan("resize", plans::resize_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(bytes_in(p, 0), p, 3), view(bytes_out(p), p.size[2], p.size[3], 3));
  });
  enter_plan("pyramid_down", plans::pyramid_down_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(p.in(0), p), view(p.out(), p.size[0] / 2, p.size[1] / 2));
  });
  enter_plan("pyramid_up", plans::pyramid_up_plan, [](const auto& kernel, Problem& p) {
    kernel(frame(p.in(0), p), view(p.out(), 2 * p.size[0], 2 * p.size[1]));
  });
}

void enter_signals() {
  enter_plan("complex_multiply", plans::complex_multiply_plan, [](const auto& kernel, Problem& p) {
    kernel(view(p.in(0), p.size[0], 2), view(p.in(1), p.size[0], 2), view(p.out(), p.size[0], 2));
  });
  enter_plan("complex_fir", plans::complex_fir_plan, [](const auto& kernel, Problem& p) {
    kernel(view(p.in(0), p.size[0] + fir_taps - 1, 2), view(p.in(1), fir_taps, 2),
           view(p.out(), p.size[0], 2));
  });
  enter_plan("sin", plans::sin_plan, [](const auto& kernel, Problem& p) {
    kernel(view(p.in(0), p.size[0]), view(p.out(), p.size[0]));
  });
  const auto binary = [](const auto& kernel, Problem& p) {
    kernel(view(p.in(0), p.size[0]), view(p.in(1), p.size[0]), view(p.out(), p.size[0]));
  };
  enter_plan("pow", plans::pow_plan, binary);
  enter_plan("atan2", plans::atan2_plan, binary);
}

}  // namespace

void enter_weft() {
  enter_colour();
  enter_stencils();
  enter_signals();
}

}  // namespace contest::pixels
