// Pass instruments: hooks that run around each pass. An instrument is a subclass of
// `PassInstrument`, or any object that has some of its members.
#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include <weft/pass/pass.hpp>

namespace weft {

class PassInstrument {
 public:
  virtual ~PassInstrument() = default;

  virtual void enter_pass_ctx() {}
  virtual void exit_pass_ctx() {}
  virtual bool should_run(const AnyModule& /*module*/, const PassInfo& /*info*/) { return true; }
  virtual void run_before_pass(const AnyModule& /*module*/, const PassInfo& /*info*/) {}
  virtual void run_after_pass(const AnyModule& /*module*/, const PassInfo& /*info*/) {}
};

namespace detail {

// A hook that takes one type of module is told only of the passes on that type.
template <class Result, class T, IrModule M>
M module_taken_by(Result (T::*hook)(const M&, const PassInfo&));
template <class Result, class T, IrModule M>
M module_taken_by(Result (T::*hook)(const M&, const PassInfo&) const);
template <class Result, IrModule M>
M module_taken_by(Result (*hook)(const M&, const PassInfo&));

template <class T>
concept HasHook = requires { &T::enter_pass_ctx; } || requires { &T::exit_pass_ctx; } ||
                  requires { &T::should_run; } || requires { &T::run_before_pass; } ||
                  requires { &T::run_after_pass; } ||
                  requires(T& object, const AnyModule& any, const PassInfo& info) {
                    requires requires { object.should_run(any, info); } || requires {
                      object.run_before_pass(any, info);
                    } || requires { object.run_after_pass(any, info); };
                  };

template <class T>
concept HasTypedHook = requires { module_taken_by(&T::should_run); } || requires {
  module_taken_by(&T::run_before_pass);
} || requires { module_taken_by(&T::run_after_pass); };

/// Adapts an object that has some of the hooks. A member with a hook's name and the wrong signature
/// is a compile error, since it would otherwise never be called.
template <class T>
class HookAdapter : public PassInstrument {
 public:
  explicit HookAdapter(std::shared_ptr<T> object) : object_(std::move(object)) {}

#define WEFT_CONTEXT_HOOK(hook)                                                    \
  void hook() override {                                                           \
    if constexpr (requires { object_->hook(); }) {                                 \
      object_->hook();                                                             \
    } else {                                                                       \
      static_assert(                                                               \
          !requires { &T::hook; },                                                 \
          "weft: " #hook " must take nothing, and be const if its instrument is"); \
    }                                                                              \
  }

#define WEFT_PASS_HOOK(Result, hook)                                                         \
  Result hook(const AnyModule& any, const PassInfo& info) override {                         \
    if constexpr (requires { object_->hook(any, info); }) {                                  \
      return static_cast<Result>(object_->hook(any, info));                                  \
    } else if constexpr (requires { module_taken_by(&T::hook); }) {                          \
      const auto* module = any.get_if<decltype(module_taken_by(&T::hook))>();                \
      return module != nullptr ? static_cast<Result>(object_->hook(*module, info))           \
                               : PassInstrument::hook(any, info);                            \
    } else {                                                                                 \
      static_assert(                                                                         \
          !requires { &T::hook; }, "weft: " #hook                                            \
                                   " must take (const AnyModule&, const PassInfo&), or one " \
                                   "type of module in the place of AnyModule");              \
      return PassInstrument::hook(any, info);                                                \
    }                                                                                        \
  }

  // NOLINTBEGIN(bugprone-macro-parentheses): a hook is a name.
  WEFT_CONTEXT_HOOK(enter_pass_ctx)
  WEFT_CONTEXT_HOOK(exit_pass_ctx)
  WEFT_PASS_HOOK(bool, should_run)
  WEFT_PASS_HOOK(void, run_before_pass)
  WEFT_PASS_HOOK(void, run_after_pass)
  // NOLINTEND(bugprone-macro-parentheses)

#undef WEFT_CONTEXT_HOOK
#undef WEFT_PASS_HOOK

 private:
  std::shared_ptr<T> object_;
};

}  // namespace detail

template <class T>
concept Instrument = std::derived_from<T, PassInstrument> || detail::HasHook<T>;

/// Refers to an lvalue, keeps a temporary, and shares what a `shared_ptr` holds.
class AnyInstrument {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a list of instruments is written as its objects.
  template <Instrument T>
  AnyInstrument(std::shared_ptr<T> object) {
    if (object == nullptr) {
      detail::throw_error({"an instrument is a null pointer"});
    }
    if constexpr (std::convertible_to<T*, PassInstrument*>) {
      static_assert(!detail::HasTypedHook<T>,
                    "weft: the hooks of a subclass take a const AnyModule&; mark them override");
      hooks_ = std::move(object);
    } else {
      hooks_ = std::make_shared<detail::HookAdapter<T>>(std::move(object));
    }
  }

  template <Instrument T>
  AnyInstrument(T& object) : AnyInstrument(std::shared_ptr<T>(std::shared_ptr<void>(), &object)) {}

  template <class T>
    requires(!std::is_reference_v<T> && Instrument<T>)
  AnyInstrument(T&& object) : AnyInstrument(std::make_shared<T>(std::forward<T>(object))) {}
  // NOLINTEND(google-explicit-constructor)

  PassInstrument& operator*() const { return *hooks_; }
  PassInstrument* operator->() const { return hooks_.get(); }

 private:
  std::shared_ptr<PassInstrument> hooks_;
};

}  // namespace weft
