// Described structs from files, with the code of docs/reference/ragged-batches.md.

#include <levada/describe.hpp>
#include <levada/levada.hpp>

#include "formats/reading_test.hpp"

namespace shop {

struct order {
  std::int64_t id = 0;
  std::string region;
  std::optional<double> amount;
};
BOOST_DESCRIBE_STRUCT(order, (), (id, region, amount))

struct message {
  std::string role;
  std::optional<std::int16_t> tokens;
};
BOOST_DESCRIBE_STRUCT(message, (), (role, tokens))

struct chat {
  std::vector<message> messages;
};
BOOST_DESCRIBE_STRUCT(chat, (), (messages))

BOOST_AUTO_TEST_CASE(structs_are_read_from_csv_with_their_schema) {
  const levada::test::temporary_folder folder;
  const std::string path = folder.write("orders.csv", "region,id,amount\nnorth,1,2.5\n,2,\nx,,1\n");

  auto records = levada::read_csv(path, levada::schema_of<order>()) | levada::as<order>() |
                 levada::filter([](const order& each) { return each.id > 0; }) |
                 levada::to_records();

  levada::test::reading::expect_lines(
      levada::test::reading::transcribe(records),
      {R"({"id":1,"region":"north","amount":2.5})", R"({"id":2,"region":"","amount":null})",
       R"(! orders.csv:4 (byte 33): column "id" must have a value)"});
}

BOOST_AUTO_TEST_CASE(structs_nest_as_json_does_with_a_schema_or_without) {
  const levada::test::temporary_folder folder;
  const std::string line = R"({"messages":[{"role":"a","tokens":3},{"role":"b","tokens":null}]})";
  const std::string path = folder.write("chats.jsonl", line + '\n');
  for (const auto& rows :
       {levada::read_jsonl(path), levada::read_jsonl(path, levada::schema_of<chat>())}) {
    levada::test::reading::expect_lines(
        levada::test::reading::transcribe(rows | levada::as<chat>() | levada::to_records()),
        {R"({"messages.role":["a","b"],"messages.tokens":[3,null]})"});
  }
}

}  // namespace shop
