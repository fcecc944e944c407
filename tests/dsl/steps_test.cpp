// A schedule written with `|` is the schedule written with calls.
#include <weft/dsl/steps.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;
using namespace weft::steps;

namespace {

constexpr auto io = label("io");
constexpr auto ii = label("ii");
constexpr auto jo = label("jo");
constexpr auto ji = label("ji");
constexpr auto tiles = label("tiles");

bool same_program(const AnyPlan& a, const AnyPlan& b) {
  return structural_equal(lower(a, cpu::avx2()), lower(b, cpu::avx2()));
}

}  // namespace

TEST_CASE("steps that shape and place loops") {
  constexpr auto tiled = tile(axis<0>, axis<1>, 4, 16, io, jo, ii, ji) | fuse(io, jo, tiles);
  constexpr auto steps = args(A, R) | on(R, tiled | parallel(tiles) | unroll(ii) | vectorize(ji)) |
                         on(Q, compute_inline()) | on(P, compute_at(R, tiles));
  const auto calls = [](int width) {
    return [=](Schedule& s) {
      s.args(A, R);
      const auto [i, j] = s[R].axes();
      const auto [outer_i, outer_j, inner_i, inner_j] = s[R].tile(i, j, 4, width);
      const Axis both = s[R].fuse(outer_i, outer_j);
      s[R].parallel(both).unroll(inner_i).vectorize(inner_j);
      s[Q].compute_inline();
      s[P].compute_at(s[R], both);
    };
  };
  CHECK(same_program(steps, calls(16)));
  CHECK_FALSE(same_program(steps, calls(8)));
  CHECK(same_program(args(A, R) | on(Q, compute_inline() | compute_root()), args(A, R)));
}

TEST_CASE("steps that cache") {
  CHECK(same_program(args(A, P) | on(P, cache_read(A, layout(1, 0))), [](Schedule& s) {
    s.args(A, P);
    s[P].cache_read(A, layout(1, 0));
  }));

  constexpr auto packing = layout(blocks_of(0, 8), 1, in_block(0));
  constexpr auto steps =
      args(A, S) |
      on(S, split(axis<0>, 8, io, ii) | split(reduction_axis<0>, nparts(2), jo, ji) |
                reorder(io, jo, ji, ii) | vectorize(ii) | cache_write(jo) |
                cache_read(P, packing, compute_at(S, io) | rename(axis<2>, ii) | unroll(ii))) |
      on(P, cache_read(A, cache_write()));
  CHECK(same_program(steps, [&](Schedule& s) {
    s.args(A, S);
    const auto [outer_i, inner_i] = s[S].split(s[S].axis(0), 8);
    const auto [outer_k, inner_k] = s[S].split(k, nparts(2));
    s[S].reorder(outer_i, outer_k, inner_k, inner_i).vectorize(inner_i).cache_write(outer_k);
    const auto packed = s[S].cache_read(P, packing);
    packed.compute_at(s[S], outer_i).unroll(packed.axis(2));
    s[P].cache_read(A).cache_write();
  }));
  CHECK(harness::Lowered(steps).is_right({{"m", 13}, {"n", 5}}));
}

TEST_CASE("each setting has a step that makes its call") {
  const auto steps =
      args(A, S) |
      on(S, split(axis<0>, n, io, ii, Tail::shift_inwards) | pragma(io, "note") | non_temporal() |
                non_temporal_if(m > 2) | specialize(m > n) |
                rfactor(k, 1,
                        set_scope(MemoryScope::global) | storage_align(axis<0>, 4, 1) |
                            transform_layout(layout(1, 0)) | compute_at(S, ii) | store_at(S, io))) |
      specialize(n == 1, on(P, compute_at(S, ii) | double_buffer())) |
      on(P, store_root() | prefetch(A, axis<0>, 2));
  const AnyPlan calls = [](Schedule& s) {
    s.args(A, S);
    const auto [outer, inner] = s[S].split(s[S].axis(0), n, Tail::shift_inwards);
    s[S].pragma(outer, "note").non_temporal().non_temporal_if(m > 2).specialize(m > n);
    const Stage<2> partial = s[S].rfactor(k, 1).set_scope(MemoryScope::global);
    partial.storage_align(partial.axis(0), 4, 1)
        .transform_layout(layout(1, 0))
        .compute_at(S, inner)
        .store_at(S, outer);
    s.specialize(n == 1, [&, loop = inner] { s[P].compute_at(S, loop).double_buffer(); });
    s[P].store_root().prefetch(A, s[P].axis(0), 2);
  };
  CHECK(same_program(steps, calls));
  CHECK(harness::Lowered(calls).is_right({{"m", 7}, {"n", 3}}));
}
