// A hash map from handles or hashes to small values, used to memoise walks.
#pragma once

#include <cstdint>
#include <type_traits>

namespace weft::detail {

/// A key must not be zero. An absent key reads as `Value{}`. An empty map allocates nothing.
template <class Key, class Value>
class IdMap {
 public:
  constexpr IdMap() = default;

  constexpr IdMap(IdMap&& other) noexcept
      : entries_(other.entries_), capacity_(other.capacity_), size_(other.size_) {
    other.entries_ = nullptr;
    other.capacity_ = 0;
    other.size_ = 0;
  }

  constexpr IdMap(const IdMap& other) {
    for (std::uint32_t i = 0; i < other.capacity_; ++i) {
      if (other.entries_[i].key != Key{}) {
        set(other.entries_[i].key, other.entries_[i].value);
      }
    }
  }

  IdMap& operator=(const IdMap&) = delete;
  IdMap& operator=(IdMap&&) = delete;
  constexpr ~IdMap() { delete[] entries_; }

  constexpr Value get(Key key) const { return size_ == 0 ? Value{} : slot(key).value; }

  constexpr void set(Key key, Value value) {
    if (4 * size_ >= 3 * capacity_) {
      grow();
    }
    Entry& entry = slot(key);
    size_ += entry.key != key ? 1 : 0;
    entry = {key, value};
  }

 private:
  struct Entry {
    Key key;
    Value value;
  };

  constexpr Entry& slot(Key key) const {
    // The odd multiplier spreads consecutive handles, which would otherwise form long runs.
    Entry* entry =
        &entries_[(static_cast<std::uint64_t>(key) * 0x9e3779b97f4a7c15U >> 32U) & (capacity_ - 1)];
    while (entry->key != key && entry->key != Key{}) {
      entry = &entries_[(entry - entries_ + 1) & (capacity_ - 1)];
    }
    return *entry;
  }

  constexpr void grow() {
    const Entry* old_entries = entries_;
    const std::uint32_t old_capacity = capacity_;
    capacity_ = old_capacity == 0 ? 8 : 4 * old_capacity;
    entries_ = new Entry[capacity_]();
    // In constant evaluation, g++ 12 zeroes only those entries that have no constructor to run.
    if constexpr (!std::is_trivially_default_constructible_v<Value>) {
      for (std::uint32_t i = 0; i < capacity_; ++i) {
        entries_[i] = Entry{};
      }
    }
    for (std::uint32_t i = 0; i < old_capacity; ++i) {
      if (old_entries[i].key != Key{}) {
        slot(old_entries[i].key) = old_entries[i];
      }
    }
    delete[] old_entries;
  }

  Entry* entries_ = nullptr;
  std::uint32_t capacity_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace weft::detail
