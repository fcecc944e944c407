// The JIT's compiler and its cache.
#include <chrono>
#include <csignal>
#include <filesystem>
#include <future>
#include <sstream>
#include <string>
#include <vector>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weft/runtime/jit/cache_key.hpp>
#include <weft/runtime/jit/disk_cache.hpp>

#include "harness/catch.hpp"
#include "harness/lowered.hpp"

using namespace weft;
namespace fs = std::filesystem;

namespace {

/// A cache with awkward characters in its path, and a compiler that counts its builds.
class Sandbox {
 public:
  Sandbox() { install_compiler("exec '" WEFT_TEST_CXX "' \"$@\""); }

  const fs::path& root() const { return root_.path(); }

  void install_compiler(const std::string& last_line) const {
    detail::write_file(
        options.compiler,
        "#!/bin/sh\n[ \"$1\" = --version ] || printf . >>\"$0.log\"\n" + last_line + '\n');
    fs::permissions(options.compiler, fs::perms::owner_all);
  }

  std::size_t builds() const {
    return fs::exists(options.compiler + ".log") ? fs::file_size(options.compiler + ".log") : 0;
  }

  fs::path directory() const { return detail::DiskCache(options.cache_directory, 0).directory(); }

  std::vector<fs::path> files() const { return {fs::directory_iterator(directory()), {}}; }

  RuntimeKernel build(int constant) const {
    return jit([&](Schedule& s) { s.args(compute("x", shape(), [&] { return constant; })); },
               options);
  }

  static int run(const RuntimeKernel& kernel) {
    int x = 0;
    kernel(view(&x));
    return x;
  }

  bool works(int constant) const { return run(build(constant)) == constant; }

 private:
  detail::TemporaryDirectory root_{detail::system_temporary_directory()};

 public:
  JitOptions options{.compiler = root() / "my c++",
                     .cache_directory = root() / "a b; $(touch x) 'é'"};
};

/// Whether `action`, in a process of its own, returns true.
std::future<bool> in_child(const std::function<bool()>& action) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      _exit(action() ? 0 : 1);
    } catch (const Error&) {
      _exit(2);
    }
  }
  return std::async(std::launch::deferred, [=] {
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
  });
}

}  // namespace

TEST_CASE("a kernel is built once, into a private cache") {
  const Sandbox box;
  CHECK((box.works(1) && box.works(1)));
  CHECK(box.builds() == 1);
  CHECK(box.files().size() == 1);
  CHECK(fs::status(box.directory()).permissions() == fs::perms::owner_all);

  const fs::path directory = box.directory();
  fs::permissions(directory, fs::perms::all);
  CHECK_THROWS_WITH(box.build(1), says("is not a directory private to this user"));
  fs::remove_all(directory);
  fs::create_directory_symlink(box.root(), directory);
  CHECK_THROWS_WITH(box.build(1), says("is not a directory private to this user"));
}

TEST_CASE("the key covers a captured constant, a flag, the compiler and the processor") {
  Sandbox box;
  CHECK((box.works(1) && box.works(2)));
  CHECK(box.builds() == 2);
  box.options.flags = {"-DNOTE=a b"};
  CHECK(box.works(1));
  CHECK(box.builds() == 3);
  box.install_compiler("exec '" WEFT_TEST_CXX "' -O1 \"$@\"");
  CHECK(box.works(1));
  CHECK(box.builds() == 4);

  const auto key_on = [](const char* cpuinfo) {
    std::istringstream text(cpuinfo);
    return detail::cache_key(detail::describe_processor(text), "c++", {}, "source");
  };
  CHECK(key_on("model\t: 1\nflags\t: sse2\ncpu MHz\t: 1\n") ==
        key_on("model\t: 1\nflags\t: sse2\ncpu MHz\t: 2\n"));
  CHECK(key_on("model\t: 1\nflags\t: sse2\n") != key_on("model\t: 1\nflags\t: sse2 avx\n"));
  CHECK(key_on("model\t: 1\nflags\t: sse2\n") != key_on("model\t: 2\nflags\t: sse2\n"));
  CHECK(detail::read_file(box.files()[0]).find(detail::this_processor()) != std::string::npos);
}

TEST_CASE("a damaged entry is rebuilt, and harms no kernel that is loaded") {
  const Sandbox box;
  const RuntimeKernel first = box.build(5);
  const fs::path entry = box.files()[0];
  const std::string whole = detail::read_file(entry);
  std::string flipped = whole;
  flipped[whole.size() - 3000] ^= 1;
  for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() - 1), flipped}) {
    const std::size_t before = box.builds();
    detail::write_file(entry, damaged);
    CHECK((box.works(5) && box.works(5)));
    CHECK(box.builds() == before + 1);
  }
  CHECK(Sandbox::run(first) == 5);
}

TEST_CASE("the cache drops what was used longest ago, and what was abandoned") {
  Sandbox box;
  box.build(1);
  box.options.cache_bytes = fs::file_size(box.files()[0]) * 5 / 2;
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(48);
  box.build(2);
  fs::create_directory(box.directory() / ".weft-left");
  for (const fs::path& file : box.files()) {
    fs::last_write_time(file, long_ago);
  }
  box.build(1);
  box.build(3);
  CHECK(box.files().size() == 2);
  CHECK((box.works(1) && box.works(3) && box.builds() == 3));
  box.options.cache_bytes = 0;
  CHECK((box.works(1) && box.builds() == 4));
  CHECK(box.files().size() == 2);
}

TEST_CASE("processes and threads can share a cache, even one that holds a single entry") {
  Sandbox box;
  box.build(0);
  box.options.cache_bytes = fs::file_size(box.files()[0]) * 3 / 2;
  const auto use = [&] { return box.works(1) && box.works(2) && box.works(1); };
  std::vector<std::future<bool>> results;
  results.reserve(6);
  for (int i = 0; i < 6; ++i) {
    results.push_back(i < 3 ? in_child(use) : std::async(std::launch::async, use));
  }
  for (std::future<bool>& result : results) {
    CHECK(result.get());
  }
  CHECK(box.files().size() <= 1);
}

TEST_CASE("a missing compiler, a failed build and a full disk each say so, and leave nothing") {
  Sandbox box;
  box.install_compiler("echo 'fatal error: No space left on device'; exit 1");
  CHECK_THROWS_WITH(box.build(1), says("because the disk is full"));
  box.install_compiler("kill -9 $$");
  CHECK_THROWS_WITH(box.build(1), says("with signal 9"));
  box.install_compiler("true");
  CHECK_THROWS_WITH(box.build(1), says("with no output file"));
  box.install_compiler(R"([ "$1" = --version ] || echo text >"$3")");
  CHECK_THROWS_WITH(box.build(1), says("it is not a shared library"));

  box.options.compiler = WEFT_TEST_CXX;
  CHECK(in_child([&] {
          const rlimit tiny{100, 100};
          static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
          setrlimit(RLIMIT_FSIZE, &tiny);
          try {
            box.build(1);
            return false;
          } catch (const Error& error) {
            return std::string(error.what()).starts_with("cannot write ");
          }
        }).get());
  box.options.flags = {"--no-such-flag"};
  CHECK_THROWS_WITH(box.build(1),
                    says("failed to build the kernel, with exit status 1") && says("no-such-flag"));
  box.options.compiler = "no-such-compiler -O2";
  CHECK_THROWS_WITH(box.build(1), says("the C++ compiler \"no-such-compiler -O2\" was not found"));
  CHECK(box.files().empty());
}
