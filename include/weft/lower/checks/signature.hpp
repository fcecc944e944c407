// Builds a function's signature from `args`: finds the stages that are needed, solves the dims from
// the extents of the arguments, and requires all other extents to match.
//
//   args(A[n, k], B[k, m + 1], ..)  →  n = A.extent0;  k = A.extent1;  m = B.extent1 - 1
//                                      require B.extent0 == k
#pragma once

#include <cstdint>
#include <utility>

#include <weft/arith/simplify.hpp>
#include <weft/ir/describe.hpp>
#include <weft/ir/function.hpp>
#include <weft/lower/checks/check_reads.hpp>
#include <weft/lower/checks/promises.hpp>
#include <weft/schedule/state.hpp>

namespace weft::detail {

/// The operations that the outputs depend on, producers first.
constexpr Vector<OperationId> needed_operations(ScheduleState& state) {
  IdMap<OperationId, bool> needed;
  for (const KernelArgument& argument : state.arguments) {
    for (const BufferId tensor : {argument.tensor, argument.replaces}) {
      if (tensor != BufferId::none) {
        needed.set(state.producer(tensor), true);
      }
    }
  }
  for (int i = state.order.size() - 1; i >= 0; --i) {
    const OperationId id = state.order[i];
    const Operation& operation = state[id];
    if (!needed.get(id) && state.stage(id).scheduled) {
      state.program.fail({"args(...): ", operation.name, " is scheduled, but no output depends on ",
                          "it; add it to args"},
                         operation.where);
    }
    for (int k = 0; needed.get(id) && k < state.stage(id).formula.inputs.size(); ++k) {
      needed.set(state.stage(id).formula.inputs[k], true);
    }
  }
  Vector<OperationId> operations;
  for (const OperationId id : state.order) {
    if (needed.get(id)) {
      operations.push_back(id);
    }
  }
  return operations;
}

class SignatureBuilder {
 public:
  constexpr SignatureBuilder(ScheduleState& state, Function& function)
      : state_(state), program_(state.program), function_(function) {}

  constexpr void build(const Vector<OperationId>& needed) {
    for (const KernelArgument& argument : state_.arguments) {
      if (argument.tensor == BufferId::none) {
        add_value(argument.value);
      } else {
        add_tensor(argument);
      }
    }
    for (Dimension& dimension : dimensions_) {
      solve_directly(dimension);
    }
    const int directly_known = known_.size();
    for (Dimension& dimension : dimensions_) {
      solve_linearly(dimension, directly_known);
    }
    check_complete(needed);
    check_promises_are_used(state_);
    function_.requirements = state_.requirements;
    for (const Dimension& dimension : dimensions_) {
      require_match(dimension);
    }
    function_.requirements.append(promised_);
  }

 private:
  struct Dimension {
    BufferId buffer;
    int position;
    ExprId declared;
    ExprId actual;
    bool always_matches;
    bool broadcasts;
  };

  constexpr void add_value(VarId var) {
    const Var& info = program_[var];
    if (known_.contains(var)) {
      program_.fail({"args(...): ", info.name, " is listed twice; list each argument once"});
    }
    known_.push_back(var);
    const auto kind = info.type == Type::index ? ParameterKind::extent : ParameterKind::scalar;
    function_.parameters.push_back(
        {.name = info.name, .kind = kind, .type = info.type, .var = var});
  }

  constexpr ParameterKind kind_of(const KernelArgument& argument) {
    const OperationId id = state_.producer(argument.tensor);
    const StageState& stage = state_.stage(id);
    if (stage.inlined || stage.host_loop != AxisId::none) {
      program_.fail({"args(...): ", state_[id].name,
                     " is an output, so it must be computed whole; ",
                     "remove its compute_at or compute_inline"});
    }
    const bool is_input = state_[id].kind == OperationKind::placeholder;
    has_output_ = has_output_ || !is_input;
    if (argument.replaces == BufferId::none) {
      return is_input ? ParameterKind::input : ParameterKind::output;
    }
    const Buffer& old = program_[argument.replaces];
    const Buffer& result = program_[argument.tensor];
    if (is_input || state_[state_.producer(argument.replaces)].kind != OperationKind::placeholder ||
        old.type != result.type || old.shape != result.shape) {
      program_.fail({"inout(", old.name, ", ", result.name,
                     "): give a placeholder, and then a computed tensor of its type and shape"});
    }
    return ParameterKind::inout;
  }

  constexpr void add_tensor(const KernelArgument& argument) {
    for (const BufferId tensor : {argument.tensor, argument.replaces}) {
      if (listed_.contains(tensor) && tensor != BufferId::none) {
        program_.fail(
            {"args(...): ", program_[tensor].name, " is listed twice; list each argument once"});
      }
      listed_.push_back(tensor);
    }
    const BufferId id = argument.tensor;
    Buffer& buffer = program_[id];
    buffer.storage = Storage::argument;
    Parameter parameter{
        .name = buffer.name, .kind = kind_of(argument), .type = buffer.type, .buffer = id};
    const int promise = find_promise(state_, argument);
    for (int i = 0; i < buffer.shape.size(); ++i) {
      parameter.extents.push_back(program_.add_var(
          {.name = {buffer.name, ".extent", i}, .is_parameter = true, .min = program_.index(0)}));
      const bool broadcasts = promise >= 0 && state_.promises[promise].broadcasts[i];
      dimensions_.push_back(
          {id, i, buffer.shape[i], program_.use(parameter.extents[i]), false, broadcasts});
      if (i + 1 < buffer.shape.size()) {
        parameter.strides.push_back(
            program_.add_var({.name = {buffer.name, ".stride", i}, .is_parameter = true}));
        buffer.strides.push_back(program_.use(parameter.strides[i]));
      } else {
        buffer.strides.push_back(program_.index(1));
      }
    }
    if (promise >= 0) {
      promised_.append(apply_promise(program_, state_.promises[promise], parameter));
    }
    function_.parameters.push_back(std::move(parameter));
  }

  constexpr void solve_directly(Dimension& dimension) {
    const ExprNode& node = program_[dimension.declared];
    if (node.op == Op::variable && !known_.contains(node.var()) && !dimension.broadcasts) {
      known_.push_back(node.var());
      function_.bindings.push_back({node.var(), dimension.actual, {}});
      dimension.always_matches = true;
    }
  }

  /// Solves an extent such as `2 * n + m + 1` for `n`. The other dims must be among the first
  /// `directly_known`, and the constants small, so that solving cannot overflow.
  constexpr void solve_linearly(Dimension& dimension, int directly_known) {
    Linear rest = linear(program_, dimension.declared);
    int unknown = -1;
    std::int64_t weight = magnitude({rest.offset, rest.offset}) / max_extent;
    for (int i = 0; i < rest.terms.size(); ++i) {
      const ExprNode& term = program_[rest.terms[i].expr];
      const int position = term.op == Op::variable ? known_.find(term.var()) : directly_known;
      if (position >= directly_known || (position < 0 && unknown >= 0)) {
        return;
      }
      if (position < 0) {
        unknown = i;
      } else {
        weight += lesser(magnitude({rest.terms[i].scale, rest.terms[i].scale}), max_extent);
      }
    }
    if (unknown < 0 || dimension.broadcasts || weight > INT64_MAX / max_extent / 2) {
      return;
    }
    const Operand term = rest.take(unknown);
    const std::int64_t sign = term.scale > 0 ? 1 : -1;
    const ExprId scaled = sub(program_, dimension.actual, rest.to_expr(program_));
    const VarId var = program_[term.expr].var();
    known_.push_back(var);
    function_.bindings.push_back(
        {var,
         divide_down(program_, affine(program_, scaled, sign, 0), sign * term.scale),
         {must_equal(dimension), ", which puts ", program_[var].name, " out of range"}});
    dimension.always_matches = term.scale == sign;
  }

  constexpr Text must_equal(const Dimension& dimension) const {
    return {"argument ",    program_[dimension.buffer].name,       ": extent ", dimension.position,
            " must equal ", describe(program_, dimension.declared)};
  }

  constexpr void require_match(const Dimension& dimension) {
    if (dimension.always_matches) {
      return;
    }
    Text message = must_equal(dimension);
    for (const Dimension& source : dimensions_) {
      if (source.always_matches && source.declared == dimension.declared) {
        message.append({", as in ", program_[source.buffer].name});
      }
    }
    ExprId matches =
        program_.make(Op::equal, Type::boolean, 1, {dimension.actual, dimension.declared});
    if (dimension.broadcasts) {
      matches = either(program_, matches, equal(program_, dimension.actual, program_.index(1)));
      message.append({", or 1"});
    }
    function_.requirements.push_back({matches, message, dimension.actual, dimension.declared});
  }

  constexpr void check_complete(const Vector<OperationId>& needed) {
    if (!has_output_) {
      program_.fail({"args(...) names no output; call s.args with the inputs and the computed ",
                     "tensors that the kernel should write"});
    }
    for (const OperationId id : needed) {
      const Operation& operation = state_[id];
      if (operation.kind == OperationKind::placeholder && !state_.is_argument(id)) {
        program_.fail({"args(...): the placeholder ", operation.name, " is read but is missing ",
                       "from the arguments; add it to args"},
                      operation.where);
      }
    }
    for (const VarId var : state_.parameters) {
      if (!known_.contains(var)) {
        const bool is_dim = program_[var].type == Type::index;
        const char* cause = is_dim ? " cannot be solved from the shapes of the arguments"
                                   : " is used but is missing from the arguments";
        program_.fail({"args(...): the ", is_dim ? "dim " : "scalar ", program_[var].name, cause,
                       "; add it to args, to pass it by value"});
      }
    }
  }

  ScheduleState& state_;
  Program& program_;
  Function& function_;
  Vector<Dimension> dimensions_;
  Vector<VarId> known_;
  Vector<BufferId> listed_;
  Vector<Requirement> promised_;
  bool has_output_ = false;
};

/// Fills in the parameters and what a call must satisfy. Returns the operations that are needed,
/// producers first.
constexpr Vector<OperationId> make_signature(ScheduleState& state, Function& function) {
  state.adopt_new_operations();
  const Vector<OperationId> operations = needed_operations(state);
  SignatureBuilder(state, function).build(operations);
  check_store_predicates(state);
  for (const OperationId id : operations) {
    check_keeps_out_of_scans(state, id);
    if (state[id].kind == OperationKind::compute || state[id].kind == OperationKind::opaque) {
      check_reads(state, function, id);
    }
  }
  return operations;
}

}  // namespace weft::detail
