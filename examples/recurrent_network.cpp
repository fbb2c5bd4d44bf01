// A small recurrent network over a ragged batch, without padding. In time-major order, step t holds
// the sequences that are longer than t, longest first, so each step uses a prefix of the state
// before it. One loop frame goes forward and one backward; finite differences check the gradient.
//
//   state = tanh(W * previous state + u * x),   loss = the sum of (v . state - y)^2 / 2

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <iostream>
#include <tuple>
#include <vector>

#include <levada/levada.hpp>

namespace {

constexpr std::size_t width = 3;

using levada::record_batch;
using weights = std::array<double, (width + 2) * width>;
using states = std::vector<std::array<double, width>>;  // One for each sequence of a step.
using tape = std::vector<states>;                       // Entry t is the state before step t.

// Where W, u and v are among the weights.
constexpr std::size_t w(std::size_t i, std::size_t j) { return (i * width) + j; }
constexpr std::size_t u(std::size_t i) { return w(width, i); }
constexpr std::size_t v(std::size_t i) { return w(width + 1, i); }

states advance(const weights& p, const record_batch& steps, std::size_t t, const states& before) {
  const auto x = steps["x"].values<double>(t);
  states after(x.size());
  for (std::size_t s = 0; s < x.size(); ++s) {
    for (std::size_t i = 0; i < width; ++i) {
      double sum = p[u(i)] * x[s];
      for (std::size_t j = 0; j < width; ++j) {
        sum += p[w(i, j)] * before[s][j];
      }
      after[s][i] = std::tanh(sum);
    }
  }
  return after;
}

std::vector<double> errors_of(const weights& p, const record_batch& steps, std::size_t t,
                              const states& now) {
  const auto y = steps["y"].values<double>(t);
  std::vector<double> errors;
  for (std::size_t s = 0; s < y.size(); ++s) {
    errors.push_back(-y[s]);
    for (std::size_t i = 0; i < width; ++i) {
      errors[s] += p[v(i)] * now[s][i];
    }
  }
  return errors;
}

double add_loss(double loss, const std::vector<double>& errors) {
  for (const double error : errors) {
    loss += error * error / 2;
  }
  return loss;
}

tape remember(tape seen, const states& now) {
  seen.push_back(now);
  return seen;
}

/// Takes the gradient of the state after step t. Gives that of the state before it, and this step's
/// share of the gradient of the weights.
std::tuple<states, weights> go_back(const weights& p, const record_batch& steps, const tape& seen,
                                    std::size_t t, states of_after) {
  const states& after = seen[t + 1];
  const auto x = steps["x"].values<double>(t);
  const std::vector<double> errors = errors_of(p, steps, t, after);
  of_after.resize(x.size());  // Nothing comes back to a sequence that ends here.
  states of_before(x.size());
  weights share{};
  for (std::size_t s = 0; s < x.size(); ++s) {
    for (std::size_t i = 0; i < width; ++i) {
      const double of_sum =
          (of_after[s][i] + (errors[s] * p[v(i)])) * (1 - (after[s][i] * after[s][i]));
      share[v(i)] += errors[s] * after[s][i];
      share[u(i)] += of_sum * x[s];
      for (std::size_t j = 0; j < width; ++j) {
        share[w(i, j)] += of_sum * seen[t][s][j];
        of_before[s][j] += of_sum * p[w(i, j)];
      }
    }
  }
  return {of_before, share};
}

weights add_share(weights sum, const weights& share) {
  std::ranges::transform(sum, share, sum.begin(), std::plus());
  return sum;
}

/// From the weights to the loss and its gradient. What depends on `sequences` alone runs only once.
auto make_network(const record_batch& sequences) {
  levada::graph g;
  const auto p = g.input<weights>("weights");
  const auto steps =
      g.node([](const record_batch& all) { return all.to_steps(); }, g.constant(sequences));
  const auto has_step = [](const record_batch& all, std::size_t t) { return t < all.size(); };
  const states zeros(sequences.size());

  const auto forward = g.while_loop(
      std::tuple(g.constant(std::size_t{0}), g.constant(zeros), g.constant(tape{zeros}),
                 g.constant(0.0)),
      [&](auto t, auto...) { return g.node(has_step, steps, t); },
      [&](auto t, auto before, auto seen, auto loss) {
        const auto now = g.node(advance, p, steps, t, before);
        return std::tuple(g.node([](std::size_t n) { return n + 1; }, t), now,
                          g.node(remember, seen, now),
                          g.node(add_loss, loss, g.node(errors_of, p, steps, t, now)));
      },
      {.name = "forward"});

  const auto backward = g.while_loop(
      std::tuple(std::get<0>(forward), g.constant(states()), g.constant(weights{})),
      [&](auto left, auto...) { return g.node([](std::size_t n) { return n > 0; }, left); },
      [&](auto left, auto of_after, auto gradient) {
        const auto t = g.node([](std::size_t n) { return n - 1; }, left);
        const auto [of_before, share] =
            g.node(go_back, p, steps, std::get<2>(forward), t, of_after);
        return std::tuple(t, of_before, g.node(add_share, gradient, share));
      },
      {.name = "backward"});
  return g.build(p, std::tuple(std::get<3>(forward), std::get<2>(backward)));
}

}  // namespace

int main() {
  using lists = std::vector<std::vector<double>>;
  const record_batch sequences{
      levada::column::of("x", lists{{0.5, -1}, {1, 0.25, -0.5, 2}, {}, {-1.5, 1, 0.75}}),
      levada::column::of("y", lists{{1, 0}, {0.5, 1, -1, 0.25}, {}, {0, -0.5, 1}})};
  weights start{};
  for (std::size_t k = 0; k < start.size(); ++k) {
    start[k] = std::sin(static_cast<double>(k) + 1) / 2;
  }

  levada::runtime runtime;
  const auto network = make_network(sequences);
  const auto [loss, gradient] = runtime.block_on(network(start));

  constexpr double nudge = 1e-6;
  double worst = 0;
  for (std::size_t k = 0; k < start.size(); ++k) {
    const auto loss_at = [&](double change) {
      weights moved = start;
      moved[k] += change;
      return std::get<0>(runtime.block_on(network(moved)));
    };
    const double estimate = (loss_at(nudge) - loss_at(-nudge)) / (2 * nudge);
    worst = std::max(worst, std::abs(estimate - gradient[k]));
  }
  std::cout << "loss " << loss << "; finite differences are within " << worst
            << " of the gradient\n";
  return loss > 0 && worst < 1e-7 ? 0 : 1;
}
