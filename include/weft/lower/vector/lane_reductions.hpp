// The two loops that `rfactor` makes of a reduction's loop have freedoms that other loops lack.
//
// The loop that combines the partial results may take them in any order, so it becomes a tree:
//
//   for k < 8: s = s + partial[k]    →    let a = partial[0 : 8]
//                                         let b = lanes 0 to 3 of a + lanes 4 to 7 of a
//                                         .. and so on down to one lane
//
// And an integer sum's partial results matter only as a whole, so a term may go to any of them.
// That admits the instructions that add up neighbouring lanes of a narrow type:
//
//   p[j] += int32(absdiff(a[j], b[j]))    →    p[0 : 8] += sum_absdiff(a[0 : 32], b[0 : 32])
#pragma once

#include <bit>
#include <cstdint>

#include <weft/arith/rewrite.hpp>
#include <weft/lower/vector/integers/narrow_integers.hpp>
#include <weft/lower/vector/vectorize_values.hpp>

namespace weft::detail {

/// The loop `for lane: target = op(target, term)`, of a factored axis whose extent is a power of
/// two.
struct FactoredUpdate {
  const StmtNode* store = nullptr;  ///< Null if the loop is not of that form
  Op op{};
  ExprId term = ExprId::none;
  int extent = 0;

  constexpr FactoredUpdate(const Program& program, const StmtNode& loop, StmtId body) {
    const StmtNode& node = program[body];
    const ExprNode& count = program[loop.extent()];
    if (!program[loop.var].may_regroup || node.kind != StmtKind::store ||
        count.op != Op::constant || count.bits() > max_rigid_lanes ||
        !std::has_single_bit(static_cast<std::uint64_t>(count.bits()))) {
      return;
    }
    const ExprNode& value = program[node.value()];
    if (!is_commutative(value.op) || value.type == Type::boolean || value.type == Type::index ||
        (value.lhs() != node.target && value.rhs() != node.target)) {
      return;
    }
    term = value.lhs() == node.target ? value.rhs() : value.lhs();
    if (!reads_any(program, term, {program[node.target].buffer()})) {
      store = &node;
      op = value.op;
      extent = static_cast<int>(count.bits());
    }
  }
};

/// The tree for `loop`, or none.
constexpr StmtId combine_in_tree(Program& program, const Target& target, const StmtNode& loop) {
  const FactoredUpdate update(program, loop, loop.body());
  if (update.store == nullptr) {
    return StmtId::none;
  }
  const ExprNode& term = program[update.term];
  if (term.op != Op::load || term.gathers || program[update.store->target].last_var >= loop.var) {
    return StmtId::none;
  }
  const ExprId base = Lanes(program, loop.var, update.extent).contiguous_base(term.index(0));
  const int bytes = static_cast<int>(
      lesser(std::int64_t{update.extent} * size_of(term.type), target.vector_bytes));
  if (base == ExprId::none || bytes < narrowest_register || block_lanes(target, term.type) == 1) {
    return StmtId::none;
  }
  const int lanes = bytes / size_of(term.type);
  ExprId all = program.load(term.buffer(), {base}, lanes);
  for (int first = lanes; first < update.extent; first += lanes) {
    const ExprId next = program.load(term.buffer(), {plus(program, base, first)}, lanes);
    all = program.make(update.op, term.type, lanes, {all, next});
  }
  const ExprId result = reduce_lanes(program, update.op, all);
  return program.store(update.store->target,
                       binary(program, update.op, update.store->target, result),
                       update.store->flag());
}

/// Adds the narrow terms of a partial sum to as few of its lanes as the target's instructions
/// leave.
class NeighbourSums {
 public:
  constexpr NeighbourSums(Program& program, VectorContext& context, const StmtNode& loop,
                          StmtId body)
      : program_(program), context_(context), lane_(loop.var), update_(program, loop, body) {}

  /// None unless the terms are bytes, or products of 16-bit numbers.
  constexpr StmtId run() {
    if (update_.store == nullptr || update_.op != Op::add) {
      return StmtId::none;
    }
    const ExprNode& term = program_[update_.term];
    if (!is_integer(term.type) || size_of(term.type) < 4 || term.last_var < lane_ ||
        !(find_bytes() || find_products())) {
      return StmtId::none;
    }
    const ExprNode& target = program_[update_.store->target];
    const ExprId base = Lanes(program_, lane_, update_.extent).contiguous_base(target.index(0));
    if (base == ExprId::none) {
      return StmtId::none;
    }
    const int register_lanes = context_.target.vector_bytes / size_of(term.type);
    const auto width = static_cast<int>(lesser(update_.extent, register_lanes));
    Vector<StmtId> stores;
    context_.has_scalarized = false;
    for (int first = 0; first < update_.extent; first += lanes()) {
      const Quantity sums(program_, padded(regroup(program_, term.type, sums_from(first)), width));
      const Quantity old(program_,
                         program_.load(target.buffer(), {plus(program_, base, first)}, width));
      stores.push_back(program_.store(old.id(), (old + sums).id(), update_.store->flag()));
    }
    return context_.has_scalarized ? StmtId::none : program_.block(stores);
  }

 private:
  /// Of the narrow operands.
  constexpr int lanes() const {
    return static_cast<int>(
        lesser(update_.extent, context_.target.vector_bytes / size_of(narrow_)));
  }

  /// Takes `operation` on `a` and `b` as `narrow`, if they are so narrow and the target has it.
  constexpr bool take(MachineOp operation, Type narrow, ExprId a, ExprId b) {
    operation_ = operation;
    narrow_ = narrow;
    const int bytes = lanes() * size_of(narrow);
    if (bytes < narrowest_register / 2 ||
        !has_instruction(operation,
                         static_cast<int>(greater(bytes, narrowest_register)) /
                             size_of(description_of(operation).operand),
                         instruction_sets_of(context_.target))) {
      return false;
    }
    Narrower low_bits(program_, ranges_, lane_, size_of(narrow));
    operands_ = {low_bits(a), low_bits(b)};
    return !operands_.contains(ExprId::none);
  }

  constexpr bool holds(Type type, ExprId id) { return DataRanges::holds(type, ranges_(id)); }

  /// The difference may be spelled in a wide type, or be `absdiff` of bytes. Any other byte is its
  /// own difference from 0.
  constexpr bool find_bytes() {
    const ExprNode& term = program_[update_.term];
    const Idiom idiom = is_binary(term.op) ? IdiomFinder(program_, ranges_, 1).find(term) : Idiom{};
    if (!idiom.empty() && idiom.builtin == Builtin::absdiff && idiom.type == Type::uint8) {
      return take(MachineOp::sum_absdiff_u8, Type::uint8, idiom.a, idiom.b);
    }
    if (const ExprNode& byte = program_[term.op == Op::cast ? term.value() : update_.term];
        byte.op == Op::sub && byte.type == Type::uint8 && program_[byte.lhs()].op == Op::max) {
      const ExprNode& greatest = program_[byte.lhs()];
      if (byte.rhs() == minimum(program_, greatest.lhs(), greatest.rhs())) {
        return take(MachineOp::sum_absdiff_u8, Type::uint8, greatest.lhs(), greatest.rhs());
      }
    }
    return holds(Type::uint8, update_.term) &&
           take(MachineOp::sum_absdiff_u8, Type::uint8, update_.term,
                program_.constant(Type::uint8, 0));
  }

  constexpr bool find_products() {
    const ExprNode& term = program_[update_.term];
    if (term.op != Op::mul || size_of(term.type) != 4) {
      return false;
    }
    const bool is_swapped = !holds(Type::uint8, term.lhs());
    const ExprId a = is_swapped ? term.rhs() : term.lhs();
    const ExprId b = is_swapped ? term.lhs() : term.rhs();
    return (holds(Type::uint8, a) && holds(Type::int8, b) &&
            take(MachineOp::dot_quads, Type::uint8, a, b)) ||
           (holds(Type::int16, a) && holds(Type::int16, b) &&
            (take(MachineOp::dot_pairs, Type::uint16, a, b) ||
             take(MachineOp::multiply_pairs, Type::uint16, a, b)));
  }

  /// The instruction, on the terms from `first` on.
  constexpr ExprId sums_from(int first) {
    const LaneParts parts(program_, lane_, lanes(), ".lane");
    Substitution move = parts.from(first);
    Lanes analysis = parts.lanes();
    ValueVectorizer values(program_, analysis, {&context_, narrow_});
    const MachineOpDescription& row = description_of(operation_);
    const auto vector_of = [&](ExprId operand) {
      const bool is_narrower = size_of(program_[operand].type) < size_of(narrow_);
      return regroup(
          program_, row.operand,
          padded(values(move(is_narrower ? convert(program_, narrow_, operand) : operand)),
                 narrowest_register / size_of(narrow_)));
    };
    const ExprId a = vector_of(operands_[0]);
    const ExprId b = vector_of(operands_[1]);
    if (!is_dot(row.root)) {
      return call_machine_op(program_, operation_, {a, b});
    }
    return program_.make(row.root, row.result, program_[a].lanes,
                         {a, b, Quantity(program_, a).like(0).id()});
  }

  /// With zeros after it. An accumulator stays in a register only if all its accesses have one
  /// width.
  constexpr ExprId padded(ExprId vector, int width) const {
    while (program_[vector].lanes < width) {
      vector = Shuffler(program_).concatenate({vector, Quantity(program_, vector).like(0).id()});
    }
    return vector;
  }

  Program& program_;
  VectorContext& context_;
  VarId lane_;
  FactoredUpdate update_;
  DataRanges ranges_{program_};
  MachineOp operation_{};
  Type narrow_{};
  Vector<ExprId> operands_;
};

}  // namespace weft::detail
