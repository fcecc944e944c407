// The words of the saved form of a module. They outlive any change to the enumerations.
#pragma once

#include <weft/ir/function.hpp>
#include <weft/ir/symbols.hpp>
#include <weft/text/json_document.hpp>

namespace weft::detail::saved {

inline constexpr Format module_format{"weft.module", 1};

inline constexpr auto types =
    saved_names<Type>("bool", "int8", "int16", "int32", "int64", "index", "uint8", "uint16",
                      "uint32", "uint64", "float16", "bfloat16", "float32", "float64");
inline constexpr auto ops = saved_names<Op>(
    "constant", "variable", "affine", "load", "cast", "negate", "logical_not", "add", "sub", "mul",
    "div", "mod", "floor_div", "floor_mod", "min", "max", "bit_and", "bit_or", "bit_xor",
    "shift_left", "shift_right", "less", "less_equal", "equal", "not_equal", "logical_and",
    "logical_or", "select", "fma", "dot_pairs", "dot_quads", "let", "broadcast", "per_lane", "lane",
    "merge_even", "merge_odd", "reinterpret", "math", "checked");
inline constexpr auto statements =
    saved_names<StmtKind>("block", "loop", "branch", "let", "allocate", "store", "call", "argument",
                          "prefetch", "fence", "annotation");
inline constexpr auto manners =
    saved_names<Manner>("plain", "non_temporal", "masked", "writes", "updates");
inline constexpr SavedNames<Math, math_count> functions{std::to_array(math_names)};
inline constexpr auto loops = saved_names<LoopKind>("serial", "parallel", "unrolled", "vectorized");
inline constexpr auto scopes = saved_names<Scope>("global", "local");
inline constexpr auto storages =
    saved_names<Storage>("undecided", "argument", "stack", "workspace", "task_workspace");
inline constexpr auto parameters =
    saved_names<ParameterKind>("input", "output", "scalar", "extent", "inout");

static_assert(types.names.size() == static_cast<std::size_t>(Type::float64) + 1);
static_assert(ops.names.size() == static_cast<std::size_t>(Op::checked) + 1);
static_assert(statements.names.size() == static_cast<std::size_t>(StmtKind::annotation) + 1);

constexpr bool has_variable(Op op) { return op == Op::variable || is_binder(op); }

constexpr bool has_manner(StmtKind kind) {
  return kind == StmtKind::store || kind == StmtKind::argument;
}

constexpr bool has_target(StmtKind kind) { return has_manner(kind) || kind == StmtKind::prefetch; }

/// Negative if it can have any number.
constexpr int child_count(StmtKind kind) {
  constexpr int counts[] = {-1, 1, 2, 1, 1, 0, -1, -1, 0, 0, 1};
  return counts[static_cast<int>(kind)];
}

/// The key of a statement's expression; null if it has none.
constexpr const char* operand_key(StmtKind kind) {
  constexpr const char* keys[] = {nullptr, "extent", "condition", "value", nullptr, "value",
                                  nullptr, "value",  nullptr,     nullptr, "value"};
  return keys[static_cast<int>(kind)];
}

}  // namespace weft::detail::saved
