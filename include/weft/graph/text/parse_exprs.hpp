// The recursive-descent parser for graph expressions and `match` patterns.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <weft/graph/builder.hpp>
#include <weft/graph/operators/operator.hpp>
#include <weft/graph/spelling.hpp>
#include <weft/graph/text/parse_types.hpp>

namespace weft::graph::detail {

class ExprParser {
 public:
  /// Null for a name that is no constructor's.
  using FindConstructor = std::function<const Constructor*(const std::string&)>;

  ExprParser(Tokens& tokens, TypeParser& types, FindConstructor find, std::vector<Tensor> constants)
      : tokens_(tokens),
        types_(types),
        find_constructor_(std::move(find)),
        constants_(std::move(constants)) {}

  /// Those that `free_var` has declared.
  std::vector<Expr> free_variables;

  /// Bindings that end in `;`, and then a value.
  Expr sequence() {
    const std::size_t outer = names_in_order_.size();
    std::vector<Binding> lets;
    Expr value;
    while (value.empty()) {
      value = tokens_.nested([&] { return statement(lets); });
    }
    for (; !lets.empty(); lets.pop_back()) {
      value = with_span(let(lets.back().variable, lets.back().value, value), lets.back().span);
    }
    leave(outer);
    return value;
  }

  /// What follows `fn`, or the name after `def`.
  Expr function(const Span& span) {
    const std::size_t outer = names_in_order_.size();
    FunctionOptions options{.type_parameters = types_.enter()};
    std::vector<Expr> parameters;
    tokens_.expect("(");
    tokens_.list(")", [&] {
      if (!accept_attribute(tokens_, options.attributes)) {
        parameters.push_back(declare_once(outer, parameter()));
      }
    });
    options.result = tokens_.accept("->") ? types_.type() : Type();
    const Expr body = block();
    types_.leave(options.type_parameters);
    leave(outer);
    return with_span(graph::function(parameters, body, options), span);
  }

 private:
  struct Binding {
    Expr variable;
    Expr value;
    Span span;
  };
  struct ScopeEntry {
    Expr expr;
    std::size_t position;  ///< In `names_in_order_`
  };

  void enter(const std::string& name, const Expr& expr) {
    names_[name].push_back({expr, names_in_order_.size()});
    names_in_order_.push_back(name);
  }
  void leave(std::size_t outer) {
    for (; names_in_order_.size() > outer; names_in_order_.pop_back()) {
      names_[names_in_order_.back()].pop_back();
    }
  }

  Expr variable() {
    const Token& name = tokens_.expect(TokenKind::local, "a variable, such as %x");
    return with_span(var(name.text, tokens_.accept(":") ? types_.type() : Type()),
                     tokens_.span_of(name));
  }

  Expr parameter() {
    ExprNode node = variable().node();
    if (tokens_.accept("=")) {
      const Span span = tokens_.span();
      const Expr value = atom(span);
      if (value.kind() != ExprKind::constant) {
        fail_at(span, {"the default of a parameter must be a constant"});
      }
      node.tensor = value.tensor();
      if (node.annotation.kind() == TypeKind::unknown) {
        node.annotation = value.tensor().type();
      }
    }
    return Expr(std::move(node));
  }

  /// Declares a variable, and refuses a name that has already been declared in the scope that began
  /// at `outer`.
  Expr declare_once(std::size_t outer, const Expr& declared) {
    const std::vector<ScopeEntry>& others = names_[declared.name()];
    if (!others.empty() && others.back().position >= outer && declared.name() != "_") {
      fail_at(declared.span(), {"%", declared.name(), " is given twice; rename one"});
    }
    enter(declared.name(), declared);
    return declared;
  }

  /// Parses a binding into `lets` and returns an empty `Expr`; or parses the final value and
  /// returns that.
  Expr statement(std::vector<Binding>& lets) {
    const Span span = tokens_.span();
    if (tokens_.sees("let") || tokens_.sees("free_var") ||
        (tokens_.sees(TokenKind::local) && tokens_.sees("=", 1))) {
      binding(lets);
      tokens_.expect(";");
      return {};
    }
    Expr value = infix();
    if (tokens_.accept(";")) {
      lets.push_back({with_span(var("_"), span), std::exchange(value, {}), span});
    }
    return value;
  }

  void binding(std::vector<Binding>& lets) {
    const Token& first = tokens_.next();
    if (first.kind == TokenKind::local) {
      tokens_.expect("=");
      enter(first.text, infix());
      return;
    }
    const Expr declared = variable();
    if (first.text == "free_var") {
      free_variables.push_back(declared);
    } else {
      tokens_.expect("=");
      if (tokens_.sees("fn")) {
        enter(declared.name(), declared);
      }
      lets.push_back({declared, infix(), tokens_.span_of(first)});
    }
    enter(declared.name(), declared);
  }

  Expr block() {
    tokens_.expect("{");
    const Expr value = sequence();
    tokens_.expect("}");
    return value;
  }

  Expr operator_call(std::string_view name, const std::vector<Expr>& arguments, const Token& token,
                     const Attributes& attributes = {}) const {
    const Span span = tokens_.span_of(token);
    return at_place(span, [&] {
      const Expr call = with_span(op(name, arguments, attributes), span);
      if (tokens_.dialect == Dialect::relay) {
        check_unambiguous(*call.node().op, attributes);
      }
      return call;
    });
  }

  /// Some attributes have one default in TVM and another in Weft's first release. Text that leaves
  /// one out could have come from either, so it is refused.
  static void check_unambiguous(const Operator& op, const Attributes& written) {
    for (const Setting& each : op.settings) {
      const auto given = written.find(each.name);
      if (each.is_ambiguous() &&
          (given == written.end() || given->second.kind() == AttributeKind::none)) {
        throw_error({op.users_name(), " needs ", each.name, ": without it, text from TVM means ",
                     each.name, "=", to_string(each.usual_in_relay),
                     ", and text from the first release of Weft means ", each.name, "=",
                     to_string(each.usual),
                     "; write the one that is meant, or give Weft's text to graph::upgrade_text"});
      }
    }
  }

  /// Precedence climbing: parses the operators that bind more tightly than `weakest`.
  Expr infix(int weakest = 0) {
    struct Infix {
      const char* sign;
      const char* name;
      int strength;
    };
    static constexpr Infix table[] = {
        {"==", "equal", 1},      {"!=", "not_equal", 1},     {"<", "less", 2}, {">", "greater", 2},
        {"<=", "less_equal", 2}, {">=", "greater_equal", 2}, {"+", "add", 3},  {"-", "subtract", 3},
        {"*", "multiply", 4},    {"/", "divide", 4}};
    for (Expr value = prefix();;) {
      const auto* found =
          std::ranges::find_if(table, [&](const Infix& each) { return tokens_.sees(each.sign); });
      if (found == std::end(table) || found->strength <= weakest) {
        return value;
      }
      const Token& sign = tokens_.next();
      value = operator_call(found->name,
                            {value, tokens_.nested([&] { return infix(found->strength); })}, sign);
    }
  }

  Expr prefix() {
    if (tokens_.sees("-") && !Literal::is_next(tokens_)) {
      const Token& sign = tokens_.next();
      return operator_call("negative", {tokens_.nested([&] { return prefix(); })}, sign);
    }
    const Span span = tokens_.span();
    Expr value = primary(span);
    while (tokens_.sees("(") || tokens_.sees(TokenKind::field)) {
      value = postfix(value, span);
    }
    return value;
  }

  Expr postfix(const Expr& value, const Span& start) {
    if (std::vector<Expr> arguments; tokens_.accept("(")) {
      sequences(arguments);
      return with_span(call(value, arguments), start);
    }
    const Span span = tokens_.span();
    return with_span(value[Literal(tokens_).as<int>()], span);
  }

  bool sequences(std::vector<Expr>& all) {
    return tokens_.list(")", [&] { all.push_back(sequence()); });
  }

  Expr primary(const Span& span) {
    if (tokens_.sees("(")) {
      return parentheses();
    }
    if (tokens_.sees("{")) {
      return block();
    }
    if (tokens_.accept("fn")) {
      return function(span);
    }
    if (tokens_.sees("if")) {
      return conditional();
    }
    if (tokens_.accept("match")) {
      return selection(span);
    }
    return tokens_.sees_name() && !Literal::is_next(tokens_) ? named() : atom(span);
  }

  Expr atom(const Span& span) {
    if (tokens_.sees(TokenKind::local)) {
      const std::string& name = tokens_.next().text;
      if (names_[name].empty()) {
        fail_at(span, {"%", name_text(name), " is not defined here"});
      }
      return names_[name].back().expr;
    }
    if (tokens_.sees(TokenKind::global)) {
      return with_span(global(tokens_.next().text), span);
    }
    if (tokens_.sees("True") || tokens_.sees("False")) {
      return with_span(tokens_.next().text == "True", span);
    }
    if (!tokens_.sees("meta") && !Literal::is_next(tokens_)) {
      tokens_.refuse("an expression");
    }
    return with_span(tokens_.sees("meta") ? from_metadata(span) : Literal(tokens_).tensor(), span);
  }

  Tensor from_metadata(const Span& span) {
    for (const char* part : {"meta", "[", "relay.Constant", "]", "["}) {
      tokens_.expect(part);
    }
    if (!tokens_.sees(TokenKind::number)) {
      tokens_.refuse("a number");
    }
    const auto position = Literal(tokens_).as<std::size_t>();
    tokens_.expect("]");
    if (position >= constants_.size()) {
      fail_at(span, {"the text has ", constants_.size(), " constants in its ", metadata_mark,
                     " section, and not this one"});
    }
    return constants_[position];
  }

  Expr parentheses() {
    const Span span = tokens_.span();
    std::vector<Expr> fields;
    tokens_.expect("(");
    return sequences(fields) || fields.size() > 1 ? with_span(tuple(fields), span) : fields[0];
  }

  Expr conditional() {
    const Span span = tokens_.span_of(tokens_.next());
    const Expr condition = parentheses();
    const Expr if_true = block();
    tokens_.expect("else");
    const Expr if_false =
        tokens_.sees("if") ? tokens_.nested([&] { return conditional(); }) : block();
    return with_span(if_else(condition, if_true, if_false), span);
  }

  Expr selection(const Span& span) {
    const bool is_complete = !tokens_.accept("?");
    const Expr subject = parentheses();
    std::vector<Clause> clauses;
    tokens_.expect("{");
    tokens_.list("}", [&] {
      const std::size_t outer = names_in_order_.size();
      Pattern form = pattern(outer);
      tokens_.expect("=>");
      clauses.push_back({std::move(form), sequence()});
      leave(outer);
    });
    return at_place(span, [&] { return with_span(match(subject, clauses, is_complete), span); });
  }

  Pattern pattern(std::size_t outer) {
    if (tokens_.accept("_")) {
      return {};
    }
    if (tokens_.sees(TokenKind::local)) {
      return variable_pattern(declare_once(outer, variable()));
    }
    const Span span = tokens_.span();
    Pattern form = tokens_.sees("(") ? tuple_pattern({})
                                     : constructor_pattern(tokens_.expect_name("a pattern"));
    const auto field = [&] {
      form.fields.push_back(tokens_.nested([&] { return pattern(outer); }));
    };
    const bool has_comma = tokens_.accept("(") && tokens_.list(")", field);
    if (form.kind == PatternKind::tuple) {
      return tokens_.makes_tuple(form.fields.size(), has_comma) ? form : form.fields[0];
    }
    if (find_constructor_(form.constructor) == nullptr) {
      fail_at(span, {"there is no constructor ", bare_name_text(form.constructor),
                     "; a variable begins with %"});
    }
    return form;
  }

  /// A constructor with no fields needs no parentheses, and an operator with none is a function.
  Expr named() {
    const Token& name = tokens_.next();
    const Span span = tokens_.span_of(name);
    if (const Constructor* known = find_constructor_(name.text)) {
      const Expr made = with_span(constructor(name.text), span);
      return known->fields.empty() && !tokens_.sees("(") ? with_span(made(), span) : made;
    }
    const std::size_t arity =
        at_place(span, [&] { return operator_registry().get(name.text)->arity; });
    std::vector<Expr> arguments;
    if (!tokens_.accept("(")) {
      while (arguments.size() < arity) {
        arguments.push_back(with_span(var("x"), span));
      }
      return with_span(graph::function(arguments, operator_call(name.text, arguments, name)), span);
    }
    Attributes attributes;
    tokens_.list(")", [&] {
      if (!accept_attribute(tokens_, attributes)) {
        arguments.push_back(sequence());
      }
    });
    return operator_call(name.text, arguments, name, attributes);
  }

  Tokens& tokens_;
  TypeParser& types_;
  FindConstructor find_constructor_;
  std::vector<Tensor> constants_;
  std::unordered_map<std::string, std::vector<ScopeEntry>> names_;
  std::vector<std::string> names_in_order_;
};

}  // namespace weft::graph::detail
