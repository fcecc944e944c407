// A quick test that accepts the arguments of the usual call, in a few instructions for each
// dimension. It refuses nothing: whatever it does not accept goes on to check_arguments.hpp, which
// decides exactly and words the errors. So it must accept only what those checks accept.
//
// A view is *plain* if it is not empty, has no offset and no negative stride, and has extents and
// strides that are too small to overflow. A plain output is also row-major, perhaps with gaps.
// Plain views are apart if the ranges from their first to their last bytes are.
//
// All of this is inlined into the caller, where types and ranks are constants.
#pragma once

#include <cstdint>

#include <weft/abi/argument.hpp>
#include <weft/abi/workspace.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

/// A number has no bytes.
struct AddressRange {
  std::uintptr_t first;
  std::uintptr_t bytes;
};

/// A sum of products of two numbers this wide, one for each dimension, is far below the limit on a
/// footprint. A larger view is rarely so quick to compute that the exact checks matter.
inline constexpr int plain_bits = 24;

/// Whether `view` has the type, the rank and the constness that `parameter` wants, and starts where
/// its tensor does.
WEFT_INLINE bool is_taken_as_is(const ParameterInfo& parameter, const Argument& view) {
  const bool is_allowed =
      parameter.kind == ParameterKind::input || (is_written(parameter.kind) && view.writable);
  return is_allowed && view.type == parameter.type && view.rank == parameter.rank &&
         parameter.offset == 0;
}

/// Fills in `range`, which means something only if the view is plain. Requires: `is_taken_as_is`.
WEFT_INLINE bool is_plain(const ParameterInfo& parameter, const Argument& view,
                          AddressRange& range) {
  if (view.rank > 0 && view.strides[view.rank - 1] != 1 && !parameter.has_free_last_stride) {
    return false;
  }
  // These are unsigned, so that a wrong figure wraps harmlessly, and shows in `all_bits`.
  std::uint64_t all_bits = 0;
  std::uint64_t last_element = 0;
  const bool may_repeat = parameter.kind == ParameterKind::input;
  WEFT_UNROLL_FOUR
  for (int i = view.rank - 1; i >= 0; --i) {
    const std::uint64_t steps = static_cast<std::uint64_t>(view.extents[i]) - 1;
    const auto stride = static_cast<std::uint64_t>(view.strides[i]);
    if (stride <= last_element && !may_repeat) {
      return false;
    }
    all_bits |= steps | stride;
    last_element += steps * stride;
  }
  const std::uint64_t bytes = (last_element + 1) * static_cast<std::uint64_t>(size_of(view.type));
  range = {reinterpret_cast<std::uintptr_t>(view.data), static_cast<std::uintptr_t>(bytes)};
  const auto misaligned = static_cast<std::uintptr_t>(parameter.alignment - 1);
  // An unknown number of available elements, -1, is the largest of all when it is unsigned.
  return all_bits >> plain_bits == 0 && range.bytes == bytes && range.first != 0 &&
         (range.first & misaligned) == 0 &&
         last_element < static_cast<std::uint64_t>(view.available);
}

/// The differences wrap, so this holds even at the ends of the address space.
WEFT_INLINE bool are_apart(const AddressRange& a, const AddressRange& b) {
  return b.first - a.first >= a.bytes && a.first - b.first >= b.bytes;
}

/// Whether each output is apart from every other argument, and each argument from all of `scratch`.
WEFT_INLINE bool are_apart(const ParameterInfo* parameters, const AddressRange* ranges, int count,
                           const Workspace& scratch) {
  WEFT_UNROLL_FOUR
  for (int output = 0; output < count; ++output) {
    if (is_written(parameters[output].kind)) {
      WEFT_UNROLL_FOUR
      for (int other = 0; other < count; ++other) {
        if (other != output && !are_apart(ranges[output], ranges[other])) {
          return false;
        }
      }
    }
  }
  if (scratch.bytes == 0) {
    return true;
  }
  const AddressRange whole{reinterpret_cast<std::uintptr_t>(scratch.data), scratch.bytes};
  WEFT_UNROLL_FOUR
  for (int i = 0; i < count; ++i) {
    if (!are_apart(ranges[i], whole)) {
      return false;
    }
  }
  return true;
}

}  // namespace weft::detail
