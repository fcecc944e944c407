// The ranges that `Tensor::elements` returns. Both keep the tensor's storage alive.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <weft/graph/storage.hpp>
#include <weft/ir/type.hpp>

namespace weft::graph::detail {

/// A span that shares ownership, since even an lvalue tensor may be in a temporary vector.
template <Element T>
class Elements : public std::span<const T> {
 public:
  Elements(std::span<const T> all, std::shared_ptr<const Storage> storage)
      : std::span<const T>(all), storage_(std::move(storage)) {}

  using std::span<const T>::operator=;

 private:
  std::shared_ptr<const Storage> storage_;
};

/// The elements of a temporary tensor. As an rvalue it gives no pointers, since they would dangle.
template <Element T>
class OwnedElements {
 public:
  using value_type = T;

  explicit OwnedElements(Elements<T> all) : all_(std::move(all)) {}

  std::size_t size() const { return all_.size(); }
  bool empty() const { return all_.empty(); }
  T operator[](std::size_t position) const { return all_[position]; }
  T front() const { return all_.front(); }
  T back() const { return all_.back(); }

  const T* data() const& { return all_.data(); }
  const T* begin() const& { return data(); }
  const T* end() const& { return data() + size(); }

  void data() const&& = delete;
  void begin() const&& = delete;
  void end() const&& = delete;
  // NOLINTNEXTLINE(google-explicit-constructor): it is there to stop the implicit conversion.
  operator std::span<const T>() && = delete;

 private:
  Elements<T> all_;
};

}  // namespace weft::graph::detail
