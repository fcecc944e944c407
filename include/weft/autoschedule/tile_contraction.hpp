// The rule that tiles a contraction on three levels: a block of one operand for the second cache, a
// strip of the other for the first, and a tile of the result for the registers.
#pragma once

#include <cstdint>

#include <weft/autoschedule/pack.hpp>
#include <weft/autoschedule/reduce_across.hpp>

namespace weft::detail::automatic {

class ContractionRule {
 public:
  /// The spatial loops that are tiled are those of `host`: the job itself, or a pointwise reader of
  /// it with the same loops, which then takes each tile as it is finished.
  constexpr ContractionRule(Job& job, Job& host, const Contraction& contraction)
      : job_(job),
        host_(host),
        contraction_(contraction),
        by_row_(job.reads[contraction.by_row]),
        by_column_(job.reads[contraction.by_column]),
        rows_(host.spatial[contraction.row]),
        columns_(host.spatial[contraction.column]),
        given_width_(packed_width(job, by_column_, job.spatial[contraction.column])) {}

  constexpr void run() {
    sort_outer_loops();
    tile_ = choose_tile(job_, rows_, columns_, given_width_, can_cut_rows());
    join_ragged_rows();
    if (job_.pipeline.assumptions.advisor != nullptr) {
      adjust_tile();
    }
    packs_ = can_pack() && (is_packed_ahead() || job_.decide("packs", should_pack()));
    cut_blocks();
    cut_tiles();
    share_among_threads();
    finish_tile();
    copy_operands();
  }

 private:
  /// A tile does this many times the work of a simple operation in the time of one.
  static constexpr double speed = 8;

  /// With 6 rows of floats in a tile, these are three whole cache lines.
  static constexpr std::int64_t tiles_packed_together = 8;

  // A tile of joined rows divides to find them, which a few terms or a small gain would not repay.
  static constexpr double fewest_terms_to_join = 16;
  static constexpr double least_gain_of_joining = 1.03;

  /// A block of terms is so deep that this many columns of it fill L2, and half as many are packed.
  static constexpr std::int64_t columns_in_l2 = 256;

  /// Accumulators that cannot wait in the result go in blocks only if there are this many.
  static constexpr std::int64_t fewest_blocks_with_epilogue = 8;

  /// A task of rows packs the panels again, which so many tiles repay many times over.
  static constexpr std::int64_t most_tiles_in_task = 256;
  static constexpr std::int64_t tiles_of_tall_matrix = 64;

  /// With a few terms, the cache would hold more. These are already long runs of the result.
  static constexpr std::int64_t most_panels = 64;

  /// The joined rows of a smaller image are not cut into blocks.
  static constexpr std::int64_t most_rows_of_small_image = 16;

  static constexpr std::int64_t most_unrolled_terms = 8;

  /// In terms, which take a tile about as long as a load from memory does.
  static constexpr std::int64_t prefetch_distance = 16;

  constexpr Axis innermost_tiles() const { return is_panel_outside_ ? row_tiles_ : column_tiles_; }
  constexpr bool is_fused() const { return &host_ != &job_; }
  constexpr const Loop& own_columns() const { return job_.spatial[contraction_.column]; }

  constexpr bool is_worth_threads() const {
    return host_.is_outermost && total_work_ >= 2 * speed * grain;
  }
  constexpr bool can_cut_rows() const {
    return host_.is_outermost && !is_fused() && row_length_ == 0;
  }

  /// Whether the blocks of rows are inside the loops that pack, rather than tasks of their own.
  constexpr bool has_row_blocks_inside() const { return shares_rows_ || row_length_ > 0; }

  /// A batch loop changes the operand that is packed, and the others are more rows.
  constexpr void sort_outer_loops() {
    for (int i = 0; i < contraction_.column; ++i) {
      if (i != contraction_.row) {
        (job_.moves(by_column_, job_.spatial[i]) ? batch_ : more_rows_).push_back(host_.spatial[i]);
      }
    }
  }

  /// Tiles may run on from one row of an image into the next.
  constexpr void join_ragged_rows() {
    const bool is_next = !more_rows_.empty() && contraction_.row > 0 &&
                         more_rows_.back().axis == host_.spatial[contraction_.row - 1].axis;
    if (is_fused() || !is_next || job_.terms() < fewest_terms_to_join || !rows_.is_static ||
        !more_rows_.back().is_static ||
        job_.operation().axes.find(rows_.var) !=
            job_.operation().axes.find(more_rows_.back().var) + 1) {
      return;
    }
    Loop joined = rows_;
    joined.size = saturating_mul(rows_.size, more_rows_.back().size);
    const RegisterTile tile = choose_tile(job_, joined, columns_, given_width_, false);
    if (job_.decide("joins_rows", tile.speed > least_gain_of_joining * tile_.speed,
                    KnobKind::tile)) {
      joined.axis = job_.stage.fuse(more_rows_.back().axis, rows_.axis);
      row_length_ = rows_.size;
      more_rows_.truncate(more_rows_.size() - 1);
      rows_ = joined;
      tile_ = tile;
    }
  }

  constexpr void adjust_tile() {
    const std::int64_t widest = given_width_ > 0 ? 0 : blocks_in(columns_.size, job_.lanes);
    const std::int64_t vectors = job_.choose_size("vectors", blocks_in(tile_.columns, job_.lanes),
                                                  {1, 2, 3, 4, 5, 6, 8}, widest);
    const std::int64_t tallest =
        lesser((job_.pipeline.target.vector_registers - 2) / vectors, rows_.size);
    const std::int64_t usual = vectors * job_.lanes == tile_.columns
                                   ? tile_.rows
                                   : greater(lesser(tallest - 1, cache_ways), 1);
    tile_.rows = job_.choose_size("rows", usual,
                                  {2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 13, 14, 16, 25, 28}, tallest);
    tile_.columns = vectors * job_.lanes;
  }

  constexpr bool can_pack() const {
    return given_width_ == 0 && job_.dimension_of(by_column_, own_columns()) >= 0 &&
           job_.can_copy(by_column_);
  }

  constexpr bool is_packed_ahead() const {
    return job_.pipeline.assumptions.packed_ahead.contains(by_column_.source);
  }

  constexpr bool should_pack() const {
    const bool is_small =
        panel_bytes(job_, columns_.size) <= static_cast<double>(job_.pipeline.target.l1_bytes) / 2;
    const bool is_one_panel = columns_.size == tile_.columns;
    return !(is_small || is_one_panel) || !by_column_.is_plain || !columns_.is_static ||
           columns_.size % tile_.columns != 0 ||
           job_.access(by_column_, own_columns()) != Access::contiguous;
  }

  /// Whether the rows' operand is stored transposed, and is large enough to be cut into blocks. One
  /// tile's rows are then only part of a cache line, so those of several tiles are packed at once.
  constexpr bool should_pack_rows() const {
    const Loop& rows = job_.spatial[contraction_.row];
    return !term_blocks_.empty() && job_.reducing.size() == 1 && more_rows_.empty() &&
           row_length_ == 0 && job_.access(by_row_, rows) == Access::contiguous &&
           job_.access(by_row_, job_.reducing.back()) == Access::strided &&
           job_.dimension_of(by_row_, rows) >= 0 && job_.can_copy(by_row_);
  }

  /// Whether several loops of terms cross the rows' operand, as in the gradient of a convolution's
  /// weights.
  constexpr bool sums_over_image() const {
    return job_.reducing.size() > 1 &&
           job_.access(by_row_, job_.reducing.back()) == Access::strided;
  }

  /// The terms go in blocks only where totals can wait in the result itself.
  constexpr void cut_blocks() {
    const Target& target = job_.pipeline.target;
    const std::int64_t deepest = greater(target.l2_bytes / columns_in_l2 / job_.element_bytes, 1);
    double depth = job_.terms();
    const bool can_wait = !is_fused() && job_.pipeline.state.stage(job_.id).formula.results.empty();
    if (Loop& terms = job_.reducing[0]; job_.is_outermost && !is_fused()) {
      std::int64_t size = 0;
      if (job_.reducing.size() == 1 &&
          (can_wait || terms.size > fewest_blocks_with_epilogue * deepest) &&
          (terms.size > deepest || !terms.is_static)) {
        size = terms.is_static ? blocks_in(terms.size, blocks_in(terms.size, deepest)) : deepest;
      }
      if (can_wait && sums_over_image() && terms.is_static &&
          job_.terms() > static_cast<double>(deepest)) {
        size = greater(to_count(static_cast<double>(deepest) / points_of(job_.reducing, 1)), 1);
      }
      size = job_.reducing.size() == 1
                 ? job_.choose_size("terms", size, {0, 64, 128, 192, 256, 344, 384, 512, 768, 1024},
                                    terms.size - 1)
                 : job_.choose_size("terms", size, {1, 8, 16, 32, 64, 128}, terms.size - 1);
      if (size > 0) {
        term_blocks_.push_back(cut(job_, terms, size));
        depth = job_.terms();
      }
    }
    const double panel = depth * job_.element_bytes * static_cast<double>(tile_.columns);
    const auto fitting =
        static_cast<std::int64_t>(static_cast<double>(target.l2_bytes) / 2 / (panel + 1e-3) + 0.01);
    const std::int64_t count = greater(blocks_in(columns_.size, tile_.columns), 1);
    const std::int64_t even = blocks_in(count, blocks_in(count, greater(fitting, 1)));
    const std::int64_t panels =
        job_.choose_size("panels", columns_.is_static ? even : greater(fitting, 1),
                         {1, 2, 3, 4, 6, 8, 12, 16, 32, 64}, 2 * columns_.size / tile_.columns);
    if (host_.is_outermost && (!columns_.is_static || columns_.size > panels * tile_.columns)) {
      column_blocks_.push_back(cut(host_, columns_, lesser(panels, most_panels) * tile_.columns));
    }
  }

  constexpr void cut_tiles() {
    const double tasks = points_of(batch_) * points_of(column_blocks_);
    const bool is_tall =
        rows_.is_static && tasks < few_tasks && rows_.size > tiles_of_tall_matrix * tile_.rows;
    if (row_length_ > 0 && rows_.size > most_rows_of_small_image * row_length_) {
      // Whole rows of the image, so that what a block reads is a box.
      row_blocks_.push_back(cut(host_, rows_, row_length_ * tile_.rows));
    } else if (host_.is_outermost) {
      const std::int64_t unless_tall = rows_.is_static ? 0 : most_tiles_in_task;
      const std::int64_t usual =
          is_tall ? lesser(blocks_in(rows_.size, 2 * tile_.rows), most_tiles_in_task) : unless_tall;
      if (const std::int64_t tiles = job_.choose_size("row_tiles", usual, {0, 4, 8, 16, 32, 64},
                                                      rows_.size / tile_.rows - 1);
          tiles > 0) {
        row_blocks_.push_back(cut(host_, rows_, tiles * tile_.rows));
      }
    }
    const bool is_tuned = job_.pipeline.assumptions.advisor != nullptr;
    has_short_tile_ = host_.is_outermost && !is_fused() && rows_.is_static &&
                      rows_.size % tile_.rows != 0 &&
                      job_.decide("short_tile", can_cut_rows() || is_tuned, KnobKind::unroll);
    if (should_pack_rows()) {
      row_panels_.push_back(cut(host_, rows_, tiles_packed_together * tile_.rows));
    }
    row_tiles_ = cut(host_, rows_, tile_.rows).axis;
    column_tiles_ = cut(host_, columns_, tile_.columns, vector_tail(job_, own_columns())).axis;

    // Each task packs its own block, unless one block is all there is.
    shares_rows_ = column_blocks_.empty() && term_blocks_.empty() && points_of(batch_) < few_tasks;
    List<Axis> order;
    append_axes(order, batch_);
    if (!has_row_blocks_inside()) {
      append_axes(order, row_blocks_);
    }
    append_axes(order, column_blocks_);
    tasks_ = order;
    append_axes(order, term_blocks_);
    append_axes(order, more_rows_);
    if (has_row_blocks_inside()) {
      append_axes(order, row_blocks_);
    }
    append_axes(order, row_panels_);
    is_panel_outside_ = job_.decide("keeps_panel", false, KnobKind::tile);
    order.push_back(is_panel_outside_ ? column_tiles_ : row_tiles_);
    order.push_back(innermost_tiles());
    if (!is_fused()) {
      append_axes(order, job_.reducing);
    }
    order.push_back(rows_.axis);
    order.push_back(columns_.axis);
    host_.stage.reorder(order);
  }

  /// Also finds the loops that the copies go in.
  constexpr void share_among_threads() {
    Vector<Loop> outer_rows = more_rows_;
    if (has_row_blocks_inside()) {
      outer_rows.append(row_blocks_);
    }
    List<Axis> strips;
    append_axes(strips, outer_rows);

    // Where there is nothing to pack, a few blocks of columns need not be all the tasks there are.
    const bool joins_strips = is_worth_threads() && !shares_rows_ && !strips.empty() &&
                              term_blocks_.empty() && packs_ && is_packed_ahead() &&
                              points_of(column_blocks_) < fewest_tasks;
    if (joins_strips) {
      append_axes(tasks_, outer_rows);
    }
    Axis last_task = tasks_.empty() ? Axis() : tasks_.back();
    if (is_worth_threads() && !shares_rows_ && !tasks_.empty()) {
      last_task = fuse_all(host_, tasks_);
      host_.stage.parallel(last_task);
    }
    panel_place_ = tasks_.empty() ? host_.task : Place{host_.id, last_task};
    if (!term_blocks_.empty()) {
      panel_place_ = {host_.id, term_blocks_[0].axis};
    }
    strip_place_ = is_panel_outside_ ? panel_place_ : Place{host_.id, row_tiles_};

    Axis last_strip = strips.empty() ? row_tiles_ : strips.back();
    if (is_worth_threads() && shares_rows_) {
      last_strip = strips.empty() ? row_tiles_ : fuse_all(host_, strips);
      host_.stage.parallel(last_strip);
    }
    if (!term_blocks_.empty() && sums_over_image()) {
      strip_place_ = panel_place_;
    } else if (!more_rows_.empty() || row_length_ > 0) {
      strip_place_ =
          strips.empty() ? Place{} : Place{host_.id, joins_strips ? last_task : last_strip};
    }
  }

  /// Whether a short loop of terms and the one around it read one run of memory, as the channels of
  /// a photograph and the columns of a window do. Unrolled, the rows of a tile would share
  /// elements, which compilers then keep in the tile's own registers.
  constexpr bool continues_run(const Loop& outer, const Loop& inner) const {
    const ExprNode& load = job_.pipeline.program[by_row_.load];
    const int rank = load.operands.count;
    const Program& program = job_.pipeline.program;
    const List<Axis> loops = job_.stage.loops();
    bool are_neighbours = false;
    for (int i = 1; i < loops.size(); ++i) {
      are_neighbours = are_neighbours || (loops[i - 1] == outer.axis && loops[i] == inner.axis);
    }
    return are_neighbours && inner.is_static && inner.size <= most_unrolled_terms &&
           outer.is_static && rank > 1 &&
           load.index(rank - 1) == job_.pipeline.program.use(inner.var) &&
           step_of(program, load.index(rank - 2), outer.var) == 1;
  }

  constexpr void finish_tile() {
    host_.stage.unroll(rows_.axis).vectorize(columns_.axis);
    if (!is_fused()) {
      job_.stage.cache_write(innermost_tiles());
      if (has_short_tile_) {
        job_.stage.pragma(row_tiles_, "partition");
      }
    } else {
      List<Axis> order;
      append_axes(order, job_.reducing);
      order.push_back(job_.spatial[contraction_.row].axis);
      order.push_back(own_columns().axis);
      job_.stage.compute_at(host_.stage, innermost_tiles())
          .reorder(order)
          .unroll(job_.spatial[contraction_.row].axis)
          .vectorize(own_columns().axis)
          .cache_write();
    }
    Loop& last = job_.reducing.back();
    if (const int count = job_.reducing.size();
        count > 1 && continues_run(job_.reducing[count - 2], last)) {
      last.axis = job_.stage.fuse(job_.reducing[count - 2].axis, last.axis);
    } else if (last.is_static && last.size <= most_unrolled_terms) {
      job_.stage.unroll(last.axis);
    } else if (const std::int64_t steps =
                   job_.pipeline.choose(job_.id, "unroll", KnobKind::unroll, 1, {2, 4, 8});
               steps > 1) {
      const auto [rounds, step] = job_.stage.split(last.axis, steps);
      job_.stage.unroll(step);
      last.axis = rounds;
    }
  }

  /// Whether several blocks of columns would each copy the strips of an image that fits the cache.
  constexpr bool is_image_shared() const {
    const double bytes =
        job_.pipeline.points_of(job_.pipeline.state[by_row_.source].axes) * job_.element_bytes;
    return job_.reducing.size() > 1 && !column_blocks_.empty() && !by_row_.is_plain &&
           bytes <= static_cast<double>(job_.pipeline.target.l2_bytes);
  }

  constexpr void copy_operands() {
    const bool is_strided = job_.access(by_row_, job_.reducing.back()) == Access::strided &&
                            job_.reducing.size() == 1 && total_work_ >= speed * grain;
    if (!row_panels_.empty()) {
      pack_panels(job_, by_row_, job_.spatial[contraction_.row], tile_.rows,
                  {host_.id, row_panels_[0].axis});
    } else if (job_.can_copy(by_row_) &&
               (strip_place_.host != OperationId::none || host_.is_outermost) &&
               job_.decide("copies_rows", !by_row_.is_plain || is_strided)) {
      const bool is_whole = host_.is_outermost && job_.decide("copies_all_rows", is_image_shared());
      const Stage<> copy = stage_plainly(job_, by_row_, is_whole ? Place{} : strip_place_);
      if (is_whole && copy.dimensions() > 3 && is_worth_threads()) {
        copy.parallel(copy.fuse(copy.axis(0), copy.axis(1)));
      }
    }
    const bool has_place = host_.is_outermost || panel_place_.host != OperationId::none ||
                           job_.pipeline.stage(by_column_.source).is_placeholder();
    if (packs_ && is_packed_ahead()) {
      // Few tiles pass each panel of a product, so much of the time it comes from memory.
      const bool is_cold = job_.reducing.size() == 1 && !column_blocks_.empty();
      prefetch(pack_panels(job_, by_column_, own_columns(), tile_.columns, {}),
               is_cold ? prefetch_distance : 0);
    } else if (packs_ && has_place) {
      pack_panels(job_, by_column_, own_columns(), tile_.columns, panel_place_);
    } else if (!by_column_.is_plain && job_.can_copy(by_column_) && has_place) {
      stage_plainly(job_, by_column_, panel_place_);
    } else if (job_.pipeline.stage(by_column_.source).is_placeholder()) {
      prefetch(job_.pipeline.stage(by_column_.source));
    }
  }

  /// What the tiles read straight from memory may arrive too late.
  constexpr void prefetch(const Stage<>& source, std::int64_t usual = 0) const {
    if (const std::int64_t distance =
            job_.choose_size("prefetch", usual, {0, 2, 4, 8, 16, 32, 64, 128, 256});
        distance > 0) {
      job_.stage.prefetch(source, job_.reducing.back().axis, distance);
    }
  }

  Job& job_;
  Job& host_;
  Contraction contraction_;
  const Read& by_row_;
  const Read& by_column_;
  Loop rows_;
  Loop columns_;
  std::int64_t given_width_;
  double total_work_ = job_.work();
  std::int64_t row_length_ = 0;  ///< Not 0 once two loops have been joined as the rows
  RegisterTile tile_;
  bool packs_ = false;
  bool is_panel_outside_ = false;  ///< All tiles of rows pass one panel, rather than the reverse.
  bool has_short_tile_ = false;
  bool shares_rows_ = false;
  Vector<Loop> batch_;
  Vector<Loop> more_rows_;
  Vector<Loop> row_blocks_;  ///< These four hold one loop or none.
  Vector<Loop> row_panels_;
  Vector<Loop> column_blocks_;
  Vector<Loop> term_blocks_;
  Axis row_tiles_;
  Axis column_tiles_;
  List<Axis> tasks_;
  Place panel_place_;
  Place strip_place_;
};

/// The contraction that `host` alone reads, at its own axes; or none.
constexpr OperationId find_contraction_under(const Job& host) {
  Pipeline& pipeline = host.pipeline;
  const Operation& reader = host.operation();
  if (reader.reduces() || reader.scan != OperationId::none ||
      lives_in_scan(pipeline.program, reader)) {
    return OperationId::none;
  }
  Vector<ExprId> axes;
  for (const VarId var : reader.axes) {
    axes.push_back(pipeline.program.use(var));
  }
  for (const Read& read : host.reads) {
    for (const ExprId load : read.loads) {
      const OperationId id = pipeline.state.producer(pipeline.program[load].buffer());
      if (pipeline.can_move(id) && pipeline.state[id].reduces() &&
          pipeline.uses_of(id).size() == 1 && pipeline.state[id].shape == reader.shape &&
          load == pipeline.program.load(pipeline.program[load].buffer(), axes) &&
          find_contraction(Job(pipeline, id)).exists()) {
        return id;
      }
    }
  }
  return OperationId::none;
}

}  // namespace weft::detail::automatic
