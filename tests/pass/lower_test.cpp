// Lowering at run time: regions, very large offsets, and several threads.
#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include "blur_plan.hpp"
#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

namespace {

std::string region(const AnyPlan& plan, const Name& name) {
  std::string text;
  for (const RegionDimension& each : inferred_region(plan, name)) {
    text += "[" + to_string(each.min) + "; " + to_string(each.extent) + "; " +
            to_string(each.capacity) + "]";
  }
  return text;
}

}  // namespace

TEST_CASE("the region of any stage can be asked for") {
  CHECK(region(blur::plan, "bx") == "[i.o * 32; min(32, H - i.o * 32) + 2; 34][0; W; W]");
  CHECK(region(blur::plan, "by") == "[0; H; H][0; W; W]");

  const auto corner =
      compute("corner", shape(2, 3), [](auto i, auto j) { return P(i + 1, 2 * j); });
  const auto plan = [&](Schedule& s) {
    s.args(A, corner);
    s[P].compute_inline();
  };
  CHECK(to_string(inferred_region(plan, A.name())[0].min) == "1");
  CHECK(inferred_region(plan, A.name())[1].capacity.integer() == 5);
  CHECK_THROWS_WITH(inferred_region(plan, "P"), says("it is inlined"));
  CHECK_THROWS_WITH(inferred_region(plan, "Z"), says("no tensor named Z"));
}

TEST_CASE("the last offset of a tensor of over 2^31 and 2^32 elements is exact") {
  for (const std::int64_t side : {46'341, 70'000}) {
    const auto T = compute("T", shape(side, side), [](auto i, auto j) { return i + j; });
    const auto U = compute("U", shape(side, side), [&](auto i, auto j) { return T(j, i); });
    const ir::Function function = lower([&](Schedule& s) { s.args(U); }).only();
    ir::Substitutions last{{function.buffers()[0].strides()[0].var(), side}};
    std::vector<std::int64_t> offsets;
    for_each_stmt(function.body(), [&](const ir::Stmt& stmt) {
      if (stmt.kind() == ir::StmtKind::loop) {
        last.emplace_back(stmt.var(), side - 1);
      } else if (stmt.kind() == ir::StmtKind::store) {
        offsets.push_back(substitute(stmt.target().operands()[0], last).integer());
      }
    });
    CHECK(offsets == std::vector<std::int64_t>(2, side * side - 1));
    CHECK_THAT(emit_cpp(function), says("for (int64_t i = 0; i < " + std::to_string(side)) &&
                                       says("T[i * " + std::to_string(side) + " + j]"));
  }
}

TEST_CASE("threads lower independent plans at once") {
  const std::uint64_t expected = structural_hash(lower(gemm_plan<float>));
  std::vector<std::future<std::uint64_t>> hashes(4);
  for (auto& hash : hashes) {
    hash = std::async(std::launch::async, [] { return structural_hash(lower(gemm_plan<float>)); });
  }
  for (auto& hash : hashes) {
    CHECK(hash.get() == expected);
  }
}

TEST_CASE("a target with vectors of an odd size is refused") {
  CHECK_THROWS_WITH(lower(blur::plan, Target{.vector_bytes = 24}), says("give 0, 16, 32 or 64"));
  CHECK_THROWS_WITH(lower(blur::plan, Target{.l1_bytes = 0}), says("a cache of no size"));
}
