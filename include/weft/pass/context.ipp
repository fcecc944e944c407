// Implements `PassContext`: checks its settings, keeps each thread's stack of contexts, and enters
// and exits instruments.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weft/pass/context.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/registry.hpp>

namespace weft::detail {

[[noreturn]] inline void refuse_disabling(std::string_view pass) {
  throw_error({"the pass ", pass, " cannot be disabled: the result would be wrong without it"});
}

inline bool has_name(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

/// A name need not be registered, but one that is very near that of a built-in pass is taken for a
/// typo.
inline void check_spelling(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (pass_registry().find(name)) {
      continue;
    }
    for (const Pass& pass : built_in_passes()) {
      if (const std::string& known = pass.info().name;
          edit_distance(name, known) <= known.size() / 7) {
        throw_error({"there is no pass named ", name, "; the nearest is ", known,
                     ". If it is a pass of yours, register it"});
      }
    }
  }
}

inline PassSettings checked_settings(PassSettings settings) {
  if (settings.opt_level < 0) {
    throw_error({"PassContext: opt_level is ", settings.opt_level, "; levels count from 0"});
  }
  check_spelling(settings.required_passes);
  check_spelling(settings.disabled_passes);
  for (const std::string& name : settings.disabled_passes) {
    if (has_name(settings.required_passes, name)) {
      throw_error({"the pass ", name, " is both required and disabled; list it once"});
    }
    if (const std::optional<Pass> pass = pass_registry().find(name);
        pass && pass->info().is_essential) {
      refuse_disabling(name);
    }
  }
  for (auto& [name, value] : settings.config) {
    value = checked_config(name, value);
  }
  return settings;
}

}  // namespace weft::detail

namespace weft {

WEFT_API PassContext::PassContext(PassSettings settings)
    : settings_(detail::checked_settings(std::move(settings))) {
  enter_instruments(std::exchange(settings_.instruments, {}));
  outer_ = std::exchange(innermost, this);
}

WEFT_API void PassContext::unlink() {
  PassContext** link = &innermost;
  while (*link != nullptr && *link != this) {
    link = &(*link)->outer_;
  }
  if (*link == nullptr) {
    // The thread that made it would go on using it, and no exception could stop that.
    static_cast<void>(
        std::fputs("weft: a PassContext must be destroyed by the thread that made it\n", stderr));
    std::abort();
  }
  *link = outer_;
}

// NOLINTNEXTLINE(performance-noexcept-destructor): an exit hook's error must not be lost.
WEFT_API PassContext::~PassContext() noexcept(false) {
  // When a thread ends, the instruments that its outermost context refers to may be gone.
  if (is_outermost_) {
    return;
  }
  unlink();
  const std::exception_ptr thrown = exit_instruments();
  if (thrown && std::uncaught_exceptions() <= exceptions_at_start_) {
    std::rethrow_exception(thrown);
  }
}

WEFT_API PassContext& PassContext::current() {
  if (innermost != nullptr) {
    return *innermost;
  }
  thread_local PassContext outermost(Outermost::yes, {});
  return outermost;
}

WEFT_API bool PassContext::is_required(std::string_view pass) const {
  return detail::has_name(settings_.required_passes, pass);
}

WEFT_API bool PassContext::is_disabled(std::string_view pass) const {
  return detail::has_name(settings_.disabled_passes, pass);
}

WEFT_API bool PassContext::is_enabled(const PassInfo& info) const {
  const bool is_off = !info.name.empty() && is_disabled(info.name);
  if (is_off && info.is_essential) {
    detail::refuse_disabling(info.name);
  }
  if (is_off) {
    return false;
  }
  return info.is_essential || is_required(info.name) || info.opt_level <= opt_level();
}

WEFT_API ConfigValue PassContext::config(std::string_view name) const {
  const auto place = settings_.config.find(name);
  return place == settings_.config.end() ? detail::default_of(name) : place->second;
}

WEFT_API void PassContext::override_instruments(std::vector<AnyInstrument> instruments) {
  if (const std::exception_ptr thrown = exit_instruments()) {
    std::rethrow_exception(thrown);
  }
  enter_instruments(std::move(instruments));
}

WEFT_API void PassContext::enter_instruments(std::vector<AnyInstrument> instruments) {
  try {
    for (AnyInstrument& instrument : instruments) {
      instrument->enter_pass_ctx();
      settings_.instruments.push_back(std::move(instrument));
    }
  } catch (...) {
    exit_instruments();
    throw;
  }
}

WEFT_API std::exception_ptr PassContext::exit_instruments() noexcept {
  ++generation_;
  std::exception_ptr first;
  for (const AnyInstrument& instrument : std::exchange(settings_.instruments, {})) {
    try {
      instrument->exit_pass_ctx();
    } catch (...) {
      if (!first) {
        first = std::current_exception();
      }
    }
  }
  return first;
}

}  // namespace weft
