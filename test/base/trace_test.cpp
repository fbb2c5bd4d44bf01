#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include <levada/base/error.hpp>
#include <levada/base/trace.hpp>

#include "support/levada_test.hpp"

BOOST_AUTO_TEST_SUITE(traces)

namespace {

levada::trace::time_point at(int microseconds) {
  return levada::trace::time_point(std::chrono::microseconds(microseconds));
}

/// Each event as "row name", and for a span also "start length".
std::string outline_of(const levada::trace& timeline) {
  const boost::json::value parsed = boost::json::parse(timeline.to_json());
  std::string outline;
  for (const boost::json::value& event : parsed.at("traceEvents").as_array()) {
    const bool is_span = event.at("ph") == "X";
    outline += std::to_string(event.at("tid").as_int64()) + " ";
    outline += (is_span ? event : event.at("args")).at("name").as_string().c_str();
    if (is_span) {
      outline += " " + std::to_string(event.at("ts").to_number<int>());
      outline += " " + std::to_string(event.at("dur").to_number<int>());
    }
    outline += ";";
  }
  return outline;
}

}  // namespace

BOOST_AUTO_TEST_CASE(spans_that_overlap_get_rows_of_their_own) {
  const levada::trace timeline;
  BOOST_TEST(outline_of(timeline) == "");
  timeline.add("map", "c", at(110), at(111));
  timeline.add("map", "a", at(100), at(110));
  timeline.add("map", "b", at(105), at(120));
  BOOST_TEST(outline_of(timeline) == "1 map;1 a 0 10;1 c 10 1;2 map;2 b 5 15;");
}

BOOST_AUTO_TEST_CASE(names_stay_text) {
  const levada::trace timeline;
  timeline.add("\"},{\\", "two\nlines", at(0), at(1));
  BOOST_TEST(outline_of(timeline) == "1 \"},{\\;1 two\nlines 0 1;");
}

BOOST_AUTO_TEST_CASE(spans_beyond_the_limit_are_only_counted) {
  const levada::trace timeline({.max_spans = 1});
  for (int i = 0; i < 3; ++i) {
    timeline.add("map", "a", at(i), at(i + 1));
  }
  BOOST_TEST(outline_of(timeline) == "1 map;1 a 0 1;");
  BOOST_TEST((boost::json::parse(timeline.to_json()).at("otherData").at("dropped_spans") == 2));
}

BOOST_AUTO_TEST_CASE(saving_writes_the_json_or_says_why_not) {
  const levada::test::temporary_folder folder;
  const levada::trace timeline;
  timeline.save(folder / "trace.json");
  BOOST_TEST(folder.read("trace.json") == timeline.to_json());
  BOOST_CHECK_THROW(timeline.save(folder / "missing/trace.json"), levada::io_error);
}

BOOST_AUTO_TEST_SUITE_END()
