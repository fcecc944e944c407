// Text means what it means in TVM 0.19, and that of Weft's first release can be upgraded.
#include <filesystem>
#include <fstream>
#include <iterator>
#include <limits>
#include <string>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;

namespace {

/// `%x` is an image of one row and one channel.
std::string of_row(const std::string& body) {
  return "def @main(%x: Tensor[(1, 1, n), float32]) {" + body + '}';
}

graph::Tensor row(const std::vector<float>& elements) {
  return {elements, {1, 1, std::ssize(elements)}};
}

std::string saved_text(const std::string& name) {
  std::ifstream file(std::filesystem::path(WEFT_TEST_DIR) / "graph" / "version1" / name);
  REQUIRE(file);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

TEST_CASE("one pattern or type in parentheses is a tuple, and one expression is not") {
  CHECK(run("match ((7,)) { (%x) => %x }") == "7");
  CHECK(run("match (((7,),)) { ((%x)) => %x }") == "7");
  CHECK(run("match (Some((7,))) { Some((%x)) => %x, None => 0 }") == "7");
  CHECK(run("let %t: (int32) = (7,); (%t.0)") == "7");
  CHECK(type_of("fn (%t: (int32)) -> (int32) { %t }((7,))") == "(int32,)");
  CHECK_THROWS_AS(typed("let %t: (int32) = 7; %t"), graph::SourceError);
  CHECK_THROWS_AS(typed("match (7) { (%x) => %x }"), graph::SourceError);
  CHECK(run("split(stack((1, 2)), indices_or_sections=(2))") == "([1], [2])");
  CHECK(run("split(stack((1, 2)), indices_or_sections=(2,))") == "([1, 2], [])");
}

TEST_CASE("a window of nothing but padding gives what Relay gives") {
  constexpr float lowest = std::numeric_limits<float>::lowest();
  const auto pooled = [](const std::string& name, const std::string& more = "") {
    return run_both(of_row(name + "(%x, pool_size=2, strides=2, padding=[2, 0]" + more + ')'),
                    {row({1, 1})});
  };
  CHECK(pooled("nn.avg_pool1d") == "[[[0f, 1f]]]");
  CHECK(pooled("nn.avg_pool1d", ", count_include_pad=True") == "[[[0f, 1f]]]");
  CHECK(pooled("nn.max_pool1d") == to_string(row({lowest, 1})));
  CHECK(pooled("nn.max_pool1d", ", convention=\"onnx\"") == "[[[-inff, 1f]]]");
  CHECK(run_both(of_row(R"(%0 = cast(expand_dims(%x, axis=0), dtype="float16");
    cast(nn.max_pool2d(%0, pool_size=1, padding=[1, 0, 0, 0]), dtype="int32"))"),
                 {row({1})}) == "[[[[-65504], [1]]]]");
}

TEST_CASE("ceil_mode has Relay's rule, and that of ONNX and PyTorch") {
  const auto pooled = [](const std::string& name, const std::string& more) {
    return run_both(of_row(name + "(%x, strides=2, padding=[1, 1], ceil_mode=True, " + more + ')'),
                    {row({1, 2, 6})});
  };
  CHECK(pooled("nn.max_pool1d", "pool_size=2") ==
        to_string(row({1, 6, std::numeric_limits<float>::lowest()})));
  CHECK(pooled("nn.max_pool1d", "pool_size=2, convention=\"onnx\"") == "[[[1f, 6f]]]");
  CHECK(pooled("nn.avg_pool1d", "pool_size=2") == "[[[1f, 4f, 0f]]]");
  CHECK(pooled("nn.avg_pool1d", "pool_size=2, convention=\"onnx\"") == "[[[1f, 4f]]]");
  // The last window has two elements, one of padding, and one place that is neither.
  CHECK(run_both(of_row("nn.avg_pool1d(%x, pool_size=4, strides=2, padding=[1, 1], ceil_mode=True, "
                        "count_include_pad=True)"),
                 {row({1, 2, 7})}) == "[[[2.5f, 3f]]]");
  CHECK_THROWS_WITH(typed(of_row("nn.max_pool1d(%x, pool_size=2, convention=\"caffe\")")),
                    says("the convention is relay or onnx"));
}

TEST_CASE("the gradient of a padded maximum goes to the image, however low that is") {
  for (const float element :
       {-std::numeric_limits<float>::infinity(), std::numeric_limits<float>::lowest()}) {
    for (const std::string convention : {"relay", "onnx"}) {
      const graph::Module module = graph::Gradient()(
          graph::parse(of_row("nn.max_pool1d(%x, pool_size=2, strides=2, padding=1, convention=\"" +
                              convention + "\")")));
      const graph::Tensor image = row({element, element, element, element});
      CHECK(graph::evaluate(module, image)[1][0] == row({1, 1, 0, 1}));
      CHECK(build_checked(module)(image)[1][0] == row({1, 1, 0, 1}));
    }
  }
}

TEST_CASE("lists that are empty, short or left out mean what they do in Relay") {
  const auto [body, value] = GENERATE(table<std::string, std::string>({
      {"(sum(%x, axis=[]), argmax(%x, axis=[]), max(%x, axis=[], keepdims=True))",
       "(6f, 2, [[[3f]]])"},
      {"variance(%x, mean(%x, axis=[], keepdims=True), axis=[], unbiased=True)", "1f"},
      {"sum(%x, axis=[], noop_with_empty_axes=True)", "[[[1f, 2f, 3f]]]"},
      {"squeeze(%x, axis=[])", "[[[1f, 2f, 3f]]]"},
      {"strided_slice(%x, begin=[0], end=[1], strides=[1, 1, 2])", "[[[1f, 3f]]]"},
      {"strided_slice(%x, begin=[0, 0, 1], end=[1])", "[[[2f, 3f]]]"},
      {"nn.adaptive_avg_pool2d(expand_dims(%x, axis=0))", "[[[[1f, 2f, 3f]]]]"},
  }));
  CHECK(run_both(of_row(body), {row({1, 2, 3})}) == value);
}

TEST_CASE("an attribute with two defaults is always printed, and text must have it") {
  const graph::Expr x = graph::var("x", graph::tensor_type<float>({1, 2, 2}));
  const graph::Module module(graph::op("nn.leaky_relu", {graph::op("nn.batch_matmul", {x, x})}));
  CHECK_THAT(to_string(module), says("transpose_b=True") && says("alpha=0.01"));
  check_round_trip(module);
  check_round_trip(graph::Gradient()(module));
  for (const char* body : {"nn.leaky_relu(%x)", "nn.leaky_relu(%x, alpha=None)", "nn.leaky_relu",
                           "gradient(%x, %x, gradient_of=\"nn.leaky_relu\")"}) {
    CHECK_THROWS_WITH(graph::parse(of_row(body)),
                      says("alpha=0.25") && says("alpha=0.01") && says("upgrade_text"));
  }
  CHECK_THROWS_WITH(graph::parse(of_row("nn.batch_matmul(%x, %x)")),
                    says("transpose_b=False") && says("transpose_b=True"));
}

TEST_CASE("text that the first release saved keeps its values when it is upgraded") {
  // Beside each text is the value that that release gave it.
  const std::string name = GENERATE(as<std::string>{}, "defaults", "gradients");
  const std::string text = saved_text(name + ".relay");
  CHECK_THROWS_WITH(graph::parse(text), says("upgrade_text"));
  CHECK(run_both(graph::upgrade_text(text), {row({1, 2, 3})}) + '\n' == saved_text(name + ".txt"));
}

TEST_CASE("an upgrade drops the parentheses that only grouped") {
  CHECK(run(graph::upgrade_text("let %x: (int32) = 7; match ((%x,)) { (%y) => %y }")) == "(7,)");
  CHECK(run(graph::upgrade_text("split(stack((1, 2)), indices_or_sections=(2))")) ==
        "([1, 2], [])");
}
