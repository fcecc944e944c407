// Schedules a definition with no template: chooses a rule for each stage, and has knobs make that
// rule's choices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/tune/precomputed.hpp>
#include <weft/tune/space/tiling.hpp>
#include <weft/tune/task.hpp>

namespace weft::detail::tuning {

class Sketcher : automatic::Advisor {
 public:
  Sketcher(Schedule& schedule, const tune::TaskOptions& options, tune::Knobs& knobs)
      : schedule_(schedule), state_(state_of(schedule)), options_(options), knobs_(knobs) {}

  void run() {
    offer_to_users_rules();
    automatic::Pipeline pipeline(
        state_, {.advisor = this, .packed_ahead = rewritten_inputs(state_, options_)});
    for (const OperationId id : dealt_with_) {
      if (pipeline.is_free(id)) {
        pipeline.claim(id);
      }
    }
    automatic::InliningRule(pipeline, automatic::Inlining::where_cheap).run();
    for (int i = pipeline.order.size() - 1; i >= 0; --i) {
      if (const OperationId id = pipeline.order[i]; pipeline.is_free(id) && pipeline.is_live(id)) {
        sketch(pipeline, id);
      }
    }
  }

 private:
  /// Logs keep the numbers.
  enum Rule : std::int64_t {
    automatic_rule = 0,
    tiles = 1,
    tiles_in_reader = 2,
    plain_loops = 3,
    constant_tensors = 4
  };

  std::int64_t choose(const Text& name, tune::KnobKind kind,
                      const Vector<std::int64_t>& options) override {
    // A rule may come back to a stage that it has factored.
    std::string unique = join({name});
    while (std::ranges::count(knobs_.asked(), unique, &tune::Knob::name) > 0) {
      unique += '+';
    }
    return options.size() == 1 ? options[0]
                               : knobs_.choice(unique, {options.begin(), options.end()}, kind);
  }

  std::int64_t typical_value(const Text& dim) const override {
    return knobs_.dims().at(join({dim}));
  }

  void offer_to_users_rules() {
    const List<Stage<>> stages = schedule_.stages();
    for (int i = stages.size() - 1; i >= 0; --i) {
      const auto deals_with = [&](const tune::SketchRule& rule) {
        return rule(schedule_, stages[i], knobs_);
      };
      if (!stages[i].is_placeholder() && std::ranges::any_of(options_.rules, deals_with)) {
        dealt_with_.push_back(stages[i].reflect(state_));
      }
    }
  }

  void sketch(automatic::Pipeline& pipeline, OperationId id) {
    Job job(pipeline, id);
    const OperationId under = automatic::find_contraction_under(job);
    std::vector<std::int64_t> rules{automatic_rule};
    if (!state_.target.is_gpu()) {
      rules.push_back(MultiLevelTiling::applies(job) ? tiles : plain_loops);
      if (under != OperationId::none && MultiLevelTiling::applies(Job(pipeline, under))) {
        rules.push_back(tiles_in_reader);
      }
      if (!loops_over_constants(job).empty()) {
        rules.push_back(constant_tensors);
      }
    }
    const std::int64_t rule =
        knobs_.choice(knob_name(job, {"rule"}), rules, tune::KnobKind::location);
    if (rule == automatic_rule) {
      automatic::schedule_root(pipeline, id);
      return;
    }
    pipeline.claim(id);
    if (rule == tiles) {
      MultiLevelTiling(job, job, knobs_).run();
    } else if (rule == tiles_in_reader) {
      pipeline.claim(under);
      Job tiled(pipeline, under);
      MultiLevelTiling(tiled, job, knobs_).run();
    } else if (rule == constant_tensors) {
      unroll_over_constants(job);
    } else {
      keep_loops(job, knobs_);
    }
  }

  /// The short loops that index an inlined tensor that reads nothing, such as the matrix of a
  /// transform.
  static List<Axis> loops_over_constants(const Job& job) {
    List<Axis> found;
    std::int64_t copies = 1;
    for (const Vector<automatic::Loop>* loops : {&job.spatial, &job.reducing}) {
      for (const automatic::Loop& loop : *loops) {
        const auto indexes = [&](const automatic::Read& read) {
          return read.loads.empty() && job.moves(read, loop);
        };
        if (std::ranges::any_of(job.reads, indexes)) {
          found.push_back(loop.axis);
          copies *= loop.is_static ? lesser(loop.size, 1024) : 1024;
        }
        if (copies > 512) {
          return {};
        }
      }
    }
    return found;
  }

  /// In each copy of the body, those tensors are constants that the compiler folds.
  void unroll_over_constants(const Job& job) const {
    const List<Axis> unrolled = loops_over_constants(job);
    List<Axis> order;
    std::vector<Axis> vectors;
    for (const automatic::Loop& each : job.spatial) {
      if (const Axis loop = each.axis; std::ranges::count(unrolled, loop) == 0) {
        vectors = {loop};
        order.push_back(loop);
      }
    }
    if (!vectors.empty()) {
      vectors = knobs_.split(knob_name(job, {"lanes"}), job.stage, vectors[0]);
      order[order.size() - 1] = vectors[0];
    }
    const List<Axis> outer = order;
    for (const Axis loop : unrolled) {
      order.push_back(loop);
      job.stage.unroll(loop);
    }
    if (!vectors.empty()) {
      order.push_back(vectors[1]);
      job.stage.reorder(order)
          .vectorize(vectors[1])
          .cache_write(share_outer_loops(job, knobs_, outer));
    }
  }

  Schedule& schedule_;
  ScheduleState& state_;
  const tune::TaskOptions& options_;
  tune::Knobs& knobs_;
  std::vector<OperationId> dealt_with_;
};

}  // namespace weft::detail::tuning
