// The tables of element types, operations and primitives, against what may never change.
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <sstream>
#include <string>
#include <type_traits>

#include <weft/arith/apply.hpp>
#include <weft/emit/c_declarations.hpp>
#include <weft/schedule/trace.hpp>

#include "harness/catch.hpp"

using namespace weft::detail;

namespace {

template <class Row, std::size_t Count>
void check_has_keys(const Row (&rows)[Count], const std::string& keys) {
  std::istringstream words(keys);
  for (std::string word; words >> word;) {
    bool found = false;
    for (const Row& row : rows) {
      found = found || word == row.key;
    }
    INFO(word);
    CHECK(found);
  }
}

/// The type in which two plain numbers meet, in either order.
template <Number A, Number B>
bool meet_in(Type wanted, A a, B b) {
  Program program;
  TypeCheck check(program);
  const Term first{.number = Literal(a)};
  const Term second{.number = Literal(b)};
  const ExprId forwards = check.operands(Op::equal, {first, second})[0];
  const ExprId backwards = check.operands(Op::equal, {second, first})[0];
  return program[forwards].type == wanted && program[backwards].type == wanted;
}

}  // namespace

TEST_CASE("each element type's row agrees with its C++ type") {
  for (const Type type : c::types) {
    INFO(name_of(type));
    with_native_type(type, [&]<class T>(T /*tag*/) {
      CHECK(type_of<T> == type);
      CHECK(is_float(type) == AnyFloat<T>);
      CHECK(is_half(type) == HalfFloat<T>);
      if constexpr (AnyFloat<T>) {
        CHECK(to_bits(T(2)) - to_bits(T(1)) == std::int64_t{1} << fraction_bits(type));
        CHECK(to_bits(T(std::numeric_limits<float>::infinity())) == infinity_bits(type));
      } else if constexpr (!std::same_as<T, bool>) {
        CHECK(integer_type(sizeof(T), std::is_unsigned_v<T>) == type);
        CHECK(extreme_of(type, false) == to_bits(std::numeric_limits<T>::min()));
        CHECK(extreme_of(type, true) == to_bits(std::numeric_limits<T>::max()));
      }
    });
  }
}

TEST_CASE("the C interface keeps its codes, and declares a constant for each element type") {
  std::string constants;
  for (std::size_t i = 0; i < std::size(c::types); ++i) {
    const std::string constant = c::type_constant(c::types[i]);
    CHECK(c::code_of(c::types[i]) == static_cast<int>(i) + 1);
    CHECK(c::public_declarations.find(constant) != std::string::npos);
    constants += constant + ' ';
  }
  CHECK(constants.starts_with(
      "WEFT_BOOL WEFT_INT32 WEFT_INT64 WEFT_FLOAT32 WEFT_FLOAT64 WEFT_INT8 WEFT_INT16 WEFT_UINT8 "
      "WEFT_UINT16 WEFT_UINT32 WEFT_UINT64 WEFT_FLOAT16 WEFT_BFLOAT16 "));
  CHECK(c::type_constant(Type::index) == "WEFT_INT64");
  CHECK(c::code_of(Type::index) == c::code_of(Type::int64));
}

TEST_CASE("the tables keep the words that saved files hold") {
  check_has_keys(type_descriptions,
                 "bool int8 int16 int32 int64 index uint8 uint16 uint32 uint64 float16 "
                 "bfloat16 float32 float64");
  check_has_keys(primitive_forms,
                 "split split_into_parts tile fuse reorder rename vectorize unroll parallel "
                 "compute_at compute_inline compute_root cache_read cache_write split_by_value "
                 "rfactor bind set_scope storage_align transform_layout store_at store_root "
                 "double_buffer prefetch prefetch_along non_temporal set_store_predicate "
                 "pragma tensorize specialize begin_variant end_variant");
}

TEST_CASE("an operation is marked commutative exactly if its operands can change places") {
  for (const OpDescription& row : op_table::rows) {
    bool commutes = is_binary(row.value);
    for (int pair = 0; commutes && pair < 49; ++pair) {
      const int a = (pair / 7) - 3;
      const int b = (pair % 7) - 3;
      commutes = evaluate_integers(row.value, a, b) == evaluate_integers(row.value, b, a);
    }
    INFO(row.key);
    CHECK(is_commutative(row.value) == commutes);
  }
}

TEST_CASE("two numbers meet in the type of greater range") {
  CHECK(meet_in(Type::int8, true, std::int8_t{1}));
  CHECK(meet_in(Type::int32, std::uint16_t{1}, 1));
  CHECK(meet_in(Type::uint32, 1, 1U));
  CHECK(meet_in(Type::float16, std::uint64_t{1}, weft::float16(1)));
  CHECK(meet_in(Type::bfloat16, weft::float16(1), weft::bfloat16(1)));
  CHECK(meet_in(Type::float32, weft::bfloat16(1), 1.0F));
  CHECK(meet_in(Type::float64, 1.0F, 1.0));
}
