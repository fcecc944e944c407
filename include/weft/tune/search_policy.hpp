// The search strategies, which choose the candidates to measure next.
//
// A candidate is a setting of the schedule's knobs. A mutation changes one, and a crossover takes
// each from either of two parents. The schedule is then run again with the new setting:
//
//   {C.registers0: 6, C.tiles0: [2, 8]}     →     {C.registers0: 6, C.tiles0: [2, 16]}
//
// - `grid` enumerates the settings in order, and `random` samples them uniformly.
// - `genetic` breeds the fastest candidates that have been measured, and measures all offspring.
// - `model` is an evolutionary search, like Ansor's. It breeds a population for a few generations
//   under the cost model's scores, and measures only the best.
//
// No mutation edits loops, so every candidate has passed the checks of the primitives, and one that
// they refuse is dropped. `auto_schedule`'s candidate always comes first, as the one to beat.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <weft/ir/literal.hpp>
#include <weft/tune/random.hpp>
#include <weft/tune/search.hpp>
#include <weft/tune/space/space.hpp>

namespace weft::detail::tuning {

class SearchPolicy {
 public:
  SearchPolicy(const tune::SearchTask& task, const tune::SearchOptions& options,
               tune::CostModel& model)
      : space_(task),
        options_(options),
        model_(model),
        weights_(options.mutations.value_or(task.options().target.is_gpu() ? tune::gpu_mutations
                                                                           : tune::cpu_mutations)),
        random_(mix(options.seed, static_cast<std::uint64_t>(options.shard.index))) {}

  /// The error of the latest schedule that was refused.
  std::string refusal;

  /// Records a measurement. Its candidate is never proposed again.
  void note(const tune::Record& record) {
    taken_.insert(identity_of(record.candidate));
    if (record.measurement.status == tune::Status::valid) {
      fastest_.emplace(record.measurement.seconds, record.candidate.config);
    }
  }

  /// Up to `count` new candidates; none once there seem to be no more.
  std::vector<SearchPoint> propose(std::size_t count) {
    wanted_ = count;
    batch_.clear();
    // Every shard needs this one, as the candidate to beat.
    take(space_.automatic(), true);
    if (options_.strategy == tune::Strategy::grid) {
      walk_grid();
      return batch_;
    }
    if (options_.strategy != tune::Strategy::random) {
      take(space_.at({}));
    }
    if (options_.strategy == tune::Strategy::model) {
      evolve_and_take_best();
    } else if (options_.strategy == tune::Strategy::genetic && fastest_.size() >= elite_size) {
      const Population parents = measured_elite();
      fill([&] { return offspring(parents); });
    }
    fill([&] { return sample(1); });
    return batch_;
  }

 private:
  static constexpr std::size_t elite_size = 6;
  static constexpr std::size_t population_size = 48;
  static constexpr int generations = 3;
  static constexpr double crossover_share = 0.15;

  struct Population {
    std::vector<SearchPoint> points;
    std::vector<double> scores;
  };

  bool is_new(const SearchPoint& point) const {
    const auto shards = static_cast<Hash>(options_.shard.count);
    return point.refusal.empty() && !taken_.contains(point.identity) &&
           mix(point.identity, 0) % shards == static_cast<Hash>(options_.shard.index);
  }

  void take(const SearchPoint& point, bool is_for_all_shards = false) {
    if (!point.refusal.empty()) {
      refusal = point.refusal;
    }
    const bool is_wanted = is_for_all_shards
                               ? point.refusal.empty() && !taken_.contains(point.identity)
                               : is_new(point);
    if (is_wanted && batch_.size() < wanted_) {
      taken_.insert(point.identity);
      batch_.push_back(point);
    }
  }

  template <std::invocable Make>
  void fill(const Make& make) {
    const std::size_t tries = 50 * wanted_ * static_cast<std::size_t>(options_.shard.count);
    for (std::size_t i = 0; i < tries && batch_.size() < wanted_; ++i) {
      take(make());
    }
  }

  /// A random point, in which each knob is drawn with this probability and otherwise keeps its
  /// default.
  SearchPoint sample(double probability) {
    return space_.at({}, [&](const tune::Knob& knob) {
      return random_.bernoulli(probability) ? random_.uniform_index(knob.options.size()) : 0;
    });
  }

  /// Enumerates settings like an odometer. The knobs after the one that advances start again from
  /// their defaults, since its new value may change which knobs there are.
  void walk_grid() {
    constexpr int patience = 5000;
    for (int step = 0; step < patience && batch_.size() < wanted_ && !is_grid_done_; ++step) {
      std::size_t asked = 0;
      const SearchPoint point = space_.at({}, [&](const tune::Knob& /*knob*/) {
        return asked < odometer_.size() ? odometer_[asked++] : 0;
      });
      take(point);
      odometer_.resize(point.knobs.size());
      while (!odometer_.empty() &&
             ++odometer_.back() == point.knobs[odometer_.size() - 1].options.size()) {
        odometer_.pop_back();
      }
      is_grid_done_ = odometer_.empty();
    }
  }

  Population measured_elite() const {
    Population best;
    for (auto each = fastest_.begin(); each != fastest_.end() && best.points.size() < elite_size;
         ++each) {
      best.points.push_back(space_.at(each->second));
      best.scores.push_back(fastest_.begin()->first / each->first);
    }
    return best;
  }

  /// Changes one knob. Its kind is drawn by the mutation weights, and its new option with a bias
  /// towards those near the old one.
  SearchPoint mutate(const SearchPoint& parent) {
    const double of_kind[] = {weights_.tile, weights_.location, weights_.unroll, weights_.parallel};
    const auto has_choice = [](const tune::Knob& knob) { return knob.options.size() > 1; };
    std::vector<double> weights;
    for (const tune::Knob& knob : parent.knobs) {
      const auto same_kind = std::ranges::count_if(parent.knobs, [&](const tune::Knob& other) {
        return other.kind == knob.kind && has_choice(other);
      });
      weights.push_back(has_choice(knob)
                            ? of_kind[static_cast<int>(knob.kind)] / static_cast<double>(same_kind)
                            : 0);
    }
    if (weights.empty()) {
      return parent;
    }
    const tune::Knob& knob = parent.knobs[random_.weighted_index(weights)];
    weights.clear();
    for (const tune::Setting& option : knob.options) {
      const double gap = distance(option, knob.options[knob.chosen]);
      const auto falloff = static_cast<double>(2 * option.size());
      weights.push_back(gap == 0 ? 0 : 1 / std::pow(1 + gap, falloff));
    }
    tune::Config config = parent.candidate.config;
    config[knob.name] = knob.options[random_.weighted_index(weights)];
    return space_.at(config);
  }

  /// Each knob comes from either parent.
  SearchPoint crossover(const SearchPoint& first, const SearchPoint& second) {
    tune::Config config = first.candidate.config;
    for (const auto& [name, setting] : second.candidate.config) {
      if (!config.contains(name) || random_.bernoulli(0.5)) {
        config[name] = setting;
      }
    }
    return space_.at(config);
  }

  SearchPoint offspring(const Population& parents) {
    const SearchPoint& first = parents.points[random_.weighted_index(parents.scores)];
    return random_.bernoulli(crossover_share)
               ? crossover(first, parents.points[random_.weighted_index(parents.scores)])
               : mutate(first);
  }

  /// The distinct legal points among `points`, with their scores shifted so that the least is 0.
  Population scored(const std::vector<SearchPoint>& points) {
    Population population;
    std::vector<tune::Features> features;
    std::set<Hash> seen;
    for (const SearchPoint& point : points) {
      if (point.refusal.empty() && seen.insert(point.identity).second) {
        population.points.push_back(point);
        features.push_back(point.features);
      }
    }
    population.scores = model_.predict(features);
    if (population.scores.size() != features.size() ||
        !std::ranges::all_of(population.scores, [](double score) { return is_finite(score); })) {
      throw_error({"the cost model must give a finite score for each candidate"});
    }
    const double least = population.scores.empty() ? 0 : std::ranges::min(population.scores);
    std::ranges::for_each(population.scores, [&](double& score) { score -= least; });
    return population;
  }

  static std::vector<std::size_t> best_first(const Population& population) {
    std::vector<std::size_t> order(population.points.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](std::size_t i) { return std::pair(-population.scores[i], i); });
    return order;
  }

  void evolve_and_take_best() {
    std::vector<SearchPoint> points = measured_elite().points;
    for (std::size_t i = 0; i < population_size; ++i) {
      points.push_back(sample(i % 3 == 0 ? 1 : 0.3));
    }
    Population population = scored(points);
    for (int generation = 0; generation < generations && !population.points.empty(); ++generation) {
      // The better part breeds, and stays for the next generation.
      Population parents;
      for (const std::size_t i : best_first(population)) {
        if (parents.points.size() < population_size / 3 + wanted_) {
          parents.points.push_back(population.points[i]);
          parents.scores.push_back(population.scores[i]);
        }
      }
      points = parents.points;
      for (std::size_t i = 0; i < population_size; ++i) {
        points.push_back(offspring(parents));
      }
      population = scored(points);
    }
    // The model knows only what has been measured. So a quarter of each round explores the
    // neighbours of the two fastest candidates, whatever their scores.
    const Population fastest = measured_elite();
    const std::size_t all = wanted_;
    wanted_ -= fastest.points.empty() ? 0 : all / 4;
    for (const std::size_t i : best_first(population)) {
      take(population.points[i]);
    }
    wanted_ = all;
    if (!fastest.points.empty()) {
      fill([&] {
        return resample_one_knob(
            fastest.points[random_.uniform_index(std::min<std::size_t>(fastest.points.size(), 2))]);
      });
    }
  }

  /// Draws one knob again, uniformly.
  SearchPoint resample_one_knob(const SearchPoint& parent) {
    tune::Config config = parent.candidate.config;
    if (!parent.knobs.empty()) {
      const tune::Knob& knob = parent.knobs[random_.uniform_index(parent.knobs.size())];
      config[knob.name] = knob.options[random_.uniform_index(knob.options.size())];
    }
    return space_.at(config);
  }

  SearchSpace space_;
  const tune::SearchOptions& options_;
  tune::CostModel& model_;
  tune::MutationWeights weights_;
  Random random_;
  std::set<Hash> taken_;
  std::multimap<double, tune::Config> fastest_;
  std::vector<SearchPoint> batch_;
  std::size_t wanted_ = 0;
  std::vector<std::size_t> odometer_;
  bool is_grid_done_ = false;
};

}  // namespace weft::detail::tuning
