// Emitted source: exact constants, any names, and nothing needed but a compiler.
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string>
#include <vector>

#include <weft/runtime/jit/system_compiler.hpp>

#include "blur_plan.hpp"
#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/everywhere.hpp"
#include "harness/lowered.hpp"

using namespace weft;

namespace {

/// Builds with every common warning as an error.
void check_builds(const std::string& source, const detail::Flags& flags) {
  const detail::TemporaryDirectory scratch(detail::system_temporary_directory());
  detail::write_file(scratch.path() / "text", source);
  const detail::Finished finished = detail::run_program(detail::concatenated(
      {{WEFT_TEST_CXX, "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror"},
       flags,
       {scratch.path() / "text"}}));
  INFO(finished.output);
  CHECK(finished.succeeded);
}

void check_builds(const Module& module) {
  check_builds(emit_cpp(module), {"-std=c++17", "-nostdinc", "-x", "c++"});
  check_builds(emit_c_header(module), {"-std=c99", "-x", "c"});
  check_builds(emit_c_header(module), {"-std=c++11", "-x", "c++"});
}

template <class T, class Bits>
void check_constants(const std::vector<T>& constants) {
  const auto plan = [&](Schedule& s) {
    const te::Builder b = s.builder();
    s.args(b.compute("all", {constants.size()}, [&](const List<te::Value>& i) {
      te::Value value = b.constant(data_type<T>, 0);
      for (int position = 0; const T constant : constants) {
        value = select(i[0] == position++, constant, value);
      }
      return value;
    }));
  };
  const Module loaded = module_from_json(to_json(lower(plan)));
  for (const RuntimeKernel& kernel : {jit(loaded, harness::jit_options()), interpret(loaded)}) {
    std::vector<T> got(constants.size());
    kernel(view(got));
    for (std::size_t i = 0; i < got.size(); ++i) {
      CHECK(std::bit_cast<Bits>(got[i]) == std::bit_cast<Bits>(constants[i]));
    }
  }
}

template <class T>
std::vector<T> awkward_floats() {
  using Limits = std::numeric_limits<T>;
  return {std::numbers::pi_v<T>,
          T(1e-20),
          T(1.23456789),
          Limits::infinity(),
          -Limits::infinity(),
          Limits::quiet_NaN(),
          -Limits::quiet_NaN(),
          Limits::denorm_min(),
          Limits::max(),
          Limits::lowest(),
          T(-0.0),
          T(1e15)};
}

}  // namespace

TEST_CASE("constants are exact in emitted and in saved code") {
  check_constants<float, std::uint32_t>(awkward_floats<float>());
  check_constants<double, std::uint64_t>(awkward_floats<double>());
  check_constants<std::int32_t, std::uint32_t>({INT32_MIN, INT32_MAX, -1});
  check_constants<std::int64_t, std::uint64_t>({INT64_MIN, INT64_MAX, std::int64_t{1} << 40});
}

TEST_CASE("A * 0 and A - A are NaN for an infinity and a NaN") {
  const auto kernel = harness::everywhere([](Schedule& s) {
    const auto A = placeholder<float>("A", 3);
    s.args(A, compute("zero", shape(3), [=](auto i) { return A(i) * 0; }),
           compute("gap", shape(3), [=](auto i) { return A(i) - A(i); }));
  });
  std::vector<float> zero(3, 7);
  std::vector<float> gap(3, 7);
  kernel(view(std::vector<float>{1, INFINITY, NAN}), view(zero), view(gap));
  CHECK((zero[0] == 0 && std::isnan(zero[1]) && std::isnan(zero[2])));
  CHECK((gap[0] == 0 && std::isnan(gap[1]) && std::isnan(gap[2])));
}

TEST_CASE("arithmetic on a choice between small numbers has 64 bits") {
  const auto kernel = harness::everywhere([](Schedule& s) {
    s.args(compute("big", shape(2), [](auto i) {
      return select(i == 0, cast<IndexType>(3), 5) * 2'000'000'000 +
             floordiv(select(i == 0, cast<IndexType>(-1), 1), 1L << 40);
    }));
  });
  std::vector<std::int64_t> big(2);
  kernel(view(big));
  CHECK(big == std::vector<std::int64_t>{5'999'999'999, 10'000'000'000});
}

TEST_CASE("300 guards inside each other build") {
  const auto plan = [](Schedule& s) {
    const te::Builder b = s.builder();
    const te::Tensor A = b.placeholder("A", DataType::int32, {b.dim("n")});
    s.args(A, b.compute("B", A.shape(), [&](const List<te::Value>& i) {
      te::Value value = 0;
      for (int distance = 0; distance < 300; ++distance) {
        value = select(i[0] >= distance, A(i[0] - distance), value);
      }
      return value;
    }));
  };
  CHECK(harness::Lowered(plan).agrees(jit(plan, harness::jit_options()), {{"n", 9}}));
}

TEST_CASE("any text can name a tensor, a dim, a scalar or a loop") {
  const std::vector<std::string> names{"a\"b",
                                       "line\n#error",
                                       "*/ int x; /*",
                                       "// \\",
                                       "for",
                                       "int64_t",
                                       "größe 張量",
                                       "",
                                       "9",
                                       "%s%n",
                                       "?\?/",
                                       "op",
                                       "end",
                                       "threads",
                                       "workspace",
                                       "linux",
                                       "e",
                                       "chosen",
                                       "__LINE__",
                                       "weft_compute",
                                       "WEFT_OK",
                                       "\xff",
                                       std::string("a\0b", 3)};
  const auto plan = [&](Schedule& s) {
    const te::Builder b = s.builder();
    std::vector<te::Tensor> inputs;
    std::vector<te::Value> scalars;
    const te::Value n = b.dim("*/\n\"");
    te::Tensor last =
        b.compute("start", {n}, [](const List<te::Value>& i) { return cast<int>(i[0]); });
    for (const std::string& name : names) {
      inputs.push_back(b.placeholder(name, DataType::int32, {n}));
      scalars.push_back(b.scalar(name, DataType::int32));
      last = b.compute(name + "'", {n}, [&](const List<te::Value>& i) {
        return last(i) + inputs.back()(i) * scalars.back();
      });
      const Axis loop = s[last].axis(0);
      s[last].rename(loop, name).parallel(loop);
    }
    s.args(inputs, scalars, last);
  };
  harness::Values values{{"*/\n\"", 5}};
  for (const std::string& name : names) {
    values[name] = 2;
  }
  const harness::Lowered lowered(plan);
  CHECK(lowered.agrees(jit(plan, harness::jit_options()), values));
  check_builds(lowered.function());
}

TEST_CASE("a name reaches an error message as it is") {
  const auto A = placeholder<float>("%s \"é\"\n", 3);
  const RuntimeKernel kernel =
      jit([&](Schedule& s) { s.args(A, compute("B", shape(), [&] { return A(0); })); },
          harness::jit_options());
  float b = 0;
  CHECK_THROWS_WITH(kernel(view(std::vector<float>(2)), view(&b)),
                    "argument %s \"é\"\n: extent 0 must equal 3: got 2, need 3");
}

TEST_CASE("emitted source needs no header, and gives no warning") {
  check_builds(lower(blur::plan, "blur")
                   .add(lower(gemm_plan<float>, "gemm", cpu::avx512()))
                   .add(lower(gemm_plan<int>, "integers", cpu::generic())));
  CHECK_THAT(emit_cpp(blur::plan, "blur"),
             says("for (int64_t r = 0; r < 3; ++r) {") && says("int blur("));
}

TEST_CASE("the name of an emitted function must be free in C") {
  for (const char* name : {"", "two words", "9lives", "int", "_hidden", "main", "malloc", "tanh",
                           "tanhf", "read", "pthread_create", "int8_t", "weft_tensor", "x();//"}) {
    CHECK_THROWS_WITH(emit_cpp(blur::plan, name), says("cannot name a C function"));
  }
  // Some versions of glibc define this name, but no standard does.
  CHECK_THAT(emit_c_header(lower(blur::plan, "mcheck")), says("int mcheck("));
  CHECK_THROWS_WITH(emit_cpp(lower(blur::plan, "f").add(lower(blur::plan, "f_workspace_bytes"))),
                    says("rename it"));
}

TEST_CASE("the loops over the lanes at the edge of a large tile are not to be unrolled") {
  const auto with_rows = [](int rows) {
    return [=](Schedule& s) {
      const auto A = placeholder<float>("A", 8, dim("n"));
      const auto B = compute("B", A.shape(), [=](auto i, auto j) { return A(i, j) + 1; });
      s.args(A, B);
      const auto [i, j] = s[B].axes();
      const auto [io, jo, ii, ji] = s[B].tile(i, j, rows, 32);
      s[B].unroll(ii).vectorize(ji);
    };
  };
  CHECK_THAT(emit_cpp(lower(with_rows(8), cpu::avx2())), says("unroll 1\n"));
  CHECK_THAT(emit_cpp(lower(with_rows(2), cpu::avx2())), !says("unroll 1\n"));
}
