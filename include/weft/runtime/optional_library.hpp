// Libraries that are opened on first use and never linked.
#pragma once

#include <string>
#include <vector>

#include <weft/platform/library.hpp>
#include <weft/support/error.hpp>
#include <weft/support/needs_linux.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

/// It stays open for the life of the process.
class OptionalLibrary {
 public:
  /// Opens the first of `names` that can be. Errors call it `title`, and end in `advice`.
  OptionalLibrary(const char* title, const std::vector<std::string>& names, const char* advice)
      : title_(title) {
    require_linux(title);
    std::string cause;
    for (const std::string& name : names) {
      handle_ = platform::open_library(name);
      if (handle_ != nullptr) {
        name_ = name;
        return;
      }
      cause = cause.empty() ? platform::library_error() : cause;
    }
    throw_error({title, " was not found (", cause, "); ", advice});
  }

  const std::string& name() const { return name_; }

  /// Converts to the type of function that it initialises.
  struct Symbol {
    void* address;

    template <class Result, class... Parameters>
    using Pointer = Result (*)(Parameters...);

    template <class Result, class... Parameters>
    operator Pointer<Result, Parameters...>() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Pointer<Result, Parameters...>>(address);
    }
  };

  Symbol operator[](const char* function) const {
    void* address = platform::find_symbol(handle_, function);
    if (address == nullptr) {
      throw_error({title_, " in ", string_literal(name_), " has no ", function,
                   "; it is too old, or another library"});
    }
    return {address};
  }

 private:
  const char* title_;
  std::string name_;
  void* handle_ = nullptr;
};

}  // namespace weft::detail
