// Type keys, fields and downcasts, and that equality, printing and saving see the same fields.
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <nlohmann/json.hpp>

#include "gemm_plan.hpp"
#include "harness/catch.hpp"
#include "harness/lowered.hpp"
#include "harness/tensors.hpp"

using namespace tensors;

namespace {

using Words = std::vector<std::string>;

Words names_of(const ir::Fields& fields) {
  Words names;
  for (const ir::Field& field : fields) {
    names.push_back(field.name);
  }
  return names;
}

/// Every type key that can be reached from `value`, knowing no kind of node.
void collect_keys(const ir::FieldValue& value, std::set<std::string>& keys) {
  std::visit(
      [&]<class T>(const T& held) {
        if constexpr (std::same_as<T, ir::Fields>) {
          for (const ir::Field& field : held) {
            collect_keys(field.value, keys);
          }
        } else if constexpr (std::is_class_v<T> && std::constructible_from<ir::Node, T>) {
          keys.insert(ir::type_key(held));
          collect_keys(ir::fields(held), keys);
        }
      },
      value);
}

}  // namespace

TEST_CASE("a node has a type key, and fields by name") {
  const ir::Function function = lower([](Schedule& s) { s.args(A, P); }).only();
  const ir::Stmt outer = function.body();
  CHECK(ir::type_key(outer) == "stmt.loop");
  CHECK(names_of(ir::fields(outer)) == Words{"kind", "loop", "extent", "variable", "children"});
  CHECK(ir::field<std::string>(outer, "loop") == "serial");
  CHECK(ir::field<ir::Var>(outer, "variable") == outer.var());
  CHECK(ir::field<std::vector<ir::Stmt>>(outer, "children")[0].same_as(outer.body()));

  const ir::Expr read = outer.body().body().value();
  CHECK(names_of(ir::fields(read)) == Words{"op", "type", "lanes", "operands", "buffer"});
  CHECK(ir::field<DataType>(read, "type") == DataType::float32);
  CHECK(ir::field<std::string>(read.buffer(), "name") == "A");
  CHECK(std::holds_alternative<std::monostate>(ir::field(read.buffer(), "size")));
  CHECK(ir::field<std::int64_t>(ir::Expr(7), "bits") == 7);
  CHECK(ir::field<std::string>(ir::Stmt(), "kind") == "block");
  CHECK(ir::field<ir::Fields>(function, "parameters").size() == 2);
  CHECK(ir::type_key(function) + ir::type_key(outer.var()) == "functionvar");

  CHECK_THROWS_WITH(ir::field(outer, "size"), says("stmt.loop has no field size; it has [kind,"));
  CHECK_THROWS_WITH(ir::field<bool>(outer, "extent"), says("is a ir::Expr"));
}

TEST_CASE("a downcast is checked") {
  const ir::Node node = lower([](Schedule& s) { s.args(A, P); }).only().body();
  CHECK(ir::downcast<ir::Loop>(node).var().name() == "i");
  CHECK((ir::as<ir::Stmt>(node) && !ir::as<ir::Store>(node) && !ir::as<ir::Load>(node)));
  CHECK_THROWS_WITH(ir::downcast<ir::Store>(node), says("is a stmt.loop, not a stmt.store"));
  CHECK_THROWS_WITH(ir::downcast<ir::Buffer>(node), says("not a buffer"));
}

TEST_CASE(
    "the fields alone lead to every node that is saved, under the names that it is saved with") {
  const ir::Function function = lower(gemm_plan<float>, cpu::avx2()).only();
  std::set<std::string> reached;
  collect_keys(ir::fields(function), reached);
  const nlohmann::json saved = nlohmann::json::parse(to_json(function))["functions"][0];
  std::set<std::string> written{"var", "buffer", "stmt.block"};
  for (const nlohmann::json& row : saved["expressions"]) {
    written.insert("expr." + row["op"].get<std::string>());
  }
  for (const nlohmann::json& row : saved["statements"]) {
    written.insert("stmt." + row["kind"].get<std::string>());
  }
  CHECK(reached == written);
  for (const std::string& name : names_of(ir::fields(function.body()))) {
    CHECK(saved["statements"].back().contains(name));
  }
}
