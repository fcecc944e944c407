// Starts programs, with no shell between: each argument arrives exactly as it is given.
#pragma once

#include <array>
#include <cerrno>
#include <cstddef>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weft/support/files.hpp>

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): not every libc has it.

namespace weft::detail {

struct Finished {
  bool succeeded = false;
  std::string ending;  ///< As in "exit status 1"
  std::string output;  ///< The start of its standard output and error, together
};

/// Searches `PATH`, unless `name` has a slash.
inline std::optional<fs::path> find_program(const std::string& name) {
  const auto can_run = [](const fs::path& path) {
    std::error_code missing;
    return fs::is_regular_file(path, missing) && access(path.c_str(), X_OK) == 0;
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

/// Reads until the end, and keeps the start.
inline std::string drain(int descriptor) {
  constexpr std::size_t kept = 1 << 14;
  std::string text;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);) {
    count = read(descriptor, chunk.data(), chunk.size());
    text.append(chunk.data(),
                count > 0 && text.size() < kept ? static_cast<std::size_t>(count) : 0);
  }
  return text;
}

inline Finished wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  // Where SIGCHLD is ignored, the status is lost and stays 0. A missing output shows a failure
  // then.
  if (WIFSIGNALED(status)) {
    return {false, join({"signal ", WTERMSIG(status)}), ""};
  }
  return {WEXITSTATUS(status) == 0, join({"exit status ", WEXITSTATUS(status)}), ""};
}

/// The first of `arguments` is the program's path.
inline Finished run_program(std::vector<std::string> arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) {
    pointers.push_back(argument.data());
  }
  pointers.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_file_error("start", arguments[0]);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int code = posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output = drain(ends[0]);
  close(ends[0]);
  if (code != 0) {
    throw_file_error("start", arguments[0], code);
  }
  Finished finished = wait_for(child);
  finished.output = std::move(output);
  return finished;
}

}  // namespace weft::detail
