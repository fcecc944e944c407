// Draws a report's roofline as SVG: operations for each byte against speed, both in logarithms.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include <weft/cost/memory.hpp>
#include <weft/explain/numbers.hpp>
#include <weft/explain/report.hpp>

namespace weft::detail::explaining {

class Roofline {
 public:
  /// With no measurement, the roofs are the cost model's, and the unit of time is a cycle.
  explicit Roofline(const KernelReport& report) : is_measured_(report.measured.has_value()) {
    double time = 1e-9;
    if (report.measured) {
      peak_ = report.measured->peak_gflops;
      bandwidth_ = report.measured->peak_gigabytes_per_second;
      time = 1e9 * report.measured->seconds;
    } else {
      const Target target = report.module.only().target();
      peak_ =
          std::max(target.vector_bytes / 4, 1) * prices::slots_in_cycle * (target.has_fma ? 2 : 1);
      const double slots = cost::slots_per_byte(target, report.footprint_bytes);
      bandwidth_ = slots > 0 ? prices::slots_in_cycle / slots
                             : prices::slots_in_cycle * std::max(target.vector_bytes, 8);
      time += report.cycles();
    }
    // A kernel that only copies has no place on a logarithmic axis, so it is drawn at the left, as
    // far below the roof as its traffic is.
    const double bytes = std::max(report.streamed_bytes, 1.0);
    intensity_ = std::max(report.operations() / bytes, 0.01);
    speed_ = intensity_ * bytes / time;
    across_ = decades_around(intensity_, peak_ / bandwidth_);
    up_ = decades_around(std::min(speed_, bandwidth_ * std::pow(10, across_.first + 1)),
                         std::max(peak_, speed_));
  }

  std::string svg() const {
    std::string text = join(
        {"<svg viewBox='0 0 ", width, " ", height, "' role='img' aria-label='Roofline plot'>\n"});
    for (int power = across_.first; power <= across_.last; ++power) {
      const double at = x(std::pow(10, power));
      text += line("grid", at, top, at, bottom) +
              label(at, bottom + 18, "middle", rounded(std::pow(10, power)));
    }
    for (int power = up_.first; power <= up_.last; ++power) {
      const double at = y(std::pow(10, power));
      text += line("grid", left, at, right, at) +
              label(left - 6, at + 4, "end", rounded(std::pow(10, power)));
    }
    const char* unit = is_measured_ ? "GFLOP/s" : "operations in a cycle";
    const double ridge = peak_ / bandwidth_;
    const double start =
        std::max(std::pow(10, across_.first), std::pow(10, up_.first) / bandwidth_);
    text += line("roof", x(start), y(start * bandwidth_), x(ridge), y(peak_));
    text += line("roof", x(ridge), y(peak_), right, y(peak_));
    text += label(right, y(peak_) - 6, "end", join({rounded(peak_), " ", unit}));
    text += label(x(ridge) - 14, y(peak_) + 2, "end",
                  rounded(bandwidth_) + (is_measured_ ? " GB/s" : " bytes in a cycle"));
    text +=
        join({"<circle r='5' cx='", rounded(x(intensity_)), "' cy='", rounded(y(speed_)), "'/>\n"});
    text += label(x(intensity_) + 9, y(speed_) + 16, "start", "this kernel");
    text += label((left + right) / 2.0, height - 6, "middle", "operations for each byte");
    return text + label(left, top - 10, "start", unit) + "</svg>\n";
  }

 private:
  static constexpr int width = 640;
  static constexpr int height = 340;
  static constexpr int left = 56;
  static constexpr int right = width - 24;
  static constexpr int top = 28;
  static constexpr int bottom = height - 44;

  struct Decades {
    int first = 0;
    int last = 1;

    double fraction(double value) const { return (std::log10(value) - first) / (last - first); }
  };

  static Decades decades_around(double a, double b) {
    constexpr double margin = 0.3;
    return {static_cast<int>(std::floor(std::log10(std::min(a, b)) - margin)),
            static_cast<int>(std::ceil(std::log10(std::max(a, b)) + margin))};
  }

  double x(double intensity) const { return left + ((right - left) * across_.fraction(intensity)); }
  double y(double speed) const { return bottom - ((bottom - top) * up_.fraction(speed)); }

  static std::string line(const char* kind, double x1, double y1, double x2, double y2) {
    return join({"<line class='", kind, "' x1='", rounded(x1), "' y1='", rounded(y1), "' x2='",
                 rounded(x2), "' y2='", rounded(y2), "'/>\n"});
  }

  static std::string label(double x, double y, const char* anchor, const std::string& words) {
    return join({"<text x='", rounded(x), "' y='", rounded(y), "' text-anchor='", anchor, "'>",
                 words, "</text>\n"});
  }

  bool is_measured_;
  double peak_ = 1;
  double bandwidth_ = 1;
  double speed_ = 0;
  double intensity_ = 0;
  Decades across_;
  Decades up_;
};

}  // namespace weft::detail::explaining
