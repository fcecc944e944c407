// Defines a scan: a recurrence over the first dimension of some tensors, which is time.
//
//   initial[0, i] = X[0, i]                          S[0, i] = X[0, i]
//   update[t, i] = state[t - 1, i] + X[t, i]    →    for t from 1: S[t, i] = S[t - 1, i] + X[t, i]
//
// The initial values, the update and the state all live in the result's buffer. That is safe since
// a step may read only earlier steps of a state, which lower/checks/check_presence.hpp proves.
#pragma once

#include <utility>

#include <weft/te/definition.hpp>

namespace weft::detail {

class ScanDefinition {
 public:
  constexpr ScanDefinition(Graph& graph, const Name& name, SourceLocation where)
      : graph_(graph), program_(graph.program), name_(name), where_(where) {}

  /// In `states`, `initial` is the user's tensor.
  constexpr OperationId run(Vector<ScanState> states, Hash fingerprint) {
    for (int i = 0; i < states.size() && !program_.failed(); ++i) {
      check(states, i);
    }
    if (states.empty()) {
      fail({"it has no state; give it at least one"});
    }
    if (program_.failed()) {
      return OperationId::none;
    }
    Operation scan;
    scan.kind = OperationKind::scan;
    scan.fingerprint = fingerprint;
    scan.where = where_;
    scan.shape = {program_[states[0].state].shape[0]};
    scan.first_step = program_[states[0].initial].shape[0];
    scan.axes = {add_counter(program_, {"time"}, scan.shape[0])};
    const Vector<OperationId> steps = find_steps(states);
    for (ScanState& each : states) {
      each.initial = copy_initial(each);
      scan.formula.inputs.push_back(graph_.producer(each.initial));
      scan.formula.inputs.push_back(graph_.producer(each.update));
      scan.outputs.push_back(program_.add_buffer(
          {.name = {}, .type = program_[each.state].type, .shape = program_[each.state].shape}));
    }
    if (program_.failed()) {
      return OperationId::none;
    }
    scan.states = states;
    const OperationId id = graph_.add(name_, std::move(scan));
    for (const OperationId step : steps) {
      graph_[step].scan = id;
    }
    for (int i = 0; const ScanState& each : states) {
      for (const BufferId part : {each.initial, each.update, each.state}) {
        program_[part].home = graph_[id].outputs[i];
      }
      ++i;
      graph_[graph_.producer(each.state)].kind = OperationKind::state;
      graph_[graph_.producer(each.state)].scan = id;
    }
    return id;
  }

 private:
  constexpr void fail(TextPieces cause) {
    program_.fail({"scan(", name_.view(), "): ", Text(cause)}, where_);
  }

  /// Whether the two agree in type and rank, and in extents from `first` on.
  static constexpr bool is_like(const Buffer& a, const Buffer& b, int first) {
    bool same = a.type == b.type && a.shape.size() == b.shape.size();
    for (int i = first; same && i < a.shape.size(); ++i) {
      same = a.shape[i] == b.shape[i];
    }
    return same;
  }

  constexpr void check(const Vector<ScanState>& states, int position) {
    const ScanState& each = states[position];
    const Buffer& state = program_[each.state];
    const Buffer& initial = program_[each.initial];
    const Buffer& update = program_[each.update];
    if (graph_[graph_.producer(each.state)].kind != OperationKind::placeholder ||
        state.shape.empty()) {
      fail({"the state ", state.name, " must be a placeholder of its own, with time as its first ",
            "dimension"});
    } else if (graph_[graph_.producer(each.update)].kind != OperationKind::compute ||
               !is_like(update, state, 0)) {
      fail({"the update ", update.name, " must be a compute with the type and shape of ",
            state.name});
    } else if (!is_like(initial, state, 1)) {
      fail({initial.name, " must have the type and shape of ", state.name, ", but for its first ",
            "extent, which counts the initial steps"});
    } else if (state.shape[0] != program_[states[0].state].shape[0] ||
               initial.shape[0] != program_[states[0].initial].shape[0]) {
      fail({"its states differ in their number of steps, or of initial steps; make those equal"});
    }
    for (int i = 0; i < position; ++i) {
      if (states[i].state == each.state || states[i].update == each.update) {
        fail({"two of its states share a placeholder or an update; give each its own"});
      }
    }
  }

  /// The updates, and the stages between them and the states.
  constexpr Vector<OperationId> find_steps(const Vector<ScanState>& states) {
    IdMap<OperationId, bool> varies;
    IdMap<OperationId, bool> is_needed;
    for (const ScanState& each : states) {
      varies.set(graph_.producer(each.state), true);
      varies.set(graph_.producer(each.update), true);
      is_needed.set(graph_.producer(each.update), true);
    }
    const int count = static_cast<int>(graph_.next_id());
    for (int number = 1; number < count; ++number) {
      const auto id = static_cast<OperationId>(number);
      for (const OperationId input : graph_[id].formula.inputs) {
        varies.set(id, varies.get(id) || varies.get(input));
      }
    }
    for (const ScanState& each : states) {
      if (varies.get(graph_.producer(each.initial))) {
        fail({"the initial value ", program_[each.initial].name, " depends on a step; define it ",
              "from other tensors"});
      }
    }
    Vector<OperationId> steps;
    for (int number = count - 1; number > 0; --number) {
      const auto id = static_cast<OperationId>(number);
      if (is_needed.get(id) && varies.get(id) && graph_[id].kind != OperationKind::placeholder) {
        check_step(graph_[id], program_[states[0].state].shape[0]);
        steps.push_back(id);
        for (const OperationId input : graph_[id].formula.inputs) {
          is_needed.set(input, true);
        }
      }
    }
    return steps;
  }

  constexpr void check_step(const Operation& step, ExprId duration) {
    if (step.kind != OperationKind::compute || step.scan != OperationId::none) {
      fail({step.name, " is part of a step, so it must be a compute, and of no other scan"});
    } else if (step.shape.empty() || step.shape[0] != duration) {
      fail({step.name, " is part of a step, so its first dimension must be time, of extent ",
            describe(program_, duration)});
    }
  }

  /// The stage that puts the initial values into the scan's own memory.
  constexpr BufferId copy_initial(const ScanState& each) {
    Vector<ExprId> shape = program_[each.initial].shape;
    shape[0] = minimum(program_, shape[0], program_[each.state].shape[0]);
    Definition copy(graph_, graph_.unused_name(name_ + ".initial"), shape, where_);
    Vector<ExprId> indices;
    for (int i = 0; i < shape.size(); ++i) {
      indices.push_back(copy.axis(i));
    }
    const OperationId source = graph_.producer(each.initial);
    const ExprId value = copy.read(source, indices, graph_[source].outputs.find(each.initial));
    return graph_.output(copy.finish({value}), 0);
  }

  Graph& graph_;
  Program& program_;
  Name name_;
  SourceLocation where_;
};

}  // namespace weft::detail
