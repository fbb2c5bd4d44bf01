// The code of docs/guides/extending.md that is in no example.

#include <levada/levada.hpp>

#include "formats/reading_test.hpp"
#include "io/distant_storage.hpp"

namespace levada::test::extending {

BOOST_AUTO_TEST_SUITE(extending_manual)

BOOST_AUTO_TEST_CASE(every_kind_of_bytes_gives_the_same_rows) {
  const std::string text = "id,name\n1,ada\n2,bob\n";
  const levada::reader<std::string> chunks = levada::from({text.substr(0, 9), text.substr(9)});
  const auto store = std::make_shared<distant_storage>();
  store->put("logs/1.csv", "id,name\n1,ada\n");
  store->put("logs/2.csv", "id,name\n2,bob\n");

  const auto from_text = levada::read_csv(levada::in_memory(text));
  const auto from_chunks = levada::read_csv(levada::streamed(chunks));
  const auto from_store = levada::read_csv(levada::paths("logs/*.csv").on(store));

  for (const reader<record>& rows : {from_text, from_chunks, from_store}) {
    reading::expect_lines(reading::transcribe(rows),
                          {R"({"id":1,"name":"ada"})", R"({"id":2,"name":"bob"})"});
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::extending
