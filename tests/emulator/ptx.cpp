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
      commit();
    } else if (name_ == "cp.async.wait_group") {
      finish(get<int>(0));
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
    } else {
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

  static unsigned lane() {
    const auto [thread, block, threads] = position;
    return (thread.x + threads.x * (thread.y + threads.y * thread.z)) % 32;
  }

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
    start([=] { std::fill(std::copy_n(from, real_bytes, to), to + bytes, std::byte{0}); });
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

  std::string_view text_;
  std::string_view name_;
  std::vector<const void*> operands_;
};

}  // namespace

void execute(const char* instruction, std::initializer_list<const void*> operands) {
  Instruction(instruction, operands).run();
}

}  // namespace emulator
