// The pipelines in Weft: with `auto_schedule` as our entry, and with no schedule as the reference.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "entries.hpp"
#include "pipelines/definitions.hpp"

namespace contest::pipelines {
namespace {

using weft::List;
namespace te = weft::te;

class InWeft {
 public:
  using Expr = te::Value;

  struct Tensor {
    te::Tensor tensor;
    Extents extents;

    Expr operator()(const std::vector<Expr>& at) const { return tensor(List<Expr>(at)); }
    Expr operator()(const auto&... at) const { return tensor(at...); }
  };

  InWeft(weft::Schedule& s, Problem& problem) : s_(s), problem_(problem) {}

  std::vector<weft::AnyArgument> arguments;

  template <class T>
  Tensor input(const std::string& name, const Extents& extents) {
    inputs_.push_back(s_.builder().placeholder(name, weft::data_type<T>, shape_of(extents)));
    add_argument(weft::data_type<T>, input_data<T>(problem_, arguments.size(), extents), extents);
    return {inputs_.back(), extents};
  }

  Tensor stage(const std::string& name, const Extents& extents,
               const std::function<Expr(const std::vector<Expr>&)>& element) const {
    return {
        s_.builder().compute(name, shape_of(extents),
                             [&](const List<Expr>& at) { return element({at.begin(), at.end()}); }),
        extents};
  }

  Expr sum_over_square(int side, const std::function<Expr(const Expr&, const Expr&)>& term) const {
    const auto y = s_.builder().reduce_axis("dy", side);
    const auto x = s_.builder().reduce_axis("dx", side);
    return sum(term(y, x), y, x);
  }

  template <class T>
  static Expr as(const Expr& value) {
    return cast(weft::data_type<T>, value);
  }
  static Expr as_index(const Expr& value) { return cast(weft::DataType::index, value); }

  void finish(const Tensor& result) {
    std::size_t bytes = weft::element_size(result.tensor.type());
    for (const int extent : result.extents) {
      bytes *= static_cast<std::size_t>(extent);
    }
    if (problem_.result.bytes() == 0) {
      problem_.result = Block(bytes);
    }
    add_argument(result.tensor.type(), problem_.out(), result.extents);
    s_.args(inputs_[0], result.tensor);
  }

 private:
  List<Expr> shape_of(const Extents& extents) const {
    List<Expr> shape;
    for (const int extent : extents) {
      shape.push_back(s_.builder().constant(weft::DataType::index, extent));
    }
    return shape;
  }

  void add_argument(weft::DataType type, void* data, const Extents& extents) {
    arguments.emplace_back(
        weft::view(type, data, std::vector<std::int64_t>(extents.begin(), extents.end())));
  }

  weft::Schedule& s_;
  Problem& problem_;
  std::vector<te::Tensor> inputs_;
};

using Pipeline = InWeft::Tensor (Definitions<InWeft>::*)();

struct Built {
  weft::RuntimeKernel kernel;
  std::vector<weft::AnyArgument> arguments;
};

Built build(Pipeline pipeline, Problem& problem, bool is_scheduled) {
  Built built;
  const auto plan = [&](weft::Schedule& s) {
    InWeft language(s, problem);
    Definitions definitions(language, problem);
    language.finish((definitions.*pipeline)());
    built.arguments = language.arguments;
    if (is_scheduled) {
      auto_schedule(s);
    }
  };
  built.kernel = weft::jit(plan, jit_target(), jit_options()).with(weft::serial);
  return built;
}

/// Floats may differ by their rounding, and bytes from the curve's `pow` by one.
bool agree(weft::DataType type, Block& expected, Block& got) {
  if (type == weft::DataType::float32) {
    return std::equal(
        got.data(), got.data() + (got.bytes() / sizeof(float)), expected.data(),
        [](float a, float b) { return std::abs(a - b) <= 2e-3F * (10 + std::abs(b)); });
  }
  const int slack = type == weft::DataType::uint8 ? 1 : 0;
  const auto* first = got.data<std::uint8_t>();
  return std::equal(first, first + got.bytes(), expected.data<std::uint8_t>(),
                    [=](int a, int b) { return std::abs(a - b) <= slack; });
}

void fill(Pipeline pipeline, Problem& problem) {
  const Built plain = build(pipeline, problem, false);
  plain.kernel.call(plain.arguments);
  problem.reset = [](Problem& own) { std::memset(own.out(), 0x7f, own.result.bytes()); };
  problem.is_right = [type = plain.kernel.parameters().back().type, expected = problem.result](
                         Problem& own) mutable { return agree(type, expected, own.result); };
}

}  // namespace

void enter_weft() {
  for_each_pipeline<InWeft>([](const std::string& name, Pipeline pipeline) {
    enter(name, "weft_auto", [=](Problem& problem, int /*threads*/) -> Run {
      return [built = build(pipeline, problem, true)] { built.kernel.call(built.arguments); };
    });
  });
}

}  // namespace contest::pipelines

const std::vector<contest::Workload>& contest::workloads() {
  using namespace pipelines;
  static const std::vector<Workload> all = [] {
    std::vector<Workload> list;
    for_each_pipeline<InWeft>([&](const std::string& name, Pipeline pipeline) {
      list.push_back(
          {name, {{768, 1280}}, [=](Problem& problem) { fill(pipeline, problem); }, {1}});
    });
    return list;
  }();
  return all;
}
