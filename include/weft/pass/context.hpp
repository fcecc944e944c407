// `PassContext`: the optimization level, the options and the instruments under which a thread runs
// passes.
#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <weft/pass/config.hpp>
#include <weft/pass/instrument.hpp>

namespace weft {
namespace detail {

class InstrumentCalls;

template <class T>
concept ConfigType = requires { ConfigValue(std::in_place_type<T>); };

}  // namespace detail

struct PassSettings {
  int opt_level = 2;
  std::vector<std::string> required_passes{};  ///< They run at any level, and cannot be vetoed.
  std::vector<std::string> disabled_passes{};
  std::vector<AnyInstrument> instruments{};
  Config config{};
};

/// While it lives, it is the current context of the thread that made it, unless a newer one is. It
/// takes nothing over from the one before, and must be destroyed on that thread.
class PassContext {
 public:
  /// Checks the settings, and enters the instruments.
  [[nodiscard]] explicit PassContext(PassSettings settings = {});

  /// Exits the instruments. What one of them throws is passed on, unless the stack is unwinding.
  ~PassContext() noexcept(false);

  PassContext(const PassContext&) = delete;
  PassContext& operator=(const PassContext&) = delete;

  /// A thread that has made none has one with the default settings.
  static PassContext& current();

  /// To start another context from, perhaps on another thread.
  const PassSettings& settings() const& { return settings_; }
  PassSettings settings() const&& { return settings_; }

  int opt_level() const { return settings_.opt_level; }
  bool is_required(std::string_view pass) const;
  bool is_disabled(std::string_view pass) const;

  /// Whether a `Sequential` runs the pass. Throws if it is essential and disabled.
  bool is_enabled(const PassInfo& info) const;

  /// The value of an option, or else its default.
  ConfigValue config(std::string_view name) const;

  template <detail::ConfigType T>
  T config(std::string_view name) const {
    ConfigValue value = config(name);
    if (std::holds_alternative<T>(value)) {
      return std::get<T>(std::move(value));
    }
    detail::refuse_config_type(name);
  }

  /// Exits the instruments that it has, and enters these. If a hook throws, it is left with none.
  void override_instruments(std::vector<AnyInstrument> instruments);

 private:
  friend class detail::InstrumentCalls;

  enum class Outermost : std::uint8_t { yes };
  PassContext(Outermost /*tag*/, PassSettings settings)
      : settings_(std::move(settings)), is_outermost_(true) {}

  /// This thread's innermost context. A plain pointer has no destructor, so even a static context
  /// can use it as it is destroyed.
  static inline thread_local PassContext* innermost = nullptr;

  void unlink();
  void enter_instruments(std::vector<AnyInstrument> instruments);

  /// Exits them all, and returns the first thing that one throws.
  std::exception_ptr exit_instruments() noexcept;

  PassSettings settings_;
  PassContext* outer_ = nullptr;
  std::int64_t generation_ = 0;  ///< Of the list of instruments
  int exceptions_at_start_ = std::uncaught_exceptions();
  bool is_outermost_ = false;
};

namespace detail {

/// Calls the instruments' hooks for one run of a pass. If the pass overrides the context's
/// instruments, the old ones get no more calls.
class InstrumentCalls {
 public:
  InstrumentCalls(const PassContext& context, const PassInfo& info)
      : context_(context),
        info_(info),
        instruments_(context.settings().instruments),
        generation_(context.generation_) {}

  /// Asks every instrument, even after one has said no.
  bool all_allow(const AnyModule& module) const {
    bool agree = true;
    for (const AnyInstrument& instrument : instruments_) {
      agree = (!are_current() || instrument->should_run(module, info_)) && agree;
    }
    return agree;
  }

  void notify(void (PassInstrument::*hook)(const AnyModule&, const PassInfo&),
              const AnyModule& module) const {
    for (const AnyInstrument& instrument : instruments_) {
      if (are_current()) {
        ((*instrument).*hook)(module, info_);
      }
    }
  }

 private:
  bool are_current() const { return context_.generation_ == generation_; }

  const PassContext& context_;
  const PassInfo& info_;
  std::vector<AnyInstrument> instruments_;
  std::int64_t generation_;
};

template <std::copyable T>
class Registry;

Registry<Pass>& pass_registry();

}  // namespace detail
}  // namespace weft
