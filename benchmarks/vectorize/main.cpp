// Checks that `vectorize` on any one loop never makes a kernel more than 10% slower than the same
// schedule without it.
//   weft_vectorize [KERNEL...]
#include <algorithm>
#include <cstdio>
#include <set>
#include <string>
#include <vector>

#include <weft/jit.hpp>

#include "race.hpp"
#include "vectorize/arguments.hpp"
#include "vectorize/kernels.hpp"

namespace contest {
namespace {

constexpr double allowed_slowdown = 1.1;

/// What is done to the two innermost loops of the stage first, on both sides of the comparison.
/// These are the two usual ways to vectorize interleaved channels.
enum class Preparation { none, fuse, unroll };

struct Trial {
  std::string stage;
  int loop;  ///< Its position, from the outermost
  Preparation preparation;
};

std::string describe(const Trial& trial) {
  const std::string loop = trial.stage + ", loop " + std::to_string(trial.loop);
  const std::string next = std::to_string(trial.loop + 1);
  if (trial.preparation == Preparation::fuse) {
    return loop + " fused with " + next;
  }
  return trial.preparation == Preparation::unroll ? loop + " with " + next + " unrolled" : loop;
}

weft::AnyPlan plan_of(const ScalarKernel& kernel, const Trial& trial, bool vectorizes) {
  return [=](weft::Schedule& s) {
    kernel.plan(s);
    const auto stage = s.stage(trial.stage);
    const auto loops = stage.loops();
    if (trial.preparation == Preparation::fuse) {
      stage.fuse(loops[trial.loop], loops[trial.loop + 1]);
    } else if (trial.preparation == Preparation::unroll) {
      stage.unroll(loops[trial.loop + 1]);
    }
    if (vectorizes) {
      stage.vectorize(stage.loops()[trial.loop]);
    }
  };
}

bool is_accepted(const weft::AnyPlan& plan) {
  try {
    weft::lower(plan);
    return true;
  } catch (const weft::Error&) {
    return false;
  }
}

void add_trials(std::vector<Trial>& trials, const std::string& stage, int loop_count) {
  for (int loop = 0; loop < loop_count; ++loop) {
    trials.push_back({stage, loop, Preparation::none});
  }
  if (loop_count >= 2) {
    trials.push_back({stage, loop_count - 2, Preparation::fuse});
    trials.push_back({stage, loop_count - 2, Preparation::unroll});
  }
}

std::vector<Trial> accepted_trials(const ScalarKernel& kernel) {
  std::vector<Trial> trials;
  weft::lower([&](weft::Schedule& s) {
    kernel.plan(s);
    trials.clear();
    for (const auto& stage : s.stages()) {
      if (!stage.is_placeholder()) {
        add_trials(trials, std::string(stage.name().view()), stage.loops().size());
      }
    }
  });
  std::erase_if(trials,
                [&](const Trial& trial) { return !is_accepted(plan_of(kernel, trial, true)); });
  return trials;
}

struct Times {
  double scalar;
  double vector;

  double slowdown() const { return vector / scalar; }
};

/// A loss is timed again, for longer, since other work on the machine can cause one.
Times time_both(const RandomArguments& arguments, const weft::RuntimeKernel& scalar,
                const weft::RuntimeKernel& vector) {
  const auto timed = [&](int rounds) -> Times {
    const auto times = race({{"scalar", [&] { arguments.pass_to(scalar); }},
                             {"vector", [&] { arguments.pass_to(vector); }}},
                            rounds);
    return {times.at("scalar"), times.at("vector")};
  };
  const Times first = timed(10);
  return first.slowdown() <= allowed_slowdown ? first : timed(50);
}

struct Tally {
  int trials = 0;
  int losses = 0;
  int wrong = 0;
  double worst = 0;
};

void run_trial(const ScalarKernel& kernel, const Trial& trial, Tally& tally) {
  const weft::RuntimeKernel scalar = weft::jit(plan_of(kernel, trial, false));
  const weft::RuntimeKernel vector = weft::jit(plan_of(kernel, trial, true));
  RandomArguments arguments(scalar, kernel.extents);
  ++tally.trials;
  std::printf("%-18s %-40s", kernel.name.c_str(), describe(trial).c_str());
  if (!arguments.give_same_result(scalar, vector)) {
    ++tally.wrong;
    std::puts("WRONG");
    return;
  }
  const Times times = time_both(arguments, scalar, vector);
  const bool loses = times.slowdown() > allowed_slowdown;
  tally.losses += loses ? 1 : 0;
  tally.worst = std::max(tally.worst, times.slowdown());
  std::printf("%9.1f us, from %9.1f us: %5.2f of the time%s\n", 1e6 * times.vector,
              1e6 * times.scalar, times.slowdown(), loses ? "  SLOWER" : "");
  static_cast<void>(std::fflush(stdout));
}

void print_usage() {
  std::string text = "usage: weft_vectorize [KERNEL...], where each is one of:";
  for (const ScalarKernel& kernel : scalar_kernels()) {
    text += ' ' + kernel.name;
  }
  static_cast<void>(std::fprintf(stderr, "%s\n", text.c_str()));
}

}  // namespace
}  // namespace contest

int main(int argc, char** argv) {
  using namespace contest;
  const std::set<std::string> wanted(argv + 1, argv + argc);
  std::vector<ScalarKernel> kernels = scalar_kernels();
  if (!wanted.empty()) {
    std::erase_if(kernels,
                  [&](const ScalarKernel& kernel) { return !wanted.contains(kernel.name); });
  }
  if (kernels.size() < wanted.size()) {
    print_usage();
    return 2;
  }
  Tally tally;
  for (const ScalarKernel& kernel : kernels) {
    for (const Trial& trial : accepted_trials(kernel)) {
      run_trial(kernel, trial, tally);
    }
  }
  std::printf(
      "%d loops of %zu kernels: %d more than 10%% slower, %d wrong; the worst takes %.2f of the "
      "time\n",
      tally.trials, kernels.size(), tally.losses, tally.wrong, tally.worst);
  return tally.losses + tally.wrong == 0 ? 0 : 1;
}
