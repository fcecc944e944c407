// The stages of a plan as its user knows them, in the variant of the schedule that a call takes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weft/arith/rewrite.hpp>
#include <weft/cost/effort.hpp>
#include <weft/cost/strides.hpp>
#include <weft/explain/index_values.hpp>
#include <weft/explain/report.hpp>
#include <weft/ir/describe.hpp>
#include <weft/lower/checks/signature.hpp>
#include <weft/lower/nest/inline.hpp>
#include <weft/lower/nest/settle_stages.hpp>
#include <weft/pass/applied_plan.hpp>

namespace weft::detail::explaining {

class Stages {
 public:
  /// `numbers` has the dims, and the bits of any scalar arguments.
  Stages(const AppliedPlan& plan, const DimValues& numbers)
      : state_(plan.state()), program_(state_.program), values_(program_) {
    for (const VarId var : state_.parameters) {
      if (const auto given = numbers.find(join({program_[var].name})); given != numbers.end()) {
        values_.set(var, given->second);
      }
    }
    for (const Variant& variant : state_.variants) {
      if (values_(variant.condition) != 0) {
        state_.restore(variant.decisions);
        break;
      }
    }
    needed_ = needed_operations(state_);
    place_default_stages(state_, needed_);
    for (const OperationId id : needed_) {
      add_row(id);
    }
    find_reads();
  }

  /// The initial value and the update of a scan belong to the scan's row.
  std::vector<OperationId> rows;

  const Operation& operator[](std::size_t row) const { return state_[rows[row]]; }
  bool is_inlined(std::size_t row) const { return state_.stage(rows[row]).inlined; }

  /// The row of the stage that a lowered function's buffer belongs to, or `rows.size()`.
  std::size_t row_of(const Program& lowered, BufferId id) const {
    const Buffer& buffer = lowered[id];
    const auto found = row_by_tensor_.find(join(
        {buffer.stands_for == BufferId::none ? buffer.name : lowered[buffer.stands_for].name}));
    return found == row_by_tensor_.end() ? rows.size() : found->second;
  }

  std::string place(std::size_t row) const {
    const AxisId loop = state_.stage(rows[row]).host_loop;
    if (is_inlined(row)) {
      return "inlined";
    }
    if (loop == AxisId::none) {
      return "root";
    }
    return join({"at ", state_.axes[loop].name, " of ", state_[state_.axes[loop].stage].name});
  }

  /// Of all its outputs.
  double elements(std::size_t row) {
    double sum = 0;
    for (const BufferId output : (*this)[row].outputs) {
      sum += values_.points(program_[output].shape);
    }
    return sum;
  }

  /// Of the formula for one element, in slots.
  double effort(std::size_t row) const {
    return cost::Effort(program_, state_.stage(rows[row]).formula).operations;
  }

  /// How many times an inlined stage is evaluated in the row `reader`, for each of that one's.
  double evaluations_in(std::size_t row, std::size_t reader) {
    double sum = 0;
    for (const auto& [stage, load] : reads_[rows[row]]) {
      if (row_by_tensor_.at(tensor_of(stage)) == reader) {
        sum += values_.points(state_[stage].shape) * terms_reading(stage, load);
      }
    }
    return sum;
  }

  bool vectorizes(std::size_t row) const {
    const AxisId loop = lanes_loop(rows[row]);
    return loop != AxisId::none && state_.axes[loop].kind == LoopKind::vectorized;
  }

  /// Of the row's reads, or of those of one tensor, the one that moves furthest in its innermost
  /// loop, as the user would write it. Empty if none moves by more than `harmless` elements.
  std::string worst_read(std::size_t row, const std::optional<std::string>& tensor = {},
                         double harmless = 1) const {
    std::string text;
    double worst = harmless;
    for (const auto& [source, reads] : reads_) {
      for (const auto& [stage, load] : reads) {
        const bool is_wanted = !tensor || join({program_[program_[load].buffer()].name}) == tensor;
        if (is_wanted && !state_.stage(source).inlined &&
            row_by_tensor_.at(tensor_of(stage)) == row && distance(stage, load) > worst) {
          worst = distance(stage, load);
          text = written(program_[load]);
        }
      }
    }
    return text;
  }

 private:
  /// A long chain of inlined stencils has more reads than are worth following.
  static constexpr std::size_t most_reads = 4096;

  std::string tensor_of(OperationId id) const {
    return join({program_[state_[id].outputs[0]].name});
  }

  void add_row(OperationId id) {
    const Operation& operation = state_[id];
    if (operation.kind == OperationKind::placeholder || operation.kind == OperationKind::state ||
        lives_in_scan(program_, operation)) {
      return;
    }
    for (const BufferId output : operation.outputs) {
      row_by_tensor_.try_emplace(join({program_[output].name}), rows.size());
    }
    for (const ScanState& parts : operation.states) {
      for (const BufferId part : {parts.initial, parts.update}) {
        for (const BufferId output : state_[state_.producer(part)].outputs) {
          row_by_tensor_.try_emplace(join({program_[output].name}), rows.size());
        }
      }
    }
    rows.push_back(id);
  }

  /// Readers come first, so an inlined stage can pass its own reads on to its inputs.
  void find_reads() {
    for (int i = needed_.size() - 1; i >= 0; --i) {
      const OperationId id = needed_[i];
      Formula formula = state_.stage(id).formula;
      if (state_.stage(id).inlined) {
        formula = inlined_formula(state_, id);
      }
      const Vector<ExprId> loads = loads_in(program_, formula);
      for (const ExprId load : loads) {
        auto& reads = reads_[state_.producer(program_[load].buffer())];
        if (!state_.stage(id).inlined) {
          reads.emplace(id, load);
          continue;
        }
        for (const auto& [reader, use] : reads_[id]) {
          if (reads.size() < most_reads) {
            reads.emplace(reader, at_use(id, use, load));
          }
        }
      }
    }
  }

  ExprId at_use(OperationId inlined, ExprId use, ExprId load) {
    Substitution substitute(program_);
    for (int i = 0; i < state_[inlined].axes.size(); ++i) {
      substitute.bind(state_[inlined].axes[i], program_[use].index(i));
    }
    const ExprId result = substitute(load);
    return program_[result].op == Op::load ? result : load;
  }

  /// A read that no reduction axis moves is hoisted out of those loops.
  double terms_reading(OperationId stage, ExprId load) {
    double terms = 1;
    bool moves = false;
    for (const VarId var : state_.stage(stage).formula.reduce_axes) {
      terms *= static_cast<double>(values_(program_[var].max) - values_(program_[var].min) + 1);
      moves = moves || cost::access_along(program_, load, var) != cost::Access::fixed;
    }
    return moves ? terms : 1;
  }

  /// The stage's vectorized loop, or else its innermost.
  AxisId lanes_loop(OperationId id) const {
    AxisId found = AxisId::none;
    for (const AxisId loop : state_.stage(id).loops) {
      found = state_.axes[found].kind == LoopKind::vectorized ? found : loop;
    }
    return found;
  }

  /// How many elements `load` moves by along the axis that this loop was made from.
  double distance(OperationId id, ExprId load) const {
    const StageState& stage = state_.stage(id);
    AxisId axis = lanes_loop(id);
    for (int i = stage.relations.size() - 1; i >= 0; --i) {
      const AxisRelation& relation = stage.relations[i];
      if (relation.kind == AxisRelation::Kind::fuse) {
        axis = axis == relation.whole ? relation.inner : axis;
      } else if (axis == relation.inner || axis == relation.outer) {
        axis = relation.whole;
      }
    }
    const AxisState& root = state_.axes[axis];
    const Vector<VarId>& vars = root.reduces ? stage.formula.reduce_axes : state_[id].axes;
    if (root.position < 0 || root.position >= vars.size()) {
      return 0;
    }
    const cost::Slope stride = cost::stride_of(program_, load, vars[root.position]);
    return stride.is_regular ? std::abs(stride.step) : HUGE_VAL;
  }

  std::string written(const ExprNode& load) const {
    std::string text = join({program_[load.buffer()].name, "("});
    for (int i = 0; i < load.operands.count; ++i) {
      text += join({i == 0 ? "" : ", ", describe(program_, load.index(i), 60)});
    }
    return text + ')';
  }

  ScheduleState& state_;
  Program& program_;
  IndexValues values_;
  Vector<OperationId> needed_;
  std::map<std::string, std::size_t> row_by_tensor_;
  /// For each stage: the stages with loops that read it, and their loads.
  std::map<OperationId, std::set<std::pair<OperationId, ExprId>>> reads_;
};

}  // namespace weft::detail::explaining
