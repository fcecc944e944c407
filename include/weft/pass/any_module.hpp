// A type-erased module, so that one pass manager serves both lowered functions and graphs.
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>

#include <weft/support/error.hpp>

namespace weft {

class AnyModule;

namespace ir {
class Function;
}  // namespace ir

/// A value that can be printed, and that `verify` throws for if it is not valid. A lowered function
/// is such a value too, but no pass takes one alone.
template <class M>
concept IrModule = !std::same_as<M, AnyModule> && !std::same_as<M, ir::Function> &&
                   std::copyable<M> && requires(const M& module) {
                     { to_string(module) } -> std::convertible_to<std::string>;
                     verify(module);
                   };

namespace detail {

struct ModuleOperations {
  std::string (*print)(const void* module);
  void (*check)(const void* module);
};

/// The address of this table identifies the type, with no need for RTTI.
template <IrModule M>
inline constexpr ModuleOperations module_operations{
    [](const void* module) -> std::string { return to_string(*static_cast<const M*>(module)); },
    [](const void* module) { verify(*static_cast<const M*>(module)); }};

}  // namespace detail

/// Immutable, and cheap to copy.
class AnyModule {
 public:
  template <IrModule M>
  explicit AnyModule(M module)
      : module_(std::make_shared<const M>(std::move(module))),
        operations_(&detail::module_operations<M>) {}

  /// Null if it is of another IR.
  template <IrModule M>
  const M* get_if() const& {
    return operations_ == &detail::module_operations<M> ? static_cast<const M*>(module_.get())
                                                        : nullptr;
  }

  template <IrModule M>
  void get_if() const&& = delete;

  template <IrModule M>
  const M& get() const& {
    const M* module = get_if<M>();
    if (module == nullptr) {
      detail::throw_error({"the module is of another IR than was asked for; test it with get_if"});
    }
    return *module;
  }

  template <IrModule M>
  M get() const&& {
    return get<M>();
  }

  friend std::string to_string(const AnyModule& any) {
    return any.operations_->print(any.module_.get());
  }

  friend void verify(const AnyModule& any) { any.operations_->check(any.module_.get()); }

 private:
  std::shared_ptr<const void> module_;
  const detail::ModuleOperations* operations_;
};

namespace detail {

/// Verifies `module`, and starts any error with `blame`, which says what broke it.
inline void verify_or_blame(const AnyModule& module, TextPieces blame) {
  try {
    verify(module);
  } catch (const Error& error) {
    throw_error({Text(blame), ": ", error.what()});
  }
}

}  // namespace detail

}  // namespace weft
