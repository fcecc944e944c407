// The lock-protected arena that a function shares with its copies, and with the functions derived
// from it.
#pragma once

#include <compare>
#include <concepts>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include <weft/ir/program.hpp>

namespace weft::detail {

/// Access to a shared arena, which other threads wait for. Its holder may lock the same arena
/// again, but no other one: two threads could then wait for each other.
class LockedProgram {
 public:
  LockedProgram(Program& program, std::recursive_mutex& mutex) : program_(&program), lock_(mutex) {}

  Program& operator*() const { return *program_; }
  Program* operator->() const { return program_; }

  /// Returns `run()`, and lets other threads in meanwhile. A user's function goes through this,
  /// since it may wait for one of those, or look at another arena.
  template <std::invocable Run>
  std::invoke_result_t<const Run&> released_for(const Run& run) const {
    const Release release(*lock_.mutex());
    return run();
  }

 private:
  class Release {
   public:
    explicit Release(std::recursive_mutex& mutex) : mutex_(mutex) { mutex_.unlock(); }
    Release(const Release&) = delete;
    Release& operator=(const Release&) = delete;
    ~Release() { mutex_.lock(); }

   private:
    std::recursive_mutex& mutex_;
  };

  Program* program_;
  std::unique_lock<std::recursive_mutex> lock_;
};

/// Building a node appends to the arena and may move its tables, so even a reader needs the lock.
/// The nodes themselves never move or change, so one that has been found can be read without it.
class SharedProgram {
 public:
  SharedProgram() = default;

  explicit SharedProgram(std::shared_ptr<Program> program)
      : state_(std::make_shared<State>(std::move(program))) {}

  explicit operator bool() const { return state_ != nullptr; }

  /// This must outlive the result.
  LockedProgram lock() const { return {*state_->program, state_->mutex}; }

  /// An arena that no one else has, in which every handle means the same.
  std::shared_ptr<Program> copy() const { return std::make_shared<Program>(*lock()); }

  friend std::strong_ordering operator<=>(const SharedProgram&, const SharedProgram&) = default;

 private:
  struct State {
    explicit State(std::shared_ptr<Program> owned) : program(std::move(owned)) {}

    std::shared_ptr<Program> program;
    std::recursive_mutex mutex;
  };

  std::shared_ptr<State> state_;
};

/// A handle keeps its nodes alive, and reads its own with no lock.
template <Handle Id>
struct NodeRef {
  using Node = std::remove_reference_t<decltype(std::declval<const Program&>()[Id{}])>;

  NodeRef() = default;
  NodeRef(SharedProgram owner, Id handle)
      : program(std::move(owner)), id(handle), address(&(*program.lock())[id]) {}

  Node& node() const { return *address; }
  friend std::strong_ordering operator<=>(const NodeRef&, const NodeRef&) = default;

  SharedProgram program;
  Id id = Id::none;
  Node* address = nullptr;
};

}  // namespace weft::detail
