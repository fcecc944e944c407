// Makes, compares and prints values, with no recursion.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weft/graph/spelling.hpp>
#include <weft/graph/value.hpp>

namespace weft::graph {
namespace detail {

inline std::shared_ptr<ValueNode> compound(ValueKind kind, std::vector<Value> fields) {
  auto node = std::make_shared<ValueNode>();
  node->kind = kind;
  node->fields = std::move(fields);
  return node;
}

WEFT_API Value closure_value(std::size_t routine, std::vector<Value> captured) {
  const auto node = compound(ValueKind::closure, std::move(captured));
  node->routine = routine;
  return Value(node);
}

[[noreturn]] inline void refuse_part(const Value& value, const char* wanted) {
  constexpr const char* kinds[] = {"a tensor", "a tuple", "a value of a data type", "a closure"};
  throw_error(
      {"the value is ", kinds[static_cast<int>(value.kind())], ", and is read as ", wanted});
}

}  // namespace detail

WEFT_API Value::Value(Tensor tensor) {
  const auto node = detail::compound(ValueKind::tensor, {});
  node->tensor = std::move(tensor);
  node_ = node;
}

WEFT_API const detail::ValueNode& Value::node() const {
  static const detail::ValueNode unit;
  return node_ ? *node_ : unit;
}

WEFT_API ValueKind Value::kind() const { return node().kind; }

WEFT_API const Tensor& Value::tensor() const& {
  const std::optional<Tensor>& tensor = node().tensor;
  if (!tensor) {
    detail::refuse_part(*this, "a tensor");
  }
  return *tensor;
}

WEFT_API const std::string& Value::constructor() const& {
  if (kind() != ValueKind::data) {
    detail::refuse_part(*this, "a value of a data type");
  }
  return node_->constructor;
}

WEFT_API const std::vector<Value>& Value::fields() const& {
  if (kind() == ValueKind::tensor || kind() == ValueKind::closure) {
    detail::refuse_part(*this, "one with fields");
  }
  return node().fields;
}

WEFT_API const Value& Value::operator[](std::size_t position) const& {
  if (position >= fields().size()) {
    detail::throw_error({"the value has ", fields().size(), " fields, and so no field ", position});
  }
  return fields()[position];
}

WEFT_API bool operator==(const Value& a, const Value& b) {
  using Pair = std::pair<const detail::ValueNode*, const detail::ValueNode*>;
  std::vector<Pair> pending{{&a.node(), &b.node()}};
  std::set<Pair> seen;
  while (!pending.empty()) {
    const auto [left, right] = pending.back();
    pending.pop_back();
    if (left == right || !seen.emplace(left, right).second) {
      continue;
    }
    if (left->kind != right->kind || left->kind == ValueKind::closure ||
        left->tensor != right->tensor || left->constructor != right->constructor ||
        left->fields.size() != right->fields.size()) {
      return false;
    }
    for (std::size_t i = 0; i < left->fields.size(); ++i) {
      pending.emplace_back(&left->fields[i].node(), &right->fields[i].node());
    }
  }
  return true;
}

WEFT_API Value tuple_value(std::vector<Value> fields) {
  return Value(detail::compound(ValueKind::tuple, std::move(fields)));
}

WEFT_API Value data_value(std::string constructor, std::vector<Value> fields) {
  const auto node = detail::compound(ValueKind::data, std::move(fields));
  node->constructor = std::move(constructor);
  return Value(node);
}

WEFT_API Value list_value(const std::vector<Value>& elements) {
  Value list = data_value("Nil");
  for (std::size_t i = elements.size(); i-- > 0;) {
    list = data_value("Cons", {elements[i], list});
  }
  return list;
}

WEFT_API std::vector<Value> list_elements(const Value& list) {
  std::vector<Value> elements;
  const Value* rest = &list;
  for (; rest->constructor() == "Cons"; rest = &(*rest)[1]) {
    elements.push_back((*rest)[0]);
  }
  if (rest->constructor() != "Nil") {
    detail::throw_error({"list_elements: ", rest->constructor(), " is neither Cons nor Nil"});
  }
  return elements;
}

namespace detail {

inline std::string value_text(const Value& value) {
  constexpr std::size_t longest = std::size_t{1} << 28U;
  std::string text;
  std::vector<std::pair<const Value*, std::size_t>> open;  // With how many fields are printed
  const auto begin = [&](const Value& each) {
    if (each.kind() == ValueKind::tensor) {
      text += to_string(each.tensor());
      return;
    }
    if (each.kind() == ValueKind::closure) {
      text += "<closure>";
      return;
    }
    if (each.kind() == ValueKind::data) {
      text += detail::bare_name_text(each.constructor());
    }
    if (each.kind() == ValueKind::tuple || !each.fields().empty()) {
      text += '(';
      open.emplace_back(&each, 0);
    }
  };
  for (begin(value); !open.empty();) {
    if (text.size() > longest) {
      detail::throw_error({"the text of the value is longer than 256 MiB, which is the limit"});
    }
    auto& [whole, done] = open.back();
    if (done == whole->fields().size()) {
      text += done == 1 && whole->kind() == ValueKind::tuple ? ",)" : ")";
      open.pop_back();
    } else {
      text += done == 0 ? "" : ", ";
      begin((*whole)[done++]);
    }
  }
  return text;
}

}  // namespace detail

WEFT_API std::string to_string(const Value& value) {
  return detail::within_memory({"print the value"}, [&] { return detail::value_text(value); });
}

}  // namespace weft::graph
