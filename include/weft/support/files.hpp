// Reading and writing whole files, with errors that say what the system said.
#pragma once

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include <unistd.h>

#include <weft/support/error.hpp>

namespace weft::detail {

namespace fs = std::filesystem;

[[noreturn]] inline void throw_file_error(const char* action, const fs::path& path,
                                          int code = errno) {
  throw_error({"cannot ", action, " ", path.native(), ": ", std::generic_category().message(code),
               code == ENOSPC || code == EDQUOT ? "; the disk is full" : ""});
}

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

/// Stops once it has more than `limit` bytes.
inline std::string read_file(const fs::path& path, std::size_t limit = SIZE_MAX) {
  const OpenFile file(std::fopen(path.c_str(), "rbe"));
  if (!file) {
    throw_file_error("read", path);
  }
  std::string contents;
  std::array<char, 1 << 14> chunk{};
  for (std::size_t count = chunk.size(); count == chunk.size() && contents.size() <= limit;) {
    count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    contents.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) {
    throw_file_error("read", path);
  }
  return contents;
}

/// Errors name `shown`, if it is given.
inline void write_file(const fs::path& file, std::string_view contents,
                       const fs::path& shown = {}) {
  const OpenFile stream(std::fopen(file.c_str(), "wbe"));
  if (!stream ||
      std::fwrite(contents.data(), 1, contents.size(), stream.get()) != contents.size() ||
      std::fflush(stream.get()) != 0) {
    throw_file_error("write", shown.empty() ? file : shown);
  }
}

/// A directory that only this user can enter, removed with its contents at the end of its life.
class TemporaryDirectory {
 public:
  static constexpr std::string_view prefix = ".weft-";

  explicit TemporaryDirectory(const fs::path& parent) {
    // An absolute path cannot be mistaken for a compiler's flag.
    std::string name = fs::absolute(parent / join({prefix, "XXXXXX"}));
    if (mkdtemp(name.data()) == nullptr) {
      throw_file_error("write in", parent.empty() ? "." : parent);
    }
    path_ = name;
  }

  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// Empty if it is not set.
inline std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

inline fs::path system_temporary_directory() {
  const std::string chosen = environment("TMPDIR");
  return chosen.empty() ? "/tmp" : chosen;
}

/// Readers see the old file or the new one, never a part.
inline void move_into_place(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    throw_file_error("write", to);
  }
}

/// If it fails, what was at `path` stays. A link is followed, and a device is written directly.
inline void replace_file(const fs::path& path, std::string_view contents) {
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    write_file(path, contents);
    return;
  }
  const fs::path real = fs::exists(status) ? fs::canonical(path) : path;
  const TemporaryDirectory beside(real.parent_path());
  const fs::path draft = beside.path() / "draft";
  write_file(draft, contents, path);
  if (fs::exists(status)) {
    fs::permissions(draft, status.permissions());
  }
  move_into_place(draft, real);
}

}  // namespace weft::detail
