// Sums of products, written in Einstein's notation.
#pragma once

#include <cstddef>
#include <string_view>

#include <weft/ops/matmul.hpp>

namespace weft {
namespace detail::operators {

using Letters = Vector<char>;

/// As in `ij,jk->ik`. With no arrow, the result has the letters that appear once, in order.
class Subscripts {
 public:
  constexpr explicit Subscripts(std::string_view text) : operands{Letters{}} {
    bool has_arrow = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char next = text[i];
      if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
        (has_arrow ? result : operands.back()).push_back(next);
      } else if (next == ',' && !has_arrow) {
        operands.push_back({});
      } else if (text.substr(i, 2) == "->" && !has_arrow) {
        has_arrow = true;
        ++i;
      } else {
        is_well_formed = is_well_formed && next == ' ';
      }
    }
    for (char letter = 'A'; !has_arrow && letter <= 'z'; ++letter) {
      if (count(letter) == 1) {
        result.push_back(letter);
      }
    }
  }

  Vector<Letters> operands;
  Letters result;
  bool is_well_formed = true;

  /// In the operands from `first` on.
  constexpr int count(char letter, int first = 0) const {
    int total = 0;
    for (int i = first; i < operands.size(); ++i) {
      for (const char each : operands[i]) {
        total += each == letter ? 1 : 0;
      }
    }
    return total;
  }
};

/// Multiplies two operands at a time, from the left, and sums over a letter once no later operand
/// has it.
class Einsum {
 public:
  constexpr Einsum(const Expansion& op, const Name& text, const List<Tensor>& tensors)
      : op_(op), subscripts_(text.view()), tensors_(tensors) {}

  constexpr Tensor run() {
    if (!check_subscripts() || !find_extents()) {
      return tensors_[0];
    }
    Vector<Factor> factors;
    for (int i = 0; i < tensors_.size(); ++i) {
      const Type type = product_type(tensors_[0].type());
      factors.push_back(
          {op_.converted(Text{".operand", i}.view(), tensors_[i], type), subscripts_.operands[i]});
      if (factors.size() == 2 && i + 1 < tensors_.size()) {
        const Letters kept = letters_needed_after(i, factors);
        factors = {{contract(Text{".product", i}.view(), factors, kept, type), kept}};
      }
    }
    return contract("", factors, subscripts_.result, tensors_[0].type());
  }

 private:
  struct Factor {
    Tensor tensor;
    Letters letters;
  };

  static constexpr std::string_view text_of(const char& letter) { return {&letter, 1}; }

  constexpr bool check_subscripts() const {
    bool fits = op_.check(subscripts_.is_well_formed,
                          {"write letters for each operand, with commas between, and then -> and "
                           "the letters of the result"}) &&
                op_.check(subscripts_.operands.size() == tensors_.size(),
                          {"it has subscripts for ", subscripts_.operands.size(),
                           " operands and is given ", tensors_.size()});
    for (int i = 0; fits && i < tensors_.size(); ++i) {
      const int rank = subscripts_.operands[i].size();
      fits =
          op_.check_rank(tensors_[i], rank, rank) && check_factors(op_, tensors_[0], tensors_[i]);
    }
    for (int i = 0; fits && i < subscripts_.result.size(); ++i) {
      const char& letter = subscripts_.result[i];
      fits = op_.check(subscripts_.count(letter) > 0 && subscripts_.result.find(letter) == i,
                       {text_of(letter), " must be in some operand, and just once in the result"});
    }
    return fits;
  }

  constexpr bool find_extents() {
    for (int i = 0; i < tensors_.size() && !op_.failed(); ++i) {
      const Values shape = tensors_[i].shape();
      for (int dimension = 0; const char& letter : subscripts_.operands[i]) {
        if (!letters_.contains(letter)) {
          letters_.push_back(letter);
          extents_.push_back(shape[dimension]);
        }
        op_.require_equal(extent_of(letter), shape[dimension++],
                          {"the extents of ", text_of(letter)});
      }
    }
    return !op_.failed();
  }

  constexpr const Value& extent_of(char letter) const { return extents_[letters_.find(letter)]; }

  constexpr Letters letters_needed_after(int position, const Vector<Factor>& factors) const {
    Letters kept;
    for (const Factor& factor : factors) {
      for (const char letter : factor.letters) {
        if (!kept.contains(letter) &&
            (subscripts_.result.contains(letter) || subscripts_.count(letter, position + 1) > 0)) {
          kept.push_back(letter);
        }
      }
    }
    return kept;
  }

  constexpr Tensor contract(const Name& suffix, const Vector<Factor>& factors, const Letters& kept,
                            Type given) const {
    Values shape;
    for (const char letter : kept) {
      shape.push_back(extent_of(letter));
    }
    return op_.stage(suffix, shape, [&](Values indices) {
      Letters bound = kept;
      List<te::ReduceAxis> over;
      Values elements;
      for (const Factor& factor : factors) {
        Values at;
        for (const char& letter : factor.letters) {
          if (!bound.contains(letter)) {
            bound.push_back(letter);
            over.push_back(op_.reduce_axis(text_of(letter), extent_of(letter)));
            indices.push_back(over.back());
          }
          at.push_back(indices[bound.find(letter)]);
        }
        elements.push_back(factor.tensor(at));
      }
      return narrowed(sum(elements.size() == 1 ? elements[0] : elements[0] * elements[1], over),
                      given);
    });
  }

  const Expansion& op_;
  Subscripts subscripts_;
  const List<Tensor>& tensors_;
  Letters letters_;
  Values extents_;
};

struct DefineEinsum {
  template <class... Tensors>
  constexpr Tensor operator()(const Expansion& op, const Name& text,
                              const Tensors&... tensors) const {
    return Einsum(op, text, List<Tensor>{tensors...}).run();
  }
};

/// A string literal as a template argument.
template <std::size_t Size>
struct FixedString {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr FixedString(const char (&text)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) {
      characters[i] = text[i];
    }
  }

  constexpr std::string_view view() const { return {&characters[0], Size - 1}; }

  char characters[Size]{};
};

}  // namespace detail::operators

namespace ops {

/// As in `einsum<"bij,bjk->bik">(a, b)`.
template <detail::operators::FixedString subscripts, Input First, Input... Rest>
constexpr auto einsum(const First& first, const Rest&... rest) {
  using namespace detail::operators;
  constexpr int rank = Subscripts(subscripts.view()).result.size();
  return make_operator<ProductOf<First>, rank>("einsum", DefineEinsum{}, Name(subscripts.view()),
                                               first, rest...);
}

/// As above, with subscripts that are chosen at run time.
constexpr te::Tensor einsum(std::string_view subscripts, const List<te::Tensor>& operands) {
  using namespace detail::operators;
  return make_operator<float, 0>("einsum", DefineEinsum{}, Name(subscripts), operands);
}

}  // namespace ops
}  // namespace weft
