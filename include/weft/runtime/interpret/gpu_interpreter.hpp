// Interprets GPU launches on the CPU.
//
// The threads of a block run in lockstep through any statement that holds a barrier, a warp-level
// call or a shared allocation, with a list of the active ones for divergent branches. They run
// other statements one thread after another. Two conflicting accesses with no barrier between them
// are a fault, whichever ran first here.
#pragma once

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <vector>

#include <weft/runtime/interpret/warp_interpreter.hpp>

namespace weft::detail {

class GpuInterpreter : public WarpInterpreter {
 public:
  GpuInterpreter(const Program& program, const Function& function, const c::Tensor* arguments,
                 const Target& target)
      : WarpInterpreter(program, function, arguments), shared_bytes_(target.device.shared_bytes) {}

 private:
  void launch(StmtId id) override {
    const Launch launch(program(), id);
    threads_.resize(static_cast<std::size_t>(launch.threads()));
    std::iota(threads_.begin(), threads_.end(), 0);
    std::int64_t stride = 1;
    for (const StmtId loop : launch.loops) {
      if (const StmtNode& node = program()[loop]; is_thread(node.loop_kind)) {
        const std::int64_t count = launch.threads(node.loop_kind);
        per_thread_.push_back({node.var, {}});
        for (const int thread : threads_) {
          per_thread_.back().values.push_back(thread / stride % count);
        }
        stride *= count;
      }
    }
    has_warp_copies_ = any_stmt(program(), id, [&](const StmtNode& node) {
      return node.kind == StmtKind::store && node.flag() == StmtFlag::asynchronous &&
             program()[program()[node.target].buffer()].storage == Storage::warp;
    });
    races().begin_parallel();
    blocks(launch, id);
    races().end_parallel();
    per_thread_.clear();
  }

  void blocks(const Launch& launch, StmtId id) {
    const StmtNode& node = program()[id];
    if (!is_block(node.loop_kind)) {
      races().begin_block();
      clear_shared_memory(shared_bytes_);
      execute_in_lockstep(launch.body, threads_);
      return;
    }
    for (std::int64_t i = evaluate(node.extent()); i > 0; --i) {
      set(node.var, i - 1);
      blocks(launch, node.body());
    }
  }

  bool is_collective(StmtId id) {
    if (!is_collective_.contains(id)) {
      is_collective_[id] = any_stmt(program(), id, [&](const StmtNode& node) {
        const auto is_shared = [&](BufferId buffer) {
          return is_in_block(program()[buffer].storage);
        };
        return node.kind == StmtKind::barrier || node.kind == StmtKind::call ||
               std::ranges::any_of(node.buffers, is_shared);
      });
    }
    return is_collective_[id];
  }

  template <std::predicate<std::int64_t> Test>
  static Threads those_where(Threads active, const std::vector<std::int64_t>& values,
                             const Test& test) {
    std::erase_if(active,
                  [&](int thread) { return !test(values[static_cast<std::size_t>(thread)]); });
    return active;
  }

  void execute_in_lockstep(StmtId id, const Threads& active) {
    const StmtNode& node = program()[id];
    if (id == StmtId::none || active.empty()) {
      return;
    }
    if (!is_collective(id)) {
      for (const int thread : active) {
        switch_to(thread);
        execute(id);
      }
    } else if (node.kind == StmtKind::barrier) {
      if (node.flag() == StmtFlag::warp) {
        require_whole_warps(active);
      } else {
        require_all(active);
      }
      races().barrier(node.flag() == StmtFlag::warp);
      if (node.flag() != StmtFlag::warp || has_warp_copies_) {
        end_group(node.value() == ExprId::none ? 0 : evaluate(node.value()));
      }
    } else if (node.kind == StmtKind::call) {
      warp_calls(node, active);
    } else if (node.kind == StmtKind::loop || node.kind == StmtKind::branch ||
               node.kind == StmtKind::let) {
      control(node, active, values_of(node.operand, active));
    } else {
      for (const BufferId buffer : node.buffers) {
        allocate(buffer, static_cast<int>(threads_.size()));
      }
      std::ranges::for_each(node.children,
                            [&](StmtId child) { execute_in_lockstep(child, active); });
      std::ranges::for_each(node.buffers, [&](BufferId buffer) { release(buffer); });
    }
  }

  void control(const StmtNode& node, const Threads& active,
               const std::vector<std::int64_t>& values) {
    if (node.kind == StmtKind::let) {
      per_thread_.push_back({node.var, values});
      execute_in_lockstep(node.body(), active);
      per_thread_.pop_back();
    } else if (node.kind == StmtKind::branch) {
      execute_in_lockstep(
          node.body(), those_where(active, values, [](std::int64_t truth) { return truth != 0; }));
      execute_in_lockstep(node.otherwise(), those_where(active, values, [](std::int64_t truth) {
                            return truth == 0;
                          }));
    } else {
      for (std::int64_t i = 0, longest = std::ranges::max(values); i < longest; ++i) {
        set(node.var, i);
        execute_in_lockstep(node.body(), those_where(active, values, [=](std::int64_t extent) {
                              return i < extent;
                            }));
      }
    }
  }

  void require_all(const Threads& active) const {
    if (active.size() != threads_.size()) {
      fault({"only ", active.size(), " of ", threads_.size(), " threads reach a barrier"});
    }
  }

  std::int64_t shared_bytes_;
  bool has_warp_copies_ = false;  ///< A barrier of a warp then waits for asynchronous stores too.
  std::unordered_map<StmtId, bool> is_collective_;
};

}  // namespace weft::detail
