// Describes a GPU kernel launch: its grid and block, read from the loops that are bound to them,
// and the parameters that it captures.
#pragma once

#include <cstdint>

#include <weft/ir/visit.hpp>

namespace weft::detail {

inline constexpr LoopKind block_kinds[] = {LoopKind::block_x, LoopKind::block_y, LoopKind::block_z};
inline constexpr LoopKind thread_kinds[] = {LoopKind::thread_x, LoopKind::thread_y,
                                            LoopKind::thread_z};

/// Of the square tiles that a warp multiplies on tensor cores (isa/mma.hpp).
inline constexpr int tile_side = 16;

template <std::predicate<const StmtNode&> Test>
constexpr bool any_stmt(const Program& program, StmtId id, const Test& test) {
  bool found = false;
  for_each_stmt(program, id, [&](const StmtNode& node) { found = found || test(node); });
  return found;
}

constexpr bool has_barrier(const Program& program, StmtId id) {
  return any_stmt(program, id, [](const StmtNode& node) { return node.kind == StmtKind::barrier; });
}

/// The last tensor that `nest` writes. Attached producers come first, so this is the output of the
/// stage that owns the loops.
constexpr BufferId result_of(const Program& program, StmtId nest) {
  BufferId result = BufferId::none;
  for_each_stmt(program, nest, [&](const StmtNode& node) {
    if (writes_target(node)) {
      result = program[node.target].buffer();
    }
  });
  return result;
}

class Launch {
 public:
  /// `id` is the outermost of its loops.
  constexpr Launch(const Program& program, StmtId id) : id(id), body(id), program_(program) {
    for (; is_launched(program[body].loop_kind); body = program[body].body()) {
      loops.push_back(body);
    }
  }

  StmtId id;
  StmtId body;  ///< What each thread runs
  Vector<StmtId> loops;

  /// The extent of the loop of this kind. With no such loop it is `none`, which stands for 1.
  constexpr ExprId extent(LoopKind kind) const {
    for (const StmtId loop : loops) {
      if (program_[loop].loop_kind == kind) {
        return program_[loop].extent();
      }
    }
    return ExprId::none;
  }

  /// The variable of that loop, or none.
  constexpr VarId var(LoopKind kind) const {
    for (const StmtId loop : loops) {
      if (program_[loop].loop_kind == kind) {
        return program_[loop].var;
      }
    }
    return VarId::none;
  }

  /// The extents of threads are constants.
  constexpr std::int64_t threads(LoopKind kind) const {
    return extent(kind) == ExprId::none ? 1 : program_[extent(kind)].bits();
  }

  constexpr std::int64_t threads() const {
    return threads(LoopKind::thread_x) * threads(LoopKind::thread_y) * threads(LoopKind::thread_z);
  }

  constexpr const Text& name() const { return program_[result_of(program_, body)].name; }

  constexpr Vector<BufferId> shared_buffers() const {
    const Vector<BufferId> all = scratch_buffers(program_, body);
    Vector<BufferId> shared;
    for (const BufferId buffer : all) {
      if (is_in_block(program_[buffer].storage)) {
        shared.push_back(buffer);
      }
    }
    return shared;
  }

 private:
  const Program& program_;
};

/// The free variables and buffers of a launch, oldest first. They become its kernel's parameters.
class Captures {
 public:
  constexpr Captures(const Program& program, const Launch& launch) : program_(program) {
    for (const StmtId loop : launch.loops) {
      own_vars_.set(program[loop].var, true);
    }
    for_each_stmt(program, launch.body, [&](const StmtNode& node) {
      if (node.var != VarId::none) {
        own_vars_.set(node.var, true);
      }
      for (const BufferId buffer : node.buffers) {
        own_buffers_.set(buffer, true);
        visit(program[buffer].offset);
      }
      visit(node.operand);
      visit(node.target);
    });
  }

  Vector<BufferId> buffers;
  Vector<VarId> vars;

 private:
  template <Handle Id>
  static constexpr void add(Vector<Id>& list, Id id) {
    int position = 0;
    while (position < list.size() && list[position] < id) {
      ++position;
    }
    if (position == list.size() || list[position] != id) {
      list.insert(position, id);
    }
  }

  constexpr void visit(ExprId id) {
    const ExprNode& node = program_[id];
    if (id == ExprId::none || seen_.get(id)) {
      return;
    }
    seen_.set(id, true);
    if (is_binder(node.op)) {
      own_vars_.set(node.var(), true);
    } else if (node.op == Op::variable && !own_vars_.get(node.var())) {
      add(vars, node.var());
    } else if (node.op == Op::load && !own_buffers_.get(node.buffer())) {
      add(buffers, node.buffer());
    }
    for (const Operand& operand : node.operands) {
      visit(operand.expr);
    }
  }

  const Program& program_;
  IdMap<ExprId, bool> seen_;
  IdMap<VarId, bool> own_vars_;
  IdMap<BufferId, bool> own_buffers_;
};

/// `id` with `map` applied to each launch in it.
template <Mapping<StmtId> Map>
constexpr StmtId map_launches(Program& program, StmtId id, const Map& map) {
  if (is_launched(program[id].loop_kind)) {
    return map(id);
  }
  return map_children(program, id, [&](StmtId child) { return map_launches(program, child, map); });
}

/// `launch`, with `body` for what each thread runs.
constexpr StmtId with_body(Program& program, const Launch& launch, StmtId body) {
  for (int i = launch.loops.size() - 1; i >= 0; --i) {
    body = remake(program, program[launch.loops[i]], {body});
  }
  return body;
}

}  // namespace weft::detail
