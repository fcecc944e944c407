// 64-bit hashing for names, fingerprints and shared nodes.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft::detail {

using Hash = std::uint64_t;

/// Folds `value` into `seed`. The order of calls matters.
constexpr Hash mix(Hash seed, std::uint64_t value) {
  Hash hash = (seed * 0x9e3779b97f4a7c15U + 0x632be59bd9b4e019U) ^ value;
  hash = (hash ^ (hash >> 32U)) * 0xd6e8feb86659fd93U;
  return hash ^ (hash >> 29U);
}

/// Never zero, so the result can be the key of an `IdMap`. To hash a concatenation, pass the hash
/// of its first part as `seed`.
constexpr Hash hash_text(std::string_view text, Hash seed = 1) {
  for (const char character : text) {
    seed = mix(seed, static_cast<unsigned char>(character)) | 1U;
  }
  return seed;
}

}  // namespace weft::detail
