// Layouts of constant inputs, and the frozen header.
#include <string>
#include <vector>

#include <weft/runtime/jit/system_compiler.hpp>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "tune/tasks.hpp"

using namespace weft;
using namespace tune_tasks;

namespace {

tune::SearchTask with_constant(tune::LayoutRewriting rewriting) {
  return tune::SearchTask(
      product,
      {.target = cpu::sse2(), .threads = 2, .constants = {"B"}, .layout_rewriting = rewriting});
}

}  // namespace

TEST_CASE("a constant is packed in each call, or once by the caller") {
  Workshop workshop;
  const auto first_sketch = [&](const tune::SearchTask& task) {
    const tune::Record record = tune::search(task, workshop.interpreting(2)).trials.at(1);
    CHECK(record.measurement.message.empty());
    return record.candidate;
  };
  const tune::Candidate inserted =
      first_sketch(with_constant(tune::LayoutRewriting::inserted_stage));
  CHECK_THAT(to_cpp(inserted.trace), says("cache_read(B_stage"));
  CHECK(inserted.precomputed.empty());

  const tune::SearchTask task = with_constant(tune::LayoutRewriting::beforehand);
  const tune::Candidate ahead = first_sketch(task);
  const std::vector<float> a = harness::numbers<float>(480);
  const std::vector<float> b = harness::numbers<float>(800);
  std::vector<float> packed(800);
  std::vector<float> got(960);
  std::vector<float> expected(960);
  interpret(tune::preparation(task, ahead, "B"))(view(b, 20, 40), view(packed, 5, 20, 8));
  interpret(task.plan(ahead), cpu::sse2())(view(a, 24, 20), view(packed, 5, 20, 8),
                                           view(got, 24, 40));
  reference(product)(view(a, 24, 20), view(b, 20, 40), view(expected, 24, 40));
  CHECK(got == expected);
  CHECK_THROWS_WITH(tune::preparation(task, ahead, "A"), says("takes A as the definition does"));
}

TEST_CASE("only a whole copy of an input that nothing else reads is precomputed") {
  const auto reason = [](auto schedule) {
    return harness::refusal([=](Schedule& s) {
      product(s);
      s.precompute(schedule(s.stage("C"), s.stage("B")));
    });
  };
  using Handle = const Stage<>&;
  CHECK(reason([](Handle c, Handle b) { return c.cache_read(b); }).empty());
  CHECK_THAT(reason([](Handle c, Handle) { return c; }),
             says("precompute(C): it is no cache_read of an input"));
  CHECK_THAT(reason([](Handle c, Handle b) { return c.cache_read(b).compute_at(c, c.axis(0)); }),
             says("leave it at the root"));
}

TEST_CASE("a tuned plan is frozen, and compiles with no tuner") {
  Workshop workshop;
  const tune::SearchTask task = with_constant(tune::LayoutRewriting::beforehand);
  const tune::SearchOptions options{.trials = 2,
                                    .min_repeat_seconds = 0,
                                    .output = &workshop.said,
                                    .jit = harness::jit_options()};
  const tune::Record record = tune::search(task, options).trials.at(1);
  REQUIRE(record.measurement.status == tune::Status::valid);

  const std::filesystem::path& folder = workshop.directory.path();
  detail::write_file(folder / "product.hpp", R"(
    inline constexpr auto product = [](weft::Schedule& s) {
      using namespace weft;
      const auto A = placeholder<float>("A", 24, 20);
      const auto B = placeholder<float>("B", 20, 40);
      const auto k = reduce_axis("k", 20);
      s.args(A, B, compute("C", shape(24, 40), [&](auto i, auto j) { return sum(A(i, k) * B(k, j), k); }));
    };)");
  const tune::FreezeOptions names{"tuned", "product", "product.hpp"};
  tune::freeze(task, record.candidate, names, folder / "tuned.hpp");
  tune::freeze(task, record.candidate, names, folder / "tuned.hpp");
  CHECK_THROWS_WITH(tune::freeze(task, record.candidate, names, folder / "product.hpp"),
                    says("is not a header that it wrote"));
  CHECK_THROWS_WITH(tune::freeze(task, record.candidate, {"a; b", "product"}),
                    says("no identifier"));
  CHECK_THROWS_WITH(tune::freeze(task, record.candidate, {"a", "f(); g"}),
                    says("not the C++ name"));

  const std::string program = R"(
    #include "tuned.hpp"
    float a[480], b[800], packed[800], c[960];
    int main() {
      using namespace weft;
      for (int i = 0; i < 800; ++i) b[i] = i;
      a[23 * 20 + 7] = 2;
      compile(tuned_prepare_B)(view(b, 20, 40), view(packed, 5, 20, 8));
      compile(tuned)(view(a, 24, 20), view(packed, 5, 20, 8), view(c, 24, 40));
      return c[23 * 40 + 33] == 2 * (7 * 40 + 33) && c[33] == 0 ? 0 : 1;
    })";
  const detail::Flags flags{"-std=c++20", "-I", std::string(WEFT_TEST_DIR) + "/../include"};
  CHECK(detail::run_program(
            {detail::SystemCompiler(WEFT_TEST_CXX).build(program, flags, workshop.directory)})
            .succeeded);
}
