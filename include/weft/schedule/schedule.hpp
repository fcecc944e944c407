// The object that a plan receives.
#pragma once

#include <concepts>
#include <tuple>

#include <weft/schedule/arguments.hpp>
#include <weft/schedule/group.hpp>
#include <weft/schedule/precompute.hpp>
#include <weft/schedule/state.hpp>
#include <weft/support/precompiled.hpp>
#include <weft/target/target.hpp>
#include <weft/te/builder.hpp>

namespace weft {

class Schedule;

/// Any callable that names a kernel's arguments and schedules its stages.
template <class P>
concept Plan = std::invocable<const P&, Schedule&>;

namespace detail {

template <class T>
inline constexpr bool is_inout = false;
template <class Input, class Result>
inline constexpr bool is_inout<InOut<Input, Result>> = true;

template <class T>
concept OneArgument = Reflects<T> || ReflectsAsValue<T> || is_inout<T>;

template <class T>
inline constexpr bool is_argument_tuple = false;
template <OneArgument... Each>
inline constexpr bool is_argument_tuple<std::tuple<Each...>> = true;

template <class T>
concept ReflectsAsArgument =
    OneArgument<T> || OneArgument<typename T::value_type> || is_argument_tuple<T>;

/// Ends a variant however its function is left.
class OpenVariant {
 public:
  constexpr explicit OpenVariant(ScheduleState& state) : state_(state) {}
  OpenVariant(const OpenVariant&) = delete;
  OpenVariant& operator=(const OpenVariant&) = delete;
  constexpr ~OpenVariant() {
    precompiled<apply_call>(state_, {.primitive = Primitive::end_variant});
  }

 private:
  ScheduleState& state_;
};

/// What `auto_schedule` and `schedule_injective` run, for one kind of target.
struct Autoscheduler {
  void (*schedule)(Schedule&, SourceLocation);
  void (*schedule_injective)(Schedule&);
};

constexpr ScheduleState& state_of(Schedule& schedule);
constexpr const Autoscheduler& autoscheduler_of(const Schedule& schedule);

inline void refuse_autoscheduling(Schedule& /*schedule*/) {
  throw_error({"only the Schedule that a plan is given can be scheduled automatically"});
}

/// For a schedule that serves only to define tensors.
inline constexpr Autoscheduler no_autoscheduler{
    [](Schedule& s, SourceLocation /*where*/) { refuse_autoscheduling(s); }, refuse_autoscheduling};

}  // namespace detail

class Schedule {
 public:
  constexpr explicit Schedule(const Target& target,
                              const detail::Autoscheduler& autoscheduler = detail::no_autoscheduler)
      : state_(target), autoscheduler_(autoscheduler) {
    if (!detail::has_supported_vectors(target)) {
      state_.program.fail(
          {"the target has vectors of ", target.vector_bytes, " bytes; give 0, 16, ", "32 or 64"});
    } else if (!detail::has_storage(target)) {
      state_.program.fail({"the target has no registers, or a cache of no size; give each at ",
                           "least 1, and a cache that is missing the size of the one before"});
    } else if (!detail::has_sound_limits(target)) {
      state_.program.fail({"no GPU has the limits of the target; start from gpu::cuda, with a ",
                           "compute capability of 75 or more"});
    }
  }

  /// The processor that the kernel is for.
  constexpr const Target& target() const& { return state_.target; }
  constexpr Target target() const&& { return state_.target; }

  /// The switches of lowering, to read or to set.
  constexpr LoweringOptions& options() & { return state_.options; }

  /// Declares the kernel's parameters, in order: placeholders, outputs, scalars, and any dims that
  /// no tensor's shape gives away. A container or a tuple of tensors stands for its elements.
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
    detail::precompiled<detail::primitives::check_settings_again>(state_);
  }

  /// What the caller promises of the view for `tensor`, which is an argument.
  template <detail::Reflects Tensor>
  constexpr BufferDeclaration declare(
      const Tensor& tensor, detail::SourceLocation where = detail::SourceLocation::here()) {
    return {state_, buffer_of(state_, tensor), where};
  }

  /// Lets `tensorize` find `intrinsic` by its name, as it must in a trace.
  template <detail::DeclaresIntrinsic Intrinsic>
  constexpr void declare(const Intrinsic& intrinsic) {
    intrinsic.declare(state_);
  }

  /// Gives the calls at which `condition` holds a schedule of their own: the one so far, and then
  /// what `body()` does to it. Of several, the first that holds is taken.
  template <detail::ReflectsAsExpression Condition, std::invocable Body>
  constexpr void specialize(const Condition& condition, const Body& body,
                            detail::SourceLocation where = detail::SourceLocation::here()) {
    detail::precompiled<detail::apply_call>(state_, {.primitive = detail::Primitive::begin_variant,
                                                     .expression = condition.reflect_value(state_),
                                                     .where = where});
    const detail::OpenVariant open(state_);
    body();
  }

  /// Makes the kernel take `copy`, a `cache_read` of an input, dense and in the place of that
  /// input. Like `args`, it is no part of the trace. Call it after the stages are scheduled.
  constexpr void precompute(const Stage<>& copy,
                            detail::SourceLocation where = detail::SourceLocation::here()) {
    detail::precompiled<detail::precompute>(state_, copy.reflect(state_), where);
  }

  /// The stages that `outputs` are made from, themselves included, back as far as `inputs`.
  constexpr Group create_group(const List<Stage<>>& outputs, const List<Stage<>>& inputs = {},
                               bool include_inputs = false) {
    state_.adopt_new_operations();
    return {state_, outputs, inputs, include_inputs};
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
  friend constexpr const detail::Autoscheduler& detail::autoscheduler_of(const Schedule& schedule);

  template <detail::ReflectsAsArgument Argument>
  constexpr void add_argument(detail::Vector<detail::KernelArgument>& list,
                              const Argument& argument) {
    if constexpr (detail::Reflects<Argument>) {
      list.push_back({.tensor = buffer_of(state_, argument)});
    } else if constexpr (detail::ReflectsAsValue<Argument>) {
      list.push_back({.value = argument.reflect_parameter(state_)});
    } else if constexpr (detail::is_inout<Argument>) {
      const detail::BufferId input = buffer_of(state_, argument.input);
      list.push_back({.tensor = buffer_of(state_, argument.result), .replaces = input});
    } else if constexpr (detail::is_argument_tuple<Argument>) {
      std::apply([&](const auto&... each) { (add_argument(list, each), ...); }, argument);
    } else {
      for (const auto& element : argument) {
        add_argument(list, element);
      }
    }
  }

  detail::ScheduleState state_;
  detail::Autoscheduler autoscheduler_;
};

constexpr detail::ScheduleState& detail::state_of(Schedule& schedule) { return schedule.state_; }

constexpr const detail::Autoscheduler& detail::autoscheduler_of(const Schedule& schedule) {
  return schedule.autoscheduler_;
}

}  // namespace weft
