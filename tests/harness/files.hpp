// A folder for the files of one test.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include <weft/support/files.hpp>

namespace harness {

class Folder {
 public:
  std::filesystem::path operator/(const std::string& name) const {
    return directory_.path() / name;
  }

  std::filesystem::path add(const std::string& name, std::string_view contents) const {
    weft::detail::write_file(*this / name, contents);
    return *this / name;
  }

  /// `start`, and then zeros that take no room on the disk: by default, more than any memory holds.
  std::filesystem::path add_huge(const std::string& name, std::string_view start,
                                 std::uintmax_t zeros = std::uintmax_t{1} << 43U) const {
    std::filesystem::resize_file(add(name, start), start.size() + zeros);
    return *this / name;
  }

  /// The contents of each file, by its name.
  std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> all;
    for (const auto& entry : std::filesystem::directory_iterator(directory_.path())) {
      all[entry.path().filename()] = entry.is_directory() ? "" : weft::detail::read_file(entry);
    }
    return all;
  }

 private:
  weft::detail::TemporaryDirectory directory_{weft::detail::system_temporary_directory()};
};

inline void make_read_only(const std::filesystem::path& path) {
  std::filesystem::permissions(path, std::filesystem::perms::owner_read);
}

}  // namespace harness
