// The lexer for Relay's text format, and the token stream that the parsers read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weft/graph/span.hpp>
#include <weft/graph/spelling.hpp>
#include <weft/graph/text/text.hpp>

namespace weft::graph::detail {

enum class TokenKind : std::uint8_t {
  sign,
  word,    ///< It may have dots between its parts.
  local,   ///< After `%`
  global,  ///< After `@`
  number,
  field,  ///< The digits after a dot
  string,
  end,
};

struct Token {
  TokenKind kind;
  std::string text;
  std::size_t offset;
};

class Lexer {
 public:
  Lexer(std::string_view text, const std::string& name) : text_(text), name_(name) {}

  /// The last token is the end, which is at the metadata if there is any.
  std::vector<Token> run() {
    std::vector<Token> tokens;
    for (skip_space(); at_ < text_.size() && !sees(metadata_mark); skip_space()) {
      const std::size_t start = at_;
      auto [kind, text] = next();
      tokens.push_back({kind, std::move(text), start});
    }
    tokens.push_back({TokenKind::end, "", at_});
    return tokens;
  }

 private:
  static bool is_digit(char c) { return weft::detail::is_digit(c); }
  static bool is_word(char c) { return weft::detail::is_word_character(c); }

  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  bool sees(std::string_view prefix) const { return text_.substr(at_).starts_with(prefix); }
  std::string since(std::size_t start) const {
    return std::string(text_.substr(start, at_ - start));
  }

  [[noreturn]] void fail(std::size_t offset, TextPieces message) const {
    fail_at(Span(std::make_shared<const Source>(name_, text_), offset), message);
  }

  void skip_while(bool (*fits)(char)) {
    while (fits(peek())) {
      ++at_;
    }
  }

  void skip_space() {
    while (true) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n\f\v", at_), text_.size());
      if (sees("//")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (sees("/*")) {
        skip_comment();
      } else {
        return;
      }
    }
  }

  /// Comments nest.
  void skip_comment() {
    const std::size_t start = at_;
    int depth = 0;
    do {
      if (at_ >= text_.size()) {
        fail(start, {"this comment has no end; close it with */"});
      }
      if (sees("/*")) {
        ++depth;
        at_ += 2;
      } else if (sees("*/")) {
        --depth;
        at_ += 2;
      } else {
        ++at_;
      }
    } while (depth > 0);
  }

  std::pair<TokenKind, std::string> next() {
    const std::size_t start = at_;
    const char first = peek();
    if (first == '"') {
      return {TokenKind::string, string()};
    }
    if (first == '%' || first == '@') {
      ++at_;
      if (peek() != '"' && !is_word(peek())) {
        fail(start, {"expected a name after ", since(start)});
      }
      const TokenKind kind = first == '%' ? TokenKind::local : TokenKind::global;
      return {kind, peek() == '"' ? string() : name()};
    }
    if (is_digit(first)) {
      return {TokenKind::number, number()};
    }
    if (is_word(first)) {
      return {TokenKind::word, name()};
    }
    if (first == '.' && is_digit(peek(1))) {
      ++at_;
      skip_while(is_digit);
      return {TokenKind::field, since(start + 1)};
    }
    const auto sees_sign = [&](std::string_view sign) { return sees(sign); };
    if (std::ranges::any_of(std::initializer_list<const char*>{"->", "=>", "==", "!=", "<=", ">="},
                            sees_sign)) {
      ++at_;
    } else if (std::string_view("()[]{},;:=+-*/<>?#").find(first) == std::string_view::npos) {
      fail(start, {"unexpected character ", weft::detail::string_literal({&first, 1})});
    }
    ++at_;
    return {TokenKind::sign, since(start)};
  }

  /// A name may contain dots, as in `nn.relu`. Dots and digits at its end, as in `%t.0`, are
  /// projections, and are left for the next token.
  std::string name() {
    const std::size_t start = at_;
    skip_while(is_word);
    // Relay's importers make names such as `aten::add_0` and `input:0`.
    while (sees("::") || (peek() == ':' && is_digit(peek(1)))) {
      at_ += 2;
      skip_while(is_word);
    }
    std::size_t end = at_;
    while (peek() == '.' && is_word(peek(1))) {
      ++at_;
      skip_while(is_digit);
      if (is_word(peek())) {
        skip_while(is_word);
        end = at_;
      }
    }
    at_ = end;
    return since(start);
  }

  std::string number() {
    const std::size_t start = at_;
    skip_while(is_digit);
    if (peek() == '.') {
      ++at_;
      skip_while(is_digit);
    }
    if ((peek() == 'e' || peek() == 'E') && (peek(1) == '+' || peek(1) == '-')) {
      at_ += 2;
    }
    skip_while(is_word);
    return since(start);
  }

  std::string string() {
    const std::size_t start = at_++;
    std::string text;
    while (peek() != '"') {
      if (at_ >= text_.size() || peek() == '\n') {
        fail(start, {"this string has no end; close it with \""});
      }
      text += peek() == '\\' ? escape() : text_[at_++];
    }
    ++at_;
    return text;
  }

  char escape() {
    const std::size_t start = at_++;
    int code = 0;
    while (at_ <= start + 3 && peek() >= '0' && peek() <= '7') {
      code = 8 * code + (text_[at_++] - '0');
    }
    if (at_ > start + 1 && code <= 255) {
      return static_cast<char>(code);
    }
    const std::size_t known = std::string_view("nrt\\\"'?").find(peek());
    if (at_ > start + 1 || known == std::string_view::npos) {
      fail(start, {"unknown escape; for a backslash, write two"});
    }
    ++at_;
    return "\n\r\t\\\"'?"[known];
  }

  std::string_view text_;
  const std::string& name_;
  std::size_t at_ = 0;
};

/// Two readings of one version of the text. `upgrade_text` turns the second into the first.
enum class Dialect : std::uint8_t { relay, first_release };

class Tokens {
 public:
  Tokens(std::string_view text, const std::string& name, Dialect dialect) : dialect(dialect) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
      fail_at({}, {name, ": the text is UTF-16; save it as UTF-8"});
    }
    text.remove_prefix(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    tokens_ = Lexer(text, name).run();
    const std::size_t end = std::min(tokens_.back().offset + metadata_mark.size(), text.size());
    has_metadata = end > tokens_.back().offset;
    metadata = text.substr(end);
    source_ = std::make_shared<const Source>(name, text.substr(0, end));
  }

  Dialect dialect;
  bool has_metadata = false;
  std::string_view metadata;
  std::size_t position = 0;

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(position + ahead, tokens_.size() - 1)];
  }
  const Token& next() { return tokens_[std::min(position++, tokens_.size() - 1)]; }
  Span span() const { return span_of(peek()); }
  Span span_of(const Token& token) const { return {source_, token.offset}; }
  Span end_span() const { return span_of(tokens_.back()); }

  bool sees(TokenKind kind, std::size_t ahead = 0) const { return peek(ahead).kind == kind; }
  /// A sign or a word.
  bool sees(std::string_view text, std::size_t ahead = 0) const {
    return (sees(TokenKind::sign, ahead) || sees(TokenKind::word, ahead)) &&
           peek(ahead).text == text;
  }
  /// That of a type, a constructor, a symbol or an attribute.
  bool sees_name() const {
    return sees(TokenKind::string) || (sees(TokenKind::word) && !is_keyword(peek().text));
  }

  bool accept(std::string_view text) {
    const bool is_there = sees(text);
    position += is_there ? 1 : 0;
    return is_there;
  }
  void expect(std::string_view text) {
    if (!accept(text)) {
      refuse(join({"'", text, "'"}));
    }
  }
  const Token& expect(TokenKind kind, const char* what) {
    if (!sees(kind)) {
      refuse(what);
    }
    return next();
  }
  const std::string& expect_name(const char* what) {
    if (!sees_name()) {
      refuse(what);
    }
    return next().text;
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    constexpr const char* marks[] = {"", "", "%", "@", "", ".", "\"", ""};
    const Token& token = peek();
    fail_at(span(), {"expected ", wanted, ", but found ",
                     token.kind == TokenKind::end ? "the end"
                                                  : join({"'", marks[static_cast<int>(token.kind)],
                                                          token.text.substr(0, 40), "'"})});
  }

  /// Items with commas between them and perhaps after them, and then `close`. Returns whether the
  /// last had one.
  template <std::invocable Item>
  bool list(std::string_view close, const Item& item) {
    bool has_comma = true;
    while (!accept(close)) {
      if (!has_comma) {
        refuse(join({"',' or '", close, "'"}));
      }
      item();
      has_comma = accept(",");
    }
    return has_comma;
  }

  /// Whether a list of types or patterns in parentheses is a tuple. In Relay even `(A)` is one.
  bool makes_tuple(std::size_t items, bool has_comma) const {
    return dialect == Dialect::relay || has_comma || items > 1;
  }

  /// Returns `part()`, which is inside another part.
  template <std::invocable Part>
  auto nested(const Part& part) {
    if (constexpr int deepest = 2 * max_nesting + 8; ++depth_ > deepest) {
      fail_at(span(),
              {"the text is nested more than ", deepest, " deep; name its parts, as in %0 = ...;"});
    }
    auto result = part();
    --depth_;
    return result;
  }

 private:
  std::vector<Token> tokens_;
  std::shared_ptr<const Source> source_;
  int depth_ = 0;
};

}  // namespace weft::graph::detail
