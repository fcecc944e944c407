#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weft/support/files.hpp>

#include "graph/first_order.hpp"
#include "graph/programs.hpp"
#include "graph/random_programs.hpp"
#include "graph/random_shapes.hpp"

using namespace weft;
using namespace programs;

namespace {

void check_program(std::uint64_t seed) {
  RandomProgram program(seed);
  graph::Module module = program.module();
  INFO("seed " << seed << '\n' << to_string(module));
  const std::vector<graph::Value> arguments = program.arguments();
  const graph::Value expected = graph::evaluate(module, arguments);
  REQUIRE(build_checked(module).call(arguments) == expected);
  if (seed % 100 == 0) {
    REQUIRE(graph::build(module, {.jit = {.compiler = WEFT_TEST_CXX, .cache_bytes = 0}})
                .call(arguments) == expected);
  }

  std::vector<std::string> passes{
      "InferType",    "AnnotateSpans",       "ToANormalForm",         "ToGraphNormalForm",
      "FoldConstant", "DeadCodeElimination", "RemoveUnusedFunctions", "EliminateCommonSubexpr",
      "FuseOps",      "SplitArgs",           "Defunctionalization"};
  harness::Random random(seed);
  const PassContext context(
      {.config = {{"graph.argument_limit", std::int64_t{random.between(3, 5)}}}});
  while (!passes.empty()) {
    std::swap(passes[random.below(static_cast<int>(passes.size()))], passes.back());
    INFO("before " << passes.back() << '\n' << to_string(module));
    module = graph::run_pass(passes.back(), module);
    check_round_trip(module);
    REQUIRE(graph::evaluate(module, arguments) == expected);
    REQUIRE((passes.back() != "Defunctionalization" || is_first_order(module)));
    passes.pop_back();
  }
  REQUIRE(build_checked(module).call(arguments) == expected);
}

/// The text of the value, or nothing if the program is refused.
template <std::invocable Run>
std::optional<std::string> outcome_of(const Run& run) {
  try {
    const graph::Value value = run();
    return to_string(value.tensor().type()) + to_string(value);
  } catch (const Error& error) {
    UNSCOPED_INFO(error.what());
    return std::nullopt;
  }
}

/// Returns how many of its three calls gave a value.
int check_shapes(std::uint64_t seed) {
  RandomShapes program(seed);
  const graph::Module module = program.module();
  INFO("seed " << seed << '\n' << to_string(module));
  try {
    graph::InferType()(module);
  } catch (const graph::SourceError&) {
    REQUIRE_THROWS_AS(build_checked(module), graph::SourceError);
    return 0;
  }
  const graph::Executable built = build_checked(module);
  int values = 0;
  for (const bool is_upset : {false, true, true}) {
    const std::vector<graph::Value> arguments = program.arguments(is_upset);
    std::string types;
    for (const graph::Value& each : arguments) {
      types += to_string(each.tensor().type());
    }
    INFO(types << ' ' << to_string(arguments.back()));
    const auto expected = outcome_of([&] { return graph::evaluate(module, arguments); });
    const auto found = outcome_of([&] { return built.call(arguments); });
    REQUIRE(found.value_or("refused") == expected.value_or("refused"));
    values += expected ? 1 : 0;
  }
  return values;
}

std::uint64_t number_of_programs() {
  const std::string given = detail::environment("WEFT_GRAPH_PROGRAMS");
  return given.empty() ? 60 : std::stoul(given);
}

}  // namespace

TEST_CASE("random programs keep their values through every pass, and through build") {
  for (std::uint64_t seed = 0; seed < number_of_programs(); ++seed) {
    check_program(seed);
  }
}

TEST_CASE("random programs with independent symbols give and refuse the same when built") {
  std::uint64_t values = 0;
  for (std::uint64_t seed = 0; seed < number_of_programs(); ++seed) {
    values += check_shapes(seed);
  }
  // Both outcomes are common.
  CHECK(values > number_of_programs());
  CHECK(values < 3 * number_of_programs());
}
