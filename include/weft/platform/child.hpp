// Runs a function in a copy of this process, so that a crash or a hang is only a result.
#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <weft/platform/descriptor.hpp>
#include <weft/platform/process.hpp>
#include <weft/platform/system.hpp>

namespace weft::detail::platform {

struct ChildResult {
  enum class Ending : std::uint8_t { returned, threw, crashed, timed_out };

  Ending ending = Ending::returned;
  std::string text;  ///< What it returned, or else what went wrong
};

using ChildWork = std::function<std::string()>;

#ifdef __linux__

/// It leads a process group, which takes in any compiler that it starts. All of those die with it,
/// and it dies with its parent.
class Child {
 public:
  Child(const ChildWork& work, double time_limit, std::error_code& failure)
      : time_limit_(time_limit) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      failure = last_error();
      return;
    }
    report_.reset(ends[0]);
    const Descriptor writer(ends[1]);
    const pid_t parent = getpid();
    id_ = fork();
    if (id_ < 0) {
      failure = last_error();
      return;
    }
    if (id_ == 0) {
      become_child(parent);
      // The OpenMP team of the thread that forked is not in this process. A new thread gets a new
      // one.
      std::thread([&] { _exit(writer.write_all(outcome_of(work)) ? 0 : 1); }).join();
    }
    setpgid(id_, id_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  pollfd watched() const { return {report_.get(), POLLIN, 0}; }

  /// Takes what it has written, and returns whether it has ended or is out of time.
  bool is_over() {
    std::array<char, 1 << 16> chunk{};
    for (pollfd own = watched(); !has_ended_ && poll(&own, 1, 0) > 0;) {
      const ssize_t count = read(report_.get(), chunk.data(), chunk.size());
      text_.append(chunk.data(), count > 0 ? static_cast<std::size_t>(count) : 0);
      has_ended_ = count == 0;
    }
    const std::chrono::duration<double> age = std::chrono::steady_clock::now() - start_;
    return has_ended_ || age.count() > time_limit_;
  }

  /// Requires: it is over.
  ChildResult result() {
    using enum ChildResult::Ending;
    const Finished finished = stop();
    if (!has_ended_) {
      return {timed_out, "it took over " +
                             std::to_string(static_cast<std::int64_t>(1000 * time_limit_)) + " ms"};
    }
    // The last byte is the mark of a whole report.
    const char mark = text_.empty() ? '\0' : text_.back();
    if (mark != returned_mark && mark != threw_mark) {
      return {crashed, "it ended with " + finished.ending};
    }
    text_.pop_back();
    return {mark == returned_mark ? returned : threw, std::move(text_)};
  }

 private:
  static constexpr char returned_mark = '=';
  static constexpr char threw_mark = '!';

  static void become_child(pid_t parent) {
    setpgid(0, 0);
    for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGINT}) {
      static_cast<void>(std::signal(number, SIG_DFL));
    }
    static_cast<void>(std::signal(SIGTERM, [](int /*number*/) { kill(0, SIGKILL); }));
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent) {
      _exit(1);
    }
  }

  static std::string outcome_of(const ChildWork& work) {
    try {
      return work() + returned_mark;
    } catch (const std::exception& error) {
      return error.what() + std::string(1, threw_mark);
    }
  }

  Finished stop() {
    if (id_ <= 0) {
      return {};
    }
    kill(-id_, SIGKILL);
    return wait_for(std::exchange(id_, 0));
  }

  pid_t id_ = 0;
  Descriptor report_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double time_limit_;
  std::string text_;
  bool has_ended_ = false;
};

/// With up to `at_once` running. `failure` is set if one cannot be started.
inline std::vector<ChildResult> run_in_children(const std::vector<ChildWork>& works,
                                                double time_limit, std::size_t at_once,
                                                std::error_code& failure) {
  std::vector<ChildResult> results(works.size());
  std::map<std::size_t, Child> running;
  for (std::size_t next = 0; next < works.size() || !running.empty();) {
    for (; next < works.size() && running.size() < at_once; ++next) {
      running.try_emplace(next, works[next], time_limit, failure);
      if (failure) {
        return {};
      }
    }
    std::vector<pollfd> watched;
    watched.reserve(running.size());
    for (const auto& [position, child] : running) {
      watched.push_back(child.watched());
    }
    constexpr int patience = 100;
    poll(watched.data(), watched.size(), patience);
    for (auto each = running.begin(); each != running.end();) {
      if (each->second.is_over()) {
        results[each->first] = each->second.result();
        each = running.erase(each);
      } else {
        ++each;
      }
    }
  }
  return results;
}

#else

inline std::vector<ChildResult> run_in_children(const std::vector<ChildWork>& /*works*/,
                                                double /*time_limit*/, std::size_t /*at_once*/,
                                                std::error_code& failure) {
  failure = not_supported();
  return {};
}

#endif

}  // namespace weft::detail::platform
