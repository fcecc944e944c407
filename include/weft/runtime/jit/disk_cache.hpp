// Built kernels on disk. Each entry is one file that holds its whole key and a checksum, and is put
// in place by a rename. So processes need no locks, and damage or a clash of names is only a miss.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weft/platform/files.hpp>
#include <weft/support/files.hpp>
#include <weft/support/hash.hpp>

namespace weft::detail {

inline fs::path default_cache_directory() {
  for (const auto& [variable, below] :
       {std::pair{"WEFT_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "weft"}, {"HOME", ".cache/weft"}}) {
    if (const std::string root = environment(variable); !root.empty()) {
      return fs::path(root) / below;
    }
  }
  return system_temporary_directory();
}

class DiskCache {
 public:
  /// Uses a directory of its own inside `root`, and touches nothing else there.
  DiskCache(const fs::path& root, std::uintmax_t most_bytes)
      : directory_(fs::absolute(root / join({"weft-jit-1-", platform::user_id()}))),
        most_bytes_(most_bytes) {
    std::error_code error;
    fs::create_directories(directory_.parent_path(), error);
    if (const std::error_code failure = platform::make_private_directory(directory_)) {
      throw_file_error("make the JIT's cache, which WEFT_CACHE_DIR can move from", directory_,
                       error ? error : failure);
    }
    // What is in it gets run, so no one else may have been able to put anything there.
    if (!platform::is_private_directory(directory_)) {
      throw_error({"the JIT's cache ", directory_.string(), " is not a directory private to this ",
                   "user; remove it, or set WEFT_CACHE_DIR"});
    }
  }

  const fs::path& directory() const { return directory_; }

  std::optional<std::string> find(std::string_view key) const {
    std::string entry;
    try {
      entry = read_file(path_of(key));
    } catch (const Error&) {
      return std::nullopt;
    }
    const std::size_t start = key.size() + digest_size;
    if (entry.size() < start || !entry.starts_with(key) ||
        entry.substr(key.size(), digest_size) != digest(std::string_view(entry).substr(start))) {
      return std::nullopt;
    }
    std::error_code gone;
    fs::last_write_time(path_of(key), fs::file_time_type::clock::now(), gone);
    return entry.substr(start);
  }

  void insert(std::string_view key, std::string_view value) const {
    const TemporaryDirectory scratch(directory_);
    const fs::path draft = scratch.path() / "entry";
    write_file(draft, join({key, digest(value), value}), path_of(key));
    if (std::error_code ignored; fs::is_directory(path_of(key), ignored)) {
      fs::remove_all(path_of(key), ignored);
    }
    move_into_place(draft, path_of(key));
    trim();
  }

 private:
  static constexpr std::size_t digest_size = 16;

  static std::string digest(std::string_view bytes) {
    Hash hash = bytes.size();
    for (const char byte : bytes) {
      hash = mix(hash, static_cast<unsigned char>(byte));
    }
    std::string hex;
    for (; hex.size() < digest_size; hash >>= 4U) {
      hex += "0123456789abcdef"[hash & 15U];
    }
    return hex;
  }

  fs::path path_of(std::string_view key) const { return directory_ / (digest(key) + ".kernel"); }

  /// Removes the entries used longest ago, and what killed processes left. Others may be doing the
  /// same, so any file can vanish on the way.
  void trim() const {
    struct Entry {
      fs::file_time_type used;
      std::uintmax_t bytes;
      fs::path path;
    };
    std::vector<Entry> entries;
    std::error_code error;
    const auto abandoned = fs::file_time_type::clock::now() - std::chrono::hours(24);
    for (fs::directory_iterator file(directory_, error), end; file != end; file.increment(error)) {
      const fs::file_time_type used = file->last_write_time(error);
      if (!error && file->path().extension() == ".kernel") {
        const std::uintmax_t bytes = file->file_size(error);
        entries.push_back({used, error ? 0 : bytes, file->path()});
      } else if (!error && used < abandoned) {
        fs::remove_all(file->path(), error);
      }
    }
    std::ranges::sort(entries, std::greater(), &Entry::used);
    std::uintmax_t total = 0;
    for (const Entry& entry : entries) {
      total += entry.bytes;
      if (total > most_bytes_) {
        fs::remove(entry.path, error);
      }
    }
  }

  fs::path directory_;
  std::uintmax_t most_bytes_;
};

}  // namespace weft::detail
