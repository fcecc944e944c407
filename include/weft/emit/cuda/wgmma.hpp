// Emits the helper functions for `wgmma`. The instruction exists only in code that is built for
// sm_90a, so each helper also has a recipe in `ldmatrix` and `mma` for any other GPU.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weft/emit/cuda/prelude.hpp>

namespace weft::detail {

/// The operands of one call of `wgmma`.
struct WarpgroupProduct {
  WarpgroupProduct(const Program& program, const StmtNode& call)
      : factor(instruction_of(program, call).factor),
        b(program, call.children[1]),
        columns(2 * program[program[program[call.children[2]].children[0]].value()].bits()) {
    if (program[call.children[0]].children.count == 4) {
      a.emplace(program, call.children[0]);
    }
  }

  Type factor;
  std::optional<TileView> a;  ///< Empty if it is a fragment
  TileView b;
  std::int64_t columns;
};

class WgmmaHelpers {
 public:
  explicit WgmmaHelpers(CudaPrelude& prelude) : prelude_(prelude) {}

  /// Goes before a barrier, since `wgmma` does not otherwise see what threads have stored.
  std::string show_stores() {
    return prelude_.add("show_stores", R"(WEFT_DEVICE void show_stores() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
#endif
}
)");
  }

  /// Keeps the compiler from moving any use of these registers past this point.
  std::string pin() {
    return prelude_.add("pin", R"(template <int N>
WEFT_DEVICE void pin(float (&sums)[N]) {
#pragma unroll
  for (int i = 0; i < N; ++i) asm volatile("// pinned;" : "+f"(sums[i]) : : "memory");
}
template <int N>
WEFT_DEVICE void pin(uint32_t (&words)[N]) {
#pragma unroll
  for (int i = 0; i < N; ++i) asm volatile("// pinned;" : "+r"(words[i]) : : "memory");
}
)");
  }

  std::string begin_products() {
    return prelude_.add("begin_products", R"(WEFT_DEVICE void begin_products() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
#endif
}
)");
  }

  /// Makes a group of the products since the last call.
  std::string commit_products() {
    return prelude_.add("commit_products", R"(WEFT_DEVICE void commit_products() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
#endif
}
)");
  }

  /// Waits for all but the latest groups.
  std::string finish_products() {
    return prelude_.add("finish_products", R"(template <int pending>
WEFT_DEVICE void finish_products() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(pending) : "memory");
#endif
}
)");
  }

  /// It takes the accumulators, A and B. An operand in memory is its buffer, and an offset in
  /// chunks.
  std::string start_product(const WarpgroupProduct& product) {
    const std::string name =
        join({"wgmma_", description_of(product.factor).suffix, "_n", product.columns, "_",
              product.a ? layout_name(*product.a) : "fragment", "_", layout_name(product.b)});
    const std::string body = join({"#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n", instruction(product),
                                   "#else\n", recipe(product), "#endif\n"});
    return prelude_.add(
        name, join({"WEFT_DEVICE void ", name, "(float* sums, ",
                    product.a ? "const uint16_t* a, uint32_t a_chunks" : "const uint32_t* a",
                    ", const uint16_t* b, uint32_t b_chunks) {\n", body, "}\n"}));
  }

 private:
  static std::string layout_name(const TileView& tile) {
    return join({tile.is_transposed ? "t" : "r", tile.row});
  }

  std::string descriptor(const TileView& tile, const char* pointer) {
    const std::string function = prelude_.add(
        "descriptor",
        join(
            {R"(// The address, the stride between the lines of a row, and that between groups of eight rows, all in
// units of 16 bytes. The top bits ask for the swizzle of 128 bytes.
WEFT_DEVICE uint64_t descriptor(const uint16_t* buffer, uint32_t chunks, uint32_t row) {
  const uint32_t low = ()",
             prelude_.shared_address(), R"((buffer) >> 4 & 0x3fff) + chunks + (64 << 16);
  return low | uint64_t(row | 1 << 30) << 32;
}
)"}));
    return join({"  const uint64_t ", pointer, "_descriptor = ", function, "(", pointer, ", ",
                 pointer, "_chunks, ", tile.row, ");\n"});
  }

  /// The instruction takes the accumulators by quarters, along the columns. Weft has them by tiles.
  std::string instruction(const WarpgroupProduct& product) {
    std::vector<std::string> registers;
    std::vector<std::string> outputs;
    const std::int64_t count = product.columns / 2;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t own = (i / 8 * 8) + (i / 2 % 2 * 4) + (i / 4 % 2 * 2) + (i % 2);
      registers.push_back(join({i % 16 == 15 ? "\"\n      \"%" : "%", i}));
      outputs.push_back(join({i % 8 == 0 ? "\n      " : "", "\"+f\"(sums[", own, "])"}));
    }
    std::string setup = descriptor(product.b, "b");
    std::string operands;
    std::string inputs;
    if (product.a) {
      setup += descriptor(*product.a, "a");
      operands =
          join({"%", count + 1, ", %", count, ", 1, 1, 1, ", product.a->is_transposed ? 1 : 0});
      inputs = R"("l"(a_descriptor))";
    } else {
      operands = join({"{%", count + 1, ", %", count + 2, ", %", count + 3, ", %", count + 4,
                       "}, %", count, ", 1, 1, 1"});
      inputs = R"("r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]))";
    }
    return join({setup, "  asm volatile(\"wgmma.mma_async.sync.aligned.m64n", product.columns,
                 "k16", find_instruction(WarpOp::wgmma, product.factor).ptx, " \"\n      \"{",
                 comma_separated(registers), "}, ", operands, ", ", product.b.is_transposed ? 1 : 0,
                 ";\" :", comma_separated(outputs), "\n      : \"l\"(b_descriptor), ", inputs,
                 " : \"memory\");\n"});
  }

  /// The call that loads the fragment of the tile whose first row or column is `first`.
  std::string load_fragment(const TileView& tile, int factor, const char* first) {
    const std::string row_of_lane = prelude_.add(
        "swizzled_row", join({R"(template <int row, bool transposed, bool rows_come_first>
WEFT_DEVICE const uint16_t* swizzled_row(const uint16_t* tile, int first) {
  const int low_bit = threadIdx.x / 8 % 2, high_bit = threadIdx.x / 16;
  const int start = )",
                              prelude_.shared_address(), R"((tile) / 2 % 64;
  const int r = threadIdx.x % 8 + 8 * (rows_come_first ? low_bit : high_bit) + (transposed ? 0 : first);
  const int c = start + 8 * (rows_come_first ? high_bit : low_bit) + (transposed ? first : 0);
  return tile - start + r / 8 * 8 * row + c / 64 * 512 + r % 8 * 64 + (c % 64 ^ r % 8 * 8);
}
)"}));
    const char* pointer = factor == 0 ? "a" : "b";
    const WarpOp op = tile.is_transposed ? WarpOp::load_transposed_matrices : WarpOp::load_matrices;
    return join({prelude_.load_matrices(find_instruction(op)), "(", pointer, "_words, ",
                 row_of_lane, "<", tile.row, ", ", tile.is_transposed ? 1 : 0, ", ",
                 rows_come_first(factor, tile) ? 1 : 0, ">(", pointer, " + 8 * ", pointer,
                 "_chunks, ", first, "));\n"});
  }

  std::string recipe(const WarpgroupProduct& product) {
    std::string text = "  const uint32_t* a_words = a;\n";
    if (product.a) {
      text = "  uint32_t a_words[4];\n  " +
             load_fragment(*product.a, 0, "(threadIdx.y + blockDim.y * threadIdx.z) % 4 * 16");
    }
    return join({text, "#pragma unroll\n  for (int i = 0; i < ", product.columns / tile_side,
                 "; ++i) {\n    uint32_t b_words[4];\n    ", load_fragment(product.b, 1, "16 * i"),
                 "    ", prelude_.multiply_tiles(find_instruction(WarpOp::mma, product.factor)),
                 "(sums + 8 * i, a_words, b_words);\n  }\n"});
  }

  CudaPrelude& prelude_;
};

}  // namespace weft::detail
