// What the emulated GPU offers to the kernels that run on it. Each of their threads is a fiber.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace emulator {

struct Size {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

/// The codes that the driver and the runtime share.
enum Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  no_device = 100,
  invalid_context = 201,
  not_found = 500,
  launch_failed = 719,
};

inline constexpr int default_shared_bytes = 48 << 10;
inline constexpr int most_shared_bytes = 227 << 10;

/// Of the thread that is running.
struct Position {
  Size thread;
  Size block;
  Size threads;
};
extern Position position;

/// Runs `entry(kernel, arguments)` in every thread, at once. `kernel` also keys `grant_shared`.
using Entry = void (*)(void* kernel, void** arguments);
Status launch(Entry entry, void* kernel, Size blocks, Size threads, std::size_t shared_bytes,
              void** arguments);
Status grant_shared(void* kernel, int bytes);
const char* describe(Status status);

/// Of the device, by the number that the driver and the runtime share; -1 if it is unknown.
int attribute(int which);

Status allocate(void** memory, std::size_t bytes);
Status release(void* memory);
bool is_on_device(const void* address);

// The rest is for the threads.
[[noreturn]] void fault(const char* cause);
void wait_for_block();
void wait_for_warp(std::uint32_t mask);

/// Where each lane's `mine` is, once all of the warp have come. They stay until the next wait.
const void* const* meet(std::uint32_t mask, const void* mine);
void shuffle(std::uint32_t mask, const void* value, void* result, std::size_t bytes, int lane);
std::uint32_t shared_address(const void* pointer);

/// One instruction of inline PTX, and the addresses of its operands.
void execute(const char* instruction, std::initializer_list<const void*> operands);

std::byte* shared_bytes_at(std::uint32_t address, std::size_t bytes);

}  // namespace emulator
