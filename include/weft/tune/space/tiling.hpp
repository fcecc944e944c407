// The two general sketch rules for a CPU: multi-level tiling, and plain loops.
//
// Multi-level tiling is Ansor's rule for a stage with data reuse. It splits each spatial axis into
// four loops and each reduction axis into two, and orders them S S R S R S. Knobs choose the
// factors.
//
//   for i: for j: for k:                  parallel for i0, j0:
//     C[i, j] += A[i, k] * B[k, j]   →      for i1, j1, k0:
//                                             for i2, j2:            # cache_write: accumulators
//                                               for k1:
//                                                 unrolled for i3:
//                                                   vectorized for j3: C[i, j] += ...
//
// The innermost level is a register tile, sized to fit the target's vector registers. Other knobs
// choose whether and where B is packed into panels. A reduction whose order matters is not tiled,
// and each split and reorder is checked by its primitive.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/autoschedule/gpu/launches.hpp>
#include <weft/tune/knobs.hpp>

namespace weft::detail::tuning {

using automatic::Job;

inline std::string knob_name(const Job& job, TextPieces what) {
  return join({job.operation().name, ".", Text(what)});
}

/// Fuses and parallelizes as many of `outer`, the stage's outermost loops, as a knob says. Returns
/// the innermost loop that remains of them.
inline Axis parallelize_outer_loops(const Job& job, tune::Knobs& knobs, const List<Axis>& outer) {
  std::vector<std::int64_t> counts;
  for (int count = outer.size(); count >= 0; --count) {
    counts.push_back(count);
  }
  const auto count = static_cast<int>(
      knobs.choice(knob_name(job, {"parallel_loops"}), counts, tune::KnobKind::parallel));
  if (count == 0) {
    return outer.back();
  }
  List<Axis> parallel_loops;
  for (int i = 0; i < count; ++i) {
    parallel_loops.push_back(outer[i]);
  }
  const Axis fused = automatic::fuse_all(job, parallel_loops);
  job.stage.parallel(fused);
  return count == outer.size() ? fused : outer.back();
}

/// `host` is `job` itself, or else a pointwise stage that reads it. Such a consumer takes the two
/// outer levels, and `job` is computed at the inner one, so that each tile is consumed while it is
/// in cache.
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
      split_spatial(i);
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
    const Axis tasks = reorder_levels();
    const Stage<>& stage = job_.stage;
    for (const Axis loop : spatial_[3]) {
      if (loop == spatial_[3].back()) {
        stage.vectorize(loop);
      } else {
        stage.unroll(loop);
      }
    }
    if (knobs_.flag(knob_name(job_, {"cache_write"}), true)) {
      stage.cache_write(spatial_[2].back());
    }
    if (contraction.exists()) {
      pack(job_.reads[contraction.by_column], tasks);
    }
  }

 private:
  void split_spatial(int position) {
    const bool is_last = position + 1 == job_.spatial.size();
    const std::int64_t size = job_.spatial[position].size;
    const std::int64_t unit = is_last && size >= job_.lanes ? job_.lanes : 1;
    std::vector<std::int64_t> steps;
    // A register tile is at most 4 vectors wide, and 14 long in each other dimension.
    const std::int64_t most_registers = lesser(registers_, is_last ? 4 : 14);
    for (std::int64_t count = lesser(most_registers, greater(size / unit, 1)); count >= 1;
         --count) {
      steps.push_back(count);
    }
    const std::int64_t registers = knobs_.choice(knob_name(job_, {"registers", position}), steps);
    registers_ /= registers;
    if (is_last) {
      width_ = unit * registers;
    }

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
  Axis reorder_levels() {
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
    return parallelize_outer_loops(host_, knobs_, joined({spatial_[0]}));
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
  /// The registers that the remaining axes may use for accumulators. Four are kept for operands.
  std::int64_t registers_ = greater(job_.pipeline.target.vector_registers - 4, 1);
  std::int64_t width_ = 1;
  Vector<Axis> spatial_[5];  ///< The four levels, and the host's loops over the last two
  Vector<Axis> reducing_[2];
};

/// The rule for a stage that is not tiled. Knobs choose whether it is computed at a loop of its
/// only consumer or else has a parallel outer loop, whether it is vectorized, and how far it is
/// unrolled:
///
///   for i: for j: B[i, j] = ...     →     parallel for i: vectorized for j: B[i, j] = ...
inline void schedule_plain_loops(Job& job, tune::Knobs& knobs) {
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
    parallelize_outer_loops(job, knobs, {job.spatial[0].axis});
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
