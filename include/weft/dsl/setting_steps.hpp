// The steps for layouts, predicates, pragmas, intrinsics and specialization.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/dsl/steps.hpp>

namespace weft::steps {

template <std::size_t Rank>
constexpr auto transform_layout(const Layout<Rank>& arrangement,
                                detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::loop_step(
      [=](const Stage<>& stage) { stage.transform_layout(arrangement, where); });
}

template <Expression Condition>
constexpr auto non_temporal_if(const Condition& condition,
                               detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::loop_step([=](const Stage<>& stage) { stage.non_temporal_if(condition, where); });
}

/// `predicate` takes the axes as one list.
template <std::invocable<const List<te::Value>&> Predicate>
constexpr auto set_store_predicate(const Predicate& predicate,
                                   detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::loop_step(
      [=](const Stage<>& stage) { stage.set_store_predicate(predicate, where); });
}

constexpr auto pragma(const detail::LoopChoice& loop, const Name& name, std::int64_t value = 1) {
  return detail::loop_step(
      [=](const Stage<>& stage) { stage.pragma(loop.in(stage), name, value); });
}

template <detail::DeclaresIntrinsic Intrinsic>
constexpr auto tensorize(const detail::LoopChoice& loop, const Intrinsic& intrinsic) {
  return detail::loop_step(
      [=](const Stage<>& stage) { stage.tensorize(loop.in(stage), intrinsic); });
}

constexpr auto tensorize(const detail::LoopChoice& loop, const Name& intrinsic) {
  return detail::loop_step(
      [=](const Stage<>& stage) { stage.tensorize(loop.in(stage), intrinsic); });
}

/// For a stage.
template <Expression Condition>
constexpr auto specialize(const Condition& condition,
                          detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::loop_step([=](const Stage<>& stage) { stage.specialize(condition, where); });
}

/// For the whole schedule.
template <Expression Condition, class Action>
constexpr auto specialize(const Condition& condition, const PlanStep<Action>& step,
                          detail::SourceLocation where = detail::SourceLocation::here()) {
  return detail::plan_step(
      [=](Schedule& schedule) { schedule.specialize(condition, [&] { step(schedule); }, where); });
}

}  // namespace weft::steps
