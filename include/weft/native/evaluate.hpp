// The walker's expressions: one instantiation for each node of a frozen function.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include <weft/ir/lane_list.hpp>
#include <weft/ir/literal.hpp>
#include <weft/lower/frozen.hpp>
#include <weft/native/frame.hpp>
#include <weft/native/instructions.hpp>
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

template <Code C, int Link>
inline constexpr std::int64_t scale_of = C::function.links[Link].scale;

/// Which specialization of `ExprAt` a node gets, so that it instantiates only what it needs.
enum class Width : std::uint8_t { any, scalar, vector };

template <Capacities room>
constexpr Width width_of(const Frozen<room>& function, int id) {
  const FrozenExpr& node = function.exprs.items[id];
  const bool is_branch =
      node.op == Op::select && function.exprs[function.operand(id, 0)].lanes == 1;
  if (is_branch || node.op == Op::constant || node.op == Op::variable || node.op == Op::let ||
      is_comparison(node.op)) {
    return Width::any;
  }
  return node.lanes == 1 ? Width::scalar : Width::vector;
}

template <Code C, int Id, Width = width_of(C::function, Id),
          class = Positions<C::function.exprs[Id].operands.count>>
struct ExprAt;

/// What a variable keeps of the expression `Id`. A mask may have to change its width.
template <Code C, int Id, Slot slot>
WEFT_INLINE void assign(Frame<C>& frame) {
  constexpr FrozenExpr node = C::function.exprs[Id];
  if constexpr (node.type == Type::boolean && node.lanes > 1) {
    constexpr int bytes = size_of(C::function.banks[slot.bank].type);
    frame.template at<slot>() = resize_mask<bytes, node.lanes>(ExprAt<C, Id>::evaluate(frame));
  } else if constexpr (node.op == Op::load && node.lanes > 1) {
    frame.template at<slot>() = in_register(ExprAt<C, Id>::evaluate(frame));
  } else {
    frame.template at<slot>() = ExprAt<C, Id>::evaluate(frame);
  }
}

/// An argument's elements may be another spelling of their type, as `long long` is of `long`.
template <class T>
struct InMemory {
  using type = T;
};

template <std::integral T>
  requires(sizeof(T) > 1)
struct InMemory<T> {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias of a parameter.
  typedef T type __attribute__((may_alias));
};

/// The element that the load `Id` names.
template <Code C, int Id>
struct AccessAt {
  static constexpr FrozenExpr node = C::function.exprs[Id];
  using Element = typename InMemory<Carried<node.type>>::type;
  using Offset = ExprAt<C, C::function.operand(Id, 0)>;

  WEFT_INLINE static Element* address(Frame<C>& frame) {
    void* start = frame.template at<node.slot>();
    if constexpr (node.is_hidden()) {
      __asm__("" : "+r"(start));
    }
    return static_cast<Element*>(start) + Offset::evaluate(frame);
  }

  /// As `address`, for an element that may be outside its buffer, where a pointer may not be led.
  WEFT_INLINE static void* loose_address(Frame<C>& frame) {
    const auto start = reinterpret_cast<std::uintptr_t>(frame.template at<node.slot>());
    const auto offset = static_cast<std::uintptr_t>(Offset::evaluate(frame));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<void*>(start + (offset * sizeof(Element)));
  }
};

template <Code C, int Id, class Operands>
struct ExprAt<C, Id, Width::any, Operands> {
  static constexpr FrozenExpr node = C::function.exprs[Id];

  template <int Index>
  using Operand = ExprAt<C, C::function.operand(Id, Index)>;

  WEFT_INLINE static auto evaluate([[maybe_unused]] Frame<C>& frame) {
    if constexpr (node.op == Op::constant) {
      using T = Carried<node.type>;
      if constexpr (std::floating_point<T> && !is_finite(node.type, node.bits())) {
        return non_finite<T>(node.bits());
      } else {
        constexpr T value = from_bits<T>(node.bits());
        return value;
      }
    } else if constexpr (node.op == Op::variable) {
      return static_cast<Bank<C, node.slot.bank>&>(frame).slots[node.slot.position];
    } else if constexpr (node.op == Op::let) {
      const auto outer = frame.template at<node.slot>();
      assign<C, C::function.operand(Id, 0), node.slot>(frame);
      const auto result = Operand<1>::evaluate(frame);
      frame.template at<node.slot>() = outer;
      return result;
    } else if constexpr (node.op != Op::select) {
      return compare<node.op>(Operand<0>::evaluate(frame), Operand<1>::evaluate(frame));
    } else if constexpr (node.type == Type::boolean && node.lanes > 1) {
      // The two masks may differ in width.
      return Operand<0>::evaluate(frame) ? resize_mask<1, node.lanes>(Operand<1>::evaluate(frame))
                                         : resize_mask<1, node.lanes>(Operand<2>::evaluate(frame));
    } else {
      return Operand<0>::evaluate(frame) ? Operand<1>::evaluate(frame)
                                         : Operand<2>::evaluate(frame);
    }
  }
};

template <Code C, int Id, int... Position>
struct ExprAt<C, Id, Width::scalar, std::integer_sequence<int, Position...>> {
  static constexpr FrozenExpr node = C::function.exprs[Id];
  using T = Carried<node.type>;

  template <int Index>
  using Operand = ExprAt<C, C::function.operand(Id, Index)>;

  WEFT_INLINE static T evaluate(Frame<C>& frame) {
    if constexpr (node.op == Op::load) {
      return *AccessAt<C, Id>::address(frame);
    } else if constexpr (node.op == Op::affine) {
      constexpr std::int64_t offset = node.offset();
      return (... +
              (Operand<Position>::evaluate(frame) * scale_of<C, node.operands.first + Position>)) +
             offset;
    } else if constexpr (node.op == Op::cast) {
      return convert_scalar<node.type>(Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::negate) {
      return negate_scalar(Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::reinterpret) {
      return __builtin_bit_cast(T, Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::math) {
      return scalar_math<node.function()>(Operand<Position>::evaluate(frame)...);
    } else if constexpr (node.op == Op::checked) {
      constexpr Slice label = C::function.labels[node.label()];
      const std::int64_t index = Operand<0>::evaluate(frame);
      const std::int64_t extent = Operand<1>::evaluate(frame);
      if (index < 0 || index >= extent) {
        stop_outside(TextOf<C>::at(label), index, extent);
      }
      return index;
    } else if constexpr (node.op == Op::logical_not) {
      return !Operand<0>::evaluate(frame);
    } else if constexpr (node.op == Op::logical_and) {
      return Operand<0>::evaluate(frame) && Operand<1>::evaluate(frame);
    } else if constexpr (node.op == Op::logical_or) {
      return Operand<0>::evaluate(frame) || Operand<1>::evaluate(frame);
    } else if constexpr (node.op == Op::fma) {
      return fused_multiply_add(Operand<0>::evaluate(frame), Operand<1>::evaluate(frame),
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
};

template <Code C, int Id, int... Position>
struct ExprAt<C, Id, Width::vector, std::integer_sequence<int, Position...>> {
  static constexpr FrozenExpr node = C::function.exprs[Id];
  using T = Carried<node.type>;

  template <int Index>
  using Operand = ExprAt<C, C::function.operand(Id, Index)>;

  WEFT_INLINE static auto evaluate(Frame<C>& frame) {
    using Vector = Simd<T, node.lanes>;
    if constexpr (node.op == Op::load && node.operands.count == 3) {
      constexpr int runs = Operand<2>::node.lanes;
      using Word = Native<integer_type(size_of(node.type) * node.lanes / runs, true)>;
      return __builtin_bit_cast(typename Vector::V,
                                VectorMemory<Word, runs>::template gather<sizeof(T)>(
                                    AccessAt<C, Id>::address(frame), Operand<1>::evaluate(frame),
                                    Operand<2>::evaluate(frame), Positions<runs>{}));
    } else if constexpr (node.op == Op::load && node.operands.count == 2) {
      return Vector::from_memory(VectorMemory<typename Vector::Stored, node.lanes>::load(
          AccessAt<C, Id>::address(frame), Operand<1>::evaluate(frame)));
    } else if constexpr (node.op == Op::load) {
      return Vector::load(AccessAt<C, Id>::address(frame));
    } else if constexpr (node.op == Op::broadcast) {
      return Vector::broadcast(Operand<0>::evaluate(frame));
    } else if constexpr (node.op == Op::per_lane && node.is_unrolled()) {
      return from_lanes(frame, Positions<node.lanes>{});
    } else if constexpr (node.op == Op::per_lane) {
      T lanes[node.lanes];
      std::int64_t& variable = frame.template at<node.slot>();
      const std::int64_t outer = variable;  // A `per_lane` around this one may use it too.
      for (std::int64_t lane = 0; lane < node.lanes; ++lane) {
        variable = lane;
        lanes[lane] = Operand<0>::evaluate(frame);
      }
      variable = outer;
      return Vector::load(&lanes[0]);
    } else if constexpr (is_shuffle(node.op)) {
      return shuffle(Operand<0>::evaluate(frame), Operand<1>::evaluate(frame),
                     Positions<node.lanes>{});
    } else if constexpr (node.op == Op::lane_constants) {
      return constants(Positions<node.lanes>{});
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
    } else if constexpr (is_machine_op(node.op)) {
      return run_machine_op<static_cast<MachineOp>(node.payload), typename Vector::V>(
          Operand<Position>::evaluate(frame)...);
    } else {
      return Vector::template arithmetic<node.op>(Operand<0>::evaluate(frame),
                                                  Operand<1>::evaluate(frame));
    }
  }

 private:
  template <int Index>
  WEFT_INLINE static auto factor(Frame<C>& frame) {
    if constexpr (Operand<Index>::node.op == Op::load) {
      return in_register(Operand<Index>::evaluate(frame));
    } else {
      return Operand<Index>::evaluate(frame);
    }
  }

  template <int... Lane>
  WEFT_INLINE static auto constants(std::integer_sequence<int, Lane...> /*lanes*/) {
    constexpr T values[] = {
        static_cast<T>(C::function.links.items[node.lane_list() + Lane].scale)...};
    return Pack<T, node.lanes>{values[Lane]...};
  }

  template <int... Lane>
  WEFT_INLINE static auto from_lanes(Frame<C>& frame, std::integer_sequence<int, Lane...> /*all*/) {
    std::int64_t& variable = frame.template at<node.slot>();
    const std::int64_t outer = variable;  // A `per_lane` around this one may use it too.
    const Pack<T, node.lanes> lanes{(variable = Lane, Operand<0>::evaluate(frame))...};
    variable = outer;
    return lanes;
  }

  template <class V, int... Lane>
  WEFT_INLINE static auto shuffle(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
    constexpr std::int64_t from[] = {C::function.links.items[node.lane_list() + Lane].scale...};
    constexpr int width = Operand<0>::node.lanes;
#ifdef __NVCC__  // It cannot expand a pack into a builtin.
    return Pack<T, node.lanes>{(from[Lane] < width ? a : b)[from[Lane] % width]...};
#else
    if constexpr (shuffles_as_integers(node.type, greater(width, node.lanes))) {
      using Words = Pack<std::int64_t, width>;
      return __builtin_bit_cast(
          Pack<T, node.lanes>,
          __builtin_shufflevector(__builtin_bit_cast(Words, a), __builtin_bit_cast(Words, b),
                                  from[Lane]...));
    } else {
      return __builtin_shufflevector(a, b, from[Lane]...);
    }
#endif
  }
};

}  // namespace weft::detail::inline WEFT_ISA

WEFT_IEEE_END

#pragma GCC diagnostic pop
