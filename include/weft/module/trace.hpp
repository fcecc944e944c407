// A trace: the primitives that were applied to a schedule, in a form that can be saved, and
// replayed on another plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <weft/module/nodes.hpp>
#include <weft/schedule/schedule.hpp>

namespace weft {
namespace detail {

inline constexpr int no_step = -1;

/// A tensor by its name, or the copy that an earlier step made.
struct StageOrigin {
  std::string name;
  int step = no_step;

  friend bool operator==(const StageOrigin&, const StageOrigin&) = default;
};

/// An axis of the stage that owns the loop, or one result of an earlier step.
struct LoopOrigin {
  enum class Kind : std::uint8_t { axis, reduce_axis, result };

  Kind kind = Kind::axis;
  int position = 0;
  int step = no_step;

  friend bool operator==(const LoopOrigin&, const LoopOrigin&) = default;
};

/// One term of an expression in postfix order.
struct TraceTerm {
  Op op = Op::constant;
  Type type = Type::index;
  std::int64_t number = 0;  ///< A constant's bits; or of a variable, which axis, or -1
  std::string name{};       ///< Of a variable that is no axis

  friend bool operator==(const TraceTerm&, const TraceTerm&) = default;
};

/// A `Call` that holds no handles.
struct TraceStep {
  Primitive primitive = Primitive::split;
  StageOrigin stage;
  StageOrigin other;
  std::vector<LoopOrigin> loops;
  std::vector<std::int64_t> factors;
  std::vector<LayoutPart> layout;
  std::string text;
  Tail tail = Tail::guard;
  std::vector<TraceTerm> expression{};

  friend bool operator==(const TraceStep&, const TraceStep&) = default;
};

using TraceSteps = std::vector<TraceStep>;

TraceSteps record_steps(const ScheduleState& state);

/// Applies the first `count` steps.
void replay_steps(const TraceSteps& steps, std::size_t count, ScheduleState& state);

}  // namespace detail

/// The primitives that a schedule accepted, in order. It names tensors by their names and loops by
/// the calls that made them, so it suits any pipeline with those names and ranks.
class Trace {
 public:
  Trace() = default;

  /// What has been done to `schedule` so far.
  explicit Trace(Schedule& schedule) : impl_(detail::record_steps(detail::state_of(schedule))) {}

  std::size_t size() const { return impl_.size(); }

  /// Makes the calls again. The schedule must know the tensors, as it does after `args`. Each call
  /// is checked as usual; if one is refused, those before it stay made.
  void replay(Schedule& schedule) const {
    detail::replay_steps(impl_, size(), detail::state_of(schedule));
  }

  friend bool operator==(const Trace&, const Trace&) = default;

 private:
  friend struct detail::HandleAccess;
  explicit Trace(detail::TraceSteps impl) : impl_(std::move(impl)) {}

  detail::TraceSteps impl_;
};

}  // namespace weft
