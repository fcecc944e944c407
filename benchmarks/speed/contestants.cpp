#include "speed/contestants.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include <weft/platform/library.hpp>
#include <weft/runtime/jit/system_compiler.hpp>

#include "contest.hpp"
#include "race.hpp"
#include "speed/define.hpp"
#include "speed/draft.hpp"

namespace speed {
namespace {

using contest::Block;

/// Calls `use` with the block's elements, as a span of their C++ type.
template <class Use>
void with_elements(Block& block, const Stage& stage, std::int64_t count, const Use& use) {
  const auto try_each = [&]<class... T>() {
    ((stage.type == weft::data_type<T> ? use(std::span(block.data<T>(), count)) : void()), ...);
  };
  try_each.template operator()<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
                               std::int32_t, std::uint32_t, std::int64_t, std::uint64_t,
                               weft::float16, weft::bfloat16, float, double>();
}

/// Floats are from -1 to 1. Integers are small enough that no sum of their products overflows.
void fill(Block& block, const Stage& stage, std::int64_t count, Dice& dice) {
  with_elements(block, stage, count, [&]<class T>(std::span<T> elements) {
    for (T& element : elements) {
      if constexpr (std::integral<T>) {
        element = static_cast<T>(dice.below(256));
      } else {
        element = T(static_cast<float>(dice.below(1 << 20)) * 0x1p-19F - 1);
      }
    }
  });
}

std::vector<double> numbers_in(Block& block, const Stage& stage, std::int64_t count) {
  std::vector<double> numbers;
  with_elements(block, stage, count, [&]<class T>(std::span<T> elements) {
    for (const T element : elements) {
      numbers.push_back(static_cast<double>(element));
    }
  });
  return numbers;
}

/// Integers must be exact. The loops sum floats with no care for their rounding, so those need only
/// be near; the other fuzzer holds Weft to its bounds on errors.
void check_agreement(const Pipeline& pipeline, const std::vector<double>& weft,
                     const std::vector<double>& loops) {
  double tolerance = 0;
  if (std::ranges::any_of(pipeline.stages, is_float, &Stage::type)) {
    const auto [least, most] = std::ranges::minmax(loops);
    tolerance = is_float(pipeline.stages.back().type) ? 0.02 * std::max(-least, most) + 1e-3 : 1;
  }
  for (std::size_t i = 0; i < weft.size(); ++i) {
    if (!(std::abs(weft[i] - loops[i]) <= tolerance)) {
      throw std::runtime_error("element " + std::to_string(i) + " is " + std::to_string(weft[i]) +
                               " from Weft, and " + std::to_string(loops[i]) + " from the loops");
    }
  }
}

weft::detail::Flags flags_for(const Settings& settings) {
  return settings.is_held_to_avx2 ? weft::detail::Flags{"-mno-avx512f"} : weft::detail::Flags{};
}

std::shared_ptr<void> build_loops(const Pipeline& pipeline, const Settings& settings) {
  using namespace weft::detail;
  const TemporaryDirectory directory(system_temporary_directory());
  const Flags flags =
      concatenated({{"-O3", "-march=native", "-fPIC", "-shared"}, flags_for(settings)});
  const fs::path built = SystemCompiler("").build(write_loops(pipeline), flags, directory);
  void* library = platform::open_library(built.string());
  if (library == nullptr) {
    throw std::runtime_error(platform::library_error());
  }
  return {library, platform::close_library};
}

}  // namespace

weft::AnyPlan automatic_plan(const Pipeline& pipeline) {
  return [pipeline](weft::Schedule& s) {
    define(s, pipeline);
    auto_schedule(s);
  };
}

weft::Target target_for(const Settings& settings) {
  return settings.is_held_to_avx2 ? weft::cpu::avx2() : weft::cpu::host();
}

Contestants::Contestants(const Pipeline& pipeline, const Settings& settings)
    : pipeline_(pipeline),
      loops_(with_shared_loops(pipeline)),
      settings_(settings),
      kernel_(jit(automatic_plan(pipeline), target_for(settings), {.flags = flags_for(settings)})),
      library_(build_loops(loops_, settings)) {}

Times Contestants::race() const {
  Dice dice(1);
  std::vector<Block> blocks;
  std::vector<void*> tensors;
  std::vector<weft::AnyArgument> arguments;
  blocks.reserve(loops_.stages.size());
  for (const Stage& stage : loops_.stages) {
    const std::int64_t count = loops_.count_of(stage.shape);
    const bool is_input = pipeline_.stages[blocks.size()].kind == Kind::input;
    Block& block = blocks.emplace_back(count * weft::element_size(stage.type));
    tensors.push_back(block.data<void>());
    if (is_input) {
      fill(block, stage, count, dice);
    }
    if (is_input || &stage == &loops_.stages.back()) {
      arguments.emplace_back(weft::view(stage.type, tensors.back(), loops_.values_of(stage.shape)));
    }
  }
  Block scratch(kernel_.workspace_bytes(arguments));
  const weft::RuntimeKernel threaded =
      kernel_.with(weft::workspace(scratch.data<void>(), scratch.bytes()));
  const weft::RuntimeKernel serial = threaded.with(weft::serial);
  auto* plain =
      reinterpret_cast<PlainKernel*>(weft::detail::platform::find_symbol(library_.get(), "plain"));
  const contest::Run on_threads = [&] { threaded.call(arguments); };
  const contest::Run on_one = [&] { serial.call(arguments); };
  const contest::Run loops = [&] { plain(loops_.dims.data(), tensors.data()); };

  const auto result_of = [&](const contest::Run& run) {
    std::memset(tensors.back(), 1, blocks.back().bytes());
    run();
    return numbers_in(blocks.back(), loops_.stages.back(),
                      loops_.count_of(loops_.stages.back().shape));
  };
  const contest::Run& weft = settings_.races_threads ? on_threads : on_one;
  check_agreement(pipeline_, result_of(weft), result_of(loops));

  const contest::Run& peer = settings_.races_threads ? on_one : loops;
  const auto times = contest::race_for(0.06, {{"weft", weft}, {"peer", peer}});
  return {times.at("weft"), times.at("peer")};
}

}  // namespace speed
