// The object that a plan receives.
#pragma once

#include <concepts>

#include <weft/schedule/stage.hpp>
#include <weft/schedule/state.hpp>
#include <weft/target/target.hpp>
#include <weft/te/builder.hpp>

namespace weft {

class Schedule;

/// Any callable that names a kernel's arguments and schedules its stages.
template <class P>
concept Plan = std::invocable<const P&, Schedule&>;

namespace detail {

template <class T>
concept OneArgument = Reflects<T> || ReflectsAsValue<T>;

template <class T>
concept ReflectsAsArgument = OneArgument<T> || OneArgument<typename T::value_type>;

constexpr ScheduleState& state_of(Schedule& schedule);

}  // namespace detail

class Schedule {
 public:
  constexpr explicit Schedule(const Target& target) : state_(target) {
    if (!detail::is_supported(target)) {
      state_.program.fail(
          {"the target has vectors of ", target.vector_bytes, " bytes; give 0, 16, ", "32 or 64"});
    }
  }

  /// The processor that the kernel is for.
  constexpr const Target& target() const { return state_.target; }

  /// Declares the kernel's parameters, in order: placeholders, outputs, scalars, and any dims that
  /// no tensor's shape gives away. A container of tensors stands for its elements.
  template <detail::ReflectsAsArgument... Arguments>
  constexpr void args(const Arguments&... arguments) {
    if (!state_.arguments.empty()) {
      state_.program.fail({"args(...) is called twice; list all the arguments in one call"});
      return;
    }
    detail::Vector<detail::KernelArgument> list;
    (add_argument(list, arguments), ...);
    state_.arguments = list;
    state_.adopt_new_operations();
  }

  /// The stage that computes `tensor`.
  template <detail::Reflects Tensor>
  constexpr Stage<Tensor::rank> operator[](const Tensor& tensor) {
    const detail::OperationId id = tensor.reflect(state_);
    state_.adopt_new_operations();
    return {state_, id};
  }

  /// The stage of the tensor called `name`, among those that the plan has mentioned so far.
  constexpr Stage<> stage(const Name& name,
                          detail::SourceLocation where = detail::SourceLocation::here()) {
    state_.adopt_new_operations();
    return {state_, detail::require_stage(state_, name, where)};
  }

  /// Every stage so far, placeholders too, each after those that it reads.
  constexpr List<Stage<>> stages() {
    state_.adopt_new_operations();
    List<Stage<>> all;
    for (const detail::OperationId id : state_.order) {
      all.push_back({state_, id});
    }
    return all;
  }

  /// Defines tensors whose ranks and element types are chosen at run time.
  constexpr te::Builder builder() { return te::Builder(state_); }

  /// A stand-in for `tensor` whose size does not depend on how the tensor is defined. It is valid
  /// within this plan.
  template <detail::Reflects Tensor>
  constexpr auto tensor(const Tensor& tensor) {
    tensor.reflect(state_);
    return tensor.handle();
  }

 private:
  friend constexpr detail::ScheduleState& detail::state_of(Schedule& schedule);

  template <detail::ReflectsAsArgument Argument>
  constexpr void add_argument(detail::Vector<detail::KernelArgument>& list,
                              const Argument& argument) {
    if constexpr (detail::Reflects<Argument>) {
      list.push_back({argument.reflect(state_), detail::VarId::none});
    } else if constexpr (detail::ReflectsAsValue<Argument>) {
      list.push_back({detail::OperationId::none, argument.reflect_parameter(state_)});
    } else {
      for (const auto& element : argument) {
        add_argument(list, element);
      }
    }
  }

  detail::ScheduleState state_;
};

constexpr detail::ScheduleState& detail::state_of(Schedule& schedule) { return schedule.state_; }

}  // namespace weft
