// The object that a plan receives.
#pragma once

#include <concepts>

#include <weft/schedule/stage.hpp>
#include <weft/schedule/state.hpp>
#include <weft/target/target.hpp>

namespace weft {

class Schedule;

/// Any callable that names a kernel's arguments and schedules its stages.
template <class P>
concept Plan = std::invocable<const P&, Schedule&>;

namespace detail {

/// A `scalar` or a `dim`.
template <class T>
concept ReflectsAsValue = requires(const T& parameter, Graph& graph) {
  { parameter.reflect_parameter(graph) } -> std::same_as<VarId>;
};

template <class T>
concept ReflectsAsArgument = Reflects<T> || ReflectsAsValue<T>;

constexpr ScheduleState& state_of(Schedule& schedule);

}  // namespace detail

class Schedule {
 public:
  constexpr explicit Schedule(const Target& target) : state_(target) {}

  /// The processor that the kernel is for.
  constexpr const Target& target() const { return state_.target; }

  /// Declares the kernel's parameters, in order: placeholders, outputs, scalars, and any dims that
  /// no tensor's shape gives away.
  template <detail::ReflectsAsArgument... Arguments>
  constexpr void args(const Arguments&... arguments) {
    if (!state_.arguments.empty()) {
      state_.program.fail({"args(...) is called twice; list all the arguments in one call"});
      return;
    }
    (add_argument(arguments), ...);
    state_.adopt_new_operations();
  }

  /// The stage that computes `tensor`.
  template <detail::Reflects Tensor>
  constexpr Stage<Tensor::rank> operator[](const Tensor& tensor) {
    const detail::OperationId id = tensor.reflect(state_);
    state_.adopt_new_operations();
    return {state_, id};
  }

  /// A stand-in for `tensor` whose size does not depend on how the tensor is defined. It is valid
  /// within this plan.
  template <detail::Reflects Tensor>
  constexpr auto tensor(const Tensor& tensor) {
    tensor.reflect(state_);
    return tensor.handle();
  }

 private:
  friend constexpr detail::ScheduleState& detail::state_of(Schedule& schedule);

  template <class Argument>
  constexpr void add_argument(const Argument& argument) {
    if constexpr (detail::Reflects<Argument>) {
      state_.arguments.push_back({argument.reflect(state_), detail::VarId::none});
    } else {
      state_.arguments.push_back({detail::OperationId::none, argument.reflect_parameter(state_)});
    }
  }

  detail::ScheduleState state_;
};

constexpr detail::ScheduleState& detail::state_of(Schedule& schedule) { return schedule.state_; }

}  // namespace weft
