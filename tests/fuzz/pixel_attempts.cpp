// Random schedules for the stages on pixels. Each vectorizes, in one of the ways that users do.
#include <utility>

#include "fuzz/generate.hpp"

namespace fuzz {
namespace {

class PixelScheduler {
 public:
  PixelScheduler(Program& program, int stage, Random& random)
      : program_(program), stage_{stage}, random_(random) {}

  /// The loops are over rows, columns and channels.
  void vectorize_pixels() {
    const bool is_last = program_.stages[stage_.stage].tensors[0].is_output;
    if (!is_last && random_.one_in(2)) {
      add({Primitive::compute_at, stage_, {stage_.stage + 1}, {0}});
    }
    int columns = 1;
    const int order = random_.below(4);
    if (order == 0) {
      add({Primitive::fuse, stage_, {}, {1, 2}});
    } else if (order == 1) {
      add({Primitive::reorder, stage_, {}, {2, 1}});
      columns = 2;
    }
    if (order != 0 && !random_.one_in(3)) {
      add({random_.one_in(6) ? Primitive::parallel : Primitive::unroll, stage_, {}, {3 - columns}});
    }
    if (random_.one_in(3)) {
      const int factor = random_.pick({2, 8, 16, 32, 64});
      add({Primitive::split, stage_, {}, {columns}, {factor}, any_tail()});
      columns += factor == 2 ? 0 : 1;
    }
    add({Primitive::vectorize, stage_, {}, {columns}});
  }

  /// The loops are over channels, rows and columns, until the channels have moved inside.
  void vectorize_planes() {
    add({Primitive::reorder, stage_, {}, {0, 1}});
    add({Primitive::reorder, stage_, {}, {1, 2}});
    vectorize_pixels();
  }

  /// The loops are over rows, channels and the columns that are reduced.
  void vectorize_row_sums(StageChoice partial) {
    const int lanes = random_.pick({4, 8, 16, 16, 32, 64, 12});
    add({Primitive::split,
         stage_,
         {},
         {2},
         {lanes},
         random_.one_in(3) ? Tail::masked : Tail::guard});
    add({Primitive::rfactor, stage_, {}, {Attempt::last_inner}, {2}}).made = partial.part;
    add({Primitive::reorder, partial, {}, {2, 3}});
    add({Primitive::vectorize, partial, {}, {3}});
    if (random_.one_in(4)) {
      add({Primitive::split, stage_, {}, {2}, {random_.pick({lanes - 1, lanes / 2})}});
      add({Primitive::reorder, stage_, {}, {random_.between(1, 2), 3}});
    }
    if (!random_.one_in(3)) {
      add({Primitive::compute_at, partial, stage_, {random_.below(3)}});
    }
    if (random_.one_in(2)) {
      add({Primitive::cache_write, partial, {}, {1}});
    }
  }

 private:
  Attempt& add(Attempt attempt) { return program_.attempts.emplace_back(std::move(attempt)); }

  Tail any_tail() {
    return random_.pick(
        {Tail::guard, Tail::guard, Tail::masked, Tail::shift_inwards, Tail::round_up});
  }

  Program& program_;
  StageChoice stage_;
  Random& random_;
};

}  // namespace

void add_pixel_attempts(Program& program, StageChoice spare, Purpose::Kind kind, Random& random) {
  PixelScheduler scheduler(program, spare.stage, random);
  if (kind == Purpose::Kind::row_sums) {
    scheduler.vectorize_row_sums(spare);
  } else if (kind == Purpose::Kind::planes) {
    scheduler.vectorize_planes();
  } else {
    scheduler.vectorize_pixels();
  }
}

}  // namespace fuzz
