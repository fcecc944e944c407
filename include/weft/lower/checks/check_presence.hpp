// Proves that an element has been computed when it is read. Two things can leave one missing: a
// scan has not reached its step, or a store predicate has skipped it.
//
//   update[t] = state[t - 1]    accepted          P is stored only if i < m:
//   update[t] = state[t]        refused             select(i < m, P[i], 0) is accepted
//
// What cannot be proved is refused.
#pragma once

#include <weft/arith/rewrite.hpp>
#include <weft/schedule/legality.hpp>

namespace weft::detail {

/// Whether the stage may leave some of its elements unwritten, in any variant.
constexpr bool has_store_predicate(const ScheduleState& state, OperationId id) {
  for (const int position : state.store_predicates) {
    if (state.trace[position].stage == id) {
      return true;
    }
  }
  return false;
}

/// The caller, a copy and a user's function each take all of a tensor.
constexpr void check_store_predicates(ScheduleState& state) {
  for (const int position : state.store_predicates) {
    const Call& predicate = state.trace[position];
    bool is_copied = false;
    for (const Call& call : state.trace) {
      is_copied =
          is_copied || (call.primitive == Primitive::cache_read && call.other == predicate.stage);
    }
    if ((is_copied || state.is_argument(predicate.stage)) &&
        !state.program.is_true(predicate.expression)) {
      refuse(state, predicate,
             {"an output or a cache_read needs every element; to keep old values, use select and "
              "inout"});
    }
  }
}

/// The steps are not stored apart from their scan, so nothing outside it can have them.
constexpr void check_keeps_out_of_scans(ScheduleState& state, OperationId id) {
  const Operation& operation = state[id];
  const OperationId own = operation.kind == OperationKind::scan ? id : operation.scan;
  for (const OperationId input : state.stage(id).formula.inputs) {
    if (const OperationId scan = state[input].scan; scan != OperationId::none && scan != own) {
      state.program.fail(
          {operation.name, " reads ", state[input].name, ", which is inside the scan ",
           state[scan].name, "; read the scan's result instead"},
          operation.where);
    }
  }
  if (operation.scan != OperationId::none && state.is_argument(id)) {
    state.program.fail({"args(...): ", operation.name, " is inside the scan ",
                        state[operation.scan].name, "; list the scan's result instead"});
  }
}

class PresenceCheck {
 public:
  /// `domain` has the facts at each read of `reader`.
  constexpr PresenceCheck(ScheduleState& state, OperationId reader, IntervalAnalysis& domain)
      : state_(state), program_(state.program), reader_(state[reader]), domain_(domain) {}

  constexpr void enter(ExprId condition, bool truth) {
    const bool negates = !truth && condition != ExprId::none;
    guards_.push_back(negates ? logical_not(program_, condition) : condition);
  }

  constexpr void leave() { guards_.truncate(guards_.size() - 1); }

  /// Returns whether the read is sure to pass under any guards or none.
  constexpr bool check(const ExprNode& load) {
    if (reader_.scan == OperationId::none && state_.store_predicates.empty()) {
      return true;
    }
    const OperationId source = state_.producer(load.buffer());
    if (state_[source].scan != OperationId::none && state_[source].scan == reader_.scan) {
      check_time(state_[source], load.index(0));
      return false;
    }
    for (const int position : state_.store_predicates) {
      if (state_.trace[position].stage == source) {
        check_predicate(state_.trace[position], load);
      }
    }
    return !has_store_predicate(state_, source);
  }

  constexpr void check_whole_inputs() {
    for (const int position : state_.store_predicates) {
      if (reader_.formula.inputs.contains(state_.trace[position].stage)) {
        refuse(state_, state_.trace[position],
               {"the function of ", reader_.name, " is given every element"});
      }
    }
  }

  constexpr bool reads_own_memory(ExprId id) const {
    LoadCollector collector(program_);
    collector.visit(id);
    bool found = false;
    for (const ExprId load : collector.loads()) {
      const BufferId buffer = program_[load].buffer();
      found =
          found || state_.producer(buffer) == OperationId::none || reader_.outputs.contains(buffer);
    }
    return found;
  }

 private:
  constexpr void check_time(const Operation& source, ExprId step) {
    const ExprId now = program_.use(reader_.axes[0]);
    const bool is_state = source.kind == OperationKind::state;
    if (!is_in_time(step, now, is_state) && !is_in_time_after_start(step, is_state)) {
      program_.fail(
          {"scan(", state_[reader_.scan].name, "): ", reader_.name, " reads ", source.name,
           " at step ", describe(program_, step), ", where axis0 is the present one; ",
           is_state
               ? "a state holds only earlier steps"
               : "read a stage of the step at the present step, and earlier ones from a state"},
          reader_.where);
    }
  }

  constexpr bool is_in_time(ExprId step, ExprId now, bool is_state) {
    return is_state ? is_before(step, now) : step == now;
  }

  /// The definition was simplified for all of time, and so may test what is constant once the
  /// initial steps are over, as a border does.
  constexpr bool is_in_time_after_start(ExprId step, bool is_state) {
    const Var& time = program_[reader_.axes[0]];
    const ExprId now = program_.use(program_.add_var(
        {.name = time.name, .min = state_[reader_.scan].first_step, .max = time.max}));
    Substitution substitute(program_);
    substitute.bind(reader_.axes[0], now);
    return is_in_time(substitute(step), now, is_state);
  }

  constexpr bool is_before(ExprId a, ExprId b) {
    if (domain_.proves_at_most(a, b, 1)) {
      return true;
    }
    const ExprId excess = domain_.bound(sub(program_, a, b), Side::upper);
    return excess != ExprId::none && domain_.proves_at_most(excess, program_.index(-1));
  }

  constexpr void check_predicate(const Call& call, const ExprNode& load) {
    Substitution substitute(program_);
    for (int i = 0; i < load.operands.count; ++i) {
      substitute.bind(state_[call.stage].axes[i], load.index(i));
    }
    if (const ExprId condition = substitute(call.expression); !proves(condition, true)) {
      refuse(state_, call,
             {reader_.name, " may read an element that it leaves out, where ",
              describe(program_, condition), " is false; guard that read with the same condition"});
    }
  }

  constexpr bool is_guard(ExprId guard, ExprId condition, int level = 0) const {
    const ExprNode& node = program_[guard];
    return guard == condition || (node.op == Op::logical_and && level < shallow &&
                                  (is_guard(node.lhs(), condition, level + 1) ||
                                   is_guard(node.rhs(), condition, level + 1)));
  }

  constexpr bool proves(ExprId condition, bool truth) {
    const ExprNode& node = program_[condition];
    const ExprId wanted = truth ? condition : logical_not(program_, condition);
    for (const ExprId guard : guards_) {
      if (is_guard(guard, wanted)) {
        return true;
      }
    }
    if (node.op == Op::logical_not) {
      return proves(node.value(), !truth);
    }
    if (node.op == Op::logical_and || node.op == Op::logical_or) {
      const bool needs_both = (node.op == Op::logical_and) == truth;
      if (needs_both) {
        return proves(node.lhs(), truth) && proves(node.rhs(), truth);
      }
      return proves(node.lhs(), truth) || proves(node.rhs(), truth);
    }
    if (!is_comparison(node.op) || program_[node.lhs()].type != Type::index) {
      return program_.is_true(wanted);
    }
    if (node.op == Op::less || node.op == Op::less_equal) {
      const ExprId low = truth ? node.lhs() : node.rhs();
      const ExprId high = truth ? node.rhs() : node.lhs();
      const bool is_strict = (node.op == Op::less) == truth;
      return is_before(low, is_strict ? high : plus(program_, high, 1));
    }
    return (node.op == Op::not_equal) == truth &&
           (is_before(node.lhs(), node.rhs()) || is_before(node.rhs(), node.lhs()));
  }

  ScheduleState& state_;
  Program& program_;
  const Operation& reader_;
  IntervalAnalysis& domain_;
  Vector<ExprId> guards_;  ///< Each holds; some are none.
};

}  // namespace weft::detail
