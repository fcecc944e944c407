// Declares the verifier, structural equality and structural hashing.
#pragma once

#include <cstdint>

#include <weft/module/module.hpp>
#include <weft/module/nodes.hpp>

namespace weft {
namespace ir {

/// Throws `Error`, saying where and why, unless types fit, every name is in scope, storage is where
/// it may be, and the size is within the limits. Only `interpret` can tell that accesses are in
/// range.
void verify(const Function& function);

// Variables and buffers match by the place where they are bound. Free ones must be the same, or if
// the two sides are from unrelated functions, appear in the same order. Names do not count, nor
// does the order of the terms of an index. Labels do, and external functions match by name.
bool structural_equal(const Expr& a, const Expr& b);
bool structural_equal(const Stmt& a, const Stmt& b);
bool structural_equal(const Function& a, const Function& b);

// Equal for what is structurally equal. The values may change between releases.
std::uint64_t structural_hash(const Expr& expr);
std::uint64_t structural_hash(const Stmt& stmt);
std::uint64_t structural_hash(const Function& function);

}  // namespace ir

void verify(const Module& module);

/// Functions are matched by name.
bool structural_equal(const Module& a, const Module& b);
std::uint64_t structural_hash(const Module& module);

namespace detail {

/// Also throws unless lowering is over.
void verify_finished(const Module& module);

}  // namespace detail

}  // namespace weft
