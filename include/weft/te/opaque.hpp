// Defines the stages that run as they were written: calls of a user's function, and imperative
// code.
#pragma once

#include <concepts>
#include <utility>

#include <weft/te/loops.hpp>

namespace weft::detail {

/// An argument of a call: `extents` elements from `first` on, along `dimensions` of its buffer.
/// The strides are left for flattening to fill in.
constexpr StmtId view_argument(Program& program, ExprId first, const Vector<int>& dimensions,
                               const Vector<ExprId>& extents, StmtFlag flag) {
  Vector<StmtId> fields;
  for (const ExprId extent : extents) {
    fields.push_back(program.statement(StmtKind::argument, ExprId::none, extent));
  }
  for (const int dimension : dimensions) {
    fields.push_back(
        program.statement(StmtKind::argument, ExprId::none, ExprId::none, {}, dimension));
  }
  return program.statement(StmtKind::argument, first, ExprId::none, fields, flag);
}

constexpr StmtId whole_view(Program& program, BufferId buffer, StmtFlag flag) {
  Vector<ExprId> zeros;
  Vector<int> dimensions;
  Vector<ExprId> extents;
  for (const ExprId extent : program[buffer].shape) {
    dimensions.push_back(zeros.size());
    zeros.push_back(program.index(0));
    extents.push_back(at_least_zero(program, extent));
  }
  return view_argument(program, program.load(buffer, zeros), dimensions, extents, flag);
}

/// The slot for a function. One from constant evaluation must hold no data.
constexpr ExternalId add_function(Program& program, const Text& name, const Callable& function,
                                  SourceLocation where) {
  if (!function.is_bound()) {
    program.fail(
        {"the function of ", name, " captures something or is a pointer, which compile and ",
         "constants cannot hold; use a lambda that takes its data as inputs, or define it in a "
         "plan for jit"},
        where);
  }
  return program.add_external({name, function});
}

/// Add the outputs; then either add the inputs and `call`, or `write` the code.
class OpaqueDefinition {
 public:
  constexpr OpaqueDefinition(Graph& graph, const char* noun, const Name& name, SourceLocation where)
      : graph_(graph),
        program_(graph.program),
        errors_(graph, name, {}, where),
        open_(graph, errors_) {
    errors_.noun = noun;
  }

  constexpr void add_output(Type type, const Vector<ExprId>& shape) {
    check_element_type(graph_, errors_.name(), type);
    for (const ExprId extent : shape) {
      if (program_[extent].has_locals) {
        errors_.fail({"the shape of an output varies with an axis; use integers and dims"});
      }
    }
    outputs_.push_back(
        program_.add_buffer({.name = {errors_.name().view()}, .type = type, .shape = shape}));
  }

  constexpr void add_input(BufferId tensor) {
    errors_.note_input(graph_.producer(tensor));
    arguments_.push_back(whole_view(program_, tensor, StmtFlag::plain));
  }

  constexpr void add_input(ExprId value) {
    if (program_[value].reads || program_[value].has_locals) {
      errors_.fail({"it is given ", describe(program_, value),
                    " by value; pass tensors whole, and ",
                    "make values from numbers and parameters"});
    }
    arguments_.push_back(program_.statement(StmtKind::argument, ExprId::none, value));
  }

  constexpr OperationId call(const Callable& function, Hash fingerprint) {
    for (const BufferId output : outputs_) {
      arguments_.push_back(whole_view(program_, output, StmtFlag::writes));
    }
    graph_.calls_functions = true;
    const ExternalId slot =
        add_function(program_, {errors_.name().view()}, function, errors_.operation().where);
    return finish(program_.statement(StmtKind::call, ExprId::none, ExprId::none, arguments_, slot),
                  fingerprint);
  }

  template <std::invocable<te::Loops&, const List<te::Buffer>&> Body>
  constexpr OperationId write(const Body& body, Hash fingerprint) {
    StatementList list(graph_, errors_, outputs_);
    te::Loops loops(graph_, list);
    List<te::Buffer> buffers;
    for (const BufferId output : outputs_) {
      buffers.push_back(loops.buffer(output));
    }
    const StatementList::Mark start = list.mark();
    body(loops, std::as_const(buffers));
    return finish(list.close(start), fingerprint);
  }

 private:
  constexpr OperationId finish(StmtId statement, Hash fingerprint) {
    if (outputs_.empty()) {
      errors_.fail({"it has no output; give it at least one"});
    }
    Operation operation;
    operation.kind = OperationKind::opaque;
    operation.fingerprint = fingerprint;
    operation.where = errors_.operation().where;
    operation.outputs = outputs_;
    operation.formula.inputs = errors_.operation().formula.inputs;
    operation.statement = statement;
    return graph_.add(errors_.name(), std::move(operation));
  }

  Graph& graph_;
  Program& program_;
  Definition errors_;  ///< Takes the mistakes, and notes the inputs.
  OpenDefinition open_;
  Vector<BufferId> outputs_;
  Vector<StmtId> arguments_;
};

}  // namespace weft::detail
