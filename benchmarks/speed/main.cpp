// The fuzzer for speed: races `auto_schedule` against plain loops, on random kernels.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <future>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "speed/contestants.hpp"
#include "speed/draw.hpp"

namespace speed {
namespace {

constexpr const char* usage = R"(usage: weft_fuzz_speed [--NAME=NUMBER...] [SEED...]
  seconds, kernels   stop after either of these
  seed               of the first kernel; the next has the next
  shrink             how many of the worst losses to make shorter
  avx2               1 to hold both sides to AVX2
  threads            1 to race Weft on all threads against Weft on one
  show               1 to print each kernel, and 2 its schedule and its loops too
Seeds that are listed are raced instead of any others.
)";

/// A kernel below this share of the peer's speed is a loss, and so many of them fail the run.
constexpr double losing_ratio = 0.8;
constexpr double most_losses = 0.02;

struct Outcome {
  std::uint64_t seed;
  Times times;
};

class Campaign {
 public:
  /// Throws `std::logic_error` if an argument is wrong.
  explicit Campaign(const std::vector<std::string>& arguments) {
    for (const std::string& argument : arguments) {
      if (const std::size_t equals = argument.find('='); argument.starts_with("--")) {
        options_.at(argument.substr(2, equals - 2)) = std::stoll(argument.substr(equals + 1));
      } else {
        listed_.push_back(std::stoull(argument));
        options_["kernels"] = std::ssize(listed_);
      }
    }
    settings_ = {options_["avx2"] != 0, options_["threads"] != 0};
  }

  bool run() {
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(options_["seconds"]);
    while (drawn_ < options_["kernels"] && std::chrono::steady_clock::now() < end) {
      race_a_batch();
    }
    std::ranges::sort(outcomes_, {}, [](const Outcome& each) { return each.times.ratio(); });
    std::int64_t losses = 0;
    double logarithms = 0;
    for (const auto& [seed, times] : outcomes_) {
      if (times.ratio() < losing_ratio && losses++ < options_["shrink"]) {
        shrink(seed, times.ratio());
      }
      logarithms += std::log(times.ratio());
    }
    const auto count = static_cast<double>(outcomes_.size());
    std::printf("%zu kernels, %lld under %.1f, geometric mean %.2f\n", outcomes_.size(),
                static_cast<long long>(losses), losing_ratio, std::exp(logarithms / count));
    return std::ssize(outcomes_) == drawn_ && static_cast<double>(losses) <= most_losses * count;
  }

 private:
  /// Builds on all cores, and then times with none busy.
  void race_a_batch() {
    const std::int64_t size = std::int64_t{2} * std::max(std::thread::hardware_concurrency(), 1U);
    std::map<std::uint64_t, std::future<Contestants>> builds;
    for (int i = 0; i < size && drawn_ < options_["kernels"]; ++i, ++drawn_) {
      const std::uint64_t seed = listed_.empty() ? options_["seed"] + drawn_ : listed_[drawn_];
      builds[seed] = std::async(std::launch::async, [this, seed] {
        return Contestants(draw(recipe_for(seed)), settings_);
      });
    }
    std::ranges::for_each(builds, [](const auto& build) { build.second.wait(); });
    for (auto& [seed, build] : builds) {
      const Pipeline pipeline = draw(recipe_for(seed));
      std::printf("seed %llu: ", static_cast<unsigned long long>(seed));
      try {
        const Times times = build.get().race();
        std::printf("%.2f (%.1f us against %.1f)\n", times.ratio(), 1e6 * times.weft,
                    1e6 * times.peer);
        outcomes_.push_back({seed, times});
        show(pipeline);
      } catch (const std::exception& failure) {
        std::printf("FAILED: %s\n%s", failure.what(), describe(pipeline).c_str());
      }
      static_cast<void>(std::fflush(stdout));
    }
  }

  void show(const Pipeline& pipeline) const {
    if (options_.at("show") > 0) {
      std::printf("%s", describe(pipeline).c_str());
    }
    if (options_.at("show") > 1) {
      const weft::AnyPlan plan = automatic_plan(pipeline);
      const weft::Target target = target_for(settings_);
      std::printf("%s\n%s\n", to_cpp(trace_of(plan, target)).c_str(),
                  to_string(lower(plan, target)).c_str());
    }
  }

  /// Leaves out each step without which the kernel still loses.
  void shrink(std::uint64_t seed, double ratio) const {
    Recipe recipe = recipe_for(seed);
    const auto try_instead = [&](const Recipe& shorter) {
      if (const double own = Contestants(draw(shorter), settings_).race().ratio();
          own < losing_ratio) {
        recipe = shorter;
        ratio = own;
      }
    };
    if (recipe.has_ending) {
      try_instead({recipe.input, recipe.steps, false});
    }
    for (auto i = std::ssize(recipe.steps) - 1; i >= 0 && recipe.steps.size() > 1; --i) {
      Recipe shorter = recipe;
      shorter.steps.erase(shorter.steps.begin() + i);
      try_instead(shorter);
    }
    std::printf("\nseed %llu, shrunk, runs at %.2f:\n%s", static_cast<unsigned long long>(seed),
                ratio, describe(draw(recipe)).c_str());
  }

  std::map<std::string, std::int64_t> options_{
      {"seconds", 1 << 30}, {"kernels", INT64_MAX}, {"seed", 0}, {"shrink", 5},
      {"avx2", 0},          {"threads", 0},         {"show", 0}};
  Settings settings_;
  std::vector<std::uint64_t> listed_;
  std::int64_t drawn_ = 0;
  std::vector<Outcome> outcomes_;
};

}  // namespace
}  // namespace speed

int main(int argc, char** argv) {
  try {
    return speed::Campaign({argv + 1, argv + argc}).run() ? 0 : 1;
  } catch (const std::logic_error&) {
    static_cast<void>(std::fputs(speed::usage, stderr));
    return 2;
  }
}
