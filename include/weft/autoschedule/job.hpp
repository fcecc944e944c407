// A stage as the rules see it: the loops that are theirs to shape, and the reads in those loops.
#pragma once

#include <bit>
#include <cstdint>

#include <weft/autoschedule/pipeline.hpp>
#include <weft/lower/nest/inline.hpp>

namespace weft::detail::automatic {

/// Up to this many terms, a reduction is a stencil: all that it reads stays in L1.
inline constexpr double few_terms = 128;

/// From this length on, the ends of a row cost less than a tenth of it.
inline constexpr double long_row_bytes = 4 * line_bytes;

/// A shorter run would spend over a tenth of its time on its ends.
inline constexpr std::int64_t vectors_in_run = 16;

/// A shorter one would spend most of its time there.
inline constexpr std::int64_t vectors_in_short_row = 4;

/// The rows of sparse matrices, and the neighbours in a graph, are mostly a few tens.
inline constexpr std::int64_t typical_ragged_terms = 16;

/// How many runs of memory the hardware fetches ahead at once.
inline constexpr std::int64_t streams = 8;

/// So many operations overlap with the load and the store of one element.
inline constexpr double operations_in_access = 2.0 * prices::slots_in_cycle;

/// A loop of some stage, or the root.
struct Place {
  OperationId host = OperationId::none;
  Axis loop;

  constexpr void receive(Pipeline& pipeline, const Stage<>& guest) const {
    if (host != OperationId::none) {
      guest.compute_at(pipeline.stage(host), loop);
    }
  }
};

/// A read as the formula has it, and the reads of memory that inlining makes of it.
struct Read {
  ExprId load = ExprId::none;
  OperationId source = OperationId::none;
  Vector<ExprId> loads;
  bool is_plain = false;  ///< It comes to one read, with no test and no conversion.
};

/// The rows of an input that the next strip will read. The source is none for no rows.
struct NextRows {
  OperationId source = OperationId::none;
  int dimension = 0;
  std::int64_t distance = 0;

  constexpr void prefetch(Pipeline& pipeline, const Stage<>& stage, Axis loop) const {
    if (source != OperationId::none) {
      stage.prefetch_along(pipeline.stage(source), loop, dimension, distance);
    }
  }
};

class Job {
 public:
  constexpr Job(Pipeline& pipeline, OperationId id)
      : pipeline(pipeline), id(id), stage(pipeline.stage(id)), program_(pipeline.program) {
    const Operation& operation = pipeline.state[id];
    for (int i = operation.scan == OperationId::none ? 0 : 1; i < operation.axes.size(); ++i) {
      add_loop(spatial, stage.axis(i), operation.axes[i]);
    }
    const Vector<VarId>& reduce_axes = pipeline.state.stage(id).formula.reduce_axes;
    for (int i = 0; i < reduce_axes.size(); ++i) {
      reducing.push_back(loop_over(stage.reduce_axis(i), reduce_axes[i]));
    }
    study_formula();
    if (formula.predicate != ExprId::none) {
      study_predicate();
    }
  }

  Pipeline& pipeline;
  OperationId id;
  Stage<> stage;
  Vector<Loop> spatial;  ///< Outermost first, without those of extent 1
  Vector<Loop> reducing;
  Vector<Read> reads;             ///< Those of the terms, in a reduction
  Formula formula;                ///< With its producers inlined
  ExprId element = ExprId::none;  ///< That it stores
  int operations = 0;
  int element_bytes = 1;    ///< Of the widest type that it computes on
  int narrowest_bytes = 1;  ///< Of what it loads or stores
  int lanes = 1;
  bool has_guards = false;
  bool is_ragged = false;  ///< The range of its reduction comes from data.
  bool scatters = false;

  bool is_outermost = true;  ///< No loop is around it, so it may take threads.
  Place task;                ///< Where to copy what does not change within a thread's share
  NextRows next_rows;        ///< What it has time to prefetch

  constexpr const Operation& operation() const { return pipeline.state[id]; }

  // These two are `Pipeline`'s, for this stage.
  constexpr std::int64_t choose_size(const char* what, std::int64_t usual,
                                     std::initializer_list<std::int64_t> others,
                                     std::int64_t most = INT64_MAX) const {
    return pipeline.choose(id, what, KnobKind::tile, usual, others, most);
  }

  constexpr bool decide(const char* what, bool usual, KnobKind kind = KnobKind::location) const {
    return pipeline.decide(id, what, usual, kind);
  }

  constexpr Access access(const Read& read, const Loop& loop) const {
    Access worst = Access::fixed;
    for (const ExprId load : read.loads) {
      const Access each = access_along(program_, load, loop.var);
      worst = each == Access::strided || worst == Access::fixed ? each : worst;
    }
    return worst;
  }

  constexpr bool moves(const Read& read, const Loop& loop) const {
    return access(read, loop) != Access::fixed ||
           access_along(program_, read.load, loop.var) != Access::fixed;
  }

  constexpr int count_reads(const Loop& loop, Access kind) const {
    int count = 0;
    for (const Read& read : reads) {
      count += access(read, loop) == kind ? 1 : 0;
    }
    return count;
  }

  /// The dimension of `read` whose index is `loop` itself, if no other moves with it; or -1.
  constexpr int dimension_of(const Read& read, const Loop& loop) const {
    const ExprNode& load = program_[read.load];
    int found = -1;
    for (int i = 0; i < load.operands.count; ++i) {
      if (load.index(i) == program_.use(loop.var) && found < 0) {
        found = i;
      } else if (step_of(program_, load.index(i), loop.var) != 0) {
        return -1;
      }
    }
    return found;
  }

  /// A copy takes over all reads of its source, so it suits a source that is read in one way.
  constexpr bool can_copy(const Read& read) const {
    const Vector<ExprId> all = loads_in(program_, pipeline.state.stage(id).formula);
    int count = 0;
    for (const ExprId load : all) {
      count += program_[load].buffer() == program_[read.load].buffer() ? 1 : 0;
    }
    return count == 1 && pipeline.can_copy(read.source) && !program_[read.load].gathers &&
           program_[read.load].operands.count < max_rank &&
           pipeline.state.stage(id).formula.inputs.contains(read.source);
  }

  /// The lanes of the narrowest register that holds `count` elements, or else of the widest. It
  /// straddles the fewest cache lines.
  constexpr std::int64_t lanes_for(std::int64_t count) const {
    const auto holding =
        static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(lesser(count, lanes))));
    return lesser(greater(holding, narrowest_register / narrowest_bytes), lanes);
  }

  constexpr bool reads_scan() const {
    bool found = false;
    for (const Read& read : reads) {
      for (const ExprId load : read.loads) {
        found = found || pipeline.state[pipeline.state.producer(program_[load].buffer())].kind ==
                             OperationKind::scan;
      }
    }
    return found;
  }

  /// Whether this step of a scan reads its state only at its own index of that dimension.
  constexpr bool is_independent_along(int dimension) const {
    const Vector<ExprId> loads = loads_in(program_, formula);
    for (const ExprId read : loads) {
      const ExprNode& load = program_[read];
      if (pipeline.state[pipeline.state.producer(load.buffer())].kind == OperationKind::state &&
          load.index(dimension) != program_.use(operation().axes[dimension])) {
        return false;
      }
    }
    return true;
  }

  /// Of the last spatial loops, as far out as they have at most so many points.
  constexpr int count_static_loops(std::int64_t most_points) const {
    int first = spatial.size();
    while (first > 0 && spatial[first - 1].is_static &&
           points_of(spatial, first - 1) <= static_cast<double>(most_points)) {
      --first;
    }
    return spatial.size() - first;
  }

  constexpr bool has_static_loops_from(int first) const {
    return spatial.size() - first <= count_static_loops(plus_infinity);
  }

  /// How many of the last spatial loops are static, and together no longer than a cache line.
  constexpr int short_static_loops() const {
    return count_static_loops(line_bytes / element_bytes);
  }

  /// Whether the spatial loops from `first` on are in the order of their dimensions, and all but
  /// that one are whole.
  constexpr bool can_fuse_from(int first) const {
    bool can = true;
    for (int i = first + 1; i < spatial.size(); ++i) {
      can = can && spatial[i].extent != ExprId::none && spatial[i].var > spatial[i - 1].var;
    }
    return can;
  }

  /// At most, as the loop over a scan's initial step does.
  constexpr bool runs_once(const Loop& loop) const {
    return loop.extent != ExprId::none && program_[loop.extent].range.max <= 1;
  }

  /// Whether the spatial loop at `position` goes on where the one around it left off, in every
  /// tensor that is dense.
  constexpr bool continues_row(int position) const {
    const Loop& loop = spatial[position];
    cost::RowJoint joint(program_, spatial[position - 1].var, loop.var, loop.extent);
    bool holds = joint.holds_in(element);
    for (const Vector<ExprId>* values : {&formula.values, &formula.results}) {
      for (const ExprId value : *values) {
        holds = holds && joint.holds_in(value);
      }
    }
    return holds;
  }

  /// Of the whole stage, which in a scan counts all steps.
  constexpr double elements() const {
    const bool is_step = operation().scan != OperationId::none;
    return points_of(spatial) * (is_step ? pipeline.points_of({operation().axes[0]}) : 1);
  }

  constexpr double terms() const { return points_of(reducing); }

  /// In simple operations on one element, in the spatial loops from `first` inwards.
  constexpr double work(int first = 0) const {
    return points_of(spatial, first) * terms() * (1 + (operations / operations_in_access));
  }

  /// Fills in all that is known of the formula, as the schedule now stands.
  constexpr void study_formula() {
    reads = {};
    formula = pipeline.state.stage(id).formula;
    formula.results = {};
    Inliner inline_producers(pipeline.state);
    LoadRewriter as_stored(program_, [&](ExprId load) { return pipeline.as_stored(load); });
    auto expand = [&](ExprId value) {
      value = inline_producers(value);
      return pipeline.has_storage_notes() ? as_stored(value) : value;
    };
    Vector<ExprId> axes;
    for (const VarId var : operation().axes) {
      axes.push_back(program_.use(var));
    }
    element = pipeline.as_stored(program_.load(operation().outputs[0], axes));
    const Vector<ExprId> loads = loads_in(program_, formula);
    for (const ExprId load : loads) {
      const ExprId value = expand(load);
      LoadCollector collector(program_);
      collector.visit(value);
      reads.push_back({load, pipeline.state.producer(program_[load].buffer()), collector.loads(),
                       program_[value].op == Op::load});
    }
    formula.results = pipeline.state.stage(id).formula.results;
    map_formula(formula, expand);
    const Effort effort(program_, formula);
    operations = effort.operations;
    has_guards = effort.has_guards;
    element_bytes = effort.widest;
    lanes = pipeline.lanes_of(element_bytes);
    narrowest_bytes = size_of(program_[element].type);
    for (const Read& read : reads) {
      for (const ExprId load : read.loads) {
        narrowest_bytes = static_cast<int>(lesser(narrowest_bytes, size_of(program_[load].type)));
      }
    }
  }

 private:
  constexpr void study_predicate() {
    is_ragged = has_range_from_data(program_, formula);
    if (is_ragged) {
      reducing.back().size = typical_ragged_terms;
      reducing.back().is_static = false;
    }
    const ScatterOrder order(program_, operation().axes, formula);
    double choices = 1;
    for (const int position : order.targets) {
      choices *= pipeline.points_of({operation().axes[position]});
    }
    // With a few elements to choose from, vectors of terms can test them all.
    scatters = choices > static_cast<double>(pipeline.lanes_of(sizeof(float))) &&
               !order.targets.contains(operation().scan == OperationId::none ? -1 : 0);
  }

  constexpr Loop loop_over(Axis axis, VarId var) const {
    const ExprId extent = pipeline.extent_of(var);
    return {axis, var, extent, pipeline.estimate(extent), program_[extent].op == Op::constant};
  }

  constexpr void add_loop(Vector<Loop>& loops, Axis axis, VarId var) const {
    if (const Loop loop = loop_over(axis, var); !loop.is_static || loop.size != 1) {
      loops.push_back(loop);
    }
  }

  Program& program_;
};

}  // namespace weft::detail::automatic
