// Copies tensors in, and prints them.
#pragma once

#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include <weft/graph/tensor.hpp>
#include <weft/ir/literal.hpp>
#include <weft/runtime/arithmetic.hpp>

namespace weft::graph {
namespace detail {

WEFT_API std::vector<std::int64_t> extents_of(const Type& type) {
  return mapped(type.shape(), [](const Extent& extent) { return extent.constant().value_or(0); });
}

WEFT_API std::size_t bytes_of(const Type& type) {
  std::int64_t bytes = element_size(type.element_type());
  for (const Extent& extent : type.shape()) {
    bytes *= extent.constant().value_or(0);
  }
  return static_cast<std::size_t>(bytes);
}

WEFT_API Tensor allocate(const Type& type, const Device* device) {
  const std::size_t bytes = bytes_of(type);
  try {
    return {type, allocate_storage(bytes, device)};
  } catch (const std::bad_alloc&) {
    throw_error({"there is no memory for the ", bytes, " bytes of a ", to_string(type)});
  }
}

WEFT_API std::string_view bytes_in(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.storage()->data_on(nullptr)), bytes_of(tensor.type())};
}

WEFT_API std::int64_t bits_at(const Tensor& tensor, std::int64_t position) {
  const DataType type = tensor.element_type();
  return weft::detail::load_bits(
      type, &bytes_in(tensor)[static_cast<std::size_t>(position * element_size(type))]);
}

WEFT_API Tensor scalar_from_bits(DataType type, std::int64_t bits) {
  const Tensor tensor = allocate(tensor_type(type));
  weft::detail::store_bits(type, tensor.storage()->data_on(nullptr), bits);
  return tensor;
}

/// Requires: the view has elements.
inline void check_within_range(const DynamicView& view) {
  std::int64_t last = 0;
  bool is_inside = true;
  for (int i = 0; i < view.extents.size(); ++i) {
    std::int64_t reach = 0;
    is_inside = is_inside &&
                !__builtin_mul_overflow(view.extents[i] - 1, view.strides[i], &reach) &&
                !__builtin_add_overflow(last, reach, &last) && (reach >= 0 || view.available < 0);
  }
  if (view.data == nullptr || !is_inside || (view.available >= 0 && last >= view.available)) {
    throw_error({"a view is null, or reaches outside its range; give it the extents of its data"});
  }
}

/// Returns the end of what it has written.
inline char* copy_densely(const DynamicView& view, int dimension, const char* from, char* to) {
  const std::int64_t size = element_size(view.type);
  const int rank = view.extents.size();
  if (dimension == rank || (dimension + 1 == rank && view.strides[dimension] == 1)) {
    return std::copy_n(from, size * (dimension == rank ? 1 : view.extents[dimension]), to);
  }
  for (std::int64_t i = 0; i < view.extents[dimension]; ++i) {
    to = copy_densely(view, dimension + 1, from + i * view.strides[dimension] * size, to);
  }
  return to;
}

inline std::string literal_text(DataType type, std::int64_t bits) {
  using namespace weft::detail;
  const char* suffix = description_of(type).suffix;
  if (type == DataType::boolean) {
    return bits != 0 ? "True" : "False";
  }
  if (is_unsigned(type)) {
    return std::to_string(static_cast<std::uint64_t>(bits)) + suffix;
  }
  if (is_integer(type)) {
    return std::to_string(bits) + (type == DataType::int32 ? "" : suffix);
  }
  const double value = real_of(type, bits);
  std::string digits =
      type == DataType::float64 ? shortest_decimal(value) : shortest_decimal(round_to_float(value));
  if (digits.ends_with(".0")) {
    digits.resize(digits.size() - 2);
  }
  return digits + (type == DataType::float32 ? "f" : suffix);
}

inline void print_elements(const Tensor& tensor, std::size_t dimension, std::int64_t& position,
                           std::string& text) {
  const Shape& shape = tensor.type().shape();
  if (dimension == shape.size()) {
    text += literal_text(tensor.element_type(), bits_at(tensor, position++));
    return;
  }
  text += '[';
  for (std::int64_t i = 0; i < shape[dimension].constant().value_or(0); ++i) {
    text += i == 0 ? "" : ", ";
    print_elements(tensor, dimension + 1, position, text);
  }
  text += ']';
}

}  // namespace detail

WEFT_API Tensor::Tensor(const DynamicView& view)
    : Tensor(detail::allocate(tensor_type(weft::detail::pass(view).view.type,
                                          Shape(view.extents.begin(), view.extents.end())))) {
  if (size() > 0) {
    detail::check_within_range(view);
    detail::copy_densely(view, 0, static_cast<const char*>(view.data),
                         static_cast<char*>(storage_->data_on(nullptr)));
  }
}

WEFT_API Tensor::Tensor(DataType type, const void* data, std::size_t count,
                        const std::vector<std::int64_t>& extents)
    : type_(tensor_type(type, Shape(extents.begin(), extents.end()))) {
  check_count(count);
  *this = Tensor(weft::view(type, data, extents));
}

WEFT_API std::vector<std::int64_t> Tensor::extents() const { return detail::extents_of(type_); }

WEFT_API std::int64_t Tensor::size() const {
  return static_cast<std::int64_t>(detail::bytes_of(type_)) / element_size(element_type());
}

WEFT_API DynamicView Tensor::view() const& {
  return weft::view(element_type(), data_as(element_type()), extents());
}

WEFT_API const void* Tensor::data_as(DataType type) const {
  if (type != element_type()) {
    detail::throw_error({"the tensor is a ", to_string(type_), ", and is read as ",
                         detail::element_type_text(type)});
  }
  return storage_->data_on(nullptr);
}

WEFT_API void Tensor::check_count(std::size_t count) const {
  if (static_cast<std::int64_t>(count) != size()) {
    detail::throw_error({"a ", to_string(type_), " has ", size(), " elements, not ", count});
  }
}

WEFT_API bool operator==(const Tensor& a, const Tensor& b) {
  return structural_equal(a.type_, b.type_) &&
         (a.storage_ == b.storage_ || detail::bytes_in(a) == detail::bytes_in(b));
}

WEFT_API std::string to_string(const Tensor& tensor) {
  if (tensor.size() == 0) {
    return "[]";
  }
  return detail::within_memory({"print a ", to_string(tensor.type())}, [&] {
    std::string text;
    std::int64_t position = 0;
    detail::print_elements(tensor, 0, position, text);
    return text;
  });
}

}  // namespace weft::graph
