// Tensors that can be read past their edges.
#pragma once

#include <concepts>
#include <cstddef>

#include <weft/dsl/tensor.hpp>
#include <weft/te/border.hpp>

namespace weft {
namespace detail {

template <class Read, class Fill>
struct BorderNode {
  using value_type = typename Read::value_type;

  Read read;
  Fill fill;
  Border border;

  constexpr Hash hash() const {
    return mix(mix(read.hash(), fill.hash()), static_cast<Hash>(border));
  }

  constexpr ExprId reflect(Reflection& into) const {
    const ExprId load = read.reflect(into);
    return with_border(into.graph.program, load, border, fill.reflect(into));
  }
};

/// Its name and shape are those of its tensor.
template <AnyTensor Tensor, class Fill>
class Bordered {
 public:
  using value_type = typename Tensor::value_type;
  static constexpr std::size_t rank = Tensor::rank;

  constexpr Bordered(const Tensor& tensor, Border border, const Fill& fill)
      : tensor_(tensor), border_(border), fill_(fill) {}

  constexpr Name name() const { return tensor_.name(); }
  constexpr auto shape() const { return tensor_.shape(); }

  template <std::size_t Dimension>
    requires(Dimension < rank)
  constexpr auto extent() const {
    return tensor_.template extent<Dimension>();
  }

  template <Operable... Indices>
  constexpr auto operator()(const Indices&... indices) const {
    using Node = BorderNode<decltype(tensor_(indices...).node), Fill>;
    return TypedExpr<Node>{{tensor_(indices...).node, fill_, border_}};
  }

 private:
  Tensor tensor_;
  Border border_;
  Fill fill_;
};

}  // namespace detail

/// `tensor` with a boundary condition, so that it can be read at any indices. It adds no stage:
/// each read applies the condition, and loop partitioning removes that from the interior. `fill` is
/// the value outside for `Border::constant`.
template <AnyTensor Tensor, detail::Operable Fill = typename Tensor::value_type>
constexpr auto with_border(const Tensor& tensor, Border border, const Fill& fill = {}) {
  using T = typename Tensor::value_type;
  static_assert(!Expression<Fill> || std::same_as<detail::ValueOf<Fill>, T>,
                "weft: the value of a border must have the type of its tensor; convert it with "
                "cast<T>(x)");
  return detail::Bordered(tensor, border, detail::node_of<T>(fill));
}

}  // namespace weft
