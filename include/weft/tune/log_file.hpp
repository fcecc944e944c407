// A log that is open for appending, and that other processes wait for meanwhile.
#pragma once

#include <string>
#include <system_error>

#include <weft/platform/locked_file.hpp>
#include <weft/support/files.hpp>
#include <weft/support/needs_linux.hpp>

namespace weft::detail::tuning {

class LogFile {
 public:
  /// Makes it if it is missing.
  explicit LogFile(const fs::path& path) : path_(path) {
    require_linux("writing a tuning log");
    check_writable(path);
    if (const std::error_code failure = file_.open(path)) {
      throw_file_error("write", path, failure);
    }
  }

  /// A line that was torn is ended first.
  void append(const std::string& lines) const {
    if (lines.empty()) {
      return;
    }
    const bool is_torn = file_.last_byte().value_or('\n') != '\n';
    if (const std::error_code failure = file_.append((is_torn ? "\n" : "") + lines)) {
      throw_file_error("write", path_, failure);
    }
  }

 private:
  fs::path path_;
  platform::LockedFile file_;
};

}  // namespace weft::detail::tuning
