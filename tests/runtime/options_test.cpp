// The options of lowering, in kernels that are built.
#include <filesystem>
#include <iterator>
#include <string>
#include <vector>

#include <weft/support/files.hpp>
#include <weft/weft.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

constexpr auto n = dim("n");
constexpr auto X = placeholder<float>("X", n);
constexpr auto Y = compute("Y", X + 1);
constexpr auto Z = compute("Z", Y * 2);

constexpr auto plan = [](Schedule& s) {
  s.args(X, Z);
  s[Z].vectorize(s[Z].axis(0));
};

template <class Code, class E>
constexpr bool has_vectors(const Kernel<Code, E>& /*kernel*/) {
  bool found = false;
  for (int i = 0; i < Code::function.exprs.size; ++i) {
    found = found || Code::function.exprs[i].lanes > 1;
  }
  return found;
}

}  // namespace

TEST_CASE("compile takes options") {
  constexpr LoweringOptions scalar{.vectorize = false};
  static_assert(has_vectors(compile(plan)) && !has_vectors(compile<scalar>(plan)));
  static_assert(!has_vectors(compile<plan, cpu::sse2(), scalar>()));
  constexpr auto unscheduled = [](Schedule& s) { s.args(X, Z); };
  constexpr auto automatic = compile<LoweringOptions{.auto_schedule = true}>(unscheduled);
  static_assert(has_vectors(automatic));
  const std::vector<float> x{1, 2};
  std::vector<float> z(2);
  compile<plan, scalar>()(view(x), view(z));
  CHECK(z == std::vector<float>{4, 6});
}

TEST_CASE("a kernel that assumes no aliasing does not look for it") {
  // No element is touched, so the broken promise does no harm.
  constexpr auto ignoring = [](Schedule& s) {
    s.args(X, compute("ones", shape(n), [](auto) { return 1.0F; }));
  };
  std::vector<float> both(2);
  CHECK_THROWS_WITH(compile(ignoring)(view(both), view(both)), says("overlaps argument X"));
  compile<LoweringOptions{.assume_no_aliasing = true}>(ignoring)(view(both), view(both));
  CHECK(both[1] == 1);
  const PassContext context({.config = {{"lower.assume_no_aliasing", true}}});
  const Module module = module_from_json(to_json(lower(ignoring)));
  CHECK_NOTHROW(jit(module, harness::jit_options())(view(both), view(both)));
  CHECK_THROWS_WITH(interpret(module)(view(both), view(both)), says("overlaps argument X"));
}

TEST_CASE("a profiled kernel counts the runs of each nest") {
  const PassContext context({.config = {{"lower.profile_loops", true}}});
  const RuntimeKernel kernel = jit(plan, harness::jit_options());
  const std::vector<float> x(9, 1);
  std::vector<float> z(9);
  take_loop_times();
  kernel(view(x), view(z));
  kernel(view(x), view(z));
  const std::vector<LoopTime> times = take_loop_times();
  REQUIRE(times.size() == 2);
  CHECK((times[0].name == "Y" && times[1].name == "Z" && times[1].runs == 2 && z[8] == 4));
  CHECK(take_loop_times().empty());
  CHECK_THROWS_WITH(emit_cpp(plan, "f"), says("profiles its loops"));
}

TEST_CASE("the cache of the JIT tells contexts apart") {
  const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  const auto run = [&](const PassSettings& settings) {
    const PassContext context(settings);
    const std::vector<float> x{1};
    std::vector<float> z(1);
    jit(plan, {.compiler = WEFT_TEST_CXX, .cache_directory = directory.path()})(view(x), view(z));
    return z[0];
  };
  const Pass negates = function_pass({"negates"}, [](const ir::Function& function) {
    return function.with_body(rewrite_stmts(function.body(), [](const ir::Stmt& stmt) {
      const bool is_last = ir::as<ir::Store>(stmt) && stmt.target().buffer().name() == "Z";
      return is_last ? store(stmt.target(), -stmt.value()) : stmt;
    }));
  });
  CHECK(run({}) == 4);
  CHECK(run({.config = {{"lower.add_passes", PhasedPasses{{0, negates}}}}}) == -4);
  CHECK(run({.opt_level = 0}) == 4);
  CHECK(run({}) == 4);
  const std::filesystem::path cache = *std::filesystem::directory_iterator(directory.path());
  CHECK(std::distance(std::filesystem::directory_iterator(cache), {}) == 3);
}
