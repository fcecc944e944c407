// Halide, with schedules of ours for fixed shapes, compiled before the timing.
#include <cstdint>
#include <cstdlib>

#include <Halide.h>

#include "contest.hpp"
#include "peers/halide_jit.hpp"

namespace contest {
namespace {

using Halide::Expr;
using Halide::Func;
using Halide::Var;

Halide::Buffer<float> image(float* data, std::int64_t rows, std::int64_t columns) {
  return Halide::Buffer<float>(data, static_cast<int>(columns), static_cast<int>(rows));
}

int lanes() { return halide_target().natural_vector_size<float>(); }

/// Strips of rows, down which each producer slides.
void slide(Func result, std::initializer_list<Func> producers, int threads) {
  const Var x = result.args()[0];
  const Var y = result.args()[1];
  const Var row;
  result.split(y, y, row, 64).vectorize(x, lanes());
  if (threads > 1) {
    result.parallel(y);
  }
  for (Func producer : producers) {
    producer.store_at(result, y).compute_at(result, row).vectorize(x, lanes());
  }
}

/// Tiles of 6 rows, from panels of B that each task packs.
Run gemm(Problem& p, int threads) {
  const auto a = image(p.in(0), p.size[0], p.size[2]);
  const auto b = image(p.in(1), p.size[2], p.size[1]);
  const int width = lanes() * (lanes() > 8 ? 4 : 2);
  const Var x;
  const Var y;
  const Var panel;
  const Var column;
  const Var row;
  const Halide::RDom k(0, b.height());
  Func panels;
  Func product;
  Func result;
  panels(column, y, panel) = b(min(panel * width + column, b.width() - 1), y);
  product(x, y) += a(k, min(y, a.height() - 1)) * panels(x % width, k, x / width);
  result(x, y) = product(x, y);

  const Var block;
  result.tile(x, y, column, row, width, 6, Halide::TailStrategy::GuardWithIf)
      .split(x, block, x, 128 / width, Halide::TailStrategy::GuardWithIf)
      .reorder(column, row, x, y, block)
      .vectorize(column, lanes())
      .unroll(row);
  if (threads > 1) {
    result.parallel(block);
  }
  panels.compute_at(result, block).vectorize(column, lanes());
  product.compute_at(result, x).bound_extent(x, width).bound_extent(y, 6).align_bounds(x, width);
  product.vectorize(x, lanes()).unroll(x).unroll(y);
  product.update().reorder(x, y, k).vectorize(x, lanes()).unroll(x).unroll(y);
  return compile_with_halide(result, image(p.out(), p.size[0], p.size[1]));
}

Run blur(Problem& p, int threads) {
  const auto in = image(p.in(0), p.size[0] + 2, p.size[1] + 2);
  const Var x;
  const Var y;
  const Func across;
  const Func down;
  across(x, y) = in(x, y) + in(x + 1, y) + in(x + 2, y);
  down(x, y) = across(x, y) + across(x, y + 1) + across(x, y + 2);
  slide(down, {across}, threads);
  return compile_with_halide(down, image(p.out(), p.size[0], p.size[1]));
}

Run harris(Problem& p, int threads) {
  const auto in = image(p.in(0), p.size[0] + 4, p.size[1] + 4);
  const Var x;
  const Var y;
  const auto across = [&](int row) { return in(x + 2, y + row) - in(x, y + row); };
  const auto down = [&](int column) { return in(x + column, y + 2) - in(x + column, y); };
  Func dx;
  const Func dy;
  dx(x, y) = (across(0) + across(1) * 2 + across(2)) * (1.0F / 12);
  dy(x, y) = (down(0) + down(1) * 2 + down(2)) * (1.0F / 12);
  const auto boxed = [&](const Func& a, const Func& b) {
    Expr total = a(x, y) * b(x, y);
    for (int tap = 1; tap < 9; ++tap) {
      total += a(x + tap % 3, y + tap / 3) * b(x + tap % 3, y + tap / 3);
    }
    return total;
  };
  const Expr xx = boxed(dx, dx);
  const Expr yy = boxed(dy, dy);
  const Expr xy = boxed(dx, dy);
  const Func response;
  response(x, y) = xx * yy - xy * xy - 0.04F * (xx + yy) * (xx + yy);
  slide(response, {dx, dy}, threads);
  dx.compute_with(dy, x);
  return compile_with_halide(response, image(p.out(), p.size[0], p.size[1]));
}

}  // namespace

void enter_halide() {
  note_version("halide", halide_version());
  setenv("HL_NUM_THREADS", "2", 1);
  enter("gemm", "halide", gemm);
  enter("blur", "halide", blur);
  enter("harris", "halide", harris);
}

}  // namespace contest
