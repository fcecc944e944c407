// `compile`: lowers a plan in constant evaluation, and hands the result to the walker.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <weft/autoschedule/cpu_rules.hpp>
#include <weft/lower/freeze.hpp>
#include <weft/lower/passes.hpp>
#include <weft/native/kernel.hpp>
#include <weft/native/refusal.hpp>
#include <weft/schedule/schedule.hpp>
#include <weft/target/target.hpp>

namespace weft {
namespace detail {

template <Plan P>
constexpr FrozenFunction lower_and_freeze(const P& plan, const Target& target,
                                          InstructionSets sets) {
  FrozenFunction frozen{};
  Schedule schedule(target, automatic::cpu_autoscheduler);
  ScheduleState& state = state_of(schedule);
  if (!target.is_gpu()) {
    plan(schedule);
    schedule_if_asked(schedule);
  }
  if (state.options.profile_loops) {
    state.program.fail({"compile(plan): profile_loops works only at run time; use jit"});
  }
  bool is_for_gpu = target.is_gpu();
  for (const Call& call : state.trace) {
    is_for_gpu = is_for_gpu || call.primitive == Primitive::bind;
  }
  if (is_for_gpu) {
    state.program.fail(
        {"compile(plan): the plan is for a GPU; use jit(plan, gpu::cuda()) or emit_cuda"});
  }
  const Function function = lower_schedule(state, sets);
  Freezer(state.program, frozen).run(function);
  return frozen;
}

// A plan that is not a constant expression would give several long errors. So `compile` tests it
// first, and `lowering_of` makes the test and the use share one evaluation. g++ memoizes the call.
// Clang does not, but it reads through a reference whose initializer turns out to be constant.
// nvcc goes without the test, as does a user who asks for the compiler's own errors.
#if defined(WEFT_SHOW_CONSTEXPR_ERRORS) || defined(__NVCC__)
inline constexpr bool tests_plans = false;
#else
inline constexpr bool tests_plans = true;
#endif

#ifdef __clang__
inline constexpr bool memoizes_calls = false;
#define WEFT_LIMIT_FLAGS "-fconstexpr-steps=134217728 -fconstexpr-depth=1024"
#else
inline constexpr bool memoizes_calls = true;
#define WEFT_LIMIT_FLAGS "-fconstexpr-ops-limit=1073741824 -fconstexpr-depth=4096"
#endif

template <class P, Target target>
inline const FrozenFunction& kept_lowering =
    lower_and_freeze(P{}, target, native_instruction_sets());

template <class P, Target target>
constexpr FrozenFunction lowering_of() {
  if constexpr (tests_plans && !memoizes_calls) {
    return kept_lowering<P, target>;
  } else {
    return lower_and_freeze(P{}, target, native_instruction_sets());
  }
}

template <class P, Target target>
concept LowersAtCompileTime = !tests_plans || requires {
  typename std::integral_constant<int, lowering_of<P, target>().body>;
};

template <class P, Target target>
constexpr bool run_plan() {
  Schedule schedule(target, automatic::cpu_autoscheduler);
  const P plan{};
  plan(schedule);
  return true;
}

/// Asked only after lowering has failed. If the plan's own code is constant, a limit was hit.
template <class P, Target target>
concept RunsAtCompileTime = requires { typename std::bool_constant<run_plan<P, target>()>; };

template <class P, Target target>
struct Lowered {
  static constexpr FrozenFunction roomy = lowering_of<P, target>();
  /// Trimmed, because nvcc copies all of it each time that the walker looks at a node.
  static constexpr auto function = roomy.template with_room<roomy.sizes()>();
};

/// An empty plan that stands for a constant one.
template <const auto& plan>
struct PlanAt {
  constexpr void operator()(Schedule& schedule) const { plan(schedule); }
};

/// A plan that starts from other options. The type of a kernel is in the name of each of its
/// parts, so only those that have options spell them out.
template <class P, LoweringOptions options>
struct WithOptions {
  [[no_unique_address]] P plan;

  constexpr void operator()(Schedule& schedule) const {
    schedule.options() = options;
    plan(schedule);
  }
};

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
  if constexpr (!is_empty || !is_available) {
    return detail::NoKernel{};
  } else if constexpr (detail::LowersAtCompileTime<P, target>) {
    using Code = detail::Lowered<P, target>;
    constexpr bool accepted = Code::function.error.count == 0;
    if constexpr (!accepted) {
      static_cast<void>(&detail::Refusal<Code>::Type::report);
    }
    return std::conditional_t<accepted, Kernel<Code>, detail::NoKernel>{};
  } else if constexpr (detail::RunsAtCompileTime<P, target>) {
    static_assert(detail::never<P>,
                  "weft: lowering the plan exceeds the compiler limit on constant evaluation; "
                  "compile with " WEFT_LIMIT_FLAGS ", or with more if you already do");
    return detail::NoKernel{};
  } else {
    static_assert(detail::never<P>,
                  "weft: the plan is not a constant expression; fix any error above, and declare "
                  "constexpr each dim, tensor and helper function that it uses. Number names with "
                  "Name(text) + i, not std::to_string. A large plan needs " WEFT_LIMIT_FLAGS
                  ". To see the exact cause, compile with -DWEFT_SHOW_CONSTEXPR_ERRORS");
    return detail::NoKernel{};
  }
}

#undef WEFT_LIMIT_FLAGS

/// The kernel for a `static constexpr` plan that holds data, such as steps joined with `|`.
template <const auto& plan, Target target = cpu::native()>
  requires Plan<std::remove_cvref_t<decltype(plan)>>
constexpr auto compile() {
  return weft::compile<target>(detail::PlanAt<plan>{});
}

// Each of those, with the options that the plan starts from.

template <Target target, LoweringOptions options, Plan P>
constexpr auto compile(const P& plan) {
  return weft::compile<target>(detail::WithOptions<std::decay_t<P>, options>{plan});
}

template <LoweringOptions options, Plan P>
constexpr auto compile(const P& plan) {
  return weft::compile<cpu::native(), options>(plan);
}

template <const auto& plan, Target target, LoweringOptions options>
  requires Plan<std::remove_cvref_t<decltype(plan)>>
constexpr auto compile() {
  return weft::compile<target, options>(detail::PlanAt<plan>{});
}

template <const auto& plan, LoweringOptions options>
  requires Plan<std::remove_cvref_t<decltype(plan)>>
constexpr auto compile() {
  return weft::compile<options>(detail::PlanAt<plan>{});
}

}  // namespace WEFT_ISA
}  // namespace weft
