// A lowered function in fixed-size arrays. Memory that constant evaluation allocates cannot outlive
// it, so this is the form in which the walker gets a function.
#pragma once

#include <cstdint>

#include <weft/ir/external.hpp>
#include <weft/ir/function.hpp>
#include <weft/ir/symbols.hpp>

namespace weft::detail {

/// A run of elements in one of the arrays of a `FrozenFunction`.
struct Slice {
  int first;
  int count;

  friend constexpr bool operator==(const Slice&, const Slice&) = default;
};

template <class T, int Capacity>
struct FixedList {
  T items[Capacity > 0 ? Capacity : 1];
  int size;

  constexpr const T& operator[](int position) const { return items[position]; }

  template <int Other>
  constexpr operator FixedList<T, Other>() const {  // NOLINT(google-explicit-constructor)
    FixedList<T, Other> copy{};
    for (; copy.size < size; ++copy.size) {
      copy.items[copy.size] = items[copy.size];
    }
    return copy;
  }

  friend constexpr bool operator==(const FixedList& a, const FixedList& b) {
    bool same = a.size == b.size;
    for (int i = 0; same && i < a.size; ++i) {
      same = a.items[i] == b.items[i];
    }
    return same;
  }
};

/// Where the frame keeps a variable's value, or a buffer's address.
struct Slot {
  int bank;
  int position;

  friend constexpr bool operator==(const Slot&, const Slot&) = default;
};

/// All the slots of one type. A vector of conditions is kept as a mask, which is of integers.
struct FrozenBank {
  Type type;
  int lanes;
  int size;

  friend constexpr bool operator==(const FrozenBank&, const FrozenBank&) = default;
};

// The first bank holds addresses, whatever its `type` says, and starts with these.
inline constexpr int address_bank = 0;
inline constexpr Slot workspace_slot{address_bank, 0};
inline constexpr Slot scheduler_slot{address_bank, 1};
inline constexpr Slot task_workspace_slot{address_bank, 2};

// Frozen nodes name each other by position, and position 0 is "none". Nodes are numbered in the
// order of a walk, so equal programs freeze to equal arrays.

struct FrozenExpr {
  Op op;
  Type type;
  int lanes;
  std::int64_t payload;
  Slice operands;
  Slot slot;  ///< Of the variable that it reads or binds, or of the buffer that it loads from

  constexpr std::int64_t bits() const { return payload; }
  constexpr std::int64_t offset() const { return payload; }
  constexpr Math function() const { return static_cast<Math>(payload); }
  constexpr int label() const { return static_cast<int>(payload); }
  constexpr bool is_unrolled() const { return payload != 0; }            ///< Of a `per_lane`
  constexpr bool is_hidden() const { return payload != 0; }              ///< Of a load
  constexpr int lane_list() const { return static_cast<int>(payload); }  ///< Among the links

  friend constexpr bool operator==(const FrozenExpr&, const FrozenExpr&) = default;
};

/// An operand of an expression, or a child of a statement.
struct FrozenLink {
  int node;
  std::int64_t scale;

  friend constexpr bool operator==(const FrozenLink&, const FrozenLink&) = default;
};

struct FrozenStmt {
  StmtKind kind;
  LoopKind loop_kind;
  Slot slot;  ///< Of the variable that it binds
  int target;
  int operand;
  Slice children;
  Slice buffers;
  Slice captures;  ///< Of a parallel loop: the slots that are in scope around it
  int payload;
  bool is_seldom_taken;
  bool is_better_rolled;
  bool is_in_loop;
  bool loads_strided_groups;

  constexpr StmtFlag flag() const { return static_cast<StmtFlag>(payload); }
  constexpr int callee() const { return payload; }
  constexpr int label() const { return payload; }

  friend constexpr bool operator==(const FrozenStmt&, const FrozenStmt&) = default;
};

struct FrozenBuffer {
  Slot slot;
  Type type;
  Storage storage;
  int place;  ///< An expression: the size on the stack, or else the offset in the workspace

  friend constexpr bool operator==(const FrozenBuffer&, const FrozenBuffer&) = default;
};

struct FrozenParameter {
  Slice name;
  ParameterKind kind;
  Type type;
  Slot slot;
  Slice extents;
  Slice strides;
  std::int64_t alignment;
  std::int64_t offset;

  friend constexpr bool operator==(const FrozenParameter&, const FrozenParameter&) = default;
};

struct FrozenBinding {
  Slot slot;
  int value;
  Slice message;

  friend constexpr bool operator==(const FrozenBinding&, const FrozenBinding&) = default;
};

struct FrozenRequirement {
  int condition;
  Slice message;
  int got;
  int need;

  friend constexpr bool operator==(const FrozenRequirement&, const FrozenRequirement&) = default;
};

/// How many elements each list of a frozen function can hold.
struct Capacities {
  int exprs = 16384;
  int stmts = 8192;
  int links = 49152;
  int buffers = 1024;
  int parameters = 256;
  int banks = 128;
  int slots = 16384;
  int bindings = 256;
  int requirements = 1024;
  int labels = 1024;
  int callees = 1024;
  int text = 65536;
};

template <Capacities room>
struct Frozen {
  FixedList<FrozenExpr, room.exprs> exprs;
  FixedList<FrozenStmt, room.stmts> stmts;
  FixedList<FrozenLink, room.links> links;
  FixedList<FrozenBuffer, room.buffers> buffers;
  FixedList<FrozenParameter, room.parameters> parameters;
  FixedList<FrozenBank, room.banks> banks;
  FixedList<Slot, room.slots> slots;
  FixedList<FrozenBinding, room.bindings> bindings;
  FixedList<FrozenRequirement, room.requirements> requirements;
  FixedList<Slice, room.labels> labels;
  FixedList<Callable::Invoke, room.callees> callees;
  FixedList<char, room.text> text;
  int shared_bytes;
  int task_bytes;
  int body;
  Slice captures;  ///< The slots that a call fills in before the body runs
  bool has_parallel_loop;
  bool assumes_no_aliasing;
  Slice error;  ///< If it is not empty, nothing else is valid.

  constexpr int operand(int expr, int position) const {
    return links.items[exprs.items[expr].operands.first + position].node;
  }

  constexpr int child(int stmt, int position) const {
    return links.items[stmts.items[stmt].children.first + position].node;
  }

  constexpr Capacities sizes() const {
    return {exprs.size, stmts.size,    links.size,        buffers.size, parameters.size, banks.size,
            slots.size, bindings.size, requirements.size, labels.size,  callees.size,    text.size};
  }

  /// Requires: the contents fit.
  template <Capacities other>
  constexpr Frozen<other> with_room() const {
    return {
        exprs,        stmts,      links,        buffers,  parameters,        banks,
        slots,        bindings,   requirements, labels,   callees,           text,
        shared_bytes, task_bytes, body,         captures, has_parallel_loop, assumes_no_aliasing,
        error};
  }

  friend constexpr bool operator==(const Frozen&, const Frozen&) = default;
};

/// With room for any function that can be compiled.
using FrozenFunction = Frozen<Capacities{}>;

}  // namespace weft::detail
