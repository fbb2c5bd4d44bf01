#include "data/support.hpp"
#include "remote/remote_test.hpp"

namespace levada::test::remote {
namespace {

constexpr std::size_t least_part = 5 << 20U;

/// Lines of 100 KB.
reader<std::string> long_lines(std::int64_t count) {
  return levada::range(count) | levada::map([](std::int64_t n) {
           return fmt::format("{:9}", n) + std::string(99'990, 'x');
         });
}

std::string as_text(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& each : lines) {
    text += each + '\n';
  }
  return text;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(writing_urls, sealed)

BOOST_AUTO_TEST_CASE(an_upload_outlasts_any_one_failure) {
  std::vector<named_fault> faults = every_fault();
  faults.push_back(
      {"an error inside a 200", [](const auto&) { return s3_error(200, "InternalError"); }});
  for (const std::int64_t lines : {1, 53}) {
    const std::string wanted = as_text(all_of(long_lines(lines)));
    for (const named_fault& fault : faults) {
      const std::size_t count = lines == 1 ? 3 : 6;
      for (std::size_t at = 0; at < count; ++at) {
        server.meddle([&](std::size_t number, const http_request& request, const auto& usual) {
          // To a GET, that would be an object with those words.
          const bool strikes =
              number == at && (request.method != "GET" || &fault != &faults.back());
          return strikes ? fault.strike(usual) : usual();
        });
        remote_options options = ready_for(fault);
        options.part_bytes = least_part;
        const auto store = remote_storage(options);
        const std::string failure =
            error_of(write_lines(long_lines(lines), "s3://b/a", {.on = store}));
        BOOST_TEST(failure == "no failure", fault.name << " at " << at << ": " << failure);
        BOOST_TEST((server.get("a") == wanted), fault.name << " at " << at);
        BOOST_TEST(server.requests().size() >= count);
        server.meddle({});
        server.erase("a");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_write_that_fails_or_is_given_up_leaves_no_object_and_no_parts) {
  const auto store = remote_storage({.part_bytes = least_part});
  const write_options there{.on = store};
  const auto check_clean = [&] {
    BOOST_TEST(server.requests().back().method == "DELETE");
    BOOST_TEST((!server.get("a") && server.open_uploads() == 0));
    server.meddle({});
  };
  const auto refuse = [](const std::string& line) {
    return line.starts_with("      249") ? throw data_error("bad") : line;
  };
  check_says(runtime().block_on(
                 failure_of(write_lines(long_lines(250) | levada::map(refuse), "s3://b/a", there))),
             "bad");
  check_clean();

  server.meddle([](auto, const http_request& request, const auto& usual) {
    return request.method == "PUT" ? s3_error(403, "AccessDenied") : usual();
  });
  const auto rows = long_lines(60) |
                    levada::map([](const std::string& line) { return record().set("line", line); });
  const write_options plainly{.compression = compression::none, .on = store};
  check_says(runtime().block_on(failure_of(write_parquet(rows, "s3://b/a", plainly))),
             "s3://b/a: cannot write (HTTP 403");
  BOOST_TEST((!server.get("a") && server.open_uploads() == 0));
  server.meddle({});

  const auto abandon = [&]() -> task<void> {
    writer out(output_format::lines, "s3://b/a", there);
    co_await out.write(long_lines(250));
    BOOST_TEST(server.open_uploads() == 1U);
  };
  runtime().block_on(abandon());
  check_clean();
}

BOOST_AUTO_TEST_CASE(nothing_is_replaced_without_overwrite) {
  const auto store = remote_storage({.backoff = 1ms, .part_bytes = least_part});
  for (const std::int64_t lines : {1, 53}) {
    for (const std::string& path : {std::string("s3://b/a"), server.url_of("a")}) {
      server.erase("a");
      server.meddle([&](auto, const http_request& request, const auto& usual) {
        if (request.headers.contains("if-none-match")) {
          server.put("a", "theirs");  // At the last moment.
        }
        return usual();
      });
      check_says(error_of(write_lines(long_lines(lines), path, {.on = store})),
                 "without the option overwrite");
      BOOST_TEST(server.get("a").value() == "theirs");
      run(write_lines(long_lines(lines), path, {.overwrite = true, .on = store}));
      BOOST_TEST(server.get("a").value().size() == lines * 100'000U);
    }
  }
  server.meddle([](auto, const http_request& request, const auto& usual) {
    return request.headers.contains("if-none-match") ? s3_error(501, "NotImplemented") : usual();
  });
  BOOST_TEST(error_of(write_lines(long_lines(1), "s3://b/c", {.on = store})) == "no failure");
  check_says(error_of(write_lines(long_lines(1), "s3://b/c", {.on = store})), "File exists");
}

BOOST_AUTO_TEST_CASE(a_write_that_is_stopped_at_any_request_resumes_by_shard) {
  std::atomic<int> calls{0};
  const auto rows = levada::range(9) | levada::map([&](std::int64_t n) {
                      ++calls;
                      return record().set("n", n).set("part", n % 2);
                    });
  const std::vector<record> wanted = all_of(rows);
  const auto store = remote_storage({.attempts = 1});
  for (const bool is_spooled : {false, true}) {
    std::string failure;
    for (std::size_t at = 0; failure != "no failure"; ++at) {
      const std::string base = fmt::format("s3://b/{}-{}/", is_spooled, at);
      const std::string saved = folder / fmt::format("{}-{}", is_spooled, at);
      const write_options options{.records_per_shard = 3, .checkpoint = saved, .on = store};
      const auto write = [&] {
        return is_spooled ? write_parquet(rows, base + "{}", options)
                          : write_jsonl(rows, base + "{}", options);
      };
      server.meddle([&](std::size_t number, const http_request&, const auto& usual) {
        const http_reply reply = number <= at ? usual() : http_reply();
        return number < at ? reply : http_reply{500};  // It has done what it reports as failed.
      });
      failure = error_of(write());
      server.meddle({});
      calls = 0;
      const write_summary written = run(write());
      BOOST_TEST((written.records == 9 && written.files == 3));
      BOOST_TEST((at < 8 || is_spooled || calls <= 3), at << ": " << calls);
      BOOST_TEST((all_of(is_spooled ? read_parquet(base + "*") : read_jsonl(base + "*")) == wanted),
                 at);
    }
  }
  run(write_csv(rows, "s3://b/p/part={part}/a.csv", {.partition_by = "part"}));
  BOOST_TEST(server.get("p/part=1/a.csv").value() == "n,part\n1,1\n3,1\n5,1\n7,1\n");
  CHECK_FAILS(usage_error, "does not go with HTTP",
              write_csv(rows, server.url_of("{part}"), {.partition_by = "part"}));
  CHECK_FAILS(usage_error, "must name a local file",
              write_csv(rows, "s3://b/a", {.checkpoint = "s3://b/c"}));
}

BOOST_AUTO_TEST_CASE(a_put_whose_reply_is_lost_knows_its_own_file) {
  const auto store = remote_storage(impatient());
  for (const bool is_overtaken : {false, true}) {
    server.erase("a");
    server.meddle([&](std::size_t number, const http_request&, const auto& usual) {
      const http_reply reply = usual();
      if (number == 2 && is_overtaken) {
        server.put("a", std::string(100'000, 'y'));
      }
      return number == 2 ? http_reply{502} : reply;
    });
    check_says(error_of(write_lines(long_lines(1), server.url_of("a"), {.on = store})),
               is_overtaken ? "File exists" : "no failure");
  }
}

BOOST_AUTO_TEST_CASE(a_finished_checkpoint_refuses_other_input) {
  server.put("in/1", "a\n");
  const std::string saved = folder / "saved";
  const auto copy = [&] {
    return error_of(write_lines(read_lines("s3://b/in/*"), folder / "out", {.checkpoint = saved}));
  };
  BOOST_TEST(copy() == "no failure");
  BOOST_TEST(copy() == "no failure");
  server.put("in/2", "b\n");
  check_says(copy(), "a different chain or other files");
}

BOOST_AUTO_TEST_CASE(a_resume_refuses_output_that_is_not_its_own) {
  const auto lines = levada::from(std::vector<std::string>{"a", "b", "c"});
  const std::string saved = folder / "saved";
  const write_options options{.records_per_shard = 1, .checkpoint = saved};
  server.put("00001", "theirs");
  for (int tries = 0; tries < 2; ++tries) {
    check_says(error_of(write_lines(lines, "s3://b/{}", options)),
               "s3://b/00001: cannot replace it");
  }
  server.erase("00001");
  server.put("00000", "z\n");
  check_says(error_of(write_lines(lines, "s3://b/{}", options)), "is missing or has changed");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::remote
