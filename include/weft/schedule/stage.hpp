// `s[tensor]`: the schedule primitives, as users call them.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include <weft/schedule/intrinsic.hpp>
#include <weft/schedule/stage_base.hpp>

namespace weft {
namespace detail {

/// Gives a user's function the axes of a stage. The typed front end defines it for known ranks.
template <std::size_t Rank>
struct OnAxes;

template <>
struct OnAxes<dynamic_rank> {
  template <std::invocable<const List<te::Value>&> Function>
  static constexpr ExprId reflect(Graph& graph, OperationId id, const Function& function) {
    List<te::Value> axes;
    for (const VarId axis : graph[id].axes) {
      axes.push_back(Untyped::value(graph, graph.program.use(axis)));
    }
    return Untyped::expr(graph, function(std::as_const(axes)));
  }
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

  /// Catches Halide's form, which splits too.
  template <std::integral Factor>
  constexpr Stage vectorize(LoopRef /*loop*/, Factor /*factor*/) const {
    static_assert(
        detail::never<Factor>,
        "weft: vectorize takes no factor; write auto [outer, inner] = split(loop, factor), "
        "and then vectorize(inner)");
    return *this;
  }

  /// Repeats the body for each iteration. The extent must have a constant bound.
  constexpr Stage unroll(LoopRef loop) const {
    return then({.primitive = Primitive::unroll}, {loop});
  }

  /// Runs the iterations in parallel, on several threads.
  constexpr Stage parallel(LoopRef loop) const {
    return then({.primitive = Primitive::parallel}, {loop});
  }

  /// Gives each iteration to a block or a thread of a GPU. On a CPU, the loop stays serial.
  constexpr Stage bind(LoopRef loop, gpu::Index index) const {
    return then({.primitive = Primitive::bind, .factors = {static_cast<int>(index)}}, {loop});
  }

  /// Runs the stage on a GPU with no loop bound to `index`, as one that has no loops must.
  constexpr Stage bind(gpu::Index index, Where where = Where::here()) const {
    return then(
        {.primitive = Primitive::bind, .factors = {static_cast<int>(index)}, .where = where});
  }

  /// Gives a loop the name by which errors and labels know it.
  constexpr Stage rename(LoopRef loop, const Name& name) const {
    return then({.primitive = Primitive::rename, .text = {name.view()}}, {loop});
  }

  /// Computes, in each iteration of `host`'s `loop`, just the part that the iteration needs.
  /// `host` is a stage or a tensor.
  template <detail::Reflects Host>
  constexpr Stage compute_at(const Host& host, LoopRef loop) const {
    return then({.primitive = Primitive::compute_at, .other = adopted(host)}, {loop});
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

  /// Makes `loop`, which reduces, a dimension of a new stage that reduces over the other such
  /// loops. That goes at `position` among the dimensions. Returns the new stage, which this one now
  /// reduces.
  constexpr Stage<Rank == dynamic_rank ? Rank : Rank + 1> rfactor(LoopRef loop,
                                                                  int position = 0) const {
    return {state(), run({.primitive = Primitive::rfactor, .factors = {position}}, {loop}).stage};
  }

  /// Makes attention take its keys in one pass, in tiles of these sizes. Returns the new stage that
  /// merges the tiles of keys, which this one then copies.
  constexpr Stage online_softmax(std::int64_t queries, std::int64_t keys,
                                 Where where = Where::here()) const {
    const detail::Call call{
        .primitive = Primitive::online_softmax, .factors = {queries, keys}, .where = where};
    return {state(), run(call).stage};
  }

  /// Keeps the stage's memory at `host`'s `loop`, outside the loop where it is computed. If the
  /// region moves forwards with that loop, each iteration computes only what is new.
  template <detail::Reflects Host>
  constexpr Stage store_at(const Host& host, LoopRef loop) const {
    return then({.primitive = Primitive::store_at, .other = adopted(host)}, {loop});
  }

  /// As above, outside all loops.
  constexpr Stage store_root(Where where = Where::here()) const {
    return then({.primitive = Primitive::store_root, .where = where});
  }

  /// Computes the stage one iteration ahead of its host's loop, into one of two buffers.
  constexpr Stage double_buffer(Where where = Where::here()) const {
    return then({.primitive = Primitive::double_buffer, .where = where});
  }

  constexpr Stage set_scope(MemoryScope scope, Where where = Where::here()) const {
    return then(
        {.primitive = Primitive::set_scope, .factors = {static_cast<int>(scope)}, .where = where});
  }

  /// Pads the stride of `dimension`, an axis of the tensor, to `offset` more than a multiple of
  /// `factor`.
  constexpr Stage storage_align(LoopRef dimension, std::int64_t factor, std::int64_t offset) const {
    return then({.primitive = Primitive::storage_align, .factors = {factor, offset}}, {dimension});
  }

  /// Arranges the stage's memory, and leaves its loops and its readers as they are.
  constexpr Stage transform_layout(const List<LayoutPart>& parts,
                                   Where where = Where::here()) const {
    detail::Call call{.primitive = Primitive::transform_layout, .where = where};
    call.layout.append(parts.begin(), parts.size());
    return then(std::move(call));
  }

  template <std::size_t Parts>
  constexpr Stage transform_layout(const Layout<Parts>& arrangement,
                                   Where where = Where::here()) const {
    return transform_layout(List<LayoutPart>(arrangement), where);
  }

  /// In each iteration of `loop`, asks for what the one `distance` later will read of `tensor`.
  template <detail::Reflects Source>
  constexpr Stage prefetch(const Source& tensor, LoopRef loop, std::int64_t distance = 1) const {
    return then({.primitive = Primitive::prefetch, .factors = {distance}, .other = adopted(tensor)},
                {loop});
  }

  /// In each iteration of `loop`, asks for what it reads of `tensor`, but `distance` further along
  /// `dimension`. The next row can so arrive while this one is worked on.
  template <detail::Reflects Source>
  constexpr Stage prefetch_along(const Source& tensor, LoopRef loop, int dimension,
                                 std::int64_t distance = 1) const {
    return then({.primitive = Primitive::prefetch_along,
                 .factors = {dimension, distance},
                 .other = adopted(tensor)},
                {loop});
  }

  /// Lets the stage's vector stores bypass the caches.
  constexpr Stage non_temporal(Where where = Where::here()) const {
    return then({.primitive = Primitive::non_temporal, .where = where});
  }

  /// Likewise, but only in the calls at which `condition` holds.
  template <detail::ReflectsAsExpression Condition>
  constexpr Stage non_temporal_if(const Condition& condition, Where where = Where::here()) const {
    return then({.primitive = Primitive::non_temporal_if,
                 .expression = condition.reflect_value(state()),
                 .where = where});
  }

  /// Computes only the elements at which `predicate` holds; no other may be read. It takes the axes
  /// as the function of a `compute` does, and as a list where the rank is not in the type.
  template <class Predicate>
  constexpr Stage set_store_predicate(const Predicate& predicate,
                                      Where where = Where::here()) const {
    const detail::ExprId condition = detail::OnAxes<Rank>::reflect(state(), id(), predicate);
    return then(
        {.primitive = Primitive::set_store_predicate, .expression = condition, .where = where});
  }

  /// Puts a note on `loop`, for lowering or for a user's pass.
  constexpr Stage pragma(LoopRef loop, const Name& name, std::int64_t value = 1) const {
    return then({.primitive = Primitive::pragma, .factors = {value}, .text = {name.view()}},
                {loop});
  }

  /// Replaces `loop` and those inside it by a call of `intrinsic`.
  template <detail::DeclaresIntrinsic Intrinsic>
  constexpr Stage tensorize(LoopRef loop, const Intrinsic& intrinsic) const {
    return then({.primitive = Primitive::tensorize, .text = intrinsic.declare(state())}, {loop});
  }

  /// As above, with an intrinsic that has been declared, or with `gpu::tensor_cores`.
  constexpr Stage tensorize(LoopRef loop, const Name& intrinsic) const {
    return then({.primitive = Primitive::tensorize, .text = {intrinsic.view()}}, {loop});
  }

  /// Adds a second copy of the stage's loops, simplified for the calls at which `condition` holds.
  template <detail::ReflectsAsExpression Condition>
  constexpr Stage specialize(const Condition& condition, Where where = Where::here()) const {
    return then({.primitive = Primitive::specialize,
                 .expression = condition.reflect_value(state()),
                 .where = where});
  }

 private:
  template <detail::Reflects Tensor>
  constexpr detail::OperationId adopted(const Tensor& tensor) const {
    const detail::OperationId other = tensor.reflect(state());
    state().adopt_new_operations();
    return other;
  }

  constexpr Stage then(detail::Call call, std::initializer_list<LoopRef> loops = {}) const {
    run(std::move(call), loops);
    return *this;
  }
};

}  // namespace weft
