#include "remote/s3/credentials.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <fstream>
#include <pugixml.hpp>

#include <boost/json/parse.hpp>
#include <fmt/format.h>

#include <levada/async/offload.hpp>
#include <levada/base/error.hpp>

#include "remote/s3/credential_process.hpp"
#include "remote/spelling.hpp"

namespace levada::detail::remote {
namespace {

using wall_clock = credentials::clock;

constexpr std::size_t longest_credentials = std::size_t{1} << 20U;
constexpr int most_chained_roles = 8;
constexpr std::chrono::minutes renewal_lead{5};

/// Off EC2, nothing answers at the address of its metadata.
constexpr std::chrono::seconds instance_patience{1};

/// From ISO 8601. The end of time if it is empty.
wall_clock::time_point expiry_in(const std::string& text) {
  if (text.empty()) {
    return wall_clock::time_point::max();
  }
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) {
    throw request_failure{.words = "the time at which they expire is not in ISO 8601"};
  }
  ::strptime(rest + std::strspn(rest, ".0123456789"), "%z", &parts);
  const long offset = parts.tm_gmtoff;
  parts.tm_year = std::min(parts.tm_year, 300);  // The clock ends in 2262.
  return wall_clock::from_time_t(::timegm(&parts) - offset);
}

/// `member` gives a part of a reply by its name.
credentials credentials_from(const std::function<std::string(const char*)>& member) {
  credentials found{
      .access_key = member("AccessKeyId"),
      .secret_key = member("SecretAccessKey"),
      .token = member("SessionToken").empty() ? member("Token") : member("SessionToken"),
      .expiry = expiry_in(member("Expiration"))};
  if (found.access_key.empty() || found.secret_key.empty()) {
    throw request_failure{.words = "the answer has no AccessKeyId and SecretAccessKey"};
  }
  return found;
}

credentials credentials_in_json(const std::string& text) {
  boost::system::error_code ignored;
  const boost::json::value document = boost::json::parse(text, ignored);
  return credentials_from([&](const char* name) {
    const auto* const value =
        document.is_object() ? document.get_object().if_contains(name) : nullptr;
    return value != nullptr && value->is_string() ? std::string(value->get_string()) : "";
  });
}

task<std::string> token_in_file(std::string path) {
  const auto read = [&] {
    std::string text;
    std::ifstream file(path);
    if (!std::getline(file, text, '\0') || !fits_header(trimmed(text))) {
      throw request_failure{.words = path + " must have a token on one line",
                            .code = std::errc::permission_denied};
    }
    return std::string(trimmed(text));
  };
  co_return co_await levada::offload(read);
}

/// One look through the chain.
class credential_search {
 public:
  credential_search(client& web, const aws_config& config) noexcept : web_(web), config_(config) {}

  /// `had_instance` says that the instance has answered before, so that its silence is a failure.
  task<credentials> find(bool had_instance) {
    try {
      credentials found = co_await first_in_chain(had_instance);
      if (found.access_key.empty() != found.secret_key.empty() ||
          !fits_header(found.access_key + found.token)) {
        throw request_failure{.words = "they must be a key and its secret, each on one line"};
      }
      found.source = source_;
      co_return found;
    } catch (const request_failure& failure) {
      const bool stays_same =
          !failure.is_temporary && failure.code != std::errc::too_many_files_open;
      throw request_failure{
          .words = fmt::format("no credentials from {}: {}", source_, failure.words),
          .code = stays_same ? std::errc::operation_not_permitted : failure.code,
          .is_temporary = failure.is_temporary,
          .found_no_server = failure.found_no_server};
    }
  }

  static constexpr std::string_view instance_source = "the instance's role";

 private:
  task<credentials> first_in_chain(bool had_instance) {
    const named_values& options = config_.options();
    const named_values& environment = config_.environment();
    if (!options["anonymous"].empty()) {
      source_ = "the option anonymous";
      co_return credentials();
    }
    if (!options["access_key"].empty()) {
      source_ = "the options";
      co_return credentials{
          {}, options["access_key"], options["secret_key"], options["session_token"]};
    }
    if (options["profile"].empty() && !environment["AWS_ACCESS_KEY_ID"].empty()) {
      co_return from_environment();
    }
    if (options["profile"].empty() && !environment["AWS_WEB_IDENTITY_TOKEN_FILE"].empty()) {
      source_ = "the web identity";
      named_values role;
      role.values["role_arn"] = environment["AWS_ROLE_ARN"];
      role.values["role_session_name"] = environment["AWS_ROLE_SESSION_NAME"];
      role.values["web_identity_token_file"] = environment["AWS_WEB_IDENTITY_TOKEN_FILE"];
      co_return co_await assume_role(role, nullptr);
    }
    const std::string profile = config_.profile_name();
    credentials found = co_await from_profile(profile, 0);
    if (found.access_key.empty() && !config_.container_url().empty()) {
      found = co_await from_container();
    }
    if (found.access_key.empty()) {
      found = co_await from_instance(had_instance);
    }
    co_return found;
  }

  credentials from_environment() {
    source_ = "the environment";
    const named_values& environment = config_.environment();
    return {{},
            environment["AWS_ACCESS_KEY_ID"],
            environment["AWS_SECRET_ACCESS_KEY"],
            environment["AWS_SESSION_TOKEN"]};
  }

  /// Without a key if the profile has no way to get one.
  task<credentials> from_profile(std::string name, int depth) {
    const named_values profile = config_.profile(name);
    const std::string own_source = fmt::format("the profile {:?}", name);
    source_ = own_source;
    credentials found{{},
                      profile["aws_access_key_id"],
                      profile["aws_secret_access_key"],
                      profile["aws_session_token"]};
    const std::string base = profile["source_profile"];
    const std::string outer = profile["credential_source"];
    if (depth > most_chained_roles) {
      throw request_failure{.words = "its source_profile leads in a circle"};
    }
    if (!profile["role_arn"].empty() && (depth == 0 || found.access_key.empty())) {
      if (!base.empty()) {
        found = co_await from_profile(base, depth + 1);
      } else if (outer == "Environment") {
        found = from_environment();
      } else if (outer == "EcsContainer") {
        found = co_await from_container();
      } else if (outer == "Ec2InstanceMetadata") {
        found = co_await from_instance(true);
      }
      source_ = own_source;
      const credentials* const caller =
          profile["web_identity_token_file"].empty() ? &found : nullptr;
      co_return co_await assume_role(profile, caller);
    }
    if (const std::string command = profile["credential_process"];
        found.access_key.empty() && !command.empty()) {
      source_ = "the credential_process of " + own_source;
      const std::string output = co_await output_of_command(command);
      co_return credentials_in_json(output);
    }
    if (found.access_key.empty() && !(profile["sso_session"] + profile["sso_start_url"]).empty()) {
      throw request_failure{.words =
                                "Levada does not sign in through SSO; use another profile whose "
                                "credential_process is "
                                "\"aws configure export-credentials --profile NAME\""};
    }
    co_return found;
  }

  /// With the keys of `caller`, or else with the role's web identity.
  task<credentials> assume_role(const named_values& role, const credentials* caller) {
    const std::string session = role["role_session_name"];
    std::string form =
        fmt::format("Action=AssumeRole{}&Version=2011-06-15&RoleArn={}&RoleSessionName={}",
                    caller == nullptr ? "WithWebIdentity" : "", escaped(role["role_arn"]),
                    session.empty() ? "levada" : escaped(session));
    form += role["external_id"].empty() ? "" : "&ExternalId=" + escaped(role["external_id"]);
    request wanted = request_to(config_.sts_url(), "POST");
    wanted.avoids_proxy = false;
    wanted.headers.emplace_back("Content-Type: application/x-www-form-urlencoded");
    if (caller == nullptr) {
      const std::string path = role["web_identity_token_file"];
      const std::string token = co_await token_in_file(path);
      form += "&WebIdentityToken=" + escaped(token);
      wanted.secret_in_body = token;
    }
    wanted.body = std::as_bytes(std::span(form));
    if (caller != nullptr) {
      caller->sign(wanted, config_.region(), "sts");
    }
    const std::string text = co_await answer_to(wanted);
    pugi::xml_document document;
    document.load_buffer(text.data(), text.size());
    const pugi::xml_node found = document.select_node("/*/*/Credentials").node();
    co_return credentials_from([&](const char* name) { return found.child_value(name); });
  }

  task<credentials> from_container() {
    source_ = "the container's role";
    request wanted = request_to(config_.container_url(), "GET");
    std::string token = config_.environment()["AWS_CONTAINER_AUTHORIZATION_TOKEN"];
    if (const std::string path = config_.environment()["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"];
        !path.empty()) {
      token = co_await token_in_file(path);
    }
    if (wanted.url.empty() || !fits_header(token)) {
      throw request_failure{.words = "it must have a URL, and a token on one line"};
    }
    if (!token.empty()) {
      wanted.private_headers.push_back("Authorization: " + token);
    }
    const std::string text = co_await answer_to(wanted);
    co_return credentials_in_json(text);
  }

  /// Without a key if this is no instance, or one without a role.
  task<credentials> from_instance(bool must_answer) {
    source_.clear();
    if (in_lower_case(config_.environment()["AWS_EC2_METADATA_DISABLED"]) == "true") {
      co_return credentials();
    }
    source_ = instance_source;
    request opening = request_to(config_.instance_url() + "/latest/api/token", "PUT");
    opening.headers.emplace_back("X-aws-ec2-metadata-token-ttl-seconds: 300");
    opening.patience =
        must_answer ? opening.patience : std::min<duration>(opening.patience, instance_patience);
    request wanted =
        request_to(config_.instance_url() + "/latest/meta-data/iam/security-credentials/", "GET");
    try {
      const std::string token = co_await answer_to(opening);
      wanted.private_headers.push_back("X-aws-ec2-metadata-token: " +
                                       escaped(trimmed(token), "+/="));
      const std::string role = co_await answer_to(wanted);
      wanted.url += escaped(trimmed(role), "+=,@");
    } catch (const request_failure& failure) {
      if (must_answer || (failure.is_temporary && failure.status != 0)) {
        throw;
      }
      source_.clear();
      co_return credentials();
    }
    const std::string text = co_await answer_to(wanted);
    co_return credentials_in_json(text);
  }

  [[nodiscard]] request request_to(std::string url, const char* method) const {
    request wanted = web_.request_for(std::move(url));
    wanted.method = method;
    wanted.private_headers.clear();  // The user's are for the data.
    wanted.avoids_proxy = true;
    return wanted;
  }

  static task<std::string> answer_to(const request& wanted) {
    transfer answer(wanted);
    co_await answer.await_headers();
    if (answer.status() != 200) {
      request_failure failure = co_await failure_in(answer, wanted);
      throw std::move(failure);
    }
    co_return co_await answer.text(longest_credentials);
  }

  client& web_;
  const aws_config& config_;
  std::string source_;  // Where it is looking.
};

}  // namespace

void credentials::sign(request& wanted, std::string region, std::string service) const {
  if (access_key.empty()) {
    return;
  }
  wanted.signature = signing{std::move(region), std::move(service), access_key, secret_key};
  // S3 requires this, and then checks the body against it.
  wanted.headers.push_back("x-amz-content-sha256: " + sha256_of(wanted.body));
  if (!token.empty()) {
    wanted.private_headers.push_back("x-amz-security-token: " + token);
  }
}

task<std::shared_ptr<const aws_session>> session_keeper::current(const aws_session* refused) {
  const async_mutex::guard held = co_await renewing_.lock();
  const bool is_usable = session_ && session_.get() != refused;
  if (is_usable && wall_clock::now() < renewal_) {
    co_return session_;
  }
  const auto fresh = std::make_shared<aws_session>(aws_session{config_, {}});
  const auto load = [&fresh] { fresh->config.load(); };
  co_await levada::offload(load);
  try {
    credential_search search(*web_, fresh->config);
    const bool had_instance =
        session_ && session_->keys.source == credential_search::instance_source;
    fresh->keys = co_await search.find(had_instance);
    session_ = fresh;
  } catch (const request_failure&) {
    if (!is_usable || wall_clock::now() >= session_->keys.expiry) {
      throw;  // Until then the old ones serve.
    }
  }
  // A source may go on giving the same ones, so it is asked at most when half the rest has passed.
  const wall_clock::time_point now = wall_clock::now();
  const wall_clock::duration left = std::max(session_->keys.expiry, now) - now;
  renewal_ = now + (left - std::min<wall_clock::duration>(left / 2, renewal_lead));
  co_return session_;
}

}  // namespace levada::detail::remote
