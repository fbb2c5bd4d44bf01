// Live requests are gathered into batches under a deadline, and each client gets its own answer.

#include <chrono>
#include <iostream>

#include <levada/levada.hpp>

using namespace std::chrono_literals;

struct request {
  int question;
  levada::sender<int> reply;  // If a request is lost, this closes, and its client does not hang.
};

/// Stands for a model that takes as long for a batch as for one request.
levada::task<void> answer(std::vector<request> batch) {
  co_await levada::sleep_for(2ms);
  std::cout << "a batch of " << batch.size() << '\n';
  for (const request& each : batch) {
    std::ignore = each.reply.try_send(each.question * each.question);
  }
}

levada::task<void> serve(levada::receiver<request> requests) {
  const auto batches =
      levada::from_channel(std::move(requests)) | levada::batch(8, {.timeout = 5ms});
  co_await levada::for_each(batches, answer);
}

levada::task<void> ask(levada::sender<request> server, int question) {
  co_await levada::sleep_for(question * question * 50us);  // First a rush, then a trickle.
  auto [reply, answers] = levada::make_channel<int>(1);
  request asked{question, std::move(reply)};
  const bool delivered = co_await server.send(std::move(asked));
  const std::optional<int> square = co_await answers.receive();
  if (!delivered || square != question * question) {
    throw std::runtime_error("no right answer to question " + std::to_string(question));
  }
}

int main() {
  auto [server, requests] = levada::make_channel<request>(64);
  std::vector<levada::task<void>> tasks;
  tasks.push_back(serve(std::move(requests)));
  for (int question = 0; question < 30; ++question) {
    tasks.push_back(ask(server, question));
  }
  server = {};  // The server ends once the last client has dropped its sender too.

  levada::runtime runtime;
  runtime.block_on(levada::all(std::move(tasks)));
}
