// Holds an automatic schedule of library operators to the reference, and the built kernel to the
// interpreter.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/library.hpp"
#include "fuzz/memory.hpp"
#include "harness/on_gpu.hpp"
#include "harness/random.hpp"
#include "harness/targets.hpp"

namespace fuzz {
namespace {

/// A dense tensor. An input has quarters or small whole numbers, which every type holds.
Argument argument_for(const weft::ir::Parameter& parameter, const weft::ir::Substitutions& dims,
                      harness::Random& random) {
  Argument argument{parameter.type, {}, {}, 0, {}, {}};
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): these programs take only tensors.
  for (const weft::ir::Expr& extent : parameter.buffer.value().extents()) {
    argument.extents.push_back(std::max<std::int64_t>(substitute(extent, dims).integer(), 0));
  }
  std::int64_t size = 1;
  for (auto extent = argument.extents.rbegin(); extent != argument.extents.rend(); ++extent) {
    argument.strides.insert(argument.strides.begin(), size);
    size *= *extent;
  }
  argument.before.assign(size, poison(parameter.type));
  if (parameter.kind != weft::ParameterKind::output) {
    const double step = weft::detail::is_float(parameter.type) ? 0.25 : 1;
    for (std::int64_t& bits : argument.before) {
      bits = weft::detail::exact::convert(parameter.type, DataType::float64,
                                          weft::detail::to_bits(random.between(-8, 8) * step));
    }
  }
  return argument;
}

std::vector<Argument> arguments_for(const weft::ir::Function& function, std::uint64_t seed) {
  weft::ir::Substitutions dims;
  for (const weft::ir::Var& dim : function.dims()) {
    dims.emplace_back(dim, std::int64_t{std::stoi(dim.name().substr(1))});
  }
  harness::Random random(seed);
  std::vector<Argument> arguments;
  for (const weft::ir::Parameter& parameter : function.parameters()) {
    arguments.push_back(argument_for(parameter, dims, random));
  }
  return arguments;
}

/// Sums in another order, and fused multiply-adds, may change the last places of a float.
bool is_close(DataType type, std::int64_t got, std::int64_t wanted) {
  if (harness::same_number(type, got, wanted) || !weft::detail::is_float(type)) {
    return harness::same_number(type, got, wanted);
  }
  double tolerance = type == DataType::float64 ? 1e-12 : 1e-5;
  if (weft::detail::is_half(type)) {
    tolerance = type == DataType::float16 ? 1e-3 : 8e-3;
  }
  const double exact = weft::detail::real_of(type, wanted);
  return std::abs(weft::detail::real_of(type, got) - exact) <= tolerance * (1 + std::abs(exact));
}

using Call = std::function<void(const std::vector<weft::AnyArgument>&)>;

Call call_of(const weft::RuntimeKernel& kernel) {
  return [=](const std::vector<weft::AnyArgument>& arguments) { kernel.call(arguments); };
}

/// Notes what `kernel` leaves in each of the arguments.
void record_results(const Call& kernel, std::vector<Argument>& arguments) {
  const Memories memories(arguments, harness::Fence::none);
  kernel(memories.views());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i].after = memories.cells(i);
  }
}

/// Returns the arguments as `kernel` leaves them.
std::vector<Argument> require_close(const Call& kernel, const std::vector<Argument>& wanted) {
  std::vector<Argument> arguments = wanted;
  record_results(kernel, arguments);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto close = [&](std::int64_t a, std::int64_t b) {
      return is_close(wanted[i].type, a, b);
    };
    require(std::ranges::equal(arguments[i].after, wanted[i].after, close), "wrong answer");
  }
  return arguments;
}

/// Half of the programs that are not built get another processor, or caches that need blocks.
weft::Target library_target(std::uint64_t seed, bool is_built) {
  namespace cpu = weft::cpu;
  harness::Random random(seed + 1);
  if (is_gpu_seed(seed)) {
    return random.one_in(3) ? weft::gpu::cuda() : weft::gpu::cuda(90);
  }
  if (is_built || random.one_in(2)) {
    return harness::typical_host();
  }
  weft::Target target = random.pick({cpu::sse2(), cpu::avx2(), cpu::avx512_vnni(), cpu::generic()});
  if (random.one_in(2)) {
    target.l1_bytes = 256;
    target.l2_bytes = 1024;
  }
  return target;
}

}  // namespace

Verdict check_library(std::uint64_t seed, const Checks& checks,
                      const std::function<void(const std::string&)>& entering) {
  std::string part;
  LibraryDraw draw;
  const weft::AnyPlan plan = [&](weft::Schedule& s) {
    draw = define_library(seed, s);
    auto_schedule(s);
    if (to_cpp(weft::Trace(s)).find(".online_softmax(") != std::string::npos) {
      draw.features.insert("primitive: online_softmax");
    }
  };
  try {
    entering(part = "auto_schedule");
    const weft::Target target = library_target(seed, checks.jit);
    const weft::Module module = lower(plan, target);
    entering(part = "reference");
    std::vector<Argument> wanted = arguments_for(module.only(), seed);
    record_results(call_of(reference(plan, target)), wanted);
    entering(part = "interpret");
    const std::vector<Argument> arguments = require_close(call_of(interpret(module)), wanted);
    if (checks.jit && target.is_gpu()) {
      entering(part = "emulator");
      require_close(harness::OnGpu(module), wanted);
    } else if (checks.jit) {
      entering(part = "jit");
      const weft::RuntimeKernel kernel = build(module, checks, seed);
      for (const harness::Fence fence : {harness::Fence::before, harness::Fence::after}) {
        const Memories memories(arguments, fence);
        kernel.call(memories.views());
        for (std::size_t i = 0; i < arguments.size(); ++i) {
          require(memories.holds(i, arguments[i].after), "it differs from the interpreter");
        }
      }
    }
  } catch (const std::exception& error) {
    return {Verdict::Kind::failed, part, error.what()};
  }
  return {Verdict::Kind::right, part, "", draw.features};
}

}  // namespace fuzz
