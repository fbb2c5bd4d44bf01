// Random programs of nested loops and branches, run by a plain interpreter and as graphs. They are
// lowered with the untyped builder, as their shape is known only at run time.

#include <cstdint>
#include <string>
#include <vector>

#include <levada/base/random.hpp>
#include <levada/runtime/runtime.hpp>

#include "graph/graph_test.hpp"

BOOST_AUTO_TEST_SUITE(random_programs)

namespace {

namespace flow = levada::detail::flow;

using word = std::uint64_t;
using words = std::vector<word>;

constexpr std::size_t variable_count = 3;

struct statement {
  enum class form { assign, mix, print, branch, loop };

  form kind = form::assign;
  std::size_t target = 0;
  std::size_t left = 0;
  std::size_t right = 0;
  word constant = 0;
  std::size_t log = 0;  ///< A print's own.
  std::vector<statement> first;
  std::vector<statement> second;
};

using block = std::vector<statement>;

word mixed(word left, word right, word constant) { return (left * 31) + (right >> 3U) + constant; }
bool is_picked(word value) { return levada::detail::scramble(value) % 2 == 0; }
word trips(word value) { return levada::detail::scramble(value) % 4; }

class author {
 public:
  explicit author(std::uint64_t seed) : random_(seed) {}

  block write(int depth) {
    block written(random_.below(3) + (depth == 0 ? 1 : 0));
    for (statement& each : written) {
      // At the top, only branches and loops; at the bottom, none.
      each.kind = static_cast<statement::form>(depth == 0   ? 3 + random_.below(2)
                                               : depth == 3 ? random_.below(3)
                                                            : random_.below(5));
      each.target = random_.below(variable_count);
      each.left = random_.below(variable_count);
      each.right = random_.below(variable_count);
      each.constant = random_();
      if (each.kind == statement::form::print) {
        each.log = logs++;
      }
      if (each.kind >= statement::form::branch) {
        each.first = write(depth + 1);
        each.second = write(depth + 1);
      }
    }
    return written;
  }

  std::size_t logs = 0;

 private:
  levada::random_generator random_;
};

void interpret(const block& program, words& state, std::vector<words>& logs) {
  for (const statement& each : program) {
    switch (each.kind) {
      case statement::form::assign:
        state[each.target] = each.constant;
        break;
      case statement::form::mix:
        state[each.target] = mixed(state[each.left], state[each.right], each.constant);
        break;
      case statement::form::print:
        logs[each.log].push_back(state[each.left]);
        break;
      case statement::form::branch:
        interpret(is_picked(state[each.left]) ? each.first : each.second, state, logs);
        break;
      case statement::form::loop:
        for (word i = 0, end = trips(state[each.left]); i < end; ++i) {
          state[each.target] = mixed(state[each.target], i << 3U, 0);
          interpret(each.first, state, logs);
          interpret(each.second, state, logs);
        }
        break;
    }
  }
}

class lowering {
 public:
  lowering(int parallel_iterations, std::vector<words>& logs)
      : parallel_iterations_(parallel_iterations), logs_(&logs) {}

  flow::plan whole(const block& program) {
    flow::signature ends;
    for (std::size_t i = 0; i < variable_count; ++i) {
      ends.inputs.push_back(builder_.input({}));
    }
    ends.outputs = lower(program, ends.inputs);
    return builder_.build(ends);
  }

 private:
  /// `function` of two words, in turn inline, as a task, and as a coroutine that dawdles.
  template <class Function>
  flow::port apply(Function function, flow::port left, flow::port right,
                   levada::node_effect effect = levada::node_effect::none) {
    const auto at_once = [function](flow::tokens in, flow::tokens out) {
      out[0].set(function(in[0].get<word>(), in[1].get<word>()));
    };
    const auto dawdling = [at_once](flow::tokens in, flow::tokens out) -> levada::task<void> {
      for (word turns = in[0].get<word>() % 3; turns > 0; --turns) {
        co_await levada::yield();
      }
      at_once(in, out);
    };
    const std::size_t way = nodes_++ % 4;
    return builder_.add(
        {.work = way == 3 ? flow::make_kernel(dawdling) : flow::make_kernel(at_once),
         .inputs = {left, right},
         .options = {.effect = effect, .cost = static_cast<levada::node_cost>(way % 3)}})[0];
  }

  flow::port constant(word value) { return builder_.constant(flow::token::of(value)); }

  flow::ports lower(const block& program, flow::ports state) {
    for (const statement& each : program) {
      const flow::port left = state[each.left];
      switch (each.kind) {
        case statement::form::assign:
          state[each.target] = constant(each.constant);
          break;
        case statement::form::mix:
          state[each.target] = apply([c = each.constant](word a, word b) { return mixed(a, b, c); },
                                     left, state[each.right]);
          break;
        case statement::form::print:
          apply([log = &(*logs_)[each.log]](word a, word) { return log->emplace_back(a); }, left,
                left, levada::node_effect::in_order);
          break;
        case statement::form::branch:
          state = builder_
                      .cond(
                          apply([](word a, word) { return is_picked(a); }, left, left),
                          [&] { return lower(each.first, state); },
                          [&] { return lower(each.second, state); })
                      .values;
          break;
        case statement::form::loop:
          state = lower_loop(each, state);
          break;
      }
    }
    return state;
  }

  flow::ports lower_loop(const statement& loop, flow::ports state) {
    const flow::port end =
        apply([](word a, word) { return trips(a); }, state[loop.left], state[loop.left]);
    state.push_back(constant(0));
    const auto condition = [&](const flow::ports& now) {
      return apply(std::less(), now.back(), end);
    };
    const auto body = [&](flow::ports now) {
      const flow::port i = now.back();
      now[loop.target] =
          apply([](word a, word b) { return mixed(a, b << 3U, 0); }, now[loop.target], i);
      now.pop_back();
      now = lower(loop.second, lower(loop.first, now));
      now.push_back(apply(std::plus(), i, constant(1)));
      return now;
    };
    state =
        builder_.while_loop(state, condition, body, {.parallel_iterations = parallel_iterations_})
            .values;
    state.pop_back();
    return state;
  }

  flow::builder builder_;
  int parallel_iterations_;
  std::vector<words>* logs_;
  std::size_t nodes_ = 0;
};

/// Gives how many values the program printed.
template <class Runner>
std::size_t compare_with_interpreter(std::uint64_t seed, Runner& runner) {
  author writer(seed);
  const block program = writer.write(0);
  const words start{seed, seed + 1, seed * seed};
  words expected = start;
  std::vector<words> expected_logs(writer.logs);
  interpret(program, expected, expected_logs);

  for (const int parallel_iterations : {1, 2, 10}) {
    std::vector<words> logs(writer.logs);
    std::vector<flow::token> inputs;
    for (const word value : start) {
      inputs.push_back(flow::token::of(value));
    }
    const flow::plan plan = lowering(parallel_iterations, logs).whole(program);
    words results;
    for (const flow::token& output : runner.block_on(plan.run(inputs))) {
      results.push_back(output.get<word>());
    }
    BOOST_TEST_REQUIRE((results == expected && logs == expected_logs),
                       "program " << seed << " at parallel_iterations " << parallel_iterations);
  }
  std::size_t printed = 0;
  for (const words& log : expected_logs) {
    printed += log.size();
  }
  return printed;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_thousand_programs_agree_with_an_interpreter) {
  levada::for_each_seed(1'000, [](std::uint64_t seed) {
    levada::simulation world({.seed = seed});
    compare_with_interpreter(seed, world);
  });
}

BOOST_AUTO_TEST_CASE(they_also_agree_on_real_threads) {
  levada::runtime threads({.threads = 4});
  std::size_t printed = 0;
  for (std::uint64_t seed = 1'000; seed < 1'100; ++seed) {
    printed += compare_with_interpreter(seed, threads);
  }
  BOOST_TEST(printed > 50U);
}

BOOST_AUTO_TEST_SUITE_END()
