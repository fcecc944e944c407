// The walker's expressions: one instantiation for each node of a frozen function.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include <weft/ir/literal.hpp>
#include <weft/lower/freeze.hpp>
#include <weft/native/dot_products.hpp>
#include <weft/native/frame.hpp>
#include <weft/native/scalar_ops.hpp>
#include <weft/native/vector_memory.hpp>
#include <weft/native/vector_ops.hpp>

// Lowering has proved that each element is written before it is read, but g++ cannot follow that.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

WEFT_IEEE_BEGIN

namespace weft::detail::inline WEFT_ISA {

/// A type with a `Frozen` as its static member `function`. As a template argument in its
/// own right, the function would be spelled out in every symbol.
template <class C>
concept Code = requires {
  { C::function.sizes() } -> std::same_as<Capacities>;
};

template <int Count>
using Positions = std::make_integer_sequence<int, Count>;

/// The one part of the frozen function that reaches the binary, trimmed to size.
template <Code C>
struct TextOf {
  static constexpr auto text = [] {
    std::array<char, C::function.text.size + 1> trimmed{};
    char* next = trimmed.data();
    for (int i = 0; i < C::function.text.size; ++i) {
      next[i] = C::function.text.items[i];
    }
    return trimmed;
  }();

  static constexpr std::string_view at(Slice slice) {
    return {text.data() + slice.first, static_cast<std::size_t>(slice.count)};
  }
};

template <Code C, int Id>
struct ExprAt {
  static constexpr FrozenExpr node = C::function.exprs[Id];
  using T = Carried<node.type>;

  template <int Position>
  using Operand = ExprAt<C, C::function.operand(Id, Position)>;

  template <class F>
  WEFT_INLINE static auto evaluate([[maybe_unused]] const F& frame) {
    if constexpr (node.op == Op::constant) {
      if constexpr (std::floating_point<T> && !is_finite(node.type, node.bits())) {
        return non_finite<T>(node.bits());
      } else {
        constexpr T value = from_bits<T>(node.bits());
        return value;
      }
    } else if constexpr (node.op == Op::variable) {
      return lookup<node.var()>(frame);
    } else if constexpr (node.op == Op::affine) {
      return sum_terms(frame, Positions<node.operands.count>{});
    } else if constexpr (node.op == Op::let) {
      return Operand<1>::evaluate(extend(frame, slot<node.var()>(Operand<0>::evaluate(frame))));
    } else if constexpr (node.op == Op::select && Operand<0>::node.lanes == 1) {
      if constexpr (node.type == Type::boolean && node.lanes > 1) {
        // The two masks may differ in width.
        return Operand<0>::evaluate(frame)
                   ? resize_mask<1, node.lanes>(Operand<1>::evaluate(frame))
                   : resize_mask<1, node.lanes>(Operand<2>::evaluate(frame));
      } else {
        return Operand<0>::evaluate(frame) ? Operand<1>::evaluate(frame)
                                           : Operand<2>::evaluate(frame);
      }
    } else if constexpr (is_comparison(node.op)) {
      return compare<node.op>(Operand<0>::evaluate(frame), Operand<1>::evaluate(frame));
    } else if constexpr (node.lanes == 1) {
      return evaluate_scalar(frame);
    } else {
      return evaluate_vector(frame);
    }
  }

  /// Of the element that a load names.
  template <class F>
  WEFT_INLINE static auto* address(const F& frame) {
    return lookup<node.buffer()>(frame) + Operand<0>::evaluate(frame);
  }

  /// As `address`, for an element that may be outside its buffer, where a pointer may not be led.
  template <class F>
  WEFT_INLINE static void* loose_address(const F& frame) {
    const auto start = reinterpret_cast<std::uintptr_t>(lookup<node.buffer()>(frame));
    const auto offset = static_cast<std::uintptr_t>(Operand<0>::evaluate(frame));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<void*>(start + (offset * sizeof(T)));
  }

 private:
  template <int Position>
  static constexpr std::int64_t scale = C::function.links[node.operands.first + Position].scale;

  template <class F, int... Position>
  WEFT_INLINE static std::int64_t sum_terms(const F& frame,
                                            std::integer_sequence<int, Position...> /*terms*/) {
    constexpr std::int64_t offset = node.offset();
    return (... + (Operand<Position>::evaluate(frame) * scale<Position>)) + offset;
  }

  template <class F, int... Position>
  WEFT_INLINE static T math(const F& frame, std::integer_sequence<int, Position...> /*operands*/) {
    return scalar_math<node.function()>(Operand<Position>::evaluate(frame)...);
  }

  template <int Position, class F>
  WEFT_INLINE static auto factor(const F& frame) {
    if constexpr (Operand<Position>::node.op == Op::load) {
      return in_register(Operand<Position>::evaluate(frame));
    } else {
      return Operand<Position>::evaluate(frame);
    }
  }

  template <class V, int... Lane>
  WEFT_INLINE static V merge(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
    constexpr auto run = static_cast<int>(Operand<2>::node.bits());
    constexpr int from[] = {merged_lane(node.op, node.lanes, run, Lane)...};
#ifdef __NVCC__  // It cannot expand a pack into a builtin.
    return V{(from[Lane] < node.lanes ? a : b)[from[Lane] % node.lanes]...};
#else
    return __builtin_shufflevector(a, b, from[Lane]...);
#endif
  }

  WEFT_INLINE static std::int64_t checked(std::int64_t index, std::int64_t extent) {
    if (index < 0 || index >= extent) {
      constexpr Slice label = C::function.labels[node.label()];
      stop_outside(TextOf<C>::at(label), index, extent);
    }
    return index;
  }

  template <class F>
  WEFT_INLINE static T evaluate_scalar(const F& frame) {
    if constexpr (node.op == Op::load) {
      return static_cast<T>(*address(frame));
    } else if constexpr (node.op == Op::cast) {
      return convert_scalar<node.type>(Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::negate) {
      return negate_scalar(Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::reinterpret) {
      return __builtin_bit_cast(T, Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::math) {
      return math(frame, Positions<node.operands.count>{});
    } else if constexpr (node.op == Op::checked) {
      return checked(Operand<0>::evaluate(frame), Operand<1>::evaluate(frame));
    } else if constexpr (node.op == Op::logical_not) {
      return !Operand<0>::evaluate(frame);
    } else if constexpr (node.op == Op::logical_and) {
      return Operand<0>::evaluate(frame) && Operand<1>::evaluate(frame);
    } else if constexpr (node.op == Op::logical_or) {
      return Operand<0>::evaluate(frame) || Operand<1>::evaluate(frame);
    } else if constexpr (node.op == Op::fma) {
      return fused_multiply_add(Operand<0>::evaluate(frame), Operand<1>::evaluate(frame),
                                Operand<2>::evaluate(frame));
    } else if constexpr (is_dot(node.op)) {
      return add_dot(node.op, Operand<0>::evaluate(frame), Operand<1>::evaluate(frame),
                     Operand<2>::evaluate(frame));
    } else if constexpr (node.op == Op::lane) {
      return Simd<T, Operand<0>::node.lanes>::lane(Operand<0>::evaluate(frame),
                                                   Operand<1>::evaluate(frame));
    } else if constexpr (node.op == Op::mul && node.type == Type::index) {
      // An index never wraps, and the compiler optimises loops better for knowing it.
      return Operand<0>::evaluate(frame) * Operand<1>::evaluate(frame);
    } else {
      return scalar_arithmetic<node.op>(Operand<0>::evaluate(frame), Operand<1>::evaluate(frame));
    }
  }

  template <class F>
  WEFT_INLINE static auto evaluate_vector(const F& frame) {
    using Vector = Simd<T, node.lanes>;
    if constexpr (node.op == Op::load && node.operands.count == 2) {
      return Vector::from_memory(VectorMemory<typename Vector::Stored, node.lanes>::load(
          address(frame), Operand<1>::evaluate(frame)));
    } else if constexpr (node.op == Op::load) {
      return Vector::load(address(frame));
    } else if constexpr (node.op == Op::broadcast) {
      return Vector::broadcast(Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::per_lane) {
      T lanes[node.lanes];
      for (std::int64_t lane = 0; lane < node.lanes; ++lane) {
        lanes[lane] = Operand<0>::evaluate(extend(frame, slot<node.var()>(lane)));
      }
      return Vector::load(&lanes[0]);
    } else if constexpr (is_merge(node.op)) {
      return merge(Operand<0>::evaluate(frame), Operand<1>::evaluate(frame),
                   Positions<node.lanes>{});
    } else if constexpr (node.op == Op::cast) {
      return convert_vector<Operand<0>::node.type, node.type, node.lanes>(
          Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::reinterpret) {
      return __builtin_bit_cast(typename Vector::V, Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::math) {
      return Vector::square_root(Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::negate) {
      return Vector::negate(Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::logical_not) {
      return ~Operand<0>::evaluate(frame);
    } else if constexpr (node.op == Op::select) {
      return Vector::select(Operand<0>::evaluate(frame), Operand<1>::evaluate(frame),
                            Operand<2>::evaluate(frame));
    } else if constexpr (node.op == Op::fma) {
      return Vector::multiply_add(factor<0>(frame), factor<1>(frame), Operand<2>::evaluate(frame));
    } else if constexpr (is_dot(node.op)) {
      return add_dots<node.op, node.lanes>(factor<0>(frame), factor<1>(frame),
                                           Operand<2>::evaluate(frame));
    } else {
      return Vector::template arithmetic<node.op>(Operand<0>::evaluate(frame),
                                                  Operand<1>::evaluate(frame));
    }
  }
};

}  // namespace weft::detail::inline WEFT_ISA

WEFT_IEEE_END

#pragma GCC diagnostic pop
