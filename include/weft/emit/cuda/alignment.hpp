// Proves that vector accesses are aligned, which a GPU needs in order to move a vector in one
// instruction.
//
//   A[i * stride + j * 4 : 4]     is aligned if A's address and stride are multiples of 4 elements
//
// The address and the strides of an argument are known only at the call. So `wanted_by` lists the
// facts that would help, and device_code.hpp tests them once. An access that cannot be proved
// aligned tests its own address, so a failed proof costs only speed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>

#include <weft/ir/function.hpp>
#include <weft/ir/launch.hpp>

namespace weft::detail {

class AlignmentAnalysis {
 public:
  /// For each of some arguments, a number of elements that its address and its outer strides are
  /// multiples of.
  using Facts = std::map<BufferId, std::int64_t>;

  AlignmentAnalysis(const Program& program, const Function& function)
      : program_(program), function_(function) {}

  Facts assumed;

  /// Whether the access starts at a multiple of `bytes`.
  bool is_known(const ExprNode& access, std::int64_t bytes) const {
    const int size = size_of(access.type);
    for (const Parameter& parameter : function_.parameters) {
      if (parameter.buffer == access.buffer() && assumed_of(access.buffer()) * size < bytes &&
          (parameter.alignment < bytes || parameter.offset * size % bytes != 0)) {
        return false;
      }
    }
    return program_[access.buffer()].storage != Storage::stack &&
           is_multiple(access.index(0), bytes / size);
  }

  bool is_known(const ExprNode& access) const {
    return is_known(access, std::int64_t{access.lanes} * size_of(access.type));
  }

  /// Whether the form of `index` shows it to be a multiple of `factor`, a power of two.
  bool is_multiple(ExprId index, std::int64_t factor, int level = 0) const {
    const ExprNode& node = program_[index];
    if (factor == 1 || level > 8) {
      return factor == 1;
    }
    const auto part = [&](ExprId id) { return is_multiple(id, factor, level + 1); };
    switch (node.op) {
      case Op::constant:
        return node.bits() % factor == 0;
      case Op::variable:
        return std::ranges::any_of(assumed, [&](const auto& fact) {
          return fact.second >= factor && is_outer_stride(program_[fact.first], index);
        });
      case Op::affine:
        return node.offset() % factor == 0 &&
               std::ranges::all_of(node.operands, [&](const Operand& term) {
                 return is_multiple(term.expr, factor / std::gcd(factor, term.scale), level + 1);
               });
      case Op::mul:
        return part(node.lhs()) || part(node.rhs());
      case Op::min:
      case Op::max:
      case Op::floor_mod:
        return part(node.lhs()) && part(node.rhs());
      case Op::let:
        return part(node.body());
      default:
        return false;
    }
  }

  /// Whether `id` is a stride of `buffer` other than the last, and a parameter of the kernel.
  /// `Facts` cover only those strides.
  bool is_outer_stride(const Buffer& buffer, ExprId id) const {
    return program_[id].op == Op::variable && parameters.contains(program_[id].var()) &&
           buffer.strides.contains(id) && buffer.strides.back() != id;
  }

  Vector<VarId> parameters;  ///< Of the present kernel

  /// The facts under which more vector accesses of `body` would be provably aligned. Requires:
  /// nothing is assumed.
  Facts wanted_by(StmtId body) {
    Facts wanted;
    const auto consider = [&](ExprId id) {
      const ExprNode& access = program_[id];
      if (access.op == Op::load && access.lanes > 1 &&
          program_[access.buffer()].storage == Storage::argument && !is_known(access)) {
        assumed = {{access.buffer(), access.lanes}};
        if (is_known(access)) {
          wanted[access.buffer()] = greater(wanted[access.buffer()], access.lanes);
        }
        assumed = {};
      }
    };
    for_each_stmt(program_, body, [&](const StmtNode& node) {
      consider(node.target);
      consider(node.operand);
    });
    return wanted;
  }

 private:
  std::int64_t assumed_of(BufferId buffer) const {
    return assumed.contains(buffer) ? assumed.at(buffer) : 1;
  }

  const Program& program_;
  const Function& function_;
};

}  // namespace weft::detail
