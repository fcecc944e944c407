// A growable array that is cheap in constant evaluation.
#pragma once

#include <initializer_list>

#include <weft/support/compiler.hpp>

namespace weft::detail {

/// `std::vector` spends several times the constant-evaluation operations of this one, most of them
/// on allocator traits. Elements must be default-constructible.
template <class T>
class Vector {
 public:
  constexpr Vector() = default;

  constexpr Vector(std::initializer_list<T> items) {
    for (const T& item : items) {
      push_back(item);
    }
  }

  constexpr Vector(const Vector& other) { append(other.items_, other.size_); }

  constexpr Vector(Vector&& other) noexcept
      : items_(other.items_), size_(other.size_), capacity_(other.capacity_) {
    other.items_ = nullptr;
    other.size_ = 0;
    other.capacity_ = 0;
  }

  constexpr Vector& operator=(const Vector& other) {
    if (this != &other) {
      size_ = 0;
      append(other.items_, other.size_);
    }
    return *this;
  }

  constexpr Vector& operator=(Vector&& other) noexcept {
    if (this != &other) {
      delete[] items_;
      items_ = other.items_;
      size_ = other.size_;
      capacity_ = other.capacity_;
      other.items_ = nullptr;
      other.size_ = 0;
      other.capacity_ = 0;
    }
    return *this;
  }

  constexpr ~Vector() { delete[] items_; }

  constexpr int size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T& operator[](int position) { return items_[position]; }
  constexpr const T& operator[](int position) const { return items_[position]; }
  constexpr T& back() { return items_[size_ - 1]; }
  constexpr const T& back() const { return items_[size_ - 1]; }
  constexpr T* begin() { return items_; }
  constexpr T* end() { return size_ == 0 ? items_ : items_ + size_; }
  constexpr const T* begin() const { return items_; }
  constexpr const T* end() const { return size_ == 0 ? items_ : items_ + size_; }

  /// Inlined at -O3, it makes g++ 12 warn of overflows that cannot happen.
  WEFT_NOINLINE constexpr void reserve(int capacity) {
    if (capacity <= capacity_) {
      return;
    }
    capacity_ = capacity < 2 * capacity_ + 4 ? 2 * capacity_ + 4 : capacity;
    T* grown = new T[static_cast<unsigned>(capacity_)];
    for (int i = 0; i < size_; ++i) {
      grown[i] = static_cast<T&&>(items_[i]);
    }
    delete[] items_;
    items_ = grown;
  }

  constexpr void push_back(T item) {
    if (size_ == capacity_) {
      reserve(size_ + 1);
    }
    items_[size_++] = static_cast<T&&>(item);
  }

  constexpr void append(const T* items, int count) {
    if (count == 0) {
      return;
    }
    reserve(size_ + count);
    T* const added = items_ + size_;
    for (int i = 0; i < count; ++i) {
      added[i] = items[i];
    }
    size_ += count;
  }

  constexpr void append(const Vector& other) { append(other.items_, other.size_); }

  constexpr void assign(int count, const T& item) {
    size_ = 0;
    reserve(count);
    T* const items = items_;
    for (int i = 0; i < count; ++i) {
      items[i] = item;
    }
    size_ = count;
  }

  constexpr void insert(int position, T item) {
    if (size_ == capacity_) {
      reserve(size_ + 1);
    }
    for (int i = size_++; i > position; --i) {
      items_[i] = static_cast<T&&>(items_[i - 1]);
    }
    items_[position] = static_cast<T&&>(item);
  }

  constexpr void erase(int position) {
    --size_;
    for (int i = position; i < size_; ++i) {
      items_[i] = static_cast<T&&>(items_[i + 1]);
    }
  }

  constexpr T take_last() { return static_cast<T&&>(items_[--size_]); }

  /// Keeps the first `size` elements.
  constexpr void truncate(int size) { size_ = size; }

  /// The position of the first element equal to `item`, or -1.
  constexpr int find(const T& item) const {
    for (int i = 0; i < size_; ++i) {
      if (items_[i] == item) {
        return i;
      }
    }
    return -1;
  }

  constexpr bool contains(const T& item) const { return find(item) >= 0; }

  constexpr bool operator==(const Vector& other) const {
    bool same = size_ == other.size_;
    for (int i = 0; same && i < size_; ++i) {
      same = items_[i] == other.items_[i];
    }
    return same;
  }

 private:
  T* items_ = nullptr;
  int size_ = 0;
  int capacity_ = 0;
};

/// A read-only run of elements that live elsewhere.
template <class T>
struct Span {
  const T* first;
  int count;

  constexpr int size() const { return count; }
  constexpr const T& operator[](int position) const { return first[position]; }
  constexpr const T* begin() const { return first; }
  constexpr const T* end() const { return count == 0 ? first : first + count; }
};

}  // namespace weft::detail
