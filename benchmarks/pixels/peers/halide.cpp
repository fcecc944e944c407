// Halide, with schedules of ours for fixed shapes, compiled before the timing. Where the channels
// do the same work, a row of pixels is one dimension, which spares Halide its shuffles.
#include <cstdint>
#include <vector>

#include <Halide.h>

#include "peers/halide_jit.hpp"
#include "pixels/pixels.hpp"

namespace contest::pixels {
namespace {

using Halide::Expr;
using Halide::Func;
using Halide::RDom;
using Halide::TailStrategy;
using Halide::Var;
using Halide::ConciseCasts::f32;
using Halide::ConciseCasts::i16;
using Halide::ConciseCasts::i32;
using Halide::ConciseCasts::i64;
using Halide::ConciseCasts::u16;
using Halide::ConciseCasts::u8;
using Halide::ConciseCasts::u8_sat;

/// A dense buffer. Its innermost extent comes first.
template <class T>
Halide::Buffer<T> dense(T* data, auto... extents) {
  return Halide::Buffer<T>(data, std::vector<int>{static_cast<int>(extents)...});
}

int height_of(const Problem& p) { return static_cast<int>(p.size[0]); }
int width_of(const Problem& p) { return static_cast<int>(p.size[1]); }

template <class T>
int lanes_of() {
  return halide_target().natural_vector_size<T>();
}

const Var x("x");
const Var y("y");
const Var c("c");

/// Vectorizes a function of `(c, x, ...)` across its pixels.
void across_pixels(Func function, int lanes) { function.unroll(c).vectorize(x, lanes); }

/// Rows of `value(x)`, with their first and last pixels repeated `margin` times. Copying those is
/// much cheaper than a clamp in the consumer, which would scalarize the vectors at both ends.
template <class T>
Func padded_rows(const auto& value, int width, int channels, int margin) {
  const RDom inside(0, width * channels);
  const RDom edge(0, margin * channels);
  Func rows;
  rows(x, y) = Halide::undef<T>();
  rows(inside, y) = value(inside.x);
  rows(edge - margin * channels, y) = rows(edge % channels, y);
  rows(width * channels + edge, y) = rows((width - 1) * channels + edge % channels, y);
  rows.update(0).vectorize(inside, lanes_of<T>(), TailStrategy::GuardWithIf);
  rows.update(1).unroll(edge);
  rows.update(2).unroll(edge);
  return rows.align_storage(x, lanes_of<T>()).align_bounds(x, lanes_of<T>());
}

/// Computes one row of `producer` for each row of `consumer`, always in the same memory.
void row_by_row(Func producer, const Func& consumer) {
  producer.compute_at(consumer, y).hoist_storage_root();
}

Run grey_pipeline(Problem& p, int /*threads*/) {
  const auto rgb = dense(bytes_in(p, 0), 3, p.size[1], p.size[0]);
  const auto channel = [&](int index) { return u16(rgb(index, x, y)); };
  Func result;
  result(x, y) = u8((channel(0) * 77 + channel(1) * 150 + channel(2) * 29 + 128) >> 8);
  result.vectorize(x, lanes_of<Byte>());
  return compile_with_halide(result, dense(bytes_out(p), p.size[1], p.size[0]));
}

Run planar_pipeline(Problem& p, int /*threads*/) {
  const auto rgb = dense(bytes_in(p, 0), 3, p.size[1], p.size[0]);
  Func result;
  result(x, y, c) = f32(rgb(c, x, y)) * (1.0F / 255);
  across_pixels(result.reorder(c, x, y), 16);
  return compile_with_halide(result, dense(p.out(), p.size[1], p.size[0], 3));
}

Run nv12_pipeline(Problem& p, int /*threads*/) {
  const auto luma = dense(bytes_in(p, 0), p.size[1], p.size[0]);
  const auto chroma = dense(bytes_in(p, 1), 2, p.size[1] / 2, p.size[0] / 2);
  const Expr base = i32(i16(luma(x, y)) - 16) * 298 + 128;
  const Expr u = i32(i16(chroma(0, x / 2, y / 2)) - 128);
  const Expr v = i32(i16(chroma(1, x / 2, y / 2)) - 128);
  Func result;
  result(c, x, y) = u8_sat(mux(c, {base + 409 * v, base - 100 * u - 208 * v, base + 516 * u}) >> 8);
  const Var parity;  // The two pixels that share their chroma are unrolled.
  across_pixels(result.split(x, x, parity, 2).unroll(parity), lanes_of<std::int16_t>());
  return compile_with_halide(result, dense(bytes_out(p), 3, p.size[1], p.size[0]));
}

Run blend_pipeline(Problem& p, int /*threads*/) {
  const auto front = dense(bytes_in(p, 0), 4, p.size[1], p.size[0]);
  const auto back = dense(bytes_in(p, 1), 4, p.size[1], p.size[0]);
  Func result;
  result(c, x, y) = lerp(back(c, x, y), front(c, x, y), front(3, x, y));
  across_pixels(result, lanes_of<Byte>());
  return compile_with_halide(result, dense(bytes_out(p), 4, p.size[1], p.size[0]));
}

Run lookup_pipeline(Problem& p, int /*threads*/) {
  const auto image = dense(bytes_in(p, 0), p.size[1], p.size[0]);
  const auto table = dense(bytes_in(p, 1), 256);
  Func result;
  result(x, y) = table(i32(image(x, y)));
  result.unroll(x, 8);
  return compile_with_halide(result, dense(bytes_out(p), p.size[1], p.size[0]));
}

Expr binomial(const auto& tap) { return tap(-2) + tap(2) + (tap(-1) + tap(1)) * 4 + tap(0) * 6; }

Run gaussian_pipeline(Problem& p, int /*threads*/) {
  const auto rgb = dense(bytes_in(p, 0), 3 * p.size[1], p.size[0]);
  const auto vertical = [&](const Expr& i) {
    return binomial(
        [&](int offset) { return u16(rgb(i, clamp(y + offset, 0, height_of(p) - 1))); });
  };
  const Func down = padded_rows<std::uint16_t>(vertical, width_of(p), 3, 2);
  Func result;
  result(x, y) = u8((binomial([&](int offset) { return down(x + 3 * offset, y); }) + 128) >> 8);
  row_by_row(down, result.vectorize(x, lanes_of<Byte>()));
  return compile_with_halide(result, dense(bytes_out(p), 3 * p.size[1], p.size[0]));
}

Run sobel_pipeline(Problem& p, int /*threads*/) {
  const auto image = dense(bytes_in(p, 0), p.size[1], p.size[0]);
  const auto magnitude = [&](const Expr& left, const Expr& middle, const Expr& right) {
    const auto at = [&](const Expr& column, int down) {
      return i16(image(column, clamp(y + down, 0, height_of(p) - 1)));
    };
    const auto in_column = [&](const Expr& i) { return at(i, -1) + at(i, 0) * 2 + at(i, 1); };
    const auto in_row = [&](int i) { return at(left, i) + at(middle, i) * 2 + at(right, i); };
    return i16(abs(in_column(right) - in_column(left)) + abs(in_row(1) - in_row(-1)));
  };
  // The interior is whole vectors, the last of which overlaps, and the two border columns are
  // apart.
  const int last = width_of(p) - 1;
  const int lanes = lanes_of<std::int16_t>();
  const RDom inside(0, lanes, 0, (last + lanes - 2) / lanes);
  const Expr column = min(1 + inside.y * lanes, last - lanes) + inside.x;
  Func edges;
  edges(x, y) = Halide::undef<std::int16_t>();
  edges(column, y) = magnitude(column - 1, column, column + 1);
  edges(0, y) = magnitude(0, 0, 1);
  edges(last, y) = magnitude(last - 1, last, last);
  edges.update(0).allow_race_conditions().vectorize(inside.x);
  edges.update(1).unscheduled();
  edges.update(2).unscheduled();
  return compile_with_halide(edges, dense(p.result.data<std::int16_t>(), p.size[1], p.size[0]));
}

Expr position_of(const Expr& i, Size from, Size to, int one) {
  const Expr scaled = (i64(i) * 2 + 1) * static_cast<int>(from) * one + static_cast<int>(to);
  return i32(max(scaled / static_cast<int>(2 * to) - one / 2, 0));
}

Run resize_pipeline(Problem& p, int /*threads*/) {
  const auto rgb = dense(bytes_in(p, 0), 3 * p.size[1], p.size[0]);
  const auto rows = padded_rows<Byte>([&](const Expr& i) { return rgb(i, y); }, width_of(p), 3, 2);
  Func columns;
  const Expr column = position_of(x, p.size[1], p.size[3], 256);
  columns(x) = {3 * (column >> 8), u16(column & 255)};
  const Expr left = unsafe_promise_clamped(columns(x)[0], 0, 3 * (width_of(p) - 1)) + c;
  // A pixel is one vector of contiguous loads, with a spare fourth lane. That beats gathers.
  Func pixel;
  pixel(c, x, y) =
      u16(rows(left, y)) * (256 - columns(x)[1]) + u16(rows(left + 3, y)) * columns(x)[1];
  const Expr row = position_of(y, p.size[0], p.size[2], 65536);
  const auto tap = [&](int offset, const Expr& weight) {
    const Expr value = pixel(c, x, clamp((row >> 16) + offset, 0, height_of(p) - 1));
    return u16(widening_mul(value, weight) >> 16);
  };
  Func result;
  result(c, x, y) = u8((tap(0, 65535 - u16(row)) + tap(1, u16(row)) + 129) >> 8);
  const Var strip;
  across_pixels(result.split(y, strip, y, 32), lanes_of<Byte>());
  pixel.compute_at(result, strip).bound(c, 0, 4).vectorize(c).unroll(x, 4);
  columns.compute_root();
  Func(rows).compute_at(pixel, y);
  return compile_with_halide(result, dense(bytes_out(p), 3, p.size[3], p.size[2]));
}

Run down_pipeline(Problem& p, int /*threads*/) {
  const auto fine = dense(p.in(0), p.size[1], p.size[0]);
  const auto smooth = [](const auto& tap) { return tap(-1) + 3 * (tap(0) + tap(1)) + tap(2); };
  const auto vertical = [&](const Expr& i) {
    return smooth([&](int offset) { return fine(i, clamp(2 * y + offset, 0, height_of(p) - 1)); });
  };
  const Func down = padded_rows<float>(vertical, width_of(p), 1, 1);
  Func result;
  result(x, y) = smooth([&](int offset) { return down(2 * x + offset, y); }) * (1.0F / 64);
  row_by_row(down, result.vectorize(x, lanes_of<float>()));
  return compile_with_halide(result, dense(p.out(), p.size[1] / 2, p.size[0] / 2));
}

Run up_pipeline(Problem& p, int /*threads*/) {
  const auto coarse = dense(p.in(0), p.size[1], p.size[0]);
  const auto vertical = [&](const Expr& i) {
    const Expr second = clamp(y / 2 - 1 + 2 * (y % 2), 0, height_of(p) - 1);
    return 0.75F * coarse(i, y / 2) + 0.25F * coarse(i, second);
  };
  const Func down = padded_rows<float>(vertical, width_of(p), 1, 1);
  Func result;
  result(c, x, y) = 0.75F * down(x, y) + 0.25F * down(x - 1 + 2 * c, y);
  across_pixels(result, lanes_of<float>());
  row_by_row(down, result);
  return compile_with_halide(result, dense(p.out(), 2, p.size[1], 2 * p.size[0]));
}

Run multiply_pipeline(Problem& p, int /*threads*/) {
  const auto a = dense(p.in(0), 2, p.size[0]);
  const auto b = dense(p.in(1), 2, p.size[0]);
  Func result;
  result(c, x) =
      mux(c, {a(0, x) * b(0, x) - a(1, x) * b(1, x), a(0, x) * b(1, x) + a(1, x) * b(0, x)});
  across_pixels(result, lanes_of<float>());
  return compile_with_halide(result, dense(p.out(), 2, p.size[0]));
}

/// Deinterleaves a block, and filters it with eight vectors of accumulators.
Run fir_pipeline(Problem& p, int /*threads*/) {
  const auto samples = dense(p.in(0), 2, p.size[0] + fir_taps - 1);
  const auto taps = dense(p.in(1), 2, fir_taps);
  const RDom tap(0, fir_taps);
  Func planes;
  planes(x, c) = samples(c, x);
  Func sums;
  sums(x, c) = 0.0F;
  sums(x, c) = sums(x, c) + planes(x + tap, 0) * taps(c, tap) +
               planes(x + tap, 1) * mux(c, {-taps(1, tap), taps(0, tap)});
  Func result;
  result(c, x) = sums(x, c);

  const int lanes = lanes_of<float>();
  const Var block;
  const Var tile;
  result.split(x, block, x, 512).split(x, tile, x, 4 * lanes);
  across_pixels(result, lanes);
  across_pixels(planes.compute_at(result, block).reorder(c, x), lanes);
  sums.compute_at(result, tile).vectorize(x, lanes).unroll(x).unroll(c);
  sums.update().reorder(x, c, tap).vectorize(x, lanes).unroll(x).unroll(c);
  return compile_with_halide(result, dense(p.out(), 2, p.size[0]));
}

/// The same way as Weft's plan: the samples stay interleaved, and taps share their loads.
Run interleaved_fir_pipeline(Problem& p, int /*threads*/) {
  const auto samples = dense(p.in(0), 2 * (p.size[0] + fir_taps - 1));
  const auto taps = dense(p.in(1), 2, fir_taps);
  const int lanes = lanes_of<float>();
  const RDom tap(0, 2 * fir_taps / lanes, 0, lanes / 2);
  const Expr position = tap.x * (lanes / 2) + tap.y;
  Func sums;
  sums(x, c) += samples(x + 2 * position) * taps(c, position);
  Func result;
  result(c, x) = sums(2 * x + c, 0) + mux(c, {-sums(2 * x + 1, 1), sums(2 * x, 1)});

  const Var tile;
  across_pixels(result.split(x, tile, x, 2 * lanes), lanes);
  sums.compute_at(result, tile).vectorize(x, lanes).unroll(x).unroll(c);
  sums.update().reorder(x, c, tap.x, tap.y).vectorize(x, lanes).unroll(x).unroll(c).unroll(tap.x);
  return compile_with_halide(result.unroll(x), dense(p.out(), 2, p.size[0]));
}

}  // namespace

void enter_halide() {
  note_version("halide", halide_version());
  enter("grey", "halide", grey_pipeline);
  enter("planar", "halide", planar_pipeline);
  enter("nv12", "halide", nv12_pipeline);
  enter("blend", "halide", blend_pipeline);
  enter("lookup", "halide", lookup_pipeline);
  enter("gaussian", "halide", gaussian_pipeline);
  enter("sobel", "halide", sobel_pipeline);
  enter("resize", "halide", resize_pipeline);
  enter("pyramid_down", "halide", down_pipeline);
  enter("pyramid_up", "halide", up_pipeline);
  enter("complex_multiply", "halide", multiply_pipeline);
  enter("complex_fir", "halide", fir_pipeline);
  enter("complex_fir", "halide_pairs", interleaved_fir_pipeline);
}

}  // namespace contest::pixels
