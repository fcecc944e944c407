// Emitted code, loaded from a shared library and called through its descriptor.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/abi/first_exception.hpp>
#include <weft/platform/library.hpp>
#include <weft/runtime/kernel.hpp>
#include <weft/support/files.hpp>

namespace weft::detail {

class SharedLibrary {
 public:
  /// Loads a copy of `bytes`, made under `directory` and removed at once. The loader would take a
  /// path that it has seen for the library that was there before, and a file that changed while it
  /// was mapped would crash the process.
  SharedLibrary(std::string_view bytes, const fs::path& directory) {
    if (!platform::is_whole_library(bytes)) {
      throw_error({"it is not a shared library, or it is cut short"});
    }
    static std::atomic<std::int64_t> count;
    const TemporaryDirectory scratch(directory);
    const fs::path copy = scratch.path() / join({"kernel-", ++count, ".so"});
    write_file(copy, bytes);
    handle_ = platform::open_library(copy.string());
    if (handle_ == nullptr) {
      refuse(platform::library_error());
    }
  }

  SharedLibrary(const SharedLibrary&) = delete;
  SharedLibrary& operator=(const SharedLibrary&) = delete;
  ~SharedLibrary() { platform::close_library(handle_); }

  const void* find(const std::string& symbol) const {
    return platform::find_symbol(handle_, symbol.c_str());
  }

 private:
  [[noreturn]] static void refuse(std::string_view cause) {
    constexpr std::string_view undefined = "undefined symbol: ";
    if (const std::size_t at = cause.find(undefined); at != std::string_view::npos) {
      throw_error({"it calls ", cause.substr(at + undefined.size()),
                   ", which this program does not ",
                   "export; define it as extern \"C\", and link the program with -rdynamic"});
    }
    throw_error({"the library cannot be loaded: ", cause});
  }

  void* handle_ = nullptr;
};

class LoadedBackend : public Backend {
 public:
  /// Loads the function called `name`, as `SharedLibrary` does.
  LoadedBackend(std::string_view bytes, const fs::path& directory, const std::string& name)
      : library_(bytes, directory),
        kernel_(static_cast<const c::Kernel*>(library_.find(name + c::descriptor_suffix))) {
    if (kernel_ == nullptr) {
      const bool is_for_gpu = library_.find(name + "_workspace_bytes") != nullptr;
      throw_error(
          {is_for_gpu ? "only C can call its function for a GPU, " : "it has no Weft kernel named ",
           name});
    }
    if (kernel_->version != c::interface_version) {
      throw_error({"it has version ", kernel_->version, " of the C interface, and this Weft knows ",
                   "version ", c::interface_version, "; load it with a newer Weft"});
    }
    for (int i = 0; i < kernel_->parameter_count; ++i) {
      const c::Parameter& each = kernel_->parameters[i];
      if (each.kind < 0 || each.kind >= std::ssize(c::kinds) || each.type < 1 ||
          each.type > std::ssize(c::types)) {
        throw_error({"its parameter ", each.name, " has a type that this Weft does not know"});
      }
      const ParameterKind kind = c::kinds[each.kind];
      const Type type = kind == ParameterKind::extent ? Type::index : c::types[each.type - 1];
      parameters_.push_back({each.name, kind, type, each.rank, each.has_free_last_stride != 0,
                             each.alignment, each.offset});
    }
  }

  /// Fills in the table of code that the JIT built. Requires: there is one callable for each entry.
  void bind(std::vector<Callable> callables) {
    callables_ = std::move(callables);
    auto* slot = static_cast<c::External*>(const_cast<void*>(library_.find(c::table_symbol)));
    for (const Callable& callable : callables_) {
      *slot++ = {callable.invoke(), callable.object()};
    }
  }

  const c::Kernel& descriptor() const { return *kernel_; }

  std::span<const ParameterInfo> parameters() const override { return parameters_; }
  bool is_parallel() const override { return (kernel_->traits & c::parallel_trait) != 0; }
  bool assumes_no_aliasing() const override { return (kernel_->traits & c::unaliased_trait) != 0; }

  ScratchNeeds measure(const c::Tensor* arguments) const override {
    std::array<std::int64_t, 2> bytes{};
    std::array<char, c::message_size> message;
    if (kernel_->measure(arguments, bytes.data(), message.data()) != 0) {
      throw_error({message.data()});
    }
    return {bytes[0], bytes[1]};
  }

  void run(const c::Tensor* arguments, std::byte* workspace,
           const Scheduler& scheduler) const override {
    const Team team{{&run_parallel_loop}, scheduler};
    kernel_->run(arguments, reinterpret_cast<char*>(workspace), &team);
  }

 private:
  struct Team : c::Threads {
    const Scheduler& scheduler;
  };

  struct Job {
    const Scheduler& scheduler;
    c::Loop loop;
    const void* closure;
    Shares shares;
    FirstException failure{};

    static void run_task(const void* context, std::int64_t task) noexcept {
      const auto& job = *static_cast<const Job*>(context);
      job.scheduler.work(
          job.shares, task, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
            job.failure.guard(job.loop, job.closure, begin, end, reinterpret_cast<char*>(scratch));
          });
    }
  };

  static void run_parallel_loop(const c::Threads* threads, std::int64_t extent, c::Loop loop,
                                const void* closure) {
    const Scheduler& scheduler = static_cast<const Team*>(threads)->scheduler;
    const Job job{scheduler, loop, closure, Shares(extent, scheduler.tasks)};
    scheduler.execute(scheduler.executor, job.shares.tasks(), Task(&Job::run_task, &job));
    job.failure.rethrow();
  }

  SharedLibrary library_;
  const c::Kernel* kernel_;
  std::vector<ParameterInfo> parameters_;
  std::vector<Callable> callables_;
};

}  // namespace weft::detail
