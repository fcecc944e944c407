// Copies a lowered function into the arrays of frozen.hpp, and gives each of its variables and
// buffers a slot in the walker's frame.
#pragma once

#include <cstdint>

#include <weft/ir/hints.hpp>
#include <weft/ir/lane_list.hpp>
#include <weft/ir/program.hpp>
#include <weft/ir/strided_groups.hpp>
#include <weft/isa/recipes.hpp>
#include <weft/lower/frozen.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail {

class Freezer {
 public:
  constexpr Freezer(Program& program, FrozenFunction& frozen) : program_(program), frozen_(frozen) {
    push(frozen_.exprs, {});
    push(frozen_.stmts, {});
    push(frozen_.banks, {Type::uint8, 0, task_workspace_slot.position + 1});
  }

  constexpr void run(const Function& function) {
    if (!program_.failed()) {
      freeze_signature(function);
      frozen_.captures = freeze_scope();
      frozen_.body = freeze(function.body);
    }
    if (program_.failed()) {
      frozen_.text.size = 0;
      frozen_.error = freeze(program_.error());
    }
  }

 private:
  constexpr void refuse_size() {
    program_.fail({"compile(plan): the lowered program is too large; split the pipeline into ",
                   "several kernels, or inline less"});
  }

  template <class T, int Capacity>
  constexpr int push(FixedList<T, Capacity>& list, const T& item) {
    if (list.size == Capacity) {
      refuse_size();
      return 0;
    }
    list.items[list.size] = item;
    return list.size++;
  }

  /// Room for `count` more items, or for none if they do not fit.
  template <class T, int Capacity>
  constexpr Slice extend(FixedList<T, Capacity>& list, int count) {
    if (count > Capacity - list.size) {
      refuse_size();
      return {};
    }
    list.size += count;
    return {list.size - count, count};
  }

  template <class T, int Capacity>
  constexpr Slice push_all(FixedList<T, Capacity>& list, const T* items, int count) {
    const Slice slice = extend(list, count);
    T* const added = &list.items[0] + slice.first;
    for (int i = 0; i < slice.count; ++i) {
      added[i] = items[i];
    }
    return slice;
  }

  constexpr Slice freeze(const Text& text) {
    return push_all(frozen_.text, text.data(), text.size());
  }

  constexpr Slot add_slot(Type type, int lanes) {
    int bank = address_bank + 1;
    while (bank < frozen_.banks.size &&
           (frozen_.banks.items[bank].type != type || frozen_.banks.items[bank].lanes != lanes)) {
      ++bank;
    }
    if (bank == frozen_.banks.size) {
      bank = push(frozen_.banks, {type, lanes, 0});
    }
    return {bank, frozen_.banks.items[bank].size++};
  }

  /// A comparison gives a mask as wide as its operands, and logic keeps the width of its first.
  constexpr int mask_bytes(ExprId id) const {
    const ExprNode& node = program_[id];
    if (node.op == Op::variable) {
      return size_of(frozen_.banks.items[variables_.get(node.var()).bank].type);
    }
    if (is_comparison(node.op) && program_[node.lhs()].type != Type::boolean) {
      return size_of(program_[node.lhs()].type);
    }
    const bool is_logic =
        node.op == Op::logical_and || node.op == Op::logical_or || node.op == Op::logical_not;
    return is_logic ? mask_bytes(node.lhs()) : 1;
  }

  /// `value` is what the variable is bound to, if that is an expression.
  constexpr Slot slot_of(VarId var, ExprId value = ExprId::none) {
    Slot slot = variables_.get(var);
    if (slot.bank == address_bank) {
      Type type = value == ExprId::none ? program_[var].type : program_[value].type;
      const int lanes = value == ExprId::none ? 1 : program_[value].lanes;
      if (type == Type::boolean && lanes > 1) {
        type = integer_type(mask_bytes(value), false);
      }
      slot = add_slot(type, lanes);
      variables_.set(var, slot);
    }
    return slot;
  }

  constexpr Slot slot_of(BufferId buffer) {
    int position = buffers_.get(buffer);
    if (position == 0) {
      position = frozen_.banks.items[address_bank].size++;
      buffers_.set(buffer, position);
    }
    return {address_bank, position};
  }

  constexpr Slot enter(Slot slot) {
    scope_.push_back(slot);
    return slot;
  }

  constexpr Slice freeze_scope() { return push_all(frozen_.slots, scope_.begin(), scope_.size()); }

  constexpr Slice enter_all(const Vector<VarId>& vars) {
    const Slice slice{frozen_.slots.size, vars.size()};
    for (const VarId var : vars) {
      push(frozen_.slots, enter(slot_of(var)));
    }
    return slice;
  }

  constexpr int freeze(LabelId id) {
    if (labels_.get(id) == 0) {
      labels_.set(id, push(frozen_.labels, freeze(program_[id])) + 1);
    }
    return labels_.get(id) - 1;
  }

  constexpr int freeze(ExternalId id) {
    const External& external = program_[id];
    if (!external.callable.is_bound()) {
      program_.fail({"compile(plan): the function for ", external.name,
                     " holds data; use one that ", "captures nothing, or use jit"});
    }
    return push(frozen_.callees, external.callable.invoke());
  }

  constexpr void freeze_signature(const Function& function) {
    for (const Parameter& each : function.parameters) {
      const Slot slot = enter(is_tensor(each.kind) ? slot_of(each.buffer) : slot_of(each.var));
      push(frozen_.parameters,
           {freeze(each.name), each.kind, each.type, slot, enter_all(each.extents),
            enter_all(each.strides), each.alignment, each.offset});
    }
    for (const Binding& each : function.bindings) {
      push(frozen_.bindings, {enter(slot_of(each.var)), freeze(each.value), freeze(each.message)});
    }
    for (const Requirement& each : function.requirements) {
      push(frozen_.requirements,
           {freeze(each.condition), freeze(each.message), freeze(each.got), freeze(each.need)});
    }
    frozen_.assumes_no_aliasing = function.assumes_no_aliasing;
    frozen_.shared_bytes = freeze(function.shared_bytes);
    frozen_.task_bytes = freeze(function.task_bytes);
  }

  constexpr int freeze(ExprId id) {
    if (id == ExprId::none) {
      return 0;
    }
    if (const int known = positions_.get(id); known != 0) {
      return known;
    }
    const ExprNode& node = program_[id];
    Slot slot{};
    if (node.op == Op::load) {
      slot = slot_of(node.buffer());
    } else if (node.op == Op::variable || node.op == Op::per_lane) {
      slot = slot_of(node.var());
    } else if (node.op == Op::let) {
      slot = slot_of(node.var(), node.value());
    }
    const Slice operands = extend(frozen_.links, node.operands.count);
    for (int i = 0; i < operands.count; ++i) {
      const Operand& operand = node.operands.first[i];
      const int position = freeze(operand.expr);
      frozen_.links.items[operands.first + i] = {position, operand.scale};
    }
    std::int64_t payload = node.payload;
    if (node.op == Op::checked) {
      payload = freeze(node.label());
    } else if (node.op == Op::load) {
      payload = node.lanes > 1 && is_better_hidden(program_, node) ? 1 : 0;
    } else if (node.op == Op::per_lane) {
      payload = is_better_unrolled(program_, node) ? 1 : 0;
    } else if (node.lanes > 1 && (is_shuffle(node.op) || node.op == Op::lane_constants)) {
      payload = freeze_lane_list(node);
    } else if (node.lanes > 1 && is_machine_op(node.op)) {
      payload = static_cast<std::int64_t>(machine_op_of(program_, node));
    }
    const int position =
        push(frozen_.exprs, {node.op, node.type, node.lanes, payload, operands, slot});
    positions_.set(id, position);
    return position;
  }

  /// Returns the position of the first of the links whose scales are the list.
  constexpr int freeze_lane_list(const ExprNode& node) {
    const LaneList list = lane_list_of(program_, node);
    const Slice links = extend(frozen_.links, list.size());
    for (int i = 0; i < links.count; ++i) {
      frozen_.links.items[links.first + i] = {0, list[i]};
    }
    return links.first;
  }

  constexpr Slice enter_buffers(const StmtNode& node) {
    const Slice buffers{frozen_.buffers.size, node.buffers.count};
    for (const BufferId each : node.buffers) {
      const Buffer& buffer = program_[each];
      const ExprId place = buffer.storage == Storage::stack ? buffer.size : buffer.offset;
      push(frozen_.buffers, {enter(slot_of(each)), buffer.type, buffer.storage, freeze(place)});
    }
    return buffers;
  }

  constexpr int freeze(StmtId id, bool is_in_loop = false, std::int64_t copies = 1) {
    if (id == StmtId::none) {
      return 0;
    }
    const StmtNode& node = program_[id];
    const bool is_loop = node.kind == StmtKind::loop;
    const int outer_slots = scope_.size();
    FrozenStmt frozen{
        .kind = node.kind,
        .loop_kind = node.loop_kind,
        .slot = {},
        .target = freeze(node.target),
        .operand = freeze(node.operand),
        .children = extend(frozen_.links, node.children.count),
        .buffers = node.kind == StmtKind::allocate ? enter_buffers(node) : Slice{},
        .captures = {},
        .payload = node.payload,
        .is_seldom_taken = node.kind == StmtKind::branch && is_seldom_taken(program_, node),
        .is_better_rolled = is_loop && is_better_rolled(program_, node, copies),
        .is_in_loop = is_in_loop,
        .loads_strided_groups = false};
    if (node.loop_kind == LoopKind::parallel) {
      frozen_.has_parallel_loop = true;
      frozen.captures = freeze_scope();
    }
    if (is_loop) {
      frozen.slot = enter(slot_of(node.var));
      copies = copies_inside(program_, node, copies);
    } else if (node.kind == StmtKind::let) {
      frozen.slot = enter(slot_of(node.var, node.value()));
    } else if (node.kind == StmtKind::text) {
      frozen.payload = freeze(node.label());
    } else if (node.kind == StmtKind::call) {
      frozen.payload = freeze(node.external());
    }
    for (int i = 0; i < frozen.children.count; ++i) {
      const int position = freeze(node.children.first[i], is_in_loop || is_loop, copies);
      frozen_.links.items[frozen.children.first + i] = {position, 1};
    }
    // If all that a loop does is in an inner one that is kept scalar, it needs no search of its
    // own.
    const bool has_one_child = node.children.count == 1 ||
                               (node.kind == StmtKind::branch && node.otherwise() == StmtId::none);
    is_kept_scalar_ = is_kept_scalar_ && has_one_child;
    if (is_loop && !is_kept_scalar_) {
      frozen.loads_strided_groups = is_kept_scalar_ = loads_strided_groups(program_, node);
    }
    scope_.truncate(outer_slots);
    return push(frozen_.stmts, frozen);
  }

  Program& program_;
  FrozenFunction& frozen_;
  IdMap<ExprId, int> positions_;
  IdMap<VarId, Slot> variables_;
  IdMap<BufferId, int> buffers_;  ///< Positions in the bank of addresses
  Vector<Slot> scope_{workspace_slot, scheduler_slot};
  IdMap<LabelId, int> labels_;   ///< Positions, counting from 1
  bool is_kept_scalar_ = false;  ///< All of the statement that was frozen last
};

}  // namespace weft::detail
