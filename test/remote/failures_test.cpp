// Each failure at each request in turn.

#include "remote/remote_test.hpp"

namespace levada::test::remote {

BOOST_FIXTURE_TEST_SUITE(failing_requests, sealed)

BOOST_AUTO_TEST_CASE(a_listing_and_ranges_outlast_any_one_failure) {
  const std::string wanted = numbered_lines(600) + "b\nc\n";
  server.put("in/a.txt", numbered_lines(600));
  server.put("in/b.txt", "b\n");
  server.put("in/c.txt", "c\n");
  BOOST_TEST((text_at("s3://b/in/*.txt") == wanted));
  const std::size_t count = server.requests().size();
  for (const named_fault& fault : every_fault()) {
    for (std::size_t at = 0; at < count; ++at) {
      server.meddle(once(at, fault));
      const std::string found =
          text_at(paths("s3://b/in/*.txt").on(remote_storage(ready_for(fault))));
      BOOST_TEST((found == wanted),
                 fault.name << " at " << at << ": " << found.substr(found.rfind('\n') + 1));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_server_without_ranges_a_length_or_a_tag_does_too) {
  const std::string wanted = numbered_lines(600);
  for (const server_manners manners :
       {server_manners{.has_ranges = false}, {false, false, false}, {.has_tag = false}}) {
    object_server plain(manners);
    plain.put("a", wanted);
    BOOST_TEST((text_at(plain.url_of("a")) == wanted));
    const std::size_t count = plain.requests().size();
    check_says(text_at(plain.url_of("a"), {.indexed = true}), "can be read at an offset");
    for (const named_fault& fault : every_fault()) {
      for (std::size_t at = 0; at < count; ++at) {
        plain.meddle(once(at, fault));
        const std::string found =
            text_at(paths(plain.url_of("a")).on(remote_storage(ready_for(fault))));
        BOOST_TEST((found == wanted),
                   fault.name << " at " << at << ": " << found.substr(found.rfind('\n') + 1));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_failure_that_stays_is_an_error_after_sound_records) {
  const std::string wanted = numbered_lines(600);
  server.put("a", wanted);
  text_at("s3://b/a");
  const std::size_t count = server.requests().size();
  for (const named_fault& fault : every_fault()) {
    for (std::size_t at = 0; at < count && (!fault.is_stall || at == 0); ++at) {
      server.meddle([&](std::size_t number, const http_request&, const auto& usual) {
        return number >= at ? fault.strike(usual) : usual();
      });
      remote_options options = ready_for(fault);
      options.attempts = 3;
      const std::string found = text_at(paths("s3://b/a").on(remote_storage(options)));
      const std::size_t end = found.find("! s3://b/a: cannot ");
      BOOST_TEST_REQUIRE(end != found.npos, fault.name << " at " << at);
      BOOST_TEST(wanted.starts_with(found.substr(0, end)));
      check_says(found, "; tried 3 times)");
      server.meddle({});
    }
  }
}

BOOST_AUTO_TEST_CASE(a_retry_goes_on_from_the_byte_reached_and_shows_in_the_statistics) {
  server.put("a", numbered_lines(250));
  server.meddle(once(2, every_fault()[4]));
  auto lines = threads.iterate(read_lines("s3://b/a"));
  BOOST_TEST(std::ranges::distance(lines) == 250);
  const std::size_t size = numbered_lines(250).size();
  BOOST_TEST(server.requests().at(2).header("range") == fmt::format("bytes=131072-{}", size - 1));
  BOOST_TEST(server.requests().at(3).header("range") ==
             fmt::format("bytes={}-{}", (131'072 + size) / 2, size - 1));
  BOOST_TEST(lines.stats().retries == 1U);
  check_says(lines.stats().to_string(), "had to be repeated: 1.");
}

BOOST_AUTO_TEST_CASE(waits_grow_and_keep_to_retry_after) {
  const auto time_to_fail = [&](const http_reply& reply) {
    server.meddle([&](auto...) { return reply; });
    const auto store = remote_storage({.attempts = 4, .backoff = 1000s, .idle_timeout = 24h});
    const auto timed = [&]() -> task<duration> {
      const time_point start = co_await levada::now();
      const std::string path = "s3://b/a";
      co_await failure_of(store->find(path));
      const time_point end = co_await levada::now();
      co_return end - start;
    };
    return simulation().block_on(timed());
  };
  // The virtual clock also runs on while the real server answers, so these are only lower bounds.
  BOOST_TEST((time_to_fail({503}) >= 3500s));
  BOOST_TEST(server.requests().size() == 4U);

  server.meddle(once(0, {"", [](const auto&) { return http_reply{429, "", {"Retry-After: 1"}}; }}));
  server.put("a", "a\n");
  const auto start = std::chrono::steady_clock::now();
  BOOST_TEST(text_at(paths("s3://b/a").on(remote_storage(impatient()))) == "a\n");
  BOOST_TEST((std::chrono::steady_clock::now() - start >= 1s));
}

BOOST_AUTO_TEST_CASE(a_refusal_comes_at_once_and_says_what_to_check) {
  check_says(text_at("s3://b/a"), "s3://b/a: cannot open (HTTP 404; check the name");
  BOOST_TEST(server.requests().size() == 1U);
  check_says(text_at("s3://other/*"), "NoSuchBucket; check the bucket's name");
  server.meddle(
      [](auto...) { return s3_error(403, "AccessDenied", "<Message>Access Denied.</Message>"); });
  check_says(text_at("s3://b/a"),
             "(HTTP 403, AccessDenied, Access Denied; no credentials were found");
  check_says(text_at(server.url_of("a")),
             "check the URL, and the token in the option http_headers");
  set("AWS_ACCESS_KEY_ID", "k");
  set("AWS_SECRET_ACCESS_KEY", "s");
  check_says(text_at("s3://b/a"), "the credentials from the environment are valid");
  BOOST_TEST(server.requests().size() == 3U);

  std::uint16_t port = 0;
  const int unheard = bound_socket(port);
  const auto store = remote_storage({.backoff = 1ms});
  check_says(text_at(paths(fmt::format("http://127.0.0.1:{}/a", port)).on(store)), "tried 3 times");
  ::close(unheard);
}

BOOST_AUTO_TEST_CASE(an_object_that_changes_at_any_request_is_never_mixed) {
  const std::string old = numbered_lines(900);
  const std::string fresh = numbered_lines(900, 'y');
  for (const server_manners manners : {server_manners{}, {false, false, false}}) {
    object_server changing(manners);
    std::size_t errors = 0;
    for (std::size_t at = 0; at < 14; ++at) {
      changing.put("a", old);
      changing.meddle([&](std::size_t number, const http_request&, const auto& usual) {
        if (number == at / 2) {
          at % 2 == 0 ? changing.put("a", fresh) : changing.erase("a");
        }
        http_reply reply = usual();
        reply.fate = !manners.has_ranges && number == 1 && reply.status == 200 ? mishap::short_body
                                                                               : mishap::none;
        return reply;
      });
      const std::string found =
          text_at(paths(changing.url_of("a")).on(remote_storage(impatient())));
      changing.meddle({});
      const std::size_t end = found.find("! ");
      errors += has(found, "the file changed while it was being read") ? 1 : 0;
      BOOST_TEST((end == found.npos ? found == old || found == fresh
                                    : old.starts_with(found.substr(0, end))),
                 at);
    }
    BOOST_TEST(errors >= 2U);
  }
}

BOOST_AUTO_TEST_CASE(leaving_does_not_wait_for_a_silent_server_or_for_a_retry) {
  server.put("a", numbered_lines(2000));
  const auto store = remote_storage({.backoff = 24h, .idle_timeout = 24h});
  for (const std::size_t fault : {2, 3, 6}) {
    for (const std::size_t at : {0, 1, 3}) {
      server.meddle([&](std::size_t number, const http_request&, const auto& usual) {
        return number >= at ? every_fault()[fault].strike(usual) : usual();
      });
      const auto leave = [&]() -> task<void> {
        stream<record> lines = read_lines(paths("s3://b/a").on(store)).open();
        while (server.requests().size() <= at) {
          co_await levada::with_timeout(lines.next(), 1ms);
        }
        co_await lines.close();
      };
      run(leave());
      BOOST_TEST(server.requests().size() > at);
      server.meddle({});
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::remote
