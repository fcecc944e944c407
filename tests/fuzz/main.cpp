// The fuzzer. Each program is checked in a process of its own, so a crash or a hang is a failure
// like any other, and can be shrunk.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#include <weft/runtime/jit/process.hpp>

#include "fuzz/check.hpp"
#include "fuzz/library.hpp"

namespace fuzz {
namespace {

constexpr const char* usage =
    R"(usage: weft_fuzz [--NAME=NUMBER...] [--compiler=PATH] [--flag=FLAG...]
  seconds, programs,         stop after any of these
    failures
  patience                   seconds after which a program counts as hung
  shrink                     seconds to spend on making the first failure smaller
  seed                       of the first program; the next has the next
  save-every, jit-every,     check one program in so many through JSON, jit and compile; 0 for none
    compile-every
  emulate-every              the same for CUDA, emulated or not; a multiple of 4, as each fourth program is for one
  library-jit-every          the same for the programs from the operator library, which 3 in 20 are
  gpu-only                   1 to skip the programs that are not for a GPU
  jobs                       processes at once
  refusals                   1 to print why each refused program is
The flags are for building the programs that go through compile.
)";

struct Options {
  std::map<std::string, std::int64_t> numbers{
      {"seconds", INT32_MAX},
      {"programs", INT64_MAX},
      {"failures", 5},
      {"shrink", 120},
      {"seed", 0},
      {"save-every", 10},
      {"jit-every", 100},
      {"compile-every", 2500},
      {"emulate-every", 100},
      {"library-jit-every", 4},
      {"refusals", 0},
      {"gpu-only", 0},
      // A legal schedule can repeat so much work that it takes the interpreter minutes.
      {"patience", 600},
      {"jobs", std::max(std::thread::hardware_concurrency(), 1U)}};
  Checks tools;

  Options(int argc, char** argv) {
    for (const std::string argument : std::span(argv + 1, argc - 1)) {
      const std::size_t equals = argument.find('=');
      const std::string name = argument.starts_with("--") ? argument.substr(2, equals - 2) : "";
      const std::string value = argument.substr(equals + 1);
      if (name == "compiler") {
        tools.compiler = value;
      } else if (name == "flag") {
        tools.flags.push_back(value);
      } else if (numbers.contains(name) && std::ranges::all_of(value, ::isdigit)) {
        numbers[name] = std::stoll(value);
      } else {
        throw std::invalid_argument(argument);
      }
    }
  }

  std::int64_t first_wanted(std::int64_t seed) const {
    while (numbers.at("gpu-only") != 0 && !is_gpu_seed(seed)) {
      ++seed;
    }
    return seed;
  }

  /// They depend on the seed alone, so that a run of one program repeats them.
  Checks checks_for(std::int64_t seed) const {
    const auto due = [&](const char* period) {
      return numbers.at(period) > 0 && seed % numbers.at(period) == 0;
    };
    if (is_library_seed(seed)) {
      const std::int64_t period = numbers.at("library-jit-every");
      const std::int64_t ordinal = seed / (is_gpu_seed(seed) ? 2 * library_period : library_period);
      const bool can_run = !is_gpu_seed(seed) || numbers.at("emulate-every") > 0;
      return {.jit = can_run && period > 0 && ordinal % period == 0, .compiler = tools.compiler};
    }
    if (is_gpu_seed(seed)) {
      const std::int64_t period = numbers.at("emulate-every");
      return {due("save-every"), period > 0 && (seed + 1) % period == 0};
    }
    const bool compile = due("compile-every");
    return {due("save-every"), compile || due("jit-every"), compile, tools.compiler, tools.flags};
  }
};

/// Most of the programs that are built get the widest vectors of this processor.
Program program_for(std::int64_t seed, const Options& options) {
  Program program = random_program(seed);
  if (options.checks_for(seed).jit && !program.target.is_gpu() && seed % 7 != 0) {
    program.target.vector_bytes = weft::cpu::host().vector_bytes;
  }
  return program;
}

/// Tells its argument of each part as that starts.
using Check = std::function<Verdict(const std::function<void(const std::string&)>&)>;

Check check_for(std::int64_t seed, const Options& options) {
  return [=](const auto& entering) {
    const Checks checks = options.checks_for(seed);
    if (is_library_seed(seed)) {
      return check_library(seed, checks, entering);
    }
    return check(program_for(seed, options), checks, entering);
  };
}

/// A check under way. The child writes a line for each part that it enters, then a null and a
/// line for each feature, then a null and the detail, and exits with the kind of its verdict.
class Child {
 public:
  Child(const Check& check, std::int64_t patience) {
    std::array<int, 2> ends{};
    id_ = pipe(ends.data()) == 0 ? fork() : -1;
    if (id_ < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot start a process");
    }
    if (id_ == 0) {
      constexpr std::size_t fits_in_pipe = 1 << 13;
      const auto say = [&](const std::string& text) {
        static_cast<void>(!write(ends[1], text.data(), std::min(text.size(), fits_in_pipe)));
      };
      alarm(patience);
      const Verdict verdict = check([&](const std::string& part) { say('\n' + part); });
      std::string features;
      for (const std::string& feature : verdict.features) {
        features += feature + '\n';
      }
      say('\0' + features + '\0' + verdict.detail);
      _exit(first_status + static_cast<int>(verdict.kind));
    }
    close(ends[1]);
    report_ = ends[0];
  }

  pid_t id() const { return id_; }

  /// `status` is what `wait` gave.
  Verdict finish(int status) const {
    const std::string text = weft::detail::platform::drain(report_);
    close(report_);
    const std::size_t end = text.find('\0');
    const std::string parts = text.substr(0, end);
    const std::string part = parts.substr(parts.rfind('\n') + 1);
    if (end == std::string::npos || !WIFEXITED(status)) {
      const bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
      return {Verdict::Kind::failed, part, hung ? "it hung" : "it crashed"};
    }
    const std::size_t features_end = text.find('\0', end + 1);
    Verdict verdict{static_cast<Verdict::Kind>(WEXITSTATUS(status) - first_status), part,
                    text.substr(features_end + 1)};
    std::istringstream lines(text.substr(end + 1, features_end - end - 1));
    for (std::string line; std::getline(lines, line);) {
      verdict.features.insert(line);
    }
    return verdict;
  }

 private:
  static constexpr int first_status = 40;

  pid_t id_ = 0;
  int report_ = 0;
};

Verdict check_apart(const Program& program, const Checks& checks, const Options& options) {
  const Child child([&](const auto& entering) { return check(program, checks, entering); },
                    options.numbers.at("patience"));
  int status = 0;
  waitpid(child.id(), &status, 0);
  return child.finish(status);
}

void report_smallest(std::int64_t seed, const std::string& part, const Options& options) {
  if (is_library_seed(seed)) {
    std::cout << "// Seed " << seed << " fails in " << part << ": " << describe_library(seed)
              << '\n';
    return;
  }
  Checks checks = options.tools;
  checks.saving = part == "saving";
  checks.jit = part == "jit" || part == "emulator";
  checks.compile = part == "compile";
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::seconds(options.numbers.at("shrink"));
  const Program smallest = shrink(program_for(seed, options), [&](const Program& program) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    const Verdict verdict = check_apart(program, checks, options);
    return verdict.kind == Verdict::Kind::failed && verdict.part == part;
  });
  const bool is_back_end = part == "jit" || checks.compile || part == "reference";
  std::cout << "// Seed " << seed << ", shrunk, fails in " << part << ".\n"
            << to_source(smallest, is_back_end ? part : "interpret") << "/* "
            << check_apart(smallest, checks, options).detail << " */\n";
}

/// The verdicts so far.
struct Tally {
  std::int64_t programs = 0;
  std::int64_t refused = 0;
  std::map<std::int64_t, std::string> failures;  ///< The part, by the seed
  std::map<std::string, std::int64_t> last_parts;
  std::map<std::string, std::int64_t> uses;

  void add(std::int64_t seed, const Verdict& verdict) {
    ++programs;
    if (verdict.kind == Verdict::Kind::failed) {
      failures[seed] = verdict.part;
    }
    refused += verdict.kind == Verdict::Kind::refused ? 1 : 0;
    last_parts[verdict.part] += verdict.kind == Verdict::Kind::right ? 1 : 0;
    for (const std::string& feature : verdict.features) {
      ++uses[feature];
    }
  }

  /// Returns whether some feature is in no accepted program.
  bool list_features() {
    std::cout << "accepted programs that use each feature:\n";
    bool has_unused = false;
    Features features = all_features();
    features.merge(library_features());
    for (int column = 0; const std::string& feature : features) {
      has_unused = has_unused || uses[feature] == 0;
      const bool ends_line = ++column % 2 == 0;
      std::cout << std::right << std::setw(8) << uses[feature] << ' ' << std::left
                << std::setw(ends_line ? 0 : 40) << feature << (ends_line ? "\n" : "");
    }
    std::cout << '\n';
    return has_unused;
  }

  /// Returns whether all is well. The programs for a GPU alone cannot use every feature.
  bool report(bool is_gpu_only) {
    const bool has_unused = !is_gpu_only && list_features();
    std::cout << "right between inaccessible pages through jit: "
              << last_parts["jit"] + last_parts["compile"]
              << ", through compile: " << last_parts["compile"]
              << ", and as CUDA: " << last_parts["emulator"] << '\n';
    // A change that refuses everything, or everything of one kind, would otherwise pass.
    const bool too_few = programs >= 100 && 2 * refused > programs;
    const bool too_narrow = programs >= 1000 && has_unused;
    std::cout << (too_few ? "fewer than half were accepted\n" : "")
              << (too_narrow ? "a feature is in no accepted program\n" : "") << programs
              << " programs, " << refused << " refused, " << failures.size() << " failed\n";
    return failures.empty() && !too_few && !too_narrow;
  }
};

int run(const Options& options) {
  const auto start = std::chrono::steady_clock::now();
  const auto seconds = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::map<pid_t, std::pair<Child, std::int64_t>> running;
  Tally tally;
  std::int64_t started = 0;
  std::int64_t next_seed = options.numbers.at("seed");
  const auto wants_more = [&] {
    return started < options.numbers.at("programs") &&
           std::ssize(tally.failures) < options.numbers.at("failures") &&
           seconds() < static_cast<double>(options.numbers.at("seconds"));
  };
  while (wants_more() || !running.empty()) {
    if (wants_more() &&
        std::ssize(running) < std::max<std::int64_t>(options.numbers.at("jobs"), 1)) {
      const std::int64_t seed = options.first_wanted(next_seed);
      next_seed = seed + 1;
      ++started;
      const Child child(check_for(seed, options), options.numbers.at("patience"));
      running.emplace(child.id(), std::pair{child, seed});
      continue;
    }
    int status = 0;
    const auto [child, seed] = running.extract(wait(&status)).mapped();
    const Verdict verdict = child.finish(status);
    tally.add(seed, verdict);
    if (verdict.kind == Verdict::Kind::failed) {
      std::cout << "seed " << seed << " fails in " << verdict.part << ", after " << started
                << " programs and " << seconds() << " s: " << verdict.detail << '\n'
                << std::flush;
    } else if (verdict.kind == Verdict::Kind::refused && options.numbers.at("refusals") != 0) {
      std::cout << "seed " << seed << " is refused: " << verdict.detail << '\n' << std::flush;
    }
  }
  if (!tally.failures.empty() && options.numbers.at("shrink") > 0) {
    report_smallest(tally.failures.begin()->first, tally.failures.begin()->second, options);
  }
  return tally.report(options.numbers.at("gpu-only") != 0) ? 0 : 1;
}

}  // namespace
}  // namespace fuzz

int main(int argc, char** argv) {
  try {
    return fuzz::run(fuzz::Options(argc, argv));
  } catch (const std::invalid_argument&) {
    std::cerr << fuzz::usage;
    return 2;
  }
}
