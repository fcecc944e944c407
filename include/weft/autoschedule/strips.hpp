// Cuts the root of a group into strips and tasks, and attaches the group's other stages to those.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/autoschedule/fuse_producers.hpp>
#include <weft/autoschedule/prefetch_rows.hpp>
#include <weft/autoschedule/reduce_across.hpp>
#include <weft/lower/nest/region.hpp>
#include <weft/lower/nest/scans/carry_state.hpp>
#include <weft/lower/vector/prefix_sums.hpp>

namespace weft::detail::automatic {

/// With fewer bytes than this in a strip, entering each stage's loops takes a tenth of the time.
inline constexpr double fewest_strip_bytes = 1024;

/// A strip of several rows gets this many bytes of its largest stage, so that a few stages fit in
/// L1.
inline constexpr double usual_strip_bytes = 8192;

/// The next step of a scan waits for this one, and a partial vector's mask would make it wait
/// longer.
constexpr void keep_short_steps_scalar(Job& job) {
  const int first = !job.spatial.empty() && job.runs_once(job.spatial[0]) ? 1 : 0;
  const bool is_short_dim = !job.spatial.empty() && job.pipeline.assumptions.longest <= job.lanes &&
                            job.spatial.back().extent == job.pipeline.assumptions.short_extent;
  const bool is_less_than_vector =
      job.has_static_loops_from(first) &&
      points_of(job.spatial) < static_cast<double>(job.lanes_for(1)) &&
      points_of(job.spatial) * job.element_bytes <= 2 * narrowest_register;
  if (job.reducing.empty() && (is_short_dim || is_less_than_vector)) {
    job.lanes = 1;
  }
}

/// Tiles along the longest of the inner loops, or none if that is short.
constexpr Grouping in_tiles(const Job& root, int depth) {
  Grouping tiled{.depth = depth, .width = vectors_in_run * root.lanes};
  std::int64_t longest = 2 * tiled.width;
  for (int i = depth; i < root.spatial.size(); ++i) {
    if (root.spatial[i].size >= longest) {
      longest = root.spatial[i].size;
      tiled.columns = i;
    }
  }
  return tiled;
}

struct Group {
  Grouping grouping;
  int stages = 1;
};

/// The outer loops that let the most producers in; of those, the most that leave a strip some work.
/// Rows that outgrow the cache are cut into tiles, which overlap by their stencils.
constexpr Group choose_group(const Job& root, int deepest) {
  Group best;
  for (int depth = 1; depth <= deepest; ++depth) {
    const Fusion fusion(root, {depth});
    Group own{{depth}, fusion.members.size()};
    if (const Grouping tiled = in_tiles(root, depth);
        fusion.outgrows_cache() && tiled.columns >= 0 && !fusion.has_contraction) {
      if (const Fusion tiles(root, tiled);
          tiles.members.size() >= own.stages && !tiles.has_contraction) {
        own = {tiled, tiles.members.size()};
      }
    }
    const double bytes = times(fusion.row_bytes, root.spatial[depth - 1].size);
    if (own.stages > best.stages ||
        (best.stages > 1 && own.stages == best.stages && bytes >= 2 * fewest_strip_bytes &&
         fusion.row_bytes >= long_row_bytes)) {
      best = own;
    }
  }
  return best;
}

class StripRule {
 public:
  constexpr StripRule(Job& root, const Fusion& fusion)
      : root_(root),
        pipeline_(root.pipeline),
        fusion_(fusion),
        sharing_{.depth = fusion.depth, .work = fusion.work} {}

  /// `shape_loops` gets each stage's job, with the loops that it has in one strip.
  constexpr void run(void (*shape_loops)(Job&)) {
    cut_strips();
    cut_tiles();
    const Place strips = share_out(root_, sharing_);
    for (const Fusion::Scan& scan : fusion_.scans) {
      note_storage(scan);
    }
    if (!fusion_.scans.empty()) {
      root_.study_formula();
    }
    host_scans(root_, fusion_.members[0], strips);
    if (root_.operation().reduces()) {
      root_.next_rows = rows_to_prefetch(root_, fusion_, fusion_.members[0], sharing_.strip);
    }
    shape_loops(root_);
    for (int i = 1; i < fusion_.members.size(); ++i) {
      const Member& member = fusion_.members[i];
      pipeline_.claim(member.id);
      Job job(pipeline_, member.id);
      narrow_to_strip(job, member);
      if (!lives_in_scan(pipeline_.program, job.operation())) {
        attach(job, member, strips);
      }
      host_scans(job, member, strips);
      job.next_rows = rows_to_prefetch(job, fusion_, member, sharing_.strip);
      if (job.operation().reduces() || job.next_rows.source == OperationId::none) {
        shape_loops(job);
      } else {
        vectorize_and_prefetch(job);
      }
    }
  }

 private:
  /// Four tiles of 6 rows, or three of 8
  static constexpr std::int64_t rows_of_contraction = 24;

  /// A strip that does not slide computes its halo again, which this keeps to 3%.
  static constexpr double rows_for_each_recomputed = 32;

  /// Even with a small halo, a task with fewer rows spends too long filling its windows.
  static constexpr double fewest_task_rows = 64;

  /// Whether rows are so long that no vector crosses them, as one would the end of a folded buffer.
  constexpr bool slides() const {
    return fusion_.fewest_rows == 1 &&
           points_of(root_.spatial, fusion_.depth) * root_.element_bytes >= long_row_bytes;
  }

  constexpr void cut_strips() {
    if (fusion_.has_contraction || find_contraction(root_).exists()) {
      sharing_.strip = rows_of_contraction;
      sharing_.strips_in_task = rows_of_contraction;
    } else {
      sharing_.strip = usual_strip();
    }
    for (const Fusion::Scan& scan : fusion_.scans) {
      sharing_.is_sequential = sharing_.is_sequential || scan.follows_in_time();
    }
    const Loop& rows = root_.spatial[fusion_.depth - 1];
    sharing_.strip = root_.choose_size("strip", sharing_.strip,
                                       {1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 128}, rows.size);
    if (fusion_.halo > 0 && sharing_.strips_in_task == 0 && (slides() || sharing_.strip == 1)) {
      const double task_rows = fusion_.halo * rows_for_each_of_halo;
      sharing_.strips_in_task = blocks_in(
          to_count(task_rows > fewest_task_rows ? task_rows : fewest_task_rows), sharing_.strip);
    }
  }

  /// The loop over tiles goes outside all others, so each window slides down one tile.
  constexpr void cut_tiles() {
    if (const auto [depth, columns, width] = fusion_.grouping; columns >= 0) {
      root_.spatial.insert(0, cut(root_, root_.spatial[columns], width));
      List<Axis> order;
      append_axes(order, root_.spatial);
      root_.stage.reorder(order);
      ++sharing_.depth;
    }
  }

  constexpr std::int64_t usual_strip() const {
    // With one row, the region of `y / 2 + y % 2` would go back and forth, and could not slide.
    std::int64_t strip = fusion_.resamples ? 2 : 1;
    const double least =
        fusion_.fewest_rows + (slides() ? 0 : fusion_.halo * rows_for_each_recomputed);
    if (fusion_.row_bytes < fewest_strip_bytes || least > 1) {
      while ((times(fusion_.row_bytes + 1, strip) < usual_strip_bytes ||
              static_cast<double>(strip) < least) &&
             strip < largest_tile / 2) {
        strip *= 2;
      }
    }
    if (fusion_.halo > 0 && fusion_.depth + 1 == root_.spatial.size() &&
        suits_tile_of_rows(root_, best_proposal(root_))) {
      return blocks_in(strip, tile_height(root_)) * tile_height(root_);
    }
    return blocks_in(strip, fusion_.tile_rows()) * fusion_.tile_rows();
  }

  /// Time is the outermost dimension of a scan's buffer. So its reader gets contiguous data only if
  /// the scan is computed a row at a time, or if time is so short that shuffles can transpose it.
  constexpr bool goes_by_rows(const Fusion::Scan& scan) const {
    const Vector<ExprId>& shape = pipeline_.program[pipeline_.state[scan.id].outputs[0]].shape;
    const bool is_short = pipeline_.program[shape[0]].range.max <= most_channels + 1 &&
                          scan.dimensions.back() + 1 == shape.size();
    return !scan.follows_in_time() && !is_short;
  }

  constexpr void note_storage(const Fusion::Scan& scan) const {
    Vector<std::int64_t> extents;
    extents.assign(pipeline_.program[pipeline_.state[scan.id].outputs[0]].shape.size(), 0);
    for (const int dimension : scan.dimensions) {
      extents[dimension] = 1;
    }
    if (!goes_by_rows(scan)) {
      extents[scan.dimensions.back()] = scan.follows_in_time() ? 0 : sharing_.strip;
    }
    pipeline_.note_storage(scan.id, extents);
  }

  /// Places the scans that `job` reads.
  constexpr void host_scans(Job& job, const Member& member, const Place& strips) const {
    for (const Fusion::Scan& scan : fusion_.scans) {
      if (scan.reader != job.id) {
        continue;
      }
      const Stage<> stage = pipeline_.stage(scan.id);
      if (goes_by_rows(scan)) {
        host_by_rows(job, row_of(job, member, strips), scan);
      } else {
        strips.receive(pipeline_, stage);
      }
      if (scan.follows_in_time()) {
        store_around(stage);
      }
    }
  }

  /// A reader that keeps pace with the scan takes each step from a register, in the same loop.
  constexpr void host_by_rows(Job& reader, const Place& row, const Fusion::Scan& scan) const {
    const Stage<> stage = pipeline_.stage(scan.id);
    if (!can_keep_pace(reader, scan)) {
      row.receive(pipeline_, stage);
      return;
    }
    stage.compute_at(reader.stage, reader.spatial[0].axis)
        .store_at(pipeline_.stage(row.host), row.loop);
    if (reader.spatial.size() == 1 && !is_summed_in_vectors(reader, scan)) {
      unroll_short_loops(reader, 1);
    }
    reader.spatial.erase(0);
    keep_short_steps_scalar(reader);
    // A vector that spanned the scalar stores of a step would wait for them.
    Job step(pipeline_, pipeline_.state.producer(pipeline_.state[scan.id].states[0].update));
    step.spatial = reader.spatial;
    keep_short_steps_scalar(step);
    reader.lanes = step.lanes == 1 ? 1 : reader.lanes;
  }

  /// Whether the reader's first loop takes the steps in order, and needs no vectors. Those would
  /// wait for the stores of the steps that they span, and a step waits for the one before anyway.
  constexpr bool can_keep_pace(const Job& reader, const Fusion::Scan& scan) const {
    if (reader.spatial.empty() || !reader.reducing.empty() ||
        reader.count_static_loops(most_carried_elements) + 1 < reader.spatial.size()) {
      return false;
    }
    const Program& program = pipeline_.program;
    const Loop& time = reader.spatial[0];
    for (const Use& use : pipeline_.uses_of(scan.id)) {
      const cost::Slope slope = cost::slope_of(program, program[use.load].index(0), time.var);
      if (!slope.is_unit() || slope.has_border) {
        return false;
      }
    }
    if (is_summed_in_vectors(reader, scan)) {
      return true;
    }
    const Proposals proposals(reader);
    const bool is_slow = is_float(program[pipeline_.state[scan.id].outputs[0]].type);
    const double spare = prices::store + (is_slow ? prices::float_latency : prices::load);
    const double stall = 2.0 * prices::stalled_load / static_cast<double>(greater(time.size, 1));
    return proposals.price({}).slots <= proposals.best.estimate.slots + spare + stall;
  }

  /// Whether lowering vectorizes the loop of a reader that keeps pace, as prefix_sums.hpp
  /// describes.
  constexpr bool is_summed_in_vectors(const Job& reader, const Fusion::Scan& scan) const {
    const Operation& operation = pipeline_.state[scan.id];
    const Formula& step =
        pipeline_.state[pipeline_.state.producer(operation.states[0].update)].formula;
    const Buffer& sums = pipeline_.program[operation.outputs[0]];
    return reader.spatial.size() == 1 && pipeline_.program[step.values[0]].op == Op::add &&
           can_sum_in_vectors(pipeline_.target, sums) &&
           reader.spatial[0].size > std::int64_t{2} * pipeline_.lanes_of(size_of(sums.type));
  }

  /// The loop of `job` over the rows of a strip, which its rule then has to leave alone. It becomes
  /// the outermost, since any loop around it would run the scan again.
  constexpr Place row_of(Job& job, const Member& member, const Place& strips) const {
    Place place = strips;
    if (job.id != root_.id) {
      place = {job.id, job.stage.axis(job.operation().axes.find(member.follows.back()))};
    }
    for (int i = 0; i < job.spatial.size(); ++i) {
      if (job.spatial[i].var == member.follows.back()) {
        place = {job.id, job.spatial[i].axis};
        job.spatial.erase(i);
      }
    }
    if (!job.spatial.empty() && job.spatial[0].var < member.follows.back() && job.id != root_.id) {
      List<Axis> order{place.loop};
      append_axes(order, job.spatial);
      job.stage.reorder(order);
    }
    return place;
  }

  constexpr void attach(const Job& job, const Member& member, const Place& strips) const {
    strips.receive(pipeline_, job.stage);
    if (member.overlaps() && sharing_.strips_in_task > 0) {
      store_around(job.stage);
      // Rows that start on a vector stay aligned as the window moves.
      if (const int rank = job.stage.dimensions();
          rank > 1 && job.operation().axes[rank - 2] == member.follows.back()) {
        job.stage.storage_align(job.stage.axis(rank - 2), std::int64_t{2} * job.lanes, 0);
      }
    }
  }

  constexpr void store_around(const Stage<>& stage) const {
    if (root_.task.host == OperationId::none) {
      stage.store_root();
    } else {
      stage.store_at(root_.stage, root_.task.loop);
    }
  }

  /// Leaves `job` with the loops that it has within one strip.
  constexpr void narrow_to_strip(Job& job, const Member& member) const {
    std::int64_t rows = to_count(times(member.rate, sharing_.strip));
    for (const Fusion::Scan& scan : fusion_.scans) {
      rows = scan_of(pipeline_.state, job.id) == scan.id && goes_by_rows(scan) ? 1 : rows;
    }
    for (int i = job.spatial.size() - 1; i >= 0; --i) {
      Loop& loop = job.spatial[i];
      if (loop.var == member.follows.back() && rows > 1) {
        loop.is_static = loop.is_static && loop.size % rows == 0 && member.is_exact;
        loop.size = lesser(loop.size, rows);
        loop.extent = ExprId::none;
      } else if (member.follows.contains(loop.var)) {
        job.spatial.erase(i);
      } else if (loop.var == member.column) {
        loop = {loop.axis, loop.var, ExprId::none,
                to_count(times(fusion_.share_of_row, loop.size)) + 1};
      }
    }
    job.is_outermost = false;
    job.task = root_.task;
  }

  Job& root_;
  Pipeline& pipeline_;
  const Fusion& fusion_;
  Sharing sharing_;
};

}  // namespace weft::detail::automatic
