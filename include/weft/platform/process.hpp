// Starts programs, with no shell between: each argument arrives exactly as it is given.
#pragma once

#include <array>
#include <cerrno>
#include <cstddef>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#ifdef __linux__
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): not every libc has it.
#endif

#include <weft/platform/system.hpp>

namespace weft::detail::platform {

struct Finished {
  bool succeeded = false;
  std::string ending;  ///< As in "exit status 1"
  std::string output;  ///< The start of its standard output and error, together
};

#ifdef __linux__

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
    return {false, "signal " + std::to_string(WTERMSIG(status)), ""};
  }
  return {WEXITSTATUS(status) == 0, "exit status " + std::to_string(WEXITSTATUS(status)), ""};
}

/// The first of `arguments` is the program's path. `failure` is set if it cannot be started.
inline Finished run_program(std::vector<std::string> arguments, std::error_code& failure) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) {
    pointers.push_back(argument.data());
  }
  pointers.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    failure = last_error();
    return {};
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
    failure.assign(code, std::generic_category());
    return {};
  }
  Finished finished = wait_for(child);
  finished.output = std::move(output);
  return finished;
}

#else

inline Finished run_program(const std::vector<std::string>& /*arguments*/,
                            std::error_code& failure) {
  failure = not_supported();
  return {};
}

#endif

}  // namespace weft::detail::platform
