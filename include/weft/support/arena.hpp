// Storage whose elements never move, so that references stay valid while a pass adds nodes.
#pragma once

#include <type_traits>

#include <weft/support/vector.hpp>

namespace weft::detail {

/// An enumeration that names an element of an arena. Zero is `none`.
template <class Id>
concept Handle = std::is_enum_v<Id> && static_cast<int>(Id::none) == 0;

/// Owns arrays until it is destroyed.
template <class T>
class Chunks {
 public:
  constexpr Chunks() = default;
  constexpr Chunks(Chunks&&) noexcept = default;
  Chunks(const Chunks&) = delete;
  Chunks& operator=(const Chunks&) = delete;
  Chunks& operator=(Chunks&&) = delete;

  constexpr ~Chunks() {
    for (const T* chunk : chunks_) {
      delete[] chunk;
    }
  }

  constexpr T* add(int size) {
    chunks_.push_back(new T[static_cast<unsigned>(size)]);
    return chunks_.back();
  }

  constexpr T* const* table() const { return chunks_.begin(); }

 private:
  Vector<T*> chunks_;
};

/// Elements named by handles. `none` names an empty element, so code that runs on after a recorded
/// error still reads valid memory.
template <Handle Id, class T>
class Arena {
 public:
  constexpr Arena() { add(T{}); }

  constexpr Arena(const Arena& other) {
    while (size_ < other.size_) {
      add(T(other[next_id()]));
    }
  }

  constexpr T& operator[](Id id) {
    return table_[static_cast<int>(id) / chunk_size][static_cast<int>(id) % chunk_size];
  }

  constexpr const T& operator[](Id id) const {
    return table_[static_cast<int>(id) / chunk_size][static_cast<int>(id) % chunk_size];
  }

  constexpr Id add(T&& element) {
    if (size_ % chunk_size == 0) {
      chunks_.add(chunk_size);
      table_ = chunks_.table();
    }
    table_[size_ / chunk_size][size_ % chunk_size] = static_cast<T&&>(element);
    return static_cast<Id>(size_++);
  }

  /// The handle that the next element will get.
  constexpr Id next_id() const { return static_cast<Id>(size_); }

 private:
  // Constant evaluation pays for each element that has a constructor, used or not.
  static constexpr int chunk_size = std::is_trivial_v<T> ? 64 : 4;

  Chunks<T> chunks_;
  T* const* table_ = nullptr;
  int size_ = 0;
};

/// Immutable lists, packed end to end.
template <class T>
class ListPool {
 public:
  constexpr Span<T> add(const T* items, int count) {
    if (count == 0) {
      return {nullptr, 0};
    }
    if (count > room_) {
      room_ = count > chunk_size ? count : chunk_size;
      next_ = chunks_.add(room_);
    }
    T* list = next_;
    for (int i = 0; i < count; ++i) {
      list[i] = items[i];
    }
    next_ += count;
    room_ -= count;
    return {list, count};
  }

 private:
  static constexpr int chunk_size = 128;

  Chunks<T> chunks_;
  T* next_ = nullptr;
  int room_ = 0;
};

}  // namespace weft::detail
