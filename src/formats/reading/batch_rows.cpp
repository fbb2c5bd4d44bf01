#include "formats/reading/batch_rows.hpp"

#include <algorithm>
#include <atomic>
#include <span>
#include <vector>

namespace levada::detail {
namespace {

struct referred_columns {
  std::shared_ptr<const record_batch> columns;
  std::size_t end;                      // Of the rows that are referred to.
  std::atomic<std::size_t> references;  // Batches of its rows may be gathered on several threads.
  std::size_t row_bytes;
};

struct row_reference {
  referred_columns* block;
  std::size_t row;
};

/// Calls `visit` with the first reference and the length of each stretch of neighbouring rows.
template <class Visit>
void for_each_stretch(std::span<const row_reference> rows, Visit visit) {
  while (!rows.empty()) {
    const row_reference first = rows.front();
    // A split's references keep their order, so if the last of them is in place, all are.
    std::size_t count = std::min(rows.size(), first.block->end - first.row);
    if (rows[count - 1].block != first.block || rows[count - 1].row != first.row + count - 1) {
      for (count = 1; rows[count].block == first.block && rows[count].row == first.row + count;) {
        ++count;
      }
    }
    visit(first, count);
    rows = rows.subspan(count);
  }
}

void release_rows(void* first, std::size_t count) noexcept {
  for_each_stretch({static_cast<const row_reference*>(first), count},
                   [](row_reference start, std::size_t length) {
                     if ((start.block->references -= length) == 0) {
                       delete start.block;
                     }
                   });
}

std::size_t bytes_of_rows(const void* first, std::size_t count) {
  return count == 0 ? 0 : count * static_cast<const row_reference*>(first)->block->row_bytes;
}

bool is_plain(const column_parts& parts) noexcept {
  return parts.levels.size() == 1 && parts.levels.front().nulls.empty() &&
         parts.type.element() != dtype::object;
}

/// What a `column_writer` would make of a plain column's rows, with half the allocations.
column_parts copy_plain_rows(const column_parts& source, std::size_t first, std::size_t count) {
  column_parts copy{.type = source.type, .levels = std::vector<column_level>(1)};
  copy.levels.front().count = count;
  first *= source.type.row_size();
  count *= source.type.row_size();
  if (is_string(source.type.element())) {
    const auto ends = source.string_offsets.as<const std::uint64_t>().subspan(first, count + 1);
    first = ends.front();
    count = ends.back() - first;
    copy.string_offsets = buffer::allocate(ends.size_bytes());
    std::ranges::transform(ends, copy.string_offsets.as<std::uint64_t>().begin(),
                           [first](std::uint64_t end) { return end - first; });
  } else {
    first *= width_of(source.type.element());
    count *= width_of(source.type.element());
  }
  copy.values = buffer::copy_of({source.values.data() + first, count});
  return copy;
}

}  // namespace

const run_type row_references = {.size = sizeof(row_reference),
                                 .alignment = alignof(row_reference),
                                 .relocate = nullptr,
                                 .destroy = &release_rows,
                                 .bytes = &bytes_of_rows};

void refer_to_rows(std::shared_ptr<const record_batch> columns, std::size_t first,
                   std::size_t count, run& out) {
  if (count == 0) {
    return;
  }
  auto* const references = static_cast<row_reference*>(out.room(count));
  const std::size_t row_bytes = columns->byte_size() / columns->size();
  auto* const block = new referred_columns{std::move(columns), first + count, count, row_bytes};
  for (std::size_t row = 0; row < count; ++row) {
    references[row] = {block, first + row};
  }
  out.commit(count);
}

void refer_to_rows(record_batch columns, run& out) {
  const std::size_t count = columns.size();
  refer_to_rows(std::make_shared<const record_batch>(std::move(columns)), 0, count, out);
}

void gather_rows(run& references, std::size_t count, run& out) {
  const std::span<const row_reference> rows = references.view<row_reference>().first(count);
  const record_batch& model = *rows.front().block->columns;
  if (model.columns().empty()) {  // No column would tell the batch its size.
    out.emplace<record_batch>(record_batch::from_records(std::vector<record>(count)));
    return;
  }
  std::vector<column> columns;
  columns.reserve(model.columns().size());
  const bool is_one_stretch =
      rows.back().block == rows.front().block && rows.back().row == rows.front().row + count - 1;
  for (const column& like : model.columns()) {
    if (is_one_stretch && is_plain(like.parts())) {
      columns.emplace_back(like.name(), copy_plain_rows(like.parts(), rows.front().row, count),
                           trusted{});
      continue;
    }
    column_writer writer(like.type());
    for_each_stretch(rows, [&](row_reference start, std::size_t length) {
      writer.append_entries(start.block->columns->columns()[columns.size()].parts(), 0, start.row,
                            length);
    });
    columns.emplace_back(like.name(), std::move(writer).finish(), trusted{});
  }
  out.emplace<record_batch>(model.schema(), std::move(columns));
}

}  // namespace levada::detail
