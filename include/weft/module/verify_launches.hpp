// The GPU half of the verifier: checks that each launch is one that CUDA can express, and that
// nothing outside a launch needs a GPU thread.
//
//   block_x for b < n:            # blocks outside threads, and no extent that reads memory
//     thread_x for t < 128:       # a constant, within the target's limit
//       A[b * 128 + t] = 0        # device memory is touched only in here
//
// A function for a CPU may have no bound loop, barrier or asynchronous copy at all.
#pragma once

#include <initializer_list>

#include <weft/isa/mma.hpp>
#include <weft/module/module.hpp>
#include <weft/target/gpu.hpp>

namespace weft::detail {

/// Requires: the function is valid otherwise.
class LaunchVerifier {
 public:
  explicit LaunchVerifier(const LoweredFunction& function)
      : function_(function), locked_(function.program.lock()), target_(function.target) {}

  void run() {
    require(has_sound_limits(target_), {"no GPU has the limits of its target"});
    on_host(function_.code.body);
  }

 private:
  void require(bool holds, TextPieces cause) const {
    if (!holds) {
      throw_error({"function ", function_.name, " is not valid: ", Text(cause)});
    }
  }

  bool has_storage_plan() const { return function_.code.form != Form::tensors; }

  void on_host(StmtId id) {
    const StmtNode& node = program_[id];
    if (is_launched(node.loop_kind) && target_.is_gpu()) {
      launch(Launch(program_, id));
      return;
    }
    require(!is_bound(node.loop_kind) && node.kind != StmtKind::barrier &&
                (node.kind != StmtKind::store || node.flag() != StmtFlag::asynchronous),
            {"it has a statement for a GPU's threads outside a launch"});
    if (target_.is_gpu()) {
      require(node.target == ExprId::none && !program_[node.operand].reads &&
                  node.kind != StmtKind::call && program_[node.operand].lanes <= 1,
              {"it touches device memory, or has a call or a vector, outside any thread binding"});
      require(node.loop_kind != LoopKind::parallel, {"it has a parallel loop, but is for a GPU"});
      for (const BufferId buffer : node.buffers) {
        require(!has_storage_plan() || program_[buffer].storage == Storage::workspace,
                {program_[buffer].name, " is outside a launch, so it must be in the workspace"});
      }
    }
    for (const StmtId child : node.children) {
      on_host(child);
    }
  }

  void launch(const Launch& launch) {
    Vector<VarId> own;
    LoopKind outer = LoopKind::serial;
    for (const StmtId id : launch.loops) {
      const StmtNode& loop = program_[id];
      const ExprNode& extent = program_[loop.extent()];
      require(grid_position(loop.loop_kind) > grid_position(outer),
              {"the loops of a launch are out of order"});
      require(!extent.reads && !mentions_any(loop.extent(), own),
              {"the extents of a launch depend on memory or on each other"});
      require(is_block(loop.loop_kind) || (extent.op == Op::constant && extent.bits() >= 1 &&
                                           extent.bits() <= target_.device.threads),
              {"the number of threads along ", name_of(loop.loop_kind),
               " is not a constant that the GPU allows"});
      outer = loop.loop_kind;
      own.push_back(loop.var);
    }
    require(!has_storage_plan() || launch.threads() <= target_.device.threads,
            {"a block has more threads than the GPU allows"});
    for_each_stmt(program_, launch.body, [&](const StmtNode& node) { on_device(node); });
  }

  bool mentions_any(ExprId id, const Vector<VarId>& vars) const {
    IdMap<ExprId, bool> seen;
    return any_node(id, seen, [&](const ExprNode& node) {
      return node.op == Op::variable && vars.contains(node.var());
    });
  }

  template <std::predicate<const ExprNode&> Test>
  bool any_node(ExprId id, IdMap<ExprId, bool>& seen, const Test& test) const {
    if (id == ExprId::none || seen.get(id)) {
      return false;
    }
    seen.set(id, true);
    bool found = test(program_[id]);
    for (const Operand& operand : program_[id].operands) {
      found = found || any_node(operand.expr, seen, test);
    }
    return found;
  }

  /// A GPU has vector loads and stores of up to 16 bytes, but no vector arithmetic or gathers.
  static bool is_unsupported_vector(const ExprNode& node) {
    const bool only_moves =
        node.op == Op::variable || is_binder(node.op) || (node.op == Op::load && !node.is_gather());
    return node.lanes > 1 && (!only_moves || node.type == Type::boolean ||
                              node.lanes * size_of(node.type) > device_vector_bytes);
  }

  void on_device(const StmtNode& node) {
    const bool is_virtual = node.loop_kind == LoopKind::virtual_thread;
    require(node.loop_kind != LoopKind::parallel && !is_launched(node.loop_kind) &&
                !(is_virtual && has_storage_plan()),
            {"a ", name_of(node.loop_kind), " loop is inside a launch"});
    require(node.kind != StmtKind::barrier || node.flag() == StmtFlag::plain ||
                node.flag() == StmtFlag::warp,
            {"a barrier is neither plain nor warp"});
    if (const ExprNode& pending = program_[node.operand]; node.kind == StmtKind::barrier) {
      require(node.operand == ExprId::none ||
                  (pending.op == Op::constant && pending.type == Type::index &&
                   pending.bits() >= 0 && pending.bits() < max_pipeline_stages),
              {"the value of a barrier is not a small constant"});
    }
    require(!any_node(node.operand, checked_, is_unsupported_vector) &&
                !any_node(node.target, checked_, is_unsupported_vector) &&
                !program_[node.target].is_masked(),
            {"a GPU only loads and stores vectors, of numbers and of up to 16 bytes"});
    for (const BufferId buffer : node.buffers) {
      const Storage storage = program_[buffer].storage;
      require(!has_storage_plan() || storage == Storage::stack || is_in_block(storage),
              {program_[buffer].name, " is inside a launch, so it must be local or shared"});
    }
    if (node.kind == StmtKind::call) {
      require(is_warp_call(node),
              {"a GPU has no function ", program_[node.external()].name, " of those arguments"});
    }
  }

  bool is_value(const StmtNode& call, int position, Type type) const {
    const StmtNode& argument = program_[call.children[position]];
    return argument.value() != ExprId::none && program_[argument.value()].type == type;
  }

  bool is_view(const StmtNode& call, int position, Type type, StmtFlag flag,
               std::initializer_list<int> extents) const {
    const StmtNode& view = program_[call.children[position]];
    bool fits = view.target != ExprId::none && program_[view.target].type == type &&
                view.flag() == flag && view.children.count == 2 * std::ssize(extents);
    for (int i = 0; const int extent : extents) {
      fits = fits && program_.is_constant(program_[view.children[i++]].value(), extent);
    }
    return fits;
  }

  bool is_fragment(const StmtNode& call, int position, StmtFlag flag) const {
    return is_view(call, position, Type::uint32, flag, {fragment_words});
  }

  bool is_warp_call(const StmtNode& node) const {
    const WarpInstruction& instruction = instruction_of(program_, node);
    if (instruction.op == WarpOp::none || node.children.count != instruction.arguments) {
      return false;
    }
    const ExprNode& first = program_[program_[node.children[0]].target];
    switch (instruction.op) {
      case WarpOp::shuffle:
        return is_view(node, 0, first.type, StmtFlag::writes, {}) &&
               is_value(node, 1, first.type) && is_value(node, 2, Type::index);
      case WarpOp::load_rows:
      case WarpOp::load_columns:
        return suits_tensor_cores(first.type) && is_fragment(node, 1, StmtFlag::writes) &&
               is_view(node, 0, first.type, StmtFlag::plain, {tile_side, tile_side});
      case WarpOp::load_matrices:
      case WarpOp::load_transposed_matrices:
        return suits_tensor_cores(first.type) && is_fragment(node, 1, StmtFlag::writes) &&
               is_view(node, 0, first.type, StmtFlag::plain, {quarter_side}) &&
               is_in_block(program_[first.buffer()].storage);
      default:
        return is_fragment(node, 0, StmtFlag::plain) && is_fragment(node, 1, StmtFlag::plain) &&
               is_view(node, 2, Type::float32, StmtFlag::updates, {fragment_elements});
    }
  }

  const LoweredFunction& function_;
  LockedProgram locked_;
  const Program& program_ = *locked_;
  const Target& target_;
  IdMap<ExprId, bool> checked_;
};

}  // namespace weft::detail
