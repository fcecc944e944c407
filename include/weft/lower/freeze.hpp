// Freezes a lowered function into fixed-size arrays. Memory that constant evaluation allocates
// cannot outlive it, so this is the form in which the walker gets a function.
#pragma once

#include <cstdint>

#include <weft/ir/function.hpp>
#include <weft/ir/likelihood.hpp>
#include <weft/ir/program.hpp>
#include <weft/support/id_map.hpp>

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

// Frozen nodes name each other by position, and position 0 is "none". Nodes are numbered in the
// order of a walk, so equal programs freeze to equal arrays.

struct FrozenExpr {
  Op op;
  Type type;
  int lanes;
  std::int64_t payload;
  Slice operands;

  constexpr std::int64_t bits() const { return payload; }
  constexpr std::int64_t offset() const { return payload; }
  constexpr VarId var() const { return static_cast<VarId>(payload); }
  constexpr BufferId buffer() const { return static_cast<BufferId>(payload); }
  constexpr Math function() const { return static_cast<Math>(payload); }
  constexpr int label() const { return static_cast<int>(payload); }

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
  VarId var;
  int target;
  int operand;
  Slice children;
  Slice buffers;
  int payload;
  bool is_seldom_taken;

  constexpr StmtFlag flag() const { return static_cast<StmtFlag>(payload); }
  constexpr int callee() const { return payload; }
  constexpr int label() const { return payload; }

  friend constexpr bool operator==(const FrozenStmt&, const FrozenStmt&) = default;
};

struct FrozenBuffer {
  BufferId id;
  Type type;
  Storage storage;
  int place;  ///< An expression: the size on the stack, or else the offset in the workspace

  friend constexpr bool operator==(const FrozenBuffer&, const FrozenBuffer&) = default;
};

struct FrozenParameter {
  Slice name;
  ParameterKind kind;
  Type type;
  BufferId buffer;
  VarId var;
  Slice extents;
  Slice strides;
  std::int64_t alignment;
  std::int64_t offset;

  friend constexpr bool operator==(const FrozenParameter&, const FrozenParameter&) = default;
};

struct FrozenBinding {
  VarId var;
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
  int vars = 2048;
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
  FixedList<VarId, room.vars> vars;
  FixedList<FrozenBinding, room.bindings> bindings;
  FixedList<FrozenRequirement, room.requirements> requirements;
  FixedList<Slice, room.labels> labels;
  FixedList<Callable::Invoke, room.callees> callees;
  FixedList<char, room.text> text;
  int shared_bytes;
  int task_bytes;
  int body;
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
    return {exprs.size,    stmts.size,        links.size,  buffers.size, parameters.size, vars.size,
            bindings.size, requirements.size, labels.size, callees.size, text.size};
  }

  /// Requires: the contents fit.
  template <Capacities other>
  constexpr Frozen<other> with_room() const {
    return {exprs,
            stmts,
            links,
            buffers,
            parameters,
            vars,
            bindings,
            requirements,
            labels,
            callees,
            text,
            shared_bytes,
            task_bytes,
            body,
            has_parallel_loop,
            assumes_no_aliasing,
            error};
  }

  friend constexpr bool operator==(const Frozen&, const Frozen&) = default;
};

/// With room for any function that can be compiled.
using FrozenFunction = Frozen<Capacities{}>;

class Freezer {
 public:
  constexpr Freezer(Program& program, FrozenFunction& frozen) : program_(program), frozen_(frozen) {
    push(frozen_.exprs, {});
    push(frozen_.stmts, {});
  }

  constexpr void run(const Function& function) {
    if (!program_.failed()) {
      freeze_signature(function);
      frozen_.body = freeze(function.body);
    }
    if (program_.failed()) {
      frozen_.text.size = 0;
      frozen_.error = freeze(program_.error());
    }
  }

 private:
  template <class T, int Capacity>
  constexpr int push(FixedList<T, Capacity>& list, const T& item) {
    if (list.size == Capacity) {
      program_.fail({"compile(plan): the lowered program is too large; split the pipeline into ",
                     "several kernels, or inline less"});
      return 0;
    }
    list.items[list.size] = item;
    return list.size++;
  }

  template <class T, int Capacity>
  constexpr Slice push_all(FixedList<T, Capacity>& list, const T* items, int count) {
    const Slice slice{list.size, count};
    for (int i = 0; i < count; ++i) {
      push(list, items[i]);
    }
    return slice;
  }

  constexpr Slice freeze(const Text& text) {
    return push_all(frozen_.text, text.data(), text.size());
  }

  constexpr Slice freeze(const Vector<VarId>& vars) {
    return push_all(frozen_.vars, vars.begin(), vars.size());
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
      push(frozen_.parameters,
           {freeze(each.name), each.kind, each.type, each.buffer, each.var, freeze(each.extents),
            freeze(each.strides), each.alignment, each.offset});
    }
    for (const Binding& each : function.bindings) {
      push(frozen_.bindings, {each.var, freeze(each.value), freeze(each.message)});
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
    Vector<FrozenLink> links;
    for (int i = 0; i < node.operands.count; ++i) {
      links.push_back({freeze(node.operands.first[i].expr), node.operands.first[i].scale});
    }
    const Slice operands = push_all(frozen_.links, links.begin(), links.size());
    const std::int64_t payload = node.op == Op::checked ? freeze(node.label()) : node.payload;
    const int position = push(frozen_.exprs, {node.op, node.type, node.lanes, payload, operands});
    positions_.set(id, position);
    return position;
  }

  constexpr int freeze(StmtId id) {
    if (id == StmtId::none) {
      return 0;
    }
    const StmtNode& node = program_[id];
    frozen_.has_parallel_loop = frozen_.has_parallel_loop || node.loop_kind == LoopKind::parallel;
    const Slice buffers{frozen_.buffers.size, node.buffers.count};
    for (const BufferId each : node.buffers) {
      const Buffer& buffer = program_[each];
      const ExprId place = buffer.storage == Storage::stack ? buffer.size : buffer.offset;
      push(frozen_.buffers, {each, buffer.type, buffer.storage, freeze(place)});
    }
    Vector<FrozenLink> links;
    for (const StmtId child : node.children) {
      links.push_back({freeze(child), 1});
    }
    const Slice children = push_all(frozen_.links, links.begin(), links.size());
    int payload = node.payload;
    if (node.kind == StmtKind::text) {
      payload = freeze(node.label());
    } else if (node.kind == StmtKind::call) {
      payload = freeze(node.external());
    }
    return push(frozen_.stmts,
                {node.kind, node.loop_kind, node.var, freeze(node.target), freeze(node.operand),
                 children, buffers, payload, is_seldom_taken(program_, node)});
  }

  Program& program_;
  FrozenFunction& frozen_;
  IdMap<ExprId, int> positions_;
  IdMap<LabelId, int> labels_;  ///< Positions, counting from 1
};

}  // namespace weft::detail
