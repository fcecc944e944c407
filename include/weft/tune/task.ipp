// Implements `SearchTask`: checks its samples and constants, replays candidates on its definition,
// and prints it.
#pragma once

#include <algorithm>
#include <cmath>

#include <weft/abi/executor.hpp>
#include <weft/ir/literal.hpp>
#include <weft/pass/applied_plan.hpp>
#include <weft/schedule/automatic.hpp>
#include <weft/text/quote.hpp>
#include <weft/tune/precomputed.hpp>
#include <weft/tune/task.hpp>
#include <weft/tune/workload.hpp>

namespace weft::detail::tuning {

inline void check_sample(const ScheduleState& state, const tune::Sample& sample) {
  tune::Dims unused = sample.dims;
  for (const VarId var : state.parameters) {
    const std::string name = join({state.program[var].name});
    if (state.program[var].type == Type::index && unused.erase(name) == 0) {
      throw_error({"the task has no value for the dim ", word_or_quoted(name),
                   "; give it in each of its samples"});
    }
  }
  if (!unused.empty()) {
    throw_error({"a sample names the dim ", word_or_quoted(unused.begin()->first),
                 ", which the definition does not have"});
  }
  for (const auto& [name, value] : sample.dims) {
    if (value < 0 || value > max_extent) {
      throw_error({"a sample gives the dim ", word_or_quoted(name), " the value ", value,
                   "; give one from 0 to 2^48"});
    }
  }
  if (!detail::is_finite(sample.weight) || sample.weight <= 0) {
    throw_error({"the weight of a sample must be a number above 0"});
  }
}

inline void check_constant(const ScheduleState& state, const std::string& name) {
  const auto is_named = [&](const KernelArgument& argument) {
    return state.program[argument.tensor].name.view() == name &&
           state[state.producer(argument.tensor)].kind == OperationKind::placeholder;
  };
  const auto* const found = std::ranges::find_if(state.arguments, is_named);
  if (found == state.arguments.end()) {
    throw_error({"the constant ", word_or_quoted(name), " is no input of the definition"});
  }
  if (std::ranges::any_of(state.program[found->tensor].shape, [&](ExprId extent) {
        return state.program[extent].op != Op::constant;
      })) {
    throw_error({"the constant ", word_or_quoted(name),
                 " has a dim in its shape; give its extents as integers"});
  }
}

inline std::string stage_line(const Program& program, const Operation& operation) {
  const auto listed = [&](const auto& items, const auto& spell) {
    std::vector<std::string> words;
    for (const auto& item : items) {
      words.push_back(join({spell(item)}));
    }
    return comma_separated(words);
  };
  const auto described = [&](ExprId id) { return describe(program, id, 400); };
  const auto named = [&](VarId var) { return program[var].name; };
  const Buffer& first = program[operation.outputs[0]];
  std::string line = join({word_or_quoted(operation.name.view()), ": ", name_of(first.type), "[",
                           listed(first.shape, described), "]"});
  if (!operation.has_formula()) {
    return line + '\n';
  }
  line += join({" at (", listed(operation.axes, named), ") = "});
  if (operation.reduces()) {
    line += join(
        {operation.reducer.name, " over (", listed(operation.formula.reduce_axes, named), ") of "});
  }
  return line + listed(operation.formula.values, described) + '\n';
}

}  // namespace weft::detail::tuning

namespace weft::tune {

WEFT_API SearchTask::SearchTask(AnyPlan definition, TaskOptions options)
    : definition_(std::move(definition)), options_(std::move(options)) {
  using namespace detail;
  const AppliedPlan applied(definition_, options_.target);
  ScheduleState& state = applied.state();
  if (!state.trace.empty()) {
    throw_error(
        {"the definition of a task must schedule nothing; move its calls into a rule or a "
         "template"});
  }
  if (options_.threads < 0) {
    throw_error({"the task has ", options_.threads, " threads; give 0 for all"});
  }
  if (options_.target.is_gpu()) {
    options_.threads = 1;
  } else if (options_.threads == 0) {
    options_.threads = static_cast<int>(DefaultExecutor::threads_now());
  }
  if (options_.samples.empty()) {
    options_.samples.emplace_back();
  }
  for (const Sample& sample : options_.samples) {
    tuning::check_sample(state, sample);
    flops_ += sample.weight * tuning::flops_at(state, sample.dims);
  }
  std::ranges::sort(options_.constants);
  for (const std::string& name : options_.constants) {
    tuning::check_constant(state, name);
  }
  key_ = tuning::WorkloadKey(state, options_).text();
  Function signature;
  make_signature(state, signature);
}

WEFT_API AnyPlan SearchTask::plan(const Candidate& candidate) const {
  return [definition = definition_, candidate](Schedule& s) {
    definition(s);
    candidate.trace.replay(s);
    for (const std::string& name : candidate.precomputed) {
      s.precompute(s.stage(Name(name)));
    }
  };
}

WEFT_API Candidate SearchTask::automatic() const {
  const detail::AppliedPlan applied(definition_, options_.target);
  detail::tuning::schedule_by_estimate(applied.schedule(), options_);
  return {Trace(applied.schedule()), detail::tuning::precomputed_in(applied.state(), options_)};
}

WEFT_API std::string to_string(const SearchTask& task) {
  const detail::AppliedPlan applied(task.definition(), task.options().target);
  detail::ScheduleState& state = applied.state();
  std::string text;
  for (const detail::OperationId id : detail::needed_operations(state)) {
    text += detail::tuning::stage_line(state.program, state[id]);
  }
  return text;
}

}  // namespace weft::tune
