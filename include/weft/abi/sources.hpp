// The kinds of C++ object that a view can be taken of. They are known by their members, so that
// Weft includes none of their libraries.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/ir/range.hpp>
#include <weft/ir/view.hpp>
#include <weft/support/error.hpp>

namespace weft::detail {

/// `data()` and `size()` are not enough: a block of a matrix has them too.
template <class R>
concept ContiguousRange = requires(R& range) {
  requires std::is_pointer_v<decltype(std::data(range))>;
  { std::size(range) } -> std::integral;
  { std::begin(range) } -> std::contiguous_iterator;
};

template <class P>
concept Pointer = std::is_pointer_v<std::remove_reference_t<P>>;

template <class Source>
  requires ContiguousRange<Source> || Pointer<Source>
constexpr auto* data_of(Source& source) {
  if constexpr (Pointer<Source>) {
    return source;
  } else {
    return std::data(source);
  }
}

template <class Source>
using ElementOf = std::remove_pointer_t<decltype(data_of(std::declval<Source&>()))>;

template <class P>
concept ElementPointer = Pointer<P> && Element<std::remove_const_t<std::remove_pointer_t<P>>>;

/// `Extents` is a `std::array` or a `List`.
template <class Extents>
constexpr Extents dense_strides(const Extents& extents) {
  Extents steps = extents;
  std::int64_t step = 1;
  for (auto i = extents.size(); i > 0; --i) {
    steps[i - 1] = step;
    step = saturating_mul(step, extents[i - 1]);
  }
  return steps;
}

/// `Extents` are those of the arrays around `T`, and `type` is what the innermost array holds.
template <class T, std::int64_t... Extents>
struct Nesting {
  using type = T;
  static constexpr std::int64_t count = (Extents * ... * 1);

  static constexpr std::array<std::int64_t, sizeof...(Extents) + 1> extents(std::int64_t first) {
    return {first, Extents...};
  }
};

template <class T, std::size_t Size, std::int64_t... Extents>
struct Nesting<T[Size], Extents...> : Nesting<T, Extents..., Size> {};
template <class T, std::size_t Size, std::int64_t... Extents>
  requires(sizeof(std::array<T, Size>) == Size * sizeof(T))
struct Nesting<std::array<T, Size>, Extents...> : Nesting<T[Size], Extents...> {};
template <class T, std::size_t Size, std::int64_t... Extents>
struct Nesting<const std::array<T, Size>, Extents...>
    : Nesting<std::array<const T, Size>, Extents...> {};

/// Such as `float[3][4]` and `std::vector<std::array<float, 3>>`.
template <class R>
concept RangeOfArrays = ContiguousRange<R> && !ElementPointer<ElementOf<R>*> &&
                        ElementPointer<typename Nesting<ElementOf<R>>::type*>;

/// Those of Eigen's matrices, arrays, maps and blocks that are in memory.
template <class M>
concept LikeEigen = requires(M& matrix) {
  { matrix.data() } -> ElementPointer;
  { matrix.rowStride() } -> std::integral;
  { matrix.colStride() } -> std::integral;
  std::remove_reference_t<M>::IsVectorAtCompileTime;
};

/// Such an accessor would be bypassed.
template <class M>
concept GivesValues = requires { requires !std::is_lvalue_reference_v<typename M::reference>; };

template <class M>
concept LikeMdspan = requires(M& span) {
  std::integral_constant<std::size_t, std::remove_reference_t<M>::rank()>{};
  { span.extent(0) } -> std::integral;
  requires ElementPointer<std::decay_t<decltype(span.data_handle())>>;
} && !GivesValues<std::remove_reference_t<M>>;

template <class A>
concept GivesView = requires(A& array) { array.view().strides.data(); };

template <class V>
concept AnyView = std::derived_from<V, View<typename V::element_type, V::rank>>;

/// Something that knows its own extents and strides.
template <class Source>
concept Shaped = AnyView<std::remove_cvref_t<Source>> || GivesView<Source> || LikeEigen<Source> ||
                 LikeMdspan<Source> || RangeOfArrays<Source>;

/// A range that lends its elements is cheap to destroy, and lets them be changed even when it is
/// const. An array of const elements looks the same, but has a `tuple_size`.
template <class R>
concept LikeSpan =
    ContiguousRange<R> && std::is_trivially_destructible_v<R> &&
    std::same_as<ElementOf<R>, ElementOf<const R>> && !requires { sizeof(std::tuple_size<R>); };

/// Of Eigen's types, only those that own their elements can keep them through a resize.
template <class M>
concept LikeEigenMap = LikeEigen<M> && !requires(M& matrix) { matrix.conservativeResize(1, 1); };

/// Its elements are elsewhere, and so outlive it.
template <class T>
concept Borrows = Pointer<T> || LikeEigenMap<T> ||
                  ((AnyView<T> || LikeMdspan<T>) && std::is_trivially_destructible_v<T>) ||
                  (!LikeEigen<T> && LikeSpan<T>);

/// For a forwarding reference: the elements are gone at the end of the caller's statement.
template <class Source>
concept TemporaryOwner =
    !std::is_lvalue_reference_v<Source> && !Borrows<std::remove_cvref_t<Source>>;

/// Eigen 3.4 gives wrong strides for the diagonal or the reshape of something that has gaps.
template <LikeEigen M>
constexpr auto view_of_eigen(M& matrix) {
  using T = std::remove_pointer_t<decltype(matrix.data())>;
  if constexpr (requires { matrix.index() + matrix.nestedExpression().rowStride(); }) {
    const auto& whole = matrix.nestedExpression();
    return View<T, 1>{matrix.data(), {matrix.size()}, {whole.rowStride() + whole.colStride()}};
  } else if constexpr (M::IsVectorAtCompileTime != 0) {
    return View<T, 1>{matrix.data(), {matrix.size()}, {matrix.innerStride()}};
  } else {
    if constexpr (requires { matrix.nestedExpression(); }) {
      if (matrix.innerStride() != 1 && matrix.outerSize() > 1 &&
          matrix.outerStride() < matrix.innerStride() * matrix.innerSize()) {
        throw_error(
            {"view: Eigen does not know the strides of this expression; call eval() first"});
      }
    }
    return View<T, 2>{
        matrix.data(), {matrix.rows(), matrix.cols()}, {matrix.rowStride(), matrix.colStride()}};
  }
}

template <LikeMdspan M, std::size_t... Each>
constexpr auto view_of_mdspan(M& span, std::index_sequence<Each...> /*dimensions*/) {
  if constexpr (requires { span.is_strided(); }) {
    if (!span.is_strided()) {
      throw_error({"view: this layout has no strides; copy the elements into one that has"});
    }
  }
  View<std::remove_reference_t<decltype(*span.data_handle())>, sizeof...(Each)> view{
      span.data_handle(),
      {static_cast<std::int64_t>(span.extent(Each))...},
      {static_cast<std::int64_t>(span.stride(Each))...}};
  if constexpr (requires { span.accessor().access(view.data, span.mapping()((Each * 0)...)); }) {
    if (view.size() > 0) {
      const auto first = span.mapping()((Each * 0)...);
      const auto last = span.mapping()((span.extent(Each) - 1)...);
      if (&span.accessor().access(view.data, first) != view.data + first ||
          &span.accessor().access(view.data, last) != view.data + last) {
        throw_error({"view: this accessor does not index a plain array; copy the elements"});
      }
      view.data += first;
    }
  }
  return view;
}

template <RangeOfArrays R>
auto view_of_arrays(R& range) {
  using Rows = Nesting<ElementOf<R>>;
  const auto size = static_cast<std::int64_t>(std::size(range));
  const auto extents = Rows::extents(size);
  return View<typename Rows::type, extents.size()>{
      reinterpret_cast<typename Rows::type*>(std::data(range)), extents, dense_strides(extents),
      size * Rows::count};
}

template <Shaped Source>
constexpr auto view_of(Source& source) {
  if constexpr (AnyView<std::remove_const_t<Source>>) {
    return View<typename Source::element_type, Source::rank>(source);
  } else if constexpr (GivesView<Source>) {
    return source.view();
  } else if constexpr (LikeEigen<Source>) {
    return view_of_eigen(source);
  } else if constexpr (LikeMdspan<Source>) {
    return view_of_mdspan(source, std::make_index_sequence<Source::rank()>{});
  } else {
    return view_of_arrays(source);
  }
}

}  // namespace weft::detail
