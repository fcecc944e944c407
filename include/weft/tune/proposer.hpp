// Chooses the candidates to measure next, by one of the strategies.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <weft/ir/literal.hpp>
#include <weft/tune/chance.hpp>
#include <weft/tune/search.hpp>
#include <weft/tune/space/space.hpp>

namespace weft::detail::tuning {

class Proposer {
 public:
  Proposer(const tune::SearchTask& task, const tune::SearchOptions& options, tune::CostModel& model)
      : space_(task),
        options_(options),
        model_(model),
        weights_(options.mutations.value_or(task.options().target.is_gpu() ? tune::gpu_mutations
                                                                           : tune::cpu_mutations)),
        chance_(mix(options.seed, static_cast<std::uint64_t>(options.shard.index))) {}

  /// Why the last schedule that was refused was.
  std::string refusal;

  /// The candidate is never proposed again.
  void note(const tune::Record& record) {
    taken_.insert(identity_of(record.candidate));
    if (record.measurement.status == tune::Status::valid) {
      fastest_.emplace(record.measurement.seconds, record.candidate.config);
    }
  }

  /// Up to `count` new candidates; none once there seem to be no more.
  std::vector<Point> propose(std::size_t count) {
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
      take_most_promising();
    } else if (options_.strategy == tune::Strategy::genetic && fastest_.size() >= elite) {
      const Population parents = measured_elite();
      fill([&] { return offspring(parents); });
    }
    fill([&] { return sample(1); });
    return batch_;
  }

 private:
  static constexpr std::size_t elite = 6;
  static constexpr std::size_t population_size = 48;
  static constexpr int generations = 3;
  static constexpr double crossover_share = 0.15;

  struct Population {
    std::vector<Point> points;
    std::vector<double> scores;
  };

  bool is_new(const Point& point) const {
    const auto shards = static_cast<Hash>(options_.shard.count);
    return point.refusal.empty() && !taken_.contains(point.identity) &&
           mix(point.identity, 0) % shards == static_cast<Hash>(options_.shard.index);
  }

  void take(const Point& point, bool is_for_all_shards = false) {
    refusal = point.refusal.empty() ? refusal : point.refusal;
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

  /// Each knob leaves its default with this probability.
  Point sample(double boldness) {
    return space_.at({}, [&](const tune::Knob& knob) {
      return chance_.happens(boldness) ? chance_.below(knob.options.size()) : 0;
    });
  }

  /// Counts like an odometer. The knobs after the one that turns start afresh, as they may be
  /// others.
  void walk_grid() {
    constexpr int patience = 5000;
    for (int step = 0; step < patience && batch_.size() < wanted_ && !is_grid_done_; ++step) {
      std::size_t asked = 0;
      const Point point = space_.at({}, [&](const tune::Knob& /*knob*/) {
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
    for (auto each = fastest_.begin(); each != fastest_.end() && best.points.size() < elite;
         ++each) {
      best.points.push_back(space_.at(each->second));
      best.scores.push_back(fastest_.begin()->first / each->first);
    }
    return best;
  }

  /// One knob moves, most often to a near option.
  Point mutant(const Point& parent) {
    const double of_kind[] = {weights_.tile, weights_.location, weights_.unroll, weights_.parallel};
    const auto can_turn = [](const tune::Knob& knob) { return knob.options.size() > 1; };
    std::vector<double> weights;
    for (const tune::Knob& knob : parent.knobs) {
      const auto alike = std::ranges::count_if(parent.knobs, [&](const tune::Knob& other) {
        return other.kind == knob.kind && can_turn(other);
      });
      weights.push_back(
          can_turn(knob) ? of_kind[static_cast<int>(knob.kind)] / static_cast<double>(alike) : 0);
    }
    if (weights.empty()) {
      return parent;
    }
    const tune::Knob& knob = parent.knobs[chance_.weighted(weights)];
    weights.clear();
    for (const tune::Setting& option : knob.options) {
      const double gap = distance(option, knob.options[knob.chosen]);
      weights.push_back(gap == 0 ? 0
                                 : 1 / std::pow(1 + gap, static_cast<double>(2 * option.size())));
    }
    tune::Config config = parent.candidate.config;
    config[knob.name] = knob.options[chance_.weighted(weights)];
    return space_.at(config);
  }

  /// Each knob comes from either parent.
  Point crossed(const Point& first, const Point& second) {
    tune::Config config = first.candidate.config;
    for (const auto& [name, setting] : second.candidate.config) {
      if (!config.contains(name) || chance_.happens(0.5)) {
        config[name] = setting;
      }
    }
    return space_.at(config);
  }

  Point offspring(const Population& parents) {
    const Point& first = parents.points[chance_.weighted(parents.scores)];
    return chance_.happens(crossover_share)
               ? crossed(first, parents.points[chance_.weighted(parents.scores)])
               : mutant(first);
  }

  /// The accepted ones of `points`, each once, with scores that are at least 0.
  Population scored(const std::vector<Point>& points) {
    Population population;
    std::vector<tune::Features> features;
    std::set<Hash> seen;
    for (const Point& point : points) {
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

  void take_most_promising() {
    std::vector<Point> points = measured_elite().points;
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
    // The model knows only what has been tried, so a part of each round goes to near neighbours of
    // the fastest, whatever it says of them.
    const Population fastest = measured_elite();
    const std::size_t all = wanted_;
    wanted_ -= fastest.points.empty() ? 0 : all / 4;
    for (const std::size_t i : best_first(population)) {
      take(population.points[i]);
    }
    wanted_ = all;
    if (!fastest.points.empty()) {
      fill([&] {
        return explorer(
            fastest.points[chance_.below(std::min<std::size_t>(fastest.points.size(), 2))]);
      });
    }
  }

  /// Any one knob is drawn afresh.
  Point explorer(const Point& parent) {
    tune::Config config = parent.candidate.config;
    if (!parent.knobs.empty()) {
      const tune::Knob& knob = parent.knobs[chance_.below(parent.knobs.size())];
      config[knob.name] = knob.options[chance_.below(knob.options.size())];
    }
    return space_.at(config);
  }

  Space space_;
  const tune::SearchOptions& options_;
  tune::CostModel& model_;
  tune::MutationWeights weights_;
  Chance chance_;
  std::set<Hash> taken_;
  std::multimap<double, tune::Config> fastest_;
  std::vector<Point> batch_;
  std::size_t wanted_ = 0;
  std::vector<std::size_t> odometer_;
  bool is_grid_done_ = false;
};

}  // namespace weft::detail::tuning
