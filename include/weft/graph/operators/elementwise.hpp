// The operators that work on each element by itself.
#pragma once

#include <string>
#include <vector>

#include <weft/graph/operators/use.hpp>
#include <weft/ops/elementwise.hpp>

namespace weft::graph::detail {

using Formula = te::Value (*)(const Values& elements);

/// Its arguments are broadcast, and those from `first_alike` on have one element type.
inline Operator pointwise(std::string name, std::size_t arity, Formula formula,
                          std::size_t first_alike = 0) {
  return one_result(std::move(name), arity, Fusion::pointwise, [=](const Use& use) {
    Values shape;
    for (std::size_t i = 0; i < arity; ++i) {
      use.check(use.input(i).type() == use.input(i < first_alike ? i : first_alike).type(),
                {"the element types differ; convert one with cast"});
      shape = use.broadcast(shape, use.input(i).shape());
    }
    return use.inlined("", shape, [&](const Values& at) {
      return formula(mapped(use.inputs, [&](auto& x) { return library::broadcast_read(x, at); }));
    });
  });
}

template <weft::detail::Op operation>
Operator binary(std::string name) {
  return pointwise(std::move(name), 2, [](const Values& x) {
    return weft::detail::Untyped::combine(operation, {x[0], x[1]});
  });
}

template <auto formula, bool needs_floats = true>
Operator activation(std::string name) {
  return one_result(std::move(name), 1, Fusion::pointwise, [](const Use& use) {
    return library::define_activation<formula, needs_floats>(use, use.input());
  });
}

inline te::Value as_condition(const te::Value& x) { return cast(DataType::boolean, x); }

/// Whether a remainder from `fmod` is on the other side of 0 from the divisor.
inline te::Value is_opposite(const te::Value& remainder, const te::Value& divisor) {
  return select(divisor < 0, remainder > 0, remainder < 0);
}

/// Floats use `fmod`, which is exact. The floor of a rounded quotient can be off by one.
inline te::Value floor_mod(const Values& x) {
  if (!weft::detail::is_float(x[0].type())) {
    return floormod(x[0], x[1]);
  }
  const te::Value remainder = fmod(x[0], x[1]);
  const te::Value step = select(is_opposite(remainder, x[1]), x[1], 0);
  // Both branches are `remainder + step`. They differ in giving a zero the divisor's sign.
  return select(x[1] < 0, -(0 - step - remainder), remainder + step);
}

/// The quotient that goes with `floor_mod`.
inline te::Value floor_divide(const Values& x) {
  if (!weft::detail::is_float(x[0].type())) {
    return floordiv(x[0], x[1]);
  }
  const te::Value a = library::widened(x[0]);
  const te::Value b = library::widened(x[1]);
  const te::Value remainder = fmod(a, b);
  const te::Value near = (a - remainder) / b - cast(a.type(), is_opposite(remainder, b));
  const te::Value whole = floor(near) + cast(a.type(), near - floor(near) > 0.5);
  return cast(x[0].type(), select(b == 0, floor(a / b), copysign(whole, a / b)));
}

inline te::Tensor define_clip(const Use& use) {
  const te::Tensor& x = use.input();
  use.check_numbers(x);
  const auto bound = [&](const char* name) {
    const Attribute& given = use.required(name);
    if (given.kind() == AttributeKind::integer && weft::detail::is_integer(x.type())) {
      return saturating_cast(x.type(), use.constant(DataType::int64, given.integer()));
    }
    return cast(x.type(), use.constant(DataType::float64, given.real()));
  };
  return use.inlined("", x.shape(), [&](const Values& at) {
    return max(min(x(at), bound("a_max")), bound("a_min"));
  });
}

inline te::Tensor define_cast(const Use& use, DataType type) {
  return use.inlined("", use.input().shape(),
                     [&](const Values& at) { return cast(type, use.input()(at)); });
}

inline te::Tensor define_fill(const Use& use, const Values& shape, DataType type,
                              const te::Value& value) {
  return use.inlined("", shape, [&](const Values& /*at*/) { return cast(type, value); });
}

inline te::Value scalar_of(const Use& use, std::size_t position) {
  use.check_rank(use.input(position), 0, 0);
  return use.input(position)();
}

inline void add_fills(std::vector<Operator>& all) {
  const std::vector<Setting> settings{{"shape", AttributeKind::list},
                                      {"dtype", AttributeKind::text}};
  for (const int number : {0, 1}) {
    const std::string name = number == 0 ? "zeros" : "ones";
    all.push_back(one_result(
        name, 0, Fusion::pointwise,
        [=](const Use& use) {
          return define_fill(use, use.extents("shape"),
                             use.element_type("dtype", DataType::float32), use.index(number));
        },
        settings));
    all.push_back(one_result(name + "_like", 1, Fusion::pointwise, [=](const Use& use) {
      return define_fill(use, use.input().shape(), use.input().type(), use.index(number));
    }));
  }
  all.push_back(one_result(
      "full", 1, Fusion::pointwise,
      [](const Use& use) {
        return define_fill(use, use.extents("shape"), use.element_type("dtype", use.input().type()),
                           scalar_of(use, 0));
      },
      settings));
  all.push_back(one_result("full_like", 2, Fusion::pointwise, [](const Use& use) {
    return define_fill(use, use.input().shape(), use.input().type(), scalar_of(use, 1));
  }));
}

inline void add_maths(std::vector<Operator>& all) {
#define WEFT_ADD_UNARY(name) \
  all.push_back(pointwise(#name, 1, [](const Values& x) { return te::name(x[0]); }));
  // clang-format off
  WEFT_ADD_UNARY(abs) WEFT_ADD_UNARY(floor) WEFT_ADD_UNARY(ceil) WEFT_ADD_UNARY(trunc)
  WEFT_ADD_UNARY(round) WEFT_ADD_UNARY(exp) WEFT_ADD_UNARY(log) WEFT_ADD_UNARY(log2)
  WEFT_ADD_UNARY(log10) WEFT_ADD_UNARY(sqrt) WEFT_ADD_UNARY(rsqrt) WEFT_ADD_UNARY(erf)
  WEFT_ADD_UNARY(sin) WEFT_ADD_UNARY(cos) WEFT_ADD_UNARY(tan) WEFT_ADD_UNARY(atan)
  WEFT_ADD_UNARY(sinh) WEFT_ADD_UNARY(cosh) WEFT_ADD_UNARY(tanh) WEFT_ADD_UNARY(isnan)
  WEFT_ADD_UNARY(isinf) WEFT_ADD_UNARY(isfinite)
  // clang-format on
#undef WEFT_ADD_UNARY
}

inline std::vector<Operator> elementwise_operators() {
  using weft::detail::is_float;
  using weft::detail::Op;
  namespace formulas = library::formulas;
  std::vector<Operator> all{
      binary<Op::add>("add"),
      binary<Op::sub>("subtract"),
      binary<Op::mul>("multiply"),
      binary<Op::div>("divide"),
      binary<Op::max>("maximum"),
      binary<Op::min>("minimum"),
      binary<Op::less>("less"),
      binary<Op::less_equal>("less_equal"),
      binary<Op::equal>("equal"),
      binary<Op::not_equal>("not_equal"),
      binary<Op::logical_and>("logical_and"),
      binary<Op::logical_or>("logical_or"),
      binary<Op::bit_and>("bitwise_and"),
      binary<Op::bit_or>("bitwise_or"),
      binary<Op::bit_xor>("bitwise_xor"),
      binary<Op::shift_left>("left_shift"),
      binary<Op::shift_right>("right_shift"),
      pointwise("greater", 2, [](const Values& x) { return x[0] > x[1]; }),
      pointwise("greater_equal", 2, [](const Values& x) { return x[0] >= x[1]; }),
      pointwise("logical_xor", 2, [](const Values& x) { return (!x[0]) != (!x[1]); }),
      pointwise("logical_not", 1, [](const Values& x) { return !x[0]; }),
      pointwise("bitwise_not", 1, [](const Values& x) { return ~x[0]; }),
      pointwise("negative", 1, [](const Values& x) { return -x[0]; }),
      pointwise("copy", 1, [](const Values& x) { return x[0]; }),
      pointwise("power", 2, [](const Values& x) { return te::pow(x[0], x[1]); }),
      pointwise("mod", 2,
                [](const Values& x) {
                  return is_float(x[0].type()) ? te::fmod(x[0], x[1]) : x[0] % x[1];
                }),
      pointwise("floor_divide", 2, floor_divide),
      pointwise("floor_mod", 2, floor_mod),
      pointwise("sign", 1, [](const Values& x) { return weft::detail::autodiff::sign_of(x[0]); }),
      pointwise(
          "where", 3, [](const Values& x) { return select(as_condition(x[0]), x[1], x[2]); }, 1),
      activation<formulas::sigmoid>("sigmoid"),
      activation<formulas::relu, false>("nn.relu"),
      activation<formulas::gelu>("nn.gelu"),
      activation<formulas::silu>("nn.silu"),
      one_result("nn.leaky_relu", 1, Fusion::pointwise,
                 [](const Use& use) {
                   return library::define_activation<formulas::leaky_relu, true>(
                       use, use.input(), use["alpha"].real());
                 },
                 {{"alpha", AttributeKind::real, 0.01, 0.25}}),
      one_result("clip", 1, Fusion::pointwise, define_clip,
                 {{"a_min", AttributeKind::real}, {"a_max", AttributeKind::real}}),
      one_result("cast", 1, Fusion::pointwise,
                 [](const Use& use) {
                   return define_cast(use, element_type_named(use.required("dtype").text()));
                 },
                 {{"dtype", AttributeKind::text}}),
      one_result("cast_like", 2, Fusion::pointwise,
                 [](const Use& use) { return define_cast(use, use.input(1).type()); })};
  add_maths(all);
  add_fills(all);
  return all;
}

}  // namespace weft::graph::detail
