#include <string>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;
using graph::Expr;

TEST_CASE("a graph of 10,000 operators goes through every pass") {
  // Each node is used twice, so a walk that forgot one would never end.
  Expr x = graph::var("x", graph::tensor_type<int>({2}));
  for (int i = 0; i < 5000; ++i) {
    x = graph::op("maximum", {x, x + 1});
  }
  graph::Module module(x);
  for (const char* name :
       {"AnnotateSpans", "ToANormalForm", "EliminateCommonSubexpr", "DeadCodeElimination",
        "FoldConstant", "Defunctionalization", "ToGraphNormalForm", "SplitArgs"}) {
    module = graph::run_pass(name, module);
  }
  CHECK(structural_equal(module, graph::InferType()(graph::Module(x))));
  CHECK(graph::evaluate(module, counting<int>({2})) == counting<int>({2}, 5000));
  CHECK(build_checked(module)(counting<int>({2})) == counting<int>({2}, 5000));
}

TEST_CASE("a list of 100,000 elements is mapped, printed and freed") {
  std::vector<graph::Value> elements(100'000, 1);
  const graph::Value mapped =
      graph::evaluate(graph::parse("def @main(%l: List[int32]) { @map(negative, %l) }"),
                      graph::list_value(elements));
  elements.assign(elements.size(), -1);
  CHECK(mapped == graph::list_value(elements));
  CHECK(to_string(mapped).size() == elements.size() * std::string("Cons(-1, )").size() + 3);
}

TEST_CASE("blocks nest as deep as the limit says, in text too") {
  const Expr c = graph::var("c", graph::tensor_type<bool>());
  Expr x = 1;
  for (int i = 0; i < 255; ++i) {
    x = graph::if_else(c, x + 1, 0);
  }
  const graph::Module module =
      graph::Defunctionalization()(graph::AnnotateSpans()(graph::Module(x)));
  CHECK(build_checked(module)(true).scalar<int>() == 256);
  CHECK_THROWS_WITH(graph::InferType()(graph::Module(graph::if_else(c, x, 0))),
                    says("nested more than 256 deep"));
}

TEST_CASE("past the other limits comes a refusal") {
  Expr deep = 1;
  Expr wide = 1;
  for (int i = 0; i < 300; ++i) {
    deep = graph::tuple({deep});
    wide = graph::tuple({wide, wide});
  }
  CHECK_THROWS_WITH(graph::InferType()(graph::Module(deep)),
                    says("a type is nested more than 256 deep"));
  CHECK_THROWS_WITH(graph::InferType()(graph::Module(wide)),
                    says("a type has more than 65536 parts"));
}
