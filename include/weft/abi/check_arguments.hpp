// The checks on a call that do not depend on what the kernel computes. Each failure throws.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include <weft/abi/argument.hpp>
#include <weft/abi/overlap.hpp>
#include <weft/abi/workspace.hpp>
#include <weft/support/error.hpp>

namespace weft::detail {

[[noreturn, gnu::cold]] inline void reject(const ParameterInfo& parameter, TextPieces cause) {
  throw_error({"argument ", parameter.name, ": ", Text(cause)});
}

[[noreturn, gnu::cold]] inline void reject(std::string_view message, std::int64_t got,
                                           std::int64_t need) {
  throw_error({message, ": got ", got, ", need ", need});
}

inline void check_kind(const ParameterInfo& parameter, const Argument& argument) {
  if (parameter.is_tensor() != argument.is_view) {
    reject(parameter, {argument.is_view ? "it is passed by value; pass a number, not a view"
                                        : "it is a tensor; pass view(data, extents...)"});
  }
  if (!argument.is_view) {
    if (!argument.fits) {
      reject(parameter, {parameter.kind == ParameterKind::extent
                             ? "a dim is a whole number from 0 to 2^48"
                             : "the number is not exactly a value of the scalar's type"});
    }
    return;
  }
  if (argument.type != parameter.type) {
    reject(parameter, {"its elements must be ", name_of(parameter.type), ", but the view's are ",
                       name_of(argument.type)});
  }
  if (argument.rank != parameter.rank) {
    reject(parameter, {"it has rank ", parameter.rank, ", but the view has rank ", argument.rank});
  }
  if (is_written(parameter.kind) && !argument.writable) {
    reject(parameter, {"it is an output, but the view is of const elements"});
  }
}

inline void check_extents(const ParameterInfo& parameter, const Argument& view) {
  for (int i = 0; i < view.rank; ++i) {
    if (view.extents[i] < 0 || view.extents[i] > max_extent) {
      reject(parameter, {"extent ", i, " is ", view.extents[i], ", but must be from 0 to 2^48"});
    }
  }
}

/// Of the pointer that the caller gave.
inline void check_alignment(const ParameterInfo& parameter, const Argument& view) {
  const void* given = advanced(view.data, -parameter.offset * size_of(view.type));
  const auto mask = static_cast<std::uintptr_t>(parameter.alignment - 1);
  if ((reinterpret_cast<std::uintptr_t>(given) & mask) != 0) {
    reject(parameter, {"its pointer must be a multiple of ", parameter.alignment,
                       " bytes; align the memory as its buffer declares"});
  }
}

/// Requires: `skip_offset` has been applied.
inline Footprint check_memory(const ParameterInfo& parameter, const Argument& view) {
  const Footprint footprint = footprint_of(view);
  const int last = view.rank - 1;
  if (footprint.empty) {
    return footprint;
  }
  check_alignment(parameter, view);
  if (footprint.overflows) {
    reject(parameter, {"its extents and strides describe more memory than can be addressed"});
  }
  if (last >= 0 && !parameter.has_free_last_stride && view.extents[last] > 1 &&
      view.strides[last] != 1) {
    reject(
        parameter,
        {"its last stride is ", view.strides[last], ", but must be 1; ",
         last == 1 && view.strides[0] == 1
             ? "it is column-major, so pass its transpose and swap the indices in the definition, "
               "or say so in the plan with s.declare(tensor).strides(1, any_stride)"
             : "allow others in the plan, with s.declare(tensor).stride(dimension, any_stride)"});
  }
  if (view.available >= 0 && footprint.low < 0) {
    reject(parameter, {"a negative stride leads outside the range; pass a pointer to the first ",
                       "element instead"});
  }
  if (view.available >= 0 && footprint.high >= view.available * size_of(view.type)) {
    reject(parameter, {"the view spans ", (footprint.high / size_of(view.type)) + 1,
                       " elements, but its range holds ", view.available,
                       parameter.offset == 0 ? "" : " after the offset of its buffer"});
  }
  if (view.data == nullptr) {
    reject(parameter, {"the pointer is null, but the view is not empty"});
  }
  if (is_written(parameter.kind) && overlaps_itself(view)) {
    reject(parameter, {"its strides make elements of the output share memory"});
  }
  return footprint;
}

/// Kinds, types, ranks and extents: all that sizing a workspace relies on.
inline void check_shapes(const ParameterInfo* parameters, const Argument* arguments, int count) {
  for (int i = 0; i < count; ++i) {
    check_kind(parameters[i], arguments[i]);
    check_extents(parameters[i], arguments[i]);
  }
}

/// Requires: `check_shapes` has passed; `footprints` has room for one an argument.
WEFT_NOINLINE inline void check_memory(const ParameterInfo* parameters, const Argument* arguments,
                                       Footprint* footprints, int count, const Workspace& scratch) {
  const auto scratch_size = static_cast<std::int64_t>(scratch.bytes);
  const std::int64_t one = 1;
  const Argument scratch_view{.type = Type::boolean,
                              .rank = 1,
                              .data = scratch.data,
                              .extents = &scratch_size,
                              .strides = &one};
  const Footprint in_scratch{.empty = scratch_size == 0, .high = scratch_size - 1};
  for (int i = 0; i < count; ++i) {
    footprints[i] =
        arguments[i].is_view ? check_memory(parameters[i], arguments[i]) : Footprint{.empty = true};
    if (overlap(arguments[i], footprints[i], scratch_view, in_scratch)) {
      reject(parameters[i], {"it overlaps the workspace; give the workspace memory of its own"});
    }
  }
}

/// Requires: `check_memory` has passed, and made `footprints`.
WEFT_NOINLINE inline void check_apart(const ParameterInfo* parameters, const Argument* arguments,
                                      const Footprint* footprints, int count) {
  for (int i = 0; i < count; ++i) {
    for (int k = 0; k < i; ++k) {
      const int output = is_written(parameters[i].kind) ? i : k;
      if (is_written(parameters[output].kind) &&
          overlap(arguments[i], footprints[i], arguments[k], footprints[k])) {
        reject(parameters[output],
               {"this output overlaps argument ", parameters[output == i ? k : i].name,
                "; give it memory of its own"});
      }
    }
  }
}

/// Returns the part of `given` that the call will use.
inline Workspace check_workspace(const Workspace& given, std::size_t needed) {
  const std::size_t bytes = given.data == nullptr ? 0 : given.bytes;
  if (bytes < needed) {
    reject("the workspace has too few bytes; size it with workspace_bytes",
           static_cast<std::int64_t>(bytes), static_cast<std::int64_t>(needed));
  }
  return {given.data, needed};
}

}  // namespace weft::detail
