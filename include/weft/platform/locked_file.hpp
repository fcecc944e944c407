// A file that is open for appending, and that other processes wait for meanwhile.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#ifdef __linux__
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#endif

#include <weft/platform/descriptor.hpp>
#include <weft/platform/system.hpp>

namespace weft::detail::platform {

#ifdef __linux__

class LockedFile {
 public:
  /// Makes it if it is missing.
  std::error_code open(const std::filesystem::path& path) {
    file_.reset(::open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    if (file_.get() < 0) {
      return last_error();
    }
    flock(file_.get(), LOCK_EX);  // Where there are no locks, one write is still whole.
    return {};
  }

  std::optional<char> last_byte() const {
    const off_t size = lseek(file_.get(), 0, SEEK_END);
    if (char last = 0; size > 0 && pread(file_.get(), &last, 1, size - 1) == 1) {
      return last;
    }
    return std::nullopt;
  }

  std::error_code append(std::string_view bytes) const {
    return file_.write_all(bytes) ? std::error_code() : last_error();
  }

 private:
  Descriptor file_;
};

#else

struct LockedFile {
  static std::error_code open(const std::filesystem::path& /*path*/) { return not_supported(); }
  static std::optional<char> last_byte() { return std::nullopt; }
  static std::error_code append(std::string_view /*bytes*/) { return not_supported(); }
};

#endif

}  // namespace weft::detail::platform
