// Chooses the sample extents at which a kernel with symbolic shapes is scheduled and tuned.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <ranges>
#include <set>
#include <string>

#include <weft/arith/rewrite.hpp>
#include <weft/cost/memory.hpp>
#include <weft/graph/run/operation.hpp>
#include <weft/tune/knobs.hpp>

namespace weft::graph::detail {

/// One value for all symbols need not suit a kernel: it may add a tensor of `n + m` elements to one
/// of `k`. So the dims that the user has left open are changed until its requirements hold.
class SampleExtents {
 public:
  SampleExtents(const Operation& operation, const Target& target, const tune::Dims& given)
      : scratch_(target), state_(weft::detail::state_of(scratch_)) {
    const auto is_given = [&](const std::string& symbol) { return given.contains(symbol); };
    const KernelShapes shapes = define_kernel(scratch_, operation.function, operation.inputs);
    for (const auto& [name, extent] : shapes.dims) {
      sample_[name] = first_guess(extent, given);
      const bool is_fixed =
          extent.is_any() ? is_given("?") : std::ranges::all_of(extent.symbols(), is_given);
      if (!is_fixed) {
        open_.insert(name);
      }
    }
  }

  /// If it finds no extents that meet all requirements, it gives those that meet the most. Only
  /// tuning runs the kernel at them.
  tune::Dims run() {
    for (int unmet = unmet_at(sample_); unmet > 0 && improve(unmet);) {
      unmet = unmet_at(sample_);
    }
    return sample_;
  }

 private:
  static std::int64_t first_guess(const Extent& extent, const tune::Dims& given) {
    const auto value_of = [&](const std::string& symbol) {
      const auto value = given.find(symbol);
      return value != given.end() ? value->second : weft::detail::cost::typical_extent;
    };
    try {
      return std::clamp<std::int64_t>(
          extent.substitute(value_of).constant().value_or(value_of("?")), 0,
          weft::detail::max_extent);
    } catch (const Error&) {  // At these values the formula does not broadcast, or overflows.
      return value_of("?");
    }
  }

  weft::detail::Substitution at(const tune::Dims& dims) {
    weft::detail::Substitution values(state_.program);
    for (const weft::detail::VarId var : state_.parameters) {
      values.bind(var, state_.program.index(dims.at(join({state_.program[var].name}))));
    }
    return values;
  }

  int unmet_at(const tune::Dims& dims) {
    weft::detail::Substitution values = at(dims);
    int unmet = 0;
    for (const weft::detail::Requirement& each : state_.requirements) {
      unmet += state_.program.is_false(values(each.condition)) ? 1 : 0;
    }
    return unmet;
  }

  /// The extents of all the kernel's tensors, as the sample has them.
  std::set<std::int64_t> extents_in_use() {
    weft::detail::Substitution values = at(sample_);
    std::set<std::int64_t> extents;
    for (int id = 0; id < static_cast<int>(state_.next_id()); ++id) {
      for (const auto extent : state_[static_cast<weft::detail::OperationId>(id)].shape) {
        const weft::detail::ExprId value = values(extent);
        if (const auto& node = state_.program[value]; node.op == weft::detail::Op::constant) {
          extents.insert(std::clamp<std::int64_t>(node.bits(), 1, weft::detail::max_extent));
        }
      }
    }
    return extents;
  }

  /// Larger extents come first, since 1 broadcasts with anything and is typical of nothing.
  bool improve(int unmet) {
    const std::set<std::int64_t> extents = extents_in_use();
    for (const std::int64_t extent : std::views::reverse(extents)) {
      for (const std::string& name : open_) {
        tune::Dims changed = sample_;
        changed[name] = extent;
        if (unmet_at(changed) < unmet) {
          sample_ = changed;
          return true;
        }
      }
    }
    return false;
  }

  Schedule scratch_;
  weft::detail::ScheduleState& state_;
  tune::Dims sample_;
  std::set<std::string> open_;
};

}  // namespace weft::graph::detail
