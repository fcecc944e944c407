// What a schedule has decided so far: each stage's loops, and where the stage is computed.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/schedule/trace.hpp>
#include <weft/target/target.hpp>
#include <weft/te/graph.hpp>

namespace weft::detail {

struct AxisState {
  Text name;    ///< In errors, and for labels
  Text symbol;  ///< Of its variable in printed loops
  OperationId stage = OperationId::none;
  bool reduces = false;
  LoopKind kind = LoopKind::serial;
  int attached_stages = 0;
};

/// `whole = outer * extent(inner) + inner`.
struct AxisRelation {
  enum class Kind : std::uint8_t { split_by_factor, split_into_parts, fuse };

  Kind kind;
  AxisId whole;
  AxisId outer;
  AxisId inner;
  std::int64_t factor;
};

struct StageState {
  Formula formula;
  Vector<AxisId> axes;         ///< One for each axis of the operation
  Vector<AxisId> reduce_axes;  ///< Likewise
  Vector<AxisRelation> relations;
  Vector<AxisId> loops;  ///< Outermost first

  bool scheduled = false;
  bool inlined = false;
  AxisId host_loop = AxisId::none;  ///< Set by `compute_at`; none at the root.
  int host_call = 0;                ///< That call's place in the trace

  OperationId known_dependent = OperationId::none;  ///< A memo of `depends_on`

  bool accumulates = false;                ///< Set by `cache_write`
  AxisId accumulator_loop = AxisId::none;  ///< None if it is outside all loops
};

/// A tensor or a by-value parameter.
struct KernelArgument {
  OperationId tensor;
  VarId value;
};

class ScheduleState : public Graph {
 public:
  constexpr explicit ScheduleState(const Target& target) : target(target) {}

  /// The same tensors and arguments, with nothing scheduled.
  constexpr ScheduleState(const Graph& graph, const Target& target,
                          const Vector<KernelArgument>& arguments)
      : Graph(graph), target(target), arguments(arguments) {
    adopt_new_operations();
    for (const OperationId id : order) {
      if ((*this)[id].kind == OperationKind::copy) {
        retire(id);
      }
    }
  }

  Target target;
  detail::Arena<AxisId, AxisState> axes;
  Vector<OperationId> order;  ///< Every operation, producers first
  Vector<KernelArgument> arguments;
  Vector<Call> trace;

  constexpr StageState& stage(OperationId id) { return stages_[id]; }
  constexpr const StageState& stage(OperationId id) const { return stages_[id]; }

  /// Gives the default schedule to the operations defined since the last call.
  constexpr void adopt_new_operations() {
    while (stages_.next_id() != next_id()) {
      const OperationId id = stages_.next_id();
      const Operation& operation = (*this)[id];
      StageState& stage = stages_[stages_.add({})];
      stage.formula = operation.formula;
      for (const VarId var : operation.axes) {
        const Text symbol = axis_symbol(stage.axes.size(), operation.axes.size());
        stage.axes.push_back(axes.add({program[var].name, symbol, id, false}));
      }
      for (const VarId var : operation.reduce_axes) {
        stage.reduce_axes.push_back(axes.add({program[var].name, program[var].name, id, true}));
      }
      stage.loops = stage.axes;
      stage.loops.append(stage.reduce_axes);
      order.push_back(id);
    }
  }

  constexpr bool is_argument(OperationId id) const {
    for (const KernelArgument& argument : arguments) {
      if (argument.tensor == id) {
        return true;
      }
    }
    return false;
  }

 private:
  static constexpr Text axis_symbol(int position, int rank) {
    if (rank <= 2) {
      return {position == 0 ? "i" : "j"};
    }
    return {"i", position};
  }

  detail::Arena<OperationId, StageState> stages_;
};

}  // namespace weft::detail
