// Checks each launch against the GPU's limits on threads, blocks and shared memory. A constant size
// is checked here, and one that depends on dims becomes a requirement of the call:
//
//   block_y < n    →    require n <= (the most blocks along y)
#pragma once

#include <cstdint>

#include <weft/lower/gpu/plan_device_storage.hpp>

namespace weft::detail {

class LimitChecker {
 public:
  constexpr LimitChecker(Program& program, const Target& target, Function& function)
      : program_(program), limits_(target.device), function_(function) {}

  /// The calls for which `reached` is false run another variant of the schedule.
  constexpr void visit(StmtId id, ExprId reached) {
    const StmtNode& node = program_[id];
    if (is_launched(node.loop_kind)) {
      check(Launch(program_, id), reached);
    } else if (node.kind == StmtKind::branch && !program_[node.condition()].has_locals) {
      visit(node.body(), both(program_, reached, node.condition()));
      visit(node.otherwise(), both(program_, reached, logical_not(program_, node.condition())));
    } else {
      for (const StmtId child : node.children) {
        visit(child, reached);
      }
    }
  }

 private:
  constexpr void check(const Launch& launch, ExprId reached) {
    const Text& name = launch.name();
    require(reached, program_.index(launch.threads()), limits_.threads, name,
            {"threads in a block"}, "bind shorter loops");
    for (const LoopKind kind : block_kinds) {
      if (const ExprId extent = launch.extent(kind); extent != ExprId::none) {
        const bool is_x = kind == LoopKind::block_x;
        const std::int64_t limit = is_x ? limits_.blocks_x : limits_.blocks_yz;
        const char* fix =
            is_x ? "give each block more work" : "fuse that loop into the one on block_x";
        require(reached, extent, limit, name, {"blocks along ", name_of(kind)}, fix);
      }
    }
    const Vector<BufferId> shared = launch.shared_buffers();
    for (int i = shared.size() - 1; i >= 0; --i) {
      require(reached, end_of(program_, program_[shared[i]]), limits_.shared_bytes, name,
              {"bytes of shared memory"}, "compute its shared stages at loops further in");
    }
  }

  constexpr void require(ExprId reached, ExprId amount, std::int64_t limit, const Text& name,
                         const Text& unit, const char* fix) {
    IntervalAnalysis all(program_);
    all.relax_all();
    amount = all.bound(amount, Side::upper);
    if (amount == ExprId::none) {
      program_.fail_internally("a launch has no bound");
      return;
    }
    const ExprId fits = at_most(program_, amount, program_.index(limit));
    const Text message{name,  " needs ", describe(program_, amount),
                       " ",   unit,      ", and the GPU allows ",
                       limit, "; ",      fix};
    const ExprId condition = either(program_, logical_not(program_, reached), fits);
    if (program_.is_false(fits)) {
      program_.fail({message});
    } else if (!program_.is_true(condition) && !function_.has_requirement(condition)) {
      function_.requirements.push_back({condition, message});
    }
  }

  Program& program_;
  const DeviceLimits& limits_;
  Function& function_;
};

constexpr void check_limits(Program& program, const Target& target, Function& function) {
  LimitChecker(program, target, function).visit(function.body, program.boolean(true));
}

/// Only at the end of lowering is it known what a kernel uses. Nothing takes over 8 bytes.
constexpr void check_kernel_arguments(Program& program, const Target& target, StmtId body) {
  map_launches(program, body, [&](StmtId id) {
    const Launch launch(program, id);
    const Captures captures(program, launch);
    const std::int64_t bytes = std::int64_t{8} * (captures.buffers.size() + captures.vars.size());
    if (bytes > target.device.argument_bytes) {
      program.fail({launch.name(), " needs ", bytes,
                    " bytes of kernel arguments, and the GPU allows ", target.device.argument_bytes,
                    "; compute some of its inputs at the root"});
    }
    return id;
  });
}

}  // namespace weft::detail
