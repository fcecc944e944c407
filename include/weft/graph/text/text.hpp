// Declares the parser and the printer for Relay's text format, version 0.0.5.
// docs/graph_language.md has the grammar.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weft/graph/module.hpp>

namespace weft::graph {

/// The text has definitions, or one expression for `@main`. What it uses and does not define is
/// taken from the prelude. Throws `SourceError`; types are not checked.
Module parse(std::string_view text, const std::string& source_name = "<text>");

/// Text of Weft's first release, spelled so that `parse` gives it the meaning that it had there.
/// It is not for text from TVM, or from later releases. Comments are not kept.
std::string upgrade_text(std::string_view text, const std::string& source_name = "<text>");

/// With a `free_var` for each of its free variables.
std::string to_string(const Expr& expr);

/// `List`, `Option` and `Tree`, and the usual functions on them.
const Module& prelude();

namespace detail {

inline constexpr std::string_view format_version = "0.0.5";
inline constexpr std::string_view metadata_mark = "#[metadata]";

/// Text, and the tensors that it refers to as `meta[relay.Constant][i]`.
struct Printed {
  std::string text;
  std::vector<Tensor> constants;
};

Printed print(const Module& module);
Printed print(const Expr& expr);

/// With the spans of its own printed text, and no checked types.
Module with_spans(const Module& module);

}  // namespace detail
}  // namespace weft::graph
