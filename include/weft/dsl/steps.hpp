// Schedules as values. Each step forwards to one primitive, and steps join with `|`.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <weft/dsl/expr.hpp>
#include <weft/schedule/schedule.hpp>

namespace weft {
namespace detail {

/// Stands for `axis(position)` or `reduce_axis(position)` of whichever stage a step is applied to.
struct AxisAt {
  int position;
  bool reduces;
};

/// A loop as the argument of a step: the stage is not known yet.
class LoopChoice {
 public:
  // NOLINTBEGIN(google-explicit-constructor): this type exists to be converted to.
  constexpr LoopChoice(AxisAt axis, SourceLocation where = SourceLocation::here())
      : axis_(axis), where_(where) {}

  template <NamesLoop Named>
  constexpr LoopChoice(const Named& named, SourceLocation where = SourceLocation::here())
      : name_(named.loop_name()), by_name_(true), where_(where) {}
  // NOLINTEND(google-explicit-constructor)

  constexpr const Name& loop_name() const { return name_; }

  constexpr LoopRef in(const Stage<>& stage) const {
    if (by_name_) {
      return {*this, where_};
    }
    return {axis_.reduces ? stage.reduce_axis(axis_.position, where_)
                          : stage.axis(axis_.position, where_),
            where_};
  }

 private:
  AxisAt axis_{};
  Name name_;
  bool by_name_ = false;
  SourceLocation where_;
};

}  // namespace detail

namespace steps {

/// Names a loop that a step makes. Labels belong to a stage, so two stages can use the same one.
class Label {
 public:
  constexpr explicit Label(const Name& name) : name_(name) {}
  constexpr const Name& loop_name() const { return name_; }

 private:
  Name name_;
};

constexpr Label label(const Name& name) { return Label(name); }

template <int Position>
inline constexpr detail::AxisAt axis{Position, false};

template <int Position>
inline constexpr detail::AxisAt reduction_axis{Position, true};

/// Steps for one stage, which `on` chooses.
template <std::invocable<Schedule&, const Stage<>&> Action>
struct StageStep {
  Action action;
};

/// Steps for a whole schedule: a plan, or a part of one.
template <std::invocable<Schedule&> Action>
struct PlanStep {
  Action action;

  constexpr void operator()(Schedule& schedule) const { action(schedule); }
};

}  // namespace steps

namespace detail {

template <class Action>
constexpr steps::StageStep<Action> stage_step(const Action& action) {
  return {action};
}

template <class Action>
constexpr steps::PlanStep<Action> plan_step(const Action& action) {
  return {action};
}

struct NoAction {
  constexpr void operator()(Schedule& /*schedule*/, const Stage<>& /*stage*/) const {}
};

/// A step that needs its stage and nothing else.
template <std::invocable<const Stage<>&> Action>
constexpr auto loop_step(const Action& action) {
  return stage_step([action](Schedule& /*schedule*/, const Stage<>& stage) { action(stage); });
}

}  // namespace detail

namespace steps {

template <class First, class Second>
constexpr auto operator|(const StageStep<First>& first, const StageStep<Second>& second) {
  return detail::stage_step([=](Schedule& schedule, const Stage<>& stage) {
    first.action(schedule, stage);
    second.action(schedule, stage);
  });
}

template <class First, class Second>
constexpr auto operator|(const PlanStep<First>& first, const PlanStep<Second>& second) {
  return detail::plan_step([=](Schedule& schedule) {
    first(schedule);
    second(schedule);
  });
}

template <detail::ReflectsAsArgument... Arguments>
constexpr auto args(const Arguments&... arguments) {
  return detail::plan_step([=](Schedule& schedule) { schedule.args(arguments...); });
}

/// Applies `step` to the stage that computes `tensor`.
template <detail::Reflects Tensor, class Action>
constexpr auto on(const Tensor& tensor, const StageStep<Action>& step) {
  return detail::plan_step([=](Schedule& schedule) { step.action(schedule, schedule[tensor]); });
}

template <class Factor>
  requires std::integral<Factor> || std::same_as<Factor, detail::Parts> || Expression<Factor>
constexpr auto split(const detail::LoopChoice& loop, Factor factor, const Label& outer,
                     const Label& inner, Tail tail = Tail::guard) {
  return detail::loop_step([=](const Stage<>& stage) {
    const detail::LoopRef whole = loop.in(stage);
    const auto made = stage.split(whole, factor, tail);
    stage.rename({made[0], whole.where()}, outer.loop_name());
    stage.rename({made[1], whole.where()}, inner.loop_name());
  });
}

constexpr auto tile(const detail::LoopChoice& i, const detail::LoopChoice& j, std::int64_t i_factor,
                    std::int64_t j_factor, const Label& io, const Label& jo, const Label& ii,
                    const Label& ji, Tail tail = Tail::guard) {
  return detail::loop_step([=](const Stage<>& stage) {
    const detail::LoopRef rows = i.in(stage);
    const auto made = stage.tile(rows, j.in(stage), i_factor, j_factor, tail);
    std::size_t position = 0;
    for (const Label* name : {&io, &jo, &ii, &ji}) {
      stage.rename({made[position++], rows.where()}, name->loop_name());
    }
  });
}

constexpr auto fuse(const detail::LoopChoice& outer, const detail::LoopChoice& inner,
                    const Label& fused) {
  return detail::loop_step([=](const Stage<>& stage) {
    const detail::LoopRef first = outer.in(stage);
    stage.rename({stage.fuse(first, inner.in(stage)), first.where()}, fused.loop_name());
  });
}

template <std::convertible_to<detail::LoopChoice>... Loops>
constexpr auto reorder(const detail::LoopChoice& outermost, const Loops&... others) {
  return detail::loop_step([=](const Stage<>& stage) {
    stage.reorder(outermost.in(stage), detail::LoopChoice(others).in(stage)...);
  });
}

constexpr auto rename(const detail::LoopChoice& loop, const Label& name) {
  return detail::loop_step(
      [=](const Stage<>& stage) { stage.rename(loop.in(stage), name.loop_name()); });
}

constexpr auto bind(gpu::Index index,
                    detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::loop_step([=](const Stage<>& stage) { stage.bind(index, where); });
}

/// `for_copy` schedules the stage that copies.
template <detail::Reflects Tensor, class Action = detail::NoAction>
constexpr auto cache_read(const Tensor& source, const StageStep<Action>& for_copy = {},
                          detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::stage_step([=](Schedule& schedule, const Stage<>& stage) {
    for_copy.action(schedule, stage.cache_read(source, where));
  });
}

template <detail::Reflects Tensor, std::size_t Rank, class Action = detail::NoAction>
constexpr auto cache_read(const Tensor& source, const Layout<Rank>& arrangement,
                          const StageStep<Action>& for_copy = {},
                          detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::stage_step([=](Schedule& schedule, const Stage<>& stage) {
    for_copy.action(schedule, stage.cache_read(source, arrangement, where));
  });
}

constexpr auto cache_write(detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::loop_step([=](const Stage<>& stage) { stage.cache_write(where); });
}

/// `for_partial` schedules the new stage.
template <class Action = detail::NoAction>
constexpr auto rfactor(const detail::LoopChoice& loop, int position = 0,
                       const StageStep<Action>& for_partial = {}) {
  return detail::stage_step([=](Schedule& schedule, const Stage<>& stage) {
    for_partial.action(schedule, stage.rfactor(loop.in(stage), position));
  });
}

/// `for_merged` schedules the new stage that merges the tiles of keys.
template <class Action = detail::NoAction>
constexpr auto online_softmax(std::int64_t queries, std::int64_t keys,
                              const StageStep<Action>& for_merged = {},
                              detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::stage_step([=](Schedule& schedule, const Stage<>& stage) {
    for_merged.action(schedule, stage.online_softmax(queries, keys, where));
  });
}

// The other steps are made from the table of primitives, whose rows choose among these signatures.
// Each takes what the method of its name takes, and keeps a copy of that.
// NOLINTBEGIN(bugprone-macro-parentheses): a name cannot be in parentheses.
#define WEFT_STEP_by_hand(name)

#define WEFT_STEP_on_stage(name)                                                       \
  constexpr auto name(detail::SourceLocation where = detail::SourceLocation::here()) { \
    return detail::loop_step([=](const Stage<>& stage) { stage.name(where); });        \
  }

#define WEFT_STEP_with_value(name)                                                     \
  template <std::copy_constructible Value>                                             \
    requires requires(Stage<> stage, Value value) { stage.name(value); }               \
  constexpr auto name(Value value,                                                     \
                      detail::SourceLocation where = detail::SourceLocation::here()) { \
    return detail::loop_step([=](const Stage<>& stage) { stage.name(value, where); }); \
  }

#define WEFT_STEP_on_loop(name)                                                                    \
  template <std::copy_constructible... Values>                                                     \
    requires requires(Stage<> stage, Axis loop, Values... values) { stage.name(loop, values...); } \
  constexpr auto name(const detail::LoopChoice& loop, Values... values) {                          \
    return detail::loop_step(                                                                      \
        [=](const Stage<>& stage) { stage.name(loop.in(stage), values...); });                     \
  }

#define WEFT_STEP_on_tensor(name)                                                               \
  template <detail::Reflects Tensor, std::copy_constructible... Values>                         \
    requires requires(Stage<> stage, Tensor tensor, Axis loop, Values... values) {              \
      stage.name(tensor, loop, values...);                                                      \
    }                                                                                           \
  constexpr auto name(const Tensor& tensor, const detail::LoopChoice& loop, Values... values) { \
    return detail::loop_step(                                                                   \
        [=](const Stage<>& stage) { stage.name(tensor, loop.in(stage), values...); });          \
  }

/// `loop` is a loop of `host`.
#define WEFT_STEP_at_host(name)                                               \
  template <detail::Reflects Tensor>                                          \
  constexpr auto name(const Tensor& host, const detail::LoopChoice& loop) {   \
    return detail::stage_step([=](Schedule& schedule, const Stage<>& stage) { \
      const Stage<> target = schedule[host];                                  \
      stage.name(target, loop.in(target));                                    \
    });                                                                       \
  }

#define WEFT_STEP(name, function, signature, ...) WEFT_STEP_##signature(name)
WEFT_PRIMITIVES(WEFT_STEP)
// NOLINTEND(bugprone-macro-parentheses)
#undef WEFT_STEP
#undef WEFT_STEP_by_hand
#undef WEFT_STEP_on_stage
#undef WEFT_STEP_with_value
#undef WEFT_STEP_on_loop
#undef WEFT_STEP_on_tensor
#undef WEFT_STEP_at_host

}  // namespace steps
}  // namespace weft
