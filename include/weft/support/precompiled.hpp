// Keeps the larger functions of the front end from being compiled again in each file.
//
// They are constexpr, so every file sees their bodies, and one that calls them at run time would
// optimise the whole simplifier and every primitive. With WEFT_SEPARATE_COMPILATION,
// `precompiled<f>(x)` calls the one copy of `f` that module/front_end.ipp has instead. A member
// function takes its object first.
#pragma once

#include <type_traits>

namespace weft::detail {

template <class Pointer>
struct AsFreeFunction;

template <class Result, class... Parameters>
struct AsFreeFunction<Result (*)(Parameters...)> {
  using type = Result(Parameters...);
};

template <class Result, class Class, class... Parameters>
struct AsFreeFunction<Result (Class::*)(Parameters...)> {
  using type = Result(Class&, Parameters...);
};

template <class Result, class Class, class... Parameters>
struct AsFreeFunction<Result (Class::*)(Parameters...) const> {
  using type = Result(const Class&, Parameters...);
};

template <auto function, class = typename AsFreeFunction<decltype(function)>::type>
struct Precompiled;

template <auto function, class Result, class First, class... Rest>
struct Precompiled<function, Result(First, Rest...)> {
  static constexpr Result call(First first, Rest... rest) {
#ifdef WEFT_SEPARATE_COMPILATION
    // g++ drops the dead side before it compiles what that calls, but only if the condition is the
    // bare builtin: not the standard function, and not negated.
    if (__builtin_is_constant_evaluated()) {
      return call_inline(static_cast<First&&>(first), static_cast<Rest&&>(rest)...);
    }
    return call_compiled(static_cast<First&&>(first), static_cast<Rest&&>(rest)...);
#else
    return call_inline(static_cast<First&&>(first), static_cast<Rest&&>(rest)...);
#endif
  }

  static constexpr Result call_inline(First&& first, Rest&&... rest) {
    if constexpr (std::is_member_function_pointer_v<decltype(function)>) {
      return (first.*function)(static_cast<Rest&&>(rest)...);
    } else {
      return function(static_cast<First&&>(first), static_cast<Rest&&>(rest)...);
    }
  }

  static Result call_compiled(First&& first, Rest&&... rest);
};

template <auto function>
inline constexpr auto& precompiled = Precompiled<function>::call;

}  // namespace weft::detail
