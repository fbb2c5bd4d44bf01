// AWS's chain, against servers on loopback. Its default addresses are checked only as text.

#include <ctime>
#include <sstream>

#include <openssl/sha.h>

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "data/support.hpp"
#include "remote/remote_test.hpp"
#include "remote/s3/config.hpp"
#include "remote/signature.hpp"

namespace levada::test::remote {
namespace {

std::string in_json(const std::string& key, std::time_t seconds_left = 3600) {
  return fmt::format(
      R"({{"Version": 1, "AccessKeyId": "{}", "SecretAccessKey": "s", "Token": "t", "Expiration": "{:%FT%T}.25+01:00"}})",
      key, fmt::gmtime(std::time(nullptr) + 3600 + seconds_left));
}

http_reply role_for(const std::string& key) {
  return {200,
          "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>" + key +
              "</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>"
              "<Expiration>2200-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></"
              "AssumeRoleResponse>"};
}

/// "KEY REGION", or nothing if it is not signed.
std::string signer_of(const http_request& request) {
  std::istringstream parts(request.header("authorization"));
  std::array<std::string, 4> part;
  std::getline(parts, part[0], '=');
  for (std::string& each : std::span(part).subspan(1)) {
    std::getline(parts, each, '/');
  }
  return part[1].empty() ? "" : part[1] + ' ' + part[3];
}

struct with_agent : sealed {
  with_agent() { server.put("a", "a\n"); }

  /// Who signs a read, or its error.
  std::string signer(remote_options options = {}) {
    options.backoff = 1ms;
    const std::string text = text_at(paths("s3://b/a").on(remote_storage(options)));
    return text == "a\n" ? signer_of(server.requests().back()) : text;
  }

  object_server agent;
};

detail::remote::aws_config config_of(const remote_options& options = {}) {
  detail::remote::aws_config config(options);
  config.load();
  return config;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(aws_conventions, with_agent)

BOOST_AUTO_TEST_CASE(the_default_addresses_are_those_of_aws) {
  ::unsetenv("AWS_ENDPOINT_URL");
  BOOST_TEST(config_of().bucket_url("b-1", "eu-west-1") ==
             "https://b-1.s3.eu-west-1.amazonaws.com");
  BOOST_TEST(config_of().bucket_url("a.b", "cn-north-1") ==
             "https://s3.cn-north-1.amazonaws.com.cn/a.b");
  BOOST_TEST(config_of({.path_style = true}).bucket_url("b", "r") ==
             "https://s3.r.amazonaws.com/b");
  BOOST_TEST(config_of({.endpoint = "http://h:1/"}).bucket_url("b", "r") == "http://h:1/b");
  BOOST_TEST(config_of({.endpoint = "http://h:1", .path_style = false}).bucket_url("b", "r") ==
             "http://b.h:1");
  BOOST_TEST(config_of().sts_url() == "https://sts.us-east-1.amazonaws.com/");
  BOOST_TEST(config_of().instance_url() == "http://169.254.169.254");
  set("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1.example/c");
  CHECK_FAILS(usage_error, "must be https, or on this machine", config_of().container_url());
  set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/c");
  BOOST_TEST(config_of().container_url() == "http://169.254.170.2/v2/c");
  CHECK_FAILS(usage_error, "must be a URL",
              config_of({.endpoint = "localhost:9000"}).bucket_url("b", "r"));
  CHECK_FAILS(usage_error, "region must be", config_of({.region = "x/y"}));

  folder.write(
      "config",
      "[default]\nservices = own\ns3 =\n  addressing_style = virtual\nendpoint_url=http://all\n"
      "[services own]\ns3 =\n  endpoint_url = http://objects\n");
  BOOST_TEST(config_of().bucket_url("b", "r") == "http://b.objects");
  BOOST_TEST(config_of().sts_url() == "http://all/");
  set("AWS_ENDPOINT_URL_S3", "http://set");
  BOOST_TEST(config_of().bucket_url("b", "r") == "http://b.set");
}

BOOST_AUTO_TEST_CASE(each_source_comes_before_those_that_aws_puts_after_it) {
  agent.meddle([](auto, const http_request& request, auto) -> http_reply {
    const bool has_token = request.header("x-aws-ec2-metadata-token") == "im=";
    if (request.method == "PUT") {
      return {200, "im="};
    }
    if (request.path.starts_with("/latest/") && has_token) {
      return {200, request.path.ends_with("/security-credentials/worker") ? in_json("instance")
                                                                          : "worker\n"};
    }
    if (request.path == "/c" && request.header("authorization") == "pod") {
      return {200, in_json("container")};
    }
    return has(request.body, "RoleArn=arn%3Aa&") && request.body.ends_with("&WebIdentityToken=w%2B")
               ? role_for("web")
               : http_reply{401};
  });
  set("AWS_EC2_METADATA_SERVICE_ENDPOINT", agent.url() + '/');
  BOOST_TEST(signer() == "");
  BOOST_TEST(agent.requests().empty());
  set("AWS_EC2_METADATA_DISABLED", "false");
  BOOST_TEST(signer() == "instance us-east-1");
  BOOST_TEST(server.requests().back().header("x-amz-security-token") == "t");
  set("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.url() + "/c");
  check_says(signer(), "no credentials from the container's role: HTTP 401");
  set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", folder.write("pod", "pod\n"));
  BOOST_TEST(signer() == "container us-east-1");
  folder.write("config",
               fmt::format("[default]\ncredential_process = cat '{}'\n[profile two]\nregion=r-2\n",
                           folder.write("printed", in_json("process"))));
  BOOST_TEST(signer() == "process us-east-1");
  folder.write("credentials",
               "\xEF\xBB\xBF[default]\r\n# aws_access_key_id = old\r\nAWS_ACCESS_KEY_ID = "
               "one\r\naws_secret_access_key=s\r\n"
               "[two]\n  aws_access_key_id = two\n  aws_secret_access_key = s\n");
  BOOST_TEST(signer() == "one us-east-1");
  set("AWS_PROFILE", "two");
  BOOST_TEST(signer() == "two r-2");
  set("AWS_ENDPOINT_URL_STS", agent.url());
  set("AWS_ROLE_ARN", "arn:a");
  set("AWS_WEB_IDENTITY_TOKEN_FILE", folder.write("web", "w+\n"));
  set("AWS_REGION", "r-3");
  BOOST_TEST(signer() == "web r-3");
  set("AWS_ACCESS_KEY_ID", "set");
  check_says(signer(), "must be a key and its secret");
  set("AWS_SECRET_ACCESS_KEY", "s");
  BOOST_TEST(signer() == "set r-3");
  BOOST_TEST(signer({.profile = "default"}) == "one r-3");
  BOOST_TEST(signer({.region = "r-4", .access_key = "given", .secret_key = "s"}) == "given r-4");
  BOOST_TEST(signer({.anonymous = true}) == "");
  check_says(signer({.profile = "none"}), "the AWS profile \"none\" is in neither");
}

BOOST_AUTO_TEST_CASE(a_web_identity_is_tried_again_and_its_refusal_is_shown_without_it) {
  set("AWS_ENDPOINT_URL_STS", agent.url());
  set("AWS_WEB_IDENTITY_TOKEN_FILE", folder.write("web", "hush-hush-hush"));
  const auto refusal = [](const std::string& code, const std::string& words) {
    return http_reply{400, "<ErrorResponse><Error><Code>" + code + "</Code><Message>" + words +
                               "</Message></Error></ErrorResponse>"};
  };
  agent.meddle([&](std::size_t number, auto...) {
    return number == 0 ? refusal("InvalidIdentityToken", "") : role_for("web");
  });
  BOOST_TEST(signer() == "web us-east-1");
  agent.meddle(
      [&](auto...) { return refusal("AccessDenied", "No sts:AssumeRoleWithWebIdentity"); });
  check_says(signer(), "AccessDenied, No sts:AssumeRoleWithWebIdentity)");
  agent.meddle([&](auto, const http_request& request, auto) {
    return refusal("Bad", request.body.substr(request.body.rfind('=')));
  });
  check_says(signer(), "HTTP 400, Bad)");
}

BOOST_AUTO_TEST_CASE(a_profile_may_assume_a_role) {
  agent.meddle([](auto, const http_request& request, auto) {
    return signer_of(request) == "base us-east-1" && request.body.ends_with("&ExternalId=e")
               ? role_for("role")
               : http_reply{403};
  });
  set("AWS_ENDPOINT_URL_STS", agent.url());
  folder.write("config",
               "[default]\nrole_arn=a\nsource_profile=base\nexternal_id=e\n[profile "
               "base]\naws_access_key_id=base\naws_secret_access_key=s\n"
               "[profile loop]\nrole_arn=a\nsource_profile=loop\n[profile sso]\nsso_session=s\n"
               "[profile failing]\ncredential_process=echo hush; false\n[profile "
               "babbling]\ncredential_process=echo hush\n");
  BOOST_TEST(signer() == "role us-east-1");
  check_says(signer({.profile = "loop"}), "leads in a circle");
  check_says(signer({.profile = "sso"}), "aws configure export-credentials");
  check_says(signer({.profile = "failing"}),
             "the credential_process of the profile \"failing\": it has failed)");
  check_says(signer({.profile = "babbling"}), "the answer has no AccessKeyId");
}

BOOST_AUTO_TEST_CASE(leaving_kills_a_credential_process) {
  const std::string started = folder / "started";
  folder.write(
      "config",
      fmt::format("[default]\ncredential_process = touch '{}'; exec sleep 100000\n", started));
  const auto leave = [&]() -> task<void> {
    stream<record> lines = read_lines("s3://b/a").open();
    while (!std::filesystem::exists(started)) {
      co_await levada::with_timeout(lines.next(), 1ms);
    }
    co_await lines.close();
  };
  run(leave());
  BOOST_TEST(server.requests().empty());
}

BOOST_AUTO_TEST_CASE(credentials_are_renewed_in_mid_stream) {
  const std::string wanted = numbered_lines(2000);
  server.put("a", wanted);
  set("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.url());
  // They say that they last, but the server finds otherwise.
  agent.meddle([](std::size_t number, auto...) {
    return number == 1 ? http_reply{500} : http_reply{200, in_json(number == 0 ? "old" : "new")};
  });
  server.meddle([](std::size_t number, const http_request& request, const auto& usual) {
    return number > 2 && signer_of(request).starts_with("old") ? s3_error(400, "ExpiredToken")
                                                               : usual();
  });
  BOOST_TEST((text_at("s3://b/a") == wanted));
  BOOST_TEST(agent.requests().size() == 3U);

  // They say that they have expired, so the server sees none of them twice.
  agent.meddle([](std::size_t number, auto...) {
    return http_reply{200, in_json(std::to_string(number), -1)};
  });
  server.meddle({});
  BOOST_TEST((text_at(paths("s3://b/a").on(remote_storage())) == wanted));
  BOOST_TEST(agent.requests().size() == server.requests().size());
}

BOOST_AUTO_TEST_CASE(a_wrong_region_is_corrected_once) {
  for (const http_reply& hint :
       {http_reply{301, "", {"x-amz-bucket-region: r-9"}},
        s3_error(400, "AuthorizationHeaderMalformed", "<Region>r-9</Region>")}) {
    server.meddle([&](auto, const http_request& request, const auto& usual) {
      return signer_of(request) == "k r-9" ? usual() : hint;
    });
    BOOST_TEST(signer({.access_key = "k", .secret_key = "s"}) == "k r-9");
    BOOST_TEST(server.requests().size() == 3U);
    server.meddle({});
  }
}

// The request and its signature are an example in S3's documentation. Nothing is sent.
BOOST_AUTO_TEST_CASE(a_signature_is_the_one_that_aws_publishes) {
  const detail::remote::request example{
      .url = "https://examplebucket.s3.amazonaws.com/test.txt",
      .headers = {"Range:  bytes=0-9 ", "Content-Type:",
                  "x-amz-content-sha256: "
                  "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
      .signature = {{"us-east-1", "s3", "k", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}}};
  const std::vector<std::string> wanted{
      "host: examplebucket.s3.amazonaws.com", "x-amz-date: 20130524T000000Z",
      "Authorization: AWS4-HMAC-SHA256 Credential=k/20130524/us-east-1/s3/aws4_request, "
      "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, "
      "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"};
  BOOST_TEST(detail::remote::signature_headers(example, 1'369'353'600) == wanted,
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_signature_covers_the_digest_of_the_body) {
  const auto store = remote_storage({.access_key = "k", .secret_key = "s"});
  run(write_lines(levada::from(std::vector<std::string>{"abc"}), "s3://b/c", {.on = store}));
  for (const http_request& each : server.requests()) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    ::SHA256(reinterpret_cast<const unsigned char*>(each.body.data()), each.body.size(),
             digest.data());
    BOOST_TEST(each.header("x-amz-content-sha256") == fmt::format("{:02x}", fmt::join(digest, "")));
    check_says(each.header("authorization"), "x-amz-content-sha256;");
  }
  BOOST_TEST(server.requests().back().body == "abc\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::remote
