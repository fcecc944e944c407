// `s[tensor]`: the schedule primitives, as users call them.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include <weft/schedule/apply.hpp>
#include <weft/schedule/axis.hpp>
#include <weft/schedule/layout.hpp>
#include <weft/support/list.hpp>
#include <weft/te/tensor.hpp>

namespace weft {
namespace detail {

/// The part of a stage handle that does not depend on its rank.
class StageBase {
 public:
  constexpr StageBase() = default;
  constexpr StageBase(ScheduleState& state, OperationId id) : state_(&state), id_(id) {}

  constexpr OperationId reflect(Graph& /*graph*/) const { return id_; }

  /// The name of the stage's tensor.
  constexpr Name name() const { return (*state_)[id_].name.view(); }

  /// The rank of the stage's tensor.
  constexpr int dimensions() const { return (*state_)[id_].shape.size(); }

  /// Whether the caller supplies the tensor.
  constexpr bool is_placeholder() const {
    return (*state_)[id_].kind == OperationKind::placeholder;
  }

  /// The loops as they are now, outermost first.
  constexpr List<Axis> loops() const {
    List<Axis> current;
    for (const AxisId loop : state_->stage(id_).loops) {
      current.push_back(Axis(loop));
    }
    return current;
  }

  /// Whether `loop` runs over a reduction.
  constexpr bool reduces(Axis loop) const {
    return exists(*state_, loop.id_) && state_->axes[loop.id_].reduces;
  }

  /// The loop over dimension `position` of the tensor, as it was before any split.
  constexpr Axis axis(int position, SourceLocation where = SourceLocation::here()) const {
    return pick(state_->stage(id_).axes, position, "axis", where);
  }

  /// The loop over the reduction's axis number `position`.
  constexpr Axis reduce_axis(int position, SourceLocation where = SourceLocation::here()) const {
    return pick(state_->stage(id_).reduce_axes, position, "reduce_axis", where);
  }

  /// Returns `[outer, inner]`, where `inner` counts to `factor`. Any extent works.
  constexpr std::array<Axis, 2> split(LoopRef loop, std::int64_t factor) const {
    const Outcome made = run({.primitive = Primitive::split, .factors = {factor}}, {loop});
    return {Axis(made.loops[0]), Axis(made.loops[1])};
  }

  /// Returns `[outer, inner]`, where `outer` counts to `parts.count`.
  constexpr std::array<Axis, 2> split(LoopRef loop, Parts parts) const {
    const Outcome made =
        run({.primitive = Primitive::split_into_parts, .factors = {parts.count}}, {loop});
    return {Axis(made.loops[0]), Axis(made.loops[1])};
  }

  /// Returns `[io, jo, ii, ji]`, and puts the loops in that order.
  constexpr std::array<Axis, 4> tile(LoopRef i, LoopRef j, std::int64_t i_factor,
                                     std::int64_t j_factor) const {
    const Outcome made =
        run({.primitive = Primitive::tile, .factors = {i_factor, j_factor}}, {i, j});
    return {Axis(made.loops[0]), Axis(made.loops[1]), Axis(made.loops[2]), Axis(made.loops[3])};
  }

  /// Makes one loop of `outer` and the loop directly inside it.
  constexpr Axis fuse(LoopRef outer, LoopRef inner) const {
    return Axis(run({.primitive = Primitive::fuse}, {outer, inner}).loops[0]);
  }

 protected:
  constexpr ScheduleState& state() const { return *state_; }
  constexpr OperationId id() const { return id_; }
  static constexpr AxisId id_of(Axis loop) { return loop.id_; }

  constexpr Outcome run(Call call, std::initializer_list<LoopRef> loops = {}) const {
    call.stage = id_;
    for (const LoopRef& loop : loops) {
      call.where = call.loops.empty() ? loop.where() : call.where;
      call.loops.push_back(loop.resolve(*state_, call.owner(), call.primitive, call.where));
    }
    return apply_call(*state_, std::move(call));
  }

  /// With no `parts`, the copy has the layout of its source.
  constexpr OperationId copy_of(OperationId source, const LayoutPart* parts, int count,
                                SourceLocation where) const {
    state_->adopt_new_operations();
    Call call{.primitive = Primitive::cache_read, .other = source, .where = where};
    call.layout.append(parts, count);
    for (int i = 0; count == 0 && i < (*state_)[source].shape.size(); ++i) {
      call.layout.push_back(i);
    }
    return run(std::move(call)).stage;
  }

  constexpr void check_rank(std::size_t rank, SourceLocation where) const {
    const Operation& operation = (*state_)[id_];
    if (static_cast<std::size_t>(operation.shape.size()) != rank) {
      state_->program.fail({"axes<", rank, ">() on ", operation.name, ": it has rank ",
                            operation.shape.size(), "; ask for that many axes"},
                           where);
    }
  }

 private:
  constexpr Axis pick(const Vector<AxisId>& axes, int position, const char* call,
                      SourceLocation where) const {
    if (position >= 0 && position < axes.size()) {
      return Axis(axes[position]);
    }
    const Operation& operation = (*state_)[id_];
    Text cause{"it has ", axes.size(), " such axes; count them from 0"};
    if (operation.kind == OperationKind::placeholder) {
      cause = {"a placeholder has no loops; schedule a stage that reads it"};
    }
    state_->program.fail({call, "(", position, ") on ", operation.name, ": ", cause}, where);
    return {};
  }

  ScheduleState* state_ = nullptr;
  OperationId id_ = OperationId::none;
};

}  // namespace detail

/// A handle to one stage of a schedule, cheap to copy. Primitives that make no loops return the
/// handle, so that calls chain.
template <std::size_t Rank = dynamic_rank>
class Stage : public detail::StageBase {
  using LoopRef = detail::LoopRef;
  using Primitive = detail::Primitive;
  using Where = detail::SourceLocation;

 public:
  static constexpr std::size_t rank = Rank;

  using StageBase::StageBase;

  /// Forgets the rank.
  template <std::size_t Known>
    requires(Rank == dynamic_rank)
  constexpr Stage(const Stage<Known>& stage)  // NOLINT(google-explicit-constructor)
      : StageBase(stage) {}

  /// One loop for each dimension of the tensor.
  template <std::size_t Count = Rank>
    requires(Count != dynamic_rank)
  constexpr std::array<Axis, Count> axes(Where where = Where::here()) const {
    check_rank(Count, where);
    std::array<Axis, Count> loops{};
    int position = 0;
    for (Axis& loop : loops) {
      loop = axis(position++, where);
    }
    return loops;
  }

  /// The stages that this one reads directly, copies made by `cache_read` included.
  constexpr List<Stage<>> inputs() const {
    List<Stage<>> stages;
    for (const detail::OperationId input : state().stage(id()).formula.inputs) {
      stages.push_back({state(), input});
    }
    return stages;
  }

  /// Puts the given loops in this order, outermost first. The others keep their places.
  template <std::convertible_to<LoopRef>... Loops>
  constexpr Stage reorder(LoopRef outermost, const Loops&... others) const {
    return then({.primitive = Primitive::reorder}, {outermost, others...});
  }

  constexpr Stage reorder(const List<Axis>& order, Where where = Where::here()) const {
    detail::Call call{.primitive = Primitive::reorder, .where = where};
    for (const Axis loop : order) {
      call.loops.push_back(id_of(loop));
    }
    return then(std::move(call));
  }

  /// Runs the iterations in the lanes of vectors.
  constexpr Stage vectorize(LoopRef loop) const {
    return then({.primitive = Primitive::vectorize}, {loop});
  }

  /// Repeats the body for each iteration. The extent must have a constant bound.
  constexpr Stage unroll(LoopRef loop) const {
    return then({.primitive = Primitive::unroll}, {loop});
  }

  /// Shares the iterations among threads.
  constexpr Stage parallel(LoopRef loop) const {
    return then({.primitive = Primitive::parallel}, {loop});
  }

  /// Gives a loop the name by which errors and labels know it.
  constexpr Stage rename(LoopRef loop, const Name& name) const {
    return then({.primitive = Primitive::rename, .text = {name.view()}}, {loop});
  }

  /// Computes, in each iteration of `host`'s `loop`, just the part that the iteration needs.
  /// `host` is a stage or a tensor.
  template <detail::Reflects Host>
  constexpr Stage compute_at(const Host& host, LoopRef loop) const {
    const detail::OperationId other = host.reflect(state());
    state().adopt_new_operations();
    return then({.primitive = Primitive::compute_at, .other = other}, {loop});
  }

  /// Substitutes the definition into its consumers.
  constexpr Stage compute_inline(Where where = Where::here()) const {
    return then({.primitive = Primitive::compute_inline, .where = where});
  }

  /// Computes the stage once, before its consumers. This is the default.
  constexpr Stage compute_root(Where where = Where::here()) const {
    return then({.primitive = Primitive::compute_root, .where = where});
  }

  /// Makes this stage read `source` through a copy, and returns the stage that copies.
  template <detail::Reflects Source>
  constexpr Stage<Source::rank> cache_read(const Source& source,
                                           Where where = Where::here()) const {
    return {state(), copy_of(source.reflect(state()), nullptr, 0, where)};
  }

  /// As above, with the copy arranged by `arrangement`.
  template <detail::Reflects Source, std::size_t CopyRank>
  constexpr Stage<CopyRank> cache_read(const Source& source, const Layout<CopyRank>& arrangement,
                                       Where where = Where::here()) const {
    return {state(), copy_of(source.reflect(state()), &arrangement.parts[0], CopyRank, where)};
  }

  /// As above, for a layout whose rank is chosen at run time.
  template <detail::Reflects Source>
  constexpr Stage<> cache_read(const Source& source, const List<LayoutPart>& parts,
                               Where where = Where::here()) const {
    return {state(), copy_of(source.reflect(state()), parts.begin(), parts.size(), where)};
  }

  /// In each iteration of `loop`, computes into a private tile and then writes the tile out.
  constexpr Stage cache_write(LoopRef loop) const {
    return then({.primitive = Primitive::cache_write}, {loop});
  }

  /// As above, with one tile for all of the stage's loops.
  constexpr Stage cache_write(Where where = Where::here()) const {
    return then({.primitive = Primitive::cache_write, .where = where});
  }

 private:
  constexpr Stage then(detail::Call call, std::initializer_list<LoopRef> loops = {}) const {
    run(std::move(call), loops);
    return *this;
  }
};

}  // namespace weft
