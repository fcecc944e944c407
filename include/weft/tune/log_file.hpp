// A log that is open for appending, and that other processes wait for meanwhile.
#pragma once

#include <string>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <weft/support/files.hpp>
#include <weft/tune/descriptor.hpp>

namespace weft::detail::tuning {

class LogFile {
 public:
  /// Makes it if it is missing.
  explicit LogFile(const fs::path& path) : path_(path) {
    check_writable(path);
    file_.reset(open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    if (file_.get() < 0) {
      throw_file_error("write", path);
    }
    flock(file_.get(), LOCK_EX);  // Where there are no locks, one write is still whole.
  }

  /// A line that was torn is ended first.
  void append(const std::string& lines) const {
    char last = '\n';
    const off_t size = lseek(file_.get(), 0, SEEK_END);
    const bool is_torn = size > 0 && pread(file_.get(), &last, 1, size - 1) == 1 && last != '\n';
    if (!lines.empty() && !file_.write_all((is_torn ? "\n" : "") + lines)) {
      throw_file_error("write", path_);
    }
  }

 private:
  fs::path path_;
  Descriptor file_;
};

}  // namespace weft::detail::tuning
