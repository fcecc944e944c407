// Finds programs, and runs them.
#pragma once

#include <optional>
#include <sstream>
#include <string>
#include <system_error>
#include <vector>

#include <weft/platform/files.hpp>
#include <weft/platform/process.hpp>
#include <weft/support/files.hpp>

namespace weft::detail {

using platform::Finished;

/// Searches `PATH`, unless `name` has a slash.
inline std::optional<fs::path> find_program(const std::string& name) {
  const auto can_run = [](const fs::path& path) {
    std::error_code missing;
    return fs::is_regular_file(path, missing) && platform::may_run(path);
  };
  if (name.find('/') != std::string::npos) {
    return can_run(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  }
  std::istringstream directories(environment("PATH").empty() ? "/usr/bin:/bin"
                                                             : environment("PATH"));
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (!directory.empty() && can_run(fs::path(directory) / name)) {
      return fs::absolute(fs::path(directory) / name);
    }
  }
  return std::nullopt;
}

/// The first of `arguments` is the program's path. Throws if it cannot be started.
inline Finished run_program(const std::vector<std::string>& arguments) {
  std::error_code failure;
  Finished finished = platform::run_program(arguments, failure);
  if (failure) {
    throw_file_error("start", arguments[0], failure);
  }
  return finished;
}

}  // namespace weft::detail
