#include "remote/s3/upload.hpp"

#include <algorithm>
#include <random>
#include <sstream>

#include <fmt/format.h>

#include <levada/async/all.hpp>
#include <levada/base/error.hpp>

namespace levada::detail::remote {
namespace {

constexpr std::size_t parts_at_once = 4;
constexpr std::size_t most_parts = 10'000;

/// Each object is marked with its write. When the reply to the last request is lost, the mark tells
/// whether the object that is now in the way is this one.
constexpr std::string_view mark_header = "x-amz-meta-levada-write";

std::string new_mark() {
  std::random_device chance;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", chance(), chance(), chance(), chance());
}

task<void> require_free_key(s3_service& service, std::string path) {
  const std::optional<std::uint64_t> size = co_await size_of_object(service.object(path));
  if (size) {
    refuse_taken_name(path);
  }
}

class s3_sink final : public byte_sink {
 public:
  s3_sink(std::shared_ptr<s3_service> service, std::string path, sink_options options,
          std::size_t part_bytes)
      : service_(std::move(service)),
        path_(std::move(path)),
        context_(path_ + ": cannot write"),
        options_(options),
        part_bytes_(part_bytes) {}

  task<void> write(std::span<const std::byte> bytes) override {
    while (!bytes.empty()) {
      if (parts_.empty() || last_size_ == part_bytes_) {
        if (parts_.size() == parts_at_once) {
          co_await upload_parts();
        }
        parts_.push_back(buffer::allocate(part_bytes_));
        last_size_ = 0;
      }
      const std::size_t count = std::min(bytes.size(), part_bytes_ - last_size_);
      std::copy_n(bytes.data(), count, parts_.back().data() + last_size_);
      last_size_ += count;
      bytes = bytes.subspan(count);
    }
  }

  task<void> commit() override {
    s3_request wanted = request_to("PUT");
    std::string list;
    if (upload_.empty() && parts_.size() <= 1) {
      wanted.body = parts_.empty() ? wanted.body : bytes_of_part(0);
      wanted.headers.push_back(fmt::format("{}: {}", mark_header, mark_));
    } else {
      co_await upload_parts();
      list = list_of_parts();
      wanted = request_to("POST");
      wanted.body = std::as_bytes(std::span(list));
    }
    is_conditional_ = !options_.overwrite;
    if (is_conditional_) {
      co_await require_free_key(*service_, path_);  // Some servers ignore the condition.
    }
    const std::function<task<void>()> attempt = [&] { return try_to_publish(wanted); };
    co_await service_->web().retry(context_, attempt);
    upload_.clear();
  }

  /// It is brief, because somebody is waiting to leave.
  task<void> discard() override {
    if (upload_.empty()) {
      co_return;
    }
    s3_request wanted = request_to("DELETE");
    wanted.headers.clear();
    wanted.patience_seconds = 2;
    s3_answer answer;
    const std::function<task<void>()> attempt = [&] {
      return service_->call(wanted, nullptr, answer);
    };
    co_await service_->web().retry(context_, attempt, 2);
  }

 private:
  [[nodiscard]] s3_request request_to(const char* method) const {
    s3_request made{.path = s3_path(path_),
                    .method = method,
                    .headers = {"Content-Type: application/octet-stream"}};
    if (!upload_.empty()) {
      made.query["uploadId"] = upload_;
    }
    return made;
  }

  [[nodiscard]] std::span<const std::byte> bytes_of_part(std::size_t index) const {
    return parts_[index].as<const std::byte>().first(index + 1 == parts_.size() ? last_size_
                                                                                : part_bytes_);
  }

  task<void> begin_upload() {
    s3_request wanted = request_to("POST");
    wanted.query["uploads"];
    wanted.headers.push_back(fmt::format("{}: {}", mark_header, mark_));
    s3_answer answer;
    const std::function<task<void>()> attempt = [&] {
      return service_->call(wanted, "InitiateMultipartUploadResult", answer);
    };
    co_await service_->web().retry(context_, attempt);
    upload_ = answer.document.document_element().child_value("UploadId");
    if (upload_.empty()) {
      throw io_error(context_ + " (the server gives no UploadId)",
                     std::make_error_code(std::errc::protocol_error));
    }
  }

  task<void> upload_parts() {
    if (etags_.size() + parts_.size() > most_parts) {
      throw io_error(
          fmt::format(
              "{} (an object has at most {} parts; write shards, or raise the option part_bytes)",
              context_, most_parts),
          std::make_error_code(std::errc::file_too_large));
    }
    if (upload_.empty()) {
      co_await begin_upload();
    }
    std::vector<task<void>> uploads;
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      etags_.emplace_back();
      uploads.push_back(upload_part(bytes_of_part(index), etags_.size()));
    }
    co_await levada::all(std::move(uploads));
    parts_.clear();
  }

  task<void> upload_part(std::span<const std::byte> bytes, std::size_t number) {
    s3_request wanted = request_to("PUT");
    wanted.query["partNumber"] = std::to_string(number);
    wanted.body = bytes;
    s3_answer answer;
    const std::function<task<void>()> attempt = [&] {
      return service_->call(wanted, nullptr, answer);
    };
    co_await service_->web().retry(context_, attempt);
    etags_[number - 1] = answer.etag;
  }

  [[nodiscard]] std::string list_of_parts() const {
    pugi::xml_document document;
    pugi::xml_node list = document.append_child("CompleteMultipartUpload");
    for (unsigned number = 0; const std::string& etag : etags_) {
      pugi::xml_node part = list.append_child("Part");
      part.append_child("PartNumber").text() = ++number;
      part.append_child("ETag").text() = etag.c_str();
    }
    std::ostringstream text;
    document.save(text, "", pugi::format_raw);
    return std::move(text).str();
  }

  task<void> try_to_publish(s3_request wanted) {
    if (is_conditional_) {
      wanted.headers.emplace_back("If-None-Match: *");
    }
    request_failure refusal;
    try {
      s3_answer answer;
      co_await service_->call(wanted, upload_.empty() ? nullptr : "CompleteMultipartUploadResult",
                              answer);
      co_return;
    } catch (request_failure& failure) {
      if (is_conditional_ && (failure.status == 501 || failure.s3_code == "NotImplemented")) {
        is_conditional_ = false;
        failure.is_temporary = true;
      }
      refusal = failure;
    }
    const bool is_taken = refusal.status == 412 || refusal.s3_code == "PreconditionFailed";
    if (is_taken || refusal.s3_code == "NoSuchUpload") {
      const bool is_published = co_await has_own_mark();
      if (is_published) {
        co_return;
      }
    }
    if (is_taken) {
      refuse_taken_name(path_);
    }
    throw std::move(refusal);
  }

  task<bool> has_own_mark() {
    const std::shared_ptr<object_address> address = service_->object(path_);
    const std::vector<std::string> no_headers;
    try {
      const reply answer = co_await address->get(no_headers);
      co_return answer->header(mark_header) == mark_;
    } catch (const request_failure& failure) {
      if (failure.is_temporary) {
        throw;
      }
    }
    co_return false;
  }

  std::shared_ptr<s3_service> service_;
  std::string path_;
  std::string context_;
  sink_options options_;
  std::size_t part_bytes_;
  std::string mark_ = new_mark();

  std::vector<buffer> parts_;  // Those that are not yet sent.
  std::size_t last_size_ = 0;
  std::string upload_;  // Its ID, from the first parts until it is complete.
  std::vector<std::string> etags_;
  bool is_conditional_ = false;
};

}  // namespace

task<std::unique_ptr<byte_sink>> create_on_s3(std::shared_ptr<s3_service> service, std::string path,
                                              sink_options options, std::size_t part_bytes) {
  if (options.overwrite) {
    static_cast<void>(service->object(path));  // It checks the path.
  } else {
    co_await require_free_key(*service, path);
  }
  co_return std::make_unique<s3_sink>(std::move(service), std::move(path), options, part_bytes);
}

}  // namespace levada::detail::remote
