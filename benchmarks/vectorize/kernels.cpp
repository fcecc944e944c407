// Gives each kernel a scalar schedule and the extents of its arguments.
#include "vectorize/kernels.hpp"

#include "pixels/plans.hpp"
#include "vectorize/definitions.hpp"

namespace contest::plans {
namespace {

// Small enough that the time goes in instructions, where memory would hide a loss.
constexpr std::int64_t h = 180;
constexpr std::int64_t w = 330;
constexpr std::int64_t n = 16384;

template <const auto&... Tensors>
void at_root(Schedule& s) {
  s.args(Tensors...);
}

template <const auto& Input, const auto& Output, const auto&... Producers>
void row_by_row(Schedule& s) {
  s.args(Input, Output);
  (s[Producers].compute_at(s[Output], s[Output].axis(0)), ...);
}

std::vector<ScalarKernel> all_kernels() {
  return {
      {"grey", at_root<rgb, grey>, {{h, w, 3}, {h, w}}},
      {"planar", at_root<rgb, planar>, {{h, w, 3}, {3, h, w}}},
      {"nv12", at_root<luma, chroma, decoded>, {{h, w}, {h / 2, w / 2, 2}, {h, w, 3}}},
      {"blend", at_root<front, back, blended>, {{h, w, 4}, {h, w, 4}, {h, w, 4}}},
      {"lookup", at_root<image, table, looked_up>, {{h, w}, {256}, {h, w}}},
      {"gaussian", row_by_row<rgb, blurred, blurred_down>, {{h, w, 3}, {h, w, 3}}},
      {"sobel", at_root<image, edges>, {{h, w}, {h, w}}},
      {"resize", row_by_row<rgb, resized, resized_across>, {{h, w, 3}, {2 * h / 3, 2 * w / 3, 3}}},
      {"pyramid_down", row_by_row<fine, halved, halved_down>, {{h, w}, {h / 2, w / 2}}},
      {"pyramid_up", row_by_row<coarse, doubled, doubled_down>, {{h / 2, w / 2}, {h, w}}},
      {"complex_multiply", at_root<first_factor, second_factor, product>, {{n, 2}, {n, 2}, {n, 2}}},
      {"complex_fir",
       at_root<samples, taps, filtered>,
       {{n + tap_count - 1, 2}, {tap_count, 2}, {n, 2}}},
      {"sin", at_root<first_operand, sines>, {{n}, {n}}},
      {"pow", at_root<first_operand, second_operand, powers>, {{n}, {n}, {n}}},
      {"atan2", at_root<first_operand, second_operand, angles>, {{n}, {n}, {n}}},
      {"row_sums", definitions::row_sums, {{n, 3}, {n}}},
      {"nearest_neighbour", definitions::nearest_neighbour, {{1000, 3}, {100, 3}, {1000}}},
      {"median", definitions::median, {{h, w}, {h, w}}},
      {"jacobi", definitions::jacobi, {{h, w}, {h, w}}},
      {"iir", definitions::iir_along_rows, {{h, w}, {h, w}}},
      {"square", definitions::square_by_power, {{h, w}, {h, w}}},
      {"reshape", definitions::around_reshape, {{h, w}, {h * w}}},
      {"depthwise", definitions::strided_depthwise, {{32, 57, 57}, {32, 3, 3}, {32, 28, 28}}},
      {"gather_rows", definitions::gather_rows, {{2000, 64}, {1000}, {1000, 64}}},
      {"small_products", definitions::small_products, {{1000, 6, 6}, {1000, 6, 6}, {1000, 6, 6}}}};
}

}  // namespace
}  // namespace contest::plans

std::vector<contest::ScalarKernel> contest::scalar_kernels() { return plans::all_kernels(); }
