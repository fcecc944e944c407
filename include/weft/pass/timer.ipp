// Implements `PassTimer`, the instrument that times each pass with and without the passes inside
// it.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <weft/pass/instruments.hpp>
#include <weft/support/compiler.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

/// The passes of one thread.
class PassLog {
 public:
  using Clock = std::chrono::steady_clock;

  const std::vector<PassTime>& times() const { return times_; }

  void begin(const std::string& name) {
    forget_from(pass_depth);
    times_.push_back({name, static_cast<int>(open_.size())});
    open_.push_back({times_.size() - 1, pass_depth, Clock::now()});
  }

  void end(Clock::time_point now) {
    forget_from(pass_depth + 1);
    if (open_.empty() || open_.back().depth != pass_depth) {
      return;
    }
    const Open ended = open_.back();
    open_.pop_back();
    PassTime& time = times_[ended.position];
    time.total_seconds = std::chrono::duration<double>(now - ended.start).count();
    time.own_seconds = time.total_seconds - ended.inner_seconds;
    time.is_finished = true;
    if (!open_.empty()) {
      open_.back().inner_seconds += time.total_seconds;
    }
  }

 private:
  struct Open {
    std::size_t position;
    int depth;
    Clock::time_point start;
    double inner_seconds = 0;
  };

  /// Drops the passes that threw, for which `run_after_pass` was never called.
  void forget_from(int depth) {
    std::erase_if(open_, [&](const Open& each) { return each.depth >= depth; });
  }

  std::vector<PassTime> times_;
  std::vector<Open> open_;
};

inline std::string time_columns(const PassTime& time) {
  if (!time.is_finished) {
    return "          unfinished";
  }
  std::array<char, 64> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), "%10.3f%10.3f", 1e3 * time.own_seconds,
                                  1e3 * time.total_seconds));
  return text.data();
}

}  // namespace weft::detail

namespace weft {

struct PassTimer::State {
  std::mutex mutex;
  std::map<std::thread::id, detail::PassLog> logs;
  int contexts = 0;
};

WEFT_API PassTimer::PassTimer() : state_(std::make_shared<State>()) {}

WEFT_API std::vector<PassTime> PassTimer::times() const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<PassTime> all;
  for (const auto& [thread, log] : state_->logs) {
    all.insert(all.end(), log.times().begin(), log.times().end());
  }
  return all;
}

WEFT_API std::string PassTimer::render() const {
  std::vector<std::pair<std::string, std::string>> rows{{"pass", "    own ms  total ms"}};
  std::size_t width = rows[0].first.size();
  for (const PassTime& time : times()) {
    const std::string indent(2 * static_cast<std::size_t>(time.depth), ' ');
    rows.emplace_back(indent + detail::word_or_quoted(time.name), detail::time_columns(time));
    width = std::max(width, rows.back().first.size());
  }
  std::string table;
  for (const auto& [name, figures] : rows) {
    table.append(name).append(width - name.size(), ' ').append(figures).append("\n");
  }
  return rows.size() == 1 ? "" : table;
}

WEFT_API void PassTimer::enter_pass_ctx() {
  const std::scoped_lock lock(state_->mutex);
  ++state_->contexts;
}

WEFT_API void PassTimer::exit_pass_ctx() {
  const std::scoped_lock lock(state_->mutex);
  if (--state_->contexts == 0) {
    state_->logs.clear();
  }
}

WEFT_API void PassTimer::run_before_pass(const AnyModule& /*module*/, const PassInfo& info) {
  const std::scoped_lock lock(state_->mutex);
  state_->logs[std::this_thread::get_id()].begin(info.name);
}

WEFT_API void PassTimer::run_after_pass(const AnyModule& /*module*/, const PassInfo& /*info*/) {
  const auto now = detail::PassLog::Clock::now();
  const std::scoped_lock lock(state_->mutex);
  state_->logs[std::this_thread::get_id()].end(now);
}

}  // namespace weft
