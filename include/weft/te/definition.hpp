// Defines one computed tensor. Both front ends and the schedule primitives build on this.
#pragma once

#include <utility>

#include <weft/arith/interval.hpp>
#include <weft/arith/simplify.hpp>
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
    operation_.shape = shape;
    for (const ExprId extent : shape) {
      operation_.axes.push_back(program_.add_var({.name = {"axis", operation_.axes.size()},
                                                  .min = program_.index(0),
                                                  .max = plus(program_, extent, -1)}));
    }
  }

  constexpr ExprId axis(int position) { return program_.use(operation_.axes[position]); }

  /// Adds a reduction axis over `[begin, end)`. If that depends on other axes, the loop counts from
  /// `begin` to the greatest length that the range can have, and the predicate ends it.
  constexpr ExprId reduce_axis(const Name& name, ExprId begin, ExprId end) {
    for (const VarId earlier : operation_.reduce_axes) {
      if (program_[earlier].name.view() == name.view()) {
        fail(
            {"it reduces twice over an axis named ", name.view(), "; give each axis its own name"});
      }
    }
    Relaxation all(program_);
    all.relax_all();
    const ExprId length = sub(program_, end, begin);
    ExprId longest = program_[length].reads ? ExprId::none : all.bound(length, Side::upper);
    if (longest == ExprId::none) {
      fail({"the length of ", name.view(), " is not bounded by extents; reduce over the widest ",
            "range and select the terms you want"});
      longest = program_.index(0);
    }
    const ExprId first = all.varies(begin) ? program_.index(0) : begin;
    const ExprId last = plus(program_, add(program_, first, longest), -1);
    const VarId var = program_.add_var({.name = {name.view()}, .min = first, .max = last});
    operation_.reduce_axes.push_back(var);
    const ExprId steps = sub(program_, program_.use(var), first);
    if (longest != length) {
      where(less(program_, steps, length));
    }
    return add(program_, begin, steps);
  }

  /// Restricts the reduction to the points where `condition` holds.
  constexpr void where(ExprId condition) {
    ExprId& predicate = operation_.formula.predicate;
    predicate = predicate == ExprId::none ? condition : both(program_, predicate, condition);
  }

  constexpr void reduce_with(Reducer reducer) { operation_.reducer = std::move(reducer); }

  constexpr ExprId read(OperationId tensor, const Vector<ExprId>& indices, int output = 0) {
    note_input(tensor);
    return graph_.read(tensor, indices, output);
  }

  constexpr void note_input(OperationId tensor) {
    if (!operation_.formula.inputs.contains(tensor)) {
      operation_.formula.inputs.push_back(tensor);
    }
  }

  /// What has been defined so far.
  constexpr const Operation& operation() const { return operation_; }

  /// Adds the tensor to the graph, with one output for each value. Indices are stored as int64.
  constexpr OperationId finish(const Vector<ExprId>& values, Hash fingerprint = 0) {
    Vector<Type> types;
    for (const ExprId value : values) {
      types.push_back(program_[value].type == Type::index ? Type::int64 : program_[value].type);
      operation_.formula.values.push_back(convert(program_, types.back(), value));
    }
    operation_.fingerprint = fingerprint;
    return graph_.add(name_, std::move(operation_), types);
  }

  constexpr void fail(TextPieces cause) {
    program_.fail({"compute(", name_.view(), "): ", Text(cause)}, operation_.where);
  }

 private:
  Graph& graph_;
  Program& program_;
  Name name_;
  Operation operation_;
};

}  // namespace weft::detail
