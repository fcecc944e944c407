// A compiled plan, as the user calls it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/abi/check_arguments.hpp>
#include <weft/abi/executor.hpp>
#include <weft/abi/plain_arguments.hpp>
#include <weft/abi/workspace.hpp>
#include <weft/native/execute.hpp>
#include <weft/native/signature.hpp>

namespace weft::inline WEFT_ISA {

/// Use `auto` to hold one: the template arguments are not part of the interface. A kernel keeps no
/// state between calls, so threads can share it, unless it has a workspace.
template <detail::Code C, class E = detail::DefaultExecutor>
class Kernel {
  using Signature = detail::Signature<C>;
  using Frame = detail::Frame<C>;
  using Arguments = std::array<detail::Argument, Signature::count>;
  static constexpr bool is_parallel = C::function.has_parallel_loop;

 public:
  constexpr Kernel() = default;

  /// For the registry, which does not include the walker.
  static constexpr const auto& parameter_infos = Signature::parameters;

  /// Checks the arguments and runs. If one is wrong, throws `Error` and writes nothing.
  template <detail::CallArgument... As>
  void operator()(const As&... arguments) const {
    const bool is_plain = are_plain(arguments...);
    if (!is_plain) {
      check_shapes(arguments...);
    }
    if constexpr (Signature::template takes<As...>()) {
      Frame frame{};
      Signature::template bind<true>(frame, arguments...);
      const Workspace used =
          has_workspace_ ? detail::check_workspace(workspace_, bytes_for(frame)) : Workspace{};
      if (!is_plain) {
        check_memory(used, arguments...);
      }
      run(frame);
    }
  }

  /// Runs with no checks. Requires: the checked call would accept these arguments.
  template <detail::CallArgument... As>
  void unchecked(const As&... arguments) const noexcept {
    static_assert(
        Signature::template takes<As...>(),
        "weft: the arguments of unchecked do not match args(...) in number, element type, "
        "rank or constness; the checked call names the one that is wrong");
    if constexpr (Signature::template takes<As...>()) {
      Frame frame{};
      Signature::template bind<false>(frame, arguments...);
      run(frame);
    }
  }

  /// The size of the workspace that these arguments need. Only their extents are looked at.
  template <detail::CallArgument... As>
  std::size_t workspace_bytes(const As&... arguments) const {
    check_shapes(arguments...);
    if constexpr (Signature::template takes<As...>()) {
      Frame frame{};
      Signature::template bind<true>(frame, arguments...);
      return bytes_for(frame);
    } else {
      return 0;  // The check has thrown.
    }
  }

  /// This kernel, keeping its scratch in `memory`.
  [[nodiscard]] constexpr Kernel with(const Workspace& memory) const {
    return Kernel(executor_, memory, true);
  }

  /// This kernel, running its parallel loops through `executor`. It refers to an lvalue, and keeps
  /// a temporary.
  template <class Other>
    requires Executor<const Other>
  [[nodiscard]] constexpr Kernel<C, Other> with(Other&& executor) const {
    return Kernel<C, Other>(std::forward<Other>(executor), workspace_, has_workspace_);
  }

 private:
  template <detail::Code, class>
  friend class Kernel;

  constexpr Kernel(E executor, const Workspace& memory, bool has_workspace)
      : executor_(static_cast<E&&>(executor)), workspace_(memory), has_workspace_(has_workspace) {}

  template <class A>
  WEFT_INLINE static bool is_plain_at(int position, const A& argument,
                                      detail::AddressRange* ranges) {
    const detail::ParameterInfo& parameter = Signature::parameters[position];
    const detail::Argument erased = detail::erase(argument, parameter);
    if constexpr (detail::AnyView<A>) {
      return parameter.offset == 0 && detail::is_plain(parameter, erased, ranges[position]);
    } else {
      return erased.fits;
    }
  }

  /// If so, `check_shapes` and `check_memory` would pass.
  template <class... As>
  WEFT_INLINE bool are_plain([[maybe_unused]] const As&... arguments) const {
    if constexpr (Signature::template takes<As...>()) {
      std::array<detail::AddressRange, Signature::count> ranges{};
      [[maybe_unused]] int position = 0;
      return (is_plain_at(position++, arguments, ranges.data()) && ...) &&
             detail::are_apart(Signature::parameters.data(), ranges.data(), Signature::count,
                               workspace_);
    } else {
      return false;
    }
  }

  template <class... As>
  WEFT_COLD static void check_memory(const Workspace& used, const As&... arguments) {
    const Arguments erased = erase_all(arguments...);
    std::array<detail::Footprint, Signature::count> footprints;
    detail::check_memory(Signature::parameters.data(), erased.data(), footprints.data(),
                         Signature::count, used);
    if constexpr (!C::function.assumes_no_aliasing) {
      detail::check_apart(Signature::parameters.data(), erased.data(), footprints.data(),
                          Signature::count);
    }
  }

  template <class... As>
  WEFT_COLD static void check_shapes(const As&... arguments) {
    const Arguments erased = erase_all(arguments...);
    detail::check_shapes(Signature::parameters.data(), erased.data(), Signature::count);
  }

  template <class... As>
  WEFT_COLD static Arguments erase_all(const As&... arguments) {
    static_assert(sizeof...(As) == Signature::count,
                  "weft: the call has the wrong number of arguments; pass one for each entry of "
                  "args(...) in the plan, in that order");
    Arguments erased;
    if constexpr (sizeof...(As) == Signature::count) {
      std::size_t position = 0;
      ((erased[position] = detail::erase(arguments, Signature::parameters[position]), ++position),
       ...);
      for (position = 0; Signature::has_offsets && position < Signature::count; ++position) {
        detail::skip_offset(Signature::parameters[position], erased[position]);
      }
    }
    return erased;
  }

  WEFT_INLINE static detail::ScratchNeeds needs_of(Frame& frame) {
    return {detail::ExprAt<C, C::function.shared_bytes>::evaluate(frame),
            detail::ExprAt<C, C::function.task_bytes>::evaluate(frame)};
  }

  WEFT_INLINE std::size_t bytes_for(Frame& frame) const {
    return needs_of(frame).total(detail::workspace_tasks(executor_));
  }

  static void execute(const void* kernel, std::int64_t count, const Task& task) {
    static_cast<const Kernel*>(kernel)->executor_(count, task);
  }

  WEFT_INLINE void run(Frame& frame) const {
    const detail::ScratchNeeds needs = needs_of(frame);
    std::int64_t tasks = is_parallel ? detail::wanted_tasks(executor_) : 1;
    if (has_workspace_ && needs.task_bytes > 0) {
      tasks = detail::lesser(tasks, detail::workspace_tasks(executor_));
    }
    const detail::CallScratch memory(needs, tasks, has_workspace_ ? &workspace_ : nullptr);
    std::byte* scratch = memory.start();
    detail::Scheduler scheduler{&execute, this, tasks, scratch + needs.shared_bytes,
                                needs.task_bytes};
    frame.template at<detail::workspace_slot>() = scratch;
    frame.template at<detail::scheduler_slot>() = &scheduler;
    detail::Body<C>::run(frame);
  }

  [[no_unique_address]] E executor_{};
  Workspace workspace_;
  bool has_workspace_ = false;
};

}  // namespace weft::inline WEFT_ISA
