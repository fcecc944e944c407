// Tunes two workloads from their bare definitions, and races the winners against the libraries:
// through `jit`, and frozen into a header that is compiled with no tuner.
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <weft/runtime/jit/loaded_backend.hpp>
#include <weft/runtime/jit/system_compiler.hpp>
#include <weft/tune.hpp>

#include "contest.hpp"
#include "race.hpp"
#include "tuning/definitions.hpp"
#include "tuning/tuning.hpp"

using namespace weft;

namespace {

std::multimap<std::string, std::pair<std::string, contest::Prepare>>& entrants() {
  static std::multimap<std::string, std::pair<std::string, contest::Prepare>> all;
  return all;
}

/// The views of a candidate's three arguments. Its second may have to be prepared.
std::vector<DynamicView> views_for(const tune::SearchTask& task, const tune::Candidate& candidate,
                                   contest::Problem& problem, std::vector<contest::Block>& memory) {
  const auto views_of = [](const AnyPlan& plan, const std::vector<float*>& data) {
    std::vector<DynamicView> views;
    for (const ir::Parameter& parameter : lower(plan).only().parameters()) {
      List<std::int64_t> extents;
      for (const ir::Expr& extent :
           parameter.buffer.value().extents()) {  // NOLINT(bugprone-unchecked-optional-access)
        extents.push_back(extent.integer());
      }
      views.push_back(view(DataType::float32, data[views.size()], extents));
    }
    return views;
  };
  float* second = problem.in(1);
  if (!candidate.precomputed.empty()) {
    second = memory.emplace_back(2 * problem.inputs[1].bytes()).data();
    const AnyPlan prepare = tune::preparation(task, candidate, task.options().constants[0]);
    const std::vector<DynamicView> views = views_of(prepare, {problem.in(1), second});
    jit(prepare)(views[0], views[1]);
  }
  return views_of(task.plan(candidate), {problem.in(0), second, problem.out()});
}

contest::Run frozen(const tune::SearchTask& task, const tune::Candidate& candidate,
                    const char* definition, const std::vector<DynamicView>& views) {
  std::vector<std::string> arguments;
  for (const DynamicView& each : views) {
    std::string text = detail::join({"weft::view(data[", arguments.size(), "]"});
    for (const std::int64_t extent : each.extents) {
      text += detail::join({", ", extent});
    }
    arguments.push_back(text + ')');
  }
  const std::string name = "tuned_" + task.key();
  const std::string source =
      tune::freeze(task, candidate, {name, definition, "tuning/definitions.hpp"}) +
      "extern \"C\" void run(float* const* data) { weft::compile(" + name + ")(" +
      detail::comma_separated(arguments) + "); }\n";
  const detail::TemporaryDirectory scratch(detail::system_temporary_directory());
  const detail::Flags flags{"-std=c++20",
                            "-O2",
                            "-march=native",
                            "-w",
                            "-shared",
                            "-fPIC",
                            "-I",
                            std::string(WEFT_SOURCE_DIR) + "/include",
                            "-I",
                            std::string(WEFT_SOURCE_DIR) + "/benchmarks"};
  const auto library = std::make_shared<detail::SharedLibrary>(
      detail::read_file(detail::SystemCompiler("").build(source, flags, scratch)), scratch.path());
  std::vector<const void*> data;
  std::ranges::transform(views, std::back_inserter(data), &DynamicView::data);
  const auto run =
      reinterpret_cast<void (*)(const void* const*)>(const_cast<void*>(library->find("run")));
  return [library, run, data] { run(data.data()); };
}

bool compare(const std::string& workload, const std::vector<std::int64_t>& size,
             const tune::SearchTask& task, const tune::Candidate& best, const char* definition) {
  contest::Problem problem{size};
  std::ranges::find(contest::workloads(), workload, &contest::Workload::name)->fill(problem);
  std::map<std::string, contest::Run> runs;
  for (const auto& [name, entrant] : entrants()) {
    if (name == workload) {
      runs[entrant.first] = entrant.second(problem, 1);
    }
  }
  std::vector<contest::Block> memory;
  for (const auto& [name, candidate] :
       {std::pair{"weft_auto", task.automatic()}, std::pair{"weft_tuned", best}}) {
    const std::vector<DynamicView> views = views_for(task, candidate, problem, memory);
    runs[name] = [views, kernel = jit(task.plan(candidate)).with(serial)] {
      kernel(views[0], views[1], views[2]);
    };
  }
  runs["weft_frozen"] = frozen(task, best, definition, views_for(task, best, problem, memory));
  bool are_right = true;
  for (const auto& [name, run] : runs) {
    problem.reset(problem);
    run();
    are_right = are_right && problem.is_right(problem);
  }
  const std::map<std::string, double> times = contest::race(runs);
  double peer = 1e9;
  for (const auto& [name, time] : times) {
    peer = name.starts_with("weft") ? peer : std::min(peer, time);
  }
  for (const auto& [name, time] : times) {
    std::printf("%-5s %-13s %8.3f ms  %.3f of the best peer%s\n", workload.c_str(), name.c_str(),
                1e3 * time, peer / time, are_right ? "" : "; one is WRONG");
  }
  return are_right;
}

}  // namespace

void contest::enter(const std::string& workload, const std::string& implementation,
                    const Prepare& prepare) {
  entrants().emplace(workload, std::pair{implementation, prepare});
}

void contest::note_version(const std::string& name, const std::string& version) {
  std::printf("%s: %s\n", name.c_str(), version.c_str());
}

bool tuning::race_peers() {
  const tune::SearchTask conv(small_image, {.threads = 1,
                                            .constants = {"weights"},
                                            .layout_rewriting = tune::LayoutRewriting::beforehand});
  const tune::SearchTask gemm(square_product<1024>, {.threads = 1});
  const tune::Candidate best_conv = tune::search(conv, usual_options()).best;
  const tune::Candidate best_gemm = tune::search(gemm, usual_options()).best;

#ifdef _OPENMP
  omp_set_num_threads(1);
#endif
  contest::enter_openblas();
  contest::enter_onednn();
  contest::enter_halide();
  const bool is_conv_right = compare("conv", {7, 7, 512}, conv, best_conv, "tuning::small_image");
  return compare("gemm", {1024, 1024, 1024}, gemm, best_gemm, "tuning::square_product<1024>") &&
         is_conv_right;
}
