// Exported libraries: loaded again, and called through the C interface.
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <weft/runtime/jit/loaded_backend.hpp>
#include <weft/runtime/jit/system_compiler.hpp>

#include "blur_plan.hpp"
#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/random.hpp"
#include "vector_add_plan.hpp"

using namespace weft;
using detail::TemporaryDirectory;
namespace fs = std::filesystem;

namespace {

const fs::path& scratch() {
  static const TemporaryDirectory directory(detail::system_temporary_directory());
  return directory.path();
}

ExportOptions options() { return {.compiler = WEFT_TEST_CXX, .openmp = false}; }

/// Version 1 of `weft_context`, as a caller compiled against it has it.
struct Context {
  std::int32_t version = 1;
  std::int32_t threads = 0;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  void (*execute)(void*, std::int64_t, void (*)(void*, std::int64_t), void*) = nullptr;
  void* user = nullptr;
  std::array<char, 1024> message{};
};

using Tensor = detail::c::Tensor;
constexpr std::int32_t float32 = 4;

/// The C function called `name` of a library of `module`.
template <class Signature>
class CFunction {
 public:
  CFunction(const Module& module, const std::string& name)
      : library_((export_library(module, scratch() / "c.so", options()),
                  detail::read_file(scratch() / "c.so")),
                 scratch()),
        call(find<Signature>(name)) {}

  template <class Other>
  Other* find(const std::string& name) const {
    return reinterpret_cast<Other*>(const_cast<void*>(library_.find(name)));
  }

 private:
  detail::SharedLibrary library_;

 public:
  Signature* call;
};

}  // namespace

TEST_CASE("an exported library of several functions loads again") {
  const fs::path path = scratch() / "my kernels.so";
  export_library(lower(gemm_plan<float>, "gemm").add(lower(vector_add::plan, "add")), path,
                 options());
  CHECK(fs::exists(scratch() / "my kernels.h"));
  const RuntimeKernel gemm = load_kernel(path, "gemm");
  CHECK(harness::Lowered(vector_add::plan)
            .agrees(load_kernel(path, "add"), {{"n", 5000}, {"alpha", 3}}));
  CHECK_THROWS_WITH(load_kernel(path, "blur"),
                    says("my kernels.so: it has no Weft kernel named blur"));

  // The path now holds other code, while the old is still loaded.
  export_library(lower(blur::plan, "gemm"), path, options());
  CHECK(harness::Lowered(blur::plan).agrees(load_kernel(path, "gemm"), {{"H", 35}, {"W", 9}}));
  CHECK(harness::Lowered(gemm_plan<float>).agrees(gemm, {{"M", 7}, {"N", 130}, {"K", 3}}));

  const std::string whole = detail::read_file(path);
  CHECK_THROWS_WITH(export_library(lower(blur::plan), path, {.flags = {"--no-such-flag"}}),
                    says("failed to build"));
  CHECK(detail::read_file(path) == whole);
  detail::write_file(path, whole.substr(0, whole.size() / 2));
  CHECK_THROWS_WITH(load_kernel(path, "gemm"), says("cut short"));
  CHECK_THROWS_WITH(
      export_object(lower(blur::plan, "a", cpu::avx2()).add(lower(blur::plan, "b", cpu::sse2())),
                    scratch() / "mixed.o"),
      says("different instruction sets"));
}

TEST_CASE("a library built from version 1 of the source loads, and a later version is refused") {
  const auto build = [](const std::string& source) {
    const TemporaryDirectory directory(scratch());
    const fs::path library =
        detail::SystemCompiler(WEFT_TEST_CXX).build(source, {"-shared", "-fPIC"}, directory);
    return load_kernel(library);
  };
  std::string source = detail::read_file(WEFT_TEST_DIR "/runtime/version1/blur.cpp.txt");
  CHECK(harness::Lowered(blur::plan).agrees(build(source), {{"H", 35}, {"W", 9}}));
  const std::string definition = "define WEFT_INTERFACE_VERSION ";
  source[source.find(definition) + definition.size()] = '2';
  CHECK_THROWS_WITH(build(source), says("version 2 of the C interface"));
}

TEST_CASE("a C caller can own the memory and the threads") {
  const CFunction<int(const Tensor*, const Tensor*, Context*)> blur(lower(blur::plan, "blur"),
                                                                    "blur");
  const std::array<std::int64_t, 2> outer{202, 12};
  const std::array<std::int64_t, 2> inner{200, 10};
  std::vector<float> image(std::size_t{202} * 12, 1);
  std::vector<float> result(2000);
  const Tensor in{image.data(), float32, 2, outer.data(), nullptr};
  const Tensor out{result.data(), float32, 2, inner.data(), nullptr};

  std::int64_t tasks = 0;
  Context context{.threads = 3, .user = &tasks};
  context.execute = [](void* user, std::int64_t count, void (*task)(void*, std::int64_t),
                       void* closure) {
    for (*static_cast<std::int64_t*>(user) = count; count > 0; --count) {
      task(closure, count - 1);
    }
  };
  const auto size =
      blur.find<int(const Tensor*, const Tensor*, std::size_t*, Context*)>("blur_workspace_bytes");
  REQUIRE(size(&in, &out, &context.workspace_bytes, &context) == 0);
  std::vector<std::byte> memory(context.workspace_bytes + 1);
  context.workspace = &memory[1];
  CHECK(blur.call(&in, &out, &context) == 0);
  CHECK((tasks == 3 && result == std::vector<float>(2000, 9)));

  context.workspace_bytes = 100;
  CHECK(blur.call(&in, &out, &context) == 5);
  CHECK_THAT(context.message.data(), says("the workspace has too few bytes"));
  CHECK(blur.call(&in, nullptr, nullptr) == 2);
  context.version = 2;
  CHECK(blur.call(&in, &out, &context) == 1);
}

TEST_CASE("the C interface accepts and refuses what the C++ call does") {
  const auto plan = [](Schedule& s) {
    const auto A = placeholder<float>("A", dim("l"), dim("m"), dim("n"));
    const auto skip = dim("skip");
    s.args(A, skip, compute("B", A.shape(), [=](auto i, auto j, auto k) {
             return A(i, j, max(k - skip, 0));
           }));
  };
  const CFunction<int(const Tensor*, std::int64_t, const Tensor*, Context*)> copy(lower(plan),
                                                                                  "kernel");
  const RuntimeKernel kernel = jit(plan, harness::jit_options());
  harness::Random random(0);
  std::vector<float> memory(512);
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const List<std::int64_t> extents{random.between(0, 3), random.between(1, 3),
                                     random.between(1, 3)};
    const auto any_view = [&] {
      DynamicView made =
          view(DataType::float32, &memory[random.between(230, 280)], extents,
               {random.between(-20, 20), random.between(-7, 7), random.one_in(30) ? 2 : 1});
      made.extents[1] = random.one_in(30) ? random.pick({-1, 4}) : extents[1];
      made.strides[0] = random.one_in(50) ? INT64_MAX : made.strides[0];
      made.data = random.one_in(50) ? nullptr : made.data;
      return made;
    };
    const std::array views{any_view(), any_view()};
    const int skip = random.one_in(50) ? -1 : 1;
    std::string reason;
    try {
      kernel(views[0], skip, views[1]);
    } catch (const Error& error) {
      reason = error.what();
    }
    const auto tensor = [&](int i) {
      return Tensor{const_cast<void*>(views[i].data), float32, 3, views[i].extents.begin(),
                    views[i].strides.begin()};
    };
    const std::array tensors{tensor(0), tensor(1)};
    Context context;
    const int status = copy.call(tensors.data(), skip, &tensors[1], &context);
    INFO(reason << " / " << context.message.data());
    REQUIRE((status == 0) == reason.empty());
    REQUIRE(reason.starts_with(context.message.data()));
    accepted += status == 0 ? 1 : 0;
  }
  CHECK((accepted > 1000 && accepted < 4000));
}
