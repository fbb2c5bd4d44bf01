#include "remote/s3/service.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "remote/spelling.hpp"

namespace levada::detail::remote {
namespace {

constexpr std::size_t longest_answer = std::size_t{16} << 20U;
constexpr std::uint64_t most_pages = 100'000;

constexpr std::array<std::string_view, 5> stale_codes{
    "ExpiredToken", "TokenRefreshRequired", "InvalidToken", "InvalidTokenId", "InvalidAccessKeyId"};

std::string advice_on(const request_failure& failure, const credentials& keys) {
  if (failure.s3_code == "RequestTimeTooSkewed") {
    return "; check this machine's clock";
  }
  if (failure.code == std::errc::no_such_file_or_directory) {
    return failure.s3_code == "NoSuchBucket" ? "; check the bucket's name and the endpoint"
                                             : "; check the key";
  }
  if (failure.code != std::errc::permission_denied &&
      std::ranges::count(stale_codes, failure.s3_code) == 0) {
    return "";
  }
  return keys.source.empty()
             ? "; no credentials were found, so set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
               "or AWS_PROFILE"
             : fmt::format(
                   "; check the name, and that the credentials from {} are valid and allow this",
                   keys.source);
}

}  // namespace

s3_path::s3_path(const std::string& path) {
  const std::size_t start = std::string_view("s3://").size();
  const std::size_t slash = std::min(path.find('/', start), path.size());
  bucket = path.substr(start, slash - start);
  key = path.substr(std::min(slash + 1, path.size()));
  if (bucket.empty() || bucket != escaped(bucket) || bucket.starts_with('.')) {
    // What comes before an "@" may be a secret.
    throw usage_error(fmt::format("{}: a bucket's name must be letters, digits, dots and hyphens",
                                  bucket.find_first_of(":@") == bucket.npos ? path : "s3://..."));
  }
}

class s3_service::address final : public object_address {
 public:
  address(std::shared_ptr<s3_service> service, const std::string& path)
      : object_address(service->web_, path), service_(std::move(service)), path_(path) {
    if (path_.is_folder()) {
      throw usage_error(path + ": the path must name an object");
    }
  }

  task<reply> get(std::vector<std::string> headers) override {
    const s3_request wanted{.path = path_, .headers = std::move(headers)};
    request sent;
    reply answer = co_await service_->send(wanted, sent);
    co_return answer;
  }

  /// S3's tags follow the content, so they tell a bucket from its namesake at another endpoint.
  [[nodiscard]] std::string full_address() const override { return name; }

 private:
  std::shared_ptr<s3_service> service_;
  s3_path path_;
};

std::shared_ptr<object_address> s3_service::object(const std::string& path) {
  return std::make_shared<address>(shared_from_this(), path);
}

std::string s3_service::region_of(const std::string& bucket, const aws_config& config,
                                  const std::string& learned) {
  const std::lock_guard lock(mutex_);
  std::string& region = regions_[bucket];
  region = !learned.empty() ? learned : region.empty() ? config.region() : region;
  return region;
}

request s3_service::request_of(const s3_request& wanted, const aws_session& session,
                               const std::string& region) const {
  std::string url =
      session.config.bucket_url(wanted.path.bucket, region) + '/' + escaped(wanted.path.key, "/");
  for (char mark = '?'; const auto& [name, value] : wanted.query) {
    url += fmt::format("{}{}={}", std::exchange(mark, '&'), name, escaped(value));
  }
  request made = web_->request_for(std::move(url));
  made.method = wanted.method;
  made.headers = wanted.headers;
  made.body = wanted.body;
  if (wanted.patience_seconds != automatic) {
    made.patience =
        std::min<duration>(made.patience, std::chrono::seconds(wanted.patience_seconds.value()));
  }
  session.keys.sign(made, region, "s3");
  return made;
}

task<reply> s3_service::send(const s3_request& wanted, request& sent) {
  std::shared_ptr<const aws_session> session = co_await sessions_.current();
  std::string learned;
  for (bool has_renewed = false;;) {
    const std::string region = region_of(wanted.path.bucket, session->config, learned);
    sent = request_of(wanted, *session, region);
    reply answer = co_await web_->send(sent);
    if (const std::string_view named = answer->header("x-amz-bucket-region");
        named.empty() || named == region) {
      answer = co_await web_->follow(sent, std::move(answer));
    }
    if (answer->status() < 300) {
      co_return answer;
    }
    request_failure failure = co_await failure_in(*answer, sent);
    if (failure.status <= 400 && learned.empty() && failure.s3_region != region &&
        is_plain_label(failure.s3_region)) {
      learned = failure.s3_region;
      continue;
    }
    const bool lacks_keys = failure.status == 403 && session->keys.source.empty();
    if (!has_renewed && (lacks_keys || std::ranges::count(stale_codes, failure.s3_code) != 0)) {
      has_renewed = true;
      const std::shared_ptr<const aws_session> old = session;
      session = co_await sessions_.current(old.get());
      if (session->keys.access_key != old->keys.access_key ||
          session->keys.token != old->keys.token) {
        web_->count_retry();
        continue;
      }
    }
    failure.words += advice_on(failure, session->keys);
    if (failure.s3_code == "NoSuchBucket") {
      failure.code = std::errc::no_such_device_or_address;  // So that it is no missing key.
    }
    throw std::move(failure);
  }
}

task<void> s3_service::call(const s3_request& wanted, const char* root, s3_answer& answer) {
  const turnstile::turn turn = co_await connection_pool::of_process().wait_for_turn();
  request sent;
  const reply got = co_await send(wanted, sent);
  const std::string text = co_await got->text(longest_answer);
  if (text.size() > longest_answer) {
    throw request_failure{.words =
                              fmt::format("a reply must have at most {} bytes", longest_answer)};
  }
  // Spaces may come first, to keep the connection alive.
  const std::string_view body = trimmed(text);
  const bool is_whole = answer.document.load_buffer(body.data(), body.size());
  if (!answer.document.child("Error").empty()) {
    throw failure_in(*got, sent, std::string(body));
  }
  if (root != nullptr && (!is_whole || answer.document.child(root).empty())) {
    throw request_failure{.words = "the reply is cut short, or is not S3's",
                          .is_temporary = !is_whole};
  }
  answer.etag = got->header("etag");
}

/// A page is named by its number, a space and S3's token.
task<file_page> s3_service::list(std::string prefix, std::string page) {
  s3_request wanted{.path = s3_path(prefix)};
  const std::string folder = "s3://" + wanted.path.bucket + '/';
  if (!prefix.starts_with(folder)) {
    throw usage_error(prefix + ": a bucket's name must be whole, and no pattern");
  }
  wanted.query["list-type"] = "2";
  wanted.query["encoding-type"] = "url";  // XML cannot hold every key.
  wanted.query["prefix"] = std::exchange(wanted.path.key, {});
  const std::size_t space = page.find(' ');
  const std::uint64_t number = whole_number(page.substr(0, space)).value_or(0) + 1;
  const std::string token = page.substr(space + 1);
  if (!token.empty()) {
    wanted.query["continuation-token"] = token;
  }
  s3_answer answer;
  const std::function<task<void>()> attempt = [&] {
    return call(wanted, "ListBucketResult", answer);
  };
  const std::string context = prefix + ": cannot list";
  co_await web_->retry(context, attempt);

  const pugi::xml_node result = answer.document.child("ListBucketResult");
  const bool is_encoded = std::string_view(result.child_value("EncodingType")) == "url";
  file_page found;
  for (const pugi::xml_node each : result.children("Contents")) {
    const std::string key =
        is_encoded ? unescaped(each.child_value("Key")) : each.child_value("Key");
    if (!key.empty() && !key.ends_with('/')) {  // Consoles make such objects to show a folder.
      found.files.push_back({folder + key, each.child("Size").text().as_ullong()});
    }
  }
  if (result.child("IsTruncated").text().as_bool()) {
    const std::string next = result.child_value("NextContinuationToken");
    if (next.empty() || next == token || number == most_pages) {
      throw io_error(fmt::format("{} (the server does not come to an end, within {} pages)",
                                 context, most_pages),
                     std::make_error_code(std::errc::protocol_error));
    }
    found.next = fmt::format("{} {}", number, next);
  }
  co_return found;
}

}  // namespace levada::detail::remote
