// What each element of a stage costs, in slots, for each way of giving its loops to vectors. The
// auto-scheduler's rules propose those ways, and take the cheapest.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/cost/lanes.hpp>
#include <weft/te/write_out.hpp>

namespace weft::detail::cost {

/// What the loops inside the vectorized one become.
enum class Channels : std::uint8_t { none, fused, unrolled };

/// Vectors that hold neighbouring elements of the result.
struct Vectorization {
  int loop = -1;  ///< Among the spatial loops; -1 for no vectors
  Channels channels = Channels::none;
  int joined = 0;  ///< How many loops inside that one continue its run, before unrolled channels
};

/// The one loop that the vectors cover.
constexpr Loop run_of(const Vector<Loop>& spatial, const Vectorization& way) {
  const int end = way.channels == Channels::fused ? spatial.size() : way.loop + way.joined + 1;
  Loop run = spatial[way.loop];
  for (int i = way.loop + 1; i < end; ++i) {
    run.size = saturating_mul(run.size, spatial[i].size);
    run.is_static = run.is_static && spatial[i].is_static;
  }
  return run;
}

/// Whether the fused loops are one or two whole vectors, as those of a 4 × 4 matrix may be.
constexpr bool is_block(const Vector<Loop>& spatial, const Vectorization& way, int lanes) {
  const Loop run = run_of(spatial, way);
  return way.channels == Channels::fused && run.is_static &&
         (run.size == lanes || run.size == std::int64_t{2} * lanes);
}

struct Estimate {
  double slots = 0;
  bool is_dense = true;  ///< As in `LaneCost`
  bool can_mask = true;
  bool needs_alignment = false;
  bool has_border = false;
};

class StageCost {
 public:
  /// `formula` has its producers inlined, and gives the value of `element`. A vector has `lanes`.
  constexpr StageCost(Program& program, const Target& target, const Reducer& reducer,
                      const Formula& formula, ExprId element, int lanes)
      : program_(program),
        target_(target),
        reducer_(reducer),
        formula_(formula),
        element_(element),
        lanes_(lanes) {}

  constexpr Estimate across(const Vector<Loop>& spatial, const Vector<Loop>& reducing,
                            const Vectorization& way) const {
    if (way.loop < 0) {
      return {scalar(spatial, reducing), false, false};
    }
    const int last = way.loop + way.joined;
    LaneLoops loops{lanes_, spatial[last].var, {}, way.channels == Channels::fused};
    if (way.channels != Channels::none) {
      loops.channels.append(spatial.begin() + last + 1, spatial.size() - last - 1);
    }
    const Loop run = run_of(spatial, way);
    loops.is_block = is_block(spatial, way, lanes_);
    const bool accumulates = !reducing.empty() && !can_write_out(program_, reducer_, formula_);
    if (!reducing.empty() && !accumulates) {
      loops.terms = reducing.back().var;
    }
    LaneCost cost(program_, target_, loops);
    double term = of_term(cost);
    if (accumulates && !cost.is_dense) {
      term *= reducer_.merged.size();  // Each accumulator of a tuple gathers the terms anew.
    }
    const double accesses = (cost.dense_accesses * points_of(reducing)) + 1;
    const int pieced_in_term = cost.pieced_accesses;
    const double rest = of_results(cost) + cost.access(element_, prices::store);
    const double pieced = cost.pieced_accesses + (pieced_in_term * (points_of(reducing) - 1));
    cost.can_mask = cost.can_mask && pieced <= most_pieced_accesses;
    const double body = (points_of(reducing) * term) + rest;
    // Two narrower vectors that overlap can also cover a short row.
    if (run.is_static && run.size < lanes_ && run.size > narrowest_lanes() &&
        accesses * prices::mask > body) {
      cost.can_mask = false;
    }
    double masks = of_masks(run, cost, accesses, pieced, true);
    if (accumulates) {
      masks += points_of(reducing) * of_edge_tiles(run, cost);
    }
    return {per_element(run, body, cost, scalar({}, reducing)) + masks, cost.is_dense,
            cost.can_mask, cost.needs_alignment, cost.has_border};
  }

  /// The share of a row's work that is left in a tile of `height` rows, whose stencil shares some.
  /// `taps` is the reduction loop that moves with the rows, if there is one.
  constexpr double share_in_tile(const Loop& rows, const Loop& columns, const Loop& taps,
                                 std::int64_t height) const {
    const LaneLoops loops{lanes_, columns.var};
    LaneCost cost(program_, target_, loops);
    const double first = of_term(cost);
    Substitution next_row(program_);
    next_row.bind(rows.var, plus(program_, program_.use(rows.var), 1));
    if (taps.var != VarId::none) {
      next_row.bind(taps.var, plus(program_, program_.use(taps.var), -1));
    }
    double next = of_merge(lanes_, true);
    for (const ExprId value : formula_.values) {
      next += cost.of(next_row(value));
    }
    if (taps.var != VarId::none) {
      next += (first - next) / static_cast<double>(greater(taps.size, 1));
    }
    return (first + times(next, height - 1)) / times(first + 1e-3, height);
  }

  /// With the lanes along one reduction loop, and a tree at the end. Reads that are among
  /// `straightened` come from a copy in which that loop is contiguous.
  constexpr double along(const Vector<Loop>& reducing, int position,
                         const Vector<ExprId>& straightened) const {
    const LaneLoops loops{lanes_, reducing[position].var};
    LaneCost cost(program_, target_, loops);
    for (const ExprId load : straightened) {
      cost.waive(load);
    }
    const double term = of_term(cost) + (straightened.size() * prices::load);
    // Each level of the tree waits for the one before, which doubles the price of its merges.
    const int levels = std::countr_zero(static_cast<unsigned>(lanes_));
    const double level = (prices::shuffle * reducer_.merged.size()) + (2 * of_merge(lanes_));
    // A tuple is merged by several stages, through memory, and with masks of several widths.
    const double tree = (levels * level * reducer_.merged.size()) + (2 * prices::loop);
    const Loop& loop = reducing[position];
    const double masks = of_masks(loop, cost, cost.dense_accesses, cost.pieced_accesses, false);
    const double terms =
        (per_element(loop, term, cost, scalar_term()) + masks) * points_of(reducing);
    // A vector at a border goes lane by lane, where a loop of results would only lose its end.
    const double edges = cost.has_border
                             ? 2 * lanes_ * (scalar_term() + prices::inserted_lane) *
                                   points_of(reducing) /
                                   static_cast<double>(greater(reducing[position].size, 1))
                             : 0;
    return terms + edges + tree + scalar({}, {});
  }

  /// With the lanes along the last reduction loop fused with `channels`, and single elements at the
  /// end.
  constexpr double along_channels(const Vector<Loop>& reducing,
                                  const Vector<Loop>& channels) const {
    LaneLoops loops{lanes_, reducing.back().var, {}, true};
    loops.channels = channels;
    LaneCost cost(program_, target_, loops);
    const double term = of_term(cost);
    // Half a block of terms is left over, and the partial results are first folded in vectors.
    const auto count = greater(to_count(points_of(channels)), 1);
    const auto pixels = lanes_ / static_cast<double>(common_divisor(count, lanes_));
    const double ends = ((pixels * ((scalar_term() / 2) + (of_merge(1) / 4))) + prices::loop) /
                        static_cast<double>(greater(reducing.back().size, 1));
    return (points_of(reducing) * ((cost.is_dense ? term / lanes_ : term) + ends)) + scalar({}, {});
  }

  /// In a tile of registers, whose loads are so well shared that only its arithmetic counts.
  constexpr double tiled(const Loop& rows, const Loop& columns, const Vector<Loop>& reducing,
                         int operations, bool converts) const {
    const double terms = points_of(reducing);
    // A tile that is one vector wide shares no broadcast, and that of a narrow type is a shuffle.
    const int broadcast = columns.size <= lanes_ && converts ? prices::load + prices::shuffle : 0;
    const double vector =
        (terms * static_cast<double>(greater(operations, 1) + broadcast)) + (2 * prices::loop);
    const double packing =
        terms * (prices::load + prices::store) / static_cast<double>(greater(rows.size, 1));
    const std::int64_t size = greater(columns.size, 1);
    if (!columns.is_static) {  // Its tiles are two vectors wide, and the last one is masked.
      const double masks = 2 * (terms + 1) * prices::mask;
      return (times(2 * (vector + packing), blocks_in(size, std::int64_t{2} * lanes_)) + masks) /
             static_cast<double>(size);
    }
    // A tile's ragged rows are stored lane by lane.
    const double edge = static_cast<double>(size % lanes_) * prices::store;
    return (times(vector + packing, blocks_in(size, lanes_)) + edge) / static_cast<double>(size);
  }

  /// In squares that are transposed in registers, each `side` lanes wide. Without `masks`, the
  /// ragged ones go lane by lane.
  constexpr double transposed(const Loop& rows, const Loop& columns, std::int64_t side,
                              bool masks) const {
    const int levels = std::countr_zero(static_cast<std::uint64_t>(side));
    const auto share = [side](const Loop& loop, std::int64_t squares) {
      return static_cast<double>(squares * side) / static_cast<double>(greater(loop.size, 1));
    };
    const double whole = share(rows, rows.size / side) * share(columns, columns.size / side);
    const double single = scalar({}, {});
    const double in_square = (single + (levels * prices::shuffle)) / static_cast<double>(side);
    if (masks) {
      const double all =
          share(rows, blocks_in(rows.size, side)) * share(columns, blocks_in(columns.size, side));
      return (all * in_square) + ((all - whole) * 2 * prices::mask / static_cast<double>(side));
    }
    // Memory gains by the tiles even at their ragged edges. With dims, those are also copied twice.
    const double edge = rows.is_static && columns.is_static ? single : 1.5 * single;
    return (whole * in_square) + ((1 - whole) * edge);
  }

 private:
  /// How many terms of different sums the processor overlaps by itself.
  static constexpr double overlapped_terms = 32;

  constexpr int narrowest_lanes() const {
    return lanes_ * narrowest_register / target_.vector_bytes;
  }

  /// The terms of a sum come in order, and partial results do not.
  constexpr double of_merge(int lanes, bool is_in_order = false) const {
    const LaneLoops loops{lanes};
    LaneCost cost(program_, target_, loops);
    cost.is_merge = true;
    const bool is_simpler = is_in_order && !reducer_.merged_in_order.empty();
    double slots = 0;
    for (const ExprId merged : is_simpler ? reducer_.merged_in_order : reducer_.merged) {
      slots += cost.of(merged);
    }
    return slots;
  }

  constexpr double of_term(LaneCost& cost) const {
    double slots = cost.of(formula_.predicate) + of_merge(cost.lanes(), true);
    for (const ExprId value : formula_.values) {
      slots += cost.of(value);
    }
    return slots;
  }

  constexpr double of_results(LaneCost& cost) const {
    double slots = 0;
    for (const ExprId result : formula_.results) {
      slots += cost.of(result);
    }
    return slots;
  }

  constexpr double scalar_term() const {
    const LaneLoops loops;
    LaneCost cost(program_, target_, loops);
    return of_term(cost);
  }

  /// The plain loop nest. Short static loops are unrolled, and cost nothing themselves.
  constexpr double scalar(const Vector<Loop>& spatial, const Vector<Loop>& reducing) const {
    const LaneLoops loops;
    LaneCost cost(program_, target_, loops);
    double term = of_term(cost);
    const double terms = points_of(reducing);
    if (terms > overlapped_terms && is_float(program_[reducer_.merged[0]].type)) {
      term = term > prices::float_latency ? term : prices::float_latency;
    }
    double slots = (terms * term) + of_results(cost) + prices::store;
    const Vector<Loop>& innermost = reducing.empty() ? spatial : reducing;
    if (!innermost.empty() && !innermost.back().is_static) {
      slots += terms * prices::loop / static_cast<double>(greater(innermost.back().size, 1));
    }
    return slots;
  }

  /// What the partial vector at the end of `loop` adds to each element. Of its `accesses`, some are
  /// `pieced`. With `may_overlap`, only a loop that is shorter than a vector has one.
  constexpr double of_masks(const Loop& loop, const LaneCost& cost, double accesses, double pieced,
                            bool may_overlap) const {
    const auto left = static_cast<std::uint64_t>(loop.size % lanes_);
    if (!cost.can_mask || left == 0 || (may_overlap && loop.size > lanes_)) {
      return 0;
    }
    const int levels = std::countr_zero(static_cast<unsigned>(lanes_));
    const double pieces = loop.is_static ? std::popcount(left) - 1 : (levels + 1) / 2.0 + 1;
    const double tests = loop.is_static ? 0 : prices::mask + accesses;
    return (tests + (pieced * pieces * prices::piece)) / static_cast<double>(loop.size);
  }

  /// What each term of an element adds for the tiles of accumulators that are filled lane by lane:
  /// those at a border, and a last one that cannot be masked, since accumulators cannot overlap.
  constexpr double of_edge_tiles(const Loop& run, const LaneCost& cost) const {
    const std::int64_t size = greater(run.size, 1);
    std::int64_t tiles = !run.is_static && !cost.can_mask ? 1 : 0;
    if (cost.has_border) {
      tiles = lesser(blocks_in(size, lanes_), 2);
    }
    const double tile =
        times(scalar_term() + prices::inserted_lane, lesser(size, lanes_)) + prices::stalled_load;
    return times(tile, tiles) / static_cast<double>(size);
  }

  /// Of a loop whose vectors cost `vector`, and whose single elements `single`.
  constexpr double per_element(const Loop& loop, double vector, const LaneCost& cost,
                               double single) const {
    const std::int64_t size = greater(loop.size, 1);
    std::int64_t vectors = blocks_in(size, lanes_);
    std::int64_t singles = 0;
    if (!cost.can_mask && !loop.is_static && size < lanes_ && size >= lanes_ / 4 &&
        lanes_ >= fewest_lanes_to_quarter) {
      vectors = blocks_in(size, lanes_ / 4);
    } else if (!cost.can_mask && (loop.is_static || size < lanes_)) {
      // Narrower vectors take what is left of a constant extent.
      const int narrowest = loop.is_static ? narrowest_lanes() : lanes_;
      const auto left = static_cast<std::uint64_t>(size % lanes_ / greater(narrowest, 1));
      vectors = (size / lanes_) + std::popcount(left);
      singles = size % greater(narrowest, 1);
    }
    singles += cost.has_border ? 2 : 0;
    const int overhead = loop.is_static && vectors <= 2 ? 1 : prices::loop;  // Those are unrolled.
    return (times(vector, vectors) + times(single, singles) + overhead) / static_cast<double>(size);
  }

  Program& program_;
  const Target& target_;
  const Reducer& reducer_;
  const Formula& formula_;
  ExprId element_;
  int lanes_;
};

}  // namespace weft::detail::cost
