// Converts the C tensors that a call statement passes into the views that a user's function takes.
#pragma once

#include <concepts>

#include <weft/ir/external.hpp>
#include <weft/ir/view.hpp>
#include <weft/support/compiler.hpp>
#include <weft/support/list.hpp>

namespace weft::detail {

/// For a function that takes all its arguments as one list. A number is a view of rank 0.
struct DynamicAdapter {
  /// `arguments` ends with a tensor whose type is 0. A tensor does not say whether it is an output,
  /// so every view is marked writable. A static kernel would inline all that this calls, at each
  /// call.
  template <std::invocable<const List<DynamicView>&> F>
  WEFT_NOINLINE static void call(const F& function, const c::Tensor* arguments) {
    List<DynamicView> views;
    for (; arguments->type != 0; ++arguments) {
      DynamicView view{c::types[arguments->type - 1], arguments->data, true, {}, {}};
      for (int i = 0; i < arguments->rank; ++i) {
        view.extents.push_back(arguments->extents[i]);
        view.strides.push_back(arguments->strides[i]);
      }
      views.push_back(view);
    }
    function(static_cast<const List<DynamicView>&>(views));
  }
};

}  // namespace weft::detail
