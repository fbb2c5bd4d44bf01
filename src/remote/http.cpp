#include "remote/http.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <mutex>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <levada/async/offload.hpp>
#include <levada/base/error.hpp>

#include "remote/spelling.hpp"

namespace levada::detail::remote {
namespace {

class http_address final : public object_address {
 public:
  http_address(std::shared_ptr<client> own, const std::string& url)
      : object_address(std::move(own), std::string(file_entry{url}.name())),
        url_(escaped(url, "%:/?#[]@!$&'()*+,;=")) {
    const url_parts parts(url_);
    if (parts.host.empty() || parts.has_user) {
      // The name is left out, as it may hold a password.
      throw usage_error(
          "a URL must have a host, and no user or password; give those in the option http_headers, "
          "as \"Authorization: Basic ...\"");
    }
  }

  task<reply> get(std::vector<std::string> headers) override {
    headers.emplace_back("Accept-Encoding: identity");
    if (std::optional<request> known = last_redirect()) {
      known->headers = headers;
      try {
        co_return co_await send(*known);
      } catch (const request_failure& failure) {
        keep_redirect(std::nullopt);  // It may have expired, or its server may be down.
        if (failure.is_temporary) {
          throw;
        }
      }
    }
    request wanted = web->request_for(url_);
    wanted.headers = std::move(headers);
    reply answer = co_await send(wanted);
    if (wanted.url != url_) {
      keep_redirect(std::move(wanted));
    }
    co_return answer;
  }

  /// Leaves the request that got the reply in `wanted`.
  task<reply> send(request& wanted) const {
    reply answer = co_await web->send(wanted);
    answer = co_await web->follow(wanted, std::move(answer));
    if (answer->status() < 300) {
      co_return answer;
    }
    request_failure failure = co_await failure_in(*answer, wanted);
    if (failure.code == std::errc::permission_denied) {
      failure.words += url_.find('?') != url_.npos
                           ? "; check that the URL is whole and has not expired"
                           : "; check the URL, and the token in the option http_headers";
    } else if (failure.code == std::errc::no_such_file_or_directory) {
      failure.words += "; check the URL";
    }
    throw std::move(failure);
  }

  [[nodiscard]] std::string full_address() const override { return url_; }

 private:
  std::optional<request> last_redirect() {
    const std::lock_guard lock(mutex_);
    return redirect_;
  }

  void keep_redirect(std::optional<request> target) {
    const std::lock_guard lock(mutex_);
    redirect_ = std::move(target);
  }

  std::string url_;
  std::mutex mutex_;
  std::optional<request> redirect_;  // So that each range takes one request.
};

/// A URL that is signed for a PUT refuses the question, and then only the server can tell.
task<void> require_free(std::shared_ptr<http_address> address) {
  std::optional<std::uint64_t> size;
  try {
    size = co_await size_of_object(address);
  } catch (const io_error& failure) {
    if (failure.code() != std::errc::permission_denied) {
      throw;
    }
  }
  if (size) {
    refuse_taken_name(address->name);
  }
}

class http_sink final : public byte_sink {
 public:
  http_sink(std::shared_ptr<http_address> address, sink_options options)
      : address_(std::move(address)), options_(options), draft_(nullptr, &close_draft) {}

  task<void> write(std::span<const std::byte> bytes) override {
    const auto append = [&] {
      require(std::fwrite(bytes.data(), 1, bytes.size(), draft()) == bytes.size());
    };
    if (!bytes.empty()) {
      co_await levada::offload(append);
    }
    size_ += bytes.size();
  }

  task<void> commit() override {
    std::shared_ptr<void> mapping;
    const auto map = [&] {
      require(std::fflush(draft()) == 0);
      void* const start = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, ::fileno(draft()), 0);
      require(start != MAP_FAILED);
      mapping.reset(start, [size = size_](void* mapped) { ::munmap(mapped, size); });
    };
    if (size_ != 0) {
      co_await levada::offload(map);
    }
    if (!options_.overwrite) {
      co_await require_free(address_);  // Many servers ignore the condition of a PUT.
    }
    const std::function<task<void>()> attempt = [&] {
      return put({static_cast<const std::byte*>(mapping.get()), size_});
    };
    const std::string context = address_->name + ": cannot write";
    co_await address_->web->retry(context, attempt);
  }

 private:
  static void close_draft(std::FILE* file) noexcept { static_cast<void>(std::fclose(file)); }

  void require(bool holds) const {
    if (const int reason = errno; !holds) {
      throw io_error(address_->name + ": cannot keep it in the temporary folder",
                     std::error_code(reason, std::generic_category()));
    }
  }

  std::FILE* draft() {
    if (!draft_) {
      std::string path = std::filesystem::temp_directory_path() / "levada-XXXXXX";
      const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
      require(descriptor >= 0 && ::unlink(path.c_str()) == 0);
      draft_.reset(::fdopen(descriptor, "w+"));
      require(draft_ != nullptr);
    }
    return draft_.get();
  }

  /// Whether the file on the server has just these bytes.
  task<bool> is_there(std::span<const std::byte> body) const {
    const std::shared_ptr<byte_source> stored = co_await open_object(address_, 1);
    const buffer piece = buffer::allocate(std::size_t{4} << 20U);
    for (std::size_t done = 0;;) {
      const std::size_t count = co_await stored->read(done, piece.as<std::byte>());
      if (count == 0 || count > body.size() - done ||
          !std::equal(piece.data(), piece.data() + count, body.data() + done)) {
        co_return count == 0 && done == body.size();
      }
      done += count;
    }
  }

  task<void> put(std::span<const std::byte> body) {
    const bool is_retry = std::exchange(has_tried_, true);
    request wanted = address_->web->request_for(address_->full_address());
    wanted.method = "PUT";
    wanted.body = body;
    wanted.headers.emplace_back("Content-Type:");  // A signed URL may rule out any.
    if (!options_.overwrite) {
      wanted.headers.emplace_back("If-None-Match: *");
    }
    try {
      co_await address_->send(wanted);
      co_return;
    } catch (const request_failure& failure) {
      if (failure.status != 412) {
        throw;
      }
    }
    bool is_own = false;
    if (is_retry) {  // Only the reply to the try before may have been lost.
      is_own = co_await is_there(body);
    }
    if (!is_own) {
      refuse_taken_name(address_->name);
    }
  }

  std::shared_ptr<http_address> address_;
  sink_options options_;
  std::unique_ptr<std::FILE, decltype(&close_draft)> draft_;
  std::size_t size_ = 0;
  bool has_tried_ = false;
};

}  // namespace

std::shared_ptr<object_address> http_object(std::shared_ptr<client> web, const std::string& url) {
  return std::make_shared<http_address>(std::move(web), url);
}

task<std::unique_ptr<byte_sink>> create_over_http(std::shared_ptr<client> web, std::string url,
                                                  sink_options options) {
  const auto address = std::make_shared<http_address>(std::move(web), url);
  if (!options.overwrite) {
    co_await require_free(address);
  }
  co_return std::make_unique<http_sink>(address, options);
}

}  // namespace levada::detail::remote
