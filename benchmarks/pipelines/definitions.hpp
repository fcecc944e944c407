// Image pipelines, each written once from its published description. Colour images are planar. A
// stencil's input is larger than its result, except in pyramids, whose levels are clamped.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "pipelines/language.hpp"

namespace contest::pipelines {

template <Language L>
class Definitions {
  using Expr = typename L::Expr;
  using Tensor = typename L::Tensor;
  using At = const std::vector<Expr>&;

 public:
  Definitions(L& language, const Problem& problem)
      : l_(language),
        height_(static_cast<int>(problem.size[0])),
        width_(static_cast<int>(problem.size[1])) {}

  /// Scales each colour by how much brighter the pixel is than a Gaussian blur around it.
  Tensor unsharp_mask() {
    constexpr int radius = 3;
    const auto blur = [](const auto& tap) {
      const auto weight = [](int offset) {
        return std::exp(static_cast<float>(offset * offset) / -4.5F) / 3.76F;
      };
      Expr total = tap(radius) * weight(0);
      for (int offset = 1; offset <= radius; ++offset) {
        total = total + ((tap(radius - offset) + tap(radius + offset)) * weight(offset));
      }
      return total;
    };
    const Tensor colour = l_.template input<float>("colour", {3, height_ + 6, width_ + 6});
    const Tensor grey = grey_of(colour, 6);
    const Tensor down = l_.stage("down", {height_, width_ + 6}, [&](At i) {
      return blur([&](int tap) { return grey(i[0] + tap, i[1]); });
    });
    const Tensor across = l_.stage("across", grown(0), [&](At i) {
      return blur([&](int tap) { return down(i[0], i[1] + tap); });
    });
    const Tensor ratio = l_.stage("ratio", grown(0), [&](At i) {
      const Expr own = grey(i[0] + radius, i[1] + radius);
      return ((own * 2.0F) - across(i[0], i[1])) / own;
    });
    return l_.stage("sharp", {3, height_, width_}, [&](At i) {
      return ratio(i[1], i[2]) * colour(i[0], i[1] + radius, i[2] + radius);
    });
  }

  /// Harris and Stephens, 1988, with Sobel's derivatives and a window of 3 by 3.
  Tensor harris() {
    const Tensor grey =
        grey_of(l_.template input<float>("colour", {3, height_ + 4, width_ + 4}), 4);
    const auto sobel = [](const auto& at) {
      return (at(0, 2) - at(0, 0) + ((at(1, 2) - at(1, 0)) * 2.0F) + at(2, 2) - at(2, 0)) *
             (1.0F / 12);
    };
    const Tensor dx = l_.stage("dx", grown(2), [&](At i) {
      return sobel([&](int y, int x) { return grey(i[0] + y, i[1] + x); });
    });
    const Tensor dy = l_.stage("dy", grown(2), [&](At i) {
      return sobel([&](int x, int y) { return grey(i[0] + y, i[1] + x); });
    });
    const auto windowed = [&](const std::string& name, const Tensor& a, const Tensor& b) {
      const Tensor product =
          l_.stage(name, grown(2), [&](At i) { return a(i[0], i[1]) * b(i[0], i[1]); });
      return l_.stage(name + "_sum", grown(0), [&](At i) {
        return total_of(9, [&](int tap) { return product(i[0] + (tap / 3), i[1] + (tap % 3)); });
      });
    };
    const Tensor xx = windowed("xx", dx, dx);
    const Tensor yy = windowed("yy", dy, dy);
    const Tensor xy = windowed("xy", dx, dy);
    return l_.stage("response", grown(0), [&](At i) {
      const Expr trace = xx(i[0], i[1]) + yy(i[0], i[1]);
      return (xx(i[0], i[1]) * yy(i[0], i[1])) - (xy(i[0], i[1]) * xy(i[0], i[1])) -
             (trace * trace * 0.04F);
    });
  }

  /// As in the Frankencamera: hot pixels, demosaicking along edges, a colour matrix and a curve.
  Tensor camera() {
    const Tensor raw = l_.template input<std::int16_t>("raw", grown(12));
    const Tensor calm = l_.stage("calm", grown(8), [&](At i) {
      const auto at = [&](int y, int x) { return raw(i[0] + 2 + y, i[1] + 2 + x); };
      return min(at(0, 0), max(max(at(-2, 0), at(2, 0)), max(at(0, -2), at(0, 2))));
    });
    const std::array<Tensor, 3> planes = demosaic(calm);
    const Tensor curve = l_.stage("curve", {1024}, [&](At i) {
      return as<std::uint8_t>(pow(as<float>(i[0]) * (1.0F / 1023), 0.45F) * 255.0F);
    });
    const Tensor corrected = l_.stage("corrected", {3, height_, width_}, [&](At i) {
      const auto mixed = [&](int red, int green, int blue) {
        const auto part = [&](std::size_t plane) {
          return as<std::int32_t>(planes[plane](i[1], i[2]));
        };
        return as<std::int16_t>(((part(0) * red) + (part(1) * green) + (part(2) * blue)) >> 8);
      };
      return select(i[0] == 0, mixed(427, -112, -59),
                    select(i[0] == 1, mixed(-70, 401, -75), mixed(-10, -150, 416)));
    });
    return l_.stage("picture", {3, height_, width_}, [&](At i) {
      return curve(clamp(L::as_index(corrected(i[0], i[1], i[2])), 0, 1023));
    });
  }

  /// Aubry and others, 2014: a Laplacian pyramid for each of several intensities, blended by pixel.
  Tensor local_laplacian() {
    constexpr int intensities = 8;
    constexpr std::size_t depth = 5;
    const Tensor colour = l_.template input<float>("colour", {3, height_, width_});
    const Tensor remap = l_.stage("remap", {(2 * 256 * (intensities - 1)) + 1}, [&](At i) {
      const Expr distance = (as<float>(i[0]) * (1.0F / 256)) - static_cast<float>(intensities - 1);
      return distance * exp(distance * distance * -0.5F) * 0.14F;
    });
    std::vector<Tensor> guide{grey_of(colour, 0)};
    std::vector<Tensor> remapped{l_.stage("remapped0", {intensities, height_, width_}, [&](At i) {
      const Expr grey = guide[0](i[1], i[2]);
      constexpr int steps = 256 * (intensities - 1);
      const Expr step =
          clamp(L::as_index(as<std::int32_t>(grey * static_cast<float>(steps))), 0, steps);
      return grey + remap(step - (i[0] * 256) + steps);
    })};
    for (std::size_t j = 1; j < depth; ++j) {
      guide.push_back(halved("guide", guide.back(), {}, j));
      remapped.push_back(halved("remapped", remapped.back(), {intensities}, j));
    }
    std::vector<Tensor> result;
    for (std::size_t j = depth; j-- > 0;) {
      std::vector<Tensor> coarser;  // Nothing, at the top
      if (!result.empty()) {
        coarser = {doubled("expanded", remapped[j + 1], {intensities}, j),
                   doubled("collapsed", result.back(), {}, j)};
      }
      const Tensor detail = l_.stage(
          "detail" + std::to_string(j), level({intensities}, j),
          [&](At i) { return coarser.empty() ? remapped[j](i) : remapped[j](i) - coarser[0](i); });
      result.push_back(l_.stage("result" + std::to_string(j), level({}, j), [&](At i) {
        const Expr place = guide[j](i) * static_cast<float>(intensities - 1);
        const Expr below = clamp(as<std::int32_t>(place), 0, intensities - 2);
        const Expr share = place - as<float>(below);
        const Expr plane = clamp(L::as_index(below), 0, intensities - 2);
        const Expr blend =
            (detail(plane, i[0], i[1]) * (1.0F - share)) + (detail(plane + 1, i[0], i[1]) * share);
        return coarser.empty() ? blend : blend + coarser[1](i);
      }));
    }
    return l_.stage("toned", {3, height_, width_}, [&](At i) {
      return result.back()(i[1], i[2]) * (colour(i) + 0.01F) / (guide[0](i[1], i[2]) + 0.01F);
    });
  }

  /// Buades and others, 2005, with patches and a search window of 7 by 7.
  Tensor non_local_means() {
    constexpr int side = 7;
    const Tensor colour = l_.template input<float>("colour", {3, height_ + 12, width_ + 12});
    const Tensor distance = l_.stage("distance", {side, side, height_ + 6, width_ + 6}, [&](At i) {
      return total_of(3, [&](int c) {
        const Expr gap = colour(c, i[2] + 3, i[3] + 3) - colour(c, i[2] + i[0], i[3] + i[1]);
        return gap * gap;
      });
    });
    const Tensor down = l_.stage("down", {side, side, height_, width_ + 6}, [&](At i) {
      return total_of(side, [&](int tap) { return distance(i[0], i[1], i[2] + tap, i[3]); });
    });
    const Tensor weight = l_.stage("weight", {side, side, height_, width_}, [&](At i) {
      return exp(total_of(side, [&](int tap) { return down(i[0], i[1], i[2], i[3] + tap); }) *
                 -0.2F);
    });
    // The fourth plane is the sum of the weights.
    const Tensor totals = l_.stage("totals", {4, height_, width_}, [&](At i) {
      return l_.sum_over_square(side, [&](const Expr& y, const Expr& x) {
        const Expr value = colour(min(i[0], 2), i[1] + y + 3, i[2] + x + 3);
        return weight(y, x, i[1], i[2]) * select(i[0] == 3, 1.0F, value);
      });
    });
    return l_.stage("smooth", {3, height_, width_},
                    [&](At i) { return totals(i) / totals(3, i[1], i[2]); });
  }

  /// Sixteen stencils of 5 by 5, in 16 bits that wrap.
  Tensor stencil_chain() {
    constexpr int count = 16;
    std::vector<Tensor> stages{l_.template input<std::uint16_t>("image", grown(4 * count))};
    for (int j = 1; j <= count; ++j) {
      stages.push_back(l_.stage("stencil" + std::to_string(j), grown(4 * (count - j)), [&](At i) {
        return total_of(25, [&](int tap) {
          return stages.back()(i[0] + (tap / 5), i[1] + (tap % 5)) *
                 (((tap / 5) + 1) * ((tap % 5) + 1));
        });
      }));
    }
    return stages.back();
  }

 private:
  template <class T>
  static Expr as(const Expr& value) {
    return L::template as<T>(value);
  }

  static Expr total_of(int count, const std::invocable<int> auto& term) {
    Expr total = term(0);
    for (int i = 1; i < count; ++i) {
      total = total + term(i);
    }
    return total;
  }

  Extents grown(int margin) const { return {height_ + margin, width_ + margin}; }

  Tensor grey_of(const Tensor& colour, int margin) {
    return l_.stage("grey", grown(margin), [&](At i) {
      return (colour(0, i[0], i[1]) * 0.299F) + (colour(1, i[0], i[1]) * 0.587F) +
             (colour(2, i[0], i[1]) * 0.114F);
    });
  }

  /// Red, green and blue, from rows of green and red, and of blue and green. Green is interpolated
  /// along the smoother direction, and the others take over its detail.
  std::array<Tensor, 3> demosaic(const Tensor& mosaic) {
    const auto quarter = [&](const std::string& name, int margin, const auto& element) {
      return l_.stage(name, {(height_ / 2) + (2 * margin), (width_ / 2) + (2 * margin)}, [&](At i) {
        return element([&](const Tensor& source, int source_margin, int y, int x) {
          return source(i[0] + (source_margin - margin + y), i[1] + (source_margin - margin + x));
        });
      });
    };
    const auto site = [&](const std::string& name, int y, int x) {
      return l_.stage(name, {(height_ / 2) + 4, (width_ / 2) + 4},
                      [&](At i) { return mosaic((i[0] * 2) + y, (i[1] * 2) + x); });
    };
    const Tensor g_gr = site("g_gr", 0, 0);
    const Tensor r_r = site("r_r", 0, 1);
    const Tensor b_b = site("b_b", 1, 0);
    const Tensor g_gb = site("g_gb", 1, 1);
    const auto mean = [](const Expr& a, const Expr& b) { return (a + b + 1) >> 1; };
    const auto smoother = [&](const Expr& a, const Expr& b, const Expr& c, const Expr& d) {
      return select(max(a, b) - min(a, b) < max(c, d) - min(c, d), mean(a, b), mean(c, d));
    };
    const Tensor g_r = quarter("g_r", 1, [&](const auto& at) {
      return smoother(at(g_gr, 2, 0, 0), at(g_gr, 2, 0, 1), at(g_gb, 2, -1, 0), at(g_gb, 2, 0, 0));
    });
    const Tensor g_b = quarter("g_b", 1, [&](const auto& at) {
      return smoother(at(g_gb, 2, 0, -1), at(g_gb, 2, 0, 0), at(g_gr, 2, 0, 0), at(g_gr, 2, 1, 0));
    });
    // `known` between two of its sites, the second of which is (y, x) away, where green is `own`.
    const auto between = [&](const std::string& name, const Tensor& known, const Tensor& green,
                             const Tensor& own, int own_margin, int y, int x) {
      return quarter(name, 0, [&](const auto& at) {
        return mean(at(known, 2, 0, 0), at(known, 2, y, x)) + at(own, own_margin, 0, 0) -
               mean(at(green, 1, 0, 0), at(green, 1, y, x));
      });
    };
    const auto inner = [&](const std::string& name, const Tensor& source, int margin) {
      return quarter(name, 0, [&](const auto& at) { return at(source, margin, 0, 0); });
    };
    const auto woven = [&](const std::string& name, const std::array<Tensor, 4>& sites) {
      return l_.stage(name, grown(0), [&](At i) {
        const auto row = [&](std::size_t first) {
          return select(i[1] % 2 == 0, sites[first](i[0] / 2, i[1] / 2),
                        sites[first + 1](i[0] / 2, i[1] / 2));
        };
        return select(i[0] % 2 == 0, row(0), row(2));
      });
    };
    return {woven("red", {between("r_gr", r_r, g_r, g_gr, 2, 0, -1), inner("r", r_r, 2),
                          between("r_b", r_r, g_r, g_b, 1, 1, -1),
                          between("r_gb", r_r, g_r, g_gb, 2, 1, 0)}),
            woven("green", {inner("gr", g_gr, 2), inner("g_at_r", g_r, 1), inner("g_at_b", g_b, 1),
                            inner("gb", g_gb, 2)}),
            woven("blue", {between("b_gr", b_b, g_b, g_gr, 2, -1, 0),
                           between("b_r", b_b, g_b, g_r, 1, -1, 1), inner("b", b_b, 2),
                           between("b_gb", b_b, g_b, g_gb, 2, 0, 1)})};
  }

  /// `planes`, and then the extents of level `j` of a pyramid.
  Extents level(Extents planes, std::size_t j) const {
    planes.push_back(height_ >> j);
    planes.push_back(width_ >> j);
    return planes;
  }

  /// Resamples `source`, of level `from`, to level `to`: first its rows, and then its columns.
  Tensor resampled(const std::string& name, const Tensor& source, const Extents& planes,
                   std::size_t from, std::size_t to, const auto& filter) {
    Extents extents = level(planes, from);
    std::vector<Tensor> passes{source};
    for (std::size_t axis = planes.size(); axis < extents.size(); ++axis) {
      const int last = extents[axis] - 1;
      extents[axis] = level(planes, to)[axis];
      const std::string suffix = std::to_string(to) + (axis == planes.size() ? "_rows" : "");
      passes.push_back(l_.stage(name + suffix, extents, [&](At i) {
        return filter(i[axis], [&](const Expr& position) {
          std::vector<Expr> at = i;
          at[axis] = clamp(position, 0, last);
          return passes.back()(at);
        });
      }));
    }
    return passes.back();
  }

  Tensor halved(const std::string& name, const Tensor& source, const Extents& planes,
                std::size_t to) {
    return resampled(name, source, planes, to - 1, to, [](const Expr& i, const auto& at) {
      return (at((i * 2) - 1) + ((at(i * 2) + at((i * 2) + 1)) * 3.0F) + at((i * 2) + 2)) * 0.125F;
    });
  }

  Tensor doubled(const std::string& name, const Tensor& source, const Extents& planes,
                 std::size_t to) {
    return resampled(name, source, planes, to + 1, to, [](const Expr& i, const auto& at) {
      return (at(i / 2) * 0.75F) + (at((i / 2) - 1 + (i % 2 * 2)) * 0.25F);
    });
  }

  L& l_;
  int height_;
  int width_;
};

/// Calls `visit(name, member)` for each pipeline.
template <Language L>
void for_each_pipeline(const auto& visit) {
  visit("unsharp_mask", &Definitions<L>::unsharp_mask);
  visit("harris", &Definitions<L>::harris);
  visit("camera", &Definitions<L>::camera);
  visit("local_laplacian", &Definitions<L>::local_laplacian);
  visit("non_local_means", &Definitions<L>::non_local_means);
  visit("stencil_chain", &Definitions<L>::stencil_chain);
}

}  // namespace contest::pipelines
