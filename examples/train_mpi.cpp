// Trains on Fashion-MNIST, data-parallel under MPI. Each rank takes its share of every batch, and
// the gradients are summed. Killed at any moment, it goes on from STATE, on any number of ranks.
//
//   mpirun -n 4 ./train_mpi STATE [EPOCHS [FOLDER]]

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <mpi.h>

#include <levada/levada.hpp>

#include "mnist.hpp"

namespace {

constexpr std::uint64_t records_a_step = 120;  // Of all the ranks together.
constexpr int steps_between_saves = 10;

struct progress {
  mnist::classifier model;
  std::optional<levada::checkpoint> place;
  /// The numbers of the records that the model has learnt from in this epoch.
  std::vector<std::int64_t> seen;
};

/// One record in one file, which is replaced in one step: the model and the place always match.
levada::task<levada::write_summary> save(const progress& now, const std::string& path) {
  levada::record state;
  state.set("version", 1).set("weights", now.model.weights);
  state.set("place", now.place.value().to_string()).set("seen", now.seen);
  return levada::write_tfrecord(levada::from(std::vector{state}), path, {.overwrite = true});
}

levada::task<progress> load(std::string path) {
  progress now;
  if (std::filesystem::exists(path)) {
    const auto records = co_await levada::collect(levada::read_tfrecord(path));
    if (records.size() != 1 || records[0].get<std::int64_t>("version") != 1 ||
        records[0].length("weights") != now.model.weights.size()) {
      throw std::runtime_error(path + " must be a state that this program saved");
    }
    std::ranges::copy(records[0].values<float>("weights"), now.model.weights.begin());
    now.place = levada::checkpoint::parse(records[0].text("place"));
    const auto seen = records[0].values<std::int64_t>("seen");
    now.seen.assign(seen.begin(), seen.end());
  }
  co_return now;
}

levada::record with_number(std::pair<std::int64_t, levada::record> numbered) {
  return std::move(numbered.second).set("number", numbered.first);
}

struct numbered_batch {
  mnist::batch examples;
  std::vector<std::int64_t> numbers;

  [[nodiscard]] std::size_t byte_size() const {
    return examples.byte_size() + (8 * numbers.size());
  }
};

numbered_batch prepare(const levada::record_batch& records) {
  const std::span numbers = records["number"].values<std::int64_t>();
  return {mnist::normalise(records), {numbers.begin(), numbers.end()}};
}

/// Every rank has a batch of the same size, and ends with the same model. Gives the mean loss.
float step(progress& now, const numbered_batch& batch, std::uint64_t world, float rate) {
  const std::size_t records = batch.numbers.size() * world;
  std::vector<float> gradient(now.model.weights.size());
  const auto loss = static_cast<float>(now.model.add_gradient(batch.examples, gradient));
  gradient.push_back(loss);  // To be summed in the same call.
  MPI_Allreduce(MPI_IN_PLACE, gradient.data(), static_cast<int>(gradient.size()), MPI_FLOAT,
                MPI_SUM, MPI_COMM_WORLD);
  now.model.descend(gradient, rate / static_cast<float>(records));

  const auto count = static_cast<int>(batch.numbers.size());
  now.seen.resize(now.seen.size() + records);
  MPI_Allgather(batch.numbers.data(), count, MPI_INT64_T, &now.seen[now.seen.size() - records],
                count, MPI_INT64_T, MPI_COMM_WORLD);
  return gradient.back() / static_cast<float>(records);
}

void report(const progress& now, std::uint64_t epoch, float loss) {
  std::vector<std::int64_t> numbers = now.seen;
  std::ranges::sort(numbers);
  std::cout << "epoch " << epoch << ": " << numbers.size() << " records, "
            << std::ranges::unique(numbers).size() << " of them repeated; last loss " << loss
            << std::endl;
}

void print_accuracy(levada::runtime& runtime, const mnist::classifier& model,
                    const std::string& folder) {
  std::size_t correct = 0;
  std::size_t total = 0;
  for (const mnist::batch& batch : runtime.iterate(mnist::test_batches(folder))) {
    correct += model.count_correct(batch);
    total += batch.labels.size();
  }
  std::cout << correct << " of " << total << " test images are classified rightly" << std::endl;
}

void train(const std::string& state, std::uint64_t epochs, const std::string& folder) {
  const auto [rank, world] = levada::rank_from_environment();
  int started = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &started);
  if (std::cmp_not_equal(started, world)) {
    throw std::runtime_error("the launcher must belong to the MPI that this was built with");
  }

  // All ranks shuffle alike. Dropping the last round gives each the same number of steps.
  const auto numbered =
      mnist::examples(folder, "train") | levada::enumerate() | levada::map(with_number);
  const auto reader = numbered | levada::shuffle(10'000, {.seed = 1}) |
                      levada::shard({.last_round = levada::last_round::drop}) |
                      levada::batch(std::max<std::uint64_t>(records_a_step / world, 1)) |
                      levada::map(prepare) | levada::prefetch(2);

  levada::runtime runtime;
  progress now = runtime.block_on(load(state));
  const std::uint64_t first = now.place ? now.place->epoch() : 0;
  if (rank == 0) {
    std::cout << world << " ranks start in epoch " << first << ", after " << now.seen.size()
              << " records" << std::endl;
  }
  for (std::uint64_t epoch = first; epoch < epochs; ++epoch) {
    if (epoch != first) {
      now.place.reset();
      now.seen.clear();
    }
    auto batches = runtime.iterate(reader, {.epoch = epoch, .from = now.place});
    int steps = 0;
    float loss = 0;
    for (const numbered_batch& batch : batches) {
      loss = step(now, batch, world, 0.2F / static_cast<float>(epoch + 1));
      if (rank == 0 && ++steps % steps_between_saves == 0) {
        now.place = batches.checkpoint();  // Any rank's will do.
        runtime.block_on(save(now, state));
      }
    }
    now.place = batches.checkpoint();
    if (rank == 0 && steps != 0) {
      report(now, epoch, loss);
    }
  }
  if (rank == 0 && now.place) {
    runtime.block_on(save(now, state));
    print_accuracy(runtime, now.model, folder);
  }
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);  // Only this thread calls MPI.
  try {
    if (argc < 2) {
      throw std::runtime_error("usage: mpirun -n 4 train_mpi STATE [EPOCHS [FOLDER]]");
    }
    train(argv[1], argc > 2 ? std::stoull(argv[2]) : 3, argc > 3 ? argv[3] : mnist::debian_folder);
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);  // The other ranks would wait for this one for ever.
  }
  MPI_Finalize();
}
