// The caller's workspace and executor.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <new>
#include <span>
#include <thread>
#include <vector>

#include "blur_plan.hpp"
#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/lowered.hpp"

using namespace harness;
using namespace weft;

namespace {

std::atomic<long>& allocations() {
  static std::atomic<long> count{0};
  return count;
}

long allocations_in(const auto& action) {
  const long before = allocations();
  action();
  return allocations() - before;
}

struct Compiled {
  static auto kernel() { return compile(blur::plan); }
};

struct Jitted {
  static auto kernel() { return jit(blur::plan, jit_options()); }
};

struct Images {
  std::vector<float> source =
      tabulate<float>(202L * 21, [](long i) { return 1.0 / double(i + 1); });
  mutable std::vector<float> result = poison<float>(200L * 19);
  View<float, 2> in = view(source, 202, 21);
  View<float, 2> out = view(result, 200, 19);
};

std::vector<float> expected() {
  const Images images;
  Compiled::kernel()(images.in, images.out);
  return images.result;
}

struct Threads {
  std::int64_t count;
  std::int64_t calls = 0;

  std::int64_t concurrency() const { return count; }

  void operator()(std::int64_t tasks, const Task& task) {
    ++calls;
    CHECK(tasks <= count);
    std::vector<std::jthread> threads;
    for (std::int64_t i = tasks - 1; i >= 0; --i) {
      threads.emplace_back(task, i);
    }
  }
};

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-no-malloc): the replacements count, and have to allocate somehow.
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations();
  return std::malloc(bytes + (bytes == 0 ? 1 : 0));
}

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow); memory != nullptr) {
    return memory;
  }
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}
// NOLINTEND(cppcoreguidelines-no-malloc)

TEMPLATE_TEST_CASE("with a workspace and an executor, a call allocates nothing", "", Compiled,
                   Jitted) {
  const auto kernel = TestType::kernel();
  Images images;
  std::vector<std::byte> memory(kernel.workspace_bytes(images.in, images.out));
  const auto through_function = [](std::int64_t count,
                                   const std::function<void(std::int64_t)>& task) {
    for (std::int64_t i = 0; i < count; ++i) {
      task(i);
    }
  };
  CHECK(allocations_in([&] { kernel.with(serial)(images.in, images.out); }) == 1);
  images.result.assign(images.result.size(), 0);
  CHECK(allocations_in([&] {
          kernel.with(workspace(memory)).with(serial)(images.in, images.out);
          kernel.with(through_function).with(workspace(memory)).unchecked(images.in, images.out);
        }) == 0);
  CHECK(images.result == expected());
}

TEST_CASE("a call with a list of dense views allocates nothing") {
  const Images images;
  const std::vector<AnyArgument> arguments{images.in, images.out};
  const RuntimeKernel kernel = Jitted::kernel().with(serial);
  std::vector<std::byte> memory(kernel.workspace_bytes(arguments));
  CHECK(allocations_in([&] { kernel.with(workspace(memory)).call(arguments); }) == 0);
  CHECK(images.result == expected());
}

TEMPLATE_TEST_CASE("a workspace may have any alignment, but not too few bytes", "", Compiled,
                   Jitted) {
  const auto kernel = TestType::kernel();
  Images images;
  const std::size_t bytes = kernel.with(serial).workspace_bytes(images.in, images.out);
  CHECK(bytes == 34 * 19 * 4 / 64 * 64 + 64 + 63);
  const auto any_pool = [](std::int64_t /*count*/, const Task& /*task*/) {};
  CHECK(kernel.with(any_pool).workspace_bytes(images.in, images.out) ==
        kernel.workspace_bytes(images.in, images.out));
  std::vector<char> memory(bytes + 1);
  const auto with = [&](Workspace scratch) { return kernel.with(serial).with(scratch); };
  CHECK_THROWS_WITH(with(workspace(memory.data(), bytes - 1))(images.in, images.out),
                    says("the workspace has too few bytes"));
  CHECK_THROWS_WITH(with(workspace(images.result))(images.in, images.out),
                    says("argument by: it overlaps the workspace"));
  CHECK(images.result == poison<float>(200L * 19));
  with(workspace(std::span(memory).subspan(1)))(images.in, images.out);
  CHECK(images.result == expected());
}

TEMPLATE_TEST_CASE("the number of threads never changes a result", "", Compiled, Jitted) {
  const auto kernel = TestType::kernel();
  for (const int count : {1, 2, 3, 16}) {
    const Images images;
    Threads threads{count};
    kernel.with(threads)(images.in, images.out);
    CHECK(threads.calls == 1);
    CHECK(images.result == expected());

    const Images others;
    std::vector<std::byte> memory(kernel.workspace_bytes(others.in, others.out));
    kernel.with(threads).with(workspace(memory))(others.in, others.out);
    CHECK(others.result == expected());
  }
}

TEMPLATE_TEST_CASE("threads can call one kernel at once", "", Compiled, Jitted) {
  const auto kernel = TestType::kernel();
  std::vector<Images> each(4);
  {
    std::vector<std::jthread> callers;
    callers.reserve(each.size());
    for (Images& images : each) {
      callers.emplace_back([&] { kernel(images.in, images.out); });
    }
  }
  for (const Images& images : each) {
    CHECK(images.result == expected());
  }
}
