// Finds the producers to compute inside a stage's outer loops, a strip at a time, so that what they
// write is still in the cache when it is read.
//
//   for y: blur[y] = ..              for y:
//   for y: out[y] = blur[2y]    →      blur[2y .. 2y + 1] = ..
//                 + blur[2y + 1]       out[y] = ..
//
// A producer joins if its rows follow those of the root at some rate, and the traffic that this
// saves is worth the rows that two tasks both compute.
#pragma once

#include <cstdint>

#include <weft/autoschedule/reduce_across.hpp>
#include <weft/cost/memory.hpp>

namespace weft::detail::automatic {

/// A stage of a group, and for each outer loop of the group's root, its own axis that follows it.
struct Member {
  OperationId id = OperationId::none;
  Vector<VarId> follows{};
  VarId column = VarId::none;  ///< That follows the root's tiled loop, if it has one
  double rate = 1;             ///< Its rows for each of the root's
  double halo = 0;             ///< How many more of the root's rows' worth a strip needs of it
  bool is_exact = true;        ///< It is read only at the root's own row.

  constexpr bool overlaps() const { return halo > 0; }
};

/// A task computes its halo again, so it has at least so many times as many rows.
inline constexpr double rows_for_each_of_halo = 8;

/// What a group's root gives up to its producers.
struct Grouping {
  int depth = 0;           ///< Its first spatial loops; 0 if it has no group
  int columns = -1;        ///< A later loop that is cut into tiles, or -1
  std::int64_t width = 0;  ///< Of those
};

class Fusion {
 public:
  constexpr Fusion(const Job& root, const Grouping& grouping)
      : depth(grouping.depth),
        grouping(grouping),
        pipeline_(root.pipeline),
        state_(root.pipeline.state) {
    Member first{root.id};
    if (grouping.columns >= 0) {
      const Loop& columns = root.spatial[grouping.columns];
      first.column = columns.var;
      share_of_row = static_cast<double>(grouping.width) / static_cast<double>(columns.size);
    }
    for (int i = 0; i < depth; ++i) {
      first.follows.push_back(root.spatial[i].var);
    }
    add(first, root);
    // Each reader is before its producers, and a stage that nothing here reads ends the search.
    for (int i = pipeline_.order.find(root.id) - 1;
         i >= 0 && members.size() < most_members && i >= reach_; --i) {
      if (const OperationId id = pipeline_.order[i]; state_[id].kind == OperationKind::scan) {
        consider_scan(id);
      } else {
        consider(id);
      }
    }
  }

  /// A scan of the group. Its update and its initial value are members.
  struct Scan {
    OperationId id;
    OperationId reader;
    Vector<int> dimensions;  ///< That follow the outer loops

    constexpr bool follows_in_time() const { return dimensions.back() == 0; }
  };

  int depth;
  Grouping grouping;
  double share_of_row = 1;  ///< That a tile has
  Vector<Member> members;   ///< The root first
  Vector<Scan> scans;
  bool has_contraction = false;
  bool resamples = false;
  double halo = 0;
  double fewest_rows = 1;  ///< In a strip
  double work = 0;
  double row_bytes = 0;  ///< The most that a stage reads for one step of the last outer loop

  /// The height of the register tiles in which producers share their loads, if a strip of that many
  /// rows stays in the cache; otherwise 1.
  constexpr std::int64_t tile_rows() const {
    return cost::fits(times(window_bytes_, tile_rows_), pipeline_.target.l2_bytes) ? tile_rows_ : 1;
  }

  /// Whether rows are so long that a producer was left out, or that the windows together leave L2.
  constexpr bool outgrows_cache() const {
    return has_left_out_ || !cost::fits(window_bytes_, pipeline_.target.l2_bytes);
  }

 private:
  // These bound the scheduler's own time, and the size of the loop body.
  static constexpr int most_members = 32;
  static constexpr int longest_search = 256;

  /// A coarser level of a pyramid has under a tenth of the traffic to save. But it would widen the
  /// halo of all its producers, and their bounds would double the time to compile.
  static constexpr double slowest_rate = 1.0 / 3;

  /// The rows of a producer that one row of a reader takes, relative to the reader's own.
  struct Window {
    double first = 1e30;
    double last = -1e30;
  };

  constexpr void add(const Member& member, const Job& job) {
    members.push_back(member);
    positions_.set(member.id, members.size());
    reach_ = pipeline_.order.find(member.id) - longest_search;
    resamples = resamples || member.rate < 1;
    halo = member.halo > halo ? member.halo : halo;
    work += job.work();
    double bytes = job.terms() * job.element_bytes * member.rate * share_of_row;
    for (const VarId var : job.operation().axes) {
      bytes = member.follows.contains(var) ? bytes : bytes * pipeline_.points_of({var});
    }
    row_bytes = bytes > row_bytes ? bytes : row_bytes;
  }

  constexpr bool can_go_in_strips(const Job& job, const Proposal& proposal,
                                  const Member& member) const {
    if (job.scatters || member.rate < slowest_rate || cuts_channels(job, proposal, member) ||
        goes_down_columns(job, member) || cuts_squares(job, proposal, member)) {
      return false;
    }
    if (proposal.contraction.exists()) {
      return suits(job, proposal.contraction, member);
    }
    return !rereads(job, member);
  }

  constexpr void consider(OperationId id) {
    Member member{id};
    if (!pipeline_.can_move(id) || state_[id].scan != OperationId::none ||
        !follow_readers(member, id)) {
      return;
    }
    const Job job(pipeline_, id);
    const Proposal proposal = best_proposal(job);
    const Contraction& contraction = proposal.contraction;
    if (!can_go_in_strips(job, proposal, member)) {
      return;
    }
    // A task's halo costs a share of the stage; memory costs a store and a load.
    const double bytes = size_of(state_.program[job.operation().outputs[0]].type);
    const double saved =
        2 * bytes * cost::slots_per_byte(pipeline_.target, bytes * points_of(job.spatial));
    const double row = share_of_row * bytes * points_of(job.spatial) /
                       (pipeline_.points_of(member.follows) + 1e-3);
    const double window = row * (1 + (member.halo * member.rate));
    const bool is_wasteful =
        member.overlaps() && saved < proposal.estimate.slots / rows_for_each_of_halo;
    const bool stays_in_cache = cost::fits(window, pipeline_.target.l2_bytes);
    const bool is_outer_slice = job.operation().axes.find(member.follows.back()) < depth;
    if ((is_wasteful || (!stays_in_cache && (member.overlaps() || !is_outer_slice))) &&
        !job.reads_scan()) {
      has_left_out_ = has_left_out_ || !is_wasteful;
      return;
    }
    if (const int loop = proposal.vectors.loop;
        loop >= 0 && member.follows.contains(job.spatial[loop].var)) {
      // Its vectors run along the strips, so those must be long. Its long reductions want whole
      // rows.
      const bool is_outer = loop < depth || (loop == depth && is_filter_bank(job, loop));
      if (job.spatial[loop].var != member.follows.back() || !is_outer || job.terms() > few_terms) {
        return;
      }
      const double rows = static_cast<double>(vectors_in_run * job.lanes) / member.rate;
      fewest_rows = rows > fewest_rows && !is_negligible(job) ? rows : fewest_rows;
    }
    has_contraction = has_contraction || contraction.exists();
    window_bytes_ += window;
    if (member.rate == 1 && suits_tile_of_rows(job, proposal) &&
        job.spatial[job.spatial.size() - 2].var == member.follows.back()) {
      tile_rows_ = greater(tile_rows_, tile_height(job));
    }
    add(member, job);
  }

  /// Whether the strips would part channels that share their vectors.
  static constexpr bool cuts_channels(const Job& job, const Proposal& proposal,
                                      const Member& member) {
    bool cuts = false;
    for (int i = job.spatial.size() - proposal.channels; i < job.spatial.size(); ++i) {
      cuts = cuts || member.follows.contains(job.spatial[i].var);
    }
    return cuts;
  }

  /// Whether the strips would part the rows that a transposition takes from one cache line.
  static constexpr bool cuts_squares(const Job& job, const Proposal& proposal,
                                     const Member& member) {
    if (proposal.rule != Rule::transposition || job.spatial.size() == 2) {
      return false;
    }
    const Loop& rows = job.spatial[proposal.crossing.loop];
    return member.follows.contains(rows.var) && rows.size > line_bytes / job.element_bytes;
  }

  /// Whether each strip would take a column of a tall stage, and so one element of each cache line.
  constexpr bool goes_down_columns(const Job& job, const Member& member) const {
    return job.spatial.size() > depth && job.spatial.back().var == member.follows.back() &&
           job.count_reads(job.spatial.back(), Access::contiguous) > 0 && !job.reads_scan() &&
           points_of(job.spatial) >
               times(most_channels, to_count(pipeline_.points_of(member.follows)));
  }

  /// Whether it would take under a tenth of the group's time even with no vectors, as the mean of a
  /// long row does once its sum is known.
  constexpr bool is_negligible(const Job& job) const {
    constexpr double tenth = 0.1;
    return job.work() * job.lanes < tenth * work;
  }

  /// A scan can follow along time, by resuming, or along an axis whose elements are independent.
  constexpr void consider_scan(OperationId id) {
    if (!pipeline_.can_move_scan(id) || grouping.columns >= 0) {
      return;
    }
    const ScanState& parts = state_[id].states[0];
    Member step{state_.producer(parts.update)};
    if (!follow_readers(step, id) || pipeline_.readers_of(id).size() > 1) {
      return;
    }
    const Job job(pipeline_, step.id);
    Scan scan{id, pipeline_.uses_of(id)[0].reader, {}};
    Member initial = step;
    initial.id = state_.producer(parts.initial);
    for (int loop = 0; loop < depth; ++loop) {
      const int dimension = job.operation().axes.find(step.follows[loop]);
      const bool is_last = loop + 1 == depth;
      if (dimension == 0
              ? !is_last
              : !job.is_independent_along(dimension) || !is_read_in_place(id, dimension)) {
        return;
      }
      scan.dimensions.push_back(dimension);
      initial.follows[loop] = state_[initial.id].axes[dimension];
    }
    // Vectors that run along time could not cross the end of a folded buffer.
    const bool has_short_steps = points_of(job.spatial) * job.element_bytes < long_row_bytes;
    if (scan.follows_in_time() && has_short_steps && (step.overlaps() || step.rate != 1)) {
      return;
    }
    // In another scan's step, it would run again at each step unless the strips are of those steps.
    if (const Operation& reader = state_[scan.reader];
        reader.scan != OperationId::none &&
        members[positions_.get(scan.reader) - 1].follows.back() != reader.axes[0]) {
      return;
    }
    scans.push_back(scan);
    add(step, job);
    add(initial, Job(pipeline_, initial.id));
  }

  /// A scan has no window but over time, so its readers must not reach into other strips.
  constexpr bool is_read_in_place(OperationId scan, int dimension) const {
    bool is = true;
    for (const Use& use : pipeline_.uses_of(scan)) {
      const ExprNode& index = state_.program[state_.program[use.load].index(dimension)];
      is = is && index.op == Op::variable && !state_[use.reader].reduces();
    }
    return is;
  }

  /// Strips must be of its rows, and the other operand must be worth packing once for many strips.
  static constexpr bool suits(const Job& job, const Contraction& contraction,
                              const Member& member) {
    return job.spatial[contraction.row].var == member.follows.back() && member.is_exact &&
           is_resident(job, contraction);
  }

  /// Whether each strip would go through all of a long operand again.
  constexpr bool rereads(const Job& job, const Member& member) const {
    for (const Read& read : job.reads) {
      if (job.terms() > few_terms && !job.moves(read, {.axis = {}, .var = member.follows.back()}) &&
          job.moves(read, job.reducing.back()) && state_.program[read.load].operands.count > 1) {
        return true;
      }
    }
    return false;
  }

  /// Fills in `member` from all reads of `source`. Returns whether they all follow the root alike.
  constexpr bool follow_readers(Member& member, OperationId source) const {
    member.follows.assign(depth, VarId::none);
    Window window;
    double inherited = 0;
    for (const Use& use : pipeline_.uses_of(source)) {
      const int position = positions_.get(use.reader);
      if (position == 0 || use.load == ExprId::none ||
          !follow(member, members[position - 1], state_.program[use.load], window)) {
        return false;
      }
      inherited = members[position - 1].halo > inherited ? members[position - 1].halo : inherited;
    }
    const double own = (window.last - window.first) / member.rate;
    member.halo = inherited + (own > 0 ? own : 0);
    return !pipeline_.uses_of(source).empty();
  }

  /// Finds which axes of `member` follow the outer loops, going by one read.
  constexpr bool follow(Member& member, const Member& reader, const ExprNode& load,
                        Window& window) const {
    if (reader.column != VarId::none) {
      const int dimension = moving_dimension(load, reader.column);
      const VarId axis = dimension < 0 ? VarId::none : state_[member.id].axes[dimension];
      if (dimension < 0 || (member.column != VarId::none && member.column != axis)) {
        return false;
      }
      member.column = axis;
    }
    for (int loop = 0; loop < depth; ++loop) {
      const int dimension = moving_dimension(load, reader.follows[loop]);
      if (dimension < 0) {
        return false;
      }
      const VarId axis = state_[member.id].axes[dimension];
      const bool is_exact = load.index(dimension) == state_.program.use(reader.follows[loop]);
      const bool is_first_read = member.follows[loop] == VarId::none;
      if ((!is_first_read && member.follows[loop] != axis) || (!is_exact && loop + 1 < depth)) {
        return false;
      }
      member.follows[loop] = axis;
      member.is_exact = member.is_exact && is_exact && reader.is_exact;
      if (loop + 1 == depth) {
        const double step = widen(window, load.index(dimension), reader);
        if (!is_first_read && member.rate != step * reader.rate) {
          return false;
        }
        member.rate = step * reader.rate;
      }
    }
    return true;
  }

  /// The one dimension that moves with `var`, if it goes forwards and never jumps; otherwise -1.
  /// A dimension whose index comes from data is computed whole, and so does not move.
  constexpr int moving_dimension(const ExprNode& load, VarId var) const {
    int found = -1;
    for (int i = 0; i < load.operands.count; ++i) {
      if (const cost::Slope slope = cost::slope_of(state_.program, load.index(i), var);
          slope.moves() && !state_.program[load.index(i)].reads) {
        if (found >= 0 || !slope.is_regular || slope.wraps || slope.step <= 0) {
          return -1;
        }
        found = i;
      }
    }
    return found;
  }

  /// Grows `window` by the rows of one read that the next row of the reader takes too. Returns how
  /// far the read moves for each row.
  constexpr double widen(Window& window, ExprId index, const Member& reader) const {
    const Program& program = state_.program;
    const VarId row = reader.follows.back();
    const double step = cost::slope_of(program, index, row).step;
    Vector<VarId> others = state_[reader.id].axes;
    others.append(state_.stage(reader.id).formula.reduce_axes);
    double span = 0;
    for (const VarId var : others) {
      const double own = var == row ? 0 : cost::slope_of(program, index, var).step;
      span += (own < 0 ? -own : own) * (pipeline_.points_of({var}) - 1);
    }
    const double middle = static_cast<double>(pipeline_.estimate(index)) -
                          (step * static_cast<double>(pipeline_.estimate(state_.program.use(row))));
    window.first = middle - (span / 2) < window.first ? middle - (span / 2) : window.first;
    const double last = middle + (span / 2) + 1 - step;
    window.last = last > window.last ? last : window.last;
    return step;
  }

  Pipeline& pipeline_;
  ScheduleState& state_;
  IdMap<OperationId, int> positions_;  ///< In `members`, counting from 1
  int reach_ = 0;
  double window_bytes_ = 0;
  std::int64_t tile_rows_ = 1;
  bool has_left_out_ = false;
};

}  // namespace weft::detail::automatic
