// Weft's entries for the suite of pixels. Every call is checked, and allocates its own scratch.
#include <cstdint>
#include <string>
#include <tuple>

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

/// Enters the hand-written plan, and as `weft_auto`, what `auto_schedule` makes of its arguments.
template <class Plan, class... Tensors, class Call>
void enter_both(const std::string& workload, const Plan& plan,
                const std::tuple<Tensors...>& arguments, const Call& call) {
  enter_plan(workload, plan, call);
  const weft::AnyPlan automatic = [=](weft::Schedule& s) {
    s.args(arguments);
    auto_schedule(s);
  };
  enter(workload, "weft_auto", [=](Problem& problem, int /*threads*/) -> Run {
    const auto kernel = weft::jit(automatic, jit_target(), jit_options()).with(weft::serial);
    return [=, &problem] { call(kernel, problem); };
  });
}

void enter_colour() {
  enter_both("grey", plans::grey_plan, std::tuple{plans::rgb, plans::grey},
             [](const auto& kernel, Problem& p) {
               kernel(frame(bytes_in(p, 0), p, 3), frame(bytes_out(p), p));
             });
  enter_both("planar", plans::planar_plan, std::tuple{plans::rgb, plans::planar},
             [](const auto& kernel, Problem& p) {
               kernel(frame(bytes_in(p, 0), p, 3), view(p.out(), 3, p.size[0], p.size[1]));
             });
  enter_both("nv12", plans::nv12_plan, std::tuple{plans::luma, plans::chroma, plans::decoded},
             [](const auto& kernel, Problem& p) {
               kernel(frame(bytes_in(p, 0), p),
                      view(bytes_in(p, 1), p.size[0] / 2, p.size[1] / 2, 2),
                      frame(bytes_out(p), p, 3));
             });
  enter_both("blend", plans::blend_plan, std::tuple{plans::front, plans::back, plans::blended},
             [](const auto& kernel, Problem& p) {
               kernel(frame(bytes_in(p, 0), p, 4), frame(bytes_in(p, 1), p, 4),
                      frame(bytes_out(p), p, 4));
             });
  enter_both("lookup", plans::lookup_plan, std::tuple{plans::image, plans::table, plans::looked_up},
             [](const auto& kernel, Problem& p) {
               kernel(frame(bytes_in(p, 0), p), view(bytes_in(p, 1), 256), frame(bytes_out(p), p));
             });
}

void enter_stencils() {
  enter_both("gaussian", plans::gaussian_plan, std::tuple{plans::rgb, plans::blurred},
             [](const auto& kernel, Problem& p) {
               kernel(frame(bytes_in(p, 0), p, 3), frame(bytes_out(p), p, 3));
             });
  enter_both("sobel", plans::sobel_plan, std::tuple{plans::image, plans::edges},
             [](const auto& kernel, Problem& p) {
               kernel(frame(bytes_in(p, 0), p), frame(p.result.data<std::int16_t>(), p));
             });
  enter_both("resize", plans::resize_plan, std::tuple{plans::rgb, plans::resized},
             [](const auto& kernel, Problem& p) {
               kernel(frame(bytes_in(p, 0), p, 3), view(bytes_out(p), p.size[2], p.size[3], 3));
             });
  enter_both("pyramid_down", plans::pyramid_down_plan, std::tuple{plans::fine, plans::halved},
             [](const auto& kernel, Problem& p) {
               kernel(frame(p.in(0), p), view(p.out(), p.size[0] / 2, p.size[1] / 2));
             });
  enter_both("pyramid_up", plans::pyramid_up_plan, std::tuple{plans::coarse, plans::doubled},
             [](const auto& kernel, Problem& p) {
               kernel(frame(p.in(0), p), view(p.out(), 2 * p.size[0], 2 * p.size[1]));
             });
}

void enter_signals() {
  enter_both("complex_multiply", plans::complex_multiply_plan,
             std::tuple{plans::first_factor, plans::second_factor, plans::product},
             [](const auto& kernel, Problem& p) {
               kernel(view(p.in(0), p.size[0], 2), view(p.in(1), p.size[0], 2),
                      view(p.out(), p.size[0], 2));
             });
  enter_both("complex_fir", plans::complex_fir_plan,
             std::tuple{plans::samples, plans::taps, plans::filtered},
             [](const auto& kernel, Problem& p) {
               kernel(view(p.in(0), p.size[0] + fir_taps - 1, 2), view(p.in(1), fir_taps, 2),
                      view(p.out(), p.size[0], 2));
             });
  enter_both("sin", plans::sin_plan, std::tuple{plans::first_operand, plans::sines},
             [](const auto& kernel, Problem& p) {
               kernel(view(p.in(0), p.size[0]), view(p.out(), p.size[0]));
             });
  const auto binary = [](const auto& kernel, Problem& p) {
    kernel(view(p.in(0), p.size[0]), view(p.in(1), p.size[0]), view(p.out(), p.size[0]));
  };
  enter_both("pow", plans::pow_plan,
             std::tuple{plans::first_operand, plans::second_operand, plans::powers}, binary);
  enter_both("atan2", plans::atan2_plan,
             std::tuple{plans::first_operand, plans::second_operand, plans::angles}, binary);
}

}  // namespace

void enter_weft() {
  enter_colour();
  enter_stencils();
  enter_signals();
}

}  // namespace contest::pixels
