// A frozen function's side of a call: binding its parameters and verifying its requirements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weft/abi/argument.hpp>
#include <weft/abi/check_arguments.hpp>
#include <weft/native/evaluate.hpp>

namespace weft::detail::inline WEFT_ISA {

template <Code C>
class Signature {
 public:
  static constexpr int count = C::function.parameters.size;

  /// A frame with every parameter and dim. With `checked`, throws unless the requirements hold.
  template <bool checked, CallArgument... Arguments>
  WEFT_INLINE static auto bind(const Arguments&... arguments) {
    const auto frame = solve_dims<checked, 0>(bind_from<0>(arguments...));
    if constexpr (checked) {
      verify_all(frame, Positions<C::function.requirements.size>{});
    }
    return frame;
  }

  template <CallArgument... Arguments>
  static constexpr bool takes() {
    if constexpr (sizeof...(Arguments) == count) {
      std::size_t position = 0;
      return (suits<Arguments>(parameters[position++]) && ...);
    } else {
      return false;
    }
  }

  static constexpr auto parameters = [] {
    std::array<ParameterInfo, count> list{};
    int position = 0;
    for (ParameterInfo& info : list) {
      const FrozenParameter& frozen = C::function.parameters[position++];
      info = {TextOf<C>::at(frozen.name),
              frozen.kind,
              frozen.type,
              frozen.extents.count,
              frozen.extents.count > 0 && frozen.strides.count == frozen.extents.count,
              frozen.alignment,
              frozen.offset};
    }
    return list;
  }();

  static constexpr bool has_offsets = [] {
    bool any = false;
    for (const ParameterInfo& info : parameters) {
      any = any || info.offset != 0;
    }
    return any;
  }();

 private:
  template <int First, class Values, int... Position>
  WEFT_INLINE static auto bind_vars([[maybe_unused]] const Values& values,
                                    std::integer_sequence<int, Position...> /*all*/) {
    return extend(Frame<>{}, slot<C::function.vars[First + Position]>(values[Position])...);
  }

  template <int Position, CallArgument A>
  WEFT_INLINE static auto bind_one(const A& argument) {
    constexpr FrozenParameter parameter = C::function.parameters[Position];
    if constexpr (AnyView<A>) {
      // Views of const and of mutable elements share one instantiation of the body. The element
      // keeps its spelling, because `long` and `long long` must not alias.
      using T = std::conditional_t<is_half(parameter.type), Native<carried_type(parameter.type)>,
                                   typename A::element_type>;
      using Pointer = std::conditional_t<parameter.kind == ParameterKind::input, const T*, T*>;
      const auto extents = bind_vars<parameter.extents.first>(argument.extents,
                                                              Positions<parameter.extents.count>{});
      const auto steps = bind_vars<parameter.strides.first>(argument.strides,
                                                            Positions<parameter.strides.count>{});
      auto* first = reinterpret_cast<Pointer>(argument.data);
      if constexpr (parameter.offset != 0) {
        first = advanced(first, parameter.offset * size_of(parameter.type));
      }
      return extend(merge(extents, steps), slot<parameter.buffer>(first));
    } else {
      const auto value = static_cast<Native<parameter.type>>(argument);
      return extend(Frame<>{},
                    slot<parameter.var>(__builtin_bit_cast(Carried<parameter.type>, value)));
    }
  }

  template <int Position, CallArgument First, CallArgument... Rest>
  WEFT_INLINE static auto bind_from(const First& first, const Rest&... rest) {
    if constexpr (sizeof...(Rest) == 0) {
      return bind_one<Position>(first);
    } else {
      return merge(bind_one<Position>(first), bind_from<Position + 1>(rest...));
    }
  }

  template <bool checked, int Position, class F>
  WEFT_INLINE static auto solve_dims(const F& frame) {
    if constexpr (Position == C::function.bindings.size) {
      return frame;
    } else {
      constexpr FrozenBinding binding = C::function.bindings[Position];
      const std::int64_t value = ExprAt<C, binding.value>::evaluate(frame);
      if constexpr (checked && binding.message.count > 0) {
        if (value < 0 || value > max_extent) {
          throw_error({TextOf<C>::at(binding.message), " at ", value});
        }
      }
      return solve_dims<checked, Position + 1>(extend(frame, slot<binding.var>(value)));
    }
  }

  template <int Position, class F>
  WEFT_INLINE static void verify(const F& frame) {
    constexpr FrozenRequirement requirement = C::function.requirements[Position];
    if (ExprAt<C, requirement.condition>::evaluate(frame)) {
      return;
    }
    if constexpr (requirement.got == 0) {
      throw_error({TextOf<C>::at(requirement.message)});
    } else {
      reject(TextOf<C>::at(requirement.message), ExprAt<C, requirement.got>::evaluate(frame),
             ExprAt<C, requirement.need>::evaluate(frame));
    }
  }

  template <class F, int... Position>
  WEFT_INLINE static void verify_all([[maybe_unused]] const F& frame,
                                     std::integer_sequence<int, Position...> /*all*/) {
    (verify<Position>(frame), ...);
  }
};

}  // namespace weft::detail::inline WEFT_ISA
