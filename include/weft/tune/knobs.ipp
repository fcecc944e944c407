// Implements knobs: enumerates the options of splits and loop orders, and chooses each knob's
// option from a configuration.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include <weft/schedule/axis_algebra.hpp>
#include <weft/text/quote.hpp>
#include <weft/tune/knobs.hpp>
#include <weft/tune/sample_values.hpp>

namespace weft::detail::tuning {

WEFT_API double distance(const tune::Setting& a, const tune::Setting& b) {
  double sum = a.size() == b.size() ? 0 : 64;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    sum += std::abs(std::asinh(static_cast<double>(a[i])) - std::asinh(static_cast<double>(b[i])));
  }
  return sum;
}

/// Adds to `all` each way to extend the split factors `inner` outwards by `count` more, where
/// `left` is the extent that remains to be split.
inline void list_factors(std::int64_t left, int count, std::int64_t most,
                         const tune::Setting& inner, std::vector<tune::Setting>& all) {
  if (count == 0) {
    all.push_back(inner);
    return;
  }
  constexpr std::size_t most_options = 20'000;
  for (std::int64_t factor = 1; factor <= std::min(left, most) && all.size() < most_options;
       ++factor) {
    if (left % factor == 0 || std::has_single_bit(static_cast<std::uint64_t>(factor))) {
      tune::Setting longer = inner;
      longer.insert(longer.begin(), factor);
      list_factors((left + factor - 1) / factor, count - 1, 1024, longer, all);
    }
  }
}

}  // namespace weft::detail::tuning

namespace weft::tune {

WEFT_API Setting Knobs::pick(const std::string& name, std::vector<Setting> options, KnobKind kind) {
  if (options.empty() || std::ranges::count(asked_, name, &Knob::name) > 0) {
    detail::throw_error({"knob ", detail::string_literal(name),
                         options.empty()
                             ? ": it has no options; give at least one"
                             : ": it is asked twice; give each knob a name of its own"});
  }
  Knob knob{name, kind, std::move(options)};
  if (const auto given = config_.find(name); given != config_.end()) {
    const auto nearest = std::ranges::min_element(knob.options, {}, [&](const Setting& each) {
      return detail::tuning::distance(each, given->second);
    });
    knob.chosen = static_cast<std::size_t>(nearest - knob.options.begin());
  } else if (fallback_) {
    knob.chosen = fallback_(knob);
  }
  asked_.push_back(std::move(knob));
  return asked_.back().options[asked_.back().chosen];
}

WEFT_API std::int64_t Knobs::choice(const std::string& name,
                                    const std::vector<std::int64_t>& values, KnobKind kind) {
  std::vector<Setting> options;
  options.reserve(values.size());
  for (const std::int64_t value : values) {
    options.push_back({value});
  }
  return pick(name, std::move(options), kind)[0];
}

WEFT_API std::int64_t Knobs::extent(const Stage<>& stage, Axis loop) const {
  using namespace detail;
  ScheduleState& state = stage.state();
  Program& program = state.program;
  const StageState& own = state.stage(stage.id());
  if (!own.loops.contains(StageBase::id_of(loop))) {
    throw_error({"a knob names a loop that ", state[stage.id()].name,
                 " does not have; give one of its loops()"});
  }
  AxisAlgebra algebra(program);
  for (int i = 0; i < own.axes.size(); ++i) {
    algebra.extents.set(own.axes[i], state[stage.id()].shape[i]);
  }
  for (int i = 0; i < own.reduce_axes.size(); ++i) {
    const Var& var = program[own.formula.reduce_axes[i]];
    algebra.extents.set(own.reduce_axes[i], plus(program, sub(program, var.max, var.min), 1));
  }
  for (const AxisRelation& relation : own.relations) {
    algebra.pass_extents_down(relation);
  }
  return tuning::at_sample(state, dims_)(algebra.extents.get(StageBase::id_of(loop)));
}

WEFT_API std::vector<Axis> Knobs::split(const std::string& name, const Stage<>& stage, Axis loop,
                                        int parts, std::int64_t most_inner) {
  if (parts < 2 || parts > 6 || most_inner < 1) {
    detail::throw_error({"knob ", detail::string_literal(name),
                         ": give from 2 to 6 parts, and a limit of at least 1"});
  }
  std::vector<Setting> options;
  detail::tuning::list_factors(detail::greater(extent(stage, loop), 1), parts - 1,
                               std::min<std::int64_t>(most_inner, 4096), {}, options);
  const Setting factors = pick(name, std::move(options));
  std::vector<Axis> loops;
  for (auto factor = factors.begin(); factor != factors.end(); ++factor) {
    const auto [outer, inner] = stage.split(
        loop, std::accumulate(factor, factors.end(), std::int64_t{1}, std::multiplies()));
    loops.push_back(outer);
    loop = inner;
  }
  loops.push_back(loop);
  return loops;
}

WEFT_API std::vector<Axis> Knobs::order(const std::string& name, const Stage<>& stage,
                                        const std::vector<Axis>& loops) {
  if (loops.size() > 6) {
    detail::throw_error({"knob ", detail::string_literal(name),
                         ": it has too many orders; give six loops or fewer"});
  }
  Setting positions(loops.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<Setting> options;
  do {
    options.push_back(positions);
  } while (std::ranges::next_permutation(positions).found);
  std::vector<Axis> ordered;
  for (const std::int64_t position : pick(name, std::move(options))) {
    ordered.push_back(loops[static_cast<std::size_t>(position)]);
  }
  stage.reorder(List<Axis>(ordered));
  return ordered;
}

WEFT_API Config Knobs::config() const {
  Config all;
  for (const Knob& knob : asked_) {
    all[knob.name] = knob.options[knob.chosen];
  }
  return all;
}

}  // namespace weft::tune
