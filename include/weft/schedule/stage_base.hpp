// The part of a stage handle that does not depend on its rank.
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
#include <weft/support/precompiled.hpp>
#include <weft/te/tensor.hpp>

namespace weft::tune {
class Knobs;
}

namespace weft::detail {

class StageBase {
 public:
  constexpr StageBase() = default;
  constexpr StageBase(ScheduleState& state, OperationId id) : state_(&state), id_(id) {}

  constexpr OperationId reflect(Graph& /*graph*/) const { return id_; }

  /// The name of the stage's tensor.
  constexpr Name name() const { return (*state_)[id_].name.view(); }

  /// The rank of the stage's tensor.
  constexpr int dimensions() const { return state_->program[state_->output(id_, 0)].shape.size(); }

  /// Whether nothing computes the tensor: it is an input, or the state of a scan.
  constexpr bool is_placeholder() const {
    const OperationKind kind = (*state_)[id_].kind;
    return kind == OperationKind::placeholder || kind == OperationKind::state;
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
  constexpr std::array<Axis, 2> split(LoopRef loop, std::int64_t factor,
                                      Tail tail = Tail::guard) const {
    return halves(run({.primitive = Primitive::split, .factors = {factor}, .tail = tail}, {loop}));
  }

  /// As above, by an expression in dims. Where that is below 1, it counts as 1.
  template <ReflectsAsExpression Factor>
  constexpr std::array<Axis, 2> split(LoopRef loop, const Factor& factor,
                                      Tail tail = Tail::guard) const {
    return halves(run({.primitive = Primitive::split_by_value,
                       .tail = tail,
                       .expression = factor.reflect_value(*state_)},
                      {loop}));
  }

  /// Returns `[outer, inner]`, where `outer` counts to `parts.count`.
  constexpr std::array<Axis, 2> split(LoopRef loop, Parts parts, Tail tail = Tail::guard) const {
    return halves(
        run({.primitive = Primitive::split_into_parts, .factors = {parts.count}, .tail = tail},
            {loop}));
  }

  /// Returns `[io, jo, ii, ji]`, and puts the loops in that order.
  constexpr std::array<Axis, 4> tile(LoopRef i, LoopRef j, std::int64_t i_factor,
                                     std::int64_t j_factor, Tail tail = Tail::guard) const {
    const Outcome made =
        run({.primitive = Primitive::tile, .factors = {i_factor, j_factor}, .tail = tail}, {i, j});
    return {Axis(made.loops[0]), Axis(made.loops[1]), Axis(made.loops[2]), Axis(made.loops[3])};
  }

  /// Makes one loop of `outer` and the loop directly inside it.
  constexpr Axis fuse(LoopRef outer, LoopRef inner) const {
    return Axis(run({.primitive = Primitive::fuse}, {outer, inner}).loops[0]);
  }

 protected:
  friend class tune::Knobs;

  constexpr ScheduleState& state() const { return *state_; }
  constexpr OperationId id() const { return id_; }
  static constexpr AxisId id_of(Axis loop) { return loop.id_; }

  constexpr Outcome run(Call call, std::initializer_list<LoopRef> loops = {}) const {
    call.stage = id_;
    for (const LoopRef& loop : loops) {
      call.where = call.loops.empty() ? loop.where() : call.where;
      call.loops.push_back(
          precompiled<&LoopRef::resolve>(loop, *state_, call.owner(), call.primitive, call.where));
    }
    return precompiled<apply_call>(*state_, std::move(call));
  }

  /// With no `parts`, the copy has the layout of its source.
  constexpr OperationId copy_of(OperationId source, const LayoutPart* parts, int count,
                                SourceLocation where) const {
    state_->adopt_new_operations();
    Call call{.primitive = Primitive::cache_read, .other = source, .where = where};
    call.layout.append(parts, count);
    for (int i = 0; count == 0 && i < StageBase(*state_, source).dimensions(); ++i) {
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
  static constexpr std::array<Axis, 2> halves(const Outcome& made) {
    return {Axis(made.loops[0]), Axis(made.loops[1])};
  }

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

}  // namespace weft::detail
