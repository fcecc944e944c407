// What the cost model makes `auto_schedule` choose for pixels, short rows and resampling.
#include "autoschedule/choices.hpp"

#include <cstdint>
#include <string>

using namespace choices;

TEST_CASE("channels that each do the same are one run with their pixels") {
  const auto eroded = compute("eroded", rgb.shape(), [](auto y, auto x, auto c) {
    const auto clamped = with_border(rgb, Border::clamp);
    return min(clamped(y, x - 1, c), clamped(y, x + 1, c));
  });
  CHECK_THAT(schedule_of(rgb, eroded), says("fuse(eroded_stage.axis(1), eroded_stage.axis(2))"));
}

TEST_CASE("planes that come from interleaved pixels are computed together") {
  const auto planes = compute("planes", shape(3, h, w),
                              [](auto c, auto y, auto x) { return cast<float>(rgb(y, x, c)); });
  CHECK_THAT(schedule_of(rgb, planes),
             says(".unroll(planes_stage_1.axis(0))") && says(".vectorize(planes_stage_1.axis(2))"));
}

TEST_CASE("a dim with no estimate gets a variant for short rows, and one with an estimate none") {
  const auto row_sums = [](const auto& width) {
    const auto rows = placeholder<float>("rows", h, width);
    return schedule_of(rows, ops::sum(rows, 1));
  };
  CHECK_THAT(row_sums(w), says("specialize") && says("rfactor"));
  CHECK_THAT(row_sums(w.about(3)), !says("specialize") && !says("rfactor"));
  CHECK_THAT(row_sums(w.about(3000)), !says("specialize") && says("rfactor"));
  CHECK_THAT(harness::refusal([](Schedule& s) {
               s.args(s.builder().placeholder("x", DataType::float32, {s.builder().dim("n", -3)}));
             }),
             says("the dim n is said to be about -3"));
  CHECK_THAT(harness::refusal([](Schedule& s) { s.builder().dim("n", std::int64_t{1} << 62); }),
             says("from 1 to 2^48"));
}

TEST_CASE("a producer slides under an upsampling, and under a wide stencil") {
  const auto costly =
      compute("costly", grey.shape(), [](auto y, auto x) { return floor(sqrt(abs(grey(y, x)))); });
  const auto clamped = with_border(costly, Border::clamp);
  const auto doubled = compute("doubled", shape(2 * h, w), [&](auto y, auto x) {
    return clamped(y / 2, x) + clamped(y / 2 + y % 2 * 2 - 1, x);
  });
  const auto tap = reduce_axis("tap", 17);
  const auto blurred = compute("blurred", grey.shape(),
                               [&](auto y, auto x) { return sum(clamped(y + tap - 8, x), tap); });
  CHECK_THAT(schedule_of(grey, doubled), says("costly_stage.store_at("));
  CHECK_THAT(schedule_of(grey, blurred), says("costly_stage.store_at("));
}

TEST_CASE("a producer that is read with periodic borders stays at the root") {
  const auto costly =
      compute("costly", grey.shape(), [](auto y, auto x) { return floor(sqrt(abs(grey(y, x)))); });
  const auto around = compute("around", grey.shape(), [&](auto y, auto x) {
    const auto wrapped = with_border(costly, Border::wrap);
    return wrapped(y - 1, x) + wrapped(y, x) + wrapped(y + 1, x);
  });
  CHECK_THAT(schedule_of(grey, around), !says("compute_at") && !says("compute_inline"));
}

TEST_CASE("estimates saturate in a tensor of many dims") {
  constexpr auto plan = [](Schedule& s) {
    const auto in = placeholder<float>("in", dim("a"), dim("b"), dim("c"), dim("d"), dim("e"),
                                       dim("f"), dim("g"), dim("h"));
    s.args(in, compute("out", in.shape(), [&](auto... at) { return in(at...) + 1; }));
    auto_schedule(s);
  };
  CHECK(Lowered(plan).is_right(
      {{"a", 2}, {"b", 1}, {"c", 2}, {"d", 1}, {"e", 1}, {"f", 2}, {"g", 1}, {"h", 3}}));
}

TEST_CASE("planes share a producer that is computed a row at a time") {
  const auto planes = placeholder<float>("planes", 3, h, w.about(1000));
  const auto mask = compute("mask", grey.shape(), [&](auto y, auto x) {
    return floor(sqrt(abs(planes(0, y, x) + planes(1, y, x) + planes(2, y, x))));
  });
  const auto masked = compute("masked", planes.shape(), [&](auto c, auto y, auto x) {
    const auto clamped = with_border(mask, Border::clamp);
    return planes(c, y, x) * (clamped(y - 1, x) + clamped(y + 1, x));
  });
  CHECK_THAT(schedule_of(planes, masked), says("mask_stage.compute_at("));
}

TEST_CASE("rows whose windows would outgrow L2 are cut into tiles") {
  const auto wide = placeholder<float>("wide", h, w.about(200000));
  const auto costly =
      compute("costly", wide.shape(), [&](auto y, auto x) { return floor(sqrt(abs(wide(y, x)))); });
  const auto around = compute("around", wide.shape(), [&](auto y, auto x) {
    const auto clamped = with_border(costly, Border::clamp);
    return clamped(y - 1, x - 1) + clamped(y, x) + clamped(y + 1, x + 1) + clamped(y + 1, x - 1);
  });
  const AnyPlan plan = [&](Schedule& s) {
    s.args(wide, around);
    auto_schedule(s);
  };
  CHECK(Lowered(plan).is_right({{"h", 5}, {"w", 301}}));
  const StageReport stage = explain(plan, cpu::avx2()).stages[0];
  CHECK(stage.name == "costly");
  CHECK(stage.scratch_bytes > 0);
  CHECK(stage.scratch_bytes < 32768);
  CHECK(stage.evaluations < 1.2);
}

TEST_CASE("a costly table that an image indexes is computed once") {
  const auto curve = compute("curve", shape(256), [](auto i) {
    return floor(16 * sqrt(cast<float>(i)) + exp(cast<float>(i) * 0));
  });
  const auto toned = compute("toned", rgb.shape(), [&](auto y, auto x, auto c) {
    return curve(cast<IndexType>(rgb(y, x, c)));
  });
  CHECK_THAT(schedule_of(rgb, toned), !says("compute_inline") && !says("compute_at"));
}

TEST_CASE("a table of positions that divides by a dim is computed once") {
  const auto source =
      compute("source", shape(w), [](auto x) { return cast<std::int32_t>(x * h / w); });
  const auto picked = compute("picked", rgb.shape(), [&](auto y, auto x, auto c) {
    return rgb(y, clamp(cast<IndexType>(source(x)), 0, w - 1), c);
  });
  CHECK_THAT(schedule_of(rgb, picked), !says("source_stage.compute_inline"));
}

TEST_CASE("ragged rows that are all treated alike are one run") {
  const auto rows = placeholder<float>("rows", h, w.about(501));
  const auto doubled = compute("doubled", rows * 2);
  const auto ramped =
      compute("ramped", rows.shape(), [&](auto y, auto x) { return rows(y, x) + cast<float>(x); });
  CHECK_THAT(schedule_of(rows, doubled),
             says("fuse(doubled_stage.axis(0), doubled_stage.axis(1))"));
  CHECK_THAT(schedule_of(rows, ramped), !says("fuse(ramped_stage.axis(0), "));
}

TEST_CASE("short rows of pixels are joined, with their channels unrolled") {
  const auto pixels = placeholder<float>("pixels", h, 5, 3);
  const auto mixed = compute("mixed", pixels.shape(), [&](auto y, auto x, auto c) {
    return select(c == 0, pixels(y, x, 0) * pixels(y, x, 1), pixels(y, x, 2) - pixels(y, x, c));
  });
  CHECK_THAT(schedule_of(pixels, mixed), says(".fuse(") && says("unroll(mixed_stage.axis(2))"));
}

TEST_CASE("a small matrix that is whole vectors is transposed by shuffles") {
  const auto matrices = placeholder<float>("matrices", h, 4, 4);
  const auto turned = compute("turned", matrices.shape(),
                              [&](auto i, auto r, auto c) { return matrices(i, c, r); });
  CHECK_THAT(schedule_of(matrices, turned), says(".fuse(") && says(".vectorize("));
}

TEST_CASE("a product is inlined into a stencil that loads its factors anyway") {
  const auto image = placeholder<float>("image", h + 3, w + 3);
  const auto slope = [&](const char* name, int down) {
    return compute(name, shape(h + 2, w + 2), [=](auto y, auto x) {
      return exp(image(y + down, x + 1 - down) - image(y, x));
    });
  };
  const auto box_of_product = [](const std::string& name, const auto& a, const auto& b) {
    const auto product =
        compute(name, a.shape(), [=](auto y, auto x) { return a(y, x) * b(y, x); });
    return compute(name + ".box", shape(h, w), [=](auto y, auto x) {
      const auto row = [=](int i) {
        return product(y + i, x) + product(y + i, x + 1) + product(y + i, x + 2);
      };
      return row(0) + row(1) + row(2);
    });
  };
  const auto dx = slope("dx", 0);
  const auto dy = slope("dy", 1);
  const auto total =
      box_of_product("xx", dx, dx) + box_of_product("yy", dy, dy) + box_of_product("xy", dx, dy);
  const Lowered lowered([&](Schedule& s) {
    s.args(image, total);
    auto_schedule(s);
  });
  CHECK_THAT(lowered.text(), says("allocate dx") && !says("allocate xy"));
}

TEST_CASE("a window over pixels is accepted, however small L1 is") {
  const auto tap = reduce_axis("tap", 40);
  const auto pixels = placeholder<float>("pixels", h + 39, w, 3);
  const auto blurred = compute("blurred", shape(h, w, 3), [&](auto y, auto x, auto c) {
    return sum(pixels(y + tap, x, c), tap);
  });
  Target tiny = cpu::avx2();
  tiny.l1_bytes = 16;
  const AnyPlan plan = [&](Schedule& s) {
    s.args(pixels, blurred);
    auto_schedule(s);
  };
  CHECK(Lowered(plan, tiny).is_right({{"h", 2}, {"w", 19}}));
}

TEST_CASE("channels are unrolled if a guard keeps one of them from reading too far") {
  const auto bgra = compute("bgra", shape(h, w, 4), [](auto y, auto x, auto c) {
    return select(c < 3, rgb(y, x, 2 - c), 255);
  });
  CHECK_THAT(schedule_of(rgb, bgra), says("unroll(bgra_stage.axis(2))"));
}

TEST_CASE("a constant for each channel leaves no remainder by the width") {
  const auto centred = compute("centred", rgb.shape(), [](auto y, auto x, auto c) {
    return cast<float>(rgb(y, x, c)) - select(c == 0, 123.0F, 116.0F);
  });
  CHECK_THAT(schedule_of(rgb, centred), says("vectorize") && !says("fuse(centred_stage.axis(0), "));
}

TEST_CASE("an upsampling computes its phases apart") {
  const auto doubled = compute("doubled", shape(h, 2 * w.about(1000)),
                               [](auto y, auto x) { return grey(y, x / 2) * 2; });
  CHECK_THAT(schedule_of(grey, doubled), says("split(doubled_stage.axis(1), 2)") &&
                                             says("vectorize(i1_o)") && says("unroll(i1_i)"));
}

TEST_CASE("a resampling by a fraction is unrolled by its period") {
  const auto shrunk = compute("shrunk", shape(h, w.about(1000) * 16 / 21),
                              [](auto y, auto x) { return grey(y, x * 21 / 16); });
  CHECK_THAT(schedule_of(grey, shrunk), says("split(shrunk_stage.axis(1), 16)"));
}

TEST_CASE("a stencil over channels that are a dim has a variant that fuses them") {
  const auto image = placeholder<float>("image", h + 1, 9, w);
  const auto summed = compute("summed", shape(h, 8, w), [&](auto y, auto x, auto c) {
    return image(y, x, c) + image(y + 1, x + 1, c);
  });
  CHECK_THAT(schedule_of(image, summed), says("specialize") && says("summed_stage.fuse("));
}

TEST_CASE("planes that share costly work are computed together") {
  const auto colour = placeholder<float>("colour", 3, h, w.about(1000));
  const auto scaled = compute("scaled", colour.shape(), [&](auto c, auto y, auto x) {
    return colour(c, y, x) * floor(sqrt(abs(colour(0, y, x) + colour(1, y, x))));
  });
  CHECK_THAT(schedule_of(colour, scaled), says(".unroll(scaled_stage.axis(0))"));
}

TEST_CASE("a producer is not computed by columns for a transposed reader") {
  const auto tall = placeholder<float>("tall", h, 11);
  const auto roots =
      compute("roots", tall.shape(), [&](auto y, auto x) { return floor(sqrt(abs(tall(y, x)))); });
  const auto y = reduce_axis("y", h);
  const auto squares = compute("squares", shape(11),
                               [&](auto x) { return sum(roots(y, x) * roots(h - 1 - y, x), y); });
  CHECK_THAT(schedule_of(tall, squares), !says("roots_stage.compute_at"));
}

TEST_CASE("a batch of small matrices is one run, even if their width is a dim") {
  const auto batch = placeholder<float>("batch", h, 3, w);
  const auto doubled =
      compute("doubled", batch.shape(), [&](auto i, auto y, auto x) { return batch(i, y, x) * 2; });
  CHECK_THAT(schedule_of(batch, doubled), says("fuse(doubled_stage.axis(0), i1_i2)"));
}

TEST_CASE("the coarse levels of a pyramid are not computed inside the finest") {
  const auto doubled = [](const char* name, const auto& coarse, int size) {
    return compute(name, shape(size * h, size * w), [=](auto y, auto x) {
      return floor(
          sqrt(abs(coarse(y / 2, x / 2) + coarse(min(y / 2 + 1, size / 2 * h - 1), x / 2))));
    });
  };
  const auto coarsest = placeholder<float>("coarsest", h, w);
  const auto finest = doubled("finest", doubled("fine", doubled("coarse", coarsest, 2), 4), 8);
  CHECK_THAT(schedule_of(coarsest, finest),
             says("compute_at(finest_stage") && !says("coarse_stage.compute_at(finest_stage"));
}

TEST_CASE("padding that is written with where makes no more code than with select") {
  const auto dy = reduce_axis("dy", 4);
  const auto dx = reduce_axis("dx", 4);
  const auto size_of_code = [&](const auto& reduce) {
    const auto box = compute("box", grey.shape(), [&](auto y, auto x) {
      const auto is_inside = y + dy >= 1 && y + dy <= h && x + dx >= 1 && x + dx <= w;
      return reduce(grey(y + dy - 1, x + dx - 1), is_inside);
    });
    const Lowered lowered([&](Schedule& s) {
      s.args(grey, box);
      auto_schedule(s);
    });
    CHECK(lowered.is_right({{"h", 5}, {"w", 21}}));
    return lowered.text().size();
  };
  CHECK(size_of_code([&](auto term, auto counts) { return sum(term, dy, dx, where(counts)); }) <=
        2 * size_of_code(
                [&](auto term, auto counts) { return sum(select(counts, term, 0), dy, dx); }));
}

TEST_CASE("a transposition of three axes is not cut into single rows for its reader") {
  const auto cube = placeholder<std::uint8_t>("cube", 2, 70, 80);
  const auto turned =
      compute("turned", shape(80, 2, 70), [=](auto i, auto j, auto k) { return cube(j, k, i); });
  const auto eroded = compute("eroded", shape(80, 2, 66), [=](auto i, auto j, auto k) {
    return min(min(turned(i, j, k), turned(i, j, k + 2)), turned(i, j, k + 4));
  });
  CHECK_THAT(schedule_of(cube, eroded), says("eroded_stage.unroll(i0_i_i)") && !says("compute_at"));
}

TEST_CASE("elementwise work on many dims is one run, and on a view with gaps a run for each row") {
  const auto cube = placeholder<float>("cube", dim("d"), h, w);
  const auto twice =
      compute("twice", cube.shape(), [=](auto z, auto y, auto x) { return cube(z, y, x) * 2; });
  const Lowered lowered([=](Schedule& s) {
    s.args(cube, twice);
    auto_schedule(s);
  });
  CHECK_THAT(lowered.text(), says("i0.i1.i2") && says(".row"));
  CHECK(lowered.is_right({{"d", 5}, {"h", 2}, {"w", 3}}, harness::dense));
  CHECK(lowered.is_right({{"d", 2}, {"h", 3}, {"w", 19}}));
}

TEST_CASE("a reshape of dims is one run of memory") {
  const auto plane = placeholder<float>("plane", h, w);
  const auto dense_load_in = [&](const auto& reshaped) {
    const Lowered lowered([&](Schedule& s) {
      s.args(plane, ops::relu(reshaped));
      auto_schedule(s);
    });
    for (const harness::Inputs inputs : {harness::dense, harness::Inputs{}}) {
      CHECK(lowered.is_right({{"h", 9}, {"w", 37}}, inputs));
      CHECK(lowered.is_right({{"h", 0}, {"w", 3}}, inputs));
    }
    const std::string text = lowered.text();
    const std::size_t start = text.find("plane[");
    return text.substr(start, text.find(']', start) - start);
  };
  CHECK_THAT(dense_load_in(ops::reshape(plane, shape(h * w))), says(": 8") && !says("floormod"));
  CHECK_THAT(dense_load_in(ops::reshape(plane, shape(w, h))), says(": 8") && !says("floormod"));
}

TEST_CASE("the channels of a reshaped image stay in its run") {
  CHECK_THAT(schedule_of(rgb, ops::relu(ops::reshape(rgb, shape(h * w, 3)))), says(".fuse("));
}
