// Matrix multiplication: `matmul`, with or without a bias, and BLAS's `gemm`.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/isa/instructions.hpp>
#include <weft/ops/apply.hpp>
#include <weft/target/target.hpp>

namespace weft {
namespace ops {

struct MatmulOptions {
  bool transpose_a = false;  ///< Swaps the last two dimensions.
  bool transpose_b = false;
};

}  // namespace ops

namespace detail::operators {

template <>
constexpr Name spell(const ops::MatmulOptions& given) {
  if (given.transpose_a) {
    return given.transpose_b ? Name("transpose_a, transpose_b") : Name("transpose_a");
  }
  return given.transpose_b ? Name("transpose_b") : Name();
}

constexpr bool is_narrow_integer(Type type) { return is_integer(type) && size_of(type) < 4; }

/// The accumulator type. Narrow integers of either signedness accumulate in int32.
constexpr Type product_type(Type type) {
  return is_narrow_integer(type) ? Type::int32 : accumulator_for(type);
}

/// The type in which an operand is packed. Tensor cores take 16-bit floats as they are.
constexpr Type factor_type(const Target& target, Type type) {
  return target.is_gpu() && is_half(type) ? type : product_type(type);
}

template <class X>
using ProductOf =
    std::conditional_t<is_narrow_integer(type_of<ElementOf<X>>), std::int32_t, ElementOf<X>>;

constexpr bool check_factors(const Expansion& op, const Tensor& a, const Tensor& b) {
  return op.check_numbers(a) &&
         ((is_narrow_integer(a.type()) && is_narrow_integer(b.type())) || op.check_same_type(a, b));
}

/// Whether `addend` can be added to a product of `a` with this shape.
constexpr bool check_addend(const Expansion& op, const Tensor& addend, const Tensor& a,
                            const Values& shape) {
  const Type type = is_half(a.type()) ? a.type() : product_type(a.type());
  return op.check(addend.type() == type,
                  {addend.name().view(), " holds ", name_of(addend.type()), " and the product ",
                   name_of(type), "; convert it with cast"}) &&
         op.check_fills(addend, shape);
}

/// By NumPy's rules: batch dimensions broadcast, and a vector is one row on the left or one column
/// on the right.
class MatrixProduct {
 public:
  constexpr MatrixProduct(const Expansion& op, const Tensor& a, const Tensor& b,
                          const ops::MatmulOptions& options) {
    const int least_rank_a = options.transpose_a ? 2 : 1;
    const int least_rank_b = options.transpose_b ? 2 : 1;
    if (!op.check_rank(a, least_rank_a) || !op.check_rank(b, least_rank_b) ||
        !check_factors(op, a, b)) {
      return;
    }
    left_ = {a, !options.transpose_a};
    right_ = {b, options.transpose_b};
    if (!op.require_equal(left_.depth(), right_.depth(),
                          {"the inner extents of ", a.name().view(), " and ", b.name().view()})) {
      return;
    }
    values_per_lane_ = values_per_lane(op.target(), a.type(), b.type());
    left_.tensor = left_.as_factor(op, ".a", values_per_lane_);
    right_.tensor = right_.as_factor(op, ".b", values_per_lane_);
    is_left_unsigned_ = is_unsigned(a.type());
    dot_of_bytes_ = dot_of_bytes(a.type(), b.type());
    shape = op.broadcast(left_.batch(), right_.batch());
    batch_rank_ = shape.size();
    shape = joined(joined(shape, left_.outer()), right_.outer());
    k_ = op.reduce_axis("k", left_.depth());
  }

  Values shape;

  /// One element of the product, in the accumulator type.
  constexpr Value at(const Values& axes) const {
    const Values batch = part_of(axes, 0, batch_rank_);
    const int middle = batch_rank_ + left_.outer().size();
    const Value first = left_.read(batch, part_of(axes, batch_rank_, middle), k_);
    const Value second = right_.read(batch, part_of(axes, middle, axes.size()), k_);
    if (values_per_lane_ == 4) {
      return sum(multiply_bytes(first, second), k_);
    }
    return sum(values_per_lane_ == 2 ? dot_pairs(first, second) : widened(first) * widened(second),
               k_);
  }

 private:
  static constexpr bool fits_int16(Type type) {
    return is_narrow_integer(type) && type != Type::uint16;
  }

  static constexpr MachineOp dot_of_bytes(Type a, Type b) {
    if (a != b) {
      return MachineOp::dot_quads;
    }
    return is_unsigned(a) ? MachineOp::dot_quads_u8 : MachineOp::dot_quads_i8;
  }

  /// How many steps of K one dot product covers in each 32-bit lane: 4 if the target has an
  /// instruction for these bytes, and otherwise 2.
  static constexpr int values_per_lane(const Target& target, Type a, Type b) {
    if (!fits_int16(a) || !fits_int16(b)) {
      return 1;
    }
    const bool has_quads = size_of(a) == 1 && size_of(b) == 1 &&
                           has_instruction(dot_of_bytes(a, b), target.lanes<std::int32_t>(),
                                           instruction_sets_of(target));
    return has_quads ? 4 : 2;
  }

  /// The dot product of the four bytes in each operand.
  constexpr Value multiply_bytes(const Value& first, const Value& second) const {
    if (dot_of_bytes_ == MachineOp::dot_quads) {
      return is_left_unsigned_ ? dot_quads(first, second) : dot_quads(second, first);
    }
    Graph& graph = Untyped::graph_of({first});
    const Vector<ExprId> operands{Untyped::expr(graph, first), Untyped::expr(graph, second),
                                  graph.program.constant(Type::int32, 0)};
    return Untyped::value(graph, call_machine_op(graph.program, dot_of_bytes_, operands));
  }

  /// One operand of the product. Its depth is the reduction axis, K.
  struct Factor {
    Tensor tensor;
    bool is_depth_last = true;

    constexpr int rank() const { return rank_of(tensor); }
    constexpr Values batch() const { return part_of(tensor.shape(), 0, rank() - 2); }
    constexpr int depth_axis() const { return rank() - (is_depth_last || rank() == 1 ? 1 : 2); }
    constexpr Value depth() const { return tensor.shape()[depth_axis()]; }

    /// The operand in the accumulator type, with `terms` consecutive values along K packed into
    /// each element. Zeros pad the last element.
    constexpr Tensor as_factor(const Expansion& op, const Name& suffix, int terms) const {
      if (terms == 1) {
        return op.converted(suffix, tensor, factor_type(op.target(), tensor.type()));
      }
      const int axis = depth_axis();
      const int bits = 32 / terms;
      const Values shape = replaced(tensor.shape(), axis, floordiv(depth() + (terms - 1), terms));
      return op.inlined(suffix, shape, [&](const Values& at) {
        const auto term = [&](const Value& k) {
          return cast(Type::int32, tensor(replaced(at, axis, k))) & ((1 << bits) - 1);
        };
        Value word = term(at[axis] * terms);
        for (int i = 1; i < terms; ++i) {
          const Value k = (at[axis] * terms) + i;
          word = word | select(k < depth(), term(k) << (i * bits), 0);
        }
        return word;
      });
    }

    /// Its M or its N, as a list; empty for a vector.
    constexpr Values outer() const {
      const int position = rank() - (is_depth_last ? 2 : 1);
      return part_of(tensor.shape(), position, rank() == 1 ? position : position + 1);
    }

    constexpr Value read(const Values& batch, const Values& outer, const Value& k) const {
      if (is_depth_last) {
        return broadcast_read(tensor, batch, joined(outer, {k}));
      }
      return broadcast_read(tensor, batch, joined({k}, outer));
    }
  };

  Factor left_;
  Factor right_;
  te::ReduceAxis k_;
  int batch_rank_ = 0;
  int values_per_lane_ = 1;
  MachineOp dot_of_bytes_ = MachineOp::dot_quads;
  bool is_left_unsigned_ = false;
};

constexpr Tensor define_matmul(const Expansion& op, const Tensor& a, const Tensor& b,
                               const ops::MatmulOptions& options) {
  const MatrixProduct product(op, a, b, options);
  if (op.failed()) {
    return a;
  }
  return op.stage("", product.shape,
                  [&](const Values& at) { return narrowed(product.at(at), a.type()); });
}

constexpr Tensor define_biased_matmul(const Expansion& op, const Tensor& a, const Tensor& b,
                                      const Tensor& bias, const ops::MatmulOptions& options) {
  const MatrixProduct product(op, a, b, options);
  if (op.failed() || !check_addend(op, bias, a, product.shape)) {
    return a;
  }
  return op.stage("", product.shape, [&](const Values& at) {
    const Value total = product.at(at);
    return narrowed(total + widened(broadcast_read(bias, at)), a.type());
  });
}

constexpr Tensor define_gemm(const Expansion& op, const Value& alpha, const Tensor& a,
                             const Tensor& b, const Value& beta, const Tensor& c,
                             const ops::MatmulOptions& options) {
  const MatrixProduct product(op, a, b, options);
  if (op.failed() || !check_addend(op, c, a, product.shape)) {
    return a;
  }
  return op.stage("", product.shape, [&](const Values& at) {
    const Value total = op.scalar_as(alpha, product_type(a.type())) * product.at(at);
    const Value weight = op.scalar_as(beta, total.type());
    Value old = widened(broadcast_read(c, at));
    if (is_float(old.type())) {
      // As in BLAS, `c` may hold anything when beta is 0. Finite values stay, for beta's gradient.
      old = select((weight != 0) | isfinite(old), old, 0);
    }
    return narrowed(total + (weight * old), a.type());
  });
}

template <class A, class B>
inline constexpr int product_rank =
    rank_v<A> == 1 || rank_v<B> == 1 ? rank_v<A> + rank_v<B> - 2
                                     : static_cast<int>(greater(rank_v<A>, rank_v<B>));

}  // namespace detail::operators

namespace ops {

template <Input A, Input B>
constexpr auto matmul(const A& a, const B& b, const MatmulOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ProductOf<A>, product_rank<A, B>>("matmul", define_matmul, a, b, options);
}

/// `bias` is broadcast over the product.
template <Input A, Input B, Input Bias>
constexpr auto matmul(const A& a, const B& b, const Bias& bias, const MatmulOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ProductOf<A>, product_rank<A, B>>("matmul", define_biased_matmul, a, b, bias,
                                                         options);
}

/// `alpha * a·b + beta * c`. With `inout(c, result)` it works in place.
template <detail::operators::AnyScalar Alpha, Input A, Input B, detail::operators::AnyScalar Beta,
          Input C>
constexpr auto gemm(const Alpha& alpha, const A& a, const B& b, const Beta& beta, const C& c,
                    const MatmulOptions& options = {}) {
  using namespace detail::operators;
  return make_operator<ProductOf<A>, product_rank<A, B>>("gemm", define_gemm, alpha, a, b, beta, c,
                                                         options);
}

}  // namespace ops
}  // namespace weft
