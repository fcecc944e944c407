// Loading and saving arrays as NumPy's .npy files.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>
#include <type_traits>

#include <weft/abi/nd_array.hpp>
#include <weft/platform/files.hpp>
#include <weft/support/files.hpp>
#include <weft/text/npy_header.hpp>

namespace weft {
namespace detail::npy {

/// A file whose header has been read, and checked against its size.
class Reader {
 public:
  explicit Reader(const fs::path& path)
      : path_(path), context_(join({"cannot load ", path.string(), ": "})) {
    std::error_code failure;
    left_ = fs::file_size(path, failure);
    if (failure) {
      fail({failure == std::errc::not_supported ? "it is not a regular file" : failure.message()});
    }
    file_.reset(platform::open_to_read(path));
    if (!file_) {
      throw_file_error("load", path);
    }
    read_header();
    check_size();
  }

  const NpyHeader& header() const { return header_; }
  std::size_t data_bytes() const { return data_bytes_; }

  [[noreturn]] void fail(TextPieces cause) const { throw_error({context_, Text(cause)}); }

  /// In the order of the file. Requires: `elements` has room for them, and is of their type.
  void read_elements(void* elements) {
    auto* bytes = static_cast<unsigned char*>(elements);
    read(bytes, data_bytes_);
    const auto size = static_cast<std::size_t>(size_of(header_.type));
    for (std::size_t i = 0; header_.byte_order != std::endian::native && i < data_bytes_;
         i += size) {
      std::reverse(bytes + i, bytes + i + size);
    }
    if (header_.type == Type::boolean) {  // To NumPy, any byte but 0 is true.
      std::replace_if(bytes, bytes + data_bytes_, [](unsigned char byte) { return byte > 1; }, 1);
    }
  }

 private:
  void read(void* into, std::size_t count) {
    if (std::fread(into, 1, count, file_.get()) != count) {
      fail({"it could not be read to its end"});
    }
    left_ -= count;
  }

  std::string read_text(std::size_t count) {
    if (count > left_) {
      fail({"it is cut short, inside its header"});
    }
    std::string text(count, '\0');
    read(text.data(), count);
    return text;
  }

  void read_header() {
    const std::string start = read_text(std::min<std::size_t>(left_, magic.size()));
    if (start.empty() || !magic.starts_with(start)) {
      fail({start.starts_with("PK") ? "it is a zip archive, as .npz files are; unzip it first"
                                    : "it is not a .npy file"});
    }
    const std::string version = read_text(2);
    if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
      fail({"it has version ", static_cast<unsigned char>(version[0]) + 0, ".",
            static_cast<unsigned char>(version[1]) + 0,
            " of the format, but Weft reads 1.0, 2.0 and 3.0"});
    }
    const std::string digits = read_text(version[0] == 1 ? 2 : 4);
    std::size_t length = 0;
    for (std::size_t i = digits.size(); i > 0; --i) {
      length = 256 * length + static_cast<unsigned char>(digits[i - 1]);
    }
    if (constexpr std::size_t longest = 1 << 20; length > longest && length <= left_) {
      fail({"it is damaged: its header claims ", length, " bytes"});
    }
    header_ = HeaderParser(read_text(length), context_).parse();
  }

  /// NumPy can write several arrays to one file. Any other excess means a wrong header.
  void check_size() {
    const std::int64_t count =
        element_count(header_.extents.data(), static_cast<int>(header_.extents.size()));
    data_bytes_ = static_cast<std::size_t>(saturating_mul(count, size_of(header_.type)));
    if (data_bytes_ == left_ || (data_bytes_ < left_ && is_followed_by_array())) {
      return;
    }
    fail({data_bytes_ > left_ ? "it is cut short" : "it is damaged", ": ", name_of(header_.type),
          " elements in the shape ", shape_text(header_.extents), " take ", data_bytes_,
          " bytes, but it has ", left_});
  }

  /// A stream can seek past 2 GiB on every system, which `std::fseek` cannot.
  bool is_followed_by_array() const {
    std::ifstream file(path_, std::ios::binary);
    file.seekg(-static_cast<std::streamoff>(left_ - data_bytes_), std::ios::end);
    std::string next(magic.size(), '\0');
    return file.read(next.data(), std::ssize(next)) && next == magic;
  }

  fs::path path_;
  std::string context_;
  OpenFile file_;
  std::size_t left_ = 0;  ///< Bytes of the file that have not been read
  std::size_t data_bytes_ = 0;
  NpyHeader header_;
};

template <class T>
concept Storable = Element<T> && (!code_of(type_of<T>).empty());

}  // namespace detail::npy

/// The type and the extents that `load_npy` would find.
inline NpyHeader load_npy_header(const std::filesystem::path& path) {
  return detail::npy::Reader(path).header();
}

/// Throws `Error` if the file is damaged, or has another type or rank. The result is row-major,
/// whatever the file is.
template <detail::npy::Storable T, std::size_t Rank>
NdArray<T, Rank> load_npy(const std::filesystem::path& path) {
  detail::npy::Reader reader(path);
  const NpyHeader& header = reader.header();
  if (header.type != data_type<T> || header.extents.size() != Rank) {
    reader.fail({"it holds ", to_string(header.type), " in the shape ",
                 detail::npy::shape_text(header.extents), ", not ", to_string(data_type<T>),
                 " of rank ", Rank, "; ask for what it holds"});
  }
  typename NdArray<T, Rank>::Extents extents{};
  std::ranges::copy(header.extents, extents.begin());
  if (header.is_column_major) {
    std::ranges::reverse(extents);
  }
  const std::size_t copies = header.is_column_major ? 2 : 1;
  detail::check_fits_in_memory(path, copies * reader.data_bytes());
  return detail::within_memory({"load ", path.string()}, [&] {
    NdArray<T, Rank> stored(extents);
    reader.read_elements(stored.data());
    if (!header.is_column_major) {
      return stored;
    }
    View<T, Rank> transposed = stored.view();
    std::ranges::reverse(transposed.extents);
    std::ranges::reverse(transposed.strides);
    return NdArray<T, Rank>(transposed);
  });
}

/// The file is replaced whole, or not at all.
template <class T, std::size_t Rank>
  requires detail::npy::Storable<std::remove_const_t<T>>
void save_npy(const View<T, Rank>& view, const std::filesystem::path& path) {
  detail::check_within_range(view);
  detail::FileReplacement file(path);
  file.write(detail::npy::preamble_for(data_type<std::remove_const_t<T>>,
                                       {view.extents.begin(), view.extents.end()}));
  // In pieces, since memory may have no room for a second copy of the array.
  constexpr std::size_t piece_bytes = std::size_t{1} << 16U;
  std::string piece(piece_bytes, '\0');
  std::size_t filled = 0;
  detail::for_each_element(view, [&](const T& element) {
    std::memcpy(&piece[filled], &element, sizeof(T));
    filled = (filled + sizeof(T)) % piece_bytes;
    if (filled == 0) {
      file.write(piece);
    }
  });
  file.write({piece.data(), filled});
  file.commit();
}

template <detail::npy::Storable T, std::size_t Rank>
void save_npy(const NdArray<T, Rank>& array, const std::filesystem::path& path) {
  save_npy(array.view(), path);
}

}  // namespace weft
