// Converts the arguments of the usual call of a `RuntimeKernel` straight into the C tensors that
// its back end takes. It gives up at the first doubt, and the call then goes the exact way.
#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include <weft/abi/any_argument.hpp>
#include <weft/abi/plain_arguments.hpp>
#include <weft/support/compiler.hpp>

namespace weft::detail {

/// Stores `number` as `parameter` holds it, and returns whether it fits.
bool store_number(const ParameterInfo& parameter, Literal number, ScalarBytes& into);

/// Has room for `Capacity` arguments. Without `checks_memory`, a view need not be plain.
template <std::size_t Capacity, bool checks_memory>
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): each entry is written before it is read.
class DirectArguments {
 public:
  /// Takes the next argument. Requires: there is room for it.
  WEFT_INLINE bool add(const ParameterInfo* parameters, const Passed& passed) {
    const int i = count_++;
    const ParameterInfo& parameter = parameters[i];
    const Argument& view = passed.view;
    if (!view.is_view) {
      tensors_[i] = {&scalars_[i], c::code_of(parameter.type), 0, nullptr, nullptr};
      ranges_[i] = {};
      return !parameter.is_tensor() && take_number(parameter, passed.number, scalars_[i]);
    }
    tensors_[i] = {const_cast<void*>(view.data), c::code_of(view.type), view.rank, view.extents,
                   view.strides};
    return is_taken_as_is(parameter, view) &&
           (!checks_memory || is_plain(parameter, view, ranges_[i]));
  }

  /// Requires: every `add` has succeeded.
  WEFT_INLINE bool are_apart(const ParameterInfo* parameters, const Workspace& scratch) const {
    return !checks_memory || detail::are_apart(parameters, ranges_.data(), count_, scratch);
  }

  const c::Tensor* tensors() const { return tensors_.data(); }

 private:
  /// A number of the parameter's own type needs no conversion, and its type is a constant here.
  /// No number has the type of a dim, so a dim always has its range checked.
  WEFT_INLINE static bool take_number(const ParameterInfo& parameter, Literal number,
                                      ScalarBytes& into) {
    if (std::endian::native == std::endian::little && parameter.type == number.type()) {
      into = std::bit_cast<ScalarBytes>(number.as(number.type()).bits);
      return true;
    }
    return store_number(parameter, number, into);
  }

  std::array<c::Tensor, Capacity> tensors_;
  std::array<ScalarBytes, Capacity> scalars_;
  std::array<AddressRange, Capacity> ranges_;
  int count_ = 0;
};

}  // namespace weft::detail
