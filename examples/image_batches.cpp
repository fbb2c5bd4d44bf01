// A folder of photographs to batches for training and for evaluation.
//
//   image_batches TRAIN VALIDATION
//
// Each folder has a folder of images for each class. Under a launcher, each rank reads its share.

#include <algorithm>
#include <iostream>
#include <string>

#include <levada/levada.hpp>

namespace {

levada::task<void> train(std::string folder) {
  const auto batches = levada::read_images(folder) | levada::permute({.seed = 1}) |
                       levada::shard({.last_round = levada::last_round::drop}) |
                       levada::decode_image("data", {.height = 224,
                                                     .width = 224,
                                                     .crop = levada::crop::random,
                                                     .flip = true,
                                                     .valid = "valid"}) |
                       levada::batch(64) | levada::prefetch(2);

  for (int epoch = 0; epoch < 2; ++epoch) {
    auto stream = batches.open({.epoch = epoch});
    while (const auto batch = co_await stream.next()) {
      const auto pixels = (*batch)["data"].values<std::uint8_t>();  // 64 x 224 x 224 x 3
      const auto labels = (*batch)["label"].values<std::int64_t>();
      const auto valid = (*batch)["valid"].values<bool>();  // Weigh each image's loss by this.
      std::cout << "epoch " << epoch << ": " << labels.size() << " images in " << pixels.size()
                << " bytes, of which " << std::ranges::count(valid, false) << " are bad\n";
    }
  }
}

levada::task<void> evaluate(std::string train_folder, std::string folder) {
  const std::vector<std::string> classes = co_await levada::image_classes(train_folder);
  const levada::image_options for_evaluation{.height = 224,
                                             .width = 224,
                                             .crop = levada::crop::centre,
                                             .channels_first = true,
                                             .type = levada::dtype::float32,
                                             .mean = {0.485, 0.456, 0.406},
                                             .deviation = {0.229, 0.224, 0.225}};
  const auto batches = levada::read_images(folder, {.classes = classes}) |
                       levada::decode_image("data", for_evaluation) | levada::skip_errors() |
                       levada::batch(64);

  auto stream = batches.open();
  while (const auto batch = co_await stream.next()) {
    std::cout << "evaluation: " << batch->size() << " of " << (*batch)["data"].type()
              << ", starting with a " << classes.at((*batch)["label"].get<std::int64_t>(0)) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: image_batches TRAIN VALIDATION\n";
    return 2;
  }
  levada::runtime runtime;
  runtime.block_on(train(argv[1]));
  runtime.block_on(evaluate(argv[1], argv[2]));
} catch (const levada::error& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
