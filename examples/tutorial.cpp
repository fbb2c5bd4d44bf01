// The steps of docs/tutorial.md: a CSV file becomes TFRecord shards, which feed a training loop.

#include <filesystem>
#include <fstream>
#include <iostream>

#include <levada/levada.hpp>

std::size_t labels_seen = 0;
std::string last_saved;

void step(std::span<const std::int64_t> labels) { labels_seen += labels.size(); }
void save(std::string checkpoint) { last_saved = std::move(checkpoint); }

void look(levada::runtime& runtime) {
  const levada::reader<levada::record> reviews = levada::read_csv("reviews.csv");
  for (const levada::record& review : runtime.iterate(reviews | levada::take(3))) {
    std::cout << review.get<std::int64_t>("stars") << ": " << review.text("text") << '\n';
  }
}

void convert(levada::runtime& runtime) {
  const auto decided = [](const levada::record& review) {
    return review.get<std::int64_t>("stars") != 3;
  };
  const auto with_label = [](levada::record review) {
    const std::int64_t label = review.get<std::int64_t>("stars") > 3 ? 1 : 0;
    return std::move(review).set("label", label);
  };
  const auto labelled = levada::read_csv("reviews.csv") | levada::filter(decided) |
                        levada::map(with_label, {.parallel = levada::automatic});
  runtime.block_on(levada::write_tfrecord(labelled, "train-{}.tfrecord.gz",
                                          {.records_per_shard = 300, .overwrite = true}));
}

levada::task<void> train(std::string pattern) {
  auto reader = levada::read_tfrecord(pattern)                               // reader<record>
                | levada::shuffle(10'000, {.seed = 1}) | levada::batch(256)  // reader<record_batch>
                | levada::prefetch(2);

  auto batches = reader.open({.epoch = 0});
  while (auto batch = co_await batches.next()) {
    step((*batch)["label"].values<std::int64_t>());
    save(batches.checkpoint().to_string());
  }
}

/// Gives how many batches were left after the first.
int stop_and_resume(levada::runtime& runtime) {
  const auto reader = levada::read_tfrecord("train-*.tfrecord.gz") |
                      levada::shuffle(10'000, {.seed = 1}) | levada::batch(256);
  auto batches = runtime.iterate(reader, {.epoch = 3});
  batches.next();
  const std::string saved = batches.checkpoint().to_string();

  int left = 0;
  auto resumed = runtime.iterate(reader, {.from = levada::checkpoint::parse(saved)});
  while (resumed.next()) {
    ++left;
  }
  std::cout << resumed.stats();
  return left;
}

int main() {
  std::filesystem::create_directory("tutorial-files");
  std::filesystem::current_path("tutorial-files");
  std::ofstream file("reviews.csv");
  file << "stars,text\n";
  for (int i = 0; i < 1000; ++i) {
    file << 1 + (i % 5) << ",\"Review " << i << ", in short\"\n";
  }
  file.close();

  levada::runtime runtime;
  look(runtime);
  convert(runtime);
  runtime.block_on(train("train-*.tfrecord.gz"));
  const int left = stop_and_resume(runtime);
  return labels_seen == 800 && last_saved.size() < 1024 && left == 3 ? 0 : 1;
}
