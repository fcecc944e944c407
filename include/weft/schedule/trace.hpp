// A call of a schedule primitive as data. A schedule's trace is the list of its accepted calls.
#pragma once

#include <cstdint>

#include <weft/schedule/layout.hpp>
#include <weft/support/diagnostics.hpp>
#include <weft/te/operation.hpp>

namespace weft::detail {

enum class AxisId : std::int32_t { none };

enum class Primitive : std::uint8_t {
  split,
  split_into_parts,
  tile,
  fuse,
  reorder,
  rename,
  vectorize,
  unroll,
  parallel,
  compute_at,
  compute_inline,
  compute_root,
  cache_read,
  cache_write,
};

inline constexpr Primitive last_primitive = Primitive::cache_write;

/// What a call of a primitive holds and gives.
struct PrimitiveForm {
  const char* name;
  int least_loops;
  int most_loops;
  int factors;
  bool names_other;  ///< Takes a second stage.
  int loops_made;
};

constexpr PrimitiveForm form_of(Primitive primitive) {
  constexpr PrimitiveForm forms[] = {{"split", 1, 1, 1, false, 2},
                                     {"split", 1, 1, 1, false, 2},
                                     {"tile", 2, 2, 2, false, 4},
                                     {"fuse", 2, 2, 0, false, 1},
                                     {"reorder", 0, INT32_MAX, 0, false, 0},
                                     {"rename", 1, 1, 0, false, 0},
                                     {"vectorize", 1, 1, 0, false, 0},
                                     {"unroll", 1, 1, 0, false, 0},
                                     {"parallel", 1, 1, 0, false, 0},
                                     {"compute_at", 1, 1, 0, true, 0},
                                     {"compute_inline", 0, 0, 0, false, 0},
                                     {"compute_root", 0, 0, 0, false, 0},
                                     {"cache_read", 0, 0, 0, true, 0},
                                     {"cache_write", 0, 1, 0, false, 0}};
  static_assert(sizeof(forms) / sizeof(forms[0]) == static_cast<int>(last_primitive) + 1);
  return forms[static_cast<int>(primitive)];
}

constexpr const char* name_of(Primitive primitive) { return form_of(primitive).name; }

/// What a primitive made.
struct Outcome {
  AxisId loops[4]{};
  OperationId stage = OperationId::none;
};

struct Call {
  Primitive primitive = Primitive::split;
  Vector<AxisId> loops{};
  Vector<std::int64_t> factors{};
  OperationId other = OperationId::none;  ///< The host of `compute_at`; the source of `cache_read`
  Vector<LayoutPart> layout{};
  Text text{};
  OperationId stage = OperationId::none;
  SourceLocation where{};
  Outcome made{};  ///< Once it is in the trace

  /// The stage that `loops` belong to.
  constexpr OperationId owner() const { return primitive == Primitive::compute_at ? other : stage; }
};

}  // namespace weft::detail
