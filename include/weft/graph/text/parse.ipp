// Parses a module in Relay's text format. Types and functions that it uses and does not define are
// copied from the prelude.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/module.hpp>
#include <weft/graph/text/metadata.hpp>
#include <weft/graph/text/parse_exprs.hpp>
#include <weft/graph/text/prelude.hpp>
#include <weft/graph/text/upgrade.hpp>
#include <weft/graph/walk.hpp>

namespace weft::graph {
namespace detail {

class ModuleParser {
 public:
  ModuleParser(std::string_view text, const std::string& name, const Module& library,
               Dialect dialect = Dialect::relay)
      : tokens_(text, name, dialect), library_(library) {}

  /// `constants` serve unless the text has metadata.
  Module run(std::vector<Tensor> constants = {}) {
    version();
    if (tokens_.has_metadata) {
      constants = at_place(tokens_.end_span(), [&] { return parse_metadata(tokens_.metadata); });
    }
    data_types();
    ExprParser exprs(
        tokens_, types_, [&](const std::string& name) { return find_constructor(name); },
        std::move(constants));
    definitions(exprs);
    for (const auto& [type, span] : types_.mentions) {
      at_place(span, [&] { check_mention(type); });
    }
    borrow_functions();
    verify(module_);
    return module_;
  }

 private:
  void version() {
    if (!tokens_.accept("#")) {
      return;
    }
    for (const char* part : {"[", "version", "="}) {
      tokens_.expect(part);
    }
    if (const Token& given = tokens_.expect(TokenKind::string, "a version");
        given.text != format_version) {
      fail_at(tokens_.span_of(given),
              {"the text has version ", given.text, ", and this release reads ", format_version});
    }
    tokens_.expect("]");
  }

  /// These are read first, since a constructor may be used before its definition.
  void data_types() {
    const std::size_t start = tokens_.position;
    for (int depth = 0; !tokens_.sees(TokenKind::end);) {
      if (depth != 0 || !(tokens_.sees("type") || tokens_.sees("extern"))) {
        if (tokens_.sees("{")) {
          ++depth;
        } else if (tokens_.sees("}")) {
          --depth;
        }
        tokens_.next();
        continue;
      }
      const std::size_t first = tokens_.position;
      at_place(tokens_.span(), [&] {
        const TypeDefinition type = types_.definition();
        check_fields(type);
        module_.add(type);
      });
      type_ends_[first] = tokens_.position;
    }
    tokens_.position = start;
  }

  void definitions(ExprParser& exprs) {
    while (!tokens_.sees(TokenKind::end)) {
      const Span span = tokens_.span();
      if (const auto type = type_ends_.find(tokens_.position); type != type_ends_.end()) {
        tokens_.position = type->second;
      } else if (tokens_.accept("def")) {
        const std::string& name = tokens_.expect(TokenKind::global, "a name, such as @main").text;
        at_place(span, [&] { module_.add(name, exprs.function(span)); });
      } else if (module_.has_function("main")) {
        tokens_.refuse("'def' or 'type'");
      } else {
        exprs.free_variables.clear();
        const Expr body = exprs.sequence();
        const bool is_whole = body.kind() == ExprKind::function && exprs.free_variables.empty();
        module_.add("main",
                    is_whole ? body : with_span(function(exprs.free_variables, body), span));
      }
    }
  }

  const Constructor* find_constructor(const std::string& name) {
    if (!module_.has_constructor(name) && library_.has_constructor(name)) {
      const std::string& type = library_.type_of_constructor(name).name;
      if (!module_.has_type(type)) {
        at_place(tokens_.span(), [&] { borrow_type(type); });
      }
    }
    return module_.has_constructor(name) ? &module_.constructor(name) : nullptr;
  }

  void check_mention(const Type& type) {
    if (!module_.has_type(type.name()) && library_.has_type(type.name())) {
      borrow_type(type.name());
    }
    check_arguments(module_, type);
  }

  void borrow_types_in(const Type& type) {
    graph::visit(type, [&](const Type& part) {
      if (part.kind() == TypeKind::data) {
        borrow_type(part.name());
      }
    });
  }

  void borrow_type(const std::string& name) {
    const TypeDefinition& wanted = library_.type(name);
    if (module_.has_type(name)) {
      if (!are_equal(module_.type(name), wanted)) {
        throw_error({"this is the prelude's, and needs its ", name, ", but the text has another"});
      }
      return;
    }
    module_.add(wanted);
    for (const Constructor& constructor : wanted.constructors) {
      borrow_types_in(tuple_type(constructor.fields));
    }
  }

  void borrow_function(const std::string& name) {
    const Expr& wanted = library_.function(name);
    module_.add(name, wanted);
    const auto annotation_of = [](const Expr& each) { return each.annotation(); };
    borrow_types_in(function_type(mapped(wanted.parameters(), annotation_of), wanted.annotation()));
  }

  void borrow_functions() {
    for (const Definition& definition : Module(module_)) {
      graph::visit(definition.function(), [&](const Expr& expr) {
        if (expr.kind() == ExprKind::global && !module_.has_function(expr.name()) &&
            library_.has_function(expr.name())) {
          at_place(expr.span(), [&] { borrow_function(expr.name()); });
        }
      });
    }
  }

  Tokens tokens_;
  TypeParser types_{tokens_};
  const Module& library_;
  Module module_;
  std::map<std::size_t, std::size_t> type_ends_;  ///< By the position of each one's first token
};

WEFT_API Module with_spans(const Module& module) {
  Printed printed = print(module);
  return ModuleParser(printed.text, "<printed>", Module()).run(std::move(printed.constants));
}

inline Module read_module(std::string_view text, const std::string& name, Dialect dialect) {
  return within_memory({"parse the graph in ", name, ", whose text has ", text.size(), " bytes"},
                       [&] { return ModuleParser(text, name, prelude(), dialect).run(); });
}

}  // namespace detail

WEFT_API const Module& prelude() {
  static const Module module =
      detail::ModuleParser(detail::prelude_text, "<prelude>", Module()).run();
  return module;
}

WEFT_API Module parse(std::string_view text, const std::string& source_name) {
  return detail::read_module(text, source_name, detail::Dialect::relay);
}

WEFT_API std::string upgrade_text(std::string_view text, const std::string& source_name) {
  using namespace detail;
  return to_string(
      map_functions(read_module(text, source_name, Dialect::first_release),
                    [](const Expr& function) { return rewrite(function, with_first_meaning); }));
}

}  // namespace weft::graph
