// The graph layer's types are values: a temporary lends nothing, and threads can share copies.
#include <future>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;

namespace {

template <class T>
T temporary();

template <class... Results>
constexpr bool are_owned = ((!std::is_reference_v<Results>) && ...);

static_assert(
    are_owned<
        decltype(temporary<graph::Value>().tensor()), decltype(temporary<graph::Value>().fields()),
        decltype(temporary<graph::Value>().constructor()),
        decltype(temporary<const graph::Value>()[0]), decltype(temporary<graph::Tensor>().type()),
        decltype(temporary<graph::Type>().shape()), decltype(temporary<graph::Type>().fields()),
        decltype(temporary<graph::Expr>().checked_type()),
        decltype(temporary<graph::Expr>().children()),
        decltype(temporary<graph::Expr>().attribute("")),
        decltype(temporary<graph::Attribute>().items()),
        decltype(temporary<graph::Definition>().function()),
        decltype(temporary<graph::Module>().function()),
        decltype(temporary<graph::Module>().types()),
        decltype(temporary<graph::Executable>().report()),
        decltype(temporary<graph::SourceError>().message())>);
static_assert(
    std::is_same_v<decltype(temporary<graph::Expr>().arguments()), std::vector<graph::Expr>>);

// Each takes `T&`, or `T` for a temporary.
template <class T>
concept Lends = requires { std::declval<T>().view(); } || requires { std::declval<T>().begin(); } ||
                requires { std::declval<T>().template elements<float>().data(); };
template <class T>
concept GivesSpan = std::is_convertible_v<decltype(std::declval<T>().template elements<float>()),
                                          std::span<const float>>;

static_assert(Lends<graph::Tensor&> && !Lends<graph::Tensor>);
static_assert(Lends<graph::Module&> && !Lends<graph::Module>);
static_assert(GivesSpan<const graph::Tensor&> && !GivesSpan<graph::Tensor>);

}  // namespace

TEST_CASE("a loop over part of a temporary keeps that part alive") {
  const graph::Executable net = build_checked(
      graph::parse("def @main(%x: Tensor[(n), float32]) { (-%x, Cons(%x + 1f, Nil)) }"));
  const std::vector<float> x(100, 2);
  const auto total_of = [&](auto&& elements) {
    net(counting({100}, 50));  // It would take over any memory that had been freed.
    float total = 0;
    for (const float each : elements) {
      total += each;
    }
    return total;
  };
  const auto& first = net(view(x))[0].tensor().elements<float>();
  CHECK(total_of(first) == -200);
  const auto& listed = graph::list_elements(net(view(x))[1])[0].tensor().elements<float>();
  CHECK(total_of(listed) == 300);

  std::string seen;
  for (const graph::Extent& extent : net(view(x))[0].tensor().type().shape()) {
    seen += to_string(extent);
  }
  for (const graph::Expr& each : graph::parse("add(1, 2)").function().body().arguments()) {
    seen += to_string(each.tensor());
  }
  CHECK(seen == "10012");
}

TEST_CASE("threads transform, print and run their own copies of one graph") {
  const graph::Module module = graph::bind_parameters(
      graph::parse(R"(def @main(%x: Tensor[(n, 3), float32], %w: Tensor[(2, 3), float32]) {
        @foldl(add, 0f, @map(fn (%y) { sum(nn.dense(%y, -%w)) }, Cons(%x, Cons(%x * 2f, Nil)))) })"),
      {{"w", counting({2, 3})}});
  const graph::Value x = counting({2, 3});
  const graph::Executable shared = build_checked(module);
  const auto work = [module, x, shared] {
    const graph::Module changed = graph::Defunctionalization()(graph::FoldConstant()(module));
    return to_string(graph::tuple_value({graph::evaluate(graph::parse(to_string(changed)), x),
                                         build_checked(changed)(x), shared(x)}));
  };
  std::vector<std::future<std::string>> results(3);
  for (std::future<std::string>& each : results) {
    each = std::async(std::launch::async, work);
  }
  for (std::future<std::string>& each : results) {
    CHECK(each.get() == "(-249f, -249f, -249f)");
  }
}
