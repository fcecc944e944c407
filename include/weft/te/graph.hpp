// The tensors and parameters of one plan, found by name.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/arith/simplify.hpp>
#include <weft/ir/describe.hpp>
#include <weft/ir/function.hpp>
#include <weft/ir/program.hpp>
#include <weft/support/id_map.hpp>
#include <weft/support/name.hpp>
#include <weft/target/target.hpp>
#include <weft/te/operation.hpp>

namespace weft::detail {

class Definition;

/// Tells a graph from an earlier one at the same address, whose handles a user may have kept.
inline std::uint32_t next_graph_serial() {
  static std::atomic<std::uint32_t> count{0};
  return ++count;
}

/// The part of a reduction that its node has no room for.
struct ReductionSite {
  Reducer reducer;
  Vector<VarId> vars;
};

class Graph : Arena<OperationId, Operation> {
  using Operations = Arena<OperationId, Operation>;

 public:
  using Operations::next_id;
  using Operations::operator[];

  Program program;
  Target target;  ///< A definition may choose by it among ways to get the same values.
  std::uint32_t serial = std::is_constant_evaluated() ? 0 : next_graph_serial();
  Vector<VarId> parameters;  ///< Every dim and scalar
  Vector<Definition*> open;  ///< The untyped definitions whose functions are running

  bool calls_functions = false;  ///< Whether it has an extern stage
  bool is_trial = false;  ///< Of imperative code alone. A handle's extents are not here, so dims
                          ///< stand for them.
  Hash name_space = 0;    ///< Names are looked up only among tensors added under the same one.
  Vector<ReductionSite> reductions;
  Vector<Requirement> requirements;  ///< On the dims, for the definitions to make sense

  /// The scalar called `name`; with the index type, the dim.
  constexpr VarId parameter(const Name& name, Type type) {
    VarId var = parameters_.get(name.hash());
    if (var == VarId::none) {
      const ExprId min = type == Type::index ? program.index(0) : ExprId::none;
      var =
          program.add_var({.name = {name.view()}, .type = type, .is_parameter = true, .min = min});
      parameters_.set(name.hash(), var);
      parameters.push_back(var);
    } else if (program[var].type != type) {
      program.fail({"two different parameters are named ", name.view(), ", one of type ",
                    name_of(program[var].type), " and one of type ", name_of(type),
                    "; give each its own name"});
    }
    return var;
  }

  /// Notes what a dim usually is. The last estimate counts, and 0 is none.
  constexpr VarId estimated(VarId dim, std::int64_t estimate) {
    if (estimate < 0 || estimate > max_extent) {
      program.fail({"the dim ", program[dim].name, " is said to be about ", estimate,
                    "; give an estimate from 1 to 2^48, or 0 for none"});
    } else if (estimate > 0) {
      program[dim].estimate = estimate;
    }
    return dim;
  }

  /// The operation called `name`, or none. It is an error if its fingerprint is another.
  constexpr OperationId find(const Name& name, Hash fingerprint, SourceLocation where) {
    const OperationId id = by_name_.get(name.hash() + name_space);
    if (id != OperationId::none && (*this)[id].fingerprint != fingerprint) {
      report_repeated_name(name, where);
    }
    return id;
  }

  /// The operation called `name`, or none.
  constexpr OperationId named(const Name& name) const { return named(name.hash()); }
  constexpr OperationId named(Hash name) const { return by_name_.get(name + name_space); }
  constexpr bool has(const Name& name) const { return named(name) != OperationId::none; }

  /// `wanted`, with a number after it if it is taken.
  constexpr Name unused_name(const Name& wanted) const {
    Name name = wanted;
    for (int number = 2; has(name); ++number) {
      name = wanted + Text{number}.view();
    }
    return name;
  }

  /// Frees the name of an operation that nothing reads.
  constexpr void retire(OperationId id) {
    by_name_.set(Name((*this)[id].name.view()).hash(), OperationId::none);
  }

  /// Frees the name of an operation too, by giving it a longer one.
  constexpr void prefix_name(OperationId id, const Name& prefix) {
    Operation& operation = (*this)[id];
    const Name name = prefix + operation.name.view();
    retire(id);
    by_name_.set(name.hash() + name_space, id);
    operation.name = {name.view()};
    for (const BufferId output : operation.outputs) {
      program[output].name = {(prefix + program[output].name.view()).view()};
    }
  }

  /// Adds an operation whose inputs are all here already, and names its outputs after it.
  constexpr OperationId add(const Name& name, Operation operation) {
    if (has(name)) {
      report_repeated_name(name, operation.where);
    }
    operation.name = {name.view()};
    const OperationId id = next_id();
    if (static_cast<int>(id) > max_stages) {
      program.fail({"the plan has more than ", max_stages, " tensors; split it into several"});
    }
    for (int i = 0; i < operation.outputs.size(); ++i) {
      Buffer& buffer = program[operation.outputs[i]];
      buffer.name = operation.name;
      if (operation.outputs.size() > 1) {
        buffer.name.append({".", i});
      }
      check_shape(buffer, operation.where);
      producers_.set(operation.outputs[i], id);
    }
    by_name_.set(name.hash() + name_space, id);
    return Operations::add(std::move(operation));
  }

  constexpr OperationId placeholder(const Name& name, Type type, const Vector<ExprId>& shape,
                                    Hash fingerprint = 0, SourceLocation where = {}) {
    Operation operation;
    operation.fingerprint = fingerprint;
    operation.where = where;
    operation.shape = shape;
    operation.outputs.push_back(program.add_buffer({.name = {}, .type = type, .shape = shape}));
    return add(name, std::move(operation));
  }

  /// Requires: one index for each dimension, each of an integer type.
  constexpr ExprId read(OperationId tensor, Vector<ExprId> indices, int output) {
    if (program.failed()) {
      return program.index(0);
    }
    for (ExprId& index : indices) {
      index = convert(program, Type::index, index);
    }
    return program.load((*this)[tensor].outputs[output], indices);
  }

  /// None after an error.
  constexpr BufferId output(OperationId tensor, int position) const {
    const Vector<BufferId>& outputs = (*this)[tensor].outputs;
    return position < outputs.size() ? outputs[position] : BufferId::none;
  }

  constexpr void require(const Requirement& requirement) {
    for (const Requirement& known : requirements) {
      if (known.condition == requirement.condition) {
        return;
      }
    }
    requirements.push_back(requirement);
  }

  constexpr void check_shape(const Buffer& tensor, SourceLocation where) {
    if (tensor.shape.size() > max_rank) {
      program.fail({"the shape of ", tensor.name, ": its rank is ", tensor.shape.size(),
                    ", and the limit is ", max_rank, "; merge some dimensions"},
                   where);
    }
    for (const ExprId extent : tensor.shape) {
      if (program[extent].reads) {
        program.fail({"the shape of ", tensor.name, ": the extent ", describe(program, extent),
                      " reads a tensor; use integers and dims"},
                     where);
      } else if (program[extent].range.max < 0) {
        program.fail({"the shape of ", tensor.name, ": the extent ", describe(program, extent),
                      " is negative; an extent is zero or more"},
                     where);
      }
    }
  }

  constexpr OperationId producer(BufferId buffer) const { return producers_.get(buffer); }

  constexpr void report_repeated_name(const Name& name, SourceLocation where) {
    program.fail({"two different tensors are named ", name.view(),
                  "; a name identifies a tensor, so give each its own"},
                 where);
  }

 private:
  IdMap<Hash, VarId> parameters_;
  IdMap<Hash, OperationId> by_name_;
  IdMap<BufferId, OperationId> producers_;
};

}  // namespace weft::detail
