// From conversations in JSON Lines to padded batches whose loss counts only the assistant's words.
//
//   ./chat_fine_tuning chats.jsonl
//
// Each line is as {"id": 7, "messages": [{"role": "user", "content": "Hello"}, ...]}.

#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include <levada/levada.hpp>

namespace {

constexpr int end_of_turn = 256;
constexpr int padding = 257;

/// One token a byte, where a real job would call its tokeniser. The mask is 1 for what the model
/// should learn to say.
levada::record apply_template(const levada::record& chat) {
  const std::vector<std::string_view> roles = chat.texts("messages.role");
  const std::vector<std::string_view> contents = chat.texts("messages.content");
  std::vector<int> tokens;
  std::vector<std::uint8_t> loss_mask;
  const auto append = [&](std::string_view text) {
    for (const char byte : text) {
      tokens.push_back(static_cast<unsigned char>(byte));
    }
  };
  for (std::size_t turn = 0; turn < roles.size(); ++turn) {
    append(std::string(roles[turn]) + ": ");
    loss_mask.resize(tokens.size(), 0);
    append(contents.at(turn));
    tokens.push_back(end_of_turn);
    loss_mask.resize(tokens.size(), roles[turn] == "assistant" ? 1 : 0);
  }
  return levada::record().set("tokens", tokens).set("loss_mask", loss_mask);
}

levada::reader<levada::record_batch> batches_of(const levada::reader<levada::record>& chats) {
  // A conversation that is too long loses its start, and keeps the last answer.
  levada::pad_options padded{.length = 96, .truncate = true, .truncate_side = levada::side::left};
  const auto pad_mask = levada::pad("loss_mask", padded);
  padded.value = padding;
  return chats | levada::map(apply_template, {.parallel = levada::automatic}) | levada::batch(4) |
         levada::pad("tokens", padded) | pad_mask | levada::prefetch(2);
}

/// Prints each row: the tokens that count for the loss, and a dot for each of the others.
void show(const levada::record_batch& batch) {
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const auto tokens = batch["tokens"].values<int>(row);
    const auto loss_mask = batch["loss_mask"].values<std::uint8_t>(row);
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const char spelled = tokens[at] == end_of_turn ? '$' : static_cast<char>(tokens[at]);
      std::cout << (loss_mask[at] != 0 ? spelled : tokens[at] == padding ? '_' : '.');
    }
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: chat_fine_tuning FILE.jsonl\n";
    return 2;
  }
  const auto layout = levada::schema::parse(
      "id: text required, messages.role: text[] required, messages.content: text[]");
  // A turn that only calls a tool has no content.
  const auto chats = levada::read_jsonl(argv[1], layout) | levada::fill_null("messages.content");
  const auto training = chats | levada::split_by("id", {.to = 0.8}) | levada::shuffle(1000);
  const auto validation = chats | levada::split_by("id", {.from = 0.8});

  levada::runtime runtime;
  for (int epoch = 0; epoch < 2; ++epoch) {
    std::cout << "epoch " << epoch << '\n';
    for (const levada::record_batch& batch :
         runtime.iterate(batches_of(training), {.epoch = epoch})) {
      show(batch);
    }
  }
  std::cout << "validation\n";
  for (const levada::record_batch& batch : runtime.iterate(batches_of(validation))) {
    show(batch);
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
