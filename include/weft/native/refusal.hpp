// Turns the text of a refusal into a compile error that quotes it.
#pragma once

#include <weft/lower/frozen.hpp>
#include <weft/native/evaluate.hpp>

namespace weft::detail {

/// Text as a template argument, which compilers print when the template fails.
template <int Size>
struct Says {
  char text[Size + 1];
};

template <auto... message>
struct WrongPlan {
  /// Not constexpr, so that the error comes alone rather than spoiling the caller's constant.
  static void report() {
    static_assert(sizeof...(message) < 0, "weft: the plan is refused; see the text in quotes");
  }
};

/// Clang cuts a string in a template argument short, so there a message goes in pieces. Before
/// version 16 it prints a string as numbers, so there the pieces are characters.
#if defined(__clang__) && __clang_major__ < 16
inline constexpr int longest_quote = 1;
#elif defined(__clang__)
inline constexpr int longest_quote = 31;
#else
inline constexpr int longest_quote = 1 << 16;
#endif

/// Clang prints a shorter string as numbers.
inline constexpr int shortest_quote = 12;

/// The size of the piece of the error that starts at `first`. It ends between words where it can.
template <Capacities room>
constexpr int piece_size(const Frozen<room>& function, int first) {
  const int left = function.error.count - first;
  if (left <= longest_quote) {
    return left;
  }
  int count = longest_quote;
  while (count > shortest_quote && function.text[first + count - 1] != ' ') {
    --count;
  }
  return count;
}

template <Code C, int First, int Size>
constexpr auto quote() {
  constexpr int size = Size < shortest_quote ? shortest_quote : Size;
  Says<size> says{};
  for (int i = 0; i < size; ++i) {
    const char character = i < Size ? C::function.text[First + i] : ' ';
    says.text[i] = character == '\'' ? '`' : character;  // Compilers would print an escape.
  }
  if constexpr (longest_quote == 1) {
    return says.text[0];
  } else {
    return says;
  }
}

template <Code C, int First = 0, auto... pieces>
struct Refusal {
  static constexpr int size = piece_size(C::function, First);
  using Type = typename Refusal<C, First + size, pieces..., quote<C, First, size>()>::Type;
};

template <Code C, int First, auto... pieces>
  requires(First == C::function.error.count)
struct Refusal<C, First, pieces...> {
  using Type = WrongPlan<pieces...>;
};

}  // namespace weft::detail
