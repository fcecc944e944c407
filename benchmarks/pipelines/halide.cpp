// The pipelines in Halide, under each of its autoschedulers for CPUs that fuses stages.
#include <functional>
#include <string>
#include <vector>

#include <Halide.h>

#include "peers/halide_jit.hpp"
#include "pipelines/definitions.hpp"

namespace contest::pipelines {
namespace {

/// Halide's indices are innermost first, so all lists are reversed.
class InHalide {
 public:
  using Expr = Halide::Expr;

  struct Tensor {
    Halide::Func function;
    Extents extents;

    Expr operator()(const std::vector<Expr>& at) const {
      return function(std::vector<Expr>(at.rbegin(), at.rend()));
    }
    Expr operator()(const auto&... at) const { return (*this)(std::vector<Expr>{Expr(at)...}); }
  };

  explicit InHalide(Problem& problem) : problem_(problem) {}

  template <class T>
  Tensor input(const std::string& name, const Extents& extents) {
    const Halide::Buffer<T> buffer(input_data<T>(problem_, inputs_++, extents),
                                   Extents(extents.rbegin(), extents.rend()));
    return stage(name, extents, [&](const std::vector<Expr>& at) {
      return buffer(std::vector<Expr>(at.rbegin(), at.rend()));
    });
  }

  static Tensor stage(const std::string& name, const Extents& extents,
                      const std::function<Expr(const std::vector<Expr>&)>& element) {
    const std::vector<Halide::Var> vars(extents.size());
    const Halide::Func function(name);
    function(vars) = element({vars.rbegin(), vars.rend()});
    return {function, extents};
  }

  static Expr sum_over_square(int side, const std::function<Expr(const Expr&, const Expr&)>& term) {
    const Halide::RDom square(0, side, 0, side);
    return Halide::sum(term(square.y, square.x));
  }

  template <class T>
  static Expr as(const Expr& value) {
    return Halide::cast<T>(value);
  }
  static Expr as_index(const Expr& value) { return Halide::cast<int>(value); }

 private:
  Problem& problem_;
  std::size_t inputs_ = 0;
};

using HalidePipeline = InHalide::Tensor (Definitions<InHalide>::*)();

Run prepare(HalidePipeline pipeline, const std::string& autoscheduler, Problem& problem) {
  InHalide language(problem);
  Definitions definitions(language, problem);
  InHalide::Tensor result = (definitions.*pipeline)();
  const Extents extents(result.extents.rbegin(), result.extents.rend());
  Halide::Region estimates;
  for (const int extent : extents) {
    estimates.emplace_back(0, extent);
  }
  result.function.set_estimates(estimates);
  Halide::Pipeline(result.function)
      .apply_autoscheduler(halide_target(), {autoscheduler, {{"parallelism", "1"}}});
  return compile_with_halide(result.function,
                             Halide::Buffer<>(result.function.type(), problem.out(), extents));
}

}  // namespace

void enter_halide() {
  note_version("halide", halide_version());
  setenv("HL_NUM_THREADS", "1", 1);  // NOLINT(concurrency-mt-unsafe): no thread has started.
  Halide::load_plugin(WEFT_HALIDE_PLUGINS "/libautoschedule_adams2019.so");
  Halide::load_plugin(WEFT_HALIDE_PLUGINS "/libautoschedule_mullapudi2016.so");
  for_each_pipeline<InHalide>([](const std::string& name, HalidePipeline pipeline) {
    for (const std::string autoscheduler : {"Adams2019", "Mullapudi2016"}) {
      // On these, its search runs for many minutes or takes all memory.
      if (autoscheduler == "Adams2019" &&
          (name == "local_laplacian" || name == "non_local_means")) {
        continue;
      }
      enter(name, autoscheduler, [=](Problem& problem, int /*threads*/) {
        return prepare(pipeline, autoscheduler, problem);
      });
    }
  });
}

}  // namespace contest::pipelines
