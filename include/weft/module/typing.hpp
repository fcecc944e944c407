// The typing rule of each kind of expression: how many operands it has, and of what types and
// lanes. The public constructors, the loader and the verifier all check nodes here.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include <weft/arith/apply.hpp>
#include <weft/ir/function.hpp>
#include <weft/ir/lane_list.hpp>
#include <weft/ir/program.hpp>
#include <weft/isa/recipes.hpp>

namespace weft::detail {

/// Checks one node. Requires: its operands, and its variable or buffer, exist.
class NodeChecker {
 public:
  NodeChecker(const Program& program, const ExprNode& node) : program_(program), node_(node) {}

  /// What is wrong with it, or null.
  const char* error() const {
    if (node_.op == Op::reduce) {
      return "lowering leaves no reduction in an expression";
    }
    if (node_.op == Op::machine_op &&
        (node_.label() == LabelId::none || machine_op_named(program_[node_.label()].view()) < 0)) {
      return "there is no machine operation of that name";
    }
    if (node_.operands.count != arity() && node_.op != Op::affine) {
      return "it has the wrong number of operands";
    }
    for (const Operand& operand : node_.operands) {
      if (operand.expr == ExprId::none || (operand.scale != 1 && node_.op != Op::affine)) {
        return "an operand is missing or scaled";
      }
    }
    if (node_.lanes != 1 && !is_vector_shape()) {
      return "no vector has that type and number of lanes";
    }
    if (node_.lanes != 1 && !exists_on_vectors()) {
      return not_on_vectors;
    }
    return is_well_typed() ? nullptr : "its type and those of its operands do not fit together";
  }

  /// As above, with the restrictions of this stage of lowering. `has_half_casts` says that the
  /// target converts 16-bit floats in hardware.
  const char* error_in(Form form, bool has_half_casts) const {
    // Before flattening, a load has an index for each dimension.
    const bool is_unflattened_load =
        form == Form::tensors && node_.op == Op::load && node_.lanes == 1;
    if (const char* in_any_form = is_unflattened_load ? nullptr : error()) {
      return in_any_form;
    }
    if (!has_vectors(form)) {
      return node_.lanes == 1 ? nullptr : "there are no vectors yet; make a loop vectorized";
    }
    const bool may_cast = (form == Form::vectors || has_half_casts) && is_cast_of_float();
    if (works_on_halves() && !may_cast) {
      return "by now, 16-bit floats are only moved; reinterpret them as uint16";
    }
    const bool is_left_over = node_.op == Op::math && is_expanded(node_.function());
    return form == Form::finished && node_.lanes != 1 && is_left_over ? not_on_vectors : nullptr;
  }

 private:
  static constexpr const char* not_on_vectors = "the operation does not exist on such vectors";

  const ExprNode& operand(int position) const { return program_[node_.operands[position].expr]; }

  static bool is(const ExprNode& node, Type type, int lanes) {
    return node.type == type && node.lanes == lanes;
  }

  bool is_like_result(int position) const { return is(operand(position), node_.type, node_.lanes); }

  int arity() const {
    switch (node_.op) {
      case Op::load:
        return node_.is_masked() ? std::min(node_.operands.count, 3) : 1;
      case Op::math:
        return arity_of(node_.function());
      case Op::machine_op:
        return description_of(machine_op_of(program_, node_)).arity;
      default:
        return description_of(node_.op).arity;
    }
  }

  bool is_cast_of_float() const {
    return node_.op == Op::cast &&
           (node_.type == Type::float32 || operand(0).type == Type::float32);
  }

  bool is_vector_shape() const {
    constexpr int widest_bytes = 64;
    return node_.lanes > 1 && std::has_single_bit(static_cast<unsigned>(node_.lanes)) &&
           node_.type != Type::index && node_.lanes <= widest_bytes / size_of(node_.type);
  }

  /// A vector of conditions is a mask, as wide as what was compared.
  bool exists_on_vectors() const {
    switch (node_.op) {
      case Op::cast:
        return node_.type != Type::boolean && operand(0).type != Type::boolean;
      case Op::math:
        return node_.function() == Math::sqrt || is_expanded(node_.function());
      case Op::constant:
      case Op::mod:
      case Op::floor_div:
      case Op::floor_mod:
      case Op::lane:
        return false;
      default:
        return !is_comparison(node_.op) || operand(0).type != Type::boolean;
    }
  }

  bool works_on_halves() const {
    switch (node_.op) {
      case Op::constant:
      case Op::variable:
      case Op::load:
      case Op::select:
      case Op::let:
      case Op::broadcast:
      case Op::per_lane:
      case Op::lane:
      case Op::merge_even:
      case Op::merge_odd:
      case Op::shuffle:
      case Op::reinterpret:
        return false;
      default:
        return is_half(node_.type) || (node_.operands.count > 0 && is_half(operand(0).type));
    }
  }

  static bool has_bits(Type type) { return type != Type::boolean && type != Type::index; }

  bool is_well_typed() const {
    switch (node_.op) {
      case Op::constant:
        return is_constant_of_its_type();
      case Op::variable:
        return is(node_, program_[node_.var()].type, program_[node_.var()].lanes);
      case Op::affine:
        return is_index_sum();
      case Op::load:
        return node_.type == program_[node_.buffer()].type && takes_indices() &&
               (!node_.is_gather() || gathers_words(operand(2)));
      case Op::checked:
        return is(node_, Type::index, 1) && takes_indices() && node_.label() != LabelId::none;
      case Op::reinterpret:
        return (operand(0).lanes == 1) == (node_.lanes == 1) && has_bits(node_.type) &&
               has_bits(operand(0).type) &&
               size_of(operand(0).type) * operand(0).lanes == size_of(node_.type) * node_.lanes;
      case Op::math:
        return is_float(node_.type) && is_like_result(0) && is_like_result(arity() - 1);
      case Op::cast:
        return operand(0).lanes == node_.lanes;
      case Op::select:
        return (is(operand(0), Type::boolean, 1) || is(operand(0), Type::boolean, node_.lanes)) &&
               is_like_result(1) && is_like_result(2);
      case Op::fma:
        return is_float(node_.type) && is_like_result(0) && is_like_result(1) && is_like_result(2);
      case Op::dot_pairs:
      case Op::dot_quads:
      case Op::machine_op:
        return suits(description_of(machine_op_of(program_, node_)));
      case Op::let:
        return is(operand(0), program_[node_.var()].type, program_[node_.var()].lanes) &&
               is_like_result(1);
      case Op::per_lane:
        return program_[node_.var()].type == Type::index && program_[node_.var()].lanes == 1 &&
               node_.lanes > 1 && is(operand(0), node_.type, 1);
      case Op::broadcast:
        return node_.lanes > 1 && is(operand(0), node_.type, 1);
      case Op::lane:
        return operand(0).lanes > 1 && operand(0).type == node_.type &&
               is(operand(1), Type::index, 1);
      case Op::merge_even:
      case Op::merge_odd:
        return has_bits(node_.type) && is_like_result(0) && is_like_result(1) && is_run(operand(2));
      case Op::shuffle:
        return has_bits(node_.type) && operand(0).type == node_.type && operand(0).lanes > 1 &&
               is(operand(1), node_.type, operand(0).lanes) &&
               lists_lanes_within({0, 2 * operand(0).lanes - 1});
      case Op::lane_constants:
        return is_integer(node_.type) && lists_lanes_within(range_of(node_.type));
      default:
        return is_operator_on_like_operands();
    }
  }

  bool is_constant_of_its_type() const {
    return node_.bits() ==
           (node_.type == Type::boolean ? node_.bits() & 1 : wrap(node_.type, node_.bits()));
  }

  bool is_run(const ExprNode& length) const {
    return is(length, Type::index, 1) && length.op == Op::constant && length.bits() > 0 &&
           length.bits() < node_.lanes &&
           std::has_single_bit(static_cast<std::uint64_t>(length.bits()));
  }

  bool suits(const MachineOpDescription& operation) const {
    return node_.type == operation.result &&
           std::ranges::all_of(node_.operands, [&](const Operand& each) {
             return is(program_[each.expr], operation.operand, node_.lanes);
           });
  }

  bool lists_lanes_within(const Range& range) const {
    const LaneList list =
        node_.label() == LabelId::none ? LaneList{} : lane_list_of(program_, node_);
    return node_.lanes > 1 && list.size() == node_.lanes &&
           std::ranges::all_of(list,
                               [&](std::int64_t n) { return n >= range.min && n <= range.max; });
  }

  bool gathers_words(const ExprNode& offsets) const {
    constexpr int widest_word = 8;
    return offsets.type == Type::int32 && offsets.lanes > 1 && offsets.lanes <= node_.lanes &&
           has_bits(node_.type) && size_of(node_.type) * node_.lanes <= widest_word * offsets.lanes;
  }

  bool takes_indices() const {
    return is(operand(0), Type::index, 1) && is(operand(std::min(arity() - 1, 1)), Type::index, 1);
  }

  bool is_index_sum() const {
    bool fits = is(node_, Type::index, 1) && node_.operands.count > 0;
    for (const Operand& term : node_.operands) {
      fits = fits && is(program_[term.expr], Type::index, 1) && term.scale != 0 &&
             term.scale != INT64_MIN;
    }
    return fits;
  }

  bool is_operator_on_like_operands() const {
    const Type type = operand(0).type;
    if (is_bitwise(node_.op) && !(is_integer(type) && has_bits(type))) {
      return false;
    }
    return type_mistake(node_.op, type).empty() && operand(0).lanes == node_.lanes &&
           is(operand(arity() - 1), type, node_.lanes) &&
           node_.type == (is_comparison(node_.op) ? Type::boolean : type);
  }

  const Program& program_;
  const ExprNode& node_;
};

/// The node with these fields. Throws if it breaks its rule.
inline ExprId intern_checked(Program& program, Op op, Type type, int lanes, std::int64_t payload,
                             const Vector<Operand>& operands) {
  ExprNode node{};
  node.op = op;
  node.type = type;
  node.lanes = lanes;
  node.payload = payload;
  node.operands = {operands.begin(), operands.size()};
  if (const char* error = NodeChecker(program, node).error()) {
    throw_error({"cannot make ", syntax_of(op).spelling, " of type ", name_of(type), " with ",
                 lanes, lanes == 1 ? " lane: " : " lanes: ", error});
  }
  return program.intern(op, type, lanes, payload, operands.begin(), operands.size());
}

}  // namespace weft::detail
