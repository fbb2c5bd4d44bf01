// Random chains over real files, which are left, cancelled and hit by I/O errors at random, and are
// resumed each time from the last checkpoint. Nothing may be lost, repeated, leaked or hung.
// The files are of each format, in lanes, images, or objects on a server that often fails.
// Other rounds read a file that changes under them, follow a log, or write with failing calls.
// It runs a few rounds, or for LEVADA_SOAK_SECONDS. LEVADA_SEED replays one round.

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/levada.hpp>

#include "formats/file_reader.hpp"
#include "image/sample_images.hpp"
#include "remote/object_server.hpp"
#include "stages/models/model.hpp"
#include "support/levada_test.hpp"

// It exists only under a sanitizer.
// NOLINTNEXTLINE(*-reserved-identifier, *-identifier-naming, cert-dcl*)
extern "C" [[gnu::weak]] void __sanitizer_symbolize_pc(void* code, const char* format, char* out,
                                                       std::size_t size);

namespace levada::test {
namespace {

constexpr std::int64_t soak_records = 300;
constexpr std::int64_t soak_records_per_file = 70;
constexpr std::array soak_formats{"txt", "csv", "jsonl", "tfrecord", "tar", "parquet"};
constexpr std::int64_t soak_files = 1 + (soak_records / soak_records_per_file);
constexpr std::array soak_compressions{"", ".gz", ".zst"};

/// Some records are long, so that files span several reads and blocks.
std::string soak_text(std::int64_t value) {
  return fmt::format("{}:{}", value, std::string(value % 23 == 0 ? 90'000 : 40, 'x'));
}

void write_soak_files(const temporary_folder& folder) {
  const auto make = [](std::int64_t value) { return record().set("text", soak_text(value)); };
  const reader<record> records = levada::indexed(soak_records, make);
  runtime writing({.threads = 1});
  for (const char* ending : soak_compressions) {
    const auto name = [&](const char* format) {
      return folder / fmt::format("{{}}.{}{}", format, ending);
    };
    const write_options shards{.records_per_shard = soak_records_per_file};
    writing.block_on(levada::write_lines(records, name("txt"), shards));
    writing.block_on(levada::write_lines(records, name("csv"), shards));
    writing.block_on(levada::write_jsonl(records, name("jsonl"), shards));
    writing.block_on(levada::write_tfrecord(records, name("tfrecord"), shards));
    writing.block_on(levada::write_tar(records, name("tar"), shards));
  }
  if constexpr (LEVADA_HAS_PARQUET) {
    writing.block_on(levada::write_parquet(
        records, folder / "{}.parquet",
        {.records_per_shard = soak_records_per_file, .compression = compression::none}));
  }
}

/// A format, a compression and a way to read them, which `shape` chooses.
struct soak_form {
  explicit soak_form(random_generator& shape)
      : format(soak_formats.at(shape.below(soak_formats.size() - (LEVADA_HAS_PARQUET ? 0 : 1)))),
        compression(
            format == "parquet" ? "" : soak_compressions.at(shape.below(soak_compressions.size()))),
        indexed(compression.empty() && shape.chance(0.6)) {}

  [[nodiscard]] std::string name(std::string_view stem) const {
    return fmt::format("{}.{}{}", stem, format, compression);
  }

  [[nodiscard]] reader<record> read(const paths& files) const {
    const schema layout = schema::parse("text: text");
    return format == "txt"       ? read_lines(files, {.indexed = indexed})
           : format == "csv"     ? read_csv(files, layout, {.header = false, .indexed = indexed})
           : format == "jsonl"   ? read_jsonl(files, {.indexed = indexed})
           : format == "parquet" ? read_parquet(files, {.indexed = indexed})
           : format == "tar"     ? read_tar(files, {.indexed = indexed})
                                 : read_tfrecord(files, {.indexed = indexed});
  }

  std::string_view format;
  std::string_view compression;
  bool indexed;
};

token soak_token(const record& read) {
  const std::int64_t value = std::stoll(std::string(read.text("text").substr(0, 9)));
  return token(read.text("text") == soak_text(value) ? value : token::moved_from);
}

cells all_soak_values(pass /*which*/) {
  cells all;
  for (std::int64_t value = 0; value < soak_records; ++value) {
    all.push_back({value});
  }
  return all;
}

/// All the `files`, in order or as one rank's lanes.
chain soak_source(const soak_form& form, const paths& files, choices& draw) {
  if (draw.shape.chance(0.7)) {
    return {form.read(files) | levada::map(&soak_token), &all_soak_values};
  }
  constexpr std::int64_t lanes = 4;
  const std::int64_t world = std::int64_t{1} << draw.between(0, 2);
  const auto rank = static_cast<std::int64_t>(draw.shape.below(world));
  cells own;
  for (std::int64_t turn = 0; turn < soak_records; ++turn) {
    for (std::int64_t lane = rank; lane < lanes; lane += world) {
      const std::int64_t file = lane + (turn / soak_records_per_file * lanes);
      const std::int64_t value = (file * soak_records_per_file) + (turn % soak_records_per_file);
      if (value < soak_records) {
        own.push_back({value});
      }
    }
  }
  const auto lane = [form, files](int index, int count) {
    return form.read(files.shard(index, count)) | levada::map(&soak_token);
  };
  return {levada::shard_lanes(lanes, lane, rank, world), [own](pass /*which*/) { return own; }};
}

/// An image of some kind for each value, in a class folder for each file's worth of values.
class soak_images {
 public:
  soak_images() {
#if LEVADA_HAS_IMAGE
    const std::vector<std::string> kinds = images::every_kind(40, 30);
    for (std::int64_t value = 0; value < soak_records; ++value) {
      folder_.write(fmt::format("{}/{:03}.jpg", value / soak_records_per_file, value),
                    kinds[value % kinds.size()]);
    }
    files_ = read_images(folder_.path());
    undisturbed_ = runtime({.threads = 1}).block_on(levada::collect(decoded(1)));
#endif
  }

  [[nodiscard]] chain source(choices& draw) const {
    const auto check = [this](const record& read) {
      const std::string_view path = read.text("path");
      const std::int64_t value = std::stoll(std::string(path.substr(path.rfind('/') + 1)));
      return token(read == undisturbed_.at(value) ? value : token::moved_from);
    };
    return {decoded(1 + draw.tuning.below(4)) | levada::map(check), &all_soak_values};
  }

 private:
  [[nodiscard]] reader<record> decoded(natural parallel) const {
    return files_.value() |
           decode_image("data",
                        {.height = 12, .width = 16, .crop = crop::centre, .parallel = parallel});
  }

  temporary_folder folder_;
  std::optional<reader<record>> files_;
  std::vector<record> undisturbed_;
};

/// Lowers the limit on descriptors while it lives.
class descriptor_limit {
 public:
  explicit descriptor_limit(rlim_t most) {
    ::getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit lowered{.rlim_cur = most, .rlim_max = before_.rlim_max};
    BOOST_TEST_REQUIRE(::setrlimit(RLIMIT_NOFILE, &lowered) == 0);
  }
  descriptor_limit(const descriptor_limit&) = delete;
  descriptor_limit& operator=(const descriptor_limit&) = delete;
  ~descriptor_limit() { ::setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

// UBSan needs descriptors of its own to check a virtual call, and reports an error without them.
#if defined(__SANITIZE_ADDRESS__)
constexpr bool can_run_without_descriptors = false;
#elif defined(__has_feature)
constexpr bool can_run_without_descriptors = !__has_feature(address_sanitizer);
#else
constexpr bool can_run_without_descriptors = true;
#endif

/// Whether `failure` is one of those that the soak causes.
bool was_injected(const error& failure) {
  constexpr std::array causes{"Input/output error", "Too many open files", "Operation canceled",
                              "the file changed while it was being read"};
  return std::ranges::any_of(causes, [&](const char* cause) {
    return std::string_view(failure.what()).find(cause) != std::string_view::npos;
  });
}

/// The consumer's side of one round. It outlives the streams that it reads.
struct soak_progress {
  random_generator random;
  cells seen = {};
  std::optional<checkpoint> saved = {};
  bool ended = false;
  double famine_chance = 0;  ///< That the process can open nothing during a short wait.
};

task<void> take_one(stream<token>& source, soak_progress& progress) {
  const std::optional<token> element = co_await source.next();
  progress.ended = !element;
  if (element) {
    progress.seen.push_back({element->value});
  }
}

/// Reads for a while, and leaves in one way or another.
task<void> read_a_stretch(reader<token> source, soak_progress& progress) {
  random_generator& random = progress.random;
  const natural limit = random.chance(0.5) ? automatic : natural(4 << 20);
  stream<token> opened = source.open({.from = progress.saved, .memory_limit = limit});
  try {
    for (std::uint64_t left = random.below(150); left != 0 && !progress.ended; --left) {
      const bool brief = random.chance(0.2);
      const std::chrono::microseconds patience(brief ? random.below(300) : 60'000'000);
      std::optional<descriptor_limit> famine;
      if (brief && random.chance(progress.famine_chance)) {
        famine.emplace(3);
      }
      std::ignore = co_await levada::with_timeout(take_one(opened, progress), patience);
    }
  } catch (const planted_error& failure) {
    progress.seen.push_back({failure.value, true});
    progress.ended = true;
  } catch (const error& failure) {
    if (!was_injected(failure)) {
      throw;
    }
  }
  progress.saved = checkpoint::parse(opened.checkpoint().to_string());
  if (random.chance(0.5)) {
    co_await opened.close();
  }
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

/// For the remote rounds, since the process keeps idle connections open.
std::ptrdiff_t open_files() {
  return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/fd"),
                               [](const auto& each) { return each.is_regular_file(); });
}

runtime_options soak_runtime(std::uint64_t seed, random_generator& random) {
  return {.threads = 1 + random.below(6),
          .io = seed % 2 == 0 ? io_backend::automatic : io_backend::threads};
}

/// A source that `is_remote` runs only on real threads, and has descriptors: its server needs them.
void soak_chain(const std::function<chain(choices&)>& source, std::uint64_t seed, bool is_remote) {
  const auto build = [&](std::uint64_t tuning) {
    choices draw{.shape = random_generator(seed), .tuning = random_generator(tuning)};
    chain made = source(draw);
    for (std::uint64_t left = draw.between(0, 4); left != 0; --left) {
      made = some_subject(draw).extend(made, draw);
    }
    return made;
  };
  cells expected = build(0).model({.path = detail::derive_key(0, 0)});
  const auto failure = std::ranges::find_if(expected, &cell::failed);
  expected.erase(failure == expected.end() ? failure : failure + 1, expected.end());
  const std::string name =
      fmt::format("{}", fmt::join(detail::fingerprint(build(0).recipe()), " | "));

  // An I/O error that is skipped costs records, by design. A lack of descriptors never may.
  const bool may_inject = name.find("skip_errors") == std::string::npos;
  soak_progress progress{.random = random_generator(~seed)};
  random_generator& random = progress.random;
  runtime threads(soak_runtime(seed, random));
  while (!progress.ended && progress.seen.size() <= expected.size()) {
    task<void> stretch = read_a_stretch(build(random()).real, progress);
    const double rare = may_inject ? 0.004 : 0;
    if (is_remote || random.chance(0.6)) {
      progress.famine_chance = can_run_without_descriptors && !is_remote ? 0.2 : 0;
      threads.block_on(std::move(stretch));
    } else {
      progress.famine_chance = 0;
      const simulated_io faults{.error_chance = rare,
                                .shrink_chance = rare,
                                .grow_chance = 0.05,
                                .replace_chance = rare,
                                .no_descriptor_chance = 0.04,
                                .abandon_chance = rare};
      simulation({.seed = random() >> 1U, .io = faults}).block_on(std::move(stretch));
    }
  }
  if (progress.seen != expected) {
    const auto difference = std::ranges::mismatch(progress.seen, expected).in1;
    throw std::logic_error(
        fmt::format("{} differs from its model at {}", name, difference - progress.seen.begin()));
  }
}

void soak_local_chain(const temporary_folder& folder, const soak_images& pictures,
                      std::uint64_t seed) {
  random_generator random(detail::derive_key(seed, 3));
  const soak_form form(random);
  const bool of_images = LEVADA_HAS_IMAGE && random.chance(0.15);
  const auto source = [&](choices& draw) {
    return of_images ? pictures.source(draw) : soak_source(form, folder / form.name("*"), draw);
  };
  soak_chain(source, seed, false);
}

/// Checks that `source` gives the records of the first file, and calls `disturb` after `calm` of
/// them.
task<void> read_first_file(reader<record> source, std::int64_t calm,
                           std::function<void()> disturb) {
  stream<record> opened = source.open({.memory_limit = 1});  // So that it reads little ahead.
  for (std::int64_t count = 0; count <= soak_records_per_file; ++count) {
    if (count == calm) {
      disturb();
    }
    const std::optional<record> next = co_await opened.next();
    if (count < soak_records_per_file ? !next || next->text("text") != soak_text(count) : !!next) {
      throw std::logic_error(fmt::format("the first file differs in silence at {}", count));
    }
  }
}

std::string first_file(const temporary_folder& folder, const soak_form& form) {
  std::string first;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    const std::string path = entry.path();
    if (path.ends_with(form.name("")) && (first.empty() || path < first)) {
      first = path;
    }
  }
  return first;
}

/// A real file shrinks, is written over, grows or is replaced. Only the first two may fail a pass.
void soak_changing_file(const temporary_folder& folder, std::uint64_t seed) {
  random_generator random(detail::derive_key(seed, 1));
  const soak_form form(random);
  const temporary_folder own;
  const std::string path = own.write(form.name("a"), folder.read(first_file(folder, form)));
  std::filesystem::last_write_time(path,
                                   std::filesystem::last_write_time(path) - std::chrono::hours(1));
  const std::uint64_t size = std::filesystem::file_size(path);
  const std::uint64_t kind = random.below(4);
  const std::uint64_t amount = random.below(size);
  const auto disturb = [&] {
    if (kind == 0) {
      std::filesystem::resize_file(path, amount);
    } else if (kind == 1) {
      std::ofstream(path) << std::string(size + amount, '?');
    } else if (kind == 2) {
      std::ofstream(path, std::ios::app) << std::string(amount + 1, '?');
    } else {
      std::filesystem::rename(own.write("other", std::string(amount, '?')), path);
    }
  };
  const reader<record> source =
      form.format == "parquet" ? form.read(path)
                               : detail::with_block_bytes(form.read(path), 64 + random.below(4096));
  const auto calm = static_cast<std::int64_t>(1 + random.below(soak_records_per_file));
  try {
    runtime(soak_runtime(seed, random)).block_on(read_first_file(source, calm, disturb));
  } catch (const error& failure) {
    // By index, a file may be opened again, and must then be just as it was.
    const bool reopened = std::string_view(failure.what()).ends_with("make the reader again");
    if (!reopened && (kind > 1 || !was_injected(failure))) {
      throw;
    }
  }
}

/// A write that meets failing calls must fail, or else have written everything.
void soak_failing_write(const temporary_folder& folder, std::uint64_t seed) {
  random_generator random(detail::derive_key(seed, 2));
  const soak_form form(random);
  const temporary_folder own;
  const simulated_io faults{.no_descriptor_chance = 0.05,
                            .close_error_chance = random.chance(0.3) ? 1.0 : 0.0,
                            .abandon_chance = 0.01};
  const bool to_parquet = LEVADA_HAS_PARQUET && random.chance(0.3);
  const auto write = to_parquet ? &levada::write_parquet : &levada::write_jsonl;
  try {
    simulation({.seed = random() >> 1U, .io = faults})
        .block_on(write(form.read(first_file(folder, form)), own / "a", {}));
  } catch (const error& failure) {
    if (!was_injected(failure)) {
      throw;
    }
    return;
  }
  if (faults.close_error_chance != 0) {
    throw std::logic_error("a close failed in silence");
  }
  simulation().block_on(
      read_first_file(to_parquet ? read_parquet(own / "a") : read_jsonl(own / "a"), -1, {}));
}

/// A chain over S3 or HTTP, and an upload. One request in eight fails for the time being.
void soak_remote(const temporary_folder& folder, std::uint64_t seed) {
  random_generator random(detail::derive_key(seed, 4));
  const soak_form form(random);
  remote::object_server server;
  for (std::int64_t file = 0; file < soak_files; ++file) {
    const std::string name = form.name(fmt::format("{:05}", file));
    server.put(name, folder.read(name));
  }
  server.meddle([seed](std::size_t number, const remote::http_request&, const auto& usual) {
    using enum remote::mishap;
    constexpr std::array fates{reset, reset_within, short_body};
    const std::uint64_t lot = detail::derive_key(seed, number) % 32;
    remote::http_reply reply = lot == fates.size() ? remote::s3_error(503, "SlowDown") : usual();
    reply.fate = lot < fates.size() ? fates[lot] : none;
    return reply;
  });

  const temporary_folder own;
  const std::string cache = random.chance(0.3) ? own / "cache" : "";
  const std::string endpoint = server.url();
  const auto store = remote_storage({.cache_folder = cache,
                                     .attempts = 50,
                                     .backoff = std::chrono::microseconds(100),
                                     .requests = 1 + random.below(16),
                                     .endpoint = endpoint,
                                     .region = "here",
                                     .anonymous = true});
  const std::string pattern =
      random.chance(0.5) ? "s3://b/" + form.name("*") : server.url_of(form.name("{00000..00004}"));
  const paths files = paths(pattern).on(store);
  soak_chain([&](choices& draw) { return soak_source(form, files, draw); }, seed, true);

  runtime threads(soak_runtime(seed, random));
  threads.block_on(
      levada::write_jsonl(form.read(files.shard(0, soak_files)), "s3://b/copy", {.on = store}));
  threads.block_on(read_first_file(read_jsonl(paths("s3://b/copy").on(store)), -1, {}));
}

/// A log that is written in pieces, which end anywhere in a line, and is sometimes rotated.
class soak_log {
 public:
  explicit soak_log(std::uint64_t seed) : random_(seed), may_rotate_(random_.chance(0.3)) {}

  [[nodiscard]] std::string path() const { return folder_ / "app.log"; }
  [[nodiscard]] std::int64_t whole_lines() const noexcept { return whole_lines_; }

  void write_more() {
    std::ofstream out(path(), std::ios::app);
    do {
      const std::string line = soak_text(whole_lines_) + '\n';
      const std::size_t count =
          random_.chance(0.2) ? random_.below(line.size() - written_) : line.size() - written_;
      out << line.substr(written_, count);
      written_ = (written_ + count) % line.size();
      whole_lines_ += count != 0 && written_ == 0 ? 1 : 0;
    } while (random_.chance(0.8));
  }

  /// As logrotate does. On real threads, each rotation costs the reader a second.
  void perhaps_rotate() {
    if (!may_rotate_ || written_ != 0 || !random_.chance(0.03)) {
      return;
    }
    const auto numbered = [this](int number) {
      return number == 0 ? path() : fmt::format("{}.{}", path(), number);
    };
    for (int number = ++rotations_; number != 0; --number) {
      std::filesystem::rename(numbered(number - 1), numbered(number));
    }
    write_more();
  }

 private:
  temporary_folder folder_;
  random_generator random_;
  bool may_rotate_;
  int rotations_ = 0;
  std::int64_t whole_lines_ = 0;
  std::size_t written_ = 0;  // Of the line after those.
};

task<void> follow_a_stretch(soak_log& log, soak_progress& progress) {
  random_generator& random = progress.random;
  const reader<token> source = read_lines(log.path(), {.follow = true}) |
                               levada::map(&soak_token, {.parallel = 1 + random.below(3)});
  stream<token> opened = source.open({.from = progress.saved});
  for (std::uint64_t left = 1 + random.below(60); left != 0; --left) {
    if (random.chance(0.2)) {
      log.write_more();
    }
    if (!progress.seen.empty()) {  // What was rotated before the first stream started is not read.
      log.perhaps_rotate();
    }
    const bool brief = std::ssize(progress.seen) == log.whole_lines() || random.chance(0.2);
    const std::chrono::microseconds patience(brief ? random.below(300) : 600'000'000);
    std::ignore = co_await levada::with_timeout(take_one(opened, progress), patience);
  }
  progress.saved = checkpoint::parse(opened.checkpoint().to_string());
  if (random.chance(0.5)) {
    co_await opened.close();
  }
}

void soak_following(std::uint64_t seed) {
  soak_log log(detail::derive_key(seed, 5));
  soak_progress progress{.random = random_generator(detail::derive_key(seed, 6))};
  runtime threads(soak_runtime(seed, progress.random));
  while (progress.seen.size() < 100 && !progress.ended) {
    task<void> stretch = follow_a_stretch(log, progress);
    if (progress.random.chance(0.5)) {
      threads.block_on(std::move(stretch));
    } else {
      simulation({.seed = progress.random() >> 1U}).block_on(std::move(stretch));
    }
  }
  cells expected = all_soak_values({});
  expected.resize(progress.seen.size());
  if (progress.ended || progress.seen != expected) {
    throw std::logic_error("the lines of a followed log differ from those that were written");
  }
}

/// Runs `usual_rounds`, or else for its `share` of LEVADA_SOAK_SECONDS. `count_open` must give the
/// same after each.
void soak_rounds(natural usual_rounds, double share, std::ptrdiff_t (*count_open)(),
                 const std::function<void(std::uint64_t seed)>& round) {
  // Otherwise the first report that is suppressed would open two pipes, which look like a leak.
  if (&__sanitizer_symbolize_pc != nullptr) {
    std::array<char, 256> name{};
    __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name.data(), name.size());
  }
  const std::ptrdiff_t descriptors = count_open();
  const auto run = [&](std::uint64_t seed) {
    BOOST_TEST_CONTEXT("replay with LEVADA_SEED=" << seed) {
      ::alarm(300);  // Boost.Test reports a hang as a timeout.
      round(seed);
      ::alarm(0);
      BOOST_TEST_REQUIRE(token::alive == 0);
      BOOST_TEST_REQUIRE(count_open() == descriptors);
    }
  };

  const char* const seconds = std::getenv("LEVADA_SOAK_SECONDS");
  if (seconds == nullptr) {
    for_each_seed(usual_rounds, run);
    return;
  }
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::duration<double>(share * std::stod(seconds));
  const auto first = static_cast<std::uint64_t>(std::time(nullptr)) * 10'000;
  std::uint64_t rounds = 0;
  for (; std::chrono::steady_clock::now() < end; ++rounds) {
    try {
      run(first + rounds);
    } catch (const std::exception& failure) {
      BOOST_FAIL("LEVADA_SEED=" << first + rounds << ": " << failure.what());
    }
  }
  fmt::print("{}: soaked for {} rounds, from seed {}\n",
             boost::unit_test::framework::current_test_case().p_name.get(), rounds, first);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(soak)

BOOST_AUTO_TEST_CASE(local_files) {
  const temporary_folder folder;
  write_soak_files(folder);
  const soak_images pictures;
  const descriptor_limit limit(64);
  soak_rounds(20, 0.6, &open_descriptors, [&](std::uint64_t seed) {
    soak_local_chain(folder, pictures, seed);
    soak_changing_file(folder, seed);
    soak_failing_write(folder, seed);
  });
}

BOOST_AUTO_TEST_CASE(followed_logs) {
  const descriptor_limit limit(64);
  soak_rounds(5, 0.15, &open_descriptors, &soak_following);
}

// It comes last, because its idle connections would count against the others' limit.
BOOST_AUTO_TEST_CASE(remote_objects, *boost::unit_test::enable_if<LEVADA_HAS_REMOTE>()) {
  const temporary_folder folder;
  write_soak_files(folder);
  ::setenv("no_proxy", "*", 1);  // Requests go nowhere but to the server on loopback.
  ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  soak_rounds(5, 0.25, &open_files, [&](std::uint64_t seed) { soak_remote(folder, seed); });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace levada::test
