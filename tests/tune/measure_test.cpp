// Candidates in child processes: wrong ones, hanging ones, crashing ones, and a tuner that is
// killed.
#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include <weft/runtime/jit/process.hpp>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/on_gpu.hpp"
#include "tune/tasks.hpp"

using namespace weft;
using namespace tune_tasks;

namespace {

using Arguments = std::vector<AnyArgument>;

float* floats_of(const AnyArgument& argument) {
  return static_cast<float*>(const_cast<void*>(argument.passed().view.data));
}

/// For `six_ways`, a candidate that has vectors and this number of rounds does `mischief`.
tune::Builder with_mischief(const std::map<int, tune::BuiltKernel>& mischief) {
  return [=](const Module& module) -> tune::BuiltKernel {
    for (const auto& [rounds, kernel] : mischief) {
      if (const std::string text = to_string(module);
          text.find("for i.o < " + std::to_string(rounds) + ":\n    for") != std::string::npos) {
        return kernel;
      }
    }
    return std::bind_front(&RuntimeKernel::call, interpret(module));
  };
}

bool is_running(pid_t process) {
  try {
    return detail::read_file("/proc/" + std::to_string(process) + "/stat").find(") Z ") ==
           std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

template <std::predicate Test>
bool eventually(const Test& test) {
  for (int i = 0; i < 3000 && !test(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return test();
}

}  // namespace

TEST_CASE(
    "the tuner rejects half an answer, survives a hang and a crash, and writes nothing of the "
    "caller's") {
  std::vector<float> input = harness::numbers<float>(96);
  const tune::SearchTask task(
      doubling, {.samples = {{.inputs = {{"A", view(input)}}}}, .schedule = six_ways});
  const auto half = [](const Arguments& arguments) {
    for (int i = 0; i < 48; ++i) {
      floats_of(arguments[1])[i] = 2 * std::exchange(floats_of(arguments[0])[i], 0.0F);
    }
  };
  Workshop workshop;
  tune::SearchOptions options = workshop.interpreting(7);
  options.run_time_limit = 3;
  options.log = workshop.log;
  options.builder = with_mischief({{24, half},
                                   {12, [](const Arguments&) { pause(); }},
                                   {8, [](const Arguments&) { std::abort(); }}});
  const tune::SearchResult result = tune::search(task, options);

  std::vector<tune::Status> statuses;
  for (const tune::Record& record : tune::load_log(workshop.log).records) {
    statuses.push_back(record.measurement.status);
  }
  using enum tune::Status;
  statuses.resize(7);
  CHECK(statuses == std::vector{valid, wrong_answer, valid, timed_out, valid, crashed, valid});
  CHECK(result.trials[1].measurement.message.starts_with("element 48 of B is nan, and not "));
  CHECK(result.is_measured());
  CHECK(input == harness::numbers<float>(96));
}

TEST_CASE("a failed build is a trial, and an input that does not fit is an error") {
  Workshop workshop;
  tune::SearchOptions options = workshop.interpreting(2);
  options.builder = [](const Module&) -> tune::BuiltKernel { throw Error("out of glue"); };
  const tune::SearchResult result =
      tune::search(tune::SearchTask(doubling, {.schedule = six_ways}), options);
  CHECK(result.trials[1].measurement ==
        tune::Measurement{tune::Status::build_failed, 0, "the build failed: out of glue"});

  const std::vector<float> few(5);
  CHECK_THROWS_WITH(
      tune::search(tune::SearchTask(doubling, {.samples = {{.inputs = {{"A", view(few)}}}}}),
                   options),
      says("A does not fit"));
  CHECK_THROWS_WITH(
      tune::search(tune::SearchTask(doubling, {.samples = {{.inputs = {{"Z", 1}}}}}), options),
      says("no argument"));
}

TEST_CASE("samples, scalars, declarations and work in place are measured") {
  const auto definition = [](Schedule& s) {
    const auto X = placeholder<std::int32_t>("X", dim("n"), 5);
    const auto by = scalar<std::int32_t>("by");
    const auto Y =
        compute("Y", shape(dim("n"), 5), [&](auto i, auto j) { return X(i, j) * by + 1; });
    s.args(inout(X, Y), by);
    s.declare(X).strides(8, 1).offset(3);
  };
  Workshop workshop;
  const tune::SearchTask task(definition,
                              {.samples = {{{{"n", 9}}, 2, {{"by", 3}}}, {{{"n", 0}}}}});
  const tune::SearchResult result = tune::search(task, workshop.interpreting(3));
  CHECK(result.trials.size() >= 2);
  for (const tune::Record& record : result.trials) {
    CHECK(record.measurement.message.empty());
  }
}

TEST_CASE("a long sum is held to one in double") {
  const auto definition = [](Schedule& s) {
    const auto X = placeholder<float>("X", 1 << 22);
    const auto k = reduce_axis("k", 1 << 22);
    s.args(X, compute("Y", shape(1), [&](auto) { return sum(X(k) * X(k) + 0.1F, k) / 2; }));
  };
  Workshop workshop;
  const tune::SearchOptions options{.trials = 1,
                                    .min_repeat_seconds = 0,
                                    .output = &workshop.said,
                                    .jit = harness::jit_options()};
  CHECK(tune::search(tune::SearchTask(definition), options).is_measured());
}

TEST_CASE("the user is told when the check is blind or too strict, and can replace it") {
  const auto definition = [](Schedule& s) {
    const auto X = placeholder<float>("X", 30);
    s.args(X, compute("Y", shape(30), [&](auto i) { return sqrt(X(i)); }));
  };
  Workshop workshop;
  tune::SearchOptions options = workshop.interpreting(1);
  options.builder = [](const Module&) {
    return [](const Arguments& arguments) { std::fill_n(floats_of(arguments[1]), 30, 7.0F); };
  };
  CHECK(!tune::search(tune::SearchTask(definition), options).is_measured());
  CHECK_THAT(workshop.said.str(),
             says("the result has NaNs") && says("even the first trial fails the check"));
  options.agrees = [](const std::string& output, double got, double /*expected*/) {
    return output == "Y" && got == 7;
  };
  CHECK(tune::search(tune::SearchTask(definition), options).is_measured());
}

TEST_CASE("a killed tuner leaves its trials, and no process") {
  Workshop workshop;
  const std::string ids = workshop.directory.path() / "ids";
  tune::SearchOptions options = workshop.interpreting(7);
  options.log = workshop.log;
  options.run_time_limit = 100;
  // As a compiler is, this is a child of the tuner's child.
  const auto hang = [=](const Arguments&) {
    detail::run_program(
        {"/bin/sh", "-c", R"(echo $$ $PPID > "$0.new"; mv "$0.new" "$0"; exec sleep 100)", ids});
  };
  options.builder = with_mischief({{12, hang}});
  const tune::SearchTask task(doubling, {.schedule = six_ways});
  const pid_t tuner = fork();
  if (tuner == 0) {
    tune::search(task, options);
    _exit(0);
  }
  const bool has_hung = eventually([&] { return std::filesystem::exists(ids); });
  kill(tuner, SIGKILL);
  waitpid(tuner, nullptr, 0);
  REQUIRE(has_hung);
  std::istringstream processes(detail::read_file(ids));
  for (pid_t process = 0; processes >> process;) {
    CHECK(eventually([=] { return !is_running(process); }));
  }
  CHECK(tune::load_log(workshop.log).records.size() == 3);
}

TEST_CASE("kernels for a GPU are measured in device memory") {
  Workshop workshop;
  const tune::SearchOptions options{
      .trials = 2,
      .min_repeat_seconds = 0,
      .output = &workshop.said,
      .jit = {.compiler = harness::emulator(), .cache_directory = workshop.directory.path()}};
  const tune::SearchResult result =
      tune::search(tune::SearchTask(doubling, {.target = gpu::cuda()}), options);
  REQUIRE(result.trials.size() == 2);
  CHECK(result.trials[1].machine == "emulator");
  CHECK(result.trials[1].measurement.message.empty());
  CHECK(result.automatic_seconds > 0);
}
