// Runs plans at run time, one element at a time and with every access checked. Tests use it for
// bulk cases, which would take too long to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/ir/function.hpp>
#include <weft/lower/freeze.hpp>
#include <weft/schedule/schedule.hpp>

namespace harness {

namespace ir = weft::detail;

using AnyPlan = std::function<void(weft::Schedule&)>;

/// A lowered program did something that none may: not a refusal, but a bug.
struct Fault : std::logic_error {
  using std::logic_error::logic_error;
};

/// Elements as the IR keeps constants. One that has not been written has no value.
struct Array {
  std::vector<std::int64_t> extents;
  std::vector<std::optional<std::int64_t>> elements;

  friend bool operator==(const Array&, const Array&) = default;
};

/// By tensor name.
using Arrays = std::map<std::string, Array>;

/// The values of dims and scalars, by name.
using Values = std::map<std::string, std::int64_t>;

/// Evaluates expressions and statements of one program.
class Machine {
 public:
  explicit Machine(const ir::Program& program) : program_(program) {}

  void set(ir::VarId var, std::int64_t value) { vars_[var] = {value}; }
  Array& array(ir::BufferId buffer) { return arrays_[buffer]; }

  std::int64_t evaluate(ir::ExprId id, int lane = 0);
  void execute(ir::StmtId id);

 private:
  std::optional<std::int64_t>& element(const ir::ExprNode& access, int lane);
  std::int64_t evaluate_lazy(const ir::ExprNode& node, int lane);
  std::int64_t evaluate_binder(const ir::ExprNode& node, int lane);
  std::vector<std::int64_t> all_lanes(ir::ExprId id);
  void loop(const ir::StmtNode& node);

  const ir::Program& program_;
  std::map<ir::VarId, std::vector<std::int64_t>> vars_;
  std::map<ir::BufferId, Array> arrays_;
};

/// A plan, applied and lowered. Throws `weft::Error` if it is refused.
class Lowered {
 public:
  explicit Lowered(const AnyPlan& plan, const weft::Target& target = weft::cpu::avx2());

  /// The loop program after all passes.
  std::string text() const;

  /// The extents allocated for a stage, as in "1, 3".
  std::string allocation(const std::string& stage) const;

  /// An array of small whole numbers for each input.
  Arrays make_inputs(const Values& values) const;

  /// Runs the lowered program. Throws `weft::Error` if a requirement fails.
  Arrays run(const Values& values, const Arrays& inputs) const;

  /// Computes each tensor whole, from its definition alone.
  Arrays reference(const Values& values, const Arrays& inputs) const;

  /// Whether `run` and `reference` agree exactly.
  bool is_right(const Values& values = {}) const;

  const ir::Function& function() const { return function_; }
  const ir::Program& program() const { return state_.program; }

 private:
  Machine machine_with(const Values& values) const;

  weft::Schedule schedule_;
  ir::ScheduleState& state_ = ir::state_of(schedule_);
  ir::Function function_;
};

/// The plan's loops before any pass.
std::string plain_loops(const AnyPlan& plan);

/// The plan, lowered at run time into the form that `compile` makes.
std::unique_ptr<ir::FrozenFunction> freeze(const AnyPlan& plan, const weft::Target& target);

/// Why the plan is refused; empty if it is not.
std::string refusal(const AnyPlan& plan);

}  // namespace harness
