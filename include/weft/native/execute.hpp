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

  template <class F>
  WEFT_INLINE auto bind([[maybe_unused]] const F& frame) {
    if constexpr (on_stack) {
      return slot<buffer.id>(&elements[0]);
    } else {
      constexpr Resource part =
          buffer.storage == Storage::workspace ? Resource::workspace : Resource::task_workspace;
      std::byte* start = lookup<part>(frame) + ExprAt<C, buffer.place>::evaluate(frame);
      return slot<buffer.id>(static_cast<T*>(__builtin_assume_aligned(start, scratch_alignment)));
    }
  }
};

template <class... Buffers>
struct Allocation : Buffers... {
  template <class F>
  WEFT_INLINE auto bind(const F& frame) {
    return extend(frame, Buffers::bind(frame)...);
  }
};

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

/// g++ optimises each function before it inlines it, and so works through a statement once for each
/// function around it. That is why `run` calls its children itself.
template <Code C, int Id, int... Part>
struct StmtAt<C, Id, std::integer_sequence<int, Part...>> {
  static constexpr FrozenStmt node = C::function.stmts[Id];

  template <int Position>
  using Child = StmtAt<C, C::function.child(Id, Position)>;
  using Operand = ExprAt<C, node.operand>;

  template <class F>
  WEFT_STATEMENT static void run([[maybe_unused]] const F& frame) {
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
      Child<0>::run(extend(frame, slot<node.var>(Operand::evaluate(frame))));
    } else if constexpr (node.kind == StmtKind::allocate) {
      Allocation<BufferAt<C, node.buffers.first + Part>...> memory;
      Child<0>::run(memory.bind(frame));
    } else if constexpr (node.kind == StmtKind::store) {
      store(frame);
    } else if constexpr (node.kind == StmtKind::call) {
      CallAt<C, Id>::run(frame, Positions<node.children.count>{});
    } else if constexpr (node.kind == StmtKind::prefetch) {
      __builtin_prefetch(ExprAt<C, node.target>::loose_address(frame));
    } else if constexpr (node.kind == StmtKind::fence) {
      fence_streams();
    } else if constexpr (node.loop_kind == LoopKind::unrolled) {
      (Child<0>::run(extend(frame, slot<node.var>(std::int64_t{Part}))), ...);
    } else if constexpr (node.loop_kind == LoopKind::parallel) {
      share_out(frame);
    } else {
      for (std::int64_t i = 0, end = Operand::evaluate(frame); i < end; ++i) {
        Child<0>::run(extend(frame, slot<node.var>(i)));
      }
    }
  }

 private:
  static constexpr bool may_throw = C::function.callees.size > 0;

  template <class F>
  WEFT_INLINE static void store(const F& frame) {
    using Target = ExprAt<C, node.target>;
    if constexpr (Target::node.lanes == 1) {
      *Target::address(frame) = Operand::evaluate(frame);
    } else {
      using Vector = Simd<typename Target::T, Target::node.lanes>;
      using Memory = VectorMemory<typename Vector::Stored, Target::node.lanes>;
      if constexpr (Target::node.operands.count == 2) {
        Memory::store(Target::address(frame), Target::template Operand<1>::evaluate(frame),
                      Vector::to_memory(Operand::evaluate(frame)));
      } else if constexpr (node.flag() == StmtFlag::non_temporal) {
        Memory::stream(Target::address(frame), Vector::to_memory(Operand::evaluate(frame)));
      } else {
        Vector::store(Target::address(frame), Operand::evaluate(frame));
      }
    }
  }

  template <class... Slots>
  WEFT_INLINE static void share_out(const Frame<Slots...>& frame) {
    const Scheduler& scheduler = *lookup<Resource::scheduler>(frame);
    const std::int64_t extent = Operand::evaluate(frame);
    if (extent > 0) {
      const Outlined<Slots...> loop{frame, Shares(extent, scheduler.tasks)};
      scheduler.execute(scheduler.executor, loop.shares.tasks(),
                        Task(&Outlined<Slots...>::run_task, &loop));
      if constexpr (may_throw) {
        loop.failure.rethrow();
      }
    }
  }

  /// A parallel loop as functions that tasks can call. Each task has its own part of the workspace.
  template <class... Slots>
  struct Outlined {
    Frame<Slots...> frame;
    Shares shares;
    std::conditional_t<may_throw, FirstException, std::nullptr_t> failure{};

    static void run_task(const void* context, std::int64_t task) noexcept {
      const auto& loop = *static_cast<const Outlined*>(context);
      const Scheduler& scheduler = *lookup<Resource::scheduler>(loop.frame);
      const SubnormalsKept kept;
      scheduler.work(
          loop.shares, task, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
            if constexpr (may_throw) {
              loop.failure.guard(&run_share, begin, end, scratch,
                                 static_cast<const Slots&>(loop.frame).value...);
            } else {
              run_share(begin, end, scratch, static_cast<const Slots&>(loop.frame).value...);
            }
          });
    }

    WEFT_KERNEL static void run_share(std::int64_t begin, std::int64_t end,
                                      std::byte* __restrict scratch,
                                      typename Unaliased<decltype(Slots::value)>::type... values) {
      for (std::int64_t i = begin; i < end; ++i) {
        Child<0>::run(extend(Frame<Slots...>{{values}...}, slot<Resource::task_workspace>(scratch),
                             slot<node.var>(i)));
      }
    }
  };
};

/// A whole function's body, as one C++ function.
template <Code C, class... Slots>
struct Body {
  WEFT_KERNEL static void run(typename Unaliased<decltype(Slots::value)>::type... values) {
    StmtAt<C, C::function.body>::run(Frame<Slots...>{{values}...});
  }
};

template <Code C, class... Slots>
WEFT_INLINE void run_body(const Frame<Slots...>& frame) {
  const SubnormalsKept kept;
  Body<C, Slots...>::run(static_cast<const Slots&>(frame).value...);
}

}  // namespace weft::detail::inline WEFT_ISA

WEFT_IEEE_END
