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

constexpr const char* name_of(Primitive primitive) {
  constexpr const char* names[] = {"split",      "split",      "tile",           "fuse",
                                   "reorder",    "rename",     "vectorize",      "unroll",
                                   "parallel",   "compute_at", "compute_inline", "compute_root",
                                   "cache_read", "cache_write"};
  return names[static_cast<int>(primitive)];
}

struct Call {
  Primitive primitive = Primitive::split;
  Vector<AxisId> loops{};
  Vector<std::int64_t> factors{};
  OperationId other = OperationId::none;  ///< The host of `compute_at`; the source of `cache_read`
  Vector<LayoutPart> layout{};
  Text text{};
  OperationId stage = OperationId::none;
  SourceLocation where{};
};

/// What a primitive made.
struct Outcome {
  AxisId loops[4]{};
  OperationId stage = OperationId::none;
};

}  // namespace weft::detail
