#pragma once

// The input chain and the model that train_mnist and train_mpi share.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <levada/levada.hpp>

namespace mnist {

inline constexpr const char* debian_folder = "/usr/share/datasets/fashion-mnist";
inline constexpr std::size_t pixel_count = std::size_t{28} * 28;
inline constexpr std::size_t class_count = 10;

/// Records with an image in "value" and its "label". `part` is "train" or "t10k".
inline levada::reader<levada::record> examples(const std::string& folder, const std::string& part) {
  const auto join = [](std::tuple<levada::record, levada::record> both) {
    auto& [image, label] = both;
    return std::move(image).set("label", label.get<std::uint8_t>("value"));
  };
  // The star finds the files with or without ".gz".
  return levada::zip(levada::read_idx(folder + "/" + part + "-images-idx3-ubyte*"),
                     levada::read_idx(folder + "/" + part + "-labels-idx1-ubyte*")) |
         levada::map(join);
}

/// A batch as the model wants it.
struct batch {
  std::vector<float> pixels;  ///< About 0 on average.
  std::vector<std::uint8_t> labels;

  /// What the memory limit counts.
  [[nodiscard]] std::size_t byte_size() const { return (4 * pixels.size()) + labels.size(); }
};

inline batch normalise(const levada::record_batch& records) {
  const std::span pixels = records["value"].values<std::uint8_t>();
  const std::span labels = records["label"].values<std::uint8_t>();
  if (pixels.size() != labels.size() * pixel_count || std::ranges::max(labels) >= class_count) {
    throw std::runtime_error("images must be 28 by 28, and labels from 0 to 9");
  }
  batch made{.pixels = std::vector<float>(pixels.size()), .labels = {labels.begin(), labels.end()}};
  std::transform(pixels.data(), pixels.data() + pixels.size(), made.pixels.data(),
                 [](std::uint8_t pixel) { return (static_cast<float>(pixel) - 73) / 255; });
  return made;
}

inline levada::reader<batch> training_batches(const std::string& folder) {
  return examples(folder, "train") | levada::shuffle(10'000, {.seed = 1}) | levada::batch(128) |
         levada::map(normalise, {.parallel = levada::automatic}) | levada::prefetch(2);
}

inline levada::reader<batch> test_batches(const std::string& folder) {
  return examples(folder, "t10k") | levada::batch(256) | levada::map(normalise);
}

/// Softmax regression. Each class has a weight for each pixel, and then a bias.
class classifier {
 public:
  std::vector<float> weights = std::vector<float>(class_count * (pixel_count + 1));

  /// Adds the gradient of the summed loss to `gradient`, and gives that loss.
  double add_gradient(const batch& examples, std::vector<float>& gradient) const {
    double loss = 0;
    for (std::size_t i = 0; i < examples.labels.size(); ++i) {
      const float* const image = &examples.pixels[i * pixel_count];
      std::array<float, class_count> error = chances(image);
      loss -= std::log(error[examples.labels[i]]);
      error[examples.labels[i]] -= 1;
      for (std::size_t kind = 0; kind < class_count; ++kind) {
        float* const row = &gradient[kind * (pixel_count + 1)];
        const float factor = error[kind];
        for (std::size_t pixel = 0; pixel < pixel_count; ++pixel) {
          row[pixel] += factor * image[pixel];
        }
        row[pixel_count] += factor;
      }
    }
    return loss;
  }

  /// Takes a step against `gradient`, and sets that to zero.
  void descend(std::vector<float>& gradient, float rate) {
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] -= rate * std::exchange(gradient[i], 0);
    }
  }

  [[nodiscard]] std::size_t count_correct(const batch& examples) const {
    std::size_t correct = 0;
    for (std::size_t i = 0; i < examples.labels.size(); ++i) {
      const std::array<float, class_count> all = chances(&examples.pixels[i * pixel_count]);
      correct += std::ranges::max_element(all) - all.begin() == examples.labels[i] ? 1 : 0;
    }
    return correct;
  }

 private:
  [[nodiscard]] std::array<float, class_count> chances(const float* image) const {
    std::array<float, class_count> scores{};
    for (std::size_t kind = 0; kind < class_count; ++kind) {
      const float* const row = &weights[kind * (pixel_count + 1)];
      // Unlike a loop, this may add in any order, and so runs several sums at once.
      scores[kind] = std::transform_reduce(image, image + pixel_count, row, row[pixel_count]);
    }
    const float highest = std::ranges::max(scores);
    float total = 0;
    for (float& score : scores) {
      total += score = std::exp(score - highest);
    }
    for (float& score : scores) {
      score /= total;
    }
    return scores;
  }
};

}  // namespace mnist
