// Tries a program's schedule calls on the stages and the loops that there are.
#include <algorithm>
#include <map>
#include <span>

#include "fuzz/plan.hpp"

namespace fuzz {
namespace {

using namespace weft;
using Handle = weft::Stage<>;

class Scheduler {
 public:
  Scheduler(const Program& program, Schedule& schedule) : program_(program), schedule_(schedule) {
    const List<Handle> all = schedule.stages();
    for (const int number : program.live_stages()) {
      const std::string& name = program.stages[number].name;
      stages_[{number, 0}] = schedule.stage(name);
      int part = 0;
      for (int i = all.size() - 1; i >= 0; --i) {
        if (const Name own = all[i].name(); own.view().starts_with(name + '.')) {
          stages_[{number, --part}] = all[i];
        }
      }
    }
  }

  Features features;

  void make_all(std::span<const Attempt> attempts) {
    bool was_made = false;
    while (!attempts.empty()) {
      const Attempt& attempt = attempts.front();
      attempts = attempts.subspan(1);
      try {
        if (attempt.primitive == Primitive::begin_variant) {
          attempts = attempts.subspan(make_variant(attempt, attempts));
        } else {
          was_made = (was_made || !attempt.needs_previous) && make(attempt);
        }
      } catch (const Error& error) {
        if (!is_refusal(error)) {
          throw;
        }
        was_made = false;  // That it changed nothing shows when the trace is replayed.
      }
    }
  }

 private:
  /// Returns how many of `rest` it takes.
  std::size_t make_variant(const Attempt& attempt, std::span<const Attempt> rest) {
    const std::size_t count = std::min<std::size_t>(attempt.numbers[0], rest.size());
    const std::map<StageChoice, Handle> outside = stages_;
    schedule_.specialize(expression(attempt), [&] {
      make_all(rest.first(count));
      bind_the_rest(schedule_);
    });
    stages_ = outside;
    return count;
  }

  te::Value expression(const Attempt& attempt, const List<te::Value>& axes = {}) const {
    return value_of(attempt.expression.value_or(Node{}), program_, schedule_, axes);
  }

  bool make(const Attempt& attempt) {
    const StageChoice owner = names_host(attempt.primitive) ? attempt.host : attempt.stage;
    if (!stages_.contains(attempt.stage) || !stages_.contains(owner)) {
      return false;
    }
    std::vector<Axis> loops;
    loops.reserve(attempt.loops.size());
    for (const int choice : attempt.loops) {
      loops.push_back(choose_loop(stages_.at(owner), attempt.primitive, choice));
    }
    const Handle stage = stages_.at(attempt.stage);
    if (attempt.primitive == Primitive::compute_at) {
      place(stage, attempt, loops[0]);
      placed_.insert(attempt.stage);
    } else {
      call(stage, attempt, loops);
    }
    return true;
  }

  Axis choose_loop(const Handle& stage, Primitive primitive, int choice) const {
    if (choice == Attempt::last_outer || choice == Attempt::last_inner) {
      return last_split_[choice == Attempt::last_outer ? 0 : 1];
    }
    if (primitive == Primitive::storage_align) {
      return stage.axis(choice % std::max(stage.dimensions(), 1));
    }
    std::vector<Axis> loops;
    for (const Axis loop : stage.loops()) {
      const bool is_unsuited =
          stage.reduces(loop) ? choice == Attempt::last_spatial : primitive == Primitive::rfactor;
      if (!is_unsuited) {
        loops.push_back(loop);
      }
    }
    if (loops.empty()) {
      return {};
    }
    return choice == Attempt::last_spatial ? loops.back() : loops[choice % loops.size()];
  }

  /// With no inputs, a stage that it does not read.
  static Handle choose_input(const Handle& stage, int choice) {
    const List<Handle> inputs = stage.inputs();
    return inputs.empty() ? stage : inputs[choice % inputs.size()];
  }

  static std::vector<LayoutPart> layout_of(const Handle& source, const std::vector<int>& numbers) {
    std::vector<LayoutPart> layout;
    for (int position = 0; position < source.dimensions(); ++position) {
      const bool is_transposed = numbers[0] % 7 < 2;
      const int i = is_transposed ? source.dimensions() - 1 - position : position;
      const int block = numbers[1 + i % 3];
      if (block != 0) {
        layout.insert(layout.begin(), blocks_of(i, block));
      }
      layout.push_back(block != 0 ? in_block(i) : i);
    }
    return layout;
  }

  void place(const Handle& stage, const Attempt& attempt, Axis loop) {
    if (!attempt.moves_group) {
      stage.compute_at(stages_.at(attempt.host), loop);
      return;
    }
    const List<Handle> inputs = attempt.loops[0] % 2 == 0 ? stage.inputs() : List<Handle>{};
    const Group group = schedule_.create_group({stage}, inputs, true);
    group.compute_at(stages_.at(attempt.host), loop);
    if (group.stages().size() > 1) {
      features.insert("group");
    }
  }

  void call(const Handle& stage, const Attempt& attempt, const std::vector<Axis>& loops) {
    const std::vector<int>& numbers = attempt.numbers;
    switch (attempt.primitive) {
      case Primitive::split:
        last_split_ = stage.split(loops[0], numbers[0], attempt.tail);
        break;
      case Primitive::split_into_parts:
        stage.split(loops[0], nparts(numbers[0]), attempt.tail);
        break;
      case Primitive::split_by_value:
        stage.split(loops[0], expression(attempt), attempt.tail);
        break;
      case Primitive::tile:
        stage.tile(loops[0], loops[1], numbers[0], numbers[1], attempt.tail);
        break;
      case Primitive::fuse:
        stage.fuse(loops[0], loops[1]);
        break;
      case Primitive::reorder:
        stage.reorder({loops[1], loops[0]});
        break;
      case Primitive::rename:
        stage.rename(loops[0], attempt.text);
        break;
      case Primitive::vectorize:
        stage.vectorize(loops[0]);
        break;
      case Primitive::unroll:
        stage.unroll(loops[0]);
        break;
      case Primitive::parallel:
        stage.parallel(loops[0]);
        break;
      case Primitive::bind: {
        const auto index = static_cast<gpu::Index>(numbers[0]);
        loops.empty() ? stage.bind(index) : stage.bind(loops[0], index);
        break;
      }
      case Primitive::compute_inline:
        stage.compute_inline();
        break;
      case Primitive::compute_root:
        stage.compute_root();
        break;
      case Primitive::rfactor:
        keep(attempt, stage.rfactor(loops[0], numbers[0] % (stage.dimensions() + 1)));
        break;
      case Primitive::cache_read: {
        const Handle source = choose_input(stage, numbers[0]);
        keep(attempt, stage.cache_read(source, layout_of(source, numbers)));
        break;
      }
      case Primitive::cache_write:
        loops.empty() ? stage.cache_write() : stage.cache_write(loops[0]);
        break;
      default:
        set(stage, attempt, loops);
    }
  }

  void keep(const Attempt& attempt, const Handle& made) {
    stages_[{attempt.stage.stage, attempt.made}] = made;
  }

  void set(const Handle& stage, const Attempt& attempt, const std::vector<Axis>& loops) const {
    const std::vector<int>& numbers = attempt.numbers;
    switch (attempt.primitive) {
      case Primitive::set_scope:
        // On a GPU, only lowering would refuse it, and then with all the rest.
        if (!program_.target.is_gpu() || placed_.contains(attempt.stage)) {
          stage.set_scope(static_cast<MemoryScope>(numbers[0]));
        }
        break;
      case Primitive::storage_align:
        stage.storage_align(loops[0], numbers[0], numbers[1]);
        break;
      case Primitive::transform_layout:
        stage.transform_layout(layout_of(stage, numbers));
        break;
      case Primitive::store_at:
        stage.store_at(stages_.at(attempt.host), loops[0]);
        break;
      case Primitive::store_root:
        stage.store_root();
        break;
      case Primitive::double_buffer:
        stage.double_buffer();
        break;
      case Primitive::prefetch:
        stage.prefetch(choose_input(stage, numbers[0]), loops[0], numbers[1]);
        break;
      case Primitive::prefetch_along:
        stage.prefetch_along(choose_input(stage, numbers[0]), loops[0],
                             static_cast<int>(numbers[1]), numbers[2]);
        break;
      case Primitive::non_temporal:
        stage.non_temporal();
        break;
      case Primitive::non_temporal_if:
        stage.non_temporal_if(expression(attempt));
        break;
      case Primitive::set_store_predicate:
        stage.set_store_predicate(
            [&](const List<te::Value>& axes) { return expression(attempt, axes); });
        break;
      case Primitive::pragma:
        stage.pragma(loops[0], attempt.text, numbers[0]);
        break;
      case Primitive::tensorize:
        stage.tensorize(loops[0], Name(attempt.text));
        break;
      default:
        stage.specialize(expression(attempt));
    }
  }

  const Program& program_;
  Schedule& schedule_;
  std::map<StageChoice, Handle> stages_;
  std::set<StageChoice> placed_;
  std::array<Axis, 2> last_split_{};
};

}  // namespace

bool is_refusal(const Error& error) {
  const std::string_view text = error.what();
  return dynamic_cast<const Fault*>(&error) == nullptr &&
         text.find("internal error") == std::string_view::npos &&
         text.find("is not valid") == std::string_view::npos;
}

void bind_the_rest(Schedule& schedule) {
  const detail::ScheduleState& state = detail::state_of(schedule);
  for (const Handle& stage : schedule.target().is_gpu() ? schedule.stages() : List<Handle>{}) {
    const detail::OperationId id = stage.reflect(detail::state_of(schedule));
    const detail::StageState& own = state.stage(id);
    if (state[id].has_formula() && !own.is_bound && !own.inlined &&
        own.host_loop == detail::AxisId::none) {
      stage.bind(gpu::thread_x);
    }
  }
}

Features attempt_schedule(const Program& program, Schedule& schedule) {
  Scheduler scheduler(program, schedule);
  scheduler.make_all(program.attempts);
  return scheduler.features;
}

}  // namespace fuzz
