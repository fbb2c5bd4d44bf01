// Random chains over real files, which are left, cancelled and hit by I/O errors at random, and are
// resumed each time from the last checkpoint. Nothing may be lost, repeated, leaked or hung.
// It runs a few rounds, or for LEVADA_SOAK_SECONDS. LEVADA_SEED replays one round.

#include <cstdlib>
#include <filesystem>

#include <sys/resource.h>
#include <unistd.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/levada.hpp>

#include "stages/model.hpp"
#include "support/levada_test.hpp"

namespace levada::test {
namespace {

constexpr std::int64_t soak_records = 300;
constexpr std::array soak_formats{"txt", "csv", "jsonl", "tfrecord", "tar"};
constexpr std::array soak_compressions{"", ".gz", ".zst"};

/// Some records are long, so that files span several reads and blocks.
std::string soak_text(std::int64_t value) {
  return fmt::format("{}:{}", value, std::string(value % 23 == 0 ? 90'000 : 40, 'x'));
}

void write_soak_files(const temporary_folder& folder) {
  const auto make = [](std::int64_t value) { return record().set("text", soak_text(value)); };
  const reader<record> records = levada::indexed(soak_records, make);
  runtime writing({.threads = 1});
  for (const char* compression : soak_compressions) {
    const auto name = [&](const char* format) {
      return folder / fmt::format("{{}}.{}{}", format, compression);
    };
    const write_options shards{.records_per_shard = 70};
    writing.block_on(levada::write_lines(records, name("txt"), shards));
    writing.block_on(levada::write_lines(records, name("csv"), shards));
    writing.block_on(levada::write_jsonl(records, name("jsonl"), shards));
    writing.block_on(levada::write_tfrecord(records, name("tfrecord"), shards));
    writing.block_on(levada::write_tar(records, name("tar"), shards));
  }
}

chain soak_source(const temporary_folder& folder, choices& draw) {
  const std::string_view format = soak_formats.at(draw.shape.below(soak_formats.size()));
  const std::string_view compression =
      soak_compressions.at(draw.shape.below(soak_compressions.size()));
  const bool indexed = compression.empty() && draw.shape.chance(0.6);
  const paths files = folder / fmt::format("*.{}{}", format, compression);
  const schema layout = schema::parse("text: text");
  const reader<record> records =
      format == "txt"     ? read_lines(files, {.indexed = indexed})
      : format == "csv"   ? read_csv(files, layout, {.header = false, .indexed = indexed})
      : format == "jsonl" ? read_jsonl(files, {.indexed = indexed})
      : format == "tar"   ? read_tar(files, {.indexed = indexed})
                          : read_tfrecord(files, {.indexed = indexed});
  const auto check = [](const record& read) {
    const std::int64_t value = std::stoll(std::string(read.text("text").substr(0, 9)));
    return token(read.text("text") == soak_text(value) ? value : token::moved_from);
  };
  cells all;
  for (std::int64_t value = 0; value < soak_records; ++value) {
    all.push_back({value});
  }
  return {records | levada::map(check), [all](pass /*which*/) { return all; }};
}

/// The consumer's side of one round. It outlives the streams that it reads.
struct soak_progress {
  random_generator random;
  cells seen = {};
  std::optional<checkpoint> saved = {};
  bool ended = false;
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
      const std::chrono::microseconds patience(random.chance(0.8) ? 60'000'000 : random.below(300));
      std::ignore = co_await levada::with_timeout(take_one(opened, progress), patience);
    }
  } catch (const planted_error& failure) {
    progress.seen.push_back({failure.value, true});
    progress.ended = true;
  } catch (const error& failure) {
    if (std::string_view(failure.what()).find("Input/output error") == std::string_view::npos) {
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

void soak_round(const temporary_folder& folder, std::uint64_t seed) {
  const auto build = [&](std::uint64_t tuning) {
    choices draw{.shape = random_generator(seed), .tuning = random_generator(tuning)};
    chain made = soak_source(folder, draw);
    for (std::uint64_t left = draw.between(0, 4); left != 0; --left) {
      made = subjects().at(draw.shape.below(subjects().size())).extend(made, draw);
    }
    return made;
  };
  cells expected = build(0).model({.path = detail::derive_key(0, 0)});
  const auto failure = std::ranges::find_if(expected, &cell::failed);
  expected.erase(failure == expected.end() ? failure : failure + 1, expected.end());
  const std::string name =
      fmt::format("{}", fmt::join(detail::fingerprint(build(0).plan()), " | "));

  // An I/O error that is skipped costs records, by design.
  const bool may_inject = name.find("skip_errors") == std::string::npos;
  soak_progress progress{.random = random_generator(~seed)};
  random_generator& random = progress.random;
  runtime threads({.threads = 1 + random.below(6),
                   .io = seed % 2 == 0 ? io_backend::automatic : io_backend::threads});
  while (!progress.ended && progress.seen.size() <= expected.size()) {
    task<void> stretch = read_a_stretch(build(random()).real, progress);
    if (random.chance(0.6)) {
      threads.block_on(std::move(stretch));
    } else {
      const simulated_io faults{.error_chance = may_inject ? 0.01 : 0};
      simulation({.seed = random() >> 1U, .io = faults}).block_on(std::move(stretch));
    }
  }
  if (progress.seen != expected) {
    const auto difference = std::ranges::mismatch(progress.seen, expected).in1;
    throw std::logic_error(
        fmt::format("{} differs from its model at {}", name, difference - progress.seen.begin()));
  }
}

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

}  // namespace

BOOST_AUTO_TEST_CASE(soak) {
  const temporary_folder folder;
  write_soak_files(folder);
  const descriptor_limit limit(64);
  const std::ptrdiff_t descriptors = open_descriptors();
  const auto run = [&](std::uint64_t seed) {
    BOOST_TEST_CONTEXT("replay with LEVADA_SEED=" << seed) {
      ::alarm(300);  // Boost.Test reports a hang as a timeout.
      soak_round(folder, seed);
      ::alarm(0);
      BOOST_TEST_REQUIRE(token::alive == 0);
      BOOST_TEST_REQUIRE(open_descriptors() == descriptors);
    }
  };

  const char* const seconds = std::getenv("LEVADA_SOAK_SECONDS");
  if (seconds == nullptr) {
    for_each_seed(20, run);
    return;
  }
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(std::stoll(seconds));
  const auto first = static_cast<std::uint64_t>(std::time(nullptr)) * 10'000;
  std::uint64_t rounds = 0;
  for (; std::chrono::steady_clock::now() < end; ++rounds) {
    try {
      run(first + rounds);
    } catch (const std::exception& failure) {
      BOOST_FAIL("LEVADA_SEED=" << first + rounds << ": " << failure.what());
    }
  }
  fmt::print("soaked for {} rounds, from seed {}\n", rounds, first);
}

}  // namespace levada::test
