#include <levada/base/random.hpp>
#include <levada/formats/tfrecord.hpp>
#include <levada/stages/batch.hpp>
#include <levada/stages/unbatch.hpp>

#include "formats/reading_test.hpp"

namespace levada::test::reading {
namespace {

using files::feature;
using files::feature_list;
using files::floats;
using files::integers;
using files::strings;
using files::tfrecord;

reader_maker tfrecords_with(const char* layout = "", const tfrecord_options& options = {}) {
  return [layout, options](const paths& names, bool indexed) {
    tfrecord_options own = options;
    own.indexed = indexed;
    return levada::read_tfrecord(names, *layout != '\0' ? schema::parse(layout) : schema(), own);
  };
}

std::string numbered_example(std::int64_t number) {
  return tfrecord(feature("n", integers({number})));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(reading_tfrecord)

BOOST_AUTO_TEST_CASE(features_are_ragged_columns_and_null_where_they_have_no_kind) {
  expect_in_every_form(
      tfrecords_with(),
      {tfrecord(feature("n", "") + feature("f", floats({0.5, 2})) +
                feature("b", strings({"x", ""}))),
       "", tfrecord(feature("n", integers({-1, 300})) + feature("f", floats({}))) + tfrecord("")},
      {R"({"b":["x",""],"f":[0.5,2.0],"n":null})", R"({"b":null,"f":[],"n":[-1,300]})",
       R"({"b":null,"f":null,"n":null})"});
}

BOOST_AUTO_TEST_CASE(the_usual_form_of_an_example_gives_what_any_other_does) {
  random_generator random(1);
  const std::vector<std::string> lists = {integers({7}),
                                          integers({-1}),
                                          integers({}),
                                          integers({1, 300}),
                                          floats({0.5}),
                                          floats({1, 2}),
                                          floats({}),
                                          strings({"x"}),
                                          strings({""}),
                                          strings({std::string(200, 'y')}),
                                          strings({std::string(20'000, 'z')}),
                                          strings({"a", "bc"}),
                                          strings({}),
                                          ""};
  std::string usual;
  std::string other;
  for (int count = 0; count < 400; ++count) {
    std::string entries;
    for (std::uint64_t left = random.below(4); left != 0; --left) {
      const std::string name(1, "bfnx"[random.below(4)]);
      entries += files::message(
          1, files::message(1, name) + files::message(2, lists[random.below(lists.size())]));
    }
    usual += tfrecord(files::message(1, entries));
    other += tfrecord(files::message(1, entries) + files::message(2, ""));  // No feature lists.
  }
  const temporary_folder folder;
  const auto causes = [&](const std::string& content, const char* layout, bool in_batches) {
    reader<record> rows = tfrecords_with(layout)(folder.write("examples", content), false);
    transcript lines = transcribe(in_batches ? rows | levada::batch(1) | levada::unbatch() : rows);
    for (std::string& line : lines) {
      line.erase(0, line.starts_with('!') ? line.find("): ") : 0);
    }
    return lines;
  };
  for (const char* layout :
       {"", "b: bytes, f: float32, n: int64", "b: bytes[], f: float32[], n: int64[]"}) {
    const transcript wanted = causes(other, layout, false);
    BOOST_TEST(wanted.size() == 400U);
    BOOST_TEST(causes(usual, layout, false) == wanted, boost::test_tools::per_element());
    BOOST_TEST(causes(usual, layout, true) == wanted, boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(unpacked_values_are_read_and_the_last_entry_of_a_name_counts) {
  const std::string two_floats =
      "\x0D" + files::little(0x3F800000, 4) + "\x0D" + files::little(0, 4);
  expect_files(tfrecords_with(),
               {tfrecord(feature("n", integers({9})) + feature("f", files::message(2, two_floats)) +
                         feature("n", files::message(3, "\x08\x01\x08\x02")))},
               {R"({"f":[1.0,0.0],"n":[1,2]})"});
}

BOOST_AUTO_TEST_CASE(feature_lists_are_two_levels_deep_unless_the_schema_fixes_a_step) {
  const std::string even = tfrecord(feature("id", integers({7})) +
                                    feature_list("s", {integers({1, 2}), integers({3, 4})}));
  const std::string uneven = tfrecord(feature_list("s", {integers({5}), "", integers({})}));
  expect_in_every_form(tfrecords_with(), {even + uneven},
                       {R"({"id":[7],"s":[[1,2],[3,4]]})", R"({"id":null,"s":[[5],null,[]]})"});
  for (const char* layout : {"s: int8[][2]", "s: int8[2,2]"}) {
    expect_files(tfrecords_with(layout), {even + uneven},
                 {R"({"s":[[1,2],[3,4]]})", "! has a step of 1 values; give it the type int8[][]"});
  }
}

BOOST_AUTO_TEST_CASE(a_schema_fixes_shapes_types_and_defaults) {
  const std::string full = tfrecord(
      feature("n", integers({200})) + feature("f", floats({0.5})) + feature("t", strings({"é"})) +
      feature("image", strings({"\1\2\3\4"})) + feature("ignored", "not even a feature"));
  expect_in_every_form(tfrecords_with("n: uint8 = 9, f: float64, t: text, image: uint8[2,2]"),
                       {full + tfrecord(feature("n", integers({})) + feature("f", ""))},
                       {R"({"n":200,"f":0.5,"t":"é","image":[[1,2],[3,4]]})",
                        R"({"n":9,"f":null,"t":null,"image":null})"});
}

BOOST_AUTO_TEST_CASE(a_value_is_never_changed_to_fit) {
  std::string content;
  for (const std::string& payload :
       {feature("n", integers({256})), feature("n", integers({1, 2})), feature("n", floats({1})),
        feature("f", integers({16'777'217})), feature("t", strings({"\xFF"})),
        feature("pair", integers({1, 2, 3})), feature_list("n", {integers({1})}),
        feature("f", integers({3}))}) {
    content += tfrecord(payload);
  }
  expect_in_every_form(
      tfrecords_with("n: uint8, f: float32, t: text, pair: int64[2]"), {content},
      {R"(! record 1 (byte 0): column "n" must be uint8, but has the integer 256; give it the type int64)",
       "! has 2 values; give it the type uint8[]", "! is stored as float32", "! 16777217",
       "! not UTF-8", "! has 3 values", "! is a feature list",
       R"({"n":null,"f":3.0,"t":null,"pair":null})"});
  expect_files(tfrecords_with("n: int64 required"), {tfrecord("")}, {"! must have a value"});
}

BOOST_AUTO_TEST_CASE(only_0_and_1_are_bools) {
  expect_files(tfrecords_with("n: bool"),
               {numbered_example(0) + numbered_example(1) + numbered_example(2)},
               {R"({"n":false})", R"({"n":true})", "! must be bool, but has the integer 2"});
  expect_files(tfrecords_with("n: bool[]"),
               {tfrecord(feature("n", integers({1, 0}))) + numbered_example(-1)},
               {R"({"n":[true,false]})", "! has the integer -1"});
}

BOOST_AUTO_TEST_CASE(an_empty_feature_is_null_where_the_shape_is_fixed) {
  expect_files(tfrecords_with("n: int64[2]"),
               {tfrecord(feature("n", integers({}))) + tfrecord(feature("n", integers({1, 2})))},
               {R"({"n":null})", R"({"n":[1,2]})"});
}

BOOST_AUTO_TEST_CASE(a_feature_is_not_taken_for_a_feature_list) {
  const std::string both = feature("n", integers({1})) + feature_list("n", {integers({2})});
  expect_files(tfrecords_with("n: int64[]"), {tfrecord(both) + numbered_example(3)},
               {R"(! column "n" is both a feature and a feature list)", R"({"n":[3]})"});
  expect_files(tfrecords_with("n: int64[][]"), {numbered_example(1)},
               {"! is a single list; give it the type int64[] in a schema"});
}

BOOST_AUTO_TEST_CASE(a_malformed_feature_fails_its_own_record) {
  for (const std::string& payload : {
           feature("n", integers({1}) + floats({1})),
           feature("n", files::message(3, "\x0D" + files::little(1, 4))),
           feature("f", files::message(2, "\x08\x01")),
           feature("f", files::message(2, files::message(1, "12345"))),
       }) {
    expect_files(tfrecords_with("n: int64[], f: float32[]"),
                 {tfrecord(payload) + numbered_example(1)},
                 {"! neither a tf.train.Example nor", R"({"n":[1],"f":null})"});
  }
}

BOOST_AUTO_TEST_CASE(a_key_behind_the_window_names_the_options_that_mend_it) {
  const std::vector<std::string> contents{numbered_example(1),
                                          tfrecord(feature("late", floats({1})))};
  expect_files(
      tfrecords_with("", {.infer_bytes = 3}), contents,
      {R"({"n":[1]})", R"(! column "late" is not in the schema that the start of the input )"
                       "gave; raise the option infer_bytes"});
  expect_files(tfrecords_with("", {.columns = {"n"}, .infer_bytes = 3}), contents,
               {R"({"n":[1]})", R"({"n":null})"});
  expect_files(tfrecords_with("", {.columns = {"typo"}}), contents, {R"(! names "typo")"});
  expect_files(tfrecords_with("", {.max_columns = 1}), contents, {"! the option max_columns"});
}

BOOST_AUTO_TEST_CASE(other_payloads_are_refused_unless_raw_bytes_are_asked_for) {
  const std::string content = tfrecord("plain") + tfrecord(files::message(5, "other"));
  expect_files(tfrecords_with(), {content}, {"! the option raw", "! the option raw"});
  expect_in_every_form(tfrecords_with("", {.raw = true}), {content + tfrecord("")},
                       {R"({"data":"plain"})", R"({"data":"*\u0005other"})", R"({"data":""})"});
  expect_refusal([] { static_cast<void>(tfrecords_with("n: int64", {.raw = true})("-", false)); },
                 "the option raw goes with neither");
  expect_refusal([] { static_cast<void>(read_tfrecord("-", {.raw = true, .columns = {"n"}})); },
                 "the option raw goes with neither");
}

BOOST_AUTO_TEST_CASE(both_checksums_are_checked) {
  std::string bad_payload = numbered_example(2);
  bad_payload[bad_payload.size() - 5] ^= 1;
  std::string bad_length = numbered_example(4);
  bad_length[9] ^= 1;
  expect_in_every_form(
      tfrecords_with("n: int64"),
      {numbered_example(1) + bad_payload + numbered_example(3) + bad_length + numbered_example(5)},
      {R"({"n":1})", "! /0: record 2 (byte 30): the record is corrupt", R"({"n":3})",
       "! /0: record 4 (byte 90): the file is corrupt"});
}

BOOST_AUTO_TEST_CASE(a_file_that_is_cut_short_costs_one_error_and_the_next_is_read) {
  expect_in_every_form(
      tfrecords_with(),
      {numbered_example(1) + numbered_example(2) + numbered_example(3).substr(0, 20),
       numbered_example(4) + numbered_example(5)},
      {R"({"n":[1]})", R"({"n":[2]})", "! /0: record 3 (byte 60): the file is cut short",
       R"({"n":[4]})", R"({"n":[5]})"});
}

BOOST_AUTO_TEST_CASE(a_valid_length_checksum_outranks_compression_magic) {
  const temporary_folder folder;
  const std::string name = folder.write("0", tfrecord(std::string(0x088B1F, 'x')));
  expect_lines(transcribe(levada::read_tfrecord(name, {.raw = true})),
               {R"({"data":")" + std::string(0x088B1F, 'x') + "\"}"});
  expect_files(tfrecords_with(), {files::tfrecord_head(0xFD2FB528)},
               {"! but has 4247762216 or more"});
}

BOOST_AUTO_TEST_CASE(a_file_of_another_kind_is_named_as_such) {
  expect_files(tfrecords_with("n: int64"),
               {"\x78\x9C" + std::string(20, '\xFF'), "xylophone, marimba, vibraphone"},
               {"! the zlib data is", "! this is not a TFRecord file"});
}

BOOST_AUTO_TEST_CASE(a_huge_length_is_refused_without_being_allocated) {
  const std::string content = numbered_example(1) + files::tfrecord_head(1ULL << 60U);
  expect_in_every_form(tfrecords_with(), {content},
                       {R"({"n":[1]})", "! the option max_record_bytes"});
  expect_files(tfrecords_with("", {.max_record_bytes = automatic}), {content + "and some bytes"},
               {R"({"n":[1]})", "! cut short"});
}

BOOST_AUTO_TEST_CASE(every_cut_shows_unless_it_is_between_records) {
  const std::string content = numbered_example(1) + numbered_example(2) + numbered_example(3);
  expect_cuts_to_show(tfrecords_with(), content, {30, 60});
  expect_cuts_to_show(tfrecords_with(), files::gzip(content), {});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::reading
