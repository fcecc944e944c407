// The table of element types: what each one is, and how each language and file format spells it.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/support/enum_table.hpp>
#include <weft/support/half.hpp>

// A row has the enumerator, the C++ type, and then the fields of `TypeDescription` from `kind` on.
// A new row goes last, so that the enumerators keep their values.
// clang-format off
#define WEFT_ELEMENT_TYPES(X)                                                                     \
  X(boolean,  bool,          boolean, 0, "bool",     "bool",     "",     "bool",      1, "b1", 6) \
  X(int8,     std::int8_t,   sint,    0, "int8",     "int8",     "i8",   "int8_t",    6, "i1", 0) \
  X(int16,    std::int16_t,  sint,    0, "int16",    "int16",    "i16",  "int16_t",   7, "i2", 0) \
  X(int32,    std::int32_t,  sint,    0, "int32",    "int32",    "i32",  "int32_t",   2, "i4", 0) \
  X(int64,    std::int64_t,  sint,    0, "int64",    "int64",    "i64",  "int64_t",   3, "i8", 0) \
  X(index,    IndexType,     sint,    0, "index",    "index",    "i64",  "int64_t",   3, "i8", 0) \
  X(uint8,    std::uint8_t,  uint,    0, "uint8",    "uint8",    "u8",   "uint8_t",   8, "u1", 1) \
  X(uint16,   std::uint16_t, uint,    0, "uint16",   "uint16",   "u16",  "uint16_t",  9, "u2", 1) \
  X(uint32,   std::uint32_t, uint,    0, "uint32",   "uint32",   "u32",  "uint32_t", 10, "u4", 1) \
  X(uint64,   std::uint64_t, uint,    0, "uint64",   "uint64",   "u64",  "uint64_t", 11, "u8", 1) \
  X(float16,  float16,       real,   10, "float16",  "float16",  "f16",  "uint16_t", 12, "f2", 2) \
  X(bfloat16, bfloat16,      real,    7, "bfloat16", "bfloat16", "bf16", "uint16_t", 13, "",   4) \
  X(float32,  float,         real,   23, "float",    "float32",  "f32",  "float",     4, "f4", 2) \
  X(float64,  double,        real,   52, "double",   "float64",  "f64",  "double",    5, "f8", 2)
// clang-format on

namespace weft {

/// The type of axes and extents, as in `cast<IndexType>(x)`: 64 bits wide, and never wrapping.
struct IndexType {};

/// An element type as a value, or `index` for `IndexType`.
#define WEFT_ENUMERATOR(name, ...) name,
enum class DataType : std::uint8_t { WEFT_ELEMENT_TYPES(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

namespace detail {

using Type = DataType;

/// The C++ type that holds a value of `T`.
template <class T>
using HeldAs = std::conditional_t<std::is_same_v<T, IndexType>, std::int64_t, T>;

/// A truth value, a signed or an unsigned integer, or a float.
enum class TypeClass : std::uint8_t { boolean, sint, uint, real };

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are the columns of a table.
struct TypeDescription {
  Type value;
  const char* enumerator;
  int size;  ///< In bytes
  TypeClass kind;
  int fraction_bits;   ///< Of a float. It has a sign bit too, and the rest is its exponent.
  const char* name;    ///< In messages and in printed IR
  const char* key;     ///< In saved files, in graphs and in the C constant. It never changes.
  const char* suffix;  ///< Of a number in a graph's text; for a float, also its name in PTX
  const char* c_type;  ///< In emitted C++ and CUDA, where a float below 32 bits is its bits
  int c_code;          ///< Its `weft_type`, which never changes. An index travels as an int64.
  const char* numpy;   ///< Empty if NumPy has no such type
  std::uint8_t dlpack_code;
};

#define WEFT_ROW(name, T, kind, ...) \
  {Type::name, #name, sizeof(HeldAs<T>), TypeClass::kind, __VA_ARGS__},
inline constexpr TypeDescription type_descriptions[] = {WEFT_ELEMENT_TYPES(WEFT_ROW)};
#undef WEFT_ROW

constexpr const TypeDescription& description_of(Type type) {
  return type_descriptions[static_cast<int>(type)];
}

// These index the table themselves, since constant evaluation pays for each call.

constexpr int size_of(Type type) { return type_descriptions[static_cast<int>(type)].size; }
constexpr const char* name_of(Type type) { return type_descriptions[static_cast<int>(type)].name; }

constexpr int fraction_bits(Type type) {
  return type_descriptions[static_cast<int>(type)].fraction_bits;
}

constexpr bool is_float(Type type) {
  return type_descriptions[static_cast<int>(type)].kind == TypeClass::real;
}

constexpr bool is_unsigned(Type type) {
  return type_descriptions[static_cast<int>(type)].kind == TypeClass::uint;
}

constexpr bool is_integer(Type type) {
  return type != Type::boolean && type_descriptions[static_cast<int>(type)].kind != TypeClass::real;
}

/// The floats that are narrower than `float`. Back ends hold their bits, and compute in `float`.
inline constexpr EnumSet<Type> half_types =
    set_where(type_descriptions, [](Type type) { return is_float(type) && size_of(type) < 4; });

constexpr bool is_half(Type type) { return (half_types.bits >> static_cast<int>(type) & 1U) != 0; }

/// The table's other indices. `index` is in neither, since `int64` stands for it.
struct TypeLookup {
  Type integers[2][9]{};  ///< By whether it is unsigned, and by its size
  Type by_c_code[(sizeof(type_descriptions) / sizeof(TypeDescription)) - 1]{};  ///< From 1

  constexpr TypeLookup() {
    for (const TypeDescription& row : type_descriptions) {
      if (row.value == Type::index) {
        continue;
      }
      by_c_code[row.c_code - 1] = row.value;
      if (is_integer(row.value)) {
        integers[is_unsigned(row.value) ? 1 : 0][row.size] = row.value;
      }
    }
  }
};

inline constexpr TypeLookup type_lookup;

/// Requires: `bytes` is 1, 2, 4 or 8.
constexpr Type integer_type(int bytes, bool is_unsigned) {
  return type_lookup.integers[is_unsigned ? 1 : 0][bytes];
}

}  // namespace detail
}  // namespace weft
