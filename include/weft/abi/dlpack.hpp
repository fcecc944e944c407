// Views of DLPack's tensors, and DLPack's tensors for views and arrays.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#else
#error "<weft/dlpack.hpp> needs DLPack 0.6 or later: install libdlpack-dev, or add its include path"
#endif

#include <weft/abi/any_argument.hpp>
#include <weft/abi/nd_array.hpp>
#include <weft/abi/view.hpp>
#include <weft/support/error.hpp>

namespace weft {
namespace detail::dlpack {

// These are spelled out because older headers lack them.
inline constexpr std::uint64_t read_only_flag = 1;
inline constexpr std::uint32_t major_version = 1;

/// `DLManagedTensorVersioned`, of DLPack 1.0 and later.
template <class M>
concept Versioned = requires(M& managed) {
  managed.version.major;
  managed.flags;
};

template <class M>
concept Managed = std::same_as<M, DLManagedTensor> || Versioned<M>;

template <class D>
concept Described = std::same_as<D, DLTensor> || Managed<D>;

inline DLDataType encode(Type type) {
  return {description_of(type).dlpack_code, static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

inline Type decode(const DLDataType& given) {
  for (const Type type : c::types) {
    if (encode(type).code == given.code && encode(type).bits == given.bits && given.lanes == 1) {
      return type;
    }
  }
  throw_error({"from_dlpack: Weft has no element type with the code ", int{given.code}, ", ",
               int{given.bits}, " bits and ", int{given.lanes},
               " lanes; convert it to booleans, integers or real floats"});
}

inline void check_device(DLDeviceType device, bool is_for_gpu) {
  const bool is_on_host = device == kDLCPU || device == kDLCUDAHost;
  if (device == kDLCUDAManaged || (is_for_gpu ? device == kDLCUDA : is_on_host)) {
    return;
  }
  if (is_on_host || device == kDLCUDA) {
    throw_error({is_on_host ? "gpu::from_dlpack: the tensor is on the host; use weft::from_dlpack"
                            : "from_dlpack: the tensor is on a GPU; use gpu::from_dlpack"});
  }
  throw_error({"from_dlpack: the tensor is on a device of type ", static_cast<int>(device),
               "; copy it to the host or to a CUDA device"});
}

inline DynamicView read(const DLTensor& tensor, bool is_for_gpu) {
  check_device(tensor.device.device_type, is_for_gpu);
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    throw_error({"from_dlpack: the tensor has rank ", tensor.ndim, ", and no shape"});
  }
  DynamicView view{decode(tensor.dtype),
                   advanced(tensor.data, static_cast<std::int64_t>(tensor.byte_offset)),
                   true,
                   {},
                   {}};
  if (reinterpret_cast<std::uintptr_t>(view.data) % (tensor.dtype.bits / 8U) != 0) {
    throw_error({"from_dlpack: the elements are not aligned to their size; copy the tensor"});
  }
  for (int i = 0; i < tensor.ndim; ++i) {
    view.extents.push_back(tensor.shape[i]);
    if (tensor.strides != nullptr) {
      view.strides.push_back(tensor.strides[i]);
    }
  }
  if (tensor.strides == nullptr) {
    view.strides = dense_strides(view.extents);
  }
  return view;
}

template <Managed M>
DynamicView read(const M& managed, bool is_for_gpu) {
  if constexpr (Versioned<M>) {
    if (managed.version.major != major_version) {
      throw_error({"from_dlpack: the tensor is of DLPack ", managed.version.major,
                   ", but Weft reads version 1"});
    }
  }
  DynamicView view = read(managed.dl_tensor, is_for_gpu);
  if constexpr (Versioned<M>) {
    view.writable = (managed.flags & read_only_flag) == 0;
  }
  return view;
}

template <class T, std::size_t Rank>
View<T, Rank> with_type(const DynamicView& given) {
  constexpr Type type = type_of<std::remove_const_t<T>>;
  if (given.type != type || given.extents.size() != Rank) {
    throw_error({"from_dlpack: the tensor holds ", name_of(given.type), " of rank ",
                 given.extents.size(), ", not ", name_of(type), " of rank ", Rank});
  }
  if (!given.writable && !std::is_const_v<T>) {
    throw_error({"from_dlpack: the tensor is read-only; ask for const elements"});
  }
  View<T, Rank> view{static_cast<T*>(const_cast<void*>(given.data))};
  std::ranges::copy(given.extents, view.extents.begin());
  std::ranges::copy(given.strides, view.strides.begin());
  return view;
}

struct CallDeleter {
  template <Managed M>
  void operator()(M* managed) const {
    if (managed->deleter != nullptr) {
      managed->deleter(managed);
    }
  }
};

/// What a managed tensor points to. `Owner` keeps the elements alive, or is empty.
template <Managed M, class Owner>
struct Lent {
  DynamicView view;
  Owner owner;
  M managed{};
};

template <Managed M, std::movable Owner = std::nullptr_t>
std::unique_ptr<M, CallDeleter> lend(const DynamicView& view, DLDevice device, Owner owner = {}) {
  if (!Versioned<M> && !view.writable) {
    throw_error({"to_dlpack: a DLManagedTensor cannot be read-only; give a view of mutable ",
                 "elements, or write to_dlpack<DLManagedTensorVersioned>(view)"});
  }
  check_within_range(view);
  auto* held = new Lent<M, Owner>{view, std::move(owner)};
  M& managed = held->managed;
  managed.dl_tensor = {const_cast<void*>(view.data),
                       device,
                       view.extents.size(),
                       encode(view.type),
                       held->view.extents.begin(),
                       held->view.strides.begin(),
                       0};
  managed.manager_ctx = held;
  managed.deleter = [](M* self) { delete static_cast<Lent<M, Owner>*>(self->manager_ctx); };
  if constexpr (Versioned<M>) {
    managed.version = {major_version, 0};
    managed.flags = view.writable ? 0 : read_only_flag;
  }
  return std::unique_ptr<M, CallDeleter>(&managed);
}

}  // namespace detail::dlpack

/// Calls the tensor's deleter in the end. `release()` leaves that to another library.
template <detail::dlpack::Managed M = DLManagedTensor>
using DlpackPointer = std::unique_ptr<M, detail::dlpack::CallDeleter>;

/// A view that lasts as long as the tensor. Throws `Error` if that has another type or rank.
template <class T, std::size_t Rank, detail::dlpack::Described D>
View<T, Rank> from_dlpack(const D& tensor) {
  return detail::dlpack::with_type<T, Rank>(detail::dlpack::read(tensor, false));
}

/// With the tensor's own type and rank, for a `RuntimeKernel`.
template <detail::dlpack::Described D>
DynamicView from_dlpack(const D& tensor) {
  return detail::dlpack::read(tensor, false);
}

/// The elements stay yours, and must outlive the tensor.
template <detail::dlpack::Managed M = DLManagedTensor, detail::EitherView V>
DlpackPointer<M> to_dlpack(const V& view) {
  return detail::dlpack::lend<M>(detail::dynamic_view(view), {kDLCPU, 0}, detail::owner_of(view));
}

/// The tensor takes over the elements.
template <detail::dlpack::Managed M = DLManagedTensor, Element T, std::size_t Rank>
DlpackPointer<M> to_dlpack(NdArray<T, Rank>&& array) {
  const DynamicView view = detail::dynamic_view(array.view());
  return detail::dlpack::lend<M>(view, {kDLCPU, 0}, std::move(array));
}

namespace gpu {

/// Use it where the tensor's GPU is the current one.
template <detail::dlpack::Described D>
View<DynamicView> from_dlpack(const D& tensor) {
  return {detail::dlpack::read(tensor, true)};
}

/// `device` is the number of the GPU that has the elements. They stay yours.
template <detail::dlpack::Managed M = DLManagedTensor, detail::EitherView V>
DlpackPointer<M> to_dlpack(const View<V>& view, int device) {
  return detail::dlpack::lend<M>(detail::dynamic_view(view.layout), {kDLCUDA, device});
}

}  // namespace gpu
}  // namespace weft
