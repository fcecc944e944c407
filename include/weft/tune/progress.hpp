// Tells the user how a search is going: in a bar on a terminal, and otherwise in plain lines.
#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <iostream>
#include <string>

#include <weft/platform/files.hpp>
#include <weft/tune/measure/child.hpp>
#include <weft/tune/search.hpp>

namespace weft::detail::tuning {

inline std::string three_digits(double number) {
  std::array<char, 32> text{};
  static_cast<void>(
      std::snprintf(text.data(), text.size(), number >= 1000 ? "%.0f" : "%.3g", number));
  return text.data();
}

class Progress {
 public:
  Progress(const tune::SearchOptions& options, double flops)
      : options_(options),
        output_(options.output == nullptr ? std::cerr : *options.output),
        flops_(flops),
        is_silent_(options.team.rank != 0),
        is_terminal_((&output_ == &std::cerr && platform::is_terminal(stderr)) ||
                     (&output_ == &std::cout && platform::is_terminal(stdout))) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { output_ << (has_bar_ ? "\n" : ""); }

  double elapsed() const { return seconds_now() - start_; }

  std::string speed(double seconds) const {
    return three_digits(seconds * 1e3) + " ms" +
           (flops_ > 0 ? ", " + three_digits(flops_ / seconds * 1e-9) + " GFLOP/s" : "");
  }

  /// Shows `text` at this verbosity and above.
  void say(int verbosity, const std::string& text) {
    if (!is_silent_ && options_.verbosity >= verbosity) {
      output_ << (std::exchange(has_bar_, false) ? erase_line : "") << text << '\n' << std::flush;
    }
  }

  /// Of the trials that are `done`, this run has made `made`. `best` is 0 while none is valid.
  void show(std::int64_t done, std::int64_t made, double best, bool ends_round) {
    const double by_trials = elapsed() / static_cast<double>(greater(made, 1)) *
                             static_cast<double>(options_.trials - done);
    const auto left = static_cast<std::int64_t>(
        std::clamp(std::min(by_trials, options_.seconds - elapsed()), 0.0, 1e9));
    const std::string state = join({done, "/", options_.trials, " trials, best ",
                                    best > 0 ? speed(best) : "none", ", ", left, " s left"});
    if (is_terminal_ && !is_silent_ && options_.verbosity >= 1) {
      constexpr std::int64_t width = 20;
      const auto filled =
          static_cast<std::size_t>(lesser(width * done / greater(options_.trials, 1), width));
      output_ << erase_line << '[' << std::string(filled, '#') << std::string(width - filled, '.')
              << "] " << state << std::flush;
      has_bar_ = true;
    } else if (ends_round) {
      say(1, state);
    }
  }

 private:
  static constexpr const char* erase_line = "\r\x1b[K";

  const tune::SearchOptions& options_;
  std::ostream& output_;
  double flops_;
  bool is_silent_;
  bool is_terminal_;
  bool has_bar_ = false;
  double start_ = seconds_now();
};

}  // namespace weft::detail::tuning
