// Kernels in a forked child, and exports on a processor that is older than their target.
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <unistd.h>

#include <weft/runtime/jit/system_compiler.hpp>

#include "harness/catch.hpp"
#include "harness/files.hpp"
#include "harness/lowered.hpp"
#include "vector_add_plan.hpp"

using namespace weft;
namespace fs = std::filesystem;

namespace {

template <class AnyKernel>
bool adds(const AnyKernel& kernel) {
  constexpr std::size_t count = 20'000;
  const std::vector<float> ones(count, 1);
  std::vector<float> sums(count);
  kernel(view(ones), 2.0F, view(ones), view(sums));
  return sums == std::vector<float>(count, 3);
}

template <std::predicate Check>
bool holds_in_child(const Check& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  return detail::platform::wait_for(child).succeeded;
}

template <class AnyKernel>
bool adds_across_forks(const AnyKernel& kernel) {
  const auto check = [&] { return adds(kernel); };
  return check() && holds_in_child([&] { return check() && holds_in_child(check); }) && check();
}

#ifndef WEFT_TEST_QEMU
/// caller.c, linked with an export.
class Caller {
 public:
  explicit Caller(const Target& target, const std::vector<std::string>& flags = {}) {
    folder_.add("add.h", detail::read_file(WEFT_TEST_DIR "/runtime/version1/add.h.txt"));
    export_library(lower(vector_add::plan, "add", target), library(),
                   {.compiler = WEFT_TEST_CXX, .flags = flags, .openmp = WEFT_TEST_HAS_OPENMP});
    const detail::Finished linked =
        detail::run_program({detail::find_program(WEFT_TEST_CXX).value_or(""), "-x", "c",
                             std::string(WEFT_TEST_DIR) + "/runtime/caller.c", "-I", folder_ / "",
                             "-o", folder_ / "caller", "-x", "none", library()});
    INFO(linked.output);
    REQUIRE(linked.succeeded);
  }

  fs::path library() const { return folder_ / "libadd.so"; }

  /// What it prints, and how it ends.
  std::string run(std::vector<std::string> emulator = {}) const {
    emulator.push_back(folder_ / "caller");
    const detail::Finished finished = detail::run_program(emulator);
    return finished.output + finished.ending;
  }

 private:
  harness::Folder folder_;
};

constexpr const char* three_right_sums = "0 0 3 []\n0 0 6 []\n0 0 9 []\nexit status 0";
#endif

}  // namespace

TEST_CASE("a parallel kernel works in a forked child, and afterwards in its parent") {
  CHECK(adds_across_forks(compile(vector_add::plan)));
  CHECK(adds_across_forks(jit(vector_add::plan, harness::jit_options())));
}

TEST_CASE("a whole export of version 1 loads") {
  const detail::TemporaryDirectory directory(detail::system_temporary_directory());
  const std::string source = detail::read_file(WEFT_TEST_DIR "/runtime/version1/add.cpp.txt");
  CHECK(adds(load_kernel(
      detail::SystemCompiler(WEFT_TEST_CXX).build(source, {"-shared", "-fPIC"}, directory),
      "add")));
}

#ifndef WEFT_TEST_QEMU
TEST_CASE("an export works in a forked child, for a caller of version 1 and once it is loaded") {
  const Caller caller(cpu::host());
  CHECK(caller.run() == three_right_sums);
  CHECK(adds_across_forks(load_kernel(caller.library(), "add")));
}

#ifdef __x86_64__
TEST_CASE("an export returns a status on a processor that lacks its instructions") {
  const std::optional<fs::path> qemu = detail::find_program("qemu-x86_64");
  INFO("This test needs qemu-user.");
  REQUIRE(qemu);
  const auto on = [&](const char* processor) {
    return std::vector<std::string>{qemu.value_or(""), "-cpu", processor};
  };
  const auto lacks = [](const std::string& feature) {
    return says("7 7 0 [this processor lacks " + feature + ",");
  };
  const Caller widest(cpu::avx512_vnni());
  CHECK_THAT(widest.run(on("qemu64")), lacks("avx512f"));
  CHECK_THAT(widest.run(on("Haswell")), lacks("avx512f"));

  const Caller flagged(cpu::sse2(), {"-march=x86-64-v3", "-O3"});
  CHECK_THAT(flagged.run(on("qemu64")), lacks("avx2"));
  CHECK_THAT(flagged.run(on("Haswell,-bmi2")), lacks("bmi2"));
}
#endif
#endif
