// Writes records as compressed TFRecord shards that survive a crash, and a log one line at a time.
// usage: write_shards FOLDER

#include <filesystem>
#include <iostream>
#include <string>

#include <levada/levada.hpp>

levada::record make_example(std::int64_t number) {
  return levada::record().set("number", number).set("digits", std::to_string(number));
}

levada::task<void> write_all(std::string folder) {
  auto examples = levada::range(2500) | levada::map(make_example) | levada::shuffle(1000);

  const std::string checkpoint = folder + "/train.checkpoint";
  const levada::write_summary written =
      co_await levada::write_tfrecord(examples, folder + "/train-{}.tfrecord.gz",
                                      {.records_per_shard = 1000, .checkpoint = checkpoint});

  levada::writer log(levada::output_format::jsonl, folder + "/log.jsonl", {.overwrite = true});
  const levada::record entry = levada::record().set("shards", written.files);
  co_await log.write(entry);
  co_await log.close();

  std::cout << written.records << " records: " << levada::to_json(entry) << '\n';
}

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "usage: write_shards FOLDER\n";
    return 2;
  }
  std::filesystem::create_directories(arguments[1]);
  levada::runtime().block_on(write_all(arguments[1]));
}
