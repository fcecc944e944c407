// The gradient of one tensor with respect to another, as an operator.
#pragma once

#include <weft/autodiff/gradient.hpp>
#include <weft/ops/apply.hpp>

namespace weft {
namespace detail::operators {

/// The gradient, with elements of `type`. `head` is the gradient of `output`, and may be `float`
/// where `output` has 16-bit floats.
constexpr Tensor gradient_as(Type type, const Expansion& op, const Tensor& output,
                             const Tensor& input, const Tensor& head) {
  const bool has_adjoint_type = head.type() == autodiff::adjoint_type(output.type());
  bool fits = op.check_floats(output) && op.check_floats(input) &&
              (has_adjoint_type || op.check_same_type(output, head)) &&
              op.check_rank(head, rank_of(output), rank_of(output));
  for (int i = 0; fits && i < rank_of(head); ++i) {
    fits = op.require_equal(output.shape()[i], head.shape()[i],
                            {"the extents of ", output.name().view(), " and ", head.name().view()});
  }
  if (!fits) {
    return input;
  }
  Graph& graph = Untyped::graph_of_tensor(output);
  autodiff::Differentiation differentiation(graph, buffer_of(graph, output),
                                            buffer_of(graph, head));
  return op.tensor(StageOf{differentiation.run(op.name_for(""), buffer_of(graph, input), type)});
}

constexpr Tensor define_gradient(const Expansion& op, const Tensor& output, const Tensor& input,
                                 const Tensor& head) {
  return gradient_as(input.type(), op, output, input, head);
}

constexpr Tensor define_gradient_of_sum(const Expansion& op, const Tensor& output,
                                        const Tensor& input) {
  const auto one = [&](const Values& /*at*/) { return cast(output.type(), op.index(1)); };
  return define_gradient(op, output, input, op.inlined(".ones", output.shape(), one));
}

}  // namespace detail::operators

namespace ops {

/// In the shape of `input`: the sum, over the elements of `output`, of `head` there times their
/// derivative. `input` may be any tensor that `output` is made from.
template <Input Output, Input X, Input Head>
constexpr auto gradient(const Output& output, const X& input, const Head& head) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("gradient", define_gradient, output, input, head);
}

/// The gradient of the sum of all elements of `output`.
template <Input Output, Input X>
constexpr auto gradient(const Output& output, const X& input) {
  using namespace detail::operators;
  return make_operator<ElementOf<X>, rank_v<X>>("gradient", define_gradient_of_sum, output, input);
}

}  // namespace ops
}  // namespace weft
