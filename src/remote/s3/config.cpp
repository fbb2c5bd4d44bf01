#include "remote/s3/config.hpp"

#include <algorithm>
#include <fstream>

#include <arpa/inet.h>
#include <unistd.h>

#include <fmt/format.h>

#include <levada/base/error.hpp>

#include "remote/spelling.hpp"

namespace levada::detail::remote {
namespace {

std::string first_given(std::initializer_list<std::string> choices) {
  const auto* const found = std::ranges::find_if_not(choices, &std::string::empty);
  return found != choices.end() ? *found : std::string();
}

std::string without_last_slashes(const std::string& url) {
  return url.substr(0, url.find_last_not_of('/') + 1);
}

std::string_view domain_of(std::string_view region) noexcept {
  return region.starts_with("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

/// This machine, or the agent of ECS or EKS.
bool is_near(const std::string& host) noexcept {
  in_addr address{};
  const bool is_loopback =
      ::inet_pton(AF_INET, host.c_str(), &address) == 1 && host.starts_with("127.");
  return is_loopback || host == "localhost" || host == "[::1]" || host == "169.254.170.2" ||
         host == "169.254.170.23" || host == "[fd00:ec2::23]";
}

}  // namespace

bool is_plain_label(std::string_view text) noexcept {
  return !text.empty() && text.size() < 64 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == text.npos;
}

aws_config::aws_config(const remote_options& options) {
  const auto keep = [this](const char* name, std::string_view value) {
    options_.values[name] = value;
  };
  keep("endpoint", options.endpoint);
  keep("region", options.region);
  keep("profile", options.profile);
  keep("access_key", options.access_key);
  keep("secret_key", options.secret_key);
  keep("session_token", options.session_token);
  keep("anonymous", options.anonymous ? "yes" : "");
  keep("style", !options.path_style ? "" : *options.path_style ? "path" : "virtual");
  if (options.access_key.empty() != options.secret_key.empty()) {
    throw usage_error("the options access_key and secret_key go together");
  }
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view line = *each;
    if (const std::size_t sign = line.find('=');
        line.starts_with("AWS_") || line.starts_with("HOME=")) {
      environment_.values.emplace(line.substr(0, sign), trimmed(line.substr(sign + 1)));
    }
  }
}

/// An indented line under a name without a value is kept as "OUTER.INNER".
void aws_config::read_file(const std::string& path, std::string_view prefix) {
  std::ifstream file(path.starts_with("~/") ? environment_["HOME"] + path.substr(1) : path);
  named_values* section = nullptr;
  std::string outer;
  for (std::string line; std::getline(file, line);) {
    std::string_view text = line;
    text = trimmed(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    const std::size_t sign = text.find('=');
    if (text.starts_with('[')) {
      const std::string name(trimmed(text.substr(1, text.find(']') - 1)));
      section = &sections_[name == "default" ? "profile default" : std::string(prefix) + name];
      outer.clear();
    } else if (section != nullptr && sign != text.npos && !text.starts_with('#') &&
               !text.starts_with(';')) {
      const std::string name = in_lower_case(trimmed(text.substr(0, sign)));
      const std::string_view value = trimmed(text.substr(sign + 1));
      if (outer.empty() || (line.front() != ' ' && line.front() != '\t')) {
        outer = value.empty() ? name + '.' : "";
        section->values[name] = value;
      } else {
        section->values[outer + name] = value;
      }
    }
  }
}

void aws_config::load() {
  sections_.clear();
  read_file(first_given({environment_["AWS_CONFIG_FILE"], "~/.aws/config"}), "");
  read_file(first_given({environment_["AWS_SHARED_CREDENTIALS_FILE"], "~/.aws/credentials"}),
            "profile ");
  if (!is_plain_label(region())) {
    throw usage_error(
        fmt::format("an AWS region must be such as eu-west-1, but is {:?}", region()));
  }
}

std::string aws_config::profile_name() const {
  return first_given({options_["profile"], environment_["AWS_PROFILE"], "default"});
}

named_values aws_config::profile(const std::string& name) const {
  const auto found = sections_.find("profile " + name);
  if (found == sections_.end() && name != "default") {
    throw usage_error(fmt::format(
        "the AWS profile {:?} is in neither the config file nor the credentials file", name));
  }
  return found != sections_.end() ? found->second : named_values();
}

std::string aws_config::region() const {
  return first_given({options_["region"], environment_["AWS_REGION"],
                      environment_["AWS_DEFAULT_REGION"], profile(profile_name())["region"],
                      "us-east-1"});
}

std::string aws_config::endpoint(const std::string& service) const {
  const named_values own = profile(profile_name());
  const auto services = sections_.find("services " + own["services"]);
  const bool is_s3 = service == "s3";
  const std::string url =
      first_given({is_s3 ? options_["endpoint"] : "",
                   environment_[is_s3 ? "AWS_ENDPOINT_URL_S3" : "AWS_ENDPOINT_URL_STS"],
                   environment_["AWS_ENDPOINT_URL"],
                   services != sections_.end() ? services->second[service + ".endpoint_url"] : "",
                   own["endpoint_url"]});
  const url_parts parts(url);
  if (!url.empty() && ((parts.scheme != "http" && parts.scheme != "https") || parts.has_user ||
                       url.find_first_of("?#") != url.npos)) {
    throw usage_error(
        "an endpoint must be a URL such as http://localhost:9000, without a user or a query");
  }
  return without_last_slashes(url);
}

std::string aws_config::bucket_url(const std::string& bucket, const std::string& region) const {
  const std::string own = endpoint("s3");
  std::string url = own.empty() ? fmt::format("https://s3.{}.{}", region, domain_of(region)) : own;
  const std::string style =
      first_given({options_["style"], profile(profile_name())["s3.addressing_style"]});
  // No certificate covers a bucket with a dot in its name.
  const bool in_host =
      style == "virtual" || (style != "path" && own.empty() && is_plain_label(bucket));
  return in_host ? url.insert(url.find("//") + 2, bucket + '.') : url + '/' + bucket;
}

std::string aws_config::sts_url() const {
  return first_given(
             {endpoint("sts"), fmt::format("https://sts.{}.{}", region(), domain_of(region()))}) +
         '/';
}

std::string aws_config::instance_url() const {
  const bool is_ipv6 =
      in_lower_case(environment_["AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"]) == "ipv6";
  return without_last_slashes(
      first_given({environment_["AWS_EC2_METADATA_SERVICE_ENDPOINT"],
                   profile(profile_name())["ec2_metadata_service_endpoint"],
                   is_ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254"}));
}

std::string aws_config::container_url() const {
  const std::string relative = environment_["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"];
  std::string url = relative.empty() ? environment_["AWS_CONTAINER_CREDENTIALS_FULL_URI"]
                                     : "http://169.254.170.2" + relative;
  if (const url_parts parts(url); !url.empty() && parts.scheme != "https" && !is_near(parts.host)) {
    throw usage_error("the URL of a container's credentials must be https, or on this machine");
  }
  return url;
}

}  // namespace levada::detail::remote
