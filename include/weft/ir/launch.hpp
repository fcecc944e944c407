// Describes a GPU kernel launch: its grid and block, read from the loops that are bound to them;
// the parameters that it captures; and the warp-level intrinsics that its threads can call.
#pragma once

#include <cstdint>

#include <weft/ir/visit.hpp>

namespace weft::detail {

inline constexpr LoopKind block_kinds[] = {LoopKind::block_x, LoopKind::block_y, LoopKind::block_z};
inline constexpr LoopKind thread_kinds[] = {LoopKind::thread_x, LoopKind::thread_y,
                                            LoopKind::thread_z};

// Warp-level intrinsics, which all 32 threads of a warp call together. A fragment is the 8 elements
// of a 16 by 16 tensor core tile that one thread holds, as four pairs.

/// `(out element, value, lane)`: the element gets the value that that lane has given.
inline constexpr const char* shuffle_external = "weft.shuffle";
/// `(tile, out fragment)`, for the A and the B operand of a matrix multiply. The tile's second
/// dimension is the reduction axis, K.
inline constexpr const char* fragment_externals[] = {"weft.load_rows", "weft.load_columns"};
/// `(fragment, fragment, inout 8 floats)`: adds the first tile times the transpose of the second.
inline constexpr const char* float16_mma_external = "weft.mma_float16";
inline constexpr const char* bfloat16_mma_external = "weft.mma_bfloat16";

constexpr bool suits_tensor_cores(Type factor) {
  return factor == Type::float16 || factor == Type::bfloat16;
}

inline constexpr int tile_side = 16;
inline constexpr int fragment_words = 4;
inline constexpr int fragment_elements = 8;

constexpr bool calls(const Program& program, const StmtNode& node, std::string_view external) {
  return node.kind == StmtKind::call && program[node.external()].name.view() == external;
}

/// Which operand of a matrix multiply the statement loads: 0 for A, 1 for B, or -1 for neither.
constexpr int loaded_factor(const Program& program, const StmtNode& node) {
  if (calls(program, node, fragment_externals[0])) {
    return 0;
  }
  return calls(program, node, fragment_externals[1]) ? 1 : -1;
}

/// Each 32-bit word of a fragment lies in a different 8 by 8 quadrant of its tile. `along` is the
/// quadrant's position along K and `across` its position in the other dimension, each 0 or 1.
struct Quarter {
  int across;
  int along;
};

constexpr Quarter quarter_of(int factor, int word) {
  return factor == 0 ? Quarter{word % 2, word / 2} : Quarter{word / 2, word % 2};
}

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
