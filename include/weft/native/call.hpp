// The walker's calls of users' functions.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/ir/view.hpp>
#include <weft/native/evaluate.hpp>

namespace weft::detail::inline WEFT_ISA {

// Each holds what one argument's `c::Tensor` points to.

template <Type type>
struct HeldValue {
  Carried<type> value;

  WEFT_INLINE c::Tensor tensor() {
    constexpr std::int32_t code = c::code_of(type);
    return {&value, code, 0, nullptr, nullptr};
  }
};

template <Type type, int Rank>
struct HeldView {
  void* data;
  std::int64_t figures[(2 * Rank) + 1];  ///< The extents, and then the strides

  WEFT_INLINE c::Tensor tensor() {
    constexpr std::int32_t code = c::code_of(type);
    return {data, code, Rank, &figures[0], &figures[Rank]};
  }
};

template <Code C, int Id>
struct CallAt {
  template <int... Position>
  WEFT_INLINE static void run([[maybe_unused]] Frame<C>& frame,
                              std::integer_sequence<int, Position...> /*arguments*/) {
    call(hold<C::function.child(Id, Position)>(frame)...);
  }

 private:
  static constexpr Callable::Invoke invoke = C::function.callees[C::function.stmts[Id].callee()];

  template <int Argument>
  using Value = ExprAt<C, C::function.stmts[Argument].operand>;

  template <int Argument>
  WEFT_INLINE static auto hold([[maybe_unused]] Frame<C>& frame) {
    constexpr FrozenStmt argument = C::function.stmts[Argument];
    if constexpr (argument.kind == StmtKind::text) {
      constexpr Slice text = C::function.labels[argument.label()];
      return HeldView<Type::uint8, 1>{const_cast<char*>(TextOf<C>::at(text).data()),
                                      {text.count, 1}};
    } else if constexpr (argument.target == 0) {
      return HeldValue<Value<Argument>::node.type>{Value<Argument>::evaluate(frame)};
    } else {
      return hold_view<Argument>(frame, Positions<argument.children.count>{});
    }
  }

  template <int Argument, int... Position>
  WEFT_INLINE static auto hold_view(Frame<C>& frame,
                                    std::integer_sequence<int, Position...> /*figures*/) {
    using First = AccessAt<C, C::function.stmts[Argument].target>;
    return HeldView<First::node.type, sizeof...(Position) / 2>{
        First::loose_address(frame),
        {Value<C::function.child(Argument, Position)>::evaluate(frame)...}};
  }

  template <class... Held>
  WEFT_INLINE static void call(Held... held) {
    const c::Tensor arguments[] = {held.tensor()..., c::Tensor{}};
    if constexpr (C::function.stmts[Id].is_in_loop) {
      invoke(nullptr, &arguments[0]);
    } else {
      call_once(&arguments[0]);
    }
  }

  /// A function that runs once gains nothing from being inlined, and may be large.
  WEFT_NOINLINE static void call_once(const c::Tensor* arguments) { invoke(nullptr, arguments); }
};

}  // namespace weft::detail::inline WEFT_ISA
