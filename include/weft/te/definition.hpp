// Defines one computed tensor. Both front ends and the schedule primitives build on this.
#pragma once

#include <utility>

#include <weft/arith/interval.hpp>
#include <weft/arith/simplify.hpp>
#include <weft/support/precompiled.hpp>
#include <weft/te/graph.hpp>

namespace weft::detail {

/// Make the axes, build expressions on them, then `finish`.
class Definition {
 public:
  constexpr Definition(Graph& graph, const Name& name, const Vector<ExprId>& shape,
                       SourceLocation where = {})
      : graph_(graph), program_(graph.program), name_(name) {
    operation_.kind = OperationKind::compute;
    operation_.where = where;
    precompiled<&Definition::add_axes>(*this, shape);
  }

  const char* noun = "compute";  ///< The function that the user called, for errors

  constexpr ExprId axis(int position) {
    return precompiled<&Program::use>(program_, operation_.axes[position]);
  }

  /// Adds a reduction axis over `[begin, end)`, and returns its value. A range that depends on
  /// other axes becomes a loop of its greatest length and a predicate, so that the loops stay
  /// rectangular and can be reordered:
  ///
  ///   for i < n, k < i + 1    →    for i < n, k < n, where k < i + 1
  constexpr ExprId reduce_axis(const Name& name, ExprId begin, ExprId end) {
    for (const VarId earlier : operation_.formula.reduce_axes) {
      if (program_[earlier].name.view() == name.view()) {
        fail(
            {"it reduces twice over an axis named ", name.view(), "; give each axis its own name"});
      }
    }
    IntervalAnalysis all(program_);
    all.relax_all();
    ExprId length = sub(program_, end, begin);
    const bool is_data = program_[length].reads;
    length = is_data ? at_least_zero(program_, length) : length;
    ExprId longest = all.bound(length, Side::upper);
    // The largest int32 bounds any int32, but no one means that as a length.
    if (longest == ExprId::none || (is_data && program_[longest].range.min >= INT32_MAX)) {
      fail({"the length of ", name.view(), " is not bounded by extents; use ", name.view(),
            " itself as an index of a tensor, or clamp both of its ends"});
      longest = program_.index(0);
    }
    const ExprId first = all.varies(begin) ? program_.index(0) : begin;
    const ExprId last = plus(program_, add(program_, first, longest), -1);
    const VarId var = program_.add_var({.name = {name.view()}, .min = first, .max = last});
    operation_.formula.reduce_axes.push_back(var);
    const ExprId steps = sub(program_, program_.use(var), first);
    if (longest != length) {
      where(less(program_, steps, length));
    }
    return add(program_, begin, steps);
  }

  /// Restricts the reduction to the points where `condition` holds.
  constexpr void where(ExprId condition) {
    ExprId& predicate = operation_.formula.predicate;
    if (!program_.is_true(condition)) {
      predicate = predicate == ExprId::none ? condition : both(program_, predicate, condition);
    }
  }

  constexpr void prefer_inlining(bool prefers) { operation_.prefers_inlining = prefers; }
  constexpr void reduce_with(Reducer reducer) { operation_.reducer = std::move(reducer); }

  /// Loads that stand for the final accumulators in the epilogue, `Formula::results`. Requires:
  /// there is a reducer.
  constexpr Vector<ExprId> name_accumulators() {
    Vector<ExprId> loads;
    for (const ExprId identity : operation_.reducer.identity) {
      operation_.accumulators.push_back(
          program_.add_buffer({.name = {name_.view(), ".total"}, .type = program_[identity].type}));
      loads.push_back(program_.load(operation_.accumulators.back(), {}));
    }
    return loads;
  }

  constexpr ExprId read(OperationId tensor, const Vector<ExprId>& indices, int output = 0) {
    note_input(tensor);
    return graph_.read(tensor, indices, output);
  }

  constexpr void note_input(OperationId tensor) {
    if (!operation_.formula.inputs.contains(tensor)) {
      operation_.formula.inputs.push_back(tensor);
    }
  }

  /// Notes the tensors that `values` and the formula so far read.
  constexpr void note_reads(const Vector<ExprId>& values) {
    Formula all = operation_.formula;
    all.values = values;
    for (const ExprId load : loads_in(program_, all)) {
      if (const OperationId tensor = graph_.producer(program_[load].buffer());
          tensor != OperationId::none) {
        note_input(tensor);
      }
    }
  }

  // What has been defined so far.
  constexpr const Name& name() const { return name_; }
  constexpr const Operation& operation() const { return operation_; }
  constexpr Formula& formula() { return operation_.formula; }

  /// The axes, and then the reduce axes.
  constexpr Vector<VarId> variables() const {
    Vector<VarId> vars = operation_.axes;
    vars.append(operation_.formula.reduce_axes);
    return vars;
  }

  /// Adds the tensor to the graph. It has an output for each of the formula's results, or of the
  /// reducer's accumulators, or else of `values`. Indices are stored as int64.
  constexpr OperationId finish(const Vector<ExprId>& values, Hash fingerprint = 0) {
    Formula& formula = operation_.formula;
    formula.values = values;
    Vector<ExprId>* outputs = operation_.reduces() ? &operation_.reducer.identity : &formula.values;
    for (ExprId& value : formula.results.empty() ? *outputs : formula.results) {
      value = convert(program_, stored_type(program_[value].type), value);
      operation_.outputs.push_back(program_.add_buffer(
          {.name = {}, .type = program_[value].type, .shape = operation_.shape}));
    }
    operation_.fingerprint = fingerprint;
    return graph_.add(name_, std::move(operation_));
  }

  constexpr void fail(TextPieces cause) {
    program_.fail({noun, "(", name_.view(), "): ", Text(cause)}, operation_.where);
  }

 private:
  constexpr void add_axes(const Vector<ExprId>& shape) {
    operation_.shape = shape;
    for (const ExprId extent : shape) {
      operation_.axes.push_back(add_counter(program_, {"axis", operation_.axes.size()}, extent));
    }
  }

  Graph& graph_;
  Program& program_;
  Name name_;
  Operation operation_;
};

}  // namespace weft::detail
