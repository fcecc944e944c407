// Arguments whose element types and ranks are chosen at run time.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <weft/abi/argument.hpp>
#include <weft/abi/view.hpp>
#include <weft/ir/literal.hpp>
#include <weft/support/error.hpp>
#include <weft/support/list.hpp>

namespace weft {

/// With no `strides`, the view is dense and row-major.
template <class T>
DynamicView view(DataType type, T* data, const List<std::int64_t>& extents,
                 List<std::int64_t> strides = {}) {
  detail::check_data_type(type);
  if constexpr (Element<std::remove_const_t<T>>) {
    if (constexpr DataType own = data_type<std::remove_const_t<T>>; own != type) {
      detail::throw_error({"view: the pointer is to ", to_string(own), ", but the type given is ",
                           to_string(type)});
    }
  }
  if (strides.empty()) {
    strides = detail::dense_strides(extents);
  }
  return {type, data, !std::is_const_v<T>, extents, std::move(strides)};
}

namespace detail {

template <AnyView V>
DynamicView dynamic_view(const V& view) {
  using T = typename V::element_type;
  return {data_type<std::remove_const_t<T>>,
          view.data,
          !std::is_const_v<T>,
          view.extents,
          view.strides,
          view.available};
}

inline DynamicView dynamic_view(const DynamicView& view) { return view; }

template <class V>
concept EitherView = AnyView<V> || std::same_as<V, DynamicView>;

/// Room for a number as its parameter holds it.
struct ScalarBytes {
  alignas(std::int64_t) std::byte bytes[sizeof(std::int64_t)];
};

/// An argument as it was passed, before its parameter is known. It points into a view.
struct Passed {
  Argument view{};
  bool is_whole_range = false;
  Literal number{};
};

template <AnyView V>
WEFT_INLINE Passed pass(const V& view) {
  return {erase(view, {"", ParameterKind::input, Type::boolean, 1}), is_whole_range<V>};
}

template <Number N>
WEFT_INLINE Passed pass(N number) {
  return {.number = Literal(number)};
}

inline Passed pass(const DynamicView& view) {
  if (view.strides.size() != view.extents.size()) {
    throw_error({"a view has ", view.extents.size(), " extents but ", view.strides.size(),
                 " strides; give one stride for each extent"});
  }
  check_data_type(view.type);
  return {{.is_view = true,
           .writable = view.writable,
           .type = view.type,
           .rank = view.extents.size(),
           .data = view.data,
           .extents = view.extents.begin(),
           .strides = view.strides.begin(),
           .available = view.available}};
}

}  // namespace detail

/// One entry of a list of arguments: a view of either kind, or a number.
class AnyArgument {
 public:
  // NOLINTBEGIN(google-explicit-constructor): lists are written as their views and numbers.
  AnyArgument(DynamicView view) : view_(std::move(view)), is_view_(true) {}

  template <detail::Number N>
  AnyArgument(N number) : number_(number) {}

  template <detail::AnyView V>
  AnyArgument(const V& view)
      : view_(detail::dynamic_view(view)),
        owner_(detail::owner_of(view)),
        is_view_(true),
        is_whole_range_(detail::is_whole_range<V>) {}
  // NOLINTEND(google-explicit-constructor)

  /// Serves `RuntimeKernel`.
  detail::Passed passed() const {
    return is_view_ ? detail::Passed{detail::pass(view_).view, is_whole_range_}
                    : detail::Passed{.number = number_};
  }

 private:
  DynamicView view_;
  std::shared_ptr<const void> owner_;
  detail::Literal number_;
  bool is_view_ = false;
  bool is_whole_range_ = false;
};

namespace detail {

inline Passed pass(const AnyArgument& argument) { return argument.passed(); }

}  // namespace detail
}  // namespace weft
