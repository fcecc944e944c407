// `RuntimeKernel`: the callable kernel that `jit`, `interpret`, `reference` and `load_kernel`
// return, and the interface that each of those back ends implements.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/abi/any_argument.hpp>
#include <weft/abi/c_interface.hpp>
#include <weft/abi/overlap.hpp>
#include <weft/abi/shares.hpp>
#include <weft/abi/workspace.hpp>
#include <weft/runtime/direct_arguments.hpp>

namespace weft {
namespace detail {

/// One way to run one function. The arguments match the parameters in kind, type and rank.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual std::span<const ParameterInfo> parameters() const = 0;
  virtual bool is_parallel() const { return false; }
  virtual bool assumes_no_aliasing() const { return false; }

  /// Throws unless the requirements hold.
  virtual ScratchNeeds measure(const c::Tensor* arguments) const = 0;

  /// Requires: all checks have passed.
  virtual void run(const c::Tensor* arguments, std::byte* workspace,
                   const Scheduler& scheduler) const = 0;
};

/// An executor with its type erased.
struct AnyExecutor {
  std::shared_ptr<const void> object;  ///< Owns nothing if it was an lvalue.
  void (*execute)(const void* object, std::int64_t count, const Task& task);
  std::int64_t (*wanted_tasks)(const void* object);
  std::int64_t (*workspace_tasks)(const void* object);

  /// `E` may be const.
  template <Executor E>
  static AnyExecutor of(std::shared_ptr<E> executor) {
    static constexpr auto typed = [](const void* object) -> E& {
      return *static_cast<E*>(const_cast<void*>(object));
    };
    return {std::move(executor),
            [](const void* object, std::int64_t count, const Task& task) {
              typed(object)(count, task);
            },
            [](const void* object) { return detail::wanted_tasks(typed(object)); },
            [](const void* object) { return detail::workspace_tasks(typed(object)); }};
  }

  template <Executor E>
  static AnyExecutor referring_to(E& executor) {
    return of(std::shared_ptr<E>(std::shared_ptr<void>(), &executor));
  }
};

inline constexpr DefaultExecutor default_executor{};

/// The caller's scratch arrays for converting `count` arguments. They can be on its stack, so that
/// a call need not allocate them.
struct CallSpace {
  std::size_t count;
  const Passed* passed;
  Argument* arguments;
  Footprint* footprints;
  ScalarBytes* scalars;
  c::Tensor* tensors;
};

template <class A>
concept Passable = requires(const A& argument) { detail::pass(argument); };

}  // namespace detail

/// What a kernel expects of one argument.
struct KernelParameter {
  std::string name;
  ParameterKind kind;
  DataType type;
  int rank;
};

/// Is called as a compiled kernel is, but checks the number of its arguments at run time, and also
/// takes a `DynamicView`. Copies share their code, and threads can share one unless it has a
/// workspace.
class RuntimeKernel {
 public:
  /// No kernel, until one is assigned.
  RuntimeKernel() = default;
  /// Requires: `backend` is not null.
  explicit RuntimeKernel(std::shared_ptr<const detail::Backend> backend)
      : backend_(std::move(backend)),
        parameters_(backend_->parameters()),
        is_parallel_(backend_->is_parallel()) {}

  std::vector<KernelParameter> parameters() const;

  /// Checks the arguments and runs. If one is wrong, throws `Error` and writes nothing.
  template <detail::Passable... As>
  void operator()(const As&... arguments) const {
    run_with<Mode::checked>(arguments...);
  }

  /// As above, for a number of arguments that is chosen at run time.
  void call(const std::vector<AnyArgument>& arguments) const;

  /// Skips the checks on memory. Requires: the checked call would accept these arguments.
  template <detail::Passable... As>
  void unchecked(const As&... arguments) const noexcept {
    run_with<Mode::unchecked>(arguments...);
  }

  /// The size of the workspace that these arguments need. Only their extents are looked at.
  template <detail::Passable... As>
  std::size_t workspace_bytes(const As&... arguments) const {
    return invoke_with(Mode::size_only, arguments...);
  }

  std::size_t workspace_bytes(const std::vector<AnyArgument>& arguments) const {
    return invoke_list(Mode::size_only, arguments);
  }

  /// This kernel, keeping its scratch in `memory`.
  [[nodiscard]] RuntimeKernel with(const Workspace& memory) const {
    RuntimeKernel changed = *this;
    changed.workspace_ = memory;
    return changed;
  }

  /// This kernel, running its parallel loops through `executor`. It refers to an lvalue, and keeps
  /// a temporary on the heap.
  template <class E>
    requires Executor<const E>
  [[nodiscard]] RuntimeKernel with(E&& executor) const {
    RuntimeKernel changed = *this;
    if constexpr (std::is_lvalue_reference_v<E>) {
      changed.executor_ = detail::AnyExecutor::referring_to(executor);
    } else {
      changed.executor_ =
          detail::AnyExecutor::of(std::make_shared<const E>(std::forward<E>(executor)));
    }
    return changed;
  }

 private:
  enum class Mode : std::uint8_t { checked, unchecked, size_only };

  /// Null unless there is a kernel, and it takes so many arguments.
  const detail::ParameterInfo* parameters_for(std::size_t count) const {
    return backend_ && parameters_.size() == count ? parameters_.data() : nullptr;
  }

  template <Mode mode, class... As>
  void run_with(const As&... all) const {
    const detail::ParameterInfo* expected = parameters_for(sizeof...(As));
    detail::DirectArguments<sizeof...(As), mode == Mode::checked> direct;
    if (expected != nullptr && (direct.add(expected, detail::pass(all)) && ...) &&
        direct.are_apart(expected, workspace_.value_or(Workspace{}))) {
      run_direct(mode, direct.tensors());
    } else {
      invoke_with(mode, all...);
    }
  }

  template <class... As>
  WEFT_COLD std::size_t invoke_with(Mode mode, const As&... all) const {
    constexpr std::size_t count = sizeof...(As);
    const std::array<detail::Passed, count> passed{detail::pass(all)...};
    std::array<detail::Argument, count> arguments;
    std::array<detail::Footprint, count> footprints;
    std::array<detail::ScalarBytes, count> scalars{};
    std::array<detail::c::Tensor, count> tensors{};
    return invoke(mode, {count, passed.data(), arguments.data(), footprints.data(), scalars.data(),
                         tensors.data()});
  }

  const detail::Backend& backend() const;
  std::size_t invoke_list(Mode mode, const std::vector<AnyArgument>& list) const;

  /// Takes any arguments, and checks them exactly. Returns the size of the workspace.
  std::size_t invoke(Mode mode, const detail::CallSpace& space) const;

  /// Requires: `DirectArguments` has accepted the arguments.
  void run_direct(Mode mode, const detail::c::Tensor* tensors) const;

  /// Requires: all checks have passed.
  void run(const detail::c::Tensor* tensors, const detail::ScratchNeeds& needs) const;

  std::int64_t workspace_tasks() const { return executor_.workspace_tasks(executor_.object.get()); }

  std::shared_ptr<const detail::Backend> backend_;
  // The back end's answers, kept here to spare each call two virtual ones.
  std::span<const detail::ParameterInfo> parameters_;
  bool is_parallel_ = false;
  detail::AnyExecutor executor_ = detail::AnyExecutor::referring_to(detail::default_executor);
  std::optional<Workspace> workspace_;
};

}  // namespace weft
