// Knobs: the choices that a schedule leaves to the tuner, as in AutoTVM's templates. A schedule is
// a function of its knobs, so the tuner searches by running it again with other settings.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <weft/schedule/advisor.hpp>
#include <weft/schedule/schedule.hpp>

namespace weft {
namespace tune {

/// One position of a knob: a number, the factors of a split, or a permutation.
using Setting = std::vector<std::int64_t>;

/// The settings of knobs, by their names.
using Config = std::map<std::string, Setting>;

/// The values of dims, by their names.
using Dims = std::map<std::string, std::int64_t>;

struct Knob {
  std::string name;
  KnobKind kind = KnobKind::tile;
  std::vector<Setting> options;  ///< The first is the default.
  std::size_t chosen = 0;
};

/// A schedule asks this for each choice that it leaves to the tuner. Each knob needs a name of its
/// own. Which knobs there are, and their options, may depend on earlier answers.
class Knobs {
 public:
  /// Serves the tuner: the position of a knob that `config` does not name.
  using Fallback = std::function<std::size_t(const Knob&)>;

  /// Each knob takes the option that is nearest to its setting in `config`, or else its default.
  explicit Knobs(Config config = {}, Dims dims = {}, Fallback fallback = {})
      : config_(std::move(config)), dims_(std::move(dims)), fallback_(std::move(fallback)) {}

  /// One of `options`. The others are made of this.
  Setting pick(const std::string& name, std::vector<Setting> options,
               KnobKind kind = KnobKind::tile);

  std::int64_t choice(const std::string& name, const std::vector<std::int64_t>& values,
                      KnobKind kind = KnobKind::tile);

  bool flag(const std::string& name, bool usual = false) {
    const std::int64_t first = usual ? 1 : 0;
    return choice(name, {first, 1 - first}, KnobKind::location) != 0;
  }

  /// Splits `loop` into `parts` loops, and returns them, outermost first. The factors are divisors
  /// of its extent and powers of two; the last is at most `most_inner`.
  std::vector<Axis> split(const std::string& name, const Stage<>& stage, Axis loop, int parts = 2,
                          std::int64_t most_inner = 64);

  /// Puts `loops`, of which there can be six, in some order, and returns that.
  std::vector<Axis> order(const std::string& name, const Stage<>& stage,
                          const std::vector<Axis>& loops);

  /// Of `loop`, at the task's heaviest sample, if the stage were computed whole.
  std::int64_t extent(const Stage<>& stage, Axis loop) const;

  const Dims& dims() const& { return dims_; }
  Dims dims() const&& { return dims_; }
  const std::vector<Knob>& asked() const& { return asked_; }
  std::vector<Knob> asked() const&& { return asked_; }

  /// The answers so far.
  Config config() const;

 private:
  Config config_;
  Dims dims_;
  Fallback fallback_;
  std::vector<Knob> asked_;
};

/// Schedules a definition by knobs.
using Template = std::function<void(Schedule&, Knobs&)>;

/// Is offered each stage, from the outputs back, and returns whether it has dealt with it.
using SketchRule = std::function<bool(Schedule&, const Stage<>&, Knobs&)>;

}  // namespace tune

namespace detail::tuning {

/// How far apart two settings are, on a roughly logarithmic scale: 8 is as near to 16 as 64 is to
/// 128.
double distance(const tune::Setting& a, const tune::Setting& b);

}  // namespace detail::tuning
}  // namespace weft
