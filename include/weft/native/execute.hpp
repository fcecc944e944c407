// The walker's statements: one instantiation for each node of a frozen function.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/abi/executor.hpp>
#include <weft/abi/first_exception.hpp>
#include <weft/abi/shares.hpp>
#include <weft/native/call.hpp>
#include <weft/native/evaluate.hpp>
#include <weft/support/subnormals.hpp>

// As in evaluate.hpp. g++ blames the declaration of a buffer that it keeps in registers.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

WEFT_IEEE_BEGIN

namespace weft::detail::inline WEFT_ISA {

template <Code C, int Position>
struct BufferAt {
  static constexpr FrozenBuffer buffer = C::function.buffers[Position];
  static constexpr bool on_stack = buffer.storage == Storage::stack;
  static constexpr std::int64_t stack_size = on_stack ? C::function.exprs[buffer.place].bits() : 0;
  using T = Carried<buffer.type>;

  /// Left uninitialised. A buffer that is not on the stack never touches it.
  alignas(on_stack ? scratch_alignment : alignof(T)) T elements[stack_size > 0 ? stack_size : 1];

  WEFT_INLINE void bind(Frame<C>& frame) {
    if constexpr (on_stack) {
      frame.template at<buffer.slot>() = &elements[0];
    } else {
      constexpr Slot part =
          buffer.storage == Storage::workspace ? workspace_slot : task_workspace_slot;
      const std::byte* start = static_cast<std::byte*>(frame.template at<part>()) +
                               ExprAt<C, buffer.place>::evaluate(frame);
      frame.template at<buffer.slot>() = __builtin_assume_aligned(start, scratch_alignment);
    }
  }
};

template <class... Buffers>
struct Allocation : Buffers... {
  template <Code C>
  WEFT_INLINE void bind(Frame<C>& frame) {
    (Buffers::bind(frame), ...);
  }
};

/// Stops g++ from vectorizing the loop around it. ir/strided_groups.hpp says why.
template <bool is_needed>
WEFT_INLINE void keep_scalar_if() {
#ifndef __clang__
  if constexpr (is_needed) {
    __asm__ volatile("" ::);
  }
#endif
}

/// How many parts a statement spells out: its children, its buffers or its iterations.
template <Code C>
constexpr int part_count(int id) {
  const FrozenStmt& node = C::function.stmts[id];
  if (node.kind == StmtKind::loop) {
    return node.loop_kind == LoopKind::unrolled
               ? static_cast<int>(C::function.exprs[node.operand].bits())
               : 0;
  }
  return node.kind == StmtKind::allocate ? node.buffers.count : node.children.count;
}

template <Code C, int Id, class Parts = Positions<part_count<C>(Id)>>
struct StmtAt;

template <Code C, int Id>
struct StoreAt {
  static constexpr FrozenStmt node = C::function.stmts[Id];
  static constexpr FrozenExpr target = C::function.exprs[node.target];
  using Target = AccessAt<C, node.target>;
  using Value = ExprAt<C, node.operand>;

  WEFT_INLINE static void run(Frame<C>& frame) {
    if constexpr (target.lanes == 1) {
      *Target::address(frame) = Value::evaluate(frame);
    } else {
      using Vector = Simd<Carried<target.type>, target.lanes>;
      using Memory = VectorMemory<typename Vector::Stored, target.lanes>;
      if constexpr (target.operands.count == 2) {
        using Count = ExprAt<C, C::function.operand(node.target, 1)>;
        Memory::store(Target::address(frame), Count::evaluate(frame),
                      Vector::to_memory(Value::evaluate(frame)));
      } else if constexpr (node.flag() == StmtFlag::non_temporal) {
        Memory::stream(Target::address(frame), Vector::to_memory(Value::evaluate(frame)));
      } else {
        Vector::store(Target::address(frame), Value::evaluate(frame));
      }
    }
  }
};

/// A parallel loop as functions that tasks can call. Each task has its own part of the workspace.
template <Code C, int Id, class = Positions<C::function.stmts[Id].captures.count>>
class ParallelLoopAt;

template <Code C, int Id, int... Position>
class ParallelLoopAt<C, Id, std::integer_sequence<int, Position...>> {
  static constexpr FrozenStmt node = C::function.stmts[Id];
  static constexpr bool may_throw = C::function.callees.size > 0;

  template <int Index>
  using CaptureAt = Capture<C, node.captures.first + Index>;

  struct Closure : CaptureAt<Position>... {
    const Scheduler& scheduler;
    Shares shares;
    std::conditional_t<may_throw, FirstException, std::nullptr_t> failure{};
  };

 public:
  WEFT_INLINE static void run(Frame<C>& frame) {
    const auto& scheduler = *static_cast<const Scheduler*>(frame.template at<scheduler_slot>());
    const std::int64_t extent = ExprAt<C, node.operand>::evaluate(frame);
    if (extent > 0) {
      const Closure closure{{frame.template at<CaptureAt<Position>::slot>()}...,
                            scheduler,
                            Shares(extent, scheduler.tasks)};
      scheduler.execute(scheduler.executor, closure.shares.tasks(), Task(&run_task, &closure));
      if constexpr (may_throw) {
        closure.failure.rethrow();
      }
    }
  }

 private:
  static void run_task(const void* context, std::int64_t task) noexcept {
    const auto& closure = *static_cast<const Closure*>(context);
    const SubnormalsKept kept;
    closure.scheduler.work(
        closure.shares, task, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
          if constexpr (may_throw) {
            closure.failure.guard(&run_share, begin, end, scratch,
                                  static_cast<const CaptureAt<Position>&>(closure).value...);
          } else {
            run_share(begin, end, scratch,
                      static_cast<const CaptureAt<Position>&>(closure).value...);
          }
        });
  }

  WEFT_KERNEL static void run_share(std::int64_t begin, std::int64_t end, void* __restrict scratch,
                                    typename CaptureAt<Position>::Parameter... values) {
    Frame<C> frame{};
    ((frame.template at<CaptureAt<Position>::slot>() = values), ...);
    frame.template at<task_workspace_slot>() = scratch;
    for (std::int64_t i = begin; i < end; ++i) {
      keep_scalar_if<node.loads_strided_groups>();
      frame.template at<node.slot>() = i;
      StmtAt<C, C::function.child(Id, 0)>::run(frame);
    }
  }
};

template <Code C, int Id, int... Part>
struct StmtAt<C, Id, std::integer_sequence<int, Part...>> {
  static constexpr FrozenStmt node = C::function.stmts[Id];

  template <int Position>
  using Child = StmtAt<C, C::function.child(Id, Position)>;
  using Operand = ExprAt<C, node.operand>;

  WEFT_STATEMENT static void run([[maybe_unused]] Frame<C>& frame) {
    if constexpr (node.kind == StmtKind::block || node.kind == StmtKind::annotation) {
      (Child<Part>::run(frame), ...);
    } else if constexpr (node.is_seldom_taken) {
      if (__builtin_expect_with_probability(Operand::evaluate(frame), false, 0.999)) {
        Child<0>::run(frame);
      } else {
        Child<1>::run(frame);
      }
    } else if constexpr (node.kind == StmtKind::branch) {
      if (Operand::evaluate(frame)) {
        Child<0>::run(frame);
      } else {
        Child<1>::run(frame);
      }
    } else if constexpr (node.kind == StmtKind::let) {
      assign<C, node.operand, node.slot>(frame);
      Child<0>::run(frame);
    } else if constexpr (node.kind == StmtKind::allocate) {
      Allocation<BufferAt<C, node.buffers.first + Part>...> memory;
      memory.bind(frame);
      Child<0>::run(frame);
    } else if constexpr (node.kind == StmtKind::store) {
      StoreAt<C, Id>::run(frame);
    } else if constexpr (node.kind == StmtKind::call) {
      CallAt<C, Id>::run(frame, Positions<node.children.count>{});
    } else if constexpr (node.kind == StmtKind::prefetch) {
      __builtin_prefetch(AccessAt<C, node.target>::loose_address(frame));
    } else if constexpr (node.kind == StmtKind::fence) {
      fence_streams();
    } else if constexpr (node.loop_kind == LoopKind::unrolled) {
      std::int64_t& variable = frame.template at<node.slot>();
      ((variable = Part, Child<0>::run(frame)), ...);
    } else if constexpr (node.loop_kind == LoopKind::parallel) {
      ParallelLoopAt<C, Id>::run(frame);
    } else if constexpr (node.is_better_rolled) {
      constexpr std::int64_t end = C::function.exprs[node.operand].bits();
      WEFT_STAY_ROLLED
      for (std::int64_t i = 0; i < end; ++i) {
        keep_scalar_if<node.loads_strided_groups>();
        frame.template at<node.slot>() = i;
        Child<0>::run(frame);
      }
    } else {
      for (std::int64_t i = 0, end = Operand::evaluate(frame); i < end; ++i) {
        keep_scalar_if<node.loads_strided_groups>();
        frame.template at<node.slot>() = i;
        Child<0>::run(frame);
      }
    }
  }
};

/// A whole function's body, as one C++ function.
template <Code C, class = Positions<C::function.captures.count>>
class Body;

template <Code C, int... Position>
class Body<C, std::integer_sequence<int, Position...>> {
  template <int Index>
  using CaptureAt = Capture<C, C::function.captures.first + Index>;

 public:
  WEFT_INLINE static void run(Frame<C>& frame) {
    const SubnormalsKept kept;
    run_outlined(frame.template at<CaptureAt<Position>::slot>()...);
  }

 private:
  WEFT_KERNEL static void run_outlined(typename CaptureAt<Position>::Parameter... values) {
    Frame<C> frame{};
    ((frame.template at<CaptureAt<Position>::slot>() = values), ...);
    StmtAt<C, C::function.body>::run(frame);
  }
};

}  // namespace weft::detail::inline WEFT_ISA

WEFT_IEEE_END

#pragma GCC diagnostic pop
