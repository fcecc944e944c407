// Reading and writing whole files, with errors that say what the system said.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <weft/platform/files.hpp>
#include <weft/platform/machine.hpp>
#include <weft/support/error.hpp>
#include <weft/support/out_of_memory.hpp>

namespace weft::detail {

namespace fs = std::filesystem;

[[noreturn]] inline void throw_file_error(const char* action, const fs::path& path,
                                          std::error_code error = platform::last_error()) {
  const bool is_full = error == std::errc::no_space_on_device || platform::is_over_quota(error);
  throw_error({"cannot ", action, " ", path.string(), ": ", error.message(),
               is_full ? "; the disk is full" : ""});
}

/// Throws if loading `file` takes more `bytes` than the process could ever hold, before the system
/// ends it for trying.
inline void check_fits_in_memory(const fs::path& file, std::uint64_t bytes) {
  constexpr unsigned mebibyte_bits = 20;
  if (bytes >> mebibyte_bits == 0) {
    return;
  }
  if (const std::uint64_t limit = platform::memory_limit(); bytes > limit) {
    refuse_for_memory({"load ", file.string()},
                      {"it needs ", bytes >> mebibyte_bits, " MiB and this process can have ",
                       limit >> mebibyte_bits});
  }
}

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

/// A file whose start can be judged before the rest is read. It may be a pipe.
class InputFile {
 public:
  static constexpr std::size_t no_limit = SIZE_MAX - 1;

  explicit InputFile(const fs::path& path) : path_(path), file_(platform::open_to_read(path)) {
    if (!file_) {
      throw_file_error("read", path);
    }
  }

  /// Its first `count` bytes, or all of them if it is shorter.
  std::string start(std::size_t count) {
    read_until(count);
    return contents_.substr(0, count);
  }

  /// Stops once it has more than `limit` bytes. Throws if memory could not hold that many `copies`.
  std::string contents(std::size_t limit = no_limit, std::uint64_t copies = 1) && {
    std::error_code is_stream;
    const std::uintmax_t size = fs::file_size(path_, is_stream);
    constexpr std::size_t first_guess = std::size_t{1} << 16U;
    std::size_t wanted = is_stream ? first_guess : size + 1;
    for (; !has_ended_ && contents_.size() <= limit; wanted = 2 * contents_.size()) {
      wanted = std::min(wanted, limit + 1);
      check_fits_in_memory(path_, copies * wanted);
      within_memory({"load ", path_.string()}, [&] { read_until(wanted); });
    }
    return std::move(contents_);
  }

 private:
  void read_until(std::size_t size) {
    const std::size_t known = contents_.size();
    if (has_ended_ || size <= known) {
      return;
    }
    contents_.resize(size);
    contents_.resize(known + std::fread(&contents_[known], 1, size - known, file_.get()));
    has_ended_ = contents_.size() < size;
    if (std::ferror(file_.get()) != 0) {
      throw_file_error("read", path_);
    }
  }

  fs::path path_;
  OpenFile file_;
  std::string contents_;
  bool has_ended_ = false;
};

inline std::string read_file(const fs::path& path) { return InputFile(path).contents(); }

inline bool file_starts_with(const fs::path& path, std::string_view opening) {
  return InputFile(path).start(opening.size()) == opening;
}

inline void write_all(const OpenFile& stream, std::string_view bytes, const fs::path& shown) {
  if (!stream || std::fwrite(bytes.data(), 1, bytes.size(), stream.get()) != bytes.size() ||
      std::fflush(stream.get()) != 0) {
    throw_file_error("write", shown);
  }
}

/// For files of Weft's own. Errors name `shown`, if it is given.
inline void write_file(const fs::path& file, std::string_view contents,
                       const fs::path& shown = {}) {
  write_all(OpenFile(platform::open_to_write(file)), contents, shown.empty() ? file : shown);
}

/// A directory that is removed with its contents at the end of its life. On Linux, only this user
/// can enter it.
class TemporaryDirectory {
 public:
  static constexpr std::string_view prefix = ".weft-";

  explicit TemporaryDirectory(const fs::path& parent) {
    // An absolute path cannot be mistaken for a compiler's flag.
    std::error_code failure;
    path_ = platform::make_unique_directory(fs::absolute(parent / prefix), failure);
    if (failure) {
      throw_file_error("write in", parent.empty() ? "." : parent, failure);
    }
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
  std::error_code failure;
  fs::path directory = fs::temp_directory_path(failure);
  if (failure) {
    throw_error({"cannot use the directory for temporary files: ", failure.message(),
                 "; name another in TMPDIR"});
  }
  return directory;
}

/// Readers see the old file or the new one, never a part.
inline void move_into_place(const fs::path& from, const fs::path& to) {
  std::error_code failure;
  fs::rename(from, to, failure);
  if (failure) {
    throw_file_error("write", to, failure);
  }
}

/// Whether replacing `path` would lose anything.
inline bool has_contents(const fs::path& path) {
  std::error_code missing;
  return fs::is_regular_file(path, missing) && fs::file_size(path, missing) > 0;
}

/// Renaming over a file ignores its permissions, and so does root.
inline void check_writable(const fs::path& path) {
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  if (fs::is_directory(status)) {
    throw_file_error("write", path, std::make_error_code(std::errc::is_a_directory));
  }
  constexpr fs::perms write_bits =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  if (fs::exists(status) &&
      ((status.permissions() & write_bits) == fs::perms::none || !platform::may_write(path))) {
    throw_error({"cannot write ", path.string(),
                 ": it is read-only; make it writable, or name another file"});
  }
}

/// Where a chain of symbolic links ends, whether or not a file is there.
inline fs::path follow_links(const fs::path& path) {
  constexpr int most_links = 40;  // As in Linux
  fs::path end = path;
  std::error_code missing;
  for (int links = 0; fs::is_symlink(end, missing); ++links) {
    if (links == most_links) {
      throw_file_error("write", path,
                       std::make_error_code(std::errc::too_many_symbolic_link_levels));
    }
    end = end.parent_path() / fs::read_symlink(end, missing);
  }
  return end;
}

/// The new contents of a file, which stays as it was until `commit`. Several files change together
/// if all are written before any is committed. A link is followed, and a device is written
/// directly.
class FileReplacement {
 public:
  explicit FileReplacement(const fs::path& path) : path_(path), draft_(path) {
    check_writable(path);
    std::error_code failure;
    const fs::file_status status = fs::status(path, failure);
    if (!fs::exists(status) || fs::is_regular_file(status)) {
      real_ = follow_links(path);
      draft_ = beside_.emplace(real_.parent_path()).path() / "draft";
    }
    stream_.reset(platform::open_to_write(draft_));
    if (!stream_) {
      throw_file_error("write", path);
    }
    if (fs::is_regular_file(status)) {
      fs::permissions(draft_, status.permissions(), failure);
    }
  }

  /// Adds to what has been written.
  void write(std::string_view bytes) const { write_all(stream_, bytes, path_); }

  /// Nothing can be written after this.
  void commit() {
    stream_.reset();  // Windows moves no file that is open.
    if (beside_) {
      move_into_place(draft_, real_);
    }
  }

 private:
  fs::path path_;
  fs::path draft_;
  fs::path real_;
  std::optional<TemporaryDirectory> beside_;
  OpenFile stream_;
};

/// If it fails, what was at `path` stays.
inline void replace_file(const fs::path& path, std::string_view contents) {
  FileReplacement file(path);
  file.write(contents);
  file.commit();
}

}  // namespace weft::detail
