// Each row of the table of instructions, against its recipe.
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include <weft/emit/fragment.hpp>
#include <weft/ops.hpp>
#include <weft/runtime/export/instruction_set_flags.hpp>
#include <weft/weft.hpp>

#include "harness/catch.hpp"
#include "harness/everywhere.hpp"
#include "harness/fenced.hpp"
#include "harness/lowered.hpp"

using namespace weft;
using namespace weft::detail;

namespace {

/// One vectorized stage for each machine operation, which is `spell(program, operation, operands)`.
constexpr void every_operation(Schedule& s, const auto& spell) {
  ScheduleState& state = state_of(s);
  const ExprId n = state.program.use(state.parameter("n", Type::index));
  for (const MachineOpDescription& row : machine_ops) {
    const OperationId input =
        state.placeholder(Name(row.key) + ".in", row.operand, {state.program.index(3), n});
    Definition out(state, Name(row.key) + ".out", {n});
    Vector<ExprId> operands;
    for (int i = 0; i < row.arity; ++i) {
      operands.push_back(out.read(input, {state.program.index(i), out.axis(0)}));
    }
    const OperationId id = out.finish({spell(state.program, row.value, operands)});
    state.arguments.push_back({state.output(input, 0)});
    state.arguments.push_back({state.output(id, 0)});
    state.adopt_new_operations();
    const Stage<1> stage(state, id);
    const int lanes =
        state.target.vector_bytes / std::max(size_of(row.result), size_of(row.operand));
    stage.vectorize(stage.split(stage.axis(0), lanes)[1]);
  }
}

void by_name(Schedule& s) { every_operation(s, call_machine_op); }
void by_recipe(Schedule& s) { every_operation(s, apply_recipe); }

struct Build {
  Target target;
  std::vector<std::string> flags{};
};

}  // namespace

TEST_CASE("a row of several instructions keeps its result apart from its operands") {
  for (const Instruction& row : instructions) {
    const std::string_view text = row.text;
    const bool has_steps = text.find_first_of(";\n") < text.find_last_not_of("; ");
    CAPTURE(text);
    const bool is_apart = row.form == OperandForm::stepwise || row.form == OperandForm::borrows;
    CHECK((is_apart || !has_steps));
  }
}

TEST_CASE("each instruction of this processor computes its recipe") {
  std::vector<Build> builds{{cpu::host()}, {cpu::sse2()}, {cpu::avx2()}, {cpu::avx512()}};
#ifdef __x86_64__
  builds.push_back({cpu::sse4(), {"-mno-avx"}});
  builds.push_back({cpu::avx2(), {"-masm=intel", "-mno-avx512f"}});
  builds.push_back({cpu::avx512(), {"-mno-avx"}});  // So the helpers fall back on the recipes.
  if (cpu::supports(cpu::avx_vnni())) {
    builds.push_back({cpu::avx_vnni()});
  }
#elif defined(__aarch64__)
  for (const Target& target : {cpu::neon(), cpu::neon_dotprod(), cpu::neon_i8mm()}) {
    if (cpu::supports(target)) {
      builds.push_back({target, concatenated({{"-march=armv8-a"}, arm_flags(target)})});
    }
  }
#endif
  for (const auto& [target, flags] : builds) {
    INFO(target.vector_bytes << " bytes, with " << comma_separated(flags));
    const harness::Lowered lowered(by_name, target);
    JitOptions options = harness::jit_options();
    options.flags = flags;
    // The reference has one lane, where a lookup or a pack means something else.
    const RuntimeKernel recipes = interpret(lower(AnyPlan(by_name), target));
    CHECK(lowered.run(jit(AnyPlan(by_name), target, options), {{"n", 500}}, harness::any_bits) ==
          lowered.run(recipes, {{"n", 500}}, harness::any_bits));
  }
}

TEST_CASE("to widen part of a register reads no more than its lanes") {
  // A float makes the vectors of 16 bits half a register, and those of bytes a quarter.
  static constexpr auto plan = [](Schedule& s) {
    const auto in = placeholder<std::uint8_t>("in", dim("n"));
    const auto out = compute("out", in.shape(), [=](auto i) {
      return cast<float>((cast<std::uint16_t>(in(i)) * 77 + 5) / 3);
    });
    s.args(in, out);
    s[out].vectorize(s[out].split(s[out].axis(0), 4)[1]);
  };
  std::vector<std::uint8_t> bytes(64, 200);
  const harness::FencedCopy<std::uint8_t> fenced(bytes, harness::Fence::after);
  const auto check = [&](const auto& kernel) {
    std::vector<float> out(bytes.size());
    kernel(view(fenced.data(), bytes.size()), view(out, out.size()));
    CHECK(out == std::vector<float>(bytes.size(), 5135));
  };
  check(compile(plan));
  JitOptions optimised = harness::jit_options();
  optimised.flags = {"-O2"};
  check(jit(plan, optimised));
}

TEMPLATE_TEST_CASE("a masked tail of any length touches only its own elements", "", std::uint8_t,
                   std::int16_t, double) {
  static constexpr auto plan = [](Schedule& s) {
    const auto in = placeholder<TestType>("in", dim("n"));
    const auto out = compute("out", in + 1);
    s.args(in, out);
    s[out].vectorize(s[out].split(s[out].axis(0), 64 / sizeof(TestType), Tail::masked)[1]);
  };
  const auto check = [](const auto& kernel) {
    for (std::size_t length = 1; length <= 64; ++length) {
      std::vector<TestType> numbers(length);
      std::iota(numbers.begin(), numbers.end(), TestType{1});
      const harness::FencedCopy<TestType> in(numbers, harness::Fence::after);
      const harness::FencedCopy<TestType> out(numbers, harness::Fence::after);
      kernel(view(in.data(), length), view(out.data(), length));
      std::iota(numbers.begin(), numbers.end(), TestType{2});
      CHECK(std::vector<TestType>(out.data(), out.data() + length) == numbers);
    }
  };
  check(compile(plan));
  check(jit(plan, harness::jit_options()));
}

#ifdef __x86_64__
TEMPLATE_TEST_CASE("each masked, streaming and gathering instruction makes its access", "",
                   std::uint8_t, float) {
  const AnyPlan plan = [](Schedule& s) {
    const auto n = dim("n");
    const auto in = placeholder<TestType>("in", n);
    const auto masked = compute("masked", shape(n), [=](auto i) { return in(i) + 1; });
    const auto gathered = compute("gathered", shape(n), [=](auto i) {
      return sqrt(abs(cast<float>(in(clamp(cast<IndexType>(in(i)), 0, n - 1))))) / 3 +
             cast<float>(i) / 7;
    });
    s.args(in, masked, gathered);
    s[masked].vectorize(s[masked].split(s[masked].axis(0), 64, Tail::masked)[1]);
    s[gathered].vectorize(s[gathered].axis(0)).non_temporal();
  };
  const Build builds[] = {{cpu::sse4(), {"-mno-avx"}},
                          {cpu::sse4(), {"-mno-avx512f"}},
                          {cpu::sse4()},
                          {cpu::avx2(), {"-mno-avx512f", "-masm=intel"}},
                          {cpu::avx2()},
                          {cpu::avx512(), {"-masm=intel"}}};
  for (const auto& [target, flags] : builds) {
    INFO(target.vector_bytes << " bytes, with " << comma_separated(flags));
    const harness::Lowered lowered(plan, target);
    JitOptions options = harness::jit_options();
    options.flags = flags;
    const RuntimeKernel kernel = jit(plan, target, options);
    for (const int length : {1, 15, 77, 127}) {
      CHECK(lowered.agrees(kernel, {{"n", length}}));
    }
  }
  CHECK_THAT(harness::Lowered(plan, cpu::avx512()).text(), says(" at ") && says(" of "));
}

TEST_CASE("the rows of AVX-VNNI assemble, even where they cannot run") {
  const TemporaryDirectory directory(system_temporary_directory());
  const SystemCompiler compiler(WEFT_TEST_CXX);
  const std::string source = emit_cpp(AnyPlan(by_name), "kernel", cpu::avx_vnni());
  const auto built = [&](const char* stage) {
    const Flags flags = concatenated({{stage, "-O0"}, x86_flags(cpu::avx_vnni())});
    return read_file(compiler.build(source, flags, directory));
  };
  CHECK_THAT(built("-S"), says("{vex}") && says("vpdpbusd") && says("vpdpwssd"));
  CHECK(!built("-c").empty());
}
#endif

TEST_CASE("lowering finds the recipe of each instruction that the target has") {
  for (const Target& target : {cpu::sse2(), cpu::sse4(), cpu::avx2(), cpu::avx512_vnni(),
                               cpu::avx_vnni(), cpu::neon_i8mm()}) {
    const harness::Lowered lowered(by_recipe, target);
    const std::string text = lowered.text();
    for (const MachineOpDescription& row : machine_ops) {
      const int lanes = target.vector_bytes / std::max(size_of(row.result), size_of(row.operand));
      const bool is_there = find_instruction(row.value, lanes, instruction_sets_of(target)) >= 0;
      if (is_there && !is_machine_op(row.root) && !row.crosses_lanes()) {
        CHECK_THAT(text, says(std::string(row.key) + "("));
      }
    }
    CHECK(lowered.is_right({{"n", 70}}, harness::any_bits));
  }
}

TEST_CASE("a compiled kernel runs the instructions and the shuffles too") {
  using u8 = std::uint8_t;
  static constexpr auto rgb = placeholder<u8>("rgb", dim("n"), 3);
  static constexpr auto out = compute("out", rgb.shape(), [](auto x, auto c) {
    const auto mean = cast<std::int32_t>(rounding_halving_add(rgb(x, 0), rgb(x, 2)));
    return saturating_cast<u8>(cast<std::int32_t>(rgb(x, 2 - c)) * 3 - mean / 3 +
                               cast<std::int32_t>(x % 2));
  });
  const auto kernel = harness::everywhere([](Schedule& s) {
    s.args(rgb, out);
    s[out].vectorize(s[out].axis(0)).unroll(s[out].axis(1));
  });
  constexpr std::size_t count = 101;
  std::vector<u8> pixels(3 * count);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    pixels[i] = static_cast<u8>(i * i % 251);
  }
  std::vector<u8> results(pixels.size());
  kernel(view(pixels, count, 3), view(results, count, 3));
  CHECK(results[3] == 25 * 3 - 17 / 3 + 1);
}

TEMPLATE_TEST_CASE("a compiled GEMM of bytes runs the dot products", "", std::int8_t,
                   std::uint8_t) {
  static constexpr auto a = placeholder<TestType>("a", 4, 8);
  static constexpr auto b = placeholder<std::int8_t>("b", 8, 16);
  const auto kernel = harness::everywhere([](Schedule& s) {
    s.args(a, b, ops::matmul(a, b));
    auto_schedule(s);
  });
  const std::vector<TestType> left(32, static_cast<TestType>(200));
  const std::vector<std::int8_t> right(128, -128);
  std::vector<std::int32_t> results(64);
  kernel(view(left, 4, 8), view(right, 8, 16), view(results, 4, 16));
  CHECK(results == std::vector<std::int32_t>(64, 8 * left[0] * -128));
}

TEST_CASE("a compiled kernel repeats pairs of lanes and interleaves two channels") {
  static constexpr auto n = dim("n");
  static constexpr auto chroma = placeholder<std::int32_t>("chroma", n, 2);
  static constexpr auto out = compute("out", shape(2 * n, 2), [](auto x, auto c) {
    return chroma(x / 2, c) - chroma(x / 2, 1) * cast<std::int32_t>(x % 2);
  });
  const auto kernel = harness::everywhere([](Schedule& s) {
    s.args(chroma, out);
    s[out].vectorize(s[out].axis(0)).unroll(s[out].axis(1));
  });
  constexpr std::size_t count = 37;
  std::vector<std::int32_t> pairs(2 * count);
  std::iota(pairs.begin(), pairs.end(), 0);
  std::vector<std::int32_t> results(4 * count);
  kernel(view(pairs, count, 2), view(results, 2 * count, 2));
  CHECK(results[81] == 41);
  CHECK(results[146] == -1);
}

TEST_CASE("a compiled kernel gathers, looks up, packs and masks") {
  using u8 = std::uint8_t;
  static constexpr auto n = dim("n");
  static constexpr auto rgb = placeholder<u8>("rgb", n, 3);
  static constexpr auto table = placeholder<u8>("table", 40);
  static constexpr auto keys =
      compute("keys", shape(n), [](auto x) { return table(min(cast<IndexType>(rgb(x, 0)), 39)); });
  static constexpr auto out = compute("out", shape(n), [](auto x) {
    const auto at = [=](int c) {
      return cast<float>(rgb(min(cast<IndexType>(keys(x)), n - 1), c));
    };
    return cast<u8>(sqrt(at(0) * at(0)) + at(1) - at(2));
  });
  static constexpr auto last = compute("last", shape(n), [](auto x) { return out(x) + 1; });
  const auto kernel = harness::everywhere([](Schedule& s) {
    s.args(rgb, table, last);
    s[keys].vectorize(s[keys].axis(0));
    s[out].vectorize(s[out].axis(0));
    s[last].vectorize(s[last].split(s[last].axis(0), 64, Tail::masked)[1]);
  });
  constexpr std::size_t count = 70;
  std::vector<u8> pixels(3 * count);
  std::iota(pixels.begin(), pixels.end(), u8{0});
  std::vector<u8> entries(40);
  std::iota(entries.begin(), entries.end(), u8{35});
  std::vector<u8> results(count);
  kernel(view(pixels, count, 3), view(entries), view(results));
  CHECK(results[1] == 3 * 38);
  CHECK(results[69] == 3 * 69);
}

TEST_CASE("a shuffle of eight doubles may move a lane out of its pair") {
  static constexpr auto in = placeholder<double>("in", 28);
  static constexpr auto out = compute("out", shape(4), [](auto i) { return in(7 * i) + 1; });
  const auto kernel = harness::everywhere([](Schedule& s) {
    s.args(in, out);
    s[out].vectorize(s[out].axis(0));
  });
  std::vector<double> numbers(28);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<double> results(4);
  kernel(view(numbers), view(results));
  CHECK(results == std::vector<double>{1, 8, 15, 22});
}
