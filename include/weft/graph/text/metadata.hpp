// Reads and writes the `#[metadata]` section of Relay's text format: JSON that holds each constant
// tensor in base 64.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weft/graph/spelling.hpp>
#include <weft/graph/text/text.hpp>
#include <weft/text/json_document.hpp>

namespace weft::graph::detail {

inline constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

inline void append_base64(std::string_view bytes, std::string& text) {
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(bytes.size() - at, 3);
    std::uint32_t group = 0;
    for (std::size_t i = 0; i < 3; ++i) {
      group = group << 8U | (i < count ? static_cast<unsigned char>(bytes[at + i]) : 0U);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      text += i <= count ? base64_digits[group >> (18 - 6 * i) & 63U] : '=';
    }
  }
}

inline std::string from_base64(std::string_view text) {
  std::array<std::size_t, 256> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = base64_digits.find(static_cast<char>(i));
  }
  std::string bytes;
  std::size_t held = 0;
  unsigned bits = 0;
  for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    const std::size_t value = values[static_cast<unsigned char>(digit)];
    if (value == std::string_view::npos) {
      throw_error({"a tensor is not in base 64"});
    }
    held = held << 6U | value;
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(held >> bits & 255U);
    }
  }
  return bytes;
}

/// The header of a saved tensor. Its extents, its size in bytes and its elements follow, all
/// little-endian.
struct TensorHeader {
  std::uint64_t magic = 0xdd5e40f096b4a13fU;
  std::uint64_t reserved = 0;
  std::int32_t device_type = 1;
  std::int32_t device = 0;
  std::int32_t rank = 0;
  std::uint8_t code = 0;  ///< DLPack's
  std::uint8_t bits = 0;
  std::uint16_t lanes = 1;
};

inline TensorHeader header_for(DataType type) {
  if (type == DataType::boolean) {  // TVM saves it as an unsigned integer of one bit.
    return {.code = weft::detail::description_of(DataType::uint8).dlpack_code, .bits = 1};
  }
  return {.code = weft::detail::description_of(type).dlpack_code,
          .bits = static_cast<std::uint8_t>(8 * element_size(type))};
}

inline std::string saved_bytes(const Tensor& tensor) {
  std::string bytes;
  const auto append = [&](const auto& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
  };
  TensorHeader header = header_for(tensor.element_type());
  header.rank = static_cast<std::int32_t>(tensor.type().shape().size());
  append(header);
  std::ranges::for_each(tensor.extents(), append);
  append(std::uint64_t{bytes_of(tensor.type())});
  return bytes.append(bytes_in(tensor));
}

inline Tensor load_tensor(std::string_view bytes) {
  const auto take = [&]<class T>(T value) {
    if (bytes.size() < sizeof(T)) {
      throw_error({"a tensor is cut short"});
    }
    bytes.copy(reinterpret_cast<char*>(&value), sizeof(T));
    bytes.remove_prefix(sizeof(T));
    return value;
  };
  const TensorHeader header = take(TensorHeader{});
  const auto* element = std::ranges::find_if(weft::detail::c::types, [&](DataType type) {
    return header_for(type).code == header.code && header_for(type).bits == header.bits;
  });
  if (header.magic != TensorHeader{}.magic || header.lanes != 1 || header.rank < 0 ||
      element == std::end(weft::detail::c::types)) {
    throw_error({"a tensor is damaged, or has an element type that Weft lacks"});
  }
  Shape shape;
  while (std::ssize(shape) < header.rank) {
    shape.emplace_back(take(std::int64_t{}));
  }
  const Type type = tensor_type(*element, shape);
  if (take(std::uint64_t{}) != bytes_of(type) || bytes.size() != bytes_of(type)) {
    throw_error({"a ", to_string(type), " has ", bytes.size(), " bytes"});
  }
  if (*element == DataType::boolean &&
      bytes.find_first_not_of("\0\1", 0, 2) != std::string_view::npos) {
    throw_error({"a ", to_string(type), " has an element that is neither 0 nor 1"});
  }
  return Tensor(weft::view(*element, static_cast<const void*>(bytes.data()), extents_of(type)));
}

inline std::string metadata_text(const std::vector<Tensor>& constants) {
  if (constants.empty()) {
    return "";
  }
  std::vector<std::string> rows;
  std::string nodes;
  std::string arrays;
  for (const Tensor& tensor : constants) {
    nodes += join({",\n    ",
                   R"({"type_key": "relay.Constant", "attrs": {"_checked_type_": "0", "data": ")",
                   rows.size(), R"(", "span": "0", "virtual_device_": "0"}})"});
    arrays += rows.empty() ? "\n    \"" : ",\n    \"";
    append_base64(saved_bytes(tensor), arrays);
    arrays += '"';
    rows.push_back(join({rows.size() + 3}));
  }
  return '\n' + std::string(metadata_mark) + R"(
{
  "root": 1,
  "nodes": [
    {"type_key": ""},
    {"type_key": "Map", "keys": ["relay.Constant"], "data": [2]},
    {"type_key": "Array", "data": )" +
         bracketed(rows) + '}' + nodes + "\n  ],\n  \"b64ndarrays\": [" + arrays + "\n  ]\n}\n";
}

inline std::vector<Tensor> parse_metadata(std::string_view text) {
  using weft::detail::Field;
  const nlohmann::json json = nlohmann::json::parse(text, nullptr, false);
  if (json.is_discarded()) {
    throw_error({"what follows is not JSON; it may have been cut short"});
  }
  const Field document(json, "");
  const auto entry = [](const std::vector<Field>& list, const Field& position) -> const Field& {
    // Relay writes some numbers as strings.
    const std::string* digits = position.json().get_ptr<const std::string*>();
    const nlohmann::json number = digits != nullptr
                                      ? nlohmann::json::parse(*digits, nullptr, false)
                                      : nlohmann::json(position.integer<std::int64_t>());
    if (!number.is_number_integer() || number.get<std::size_t>() >= list.size()) {
      position.fail({"it refers to nothing"});
    }
    return list[number.get<std::size_t>()];
  };
  const std::vector<Field> nodes = document["nodes"].items();
  const std::vector<Field> arrays = document["b64ndarrays"].items();
  const Field& root = entry(nodes, document["root"]);
  const std::vector<Field> keys = root.has("keys") ? root["keys"].items() : std::vector<Field>{};
  const auto key =
      std::ranges::find_if(keys, [](const Field& each) { return each.json() == "relay.Constant"; });
  if (key == keys.end()) {
    return {};
  }
  const nlohmann::json position = key - keys.begin();
  const Field table = entry(nodes, entry(root["data"].items(), Field(position, "keys")));
  return mapped(table["data"].items(), [&](const Field& row) {
    const Field& array = entry(arrays, entry(nodes, row)["attrs"]["data"]);
    if (!array.json().is_string()) {
      array.fail({"expected a string"});
    }
    return load_tensor(from_base64(array.json().get_ref<const std::string&>()));
  });
}

}  // namespace weft::graph::detail
