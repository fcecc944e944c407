// `explain`: estimates where the time of a plan goes, for given extents, without building it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weft/abi/any_argument.hpp>
#include <weft/explain/assess.hpp>
#include <weft/explain/report.hpp>
#include <weft/pass/lower.hpp>
#include <weft/text/quote.hpp>

namespace weft {
namespace detail::explaining {

/// A plan that is lowered so that each stage has a buffer of its own, by which its statements are
/// known.
class Subject {
 public:
  Subject(const char* call, const AnyPlan& plan, const Target& target)
      : call_(call),
        applied_(plan, on_cpu(call, target)),
        function(lower(
                     [&](Schedule& s) {
                       plan(s);
                       s.options().reuse_storage = false;
                     },
                     target)
                     .only()),
        lowered_(*HandleAccess::of(function)),
        program_(*lowered_.program.lock()),
        values_(program_) {}

 private:
  const char* call_;
  AppliedPlan applied_;

 public:
  const ir::Function function;

  /// For dense arguments. A dim that is not given has its estimate, or else a typical extent.
  void assume(const DimValues& given) {
    for (const VarId var : dims()) {
      const Var& dim = program_[var];
      const auto found = given.find(join({dim.name}));
      const std::int64_t usual = dim.estimate > 0 ? dim.estimate : cost::typical_extent;
      values_.set(var, found == given.end() ? usual : found->second);
    }
    for (const Parameter& parameter : lowered_.code.parameters) {
      std::int64_t stride = 1;
      for (int i = parameter.extents.size() - 1; i >= 0; --i) {
        const std::int64_t extent = values_(program_[parameter.buffer].shape[i]);
        values_.set(parameter.extents[i], extent);
        if (i < parameter.strides.size()) {
          values_.set(parameter.strides[i], stride);
        }
        stride = saturating_mul(stride, extent);
      }
    }
    check(given);
  }

  /// Requires: the kernel has accepted them.
  void assume(std::span<const AnyArgument> arguments) {
    for (int position = 0; const AnyArgument& argument : arguments) {
      const Parameter& parameter = lowered_.code.parameters[position++];
      const Passed passed = argument.passed();
      for (int i = 0; i < parameter.extents.size(); ++i) {
        values_.set(parameter.extents[i], passed.view.extents[i]);
      }
      for (int i = 0; i < parameter.strides.size(); ++i) {
        values_.set(parameter.strides[i], passed.view.strides[i]);
      }
      if (!is_tensor(parameter.kind)) {
        values_.set(parameter.var, passed.number.as(parameter.type).bits);
      }
    }
    for (const Binding& binding : lowered_.code.bindings) {
      values_.set(binding.var, values_(binding.value));
    }
  }

  /// Requires: one `assume` has been called, and this has not.
  KernelReport report(const Module& module) {
    KernelReport report;
    report.module = module;
    for (const VarId var : dims()) {
      report.dims[join({program_[var].name})] = values_(program_.use(var));
    }
    DimValues numbers = report.dims;
    for (const Parameter& parameter : lowered_.code.parameters) {
      if (!is_tensor(parameter.kind)) {
        numbers[join({program_[parameter.var].name})] = values_.bits_of(parameter.var);
      }
    }
    Assessment(lowered_, program_, stages_.emplace(applied_, numbers), values_).fill(report);
    return report;
  }

  /// Requires: `report` has been called.
  const Stages& stages() const { return *stages_; }  // NOLINT(bugprone-unchecked-optional-access)

 private:
  static Target on_cpu(const char* call, const Target& target) {
    if (target.is_gpu()) {
      throw_error({call, ": the target is a GPU, and only kernels for CPUs are modelled; use ",
                   "NVIDIA's Nsight Compute"});
    }
    return target;
  }

  std::vector<VarId> dims() const {
    std::vector<VarId> vars;
    for (const Binding& binding : lowered_.code.bindings) {
      vars.push_back(binding.var);
    }
    for (const Parameter& parameter : lowered_.code.parameters) {
      if (parameter.kind == ParameterKind::extent) {
        vars.push_back(parameter.var);
      }
    }
    return vars;
  }

  void check(const DimValues& given) {
    std::vector<std::string> names;
    for (const VarId var : dims()) {
      names.push_back(join({program_[var].name}));
    }
    for (const auto& [name, value] : given) {
      if (std::ranges::find(names, name) == names.end()) {
        throw_error({call_, ": the plan has no dim ", string_literal(name), "; it has ",
                     names.empty() ? "none" : comma_separated(names)});
      }
      if (value < 0 || value > max_extent) {
        throw_error({call_, ": ", name, " is ", value, ", but a dim must be from 0 to 2^48"});
      }
    }
    for (const Requirement& requirement : lowered_.code.requirements) {
      if (values_(requirement.condition) == 0 && !given.empty()) {
        throw_error({call_, ": the kernel would refuse these extents: ", requirement.message});
      }
    }
  }

  const LoweredFunction& lowered_;
  Program& program_;  ///< No other thread has it, so it needs no lock.
  IndexValues values_;
  std::optional<Stages> stages_;
};

}  // namespace detail::explaining

/// Print the result, or give it to `write_html`. A dim that is not among `dims` has its estimate,
/// or else is 1,024.
[[nodiscard]] inline KernelReport explain(const AnyPlan& plan, const DimValues& dims = {},
                                          const Target& target = cpu::host()) {
  detail::explaining::Subject subject("explain", plan, target);
  subject.assume(dims);
  return subject.report(lower(plan, target));
}

[[nodiscard]] inline KernelReport explain(const AnyPlan& plan, const Target& target) {
  return explain(plan, {}, target);
}

}  // namespace weft
