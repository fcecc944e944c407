// Calls of users' functions, checked indices, and what parameters declare, in every back end.
#include <array>
#include <csignal>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <weft/runtime/jit/system_compiler.hpp>

#include "emit/workbench.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace workbench;

namespace {

/// Writes a multiple of a vector to another.
constexpr auto scale = [](const List<DynamicView>& views) {
  const auto* from = static_cast<const float*>(views[0].data);
  auto* to = static_cast<float*>(const_cast<void*>(views[2].data));
  for (std::int64_t i = 0; views.size() == 3 && i < views[0].extents[0]; ++i) {
    to[i * views[2].strides[0]] =
        from[i * views[0].strides[0]] * *static_cast<const float16*>(views[1].data);
  }
};

/// Row `i` of B is column `i` of A, scaled.
constexpr auto transpose = [](Bench& bench) {
  Program& p = bench.p;
  const BufferId a = bench.tensor("A", Type::float32, ParameterKind::input, 2);
  const ExprId factor = bench.scalar("factor", Type::float16);
  const BufferId b = bench.tensor("B", Type::float32, ParameterKind::output, 2);
  const VarId i = bench.counter("i");
  const StmtId call =
      p.statement(StmtKind::call, {}, {},
                  {bench.view_argument(p.load(a, {p.use(i)}), {p[a].shape[0], p[a].strides[0]},
                                       StmtFlag::plain),
                   bench.value_argument(factor),
                   bench.view_argument(p.load(b, {mul(p, p.use(i), p[b].strides[0])}),
                                       {p[a].shape[0], p.index(1)}, StmtFlag::writes)},
                  p.add_external({{"scale"}, Callable::of<DynamicAdapter>(scale)}));
  bench.code.body =
      p.statement(StmtKind::annotation, {}, p.index(7),
                  {p.loop(LoopKind::parallel, i, p[a].shape[1], call)}, p.add_label({"a note"}));
};

template <class AnyKernel>
void check_transposes(const AnyKernel& kernel) {
  std::vector<float> b(6);
  kernel(view(std::vector<float>{1, 2, 3, 4, 5, 6}, 2, 3), 2, view(b, 3, 2));
  CHECK(b == std::vector<float>{2, 8, 4, 10, 6, 12});
}

/// C += A, where A has any stride, and C is aligned and starts at its third element.
constexpr auto accumulate_declared = [](Bench& bench) {
  Program& p = bench.p;
  const BufferId a = bench.tensor("A", Type::uint8, ParameterKind::input, 1, true);
  const BufferId c = bench.tensor("C", Type::uint8, ParameterKind::inout);
  bench.code.parameters[1].alignment = 16;
  bench.code.parameters[1].offset = 2;
  const VarId i = bench.counter("i");
  const ExprId index = bench.op(Op::checked, {p.use(i), p[a].shape[0]},
                                static_cast<int>(p.add_label({"100% \"A\""})));
  const ExprId sum = p.load(c, {p.use(i)});
  bench.code.body =
      p.loop(LoopKind::serial, i, p[c].shape[0],
             p.store(sum, bench.op(Op::add, {sum, p.load(a, {mul(p, index, p[a].strides[0])})})));
};

template <class AnyKernel>
void check_accumulates(const AnyKernel& kernel) {
  const std::array<std::uint8_t, 5> a{1, 2, 3, 4, 255};
  alignas(16) std::array<std::uint8_t, 5> c{10, 20, 30, 40, 50};
  const auto backwards = view(&a[4], shape(3), strides(-2));
  kernel(backwards, view(c, 3));
  kernel.unchecked(view(a, shape(3), strides(0)), view(c, 3));
  CHECK(c == std::array<std::uint8_t, 5>{10, 20, 30, 44, 52});
  CHECK_THROWS_WITH(kernel(backwards, view(&c[1], 1)),
                    says("argument C: its pointer must be a multiple of 16 bytes"));
  CHECK_THROWS_WITH(kernel(view(a, 4), view(c, 4)), says("its range holds 3 after the offset"));
  CHECK_THROWS_WITH(kernel(view(&c[4], 1), view(c, 3)), says("overlaps argument A"));
  CHECK_NOTHROW(kernel(view(c, 2), view(c, 2)));
  CHECK_NOTHROW(kernel(backwards, view(&c[1], 0)));
}

/// Builds the exported source of `function` into a program whose other part is `rest`, and runs it.
Finished run_exported(const ir::Function& function, const std::string& rest) {
  const TemporaryDirectory scratch(system_temporary_directory());
  export_source(function, scratch.path() / "exported.cpp");
  const std::string program =
      SystemCompiler(WEFT_TEST_CXX)
          .build("#include \"exported.h\"\n" + rest,
                 {scratch.path() / "exported.cpp", "-Wall", "-Wextra", "-Werror"}, scratch);
#ifdef WEFT_TEST_QEMU
  Finished finished = run_program({WEFT_TEST_QEMU, program});
  finished.output = finished.output.substr(0, finished.output.find("qemu: uncaught"));
  return finished;
#else
  return run_program({program});
#endif
}

}  // namespace

TEST_CASE("every back end calls an external function") {
  const ir::Function function = function_of(transpose);
  check_transposes(walked(transpose));
  check_transposes(interpret(function));
  check_transposes(jit(function, harness::jit_options()));
  CHECK(to_string(function.body()) == R"(pragma "a note" = 7:
  parallel for i < A.extent1:
    call scale(A[i : A.extent0 by A.stride0], factor, out B[B.stride0 * i : A.extent0])
)");
  const ir::Stmt call = function.body().body().body();
  CHECK((function.body().label() == "a note" && call.callee() == "scale"));
  CHECK((call.children()[2].manner() == StmtFlag::writes && !call.children()[1].is_view()));
}

TEST_CASE("the interpreter checks the views of a call") {
  std::vector<float> b(6);
  CHECK_THROWS_WITH(
      interpret(function_of(transpose))(view(std::vector<float>(6), 2, 3), 2, view(b, 6, 1)),
      says("is out of range"));
}

TEST_CASE("a saved function has only the name of an external, until it is given one") {
  const ir::Function loaded = module_from_json(to_json(function_of(transpose))).only();
  CHECK(structural_equal(loaded, function_of(transpose)));
  CHECK(loaded.externals() == std::vector<std::string>{"scale"});
  CHECK_THROWS_WITH(loaded.with_external("other", scale), says("calls nothing named other"));

  const auto calls = std::make_shared<int>();
  const auto counting = [calls](const List<DynamicView>& views) {
    ++*calls;
    scale(views);
  };
  const RuntimeKernel kernel = jit(loaded.with_external("scale", counting), harness::jit_options());
  check_transposes(kernel.with(serial));
  check_transposes(interpret(loaded.with_external("scale", counting)));
  CHECK(*calls == 6);
  CHECK_THROWS_WITH(interpret(loaded), says("calls scale, which is only a name"));
  CHECK_THROWS_WITH(jit(loaded, harness::jit_options()), says("with_external"));
}

TEST_CASE("an export calls the C function of that name") {
  const ir::Function function = function_of(transpose);
  CHECK(run_exported(function, R"(
    void scale(const weft_tensor* t) {
      *(float*)t[2].data = *(const float*)t[0].data + *(const uint16_t*)t[1].data + t[3].type;
    }
    int main() {
      float a = 1, b = 0;
      const int64_t extents[] = {1, 1};
      const weft_tensor A = {&a, WEFT_FLOAT32, 2, extents, 0}, B = {&b, WEFT_FLOAT32, 2, extents, 0};
      return kernel(&A, 5, &B, 0) != WEFT_OK || b != 6;
    })")
            .succeeded);
  const TemporaryDirectory scratch(system_temporary_directory());
  export_library(function, scratch.path() / "k.so", {.compiler = WEFT_TEST_CXX, .openmp = false});
  CHECK_THROWS_WITH(load_kernel(scratch.path() / "k.so"),
                    says("it calls scale, which this program does not export"));
  CHECK_THROWS_WITH(emit_cpp(function.with_name("scale")), says("rename one of them"));
  std::string json = to_json(function);
  json.replace(json.find("scale"), 5, "f(); g");
  CHECK_THROWS_WITH(emit_cpp(module_from_json(json)), says("cannot name a C function"));
}

TEST_CASE("every back end follows a parameter's strides, alignment and offset") {
  const Module loaded = module_from_json(to_json(function_of(accumulate_declared)));
  check_accumulates(walked(accumulate_declared));
  check_accumulates(interpret(loaded));
  check_accumulates(jit(loaded, harness::jit_options()));
  CHECK_THAT(to_string(loaded), says("inout C: uint8[C.extent0] aligned 16 offset 2"));
}

TEST_CASE("a checked index that is out of range stops the program") {
  const ir::Function function = function_of(accumulate_declared);
  const std::string words = "100% \"A\": index 1 is outside [0, 1)";
  alignas(16) std::array<std::uint8_t, 4> c{};
  CHECK_THROWS_WITH(interpret(function)(view(std::vector<std::uint8_t>(1)), view(c, 2)), words);
  const Finished finished = run_exported(function, R"(
    int main() {
      alignas(16) uint8_t a = 7, c[4] = {};
      const int64_t one = 1, two = 2;
      const weft_tensor A = {&a, WEFT_UINT8, 1, &one, &two}, odd = {c + 1, WEFT_UINT8, 1, &one, 0};
      const weft_tensor C = {c, WEFT_UINT8, 1, &one, 0}, longer = {c, WEFT_UINT8, 1, &two, 0};
      return kernel(&A, &odd, 0) != WEFT_ERROR_LAYOUT || kernel(&C, &C, 0) || kernel(&A, &C, 0) ||
             c[2] != 7 || kernel(&A, &longer, 0);
    })");
  CHECK(finished.output == "weft: " + words + '\n');
  CHECK(finished.ending == join({"signal ", SIGABRT}));
}
