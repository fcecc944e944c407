// Parameters and arguments with their types erased, so that one copy of the checks serves all
// kernels.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <weft/abi/view.hpp>
#include <weft/ir/function.hpp>

namespace weft::detail {

struct ParameterInfo {
  std::string_view name;
  ParameterKind kind;
  Type type;
  int rank;
  bool has_free_last_stride = false;
  std::int64_t alignment = 1;
  std::int64_t offset = 0;

  constexpr bool is_tensor() const { return detail::is_tensor(kind); }
};

constexpr bool has_free_last_stride(const Parameter& parameter) {
  return !parameter.extents.empty() && parameter.strides.size() == parameter.extents.size();
}

/// Points into the view that it describes.
struct Argument {
  bool is_view = false;
  bool fits = false;  ///< For a number: whether its parameter can hold it
  bool writable = false;
  Type type = Type::float32;
  int rank = 0;
  const void* data = nullptr;
  const std::int64_t* extents = nullptr;
  const std::int64_t* strides = nullptr;
  std::int64_t available = -1;
};

/// `bytes` on from a view's pointer. Null stays null, and an empty view may point anywhere.
template <class T>
WEFT_INLINE T* advanced(T* data, std::int64_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(data) + static_cast<std::uintptr_t>(bytes);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return data == nullptr ? nullptr : reinterpret_cast<T*>(address);
}

/// Moves a view on to the first element of its tensor.
inline void skip_offset(const ParameterInfo& parameter, Argument& view) {
  if (parameter.offset != 0) {
    view.data = advanced(view.data, parameter.offset * size_of(parameter.type));
    view.available = view.available < 0 ? -1 : greater(view.available - parameter.offset, 0);
  }
}

template <class A>
concept CallArgument = AnyView<A> || Number<A>;

template <class A>
inline constexpr bool is_whole_range = false;
template <class T>
inline constexpr bool is_whole_range<WholeRange<T>> = true;
template <class V>
inline constexpr bool is_whole_range<OwningView<V>> = is_whole_range<V>;

/// The rank that a view has when it is given for a parameter of rank `wanted`.
template <AnyView V>
constexpr int rank_as(int wanted) {
  return is_whole_range<V> && wanted == 0 ? 0 : static_cast<int>(V::rank);
}

/// Whether the type `A` suits the parameter. Its value may still not.
template <CallArgument A>
constexpr bool suits(const ParameterInfo& parameter) {
  if constexpr (AnyView<A>) {
    using T = typename A::element_type;
    return parameter.is_tensor() && type_of<std::remove_const_t<T>> == parameter.type &&
           rank_as<A>(parameter.rank) == parameter.rank &&
           (parameter.kind == ParameterKind::input || !std::is_const_v<T>);
  } else {
    return !parameter.is_tensor();
  }
}

/// A condition takes 0 and 1 as well.
constexpr bool fits(const Literal& number, const ParameterInfo& parameter) {
  const bool is_truth = parameter.type == Type::boolean;
  const Converted value = number.as(is_truth ? Type::int64 : parameter.type);
  const bool is_bounded = is_truth || parameter.kind == ParameterKind::extent;
  return value.exact &&
         (!is_bounded || (value.bits >= 0 && value.bits <= (is_truth ? 1 : max_extent)));
}

/// The first two tests spare most calls the conversion.
template <Number N>
WEFT_INLINE constexpr bool fits(N number, const ParameterInfo& parameter) {
  return is_float(parameter.type) || parameter.type == type_of<N> ||
         fits(Literal(number), parameter);
}

template <CallArgument A>
WEFT_INLINE constexpr Argument erase(const A& argument, const ParameterInfo& parameter) {
  if constexpr (AnyView<A>) {
    using T = typename A::element_type;
    return {.is_view = true,
            .writable = !std::is_const_v<T>,
            .type = type_of<std::remove_const_t<T>>,
            .rank = rank_as<A>(parameter.rank),
            .data = argument.data,
            .extents = argument.extents.data(),
            .strides = argument.strides.data(),
            .available = argument.available};
  } else {
    return {.fits = fits(argument, parameter)};
  }
}

}  // namespace weft::detail
