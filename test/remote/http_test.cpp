#include "base/concurrency.hpp"
#include "data/support.hpp"
#include "remote/remote_test.hpp"

namespace levada::test::remote {
namespace {

http_reply redirect_to(const std::string& url) { return {302, "moved", {"Location: " + url}}; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(reading_urls, sealed)

BOOST_AUTO_TEST_CASE(globs_list_by_their_prefix_over_pages) {
  for (const char* const key :
       {"t/a b+c=d.txt", "t/deep/水/é%20&.txt", "t/deep/", "t/x.csv", "t/z.txt", "u/z.txt"}) {
    server.put(key, std::string(key) + '\n');
  }
  BOOST_TEST(text_at("s3://b/t/**/*.txt") == "t/a b+c=d.txt\nt/deep/水/é%20&.txt\nt/z.txt\n");
  for (const http_request& each : server.requests()) {
    BOOST_TEST((!each.query.contains("prefix") || each.query.at("prefix") == "t/"));
  }
  BOOST_TEST(text_at(server.url_of("{t/a b+c=d,u/z}.txt")) == "t/a b+c=d.txt\nu/z.txt\n");
  check_says(text_at("s3://b/t/"), "for the files in a folder end it in /*");
  check_says(text_at(server.url_of("t/*.txt")), "HTTP cannot list files");
  check_says(text_at("gs://b/a"), "must start with s3://, http:// or https://");
  check_says(text_at("s3://b*/a"), "a bucket's name must be");
  check_says(text_at({"s3://b/u/z.txt", "/dev/null"}), "all local or all URLs");

  server.meddle([](auto, const http_request& request, const auto& usual) {
    const std::string endless =
        "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>t</"
        "NextContinuationToken></ListBucketResult>";
    return request.query.contains("prefix") ? http_reply{200, endless} : usual();
  });
  check_says(text_at("s3://b/*"), "does not come to an end");
}

BOOST_AUTO_TEST_CASE(braces_need_no_right_to_list) {
  server.put("1/a", "1\n");
  server.put("2/a", "2\n");
  server.meddle([](auto, const http_request& request, const auto& usual) {
    const http_reply reply = usual();
    return reply.status == 404 || request.query.contains("prefix") ? s3_error(403, "AccessDenied")
                                                                   : reply;
  });
  BOOST_TEST(text_at("s3://b/{1..2}/a") == "1\n2\n");
  BOOST_TEST(text_at(server.url_of("{1..2}/a")) == "1\n2\n");
  check_says(text_at("s3://b/*/a"), "cannot list (HTTP 403");
}

BOOST_AUTO_TEST_CASE(connections_are_reused_and_a_resume_or_an_index_fetches_little) {
  server.put("a", numbered_lines(20'000));
  const reader<record> lines = read_lines("s3://b/a");
  std::optional<checkpoint> saved;
  {
    auto first = threads.iterate(lines);
    for (int left = 19'900; left != 0; --left) {
      first.next();
    }
    saved = first.checkpoint();
  }
  const std::size_t connections = server.connections();
  BOOST_TEST(connections < server.requests().size());
  server.meddle({});
  BOOST_TEST(all_of(lines, {.from = saved}).size() == 100U);
  BOOST_TEST(server.bytes_served() < 1'000'000U);

  const auto some = [&] {
    const lines_options indexed{.indexed = true, .index_file = "s3://b/index"};
    return all_of(read_lines("s3://b/a", indexed) | levada::skip(19'990));
  };
  const std::vector<record> wanted = some();
  server.meddle({});
  BOOST_TEST((some() == wanted));
  BOOST_TEST(server.bytes_served() < 1'000'000U);
}

BOOST_AUTO_TEST_CASE(parquet_takes_few_requests) {
  const auto make = [](std::int64_t n) {
    const std::string bytes = noise(1000 + (n % 50));
    return record().set("n", n).set("noise", bytes_of(bytes));
  };
  run(write_parquet(levada::range(5000) | levada::map(make), "s3://b/k=v/a.parquet"));
  server.put("k=v/b.parquet", server.get("k=v/a.parquet").value());
  server.meddle({});
  const auto rows =
      all_of(read_parquet("s3://b/**/*.parquet", {.columns = {"n", "k"}, .folder_columns = true}) |
             levada::batch(10'000));
  BOOST_TEST(rows.at(0)["n"].values<std::int64_t>()[9999] == 4999);
  BOOST_TEST(rows.at(0)["k"].text(0) == "v");
  BOOST_TEST(server.requests().size() < 12U);
}

BOOST_AUTO_TEST_CASE(a_server_may_send_more_or_less_than_the_range) {
  const std::string wanted = numbered_lines(600);
  server.put("a", wanted);
  server.put("empty", "");
  BOOST_TEST(text_at("s3://b/empty") == "");
  const auto part = [&](std::size_t first, std::size_t count) {
    count = std::min(count, wanted.size() - first);
    return http_reply{206,
                      wanted.substr(first, count),
                      {"ETag: \"1\"", fmt::format("Content-Range: bytes {}-{}/{}", first,
                                                  first + count - 1, wanted.size())}};
  };
  const std::vector<std::function<http_reply(std::size_t)>> manners{
      [&](std::size_t first) { return part(first, 70'000); },
      [&](std::size_t first) { return part(first - 10, 1'000'000); },
      [&](std::size_t) { return http_reply{200, wanted, {"ETag: \"1\""}}; },
      [&](std::size_t first) { return part(first + 1, 10); }};
  for (const auto& manner : manners) {
    server.meddle([&](auto, const http_request& request, const auto& usual) {
      const std::size_t first = std::stoull(request.header("range").substr(6));
      return first == 0 ? usual() : manner(first);
    });
    const std::string found = text_at(paths("s3://b/a").on(remote_storage(impatient())));
    BOOST_TEST(
        (&manner == &manners.back() ? has(found, "the reply has another range") : found == wanted));
    server.meddle({});
  }
}

BOOST_AUTO_TEST_CASE(credentials_follow_a_redirect_only_within_their_origin) {
  object_server mirror;
  mirror.put("a", numbered_lines(900));
  server.meddle([&](auto, const http_request& request, auto) {
    return redirect_to(request.path == "/b/a" ? "/b/moved" : mirror.url_of("a"));
  });
  const std::vector<std::string> headers{"X-Token: open-sesame"};
  const auto store = remote_storage(
      {.http_headers = headers, .access_key = "k", .secret_key = "s", .session_token = "t"});
  for (const std::string& path : {server.url_of("a"), std::string("s3://b/a")}) {
    BOOST_TEST((text_at(paths(path).on(store)) == numbered_lines(900)));
  }
  for (const http_request& each : server.requests()) {
    BOOST_TEST(each.header("x-token") == "open-sesame");
  }
  for (const http_request& each : mirror.requests()) {
    BOOST_TEST(each.header("x-token") + each.header("authorization") +
                   each.header("x-amz-security-token") ==
               "");
  }

  server.meddle([](auto...) { return redirect_to("/b/again"); });
  check_says(text_at(server.url_of("a")), "more than 10 redirects");
  server.meddle([&](auto...) { return redirect_to("file://" + folder.write("own", "x")); });
  check_says(text_at(server.url_of("a")), "a less safe protocol");
}

BOOST_AUTO_TEST_CASE(a_redirect_is_kept_until_it_expires) {
  object_server mirror;
  mirror.put("a", numbered_lines(3000));
  server.meddle([&](std::size_t number, auto...) {
    return redirect_to(mirror.url_of(fmt::format("a?n={}", number)));
  });
  mirror.meddle([](std::size_t number, const http_request& request, const auto& usual) {
    return number > 3 && request.query.at("n") == "1" ? s3_error(403, "Expired") : usual();
  });
  BOOST_TEST((text_at(server.url_of("a")) == numbered_lines(3000)));
  BOOST_TEST(server.requests().size() > 2U);
  BOOST_TEST(server.requests().size() + 3 < mirror.requests().size());
}

BOOST_AUTO_TEST_CASE(a_signed_url_stays_secret_and_resumes_when_it_is_renewed) {
  server.put("a.tsv", "n\tm\n1\t2\n3\t4\n5\n");
  const auto rows = [&](const std::string& signature) {
    return read_csv(server.url_of("a.tsv?sig=" + signature));
  };
  const levada::trace timeline;
  auto first = threads.iterate(rows("hush/hush*1"), {.trace = &timeline});
  first.next();
  BOOST_TEST(server.requests().back().query.at("sig") == "hush/hush*1");
  auto rest = threads.iterate(rows("hush-hush-2"), {.from = first.checkpoint()});
  BOOST_TEST(rest.next().value().get<std::int64_t>("m") == 4);
  CHECK_FAILS(data_error, "/b/a.tsv:4", rest.next());
  timeline.save(folder / "trace");
  std::string shown =
      first.checkpoint().to_string() + first.stats().to_string() + folder.read("trace");

  const std::string url = server.url_of("b?sig=hush-hush-3");
  shown += text_at(url) + text_at(server.url_of("*?sig=hush")) +
           text_at(server.url_of("a").insert(7, "me:hush@")) + text_at("s3://me:hush@b/a");
  server.meddle([](auto, const http_request& request, auto) {
    return s3_error(403, "Refused",
                    "<Message>" + request.target + request.header("x-token") + "</Message>");
  });
  const std::vector<std::string> headers{"X-Token: hush-hush-4"};
  shown += text_at(url) + text_at(paths("s3://b/a").on(remote_storage({.http_headers = headers})));
  shown += error_of(write_lines(levada::from(std::vector<std::string>{"a"}), url));
  check_says(shown, "/b/b: cannot open (HTTP 403, Refused; check that the URL is whole");
  BOOST_TEST(!has(shown, "hush"), shown);
}

BOOST_AUTO_TEST_CASE(an_index_file_on_another_server_gets_no_headers) {
  object_server other;
  server.put("a", "a\n");
  const std::vector<std::string> headers{"X-Token: t"};
  const std::string index = other.url_of("index");
  BOOST_TEST(text_at(paths(server.url_of("a")).on(remote_storage({.http_headers = headers})),
                     {.indexed = true, .index_file = index}) == "a\n");
  BOOST_TEST(other.get("index").has_value());
  for (const http_request& each : other.requests()) {
    BOOST_TEST(each.header("x-token") == "");
  }
}

BOOST_AUTO_TEST_CASE(a_header_must_be_one_line) {
  for (const char* const line : {"X: a\r\nY: b", "no colon", "X:", ": a", "Range: bytes=0-1"}) {
    const std::vector<std::string> headers{line};
    CHECK_FAILS(usage_error, "http_headers", remote_storage({.http_headers = headers}));
  }
  server.put("a\r\nX: y", "a\n");
  BOOST_TEST(text_at(server.url_of("a\r\nX: y")) == "a\n");
  BOOST_TEST(text_at("s3://b/a\r\nX: y") == "a\n");
}

BOOST_AUTO_TEST_CASE(a_child_of_fork_has_connections_of_its_own,
                     *boost::unit_test::precondition(child_may_start_threads)) {
  server.put("a", "a\n");
  const reader<record> lines = read_lines("s3://b/a");
  BOOST_TEST(all_of(lines).size() == 1U);
  const std::size_t before = server.connections();
  BOOST_TEST(in_child([&] {
               return std::to_string(runtime().block_on(levada::collect(lines)).size());
             }) == "1");
  BOOST_TEST(all_of(lines).size() == 1U);
  BOOST_TEST(server.connections() == before + 1);
}

BOOST_AUTO_TEST_CASE(the_manual_of_remote_storage_does_what_it_says) {
  server.put("en/0.jsonl", "{\"text\":\"hi\"}\n");
  const std::string url = server.url_of("en/0.jsonl");
  const std::string token = "t";
  const std::string cache = folder / "cache";
  const auto work = [&]() -> task<void> {
    auto documents = levada::read_jsonl("s3://b/en/**/*.jsonl");
    const levada::write_options sharded{.records_per_shard = 100'000};
    co_await levada::write_parquet(documents, "s3://b/train-{}.parquet", sharded);
  };
  run(work());
  BOOST_TEST(all_of(read_parquet("s3://b/train-*")).size() == 1U);

  const std::vector<std::string> headers{"Authorization: Bearer " + token};
  const auto web = levada::remote_storage({.http_headers = headers, .cache_folder = cache});
  auto rows = levada::read_jsonl(levada::paths(url).on(web));
  BOOST_TEST(all_of(rows).size() == 1U);
  BOOST_TEST(server.requests().back().header("authorization") == "Bearer t");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::remote
