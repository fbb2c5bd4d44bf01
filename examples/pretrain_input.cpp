// The input of a pretraining job under MPI: two corpora of raw text are tokenised on the fly, mixed
// by tokens and packed. Each rank reads and tokenises only its own lanes. Killed at any moment, it
// goes on from STATE with the same global batches, on 1, 2, 4 or 8 ranks.
//
//   mpirun -n 4 ./pretrain_input STATE TOKENISER.model 'web/*.jsonl' 'code/*.jsonl' STEPS
//
// Each corpus has at least eight files, whose lines are as {"id": 7, "text": "..."}.

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <mpi.h>
#include <sentencepiece_processor.h>

#include <levada/levada.hpp>

namespace {

constexpr int lane_count = 8;    // Every number of ranks that may be used divides it.
constexpr int rows_a_step = 16;  // Of all the ranks together.
constexpr int row_length = 128;
constexpr int steps_between_saves = 10;
constexpr double training_share = 0.98;

struct job {
  std::string state;
  std::string web;
  std::string code;
  std::int64_t steps = 0;
  levada::process_rank me = levada::rank_from_environment();
  sentencepiece::SentencePieceProcessor tokeniser;
  mutable std::atomic<std::uint64_t> bytes_tokenised{0};
};

/// One lane's documents of a corpus, within a range of the split.
levada::reader<levada::record> documents(const std::string& pattern, int index, int count,
                                         levada::split_by_options range) {
  const auto layout = levada::schema::parse("id: text required, text: text required");
  return levada::read_jsonl(levada::paths(pattern).shard(index, count), layout,
                            {.shuffle_files = true}) |
         levada::skip_errors({.only_data_errors = true}) | levada::split_by("id", range);
}

auto tokenised(const job& run) {
  return levada::map([&run](const levada::record& document) {
    run.bytes_tokenised += document.length("text");
    std::vector<int> tokens = run.tokeniser.EncodeAsIds(document.text("text"));
    tokens.push_back(run.tokeniser.eos_id());
    return levada::record().set("tokens", tokens);
  });
}

auto packed() { return levada::pack("tokens", row_length, {.too_long = levada::too_long::split}); }

/// No lane ever ends, so every rank has exactly `run.steps` batches.
levada::reader<levada::record_batch> training_input(const job& run) {
  const auto lane = [&run](int index, int count) {
    const auto corpus = [&](const std::string& pattern) {
      return documents(pattern, index, count, {.to = training_share}) | levada::shuffle(1000) |
             tokenised(run) | levada::repeat();
    };
    return levada::mix({corpus(run.web), corpus(run.code)}, {0.7, 0.3}, "tokens",
                       {.weights_may_change = true}) |
           packed();
  };
  return levada::shard_lanes(lane_count, lane) | levada::batch(rows_a_step / run.me.world) |
         levada::take(run.steps) | levada::prefetch(2);
}

/// These lanes end, and each rank has another number of batches.
levada::reader<levada::record_batch> validation_input(const job& run) {
  const auto lane = [&run](int index, int count) {
    return documents(run.web, index, count, {.from = training_share}) | tokenised(run) | packed();
  };
  return levada::shard_lanes(lane_count, lane) | levada::batch(rows_a_step / run.me.world);
}

/// Stands for the sum of the gradients.
std::uint64_t sum_of_ranks(std::uint64_t own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

/// Stands for a loss. Its sum over the ranks depends on each token and on the order of the rows.
std::uint64_t digest_of(const levada::record_batch& batch, levada::process_rank me) {
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < batch.size(); ++row) {
    std::uint64_t digest = (row * me.world) + me.rank;  // Its place in the global batch.
    for (const int token : batch["tokens"].values<int>(row)) {
      digest = levada::random_generator(digest + static_cast<std::uint64_t>(token))();
    }
    sum += digest;
  }
  return sum;
}

/// Every rank calls it after the same step, and gets the same result.
levada::checkpoint merged_checkpoint(const levada::checkpoint& own, std::uint64_t world) {
  const std::string text = own.to_string();
  const auto size = static_cast<int>(text.size());
  std::vector<int> sizes(world);
  MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> starts(world + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  std::string all(starts.back(), ' ');
  MPI_Allgatherv(text.data(), size, MPI_CHAR, all.data(), sizes.data(), starts.data(), MPI_CHAR,
                 MPI_COMM_WORLD);

  std::vector<levada::checkpoint> ranks;
  ranks.reserve(world);
  for (std::uint64_t rank = 0; rank < world; ++rank) {
    ranks.push_back(levada::checkpoint::parse(all.substr(starts[rank], sizes[rank])));
  }
  return levada::checkpoint::merge(ranks);
}

void train(levada::runtime& runtime, const job& run) {
  std::int64_t step = 0;
  std::optional<levada::checkpoint> saved;
  if (std::filesystem::exists(run.state)) {
    const levada::record state =
        runtime.block_on(levada::collect(levada::read_jsonl(run.state))).at(0);
    step = state.get<std::int64_t>("step");
    saved = levada::checkpoint::parse(state.text("input"));
  }
  auto batches = runtime.iterate(training_input(run), {.from = saved});
  for (const levada::record_batch& batch : batches) {
    const std::uint64_t digest = sum_of_ranks(digest_of(batch, run.me));
    const std::uint64_t bytes = sum_of_ranks(run.bytes_tokenised);
    if (run.me.rank == 0) {
      std::cout << "step " << step << ": " << digest << ", tokenised " << bytes << std::endl;
    }
    if (++step % steps_between_saves == 0) {
      const levada::checkpoint all = merged_checkpoint(batches.checkpoint(), run.me.world);
      if (run.me.rank ==
          0) {  // The model would go in the same file, which is replaced in one step.
        const auto state = levada::record().set("step", step).set("input", all.to_string());
        runtime.block_on(
            levada::write_jsonl(levada::from(std::vector{state}), run.state, {.overwrite = true}));
      }
    }
  }
}

void validate(levada::runtime& runtime, const job& run) {
  auto batches = runtime.iterate(validation_input(run));
  std::uint64_t rows = 0;
  while (true) {
    const std::optional<levada::record_batch> batch = batches.next();
    int goes_on = batch ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (goes_on == 0) {
      break;
    }
    rows += sum_of_ranks(batch ? batch->size() : 0);  // A rank without a batch still takes part.
  }
  if (run.me.rank == 0) {
    std::cout << "validated on " << rows << " rows" << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);  // Only this thread calls MPI.
  try {
    if (argc != 6) {
      throw std::runtime_error("usage: mpirun -n 4 pretrain_input STATE MODEL WEB CODE STEPS");
    }
    job run;
    run.state = argv[1];
    run.web = argv[3];
    run.code = argv[4];
    run.steps = std::stoll(argv[5]);
    if (const auto status = run.tokeniser.Load(argv[2]); !status.ok()) {
      throw std::runtime_error(status.ToString());
    }
    levada::runtime runtime;
    train(runtime, run);
    validate(runtime, run);
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);  // The other ranks would wait for this one for ever.
  }
  MPI_Finalize();
}
