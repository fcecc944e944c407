// Runs a program through the back ends and the formats, and compares exactly.
#include "fuzz/check.hpp"

#include <algorithm>
#include <cstddef>
#include <stdexcept>

#include <weft/runtime/jit/system_compiler.hpp>
#include <weft/support/files.hpp>

#include "fuzz/memory.hpp"
#include "fuzz/oracle.hpp"
#include "harness/on_gpu.hpp"
#include "harness/random.hpp"

namespace fuzz {
namespace {

using namespace weft;
using detail::TemporaryDirectory;
using harness::Fence;

constexpr const char* largest_factor = "2147483648";
constexpr const char* largest_number = "9223372036854775807";

class Checker {
 public:
  Checker(const Program& program, const Checks& checks,
          const std::function<void(const std::string&)>& entering)
      : program_(program), checks_(checks), entering_(entering) {}

  Verdict run() {
    try {
      return run_parts();
    } catch (const std::exception& error) {
      return {Verdict::Kind::failed, part_, error.what()};
    }
  }

 private:
  void enter(const std::string& part) { entering_(part_ = part); }

  Verdict run_parts() {
    enter("auto_schedule");
    check_automatic([&](Schedule& s) { define(program_, s); });
    enter("lower");
    if (const std::string reason = refusal_of([&] { module_ = lower(plan_, program_.target); });
        !reason.empty()) {
      return {Verdict::Kind::refused, part_, reason};
    }
    enter("trace");
    require(structural_equal(module_, replayed(trace_)), "the replayed trace gives other loops");
    enter("reference");
    data_ = expected_data(program_);
    const std::string reason = call(reference(plan_, program_.target));
    enter("interpret");
    const std::string own_reason = call(interpret(module_));
    // Where the shared memory of a schedule depends on dims, only the call can refuse it.
    if (own_reason.find("bytes of shared memory, and the GPU allows") != std::string::npos) {
      return {Verdict::Kind::refused, part_, own_reason};
    }
    require(own_reason == reason, "it does not refuse the call as the reference does");
    enter("auto_schedule, after the calls");
    check_automatic([&](Schedule& s) {
      define(program_, s);
      attempt_schedule(program_, s);
    });
    enter("pass context");
    check_context(reason);
    enter("features");
    const Features features = reason.empty() ? features_of(program_, module_) : Features{};
    if (checks_.saving) {
      enter("saving");
      check_saving(reason);
    }
    if (checks_.jit && program_.target.is_gpu()) {
      enter("emulator");
      check_with_nvrtc();

      require(call_through(harness::OnGpu(module_)) == reason,
              "it does not refuse the call as the reference does");
    } else if (checks_.jit) {
      enter("jit");
      const RuntimeKernel kernel = build(module_, checks_, program_.seed);
      for (const Fence fence : {Fence::none, Fence::before, Fence::after}) {
        require(call(kernel, fence) == reason, "it does not refuse the call as the reference does");
      }
    }
    if (checks_.compile && reason.empty()) {
      enter("compile");
      check_compile();
    }
    return {reason.empty() ? Verdict::Kind::right : Verdict::Kind::refused, part_, reason,
            features};
  }

  static std::string refusal_of(const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      require(is_refusal(error), error.what());
      return error.what();
    }
    return "";
  }

  /// Whatever plan is accepted stays so with the rest of it scheduled. Half of the programs get
  /// caches so small that they need blocks.
  void check_automatic(const AnyPlan& plan) {
    Target target = program_.target;
    if (program_.seed % 2 == 1) {
      target.l1_bytes = 256;
      target.l2_bytes = 1024;
      target.l3_bytes = 64;
    }
    const auto unassisted = [&](Schedule& s) {
      plan(s);
      bind_the_rest(s);
    };
    Module before;
    if (!refusal_of([&] { before = lower(unassisted, target); }).empty()) {
      return;
    }
    const bool has_calls = part_ != "auto_schedule";
    const Module after = lower(
        [&](Schedule& s) {
          plan(s);
          program_.seed % 9 == 0 ? schedule_injective(s) : auto_schedule(s);
          if (has_calls) {
            bind_the_rest(s);
          }
        },
        target);
    data_ = expected_data(program_);
    const std::string reason = call(interpret(after));
    require(reason.empty() || reason == call(interpret(before)), "it refuses the call: " + reason);
  }

  void check_context(const std::string& reason) const {
    const PassContext context(random_settings(program_.seed));
    require(call(interpret(replayed(trace_))) == reason,
            "it refuses otherwise under another context");
  }

  Module replayed(const Trace& trace) const {
    return lower(
        [&](Schedule& s) {
          define(program_, s);
          trace.replay(s);
        },
        program_.target);
  }

  std::string call(const RuntimeKernel& kernel, Fence fence = Fence::none) const {
    return call_through([&](const std::vector<AnyArgument>& arguments) { kernel.call(arguments); },
                        fence);
  }

  /// Checks the results, and returns why the call was refused, if it was.
  std::string call_through(const std::function<void(const std::vector<AnyArgument>&)>& kernel,
                           Fence fence = Fence::none) const {
    const Memories memories(data_.arguments, fence);
    std::vector<AnyArgument> arguments = memories.views();
    if (program_.uses_scalar()) {
      arguments.emplace_back(scalar_value);
    }
    std::string reason = refusal_of([&] { kernel(arguments); });
    require(!reason.empty() || data_.mistake.empty(), "it is accepted, but " + data_.mistake);
    for (std::size_t i = 0; const Argument& argument : data_.arguments) {
      require(memories.holds(i++, reason.empty() ? argument.after : argument.before),
              reason.empty() ? "wrong answer" : "it wrote, and then refused: " + reason);
    }
    return reason;
  }

  void check_saving(const std::string& reason) const {
    const std::string json = to_json(module_);
    const Module loaded = module_from_json(json);
    require(
        structural_equal(loaded, module_) && structural_hash(loaded) == structural_hash(module_),
        "the loaded module differs");
    require(to_json(loaded) == json && to_string(loaded) == to_string(module_),
            "the loaded module reads otherwise");
    require(call(interpret(with_externals(loaded))) == reason,
            "the loaded module refuses otherwise");
    require(trace_from_json(to_json(trace_)) == trace_, "the loaded trace differs");
    check_damage(json, program_.seed, 4, [](const std::string& damaged) {
      const Module module = module_from_json(damaged);
      require(structural_equal(module, module_from_json(to_json(module))),
              "it does not save again");
      to_string(module);
      module.only().target().is_gpu() ? emit_cuda(module) : emit_cpp(module);
    });
    check_damage(to_json(trace_), program_.seed, 4, [&](const std::string& damaged) {
      const Trace trace = trace_from_json(damaged);
      to_cpp(trace);
      const RuntimeKernel kernel = interpret(replayed(trace));
      // Billions of parts are legal, but take too long.
      if (damaged.find(largest_factor) == std::string::npos) {
        const std::string other = call(kernel);
        // A run-time factor with the largest number in it overflows.
        const bool overflows = damaged.find(largest_number) != std::string::npos &&
                               other.find("could overflow") != std::string::npos;
        require(other == reason || overflows, "another schedule refuses otherwise: " + other);
      }
    });
  }

  /// The C++ compiler takes words that NVIDIA's does not.
  void check_with_nvrtc() const {
    const TemporaryDirectory scratch(detail::system_temporary_directory());
    const std::string reason =
        refusal_of([&] { gpu::export_ptx(module_, scratch.path() / "kernel.ptx"); });
    require(reason.empty() || reason.starts_with("NVRTC was not found"), reason);
  }

  void check_compile() const {
    Program narrowed = program_;
    narrowed.target.vector_bytes =
        std::min(program_.target.vector_bytes, cpu::native().vector_bytes);
    narrowed.options.profile_loops = false;
    narrowed.target.has_fma = program_.target.has_fma && cpu::native().has_fma;
    const detail::Flags flags =
        detail::concatenated({{"-std=c++20"}, checks_.flags, {"-O3", "-ffp-contract=off"}});
    const TemporaryDirectory scratch(detail::system_temporary_directory());
    const detail::Finished finished =
        detail::run_program({detail::SystemCompiler(checks_.compiler)
                                 .build(to_source(narrowed, "compile"), flags, scratch)});
    require(finished.succeeded,
            "wrong answer, or a crash: " + finished.ending + '\n' + finished.output);
  }

  const Program& program_;
  const Checks& checks_;
  const std::function<void(const std::string&)>& entering_;
  std::string part_;
  Trace trace_;
  AnyPlan plan_ = [this](Schedule& s) {
    define(program_, s);
    attempt_schedule(program_, s);
    bind_the_rest(s);
    trace_ = Trace(s);
  };
  Module module_;
  Data data_;
};

/// Mostly keeps it JSON, since the parser is not ours.
std::string damaged(std::string json, harness::Random& random) {
  const auto somewhere = [&](const char* characters) {
    const std::size_t at =
        json.find_first_of(characters, random.below(static_cast<int>(json.size())));
    return at == std::string::npos ? 0 : at;
  };
  const int kind = random.below(10);
  if (kind < 6) {
    const std::size_t at = somewhere("0123456789");
    const std::string number =
        random.one_in(4) ? random.pick({"-1", "null", "1.5", "[]", largest_factor, largest_number})
                         : std::to_string(random.below(kind < 3 ? 4 : 40));
    return json.replace(at, json.find_first_not_of("0123456789", at) - at, number);
  }
  if (kind < 8) {
    // One word for another of the same document.
    const auto word = [&] {
      const std::size_t key_end = json.find("\":\"", somewhere(":"));
      const std::size_t start = key_end == std::string::npos ? 0 : key_end + 3;
      return std::pair{start, json.find('"', start) - start};
    };
    const auto [from, length] = word();
    const auto [to, old_length] = word();
    return json.replace(to, old_length, json.substr(from, length));
  }
  const std::size_t at = somewhere("\n");
  return kind == 8 ? json.erase(at, json.find('\n', at + 1) - at) : json.substr(0, somewhere(","));
}

}  // namespace

void require(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw std::logic_error(otherwise);
  }
}

RuntimeKernel build(const Module& module, const Checks& checks, std::uint64_t seed) {
  const TemporaryDirectory cache(detail::system_temporary_directory());
  JitOptions options{.compiler = checks.compiler, .cache_directory = cache.path()};
  if (!harness::Random(seed).one_in(4)) {
    options.flags = {"-O3"};
  }
  return jit(module, options);
}

Verdict check(const Program& program, const Checks& checks,
              const std::function<void(const std::string&)>& entering) {
  return Checker(program, checks, entering).run();
}

void check_damage(const std::string& json, std::uint64_t seed, int copies,
                  const std::function<void(const std::string&)>& load) {
  harness::Random random(seed);
  for (int copy = 0; copy < copies; ++copy) {
    try {
      load(damaged(json, random));
    } catch (const Error& error) {
      require(dynamic_cast<const Fault*>(&error) == nullptr, error.what());
    }
  }
}

}  // namespace fuzz
