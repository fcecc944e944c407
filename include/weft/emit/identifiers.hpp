// Gives a kernel's variables and buffers unique C++ identifiers, and tracks the free variables of
// each outlined function, which become its parameters.
#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <weft/ir/program.hpp>
#include <weft/text/quote.hpp>

namespace weft::detail {

class Identifiers {
 public:
  using Symbol = std::variant<BufferId, VarId>;

  using Spelling = std::string (*)(std::string_view name);

  /// `taken` are the words that the emitter uses itself.
  Identifiers(const Program& program, std::initializer_list<const char*> taken,
              Spelling spelling = identifier_like)
      : program_(program), spelling_(spelling) {
    for (const char* word : taken) {
      names_.take(word);
    }
  }

  std::string fresh(const std::string& stem) { return names_.take(stem); }

  const std::string& use(Symbol symbol) {
    if (!functions_.empty() && !functions_.back().bound.contains(symbol)) {
      functions_.back().free.insert(symbol);
    }
    return name(symbol);
  }

  const std::string& bind(Symbol symbol) {
    if (!functions_.empty()) {
      functions_.back().bound.insert(symbol);
    }
    return name(symbol);
  }

  /// As `bind`, but always with a new identifier. The lets of an expression become declarations in
  /// the enclosing block, where two lets of one variable would clash.
  const std::string& rebind(VarId var) {
    known_.erase(var);
    return bind(var);
  }

  void enter_function() { functions_.emplace_back(); }

  /// Returns what the function uses and does not bind, buffers first.
  std::set<Symbol> leave_function() {
    std::set<Symbol> free = std::move(functions_.back().free);
    functions_.pop_back();
    return free;
  }

 private:
  struct Uses {
    std::set<Symbol> bound;
    std::set<Symbol> free;
  };

  const std::string& name(Symbol symbol) {
    const auto [entry, is_new] = known_.try_emplace(symbol);
    if (is_new) {
      const auto own = std::visit([&](auto id) { return program_[id].name.view(); }, symbol);
      entry->second = names_.take(spelling_(own));
    }
    return entry->second;
  }

  const Program& program_;
  Spelling spelling_;
  UniqueNames names_;
  std::map<Symbol, std::string> known_;
  std::vector<Uses> functions_;
};

}  // namespace weft::detail
