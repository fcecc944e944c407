// Describes a candidate's loops in numbers, and estimates its cycles from those.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <weft/autoschedule/accesses.hpp>
#include <weft/ir/launch.hpp>
#include <weft/target/target.hpp>
#include <weft/te/operation.hpp>
#include <weft/tune/model/cost_model.hpp>
#include <weft/tune/model/footprint.hpp>

namespace weft::detail::tuning {

/// The logarithm of the estimated cycles for each operation of the definition.
inline constexpr const char* estimate_feature = "total.estimate";

/// What one store costs, over all the loops around it.
class StatementCost {
 public:
  StatementCost(const Program& program, const Target& target, IndexEstimate& usual,
                const std::vector<EnclosingLoop>& loops, const StmtNode& store)
      : loops(loops), program_(program), target_(target) {
    LoadCollector collector(program);
    collector.visit(store.value());
    accesses_ = collector.loads();
    if (!accesses_.contains(store.target)) {
      accesses_.push_back(store.target);
    }
    Formula formula;
    formula.values = {store.value()};
    const automatic::Effort effort(program, formula);
    const double lanes = std::max(target.vector_bytes / std::max<int>(effort.widest, 1), 1);
    for (const EnclosingLoop& loop : loops) {
      const bool is_vector = loop.kind == LoopKind::vectorized && !target.is_gpu();
      const double steps = is_vector ? std::ceil(loop.extent / lanes) : loop.extent;
      runs *= steps;
      copies *= is_copied(loop) ? steps : 1;
      tasks *= loop.kind == LoopKind::parallel || is_launched(loop.kind) ? loop.extent : 1;
    }
    // A multiply-add is one instruction.
    arithmetic =
        runs * std::max(effort.operations - (effort.operations > 1 && target.has_fma ? 1 : 0), 0);
    tests = effort.has_guards ? runs : 0;
    for (const ExprId access : accesses_) {
      count_access(usual, lanes, access, access == store.target);
    }
    for (std::size_t first = 0; first <= loops.size(); ++first) {
      touched.push_back(bytes_in(Footprint(program, usual, loops, first)));
    }
  }

  std::vector<EnclosingLoop> loops;
  std::vector<double> touched;  ///< The bytes that it touches in the loops from each on
  double runs = 1;              ///< A vector counts once.
  double copies = 1;            ///< That unrolling makes
  double tasks = 1;
  double arithmetic = 0;
  double moves = 0;  ///< Loads and stores, less those that registers spare
  double gathers = 0;
  double tests = 0;
  double accumulators = 0;

  /// What goes through a cache of this size, which keeps what one iteration of a loop touches.
  double traffic(double cache_bytes) const {
    std::size_t first = loops.size();
    while (first > 0 && touched[first] <= cache_bytes) {
      --first;
    }
    double bytes = touched[first];
    for (std::size_t i = 0; i < first; ++i) {
      bytes *= loops[i].extent;
    }
    return bytes;
  }

  double cycles(int threads) const {
    const double spills =
        std::max(accumulators + 3 - target_.vector_registers, 0.0) / std::max(accumulators, 1.0);
    // A sum takes four cycles to come back.
    const double waiting = accumulators > 0 && !target_.is_gpu() ? 4 * runs / accumulators : 0;
    const double computing =
        std::max({arithmetic / 2, (moves / 2) + gathers + (2 * spills * runs), waiting}) + tests +
        (runs / copies / 2);
    const auto through = [&](std::int64_t bytes) {
      return traffic(0.75 * static_cast<double>(bytes));
    };
    const double fetching = (through(target_.l1_bytes) / 32) + (through(target_.l2_bytes) / 12) +
                            (through(target_.l3_bytes) / 12);
    const double workers =
        target_.is_gpu() ? std::min(tasks, 1e5) : tasks / std::ceil(tasks / threads);
    return (std::max(computing, fetching) + (0.25 * std::min(computing, fetching))) /
           std::max(workers, 1.0);
  }

 private:
  static bool is_copied(const EnclosingLoop& loop) {
    return loop.kind == LoopKind::unrolled || loop.kind == LoopKind::virtual_thread ||
           (loop.kind == LoopKind::vectorized && loop.extent <= 128);
  }

  bool moves_with(IndexEstimate& usual, ExprId access, const EnclosingLoop& loop) const {
    const Footprint alone(program_, usual, {loop}, 0);
    return std::ranges::any_of(program_[access].operands, [&](const Operand& index) {
      return alone.values_of(index.expr) > 1;
    });
  }

  /// An access is made again only when a loop moves it.
  void count_access(IndexEstimate& usual, double lanes, ExprId access, bool is_target) {
    double count = 1;
    double held = 1;
    bool has_moved = false;
    for (std::size_t i = loops.size(); i > 0; --i) {
      const EnclosingLoop& loop = loops[i - 1];
      const bool is_vector = loop.kind == LoopKind::vectorized;
      const double steps = is_vector ? std::ceil(loop.extent / lanes) : loop.extent;
      const bool is_moved = loop.extent > 1 && moves_with(usual, access, loop);
      has_moved = has_moved || (is_moved && !is_copied(loop));
      count *= is_moved || has_moved ? steps : 1;
      held *= is_moved && !has_moved ? steps : 1;
      if (is_vector &&
          automatic::access_along(program_, access, loop.var) == automatic::Access::strided) {
        gathers += runs * lanes;
      }
    }
    const bool is_total =
        is_target && program_[program_[access].buffer()].scope == Scope::local && count < runs;
    accumulators = is_total ? held : accumulators;
    moves += is_target && !is_total ? 2 * runs : count;
  }

  double bytes_in(const Footprint& footprint) const {
    IdMap<BufferId, double> largest;
    double bytes = 0;
    for (const ExprId access : accesses_) {
      const BufferId buffer = program_[access].buffer();
      const double own = footprint.bytes_of(access);
      bytes += std::max(own - largest.get(buffer), 0.0);
      largest.set(buffer, std::max(own, largest.get(buffer)));
    }
    return bytes;
  }

  const Program& program_;
  const Target& target_;
  Vector<ExprId> accesses_;
};

class FeatureFinder {
 public:
  /// `body` has had no pass. Amounts are given for each of the definition's `flops`.
  FeatureFinder(const Program& program, const Target& target, IndexEstimate& usual, int threads,
                double flops)
      : program_(program),
        target_(target),
        usual_(usual),
        threads_(threads),
        flops_(std::max(flops, 1.0)) {}

  tune::Features run(StmtId body) {
    visit(body);
    if (!costs_.empty()) {
      describe_totals();
      describe_busiest(*std::ranges::max_element(costs_, {}, &StatementCost::runs));
    }
    return features_;
  }

 private:
  void visit(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::store) {
      costs_.emplace_back(program_, target_, usual_, loops_, node);
    } else if (node.kind == StmtKind::loop) {
      loops_.push_back(
          {node.var, node.loop_kind, std::max(static_cast<double>(usual_(node.extent())), 1.0)});
      visit(node.body());
      loops_.pop_back();
    } else if (node.kind == StmtKind::branch && !program_[node.condition()].has_locals) {
      visit(usual_(node.condition()) != 0 ? node.body() : node.otherwise());
    } else if (!is_carry(node)) {
      guards_ += node.kind == StmtKind::branch ? 1 : 0;
      prefetches_ += node.kind == StmtKind::prefetch ? 1 : 0;
      std::ranges::for_each(node.children, [&](StmtId child) { visit(child); });
    }
  }

  /// Whether `node` is the branch in which a long sum carries, which is too seldom to count.
  bool is_carry(const StmtNode& node) const {
    const auto stores_carry = [&](const StmtNode& inner) {
      return inner.kind == StmtKind::store && program_[program_[inner.target].buffer()].is_carry;
    };
    return node.kind == StmtKind::branch && program_[node.condition()].op == Op::equal &&
           any_stmt(program_, node.body(), stores_carry);
  }

  /// Rounded, so that a log has it exactly.
  void note(TextPieces name, double value) {
    features_[join(name)] = std::round(value * 1024) / 1024;
  }
  void note_amount(TextPieces name, double amount) { note(name, std::log2((amount + 1) / flops_)); }

  template <std::invocable<const StatementCost&> Part>
  double sum_of(const Part& part) const {
    double sum = 0;
    for (const StatementCost& cost : costs_) {
      sum += std::invoke(part, cost);
    }
    return sum;
  }

  void describe_totals() {
    note_amount({estimate_feature},
                sum_of([&](const StatementCost& cost) { return cost.cycles(threads_); }));
    note_amount({"total.runs"}, sum_of(&StatementCost::runs));
    note_amount({"total.arithmetic"}, sum_of(&StatementCost::arithmetic));
    note_amount({"total.moves"}, sum_of(&StatementCost::moves));
    note_amount({"total.gathers"}, sum_of(&StatementCost::gathers));
    note_amount({"total.tests"}, sum_of(&StatementCost::tests));
    note_amount({"total.copying"}, sum_of([](const StatementCost& cost) {
                  return cost.arithmetic == 0 ? cost.runs : 0;
                }));
    for (int level = 0;
         const std::int64_t bytes : {target_.l1_bytes, target_.l2_bytes, target_.l3_bytes}) {
      note_amount({"total.past_l", ++level}, sum_of([&](const StatementCost& cost) {
                    return cost.traffic(0.75 * static_cast<double>(bytes));
                  }));
    }
    note({"total.code"}, sum_of(&StatementCost::copies));
    note({"total.guards"}, guards_);
    note({"total.prefetches"}, prefetches_);
  }

  void describe_busiest(const StatementCost& cost) {
    note({"total.accumulators"}, cost.accumulators);
    note({"total.tasks"}, cost.tasks);
    note({"total.moves_in_run"}, cost.moves / cost.runs);
    // Loops count from the inside, where they matter most.
    for (std::size_t i = cost.loops.size(), depth = 0; i > 0 && depth < 8; --i) {
      if (const EnclosingLoop& loop = cost.loops[i - 1]; loop.extent > 1) {
        note({"loop.", depth, ".extent"}, loop.extent);
        note({"loop.", depth, ".kind"}, static_cast<int>(loop.kind));
        note({"loop.", depth++, ".bytes"}, std::log2(cost.touched[i - 1]));
      }
    }
    for (int power = 8; power <= 24; power += 2) {
      note_amount({"curve.", power}, cost.traffic(std::exp2(power)));
    }
  }

  const Program& program_;
  const Target& target_;
  IndexEstimate& usual_;
  int threads_;
  double flops_;
  std::vector<EnclosingLoop> loops_;
  std::vector<StatementCost> costs_;
  int guards_ = 0;
  int prefetches_ = 0;
  tune::Features features_;
};

}  // namespace weft::detail::tuning
