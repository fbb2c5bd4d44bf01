#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include <unistd.h>

#include <fmt/format.h>

#include <levada/levada.hpp>

#include "io/io_test.hpp"
#include "remote/object_server.hpp"

namespace levada::test::remote {

using namespace std::chrono_literals;

/// Every test has this fixture. It leaves nothing in the environment that could lead a request away
/// from loopback: no proxy, no setting of AWS, and no instance's metadata.
struct sealed {
  sealed() {
    std::vector<std::string> names;
    for (char** each = environ; *each != nullptr; ++each) {
      names.emplace_back(*each, std::string_view(*each).find('='));
    }
    for (const std::string& name : names) {
      if (name.starts_with("AWS_") || name == "SSL_CERT_FILE") {
        ::unsetenv(name.c_str());
      }
    }
    set("no_proxy", "*");
    set("AWS_EC2_METADATA_DISABLED", "true");
    set("AWS_ENDPOINT_URL", server.url());
    set("AWS_CONFIG_FILE", folder / "config");
    set("AWS_SHARED_CREDENTIALS_FILE", folder / "credentials");
  }

  static void set(const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); }

  template <class T>
  T run(task<T> work) {
    return threads.block_on(std::move(work));
  }

  template <class T>
  std::vector<T> all_of(const reader<T>& source, const open_options& options = {}) {
    return run(levada::collect(source.open(options)));
  }

  /// The lines, each with its line feed, and then "! " and the error that ends them, if any.
  std::string text_at(const paths& files, const lines_options& options = {}) {
    std::string text;
    try {
      run(levada::for_each(read_lines(files, options), [&text](const record& line) {
        text += std::string(line.text("text")) + '\n';
      }));
    } catch (const error& failure) {
      text += std::string("! ") + failure.what();
    }
    return text;
  }

  template <class T>
  std::string error_of(task<T> work) {
    return run(failure_of(std::move(work)));
  }

  temporary_folder folder;
  object_server server;
  runtime threads{{.threads = 2}};
};

/// Lines of about a kilobyte, which differ.
inline std::string numbered_lines(std::size_t count, char filler = 'x') {
  std::string text;
  for (std::size_t number = 0; number < count; ++number) {
    text += fmt::format("{} {}\n", number, std::string(1000, filler));
  }
  return text;
}

inline bool has(const std::string& text, std::string_view part) {
  return text.find(part) != text.npos;
}

inline void check_says(const std::string& text, std::string_view part) {
  BOOST_TEST(has(text, part),
             '"' << text.substr(text.size() - std::min<std::size_t>(text.size(), 400))
                 << "\" lacks \"" << part << '"');
}

inline remote_options impatient() { return {.attempts = 3, .backoff = 1ms}; }

struct named_fault {
  const char* name;
  std::function<http_reply(const std::function<http_reply()>& usual)> strike;
  bool is_stall = false;
};

/// Each temporary failure. Those on the wire strike after the server has done what was asked.
inline std::vector<named_fault> every_fault() {
  const auto on_wire = [](mishap fate) {
    return [fate](const std::function<http_reply()>& usual) {
      http_reply reply = usual();
      reply.fate = fate;
      return reply;
    };
  };
  const auto instead = [](const http_reply& reply) {
    return [reply](const auto&) { return reply; };
  };
  return {{"a reset", on_wire(mishap::reset)},
          {"a reset within the body", on_wire(mishap::reset_within)},
          {"a stall", on_wire(mishap::stall), true},
          {"a stall within the body", on_wire(mishap::stall_within), true},
          {"a short body", on_wire(mishap::short_body)},
          {"429", instead({429})},
          {"500", instead({500, "<html>sorry"})},
          {"503", instead(s3_error(503, "SlowDown"))},
          {"S3's timeout", instead(s3_error(400, "RequestTimeout"))}};
}

/// Strikes the request with this number alone.
inline object_server::meddler once(std::size_t at, const named_fault& fault) {
  return [at, fault](std::size_t number, const http_request&, const auto& usual) {
    return number == at ? fault.strike(usual) : usual();
  };
}

/// A slow machine may make a sound request look stalled too, so there are tries to spare.
inline remote_options ready_for(const named_fault& fault) {
  return {.attempts = 50, .backoff = 100us, .idle_timeout = fault.is_stall ? 100ms : 30'000ms};
}

}  // namespace levada::test::remote
