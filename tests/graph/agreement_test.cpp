// `build` accepts what `evaluate` runs, and both refuse the same.
#include <cstddef>
#include <string>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;

namespace {

std::string of_three_vectors(const std::string& body) {
  return "def @main(%a: Tensor[(n), float32], %b: Tensor[(m), float32], %h: Tensor[(k), float32]) "
         "{" +
         body + '}';
}

std::string of_any_matrix(const std::string& body, const std::string& result = "_") {
  return "def @main(%x: Tensor[(?, ?), float32]) -> " + result + " {" + body + '}';
}

}  // namespace

TEST_CASE("symbols that only agree through a formula are built") {
  const std::vector<graph::Value> arguments{counting({1}, 1), counting({2}, 2),
                                            graph::Tensor(std::vector{10.0F, 20.0F, 30.0F}, {3})};
  const auto [body, value] = GENERATE(table<std::string, std::string>({
      {"stop_fusion(concatenate((%a, %b)) * %h) + 1f", "[11f, 41f, 91f]"},
      {"nn.pad(%b, 0, pad_width=[[1, 0]]) + %h", "[10f, 22f, 33f]"},
      {"strided_slice(%h, begin=[0], end=[9], strides=[2]) * %b", "[20f, 90f]"},
      {"reshape_like(concatenate((%b, %a)), %h)", "[2f, 3f, 1f]"},
      {"nn.dense(concatenate((%a, %b)), expand_dims(%h, axis=0))", "[140f]"},
      {"squeeze(%a, axis=[0]) + reshape(%h, newshape=[3, -1])", "[[11f], [21f], [31f]]"},
  }));
  CHECK(run_both(of_three_vectors(body), arguments) == value);
}

TEST_CASE("a skip connection joins a pooled image to another input") {
  const std::string text =
      R"(def @main(%x: Tensor[(1, 1, h, w), float32], %skip: Tensor[(1, 1, p, q), float32]) {
    %0 = nn.max_pool2d(%x, pool_size=2, strides=2);
    concatenate((stop_fusion(%0 + %skip), %0, %skip), axis=1) })";
  CHECK(run_both(text, {counting({1, 1, 2, 4}), counting({1, 1, 1, 2})}) ==
        "[[[[5f, 8f]], [[5f, 7f]], [[0f, 1f]]]]");
  check_both_refuse(text, {counting({1, 1, 2, 4}), counting({1, 1, 1, 3})}, "broadcast");
  CHECK(graph::extract_tasks(graph::parse(text)).size() ==
        static_cast<std::size_t>(build_checked(graph::parse(text)).report().kernels));
}

TEST_CASE("the open extent of a reshape is found beside an empty one") {
  const auto [codes, shape] = GENERATE(table<std::string, std::string>({
      {"[0, -1]", "[0, 6]"},
      {"[0, -1, 2]", "[0, 3, 2]"},
      {"[-3, -1]", "[0, 3]"},
      {"[-1, 0, 0]", "[0, 2, 3]"},
      {"[-1, 3]", "[0, 3]"},
      {"[0, -4, -1, 1, -2]", "[0, 2, 1, 3]"},
  }));
  for (const std::string rows : {"0", "n", "?"}) {
    CHECK(run_both(weft::detail::join({"def @main(%x: Tensor[(", rows,
                                       ", 2, 3), float32]) { shape_of(reshape(%x, newshape=", codes,
                                       ")) }"}),
                   {counting({0, 2, 3})}) == shape);
  }
}

TEST_CASE("an annotation is checked, whatever becomes of the value") {
  const std::string square = "Tensor[(5, 5), float32]";
  const std::string text = GENERATE_COPY(
      of_any_matrix("let %y: " + square + " = %x; shape_of(%y)"),
      of_any_matrix("let %y: " + square + " = %x; 1"), of_any_matrix("%x", square),
      of_any_matrix("-%x", square), of_any_matrix("(1, %x)", "(int32, " + square + ")"),
      of_any_matrix("Cons(%x, Nil)", "List[" + square + "]"),
      of_any_matrix("fn (%y: " + square + ") { 1 }(%x)"),
      of_any_matrix("let %f = fn () -> " + square + " { %x }; %f(); 1"),
      of_any_matrix("match ((%x, 1)) { (%y: " + square + ", %z) => %z }"),
      of_any_matrix("@length(@map(fn (%y: " + square + ") { 1 }, Cons(%x, Nil)))"));
  check_both_refuse(text, {counting({2, 3})}, "turned up where the types say " + square);
  run_both(text, {counting({5, 5})});
}

TEST_CASE("a symbol has one value in all the annotations of a function") {
  const std::vector<graph::Value> arguments{counting({2}), counting({3}), counting({2})};
  check_both_refuse(of_three_vectors("let %y: Tensor[(n), float32] = %b; 1"), arguments,
                    "the extents 2 and 3");
  CHECK(run_both(of_three_vectors("let %y: Tensor[(n), float32] = %h; 1"), arguments) == "1");
}

TEST_CASE("an operator that refuses its extents does so even if its result is not needed") {
  const std::string body =
      GENERATE(as<std::string>{}, "let %unused = %a + %b; 1", "(1, %a + %b).0", "shape_of(%a + %b)",
               "zeros_like(%a + %b)", "%0 = %a + %b; (if (True) { %h } else { %0 }, 1).1; %0");
  check_both_refuse(of_three_vectors(body), {counting({2}), counting({3}), counting({2})},
                    "broadcast");
}

TEST_CASE("an empty axis has no element to repeat") {
  for (const char* body : {"take(%a, 0)", "nn.pad(%a, 0, pad_width=[[1, 0]], pad_mode=\"edge\")"}) {
    check_both_refuse(of_three_vectors(body), {counting({0}), counting({1}), counting({1})},
                      "an axis is empty");
  }
}

TEST_CASE("a tensor that is known to be empty meets symbols") {
  const std::string start = "def @main(%none: Tensor[(n, 0), float32], %i: Tensor[(k), int32]) {";
  const std::vector<graph::Value> arguments{counting({0, 0}), counting<int>({0})};
  CHECK(run_both(start + "reshape_like(%none, %i) + 1f }", arguments) == "[]");
  CHECK(run_both(start + "take(%none, %i, axis=1) }", arguments) == "[]");
  CHECK(run_both(start + "take(%none, %i) }", arguments) == "[]");
  CHECK(run_both(start + "nn.pad(%none, 0, pad_width=[[0, 0], [1, 1]], pad_mode=\"edge\") }",
                 arguments) == "[]");
  const std::string first = start + "%0 = cast_like(strided_slice(%i, begin=[0], end=[1]), %none);";
  for (const char* body : {"concatenate((expand_dims(%0, axis=0), %none))", "nn.dense(%0, %none)",
                           "nn.bias_add(%none, %0)"}) {
    CHECK(run_both(first + body + '}', arguments) == "[]");
  }
  check_both_refuse(start + "take(%none, %i, axis=1) }", {counting({1, 0}), counting<int>({1})},
                    "an axis is empty");
}
