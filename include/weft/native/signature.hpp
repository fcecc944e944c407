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

  /// Fills in every parameter and dim. With `checked`, throws unless the requirements hold.
  template <bool checked, CallArgument... Arguments>
  WEFT_INLINE static void bind(Frame<C>& frame, const Arguments&... arguments) {
    bind_all(frame, Positions<count>{}, arguments...);
    solve_dims<checked>(frame, Positions<C::function.bindings.size>{});
    if constexpr (checked) {
      verify_all(frame, Positions<C::function.requirements.size>{});
    }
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
  WEFT_INLINE static void bind_figures([[maybe_unused]] Frame<C>& frame,
                                       [[maybe_unused]] const Values& values,
                                       std::integer_sequence<int, Position...> /*all*/) {
    ((frame.template at<C::function.slots[First + Position]>() = values[Position]), ...);
  }

  template <int Position, CallArgument A>
  WEFT_INLINE static void bind_one(Frame<C>& frame, const A& argument) {
    constexpr FrozenParameter parameter = C::function.parameters[Position];
    if constexpr (AnyView<A>) {
      bind_figures<parameter.extents.first>(frame, argument.extents,
                                            Positions<parameter.extents.count>{});
      bind_figures<parameter.strides.first>(frame, argument.strides,
                                            Positions<parameter.strides.count>{});
      auto* first = argument.data;
      if constexpr (parameter.offset != 0) {
        first = advanced(first, parameter.offset * size_of(parameter.type));
      }
      frame.template at<parameter.slot>() = const_cast<void*>(static_cast<const void*>(first));
    } else {
      const auto value = static_cast<Native<parameter.type>>(argument);
      frame.template at<parameter.slot>() = __builtin_bit_cast(Carried<parameter.type>, value);
    }
  }

  template <int... Position, CallArgument... Arguments>
  WEFT_INLINE static void bind_all(Frame<C>& frame, std::integer_sequence<int, Position...> /*all*/,
                                   const Arguments&... arguments) {
    (bind_one<Position>(frame, arguments), ...);
  }

  template <bool checked, int Position>
  WEFT_INLINE static void solve_dim(Frame<C>& frame) {
    constexpr FrozenBinding binding = C::function.bindings[Position];
    const std::int64_t value = ExprAt<C, binding.value>::evaluate(frame);
    if constexpr (checked && binding.message.count > 0) {
      if (value < 0 || value > max_extent) {
        throw_error({TextOf<C>::at(binding.message), " at ", value});
      }
    }
    frame.template at<binding.slot>() = value;
  }

  template <bool checked, int... Position>
  WEFT_INLINE static void solve_dims([[maybe_unused]] Frame<C>& frame,
                                     std::integer_sequence<int, Position...> /*all*/) {
    (solve_dim<checked, Position>(frame), ...);
  }

  template <int Position>
  WEFT_INLINE static void verify(Frame<C>& frame) {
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

  template <int... Position>
  WEFT_INLINE static void verify_all([[maybe_unused]] Frame<C>& frame,
                                     std::integer_sequence<int, Position...> /*all*/) {
    (verify<Position>(frame), ...);
  }
};

}  // namespace weft::detail::inline WEFT_ISA
