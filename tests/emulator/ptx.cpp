// The instructions of inline PTX that Weft emits, as NVIDIA's manual of PTX defines them.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include <weft/support/half.hpp>

#include "emulator/machine.hpp"
#include "emulator/queues.hpp"

namespace emulator {
namespace {

constexpr std::uint32_t all_lanes = UINT32_MAX;

class Instruction {
 public:
  /// Takes the operands in the order in which the text names them.
  Instruction(std::string_view text, std::initializer_list<const void*> given)
      : text_(text), name_(text.substr(0, text.find_first_of(" ;"))) {
    for (std::size_t at = text.find('%'); at != std::string_view::npos;
         at = text.find('%', at + 1)) {
      operands_.push_back(given.begin()[std::strtol(&text[at + 1], nullptr, 10)]);
    }
  }

  void run() const {
    if (name_ == "cvt.f32.f16") {
      set(0, number(get<std::uint16_t>(1), false));
    } else if (name_ == "cvt.rn.f16.f32") {
      set(0, weft::float16(get<float>(1)));
    } else if (name_ == "cvt.rn.bf16.f32") {
      set(0, weft::bfloat16(get<float>(1)));
    } else if (name_ == "cp.async.commit_group") {
      commit(Queue::copies);
    } else if (name_ == "cp.async.wait_group") {
      finish(Queue::copies, get<int>(0));
    } else if (name_ == "cp.async.cg.shared.global" &&
               text_.find("], 16, ") != std::string_view::npos) {
      copy(16, get<int>(2));
    } else if (name_ == "cp.async.ca.shared.global") {
      copy(get<int>(2), get<int>(3));
    } else if (name_ == "ldmatrix.sync.aligned.m8n8.x4.shared.b16") {
      load_matrices(false);
    } else if (name_ == "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16") {
      load_matrices(true);
    } else if (name_ == "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32") {
      multiply(false);
    } else if (name_ == "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32") {
      multiply(true);
    } else if (name_.starts_with("wgmma.mma_async.sync.aligned.m64n")) {
      start_warpgroup_product();
    } else if (name_ == "wgmma.commit_group.sync.aligned") {
      commit(Queue::products);
    } else if (name_ == "wgmma.wait_group.sync.aligned") {
      finish(Queue::products, get<int>(0));
      wait_for_warp(all_lanes);
    } else if (name_ != "//" && name_ != "wgmma.fence.sync.aligned" &&
               name_ != "fence.proxy.async.shared::cta") {
      fault("an instruction is unknown");
    }
  }

 private:
  using Pair = std::array<std::uint16_t, 2>;

  template <class T>
  T get(unsigned operand) const {
    T value;
    std::memcpy(static_cast<void*>(&value), operands_[operand], sizeof value);
    return value;
  }

  template <class T>
  void set(unsigned operand, const T& value) const {
    std::memcpy(const_cast<void*>(operands_[operand]), &value, sizeof value);
  }

  static float number(std::uint16_t bits, bool is_bfloat) {
    return is_bfloat ? static_cast<float>(std::bit_cast<weft::bfloat16>(bits))
                     : static_cast<float>(std::bit_cast<weft::float16>(bits));
  }

  static unsigned thread_number() {
    const auto [thread, block, threads] = position;
    return thread.x + threads.x * (thread.y + threads.y * thread.z);
  }

  static unsigned lane() { return thread_number() % 32; }

  static const Instruction& in_lane(const void* const* warp, unsigned lane) {
    return *static_cast<const Instruction*>(warp[lane]);
  }

  void copy(int bytes, int real_bytes) const {
    std::byte* const to = shared_bytes_at(get<std::uint32_t>(0), bytes);
    const auto* const from = get<const std::byte*>(1);
    if (reinterpret_cast<std::uintptr_t>(from) % bytes != 0 || real_bytes < 0 ||
        real_bytes > bytes || (real_bytes > 0 && !is_on_device(from))) {
      fault("a copy's source is misaligned, or outside device memory");
    }
    std::memset(to, poison, bytes);
    start(Queue::copies,
          [=] { std::fill(std::copy_n(from, real_bytes, to), to + bytes, std::byte{0}); });
  }

  /// Lanes 8i to 8i + 7 give the rows of matrix i, and each four lanes in a row receive one row.
  void load_matrices(bool transposes) const {
    const void* const* warp = meet(all_lanes, this);
    const auto element = [&](unsigned matrix, unsigned row, unsigned column) {
      const auto address =
          in_lane(warp, 8 * matrix + (transposes ? column : row)).get<std::uint32_t>(4);
      std::array<std::uint16_t, 8> elements{};
      std::memcpy(elements.data(), shared_bytes_at(address, sizeof elements), sizeof elements);
      return elements[transposes ? row : column];
    };
    for (unsigned matrix = 0; matrix < 4; ++matrix) {
      set(matrix, Pair{element(matrix, lane() / 4, lane() % 4 * 2),
                       element(matrix, lane() / 4, lane() % 4 * 2 + 1)});
    }
    wait_for_warp(all_lanes);
  }

  /// D = A·B + C, whose registers are the operands from 0, 4, 8 and 10.
  void multiply(bool is_bfloat) const {
    const void* const* warp = meet(all_lanes, this);
    for (unsigned i = 0; i < 4; ++i) {
      const unsigned row = lane() / 4 + i / 2 * 8;
      const unsigned column = lane() % 4 * 2 + i % 2;
      auto sum = get<float>(10 + i);
      for (unsigned k = 0; k < 16; ++k) {
        const auto a = in_lane(warp, row % 8 * 4 + k % 8 / 2).get<Pair>(4 + row / 8 + k / 8 * 2);
        const auto b = in_lane(warp, column * 4 + k % 8 / 2).get<Pair>(8 + k / 8);
        sum += number(a[k % 2], is_bfloat) * number(b[k % 2], is_bfloat);
      }
      set(i, sum);
    }
    wait_for_warp(all_lanes);
  }

  /// An element of an operand of `wgmma`, with the swizzle of 128 bytes. `across` is its row of A
  /// or its column of B.
  static std::uint16_t described(std::uint64_t descriptor, bool is_transposed, unsigned across,
                                 unsigned k) {
    const auto field = [&](unsigned first_bit) {
      return static_cast<std::uint32_t>((descriptor >> first_bit & 0x3fffU) << 4U);
    };
    if (descriptor >> 62U != 1) {
      fault("a descriptor has another swizzle");
    }
    const std::uint32_t leading = field(16);
    const std::uint32_t stride = field(32);
    std::uint32_t address = field(0) + (across / 8 * stride) + (across % 8 * 128) + (k * 2);
    if (is_transposed) {
      address =
          field(0) + (across / 64 * leading) + (across % 64 * 2) + (k / 8 * stride) + (k % 8 * 128);
    }
    std::uint16_t bits = 0;
    std::memcpy(&bits, shared_bytes_at(address ^ (address >> 7U & 7U) << 4U, 2), 2);
    return bits;
  }

  /// The operands are D, then A as a descriptor or four registers, and then B. The text ends with
  /// whether A, if it has a descriptor, and B are transposed. Shared memory is read only at the
  /// wait.
  void start_warpgroup_product() const {
    const auto count =
        static_cast<unsigned>(std::strtoul(&name_[name_.find("m64n") + 4], nullptr, 10) / 2);
    const bool has_fragment = operands_.size() == count + 5;
    const bool is_bfloat = name_.ends_with(".bf16.bf16");
    const bool transposes_a = text_[text_.size() - 5] == '1';
    const bool transposes_b = text_[text_.size() - 2] == '1';
    const auto a = has_fragment ? 0 : get<std::uint64_t>(count);
    const auto b = get<std::uint64_t>(operands_.size() - 1);
    const unsigned first_row = (thread_number() / 32 % 4 * 16) + (lane() / 4);
    const unsigned first_column = lane() % 4 * 2;

    std::array<std::array<std::uint16_t, 16>, 2> rows{};
    const void* const* warp = meet(all_lanes, this);
    for (unsigned i = 0; has_fragment && i < 32; ++i) {
      const unsigned k = i % 16;
      rows[i / 16][k] =
          in_lane(warp, lane() / 4 * 4 + k % 8 / 2).get<Pair>(count + i / 16 + k / 8 * 2)[k % 2];
    }
    wait_for_warp(all_lanes);
    start(Queue::products, [=, sums = operands_] {
      for (unsigned i = 0; i < count; ++i) {
        const unsigned half = i / 2 % 2;
        for (unsigned k = 0; k < 16; ++k) {
          const std::uint16_t left =
              has_fragment ? rows[half][k] : described(a, transposes_a, first_row + 8 * half, k);
          const std::uint16_t right =
              described(b, transposes_b, first_column + i / 4 * 8 + i % 2, k);
          *static_cast<float*>(const_cast<void*>(sums[i])) +=
              number(left, is_bfloat) * number(right, is_bfloat);
        }
      }
    });
  }

  std::string_view text_;
  std::string_view name_;
  std::vector<const void*> operands_;
};

}  // namespace

void execute(const char* instruction, std::initializer_list<const void*> operands) {
  Instruction(instruction, operands).run();
}

}  // namespace emulator
