// The search space of a task. A point in it is a setting of the knobs, with the schedule that those
// give and the features of its loops.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <weft/pass/applied_plan.hpp>
#include <weft/text/print.hpp>
#include <weft/text/quote.hpp>
#include <weft/tune/model/features.hpp>
#include <weft/tune/precomputed.hpp>
#include <weft/tune/sample_values.hpp>
#include <weft/tune/space/sketch.hpp>
#include <weft/tune/workload.hpp>

namespace weft::detail::tuning {

/// A hash of the schedule itself, so that two settings which give the same one are measured once.
inline Hash identity_of(const tune::Candidate& candidate) {
  return hash_text(to_cpp(candidate.trace) + comma_separated(candidate.precomputed));
}

struct SearchPoint {
  std::vector<tune::Knob> knobs;
  tune::Candidate candidate{};
  tune::Features features{};
  Hash identity = 0;
  std::string refusal{};  ///< Empty unless Weft refuses the schedule
};

class SearchSpace {
 public:
  explicit SearchSpace(const tune::SearchTask& task)
      : task_(task),
        options_(task.options()),
        sample_(*std::ranges::max_element(options_.samples, {}, &tune::Sample::weight)) {
    const AppliedPlan applied(task.definition(), options_.target);
    flops_ = flops_at(applied.state(), sample_.dims);
  }

  SearchPoint at(const tune::Config& config, const tune::Knobs::Fallback& fallback = {}) const {
    tune::Knobs knobs(config, sample_.dims, fallback);
    SearchPoint point = describe([&](Schedule& s) {
      if (options_.schedule) {
        options_.schedule(s, knobs);
      } else {
        SketchGenerator(s, options_, knobs).run();
      }
    });
    point.knobs = knobs.asked();
    point.candidate.config = knobs.config();
    for (const auto& [name, setting] : point.candidate.config) {
      for (std::size_t i = 0; i < setting.size(); ++i) {
        point.features[join({"knob.", name, ".", i})] = static_cast<double>(setting[i]);
      }
    }
    return point;
  }

  /// What `auto_schedule` does, which has no knobs.
  SearchPoint automatic() const {
    return describe([&](Schedule& s) { schedule_by_estimate(s, options_); });
  }

 private:
  SearchPoint describe(const AnyPlan& schedule) const {
    SearchPoint point;
    try {
      const AppliedPlan applied(task_.definition(), options_.target);
      ScheduleState& state = applied.state();
      schedule(applied.schedule());
      point.candidate.trace = Trace(applied.schedule());
      if (options_.layout_rewriting == tune::LayoutRewriting::beforehand) {
        precompute_constants(state, options_);
      }
      point.candidate.precomputed = precomputed_in(state, options_);
      point.identity = identity_of(point.candidate);
      const StmtId body = applied.plain_loops().body;
      IndexEstimate estimate = at_sample(state, sample_.dims);
      point.features =
          FeatureExtractor(state.program, options_.target, estimate, options_.threads, flops_)
              .run(body);
    } catch (const Error& error) {
      point.refusal = error.what();
    }
    return point;
  }

  const tune::SearchTask& task_;
  const tune::TaskOptions& options_;
  const tune::Sample& sample_;  ///< The heaviest
  double flops_ = 0;
};

}  // namespace weft::detail::tuning
