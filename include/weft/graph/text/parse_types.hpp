// The recursive-descent parser for types, their extents, and the definitions of data types.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/text/literals.hpp>

namespace weft::graph::detail {

class TypeParser {
 public:
  explicit TypeParser(Tokens& tokens) : tokens_(tokens) {}

  /// Each data type that has been named, and where.
  std::vector<std::pair<Type, Span>> mentions;

  Type type() {
    const Span span = tokens_.span();
    return tokens_.nested([&] { return at_place(span, [&] { return any_type(); }); });
  }

  /// `[A, B]`, if that is next. They are in scope until `leave`.
  std::vector<Type> enter() {
    std::vector<Type> parameters;
    if (tokens_.accept("[")) {
      tokens_.list("]", [&] {
        if (std::ranges::count(parameters, tokens_.peek().text, name_of) > 0) {
          fail_at(tokens_.span(), {"the type parameter ", tokens_.peek().text, " is given twice"});
        }
        parameters.push_back(type_parameter(tokens_.expect_name("a type parameter")));
      });
    }
    in_scope_.insert(in_scope_.end(), parameters.begin(), parameters.end());
    return parameters;
  }
  void leave(const std::vector<Type>& parameters) {
    in_scope_.resize(in_scope_.size() - parameters.size());
  }

  TypeDefinition definition() {
    const bool is_extern = tokens_.accept("extern");
    tokens_.expect("type");
    TypeDefinition defined{tokens_.expect_name("the name of a type"), enter()};
    if (!is_extern) {
      tokens_.expect("{");
      tokens_.list("}", [&] {
        Constructor constructor{tokens_.expect_name("a constructor")};
        if (tokens_.accept("(")) {
          types(")", constructor.fields);
        }
        defined.constructors.push_back(std::move(constructor));
      });
    }
    leave(defined.parameters);
    return defined;
  }

 private:
  static const std::string& name_of(const Type& parameter) { return parameter.name(); }

  bool types(std::string_view close, std::vector<Type>& all) {
    return tokens_.list(close, [&] { all.push_back(type()); });
  }

  Type any_type() {
    if (tokens_.accept("_")) {
      return {};
    }
    if (tokens_.accept("(")) {
      std::vector<Type> fields;
      const bool has_comma = types(")", fields);
      return tokens_.makes_tuple(fields.size(), has_comma) ? tuple_type(fields) : fields[0];
    }
    if (tokens_.accept("fn")) {
      return function();
    }
    if (tokens_.accept("Tensor")) {
      return tensor();
    }
    return tokens_.sees_name() ? named() : tensor_type(element_type("a type"));
  }

  Type function() {
    const std::vector<Type> bound = enter();
    std::vector<Type> parameters;
    tokens_.expect("(");
    types(")", parameters);
    tokens_.expect("->");
    const Type result = type();
    leave(bound);
    return function_type(parameters, result, bound);
  }

  Type named() {
    const Span span = tokens_.span();
    const std::string& name = tokens_.next().text;
    const auto parameter = std::ranges::find(in_scope_.rbegin(), in_scope_.rend(), name, name_of);
    if (parameter != in_scope_.rend()) {
      return *parameter;
    }
    std::vector<Type> arguments;
    if (tokens_.accept("[")) {
      types("]", arguments);
    }
    return mentions.emplace_back(named_type(name, arguments), span).first;
  }

  DataType element_type(const char* wanted) {
    for (const DataType type : weft::detail::c::types) {
      if (tokens_.accept(element_type_text(type))) {
        return type;
      }
    }
    tokens_.refuse(wanted);
  }

  Type tensor() {
    Shape shape;
    tokens_.expect("[");
    tokens_.expect("(");
    tokens_.list(")", [&] { shape.push_back(extent()); });
    tokens_.expect(",");
    const DataType element = element_type("an element type, such as float32");
    tokens_.expect("]");
    return tensor_type(element, shape);
  }

  Extent extent() {
    Extent total = product();
    while (tokens_.sees("+") || tokens_.sees("-")) {
      const int sign = tokens_.next().text == "+" ? 1 : -1;
      total = total + product() * sign;
    }
    return total;
  }

  Extent product() {
    Extent total = 1;
    do {
      total = total * tokens_.nested([&] { return factor(); });
    } while (tokens_.accept("*"));
    return total;
  }

  Extent factor() {
    if (tokens_.accept("?")) {
      return Extent::any();
    }
    if (tokens_.accept("-")) {
      return 0 - tokens_.nested([&] { return factor(); });
    }
    if (tokens_.sees(TokenKind::number)) {
      return Literal(tokens_).as<std::int64_t>();
    }
    if (tokens_.accept("(")) {
      const Extent inner = extent();
      tokens_.expect(")");
      return inner;
    }
    return tokens_.sees("(", 1) ? function_of_extents()
                                : Extent::symbol(tokens_.expect_name("an extent"));
  }

  Extent function_of_extents() {
    using Function = Extent (*)(const Extent&, const Extent&);
    for (const auto& [name, apply] : std::initializer_list<std::pair<const char*, Function>>{
             {"floordiv", floordiv}, {"max", max}, {"min", min}, {"broadcast", broadcast}}) {
      if (tokens_.accept(name)) {
        tokens_.expect("(");
        const Extent first = extent();
        tokens_.expect(",");
        const Extent second = extent();
        tokens_.expect(")");
        return apply(first, second);
      }
    }
    tokens_.refuse("floordiv, max, min or broadcast");
  }

  Tokens& tokens_;
  std::vector<Type> in_scope_;
};

}  // namespace weft::graph::detail
