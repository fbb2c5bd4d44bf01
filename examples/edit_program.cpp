// Loads a program, inserts an op of the application's, prunes the program to the reader that the
// application wants, and runs that.
//
//   ./edit_program examples/programs/text_to_buckets.json examples/programs/sentences.txt

#include <cctype>
#include <iostream>
#include <string>

#include <levada/levada.hpp>

namespace {

levada::op_registry make_ops() {
  levada::op_registry ops;
  ops.add({.name = "lower_case",
           .help = "Puts a column of text in lower case.",
           .attributes = {{"column", levada::attribute_type::text, "Its name", "text"}}},
          [](levada::op_call& call) {
            const auto& column = call["column"].as<std::string>();
            auto row = call.take_input().as<levada::record>();
            std::string text(row.text(column));
            for (char& letter : text) {
              letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
            }
            return std::move(row).set(column, text);
          });
  return ops;
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) {
    std::cerr << "usage: edit_program PROGRAM TEXT_FILE\n";
    return 2;
  }
  const levada::op_registry ops = make_ops();
  levada::program program = levada::program::load(arguments[1]);
  program.root().insert(1, "lower_case");  // Into the chain, after the op that reads.
  program.prune({"batches"}, {}, ops);     // Without the loop that prints them.
  std::cout << program.to_string();

  const levada::program_plan plan =
      levada::compile(program, {.arguments = {{"input", arguments[2]}}, .ops = ops});
  const auto reader = plan.reader<levada::record_batch>("batches");

  levada::runtime runtime;
  auto batches = runtime.iterate(reader);
  for (const levada::record_batch& batch : batches) {
    std::cout << batch["words"] << "\n  resume from " << batches.checkpoint().to_string() << '\n';
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
