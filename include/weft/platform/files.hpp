// What <filesystem> and <cstdio> cannot say or do about files.
#pragma once

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#ifdef __linux__
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <weft/platform/system.hpp>

namespace weft::detail::platform {

// Both are in binary mode, and return null if they fail. On Linux, programs that this one starts do
// not inherit the file.
#ifdef _WIN32
inline std::FILE* open_to_read(const std::filesystem::path& path) {
  return _wfopen(path.c_str(), L"rb");
}

inline std::FILE* open_to_write(const std::filesystem::path& path) {
  return _wfopen(path.c_str(), L"wb");
}
#else
inline std::FILE* open_to_read(const std::filesystem::path& path) {
  return std::fopen(path.c_str(), is_linux ? "rbe" : "rb");
}

inline std::FILE* open_to_write(const std::filesystem::path& path) {
  return std::fopen(path.c_str(), is_linux ? "wbe" : "wb");
}
#endif

#ifdef __linux__

inline bool is_over_quota(std::error_code error) {
  return error == std::error_condition(EDQUOT, std::generic_category());
}

// Whether this user may, which a file's permissions alone do not say.
inline bool may_write(const std::filesystem::path& path) { return access(path.c_str(), W_OK) == 0; }
inline bool may_run(const std::filesystem::path& path) { return access(path.c_str(), X_OK) == 0; }

inline bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

inline std::uint64_t user_id() { return geteuid(); }

/// Makes a directory that only this user can enter, unless something has its name.
inline std::error_code make_private_directory(const std::filesystem::path& path) {
  return mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST ? std::error_code() : last_error();
}

/// A link to such a directory is not one.
inline bool is_private_directory(const std::filesystem::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

/// Makes a directory whose path is `prefix` and an ending that is free. On Linux it is private.
inline std::filesystem::path make_unique_directory(const std::filesystem::path& prefix,
                                                   std::error_code& failure) {
  std::string name = prefix.string() + "XXXXXX";
  failure = mkdtemp(name.data()) == nullptr ? last_error() : std::error_code();
  return name;
}

#else

inline bool is_over_quota(std::error_code /*error*/) { return false; }
inline bool may_write(const std::filesystem::path& /*path*/) { return true; }
inline bool may_run(const std::filesystem::path& /*path*/) { return false; }
inline bool is_terminal(std::FILE* /*stream*/) { return false; }
inline std::uint64_t user_id() { return 0; }
inline bool is_private_directory(const std::filesystem::path& /*path*/) { return false; }

inline std::error_code make_private_directory(const std::filesystem::path& /*path*/) {
  return not_supported();
}

inline std::filesystem::path make_unique_directory(const std::filesystem::path& prefix,
                                                   std::error_code& failure) {
  for (auto ending = std::chrono::steady_clock::now().time_since_epoch().count();; ++ending) {
    std::filesystem::path path = prefix;
    path += std::to_string(ending);
    if (std::filesystem::create_directory(path, failure) || failure) {
      return path;
    }
  }
}

#endif

}  // namespace weft::detail::platform
