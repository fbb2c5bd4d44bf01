#include <cmath>
#include <limits>

#include <boost/test/unit_test.hpp>

#include <levada/base/error.hpp>
#include <levada/data/schema.hpp>

#include "data/support.hpp"

BOOST_AUTO_TEST_SUITE(schemas)

using data_test::shown;
using levada::column_type;
using levada::dtype;
using levada::field;
using levada::schema;

BOOST_AUTO_TEST_CASE(text_is_written_as_it_is_read) {
  for (const std::string_view text : {
           "",
           "id: int64 required, image: uint8[28,28], words: text[], boxes: float32[][][4]",
           "yes: bool = true, no: bool required = false",
           "least: int64 = -9223372036854775808, most: uint64 = 18446744073709551615",
           "a: uint32 = 4294967295, b: int8[2] = -128",
           "a: float32 = 0.1, b: float64 = 1e-300, c: float16 = 0.5, d: float32 = 3.4028235e+38",
           "a: float32 = -0, b: float64 = -inf, c: float32 = nan, d: float16 = 65504",
           R"("first name": text = "a, b: [c]", "": bytes = "", required: text required)",
           R"("a\"b\\c": text = "\n\x00\x09\x7f\"\\")",
       }) {
    BOOST_TEST(shown(schema::parse(text)) == text);
  }
}

BOOST_AUTO_TEST_CASE(text_means_the_same_as_fields) {
  BOOST_TEST(schema::parse(" a :\tint32 [ ] [ 2 , 3 ]\r\nrequired ") ==
             schema{field("a", column_type(dtype::int32, 1, {2, 3})).required()});
  BOOST_TEST(schema::parse(R"("\x41\n": bytes = "\xfF\\\"")") ==
             schema{field("A\n", dtype::bytes).or_default(std::string_view("\xff\\\""))});
  BOOST_TEST(
      schema::parse("a: bool = true, b: uint8 = 7, c: float64 = 2") ==
      (schema{field("a", dtype::boolean).or_default(true), field("b", dtype::uint8).or_default(7U),
              field("c", dtype::float64).or_default(2.0)}));
  BOOST_TEST(schema::parse("a: float32 = -0") != schema::parse("a: float32 = 0"));
  BOOST_TEST(shown(dtype::boolean) == "bool");
}

BOOST_AUTO_TEST_CASE(any_byte_of_a_name_or_a_default_is_read_back) {
  for (int code = 0; code < 256; ++code) {
    const std::string text{'a', static_cast<char>(code), '1'};
    const schema layout{field(text, dtype::bytes).or_default(text)};
    BOOST_TEST(schema::parse(layout.to_string()) == layout);
  }
}

BOOST_AUTO_TEST_CASE(wrong_text_says_what_it_must_have_and_where) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {": int32", R"(must have a name at character 1, but has ": int32")"},
      {"a int32", "must have ':' at character 3"},
      {"a: int33", "must have a type (bool, int8,"},
      {"a: object", "must have a type"},
      {"a: int32 b: text", "must have ',' at character 10"},
      {"a: int32[-1]", "must have a size at character 10"},
      {"a: int32[2", "must have ']' at character 11, but ends"},
      {"a: text = word", "a number, true, false or text in double quotes at character 11"},
      {"a: int32 =", "at character 11, but ends"},
      {R"("a: int32)", "must have a closing quote at character 10, but ends"},
      {R"(a: text = "\t")", "one of the escapes"},
      {R"(a: text = "\x4")", "one of the escapes"},
      {R"(a: text = "\x-1")", "one of the escapes"},
      {R"(a: text = "\)", "one of the escapes"},
      {"a: int32, a: text", R"("a" is there twice)"},
      {"a: uint8[4294967296,4294967296]", "at most 2^56 elements"}};
  for (const auto& wrong : cases) {
    CHECK_FAILS(usage_error, wrong.second, schema::parse(wrong.first));
  }
  CHECK_FAILS(usage_error, "nothing more at character 9", column_type::parse("int32[2][]"));
}

BOOST_AUTO_TEST_CASE(a_default_must_fit_its_type) {
  for (const std::string_view text :
       {"a: uint8 = 256", "a: uint64 = -1", "a: int64 = 9223372036854775808", "a: int32 = 1.5",
        "a: int32 = nan", "a: bool = 2", "a: float32 = 1e39", "a: float16 = 65520",
        R"(a: int32 = "1")", "a: text = 1"}) {
    CHECK_FAILS(usage_error, R"(the default of column "a" must fit the type)", schema::parse(text));
  }
  CHECK_FAILS(usage_error, "must be left out, because its type is int32[]",
              schema::parse("a: int32[] = 0"));
}

BOOST_AUTO_TEST_CASE(a_missing_field_lists_the_first_of_those_there_are) {
  schema wide;
  for (int index = 0; index < 23; ++index) {
    wide = wide.with(field(std::to_string(index), dtype::int8));
  }
  CHECK_FAILS(usage_error, "19: int8 and 3 more}", wide["x"]);
  CHECK_FAILS(usage_error, "there is no column 23 in {0: int8,", wide[23]);
}

BOOST_AUTO_TEST_CASE(a_float16_keeps_every_bit_through_a_float) {
  using levada::float16;
  int changed = 0;
  for (std::uint16_t size = 0; size <= 0x7c00; ++size) {
    for (const std::uint16_t bits : {size, static_cast<std::uint16_t>(size | 0x8000U)}) {
      changed += float16(static_cast<double>(float16::from_bits(bits))).bits() != bits ? 1 : 0;
    }
  }
  BOOST_TEST(changed == 0);
  BOOST_TEST(static_cast<float>(float16::from_bits(0x8001)) == -0x1p-24F);
  BOOST_TEST(float16(2049).bits() == float16(2048).bits());
  BOOST_TEST(float16(2051).bits() == float16(2052).bits());
  BOOST_TEST(std::isnan(static_cast<float>(float16(std::numeric_limits<double>::quiet_NaN()))));
}

BOOST_AUTO_TEST_SUITE_END()
