// The strategies and cost models, on times that are made up.
#include <barrier>
#include <string>
#include <thread>
#include <vector>

#include "harness/catch.hpp"
#include "tune/tasks.hpp"

using namespace weft;
using namespace tune_tasks;

TEST_CASE("each strategy measures nothing twice, and repeats from its seed") {
  using enum tune::Strategy;
  const tune::SearchTask task(product, {.target = cpu::avx2(), .schedule = tiles_of_product});
  for (const tune::Strategy strategy : {model, genetic, random, grid}) {
    Workshop workshop;
    tune::SearchOptions options = workshop.pretending(18, strategy);
    const tune::SearchResult result = tune::search(task, options);
    CHECK(result.trials.size() == 18);
    CHECK(are_distinct(candidates_of(result)));
    CHECK(result.trials[0].candidate == task.automatic());
    CHECK(result.automatic_seconds == 1000);
    CHECK(result.seconds == std::ranges::min(result.trials, {}, [](const tune::Record& each) {
                              return each.measurement.seconds;
                            }).measurement.seconds);
    CHECK(candidates_of(tune::search(task, options)) == candidates_of(result));
    options.seed = 1;
    CHECK((candidates_of(tune::search(task, options)) == candidates_of(result)) ==
          (strategy == grid));
  }
}

TEST_CASE("a search ends with its space, its patience or its time") {
  Workshop workshop;
  const tune::SearchTask task(doubling, {.schedule = six_ways});
  CHECK(tune::search(task, workshop.pretending(50, tune::Strategy::grid)).trials.size() == 7);
  CHECK(tune::search(task, workshop.pretending(50, tune::Strategy::model)).trials.size() == 7);

  tune::SearchOptions options = workshop.pretending(50, tune::Strategy::grid);
  options.candidates_per_round = 1;
  options.early_stopping = 2;
  CHECK(tune::search(task, options).trials.size() == 5);
  options.seconds = 0;
  CHECK(tune::search(task, options).best == task.automatic());
  options.candidates_per_round = 0;
  CHECK_THROWS_WITH(tune::search(task, options), says("candidates_per_round"));
}

TEST_CASE("the learned model ranks what it has not seen, with each loss and each set of features") {
  for (const tune::Loss loss :
       {tune::Loss::regression, tune::Loss::rank, tune::Loss::binary_rank}) {
    for (const auto& [set, name] : {std::pair{tune::FeatureSet::knobs, "knob.a"},
                                    {tune::FeatureSet::loop_variables, "loop.a"},
                                    {tune::FeatureSet::curve, "curve.a"}}) {
      std::vector<tune::Observation> observations;
      for (int i = 0; i < 40; i += 2) {
        observations.push_back({{{name, i}, {"total.decoy", i}}, i / 40.0});
      }
      const auto model = tune::xgboost_model({loss, set});
      model->train(observations);
      const std::vector<double> scores =
          model->predict({{{name, 3}, {"total.decoy", 37}}, {{name, 37}, {"total.decoy", 3}}});
      CHECK(scores[0] < scores[1]);
    }
  }
  CHECK_THROWS_WITH(tune::xgboost_model({.library = "libnothing.so"}),
                    says("XGBoost was not found"));
}

TEST_CASE("the analytic model prefers tiles to plain loops") {
  Workshop workshop;
  const tune::SearchTask task(product, {.target = cpu::avx2(), .schedule = tiles_of_product});
  const std::vector<tune::Record> trials =
      tune::search(task, workshop.pretending(2, tune::Strategy::grid)).trials;
  const std::vector<double> scores =
      tune::analytic_model()->predict({trials[0].features, trials[1].features});
  CHECK(scores[0] > 4 * scores[1]);
  CHECK(tune::random_model(1)->predict({{}, {}}) != tune::random_model(2)->predict({{}, {}}));
}

TEST_CASE("earlier logs warm the model, and are not trials") {
  struct Counting : tune::CostModel {
    std::size_t first = 0;
    void train(const std::vector<tune::Observation>& observations) override {
      first = first == 0 ? observations.size() : first;
    }
    std::vector<double> predict(const std::vector<tune::Features>& candidates) override {
      return std::vector<double>(candidates.size());
    }
  };
  Workshop workshop;
  tune::SearchOptions options = workshop.pretending(7);
  options.log = workshop.log;
  tune::search(tune::SearchTask(doubling, {.schedule = six_ways}), options);

  const auto model = std::make_shared<Counting>();
  options = workshop.pretending(3, tune::Strategy::model);
  options.model = model;
  options.warm_start = {workshop.log};
  CHECK(tune::search(tune::SearchTask(product, {.schedule = tiles_of_product}), options)
            .trials.size() == 3);
  CHECK(model->first == 7);
}

TEST_CASE("with no valid trial, the result is the automatic schedule") {
  Workshop workshop;
  tune::SearchOptions options = workshop.pretending(4);
  options.runner = [](const tune::SearchTask&, const std::vector<tune::Candidate>&) {
    return std::vector<tune::Measurement>{{tune::Status::crashed, 0, "on fire"}};
  };
  const tune::SearchTask task(product);
  const tune::SearchResult result = tune::search(task, options);
  CHECK(!result.is_measured());
  CHECK(result.best == task.automatic());
  CHECK_THAT(workshop.said.str(), says("none of 4 trials is valid") && says("on fire"));
}

TEST_CASE("a template that is always refused ends the search, with its reason") {
  const auto schedule = [](Schedule& s, tune::Knobs& knobs) {
    for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h"}) {
      knobs.choice(name, {1, 2, 3, 4, 5, 6, 7, 8});
    }
    s.stage("missing");
  };
  Workshop workshop;
  CHECK(tune::search(tune::SearchTask(doubling, {.schedule = schedule}),
                     workshop.pretending(9, tune::Strategy::grid))
            .trials.size() == 1);
  CHECK_THAT(workshop.said.str(), says("was refused") && says("missing"));
}

TEST_CASE("if the final fails, the search and its log still agree") {
  Workshop workshop;
  tune::SearchOptions options = workshop.pretending(6);
  options.log = workshop.log;
  options.runner = [](const tune::SearchTask& task,
                      const std::vector<tune::Candidate>& candidates) {
    return candidates.size() == 1
               ? made_up(task, candidates)
               : std::vector<tune::Measurement>(candidates.size(), {tune::Status::crashed});
  };
  const tune::SearchTask task(doubling, {.schedule = six_ways});
  const tune::SearchResult result = tune::search(task, options);
  CHECK(tune::best_record(task, tune::load_log(workshop.log)).measurement.seconds ==
        result.seconds);
  CHECK_THAT(workshop.said.str(), says("the final has failed"));
}

TEST_CASE("progress goes to plain lines, and to callbacks") {
  Workshop workshop;
  tune::SearchOptions options = workshop.pretending(5);
  int told = 0;
  options.callbacks = {
      [&](const tune::Record& record) { told += record.final_round == 0 ? 1 : 0; }};
  options.candidates_per_round = 3;
  tune::search(tune::SearchTask(doubling, {.schedule = six_ways}), options);
  CHECK(told == 5);
  CHECK_THAT(workshop.said.str(), says("3/5 trials, best ") && says(" s left\n5/5 trials") &&
                                      says("Best of 5 trials") && !says("\r"));
}

TEST_CASE("shards share no candidate, and their logs merge") {
  Workshop workshop;
  const tune::SearchTask task(product, {.schedule = tiles_of_product});
  std::vector<std::filesystem::path> logs;
  std::vector<tune::Candidate> all;
  double best = 1e9;
  for (const int index : {0, 1}) {
    tune::SearchOptions options = workshop.pretending(9);
    options.log = logs.emplace_back(workshop.directory.path() / std::to_string(index));
    options.shard = {index, 2};
    options.finalists = 4;
    const tune::SearchResult result = tune::search(task, options);
    const std::vector<tune::Candidate> own = candidates_of(result);
    all.insert(all.end(), own.begin() + 1, own.end());
    best = std::min(best, result.seconds);
  }
  CHECK(are_distinct(all));
  CHECK(tune::merge_logs(logs, workshop.log).empty());
  tune::merge_logs(logs, workshop.log);
  const tune::Log merged = tune::load_log(workshop.log);
  CHECK(merged.records.size() == 2 * (9 + 5) - 1);  // Both have the same trial of auto_schedule's.
  CHECK(tune::best_record(task, merged).measurement.seconds == best);
}
