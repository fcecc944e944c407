// Plain loops: a sensible order, `__restrict`, borders apart from the interior, and no intrinsics.
// Both g++ and clang build this file, and each of the two objects enters under its own name.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "pixels/pixels.hpp"

namespace contest::pixels {
namespace {

template <class T = Byte>
using In = const T* __restrict;
template <class T = Byte>
using Out = T* __restrict;

void to_grey(In<> rgb, Out<> out, Size count) {
  for (Size i = 0; i < count; ++i) {
    out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2] + 128) >> 8;
  }
}

void to_planar(In<> rgb, Out<float> red, Out<float> green, Out<float> blue, Size count) {
  for (Size i = 0; i < count; ++i) {
    red[i] = static_cast<float>(rgb[3 * i]) * (1.0F / 255);
    green[i] = static_cast<float>(rgb[3 * i + 1]) * (1.0F / 255);
    blue[i] = static_cast<float>(rgb[3 * i + 2]) * (1.0F / 255);
  }
}

void decode_row(In<> luma, In<> chroma, Out<> out, Size width) {
  const auto level = [](int value) { return static_cast<Byte>(std::clamp(value >> 8, 0, 255)); };
  for (Size pair = 0; pair < width / 2; ++pair) {
    const int u = chroma[2 * pair] - 128;
    const int v = chroma[2 * pair + 1] - 128;
    for (Size parity = 0; parity < 2; ++parity) {
      const Size x = 2 * pair + parity;
      const int base = (luma[x] - 16) * 298 + 128;
      out[3 * x] = level(base + 409 * v);
      out[3 * x + 1] = level(base - 100 * u - 208 * v);
      out[3 * x + 2] = level(base + 516 * u);
    }
  }
}

void decode_nv12(In<> luma, In<> chroma, Out<> out, Size height, Size width) {
  for (Size y = 0; y < height; ++y) {
    decode_row(luma + y * width, chroma + y / 2 * width, out + 3 * y * width, width);
  }
}

void blend_pixels(In<> front, In<> back, Out<> out, Size count) {
  for (Size i = 0; i < count; ++i) {
    const int alpha = front[4 * i + 3];
    for (Size c = 0; c < 4; ++c) {
      const std::uint16_t mixed = front[4 * i + c] * alpha + back[4 * i + c] * (255 - alpha) + 127;
      out[4 * i + c] = mixed / 255;
    }
  }
}

void look_up(In<> image, In<> table, Out<> out, Size count) {
  for (Size i = 0; i < count; ++i) {
    out[i] = table[image[i]];
  }
}

template <class T>
const T* clamped_row(const T* image, Size y, Size height, Size stride) {
  return image + std::clamp<Size>(y, 0, height - 1) * stride;
}

/// Repeats the first and the last pixel of a row `margin` times.
template <class T>
void pad_row(T* row, Size width, Size channels, Size margin) {
  for (Size i = 0; i < margin * channels; ++i) {
    row[i - margin * channels] = row[i % channels];
    row[width * channels + i] = row[(width - 1) * channels + i % channels];
  }
}

void blur_rgb(In<> rgb, Out<> out, Size height, Size width) {
  const Size stride = 3 * width;
  std::vector<std::uint16_t> padded(stride + 12);
  const Out<std::uint16_t> sums = padded.data() + 6;
  for (Size y = 0; y < height; ++y) {
    const auto row = [&](Size offset) { return clamped_row(rgb, y + offset, height, stride); };
    const Byte* const rows[] = {row(-2), row(-1), row(0), row(1), row(2)};
    for (Size i = 0; i < stride; ++i) {
      sums[i] = rows[0][i] + rows[4][i] + (rows[1][i] + rows[3][i]) * 4 + rows[2][i] * 6;
    }
    pad_row(sums, width, 3, 2);
    for (Size i = 0; i < stride; ++i) {
      const std::uint16_t total =
          sums[i - 6] + sums[i + 6] + (sums[i - 3] + sums[i + 3]) * 4 + sums[i] * 6 + 128;
      out[y * stride + i] = total >> 8;
    }
  }
}

void sobel_row(In<> above, In<> row, In<> below, Out<std::int16_t> out, Size width) {
  const auto magnitude = [=](Size left, Size x, Size right) {
    const auto across = static_cast<std::int16_t>(
        above[right] - above[left] + 2 * (row[right] - row[left]) + below[right] - below[left]);
    const auto down = static_cast<std::int16_t>(
        below[left] - above[left] + 2 * (below[x] - above[x]) + below[right] - above[right]);
    return static_cast<std::int16_t>(std::abs(across) + std::abs(down));
  };
  out[0] = magnitude(0, 0, 1);
  for (Size x = 1; x < width - 1; ++x) {
    out[x] = magnitude(x - 1, x, x + 1);
  }
  out[width - 1] = magnitude(width - 2, width - 1, width - 1);
}

void find_edges(In<> image, Out<std::int16_t> out, Size height, Size width) {
  for (Size y = 0; y < height; ++y) {
    const auto row = [&](Size offset) { return clamped_row(image, y + offset, height, width); };
    sobel_row(row(-1), row(0), row(1), out + y * width, width);
  }
}

void resize_row(In<> row, In<int> positions, Out<std::uint16_t> out, Size width, Size new_width) {
  for (Size x = 0; x < new_width; ++x) {
    const int left = std::min(positions[x] >> 8, static_cast<int>(width) - 2);
    const int weight = std::min(positions[x] - 256 * left, 256);
    for (int c = 0; c < 3; ++c) {
      out[3 * x + c] = row[3 * left + c] * (256 - weight) + row[3 * left + c + 3] * weight;
    }
  }
}

void mix_rows(In<std::uint16_t> upper, In<std::uint16_t> lower, std::uint16_t weight, Out<> out,
              Size count) {
  const std::uint16_t rest = 65535 - weight;
  for (Size i = 0; i < count; ++i) {
    const std::uint16_t total =
        (upper[i] * unsigned{rest} >> 16) + (lower[i] * unsigned{weight} >> 16) + 129;
    out[i] = total >> 8;
  }
}

/// Keeps the last even and the last odd row of the horizontal pass.
void resize_rgb(In<> rgb, Out<> out, Size height, Size width, Size new_height, Size new_width) {
  std::vector<int> positions(new_width);
  for (Size x = 0; x < new_width; ++x) {
    positions[x] = source_position(x, width, new_width, 256);
  }
  std::vector<std::uint16_t> rows(6 * new_width);
  Size held[] = {-1, -1};
  const auto across = [&](Size y) {
    std::uint16_t* row = rows.data() + y % 2 * 3 * new_width;
    if (held[y % 2] != y) {
      resize_row(clamped_row(rgb, y, height, 3 * width), positions.data(), row, width, new_width);
      held[y % 2] = y;
    }
    return row;
  };
  for (Size y = 0; y < new_height; ++y) {
    const int position = source_position(y, height, new_height, 65536);
    mix_rows(across(position >> 16), across((position >> 16) + 1), position & 65535,
             out + 3 * y * new_width, 3 * new_width);
  }
}

void halve(In<float> fine, Out<float> out, Size height, Size width) {
  std::vector<float> padded(width + 2);
  const Out<float> sums = padded.data() + 1;
  for (Size y = 0; y < height / 2; ++y) {
    const auto row = [&](Size offset) { return clamped_row(fine, 2 * y + offset, height, width); };
    const float* const rows[] = {row(-1), row(0), row(1), row(2)};
    for (Size x = 0; x < width; ++x) {
      sums[x] = rows[0][x] + 3 * (rows[1][x] + rows[2][x]) + rows[3][x];
    }
    pad_row(sums, width, 1, 1);
    for (Size x = 0; x < width / 2; ++x) {
      const float total = sums[2 * x - 1] + 3 * (sums[2 * x] + sums[2 * x + 1]) + sums[2 * x + 2];
      out[y * (width / 2) + x] = total * (1.0F / 64);
    }
  }
}

void enlarge(In<float> coarse, Out<float> out, Size height, Size width) {
  std::vector<float> padded(width + 2);
  const Out<float> mixed = padded.data() + 1;
  for (Size y = 0; y < 2 * height; ++y) {
    const float* nearest = coarse + y / 2 * width;
    const float* second = clamped_row(coarse, y / 2 - 1 + 2 * (y % 2), height, width);
    for (Size x = 0; x < width; ++x) {
      mixed[x] = 0.75F * nearest[x] + 0.25F * second[x];
    }
    pad_row(mixed, width, 1, 1);
    for (Size x = 0; x < width; ++x) {
      out[2 * (y * width + x)] = 0.75F * mixed[x] + 0.25F * mixed[x - 1];
      out[2 * (y * width + x) + 1] = 0.75F * mixed[x] + 0.25F * mixed[x + 1];
    }
  }
}

void multiply_complex(In<float> a, In<float> b, Out<float> out, Size count) {
  for (Size i = 0; i < count; ++i) {
    out[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    out[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
  }
}

void filter_complex(In<float> samples, In<float> taps, Out<float> out, Size count) {
  for (Size i = 0; i < count; ++i) {
    float real = 0;
    float imaginary = 0;
    for (Size tap = 0; tap < fir_taps; ++tap) {
      const float* sample = samples + 2 * (i + tap);
      real += sample[0] * taps[2 * tap] - sample[1] * taps[2 * tap + 1];
      imaginary += sample[0] * taps[2 * tap + 1] + sample[1] * taps[2 * tap];
    }
    out[2 * i] = real;
    out[2 * i + 1] = imaginary;
  }
}

Size area(const Problem& p) { return p.size[0] * p.size[1]; }

void enter_loops_as(const std::string& name) {
  note_version(name, __VERSION__);
  const auto add = [&](const char* workload, void (*run)(Problem&)) {
    enter_plain(workload, name, run);
  };
  add("grey", [](Problem& p) { to_grey(bytes_in(p, 0), bytes_out(p), area(p)); });
  add("planar", [](Problem& p) {
    to_planar(bytes_in(p, 0), p.out(), p.out() + area(p), p.out() + 2 * area(p), area(p));
  });
  add("nv12", [](Problem& p) {
    decode_nv12(bytes_in(p, 0), bytes_in(p, 1), bytes_out(p), p.size[0], p.size[1]);
  });
  add("blend",
      [](Problem& p) { blend_pixels(bytes_in(p, 0), bytes_in(p, 1), bytes_out(p), area(p)); });
  add("lookup", [](Problem& p) { look_up(bytes_in(p, 0), bytes_in(p, 1), bytes_out(p), area(p)); });
  add("gaussian", [](Problem& p) { blur_rgb(bytes_in(p, 0), bytes_out(p), p.size[0], p.size[1]); });
  add("sobel", [](Problem& p) {
    find_edges(bytes_in(p, 0), p.result.data<std::int16_t>(), p.size[0], p.size[1]);
  });
  add("resize", [](Problem& p) {
    resize_rgb(bytes_in(p, 0), bytes_out(p), p.size[0], p.size[1], p.size[2], p.size[3]);
  });
  add("pyramid_down", [](Problem& p) { halve(p.in(0), p.out(), p.size[0], p.size[1]); });
  add("pyramid_up", [](Problem& p) { enlarge(p.in(0), p.out(), p.size[0], p.size[1]); });
  add("complex_multiply",
      [](Problem& p) { multiply_complex(p.in(0), p.in(1), p.out(), p.size[0]); });
  add("complex_fir", [](Problem& p) { filter_complex(p.in(0), p.in(1), p.out(), p.size[0]); });
}

}  // namespace

#ifdef __clang__
void enter_clang_loops() { enter_loops_as("loops_clang"); }
#else
void enter_gcc_loops() { enter_loops_as("loops_gcc"); }
#endif

}  // namespace contest::pixels
