#include "harness/lowered.hpp"

#include <algorithm>
#include <random>

#include <weft/support/files.hpp>
#include <weft/text/quote.hpp>

namespace harness {

using namespace weft;

namespace {

std::int64_t any_integer(DataType type, std::minstd_rand& random) {
  const auto bits = std::uniform_int_distribution<std::int64_t>(INT64_MIN, INT64_MAX)(random);
  const std::int64_t ends[] = {0, -1, detail::extreme_of(type, false),
                               detail::extreme_of(type, true)};
  if (random() % 4 == 0) {
    return detail::wrap(type, ends[random() % std::size(ends)]);
  }
  return detail::wrap(type, bits >> (random() % 2 == 0 ? 0 : random() % 64));
}

}  // namespace

Lowered::Lowered(const AnyPlan& plan, const Target& target)
    : function_(lower(plan, target).only()),
      interpreter_(interpret(function_)),
      reference_(reference(plan, target)) {}

std::string Lowered::allocation(const std::string& stage) const {
  std::vector<std::string> extents;
  for (const ir::Buffer& buffer : function_.buffers()) {
    for (const ir::Expr& extent : buffer.extents()) {
      if (buffer.name() == stage) {
        extents.push_back(to_string(extent));
      }
    }
  }
  return detail::comma_separated(extents);
}

std::vector<Array> Lowered::run(const AnyKernel& kernel, const Values& values,
                                Inputs inputs) const {
  ir::Substitutions dims;
  for (const ir::Var& dim : function_.dims()) {
    dims.emplace_back(dim, values.at(dim.name()));
  }
  const std::vector<ir::Parameter> parameters = function_.parameters();
  for (const ir::Parameter& parameter : parameters) {
    if (parameter.var) {
      dims.emplace_back(*parameter.var, values.at(parameter.name));
    }
  }
  std::minstd_rand random;
  std::vector<Array> arrays;
  arrays.reserve(parameters.size());
  std::vector<AnyArgument> arguments;
  for (const ir::Parameter& parameter : parameters) {
    if (!parameter.buffer) {
      arguments.emplace_back(values.at(parameter.name));
      continue;
    }
    std::vector<std::int64_t> extents;
    for (const ir::Expr& extent : parameter.buffer->extents()) {
      extents.push_back(std::max<std::int64_t>(substitute(extent, dims).integer(), 0));
    }
    Array& array = arrays.emplace_back(parameter.type, extents, inputs.gap);
    for (std::int64_t i = 0; parameter.kind != ParameterKind::output && i < array.size(); ++i) {
      array.set_bits(i, inputs.fills_type ? any_integer(parameter.type, random)
                                          : array.number(static_cast<int>(random() % 15) - 5));
    }
    arguments.emplace_back(array.view());
  }
  kernel.call(arguments);
  return arrays;
}

bool Lowered::agrees(const AnyKernel& kernel, const Values& values, Inputs inputs) const {
  const std::vector<Array> got = run(kernel, values, inputs);
  return got == run(reference_, values, inputs);
}

std::string plain_loops(const AnyPlan& plan) {
  return loops_after_each_step(plan, cpu::avx2()).back().loops;
}

std::string refusal(const AnyPlan& plan, const Target& target) {
  try {
    lower(plan, target);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

JitOptions jit_options() {
  static const detail::TemporaryDirectory cache(detail::system_temporary_directory());
  return {.compiler = WEFT_TEST_CXX, .cache_directory = cache.path()};
}

}  // namespace harness
