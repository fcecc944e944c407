// The JSON plumbing that all saved formats share: the header with a format's name and version, the
// encoding of text, and a reader whose errors give the path of the bad value.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#if __has_include(<nlohmann/json.hpp>)
#include <nlohmann/json.hpp>
#else
#error "<weft/jit.hpp> needs nlohmann/json: install nlohmann-json3-dev, or add its include path"
#endif

#include <weft/module/saved_names.hpp>
#include <weft/support/error.hpp>
#include <weft/support/files.hpp>

namespace weft::detail {

/// Files are written with their keys in insertion order, for people to read. They are read with
/// plain `json`, whose lookups are faster.
using JsonOut = nlohmann::ordered_json;

inline constexpr std::size_t max_file_bytes = std::size_t{64} << 20U;

/// A longer text is parsed only if it names one of Weft's formats, since parsing a huge unrelated
/// file could exhaust memory.
inline constexpr std::size_t longest_preface = std::size_t{1} << 20U;

struct Format {
  const char* name;
  int version;
};

/// A string if it is UTF-8, and otherwise a list of bytes.
inline JsonOut text_to_json(std::string_view text) {
  JsonOut string = text;
  try {
    static_cast<void>(string.dump());
    return string;
  } catch (const JsonOut::type_error&) {
    return std::vector<unsigned char>(text.begin(), text.end());
  }
}

/// Spreads the outer `levels` over lines, so that each row of a table has one.
inline void write_json(const JsonOut& value, int levels, const std::string& indent,
                       std::string& text) {
  if (levels == 0 || !value.is_structured() || value.empty()) {
    text += value.dump();
    return;
  }
  const char* separator = value.is_object() ? "{\n" : "[\n";
  for (const auto& item : value.items()) {
    text += separator + indent + ' ';
    if (value.is_object()) {
      text += JsonOut(item.key()).dump() + ": ";
    }
    write_json(item.value(), levels - 1, indent + ' ', text);
    separator = ",\n";
  }
  text += '\n' + indent + (value.is_object() ? '}' : ']');
}

inline void check_file_size(std::size_t bytes) {
  if (bytes > max_file_bytes) {
    throw_error({"the JSON is larger than ", max_file_bytes >> 20U, " MiB, which is the limit"});
  }
}

inline std::string write_document(const Format& format, const char* key, JsonOut contents,
                                  int levels) {
  JsonOut document{{"format", format.name}, {"version", format.version}};
  document[key] = std::move(contents);
  std::string text;
  write_json(document, levels, "", text);
  check_file_size(text.size() + 1);
  return text + '\n';
}

/// A place in a document that is being read. Each accessor throws, naming the place, if the value
/// there is of another kind.
class Field {
 public:
  Field(const nlohmann::json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  [[noreturn]] void fail(TextPieces cause) const {
    throw_error({path_.empty() ? "the document" : path_, ": ", Text(cause)});
  }

  const nlohmann::json& json() const { return *value_; }
  bool has(const char* key) const { return value_->is_object() && value_->contains(key); }

  Field operator[](const char* key) const {
    if (!has(key)) {
      fail({"expected an object with the key \"", key, "\""});
    }
    return {value_->at(key), path_.empty() ? key : path_ + '.' + key};
  }

  std::vector<Field> items() const {
    if (!value_->is_array()) {
      fail({"expected a list"});
    }
    std::vector<Field> list;
    for (const nlohmann::json& item : *value_) {
      list.emplace_back(item, join({path_, "[", list.size(), "]"}));
    }
    return list;
  }

  template <std::signed_integral T = std::int64_t>
  T integer(T least = std::numeric_limits<T>::min(), T most = std::numeric_limits<T>::max()) const {
    const bool fits = value_->is_number_unsigned()
                          ? std::in_range<std::int64_t>(value_->get<std::uint64_t>())
                          : value_->is_number_integer();
    if (!fits || value_->get<std::int64_t>() < least || value_->get<std::int64_t>() > most) {
      fail({"expected a whole number from ", least, " to ", most});
    }
    return value_->get<T>();
  }

  /// An index into a table, of which only the first `count` rows may be referred to here.
  int position(int count, const char* row) const {
    if (const auto value = integer(); value < 0 || value >= count) {
      fail({"there is no earlier ", row, " number ", value});
    }
    return value_->get<int>();
  }

  bool boolean() const {
    if (!value_->is_boolean()) {
      fail({"expected true or false"});
    }
    return value_->get<bool>();
  }

  std::string text() const {
    if (value_->is_string()) {
      return value_->get<std::string>();
    }
    if (!value_->is_array()) {
      fail({"expected a string"});
    }
    std::string bytes;
    for (const Field& byte : items()) {
      bytes += static_cast<char>(byte.integer<int>(0, UINT8_MAX));
    }
    return bytes;
  }

  template <class Enum, std::size_t Count>
  Enum choice(const SavedNames<Enum, Count>& saved) const {
    const std::string word = text();
    Text known;
    for (std::size_t i = 0; i < Count; ++i) {
      if (word == saved.names.at(i)) {
        return static_cast<Enum>(i);
      }
      known.append({i == 0 ? "" : ", ", saved.names.at(i)});
    }
    fail({"expected one of ", known});
  }

 private:
  const nlohmann::json* value_;
  std::string path_;
};

/// Parses `text`, and checks that it is in a version of `format` that this release reads.
inline nlohmann::json read_document(const Format& format, std::string_view text) {
  check_file_size(text.size());
  if (text.size() > longest_preface && text.find("weft.") == std::string_view::npos) {
    throw_error({"it is not in the format ", format.name});
  }
  nlohmann::json document;
  try {
    document = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    constexpr std::size_t longest = 300;
    throw_error({"it is not JSON: ", std::string_view(error.what()).substr(0, longest)});
  }
  const Field root(document, "");
  if (root["format"].text() != format.name) {
    root["format"].fail({"expected ", format.name, ", but found ", root["format"].text()});
  }
  if (const int version = root["version"].integer<int>(1); version > format.version) {
    throw_error({"it is version ", version, " of ", format.name, ", and this Weft reads up to ",
                 "version ", format.version, "; load it with a newer Weft"});
  }
  return document;
}

/// Returns `parse(contents)`, with the path before any error.
template <std::invocable<std::string_view> Parse>
auto load_document(const fs::path& path, const Parse& parse) {
  const std::string contents = InputFile(path).contents(max_file_bytes);
  return within_memory({"load ", path.string()}, [&] {
    try {
      return parse(contents);
    } catch (const Error& error) {
      throw_error({path.string(), ": ", error.what()});
    }
  });
}

}  // namespace weft::detail
