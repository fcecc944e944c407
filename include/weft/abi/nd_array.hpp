// An array that owns its elements.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <weft/abi/any_argument.hpp>
#include <weft/abi/check_arguments.hpp>
#include <weft/abi/view.hpp>
#include <weft/support/error.hpp>

namespace weft {
namespace detail {

/// Calls `visit` with each element in row-major order.
template <std::size_t Dimension = 0, class T, std::size_t Rank, std::invocable<T&> Visit>
void for_each_element(const View<T, Rank>& view, const Visit& visit, std::int64_t offset = 0) {
  if constexpr (Dimension == Rank) {
    visit(view.data[offset]);
  } else if (Dimension > 0 || view.size() > 0) {
    for (std::int64_t i = 0; i < view.extents[Dimension]; ++i) {
      for_each_element<Dimension + 1>(view, visit, offset + i * view.strides[Dimension]);
    }
  }
}

/// For what reads a view outside a kernel, whose call would check this.
template <EitherView V>
void check_within_range(const V& view) {
  const Argument erased = pass(view).view;
  const ParameterInfo any{"view", ParameterKind::input, erased.type, erased.rank, true};
  check_extents(any, erased);
  check_memory(any, erased);
}

}  // namespace detail

/// Dense, row-major, and aligned to a cache line. A copy has elements of its own. An array that has
/// been moved from is empty.
template <Element T, std::size_t Rank>
class NdArray {
 public:
  using value_type = T;
  using Extents = std::array<std::int64_t, Rank>;
  static constexpr std::size_t rank = Rank;
  static constexpr std::size_t alignment = 64;

  /// Every extent is 0.
  NdArray() : NdArray(Extents{}) {}

  /// Full of zeros.
  explicit NdArray(const Extents& extents) : extents_(extents), size_(checked_size(extents)) {
    const auto count = static_cast<std::size_t>(size_);
    elements_.reset(
        static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{alignment})));
    std::uninitialized_value_construct_n(data(), count);
  }

  template <std::integral... Sizes>
    requires(sizeof...(Sizes) == Rank && Rank > 0)
  explicit NdArray(Sizes... extents) : NdArray(Extents{static_cast<std::int64_t>(extents)...}) {}

  /// For `NdArray<float, 2>({2, 3})`, which would otherwise be ambiguous.
  template <std::size_t Count>
    requires(Count == Rank)
  explicit NdArray(const std::int64_t (&extents)[Count]) : NdArray(std::to_array(extents)) {}

  /// A copy of what the view shows, whatever its strides are.
  template <class U>
    requires std::same_as<std::remove_const_t<U>, T>
  explicit NdArray(const View<U, Rank>& source) : NdArray(source.extents) {
    detail::check_within_range(source);
    T* next = data();
    detail::for_each_element(source, [&](const T& element) { *next++ = element; });
  }

  NdArray(const NdArray& other) : NdArray(other.extents_) { std::ranges::copy(other, data()); }
  NdArray(NdArray&& other) noexcept { swap(other); }
  ~NdArray() = default;

  NdArray& operator=(NdArray other) noexcept {
    swap(other);
    return *this;
  }

  const Extents& extents() const& { return extents_; }
  Extents extents() const&& { return extents_; }
  std::int64_t extent(std::size_t dimension) const { return view().extent(dimension); }
  std::int64_t size() const { return size_; }

  T* data() & { return elements_.get(); }
  const T* data() const& { return elements_.get(); }
  T* begin() & { return data(); }
  const T* begin() const& { return data(); }
  T* end() & { return data() + size_; }
  const T* end() const& { return data() + size_; }

  View<T, Rank> view() & { return {data(), extents_, detail::dense_strides(extents_), size_}; }
  View<const T, Rank> view() const& {
    return {data(), extents_, detail::dense_strides(extents_), size_};
  }

  // These would point into a temporary array. Give the array a name.
  void data() const&& = delete;
  void begin() const&& = delete;
  void end() const&& = delete;
  void view() const&& = delete;

  /// One element, unchecked.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == Rank)
  T& operator()(Indices... indices) & {
    return data()[position_of(indices...)];
  }

  template <std::integral... Indices>
    requires(sizeof...(Indices) == Rank)
  const T& operator()(Indices... indices) const& {
    return data()[position_of(indices...)];
  }

  template <std::integral... Indices>
    requires(sizeof...(Indices) == Rank)
  T operator()(Indices... indices) const&& {
    return (*this)(indices...);
  }

  friend bool operator==(const NdArray& a, const NdArray& b) {
    return a.extents_ == b.extents_ && std::ranges::equal(a, b);
  }

 private:
  struct Free {
    void operator()(T* elements) const { ::operator delete(elements, std::align_val_t{alignment}); }
  };

  static std::int64_t checked_size(const Extents& extents) {
    for (const std::int64_t extent : extents) {
      if (extent < 0 || extent > detail::max_extent) {
        detail::throw_error({"NdArray: an extent is ", extent, ", but must be from 0 to 2^48"});
      }
    }
    const std::int64_t size = detail::element_count(extents.data(), Rank);
    if (size > detail::max_extent) {
      detail::throw_error({"NdArray: these extents make more than 2^48 elements"});
    }
    return size;
  }

  template <std::integral... Indices>
  std::int64_t position_of(Indices... indices) const {
    [[maybe_unused]] const std::int64_t* extent = extents_.data();
    std::int64_t position = 0;  // NOLINT(misc-const-correctness): it changes unless the rank is 0.
    ((position = position * *extent++ + static_cast<std::int64_t>(indices)), ...);
    return position;
  }

  void swap(NdArray& other) noexcept {
    std::swap(extents_, other.extents_);
    std::swap(size_, other.size_);
    std::swap(elements_, other.elements_);
  }

  Extents extents_{};
  std::int64_t size_ = 0;
  std::unique_ptr<T, Free> elements_;
};

template <class T, std::size_t Rank>
NdArray(const View<T, Rank>&) -> NdArray<std::remove_const_t<T>, Rank>;

}  // namespace weft
