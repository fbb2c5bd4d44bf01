#include "remote/object_server.hpp"

#include <cinttypes>
#include <cstdio>

#include <fmt/format.h>

namespace levada::test::remote {

http_reply s3_error(int status, const std::string& code, const std::string& more) {
  return {status,
          fmt::format("<?xml version=\"1.0\"?>\n<Error><Code>{}</Code>{}</Error>", code, more)};
}

object_server::object_server(server_manners manners)
    : manners_(manners),
      server_(
          [this](const http_request& request) {
            const std::lock_guard lock(mutex_);
            requests_.push_back(request);
            requests_.back().body.resize(std::min<std::size_t>(request.body.size(), 1000));
            const auto usual = [&] { return answer(request); };
            return meddler_ ? meddler_(requests_.size() - 1, request, usual) : usual();
          },
          manners.speed) {}

void object_server::put(const std::string& key, std::string bytes) {
  const std::lock_guard lock(mutex_);
  objects_[key] = {std::make_shared<std::string>(std::move(bytes)),
                   fmt::format("\"{}\"", ++serial_), ""};
}

std::optional<std::string> object_server::get(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  return objects_.contains(key) ? std::optional(*objects_.at(key).bytes) : std::nullopt;
}

void object_server::erase(const std::string& key) {
  const std::lock_guard lock(mutex_);
  objects_.erase(key);
}

void object_server::meddle(meddler added) {
  const std::lock_guard lock(mutex_);
  meddler_ = std::move(added);
  requests_.clear();
  bytes_served_ = 0;
}

std::vector<http_request> object_server::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

std::uint64_t object_server::bytes_served() const {
  const std::lock_guard lock(mutex_);
  return bytes_served_;
}

std::size_t object_server::open_uploads() const {
  const std::lock_guard lock(mutex_);
  return uploads_.size();
}

http_reply object_server::answer(const http_request& request) {
  if (!request.path.starts_with("/b/")) {
    return s3_error(404, "NoSuchBucket");
  }
  const std::string key = request.path.substr(3);
  const std::string mark = request.header("x-amz-meta-levada-write");
  if (request.query.contains("list-type")) {
    return listing(request);
  }
  if (request.query.contains("uploads")) {
    const std::string id = fmt::format("up/{}+=", ++serial_);
    uploads_[id] = {mark};
    return {200, "<InitiateMultipartUploadResult><UploadId>" + id +
                     "</UploadId></InitiateMultipartUploadResult>"};
  }
  if (request.query.contains("uploadId")) {
    return continue_upload(request, key);
  }
  return request.method == "PUT" ? publish(request, key, request.body, mark)
                                 : content(request, key);
}

/// A page has two keys. They are encoded as AWS does it, with "+" for a space.
http_reply object_server::listing(const http_request& request) const {
  const std::string& prefix = request.query.at("prefix");
  const bool continues = request.query.contains("continuation-token");
  auto next = objects_.lower_bound(prefix);
  std::advance(next, continues ? std::stoi(request.query.at("continuation-token")) : 0);
  const auto is_listed = [&] { return next != objects_.end() && next->first.starts_with(prefix); };
  std::string text = "<ListBucketResult xmlns=\"urn:s3\"><EncodingType>url</EncodingType>";
  for (int count = 0; count < 2 && is_listed(); ++count, ++next) {
    text += "<Contents><Key>";
    for (const char each : next->first) {
      text += each == ' ' ? "+" : fmt::format("%{:02X}", static_cast<unsigned char>(each));
    }
    text += fmt::format("</Key><Size>{}</Size></Contents>", next->second.bytes->size());
  }
  return {200, text + fmt::format("<IsTruncated>{}</IsTruncated><NextContinuationToken>{} "
                                  "/+=&amp;</NextContinuationToken></ListBucketResult>",
                                  is_listed(), std::distance(objects_.lower_bound(prefix), next))};
}

http_reply object_server::content(const http_request& request, const std::string& key) {
  if (!objects_.contains(key)) {
    return s3_error(404, "NoSuchKey");
  }
  const object& found = objects_.at(key);
  http_reply reply{
      .has_length = manners_.has_length, .owner = found.bytes, .shared_body = *found.bytes};
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  if (manners_.has_ranges && std::sscanf(request.header("range").c_str(),
                                         "bytes=%" SCNu64 "-%" SCNu64, &first, &last) == 2) {
    if (first >= found.bytes->size()) {
      return s3_error(416, "InvalidRange");
    }
    reply.status = 206;
    reply.shared_body = reply.shared_body.substr(first, last + 1 - first);
    reply.headers.push_back(fmt::format("Content-Range: bytes {}-{}/{}", first,
                                        first + reply.shared_body.size() - 1, found.bytes->size()));
  }
  if (manners_.has_tag) {
    reply.headers.push_back("ETag: " + found.tag);
  }
  reply.headers.push_back("x-amz-meta-levada-write: " + found.mark);
  bytes_served_ += reply.shared_body.size();
  return reply;
}

http_reply object_server::continue_upload(const http_request& request, const std::string& key) {
  const auto found = uploads_.find(request.query.at("uploadId"));
  if (found == uploads_.end()) {
    return s3_error(404, "NoSuchUpload");
  }
  if (request.method == "PUT") {
    const std::string& number = request.query.at("partNumber");
    found->second.parts[std::stoi(number)] = request.body;
    return {.headers = {"ETag: part" + number}};
  }
  http_reply reply{204};
  if (request.method == "POST") {
    std::string bytes;
    for (const auto& [number, part] : found->second.parts) {
      if (request.body.find(fmt::format("<PartNumber>{0}</PartNumber><ETag>part{0}<", number)) ==
          std::string::npos) {
        return s3_error(400, "InvalidPart");
      }
      bytes += part;
    }
    reply = publish(request, key, std::move(bytes), found->second.mark);
    reply.body = reply.status == 200 ? "  \n<CompleteMultipartUploadResult/>" : reply.body;
  }
  if (reply.status < 300) {
    uploads_.erase(found);
  }
  return reply;
}

http_reply object_server::publish(const http_request& request, const std::string& key,
                                  std::string bytes, std::string mark) {
  if (request.header("if-none-match") == "*" && objects_.contains(key)) {
    return s3_error(412, "PreconditionFailed");
  }
  put(key, std::move(bytes));
  objects_[key].mark = std::move(mark);
  return {};
}

}  // namespace levada::test::remote
