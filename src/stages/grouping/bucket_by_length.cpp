#include <algorithm>
#include <functional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <levada/stages/bucket_by_length.hpp>

#include "stages/grouping/grouping_stage.hpp"

namespace levada::detail {
namespace {

struct bucket_rule {
  measured_elements elements;
  std::vector<std::uint64_t> boundaries;
  std::vector<std::uint64_t> sizes;
  bucket_options options;
};

class bucket_stage final : public grouping_stage {
 public:
  bucket_stage(const opening& how, const bucket_rule& rule) : grouping_stage(how), rule_(rule) {}

 private:
  std::uint64_t length_of(const void* element) override {
    return rule_.elements.length(element, gate());
  }

  [[nodiscard]] std::size_t bucket_of(std::uint64_t length) const noexcept {
    const auto end = std::ranges::upper_bound(rule_.boundaries, length);
    return static_cast<std::size_t>(end - rule_.boundaries.begin());
  }

  [[nodiscard]] bool is_full(const group& bucket) const noexcept {
    return bucket.elements.size() >= rule_.sizes[bucket_of(bucket.longest)];
  }

  void take_next(std::uint64_t length, run& out) override {
    group& bucket = group_at(bucket_of(length));
    hold(bucket, length);
    if (is_full(bucket)) {
      emit(bucket, out);
    }
  }

  void make(group& bucket, run& out) override {
    if (is_full(bucket) || !rule_.options.drop_remainder) {
      rule_.elements.gather(bucket.elements, bucket.elements.size(), out);
    }
  }

  const bucket_rule& rule_;
};

}  // namespace

shared_recipe bucket_recipe(const shared_recipe& input, measured_elements elements,
                            const std::vector<std::int64_t>& boundaries,
                            const std::vector<std::int64_t>& sizes, bucket_options options) {
  if (std::ranges::adjacent_find(boundaries, std::greater_equal()) != boundaries.end() ||
      (!boundaries.empty() && boundaries.front() < 0)) {
    throw usage_error(
        fmt::format("bucket_by_length's boundaries must rise and not be negative, but are [{}]",
                    fmt::join(boundaries, ",")));
  }
  const std::size_t buckets = boundaries.size() + 1;
  if ((sizes.size() != 1 && sizes.size() != buckets) || std::ranges::min(sizes) < 1) {
    throw usage_error(fmt::format(
        "bucket_by_length must have one size, or one for each of its {} buckets, each at least 1, "
        "but has [{}]",
        buckets, fmt::join(sizes, ",")));
  }
  bucket_rule rule{.elements = std::move(elements),
                   .boundaries = {boundaries.begin(), boundaries.end()},
                   .sizes = {sizes.begin(), sizes.end()},
                   .options = options};
  rule.sizes.resize(buckets, static_cast<std::uint64_t>(sizes.front()));

  stage_recipe made("bucket_by_length", *rule.elements.output, {input});
  made.arguments = fmt::format("{}, boundaries [{}], sizes [{}]{}", rule.elements.source,
                               fmt::join(boundaries, ","), fmt::join(rule.sizes, ","),
                               options.drop_remainder ? ", drop_remainder" : "");
  made.reads_what_it_skips();
  made.holds_in_step = true;
  made.open = opener<bucket_stage>(std::move(rule));
  return share(std::move(made));
}

}  // namespace levada::detail
