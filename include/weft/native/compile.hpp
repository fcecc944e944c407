// `compile`: lowers a plan in constant evaluation, and turns a refusal into a compile error.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <weft/lower/freeze.hpp>
#include <weft/lower/passes.hpp>
#include <weft/native/kernel.hpp>
#include <weft/schedule/schedule.hpp>
#include <weft/target/target.hpp>

namespace weft {
namespace detail {

template <Plan P>
constexpr FrozenFunction lower_and_freeze(const P& plan, const Target& target) {
  FrozenFunction frozen{};
  Schedule schedule(target);
  plan(schedule);
  ScheduleState& state = state_of(schedule);
  const Function function = lower_schedule(state);
  Freezer(state.program, frozen).run(function);
  return frozen;
}

template <class P, Target target>
struct Lowered {
  static constexpr FrozenFunction function = lower_and_freeze(P{}, target);
};

/// An empty plan that stands for a constant one.
template <const auto& plan>
struct PlanAt {
  constexpr void operator()(Schedule& schedule) const { plan(schedule); }
};

/// Text as a template argument, which compilers print when the template fails.
template <int Size>
struct Says {
  char text[Size + 1];
};

template <Code C, int First, int Size>
inline constexpr Says<Size> error_text = [] {
  Says<Size> part{};
  for (int i = 0; i < Size; ++i) {
    const char character = C::function.text[First + i];
    part.text[i] = character == '\'' ? '`' : character;  // Compilers would print an escape.
  }
  return part;
}();

template <auto... message>
struct WrongPlan {
  static_assert(sizeof...(message) < 0, "weft: this plan is refused, for the reason quoted above");
};

/// Clang cuts a string in a template argument after 31 characters.
#ifdef __clang__
inline constexpr int error_chunk = 31;
#else
inline constexpr int error_chunk = 1 << 16;
#endif

template <Code C, int... Chunk>
auto refusal_of(std::integer_sequence<int, Chunk...> /*chunks*/) -> WrongPlan<
    error_text<C, error_chunk * Chunk,
               lesser(error_chunk, C::function.error.count - (error_chunk * Chunk))>...>;

/// Incomplete until it is used, and a compile error then.
template <Code C>
using Refusal =
    decltype(refusal_of<C>(Positions<(C::function.error.count + error_chunk - 1) / error_chunk>{}));

/// Stands in for a kernel after an error, so that its uses add no errors of their own.
struct NoKernel {
  constexpr void operator()(const auto&... /*arguments*/) const {}
  constexpr void unchecked(const auto&... /*arguments*/) const {}
  constexpr std::size_t workspace_bytes(const auto&... /*arguments*/) const { return 0; }
  constexpr NoKernel with(const auto& /*resource*/) const { return {}; }
};

}  // namespace detail

inline namespace WEFT_ISA {

/// The kernel for `plan`, which must hold no data: its tensors are defined inside it, or are
/// `static` or `inline constexpr`.
template <Target target = cpu::native(), Plan P>
constexpr auto compile(const P& /*plan*/) {
  constexpr bool is_empty = std::is_empty_v<P> && std::default_initializable<P>;
  constexpr bool is_available = target.vector_bytes <= cpu::native().vector_bytes;
  static_assert(is_empty,
                "weft: compile(plan) needs a plan that captures nothing; define its tensors inside "
                "it or as static constexpr, or make the plan itself static constexpr and write "
                "compile<plan>()");
  static_assert(
      is_available,
      "weft: compile<target>(plan) asks for wider vectors than this file is compiled for; "
      "add the matching -march flag");
  if constexpr (is_empty && is_available) {
    using Code = detail::Lowered<P, target>;
    constexpr bool accepted = Code::function.error.count == 0;
    if constexpr (!accepted) {
      static_cast<void>(sizeof(detail::Refusal<Code>));
    }
    return std::conditional_t<accepted, Kernel<Code>, detail::NoKernel>{};
  } else {
    return detail::NoKernel{};
  }
}

/// The kernel for a `static constexpr` plan that holds data, such as steps joined with `|`.
template <const auto& plan, Target target = cpu::native()>
  requires Plan<std::remove_cvref_t<decltype(plan)>>
constexpr auto compile() {
  return weft::compile<target>(detail::PlanAt<plan>{});
}

}  // namespace WEFT_ISA
}  // namespace weft
