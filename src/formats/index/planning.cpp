#include "formats/index/planning.hpp"

#include <algorithm>
#include <atomic>

#include <levada/async/all.hpp>

#include "formats/compression/codec.hpp"
#include "io/source_reads.hpp"

namespace levada::detail {
namespace {

constexpr std::size_t most_plans_at_once = 16;
constexpr std::uint64_t longest_lfs_pointer = 1024;

task<void> take_numbers(std::atomic<std::size_t>& next, std::size_t count,
                        const std::function<task<void>(std::size_t)>& work) {
  for (std::size_t number = next++; number < count; number = next++) {
    co_await work(number);
  }
}

task<void> plan_one(storage& store, const file_entry& listed, const planned_format& format,
                    planned_file& out) {
  const source_options plainly;
  const std::shared_ptr<byte_source> source = co_await open_source(store, listed.path, plainly);
  require_ranges(*source);
  out.identity = source->identity();
  out.locates = true;
  std::optional<std::string> cause;
  try {
    out.plan = co_await format.plan(*source);
  } catch (const data_error& failure) {
    cause = marked_message(failure);
  }
  if (cause && *out.identity.size < longest_lfs_pointer) {
    const buffer all = co_await source->read_at(0, longest_lfs_pointer);
    try {
      refuse_lfs_pointer({array_at<char>(all.data()), all.size()});
    } catch (const data_error& failure) {
      cause = marked_message(failure);
    }
  }
  if (cause) {
    out.failure = std::make_exception_ptr(data_error(source->name() + ": " + *cause));
  }
  if (!out.plan && !out.failure) {
    throw usage_error(source->name() + ": a format must give a plan or throw, but gave null");
  }
}

task<std::vector<planned_file>> plan_files(const file_list& list, const planned_format& format,
                                           bool all_ranks) {
  const std::vector<file_entry>& files = all_ranks ? list.all() : list.own();
  std::vector<planned_file> planned(files.size());
  const std::function<task<void>(std::size_t)> work = [&](std::size_t number) {
    return plan_one(*list.store(), files[number], format, planned[number]);
  };
  const std::size_t at_once =
      std::clamp<std::size_t>(list.store()->limits().requests, 1, most_plans_at_once);
  co_await for_each_number(files.size(), at_once, work);

  std::vector<file_plan*> plans;
  for (const planned_file& each : planned) {
    if (each.plan) {
      plans.push_back(each.plan.get());
    }
  }
  format.unify(plans);
  if (!all_ranks) {
    co_return planned;
  }
  std::vector<planned_file> own;
  for (std::size_t at = list.first_own(); own.size() < list.own().size();
       at += list.wanted().world()) {
    own.push_back(std::move(planned[at]));
  }
  co_return own;
}

}  // namespace

file_planner format_planner(std::shared_ptr<const file_list> files,
                            std::shared_ptr<const planned_format> format, bool all_ranks) {
  return [files = std::move(files), format = std::move(format),
          all_ranks](stream_context* /*stream*/) { return plan_files(*files, *format, all_ranks); };
}

task<void> for_each_number(std::size_t count, std::size_t at_once,
                           const std::function<task<void>(std::size_t)>& work) {
  std::atomic<std::size_t> next{0};
  std::vector<task<void>> workers;
  while (workers.size() < std::min(count, at_once)) {
    workers.push_back(take_numbers(next, count, work));
  }
  co_await levada::all(std::move(workers));
}

}  // namespace levada::detail
