// Turns operator calls into tensor expressions. Their types are read off those, so that no operator
// has a second rule for its shape.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/builder.hpp>
#include <weft/graph/extend/constraints.hpp>
#include <weft/graph/extent_ir.hpp>
#include <weft/graph/operators/epilogue.hpp>
#include <weft/graph/operators/use.hpp>
#include <weft/graph/spelling.hpp>
#include <weft/graph/walk.hpp>
#include <weft/schedule/schedule.hpp>

namespace weft::graph::detail {

/// Adds tensors to a plan. A tuple is flattened into its tensors, in order.
class Expander {
 public:
  explicit Expander(Schedule& s)
      : schedule_(s), state_(weft::detail::state_of(s)), extent_of_(state_.program) {}

  /// Each distinct formula becomes one dim of the plan, and each `?` a dim of its own.
  te::Tensor placeholder(const Name& name, const Type& type) {
    const auto extent_for = [&](const Extent& extent) -> te::Value {
      if (const std::optional<std::int64_t> size = extent.constant()) {
        return *size;
      }
      // A long formula is abbreviated, and the plan knows the dim only by that name.
      const Name dim_name = extent.is_any() ? join({"?", dims_.size()}) : to_string(extent);
      const te::Value dim = schedule_.builder().dim(dim_name);
      dims_.emplace(dim_name.view(), extent);
      extent_of_.bind(weft::detail::Untyped::extent(state_, dim), extent);
      return dim;
    };
    return schedule_.builder().placeholder(name, type.element_type(),
                                           mapped(type.shape(), extent_for));
  }

  const std::map<std::string, Extent>& dims() const { return dims_; }

  Tensors apply(const Expr& call, const Name& name, Tensors inputs) {
    const Operator& op = *call.node().op;
    const auto types_of = [&](const Tensors& tensors) {
      return mapped(tensors, [&](const te::Tensor& each) { return type_of(each); });
    };
    const std::vector<Type> declared =
        op.infer ? op.infer(types_of(inputs), {}) : std::vector<Type>{};
    const int parameters = state_.parameters.size();
    Tensors results = op.define(Use(state_, name, call, std::move(inputs)));
    if (state_.parameters.size() != parameters) {
      throw_error(
          {op.users_name(),
           ": compute makes a dim or a scalar; take extents from the shapes of its inputs"});
    }
    const auto agree = [](const Type& a, const Type& b) {
      return a.element_type() == b.element_type() &&
             std::ranges::equal(a.shape(), b.shape(), may_be_equal);
    };
    if (op.infer && !std::ranges::equal(declared, types_of(results), agree)) {
      throw_error({"compute gives ", to_string(tuple_type(types_of(results))), ", but ",
                   op.users_name(), " is declared to give ", to_string(tuple_type(declared))});
    }
    return results;
  }

  /// Requires: `function` has checked types, and is a kernel.
  Tensors apply_kernel(const Expr& function, const Tensors& inputs) {
    NodeMap<Tensors> values;
    auto next = inputs.begin();
    for (const Expr& parameter : function.parameters()) {
      const auto first = std::exchange(next, next + count_in(parameter.checked_type()));
      values[id_of(parameter)] = {first, next};
    }
    graph::visit(function.body(), [&](const Expr& expr) {
      Tensors operands;
      for (const Expr& child : expr.children()) {
        std::ranges::copy(values.at(id_of(child)), std::back_inserter(operands));
      }
      if (expr.kind() != ExprKind::variable) {
        values[id_of(expr)] = value_of(expr, std::move(operands));
      }
    });
    Tensors results = values.at(id_of(function.body()));
    if (products_.size() == 1 && results.size() == 1) {
      results[0] = Epilogue(state_, products_[0], results[0]).run();
    }
    return results;
  }

  Type type_of(const te::Tensor& tensor) {
    return tensor_type(tensor.type(), mapped(tensor.shape(), [&](const te::Value& extent) {
                         return extent_of_(weft::detail::Untyped::extent(state_, extent));
                       }));
  }

 private:
  static std::ptrdiff_t count_in(const Type& type) {
    std::vector<Type> tensors;
    flatten(type, tensors);
    return std::ssize(tensors);
  }

  Tensors value_of(const Expr& expr, Tensors operands) {
    if (expr.kind() == ExprKind::operator_call) {
      Tensors results = apply(expr, join({expr.name(), "#", ++stages_}), std::move(operands));
      if (expr.node().op->fusion == Fusion::contraction) {
        products_.push_back(results[0]);
      }
      return results;
    }
    if (expr.kind() == ExprKind::constant) {
      const auto id =
          state_.program.constant(expr.tensor().element_type(), bits_at(expr.tensor(), 0));
      const auto element = [&](const Values& /*at*/) {
        return weft::detail::Untyped::value(state_, id);
      };
      return {library::Expansion(state_, join({"constant#", ++stages_})).inlined("", {}, element)};
    }
    if (expr.kind() == ExprKind::projection) {
      const std::vector<Type>& fields = expr.subject().checked_type().fields();
      const auto first =
          operands.begin() + count_in(tuple_type({fields.begin(), fields.begin() + expr.index()}));
      return {first, first + count_in(expr.checked_type())};
    }
    return operands;
  }

  Schedule& schedule_;
  weft::detail::ScheduleState& state_;
  std::map<std::string, Extent> dims_;
  ExtentEvaluator extent_of_;
  Tensors products_;
  int stages_ = 0;
};

inline std::string call_text(const std::string& name, const std::vector<Type>& arguments) {
  constexpr std::size_t longest = 400;
  const std::string text =
      name + parenthesized(mapped(arguments, [](const Type& each) { return to_string(each); }));
  return text.size() > longest ? text.substr(0, longest) + "...)" : text;
}

inline std::vector<Type> defined_types(Schedule& scratch, const Expr& call,
                                       const std::vector<Type>& types) {
  Expander expander(scratch);
  Tensors inputs;
  for (const Type& type : types) {
    inputs.push_back(expander.placeholder(join({"argument ", inputs.size()}), type));
  }
  return mapped(expander.apply(call, call.name(), inputs),
                [&](const te::Tensor& each) { return expander.type_of(each); });
}

/// Whether the call would refuse some values of the symbols in these types.
inline bool has_requirements(const Expr& call, const std::vector<Type>& types) {
  Schedule scratch(cpu::generic());
  defined_types(scratch, call, types);
  return !weft::detail::state_of(scratch).requirements.empty();
}

/// The type of an operator call with arguments of these types. Throws `Error` if it has none.
inline Type result_type(const Expr& call, const std::vector<Type>& arguments) {
  const Operator& op = *call.node().op;
  try {
    const bool has_tuple = op.takes_tuple && arguments[0].kind() == TypeKind::tuple;
    const std::vector<Type>& types = has_tuple ? arguments[0].fields() : arguments;
    const auto is_tensor = [](const Type& type) { return type.kind() == TypeKind::tensor; };
    if (has_tuple != op.takes_tuple || (has_tuple && types.empty() && !op.infer) ||
        !std::ranges::all_of(types, is_tensor)) {
      throw_error(
          {op.takes_tuple ? "it takes a tuple of one or more tensors" : "it takes only tensors"});
    }
    std::vector<Type> results;
    if (op.define) {
      Schedule scratch(cpu::generic());
      results = defined_types(scratch, call, types);
    }
    if (op.infer) {
      const auto contents_in = [](const Expr& each) {
        return each.kind() == ExprKind::constant ? contents_of(each.tensor()) : std::nullopt;
      };
      results = op.infer(types, has_tuple ? std::vector<std::optional<Shape>>{}
                                          : mapped(call.arguments(), contents_in));
    }
    return op.gives_tuple ? tuple_type(results) : results[0];
  } catch (const Error& error) {
    // Drop the prefix of the message, which names the library's own source or repeats the operator.
    std::string_view cause = error.what();
    for (const std::string& name : {op.name + ": ", op.users_name() + ": "}) {
      if (const std::size_t at = cause.find(name); at != std::string_view::npos) {
        cause.remove_prefix(at + name.size());
      }
    }
    throw_error({call_text(op.users_name(), arguments), ": ", cause});
  }
}

/// Type-checks a kernel's operators one by one, so that an error reads as it does without fusion.
inline void check_each_operator(const Expr& kernel, const std::vector<Type>& inputs) {
  NodeMap<Type> types;
  auto next = inputs.begin();
  for (const Expr& parameter : kernel.parameters()) {
    types[id_of(parameter)] = rewrite(parameter.checked_type(), [&](const Type& part) {
      return part.kind() == TypeKind::tensor ? *next++ : part;
    });
  }
  graph::visit(kernel.body(), [&](const Expr& expr) {
    const std::vector<Type> operands =
        mapped(expr.children(), [&](const Expr& each) { return types.at(id_of(each)); });
    if (expr.kind() == ExprKind::operator_call) {
      types[id_of(expr)] = at_place(expr.span(), [&] { return result_type(expr, operands); });
    } else if (expr.kind() == ExprKind::projection) {
      types[id_of(expr)] = operands[0].fields()[static_cast<std::size_t>(expr.index())];
    } else if (expr.kind() != ExprKind::variable) {
      types[id_of(expr)] =
          expr.kind() == ExprKind::tuple ? tuple_type(operands) : expr.tensor().type();
    }
  });
}

struct KernelShapes {
  std::vector<Type> output_types;
  std::map<std::string, Extent> dims;
};

inline std::string input_name(std::size_t position) { return join({"input", position}); }

/// Defines a plan that computes `function`, from dense tensors of these types. It schedules
/// nothing.
inline KernelShapes define_kernel(Schedule& s, const Expr& function,
                                  const std::vector<Type>& inputs) {
  Expander expander(s);
  Tensors all;
  for (const Type& type : inputs) {
    all.push_back(expander.placeholder(input_name(all.size()), type));
  }
  KernelShapes shapes;
  for (const te::Tensor& result : expander.apply_kernel(function, all)) {
    const bool is_taken = std::ranges::count(all, result.name(), &te::Tensor::name) > 0;
    const auto copy = [&](const Values& at) { return result(at); };
    all.push_back(is_taken ? s.builder().compute(join({"output", all.size()}), result.shape(), copy)
                           : result);
    shapes.output_types.push_back(expander.type_of(result));
  }
  s.args(all);
  for (const te::Tensor& tensor : all) {
    const std::vector<Extent> shape = expander.type_of(tensor).shape();
    Extent stride = 1;
    for (std::size_t i = shape.size(); i-- > 0 && stride.constant(); stride = stride * shape[i]) {
      s.declare(tensor).stride(static_cast<int>(i), stride.constant().value_or(1));
    }
  }
  shapes.dims = expander.dims();
  return shapes;
}

}  // namespace weft::graph::detail
