// Which operating system this is. Only this folder asks that, or includes the system's headers.
// Its functions report failures in a `std::error_code`, and their callers word the errors.
#pragma once

#include <cerrno>
#include <system_error>

namespace weft::detail::platform {

/// Other systems start no processes, load no libraries and lock no files.
#ifdef __linux__
inline constexpr bool is_linux = true;
#else
inline constexpr bool is_linux = false;
#endif

inline std::error_code last_error() { return {errno, std::generic_category()}; }

inline std::error_code not_supported() { return std::make_error_code(std::errc::not_supported); }

}  // namespace weft::detail::platform
