// Measures each stage's share of a kernel's time, however finely the stages are fused. Each stage
// marks itself as the current one, and a second thread looks at the mark at even intervals.
//
//   for y:                       for y:
//     for x: blur[x] = ..   →      mark(0); for x: blur[x] = ..
//     for x: out[y, x] = ..        mark(1); for x: out[y, x] = ..
//
// A mark is a call and a store, which takes a tenth of the time of reading a clock.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <future>
#include <set>
#include <thread>
#include <vector>

#include <weft/explain/machine_limits.hpp>
#include <weft/explain/stages.hpp>
#include <weft/ir/visit.hpp>

namespace weft::detail::explaining {

class Sampler {
 public:
  Sampler(const ir::Function& function, const Stages& stages, const JitOptions& options)
      : stages_(stages), current_(stages.rows.size()) {
    LoweredFunction marked = *HandleAccess::of(function.clone());
    marked.code.body = with_marks(*marked.program.lock(), marked.code.body);
    // With one mark for all, threads would overwrite one another's.
    kernel_ = jit(HandleAccess::make<ir::Function>(std::move(marked)), options).with(serial);
  }

  /// For each row. They are all 0 if no stage was ever seen running.
  std::vector<double> shares(const std::vector<AnyArgument>& arguments, Clock::duration budget) {
    std::vector<double> samples(stages_.rows.size() + 1);
    std::promise<void> finished;
    std::future<void> watcher =
        std::async(std::launch::async, [&, is_finished = finished.get_future()] {
          while (is_finished.wait_for(interval) == std::future_status::timeout) {
            ++samples[current_.load(std::memory_order_relaxed)];
          }
        });
    {
      const std::promise<void> stops_watcher = std::move(finished);  // Also if a call throws
      fastest_call(
          [&] {
            kernel_.call(arguments);
            current_.store(stages_.rows.size(), std::memory_order_relaxed);
          },
          budget);
    }
    watcher.get();
    samples.pop_back();
    double total = 0;
    for (const double count : samples) {
      total += count;
    }
    for (double& count : samples) {
      count /= std::max(total, 1.0);
    }
    return samples;
  }

 private:
  static constexpr std::chrono::microseconds interval{50};

  struct Mark {
    std::atomic<std::size_t>* current;
    std::size_t row;

    static void call(const Mark& mark, const c::Tensor* /*arguments*/) {
      mark.current->store(mark.row, std::memory_order_relaxed);
    }
  };

  /// Marks each largest statement that writes only one stage.
  StmtId with_marks(Program& program, StmtId id) {
    std::set<std::size_t> rows;
    for_each_stmt(program, id, [&](const StmtNode& node) {
      if (writes_target(node)) {
        rows.insert(stages_.row_of(program, program[node.target].buffer()));
      }
    });
    if (rows.empty()) {
      return id;
    }
    if (rows.size() > 1 && program[id].kind != StmtKind::call) {
      return map_children(program, id, [&](StmtId child) { return with_marks(program, child); });
    }
    const std::size_t row = *rows.begin();
    const ExternalId mark =
        program.add_external({{"weft.mark.", row}, Callable::of<Mark>(Mark{&current_, row})});
    return program.block({program.statement(StmtKind::call, {}, {}, {}, mark), id});
  }

  const Stages& stages_;
  std::atomic<std::size_t> current_;
  RuntimeKernel kernel_;
};

}  // namespace weft::detail::explaining
