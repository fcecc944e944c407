// Tensors with their data: constants, arguments and results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/abi/any_argument.hpp>
#include <weft/graph/elements.hpp>
#include <weft/graph/storage.hpp>
#include <weft/graph/type.hpp>

namespace weft::graph {

/// Dense, row-major and immutable. Copies share their elements.
class Tensor {
 public:
  /// A copy of what the view shows.
  explicit Tensor(const DynamicView& view);
  template <weft::detail::AnyView V>
  explicit Tensor(const V& view) : Tensor(weft::detail::dynamic_view(view)) {}

  /// A scalar of the number's own type.
  template <Element T>
  explicit Tensor(T number) : Tensor(weft::view(&number)) {}

  /// A copy of the elements, of which there must be as many as the extents call for.
  template <Element T>
  Tensor(const std::vector<T>& elements, const std::vector<std::int64_t>& extents)
      : Tensor(std::vector<Boxed<T>>(elements.begin(), elements.end()), extents) {}

  /// For the library. Requires: `type` is static, and `storage` has its elements.
  Tensor(Type type, std::shared_ptr<const detail::Storage> storage)
      : type_(std::move(type)), storage_(std::move(storage)) {}

  const Type& type() const& { return type_; }
  DataType element_type() const { return type_.element_type(); }
  std::vector<std::int64_t> extents() const;
  std::int64_t size() const;

  /// It lasts as long as the tensor or a copy of it does.
  DynamicView view() const&;
  template <Element T>
  detail::Elements<T> elements() const& {
    return {{static_cast<const T*>(data_as(data_type<T>)), static_cast<std::size_t>(size())},
            storage_};
  }

  template <Element T>
  std::vector<T> to_vector() const {
    const auto all = elements<T>();
    return {all.begin(), all.end()};
  }

  /// The one element that it has.
  template <Element T>
  T scalar() const {
    check_count(1);
    return elements<T>()[0];
  }

  /// Whether they have the same type and the same bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

  // A temporary gives copies, since a reference would outlive it.
  Type type() const&& { return type(); }
  template <Element T>
  detail::OwnedElements<T> elements() const&& {
    return detail::OwnedElements<T>(elements<T>());
  }
  /// A view owns nothing. Give the tensor a name first.
  void view() const&& = delete;

  /// For the library's own use.
  const std::shared_ptr<const detail::Storage>& storage() const { return storage_; }

 private:
  /// Avoids `std::vector<bool>`, whose elements are packed into bits.
  template <Element T>
  struct Boxed {
    explicit Boxed(T value) : value(value) {}
    T value;
  };

  template <Element T>
  Tensor(const std::vector<Boxed<T>>& elements, const std::vector<std::int64_t>& extents)
      : Tensor(data_type<T>, elements.data(), elements.size(), extents) {}
  Tensor(DataType type, const void* data, std::size_t count,
         const std::vector<std::int64_t>& extents);

  const void* data_as(DataType type) const;
  void check_count(std::size_t count) const;

  Type type_;
  std::shared_ptr<const detail::Storage> storage_;
};

/// A scalar as its literal, and others as nested lists.
std::string to_string(const Tensor& tensor);

namespace detail {

// These require a tensor type that is static.
std::vector<std::int64_t> extents_of(const Type& type);
std::size_t bytes_of(const Type& type);
/// Not initialised.
Tensor allocate(const Type& type, const Device* device = nullptr);

/// Whether a tensor of the type `given` can have the type `wanted`, whatever its symbols are.
inline bool fits(const Type& given, const Type& wanted) {
  return given.element_type() == wanted.element_type() &&
         std::ranges::equal(wanted.shape(), given.shape(), [](const Extent& a, const Extent& b) {
           return !a.constant() || a == b;
         });
}

std::string_view bytes_in(const Tensor& tensor);
/// An element, encoded as the bits of an IR constant.
std::int64_t bits_at(const Tensor& tensor, std::int64_t position);
Tensor scalar_from_bits(DataType type, std::int64_t bits);

}  // namespace detail
}  // namespace weft::graph
