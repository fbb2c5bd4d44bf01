#include <filesystem>

#include "image/image_test.hpp"
#include "io/distant_storage.hpp"

BOOST_AUTO_TEST_SUITE(folders)

using namespace levada::test::images;
using levada::folder_options;
using levada::record;
using levada::task;
using levada::test::temporary_folder;
using names = std::vector<std::string>;

namespace {

/// Each file holds its own name.
const names tree{"cat/2.JPG",    "cat/10.png",      "cat/young/1.jpeg", "cat/z.WebP",
                 "cat-2/1.jpg",  "Dog/a/b/c/1.Jpg", "cat/notes.txt",    "cat/.hidden.jpg",
                 ".cache/1.jpg", "cat/.old/1.jpg",  "docs/index.html",  "README"};

constexpr std::string_view listing =
    "0 Dog/a/b/c/1.Jpg; 1 cat/10.png; 1 cat/2.JPG; 1 cat/z.WebP; 1 cat/young/1.jpeg; "
    "2 cat-2/1.jpg; ";

std::string write_tree(const temporary_folder& folder, const std::string& root = "train") {
  for (const std::string& name : tree) {
    folder.write(root + '/' + name, name);
  }
  return folder / root;
}

task<std::string> listing_of(levada::reader<record> files) {
  std::string text;
  const std::vector<record> rows = co_await levada::collect(files);
  for (const record& row : rows) {
    BOOST_TEST(row.text("path").ends_with(row.text("data")));
    text += row.has("label") ? std::to_string(row.get<std::int64_t>("label")) + ' ' : "";
    text += std::string(row.text("data")) + "; ";
  }
  co_return text;
}

std::string listed(const levada::paths& folders, const folder_options& options = {}) {
  return levada::runtime().block_on(listing_of(levada::read_images(folders, options)));
}

}  // namespace

LEVADA_TEST(labels_follow_the_sorted_names_of_the_class_folders) {
  const temporary_folder folder;
  const std::string root = write_tree(folder, "[raw] {a,b}");
  const auto files = levada::read_images(root);
  BOOST_TEST(files.size().value() == 6U);
  const std::string found = co_await listing_of(files);
  BOOST_TEST(found == listing);
  auto naming = levada::image_classes(root + '/');
  const names classes = co_await std::move(naming);
  BOOST_TEST(classes == (names{"Dog", "cat", "cat-2"}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(options_choose_the_files_and_the_classes) {
  const temporary_folder folder;
  const std::string root = write_tree(folder);
  BOOST_TEST(listed(root, {.endings = {".PNG", ".txt"}}) == "0 cat/10.png; 0 cat/notes.txt; ");
  BOOST_TEST(listed(root, {.endings = {".jpg"}, .classes = {"cat-2", "ant", "cat", "Dog"}}) ==
             "3 Dog/a/b/c/1.Jpg; 2 cat/2.JPG; 0 cat-2/1.jpg; ");
  BOOST_TEST(listed(root, {.endings = {".png"}, .class_depth = 0}) == "cat/10.png; ");
  const names deep = levada::runtime().block_on(levada::image_classes(root, {.class_depth = 2}));
  BOOST_TEST(deep == (names{"Dog/a", "cat", "cat-2", "cat/young"}),
             boost::test_tools::per_element());
  BOOST_TEST(listed(root + "/cat-2") == "cat-2/1.jpg; ");
  const names all = levada::runtime().block_on(levada::folder_classes(root, {.endings = {"l"}}));
  BOOST_TEST(all == names{"docs"}, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(several_folders_and_all_ranks_share_their_labels) {
  const temporary_folder folder;
  folder.write("a/dog/1.jpg", "a/dog/1.jpg");
  folder.write("b/cat/1.jpg", "b/cat/1.jpg");
  const std::string both = "0 b/cat/1.jpg; 1 a/dog/1.jpg; ";
  BOOST_TEST(listed({folder / "a", folder / "b"}) == both);
  BOOST_TEST(listed(folder / "{a,b}") == both);
  BOOST_TEST(listed(folder / "*") == both);
  BOOST_TEST(listed(levada::paths(folder / "*").shard(1, 2)) == "1 a/dog/1.jpg; ");
}

BOOST_AUTO_TEST_CASE(what_would_give_wrong_labels_is_refused) {
  const temporary_folder folder;
  const std::string root = write_tree(folder);
  const auto refusal = [&](const std::string& path, const folder_options& options = {}) {
    return message_from<levada::error>([&] { return listed(path, options); });
  };
  expect_words(refusal(root, {.classes = {"cat", "Dog"}}), "the class \"cat-2\" must be in");
  expect_words(refusal(root, {.classes = {"cat", "cat"}}), "has \"cat\" twice");
  expect_words(refusal(root + "/**"), "give the folder that holds the class folders");
  expect_words(refusal(root + "/docs"), "no file's name ends in .jpg, .jpeg");
  expect_words(refusal(root + "/absent"), "matches no file");
  expect_words(refusal(root, {.max_record_bytes = 12}), "1.Jpg: the file must have at most 12");
  folder.write("train/cover.png", "cover.png");
  expect_words(refusal(root), "cover.png: the file must be in a class folder");
}

LEVADA_SIMULATED_TEST(any_storage_gives_the_same_and_only_wanted_files_are_read) {
  for (const bool is_plain : {true, false}) {
    const levada::test::distant_options kind{.has_ranges = is_plain, .has_size = is_plain};
    const auto store = std::make_shared<levada::test::distant_storage>(kind);
    for (const std::string& name : tree) {
      store->put("train/" + name, name);
    }
    store->put("train-2/ant/1.jpg", "");
    const auto files = levada::read_images(levada::paths("train").on(store));
    const std::string found = co_await listing_of(files);
    BOOST_TEST(found == listing);
    BOOST_TEST(store->take_peak() == 6U);
    store->take_reads();
    const std::string last = co_await listing_of(files | levada::shard(5, 6));
    BOOST_TEST(last == "2 cat-2/1.jpg; ");
    for (const auto& read : store->take_reads()) {
      BOOST_TEST(read.path == "train/cat-2/1.jpg");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_checkpoint_fits_the_same_files_in_another_place_and_no_others) {
  const temporary_folder folder;
  levada::runtime runtime;
  auto first = runtime.iterate(levada::read_images(write_tree(folder)));
  first.next();
  const auto resumed = [&](const std::string& root) {
    return runtime.block_on(
        levada::collect(levada::read_images(root).open({.from = first.checkpoint()})));
  };
  const std::string moved = write_tree(folder, "moved");
  BOOST_TEST(resumed(moved).size() == 5U);
  std::filesystem::rename(moved + "/Dog", moved + "/Ant");
  expect_words(message_from<levada::checkpoint_error>([&] { return resumed(moved); }),
               "read_images(6 files in 3 classes");
}

BOOST_AUTO_TEST_CASE(a_file_that_has_changed_or_gone_since_the_listing_fails_alone) {
  const temporary_folder folder;
  const auto files = levada::read_images(write_tree(folder));
  folder.write("train/cat/10.png", "longer than before");
  std::filesystem::remove(folder / "train/cat/z.WebP");
  names errors;
  const auto note = [&](const std::exception& failure) { errors.emplace_back(failure.what()); };
  BOOST_TEST(
      levada::runtime().block_on(levada::collect(files | levada::skip_errors(note))).size() == 4U);
  BOOST_TEST_REQUIRE(errors.size() == 2U);
  expect_words(errors[0], "cat/10.png");
  expect_words(errors[1], "cat/z.WebP");
}

BOOST_AUTO_TEST_CASE(shuffled_files_come_in_a_new_order_in_each_epoch) {
  const temporary_folder folder;
  const std::string root = write_tree(folder);
  const auto twice = [](const levada::reader<levada::record>& files) {
    return levada::runtime().block_on(levada::collect(files | levada::repeat(2)));
  };
  const auto found = twice(levada::read_images(root, {.shuffle_files = true, .shuffle_seed = 3}));
  BOOST_TEST((found == twice(levada::read_images(root) | levada::permute({.seed = 3}))));
  BOOST_TEST(!std::equal(found.begin(), found.begin() + 6, found.begin() + 6));
}

BOOST_AUTO_TEST_CASE(a_read_that_fails_while_a_resume_replays_is_reported) {
  const temporary_folder folder;
  const auto files = levada::read_images(write_tree(folder)) | levada::distinct("label");
  levada::runtime threads;
  auto first = threads.iterate(files);
  for (int count = 0; count < 3; ++count) {
    first.next();
  }
  const levada::checkpoint saved = first.checkpoint();
  const levada::open_options resumed{.from = saved};
  // If a failed read of a duplicate counted as an element, the last label would come again.
  int failures = 0;
  for (std::uint64_t call = 1; call < 30; ++call) {
    try {
      levada::simulation faulty({.io = {.fail_at_call = call}});
      BOOST_TEST(faulty.block_on(levada::collect(files.open(resumed))).empty(), "call " << call);
    } catch (const levada::io_error&) {
      ++failures;
    }
  }
  BOOST_TEST(failures >= 6);
}

BOOST_AUTO_TEST_SUITE_END()
