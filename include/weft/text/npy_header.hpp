// The header of NumPy's .npy format: a Python dictionary that describes the array.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/ir/function.hpp>
#include <weft/ir/view.hpp>
#include <weft/support/error.hpp>

namespace weft {

/// What a .npy file holds, and how.
struct NpyHeader {
  DataType type = DataType::float32;
  std::vector<std::int64_t> extents;
  bool is_column_major = false;
  std::endian byte_order = std::endian::native;
};

namespace detail::npy {

inline constexpr std::string_view magic = "\x93NUMPY";

/// Such as "f4"; empty if NumPy has no such type.
constexpr std::string_view code_of(Type type) { return description_of(type).numpy; }

/// As Python writes a tuple.
inline std::string shape_text(const std::vector<std::int64_t>& extents) {
  std::string text;
  for (const std::int64_t extent : extents) {
    text += join({text.empty() ? "" : ", ", extent});
  }
  return join({"(", text, extents.size() == 1 ? ",)" : ")"});
}

/// All that comes before the elements, in version 1.0. They start at a multiple of 64 bytes.
inline std::string preamble_for(Type type, const std::vector<std::int64_t>& extents) {
  const char* order = std::endian::native == std::endian::little ? "<" : ">";
  std::string text = join({"{'descr': '", size_of(type) == 1 ? "|" : order, code_of(type),
                           "', 'fortran_order': False, 'shape': ", shape_text(extents), ", }"});
  text.append(63 - (magic.size() + 4 + text.size()) % 64, ' ').push_back('\n');
  const std::string version_and_size{1, 0, static_cast<char>(text.size() % 256),
                                     static_cast<char>(text.size() / 256)};
  return std::string(magic).append(version_and_size).append(text);
}

class HeaderParser {
 public:
  /// Errors begin with `context`.
  HeaderParser(std::string_view text, std::string context)
      : rest_(text), context_(std::move(context)) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    each_item_until("}", [&] {
      const std::string_view key = string();
      if (!keys.insert(key).second) {
        damaged("each key once");
      }
      expect(":");
      read_value_of(key);
    });
    if (keys.size() != 3) {
      damaged("the keys descr, fortran_order and shape");
    }
    if (accept("") && !rest_.empty()) {
      damaged("nothing after the dictionary");
    }
    return header_;
  }

 private:
  [[noreturn]] void damaged(std::string_view expected) const {
    throw_error({context_, "its header is damaged: expected ", expected});
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const bool is_there = rest_.starts_with(token);
    rest_.remove_prefix(is_there ? token.size() : 0);
    return is_there;
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      damaged(token);
    }
  }

  template <std::invocable Read>
  void each_item_until(std::string_view end, const Read& read) {
    while (!accept(end)) {
      read();
      if (!accept(",")) {
        expect(end);
        return;
      }
    }
  }

  std::string_view string() {
    for (const std::string_view quote : {"'", "\""}) {
      if (accept(quote)) {
        const std::string_view text = rest_.substr(0, rest_.find(quote));
        rest_.remove_prefix(text.size());
        expect(quote);
        return text;
      }
    }
    damaged("a string");
  }

  std::int64_t extent() {
    accept("");
    std::int64_t value = -1;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    if (value < 0 || value > max_extent) {
      damaged("an extent from 0 to 2^48");
    }
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2 wrote it.
    return value;
  }

  void read_type() {
    if (accept("[")) {
      throw_error({context_, "its elements are records; save each field as an array of its own"});
    }
    const std::string_view whole = string();
    const std::string_view code = whole.substr(whole.find_first_of("<>=|") == 0 ? 1 : 0);
    const auto* found = std::ranges::find_if(
        c::types, [&](Type type) { return !code.empty() && code_of(type) == code; });
    if (found == std::end(c::types)) {
      std::string shown(whole.substr(0, 32));
      std::ranges::replace_if(shown, [](char each) { return each < ' ' || each > '~'; }, '?');
      throw_error({context_, "its elements are of NumPy's type ", shown,
                   ", but Weft has only bool, integers and floats of up to 64 bits"});
    }
    header_.type = *found;
    if (whole[0] == '<' || whole[0] == '>') {
      header_.byte_order = whole[0] == '<' ? std::endian::little : std::endian::big;
    }
  }

  void read_value_of(std::string_view key) {
    if (key == "descr") {
      read_type();
    } else if (key == "fortran_order") {
      header_.is_column_major = accept("True");
      if (!header_.is_column_major && !accept("False")) {
        damaged("True or False");
      }
    } else if (key == "shape") {
      expect("(");
      each_item_until(")", [&] { header_.extents.push_back(extent()); });
    } else {
      damaged("the keys descr, fortran_order and shape");
    }
  }

  std::string_view rest_;
  std::string context_;
  NpyHeader header_;
};

}  // namespace detail::npy
}  // namespace weft
