// The suite of every storage against MinIO, and over TLS against nginx.

#include "remote/real_servers.hpp"

#include "io/storage_suite.hpp"
#include "remote/remote_test.hpp"

namespace levada::test::remote {
namespace {

auto with_program(const char* variable) {
  return boost::unit_test::precondition([variable](boost::unit_test::test_unit_id /*test*/) {
    boost::test_tools::assertion_result is_named(std::getenv(variable) != nullptr);
    is_named.message() << variable << " is unset";
    return is_named;
  });
}

/// `make` gives a subject whose folder has this name.
void check_suite(const std::function<storage_subject(const std::string&)>& make) {
  int number = 0;
  for (const io_backend driver : {runtime_options().io, io_backend::threads}) {
    runtime threads({.threads = 2, .io = driver});
    for (const auto check :
         {&suite::patterns_find_the_same_files, &suite::an_identity_changes_only_with_the_file,
          &suite::a_stream_gives_the_bytes_in_order_from_any_offset,
          &suite::ranges_may_overlap_and_pass_the_end, &suite::a_change_under_a_read_is_an_error,
          &suite::a_sink_gives_its_file_whole_or_not_at_all}) {
      storage_subject subject = make(fmt::format("{}/", ++number));
      subject.opening_bytes = 128 << 10U;
      threads.block_on(check(subject));
    }
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(real_servers, sealed)

BOOST_AUTO_TEST_CASE(minio_passes_the_suite_and_checks_every_signature,
                     *with_program("LEVADA_TEST_MINIO")) {
  const minio_server minio(folder.path());
  remote_options options = minio.options();
  options.part_bytes = 5 << 20U;
  const auto store = remote_storage(options);
  check_suite([&](const std::string& name) {
    return storage_subject{
        "MinIO", store, "s3://data/" + name,
        [&minio, name](const auto& key, const auto& bytes) { minio.put(name + key, bytes); }};
  });

  const std::string odd = "a b+c=d&e%20/水?#'(é)*~.txt";
  minio.put("odd =+/" + odd, "one\n");
  run(write_lines(levada::from(std::vector<std::string>{"two"}), "s3://data/odd =+/w/" + odd,
                  {.on = store}));
  BOOST_TEST(text_at(paths("s3://data/odd =+/**/*.txt").on(store)) == "one\ntwo\n");

  const std::string large = noise(27'000'000);
  const storage_subject subject{"MinIO", store, "s3://data/", {}};
  run(suite::write_whole(subject, "large", large, false));
  BOOST_TEST((minio.ask("GET", "data/large") == large));
  BOOST_TEST((run(suite::content_in(subject, "large")) == large));
  const std::unique_ptr<byte_sink> dropped = run(store->create("s3://data/dropped", {}));
  run(dropped->write(large));
  check_says(minio.ask("GET", "data?prefix=dropped&uploads="), "<Upload>");
  run(dropped->discard());
  BOOST_TEST(!has(minio.ask("GET", "data?prefix=dropped&uploads="), "<Upload>"));

  const auto read_with = [&](const remote_options& changed) {
    return text_at(paths("s3://data/odd =+/a*/*").on(remote_storage(changed)));
  };
  const std::string named = "http://localhost" + minio.url().substr(minio.url().rfind(':'));
  options.endpoint = named;
  options.path_style = false;
  options.region = "us-east-1";
  BOOST_TEST(read_with(options) == "one\n");
  options.secret_key = "a wrong secret";
  check_says(read_with(options), "SignatureDoesNotMatch");
  check_says(read_with({.endpoint = minio.url()}), "no credentials were found");
  check_says(text_at(paths("s3://nowhere/a").on(store)), "check the bucket's name");
}

BOOST_AUTO_TEST_CASE(nginx_passes_the_suite_over_tls, *with_program("LEVADA_TEST_NGINX")) {
  const nginx_server nginx(folder.path());
  const auto store = remote_storage({.ca_file = nginx.ca_file()});
  check_suite([&](const std::string& name) {
    return storage_subject{
        .name = "nginx",
        .store = store,
        .folder = nginx.url() + '/' + name,
        .put = [this, name](const auto& key,
                            const auto& bytes) { folder.write("files/" + name + key, bytes); },
        .can_list = false};
  });

  const std::string wanted = numbered_lines(5000);
  folder.write("files/a b", wanted);
  folder.write("files/empty", "");
  BOOST_TEST((text_at(paths(nginx.url() + "/a b").on(store)) == wanted));
  BOOST_TEST(text_at(paths(nginx.url() + "/moved/empty").on(store)) == "");
  check_says(text_at(nginx.url() + "/a b"), "name the certificates to trust");
  const std::string by_number = "https://127.0.0.1" + nginx.url().substr(nginx.url().rfind(':'));
  check_says(text_at(paths(by_number + "/a b").on(store)), "certificate subject name");
  check_says(text_at(paths(nginx.url() + "/a b").on(remote_storage({.ca_file = "/dev/null"}))),
             "/dev/null must have the certificates");
  set("SSL_CERT_FILE", nginx.ca_file());
  BOOST_TEST((text_at(nginx.url() + "/a b") == wanted));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test::remote
