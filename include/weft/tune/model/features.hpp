// Extracts a candidate's features for the cost models, and estimates its cycles.
//
// Each store is costed with the loops around it: how often it runs, its arithmetic, its loads and
// stores, and how many bytes miss each cache. For example, with 8 lanes:
//
//   for k < 256:                          runs 256 * 4 * 2 times, as a vector counts once
//     unrolled for i < 4:                 holds 4 * 2 accumulators, if C is a `cache_write` tile
//       vectorized for j < 16:            loads A 256 * 4 times, and B 256 * 2 times, since
//         C[i, j] += A[i, k] * B[k, j]    the unrolled copies share what they load
//
// The estimate is a roofline with the prices and bandwidths of `auto_schedule`'s model, divided
// among the threads. It only ranks candidates, so it need not be exact. The loops are taken before
// any pass, which is cheap enough for hundreds of candidates a round.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <weft/cost/effort.hpp>
#include <weft/cost/memory.hpp>
#include <weft/cost/strides.hpp>
#include <weft/ir/launch.hpp>
#include <weft/isa/prices.hpp>
#include <weft/target/target.hpp>
#include <weft/te/operation.hpp>
#include <weft/tune/model/cost_model.hpp>
#include <weft/tune/model/footprint.hpp>

namespace weft::detail::tuning {

/// The base-2 logarithm of the estimated cycles for each flop of the definition.
inline constexpr const char* estimate_feature = "total.estimate";

/// What one store costs, over all the loops around it.
class StatementCost {
 public:
  StatementCost(const Program& program, const Target& target, IndexEstimate& estimate,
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
    const cost::Effort effort(program, formula);
    const double lanes = std::max(target.vector_bytes / std::max<int>(effort.widest, 1), 1);
    for (const EnclosingLoop& loop : loops) {
      const bool is_vector = loop.kind == LoopKind::vectorized && !target.is_gpu();
      const double steps = is_vector ? std::ceil(loop.extent / lanes) : loop.extent;
      executions *= steps;
      copies *= is_replicated(loop) ? steps : 1;
      tasks *= loop.kind == LoopKind::parallel || is_launched(loop.kind) ? loop.extent : 1;
    }
    // A multiply-add is one instruction.
    const int saved_by_fma = effort.operations > 1 && target.has_fma ? 1 : 0;
    arithmetic = executions * std::max(effort.operations - saved_by_fma, 0);
    guard_tests = effort.has_guards ? executions : 0;
    for (const ExprId access : accesses_) {
      count_access(estimate, lanes, access, access == store.target);
    }
    for (std::size_t first = 0; first <= loops.size(); ++first) {
      working_sets.push_back(bytes_in(Footprint(program, estimate, loops, first)));
    }
  }

  std::vector<EnclosingLoop> loops;
  std::vector<double> working_sets;  ///< In bytes, of each loop with all those inside it
  double executions = 1;             ///< A vector counts once.
  double copies = 1;                 ///< Of the statement, after unrolling
  double tasks = 1;
  double arithmetic = 0;
  double memory_accesses = 0;  ///< Loads and stores, less those kept in registers
  double gathers = 0;
  double guard_tests = 0;
  double accumulators = 0;

  /// The bytes that miss a cache of this size. The outermost loop whose iterations each fit in it
  /// loads its working set once, for each iteration of the loops around it.
  double traffic(double cache_bytes) const {
    std::size_t first = loops.size();
    while (first > 0 && working_sets[first] <= cache_bytes) {
      --first;
    }
    double bytes = working_sets[first];
    for (std::size_t i = 0; i < first; ++i) {
      bytes *= loops[i].extent;
    }
    return bytes;
  }

  /// The same for one of the target's caches, which a working set cannot fill completely.
  double misses(std::int64_t cache_bytes) const {
    return traffic(cost::usable_cache_share * static_cast<double>(cache_bytes));
  }

  double cycles(int threads) const {
    // The share of the accumulators that find no register, with three left for operands.
    const double spills =
        std::max(accumulators + 3 - target_.vector_registers, 0.0) / std::max(accumulators, 1.0);
    // Only independent accumulators hide the latency of an addition.
    const bool has_dependency_chain = accumulators > 0 && !target_.is_gpu();
    const double latency_bound =
        has_dependency_chain ? prices::float_latency * executions / accumulators : 0;
    const double access_bound = (prices::load * memory_accesses) +
                                (prices::gathered_lane * gathers) +
                                ((prices::load + prices::store) * spills * executions);
    const double branches = (executions / copies) + (2 * guard_tests);
    const double instruction_slots = std::max({arithmetic, access_bound, latency_bound}) + branches;
    const double memory_slots = cost::slots_of_misses(
        misses(target_.l1_bytes), misses(target_.l2_bytes), misses(target_.l3_bytes));
    const double workers =
        target_.is_gpu() ? std::min(tasks, 1e5) : tasks / std::ceil(tasks / threads);
    return cost::overlapped(instruction_slots, memory_slots) / prices::slots_in_cycle /
           std::max(workers, 1.0);
  }

 private:
  static bool is_replicated(const EnclosingLoop& loop) {
    return loop.kind == LoopKind::unrolled || loop.kind == LoopKind::virtual_thread ||
           (loop.kind == LoopKind::vectorized && loop.extent <= 128);
  }

  bool varies_with(IndexEstimate& estimate, ExprId access, const EnclosingLoop& loop) const {
    const Footprint alone(program_, estimate, {loop}, 0);
    return std::ranges::any_of(program_[access].operands, [&](const Operand& index) {
      return alone.values_of(index.expr) > 1;
    });
  }

  /// Counts how often an access runs. Unrolled and vectorized loops that do not change its index
  /// share one access, until an outer loop that is not unrolled changes it.
  void count_access(IndexEstimate& estimate, double lanes, ExprId access, bool is_target) {
    double count = 1;
    double held = 1;
    bool has_varied = false;
    for (std::size_t i = loops.size(); i > 0; --i) {
      const EnclosingLoop& loop = loops[i - 1];
      const bool is_vector = loop.kind == LoopKind::vectorized;
      const double steps = is_vector ? std::ceil(loop.extent / lanes) : loop.extent;
      const bool varies = loop.extent > 1 && varies_with(estimate, access, loop);
      has_varied = has_varied || (varies && !is_replicated(loop));
      count *= varies || has_varied ? steps : 1;
      held *= varies && !has_varied ? steps : 1;
      if (is_vector && cost::access_along(program_, access, loop.var) == cost::Access::strided) {
        gathers += executions * lanes;
      }
    }
    const bool is_accumulator = is_target &&
                                program_[program_[access].buffer()].scope == Scope::local &&
                                count < executions;
    if (is_accumulator) {
      accumulators = held;
    }
    memory_accesses += is_target && !is_accumulator ? 2 * executions : count;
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

class FeatureExtractor {
 public:
  /// Amounts are divided by the definition's `flops`, so that they compare across workloads.
  FeatureExtractor(const Program& program, const Target& target, IndexEstimate& estimate,
                   int threads, double flops)
      : program_(program),
        target_(target),
        estimate_(estimate),
        threads_(threads),
        flops_(std::max(flops, 1.0)) {}

  tune::Features run(StmtId body) {
    visit(body);
    if (!costs_.empty()) {
      describe_totals();
      describe_hottest(*std::ranges::max_element(costs_, {}, &StatementCost::executions));
    }
    return features_;
  }

 private:
  void visit(StmtId id) {
    const StmtNode& node = program_[id];
    if (node.kind == StmtKind::store) {
      costs_.emplace_back(program_, target_, estimate_, loops_, node);
    } else if (node.kind == StmtKind::loop) {
      loops_.push_back(
          {node.var, node.loop_kind, std::max(static_cast<double>(estimate_(node.extent())), 1.0)});
      visit(node.body());
      loops_.pop_back();
    } else if (node.kind == StmtKind::branch && !program_[node.condition()].has_locals) {
      visit(estimate_(node.condition()) != 0 ? node.body() : node.otherwise());
    } else if (!is_carry(node)) {
      guards_ += node.kind == StmtKind::branch ? 1 : 0;
      prefetches_ += node.kind == StmtKind::prefetch ? 1 : 0;
      std::ranges::for_each(node.children, [&](StmtId child) { visit(child); });
    }
  }

  /// Whether `node` is the carry of a long sum, which runs too seldom to count.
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
    note_amount({"total.runs"}, sum_of(&StatementCost::executions));
    note_amount({"total.arithmetic"}, sum_of(&StatementCost::arithmetic));
    note_amount({"total.moves"}, sum_of(&StatementCost::memory_accesses));
    note_amount({"total.gathers"}, sum_of(&StatementCost::gathers));
    note_amount({"total.tests"}, sum_of(&StatementCost::guard_tests));
    note_amount({"total.copying"}, sum_of([](const StatementCost& cost) {
                  return cost.arithmetic == 0 ? cost.executions : 0;
                }));
    for (int level = 0;
         const std::int64_t bytes : {target_.l1_bytes, target_.l2_bytes, target_.l3_bytes}) {
      note_amount({"total.past_l", ++level},
                  sum_of([&](const StatementCost& cost) { return cost.misses(bytes); }));
    }
    note({"total.code"}, sum_of(&StatementCost::copies));
    note({"total.guards"}, guards_);
    note({"total.prefetches"}, prefetches_);
  }

  void describe_hottest(const StatementCost& cost) {
    note({"total.accumulators"}, cost.accumulators);
    note({"total.tasks"}, cost.tasks);
    note({"total.moves_in_run"}, cost.memory_accesses / cost.executions);
    // Loops count from the inside, where they matter most.
    for (std::size_t i = cost.loops.size(), depth = 0; i > 0 && depth < 8; --i) {
      if (const EnclosingLoop& loop = cost.loops[i - 1]; loop.extent > 1) {
        note({"loop.", depth, ".extent"}, loop.extent);
        note({"loop.", depth, ".kind"}, static_cast<int>(loop.kind));
        note({"loop.", depth++, ".bytes"}, std::log2(cost.working_sets[i - 1]));
      }
    }
    for (int power = 8; power <= 24; power += 2) {
      note_amount({"curve.", power}, cost.traffic(std::exp2(power)));
    }
  }

  const Program& program_;
  const Target& target_;
  IndexEstimate& estimate_;
  int threads_;
  double flops_;
  std::vector<EnclosingLoop> loops_;
  std::vector<StatementCost> costs_;
  int guards_ = 0;
  int prefetches_ = 0;
  tune::Features features_;
};

}  // namespace weft::detail::tuning
