// Trains a softmax classifier on Fashion-MNIST, and fails if it gets under 80% of the test set.
// usage: train_mnist [FOLDER [EPOCHS]]

#include <chrono>
#include <cstdio>

#include <unistd.h>

#include "mnist.hpp"

levada::task<void> train_epoch(mnist::classifier& model, levada::reader<mnist::batch> reader,
                               int epoch) {
  const bool on_terminal = ::isatty(STDOUT_FILENO) != 0;
  const auto start = std::chrono::steady_clock::now();
  std::vector<float> gradient(model.weights.size());
  double records = 0;
  double loss = 0;
  const auto show_progress = [&](char end) {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::printf("epoch %d: %6.0f records, loss %.3f, %7.0f records a second%c", epoch + 1, records,
                loss / records, records / time.count(), end);
    std::fflush(stdout);
  };

  auto batches = reader.open({.epoch = epoch});
  int step = 0;
  while (auto batch = co_await batches.next()) {
    const std::size_t size = batch->labels.size();
    loss += model.add_gradient(*batch, gradient);
    model.descend(gradient, 0.2F / static_cast<float>(size) / static_cast<float>(epoch + 1));
    records += static_cast<double>(size);
    if (on_terminal && step++ % 32 == 0) {
      show_progress('\r');
    }
  }
  show_progress('\n');
}

levada::task<double> train(std::string folder, int epochs) {
  mnist::classifier model;
  const levada::reader<mnist::batch> reader = mnist::training_batches(folder);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    co_await train_epoch(model, reader, epoch);
  }

  double correct = 0;
  double total = 0;
  auto batches = mnist::test_batches(folder).open();
  while (auto batch = co_await batches.next()) {
    correct += static_cast<double>(model.count_correct(*batch));
    total += static_cast<double>(batch->labels.size());
  }
  co_return correct / total;
}

int main(int argc, char** argv) try {
  const std::string folder = argc > 1 ? argv[1] : mnist::debian_folder;
  const int epochs = argc > 2 ? std::stoi(argv[2]) : 3;

  levada::runtime runtime;
  std::printf("I/O back end: %s, %zu threads\n", std::string(runtime.io_backend()).c_str(),
              runtime.threads());
  const double accuracy = runtime.block_on(train(folder, epochs));
  std::printf("test accuracy: %.1f%%\n", 100 * accuracy);
  return accuracy >= 0.8 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "train_mnist: %s\n", failure.what());
  return 1;
}
