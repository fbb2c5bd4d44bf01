#include "reader/chunk_queue.hpp"

#include <string>

#include "support/levada_test.hpp"

namespace levada::detail {
namespace {

/// A queue of letters, in which '!' is a failure.
struct letter_queue {
  explicit letter_queue(const read_ahead_options& options, natural limit = 1 << 20)
      : budget(limit), queue(run_type_of<char>, run_type_of<char>, options, budget) {}

  work_chunk& push(std::string_view letters) {
    std::unique_ptr<work_chunk> chunk = queue.fresh();
    chunk->count = letters.size();
    chunk->from_input = letters == "!";
    for (std::size_t i = 0; i < letters.size(); ++i) {
      if (letters[i] == '!') {
        chunk->failures.push_back({i, std::make_exception_ptr(data_error("bad"))});
      } else {
        chunk->output.emplace<char>(letters[i]);
      }
    }
    behind = behind.after(letters.size());
    return queue.push(std::move(chunk), letters.size(), behind);
  }

  bool finish(work_chunk& chunk) { return queue.finish(chunk, chunk.output.size()); }

  std::string take(std::size_t demand) {
    run out(run_type_of<char>);
    const std::exception_ptr failure = queue.take(out, demand);
    return std::string(out.view<char>().begin(), out.view<char>().end()) + (failure ? "!" : "");
  }

  memory_budget budget;
  chunk_queue queue;
  position behind;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(chunk_queues)

BOOST_AUTO_TEST_CASE(chunks_leave_in_order_with_their_positions) {
  letter_queue letters({});
  work_chunk& first = letters.push("ab!c");
  BOOST_TEST(!letters.finish(letters.push("de")));
  BOOST_TEST(letters.take(9) == "");
  BOOST_TEST(letters.finish(first));
  BOOST_TEST(letters.take(9) == "ab!");
  BOOST_TEST(letters.queue.where().ordinal == 3U);
  BOOST_TEST(letters.take(2) == "cd");
  BOOST_TEST(letters.take(2) == "e");
  BOOST_TEST(letters.queue.where().ordinal == 6U);
  BOOST_TEST(letters.budget.room() == letters.budget.limit());
}

BOOST_AUTO_TEST_CASE(unordered_chunks_overtake_but_a_failure_of_the_input_does_not) {
  letter_queue letters({.ordered = false});
  work_chunk& slow = letters.push("a");
  letters.finish(letters.push("b"));
  letters.finish(letters.push("!"));
  BOOST_TEST(letters.take(9) == "b");
  letters.finish(slow);
  BOOST_TEST(letters.take(9) == "a!");
}

BOOST_AUTO_TEST_CASE(what_was_handed_over_counts_until_the_consumer_is_back) {
  letter_queue letters({.window = 6});
  letters.finish(letters.push("abcdef"));
  BOOST_TEST(letters.queue.room() == 0U);
  BOOST_TEST(letters.take(9) == "abc");
  BOOST_TEST(letters.queue.room() == 1U);
  letters.queue.consumer_is_back();
  BOOST_TEST(letters.queue.room() == 3U);
}

BOOST_AUTO_TEST_CASE(marks_and_unused_storage_count_against_the_limit) {
  letter_queue marked({}, 8000);
  marked.queue.start_at(mark_at(0, std::vector<std::uint64_t>(1000), {}));
  marked.finish(marked.push("a"));
  BOOST_TEST(marked.queue.room() == 0U);

  letter_queue roomy({}, 8000);
  work_chunk& chunk = roomy.push("a");
  BOOST_TEST(roomy.queue.room() != 0U);
  chunk.output.room(8000);
  roomy.finish(chunk);
  BOOST_TEST(roomy.queue.room() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::detail
