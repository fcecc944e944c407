// What each kind of statement is called, what it holds, and how it is written.
#pragma once

#include <weft/ir/op_table.hpp>
#include <weft/ir/stmt.hpp>
#include <weft/support/enum_table.hpp>

namespace weft::detail {

/// In a pattern, `{name}` stands for that field. A colon at the end indents the children.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are the columns of a table.
struct StmtDescription {
  StmtKind value;
  const char* key;  ///< It is saved in files, so it never changes.
  int children;
  const char* pattern;
};

inline constexpr StmtDescription stmt_descriptions[] = {
    {StmtKind::block, "block", varying, ""},
    {StmtKind::loop, "loop", 1, "{manner} {loop} for {variable} < {extent}:"},
    {StmtKind::branch, "branch", 2, "if {condition}:"},
    {StmtKind::let, "let", 1, "let {variable} = {value}"},
    {StmtKind::allocate, "allocate", 1, "allocate {buffers}"},
    {StmtKind::store, "store", 0, "{manner} {target} = {value}"},
    {StmtKind::call, "call", varying, "call {external}({children})"},
    {StmtKind::argument, "argument", varying, "{value}"},
    {StmtKind::text, "text", 0, "{text}"},
    {StmtKind::prefetch, "prefetch", 0, "prefetch {target}"},
    {StmtKind::fence, "fence", 0, "fence"},
    {StmtKind::annotation, "annotation", 1, "pragma {label} = {value}:"},
    {StmtKind::barrier, "barrier", 0, "{manner} barrier {value}"},
};

static_assert(has_rows_in_order(stmt_descriptions, StmtKind::barrier));

constexpr const StmtDescription& description_of(StmtKind kind) {
  return stmt_descriptions[static_cast<int>(kind)];
}

}  // namespace weft::detail
