// Emits the device helper functions, many in inline PTX: vector accesses, `cp.async`, conversions
// of 16-bit floats, and `ldmatrix` and `mma` for tensor cores.
#pragma once

#include <string>

#include <weft/emit/cpp_prelude.hpp>
#include <weft/isa/mma.hpp>

namespace weft::detail {

/// Each returns how to refer to its function.
class CudaPrelude : public CppPrelude {
 public:
  /// The maths library is CUDA's.
  std::string library_call(const std::string& name, Type type, int arity) {
    const char* const parameters[] = {"$T a", "$T a, $T b", "$T a, $T b, $T c"};
    const char* const arguments[] = {"a", "a, b", "a, b, c"};
    return define(name, type, 1,
                  join({"$T $N(", parameters[arity - 1], ") { return ::", name,
                        type == Type::float32 ? "f(" : "(", arguments[arity - 1], "); }"}));
  }

  /// `min` or `max` of floats, in one instruction where there is one that passes on a NaN.
  std::string extremum(Op op) {
    const char* name = op == Op::min ? "min" : "max";
    const std::string portable = function(op, Type::float32, 1);
    return add(join({name, "_nan"}),
               join({"WEFT_HELPER float ", name, "_nan(float a, float b) {\n",
                     "#if __CUDA_ARCH__ >= 800\n", "  asm(\"", name,
                     R"(.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));)", "\n  return a;\n#else\n",
                     "  return ", portable, "(a, b);\n#endif\n}\n"}));
  }

  /// `exp2`, with 0 for a result that would be subnormal.
  std::string flushed_exp2() {
    return add("flushed_exp2", R"(WEFT_HELPER float flushed_exp2(float x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return x < -126 ? 0 : ::exp2f(x);
#endif
}
)");
  }

  std::string checked_on_device() {
    return add("checked",
               R"(WEFT_DEVICE int64_t checked(int64_t index, int64_t extent, const char* label) {
  if (index < 0 || index >= extent) {
    printf("weft: %s: index %lld is outside [0, %lld)\n", label, (long long)index, (long long)extent);
    __trap();
  }
  return index;
}
)");
  }

  std::string to_float(Type half) {
    if (half == Type::bfloat16) {
      return add("from_bf16",
                 "WEFT_DEVICE float from_bf16(uint16_t x) { return __builtin_bit_cast(float, "
                 "uint32_t(x) << 16); }\n");
    }
    return add("from_f16", R"(WEFT_DEVICE float from_f16(uint16_t x) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x));
  return result;
}
)");
  }

  std::string from_float(Type half) {
    const std::string name = join({"to_", ptx_name(half)});
    return add(name, join({"WEFT_DEVICE uint16_t ", name,
                           "(float x) {\n  uint16_t result;\n  asm(\"cvt.rn.", ptx_name(half),
                           ".f32 %0, %1;\" : \"=h\"(result) : \"f\"(x));\n  return result;\n}\n"}));
  }

  // A vector moves in one access only from an aligned address. Where the template argument does
  // not promise that, these test it.

  /// With `is_read_only`, nothing writes the memory during the launch.
  std::string vector_load(bool is_read_only) {
    define_vectors();
    const char* name = is_read_only ? "read" : "load";
    const char* get = is_read_only ? "__ldg" : "*";
    return add(name,
               join({"template <int N, bool known = false, class T>\nWEFT_DEVICE vec<T, N> ", name,
                     "(const T* p) {\n", "  typedef typename word<N * sizeof(T)>::type Word;\n",
                     "  if (known || is_aligned<N>(p)) return __builtin_bit_cast(vec<T, N>, Word(",
                     get, "((const Word*)p)));\n",
                     "  vec<T, N> value;\n  for (int i = 0; i < N; ++i) value[i] = ", get,
                     "(p + i);\n  return value;\n}\n"}));
  }

  /// It reads only the first `count` lanes, and gives zeros for the others.
  std::string masked_load() {
    const std::string whole = vector_load(false);
    return add("load_first", join({R"(template <int N, bool known = false, class T>
WEFT_DEVICE vec<T, N> load_first(const T* p, int64_t count) {
  if (count >= N) return )",
                                   whole, R"(<N, known>(p);
  vec<T, N> value;
  for (int i = 0; i < N; ++i) value[i] = i < count ? p[i] : T(0);
  return value;
}
)"}));
  }

  std::string is_aligned() {
    define_vectors();
    return "op::is_aligned";
  }

  std::string vector_store() {
    define_vectors();
    return add("store", R"(template <int N, bool known = false, class T>
WEFT_DEVICE void store(T* p, vec<T, N> value) {
  typedef typename word<N * sizeof(T)>::type Word;
  if (known || is_aligned<N>(p)) *(Word*)p = __builtin_bit_cast(Word, value);
  else for (int i = 0; i < N; ++i) p[i] = value[i];
}
)");
  }

  /// It copies only the first `count` lanes, and fills the others with zeros.
  std::string start_copy() {
    define_vectors();
    shared_address();
    return add("start_copy",
               R"(template <int N, bool to_known = false, bool from_known = false, class T>
WEFT_DEVICE void start_copy(T* to, const T* from, int64_t count = N) {
  constexpr int bytes = N * sizeof(T);
  if constexpr (bytes < 4) {
#pragma unroll 1
    for (int i = 0; i < N; ++i) to[i] = i < count ? from[i] : T(0);
  } else if ((to_known || is_aligned<N>(to)) && (from_known || is_aligned<N>(from))) {
    const uint32_t address = shared_address(to);
    const int real = int(count < 0 ? 0 : count > N ? N : count) * int(sizeof(T));
    if constexpr (bytes == 16) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" : : "r"(address), "l"(from), "r"(real) : "memory");
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" : : "r"(address), "l"(from), "n"(bytes), "r"(real) : "memory");
    }
  } else if constexpr (N > 1) {
#pragma unroll 1
    for (int i = 0; i < N; ++i) start_copy<1, true, true>(to + i, from + i, count - i);
  }
}
)");
  }

  /// Makes a group of the copies since the last call, and waits for all but the latest groups.
  std::string finish_copies() {
    return add("finish_copies", R"(template <int pending>
WEFT_DEVICE void finish_copies() {
  asm volatile("cp.async.commit_group;" : : : "memory");
  asm volatile("cp.async.wait_group %0;" : : "n"(pending) : "memory");
}
)");
  }

  std::string shared_address() {
    return add("shared_address",
               "WEFT_DEVICE uint32_t shared_address(const void* p) { return "
               "uint32_t(__cvta_generic_to_shared(p)); }\n");
  }

  /// The last warp of a block may be short.
  std::string warp_mask() {
    return add("warp_mask", R"(WEFT_DEVICE uint32_t warp_mask() {
  const uint32_t thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const uint32_t left = blockDim.x * blockDim.y * blockDim.z - thread / 32 * 32;
  return left >= 32 ? 0xffffffff : (1u << left) - 1;
}
)");
  }

  /// Loads a fragment with plain loads, which work for any layout and any kind of memory.
  std::string gather_fragment(int factor) {
    const std::string name = join({"gather_", factor_name(factor)});
    const char* quarter_across = factor == 0 ? "i % 2" : "i / 2";
    const char* quarter_along = factor == 0 ? "i / 2" : "i % 2";
    return add(name,
               join({"WEFT_DEVICE void ", name,
                     "(uint32_t* words, const uint16_t* tile, int64_t across, int64_t along) {\n",
                     "  for (int i = 0; i < 4; ++i) {\n",
                     "    const uint16_t* pair = tile + (threadIdx.x / 4 + ", quarter_across,
                     " * 8) * across +\n", "                           (threadIdx.x % 4 * 2 + ",
                     quarter_along, " * 8) * along;\n",
                     "    words[i] = pair[0] | uint32_t(pair[along]) << 16;\n  }\n}\n"}));
  }

  std::string load_matrices(const WarpInstruction& instruction) {
    shared_address();
    const std::string name = helper_name(instruction);
    return add(name, join({"WEFT_DEVICE void ", name, "(uint32_t* words, const uint16_t* row) {\n",
                           "  const uint32_t address = shared_address(row);\n", "  asm volatile(\"",
                           instruction.ptx, R"( {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(address) : "memory");
}
)"}));
  }

  /// One `mma` computes 8 of the 16 columns, so a tile takes two.
  std::string multiply_tiles(const WarpInstruction& instruction) {
    const std::string name = helper_name(instruction);
    return add(
        name,
        join({"WEFT_DEVICE void ", name, "(float* sums, const uint32_t* a, const uint32_t* b) {\n",
              "  for (int half = 0; half < 2; ++half) {\n    float* c = sums + 2 * half;\n",
              "    asm volatile(\"", instruction.ptx, " \"\n",
              R"(                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[4]), "+f"(c[5])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[2 * half]), "r"(b[2 * half + 1]));
  }
}
)"}));
  }

 private:
  static std::string helper_name(const WarpInstruction& instruction) {
    const std::string name = instruction.name;
    return name.substr(name.find('.') + 1);
  }

  static const char* factor_name(int factor) { return factor == 0 ? "rows" : "columns"; }
  static const char* ptx_name(Type half) { return description_of(half).suffix; }

  void define_vector(const std::string& name, Type element, int lanes) override {
    define_vectors();
    add(name, join({"typedef vec<", c_type(element), ", ", lanes, "> ", name, ";\n"}));
  }

  void define_vectors() {
    add("vec", R"(template <class T, int N>
struct vec {
  T lanes[N];
  WEFT_DEVICE T& operator[](int64_t i) { return lanes[i]; }
  WEFT_DEVICE T operator[](int64_t i) const { return lanes[i]; }
};
template <int bytes> struct word { typedef uint16_t type; };
template <> struct word<4> { typedef uint32_t type; };
template <> struct word<8> { typedef uint2 type; };
template <> struct word<16> { typedef uint4 type; };
template <int N, class T>
WEFT_DEVICE bool is_aligned(const T* p) { return uint64_t(p) % (N * sizeof(T)) == 0; }
constexpr bool aligned = true;
)");
  }
};

}  // namespace weft::detail
