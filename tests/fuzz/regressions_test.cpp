// Programs that the fuzzer has found, made small.
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include <weft/lower/optimize/common_subexpressions.hpp>
#include <weft/plan.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;
using harness::Lowered;

namespace {

constexpr auto H = dim("H");
constexpr auto W = dim("W");
constexpr auto A = placeholder<float>("A", H, W);
constexpr auto I = placeholder<int>("I", H, W);

}  // namespace

TEST_CASE("a prefetch at an index from data stays within its tensor") {
  const auto B = compute("B", shape(H, W), [](auto y, auto x) {
    const auto column = cast<IndexType>(I(y, x));
    return select(0 <= column && column < W, A(y, column), 0);
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, I, B);
    s[B].prefetch(A, s[B].axis(0));
  });
  CHECK(lowered.text().find("268435456") == std::string::npos);
  CHECK(lowered.is_right({{"H", 3}, {"W", 5}}));
}

TEST_CASE("the checks of a call can have 16-bit floats and maths functions") {
  const auto alpha = scalar<float>("alpha");
  const auto B = compute("B", shape(2), [&](auto) {
    return select(signbit(cast<bfloat16>(rsqrt(alpha))), 1, A(0, 0));
  });
  const Lowered lowered([&](Schedule& s) { s.args(A, B, alpha); });
  CHECK(lowered.agrees(jit(lowered.function(), harness::jit_options()),
                       {{"H", 1}, {"W", 1}, {"alpha", 4}}));
}

TEST_CASE("a fact that bounds a quotient by itself is not followed for ever") {
  const auto B = compute("B", shape(H, W), [](auto y, auto x) { return I(y, x) + 1; });
  const auto C = compute("C", shape(H, W),
                         [&](auto y, auto x) { return select(floormod(x, 2) == 0, B(y, x), 2); });
  const Lowered lowered([&](Schedule& s) {
    s.args(I, C);
    s[B].set_store_predicate([](auto, auto x) { return floormod(x, 2) == 0; });
    s[B].cache_read(I, layout(blocks_of(1, 2), in_block(1), 0)).compute_at(B, s[B].axis(0));
  });
  CHECK(lowered.is_right({{"H", 2}, {"W", 9}}));
}

TEST_CASE("the bounds checks of two buffers with one name survive saving") {
  const auto B = compute("B", shape(H, W), [](auto y, auto x) { return A(y, x) + 1; });
  const Module module = lower([&](Schedule& s) {
    s.args(A, B);
    s.options().check_bounds = true;
    s[B].cache_write(s[B].axis(1));
    s.specialize(H < 4, [] {});
  });
  CHECK(to_json(module_from_json(to_json(module))) == to_json(module));
}

TEST_CASE("a fold reloads no total for the padding of its accumulator") {
  const auto k = reduce_axis("k", H);
  const auto B = compute("B", shape(W), [&](auto x) {
    return fold([](auto total, auto term) { return total * 3 - term; }, 1, I(k, x), k);
  });
  const Lowered lowered([&](Schedule& s) {
    s.args(I, B);
    const auto [outer, inner] = s[B].split(s[B].axis(0), 2);
    s[B].reorder(s[B].reduce_axis(0), outer, inner).cache_write(s[B].reduce_axis(0)).unroll(inner);
  });
  CHECK(lowered.is_right({{"H", 2}, {"W", 3}}));
}

TEST_CASE("the functions of a typed intrinsic can be generic lambdas") {
  const auto a = placeholder<float>("a", 2);
  const auto r = reduce_axis("r", 2);
  const auto pair = tensor_intrinsic(
      "pair", compute("c", shape(), [&] { return sum(a(r), r); }), std::tuple(a),
      [](auto total) { total() = 0; }, [](auto in, auto total) { total() += in(0) + in(1); });
  const auto k = reduce_axis("k", W);
  const auto B = compute("B", shape(H), [&](auto y) { return sum(A(y, k), k); });
  const Lowered lowered([&](Schedule& s) {
    s.args(A, B);
    s[B].tensorize(s[B].split(k, 2)[1], pair);
  });
  CHECK(lowered.is_right({{"H", 2}, {"W", 5}}));
}

TEST_CASE("an allocation goes when a pass leaves nothing inside it") {
  const auto B = compute("B", shape(1, 1, 3), [](auto, auto, auto) { return cast<long>(1); });
  const auto C = compute("C", shape(1), [&](auto) { return B(0, 0, 0); });
  const Module module = lower([&](Schedule& s) {
    s.args(C);
    const auto [rest, single] = s[B].split(s[B].split(s[B].axis(1), 1)[0], nparts(3));
    const auto [outer, inner] = s[B].split(rest, 2, Tail::shift_inwards);
    s[B].fuse(inner, single);
    s[B].cache_write(outer);
  });
  CHECK(structural_equal(module_from_json(to_json(module)), module));
}

TEST_CASE("arithmetic after a bit operation on an index cannot overflow") {
  const harness::Lowered lowered([](weft::Schedule& s) {
    const auto count = weft::dim("count");
    const auto x = weft::placeholder<float>("x", count);
    s.args(x, weft::compute("out", weft::shape(count),
                            [=](auto i) { return x(weft::clamp((i ^ 1) + 2, 0, count - 1)); }));
  });
  CHECK(lowered.is_right({{"count", 7}}));
}

TEST_CASE("a shared value comes after the constants that it uses") {
  using namespace weft::detail;
  Program program;
  const VarId start = program.add_var({.name = {"start"}});
  const VarId first = program.add_var({.name = {"first"}, .type = Type::float32});
  const VarId second = program.add_var({.name = {"second"}, .type = Type::float32});
  const BufferId buffer = program.add_buffer({.name = {"x"}});
  const ExprId element = program.load(buffer, {program.use(start)});
  const ExprId square = mul(program, element, element);
  StmtId body = program.store(element, add(program, program.use(first), program.use(second)));
  body = program.let(second, sub(program, square, element), body);
  body = program.let(first, add(program, square, element), body);
  const StmtNode& outer =
      program[eliminate_common_subexpressions(program, program.let(start, program.index(1), body))];
  CHECK(outer.var == start);
  CHECK(program[program[outer.body()].var].name.view() == "common");
}

TEST_CASE("a GPU's tile has a constant size when both of its ends are clamped") {
  const auto plan = [](Schedule& s) {
    const auto H = dim("H");
    const auto W = dim("W");
    const auto I = placeholder<int>("I", shape(H, W));
    const auto first = compute("first", shape(2, W, 3), [](auto, auto, auto) { return 1.0; });
    const auto state = placeholder<double>("state", shape(H + 2, W, 3));
    const auto any = compute("any", shape(H + 2, W, 3), [&](auto, auto j, auto c) {
      const auto k = reduce_axis("k", 0, W);
      const auto term = cast<long>(with_border(I, Border::constant, 1)(k, j - 1));
      return cast<double>(reduce_any(cast<long>(state(0, k, c)) + term < 4, k));
    });
    const auto next =
        compute("next", shape(H + 2, W, 3), [&](auto t, auto j, auto c) { return any(t, j, c); });
    const auto steps = scan("steps", first, next, state);
    s.args(I, compute("out", shape(H, W), [&](auto, auto j) {
             const auto k = reduce_axis("k", 0, 0);
             return sum(cast<int>(steps(0, 0, j)), k);
           }));
    auto_schedule(s);
  };
  CHECK_THAT(to_string(lower(plan, gpu::cuda(90))), says("I.cache"));
}

TEST_CASE("a producer keeps its constant extent when its consumer fuses and splits") {
  const auto plan = [](Schedule& s) {
    const auto W = dim("W");
    const auto first = compute("first", shape(2, W), [](auto, auto) { return 1; });
    const auto state = placeholder<int>("state", shape(2, W));
    const auto next = compute("next", shape(2, W), [](auto, auto) { return 1; });
    s.args(scan("steps", first, next, state));
    const Axis rows = s[first].split(s[first].axis(0), nparts(1), Tail::shift_inwards)[1];
    s[first].bind(s[first].split(rows, 2)[1], gpu::block_x);
    auto_schedule(s);
  };
  CHECK_THAT(to_string(lower(plan, gpu::cuda(90))), says("block_x < 2:\n    for j < W:"));
}

TEST_CASE("a tile of long rows takes no more shared memory than its tensor has rows") {
  const auto plan = [](Schedule& s) {
    const auto H = dim("H");
    const auto W = dim("W");
    const auto ones = compute("ones", shape(H, W), [](auto, auto) { return 1.0F; });
    const auto out = compute("out", shape(H, W), [&](auto i, auto j) { return ones(i, j); });
    s.args(out);
    const auto [block, row] = s[out].split(s[out].axis(0), 256);
    s[out].bind(block, gpu::block_x).bind(row, gpu::thread_x);
    s[ones].compute_at(s[out], block).set_scope(MemoryScope::shared);
  };
  std::vector<float> out(std::size_t{2} * 300);  // 256 such rows would not fit.
  interpret(plan, gpu::cuda(90))(view(out, 2, 300));
  CHECK(out == std::vector<float>(out.size(), 1));
}

TEST_CASE("a copy that a padded tile overruns has a finite size, however intricate its bounds") {
  const auto plan = [](Schedule& s) {
    const auto H = dim("H");
    const auto W = dim("W");
    const auto X = placeholder<double>("X", shape(H, W));
    const auto pair = compute("pair", shape(W, H, 3), [&](auto j, auto i, auto) {
      const auto k = reduce_axis("k", 0, 0);
      const auto left = select(j >= 1, cast<std::uint16_t>(X(j - 1, 0)), cast<std::uint16_t>(1));
      return std::tuple(cast<std::uint16_t>(reduce_max(cast<float>(X(i, j)), k)) - left,
                        cast<std::uint64_t>(X(i, 0)));
    });
    const auto out = compute("out", shape(H, W), [&](auto i, auto j) {
      return cast<double>(with_border(std::get<1>(pair), Border::mirror)(j, i, 0));
    });
    s.args(X, out);
    const auto [pairs, in_pair] = s[out].split(s[out].fuse(s[out].axis(0), s[out].axis(1)), 2);
    const auto tiles = s[out].tile(pairs, in_pair, 2, 1);
    const auto [rounds, thread] = s[out].split(tiles[0], 2);
    const Axis outer = s[out].bind(thread, gpu::thread_x).split(rounds, 2)[0];
    const Stage<> inner = s.stage("pair").compute_at(s[out], tiles[2]);
    inner.split(inner.axis(0), 2);
    inner.bind(inner.split(inner.axis(1), 2)[1], gpu::thread_x);
    const Stage<> copy = inner.cache_read(s[X], layout(1, 0)).compute_at(s[out], outer);
    copy.bind(copy.split(copy.axis(1), 1)[1], gpu::thread_x);
  };
  const std::vector<double> x{1, 2, 3, 4, 5, 6};
  std::vector<double> out(x.size());
  interpret(plan, gpu::cuda(90))(view(x, 3, 2), view(out, 3, 2));
  CHECK(out == std::vector<double>{1, 1, 3, 3, 5, 5});
}

TEST_CASE("an axis of a static tensor can be unrolled, however intricate its region") {
  const auto plan = [](Schedule& s) {
    const auto H = dim("H");
    const auto X = placeholder<double>("X", shape(H, dim("W")));
    const auto corner = compute("corner", shape(3, 3), [&](auto i, auto j) {
      return cast<std::uint8_t>(X(j, 0)) + cast<std::uint8_t>(i);
    });
    const auto wide =
        compute("wide", shape(3, H + 2), [&](auto i, auto j) { return corner(i, min(i + j, 1)); });
    const auto out = compute("out", shape(H), [&](auto i) { return wide(0, 0) + wide(1, i + 2); });
    s.args(X, out);
    const Axis blocks = s[wide].split(s[wide].axis(1), 16)[0];
    s[wide].fuse(s[wide].axis(0), blocks);
    s[corner].unroll(s[corner].axis(0));
  };
  const std::vector<double> x{1, 20, 3};
  std::vector<std::uint8_t> out(x.size());
  interpret(plan)(view(x, 3, 1), view(out, 3));
  CHECK(out == std::vector<std::uint8_t>(3, 22));
}

TEST_CASE("maths functions with a slow path run on vectors of two floats") {
  const auto plan = [](Schedule& s) {
    const auto x = placeholder<float>("x", 2);
    const auto out =
        compute("out", x.shape(), [&](auto i) { return cast<double>(pow(x(i), x(i))); });
    s.args(x, out);
    s[out].vectorize(s[out].axis(0));
  };
  const std::vector<float> x{2, -2};
  std::vector<double> out(x.size());
  const Module module = lower(plan, cpu::sse4());
  CHECK_NOTHROW(verify(module));
  interpret(module)(view(x, 2), view(out, 2));
  CHECK(out == std::vector<double>{4, 0.25});
}

TEST_CASE("masked partial results whose number is not constant touch only their own lanes") {
  const int window = GENERATE(3, 1000);
  const auto plan = [&](Schedule& s) {
    const auto H = dim("H");
    const auto x = placeholder<double>("x", H);
    const auto out = compute("out", shape(H), [&](auto i) {
      const auto k = reduce_axis("k", max(i - window, 0), i);
      return sum(x(k), k);
    });
    s.args(x, out);
    const auto partial = s[out].rfactor(s[out].reduce_axis(0), 1);
    partial.split(partial.axis(0), 1, Tail::masked);
    partial.vectorize(partial.axis(1));
  };
  const std::vector<double> x{5, 7};
  std::vector<double> out(x.size());
  interpret(plan, cpu::avx512())(view(x, 2), view(out, 2));
  CHECK(out == std::vector<double>{0, 5});
}

TEST_CASE("a window may hold the padding of scratch, where its offset has a let of its own") {
  const auto plan = [](Schedule& s) {
    const auto in = placeholder<std::uint8_t>("in", dim("b"), dim("m"), dim("n"), 2);
    const auto copy =
        compute("copy", in.shape(), [&](auto t, auto y, auto x, auto c) { return in(t, y, x, c); });
    const auto out = compute("out", in.shape(), [&](auto t, auto y, auto x, auto c) {
      return copy(t, y, dim("n") - 1 - x, c) + copy(max(t - 1, 0), y, x, c);
    });
    s.args(in, out);
    s[copy].storage_align(s[copy].axis(2), 8, 1);
    s[out].vectorize(s[out].axis(2)).unroll(s[out].axis(3));
  };
  const std::vector<std::uint8_t> in(74, 3);
  std::vector<std::uint8_t> out(in.size());
  interpret(plan, cpu::avx2())(view(in, 1, 1, 37, 2), view(out, 1, 1, 37, 2));
  CHECK(out == std::vector<std::uint8_t>(in.size(), 6));
}

TEST_CASE("the first fill of a double buffer waits for a barrier, although nothing reads it") {
  const auto plan = [](Schedule& s) {
    const auto in = placeholder<float>("in", dim("n"));
    const auto out = compute("out", in.shape(), [&](auto) {
      const auto k = reduce_axis("k", 2);
      const auto r = reduce_axis("r", 3);
      return argmax(in(0), k, r, where(cast<IndexType>(0) == cast<IndexType>(8)));
    });
    s.args(in, out);
    const auto stage = s.stage("out");
    const Axis single = stage.split(stage.reduce_axis(0), 1)[1];
    stage.split(stage.reduce_axis(1), 2);
    const auto partial = stage.rfactor(single, 0);
    partial.bind(partial.split(partial.reduce_axis(0), 33)[1], gpu::thread_y);
    const auto cache = partial.cache_read(s.stage("in"));
    cache.compute_at(partial, partial.reduce_axis(2));
    cache.double_buffer();
    cache.set_scope(MemoryScope::warp);
    stage.bind(gpu::thread_x);
  };
  const std::vector<float> in{1, 2, 3};
  std::vector<std::int64_t> out(in.size());
  interpret(plan, gpu::cuda())(view(in, 3), view(out, 3));
  CHECK(out == std::vector<std::int64_t>(3, -1));
}
