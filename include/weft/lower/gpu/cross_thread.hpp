// Cross-thread reduction: merges the partial results of the threads that a reduction loop is bound
// to. Within a warp, it is a tree of shuffles:
//
//   thread_x k < 32: acc += A[k]    →    acc = A[thread_x]
//                                        for d in 1, 2, 4, 8, 16:
//                                          other = shuffle(acc, lane + d)
//                                          if lane + d < 32: acc += other
//
// Results of different warps then meet in shared memory, as do those of threads that are not
// numbered consecutively. This regroups the terms, so `bind` refuses it for a fold.
#pragma once

#include <cstdint>

#include <weft/isa/mma.hpp>
#include <weft/lower/nest/grid.hpp>
#include <weft/lower/nest/markers.hpp>
#include <weft/lower/nest/store_all.hpp>
#include <weft/te/opaque.hpp>

namespace weft::detail {

/// A group is the threads that differ only along the `crossed` indices, to which the reduction is
/// bound. Its first thread gets the result.
class CrossThreadReduction {
 public:
  /// `accumulators` hold each thread's partial results.
  constexpr CrossThreadReduction(Program& program, const Operation& operation, const Grid& grid,
                                 const Vector<LoopKind>& crossed,
                                 const Vector<ExprId>& accumulators)
      : program_(program),
        operation_(operation),
        grid_(grid),
        crossed_(crossed),
        accumulators_(accumulators),
        thread_(grid.number_from(program, LoopKind::thread_x)),
        threads_(grid.threads_from(program, LoopKind::thread_x)) {
    bool has_gap = false;
    for (const LoopKind kind : thread_kinds) {
      if (const std::int64_t count = grid.threads(program, kind); count > 1) {
        is_consecutive_ = is_consecutive_ && !(has_gap && crossed.contains(kind));
        has_gap = has_gap || !crossed.contains(kind);
        group_ *= crossed.contains(kind) ? count : 1;
      }
    }
  }

  constexpr StmtId run() {
    if (group_ == 1) {
      return StmtId::none;
    }
    if (!is_consecutive_) {
      return through_memory();
    }
    const StmtId shuffles = within_warps();
    if (warp_size % group_ == 0 || threads_ <= warp_size) {
      return shuffles;
    }
    return program_.block({shuffles, across_warps()});
  }

 private:
  constexpr ExprId thread_modulo(std::int64_t count) {
    return binary(program_, Op::floor_mod, thread_, program_.index(count));
  }

  constexpr VarId counter(const char* name, std::int64_t first, std::int64_t last) {
    return program_.add_var(
        {.name = {name}, .min = program_.index(first), .max = program_.index(last)});
  }

  /// One for each accumulator.
  constexpr Vector<BufferId> buffers(const char* suffix, std::int64_t size, Storage storage) {
    Vector<BufferId> made;
    for (const ExprId accumulator : accumulators_) {
      made.push_back(program_.add_buffer({.name = {operation_.name, suffix},
                                          .type = program_[accumulator].type,
                                          .storage = storage,
                                          .shape = {program_.index(size)},
                                          .extents = {program_.index(size)}}));
    }
    return made;
  }

  constexpr Vector<ExprId> elements(const Vector<BufferId>& buffers, ExprId index) {
    Vector<ExprId> all;
    for (const BufferId buffer : buffers) {
      all.push_back(program_.load(buffer, {index}));
    }
    return all;
  }

  constexpr StmtId merge(const Vector<ExprId>& terms) {
    return store_all(program_, accumulators_,
                     operation_.reducer.merge(program_, accumulators_, terms));
  }

  /// After the step of `distance`, a thread has merged the `2 * distance` from itself on, as far as
  /// its warp and its group go. One with no such partner reads its own lane.
  constexpr StmtId within_warps() {
    std::int64_t steps = 1;
    while (std::int64_t{1} << steps < lesser(group_, warp_size)) {
      ++steps;
    }
    const VarId step = counter("step", 0, steps - 1);
    const VarId distance = counter("distance", 1, std::int64_t{1} << (steps - 1));
    const auto stays_in = [&](std::int64_t count) {
      return less(program_, add(program_, thread_modulo(count), program_.use(distance)),
                  program_.index(count));
    };
    ExprId has_partner = stays_in(group_ % warp_size == 0 ? warp_size : group_);
    if (group_ % warp_size != 0 && warp_size % group_ != 0) {
      has_partner = both(program_, has_partner, stays_in(warp_size));
    }
    const ExprId lane = thread_modulo(warp_size);
    const ExprId source =
        choose(program_, has_partner, add(program_, lane, program_.use(distance)), lane);

    const Vector<BufferId> others = buffers(".other", 1, Storage::stack);
    const Vector<ExprId> received = elements(others, program_.index(0));
    Vector<StmtId> statements;
    for (int i = 0; i < accumulators_.size(); ++i) {
      statements.push_back(
          warp_call(program_, find_instruction(WarpOp::shuffle),
                    {view_argument(program_, received[i], {}, {}, StmtFlag::writes),
                     program_.statement(StmtKind::argument, {}, accumulators_[i]),
                     program_.statement(StmtKind::argument, {}, source)}));
    }
    statements.push_back(program_.branch(has_partner, merge(received)));

    const ExprId power = binary(program_, Op::shift_left, program_.constant(Type::int32, 1),
                                convert(program_, Type::int32, program_.use(step)));
    const StmtId body =
        program_.let(distance, convert(program_, Type::index, power), program_.block(statements));
    return program_.allocate(others,
                             program_.loop(LoopKind::unrolled, step, program_.index(steps), body));
  }

  /// The first thread of each warp writes its result, for the group that the warp begins in.
  constexpr StmtId across_warps() {
    const Vector<BufferId> parts =
        buffers(".warps", (threads_ + warp_size - 1) / warp_size, Storage::shared);
    const ExprId own = divide_down(program_, thread_, warp_size);
    const StmtId write = program_.branch(is_zero(thread_modulo(warp_size)),
                                         store_all(program_, elements(parts, own), accumulators_));

    const bool is_aligned = group_ % warp_size == 0;
    const std::int64_t in_later_warps = is_aligned ? group_ - warp_size : group_ - 1;  // At most
    const std::int64_t count = (in_later_warps + warp_size - 1) / warp_size;
    const VarId later = counter("warp", 0, count - 1);
    const ExprId other = plus(program_, add(program_, own, program_.use(later)), 1);
    const ExprId is_in_group =
        less(program_, affine(program_, other, warp_size, 0), plus(program_, thread_, group_));
    const StmtId read = program_.branch(is_aligned ? program_.boolean(true) : is_in_group,
                                        merge(elements(parts, other)));
    return exchange(parts, write,
                    program_.loop(LoopKind::serial, later, program_.index(count), read));
  }

  /// The threads of a group are not consecutive, so each writes its result to shared memory.
  constexpr StmtId through_memory() {
    const Vector<BufferId> parts = buffers(".threads", threads_, Storage::shared);
    const VarId later = counter("member", 0, group_ - 2);
    ExprId member = plus(program_, program_.use(later), 1);
    ExprId other = thread_;
    std::int64_t stride = 1;
    for (const LoopKind kind : thread_kinds) {
      const std::int64_t count = grid_.threads(program_, kind);
      if (crossed_.contains(kind)) {
        other = add_scaled(program_, other,
                           binary(program_, Op::floor_mod, member, program_.index(count)), stride);
        member = divide_down(program_, member, count);
      }
      stride *= count;
    }
    const StmtId read = program_.loop(LoopKind::serial, later, program_.index(group_ - 1),
                                      merge(elements(parts, other)));
    return exchange(parts, store_all(program_, elements(parts, thread_), accumulators_), read);
  }

  constexpr ExprId is_zero(ExprId index) { return equal(program_, index, program_.index(0)); }

  /// `write` puts partial results in `parts`, and then the first thread of each group runs
  /// `read`. The marker makes `place_barriers` put a barrier between the two.
  constexpr StmtId exchange(const Vector<BufferId>& parts, StmtId write, StmtId read) {
    for (const LoopKind kind : crossed_) {
      read = program_.branch(is_zero(Grid::value(program_, grid_[kind])), read);
    }
    return program_.allocate(
        parts, program_.block({mark(program_, together_marker, program_.index(0), write), read}));
  }

  Program& program_;
  const Operation& operation_;
  const Grid& grid_;
  const Vector<LoopKind>& crossed_;
  const Vector<ExprId>& accumulators_;
  ExprId thread_;
  std::int64_t threads_;
  std::int64_t group_ = 1;
  bool is_consecutive_ = true;  ///< The threads of a group have consecutive numbers.
};

}  // namespace weft::detail
