// The sketch rules that know nothing of what a stage means: tiles on several levels, and plain
// loops.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/autoschedule/auto_schedule.hpp>
#include <weft/tune/knobs.hpp>

namespace weft::detail::tuning {

using automatic::Job;

inline std::string knob_name(const Job& job, TextPieces what) {
  return join({job.operation().name, ".", Text(what)});
}

/// Fuses some of `outer`, which are the stage's first loops, for threads. Returns the last loop
/// left of them.
inline Axis share_outer_loops(const Job& job, tune::Knobs& knobs, const List<Axis>& outer) {
  std::vector<std::int64_t> counts;
  for (int count = outer.size(); count >= 0; --count) {
    counts.push_back(count);
  }
  const auto count = static_cast<int>(
      knobs.choice(knob_name(job, {"parallel_loops"}), counts, tune::KnobKind::parallel));
  if (count == 0) {
    return outer.back();
  }
  List<Axis> shared;
  for (int i = 0; i < count; ++i) {
    shared.push_back(outer[i]);
  }
  const Axis fused = automatic::fuse_all(job, shared);
  job.stage.parallel(fused);
  return count == outer.size() ? fused : outer.back();
}

/// Gives the spatial loops four levels and those that reduce two, in the order S S R S R S. The
/// last level is a tile of registers. With a `host`, a pointwise reader, the first two levels are
/// that one's.
class MultiLevelTiling {
 public:
  MultiLevelTiling(Job& job, Job& host, tune::Knobs& knobs)
      : job_(job), host_(host), knobs_(knobs) {}

  static bool applies(const Job& job) {
    return !job.reducing.empty() && !job.spatial.empty() && !job.operation().reducer.is_ordered &&
           job.terms() > 1;
  }

  void run() {
    const automatic::Contraction contraction = automatic::find_contraction(job_);
    for (int i = job_.spatial.size() - 1; i >= 0; --i) {
      cut_spatial(i);
    }
    for (int i = 0; i < job_.reducing.size(); ++i) {
      const automatic::Loop& loop = job_.reducing[i];
      const std::vector<Axis> parts = loop.size <= 4 ? std::vector{loop.axis}
                                                     : knobs_.split(knob_name(job_, {"reduce", i}),
                                                                    job_.stage, loop.axis, 2, 1024);
      reducing_[1].push_back(parts.back());
      if (parts.size() > 1) {
        reducing_[0].push_back(parts[0]);
      }
    }
    const Axis tasks = put_in_order();
    const Stage<>& stage = job_.stage;
    for (const Axis loop : spatial_[3]) {
      loop == spatial_[3].back() ? stage.vectorize(loop) : stage.unroll(loop);
    }
    if (knobs_.flag(knob_name(job_, {"cache_write"}), true)) {
      stage.cache_write(spatial_[2].back());
    }
    if (contraction.exists()) {
      pack(job_.reads[contraction.by_column], tasks);
    }
  }

 private:
  void cut_spatial(int position) {
    const bool is_last = position + 1 == job_.spatial.size();
    const std::int64_t size = job_.spatial[position].size;
    const std::int64_t unit = is_last && size >= job_.lanes ? job_.lanes : 1;
    std::vector<std::int64_t> steps;
    for (std::int64_t count = lesser(lesser(registers_, is_last ? 4 : 14), greater(size / unit, 1));
         count >= 1; --count) {
      steps.push_back(count);
    }
    const std::int64_t registers = knobs_.choice(knob_name(job_, {"registers", position}), steps);
    registers_ /= registers;
    width_ = is_last ? unit * registers : width_;

    std::vector<tune::Setting> options;
    const std::int64_t tiles = automatic::blocks_in(greater(size, 1), unit * registers);
    for (std::int64_t inner = 1; inner < 2 * tiles; inner *= 2) {
      for (std::int64_t middle = 1; middle == 1 || middle * inner < 2 * tiles; middle *= 2) {
        options.push_back({middle, inner});
      }
    }
    const tune::Setting factors = knobs_.pick(knob_name(job_, {"tiles", position}), options);
    const std::int64_t tile = factors[1] * unit * registers;
    const auto [first, block] = host_.stage.split(host_.spatial[position].axis, factors[0] * tile);
    const auto [second, rest] = host_.stage.split(block, tile);
    const auto [third, fourth] =
        job_.stage.split(is_fused() ? job_.spatial[position].axis : rest, unit * registers);
    for (int level = 0; const Axis loop : {first, second, third, fourth, rest}) {
      spatial_[level++].insert(0, loop);
    }
  }

  bool is_fused() const { return &host_ != &job_; }

  /// Returns the last loop of the first level.
  Axis put_in_order() {
    const auto joined = [](std::initializer_list<Vector<Axis>> levels) {
      List<Axis> all;
      for (const Vector<Axis>& level : levels) {
        for (const Axis loop : level) {
          all.push_back(loop);
        }
      }
      return all;
    };
    if (is_fused()) {
      host_.stage.reorder(joined({spatial_[0], spatial_[1], spatial_[4]}))
          .vectorize(spatial_[4].back());
      job_.stage.reorder(joined({reducing_[0], spatial_[2], reducing_[1], spatial_[3]}))
          .compute_at(host_.stage, spatial_[1].back());
    } else {
      job_.stage.reorder(
          joined({spatial_[0], spatial_[1], reducing_[0], spatial_[2], reducing_[1], spatial_[3]}));
    }
    return share_outer_loops(host_, knobs_, joined({spatial_[0]}));
  }

  void pack(const automatic::Read& read, Axis tasks) {
    if (job_.dimension_of(read, job_.spatial.back()) < 0 || !job_.can_copy(read) || width_ < 4) {
      return;
    }
    std::vector<automatic::Place> places{{}};
    if (!job_.pipeline.assumptions.packed_ahead.contains(read.source)) {
      places.push_back({host_.id, tasks});
      places.push_back({job_.id, reducing_[0].empty() ? spatial_[2].back() : reducing_[0].back()});
    }
    const std::int64_t place = places.size() == 1
                                   ? 0
                                   : knobs_.choice(knob_name(job_, {"panels_at"}), {2, 1, 0, -1},
                                                   tune::KnobKind::location);
    if (place >= 0) {
      automatic::pack_panels(job_, read, job_.spatial.back(), width_,
                             places[static_cast<std::size_t>(place)]);
    }
  }

  Job& job_;
  Job& host_;
  tune::Knobs& knobs_;
  std::int64_t registers_ =
      greater(job_.pipeline.target.vector_registers - 4, 1);  ///< That are left
  std::int64_t width_ = 1;
  Vector<Axis> spatial_[5];  ///< The four levels, and what the host has of the last two
  Vector<Axis> reducing_[2];
};

/// The loops stay as they are. The stage may go inside its only reader, and gets vectors, threads
/// and unrolling by chance.
inline void keep_loops(Job& job, tune::Knobs& knobs) {
  const automatic::Pipeline& pipeline = job.pipeline;
  const Vector<automatic::Use>& uses = pipeline.uses_of(job.id);
  const auto is_only_reader = [&](const automatic::Use& use) {
    return use.reader == uses[0].reader;
  };
  std::vector<std::int64_t> places{-1};
  if (!uses.empty() && pipeline.can_move(job.id) && std::ranges::all_of(uses, is_only_reader)) {
    for (int i = 0; i + 1 < pipeline.stage(uses[0].reader).loops().size(); ++i) {
      places.push_back(i);
    }
  }
  const std::int64_t place =
      knobs.choice(knob_name(job, {"compute_at"}), places, tune::KnobKind::location);
  if (place >= 0) {
    const Stage<> reader = pipeline.stage(uses[0].reader);
    job.stage.compute_at(reader, reader.loops()[static_cast<int>(place)]);
  } else if (job.spatial.size() > 1) {
    share_outer_loops(job, knobs, {job.spatial[0].axis});
  }
  if (!job.spatial.empty() && knobs.flag(knob_name(job, {"vectorize"}), true)) {
    job.stage.vectorize(job.spatial.back().axis);
  }
  const std::int64_t steps =
      knobs.choice(knob_name(job, {"unroll_steps"}), {0, 16, 64}, tune::KnobKind::unroll);
  if (steps > 0 && !job.stage.loops().empty()) {
    job.stage.pragma(job.stage.loops()[0], unroll_pragma, steps);
  }
}

}  // namespace weft::detail::tuning
