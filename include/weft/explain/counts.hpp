// Counts the work of single statements of a lowered function, and adds it to that of their stages.
//
// The C++ compiler evaluates once what the unrolled copies of a statement share. So each value gets
// a number from its operation and the numbers of its operands, and counts once in an iteration.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weft/cost/memory.hpp>
#include <weft/explain/index_values.hpp>
#include <weft/explain/stages.hpp>
#include <weft/isa/prices.hpp>

namespace weft::detail::explaining {

/// What a stage does with one buffer.
struct Traffic {
  double bytes = 0;
  double single_lanes = 0;  ///< That are loaded one at a time to make up vectors
  double unused_bytes = 0;  ///< Of cache lines that leave L1 before the rest of them is wanted
};

/// Times are in slots (isa/prices.hpp).
struct Counts {
  double computed = 0;  ///< Elements, each as often as it is computed
  double operations = 0;
  double arithmetic = 0;
  double accesses = 0;
  double latency = 0;
  double loop_entries = 0;  ///< Of innermost loops
  double iterations = 0;    ///< Of those
  double scalar_time = 0;   ///< In statements without vectors
  double serial_time = 0;   ///< Outside parallel loops that have several iterations
  double scratch_bytes = 0;
  std::map<int, double> stored;  ///< Elements, by the lanes of their stores
  std::map<BufferId, Traffic> traffic;
  std::map<std::string, double> library_calls;
};

/// One iteration of the innermost loop that is not unrolled.
struct Iteration {
  VarId var = VarId::none;
  std::int64_t position = 0;
  double extent = 1;
  double weight = 1;  ///< How many iterations in the whole call it stands for
  bool is_parallel = false;
};

/// What a variable or an expression holds.
struct Numbered {
  Hash number = 0;
  bool is_from_tensor = false;  ///< It depends on what its own stage has stored there.
  bool is_from_tile = false;    ///< Or in its accumulators
};

/// What the counters of all iterations share.
struct Tally {
  const Program& program;
  const Target& target;
  const Stages& stages;
  IndexValues& values;
  std::vector<Counts> counts;  ///< For each row, and then for what belongs to none
  IdMap<VarId, Numbered> variables{};
  Hash next_number = 1;
};

class IterationCounter {
 public:
  IterationCounter(Tally& tally, const Iteration& iteration)
      : iteration(iteration), tally_(tally), program_(tally.program), values_(tally.values) {}

  const Iteration iteration;

  void count_let(const StmtNode& let, std::size_t row) {
    row_ = row;
    const double before = time();
    bind(let.var, let.value());
    note_time(time() - before, program_[let.value()].lanes);
  }

  void count_store(const StmtNode& store) {
    const ExprNode& target = program_[store.target];
    const Buffer& buffer = program_[target.buffer()];
    row_ = tally_.stages.row_of(program_, target.buffer());
    const double before = time();
    const Numbered value = count(store.value());
    const bool is_update = value.is_from_tensor || value.is_from_tile;
    count_access(target, prices::store);
    note_time(time() - before, target.lanes);
    if (buffer.is_carry || row_ == tally_.stages.rows.size()) {
      return;
    }
    const double elements = iteration.weight * active_lanes(target);
    own().stored[target.lanes] += elements;
    // An accumulator is computed once for each time that it starts afresh, unless it then joins
    // the result of an earlier block of terms.
    const bool is_scan = tally_.stages[row_].kind == OperationKind::scan;
    if (is_scan ? buffer.stands_for == BufferId::none : !is_update) {
      own().computed += elements;
    } else if (!is_scan && value.is_from_tensor && value.is_from_tile) {
      own().computed -= elements;
    }
    // However many accumulators an iteration has, it cannot be shorter than one addition.
    if (is_update && is_float(target.type) && jump_of(target) == 0 && iteration.extent > 1 &&
        !std::exchange(has_waited_, true)) {
      own().latency += iteration.weight * prices::float_latency;
    }
  }

 private:
  Counts& own() { return tally_.counts[row_]; }
  double time() { return own().arithmetic + own().accesses; }

  void note_time(double time, int lanes) {
    own().scalar_time += lanes == 1 ? time : 0;
    own().serial_time += iteration.is_parallel ? 0 : time;
  }

  void bind(VarId var, ExprId value) {
    if (program_[value].type == Type::index) {
      indices_.emplace_back(var, value);
    }
    values_.set(var, values_(value));
    tally_.variables.set(var, count(value));
  }

  double active_lanes(const ExprNode& access) {
    if (!access.is_masked() || access.is_gather()) {
      return access.lanes;
    }
    return static_cast<double>(std::clamp<std::int64_t>(values_(access.index(1)), 0, access.lanes));
  }

  std::int64_t offset_at(const ExprNode& access, std::int64_t position) {
    values_.set(iteration.var, position);
    for (const auto& [var, value] : indices_) {
      values_.set(var, values_(value));
    }
    return values_(access.index(0));
  }

  /// How many bytes the access moves on by in each iteration.
  double jump_of(const ExprNode& access) {
    if (iteration.var == VarId::none) {
      return 0;
    }
    const std::int64_t next = offset_at(access, iteration.position + 1);
    const std::int64_t jump = wrapping_sub(next, offset_at(access, iteration.position));
    return std::abs(static_cast<double>(jump)) * size_of(access.type);
  }

  void count_access(const ExprNode& access, int price) {
    if (program_[access.buffer()].scope == Scope::local) {
      return;  // It is in registers.
    }
    const int singles = access.is_gather() ? program_[access.index(2)].lanes : single_lanes_;
    const double bytes = active_lanes(access) * size_of(access.type);
    Traffic& traffic = own().traffic[access.buffer()];
    traffic.bytes += runs() * bytes;
    traffic.single_lanes += iteration.weight * singles;
    own().accesses += iteration.weight * (singles > 0 ? singles * prices::gathered_lane : price);
    if (bytes < line_bytes && !cost::fits(iteration.extent * line_bytes, tally_.target.l1_bytes) &&
        jump_of(access) >= line_bytes) {
      const std::int64_t line = values_(access.index(0)) / (line_bytes / size_of(access.type));
      const bool is_new = lines_.emplace(access.buffer(), line).second;
      traffic.unused_bytes += runs() * ((is_new ? double{line_bytes} : 0) - bytes);
    }
  }

  double runs() const { return iteration.weight * std::max(single_lanes_, 1); }

  bool is_on_indices(const ExprNode& node) const {
    if (node.reads || node.lanes > 1) {
      return false;
    }
    return node.type == Type::index || (node.type == Type::boolean && !is_leaf(node.op) &&
                                        is_on_indices(program_[node.value()]));
  }

  Numbered count(ExprId id) {
    const ExprNode& node = program_[id];
    if (is_on_indices(node)) {
      return {mix(0, static_cast<Hash>(values_(id)))};
    }
    if (node.op == Op::variable) {
      const Numbered held = tally_.variables.get(node.var());
      return held.number == 0 ? Numbered{node.hash} : held;
    }
    if (node.op == Op::let) {
      bind(node.var(), node.value());
      return count(node.body());
    }
    if (node.op == Op::select && is_on_indices(program_[node.condition()])) {
      return count(values_(node.condition()) != 0 ? node.if_true() : node.if_false());
    }
    // A scalar that chooses between vectors guards a rare and longer path, as for huge angles.
    if (node.op == Op::select && node.lanes > 1 && program_[node.condition()].lanes == 1) {
      count(node.condition());
      const bool is_first = program_[node.if_true()].depth < program_[node.if_false()].depth;
      return count(is_first ? node.if_true() : node.if_false());
    }
    const Numbered value = count_operands(node);
    if (counted_.insert(value.number).second) {
      if (node.op == Op::load) {
        count_access(node, prices::load);
      } else {
        count_operation(node);
      }
    }
    return value;
  }

  Numbered count_operands(const ExprNode& node) {
    const int outer_lanes = single_lanes_;
    single_lanes_ = node.op == Op::per_lane ? node.lanes : single_lanes_;
    Numbered value{mix(mix(static_cast<Hash>(node.op), static_cast<Hash>(node.payload)),
                       mix(static_cast<Hash>(node.type), static_cast<Hash>(node.lanes)))};
    for (const Operand& operand : node.operands) {
      const Numbered own = count(operand.expr);
      value = {mix(value.number, own.number), value.is_from_tensor || own.is_from_tensor,
               value.is_from_tile || own.is_from_tile};
    }
    single_lanes_ = outer_lanes;
    if (node.op == Op::load && tally_.stages.row_of(program_, node.buffer()) == row_) {
      const Buffer& buffer = program_[node.buffer()];
      const Hash unique = mix(value.number, tally_.next_number++);  // It changes with each store.
      return {unique, buffer.stands_for == BufferId::none,
              buffer.stands_for != BufferId::none && !buffer.is_carry};
    }
    return value;
  }

  void count_operation(const ExprNode& node) {
    if (node.operands.count == 0 || node.op == Op::reinterpret || node.op == Op::broadcast ||
        node.op == Op::per_lane || node.type == Type::index) {
      return;
    }
    if (node.op == Op::math && is_expanded(node.function()) && !tally_.target.is_gpu()) {
      return;  // What an expansion leaves to the C library is rare, such as a huge angle.
    }
    const double bytes = node.lanes * size_of(node.type);
    const double registers = std::ceil(bytes / std::max(tally_.target.vector_bytes, 8));
    const OpClass kind = class_of(node.op);
    const int price = kind == OpClass::vector_lanes ? prices::shuffle : price_of(program_, node);
    const bool is_call = node.op == Op::math && node.function() != Math::sqrt;
    own().arithmetic += runs() * price * (is_call ? node.lanes : registers);
    if (is_call) {
      own().library_calls[name_of(node.function())] += runs() * node.lanes;
    }
    if (kind != OpClass::conversion && kind != OpClass::vector_lanes) {
      own().operations += runs() * node.lanes * (kind == OpClass::multiply_add ? 2 : 1);
    }
  }

  Tally& tally_;
  const Program& program_;
  IndexValues& values_;
  std::vector<std::pair<VarId, ExprId>> indices_;  ///< That the iteration has bound
  std::set<Hash> counted_;
  std::set<std::pair<BufferId, std::int64_t>> lines_;
  bool has_waited_ = false;
  std::size_t row_ = 0;   ///< Of the present statement
  int single_lanes_ = 0;  ///< Inside a vector that is made lane by lane, its lanes
};

}  // namespace weft::detail::explaining
