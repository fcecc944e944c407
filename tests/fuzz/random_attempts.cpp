// Random schedules, legal and illegal.
#include <algorithm>
#include <utility>

#include "fuzz/generate.hpp"

namespace fuzz {
namespace {

class ScheduleGenerator {
 public:
  ScheduleGenerator(Program& program, const Purposes& purposes, Random& random)
      : program_(program), purposes_(purposes), random_(random) {}

  /// Consumers go first, so that their loops are final when producers are placed in them.
  void run() {
    const std::vector<int> live = program_.live_stages();
    for (auto i = std::ssize(live) - 1; i >= 0; --i) {
      schedule_whole(live[i]);
    }
    std::vector<Attempt>& attempts = program_.attempts;
    const int count = static_cast<int>(attempts.size());
    for (int swaps = random_.one_in(6) && count > 0 ? 3 : 0; swaps > 0; --swaps) {
      const int first = random_.below(count);
      std::swap(attempts[first], attempts[random_.below(count)]);
    }
    for (int variants = random_.one_in(10) ? random_.between(1, 2) : 0; variants > 0; --variants) {
      add_variant();
    }
  }

 private:
  Attempt& add(Attempt attempt) { return program_.attempts.emplace_back(std::move(attempt)); }
  Attempt& follow_with(Attempt attempt) {
    attempt.needs_previous = true;
    return add(std::move(attempt));
  }
  int any() { return random_.below(840); }
  bool is_for_gpu() const { return program_.target.is_gpu(); }
  static int number_of(weft::gpu::Index index) { return static_cast<int>(index); }

  Node any_condition() {
    const Node extent = dim(random_.below(2));
    const Node limit = constant(random_.pick({1, 4, 5, 8}));
    return random_.pick({apply(Op::less, {extent, limit}), apply(Op::less_equal, {limit, extent}),
                         apply(Op::equal, {extent, limit}),
                         apply(Op::equal, {apply(Op::floor_mod, {extent, limit}), constant(0)})});
  }

  /// Around a run of the attempts that there are.
  void add_variant() {
    std::vector<Attempt>& attempts = program_.attempts;
    const int count = static_cast<int>(attempts.size());
    const int start = random_.below(count + 1);
    const Attempt variant{.primitive = Primitive::begin_variant,
                          .numbers = {random_.one_in(2) ? count : random_.between(1, 6)},
                          .expression = any_condition()};
    attempts.insert(attempts.begin() + start, variant);
  }

  /// The stage, and those that Weft adds for it.
  void schedule_whole(int number) {
    const Stage& stage = program_.stages[number];
    if (stage.kind == Stage::Kind::input || stage.kind == Stage::Kind::state) {
      return;
    }

    if (purposes_.contains(number) && !random_.one_in(10)) {
      serve({number}, purposes_.at(number));
    } else {
      schedule({number});
    }
    int parts = stage.kind == Stage::Kind::scan ? 2 : 0;
    for_each_node(stage,
                  [&](const Node& node) { parts += node.kind == Node::Kind::reduce ? 1 : 0; });
    for (int part = 1; part <= parts; ++part) {
      if (random_.one_in(2)) {
        schedule({number, -part});
      }
    }
  }

  void serve(StageChoice stage, const Purpose& purpose) {
    switch (purpose.kind) {
      case Purpose::Kind::window:
        slide(stage, {purpose.host});
        break;
      case Purpose::Kind::window_host:
        if (random_.one_in(2)) {
          add({Primitive::split, stage, {}, {0}, {random_.between(2, 4)}, any_tail(stage)});
        }
        vectorize_rows(stage);
        bind_loops(stage, false);
        break;
      case Purpose::Kind::predicate:
        add({.primitive = Primitive::set_store_predicate,
             .stage = stage,
             .expression = purpose.predicate});
        schedule(stage);
        return;
      case Purpose::Kind::pixels:
      case Purpose::Kind::planes:
      case Purpose::Kind::row_sums:
        add_pixel_attempts(program_, {stage.stage, ++made_}, purpose.kind, random_);
        return;
      case Purpose::Kind::half_product:
        use_tensor_cores(stage);
        break;
      default:
        tensorize(stage, purpose.kind);
    }
    hosts_.push_back(stage);
  }

  void vectorize_rows(StageChoice stage) {
    if (random_.one_in(2)) {
      add({Primitive::split, stage, {}, {Attempt::last_spatial}, {random_.pick({4, 8})}});
    }
    if (random_.one_in(2)) {
      add({Primitive::vectorize, stage, {}, {Attempt::last_spatial}});
    }
  }

  void slide(StageChoice stage, StageChoice host) {
    const int loop = random_.below(2);
    add({Primitive::compute_at, stage, host, {loop}});
    if (random_.one_in(is_for_gpu() ? 2 : 6)) {
      follow_with({Primitive::double_buffer, stage});
      if (random_.one_in(2)) {
        add({Primitive::pragma, host, {}, {loop}, {random_.between(3, 5)}}).text =
            "pipeline_stages";
      }
    } else if (is_for_gpu() || (loop > 0 && random_.one_in(2))) {
      follow_with({Primitive::store_at, stage, host, {0}});
    } else {
      follow_with({Primitive::store_root, stage});
    }
    if (random_.one_in(4)) {
      reshape(stage);
    }
    vectorize_rows(stage);
    bind_loops(stage, true);
    arrange_memory(stage);
  }

  void tensorize(StageChoice stage, Purpose::Kind kind) {
    if (random_.one_in(4)) {
      place(stage);
    }
    add({Primitive::split, stage, {}, {1}, {intrinsic_width}, any_tail(stage)});
    Attempt call{.primitive = Primitive::tensorize, .stage = stage, .loops = {2}, .text = "minus"};
    if (kind == Purpose::Kind::dot) {
      follow_with({Primitive::split, stage, {}, {3}, {intrinsic_depth}});
      follow_with({Primitive::reorder, stage, {}, {2, 3}});
      call.loops = {3};
      call.text = random_.pick({"dot", "dot_parts"});
    } else if (kind == Purpose::Kind::short_dot) {
      call.text = random_.pick({"dot", "dot_parts", "dot_whole"});
    }
    follow_with(call);
    for (const Primitive primitive : {Primitive::parallel, Primitive::cache_write}) {
      if (random_.one_in(3)) {
        add({primitive, stage, {}, {random_.below(2)}});
      }
    }
  }

  /// i, j, k  →  io, jo, ko, and then the tile in either order.
  void use_tensor_cores(StageChoice stage) {
    using enum weft::gpu::Index;
    add({Primitive::tile, stage, {}, {0, 1}, {16, 16}});
    follow_with({Primitive::split, stage, {}, {4}, {16}});
    follow_with({Primitive::reorder, stage, {}, {2, 4}});
    follow_with({Primitive::reorder, stage, {}, {3, random_.pick({4, 5})}});
    if (random_.one_in(3)) {
      add({Primitive::split, stage, {}, {1}, {2}});
      follow_with({Primitive::reorder, stage, {}, {2, 3}});
      follow_with({Primitive::tensorize, stage, {}, {4}}).text = weft::gpu::tensor_cores;
      add({Primitive::unroll, stage, {}, {3}});
    } else {
      follow_with({Primitive::tensorize, stage, {}, {3}}).text = weft::gpu::tensor_cores;
    }
    add({Primitive::split, stage, {}, {0}, {random_.pick({1, 2})}});
    add({Primitive::bind, stage, {}, {0}, {number_of(block_x)}});
    add({Primitive::bind, stage, {}, {1}, {number_of(random_.pick({thread_y, thread_z}))}});
  }

  /// Only a loop with a constant bound can be the first to take some threads.
  void bind_loops(StageChoice stage, bool is_placed) {
    using enum weft::gpu::Index;
    int threads = 1;
    for (int count = is_for_gpu() ? random_.pick({0, 1, 1, 2, 2, 3}) : 0; count > 0; --count) {
      const int position = random_.below(4);
      const int factor =
          threads > 8 ? random_.between(2, 3) : random_.pick({2, 3, 4, 4, 5, 8, 32, 35});
      const auto thread =
          random_.pick({thread_x, thread_x, thread_x, thread_y, thread_z, virtual_thread});
      threads *= factor;
      add({Primitive::split, stage, {}, {position}, {thread == virtual_thread ? 2 : factor}});
      follow_with({Primitive::bind, stage, {}, {Attempt::last_inner}, {number_of(thread)}});
      if (!is_placed && !random_.one_in(3)) {
        add({Primitive::bind,
             stage,
             {},
             {Attempt::last_outer},
             {number_of(random_.pick({block_x, block_y, block_z}))}});
      }
    }
    if (is_for_gpu() && is_placed && random_.one_in(4)) {
      const auto scope = random_.pick(
          {weft::MemoryScope::shared, weft::MemoryScope::shared, weft::MemoryScope::warp});
      add({Primitive::set_scope, stage, {}, {}, {static_cast<int>(scope)}});
    }
  }

  void schedule(StageChoice stage) {
    const bool is_placed = place(stage);

    for (int count = random_.below(5); count > 0; --count) {
      reshape(stage);
    }
    const bool factors = random_.one_in(4);
    const StageChoice partial{stage.stage, ++made_};
    if (factors) {
      add({Primitive::rfactor, stage, {}, {any()}, {any()}}).made = partial.part;
    }
    bind_loops(stage, is_placed);
    annotate(stage);
    arrange_memory(stage);
    add_notes(stage);
    hosts_.push_back(stage);
    if (factors) {
      schedule(partial);
    }
    if (random_.one_in(4)) {
      const StageChoice copy{stage.stage, ++made_};
      add({Primitive::cache_read, stage, {}, {}, any_layout()}).made = copy.part;
      schedule(copy);
    }
  }

  std::vector<int> any_layout() {
    const auto block = [&] { return random_.pick({0, 0, 0, 0, 2, 3, 4, 8}); };
    return {any(), block(), block(), block()};
  }

  void annotate(StageChoice stage) {
    for (const Primitive primitive :
         {Primitive::vectorize, Primitive::cache_write, Primitive::unroll, Primitive::parallel}) {
      if (!random_.one_in(primitive == Primitive::vectorize ? 2 : 3)) {
        continue;
      }
      // A thread of a GPU has room only for an accumulator of a constant size.
      const bool is_best_last = primitive == Primitive::vectorize ||
                                (primitive == Primitive::cache_write && is_for_gpu());
      const bool innermost = is_best_last && !random_.one_in(is_for_gpu() ? 6 : 3);
      const int loop = innermost ? Attempt::last_spatial : any();
      if (primitive == Primitive::unroll && !random_.one_in(5)) {
        // Only a loop with a constant bound can be unrolled.
        const int position = random_.below(2);
        add({Primitive::split, stage, {}, {position}, {random_.between(2, 4)}});
        follow_with({primitive, stage, {}, {position + 1}});
      } else {
        add({primitive, stage, {}, {loop}});
      }
    }
    if (random_.one_in(is_for_gpu() ? 40 : 12)) {
      add({random_.pick({Primitive::cache_write, Primitive::cache_write, Primitive::compute_root}),
           stage});
    }
  }

  void arrange_memory(StageChoice stage) {
    if (random_.one_in(20)) {
      add({Primitive::set_scope, stage, {}, {}, {random_.pick({0, 0, 0, 3, 1})}});
    }
    if (random_.one_in(12)) {
      add({Primitive::storage_align,
           stage,
           {},
           {any()},
           {random_.pick({2, 4, 16}), random_.below(3)}});
    }
    if (random_.one_in(12)) {
      add({Primitive::transform_layout, stage, {}, {}, any_layout()});
    }
  }

  /// Calls that change no loop and no memory.
  void add_notes(StageChoice stage) {
    // No sum here is long enough to carry unless it is told to.
    if (random_.one_in(3)) {
      add({Primitive::pragma, stage, {}, {any()}, {random_.pick({1, 2, 3, 4, 8})}}).text =
          "carry_every";
    }
    switch (random_.below(28)) {
      case 0:
        add({Primitive::rename, stage, {}, {any()}}).text = "for";
        break;
      case 1:
        add({Primitive::prefetch, stage, {}, {any()}, {any(), random_.pick({0, 1, 2, 7})}});
        break;
      case 3:
        add({Primitive::prefetch_along,
             stage,
             {},
             {any()},
             {any(), random_.below(2), random_.pick({0, 1, 5})}});
        break;
      case 2:
        add({Primitive::non_temporal_if, stage}).expression = any_condition();
        break;
      case 4:
        add({Primitive::non_temporal, stage});
        break;
      case 5:
      case 6:
      case 7: {
        Attempt& pragma =
            add({Primitive::pragma, stage, {}, {any()}, {random_.pick({0, 1, 16, 64})}});
        pragma.text = random_.pick({"auto_unroll_max_step", "partition", "note"});
        break;
      }
      case 8:
      case 9:
        add({Primitive::specialize, stage}).expression = any_condition();
        break;
      case 10:
        if (random_.one_in(8)) {
          add({Primitive::set_store_predicate, stage}).expression =
              apply(Op::less, {axis(0), dim(random_.below(2))});
        }
        break;
      default:
        break;
    }
  }

  /// Whether its memory is a scan's.
  bool is_in_scan(StageChoice choice) const {
    if (choice.part != 0) {
      return choice.part < 0 && program_.stages[choice.stage].kind == Stage::Kind::scan;
    }
    return std::ranges::any_of(program_.stages, [&](const Stage& stage) {
      return stage.kind == Stage::Kind::scan && program_.stages[choice.stage].is_step &&
             std::ranges::count(stage.inputs, choice.stage, &TensorChoice::stage) > 0;
    });
  }

  /// Returns whether it tries to put the stage in a loop.
  bool place(StageChoice stage) {
    if (is_in_scan(stage) && !random_.one_in(8)) {
      return false;
    }
    const Stage& defined = program_.stages[stage.stage];
    const bool is_short_scan =
        defined.kind == Stage::Kind::scan && defined.shape[0].kind == Node::Kind::constant;
    if (random_.one_in(is_short_scan ? 2 : 6)) {
      add({Primitive::compute_inline, stage});
      return false;
    }
    if (hosts_.empty() || random_.one_in(4)) {
      return false;
    }
    const StageChoice host = random_.one_in(3) ? random_.pick(hosts_) : hosts_.back();
    if (stage.part == 0 && readers_of(program_, stage.stage).size() > 1 && random_.one_in(2)) {
      return false;
    }
    add({Primitive::compute_at, stage, host, {any()}}).moves_group = random_.one_in(5);
    if (is_for_gpu() && random_.one_in(4)) {
      follow_with({Primitive::double_buffer, stage});
    } else if (random_.one_in(10)) {
      const Primitive primitive =
          random_.pick({Primitive::store_at, Primitive::store_root, Primitive::double_buffer});
      follow_with({primitive, stage, host, {0}});
    }
    return true;
  }

  Tail any_tail(StageChoice stage) {
    const Tail tail = random_.pick({Tail::guard, Tail::guard, Tail::guard, Tail::guard,
                                    Tail::masked, Tail::shift_inwards, Tail::round_up});
    const Stage& own = program_.stages[stage.stage];
    const bool is_shared =
        is_in_scan(stage) || std::ranges::any_of(own.tensors, &Tensor::is_output);
    const bool is_unlikely =
        tail == Tail::round_up ? is_shared : tail == Tail::shift_inwards && is_for_gpu();
    return is_unlikely && !random_.one_in(10) ? Tail::guard : tail;
  }

  void reshape(StageChoice stage) {
    const Primitive primitive =
        random_.pick({Primitive::split, Primitive::split, Primitive::split,
                      Primitive::split_into_parts, Primitive::split_by_value, Primitive::tile,
                      Primitive::fuse, Primitive::fuse, Primitive::reorder, Primitive::reorder});
    Attempt attempt{primitive, stage, {}, {any()}};
    if (form_of(primitive).most_loops > 1) {
      attempt.loops.push_back(random_.one_in(2) ? attempt.loops[0] + 1 : any());
    }
    for (int i = 0; i < form_of(primitive).factors; ++i) {
      attempt.numbers.push_back(
          random_.one_in(50) ? 0 : random_.pick({1, 2, 3, 4, 4, 5, 8, 8, 12, 16}));
    }
    attempt.tail = takes_tail(primitive) ? any_tail(stage) : Tail::guard;
    if (primitive == Primitive::split_by_value) {
      attempt.expression =
          random_.pick({dim(0), plus(dim(0), -2), apply(Op::floor_div, {dim(1), constant(3)})});
    }
    add(attempt);
  }

  Program& program_;
  const Purposes& purposes_;
  Random& random_;
  std::vector<StageChoice> hosts_;

  int made_ = 0;
};

}  // namespace

void add_random_attempts(Program& program, const Purposes& purposes, Random& random) {
  ScheduleGenerator(program, purposes, random).run();
}

}  // namespace fuzz
