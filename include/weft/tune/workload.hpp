// Summarises a task's definition: the workload key that identifies it in logs, and its count of
// flops.
#pragma once

#include <cstdint>
#include <string>

#include <weft/ir/describe.hpp>
#include <weft/isa/recipes.hpp>
#include <weft/lower/checks/signature.hpp>
#include <weft/support/hash.hpp>
#include <weft/tune/sample_values.hpp>
#include <weft/tune/task.hpp>

namespace weft::detail::tuning {

/// Logs keep the key, so it hashes only names and values. Handles and the numbers of enumerators
/// can change between releases.
class WorkloadKey {
 public:
  WorkloadKey(ScheduleState& state, const tune::TaskOptions& options) : program_(state.program) {
    for (const OperationId id : needed_operations(state)) {
      add_operation(state[id]);
    }
    for (const KernelArgument& argument : state.arguments) {
      add({"argument ", program_[argument.tensor].name, program_[argument.value].name, " ",
           program_[argument.replaces].name});
    }
    for (const BufferPromise& promise : state.promises) {
      add({"declared ", program_[promise.tensor].name, " ", promise.alignment, " ",
           promise.offset});
      add_all(promise.strides);
    }
    for (const tune::Sample& sample : options.samples) {
      add({"sample ", to_bits(sample.weight)});
      for (const auto& [name, value] : sample.dims) {
        add({name, " ", value});
      }
    }
    add({"threads ", options.threads});
    // Only constants that are rewritten beforehand change the kernel's signature.
    for (const std::string& name : options.layout_rewriting == tune::LayoutRewriting::beforehand
                                       ? options.constants
                                       : std::vector<std::string>{}) {
      add({"beforehand ", name});
    }
  }

  std::string text() const {
    std::string digits;
    for (int shift = 60; shift >= 0; shift -= 4) {
      digits += "0123456789abcdef"[hash_ >> static_cast<unsigned>(shift) & 15U];
    }
    return digits;
  }

 private:
  void add(TextPieces text) { hash_ = mix(hash_, hash_text(join(text))); }

  void add_all(const Vector<ExprId>& exprs) {
    for (const ExprId id : exprs) {
      hash_ = mix(hash_, hash_of(id));
    }
    add({"end"});
  }

  void add_operation(const Operation& operation) {
    add({"stage ", operation.name, operation.reducer.is_ordered ? " ordered" : ""});
    for (const BufferId output : operation.outputs) {
      add({name_of(program_[output].type)});
      add_all(program_[output].shape);
    }
    // Names of axes are no part of what is computed.
    std::int64_t position = 0;
    for (const Vector<VarId>* vars : {&operation.axes, &operation.formula.reduce_axes,
                                      &operation.reducer.left, &operation.reducer.right}) {
      for (const VarId var : *vars) {
        positions_.set(var, ++position);
        add_all({program_[var].min, program_[var].max});
      }
    }

    for (const Vector<ExprId>* exprs : {&operation.formula.values, &operation.formula.results,
                                        &operation.reducer.merged, &operation.reducer.identity}) {
      add_all(*exprs);
    }
    add_all({operation.formula.predicate});
    for_each_stmt(program_, operation.statement,
                  [&](const StmtNode& node) { add_all({node.target, node.operand}); });
  }

  Hash hash_of(ExprId id) {
    const ExprNode& node = program_[id];
    if (id == ExprId::none || known_.get(id) != 0) {
      return known_.get(id);
    }
    const Hash hash = hash_text(
        join({description_of(node.op).key, " ", name_of(node.type), " ", payload_of(node)}));
    // The terms of a sum have no order.
    Hash terms = 0;
    for (const Operand& operand : node.operands) {
      const Hash each = mix(hash_of(operand.expr), static_cast<Hash>(operand.scale));
      terms = node.op == Op::affine ? terms + each : mix(terms, each);
    }
    known_.set(id, mix(hash, terms) | 1U);
    return known_.get(id);
  }

  Text payload_of(const ExprNode& node) const {
    switch (node.op) {
      case Op::constant:
      case Op::affine:
        return {node.bits()};
      case Op::variable:
        return positions_.get(node.var()) == 0 ? program_[node.var()].name
                                               : Text{"#", positions_.get(node.var())};
      case Op::load:
        return program_[node.buffer()].name;
      case Op::math:
        return {name_of(node.function())};
      case Op::machine_op:
        return {program_[node.label()].view()};
      default:
        return {};
    }
  }

  const Program& program_;
  Hash hash_ = 1;
  IdMap<VarId, std::int64_t> positions_;
  IdMap<ExprId, Hash> known_;
};

/// The operations on data in `roots`, each shared one once.
inline double count_arithmetic(const Program& program, const Vector<ExprId>& roots) {
  IdMap<ExprId, bool> seen;
  Vector<ExprId> pending = roots;
  double count = 0;
  while (!pending.empty()) {
    const ExprId id = pending.back();
    const ExprNode& node = program[id];
    pending.truncate(pending.size() - 1);
    if (id == ExprId::none || seen.get(id) || node.type == Type::index || node.op == Op::load) {
      continue;
    }
    seen.set(id, true);
    const bool is_single = is_binary_arithmetic(node.op) || node.op == Op::math;
    if (is_dot_product(program, node)) {
      count += node.op == Op::dot_pairs ? 4 : 8;
    }
    count += (node.op == Op::fma ? 2 : 0) + (is_single ? 1 : 0);
    for (const Operand& operand : node.operands) {
      pending.push_back(operand.expr);
    }
  }
  return count;
}

inline double flops_at(ScheduleState& state, const tune::Dims& dims) {
  const Program& program = state.program;
  IndexEstimate value = at_sample(state, dims);
  const auto points_of = [&](const Vector<VarId>& vars) {
    double points = 1;
    for (const VarId var : vars) {
      points *=
          static_cast<double>(greater(value(program[var].max) - value(program[var].min) + 1, 0));
    }
    return points;
  };
  double flops = 0;
  for (const OperationId id : needed_operations(state)) {
    const Operation& operation = state[id];
    const double per_iteration = count_arithmetic(program, operation.formula.values) +
                                 count_arithmetic(program, operation.reducer.merged);
    flops += points_of(operation.axes) * (points_of(operation.formula.reduce_axes) * per_iteration +
                                          count_arithmetic(program, operation.formula.results));
  }
  return flops;
}

}  // namespace weft::detail::tuning
