#include <algorithm>

#include <fmt/format.h>

#include <levada/base/error.hpp>
#include <levada/remote/storage.hpp>

#include "remote/cache.hpp"
#include "remote/http.hpp"
#include "remote/s3/service.hpp"
#include "remote/s3/upload.hpp"

namespace levada {
namespace detail::remote {
namespace {

/// What comes with the opening of an object. A small file then takes one request.
constexpr std::size_t opening_bytes = std::size_t{128} << 10U;

/// Whether `path` is on S3 rather than at a plain URL. Throws `usage_error` if it is neither.
bool is_on_s3(const std::string& path) {
  if (!path.starts_with("s3://") && !path.starts_with("http://") && !path.starts_with("https://")) {
    throw usage_error(path.substr(0, path.find_first_of("?@")) +
                      ": a remote path must start with s3://, http:// or https://");
  }
  return path.starts_with("s3://");
}

class remote_files final : public storage {
 public:
  explicit remote_files(const remote_options& options)
      : web_(std::make_shared<client>(options)),
        s3_(std::make_shared<s3_service>(web_, options)),
        requests_(std::min<std::uint64_t>(options.requests, 4096)),
        part_bytes_(options.part_bytes) {
    if (part_bytes_ < std::uint64_t{5} << 20U || part_bytes_ > std::uint64_t{5} << 30U) {
      throw usage_error(
          fmt::format("the option part_bytes must be from 5 MiB to 5 GiB, but is {}", part_bytes_));
    }
    if (!options.cache_folder.empty()) {
      cache_ = std::make_shared<block_cache>(options.cache_folder, options.cache_bytes);
    }
  }

  task<file_page> list(std::string prefix, std::string page) override {
    if (!is_on_s3(prefix)) {
      throw usage_error(fmt::format(
          "{}: HTTP cannot list files; name each of them, or use braces, as in a-{{00..15}}.tar",
          file_entry{prefix}.name()));
    }
    co_return co_await s3_->list(std::move(prefix), std::move(page));
  }

  task<std::optional<file_entry>> find(std::string path) override {
    file_entry found{.path = std::move(path)};
    std::optional<std::uint64_t> size;
    try {
      if (!is_on_s3(found.path) || !s3_path(found.path).is_folder()) {
        size = co_await size_of_object(address_of(found.path));
      }
    } catch (const io_error& failure) {
      // A pattern is first tried as a name, and many servers say 403 for a name that is not there.
      const bool may_be_pattern =
          (is_on_s3(found.path) ? found.path.find_first_of("*?[{") : found.path.find('{')) !=
          std::string::npos;
      if (!may_be_pattern || failure.code() != std::errc::permission_denied) {
        throw;
      }
    }
    found.size = size.value_or(0);
    co_return size ? std::optional(std::move(found)) : std::nullopt;
  }

  task<std::shared_ptr<byte_source>> open(std::string path, source_options /*options*/) override {
    const std::shared_ptr<object_address> address = address_of(path);
    std::shared_ptr<byte_source> source = co_await open_object(address, cache_ ? 1 : opening_bytes);
    co_return cache_ && source->has_ranges() ? cache_->wrap(source, address->full_address())
                                             : source;
  }

  task<std::unique_ptr<byte_sink>> create(std::string path, sink_options options) override {
    task<std::unique_ptr<byte_sink>> creating = is_on_s3(path)
                                                    ? create_on_s3(s3_, path, options, part_bytes_)
                                                    : create_over_http(web_, path, options);
    co_return co_await std::move(creating);
  }

  /// Requests wait side by side, so a wide gap would cost more than the request that it saves.
  [[nodiscard]] request_limits limits() const noexcept override {
    return {.requests = requests_,
            .request_bytes = std::size_t{4} << 20U,
            .gap_bytes = std::size_t{64} << 10U};
  }

  [[nodiscard]] std::shared_ptr<const std::atomic<std::uint64_t>> retry_counter() const override {
    return web_->retry_counter();
  }

 private:
  [[nodiscard]] std::shared_ptr<object_address> address_of(const std::string& path) const {
    return is_on_s3(path) ? s3_->object(path) : http_object(web_, path);
  }

  std::shared_ptr<client> web_;
  std::shared_ptr<s3_service> s3_;
  std::size_t requests_;
  std::uint64_t part_bytes_;
  std::shared_ptr<block_cache> cache_;
};

}  // namespace
}  // namespace detail::remote

std::shared_ptr<storage> remote_storage(const remote_options& options) {
  return std::make_shared<detail::remote::remote_files>(options);
}

}  // namespace levada
