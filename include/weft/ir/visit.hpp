// Visitors and mutators for expressions and statements. A shared expression is visited once.
#pragma once

#include <concepts>

#include <weft/ir/program.hpp>
#include <weft/support/id_map.hpp>

namespace weft::detail {

template <class F, class Id>
concept Mapping = requires(F& map, Id id) {
  { map(id) } -> std::same_as<Id>;
};

constexpr Vector<ExprId> indices_of(const ExprNode& load) {
  Vector<ExprId> indices;
  for (const Operand& index : load.operands) {
    indices.push_back(index.expr);
  }
  return indices;
}

/// The distinct loads of some expressions, inner ones first.
class LoadCollector {
 public:
  constexpr explicit LoadCollector(const Program& program) : program_(program) {}

  constexpr void visit(ExprId id) {
    const ExprNode& node = program_[id];
    if (!node.reads || seen_.get(id)) {
      return;
    }
    seen_.set(id, true);
    for (const Operand& operand : node.operands) {
      visit(operand.expr);
    }
    if (node.op == Op::load) {
      loads_.push_back(id);
    }
    has_reduction_ = has_reduction_ || node.op == Op::reduce;
  }

  constexpr void visit(const Vector<ExprId>& all) {
    for (const ExprId id : all) {
      visit(id);
    }
  }

  constexpr const Vector<ExprId>& loads() const { return loads_; }
  constexpr bool has_reduction() const { return has_reduction_; }

 private:
  const Program& program_;
  IdMap<ExprId, bool> seen_;
  Vector<ExprId> loads_;
  bool has_reduction_ = false;
};

/// Returns whether `map` changes any operand of `node`, and then gives them all in `mapped`.
template <Mapping<ExprId> Map>
constexpr bool map_operands(const ExprNode& node, Map& map, Vector<Operand>& mapped) {
  const auto [first, count] = node.operands;
  for (int i = 0; i < count; ++i) {
    if (const ExprId result = map(first[i].expr); result != first[i].expr) {
      mapped.append(first, count);
      Operand* const list = mapped.begin();
      list[i].expr = result;
      while (++i < count) {
        list[i].expr = map(first[i].expr);
      }
      return true;
    }
  }
  return false;
}

/// `id` with `map` applied to its operands, and no simplification.
template <Mapping<ExprId> Map>
constexpr ExprId map_verbatim(Program& program, ExprId id, Map& map) {
  const ExprNode& node = program[id];
  Vector<Operand> mapped;
  if (!map_operands(node, map, mapped)) {
    return id;
  }
  return program.intern(node.op, node.type, node.lanes, node.payload, mapped.begin(),
                        mapped.size());
}

/// Rebuilds `node` with new children, and drops what has become dead: an empty loop, let or
/// allocation, or the untaken side of a constant branch.
constexpr StmtId remake(Program& program, const StmtNode& node, const Vector<StmtId>& children) {
  switch (node.kind) {
    case StmtKind::block:
      return program.block(children);
    case StmtKind::loop:
      return program.loop(node.loop_kind, node.var, node.extent(), children[0], node.flag());
    case StmtKind::branch:
      return program.branch(node.condition(), children[0], children[1]);
    case StmtKind::let:
    case StmtKind::allocate:
      return children[0] == StmtId::none ? StmtId::none : program.add_stmt(node, children);
    default:
      return program.add_stmt(node, children);
  }
}

/// `id` with `map` applied to the statements directly inside it.
template <Mapping<StmtId> Map>
constexpr StmtId map_children(Program& program, StmtId id, const Map& map) {
  const StmtNode& node = program[id];
  // Most passes leave most statements alone, so the list is made only once a child has changed.
  for (int i = 0; i < node.children.count; ++i) {
    if (const StmtId first = map(node.children.first[i]); first != node.children.first[i]) {
      Vector<StmtId> children;
      children.append(node.children.first, node.children.count);
      children[i] = first;
      while (++i < node.children.count) {
        children[i] = map(node.children.first[i]);
      }
      return remake(program, node, children);
    }
  }
  return id;
}

/// `id` with `map` applied to every expression of every statement, the targets of stores included.
template <Mapping<ExprId> Map>
constexpr StmtId map_expressions(Program& program, StmtId id, Map& map) {
  const StmtNode& old = program[id];
  const ExprId operand = old.operand == ExprId::none ? ExprId::none : map(old.operand);
  const ExprId target = old.target == ExprId::none ? ExprId::none : map(old.target);
  Vector<StmtId> children;  // Filled only once something has changed
  for (int i = 0; i < old.children.count; ++i) {
    if (const StmtId child = map_expressions(program, old.children.first[i], map);
        child != old.children.first[i]) {
      children.append(old.children.first, old.children.count - children.size());
      children[i] = child;
    }
  }
  if (children.empty()) {
    if (operand == old.operand && target == old.target) {
      return id;
    }
    children.append(old.children.first, old.children.count);
  }
  StmtNode node = old;
  node.operand = operand;
  node.target = target;
  return remake(program, node, children);
}

/// Calls `visit` on `id` and on every statement inside it, outer ones first.
template <std::invocable<const StmtNode&> Visit>
constexpr void for_each_stmt(const Program& program, StmtId id, const Visit& visit) {
  const StmtNode& node = program[id];
  visit(node);
  for (int i = 0; i < node.children.count; ++i) {
    for_each_stmt(program, node.children.first[i], visit);
  }
}

/// The distinct loads and store targets of a statement, and of all that are inside it.
constexpr Vector<ExprId> accesses_of(const Program& program, StmtId id) {
  LoadCollector accesses(program);
  for_each_stmt(program, id, [&](const StmtNode& node) {
    accesses.visit(node.target);
    accesses.visit(node.operand);
  });
  return accesses.loads();
}

/// Whether it is a store, or a view that its call writes.
constexpr bool writes_target(const StmtNode& node) {
  return node.kind == StmtKind::store ||
         (node.kind == StmtKind::argument && node.flag() != StmtFlag::plain);
}

constexpr bool has_parallel_loop(const Program& program, StmtId id) {
  bool found = false;
  for_each_stmt(program, id, [&](const StmtNode& node) {
    found = found || node.loop_kind == LoopKind::parallel;
  });
  return found;
}

/// The buffers that `id` allocates, each once, outer ones first.
constexpr Vector<BufferId> scratch_buffers(const Program& program, StmtId id) {
  IdMap<BufferId, bool> seen;
  Vector<BufferId> buffers;
  for_each_stmt(program, id, [&](const StmtNode& node) {
    for (const BufferId buffer : node.buffers) {
      if (!seen.get(buffer)) {
        seen.set(buffer, true);
        buffers.push_back(buffer);
      }
    }
  });
  return buffers;
}

}  // namespace weft::detail
