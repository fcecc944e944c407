// Generates a schedule for a definition that has no template, as Ansor's sketch rules do.
//
// The user's rules see each stage first. Cheap stages are then inlined. For each stage that is
// left, from the outputs back, a knob chooses among the rules that apply, and further knobs make
// that rule's choices:
//
//   automatic_rule      what `auto_schedule` does, with its choices as knobs; a GPU's only rule
//   tiles               multi-level tiling of a reduction (tiling.hpp)
//   tiles_in_reader     the same, fused into the pointwise stage that reads it
//   plain_loops         the loops as they are, with threads, vectors and unrolling (tiling.hpp)
//   constant_tensors    unrolls the loops that index a small constant matrix (below)
//
// Every rule calls only the public primitives, so each schedule that is accepted is right.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/tune/precomputed.hpp>
#include <weft/tune/space/tiling.hpp>
#include <weft/tune/task.hpp>

namespace weft::detail::tuning {

class SketchGenerator : automatic::Advisor {
 public:
  SketchGenerator(Schedule& schedule, const tune::TaskOptions& options, tune::Knobs& knobs)
      : schedule_(schedule), state_(state_of(schedule)), options_(options), knobs_(knobs) {}

  void run() {
    offer_to_users_rules();
    automatic::Pipeline pipeline(
        state_, {.advisor = this, .packed_ahead = rewritten_inputs(state_, options_)});
    for (const OperationId id : handled_by_user_) {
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
  /// These numbers are saved in logs, so they must not change.
  enum Rule : std::int64_t {
    automatic_rule = 0,
    tiles = 1,
    tiles_in_reader = 2,
    plain_loops = 3,
    constant_tensors = 4
  };

  std::int64_t choose(const Text& name, tune::KnobKind kind,
                      const Vector<std::int64_t>& options) override {
    // After `rfactor`, a rule may ask the same of a stage again, and each knob needs its own name.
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
        handled_by_user_.push_back(stages[i].reflect(state_));
      }
    }
  }

  void sketch(automatic::Pipeline& pipeline, OperationId id) {
    Job job(pipeline, id);
    const OperationId producer = automatic::find_contraction_under(job);
    std::vector<std::int64_t> rules{automatic_rule};
    if (!state_.target.is_gpu()) {
      rules.push_back(MultiLevelTiling::applies(job) ? tiles : plain_loops);
      if (producer != OperationId::none && MultiLevelTiling::applies(Job(pipeline, producer))) {
        rules.push_back(tiles_in_reader);
      }
      if (!loops_over_constants(job).empty()) {
        rules.push_back(constant_tensors);
      }
    }
    const std::int64_t rule =
        knobs_.choice(knob_name(job, {"rule"}), rules, tune::KnobKind::location);
    if (rule == automatic_rule) {
      automatic::root_rule_for(pipeline.target)(pipeline, id);
      return;
    }
    pipeline.claim(id);
    if (rule == tiles) {
      MultiLevelTiling(job, job, knobs_).run();
    } else if (rule == tiles_in_reader) {
      pipeline.claim(producer);
      Job tiled(pipeline, producer);
      MultiLevelTiling(tiled, job, knobs_).run();
    } else if (rule == constant_tensors) {
      unroll_over_constants(job);
    } else {
      schedule_plain_loops(job, knobs_);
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

  /// Unrolls the loops that index constant tensors, such as the matrices of a Winograd transform.
  /// Their elements then fold to constants, and the innermost other axis is vectorized:
  ///
  ///   for e < 4: for p: for r < 4:         for p0:
  ///     T[e, p] += G[e, r] * X[r, p]   →     unrolled for e < 4: unrolled for r < 4:
  ///                                            vectorized for p1: T[e, p] += G[e, r] * X[r, p]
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
          .cache_write(parallelize_outer_loops(job, knobs_, outer));
    }
  }

  Schedule& schedule_;
  ScheduleState& state_;
  const tune::TaskOptions& options_;
  tune::Knobs& knobs_;
  std::vector<OperationId> handled_by_user_;
};

}  // namespace weft::detail::tuning
