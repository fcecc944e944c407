#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graph/programs.hpp"

using namespace weft;
using namespace programs;

namespace {

/// `%m` is [[1, 2, 3], [4, 5, 6]], `%v` is [-1, 0, 1], and `%i` is an image of 3 by 3 that counts
/// from 1.
const std::vector<std::pair<std::string, std::string>> cases{
    {"(%v + %m, %v - 1f, %v * %v, %v / 2f, -%v, copy(%v))",
     "([[0, 2, 4], [3, 5, 7]], [-2, -1, 0], [1, 0, 1], [-0.5, 0, 0.5], [1, -0, -1], [-1, 0, 1])"},
    {"(mod(-7, 2), floor_mod(-7, 2), floor_divide(-7, 2), -7 / 2, mod(-7f, 2f), floor_mod(-7f, "
     "2f), power(2f, 3f))",
     "(-1, 1, -4, -3, -1, 1, 8)"},
    {"(maximum(%v, 0f), minimum(%v, 0f), sign(%v * 3f), abs(-2), clip(%v, a_min=-0.5f, "
     "a_max=inff))",
     "([0, 0, 1], [-1, 0, 0], [-1, 0, 1], 2, [-0.5, 0, 1])"},
    {"(1 < 2, 2 <= 1, 1 > 2, 1 >= 1, 1 == 1, 1 != 1, where(%v, 5, 6))",
     "(True, False, False, True, True, False, [5, 6, 5])"},
    {"(logical_and(True, False), logical_or(True, False), logical_xor(True, True), "
     "logical_not(False))",
     "(False, True, False, True)"},
    {"(bitwise_and(6, 3), bitwise_or(6, 3), bitwise_xor(6, 3), bitwise_not(6), left_shift(6, 1), "
     "right_shift(-6, 1))",
     "(2, 7, 5, -7, 12, -3)"},
    {"(floor(1.5), ceil(1.5), trunc(-1.5), round(2.5), isnan(nanf), isinf(1f), isfinite(1f))",
     "(1, 2, -1, 3, True, False, True)"},
    {"round(stack((exp(1f), log(2f), log2(3f), log10(2f), sqrt(2f), rsqrt(2f), erf(1f), "
     "sigmoid(1f))) * 100f)",
     "[272, 69, 158, 30, 141, 71, 84, 73]"},
    {"round(stack((sin(1f), cos(1f), tan(1f), atan(1f), sinh(1f), cosh(1f), tanh(1f), nn.gelu(2f), "
     "nn.silu(2f))) * 100f)",
     "[84, 54, 156, 79, 118, 154, 76, 195, 176]"},
    {R"((nn.relu(%v), nn.leaky_relu(%v, alpha=0.5), cast(%v, dtype="bool"), cast_like(2.5, 1), nn.dropout(%v).0))",
     "([0, 0, 1], [-0.5, 0, 1], [True, False, True], 2, [-1, 0, 1])"},
    {R"((zeros(shape=[2]), ones(shape=[], dtype="int32"), full(2, shape=[1]), zeros_like(%v), ones_like(%v), full_like(%v, 3)))",
     "([0, 0], 1, [2], [0, 0, 0], [1, 1, 1], [3, 3, 3])"},
    {"(reshape(%m, newshape=[-1, 2]), reshape_like(%i, reshape(%i, newshape=[-3, -4, 1, -1, -2])), "
     "reshape(%v, newshape=[0, 1]))",
     "([[1, 2], [3, 4], [5, 6]], [[[[1, 2, 3], [4, 5, 6], [7, 8, 9]]]], [[-1], [0], [1]])"},
    {"(shape_of(squeeze(%i)), shape_of(squeeze(%i, axis=[1])), expand_dims(%v, axis=-1), "
     "shape_of(nn.batch_flatten(%i)))",
     "([3, 3], [1, 3, 3], [[-1], [0], [1]], [1, 9])"},
    {"(transpose(%m), broadcast_to(1, shape=[2]), broadcast_to_like(%v, %m), stop_fusion(%v))",
     "([[1, 4], [2, 5], [3, 6]], [1, 1], [[-1, 0, 1], [-1, 0, 1]], [-1, 0, 1])"},
    {"(concatenate((%m, %m), axis=-1), stack((%v, -%v), axis=1))",
     "([[1, 2, 3, 1, 2, 3], [4, 5, 6, 4, 5, 6]], [[-1, 1], [0, -0], [1, -1]])"},
    {"(split(%m, indices_or_sections=2), split(%m, indices_or_sections=[1], axis=1).1)",
     "(([[1, 2, 3]], [[4, 5, 6]]), [[2, 3], [5, 6]])"},
    {R"((strided_slice(%m, begin=[-1, 9], end=[9, -9], strides=[1, -2]), strided_slice(%m, begin=[1], end=[1], axes=[1], slice_mode="size")))",
     "([[6, 4]], [[2], [5]])"},
    {"(take(%m, 4), take(%m, stack((2, 0, 7)), axis=1))", "(5, [[3, 1, 3], [6, 4, 6]])"},
    {R"((nn.pad(%v, 7, pad_width=[[1, 0]]), nn.pad(%v, 0, pad_width=[[2, 1]], pad_mode="reflect"), nn.pad(%v, 0, pad_width=[[0, 1]], pad_mode="edge")))",
     "([7, -1, 0, 1], [1, 0, -1, 0, 1, 0], [-1, 0, 1, 1])"},
    {"(sum(%m), prod(%m, axis=0), max(%m, axis=[0], exclude=True), min(%m, axis=-1, "
     "keepdims=True), mean(%m), sum(%v, axis=[]))",
     "(21, [4, 10, 18], [3, 6], [[1], [4]], 3.5, 0)"},
    {"(any(%v > 0f), all(%v > 0f), argmax(%m), argmin(-%m, axis=0, keepdims=True), cumsum(%m), "
     "sum(stack((100i8, 100i8))))",
     "(True, False, 5, [[1, 1, 1]], [1, 3, 6, 10, 15, 21], -56i8)"},
    {"variance(%m, mean(%m, axis=1, keepdims=True), axis=1, unbiased=True)", "[1, 1]"},
    {"round(stack((nn.softmax(%v), nn.log_softmax(%v))) * 100f)",
     "[[9, 24, 67], [-241, -141, -41]]"},
    {"round(nn.layer_norm(transpose(%m), %v, %v, axis=0, center=False) * 100f)",
     "[[122, 122], [0, 0], [122, 122]]"},
    {"nn.batch_norm(%m, %v, %v, %v, ones_like(%v) * 3f, epsilon=1f).0",
     "[[-2, 0, 2], [-3.5, 0, 3.5]]"},
    {"(nn.dense(%v, %m, units=2), nn.matmul(%m, %m, transpose_b=True), nn.bias_add(%m, %v))",
     "([2, 2], [[14, 32], [32, 77]], [[0, 2, 4], [3, 5, 7]])"},
    {R"(%0 = cast(expand_dims(%m * 20f, axis=0), dtype="int8"); nn.batch_matmul(%0, %0, transpose_b=True, out_dtype="int32"))",
     "[[[5600, 12800], [12800, 30800]]]"},
    {"nn.conv2d(%i, %i, padding=[1, 0, 0, 1], channels=1, kernel_size=[3, 3])",
     "[[[[154, 106], [285, 186]]]]"},
    {R"(%0 = transpose(%i, axes=[0, 2, 3, 1]); nn.conv2d(%0, %i, data_layout="NHWC", kernel_layout="OIWH"))",
     "[[[[261]]]]"},
    {"(nn.conv1d(expand_dims(%m, axis=0), reshape(%m, newshape=[2, 1, 3]), groups=2), %0 = "
     "expand_dims(%i, axis=0); nn.conv3d(%0, %0))",
     "([[[14], [77]]], [[[[[285]]]]])"},
    {"(nn.max_pool2d(%i, pool_size=[2, 2], strides=2, ceil_mode=True), nn.avg_pool2d(%i, "
     "pool_size=2, strides=3, padding=1))",
     "([[[[5, 6], [8, 9]]]], [[[[1, 3], [7, 9]]]])"},
    {"%0 = expand_dims(%m, axis=0); (nn.max_pool1d(%0, pool_size=2, dilation=2), nn.avg_pool1d(%0, "
     "pool_size=4, padding=[1, 0], count_include_pad=True))",
     "([[[3], [6]]], [[[1.5], [3.75]]])"},
    {"%0 = expand_dims(%i, axis=0); (nn.max_pool3d(%0, pool_size=[1, 3, 3]), nn.avg_pool3d(%0, "
     "pool_size=[1, 3, 3]))",
     "([[[[[9]]]]], [[[[[5]]]]])"},
    {"nn.max_pool2d(%i, pool_size=2, strides=2, padding=1, ceil_mode=True, convention=\"onnx\")",
     "[[[[1, 3], [7, 9]]]]"},
    {"clip(9007199254740995i64, a_min=0, a_max=9007199254740993)", "9007199254740993i64"},
    {"%0 = broadcast_to(%i, shape=[4, 2, 3, 3]); sum(nn.conv2d(%0, broadcast_to(%i, shape=[8, 2, "
     "3, 3])))",
     "18240"},
    {"(nn.global_avg_pool2d(%i), nn.global_max_pool2d(%i), nn.adaptive_avg_pool2d(%i, "
     "output_size=[1, 1]))",
     "([[[[5]]]], [[[[9]]]], [[[[5]]]])"},
};

graph::Module module_for(const std::string& body, const std::string& three = "3") {
  return graph::parse("def @main(%m: Tensor[(2, " + three + "), float32], %v: Tensor[(" + three +
                      "), float32], %i: Tensor[(1, 1, 3, 3), float32]) {" + body + '}');
}

std::string without_suffixes(const graph::Value& value) {
  std::string text = to_string(value);
  std::erase(text, 'f');
  return text;
}

}  // namespace

TEST_CASE("each operator gives its values, evaluated and built") {
  const std::vector<graph::Value> arguments{counting({2, 3}, 1), counting({3}, -1),
                                            counting({1, 1, 3, 3}, 1)};
  std::set<std::string> tested{"stop_fusion",   "builtin.combine", "builtin.split", "custom.call",
                               "custom.facade", "gradient"};  // These have tests of their own.
  const PassContext unfolded({.disabled_passes = {"FoldConstant"}});
  for (const auto& [text, value] : cases) {
    INFO(text);
    const graph::Module module = module_for(text);
    CHECK(without_suffixes(graph::evaluate(module, arguments)) == value);
    CHECK(without_suffixes(build_checked(module).call(arguments)) == value);
    CHECK(without_suffixes(build_checked(module_for(text, "n")).call(arguments)) == value);
    check_round_trip(module);
    graph::visit(module.function(), [&](const graph::Expr& expr) {
      if (expr.kind() == graph::ExprKind::operator_call) {
        tested.insert(expr.name());
      }
    });
  }
  CHECK(std::vector(tested.begin(), tested.end()) == graph::list_operators());
}

TEST_CASE("an operator refuses what it cannot do") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"reshape(%m, newshape=[4, -1])", "must be equal, but are 6 and 4"},
      {"reshape(%m)", "give the attribute newshape"},
      {"sum(%m, axis=2)", "there is no axis 2 among 2"},
      {"squeeze(%m, axis=[0])", "must be equal, but are 2 and 1"},
      {"concatenate(%m)", "it takes a tuple"},
      {"exp(1)", "exp(int32)"},
      {"cast(1, dtype=\"float128\")", "is no element type"},
      {"take(%m, 1, mode=\"wrap\")", "the mode wrap is not supported"},
      {"nn.conv2d(%i, %i, data_layout=\"NCHW8c\")", "the layout NCHW8c is not supported"},
      {"nn.conv2d(%i, %i, channels=2)", "must be equal, but are 1 and 2"},
      {"zeros(shape=[1000000000, 1000000000])", "more than 2^48 elements"},
  }));
  CHECK_THROWS_WITH(graph::InferType()(module_for(text)), says(message));
}
