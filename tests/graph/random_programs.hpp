// Makes programs that are well typed and that end. Their arithmetic is exact.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph.hpp>

#include "graph/programs.hpp"
#include "harness/random.hpp"

namespace programs {

class RandomProgram {
  using Expr = weft::graph::Expr;
  using Type = weft::graph::Type;
  using Kind = weft::graph::TypeKind;

 public:
  explicit RandomProgram(std::uint64_t seed)
      : random_(seed), rows_(seed % 3 == 1 ? weft::graph::Extent::symbol("n") : 3) {}

  weft::graph::Module module() {
    const std::vector<Expr> parameters{declare(matrix()), declare(scalar()),
                                       declare(list_of(scalar()))};
    const Type result = weft::graph::tuple_type({matrix(), any_type(1, false)});
    weft::graph::Module made(weft::graph::function(parameters, expr(result, 6)));
    made.add_missing(weft::graph::prelude());
    return weft::graph::detail::reachable_part(made);
  }

  std::vector<weft::graph::Value> arguments() {
    return {counting<int>({3, 4}, -random_.below(9)), random_.between(-2, 2),
            weft::graph::list_value({2, -1, 5})};
  }

 private:
  static Type scalar() { return weft::graph::tensor_type<int>(); }
  Type matrix() const { return weft::graph::tensor_type<int>({rows_, 4}); }
  static Type list_of(const Type& element) { return weft::graph::named_type("List", {element}); }

  Type any_type(int depth, bool has_functions = true) {
    const auto part = [&] { return any_type(depth - 1, has_functions); };
    switch (random_.below(depth == 0 ? 3 : 6)) {
      case 0:
        return scalar();
      case 3:
        return weft::graph::tuple_type({part(), part()});
      case 4:
        return list_of(part());
      case 5:
        return has_functions ? weft::graph::function_type({part(), part()}, scalar()) : scalar();
      default:
        return matrix();
    }
  }

  /// Some are left for inference, where their values are sure to show their types.
  Expr declare(const Type& type, bool may_omit = false) {
    const bool omits = may_omit && type.kind() == Kind::tensor && random_.one_in(2);
    return known_.emplace_back(weft::graph::var("v", omits ? Type() : type), type).first;
  }

  /// What `make` declares or builds is not used after it.
  Expr scoped(const std::function<Expr()>& make) {
    const std::size_t outer = known_.size();
    const Expr made = make();
    known_.resize(outer);
    return made;
  }

  Expr expr(const Type& type, int depth) {
    std::vector<Expr> old;
    for (const auto& [each, its_type] : known_) {
      if (structural_equal(its_type, type)) {
        old.push_back(each);
      }
    }
    if (!old.empty() && (depth <= 0 || random_.one_in(6))) {
      return random_.pick(old);
    }
    const Expr made = depth > 0 && random_.one_in(type.kind() == Kind::tensor ? 3 : 2)
                          ? control(type, depth - 1)
                          : literal(type, depth - 1);
    return known_.emplace_back(made, type).first;
  }

  Expr control(const Type& type, int depth) {
    using namespace weft::graph;
    const Type other = any_type(1);
    switch (random_.below(8)) {
      case 0: {
        const Expr value = expr(other, depth);
        return scoped([&] {
          const Expr variable = declare(other, true);
          return let(variable, value, expr(type, depth));
        });
      }
      case 1: {
        const std::vector<Expr> parts{expr(scalar(), depth - 1), expr(type, depth),
                                      expr(type, depth)};
        return if_else(parts[0] > 0, parts[1], parts[2]);
      }
      case 2:
        return tuple({expr(other, depth - 1), expr(type, depth)})[1];
      case 3: {
        const Expr callee = expr(function_type({other}, type), depth);
        return callee(expr(other, depth));
      }
      case 4:
        return call(global("foldl"), {expr(function_type({type, other}, type), depth),
                                      expr(type, depth - 1), expr(list_of(other), depth - 1)});
      case 5:
        return selection(type, other, depth);
      case 6:
        return countdown(type, depth);
      default:
        return first_of_two(type, other, depth);
    }
  }

  /// The clause that is not taken would fail if any of it were computed ahead.
  Expr selection(const Type& type, const Type& element, int depth) {
    using namespace weft::graph;
    const Expr list = expr(list_of(element), depth);
    Pattern pattern;
    const Expr if_any = scoped([&] {
      pattern = constructor_pattern("Cons", {variable_pattern(declare(element)),
                                             variable_pattern(declare(list_of(element)))});
      known_.emplace_back(global("hd")(list), element);
      return expr(type, depth);
    });
    return match(list, {{pattern, if_any}, {constructor_pattern("Nil"), expr(type, depth)}});
  }

  Expr countdown(const Type& type, int depth) {
    using namespace weft::graph;
    const Expr self = var("loop");
    const Expr loop = scoped([&] {
      const Expr left = declare(scalar(), true);
      const Expr state = declare(type, true);
      return function({left, state}, if_else(left > 0, self(left - 1, expr(type, depth)), state));
    });
    return let(self, loop, self(2, expr(type, depth - 1)));
  }

  /// A polymorphic function that captures, and is used at two types.
  Expr first_of_two(const Type& type, const Type& other, int depth) {
    using namespace weft::graph;
    const Type parameter = type_parameter("A");
    const Expr x = var("x", parameter);
    const Expr pair = function({x}, tuple({global("id")(x), expr(scalar(), 0)}),
                               {.type_parameters = {parameter}});
    const Expr callee = random_.one_in(2) ? pair : var("pair");
    const Expr both = call(
        global("id"),
        {tuple({call(callee, {expr(type, depth)})[0], call(callee, {expr(other, depth - 1)})})})[0];
    return callee.same_as(pair) ? both : let(callee, pair, both);
  }

  Expr literal(const Type& type, int depth) {
    using namespace weft::graph;
    const auto part = [&](const Type& each) { return expr(each, depth); };
    switch (type.kind()) {
      case Kind::tuple:
        return tuple(detail::mapped(type.fields(), part));
      case Kind::function:
        return scoped([&] {
          const std::vector<Expr> parameters =
              detail::mapped(type.parameters(), [&](const Type& each) { return declare(each); });
          return function(parameters, part(type.result()));
        });
      case Kind::data:
        if (depth > 0 && random_.one_in(3)) {
          return call(global("map"), {part(function_type({scalar()}, type.arguments()[0])),
                                      part(list_of(scalar()))});
        }
        return depth < 0 ? constructor("Nil")()
                         : call(constructor("Cons"), {part(type.arguments()[0]), part(type)});
      default:
        return type.shape().empty() ? number(depth) : elements(depth);
    }
  }

  Expr number(int depth) {
    using weft::graph::op;
    switch (random_.below(4)) {
      case 0:
        return random_.between(-3, 3);
      case 1:
        return op(random_.pick({"sum", "max", "argmin"}), {expr(matrix(), depth)});
      default:
        return op(random_.pick({"add", "multiply", "floor_mod"}),
                  {expr(scalar(), depth), expr(scalar(), depth)});
    }
  }

  Expr elements(int depth) {
    using namespace weft::graph;
    const Expr x = expr(matrix(), depth);
    const auto columns = [](const Expr& whole, int first, int end) {
      return op("strided_slice", {whole}, {{"begin", first}, {"end", end}, {"axes", 1}});
    };
    switch (random_.below(11)) {
      case 0:
        return op(random_.pick({"negative", "nn.relu", "abs", "stop_fusion"}), {x});
      case 1:
        return x * expr(scalar(), depth);
      case 2:
        return x - op("sum", {x}, {{"axis", random_.below(2)}, {"keepdims", true}});
      case 3:
        return op("nn.dense", {x, counting<int>({4, 4}, -random_.below(9))});
      case 4:
        return op("nn.matmul", {x, op("nn.matmul", {op("transpose", {x}), expr(matrix(), depth)})});
      case 5:
        return op("reshape", {op("reshape", {x}, {{"newshape", {-1, 2}}}) + 1},
                  {{"newshape", {-1, 4}}});
      case 6:
        return columns(concatenate({x, expr(matrix(), depth), x, expr(matrix(), 0), x}, 1), 6, 10);
      case 7: {
        const Expr halves = op("split", {x}, {{"indices_or_sections", 2}, {"axis", 1}});
        return concatenate({halves[1], -halves[0]}, 1);
      }
      case 8:
        return op("cast", {op("cast", {x % 64}, {{"dtype", "float32"}}) * 0.5F},
                  {{"dtype", "int32"}});
      default:
        return op(random_.pick({"add", "subtract", "maximum"}), {x, expr(matrix(), depth)});
    }
  }

  harness::Random random_;
  weft::graph::Extent rows_;
  std::vector<std::pair<Expr, Type>> known_;  ///< Variables in scope, and nodes that can be shared
};

}  // namespace programs
