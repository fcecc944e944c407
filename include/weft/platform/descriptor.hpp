// An open file or pipe of Linux.
#pragma once

#ifdef __linux__

#include <cerrno>
#include <string_view>
#include <utility>

#include <unistd.h>

namespace weft::detail::platform {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  int get() const { return number_; }

  void reset(int number = -1) {
    if (const int old = std::exchange(number_, number); old >= 0) {
      close(old);
    }
  }

  /// If it fails, `errno` says why.
  bool write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = write(number_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) {
        return false;
      }
      bytes.remove_prefix(count < 0 ? 0 : static_cast<std::size_t>(count));
    }
    return true;
  }

 private:
  int number_;
};

}  // namespace weft::detail::platform

#endif
