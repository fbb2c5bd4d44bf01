#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <levada/base/buffer.hpp>
#include <levada/base/error.hpp>

BOOST_AUTO_TEST_SUITE(buffers)

using levada::buffer;

BOOST_AUTO_TEST_CASE(every_size_is_aligned_and_all_there) {
  for (std::size_t size = 1; size < 100'000; size += 1 + (size / 3)) {
    const buffer made = buffer::allocate(size);
    std::ranges::fill(made.as<char>(), 'x');
    BOOST_TEST(made.size() == size);
    BOOST_TEST(reinterpret_cast<std::uintptr_t>(made.data()) % buffer::alignment == 0U);
  }
  BOOST_TEST(buffer::allocate(0).empty());
  BOOST_CHECK_THROW(static_cast<void>(buffer::allocate(SIZE_MAX)), std::bad_alloc);
}

BOOST_AUTO_TEST_CASE(a_slice_shares_the_bytes_and_keeps_their_owner_alive) {
  auto owner = std::make_shared<std::vector<char>>(8, 'a');
  const std::weak_ptr<void> watched = owner;
  buffer view = buffer::wrap(owner->data(), 8, owner).slice(2, 3);
  view.as<char>()[0] = 'b';
  BOOST_TEST(owner->at(2) == 'b');
  owner.reset();
  BOOST_TEST(!watched.expired());
  BOOST_CHECK_THROW(static_cast<void>(view.slice(1, 3)), levada::usage_error);
  BOOST_CHECK_THROW(static_cast<void>(view.slice(1, SIZE_MAX)), levada::usage_error);
  view = {};
  BOOST_TEST(watched.expired());
}

BOOST_AUTO_TEST_CASE(renewing_keeps_only_memory_that_nobody_else_sees) {
  buffer made = buffer::allocate(1000);
  const void* const first = made.data();
  made.renew(10);
  BOOST_TEST(made.size() == 10U);
  BOOST_TEST(static_cast<const void*>(made.data()) == first);
  const buffer view = made.slice(0, 1);
  made.renew(10);
  BOOST_TEST(static_cast<const void*>(made.data()) != first);
}

BOOST_AUTO_TEST_CASE(the_pool_reuses_blocks_and_is_bounded) {
  if (!levada::detail::pools_memory()) {
    BOOST_TEST(levada::detail::buffer_pool_bytes() == 0U);
    return;
  }
  const void* const first = buffer::allocate(5000).data();
  BOOST_TEST(static_cast<const void*>(buffer::allocate(5001).data()) == first);
  std::vector<buffer> many;
  while (many.size() < 10) {
    many.push_back(buffer::allocate(levada::detail::buffer_pool_limit / 8));
  }
  many.clear();
  BOOST_TEST(levada::detail::buffer_pool_bytes() > levada::detail::buffer_pool_limit / 2);
  BOOST_TEST(levada::detail::buffer_pool_bytes() <= levada::detail::buffer_pool_limit);
}

BOOST_AUTO_TEST_CASE(growing_bytes_keep_their_contents) {
  std::vector<int> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 0);
  levada::detail::byte_vector bytes;
  for (const int number : numbers) {
    bytes.push(number);
  }
  BOOST_TEST(std::ranges::equal(bytes.release().as<int>(), numbers));
  BOOST_TEST(bytes.empty());
}

BOOST_AUTO_TEST_SUITE_END()
