// What a schedule has decided so far: each stage's loops, and where the stage is computed.
#pragma once

#include <cstdint>

#include <weft/schedule/trace.hpp>
#include <weft/support/precompiled.hpp>
#include <weft/target/target.hpp>
#include <weft/te/graph.hpp>
#include <weft/te/irregular.hpp>

namespace weft::detail {

struct AxisState {
  Text name;    ///< In errors, and for labels
  Text symbol;  ///< Of its variable in printed loops
  OperationId stage = OperationId::none;
  bool reduces = false;
  int position = -1;  ///< Among the stage's axes or reduce axes; -1 if a split or a fusion made it
  LoopKind kind = LoopKind::serial;
  int attached_stages = 0;
  bool has_setting = false;  ///< One that needs the loop to stay
  bool is_factored = false;  ///< It runs over the partial results of an `rfactor`.
};

/// `whole = outer * extent(inner) + inner`.
struct AxisRelation {
  enum class Kind : std::uint8_t { split_by_factor, split_into_parts, fuse };

  Kind kind;
  AxisId whole;
  AxisId outer;
  AxisId inner;
  ExprId factor;  ///< In parameters, and at least 1
  Tail tail;
  int call;  ///< Its place in the trace
};

struct StageState {
  Formula formula;
  Vector<AxisId> axes;         ///< One for each axis of the operation
  Vector<AxisId> reduce_axes;  ///< Likewise, of the formula
  Vector<AxisRelation> relations;
  Vector<AxisId> loops;  ///< Outermost first
  Vector<int> settings;  ///< Places in the trace

  bool scheduled = false;
  bool inlined = false;
  bool is_bound = false;                            ///< Set by `bind`
  AxisId host_loop = AxisId::none;                  ///< Set by `compute_at`; none at the root.
  int host_call = 0;                                ///< That call's place in the trace
  OperationId known_dependent = OperationId::none;  ///< A memo of `depends_on`

  bool inherits_masks = false;  ///< `rfactor` made the stage out of a split with a masked tail.

  bool accumulates = false;                ///< Set by `cache_write`
  AxisId accumulator_loop = AxisId::none;  ///< None if it is outside all loops

  bool is_written_out = false;  ///< Lowering has made its reduction one expression.
};

/// A tensor or a by-value parameter.
struct KernelArgument {
  BufferId tensor = BufferId::none;
  VarId value = VarId::none;
  BufferId replaces = BufferId::none;  ///< The input of an `inout`
};

/// What the caller promises of the view for a tensor.
struct BufferPromise {
  BufferId tensor = BufferId::none;
  Vector<ExprId> strides{};  ///< For each dimension; none where any will do
  Vector<bool> broadcasts{};
  std::int64_t alignment = 1;
  std::int64_t offset = 0;
};

/// A function that stands for a computation of a fixed size.
struct Intrinsic {
  Text name;
  Hash fingerprint = 0;
  const void* function_types = nullptr;  ///< Identifies the C++ types of its functions.
  OperationId computation = OperationId::none;
  Vector<BufferId> inputs{};
  ExternalId body = ExternalId::none;
  ExternalId reset = ExternalId::none;
  ExternalId update = ExternalId::none;
};

/// What a plan has said outside its trace.
struct Declarations {
  LoweringOptions options{};
  Vector<KernelArgument> arguments{};
  Vector<BufferPromise> promises{};
  Vector<Intrinsic> intrinsics{};
};

/// A copy of all that primitives change.
struct Decisions {
  Vector<StageState> stages;
  Vector<AxisState> axes;
  Vector<OperationId> order;
};

/// Another schedule, for the calls at which `condition` holds.
struct Variant {
  ExprId condition = ExprId::none;
  Decisions decisions;
};

class ScheduleState : public Graph, public Declarations {
 public:
  constexpr explicit ScheduleState(const Target& processor) { target = processor; }

  /// The same tensors and declarations, with nothing scheduled.
  constexpr ScheduleState(const Graph& graph, const Declarations& declarations)
      : Graph(graph), Declarations(declarations) {
    adopt_new_operations();
    for (const OperationId id : order) {
      if ((*this)[id].kind == OperationKind::derived) {
        retire(id);
      }
    }
  }

  detail::Arena<AxisId, AxisState> axes;
  Vector<OperationId> order;  ///< Every operation, producers first
  Vector<Call> trace;
  Vector<int> store_predicates;  ///< Places in the trace
  Vector<Variant> variants;
  Vector<Variant> open_variant;  ///< While one is being made: its condition, and what came before

  constexpr StageState& stage(OperationId id) { return stages_[id]; }
  constexpr const StageState& stage(OperationId id) const { return stages_[id]; }

  constexpr bool has_accumulators(OperationId id) const {
    return (*this)[id].reduces() && !stages_[id].is_written_out;
  }

  /// The place in the trace of the stage's last such setting, or -1.
  constexpr int setting(OperationId id, Primitive primitive) const {
    const Vector<int>& settings = stages_[id].settings;
    for (int i = settings.size() - 1; i >= 0; --i) {
      if (trace[settings[i]].primitive == primitive) {
        return settings[i];
      }
    }
    return -1;
  }

  /// Gives the default schedule to the operations defined since the last call.
  constexpr void adopt_new_operations() {
    while (stages_.next_id() != next_id()) {
      precompiled<&ScheduleState::adopt_next>(*this);
    }
  }

  /// Puts the newest operation, which a primitive has made for `consumer`, just before that.
  constexpr void adopt_before(OperationId consumer) {
    adopt_new_operations();
    const OperationId made = order.back();
    (*this)[made].kind = OperationKind::derived;
    order.truncate(order.size() - 1);
    order.insert(order.find(consumer), made);
  }

  /// Whether any of its outputs is.
  constexpr bool is_argument(OperationId id) const {
    for (const KernelArgument& argument : arguments) {
      if (argument.tensor != BufferId::none && producer(argument.tensor) == id) {
        return true;
      }
      if (argument.replaces != BufferId::none && producer(argument.replaces) == id) {
        return true;
      }
    }
    return false;
  }

  constexpr Decisions decisions() const {
    Decisions all{{}, {}, order};
    for (int id = 0; id < static_cast<int>(stages_.next_id()); ++id) {
      all.stages.push_back(stages_[static_cast<OperationId>(id)]);
    }
    for (int id = 0; id < static_cast<int>(axes.next_id()); ++id) {
      all.axes.push_back(axes[static_cast<AxisId>(id)]);
    }
    return all;
  }

  /// The stages and loops that are newer than `earlier` stay, but are part of nothing.
  constexpr void restore(const Decisions& earlier) {
    for (int id = 0; id < earlier.stages.size(); ++id) {
      stages_[static_cast<OperationId>(id)] = earlier.stages[id];
    }
    for (int id = 0; id < earlier.axes.size(); ++id) {
      axes[static_cast<AxisId>(id)] = earlier.axes[id];
    }
    order = earlier.order;
  }

 private:
  constexpr void adopt_next() {
    const OperationId id = stages_.next_id();
    const Operation& operation = (*this)[id];
    StageState& stage = stages_[stages_.add({})];
    stage.formula = operation.formula;
    for (const VarId var : operation.axes) {
      const int position = stage.axes.size();
      const Text symbol = axis_symbol(position, operation);
      stage.axes.push_back(axes.add({program[var].name, symbol, id, false, position}));
    }
    for (const VarId var : operation.formula.reduce_axes) {
      stage.reduce_axes.push_back(
          axes.add({program[var].name, program[var].name, id, true, stage.reduce_axes.size()}));
    }
    stage.loops = stage.axes;
    stage.loops.append(stage.reduce_axes);
    if (operation.reducer.scatters) {
      order_as_scatter(stage, operation);
    }
    order.push_back(id);
    if (operation.kind == OperationKind::scan) {
      check_steps_are_untouched(id);
      put_time_first(id);
    }
  }

  constexpr void order_as_scatter(StageState& stage, const Operation& operation) {
    const ScatterOrder positions(program, operation.axes, operation.formula);
    if (positions.targets.empty()) {
      return;
    }
    stage.loops = {};
    for (const int position : positions.outer) {
      stage.loops.push_back(stage.axes[position]);
    }
    stage.loops.append(stage.reduce_axes);
    for (const int position : positions.inner) {
      stage.loops.push_back(stage.axes[position]);
    }
  }

  /// A stage of a step may have taken its time for the target of a scatter.
  constexpr void put_time_first(OperationId scan) {
    for (const OperationId id : order) {
      if (StageState& stage = stages_[id]; (*this)[id].scan == scan && !stage.axes.empty()) {
        stage.loops.erase(stage.loops.find(stage.axes[0]));
        stage.loops.insert(0, stage.axes[0]);
      }
    }
  }

  /// Until a scan is added, the stages of its step look like ordinary ones, so earlier calls on
  /// them have escaped the checks for scans.
  constexpr void check_steps_are_untouched(OperationId scan) {
    for (const Call& call : trace) {
      for (const OperationId id : {call.stage, call.other}) {
        if ((*this)[id].scan == scan) {
          program.fail(
              {name_of(call.primitive), " names ", (*this)[id].name, " before the plan has ",
               "met its scan, ", (*this)[scan].name, "; call args first"},
              call.where);
        }
      }
    }
  }

  static constexpr Text axis_symbol(int position, const Operation& operation) {
    if (operation.kind == OperationKind::scan) {
      return {"t"};
    }
    if (operation.axes.size() <= 2) {
      return {position == 0 ? "i" : "j"};
    }
    return {"i", position};
  }

  detail::Arena<OperationId, StageState> stages_;
};

}  // namespace weft::detail
