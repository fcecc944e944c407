// Counts what each stage of a lowered function does in one call, without running it.
//
// It walks the finished loops with real extents, so it sees what lowering has really made: the
// vectors, the tails, the variant that is taken and the rows that a window computes again. Of a
// long loop it takes the first iteration, the last, and two in the middle that stand for the
// others.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>

#include <weft/explain/counts.hpp>
#include <weft/ir/hints.hpp>
#include <weft/ir/launch.hpp>

namespace weft::detail::explaining {

class Census {
 public:
  Census(const Program& program, const Target& target, const Stages& stages, IndexValues& values,
         StmtId body)
      : tally_{program, target, stages, values, std::vector<Counts>(stages.rows.size() + 1)},
        program_(program) {
    IterationCounter whole(tally_, {});
    visit(body, whole, 1);
  }

  bool uses_threads = false;

  const Counts& operator[](std::size_t row) const { return tally_.counts[row]; }

  double bytes_of(BufferId id) const {
    const Buffer& buffer = program_[id];
    const bool is_argument = buffer.storage == Storage::argument;
    return tally_.values.points(is_argument ? buffer.shape : buffer.extents) * size_of(buffer.type);
  }

 private:
  /// Once the loops around have been sampled so often, an inner one gets a single sample.
  static constexpr std::size_t most_samples = 1024;

  /// `samples` is how many times the walk comes to this statement.
  void visit(StmtId id, IterationCounter& counter, std::size_t samples) {
    const StmtNode& node = program_[id];
    if (id == StmtId::none) {
      return;
    }
    switch (node.kind) {
      case StmtKind::loop:
        visit_loop(id, counter, samples);
        return;
      case StmtKind::branch:
        visit(is_taken(node) ? node.body() : node.otherwise(), counter, samples);
        return;
      case StmtKind::store:
        counter.count_store(node);
        return;
      case StmtKind::let:
        counter.count_let(node, row_of(id));
        break;
      default:
        count_scratch(node);
    }
    for (const StmtId child : node.children) {
      visit(child, counter, samples);
    }
  }

  /// A sample that met a rare branch would count it for all the iterations that it stands for.
  bool is_taken(const StmtNode& branch) {
    return !is_seldom_taken(program_, branch) && tally_.values(branch.condition()) != 0;
  }

  /// Of the first store inside.
  std::size_t row_of(StmtId id) const {
    const StmtNode& node = program_[id];
    if (writes_target(node)) {
      return tally_.stages.row_of(program_, program_[node.target].buffer());
    }
    for (const StmtId child : node.children) {
      if (const std::size_t row = row_of(child); row < tally_.stages.rows.size()) {
        return row;
      }
    }
    return tally_.stages.rows.size();
  }

  void visit_loop(StmtId id, IterationCounter& outer, std::size_t samples) {
    const StmtNode& loop = program_[id];
    const std::int64_t extent = tally_.values(loop.extent());
    for (std::int64_t i = 0; loop.loop_kind == LoopKind::unrolled && i < extent; ++i) {
      tally_.values.set(loop.var, i);
      visit(loop.body(), outer, samples * static_cast<std::size_t>(extent));
    }
    if (loop.loop_kind == LoopKind::unrolled || extent <= 0) {
      return;
    }
    const Iteration& around = outer.iteration;
    if (!any_stmt(program_, loop.body(), is_rolled_loop)) {
      Counts& counts = tally_.counts[row_of(id)];
      counts.loop_entries += around.weight;
      counts.iterations += around.weight * static_cast<double>(extent);
    }
    const bool is_parallel = loop.loop_kind == LoopKind::parallel && extent > 1;
    uses_threads = uses_threads || is_parallel;
    const std::map<std::int64_t, double> weights = sample(extent, samples > most_samples);
    for (const auto& [position, weight] : weights) {
      tally_.values.set(loop.var, position);
      IterationCounter counter(tally_, {loop.var, position, static_cast<double>(extent),
                                        around.weight * weight, around.is_parallel || is_parallel});
      visit(loop.body(), counter, samples * weights.size());
    }
  }

  static bool is_rolled_loop(const StmtNode& node) {
    return node.kind == StmtKind::loop && node.loop_kind != LoopKind::unrolled;
  }

  /// Some iterations, with how many each stands for. Two neighbours cover both phases of `y / 2`.
  static std::map<std::int64_t, double> sample(std::int64_t extent, bool takes_one) {
    const auto count = static_cast<double>(extent);
    if (takes_one) {
      return {{extent / 2, count}};
    }
    std::map<std::int64_t, double> weights{{0, 1}, {extent - 1, 1}};
    if (extent > 2) {
      weights[(extent - 1) / 2] += (count - 2) / 2;
      weights[lesser((extent + 1) / 2, extent - 2)] += (count - 2) / 2;
    }
    return weights;
  }

  void count_scratch(const StmtNode& node) {
    std::map<std::size_t, double> bytes;
    for (const BufferId buffer : node.buffers) {
      if (program_[buffer].stands_for == BufferId::none) {
        bytes[tally_.stages.row_of(program_, buffer)] += bytes_of(buffer);
      }
    }
    for (const auto& [row, own] : bytes) {
      tally_.counts[row].scratch_bytes = std::max(tally_.counts[row].scratch_bytes, own);
    }
  }

  Tally tally_;
  const Program& program_;
};

}  // namespace weft::detail::explaining
